"""Where there is something to climb: a stack of rungs or ledges, or one ledge that a leg can get onto."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats
from ..geometry.rotations import UP, cross, inner, norm, reject, unit
from .holds import Hold, groups
from .passages import Link
from .terrain import SIDEWAYS, Terrain

STAND_OFF = 0.45  # from the rungs to the hips
_WIDEST_RUNG = 1.4
_ONTO_A_LEDGE, _MOST_RISE = 0.95, 0.75  # of a leg's length: without a foothold, and between two


@dataclass(frozen=True, eq=False)
class Face:
    """The line of a stack's holds, seen from the side that it is climbed on."""

    foot: Floats  # (3,) at the lowest hold
    lean: Floats  # (3,) the level shift for each metre of height
    forward: Floats  # (3,) the way that a climber faces
    height: float  # of the highest hold above the lowest
    half_width: float

    @property
    def left(self) -> Floats:
        return cross(UP, self.forward)

    def at(self, heights: Floats | float) -> Floats:
        return self.foot + np.multiply.outer(heights - self.foot[2], self.lean + UP)


@dataclass(frozen=True, eq=False)
class Ladder(Link):
    """Its first place is the lower one."""

    face: Face
    holds: list[Hold]


def find_ladders(terrain: Terrain, holds: list[Hold]) -> Iterator[Ladder]:
    leg = terrain.site.puppet.leg_length
    level = [hold for hold in holds if hold.is_level and hold.use]
    for face in _stacks(level, _MOST_RISE * leg):
        landings = list(_landings(terrain, face))
        for (low, low_cost), (high, high_cost) in combinations(landings, 2):
            points = terrain.places[[low, high]]
            rise = points[1, 2] - points[0, 2]
            back = (
                face.at(np.array([points[0, 2] + leg, max(points[1, 2], points[0, 2] + leg)]))
                - STAND_OFF * face.forward
            )
            is_in_front = (points[0] - face.at(points[0, 2])) @ face.forward < 0.1
            if rise > 0.5 * leg and is_in_front and terrain.site.scenery.clear(back[0], back[1], 0.12):
                yield Ladder((low, high), points, 3 + 4 * rise + low_cost + high_cost, face, holds)
    ledges = [hold for hold in level if hold.outward.any() and hold.length > 0.35]
    counts = [round(hold.length / 0.7) + 1 for hold in ledges]
    if ledges:
        spots = np.vstack([hold.points(count) for hold, count in zip(ledges, counts, strict=True)])
        outwards = np.repeat([hold.outward for hold in ledges], counts, axis=0)
        step = terrain.site.build.step_height
        drop, spread = 0.5 * (_ONTO_A_LEDGE * leg + step), 0.5 * (_ONTO_A_LEDGE * leg - step) + 0.02
        lows = terrain.find(spots + STAND_OFF * outwards - drop * UP, spread)
        highs = terrain.find(spots - 0.25 * outwards, 0.1)
        for row in np.flatnonzero((lows >= 0) & (highs >= 0)):
            places = int(lows[row]), int(highs[row])
            points, face = (
                terrain.places[list(places)],
                Face(spots[row], np.zeros(3), -outwards[row], 0.0, 0.3),
            )
            yield Ladder(places, points, 6 + 5 * float(points[1, 2] - points[0, 2]), face, holds)


def _stacks(level: list[Hold], most_rise: float) -> Iterator[Face]:
    """Group holds that lie one above another. A long one, such as a platform's edge, joins no short one."""
    if not level:
        return
    counts = [1 if hold.length < _WIDEST_RUNG else round(hold.length / 0.4) for hold in level]
    owners = np.repeat(np.arange(len(level)), counts)
    spots = np.vstack([hold.points(count) for hold, count in zip(level, counts, strict=True)])
    axes, is_short = np.array([hold.axis for hold in level])[owners], np.array(counts)[owners] == 1
    pairs = KDTree(spots).query_pairs(1.3 * most_rise, output_type="ndarray")
    first, second = pairs.T
    offsets = spots[second] - spots[first]
    rises, runs = np.abs(offsets[:, 2]), norm(reject(reject(offsets, axes[first]), UP))
    stacked = (
        (rises > 0.07)
        & (rises < most_rise)
        & (runs < 0.04 + 0.62 * rises)
        & (is_short[first] == is_short[second])
    )
    stacked &= (np.abs(inner(axes[first], axes[second])) > 0.94) & (np.abs(inner(offsets, axes[first])) < 0.6)
    for members in groups(len(level), owners[pairs[stacked]]):
        stack = [level[member] for member in members]
        if len(stack) == 1 and stack[0].length >= _WIDEST_RUNG:
            continue
        shortest = min(stack, key=lambda hold: hold.length)
        across = unit(cross(shortest.axis, UP))
        count = max(round(shortest.length / 1.5), 1)
        for centre in shortest.points(count):
            points = np.array(
                [hold.nearest(centre) if hold.length > _WIDEST_RUNG else hold.middle for hold in stack]
            )
            middle, rises = points.mean(0), points[:, 2] - points[:, 2].mean()
            lean = across * (rises @ (points - middle) @ across) / (rises @ rises + 1e-4)
            half_width = 0.5 * min(float(np.median([hold.length for hold in stack])), 0.8)
            for forward in (across, -across):
                if lean @ forward > -0.1 and sum(hold.outward @ forward for hold in stack) < 0.5 * len(stack):
                    yield Face(
                        middle + rises.min() * (lean + UP), lean, forward, float(np.ptp(rises)), half_width
                    )


def _landings(terrain: Terrain, face: Face) -> Iterator[tuple[int, float]]:
    """Yield, from the bottom up, the places where a climber can get on or off, each with its extra cost."""
    leg, bottom = terrain.site.puppet.leg_length, float(face.foot[2])
    side = face.half_width + 0.4
    offsets = [
        (-STAND_OFF, 0.0, 0.0),
        (-0.6, 0, 0.3),
        (0.3, 0, 0.0),
        (0.45, 0, 0.3),
        (0.6, 0, 1.0),
        (-0.8, 0, 3.0),
    ]
    offsets += [
        (ahead, sign * aside, 2.0)
        for sign in (1, -1)
        for aside in (side, side + 0.15)
        for ahead in (-0.25, 0.0)
    ]
    offsets += [(ahead, sign * side, 4.0) for sign in (1, -1) for ahead in (0.3, 0.45)]
    table = np.array(offsets)
    heights = np.arange(bottom - _MOST_RISE * leg + 0.1, bottom + face.height + _MOST_RISE * leg, 0.2)
    found = terrain.find(face.at(heights)[:, None] + table[:, :2] @ [face.forward, face.left], 0.11)
    seen: list[tuple[float, float]] = []
    for level, option in np.argwhere(found >= 0):
        place, (ahead, aside, cost) = int(found[level, option]), table[option]
        height, bearing = terrain.places[place, 2], np.sign(aside) or 2 * np.sign(ahead)
        # Rungs that go on above a platform are in the way of stepping through.
        sill = (ahead > 0 and not aside) * (bottom + face.height - height)
        is_barred, cost = sill > 0.45 * leg, cost + 6 * (sill > 0.12)
        is_known = any(abs(height - other) < 0.35 and way in (bearing, -2) for other, way in seen)
        if terrain.postures[place] <= SIDEWAYS and not is_barred and not is_known:
            seen.append((height, bearing))
            yield place, float(cost)
