from numba.core.dispatcher import Dispatcher

from motionwright.planning_core.body import clearance, collision, linkage
from motionwright.planning_core.geometry import bvh, pairs
from motionwright.planning_core.progress import finish
from motionwright.planning_core.search import cells, rrt
from motionwright.planning_core.warm_up import warm_up
from support.figures import room, shelf


def test_a_reach_compiles_nothing_that_warming_up_does_not(reach):
    modules = (bvh, linkage, collision, clearance, rrt, cells, pairs)
    kernels = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    finish(warm_up())
    assert all(kernel.signatures for kernel in kernels)
    reach((-0.3, -0.6, 1.3), room(shelf()), go_back=True)
    assert {len(kernel.signatures) for kernel in kernels} == {1}
