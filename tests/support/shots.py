"""Set shots up, and judge their joins."""

from dataclasses import asdict

import bpy
import numpy as np

import motionwright
from motionwright.addon.demos.sets import add_boxes, add_studio, add_vessel

from .rigify_human import saved_human
from .scenes import empty_file, play
from .standard import measure, meshes_of

_AROUND = 4  # frames before and after a join


def linked_human(folder, metarig="basic_human"):
    """Return an override of a Rigify human that is linked into an empty file."""
    path = saved_human(folder, metarig)
    empty_file()
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Hero"]
    scene, (hero,) = bpy.context.scene, wanted.collections
    scene.collection.children.link(hero)  # Blender 5 overrides only what is in the scene
    local = hero.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    scene.collection.children.unlink(hero)
    return local.objects["rig"]


def measure_joins(armature, scale=1.0, things=()):
    """Return the worst figures round the start of each task of a character but the first, and its join."""
    others = [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE" and obj != armature]
    movers = [*things, *(mesh for each in others for mesh in meshes_of(each))]
    ends = {
        strip.name: int(strip.frame_end)
        for track in armature.animation_data.nla_tracks
        for strip in track.strips
    }
    own = [each for each in motionwright.check_shot() if each["character"] == armature.name]
    figures = []
    for task in own[1:]:
        first = task["frames"][0]
        frames = first - _AROUND, ends.get(f"Into {task['name']}", first) + _AROUND
        figures.append(asdict(measure(armature, frames, scale, True, movers, things, from_rest=False)))
    return {key: max(each[key] for each in figures) for key in figures[0]} if figures else {}


def nearest_approach(first, others, frames):
    """Return the least distance, seen from above, between the middle of one character and any other's."""

    def middles(armature):
        return np.median(play(armature, frames)[..., :2, 3], axis=1)

    own = middles(first)
    return min(np.linalg.norm(own - middles(each), axis=1).min() for each in others)


def random_shot(seed):
    """Furnish a room with two tables, two cups and two mannequins, and return a list of tasks for them."""
    rng = np.random.default_rng(seed)
    empty_file()
    add_studio()
    for number, side in enumerate((-1, 1)):
        height, y = rng.uniform(0.7, 1.05), rng.uniform(-2, 2)
        add_boxes(f"Table {number}", [((3.6 * side - 0.4, y - 0.6, 0), (3.6 * side + 0.4, y + 0.6, height))])
        add_vessel(f"Cup {number}", (3.33 * side, y, height), [(0.033, 0), (0.036, 0.11)], (1, 0, 0))
    tasks = []
    for number, name in enumerate(("Ann", "Bob")):
        figure = motionwright.add_mannequin(
            name, rng.uniform(1.55, 1.95), (2 * number - 1, rng.uniform(-3, 3), 0)
        )
        figure.rotation_euler.z = rng.uniform(-np.pi, np.pi)

        def place(number=number):
            """Each ends its walks on rows of its own, so that no goal is taken."""
            return [rng.uniform(-2.3, 2.3), float(rng.choice([-3.6, -1.2, 1.2]) + 1.2 * number), 0.0]

        steps = [
            {"kind": "go", "goal": place()},
            {"kind": "go", "goal": place()},
            {"kind": "look", "target": ("Bob", "Ann")[number]} if rng.random() < 0.5 else {"kind": "wait"},
            {"kind": "pick", "object": f"Cup {number}"},
        ]
        steps = [steps[each] for each in rng.permutation(4)]
        steps += [{"kind": "place", "object": f"Cup {number}", "goal": f"Table {1 - number}"}]
        tasks += [{"character": name} | each for each in (*steps, {"kind": "go", "goal": place()})]
    return tasks
