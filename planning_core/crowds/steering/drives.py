"""Creatures whose hunger and fear choose what they do, after Tu and Terzopoulos."""

import math
from enum import IntEnum

import numpy as np

from ...arrays import Floats, Mask
from ...errors import InputError
from ...geometry.rotations import facing, inner, norm, unit
from ..agents import GONE, STEP
from ..situation import Situation
from .chasing import coming_gaps, interception
from .mind import Steering
from .senses import alarm_range, nearest_of


class Intention(IntEnum):
    WANDER, SCHOOL, EAT, ESCAPE, AVOID, CHASE = range(6)


# Each pair has the level at which an intention begins, and the lower one at which it ends.
_UNEASY, _TERRIFIED, _PECKISH = (0.5, 0.3), (0.8, 0.6), (0.6, 0.05)
_SATED, _RAVENOUS = 0.4, 0.5  # the hunger below which a hunter avoids prey, and above which it hunts
_ALOOF = 1.5  # the weight of that avoiding
_DREAD = 0.5  # alarm ranges, within which fear is complete
_CALMING = 2.0  # seconds
_APPETITE, _MEAL, _DIGESTION = 40.0, 5.0, 40.0  # seconds: to starve; to eat one's fill; a hunter's to starve
_SCHOOLING_COST, _TURNING_COST, _FICKLENESS = 0.5, 2.0, 0.7
_CANDIDATES = 12
_GAPE = 0.7  # the cosine of the angle from straight ahead within which it can bite
_DASH, _WIND = 3.5, 8.0  # seconds: of a sprint; to recover from one
_SPRINT, _RESTED = 2.1, 0.6  # usual speeds; the wind that it needs for one
_FOLLOW_THROUGH, _RECKLESS = 1.5, 0.3  # seconds; the share of its care that is left to a sprinter
_DARTING, _SPENT, _DART = 3.0, 1.4, 2.5  # the usual speeds of fresh and of tired prey; the seconds between
_PURPOSE = 13


def _latched(is_on: Mask, levels: Floats, thresholds: tuple[float, float]) -> Mask:
    return levels > np.where(is_on, thresholds[1], thresholds[0])


class School:
    """Prey. It schools with those that it sees, tighter when afraid, and feeds at its goals when hungry.

    Attributes:
        fear, hunger: (N,) from 0 to 1.
        intentions: (N,) of Intention.
    """

    def __init__(self, situation: Situation, group: int) -> None:
        self._steering = Steering(situation, group)
        own, random = situation.groups[group], situation.random(group, _PURPOSE)
        self.fear, self.hunger = np.zeros(own.count), random.uniform(0.45, 0.6, own.count) * bool(own.goals)
        self.intentions = np.full(own.count, Intention.WANDER)
        self._wind = np.ones(own.count)
        self._is_uneasy, self._is_terrified, self._is_hungry = np.zeros((3, own.count), bool)
        situation.shared["drives", group] = self

    def think(self) -> None:
        steering, senses = self._steering, self._steering.senses
        self._feel()
        escapes, feeds = self._is_terrified, self._is_hungry & ~self._is_uneasy
        self._wind = (self._wind + STEP * np.where(escapes, -1 / _DART, 1 / _WIND)).clip(0, 1)
        steering.haste = _SPENT + (_DARTING - _SPENT) * self._wind
        sociable = np.where(escapes, 0.15, np.where(feeds, 0.4, 1.0))
        factors = {
            "evade": np.where(escapes, 1.0, 0.15),
            "flee": np.where(escapes, 1.0, 0.15),
            "seek": 1.0 * feeds,
            "alignment": sociable,
            "cohesion": sociable * (1 + self._is_uneasy),
        }
        steering.steer(
            weights={name: each * factors.get(name, 1.0) for name, each in steering.weights.items()},
            marks=False,
        )
        self.intentions = np.select(
            [steering.is_blocked, escapes, feeds, self._is_uneasy | steering.has_company],
            [Intention.AVOID, Intention.ESCAPE, Intention.EAT, Intention.SCHOOL],
            Intention.WANDER,
        )
        if senses.group.leaves:
            senses.states[feeds & self._is_at_food()] = GONE

    def _is_at_food(self) -> Mask:
        senses = self._steering.senses
        return self._steering.seeking.is_within(
            senses.spacing + 0.5 * senses.extent * (not senses.group.leaves)
        )

    def _feel(self) -> None:
        senses, dread = self._steering.senses, _DREAD * alarm_range(self._steering.senses.group)
        frights = np.zeros((1 + len(senses.group.threats), len(self.fear)))
        for row, threat in enumerate(senses.group.threats):
            frights[row] = dread / np.maximum(coming_gaps(senses, senses.sight(threat)), dread)
        self.fear = np.maximum(np.minimum(frights.sum(0), 1), self.fear * math.exp(-STEP / _CALMING))
        self._is_uneasy = _latched(self._is_uneasy, self.fear, _UNEASY)
        self._is_terrified = _latched(self._is_terrified, frights.max(0), _TERRIFIED)
        if "seek" in self._steering.weights:
            eats = self._is_hungry & ~self._is_uneasy & self._is_at_food()
            self.hunger = (self.hunger + STEP * np.where(eats, -1 / _MEAL, 1 / _APPETITE)).clip(0, 1)
            self._is_hungry = _latched(self._is_hungry, self.hunger, _PECKISH)


def prey_costs(distances: Floats, schooling: Floats, turns: Floats) -> Floats:
    """Return how hard prey is to catch, from how far it is, whether it schools, and the radians to turn."""
    return distances * (1 + _SCHOOLING_COST * schooling + _TURNING_COST * turns / np.pi)


class Hunt:
    """A predator. Sated, it roams. Hungry, it stalks the cheapest prey and then sprints at it.

    Attributes:
        hunger: (N,) from 0 to 1.
        prey: (N,) the agent that each is after, or -1.
        intentions: (N,) of Intention.
    """

    def __init__(self, situation: Situation, group: int) -> None:
        own = situation.groups[group]
        if not isinstance(own.target, int):
            raise InputError(f'"{own.name}" hunts, so its target must be another group. Name one.')
        self._steering, self._hunted = Steering(situation, group), own.target
        self.hunger = situation.random(group, _PURPOSE).uniform(0.44, 0.5, own.count)
        self.prey, self.intentions = np.full(own.count, -1), np.full(own.count, Intention.WANDER)
        self._wind, self._sprints = np.ones(own.count), np.zeros(own.count, bool)
        situation.shared["drives", group] = self

    def think(self) -> None:
        steering, senses = self._steering, self._steering.senses
        self.hunger = np.minimum(self.hunger + STEP / _DIGESTION, 1)
        self._bite()
        self._choose()
        chases = self.prey >= 0
        quarry = senses.sight_agents(np.maximum(self.prey, 0))
        is_close = chases & (quarry.gaps < 2 * senses.radii + 2.5 * senses.speeds)
        # A catch does not check its rush, which carries it on through the prey.
        rushes = self._sprints & (self.hunger * _DIGESTION < _FOLLOW_THROUGH)
        self._sprints = rushes | (is_close & (self._wind > np.where(self._sprints, 0.0, _RESTED)))
        self._wind = (self._wind + STEP * np.where(self._sprints, -1 / _DASH, 1 / _WIND)).clip(0, 1)
        speeds = senses.speeds * np.where(self._sprints, _SPRINT, 1.0)
        aims = np.where(chases[:, None], interception(senses, quarry, speeds), senses.positions)
        ways = np.where(rushes[:, None], unit(senses.velocities), steering.ways.towards(aims))
        weights, is_busy = dict[str, Floats | float](steering.weights), chases | rushes
        weights |= {name: weights[name] * ~is_busy for name in ("wander", "follow_path") if name in weights}
        if "avoid" in weights:  # in a sprint it takes chances
            weights["avoid"] = weights["avoid"] * np.where(self._sprints, _RECKLESS, 1.0)
        # Sated, it keeps its distance.
        nearest = senses.sight(self._hunted)
        shyness = (
            _ALOOF
            * (1 - nearest.gaps / (0.5 * alarm_range(senses.group))).clip(0, 1)
            * (self.hunger < _SATED)
        )
        ways = np.where(is_busy[:, None], ways, unit(senses.positions - nearest.points))
        urges = np.where(is_busy, weights.pop("pursue", 0.0), shyness)
        steering.steer(ways * speeds[:, None], weights, lead_weight=urges)
        self.intentions = np.select(
            [steering.is_blocked, chases], [Intention.AVOID, Intention.CHASE], Intention.WANDER
        )

    def _bite(self) -> None:
        senses = self._steering.senses
        agents, rows = senses.situation.agents, np.flatnonzero(self.prey >= 0)
        quarry = senses.sight_agents(np.maximum(self.prey, 0))
        is_close = quarry.gaps < 0.2 * (senses.radii + quarry.radii) + STEP * norm(
            senses.velocities - quarry.velocities
        )
        is_close &= inner(unit(quarry.points - senses.positions), facing(self._steering.yaws)) > _GAPE
        rows = rows[is_close[rows] & senses.reaches(rows, quarry.points[rows])]
        for row in rows:
            if agents.states[self.prey[row]] != GONE:  # another may have had it
                agents.states[self.prey[row]], self.hunger[row] = GONE, 0.0

    def _choose(self) -> None:
        senses, situation = self._steering.senses, self._steering.senses.situation
        agents, there = situation.agents, senses.present(self._hunted)
        hunts = (self.hunger > _RAVENOUS) & (senses.states != GONE) & ("pursue" in self._steering.weights)
        if not len(there) or not hunts.any():
            self.prey[:] = -1
            return
        near = there[nearest_of(agents.positions[there], senses.positions, _CANDIDATES)]
        near = np.column_stack([near, np.where(self.prey < 0, near[:, 0], self.prey)])
        offsets = agents.positions[near] - senses.positions[:, None]
        turns = np.arccos(inner(unit(offsets), facing(self._steering.yaws)[:, None]).clip(-1, 1))
        school, schooling = situation.shared.get(("drives", self._hunted)), np.zeros(near.shape)
        if isinstance(school, School):
            schooling = school.intentions[near - situation.rows(self._hunted).start] == Intention.SCHOOL
        costs = prey_costs(norm(offsets), schooling, turns) * np.where(
            near == self.prey[:, None], _FICKLENESS, 1
        )
        costs[agents.states[near] == GONE] = np.inf
        self.prey = np.where(hunts, near[np.arange(len(near)), costs.argmin(1)], -1)
