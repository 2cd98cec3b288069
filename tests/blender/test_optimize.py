"""The task optimize, measured on what Blender plays."""

import json
import math
import re

import bpy
import numpy as np
import pytest
from scipy.spatial import Delaunay

import motionwright
from motionwright import InputError, PlanningError
from motionwright.addon.demos import lamp as demo
from motionwright.addon.demos.lamp import lamp_masses
from motionwright.addon.demos.lamp_model import add_lamp
from motionwright.addon.demos.sets import add_boxes, add_marker
from support.scenes import empty_file, go_to, keys, play, reopen, save, snapshot, span

pytestmark = pytest.mark.once

GOAL = (0, -0.6, 0)
CROUCH = (-25, 50, -20)


@pytest.fixture
def lamp():
    empty_file()
    add_boxes("Floor", [((-20, -20, -0.1), (20, 20, 0))])
    return add_lamp()


def key(lamp, frame, ahead=0.0, up=0.0, pitch=0.0, degrees=(0, 0, 0)):
    for bone, angle in zip(lamp.pose.bones, (pitch, *degrees), strict=True):
        bone.rotation_euler.x = math.radians(angle)
        bone.keyframe_insert("rotation_euler", frame=frame)
    lamp.pose.bones[0].location = (0, up, ahead)
    lamp.pose.bones[0].keyframe_insert("location", frame=frame)
    go_to(1)


def carried(lamp, frames, clouds):
    """Return where each bone takes its (V, 3) points of the rest pose, as (F, V, 3)."""
    backs = np.linalg.inv([bone.matrix_local for bone in lamp.data.bones])
    matrices = (play(lamp, frames) @ backs).swapaxes(0, 1)
    return [
        cloud @ own[:, :3, :3].swapaxes(1, 2) + own[:, None, :3, 3]
        for cloud, own in zip(clouds, matrices, strict=True)
    ]


def skins(lamp):
    vertices = lamp.children[0].data.vertices
    return [np.array([each.co for each in vertices if each.groups[0].group == bone]) for bone in range(4)]


def skin_at(lamp, frames):
    return np.concatenate(carried(lamp, frames, skins(lamp)), axis=1)


def flight_errors(lamp, frames, masses):
    """Return the metres off a parabola, and the drift of angular momentum as a share of it.

    Each bone is a cloud of equal particles that fills the convex hull of its skin.
    """
    clouds, fps = [], bpy.context.scene.render.fps
    for skin in skins(lamp):
        low, high = skin.min(0), skin.max(0)
        grid = low + (high - low) * (np.indices((30, 30, 30)).reshape(3, -1).T + 0.5) / 30
        clouds.append(grid[Delaunay(skin).find_simplex(grid) >= 0])
    weights = np.concatenate(
        [np.full(len(each), row["mass"] / len(each)) for each, row in zip(clouds, masses, strict=True)]
    )
    particles = np.concatenate(carried(lamp, span(frames), clouds), axis=1)
    centres = weights @ particles / weights.sum()
    arms, times = particles - centres[:, None], np.arange(len(centres)) / fps
    momenta = weights @ np.cross(arms[:-1], arms[1:]) * fps
    centres[:, 2] += 0.5 * 9.81 * times**2
    off = np.linalg.norm(centres - np.linspace(centres[0], centres[-1], len(times)), axis=1).max()
    return off, np.linalg.norm(momenta - momenta.mean(0), axis=1).max() / np.linalg.norm(momenta.mean(0))


def test_the_demo_obeys_physics_in_flight_and_a_heavier_base_changes_the_jump():
    empty_file()
    demo.play()
    heads, swings = [], []
    for name, base in demo.BASES.items():
        lamp = bpy.data.objects[name]
        markers = [each.frame for each in lamp.animation_data.action.pose_markers]
        off, drift = flight_errors(lamp, markers[1:3], lamp_masses(base))
        print(f"{name}: {1000 * off:.2f} mm off a parabola, angular momentum within {drift:.2%}")
        assert off < 0.005
        assert drift < 0.02
        joints = play(lamp, range(1, bpy.context.scene.frame_end + 1))[:, :, :3, 3] - lamp.location
        assert joints[-1, 0] - joints[0, 0] == pytest.approx((0, -0.7, 0), abs=0.002)
        heads.append(joints[:, 3])
        swings.append(np.ptp(np.linalg.norm(joints[:, 3] - joints[:, 1], axis=1)))
    print(
        f"Heads differ by {np.linalg.norm(heads[0] - heads[1], axis=1).max():.2f} m; arms stretch by {swings}"
    )
    assert np.linalg.norm(heads[0] - heads[1], axis=1).max() > 0.1
    assert swings[1] > swings[0] + 0.08


def test_it_passes_through_rough_key_poses_and_can_be_planned_again(lamp):
    key(lamp, 1)
    key(lamp, 12, degrees=CROUCH)
    key(lamp, 20, 0.3, 0.25, 5, (10, -10, 0))
    key(lamp, 28, 0.6, 0.005, 2, CROUCH)
    key(lamp, 42, 0.605)
    for strength in (1, 0.8):
        go_to(1)
        result = motionwright.optimize(lamp, strength=strength)
        leaves, lands = result.phases["flight"]
        assert result.frames == (1, 42)
        assert 12 <= leaves < 20 < lands <= 28
        for frame, degrees in ((12, CROUCH), (20, (10, -10, 0)), (28, CROUCH), (42, (0, 0, 0))):
            go_to(frame)
            assert [math.degrees(bone.rotation_euler.x) for bone in lamp.pose.bones[1:]] == pytest.approx(
                degrees, abs=0.5
            )
        assert np.ptp(play(lamp, np.arange(lands, 42, 0.5))[:, 0], axis=0).max() < 1e-5
        assert skin_at(lamp, np.arange(1, 42, 0.5))[..., 2].min() > -0.002
        assert not result.warnings


@pytest.mark.parametrize("output", ["insert", pytest.param("strip", marks=pytest.mark.slow)])
def test_other_outputs_can_be_planned_again_and_an_insert_hands_back(lamp, output):
    key(lamp, 1)
    key(lamp, 16, degrees=CROUCH)
    key(lamp, 40)
    for _ in range(2):
        go_to(1)
        assert motionwright.optimize(lamp, end_frame=16, output=output).frames == (1, 16)
    go_to(40)
    expected = 0 if output == "insert" else CROUCH[1]
    assert math.degrees(lamp.pose.bones[2].rotation_euler.x) == pytest.approx(expected, abs=0.5)


def test_it_follows_contacts_and_lands_softly(lamp):
    contacts = [
        {"bone": "Base", "first": 1, "last": 14},
        {"bone": "Base", "first": 21, "last": 32, "at": (0, -0.4, 0)},
        {"bone": "Base", "first": 40, "last": 56, "at": add_marker("Spot", (0, -0.9, 0))},
    ]
    result = motionwright.optimize(lamp, contacts=contacts, landing_speed=0.3)
    assert (result.phases["flight"], result.phases["flight 2"]) == ((14, 21), (32, 40))
    base = play(lamp, span(result.frames))[:, 0, :3, 3]
    assert base[[20, 39], 1] == pytest.approx((-0.4, -0.9), abs=0.002)
    assert (24 * (base[[19, 38], 2] - base[[20, 39], 2])).max() < 0.301


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.slow
def test_it_clears_a_thin_bar(lamp, told):
    add_boxes("Bar", [((-0.5, -0.41, 0.18), (0.5, -0.39, 0.2))])
    result = motionwright.optimize(lamp, goal=(0, -0.8, 0), over=["Bar"] * told)
    skin = skin_at(lamp, np.arange(*result.frames, 0.25))
    assert skin[np.abs(skin[..., 1] + 0.4) < 0.02, 2].min() > 0.2


@pytest.mark.parametrize(("size", "fps"), [(0.2, 24), (15, 120)])
@pytest.mark.slow
def test_any_size_heading_and_frame_rate(lamp, size, fps):
    lamp.scale, lamp.rotation_euler.z, bpy.context.scene.render.fps = [size] * 3, 1.0, fps
    goal = 0.6 * size * np.array([math.sin(1), -math.cos(1), 0])
    result = motionwright.optimize(lamp, goal=goal, masses=lamp_masses(1))
    assert play(lamp, result.frames[1:])[0, 0, :2, 3] == pytest.approx(goal[:2], abs=0.002 * size)
    assert flight_errors(lamp, result.phases["flight"], lamp_masses(1))[0] < 0.005 * size


def test_weak_muscles_are_named_and_the_strength_that_is_offered_does(lamp):
    before = snapshot()
    with pytest.raises(PlanningError, match=r'too weak: "(Lower Arm|Upper Arm|Head) X"') as caught:
        motionwright.optimize(lamp, goal=GOAL, strength=0.05)
    assert snapshot() == before
    strength = float(re.search(r"strength of ([\d.]+) would", str(caught.value))[1])
    assert motionwright.optimize(lamp, goal=GOAL, strength=strength).figures["muscle_use"] <= 1.001


def rows(*spans):
    return [dict(zip(("bone", "first", "last", "at"), each, strict=False)) for each in spans]


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({}, InputError, "no key poses after frame 1"),
        ({"goal": (0.5, -0.5, 0)}, PlanningError, "50 cm to one side"),
        ({"goal": (0, -30, 0)}, PlanningError, "no ground under"),
        ({"goal": GOAL, "end_frame": 9001}, InputError, "the limit is"),
        ({"goal": GOAL, "end_frame": 9, "poses": [{"frame": 20}]}, InputError, "after the end_frame"),
        ({"goal": GOAL, "mass": 1, "masses": lamp_masses(2)}, InputError, "add up to 3.2 kg"),
        ({"contacts": rows(("Base", 9, 4))}, InputError, "last must come after first"),
        ({"contacts": rows(("Base", 1, 9), ("Base", 5, 20))}, InputError, "overlaps"),
        ({"contacts": rows(("Head", 1, 9))}, PlanningError, '"Head" rests on nothing'),
        pytest.param(
            {"contacts": rows(("Base", 1, 8), ("Base", 10, 18, (0, -2, 0)))},
            PlanningError,
            "from frame 8 to 10",
            marks=pytest.mark.slow,
        ),
        pytest.param({"goal": GOAL, "friction": 0.05}, PlanningError, "would slip", marks=pytest.mark.slow),
    ],
)
def test_a_bad_or_impossible_request_says_why_and_writes_no_keys(lamp, fields, error, words):
    before = snapshot()
    with pytest.raises(error, match=words):
        motionwright.optimize(lamp, **fields)
    assert snapshot() == before


@pytest.mark.slow
def test_a_bone_that_begins_on_the_floor_does_not_pierce_it(lamp):
    bpy.ops.object.mode_set(mode="EDIT")
    lamp.data.edit_bones["Base"].head.z = 0
    bpy.ops.object.mode_set(mode="OBJECT")
    assert "flight" in motionwright.optimize(lamp, goal=GOAL).phases


@pytest.mark.slow
def test_a_wall_is_named(lamp):
    add_boxes("Wall", [((-3, -0.45, 0), (3, -0.4, 3))])
    with pytest.raises(PlanningError, match='cannot clear "Wall"'):
        motionwright.optimize(lamp, goal=(0, -0.9, 0))


def test_every_way_in_gives_the_same_motion(lamp, registered, tmp_path):
    def current():
        return keys(bpy.data.objects["Lamp"].animation_data.action)

    add_marker("Spot", GOAL)
    scene, masses = save(tmp_path / "scene.blend"), [{"bone": "Base", "mass": 2.5}]
    result = motionwright.optimize("Lamp", goal="Spot", strength=1.5, masses=masses)
    expected, figures = current(), result.figures

    reopen(scene)
    bpy.ops.motionwright.optimize(character="Lamp", goal="Spot", strength=1.5, masses=json.dumps(masses))
    assert current() == expected

    reopen(scene)
    sidebar = bpy.context.scene.motionwright.optimize
    sidebar.goal, sidebar.strength, row = bpy.data.objects["Spot"], 1.5, sidebar.masses.add()
    row.bone, row.mass = "Base", 2.5
    bpy.ops.motionwright.optimize("INVOKE_DEFAULT")
    assert current() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\nkind = "optimize"\ngoal = "Spot"\n'
        'strength = 1.5\nmasses = [{bone = "Base", mass = 2.5}]\n'
    )
    motionwright.run_job(job)
    assert json.loads((tmp_path / "out.json").read_text())["tasks"][0]["figures"] == figures
    reopen(tmp_path / "out.blend")
    assert current() == expected


@pytest.mark.slow
def test_a_humanoid_jumps_to_a_goal(character):
    result = motionwright.optimize(character, goal=(0, -1.2, 0))
    foot = play(character, span(result.frames))[:, character.pose.bones.find("foot.L"), :3, 3]
    assert foot[-1] - foot[0] == pytest.approx((0, -1.2, 0), abs=0.1)
    assert result.figures["parabola_residual"] < 0.005
    assert result.figures["momentum_residual"] < 0.02
