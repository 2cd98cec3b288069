"""The roadmap of a body's reaches: an easy posture for each place that a hand can get to."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..body import coordinates as co
from ..body.linkage import forward_kinematics
from ..body.whole_body import WholeBody
from ..geometry.rotations import apply
from ..geometry.world import World
from ..progress import Progress, Steps
from ..search.cells import ACROSS, Grid
from ..search.roadmap import Roadmap
from .aims import Aim
from .comfort import Comfort
from .goals import let_hang
from .task import Reach

_BATCHES, _BATCH = 16, 600
_CELL, _SPACING = 0.08, 0.16  # of the grid and of the nodes' palms, in an adult's metres
_WRIST_SPREAD = np.array([0.5, 0.2, 0.1])  # radians


def palms_of(whole: WholeBody, sides: tuple[int, ...], qs: Floats) -> Floats:
    """Return the (..., sides, 3) middles of the palms in (..., n) configurations."""
    arms = [whole.arms[side] for side in sides]
    frames = forward_kinematics(whole.linkage, qs, [arm.hand_link for arm in arms])
    return frames.positions + apply(frames.rotations, np.array([arm.palm - arm.wrist for arm in arms]))


def build_roadmap(whole: WholeBody, task: Reach, sides: tuple[int, ...]) -> Steps[Roadmap]:
    """Build for a body in its starting pose. Neither the obstacles nor the task's target matter."""
    rng, scale, task = np.random.default_rng(0), whole.body.scale, replace(task, look=False)
    alone = replace(whole.space, world=World())

    def comfort_at(palms: Floats) -> Comfort:
        aims = [
            Aim(side, each, None, None, np.zeros(len(each)), None)
            for side, each in zip(sides, palms, strict=True)
        ]
        return Comfort(whole, task, aims)

    at_home, batches = comfort_at(palms_of(whole, sides, whole.start)[:, None]), []
    for batch in range(_BATCHES):
        yield Progress("Building the roadmap", batch / _BATCHES)
        qs = _draw(at_home, sides, rng)
        qs = qs[alone.valid(qs)]
        if len(qs):
            palms, own = palms_of(whole, sides, qs), np.tile(np.arange(len(qs))[:, None], len(sides))
            costs = (comfort_at(palms.swapaxes(0, 1)).residuals(qs[:, None], own, 0) ** 2).sum((1, 2))
            batches.append((qs, palms.mean(1), costs))
    nodes = whole.start[None]
    if batches:
        qs, places, costs = map(np.concatenate, zip(*batches, strict=True))
        order = np.argsort(costs)
        easiest = np.unique(np.floor(places[order] / (_SPACING * scale)), axis=0, return_index=True)[1]
        nodes = np.vstack([nodes, qs[order[easiest]]])
    middle = whole.pose.positions[whole.body.anatomy.pelvis]
    return Roadmap(whole.space, nodes, Grid(middle - 0.5 * ACROSS * _CELL * scale, float(_CELL * scale)))


def _draw(comfort: Comfort, sides: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return (N, n) balanced postures: any arm with an easy wrist, on a trunk that is mostly quiet."""
    whole, limits = comfort.whole, comfort.whole.space.limits
    qs = np.tile(comfort.home, (_BATCH, 1))
    anything = rng.uniform(limits.low, limits.high, qs.shape)
    qs[:, :4] += rng.random((_BATCH, 1)) ** 1.5 * [1, 0.4, 0.7, 1] * (anything - qs)[:, :4]
    swing = anything[:, co.ARMS[sides[0], co.RAISE : co.PRONATE]]
    for block in co.ARMS[list(sides)]:
        qs[:, block[co.RAISE : co.PRONATE]] = swing
        qs[:, block[co.SHRUG]] = 0.24 * np.maximum(qs[:, block[co.RAISE]], 0)
        qs[:, block[co.PRONATE :]] += _WRIST_SPREAD * rng.normal(size=(_BATCH, 3))
    for arm in comfort.hanging:
        qs = let_hang(comfort, arm, qs)
    return whole.balanced(limits.clip(qs), comfort.over)
