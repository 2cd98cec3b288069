"""Compile the kernels of crowds. They take long, and only those who make a crowd should wait for them."""

from dataclasses import replace

import numpy as np

from ..geometry.world import Obstacle, World
from ..progress import Progress, Steps, finish
from .floor import walk_all
from .flow import islands_of
from .groups import Group, Place, point
from .jams import crowding_tolls
from .simulation import set_up
from .walking import Walking

_STAGE = "Preparing crowds (slow only the first time)"


def warm_up() -> Steps[None]:
    """Run each kernel on a toy problem."""
    yield Progress(_STAGE, 0.0)
    world = World([Obstacle("", np.array([[(-4.0, -4, 0), (8, -4, 0), (-4, 8, 0)]]))])
    path = Place("", "line", np.array([(0.0, 0, 0), (1, 0, 0)]))
    walker = Group("", 1, point(-2, -2), goals=(point(2, 0),))
    simulation = finish(set_up([walker], world))
    situation, agents = simulation.situation, simulation.situation.agents
    yield Progress(_STAGE, 0.2)
    walk_all(situation.floor, agents.nodes, agents.positions, agents.positions)
    islands_of(situation.floor, agents.nodes, 0.0)
    crowding_tolls(situation, situation.floor.clearances)
    for fewest_for_cores in (2, 1):
        Walking(situation, situation.members(0), fewest_for_cores).advance()
        yield Progress(_STAGE, 0.4)
    kinds = ("walk", "follow_path", "school", "hunt", "dynamical", "cover", "search", "queue", "shepherd")
    others = [replace(walker, behaviour=kind, target=0, path=path) for kind in kinds]
    for number, other in enumerate(
        [*others, replace(walker, behaviour="flock", flies=True, start=point(0, 0, 2))]
    ):
        finish(set_up([replace(walker, behaviour="graze", threats=(1,)), other], world)).step()
        yield Progress(_STAGE, 0.5 + 0.05 * number)
