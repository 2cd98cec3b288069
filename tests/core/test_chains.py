"""Reaching with chains, on skeletons made of arrays."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from motionwright.planning_core.body.skeleton import Pose, Skeleton
from motionwright.planning_core.body.skin import Skin
from motionwright.planning_core.chains.body import build_chain_body
from motionwright.planning_core.chains.chain import Chain, find_tip, last_joints, limb_of
from motionwright.planning_core.chains.planner import plan_chain_reach
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching.task import Reach
from support.figures import board, box, mannequin, room, turn

LEG = [(0, 0, 0.3), (0.3, 0, 0.6), (0.7, 0, 0.45), (0.9, 0, 0)]  # arched, with its tip on the floor
ROD = [(0, 0, 1), (0, 0.3, 1), (0, 0.6, 1), (0, 0.9, 1)]  # along Y, so that bone axes are the world's
FRONT = (0.6, -0.5, 0.4)


def bones(points):
    points, count = np.array(points, float), len(points) - 1
    names, everything = tuple(f"B{joint}" for joint in range(count)), np.ones(count, bool)
    return Skeleton(names, np.arange(count) - 1, points[:-1], points[1:], everything, everything)


def chain_of(joints, **settings):
    """Bone axes are the world's. Settings broadcast to (N, 3); limits are in degrees."""
    values = {"locked": False, "low": -np.inf, "high": np.inf, "stiffness": 0.0} | settings
    locked, low, high, stiffness = (np.broadcast_to(each, (len(joints), 3)) for each in values.values())
    axes = np.tile(np.eye(3), (len(joints), 1, 1))
    return Chain(tuple(joints), axes, locked, np.radians(low), np.radians(high), stiffness)


def limb(points=LEG, skin=None, **settings):
    skeleton = bones(points)
    return finish(
        build_chain_body(skeleton, skin, skeleton.rest_pose(), chain_of(range(len(skeleton)), **settings))
    )


def plan(body, target, world=None, pose=None, seed=0, take=0, **fields):
    target = target if isinstance(target, Target) else Target("Spot", np.array(target, float))
    pose = pose or body.skeleton.rest_pose()
    return finish(plan_chain_reach(body, world or room(), pose, Reach(target, **fields), 24, seed, take))


def trace(motion):
    (path,) = motion.traces.values()
    return path


def turns(body, motion):
    """Return (F, J, 3) rotation vectors against the parents, in degrees."""
    local = motion.poses.local_rotations(body.skeleton)
    return Rotation.from_matrix(local.reshape(-1, 3, 3)).as_rotvec(degrees=True).reshape(len(local), -1, 3)


@pytest.mark.parametrize("size", [0.02, 1, 80])
def test_a_bare_limb_reaches_in_one_smooth_stroke_at_any_size(size):
    body = limb(size * np.array(LEG))
    motion = plan(body, size * np.array(FRONT), World())
    assert list(motion.traces) == ["B2"]
    assert trace(motion)[[0, -1]] / size == pytest.approx(np.array([LEG[-1], FRONT]), abs=1e-3)
    speeds = np.linalg.norm(np.diff(trace(motion), axis=0), axis=1)
    assert len(find_peaks(speeds)[0]) == 1
    assert 1.6 < speeds.max() / speeds.mean() < 2.1


def test_a_foot_lifts_off_the_floor_and_lands_on_it():
    path = trace(plan(limb(), (0.7, -0.5, 0)))
    assert path[-1] == pytest.approx((0.7, -0.5, 0), abs=0.003)
    assert path[:, 2].min() > -1e-3
    assert path[:, 2].max() > 0.05


def test_a_tip_joint_that_is_slightly_sunk_counts_as_resting():
    body = limb([*LEG[:3], (0.9, 0, -0.002), (0.91, 0, -0.004)])
    assert trace(plan(body, FRONT))[-1] == pytest.approx(FRONT, abs=1e-3)


def test_a_sunk_toe_steps_out_of_the_floor_but_a_buried_one_is_refused():
    def with_toe(depth):
        return limb([*LEG[:3], (0.9, 0, -depth), (0.92, 0, -depth)])

    path = trace(plan(with_toe(0.01), (0.7, -0.4, 0)))
    assert path[len(path) // 2 :, 2].min() > -0.003
    with pytest.raises(PlanningError, match=r'starting pose.*"Floor"') as failure:
        plan(with_toe(0.08), FRONT)
    assert failure.value.stage == "start"


def test_it_goes_round_a_board_of_no_thickness():
    body = limb()
    motion = plan(body, (0.6, -0.6, 0.1), room(board("Board", (0.85, -0.3, 0.1), (0.4, 0, 0), (0, 0, 0.2))))
    path = trace(motion)
    crossing = path[np.abs(path[:, 1] + 0.3).argmin()]
    assert crossing[2] > 0.3 or crossing[0] < 0.45
    assert path[-1] == pytest.approx((0.6, -0.6, 0.1), abs=1e-3)


def test_a_mesh_target_is_touched_on_its_outside():
    low, high = np.array([0.5, -0.7, 0]), np.array([0.8, -0.4, 0.25])
    end = trace(plan(limb(), Target("Box", (low + high) / 2, None, "Box"), room(box("Box", low, high))))[-1]
    assert 0 < np.linalg.norm(end - np.clip(end, low, high)) < 0.003


def test_locks_and_limits_hold_on_every_frame():
    body = limb(ROD, locked=[False, True, True], low=-10, high=[[20], [90], [90]])
    angles = turns(body, plan(body, (0, 0.45, 1.6)))
    assert np.abs(angles[..., 1:]).max() < 1e-6
    assert angles[..., 0].min() >= -10.001
    assert angles[:, 0, 0].max() <= 20.001
    with pytest.raises(PlanningError, match="within the limits") as failure:
        plan(body, (0, 0.45, 0.4))
    assert failure.value.stage == "posture"
    assert 0.1 < failure.value.closest < 0.8


def test_two_swing_limits_make_an_ellipse_not_a_box():
    body = limb(ROD[:2], low=[-10, 0, -40], high=[40, 0, 10])

    def aim(x, z):
        return ROD[0] + turn(x, 0, z) @ [0, 0.3, 0]

    plan(body, aim(38, 0))
    plan(body, aim(26, -26))
    for outside in (aim(33, -33), aim(-15, 0)):
        with pytest.raises(PlanningError):
            plan(body, outside)


def test_a_start_beyond_the_limits_is_kept_and_left_smoothly():
    body = limb(ROD[:2], low=-20, high=20)
    pose = Pose(turn(30, 0, 30)[None], body.skeleton.positions)
    motion = plan(body, ROD[1], pose=pose)
    assert motion.poses.rotations[0] == pytest.approx(pose.rotations)
    assert np.abs(np.diff(turns(body, motion), axis=0)).max() < 8


def test_bending_is_shared_unless_a_joint_is_stiff():
    loose, stiff = limb(ROD), limb(ROD, stiffness=[[0], [0.95], [0]])
    shared, spared = (
        np.linalg.norm(turns(body, plan(body, (0.45, 0.72, 1)))[-1], axis=1) for body in (loose, stiff)
    )
    assert shared.min() > 0.25 * shared.max()
    assert spared[1] < 0.5 * shared[1]


def test_orient_gives_the_last_bone_the_targets_axes():
    rotation = turn(-30, 20, -50)
    motion = plan(limb(ROD), Target("Spot", np.array([0.35, 0.7, 0.95]), rotation), orient=True)
    assert motion.poses.rotations[-1, -1] == pytest.approx(rotation, abs=0.01)


def test_arrival_hold_and_return():
    motion = plan(limb(), FRONT, arrival=2.0, hold=0.5, go_back=True)
    assert motion.phases[:2] == (("reach", 0, 48), ("hold", 48, 60))
    assert motion.phases[2] == ("return", 60, len(motion) - 1)
    assert motion.contacts[0][1:] == (48, 60)
    assert trace(motion)[[48, 60, -1]] == pytest.approx(np.array([FRONT, FRONT, LEG[-1]]), abs=1e-3)
    with pytest.raises(PlanningError, match="too soon") as failure:
        plan(limb(), FRONT, arrival=0.05)
    assert failure.value.stage == "timing"


def test_a_target_where_the_tip_already_is():
    assert np.ptp(trace(plan(limb(ROD), ROD[-1])), axis=0).max() < 1e-3


def test_takes_differ_visibly_and_repeat_exactly():
    body = limb()
    paths = [trace(plan(body, FRONT, take=take, arrival=1.5)) for take in (0, 1, 2, 1)]
    assert (paths[1] == paths[3]).all()
    for first, second in ((0, 1), (0, 2), (1, 2)):
        assert np.linalg.norm(paths[first] - paths[second], axis=1).max() > 0.04
        assert paths[first][-1] == pytest.approx(paths[second][-1], abs=2e-3)


def test_the_rest_of_the_rig_stays_still_and_is_in_the_way():
    rig = mannequin()
    joints, pose = last_joints(rig.skeleton, rig["hand.R"], 3), rig.pose()
    body = finish(build_chain_body(rig.skeleton, rig.skin, pose, chain_of(joints)))
    motion = plan(body, (-0.3, -0.5, 1.2))
    assert np.ptp(motion.poses.positions[:, body.carriers < 0], axis=0).max() < 1e-12
    with pytest.raises(PlanningError, match='hits bone "') as failure:
        plan(body, (-0.09, 0, 0.85))
    assert failure.value.blocker is None


def test_rigid_meshes_on_bones_are_the_body_and_give_the_working_point():
    corners = box("", (-0.04, 0, -0.04), (0.04, 0.2, 0.04)).triangles.reshape(-1, 3)
    skin = Skin.rigid(np.vstack([corners + head for head in ROD[:-1]]), np.repeat(range(3), len(corners)), 3)
    body = limb(ROD, replace(skin, gear=~skin.gear))
    assert body.tip == pytest.approx((0, 0.8, 1))
    assert trace(plan(body, (0.3, 0.6, 1.2)))[-1] == pytest.approx((0.3, 0.6, 1.2), abs=1e-3)


@pytest.mark.parametrize(
    ("target", "obstacle", "stage", "blocker"),
    [
        ((3, 0, 0.5), None, "target", None),
        (FRONT, box("Rock", (0.5, -0.6, 0.3), (0.7, -0.4, 0.5)), "target", "Rock"),
        (FRONT, box("Rock", (0.4, -0.1, 0.4), (0.6, 0.1, 0.7)), "start", "Rock"),
        (FRONT, board("Wall", (0, -0.3, 0), (3, 0, 0), (0, 0, 3)), "posture", "Wall"),
    ],
)
def test_failures_name_the_stage_and_the_blocker(target, obstacle, stage, blocker):
    with pytest.raises(PlanningError) as failure:
        plan(limb(), target, room(*[obstacle] * bool(obstacle)))
    assert (failure.value.stage, failure.value.blocker) == (stage, blocker)
    assert (failure.value.closest or 0) > 0.1 or blocker == "Rock"


def test_choosing_a_chain():
    rig = mannequin()
    rig = rig.with_bone(
        "twist", "forearm.L", (rig.head("forearm.L") + rig.head("hand.L")) / 2, rig.head("hand.L")
    )
    names = [rig.names[joint] for joint in limb_of(rig.skeleton, rig["hand.L"])]
    assert names[1:] == ["upper_arm.L", "forearm.L", "hand.L"]
    assert find_tip(bones(LEG), None) == 2
    with pytest.raises(InputError, match="set `bone`"):
        find_tip(rig.skeleton, None)
    with pytest.raises(InputError, match=r'Did you mean "hand\.L"'):
        find_tip(rig.skeleton, "Hand_L")
    with pytest.raises(InputError, match="Use 1 to 3"):
        last_joints(bones(LEG), 2, 4)
    with pytest.raises(InputError, match="locked on every axis"):
        limb(locked=True)
