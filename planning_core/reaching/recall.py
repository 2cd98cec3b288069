"""Turn a solved reach into a lesson, and find the lessons that are like a new task."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..geometry.rotations import norm, unit
from ..search.attractors import corners
from ..search.lessons import HANDS, MOST_POSTURES, Lesson
from .repertoire import palms_of

# In an adult's metres. The probes lie towards the faces and corners of a cube round the target.
_PROBES = 0.12 * unit(
    np.array([way for way in product((-1.0, 0, 1), repeat=3) if np.abs(way).sum() in (1, 3)])
)
_SENSED = 0.2
_START_WEIGHT = 0.1  # per unit of the space's distance
_UNLIKE = 0.45  # a lesson this far from the task is no help
_MOST_RECALLED = 4
HABITS = 2  # of those, how many lend their end postures to the search for goals


def learn(whole: WholeBody, space: Space, sides: tuple[int, ...], curve: BSpline) -> Lesson:
    """Reduce a clear curve over [0, 1] to its attractors, and note the task that it solved."""
    postures = corners(space, curve(np.linspace(0, 1, 33)), MOST_POSTURES)
    return Lesson(_hand(sides), *_situation(whole, palms_of(whole, sides, postures[-1]).mean(0)), postures)


def recall(
    whole: WholeBody, sides: tuple[int, ...], point: Floats, lessons: Sequence[Lesson]
) -> list[Floats]:
    """Return the (K, n) postures of the few lessons that are like a reach to a point, the nearest first."""
    hand = _hand(sides)
    own = [each for each in lessons if each.hand == hand]
    if not own:
        return []
    target, surroundings = _situation(whole, point)
    unlikeness = (
        norm(np.array([each.target for each in own]) - target)
        + np.abs(np.array([each.surroundings for each in own]) - surroundings).mean(1)
        + _START_WEIGHT
        * norm((np.array([each.postures[0] for each in own]) - whole.start) * whole.space.weights)
    )
    nearest = np.argsort(unlikeness, kind="stable")[:_MOST_RECALLED]
    return [own[index].postures for index in nearest if unlikeness[index] < _UNLIKE]


def _hand(sides: tuple[int, ...]) -> str:
    return next(name for name, own in HANDS.items() if own == sides)


def _situation(whole: WholeBody, point: Floats) -> tuple[Floats, Floats]:
    """Describe a point and its surroundings as a Lesson does, wherever the body stands and however large."""
    scale, ankles = whole.body.scale, whole.pose.positions[[leg.end for leg in whole.body.anatomy.legs]]
    probes = point + scale * _PROBES @ whole.axes.T
    distances = whole.space.world.nearest(probes, probes, _SENSED * scale).distances
    return (point - ankles.mean(0)) @ whole.axes / scale, distances / scale
