"""From BVH text and recordings to a behaviour library."""

from dataclasses import replace

import numpy as np
import pytest

from motionwright import InputError
from motionwright.planning_core.body.skeleton import Pose
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.navigation import reel as rl
from motionwright.planning_core.navigation.bvh import read_bvh
from motionwright.planning_core.navigation.capture import capture
from motionwright.planning_core.navigation.cuts import contacts, cut_up
from motionwright.planning_core.navigation.edits import BehaviourEdit, ClipEdit
from motionwright.planning_core.navigation.library import build_library
from motionwright.planning_core.navigation.recording import Recording
from motionwright.planning_core.progress import finish
from support.data import data_path
from support.figures import box, turn

pytestmark = pytest.mark.newest

BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 9 9 9
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Offset Bone
  {
    OFFSET 0 2.0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 1 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
1 2 3 0 0 0 0 0 0
1 2 3 90 0 0 0 0 0
"""


def written(tmp_path, data):
    (path := tmp_path / "clip.bvh").write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        BVH,
        BVH.replace("\n", "\r\n").replace("  ", "\t").encode("utf-8-sig"),
        BVH.replace("\n", " ").encode("utf-16"),
        BVH.replace("0.04", "0,04").replace("2.0", "2,0").replace("rotation", "ROTATION"),
        BVH.replace("Frames: 2", "Frames:\t3") + "\n\n",
    ],
    ids=["plain", "windows", "one line", "commas", "miscounted"],
)
def test_a_bvh_file_reads_the_same_in_any_spelling(tmp_path, text):
    clip = read_bvh(written(tmp_path, text))
    assert (clip.name, clip.fps, clip.skeleton.names) == ("clip", 25, ("Hips", "Offset Bone"))
    assert np.allclose(clip.poses.positions[:, 1], [(1, -3, 4), (-1, -3, 2)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIERARCHY", "ply", "needs a HIERARCHY"),
        ("90 0 0 0 0 0", "90 0", "14 values for 2 frames of 9"),
        ("90", "nan", "NaN"),
        ("90", "ninety", "ninety"),
        ("Frames: 2", "Frames: 2000000", "the limit is 300 s"),
        ("0.04", "0", "Frame Time"),
        ("}\nMOTION", "MOTION", "not closed"),
        ("Xposition", "Xplace", 'no channel "xplace"'),
    ],
)
def test_a_broken_bvh_file_is_named_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"clip\.bvh.*{message}"):
        read_bvh(written(tmp_path, BVH.replace(old, new)))


@pytest.fixture(scope="module")
def walk(rig, traverse):
    return Recording(
        "walk",
        rig.skeleton,
        traverse((0, -7, 0), World([box("Floor", (-2, -9, -1), (2, 2, 0))])).motion.poses,
        24,
    )


def stride_of(recording):
    return max((cut for cut in cut_up(capture(recording)) if cut.kind == "stride"), key=lambda cut: cut.speed)


def test_a_walk_gives_a_start_strides_and_a_stop_with_their_contacts(walk):
    assert {cut.kind for cut in cut_up(capture(walk))} == {"start", "stride", "stop"}
    stride = stride_of(walk)
    assert stride.gait == "walk"
    assert 1.1 < stride.speed < 1.35
    assert np.allclose(contacts(stride.reel).mean(1), 0.62, atol=0.06)


def test_units_axes_rate_and_rest_pose_do_not_matter(walk, rng):
    tilt, poses = turn(90, 0, 0) @ turn(0, 0, 70), walk.poses[::2]
    rolls = np.array([turn(*rng.uniform(-180, 180, 3)) for _ in walk.skeleton.names])
    positions, parents = 100 * poses.positions @ tilt.T, walk.skeleton.parents
    # Each bone rests in a turn of its own, as in some captured skeletons.
    rest = np.zeros_like(positions[0])
    for joint, parent in list(enumerate(parents))[1:]:
        rest[joint] = (
            rest[parent]
            + 100 * (walk.skeleton.positions[joint] - walk.skeleton.positions[parent]) @ rolls[parent]
        )
    tails = rest + 100 * np.einsum("ja,jab->jb", walk.skeleton.tails - walk.skeleton.positions, rolls)
    skeleton = replace(walk.skeleton, positions=rest, tails=tails)
    plain, other = (
        stride_of(walk),
        stride_of(Recording("other", skeleton, Pose(tilt @ poses.rotations @ rolls, positions), 12)),
    )
    assert other.speed == pytest.approx(plain.speed, rel=0.03)
    for channels in (rl.HIPS, rl.PELVIS, rl.SPINE):
        assert np.abs(other.reel[:60, channels] - plain.reel[:60, channels]).max() < 0.04


def test_a_loop_in_place_gets_its_speed_from_the_feet(walk, rig):
    plain = stride_of(walk)
    poses = walk.poses[60 : 60 + round(24 * rl.seconds(plain.reel)) + 1]
    drift = np.linspace(*poses.positions[[0, -1], rig["hips"]], len(poses.positions)) * [1, 1, 0]
    loop = walk._replace(poses=Pose(poses.rotations, poses.positions - drift[:, None]))
    assert capture(loop).in_place
    assert not capture(walk).in_place
    assert stride_of(loop).speed == pytest.approx(plain.speed, rel=0.05)


def test_edits_change_the_state_machine(walk):
    edits = {
        "jump": BehaviourEdit(False),
        "walk": BehaviourEdit(weight=2),
        "duck": BehaviourEdit(target="walk"),
        "wlak": BehaviourEdit(),
    }
    plain, edited = (finish(build_library([walk], {}, each)) for each in ({}, edits))
    before, after = ({move.name: move for move in each.machine().moves} for each in (plain, edited))
    assert before.keys() - after.keys() == {"jump"}
    assert after["walk"].cost == pytest.approx(2 * before["walk"].cost)
    assert after["duck"].target == after["walk"].target
    assert edited.machine().digest != plain.machine().digest
    assert edited.warnings == ['There is no behaviour "wlak", so its edit is unused. Did you mean "walk"?']
    with pytest.raises(InputError, match='"jump" cannot change from "stand" to "jog"'):
        finish(build_library([], {}, {"jump": BehaviourEdit(source="jog")}))


def test_a_clip_can_be_given_a_role_or_turned_off(walk):
    def origins(role):
        return {
            each.name: each.origin for each in finish(build_library([walk], {"walk": ClipEdit(role)})).entries
        }

    assert [origins(role)["walk"] for role in ("auto", "duck", "unused")] == ["walk", "built in", "built in"]
    assert origins("duck")["duck"] == "walk"


@pytest.mark.parametrize(
    ("clip", "role", "behaviours"),
    [
        ("cmu_16_15_walk", "walk", ["walk"]),
        ("cmu_16_35_run", "jog", ["jog", "walk to jog"]),
        ("cmu_16_33_walk_stop", "walk", ["stop"]),
        ("cmu_16_05_jump_forward", "jump", ["jump", "long jump"]),
        ("cmu_127_29_run_duck_under", "duck", ["jog under"]),
        ("accad_Male1_B9_WalkToTurnLeft90", "walk", ["start"]),
        ("accad_Male1_C03_Run", "jog", ["jog"]),
        ("accad_Male1_A11_CrawlForward", "crawl", ["crawl"]),
        ("accad_Male1_A1_Stand", "idle", ["wait"]),
        ("accad_Male1_A5_PickUpBox", "unused", []),
    ],
)
def test_captured_clips_are_recognised_without_their_names(clip, role, behaviours):
    library = finish(build_library([read_bvh(data_path(f"mocap/{clip}.bvh"))._replace(name="clip")]))
    assert library.clips[0].role == role
    assert set(behaviours) <= {each.name for each in library.entries if each.origin == "clip"}


@pytest.mark.parametrize(("mirror", "ways"), [(True, {-1, 1}), (False, {1})])
def test_a_captured_turn_serves_both_ways_if_it_is_mirrored(mirror, ways):
    clip = read_bvh(data_path("mocap/cmu_16_17_walk_turn_left.bvh"))
    entries = finish(build_library([clip], {clip.name: ClipEdit(mirror=mirror)})).entries
    turns = np.degrees([each.turn for each in entries if each.name.endswith("captured")])
    assert set(np.sign(turns)) == ways
    assert np.allclose(np.abs(turns), 90, atol=15)


def test_a_clip_that_cannot_be_analysed_is_left_out_unless_it_is_the_only_one(walk):
    pose = walk._replace(name="pose", poses=walk.poses[:1])
    library = finish(build_library([walk, pose]))
    assert [each.role for each in library.clips] == ["walk", "unused"]
    assert library.warnings[0].startswith('1 of 2 clips cannot be used. The clip "pose" is too short')
    with pytest.raises(InputError, match="too short"):
        finish(build_library([pose]))


def test_a_walk_with_raised_hands_is_used_only_if_the_user_says_so(walk, rig):
    positions = walk.poses.positions.copy()
    for side in "LR":
        shoulders = positions[:, rig[f"upper_arm.{side}"]]
        for name in ("forearm", "hand"):
            positions[:, rig[f"{name}.{side}"]] += (
                2 * (shoulders - positions[:, rig[f"{name}.{side}"]]) * [0, 0, 1]
            )
    clip = capture(walk._replace(poses=Pose(walk.poses.rotations, positions)))
    assert not cut_up(clip)
    assert "stride" in {cut.kind for cut in cut_up(clip, "walk")}
