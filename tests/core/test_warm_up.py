import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from motionwright.planning_core.body import clearance, collision, linkage
from motionwright.planning_core.crowds.warm_up import warm_up as warm_up_crowds
from motionwright.planning_core.geometry import bvh, pairs
from motionwright.planning_core.navigation import bitmap, coarse, forward, probing, spans, sub_goals, sweeps
from motionwright.planning_core.navigation.machine import JUMP
from motionwright.planning_core.navigation.route import Query
from motionwright.planning_core.navigation.routing import Router
from motionwright.planning_core.navigation.task import SEARCHES
from motionwright.planning_core.navigation.warm_up import warm_up as warm_up_navigation
from motionwright.planning_core.progress import finish
from motionwright.planning_core.search import cells, rrt
from motionwright.planning_core.warm_up import warm_up
from support.crowds import random_scene, run
from support.figures import room, shelf
from support.routes import ball, floor, toy_machine


def warmed_kernels(warming, *modules):
    kernels = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    finish(warming())
    assert all(kernel.signatures for kernel in kernels)
    return kernels


def test_a_reach_compiles_nothing_that_warming_up_does_not(reach):
    kernels = warmed_kernels(warm_up, bvh, linkage, collision, clearance, rrt, cells, pairs)
    reach((-0.3, -0.6, 1.3), room(shelf()), go_back=True)
    assert {len(kernel.signatures) for kernel in kernels} == {1}


@pytest.mark.newest
def test_a_route_compiles_nothing_that_warming_up_does_not():
    kernels = warmed_kernels(warm_up_navigation, bitmap, coarse, forward, probing, spans, sub_goals, sweeps)
    query = Query(
        "Ann", floor(9, 2, (4, 5, 0, 2, JUMP)), np.array([1, 1, 0]), np.array([8, 1]), 1, 0, 30, 1, 1, 1
    )
    for search in SEARCHES:
        finish(Router(toy_machine(), search, 1).route_all([query], [ball("Ball", 1, (0, 7, 1), (2, 7, 9))]))
    assert {len(kernel.signatures) for kernel in kernels} == {1}


@pytest.mark.newest
def test_a_crowd_compiles_nothing_that_warming_up_does_not():
    modules = [module for name, module in sys.modules.items() if ".planning_core.crowds." in name]
    kernels = warmed_kernels(warm_up_crowds, *modules)
    run(*random_scene(4), 5)
    assert {len(kernel.signatures) for kernel in kernels} == {1}
