"""Scenes with targets that are known to be reachable, since each is the palm of a sampled valid pose."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.whole_body import WholeBody

Box = tuple[tuple[float, float, float], tuple[float, float, float]]


class Setting(NamedTuple):
    """Boxes for an adult who stands at the origin facing -Y, and the region in which targets lie."""

    boxes: list[Box]
    region: Box


def _cabinet(walls: list[float], boards: list[float], front: float, back: float) -> list[Box]:
    left, right, bottom, top = walls[0], walls[-1], boards[0], boards[-1]
    boxes: list[Box] = [((left, back, z - 0.01), (right, front - 0.001, z + 0.01)) for z in boards]
    boxes += [((x - 0.01, back + 0.001, bottom), (x + 0.01, front, top)) for x in walls]
    return [
        *boxes,
        ((left + 0.001, back - 0.015, bottom + 0.001), (right - 0.001, back + 0.005, top - 0.001)),
    ]


FLOOR: Box = ((-3, -3, -0.1), (3, 3, 0))
_TABLE_LEGS: list[Box] = [
    ((x, y, 0), (x + 0.05, y + 0.05, 0.73)) for x in (-0.68, 0.63) for y in (-0.5, -1.18)
]
SETTINGS = {
    "shelf": Setting(
        _cabinet([-0.54, -0.18, 0.18, 0.54], [0.19, 0.51, 0.83, 1.15, 1.47, 1.79], -0.42, -0.77),
        ((-0.54, -0.77, 0.19), (0.54, -0.48, 1.79)),
    ),
    "under table": Setting(
        [((-0.7, -1.2, 0.72), (0.7, -0.42, 0.76)), *_TABLE_LEGS], ((-0.6, -1.2, 0), (0.6, -0.48, 0.72))
    ),
    "overhead": Setting(
        _cabinet([-0.5, 0.0, 0.5], [1.72, 2.1], -0.24, -0.6), ((-0.5, -0.6, 1.72), (0.5, -0.28, 2.1))
    ),
}


def sample_targets(
    whole: WholeBody, to_world: np.ndarray, region: Box, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a hand and a point, endlessly. Trunk and arm are drawn evenly from their whole range.

    `to_world` is the (4, 4) matrix that fits a setting to the character.
    """
    limits, to_setting = whole.space.limits, np.linalg.inv(to_world)
    while True:
        side = int(rng.integers(2))
        qs = np.tile(whole.start, (2000, 1))
        drawn = np.concatenate([co.TRUNK[:4], co.ARMS[side], co.ARMS[1 - side, co.RAISE : co.PRONATE]])
        qs[:, drawn] = rng.uniform(limits.low[drawn], limits.high[drawn], (len(qs), len(drawn)))
        qs[:, [*co.RELAX, co.SETTLE]] = 1
        qs = whole.balanced(limits.clip(qs), whole.stance.centre)
        palms = whole.body.palm(whole.poses(qs), side)
        local = palms @ to_setting[:3, :3].T + to_setting[:3, 3]
        inside = np.flatnonzero(((local > region[0]) & (local < region[1])).all(1))
        for index in inside[whole.space.valid(qs[inside])][:3]:
            yield ("left", "right")[side], palms[index]
