"""Crowd scenes that ask different things of the legs. Each takes a seed, and gives groups and obstacles."""

from dataclasses import replace

import numpy as np

from motionwright.planning_core.crowds.groups import Group
from motionwright.planning_core.crowds.simulation import simulate
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.progress import finish

from .crowds import area, block, slab, world_of

RISER, TREAD = 0.17, 0.28


def _boxes(blocks):
    return [each.triangles for each in world_of(blocks).obstacles]


def _streams(count, west, east, **more):
    return [
        Group("East", count, west, goals=(east,), **more),
        Group("West", count, east, goals=(west,), **more),
    ]


def open_ground(speed=1.34, length=9.0):
    return _streams(6, area(-length, 0, 1.5, 2.5), area(length, 0, 1.5, 2.5), speed=speed), _boxes(
        [slab(22, 8)]
    )


def running():
    return open_ground(2.8, 13.0)


def arriving():
    return open_ground(length=3.0)


def doorway():
    walls = [block(-0.1, 0.1, -6, -0.6), block(-0.1, 0.1, 0.6, 6)]
    return _streams(14, area(-3, 0, 1.5, 2.5), area(3, 0, 1.5, 2.5), leaves=True), _boxes(
        [slab(8, 6), *walls]
    )


def stairs(count=8):
    steps = [block(TREAD * step, 8, -1.5, 1.5, RISER * step, RISER * (step + 1)) for step in range(count)]
    return _streams(4, area(-2, 0, 1, 1.2), area(4.5, 0, 1, 1.2, RISER * count)), _boxes([slab(8, 4), *steps])


def ramp(rise=1.0):
    ground, wedge, top = _boxes(
        [slab(10, 4), block(0, 4, -2, 2, -0.1, rise), block(4, 10, -2, 2, -0.1, rise)]
    )
    wedge[..., 2] = np.minimum(wedge[..., 2], wedge[..., 0] * rise / 4)
    return _streams(4, area(-2, 0, 1, 1.5), area(6.5, 0, 1, 1.5, rise)), [ground, wedge, top]


def roaming():
    """Tight bends, and sudden starts and stops."""
    pillars = [block(x - 0.3, x + 0.3, y - 0.3, y + 0.3) for x in (-2, 2) for y in (-2, 2)]
    groups = [
        Group("Strollers", 6, area(0, 0, 4, 4), "wander"),
        Group("Timid", 6, area(0, 0, 4, 4), "flee", threats=(0,)),
    ]
    return groups, _boxes([slab(7, 7), *pillars])


SCENES = {each.__name__: each for each in (open_ground, running, arriving, doorway, stairs, ramp, roaming)}


def simulated(scene, frames=250, seed=0, scale=1.0, fps=24, **fields):
    """Return the Trails and the World of a scene, for people of some size. The groups get the `fields`."""
    groups, solids = SCENES[scene]()
    world = World(Obstacle(f"Block {number}", scale * each) for number, each in enumerate(solids))
    groups = [replace(each.scaled(scale), **fields) for each in groups]
    return finish(simulate(groups, world, frames, fps, scale, seed)), world
