"""What moves in a scene, and the regions that are marked in it, as a route sees them."""

import bpy
import numpy as np
import pytest

from motionwright import InputError, set_region
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.obstacles import read_world
from motionwright.addon.options import Options
from motionwright.addon.regions import read_regions
from motionwright.addon.rig import read_rig
from motionwright.addon.traffic import read_traffic
from motionwright.planning_core.progress import finish
from support.scenes import go_to, snapshot

pytestmark = pytest.mark.alternate


def traffic(character, left_out=(), seconds=2.0, **options):
    """Return the names that stand still, and the Passers by name."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    rig, others = read_rig(character, depsgraph), [bpy.data.objects[name] for name in left_out]
    world = read_world(character, depsgraph, rig.to_plan, exclude=options.get("exclude"), movers=others)
    world, passers = finish(read_traffic(rig, left_out, Options(**options), world, 1, seconds, 24))
    return {each.name for each in world.obstacles}, {each.name: each for each in passers}


def key(obj, path, values):
    for frame, value in values.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    return obj


def depth(passer, frame, points):
    """Return how far inside the discs some points are."""
    time = (frame - 1) / 24
    discs = np.dstack([passer.centres, passer.radii]).reshape(len(passer.times), -1)
    discs = np.array([np.interp(time, passer.times, each) for each in discs.T]).reshape(-1, 3)
    discs = discs[discs[:, 2] > 0]
    gaps = np.linalg.norm(np.reshape(points, (-1, 1, 3))[..., :2] - discs[:, :2], axis=-1)
    return (discs[:, 2] - gaps).max(1, initial=-np.inf)


def vertices(obj, frame):
    go_to(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([shown.matrix_world @ each.co for each in shown.data.vertices])


def test_only_what_moves_at_the_height_of_a_body_is_traffic(character):
    key(bpy.data.objects["Floor"], "location", {1: (0, 0, 0), 40: (0, 0, 0)})
    add_boxes("Lintel", [((-1, 2.8, 2.2), (1, 3.2, 5))])
    gate = key(
        add_boxes("Gate", [((-0.9, 2.95, 0), (0.9, 3.05, 2.2))]), "location", {10: (0, 0, 0), 30: (0, 0, 2.3)}
    )
    key(add_boxes("Bird", [((0, 0, 4), (1, 1, 4.2))]), "location", {1: (0, 0, 0), 40: (5, 0, 0)})
    key(add_boxes("Later", [((4, 4, 0), (5, 5, 1))]), "location", {100: (0, 0, 0), 140: (5, 0, 0)})
    key(add_boxes("Ghost", [((-5, 4, 0), (-4, 5, 1))]), "hide_render", {1: True, 25: False})
    extra = key(add_boxes("Extra", [((-5, -5, 0), (-4, -4, 1))]), "location", {1: (0, 0, 0), 40: (5, 0, 0)})
    bpy.data.collections.new("Extras").objects.link(extra)
    go_to(1)
    standing, passers = traffic(character, exclude="Extras")
    assert standing == {"Floor", "Lintel", "Later"}
    assert passers.keys() == {"Gate", "Ghost"}
    assert depth(passers["Gate"], 15, vertices(gate, 15)).min() > 0
    assert not passers["Gate"].radii[-1].any()
    assert depth(passers["Ghost"], 10, (-4.5, 4.5, 0)) < 0 < depth(passers["Ghost"], 40, (-4.5, 4.5, 0))


def test_a_fast_arm_is_covered_between_samples_and_the_scene_is_left_as_it_was(character):
    arm = add_boxes("Arm", [((0, -0.05, 0.9), (3, 0.05, 1))])
    arm.location = 4, 4, 0
    key(arm, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, 14)})
    go_to(1)
    character.pose.bones[3].location.x, arm.rotation_euler.x = 0.01, 0.01
    before = snapshot()
    _, passers = traffic(character)
    assert snapshot() == before
    for frame in np.arange(1, 49, 1.3):
        corners = vertices(arm, frame)
        assert depth(passers["Arm"], frame, corners).min() > 0
        assert depth(passers["Arm"], frame, corners.mean(0) + 0.3 * np.array(arm.matrix_world)[:3, 1]) < 0


def test_of_a_deforming_mesh_only_the_part_that_moves_leaves_the_world(character):
    house = add_boxes("House", [((3, 0, 0), (4, 1, 2)), ((3, 1, 0), (3.1, 2, 2))])
    house.shape_key_add()
    for point in (opened := house.shape_key_add()).data[8:]:
        point.co.y += 2
    key(opened, "value", {1: 0, 25: 1})
    go_to(1)
    standing, passers = traffic(character)
    assert standing == {"Floor", "House"}
    assert depth(passers["House"], 14, vertices(house, 14)[8:]).min() > 0
    assert depth(passers["House"], 14, (3.8, 0.3, 0)) < 0


def test_another_character_is_one_disc_unless_it_is_planned_too(walker):
    other = walker.copy()
    other.animation_data_clear()
    bpy.context.scene.collection.objects.link(other)
    for child in walker.children:
        bpy.context.scene.collection.objects.link(skin := child.copy())
        skin.parent = skin.modifiers[0].object = other
    other.location.x = 3
    walker.children[0].select_set(True)
    go_to(1)
    before = snapshot()
    standing, passers = traffic(other, seconds=5)
    assert snapshot() == before
    assert not any(each.hide_viewport for each in bpy.data.objects)
    assert standing == {"Floor"}
    (passer,) = passers.values()
    assert passer.name == walker.name
    assert passer.radii.shape[1] == 1
    assert np.allclose(passer.centres[-1], (0, -3), atol=0.1)
    assert np.median(passer.radii) == pytest.approx(0.45, abs=0.05)
    assert passer.radii[0] > 0.7  # it starts with its arms spread
    for frame in (1, 31, 46, 58):
        assert depth(passer, frame, vertices(walker.children[0], frame)).min() > -0.08
    assert traffic(other, [walker.name]) == ({"Floor"}, {})


def regions():
    return read_regions(bpy.context.evaluated_depsgraph_get(), np.eye(4))


def test_regions_are_the_boxes_of_marked_empties_and_meshes(character, registered):
    marker, lawn = set_region((1, 2, 1), "Duck"), add_boxes("Lawn", [((2, 2, 0), (4, 6, 0))])
    marker.scale.x, lawn.hide_render = 3, True
    set_region("Lawn", "forbidden")
    found = dict(regions())
    assert np.allclose(found["duck"] @ (1, 1, 1, 1), (4, 3, 2, 1))
    assert np.allclose(np.abs(found["forbidden"] @ (1, 1, 1, 1)), (4, 6, 0.005, 1))
    set_region(lawn, "automatic")
    bpy.ops.motionwright.add_region(passage="JUMP")
    bpy.ops.motionwright.set_region(passage="CRAWL")
    assert sorted(each.passage for each in regions()) == ["crawl", "duck"]
    marker["motionwright_region"]["format"] = 2
    with pytest.raises(InputError, match="Update Motionwright"):
        regions()


def test_a_bad_region_is_refused_and_changes_nothing(character):
    before = snapshot()
    for where, passage, message in [
        ((0, 0, 0), "crowl", 'Did you mean "crawl"'),
        ((0, 0, 0), "automatic", "needs a passage"),
        ("Mannequin", "duck", "neither a mesh nor an Empty"),
        ("Flor", "duck", 'Did you mean "Floor"'),
    ]:
        with pytest.raises(InputError, match=message):
            set_region(where, passage)
    assert snapshot() == before
