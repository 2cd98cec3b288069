"""The Mind that blends steering rules by their weights."""

import math
from collections.abc import Mapping

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...geometry.rotations import facing, norm, unit, yaw_of
from ..agents import ARRIVED, GONE, STEP, UNDER_WAY
from ..situation import Mind, Situation
from ..task import used_fields
from ..vehicle import drive, turn_rates
from .avoidance import Avoidance
from .blend import Blend
from .bolting import Bolting
from .chasing import HASTE, Formation, coming_gaps, escape, pursuit
from .courses import Arriving, Seeking, Ways, finish
from .flocking import Flock, Flocking
from .following import PathFollowing, along_walls
from .presets import PRESETS, Preset, weights_of
from .roaming import Roaming
from .senses import Senses, alarm_range

_CALMING, _CONTAGION = 2.5, 0.8  # seconds; the share of its neighbours' alarm that one takes on
_CRUISING = 0.7  # of the usual speed, below which one that roams does not fall
_FAINT, _AMBLING = 0.08, 0.3  # of the usual speed
_BOLTING = 1.5  # times the usual speed, through a gap
_CALM_FLOCKING = 0.04  # the share of its flocking that a grazer keeps while nothing alarms it
_HOLDING_BACK = 0.6  # of another mind's wish, what cohesion may come to
Weights = Mapping[str, Floats | float]


class Steering:
    """A Mind of its own, or through `steer` a part of another.

    Attributes:
        alarm: (N,) from 0 to 1. It rises near a threat, spreads to neighbours, and fades.
        is_blocked, has_company: (N,) who had to turn for an obstacle just now, and who saw a neighbour.
        haste: (N,) times its usual speed, at which each flees.
        yaws: (N,) the way each faces.
    """

    def __init__(self, situation: Situation, group: int, preset: Preset | None = None) -> None:
        """With a `preset`, the group's own weights are left to `Steered`."""
        own = situation.groups[group]
        self.preset = preset or PRESETS[own.behaviour]
        self.senses = senses = Senses(situation, group)
        self.weights = weights = weights_of(own, self.preset, {} if preset else own.steering)
        if group in (own.target, *own.threats):
            raise InputError(f'"{own.name}" is its own target or threat. Choose another group or an object.')
        situation.agents.polite[senses.members] = self.preset.polite and not own.flies
        chased = own.target if "pursue" in weights and isinstance(own.target, int) else None
        self.flock, self.avoidance, self.ways = (
            Flock(senses, self.preset.polite),
            Avoidance(senses, chased),
            Ways(senses),
        )
        self.seeking, self._roaming = Seeking(senses), Roaming(senses, together="alignment" in weights)
        self._arriving = Arriving(senses) if "arrive" in weights else None
        self._path = self._formation = None
        if own.path and "follow_path" in weights:
            self._path = PathFollowing(
                senses, own.path, stops=not {"seek", "arrive", "wander"} & set(weights)
            )
        if own.target is not None and "offset_pursuit" in weights:
            self._formation = Formation(senses, own.target)
        self.alarm, self.haste = np.zeros(own.count), np.full(own.count, HASTE)
        self.is_blocked, self.has_company = np.zeros((2, own.count), bool)
        self.yaws, self._rates = self._roaming.first_yaws, turn_rates(senses.radii, senses.speeds)
        self._bolting = Bolting(senses) if self.preset.grazes and own.threats and not own.flies else None
        self._drawn = np.zeros(own.count)  # to a gap
        self._is_new = True

    def think(self) -> None:
        self.steer()

    def steer(
        self,
        lead: Floats | None = None,
        weights: Weights | None = None,
        marks: bool = True,
        lead_weight: Floats | float = 1.0,
    ) -> None:
        """Set the group's wishes.

        Args:
            lead: (N, 3) velocities that another mind wants, such as to a sub-goal.
            weights: Instead of its own, and with no other names. Each may differ from agent to agent.
            marks: Whether `seek` marks those who come to a goal.
        """
        senses, weights = self.senses, self.weights if weights is None else weights
        blend, headings = Blend(senses.speeds), self._headings()
        if lead is not None:
            blend.desire(lead, lead_weight)
        ranges = self._lead(blend, weights, headings, marks)
        is_led = blend.is_busy
        flocks = any(name in weights for name in ("separation", "alignment", "cohesion"))
        flocking = self.flock.feel("cohesion" in weights) if flocks else None
        self._take_fright(blend, weights, flocking)
        # One that has arrived stays, and only makes room.
        is_active = (senses.states == UNDER_WAY) | ("seek" in weights)
        sociable = is_active * (np.minimum(_CALM_FLOCKING + 3 * self.alarm, 1) if self.preset.grazes else 1.0)
        sociable, ranges = sociable * (1 - self._drawn), np.where(self._drawn > 0.5, 2 * senses.radii, ranges)
        if flocking is not None:
            self.has_company = np.isfinite(flocking.distances.min(1))
            blend.desire(flocking.alignment, weights.get("alignment", 0.0), sociable * self.has_company)
            cohesion = weights.get("cohesion", 0.0) * sociable
            if lead is not None:  # however strong, it must not keep anybody from where it is led
                most = (
                    _HOLDING_BACK
                    * lead_weight
                    * norm(lead)
                    / (senses.speeds * norm(flocking.cohesion) + 1e-9)
                )
                cohesion = np.where(np.greater(lead_weight, 0), np.minimum(cohesion, most), cohesion)
            blend.push(flocking.cohesion, cohesion)
            blend.push(flocking.separation, weights.get("separation", 0.0) * np.where(is_active, 1, 0.3))
        if "wander" in weights:
            share = is_active * (self._roaming.bouts() * (self.alarm < 0.1) if self.preset.grazes else 1.0)
            pace = _AMBLING if self.preset.grazes else 1.0
            blend.desire(pace * self._roaming.velocities(headings), weights["wander"], share)
        wishes = blend.wishes() * senses.free_axes
        if senses.group.flies:
            wishes = self._roaming.kept_home(wishes, ~is_led * (1 - self.alarm))
        if "wander" in weights and not self.preset.grazes:
            least = _CRUISING * senses.speeds * is_active * ~is_led
            lacks = np.maximum(least - norm(wishes), 0)[:, None]
            wishes = unit(wishes + 0.3 * lacks * headings) * (norm(wishes)[:, None] + lacks)
        else:  # a faint urge is not worth a step
            urges = norm(wishes) / (_FAINT * senses.speeds + 1e-9) - 1
            wishes *= np.where(is_led & is_active, 1, urges.clip(0, 1))[:, None]
        if "avoid" in weights:
            self._avoid(wishes, headings, weights["avoid"], ranges, lead is not None)
        self._carry_out(wishes)

    def _headings(self) -> Floats:
        senses = self.senses
        is_moving = norm(senses.velocities[:, :2]) > 0.2 * senses.speeds
        if senses.group.flies or self.preset.polite:  # its mover has the last word
            self.yaws[is_moving] = yaw_of(senses.velocities[is_moving])
        return facing(self.yaws)

    def _lead(self, blend: Blend, weights: Weights, headings: Floats, marks: bool) -> Floats:
        """Add the rules that lead somewhere. Returns how far each has to go."""
        senses, own = self.senses, self.senses.group
        ranges, is_free = np.full(own.count, np.inf), np.ones(own.count)
        if self._path is not None:  # goals wait until the path is done
            velocities = self._path.velocities()
            is_free = 1.0 * self._path.is_done
            blend.desire(velocities, weights["follow_path"], 1 - is_free)
        if "seek" in weights:
            blend.desire(self.seeking.velocities(), weights["seek"], is_free if marks else 1.0)
            ranges = np.maximum(self.seeking.gaps, senses.radii) if own.leaves else ranges
            finish(senses, self.seeking.is_within(senses.spacing) & (is_free > 0) & marks)
        if self._arriving is not None:
            states = senses.states.copy()
            blend.desire(self._arriving.velocities(), weights["arrive"], is_free)
            senses.states[:], ranges = np.where(is_free, senses.states, states), self._arriving.left
        if own.target is not None and "pursue" in weights:
            quarry = senses.sight(own.target)
            blend.desire(
                pursuit(senses, self.ways, quarry), weights["pursue"], 1.0 * np.isfinite(quarry.gaps)
            )
            ranges = np.maximum(quarry.gaps, senses.radii)
        if self._formation is not None:
            blend.desire(self._formation.velocities(), weights["offset_pursuit"])
        if "follow_wall" in weights:
            blend.desire(along_walls(senses, self.avoidance, headings), weights["follow_wall"])
        return ranges

    def _take_fright(self, blend: Blend, weights: Weights, flocking: Flocking | None) -> None:
        senses, rules = self.senses, [name for name in ("flee", "evade") if name in weights]
        if not rules:
            return
        self.alarm *= math.exp(-STEP / _CALMING)
        self._drawn[:] = 0.0
        if flocking is not None:
            is_near = flocking.distances < 3 * senses.spacing
            self.alarm = np.maximum(
                self.alarm, _CONTAGION * (self.alarm[flocking.neighbours] * is_near).max(1)
            )
        for other in senses.group.threats:
            threat = senses.sight(other)
            threat = threat._replace(gaps=coming_gaps(senses, threat)) if "evade" in rules else threat
            nearness = (1 - threat.gaps / (self.preset.wariness * alarm_range(senses.group))).clip(0, 1)
            if self._bolting:
                nearness = self._bolting.fear(threat, nearness, self.alarm)
            self.alarm = np.maximum(self.alarm, nearness)
            if self._bolting:
                ways, draws = self._bolting.ways(threat, self.alarm)
                blend.desire(ways * (_BOLTING * senses.speeds)[:, None], 2 * weights[rules[0]], draws)
                self._drawn, nearness = np.maximum(self._drawn, draws), nearness * (1 - draws)
            for name in rules if nearness.any() else ():
                ways = escape(senses, threat, foresees=name == "evade")
                blend.desire(ways * (self.haste * senses.speeds)[:, None], weights[name], nearness**1.5)

    def _avoid(
        self, wishes: Floats, headings: Floats, weight: Floats | float, ranges: Floats, is_guided: bool
    ) -> None:
        senses = self.senses
        # One that roams has no reason to come close.
        berth = (senses.group.radius + 0.25 * senses.group.speed) * (2 if "wander" in self.weights else 1)
        distances, normals = self.avoidance.walls_at(
            senses.positions, senses.nodes, senses.group.radius + berth
        )
        nearness = (1 - (distances - senses.radii) / berth).clip(0, 1) * (senses.states != ARRIVED)
        nearness *= 1 - 0.5 * self._drawn
        # No more than it is moving anyway, or one that stands by a wall would never rest.
        urge = np.minimum(norm(wishes) + 0.15 * senses.speeds * self.preset.grazes, senses.speeds)
        wishes += normals * (0.7 * np.minimum(weight, 2.0) * nearness**2 * urge)[:, None]
        if not senses.group.flies and (is_guided or self._arriving is not None):
            ranges = np.minimum(ranges, 2 * senses.radii)  # the way is known, and may bend just ahead
        self.is_blocked = self.avoidance.bend(wishes, headings, weight, ranges, not self.preset.polite)

    def _carry_out(self, wishes: Floats) -> None:
        senses, agents = self.senses, self.senses.situation.agents
        agents.wishes[senses.members] = wishes * (senses.states != GONE)[:, None]
        if self._is_new:
            self.yaws = np.where(wishes.any(1), yaw_of(wishes), self.yaws)
            self._is_new = False
        if not (senses.group.flies or self.preset.polite):
            drive(agents, senses.members, self._rates, self.yaws, wishes)
            agents.wishes[senses.members] = wishes * (senses.states != GONE)[:, None]


class Steered:
    """Another Mind, with the group's own steering weights on top of what that wants."""

    def __init__(self, situation: Situation, group: int, mind: Mind) -> None:
        self.mind, rows = mind, situation.rows(group)
        self._wishes, polite = situation.agents.wishes[rows], situation.agents.polite[rows].copy()
        self._own, own = self._wishes.copy(), situation.groups[group]
        weights = weights_of(own, Preset({}), own.steering)
        # One that has its own way to a goal keeps it, and says when it is there.
        self._weight = 1.0
        if "goal" in used_fields(own.behaviour, {}):
            self._weight = weights.pop("seek", 0.0) + weights.pop("arrive", 0.0) or 1.0
        self._steering = Steering(situation, group, Preset(weights, polite=bool(polite.any())))
        situation.agents.polite[rows] = polite

    def think(self) -> None:
        self._wishes[:] = self._own  # a mind may leave the wishes of some as they were
        self.mind.think()
        self._own = self._wishes.copy()
        self._steering.steer(self._own, lead_weight=self._weight)
