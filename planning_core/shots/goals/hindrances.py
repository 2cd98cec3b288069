"""Guess what kept a step from being done. Lengths are an adult's metres.

A planner names what it ran into last, which is often the shelf and not the box on it.
"""

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import norm
from .layout import Layout

_RAYS, _FAR = 400, 0.8


def _directions() -> Floats:
    """Return unit vectors that are spread evenly over all that is not well below the horizon."""
    heights, angles = np.linspace(-0.2, 1, _RAYS), np.arange(_RAYS) * np.pi * (3 - np.sqrt(5))
    return np.c_[np.sqrt(1 - heights**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], heights]


def can_give_way(layout: Layout, name: str) -> bool:
    return layout.is_fixture(name) or layout.is_loose(name)


def shields(layout: Layout, point: Floats, spared: set[str]) -> list[str]:
    """Name the loose things and fixtures that shut off ways to a point, those that shut off most first."""
    near = dict.fromkeys(map(layout.whole, layout.near(np.array([point, point]), _FAR)))
    movable = [each for each in near if each not in spared and can_give_way(layout, each)]
    ends = point + _FAR * _directions()
    own = [each for each in spared if each in layout.items and layout.is_loose(each)]
    ends = ends[~layout.without({*movable, *own}).cast(point, ends).found]
    scores = {}
    for name in movable:
        hits = layout.alone(name).cast(point, ends)
        scores[name] = float((hits.found * (1 - norm(hits.points - point) / _FAR)).sum()) / max(len(ends), 1)
    return sorted((name for name in scores if scores[name] > 0.03), key=lambda name: -scores[name])


def on_the_way(layout: Layout, who: str, point: Floats) -> tuple[Floats, list[str]]:
    """Return (N, 3) places on a character's way to a point, and the things and people that stand on it."""
    layout.interests += [layout.foot(who), point]
    path, owners = layout.floor_plan.way(layout.foot(who), point, layout.alone(*layout.loose))
    people = [
        name
        for name, each in layout.items.items()
        if each.kind == "character" and name != who and norm(path - each.origin).min(initial=np.inf) < 0.45
    ]
    return path, [*dict.fromkeys(map(layout.whole, owners)), *people]
