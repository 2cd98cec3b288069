import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.linkage import WORLD, Drive, LinkageBuilder, forward_kinematics
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.geometry.rotations import norm
from motionwright.planning_core.geometry.world import World
from support.figures import ARMS_DOWN, T_POSE, room

CROUCH = {
    f"{bone}.{side}": (angle, 0, 0)
    for bone, angle in (("thigh", -40), ("shin", 70), ("foot", -30))
    for side in "LR"
}
STARTS = {
    "rest": {},
    "T-pose": T_POSE,
    "arms down": ARMS_DOWN,
    "turned round": {"root": (0, 0, 180)},
    "crouched": CROUCH,
    "stride": {"thigh.L": (-20, 0, 0), "thigh.R": (15, 0, 0), "shin.R": (20, 0, 0)},
    "knees bent backwards": {"shin.L": (-12, 0, 0), "shin.R": (-12, 0, 0)},
    "lying": {"root": (-90, 0, 0)},
}


def test_a_tree_of_hinges_and_slides_agrees_with_scipy(rng):
    parents = [WORLD, 0, 1, 1, 3, WORLD, 5, 4]
    origins, axes, slides = rng.normal(size=(3, 8, 3))
    builder, reference, qs = LinkageBuilder(), rng.normal(size=8), rng.uniform(-4, 4, (30, 8))
    for link, parent in enumerate(parents):
        builder.add(parent, origins[link], [Drive(link, axes[link], slides[link])])
    masses = [(2, 0.25, origins[2]), (7, 0.75, origins[7])]
    frames = forward_kinematics(builder.build(reference, masses), qs)

    placed = {WORLD: (Rotation.identity(), np.zeros(3), np.zeros(3))}
    for link, parent in enumerate(parents):
        (above, position, origin), change = placed[parent], (qs - reference)[:, link, None]
        rotation = above * Rotation.from_rotvec(change * axes[link])
        position = position + above.apply(origins[link] - origin + change * slides[link])
        placed[link] = rotation, position, origins[link]
        assert_allclose(frames.rotations[:, link], rotation.as_matrix(), atol=1e-6)
        assert_allclose(frames.positions[:, link], position, atol=1e-5)
    assert_allclose(frames.mass_centres, 0.25 * placed[2][1] + 0.75 * placed[7][1], atol=1e-5)


def assert_starts_in(body, pose):
    whole = WholeBody(body, World(), pose)
    again = whole.poses(whole.start)
    assert_allclose(again.positions, pose.positions, atol=1e-5)
    assert_allclose(again.rotations, pose.rotations, atol=1e-4)
    assert_allclose(whole.space.limits.clip(whole.start), whole.start, atol=1e-9)
    assert whole.space.valid(whole.start[None])[0]


@pytest.mark.parametrize("start", STARTS)
def test_the_start_is_valid_and_reproduces_the_pose(rig, start):
    assert_starts_in(rig.body, rig.pose(STARTS[start], (3, -2, 1)))


@pytest.mark.parametrize("spread", [3, 10, 15])
def test_the_start_reproduces_random_poses(rig, rng, spread):
    for _ in range(12):
        assert_starts_in(rig.body, rig.pose({name: rng.normal(0, spread, 3) for name in rig.names}))


@pytest.mark.parametrize("start", [name for name in STARTS if name != "knees bent backwards"])
def test_balanced_postures_pin_the_feet_and_stretch_no_bone(rig, rng, start):
    pose = rig.pose(STARTS[start])
    whole = WholeBody(rig.body, World(), pose)
    limits = whole.space.limits
    qs = whole.balanced(
        limits.clip(rng.uniform(limits.low, limits.high, (300, co.COUNT))), whole.stance.centre
    )
    qs[:, co.SETTLE] = 0
    poses, feet = whole.poses(qs), [rig[name] for name in ("foot.L", "foot.R", "toe.L", "toe.R")]
    assert np.abs(poses.positions[:, feet] - pose.positions[feet]).max() < 1e-9
    bones = np.flatnonzero(rig.parents > 0)  # the hips move against the root
    lengths = norm(poses.positions[:, bones] - poses.positions[:, rig.parents[bones]])
    assert np.abs(lengths - norm(rig.heads[bones] - rig.heads[rig.parents[bones]])).max() < 1e-4


def test_a_lifted_foot_settles_on_the_floor(rig):
    whole = WholeBody(rig.body, room(), rig.pose({"thigh.L": (-40, 0, 0), "shin.L": (60, 0, 0)}))
    q = whole.start.copy()
    q[co.SETTLE] = 1
    assert whole.poses(q).positions[rig["foot.L"], 2] == pytest.approx(rig.head("foot.L")[2], abs=0.002)


def test_a_link_turns_exactly_at_any_angle():
    axis, builder = np.array([2, -1, 2]) / 3, LinkageBuilder()
    builder.add(WORLD, np.zeros(3), [Drive(0, axis)])
    angles = np.r_[0, 1e-14, np.linspace(-9, 9, 181), 4 - 1e-9, 4 + 1e-9][:, None]
    turns = forward_kinematics(builder.build(np.zeros(1)), angles).rotations[:, 0]
    assert_allclose(turns, Rotation.from_rotvec(angles * axis).as_matrix(), rtol=0, atol=1e-14)
