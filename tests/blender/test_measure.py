"""Clearance and foot slip, on scenes that are built so that the answer is known."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

import motionwright
from motionwright import InputError, measure
from motionwright.addon.demos.sets import add_boxes, add_mesh
from support.scenes import empty_file, go_to, snapshot
from support.standard import skin_points

pytestmark = pytest.mark.once
FRAMES = (1, 7)


def slide(obj, way, frames=FRAMES):
    start = obj.location.copy()
    for frame in range(frames[0], frames[1] + 1):
        obj.location = np.array(start) + np.array(way) * (frame - frames[0]) / (frames[1] - frames[0])
        obj.keyframe_insert("location", frame=frame)
    go_to(frames[0])


def add_sheet(name, y):
    return add_mesh(name, [(-2, y, 0.3), (2, y, 0.3), (2, y, 3), (-2, y, 3)], [(0, 1, 2, 3)], (0.5, 0.5, 0.5))


def back_of(character):
    return skin_points(character)[:, 1].max()


@pytest.mark.parametrize("gap", [0.12, 2.5, -0.004, -0.04])
@pytest.mark.parametrize("wall", ["solid", "sheet", "moving"])
def test_clearance_is_the_gap_or_the_depth(character, wall, gap):
    y = back_of(character) + 0.1 + gap
    obj = add_sheet("Wall", y) if wall == "sheet" else add_boxes("Wall", [((-2, y, 0), (2, y + 1, 3))])
    slide(obj, (0, -0.1, 0)) if wall == "moving" else slide(character, (0, 0.1, 0))
    found = measure(character, FRAMES)
    assert found["clearance"] == pytest.approx(gap, abs=2e-4)
    assert (found["clearance_frame"], found["clearance_obstacle"]) == (7, "Wall")


@pytest.mark.parametrize("is_hollow_box", [False, True])
def test_the_walls_of_a_room_count_though_its_floor_does_not(character, is_hollow_box):
    y = back_of(character) + 0.3
    bpy.data.objects.remove(bpy.data.objects["Floor"])
    if is_hollow_box:
        add_boxes("Room", [((-3, -3, 0.002), (3, y, 3))])
    else:
        corners = [(-3, -3, 0), (3, -3, 0), (3, y, 0), (-3, y, 0), (-3, y, 3), (3, y, 3)]
        add_mesh("Room", corners, [(0, 1, 2, 3), (2, 3, 4, 5)], (0.5, 0.5, 0.5))
    assert measure(character, FRAMES)["clearance"] == pytest.approx(0.3, abs=2e-4)


def test_a_wire_between_vertices_and_feet_in_the_floor_penetrate(character):
    wire = add_boxes("Wire", [((-0.0005, -1, 1.2), (0.0005, 1, 1.201))])
    wire.scale.x = 2000  # a blade, a millimetre thick
    assert -0.001 < measure(character, FRAMES)["clearance"] < 0
    character.location.z -= skin_points(character)[:, 2].min() + 0.03
    found = measure(character, FRAMES)
    assert (found["clearance"], found["clearance_obstacle"]) == (pytest.approx(-0.03, abs=2e-4), "Floor")


def test_another_character_is_an_obstacle_unless_it_is_excluded(character):
    other = motionwright.add_mannequin(name="Other", location=(0, 1, 0))
    other.rotation_euler.z = np.pi
    other.pose.bones[0].keyframe_insert("location", frame=1)
    found = measure(character, FRAMES)
    assert found["clearance"] == pytest.approx(1 - 2 * back_of(character), abs=2e-3)
    extras = bpy.data.collections.new("Extras")
    for obj in other.children:
        extras.objects.link(obj)
    assert measure(character, FRAMES, exclude="Extras")["clearance"] is None


@pytest.mark.parametrize("ground", ["floor", "none", "platform", "centimetres"])
def test_foot_slip_is_the_speed_over_the_ground(character, ground):
    floor = bpy.data.objects["Floor"]
    if ground == "none":
        bpy.data.objects.remove(floor)
    if ground == "platform":
        slide(floor, (0.04, 0, 0))
    if ground == "centimetres":
        bpy.context.scene.unit_settings.scale_length, character.scale, floor.scale = (
            0.01,
            [100] * 3,
            [100] * 3,
        )
    slide(character, (5 if ground == "centimetres" else 0.05, 0, 0))
    assert measure(character, FRAMES)["foot_slip"] == pytest.approx(
        4 if ground == "platform" else 20, abs=0.05
    )


def test_one_foot_that_is_dragged_slips_though_the_other_stands(character):
    bone = next(each for each in character.pose.bones if "thigh" in each.name.lower())
    for frame in range(1, 8):
        bone.location = bone.bone.matrix_local.to_3x3().inverted() @ Vector((0.005 * frame, 0, 0))
        bone.keyframe_insert("location", frame=frame)
    assert measure(character, FRAMES)["foot_slip"] == pytest.approx(12, abs=0.1)


def test_a_walk_does_not_slip_until_it_is_dragged_and_nothing_changes(walker, monkeypatch):
    go_to(17.5)
    walker.pose.bones[0].location.x += 0.2  # not keyed
    before = snapshot()
    found = measure(walker)
    assert snapshot() == before
    assert found["foot_slip"] < 1
    assert found["clearance"] is None
    assert list(found["unmeasured"]) == ["clearance"]
    monkeypatch.setattr("motionwright.addon.exports.watching._LONGEST_SPELL", 20)
    assert measure(walker)["foot_slip"] == pytest.approx(found["foot_slip"], abs=0.5)
    slide(bpy.data.objects["Floor"], (0.2, 0, 0), (1, 49))
    assert measure(walker, (1, 49))["foot_slip"] == pytest.approx(10, abs=0.5)


def test_what_cannot_be_measured_has_a_reason(character):
    character.location.z = 0.5
    assert "No foot is on the ground" in measure(character, FRAMES)["unmeasured"]["foot_slip"]
    for frames in [(5, 1), 3, (1.5, 4), "all", (1, float("nan")), (1, 900_000)]:
        with pytest.raises(InputError, match="frames"):
            measure(character, frames)
    with pytest.raises(InputError, match="Mannequin"):
        measure("Manequin")
    empty_file()
    add_boxes("Floor", [((-2, -2, -0.1), (2, 2, 0))])
    add_boxes("Wall", [((3, -2, 0), (4, 2, 2))])
    found = measure(motionwright.add_robot_arm(), FRAMES)
    assert (found["clearance_obstacle"], found["unmeasured"]) == ("Wall", {"foot_slip": "It has no feet."})
