from types import SimpleNamespace

import numpy as np
import pytest

from motionwright.planning_core.body.collision import make_collider
from motionwright.planning_core.body.linkage import WORLD, Drive, LinkageBuilder
from motionwright.planning_core.body.space import Limits, Space
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.fields import Target
from motionwright.planning_core.locomotion.planner import plan_traverse
from motionwright.planning_core.locomotion.task import Traverse
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching.planner import plan_reach
from motionwright.planning_core.reaching.task import Reach
from support.figures import mannequin, room
from support.trips import Trip


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def rig():
    return mannequin()


@pytest.fixture(scope="session")
def body(rig):
    return rig.body


@pytest.fixture(scope="session")
def whole(rig):
    return WholeBody(rig.body, room(), rig.pose())


@pytest.fixture(scope="session")
def reach(body):
    """Plan at 24 fps; by default for the mannequin at rest on a bare floor."""

    def plan(target, world=None, pose=None, body=body, seed=0, **fields):
        target = target if isinstance(target, Target) else Target("Spot", np.array(target, float))
        pose = pose or body.skeleton.rest_pose()
        return finish(plan_reach(body, world or room(), pose, Reach(target, **fields), 24, seed))

    return plan


@pytest.fixture(scope="session")
def traverse(rig):
    """Plan at 24 fps for the mannequin at rest; by default on a bare floor."""

    def plan(goal, world=None, seed=0, take=0, marks=(), **fields):
        task, world = Traverse(Target("Goal", np.array(goal, float)), **fields), world or room()
        motion = finish(plan_traverse(rig.body, world, rig.pose(), task, 24, seed, take, marks))
        return Trip(rig, world, motion, goal)

    return plan


@pytest.fixture(scope="session")
def chain():
    """Make a six-joint robot arm in a world. Its ends, links and radii are in its Space's collider."""

    def make(world, radius=0.03, pairs=((0, 4), (0, 5), (1, 5))):
        builder, link = LinkageBuilder(), WORLD
        for joint, axis in enumerate(np.eye(3)[[2, 1, 1, 0, 1, 0]]):
            link = builder.add(link, np.array([0, 0, 0.2 * joint]), [Drive(joint, axis)])
        ends, distances = np.tile([[0, 0, 0], [0, 0, 0.2]], (6, 1, 1)), np.full(len(pairs), 2 * radius)
        linkage = builder.build(np.zeros(6))
        collider = make_collider(linkage, 6, np.arange(6), ends, np.full(6, radius), pairs, distances)
        return Space(collider, world, Limits(np.full(6, -2.4), np.full(6, 2.4)), np.ones(6))

    return make


@pytest.fixture(scope="session")
def dense():
    """Judge a polyline by closely spaced states alone."""

    def points(path, spacing=0.004):
        counts = (np.abs(np.diff(path, axis=0)).max(1) / spacing).astype(int) + 2
        return np.vstack([np.linspace(path[i], path[i + 1], count) for i, count in enumerate(counts)])

    return SimpleNamespace(points=points, clear=lambda space, path: space.valid(points(path)).all())
