"""Make a scene and a job file from a seed: a plot, with up to three things odd about it."""

import json
import random
import re

import bpy

from motionwright.addon.request import all_fields
from motionwright.addon.shots.job_files import pairs
from motionwright.planning_core.crowds.task import SPECIAL_FIELDS, GroupTask, used_fields
from motionwright.planning_core.fields import fields_of

from . import oddities, plots
from .random_values import draw
from .scenes import empty_file, save

_NAMING = "character", "characters", "figures", "curve", "bone", "clips", "text"
_DECK = [plot for plot, share in plots.SHARES.items() for _ in range(share)]
random.Random(0).shuffle(_DECK)


def plot_of(seed):
    return _DECK[seed % len(_DECK)]


def write_job(seed, folder):
    """Write scene.blend and job.toml. Returns the job's table, and what is odd about it in words."""
    rng = random.Random(seed)
    empty_file()
    bpy.context.scene.frame_end = 30
    bpy.data.collections.new("Nothing Yet").use_fake_user = True
    bpy.data.collections.new("Set").objects.link(plots.add_block("Floor", (0, 0, -0.1), (12, 12, 0.1)))
    bpy.data.collections["Set"].use_fake_user = True
    table = {"scene": "scene.blend", "output": "out.blend", "seed": seed} | plot_of(seed)(rng)
    if rng.random() < 0.5:
        _set_a_field(table, rng, odd=False)
    # In this order, since a sound rig is needed to make another, and Edit Mode to break its bones.
    makers = [_other_rig, _odd_rig, _odd_character, _odd_prop, _odd_obstacle, _odd_scene, _odd_value]
    chosen = rng.choices(makers, (1, 4, 2, 3, 2, 3, 4), k=rng.choice((0, 1, 1, 1, 1, 2, 2, 3)))
    odd = [told for maker in makers if maker in chosen and (told := maker(table, rng))]
    bpy.context.view_layer.update()
    save(folder / "scene.blend")
    (folder / "job.toml").write_text(_as_toml(table), encoding="utf-8")
    return table, odd


def _as_toml(table):
    top = {key: value for key, value in table.items() if key != "task"}
    text = "\n\n[[task]]\n".join("\n".join(pairs(each)) for each in (top, *table.get("task", ())))
    return re.sub(r"NaN|Infinity", lambda word: word[0][:3].lower(), text) + "\n"


def _set_a_field(table, rng, odd):
    if "task" not in table:
        return None
    given = rng.choice(table["task"])
    fields = all_fields(given["kind"])
    if given["kind"] == "crowd" and rng.random() < 0.7:
        given = given["groups"][0]
        unused = SPECIAL_FIELDS - used_fields(given["behaviour"], {})
        fields = [each for each in fields_of(GroupTask) if each.name not in unused]
    # What the plot has set makes it sound, and a name chosen at random would not.
    fields = [each for each in fields if odd or (each.name not in given and each.kind not in _NAMING)]
    field = rng.choice(fields)
    given[field.name] = draw(field, rng, odd)
    given.update(field.needs)
    return f"{field.name} = {json.dumps(given[field.name])}"


def _odd_value(table, rng):
    return _set_a_field(table, rng, odd=True)


def _afflict(victim, choices, rng):
    told = f"{victim.name}: {(oddity := rng.choice(choices)).__name__}"
    oddity(victim, rng)
    return told


def _afflict_object(obj, rng):
    is_mesh = obj.type == "MESH" and obj.mode == "OBJECT"
    return _afflict(obj, oddities.OF_OBJECTS + 2 * oddities.OF_MESHES * is_mesh, rng)


def _other_rig(table, rng):
    hero = bpy.data.objects["Hero"]
    return "hand.L" in hero.data.bones and _afflict(hero, [oddities.mutated], rng)


def _odd_rig(table, rng):
    return _afflict(bpy.data.objects["Hero"], oddities.OF_RIGS, rng)


def _odd_character(table, rng):
    hero = bpy.data.objects["Hero"]
    return _afflict_object(rng.choice((hero, hero, *hero.children)), rng)


def _odd_prop(table, rng):
    objects, text = bpy.context.scene.objects, json.dumps(table).lower()
    named = [obj for obj in objects if obj.name != "Hero" and obj.name.lower() in text]
    return _afflict_object(rng.choice(named or [objects["Floor"]]), rng)


def _odd_obstacle(table, rng):
    if rng.random() < 0.4:
        return _afflict_object(bpy.data.objects["Floor"], rng)
    base = rng.choice((-1, 1)) * rng.uniform(0.6, 1), rng.uniform(-1.5, 0), 0
    return _afflict_object(plots.add_block("Crate", base, (0.3, 0.3, rng.uniform(0.3, 1.5))), rng)


def _odd_scene(table, rng):
    return _afflict(bpy.context.scene, oddities.OF_SCENES, rng)
