"""Compile the kernels of navigation. They take long, and only those who navigate should wait for them."""

from collections import Counter

import numpy as np

from ..geometry.world import Obstacle, World
from ..progress import Progress, Steps, finish
from .forward import GROW, Aim, Search
from .ground import Ground, Passer, Stature
from .machine import STAND, Machine, Move
from .route import Query
from .survey import Survey
from .tables import Tables
from .traffic import Traffic
from .tree import grow_tree
from .trip import Trip
from .wayfinding import Wayfinder

_STAGE = "Preparing to navigate (slow only the first time)"


def warm_up() -> Steps[None]:
    """Run each kernel on a toy problem."""
    yield Progress(_STAGE, 0.0)
    floor = World([Obstacle("", np.array([[(-2.0, -2, 0), (4, -2, 0), (-2, 4, 0)]]))])
    survey, origin = Survey(floor, Stature(1, 0.3, 1.8, 1.3, 0.7, 0.3, 0.3, 0.9)), np.zeros((1, 3))
    yield from survey.ground(origin, origin, 1.0)
    ends, probes = (np.zeros(3), np.eye(3)[0]), np.array([[0.0, 0.0, 1.0]])
    tables = Tables(
        Machine(("",), tuple(Move("", STAND, STAND, 1.0, 1.0, end, probes, np.zeros(1, int)) for end in ends))
    )
    flat = np.zeros((2, 1))
    ground = Ground(np.zeros(2), 1.0, flat.astype(np.uint8), flat, flat)
    query = Query("", ground, np.array([0.5, 0.5, 0.0]), np.array([1.5, 0.5]))
    passer = Passer("", np.zeros(1), np.full((1, 1, 2), 9.0), np.ones((1, 1)))
    trip = Trip(tables, query, Traffic([query], [passer]))
    yield Progress(_STAGE, 0.3)
    growing = Search(trip.setting, trip.first_step()[0], Aim(GROW, query.goal), 0.1, room=1)
    yield from growing.run(2, Progress(_STAGE, 0.5))
    tree = finish(grow_tree(tables, 0.01))
    yield Progress(_STAGE, 0.6)
    yield from Wayfinder(tree, Counter()).find(trip, False, Progress(_STAGE, 0.98))
