"""Compile the kernels, or load them from the cache, with progress in between."""

from collections import Counter
from dataclasses import replace

import numpy as np

from .body.clearance import Margins, clearance_penalty
from .body.collision import make_collider
from .body.linkage import WORLD, Drive, LinkageBuilder, forward_kinematics
from .body.space import Limits, Space
from .geometry.pairs import pair_gaps
from .geometry.scenery import Scenery
from .geometry.world import Obstacle, World
from .navigation.forward import GROW, Aim
from .navigation.forward import Search as ForwardSearch
from .navigation.ground import Ground, Passer
from .navigation.machine import STAND, Machine, Move
from .navigation.route import Query
from .navigation.tables import Tables
from .navigation.traffic import Traffic
from .navigation.tree import grow_tree
from .navigation.trip import Trip
from .navigation.wayfinding import Wayfinder
from .progress import Progress, Steps, finish
from .search.cells import Grid
from .search.roadmap import Roadmap
from .search.rrt import Search

STAGE = "Preparing (slow only the first time)"


def warm_up() -> Steps[None]:
    """Run each kernel on a toy problem. Their types do not depend on the problem."""
    yield Progress(STAGE, 0.0)
    origin, qs = np.zeros(3), np.zeros((2, 1))
    world = World([Obstacle("", np.eye(3)[None])])
    yield Progress(STAGE, 0.09)
    world.crossings(origin, origin)
    yield Progress(STAGE, 0.15)
    Scenery(world, 1.0).cast(origin, origin)
    yield Progress(STAGE, 0.18)
    builder = LinkageBuilder()
    builder.add(WORLD, origin, [Drive(0, np.ones(3))])
    linkage = builder.build(qs[0])
    forward_kinematics(linkage, qs)
    yield Progress(STAGE, 0.27)
    collider = make_collider(
        linkage, 1, np.zeros(1), np.zeros((1, 2, 3)), np.array([0.1]), np.zeros((0, 2)), np.zeros(0)
    )
    space = Space(collider, world, Limits(qs[0], qs[0]), np.ones(1))
    space.valid(qs)
    yield Progress(STAGE, 0.33)
    space.passable(qs)
    yield Progress(STAGE, 0.42)
    clearance_penalty(collider, world.tree, Margins(qs[0], qs[0], 1.0, 1.0), qs)
    yield Progress(STAGE, 0.51)
    Search(space, qs[0], qs[1:]).grow(qs)
    yield Progress(STAGE, 0.56)
    roadmap = Roadmap(space, qs, Grid(origin, 1.0))
    roadmap.update(replace(space, world=World()))
    roadmap.find(qs, ())
    yield Progress(STAGE, 0.59)
    pair_gaps(np.zeros((1, 1, 2, 3)), np.zeros((1, 2), int), np.ones(1))
    yield from _warm_up_routing()


def _warm_up_routing() -> Steps[None]:
    yield Progress(STAGE, 0.6)
    ends, probes = (np.zeros(3), np.eye(3)[0]), np.array([[0.0, 0.0, 1.0]])
    tables = Tables(
        Machine(("",), tuple(Move("", STAND, STAND, 1.0, 1.0, end, probes, np.zeros(1, int)) for end in ends))
    )
    flat = np.zeros((2, 1))
    ground = Ground(np.zeros(2), 1.0, flat.astype(np.uint8), flat, flat)
    query = Query("", ground, np.array([0.5, 0.5, 0.0]), np.array([1.5, 0.5]))
    passer = Passer("", np.zeros(1), np.full((1, 1, 2), 9.0), np.ones((1, 1)))
    trip = Trip(tables, query, Traffic([query], [passer]))
    yield Progress(STAGE, 0.65)
    growing = ForwardSearch(trip.setting, trip.first_step()[0], Aim(GROW, query.goal), 0.1, room=1)
    yield from growing.run(2, Progress(STAGE, 0.75))
    tree = finish(grow_tree(tables, 0.01))
    yield Progress(STAGE, 0.8)
    yield from Wayfinder(tree, Counter()).find(trip, False, Progress(STAGE, 0.98))
