"""A body in a scene: all that the parts of the locomotion planner share."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.body import Body
from ..body.creature import Creature
from ..body.puppet import Puppet
from ..body.skeleton import Pose
from ..errors import spell_length
from ..geometry.rotations import UP, norm
from ..geometry.scenery import Hits, Scenery
from ..geometry.world import World
from ..motion.carriage import Carriage
from .marks import FEET, Mark
from .task import MODES

_PREFERRED, _SHUNNED = 0.12, 3.0  # times the usual cost of a mode
ON_FOOT = dict.fromkeys(("climb", "crawl", "swing"), "unused")  # the wishes of a task that only takes steps


class Column(NamedTuple):
    """The room that a posture takes: an upright capsule between two heights above the ground."""

    bottom: float
    top: float
    radius: float

    def clearance(self, scenery: Scenery, places: Floats, limit: float) -> Floats:
        return scenery.nearest(places + self.bottom * UP, places + self.top * UP, limit).distances

    def fits(self, scenery: Scenery, places: Floats) -> Mask:
        return self.clearance(scenery, places, self.radius) > self.radius - 1e-9


@dataclass(frozen=True)
class Build:
    """What a body's proportions let it do. A posture that it cannot take is None."""

    step_height: float
    stride: float  # the longest step, from one footprint to the other
    half_width: float  # of what stands on the ground
    steepest: float  # slope that it stands on
    upright: Column
    ducked: Column | None = None
    sideways: Column | None = None
    crawling: Column | None = None


class Site:
    """Lengths are an adult's metres.

    Attributes:
        rates: What each mode costs, against its usual cost. A mode that is ruled out is missing.
    """

    def __init__(
        self, body: Body | Creature, world: World, pose: Pose, marks: Sequence[Mark], wishes: dict[str, str]
    ) -> None:
        self.puppet, self.scenery = Puppet(body, pose), Scenery(world, body.scale)
        self.marks = [
            each._replace(centre=each.centre / body.scale, radius=each.radius / body.scale) for each in marks
        ]
        self.wishes = wishes
        has_hands = bool(self.puppet.arms) and all(arm.end != arm.lower for arm in self.puppet.arms)
        usual = _SHUNNED if wishes.get("walk") == "prefer" else 1.0
        self.rates = {
            mode: 1.0 if mode == "walk" else _PREFERRED if wishes.get(mode) == "prefer" else usual
            for mode in MODES
            if wishes.get(mode) not in ("never", "unused") and (has_hands or mode == "walk")
        }
        self.rates.pop("jump", None)
        # Only those who ask for it jump, and they need no hands for it.
        if isinstance(body, Body) and wishes.get("jump") in ("allow", "prefer"):
            self.rates["jump"] = _PREFERRED if wishes["jump"] == "prefer" else usual
        if isinstance(body, Body):
            self.carriage = Carriage(self.puppet)
        self.build = self._humanoid_build() if isinstance(body, Body) else self._creature_build()

    def resumed(self, pose: Pose) -> "Site":
        """Return the site for a motion that goes on from a pose which this one's puppet has made."""
        site = copy.copy(self)
        site.puppet = copy.copy(self.puppet)
        site.puppet.start = pose
        return site

    def _humanoid_build(self) -> Build:
        carriage, puppet = self.carriage, self.puppet
        leg, tallest, lowest = puppet.leg_length, carriage.heights[0], carriage.heights[-1]
        step, shoulders = 0.55 * leg, abs(float(puppet.arms[0].root[1])) + 0.06

        def column(height: float, radius: float) -> Column:
            return Column(step + 0.9 * radius, max(height - radius, step + 0.9 * radius), radius)

        # The grid of places may miss the middle of a gap by half a cell, hence the allowances.
        kneeling = float(norm(puppet.legs[0].bones.upper)) + 0.11 + carriage.half_depth
        radius = min(shoulders - 0.02, 0.48 * kneeling)
        return Build(
            step,
            1.14 * leg,
            0.1,
            np.radians(45.0),
            column(tallest, shoulders),
            column(lowest + 0.05, shoulders - 0.03),
            column(tallest - 0.1, carriage.half_depth - 0.015),
            Column(kneeling - radius, kneeling - radius, radius),
        )

    def _creature_build(self) -> Build:
        puppet = self.puppet
        points = puppet.body.skin.points @ puppet.axes / puppet.scale
        height, half_width = float(np.ptp(points[:, 2])), 0.5 * float(np.ptp(points[:, 1]))
        step = min(0.35 * puppet.leg_length, 0.5 * height)
        radius = max(min(half_width, 0.5 * (height - step)), 0.08)
        return Build(
            step,
            0.45,
            half_width,
            np.radians(52.0),
            Column(step + 1.3 * radius, max(height - radius, step + 1.3 * radius), radius),
        )

    def uses(self, points: Floats, triangles: Ints, usual: Ints | int) -> Ints:
        """Return what (...) points on these triangles are good for, after the user's marks."""
        uses = np.broadcast_to(usual, triangles.shape).copy()
        for mark in sorted(self.marks, key=lambda each: (each.obstacle is None, each.use == 0)):
            if mark.obstacle is None:
                uses[norm(points - mark.centre) <= mark.radius] = mark.use
            elif len(self.scenery.world.obstacles):
                uses[(triangles >= 0) & self.scenery.world.belong_to(triangles, mark.obstacle)] = mark.use
        return uses

    def bears(self, hits: Hits) -> Mask:
        """Tell which rays have found ground that may be stood on."""
        level = hits.found & (hits.normals[..., 2] > np.cos(self.build.steepest))
        return level & (self.uses(hits.points, hits.triangles, FEET) & FEET > 0) if self.marks else level

    def spell(self, length: float) -> str:
        return spell_length(length * self.puppet.scale)
