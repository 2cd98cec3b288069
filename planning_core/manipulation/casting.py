"""Decide who moves the prop, and turn that into the stations that it must pass, with everybody's footing."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..geometry.capsules import nearest_on_segments
from ..geometry.rigid import all_placed, level, placed, shifted
from ..geometry.rotations import UP, norm, unit, yaw_of
from ..progress import Steps
from .stands import PER_METRE, SETTING_OFF, Stands, level_move
from .workers import Footing, Station
from .worksite import Cast, Worksite

# In an adult's metres.
_SHOULDER_TO_SHOULDER, _WITHOUT_A_STEP, _ROOM_TO_MEET = 0.7, 0.4, 0.09
_KEPT_TEAMS = 40


class Casting:
    """`targets` are the prop's placements: where it starts, any between, and its goal if it has one."""

    def __init__(self, site: Worksite, targets: Sequence[Station]) -> None:
        self._site, self._targets = site, targets
        placements = np.array([each.placement for each in targets])
        self._centres = placed(placements, site.prop.centre)
        self.stands = [Stands(site, each, placements) for each in site.workers]
        self._meetings: dict[Cast, list[tuple[Floats, Floats]]] = {}

    def casts(self) -> list[Cast]:
        """Return those that are strong enough, the likeliest first."""
        site, load = self._site, self._site.load
        everyone = range(len(site.workers))

        def is_able(crew: Sequence[int]) -> bool:
            return load.arms_needed(site.arms(crew)) <= len(site.arms(crew))

        def distance(number: int, target: int) -> float:
            worker = site.workers[number]
            way = float(norm((worker.home.place - self._centres[target])[:2]))
            return (
                way / worker.body.scale if worker.can_walk or way < worker.span + site.prop.radius else np.inf
            )

        able = [number for number in everyone if is_able([number])]
        takers = [number for number in able if (number,) == site.holders or not site.holders]
        pairs = [(first, last) for first in takers for last in (able if len(self._targets) > 1 else [first])]
        # The task's own character always has a part. A helper that is much nearer takes the other.
        pairs = [pair for pair in pairs if 0 in pair]
        pairs.sort(
            key=lambda pair: distance(pair[0], 0) + distance(pair[1], -1) + 0.05 * (pair[0] != pair[1])
        )
        casts = [Cast((first,), (last,)) for first, last in pairs]
        nearest = [0, *sorted(everyone[1:], key=lambda number: distance(number, 0))]
        teams = [tuple(sorted(nearest[:count])) for count in range(2, len(nearest) + 1)]
        teams = [site.holders] * (len(site.holders) > 1) if site.holders else list(filter(is_able, teams))
        teams.sort(key=lambda crew: load.arms_wanted(site.arms(everyone)) > len(site.arms(crew)))
        together = [Cast(crew, crew) for crew in teams]
        is_hard = load.arms_wanted(site.arms(everyone)) > len(site.arms([0]))
        return together + casts if is_hard else casts + together

    def stations(self, cast: Cast) -> Steps[list[Station] | None]:
        """Return the targets with footings, and for a hand-over with the place of it."""
        if cast.takers != cast.placers:
            return (yield from self._relay(cast))
        if len(cast.takers) > 1:
            return (yield from self._team(cast.takers))
        (number,), placements = cast.takers, [each.placement for each in self._targets]
        footings = yield from self.stands[number].choose(placements, self._bystanders(cast.crew))
        if footings is None:
            return None
        return [
            self._station(target, {number: each})
            for target, each in zip(self._targets, footings, strict=True)
        ]

    def hardest(self, cast: Cast) -> Station:
        """Return the target that is the likeliest reason why a cast has no stations."""
        for target, crew in (
            (self._targets[0], cast.takers),
            *((each, cast.placers) for each in self._targets[1:]),
        ):
            if not all(self.stands[number].can_handle(target.placement) for number in crew):
                return target
        return self._targets[-1 if self._site.holders else 0]

    def discourage(self, stations: Sequence[Station], trouble: Station) -> None:
        """Make the footings of a failed attempt less attractive, above all those where it failed."""
        for number, stands in enumerate(self.stands):
            for footing in {each.footings[number] for each in stations}:
                stands.discourage(footing, 3.0 if footing is trouble.footings[number] else 0.7)

    def _bystanders(self, crew: Sequence[int]) -> list[Floats]:
        return [
            each.home.place for each in self._site.workers if each.number not in crew or not each.can_walk
        ]

    def _station(self, target: Station, footings: dict[int, Footing], crew: tuple[int, ...] = ()) -> Station:
        everyone = tuple(footings.get(number, home) for number, home in enumerate(self._site.homes))
        return target._replace(footings=everyone, crew=crew or tuple(sorted(footings)))

    def _relay(self, cast: Cast) -> Steps[list[Station] | None]:
        (giver,), (taker,), (start, *rest) = cast.takers, cast.placers, self._targets
        if cast not in self._meetings:
            self._meetings[cast] = yield from self._find_meetings(giver, taker)
        while self._meetings[cast]:
            meeting, facing_side = self._meetings[cast].pop(0)
            others = self._bystanders(cast.crew)
            first = yield from self.stands[giver].choose([start.placement, meeting], [*others, facing_side])
            if first is None:
                continue
            later = [meeting, *(each.placement for each in rest)]
            if (
                second := (yield from self.stands[taker].choose(later, [*others, first[1].place]))
            ) is not None:
                return [
                    self._station(start, {giver: first[0], taker: second[0]}, (giver,)),
                    self._station(Station(meeting, (), ()), {giver: first[1], taker: second[0]}),
                    *(
                        self._station(target, {giver: first[1], taker: each}, (taker,))
                        for target, each in zip(rest, second[1:], strict=True)
                    ),
                ]
        return None

    def _find_meetings(self, giver: int, taker: int) -> Steps[list[tuple[Floats, Floats]]]:
        """Return placements for a hand-over, the best first, each with where the taker will likely be."""
        site, prop, scale = self._site, self._site.prop, self._site.scale
        pair = site.workers[giver], site.workers[taker]
        foci = [each.focus(each.home) for each in pair]
        lines = np.array([foci, [pair[0].home.place, pair[1].home.place], self._centres[[0, -1]]])
        points = np.linspace(lines[:, 0], lines[:, 1], 9).reshape(-1, 3)
        points[:, 2] = np.mean([each[2] for each in foci])
        points = points[:, None] + np.outer(np.arange(5) * 0.11 * scale, UP)
        placements = shifted(prop.start, points - self._centres[0])
        room = _ROOM_TO_MEET * scale
        is_clear = (prop.rough.gaps(site.world, placements.reshape(-1, 4, 4), room).triangles < 0).reshape(
            points.shape[:2]
        )
        found = []
        for options, clear in zip(placements[is_clear.any(1)], is_clear[is_clear.any(1)], strict=True):
            placement, tables = options[clear.argmax()], []
            centre = placed(placement, prop.centre)
            for worker, end in zip(pair, self._centres[[0, -1]], strict=True):
                places, _, costs, ways = yield from self.stands[worker.number].spots(placement)
                at_home = 14 * float(norm(worker.focus(worker.home) - centre) / worker.span) ** 2
                costs = np.r_[at_home if at_home < 5 else np.inf, costs + SETTING_OFF + PER_METRE * ways]
                places = np.vstack([worker.home.place, places])
                tables.append((places, costs + 0.5 * PER_METRE * norm((places - end)[:, :2]) / scale))
            (firsts, first_costs), (seconds, second_costs) = tables
            facing = unit((firsts - centre)[:, :2]) @ unit((seconds - centre)[:, :2]).T
            totals = first_costs[:, None] + second_costs + 1.5 * facing
            totals[norm(firsts[:, None] - seconds) < 1.15 * _SHOULDER_TO_SHOULDER * scale] = np.inf
            first, second = np.unravel_index(totals.argmin(), totals.shape)
            if np.isfinite(totals[first, second]):
                # It turns with whoever brings it.
                yaw = yaw_of(centre - firsts[first]) - yaw_of(self._centres[0] - pair[0].home.place)
                turned = level(float(yaw), centre) @ level(0.0, -centre) @ placement
                is_free = not prop.rough.crosses(site.world, turned[None])[0]
                found.append((totals[first, second], turned if is_free else placement, seconds[second]))
        return [each[1:] for each in sorted(found, key=lambda each: each[0])[:8]]

    def _team(self, crew: tuple[int, ...]) -> Steps[list[Station] | None]:
        """Everybody keeps their place at the prop, so they walk in formation."""
        site, prop, start = self._site, self._site.prop, self._targets[0].placement
        moves = [np.eye(4)]
        for target in self._targets[1:]:
            move = level_move(prop.centre, start, target.placement)
            corners = all_placed(start, prop.extremes)
            is_near = norm(all_placed(move - moves[-1], corners)).max() < _WITHOUT_A_STEP * site.scale
            stays = is_near or not all(site.workers[number].can_walk for number in crew)
            moves.append(moves[-1] if stays else move)
        teams: list[tuple[float, list[list[Footing]]]] = [(0.0, [])]
        for number in crew:
            options = yield from self._team_options(number, moves, crew)
            teams = [
                (cost + own, [*members, footings])
                for cost, members in teams
                for own, footings in options
                if all(
                    norm(footings[0].place - each[0].place) > _SHOULDER_TO_SHOULDER * site.scale
                    for each in members
                )
            ]
            teams = sorted(
                teams, key=lambda team: team[0] + self._lopsidedness(team[1], moves[-1] is not moves[0])
            )[:_KEPT_TEAMS]
        if not teams:
            return None
        return [
            self._station(target, dict(zip(crew, footings, strict=True)))
            for target, footings in zip(self._targets, zip(*teams[0][1], strict=True), strict=True)
        ]

    def _team_options(
        self, number: int, moves: list[Floats], crew: tuple[int, ...]
    ) -> Steps[list[tuple[float, list[Footing]]]]:
        stands, worker, options = self.stands[number], self._site.workers[number], []
        firsts = [worker.home]
        if number not in self._site.holders:
            firsts += yield from stands.near(self._targets[0].placement, every_side=True)
        for first in firsts:
            yield self._site.progress
            footings: list[Footing] = [first]
            for before, move in pairwise(moves):
                if footing := footings[-1] if move is before else stands.moved(first, move):
                    footings.append(footing)
            if len(footings) == len(moves):
                cost = sum(
                    stands.ease(stands.outlook(each, target.placement))
                    for each, target in zip(footings, self._targets, strict=True)
                )
                cost += (
                    2 * stands.bias(first, self._targets[0].placement)
                    + (first is not worker.home) * SETTING_OFF
                    + PER_METRE * stands.ways[first]
                )
                is_free = all(
                    norm(first.place - place) > 0.6 * self._site.scale
                    for place in self._bystanders(crew)
                    if first is not worker.home
                )
                options += [(cost, footings)] * bool(np.isfinite(cost) and is_free)
        return options

    def _lopsidedness(self, members: list[list[Footing]], travels: bool) -> float:
        """Bearers stand on opposite sides, and for a walk at the ends, so that they get through doors."""
        if len(members) < 2:
            return 0.0
        places = np.array([each[0].place[:2] for each in members]) - self._centres[0, :2]
        lever = norm(nearest_on_segments(np.zeros(2), places[:, None], places)).min()
        line = unit(places[0] - places[1])
        width = np.ptp(
            all_placed(self._targets[0].placement, self._site.prop.extremes)[:, :2] @ [-line[1], line[0]]
        )
        return float(14 * lever + 2 * norm(places.mean(0)) + 5 * width * travels) / self._site.scale
