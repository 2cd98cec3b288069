"""Trails become steps on the simulation's clock."""

import numpy as np
import pytest

from motionwright.planning_core.crowds.striding.strider import Strider
from motionwright.planning_core.crowds.trails import Trails
from motionwright.planning_core.progress import Progress, finish
from support.crowd_walks import RISER, SCENES, simulated
from support.crowds import block, slab, world_of

pytestmark = pytest.mark.newest

FPS = 24


def trails_of(*paths, fps=FPS, size=1.0):
    """Each path is (F, 3): x, y and heading."""
    table, count = np.stack(paths, axis=1).astype(np.float32), len(paths)
    zeros, ones = np.zeros(count, int), np.ones(count)
    positions, ends = table * np.float32([1, 1, 0]), zeros + len(table)
    return Trails(
        fps, positions, table[..., 2], zeros, zeros, size * ones, 0.25 * size * ones, zeros - 1, ends
    )


def steady(ahead=0.0, aside=0.0, turn=0.0, seconds=4, fps=FPS):
    """A path that gets up to those speeds within half a second."""
    times = np.arange(seconds * fps) / fps
    return np.outer(times - 0.3 * (1 - np.exp(-times / 0.3)), [ahead, aside, turn])


class Walked:
    def __init__(self, rig, strider, trails, agent):
        walk = finish(strider.walk(trails, agent, rig.pose(), Progress("", 0)))
        self.rig, self.fault, self.poses = rig, walk.fault, walk.poses[:: walk.per_frame]
        self.size, self.trail = trails.sizes[agent], trails.positions[: len(self.poses.positions), agent]
        self.feet = np.flatnonzero(rig.skin.points[:, 2] < 0.03)

    def joint(self, name):
        return self.size * self.poses.positions[:, self.rig[name]]

    @property
    def soles(self):
        return self.size * self.rig.skin.posed(self.rig.skeleton, self.poses, self.feet)

    @property
    def astray(self):
        hips = 0.5 * (self.joint("thigh.L") + self.joint("thigh.R"))
        return np.linalg.norm((hips - self.trail)[:, :2], axis=1).max() / self.size

    @property
    def skate(self):
        """Metres a frame of the stillest skin on a floor at 0, where there is some."""
        soles = self.soles
        down = np.maximum(soles[1:, :, 2], soles[:-1, :, 2]) < 0.015
        slides = np.where(down, np.linalg.norm(np.diff(soles, axis=0), axis=2), np.inf).min(1)
        return slides[np.isfinite(slides)].mean()


@pytest.fixture(scope="module")
def walker(rig):
    def make(world):
        strider = Strider(rig.body, rig.pose(), world, 0.5 * (rig.head("thigh.L") + rig.head("thigh.R")))
        return lambda trails, agent=0: Walked(rig, strider, trails, agent)

    return make


@pytest.fixture(scope="module")
def walk(walker):
    return walker(world_of([slab(30, 30)]))


@pytest.mark.parametrize(
    "speeds",
    [(1.3, 0, 0), (0.08, 0, 0), (0, 0.4, 0), (-0.3, 0, 0), (0, 0, 1.5), (3.0, 0, 0)],
    ids=["walk", "shuffle", "sidestep", "backwards", "turn", "run"],
)
def test_feet_stay_planted_and_apart_while_the_hips_keep_to_the_trail(walk, speeds):
    walked = walk(trails_of(steady(*speeds)))
    assert walked.fault is None
    assert walked.astray < 0.04
    assert walked.skate * FPS < 0.02
    assert walked.soles[..., 2].min() > -0.01
    assert np.linalg.norm(walked.joint("foot.L") - walked.joint("foot.R"), axis=1).min() > 0.09
    assert walked.joint("thigh.L")[:, 2].min() > 0.85 * walked.rig.head("thigh.L")[2]


def test_only_a_run_leaves_the_ground(walk):
    walking, running = (walk(trails_of(steady(speed))).soles[..., 2].min(1) > 0.015 for speed in (1.5, 3.0))
    assert not walking.any()
    assert 0.15 < running[FPS:].mean() < 0.5


def test_one_who_stands_takes_no_step_but_does_not_freeze(walk):
    walked = walk(trails_of(steady(seconds=8)))
    assert np.ptp(walked.joint("foot.L"), axis=0).max() < 1e-4
    assert np.ptp(walked.joint("head"), axis=0).max() > 0.01


def test_agents_on_like_trails_are_out_of_step_and_each_is_repeatable(walk):
    trails = trails_of(steady(1.3), steady(1.3) + np.array([0, 5, 0]))
    first, second, again = (walk(trails, agent).joint("foot.L")[:, 0] for agent in (0, 1, 0))
    assert np.abs(first - second).max() > 0.15
    assert np.array_equal(first, again)


def test_an_arm_keeps_off_a_neighbour_at_its_elbow(walk):
    alone, beside = (walk(trails_of(steady(1), steady(1) + np.array([0, gap, 0]))) for gap in (5, 0.52))
    flesh = beside.rig.skin.posed(beside.rig.skeleton, beside.poses[::4])
    assert (
        flesh[..., 1].max() < 0.26 < alone.rig.skin.posed(alone.rig.skeleton, alone.poses[::4])[..., 1].max()
    )


@pytest.mark.parametrize(("fps", "size"), [(12, 0.8), (60, 1.2)])
def test_any_size_at_any_frame_rate(walk, fps, size):
    walked = walk(trails_of(steady(1.2, fps=fps), fps=fps, size=size))
    assert walked.fault is None
    assert walked.astray < 0.04
    assert walked.skate * fps < 0.02


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_a_trail_may_be_very_short(walk, frames):
    walked = walk(trails_of(steady(1.3)[FPS : FPS + frames]))
    assert len(walked.poses.positions) == frames
    assert walked.astray < 0.04


def test_a_fault_that_cannot_be_mended_is_named(walker):
    fault = walker(world_of([slab(9, 9), block(1.5, 1.6, -2, 2)]))(trails_of(steady(1.3, seconds=2))).fault
    assert '"Block 1"' in fault.cause
    assert 20 < fault.frame < 46


def test_stairs_are_taken_tread_by_tread_both_ways(walker):
    trails, world = simulated("stairs", 200)
    walk = walker(world)
    for agent in (0, 7):
        walked = walk(trails, agent)
        assert walked.fault is None
        assert walked.astray < 0.04
        lowest = walked.soles[..., 2].min(1)
        treads = np.unique(np.rint(lowest[np.abs(lowest / RISER - np.rint(lowest / RISER)) < 0.03] / RISER))
        assert len(treads) >= 4
        assert (np.diff(treads) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
def test_nearly_all_agents_of_a_scene_meet_the_standard(walker, scene):
    trails, world = simulated(scene, seed=5)
    walk = walker(world)
    walks = [walk(trails, agent) for agent in range(8)]
    assert max(each.astray for each in walks) < 0.04
    assert sum(each.fault is not None for each in walks) <= 1
