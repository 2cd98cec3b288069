"""The stances of a climb: which hold each limb has, and how comfortably a trunk can hang between them."""

import functools
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..geometry.rotations import UP, cross, facing, norm, reject, unit
from ..motion.easing import ease
from ..motion.gait import ADULT_LEG
from ..motion.hull import Hull
from .ladders import STAND_OFF
from .options import Options
from .site import Site

Stance = tuple[int, ...]  # for each limb, one of its options
KNEE_SWIVEL, ELBOW_SWIVEL = 0.3, 0.45
_LATTICE, _BOWS = 0.06, np.radians([2.0, 14.0, 30.0, 50.0, 70.0, 90.0])
_HIP_SHARE = 0.6  # of a bow; the spine takes the rest
_LONGEST_MOVE = 0.85  # of an adult's leg


def mover(stance: Stance, following: Stance) -> int:
    """Return the limb that moves between two neighbours."""
    return next(limb for limb in range(4) if stance[limb] != following[limb])


class Stances:
    """Options for each limb, rated against one cloud of trunk postures.

    Attributes:
        options: Those of each limb.
        trunks: (Q, TRUNK_CHANNELS) the postures, sorted by height.
    """

    def __init__(self, site: Site, hull: Hull, options: Options) -> None:
        self.site, self._face, (self._low, self._high) = site, options.face, options.stands
        self._yaw, self._top, self._aside = self._low.heading, options.sill, options.aside
        self._is_indirect = options.sill > options.top + 0.1 or bool(options.aside and options.beyond)
        self.options = [*map(options.for_foot, range(2)), *map(options.for_hand, range(2))]
        self._has_rails = min(each[-1].advance for each in self.options[2:]) > self._top + 0.6
        self.trunks, self._trunk_costs = self._postures(hull)
        self._roots = site.puppet.roots(self.trunks)
        self._masses = 0.6 * self._roots[:2].mean(0) + 0.4 * self._roots[2:].mean(0)
        self._masses, self._heights = self._masses @ self._face.forward, self.trunks[:, tr.HEIGHT].copy()
        self._spans, self._limb_costs = functools.cache(self._measure), functools.cache(self._rate_limb)
        self.discomfort = functools.cache(self._discomfort)

    def _postures(self, hull: Hull) -> tuple[Floats, Floats]:
        face, low, high, hips = self._face, self._low.place, self._high.place, self.site.carriage.hip_height
        back = STAND_OFF * self.site.puppet.leg_length / ADULT_LEG * face.forward
        corners = [low + 0.85 * hips * UP, face.at(low[2] + hips) - back]
        aside = (high - face.at(high[2])) @ face.left * face.left
        corners += [face.at(high[2] + share * hips) - 0.85 * back for share in (0.55, 0.85)] + [
            face.at(high[2] + 0.85 * hips) - 0.7 * back + aside,
            high + 0.85 * hips * UP,
            high + 0.5 * hips * UP,
        ]
        line = np.vstack([np.linspace(a, b, int(norm(b - a) / 0.05) + 2) for a, b in pairwise(corners)])
        axes = np.array([face.forward, face.left, UP]) * [[_LATTICE], [1.5 * _LATTICE], [0.67 * _LATTICE]]
        around = np.argwhere(np.ones((9, 1, 13))) - [4, 0, 6]
        around = around[norm(around / [4.2, 1, 6.3]) <= 1]
        cells = np.unique(
            (np.rint((line - face.foot) @ np.linalg.inv(axes))[:, None] + around).reshape(-1, 3), axis=0
        )
        places = face.foot + cells[np.argsort(cells[:, 2], kind="stable")] @ axes

        bowed = self.site.carriage.standing(self._low).repeated(len(_BOWS))
        bowed.trunk[:] = 0
        bowed.trunk[:, tr.YAW] = self._yaw
        bowed.trunk[:, [tr.PITCH, tr.BEND, tr.NOD]] = np.outer(_BOWS, [_HIP_SHARE, 1 - _HIP_SHARE, -0.3])
        own = hull.limbs < 0
        ends = places[:, None, None, None] + hull.placed(hull.links_in(bowed), hull.ends)[:, own]
        room = self.site.scenery.nearest(ends[..., 0, :], ends[..., 1, :], hull.radii[own] + 0.08).distances
        room = (room - hull.radii[own]).min(2).ravel()
        trunks = np.tile(bowed.trunk, (len(places), 1))
        trunks[:, tr.PLACE] = np.repeat(places, len(_BOWS), axis=0)
        lean = np.arctan(face.lean @ face.forward)
        costs = 1.5 * (1 - room / 0.08) ** 2 + 0.45 * (np.tile(_BOWS, len(places)) - 0.15 - 0.7 * lean) ** 2
        return trunks[room > -0.005], costs[room > -0.005]

    def _rate_limb(self, limb: int, option: int) -> Floats:
        """Return the (Q,) discomfort of one limb on one option; infinite where it cannot be."""
        grip, puppet, roots = self.options[limb][option].grip, self.site.puppet, self._roots[limb]
        if grip is None:
            return np.zeros(len(roots))
        member, is_leg, forward = puppet.limbs[limb], limb < 2, facing(self._yaw)
        lines = grip.place - roots
        spans = self._spans(limb, option)
        rows = np.flatnonzero((spans > (0.33 if is_leg else 0.4)) & (spans < 0.995))
        spans, ways = spans[rows], unit(lines[rows])
        if is_leg:
            strain = 1.5 * np.maximum(0.9 - spans, 0) ** 2 + 6 * np.maximum(ways[:, 2] + 0.6, 0) ** 2
            strain += 6 * np.maximum(np.abs(ways @ forward - 0.15) - 0.35, 0) ** 2
        else:
            strain = 5 * (spans - 0.8) ** 2 + 2 * np.maximum(0.1 - ways @ forward, 0) ** 2
            if self.options[limb][option].advance < self._top - 0.1:
                strain += 1.5 * np.maximum(np.abs(ways[:, 2] - 0.1) - 0.35, 0) ** 2
            if self.options[limb][option].grasp is None:  # a palm presses down, or its arm lies on the edge
                strain += np.where(ways[:, 2] < -0.3, 0, np.inf)
        strain += 4 * np.maximum(np.abs(ways @ self._face.left) - 0.3, 0) ** 2 + (not is_leg) * 2 * ease(
            spans, 0.93, 1.0
        )

        # The knee or elbow has to be somewhere too, turned out as far as it takes.
        upper, lower, distances = norm(member.bones.upper), norm(member.bones.lower), norm(lines[rows])
        along = (upper**2 - lower**2 + distances**2) / (2 * distances)
        left = unit(reject(self._face.left, ways))
        bulge, out = cross(ways, left) * (1 if is_leg else -1), member.outward * left
        cramped = np.full(len(rows), np.inf)
        for extra in (0.0, 0.4):
            swivel = (KNEE_SWIVEL if is_leg else ELBOW_SWIVEL) + extra
            joints = roots[rows] + along[:, None] * ways
            joints += np.sqrt(np.maximum(upper**2 - along**2, 0))[:, None] * (
                np.cos(swivel) * bulge + np.sin(swivel) * out
            )
            radius = 0.07 if is_leg else 0.05
            others = np.stack([roots[rows], 0.3 * joints + 0.7 * grip.place])
            room = self.site.scenery.nearest(joints, others, radius).distances.min(0) / radius
            cramped = np.minimum(cramped, np.where(room > 0.4, 5 * (1 - room) ** 2 + 0.5 * extra, np.inf))
        costs = np.full(len(roots), np.inf)
        costs[rows] = strain + cramped + self.options[limb][option].cost
        return costs

    def costs(self, stance: Stance) -> tuple[slice, Floats]:
        """Return a range of postures, outside which none is possible, and the discomfort of each in it."""
        feet = np.array([self.options[leg][stance[leg]].grip.place for leg in range(2)])  # type: ignore[union-attr]
        rows = slice(
            *np.searchsorted(
                self._heights, [feet[:, 2].max(), feet[:, 2].min() + self.site.puppet.leg_length]
            )
        )
        costs = self._trunk_costs[rows] + sum(
            self._limb_costs(limb, option)[rows] for limb, option in enumerate(stance)
        )
        # One leg should be straight. The arms carry whatever hangs behind the feet, and flat palms cannot.
        is_mantling = feet[:, 2].min() > self._top - 0.95 and not self._has_rails
        costs += (3 if is_mantling else 30) * np.maximum(
            0.97 - np.maximum(*(self._spans(leg, stance[leg])[rows] for leg in range(2))), 0
        ) ** 2
        rear = (feet @ self._face.forward).min() + 0.15 * self.is_on_top(stance)
        hanging = np.maximum(rear - self._masses[rows], 0)
        pulls = sum(bool(self.options[limb][stance[limb]].grasp) for limb in (2, 3)) * (
            not self.is_on_top(stance)
        )
        return rows, costs + (hanging / (0.16, 0.35, 0.5)[pulls]) ** 2

    def _measure(self, limb: int, option: int) -> Floats:
        """Return how much of its length a limb needs in each posture."""
        grip = self.options[limb][option].grip
        assert grip is not None
        return norm(grip.place - self._roots[limb]) / self.site.puppet.limbs[limb].bones.length

    def _discomfort(self, stance: Stance) -> float:
        """People put each hand and foot on a rung of its own, and never two rungs from the other."""
        least = float(self.costs(stance)[1].min(initial=np.inf))
        left_foot, right_foot, left, right = (
            each[at].advance for each, at in zip(self.options, stance, strict=True)
        )
        apart, is_aloft = abs(left_foot - right_foot), any(stance[:2]) and max(left, right) < self._top
        habit = (
            0.6 * (any(stance[:2]) and apart < 0.1)
            + 4 * max(apart - 0.45, 0)
            + 0.5 * (is_aloft and abs(left - right) < 0.1)
        )
        habit += sum(
            bool(each[at].grasp) * max(0.45 - each[at].advance + min(left_foot, right_foot), 0) * 3
            for each, at in zip(self.options[2:], stance[2:], strict=True)
        )
        return least + 0.15 * min(least, 3) ** 2 + habit

    def remaining(self, stance: Stance) -> float:
        """Return the metres that the limbs have still to go: one foot to its stand, the rest to its level."""
        advances = [options[index].advance for options, index in zip(self.options, stance, strict=True)]
        leading = advances.pop(int(advances[1] > advances[0]))
        return self.options[0][-1].advance - leading + sum(max(self._top - each, 0) for each in advances)

    def is_on_top(self, stance: Stance) -> bool:
        """Tell whether one foot is on the upper stand, and the other at its level."""
        arrived = [stance[leg] == len(self.options[leg]) - 1 for leg in range(2)]
        lowest = min(self.options[leg][stance[leg]].advance for leg in range(2))
        # To one side, the foot of that side goes first.
        return any(arrived[int(self._aside < 0) :][: 1 if self._aside else 2]) and lowest > self._top - 0.12

    def neighbours(self, stance: Stance, backwards: bool = False) -> list[Stance]:
        """Return the stances that one limb can move to while the other three hold on."""
        found, longest = [], _LONGEST_MOVE * self.site.puppet.leg_length / ADULT_LEG
        for limb in [limb for limb in (2, 3) if not stance[limb]] or range(4):
            options, held = self.options[limb], self.options[limb][stance[limb]]
            # A foot steps down from a sill, or round a rail, only from the level of the sill itself.
            may_arrive = limb > 1 or not self._is_indirect or held.advance > self._top - 0.12
            for index in range(int(limb > 1), len(options) - (not may_arrive)):
                change, is_up = options[index].advance - held.advance, options[index].advance > self._top
                lowest = -longest if backwards or held.grip is None else -0.3 * (limb > 1 and is_up)
                if index != stance[limb] and lowest <= change < longest * (1.2 + (held.grip is None)):
                    following = (*stance[:limb], index, *stance[limb + 1 :])
                    found += [following] * bool(np.isfinite(self.discomfort(following)))
        return found
