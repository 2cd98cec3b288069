"""Sweeps past things that move, the search in configuration-time space, and limbs on top of a clip."""

import numpy as np
import pytest

from motionwright.planning_core.body.skeleton import Pose
from motionwright.planning_core.geometry.rigid import level
from motionwright.planning_core.geometry.rotations import norm
from motionwright.planning_core.geometry.stage import ChangingMover, RigidMover, Stage, Track
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.progress import Progress, finish
from motionwright.planning_core.retouching.limbs import ArmLimb, Column, LegLimb, Limbs, measured_arm
from motionwright.planning_core.search.timed_rrt import TimedSearch
from support.figures import box

TIMES = np.arange(5) / 40


def test_a_sweep_is_never_farther_off_than_its_step_from_a_dense_check(rng):
    blade = World([box("Blade", (0, -0.002, -0.01), (1, 0.002, 0.01))])
    for _ in range(15):
        track = Track(
            TIMES, level(np.cumsum(rng.uniform(-1, 1, 5)), np.cumsum(rng.normal(0, 0.3, (5, 3)), axis=0))
        )
        stage, ends = Stage(World(), [RigidMover("Blade", blade, track)]), rng.normal(0, 0.4, (5, 6, 2, 3))
        found = stage.sweep(TIMES, ends, np.full(6, 0.2), 0.02).distances[:-1]
        shares = np.linspace(0, 1, 400, endpoint=False)
        dense = (ends[:-1, None] + shares[:, None, None, None] * np.diff(ends, axis=0)[:, None]).reshape(
            -1, 6, 2, 3
        )
        times = (TIMES[:-1, None] + shares / 40).ravel()
        truth = stage.sweep(times, dense, np.full(6, 0.2), np.inf, False).distances.reshape(4, -1, 6).min(1)
        assert np.abs(found - truth).max() < 0.02


def test_a_mesh_that_deforms_is_met_between_its_samples_and_not_while_it_is_gone():
    corners, triangle = np.array([[-1.0, -1, 0], [1, -1, 0], [0, 1, 0]]), np.array([[0, 1, 2]])
    meshes = [(corners + np.array([0, 0, height]), triangle) for height in (0.15, -0.15, -0.15)]
    meshes += [(corners[:0], triangle[:0]), (corners + np.array([0, 0, 0.15]), triangle)]
    stage = Stage(World(), [ChangingMover("Sheet", TIMES, meshes)])
    passes = stage.sweep(TIMES, np.zeros((5, 1, 2, 3)), np.array([0.05]), 0.01)
    assert (passes.movers[:, 0] >= 0).tolist() == [True, False, False, False, False]
    assert passes.shares[0, 0] == pytest.approx(0.5, abs=0.02 / 0.3 + 1e-6)  # shapes are made up 2 cm apart


def test_the_search_goes_through_two_gates_in_time_and_within_its_speed(rng):
    def is_clear(rows, qs, _joined):
        first, second = (rows >= 15) & (rows < 20), (rows >= 40) & (rows < 45)
        return ~(first & (qs[:, 0] < 0.5)) & ~(second & (qs[:, 0] > -0.5))

    def sample(_spent):
        return rng.integers(60, size=20), rng.uniform(-1, 1, (20, 2))

    def search(speed):
        rest = np.zeros((1, 2))
        return finish(
            TimedSearch(60, is_clear, np.ones(2), speed, 8).connect(rest, rest, sample, 60, Progress("", 0))
        )

    path = search(0.1)
    assert is_clear(np.arange(60), path, True).all()
    assert not path[[0, -1]].any()
    assert norm(np.diff(path, axis=0)).max() <= 0.1 + 1e-9
    assert search(0.03) is None


@pytest.fixture(scope="module")
def walk(traverse):
    return traverse((0, -2, 0)).motion.poses[20:50]


def test_limbs_leave_a_clip_as_it_is_and_never_stretch_it(body, walk, rng):
    planted = np.arange(30) < 10
    limbs = Limbs(
        body,
        walk,
        [
            Column(body, walk, False),
            Column(body, walk, True),
            ArmLimb(measured_arm(body, walk, 0), walk),
            LegLimb(body, walk, 1, planted),
        ],
    )
    assert np.abs(limbs.moves(np.arange(30), limbs.original).rotations - np.eye(3)).max() < 1e-7
    changed = limbs.posed(limbs.original + rng.normal(0, 0.1, limbs.original.shape) * ~limbs.locked)

    def lengths(poses: Pose):
        return norm(poses.positions - poses.positions[:, body.skeleton.parents])[
            :, body.skeleton.parents >= 0
        ]

    assert np.abs(lengths(changed) - lengths(walk)).max() < 1e-9
    shifts = norm(changed.positions - walk.positions)[:, body.anatomy.legs[1].end]
    assert shifts[planted].max() < 1e-6 < 0.02 < shifts[~planted].max()
