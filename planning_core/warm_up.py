"""Compile the kernels, or load them from the cache, with progress in between."""

from dataclasses import replace

import numpy as np

from .body.clearance import Margins, clearance_penalty
from .body.collision import make_collider
from .body.linkage import WORLD, Drive, LinkageBuilder, forward_kinematics
from .body.space import Limits, Space
from .geometry.pairs import pair_gaps
from .geometry.scenery import Scenery
from .geometry.world import Obstacle, World
from .progress import Progress, Steps
from .search.cells import Grid
from .search.roadmap import Roadmap
from .search.rrt import Search

STAGE = "Preparing (slow only the first time)"


def warm_up() -> Steps[None]:
    """Run each kernel on a toy problem. Their types do not depend on the problem."""
    yield Progress(STAGE, 0.0)
    origin, qs = np.zeros(3), np.zeros((2, 1))
    world = World([Obstacle("", np.eye(3)[None])])
    yield Progress(STAGE, 0.15)
    world.crossings(origin, origin)
    yield Progress(STAGE, 0.25)
    Scenery(world, 1.0).cast(origin, origin)
    yield Progress(STAGE, 0.3)
    builder = LinkageBuilder()
    builder.add(WORLD, origin, [Drive(0, np.ones(3))])
    linkage = builder.build(qs[0])
    forward_kinematics(linkage, qs)
    yield Progress(STAGE, 0.45)
    collider = make_collider(
        linkage, 1, np.zeros(1), np.zeros((1, 2, 3)), np.array([0.1]), np.zeros((0, 2)), np.zeros(0)
    )
    space = Space(collider, world, Limits(qs[0], qs[0]), np.ones(1))
    space.valid(qs)
    yield Progress(STAGE, 0.55)
    space.passable(qs)
    yield Progress(STAGE, 0.7)
    clearance_penalty(collider, world.tree, Margins(qs[0], qs[0], 1.0, 1.0), qs)
    yield Progress(STAGE, 0.85)
    Search(space, qs[0], qs[1:]).grow(qs)
    yield Progress(STAGE, 0.93)
    roadmap = Roadmap(space, qs, Grid(origin, 1.0))
    roadmap.update(replace(space, world=World()))
    roadmap.find(qs, ())
    yield Progress(STAGE, 0.98)
    pair_gaps(np.zeros((1, 1, 2, 3)), np.zeros((1, 2), int), np.ones(1))
