"""Choose which arm holds which grasp along the prop's way (Koga, Kondo, Kuffner and Latombe).

Each arm has a list of the assignments that survive from station to station. A* goes through them: it carries
a hold on to the next key station, or changes one arm there while the others, or a support, bear the prop.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.rigid import all_placed, placed
from ..geometry.sampling import spread_out
from ..progress import Progress, Steps
from ..search.a_star import a_star
from .load import Grip, Load, has_partner, needs_partner, opposes
from .workers import Effector, Ratings, Station

_TAKING, _IN_THE_AIR, _SHORT_HANDED, _NEXT_BATCH = 0.4, 3.5, 7.0, 0.6
_USUAL_EFFORT, _EASIEST, _MOST_MISFITS, _MOST_LOOSE = 3.0, 5.0, 14, 3
_GREED, _LEAVING = 1.3, 0.6  # the second is of what it costs to take the same grasp
_BATCH, _MOST_BATCHES = 5, 8
_HANDS_APART = 0.17  # of a gripper's length, between the points that stand for two of them
_SMALL, _LOOKED_AT = 0.4, 60  # a radius, likewise
_FREE = -1


class Node(NamedTuple):
    key: int
    hold: tuple[int, ...]  # for each arm one of its assignments, or _FREE
    batch: int = 0  # how many batches of grasps have been offered here before


class Change(NamedTuple):
    """An arm takes hold, or lets go."""

    station: int
    effector: Effector
    row: int  # of its grasps
    takes: bool
    postures: Floats | None  # a robot's, at every station


class Demands(NamedTuple):
    load: Load
    wanted: int  # arms
    required: tuple[Effector, ...] = ()  # these hold whenever their worker does
    lets_go: bool = True
    may_change: bool = True  # or else one hold lasts all the way
    from_start: bool = True  # whether the first station is where the prop is now


class Assignments:
    def __init__(
        self,
        effectors: Sequence[Effector],
        stations: Sequence[Station],
        ratings: Sequence[Ratings],
        demands: Demands,
    ) -> None:
        self._arms, self._stations, self._ratings, self._demands = effectors, stations, ratings, demands
        self._keys = [number for number, station in enumerate(stations) if station.is_key]
        self._weights = [
            sum(each.weight for each in stations[a + 1 : b + 1]) for a, b in pairwise(self._keys)
        ]
        self._taking, self._keeping = zip(*map(self._tables, effectors, ratings), strict=True)
        self._loose: set[Grip] = set()
        self._clouds: dict[int, Floats] = {}
        self.cost = np.inf  # of what was last found
        self._width, self._visits = 0, Counter[int]()
        self._effort = functools.cache(self._find_effort)
        self.refresh()

    @property
    def count(self) -> int:
        """How many assignments are valid at some station."""
        return sum(len(each.rows) for each in self._ratings)

    def refresh(self) -> None:
        """Take note of grasps that have been banned."""
        for arm, ratings, taking in zip(self._arms, self._ratings, self._taking, strict=True):
            taking[arm.banned[ratings.rows]] = np.inf
        self._offers: dict[tuple[int, tuple[int, ...]], list[tuple[float, int, int]]] = {}
        self._look_ahead()

    def _tables(self, arm: Effector, ratings: Ratings) -> tuple[Floats, Floats]:
        """Return the (O, K) costs of taking hold at each key, and the (O, K - 1) of going on to the next."""
        # One contorted moment spoils a motion, however easy the rest is.
        excess = ratings.costs - np.minimum(ratings.costs.min(0, initial=np.inf), _EASIEST)
        costs = ratings.costs + 0.6 * np.maximum(excess - 1, 0) ** 2 + arm.grasps.costs[ratings.rows, None]
        costs += 0.12 * (arm.side == 0 and len(arm.worker.effectors) > 1)  # most people are right-handed
        taking = 0.7 * costs[:, self._keys] + _TAKING
        for key, number in enumerate(self._keys):
            own = np.flatnonzero(np.isfinite(taking[:, key]))
            barred = ~arm.has_access(arm.worker.world, ratings.rows[own], self._stations[number].placement)
            taking[own[barred], key] = np.inf
        weights, keeping = np.array([each.weight for each in self._stations]), np.zeros((len(costs), 0))
        for first, last in pairwise(self._keys):
            stretch = costs[:, first + 1 : last + 1] @ weights[first + 1 : last + 1]
            keeping = np.column_stack([keeping, np.where(np.isfinite(costs[:, first]), stretch, np.inf)])
        return taking, keeping

    def _fee(self, key: int) -> float:
        """Return what it costs to change grip."""
        return 0.0 if self._stations[self._keys[key]].rests else _IN_THE_AIR

    def _look_ahead(self) -> None:
        """Find the cost to go of every assignment, as if no hand were ever in the way of another."""
        last, demands, count = len(self._keys) - 1, self._demands, len(self._arms)
        self._to_go = [np.zeros(each.shape) for each in self._taking]
        self._fresh = np.zeros((count, last + 1))  # for an arm that has yet to take hold
        spare = sum(each.strength for each in self._arms) - demands.load.mass
        for key in range(last, -1, -1):
            for number, (taking, keeping, to_go) in enumerate(
                zip(self._taking, self._keeping, self._to_go, strict=True)
            ):
                if key < last:
                    to_go[:, key] = keeping[:, key] + to_go[:, key + 1]
                elif demands.lets_go:
                    to_go[np.isinf(taking[:, key]), key] = np.inf
                self._fresh[number, key] = self._fee(key) + (taking[:, key] + to_go[:, key]).min(
                    initial=np.inf
                )
            for arm, taking, to_go, fresh in zip(
                self._arms, self._taking, self._to_go, self._fresh, strict=True
            ):
                if (
                    demands.may_change
                    and key < last
                    and (arm.strength <= spare or (key and self._stations[self._keys[key]].rests))
                ):
                    # If all arms are wanted, the one that lets go has to take hold again, or be missed.
                    again = (
                        min(fresh[key], self._missed(key))
                        if demands.wanted == count > 1
                        else self._fresh[:, key].min()
                    )
                    to_go[:, key] = np.minimum(to_go[:, key], _LEAVING * taking[:, key] + again)

    def _missed(self, key: int) -> float:
        """Return the cost of an arm that finds no grasp at a key. Less would make giving up look good."""
        return 4 * (_IN_THE_AIR + _SHORT_HANDED * max(sum(self._weights[key:]), 1))

    def _grips(self, hold: tuple[int, ...]) -> list[Grip]:
        return [
            (arm, int(ratings.rows[option]))
            for arm, ratings, option in zip(self._arms, self._ratings, hold, strict=True)
            if option != _FREE
        ]

    def _estimate(self, key: int, hold: tuple[int, ...]) -> float:
        held = sorted(
            to_go[option, key] for to_go, option in zip(self._to_go, hold, strict=True) if option != _FREE
        )
        grips = self._grips(hold)
        wanted = max(self._demands.wanted, 2 * (len(grips) == 1 and bool(needs_partner(*grips[0]))))
        missing = max(wanted - len(held), 0) * (key < len(self._keys) - 1 or not key)
        fresh = np.sort(self._fresh[np.array(hold) == _FREE, key])[:missing]
        lacking = np.minimum(
            fresh, np.where(np.arange(len(fresh)) + len(held) > 0, self._missed(key), np.inf)
        ).sum()
        # Unless a hold that lacks arms looks no better than a whole one, all such are tried first.
        effort = 0.0 if wanted == 1 else _USUAL_EFFORT + missing
        if wanted > 1 and len(held) == wanted:
            effort = min(self._effort(hold, key), 3 * _USUAL_EFFORT)
        effort *= sum(self._weights[key:]) if self._weights else 1
        return _GREED * float(sum(held[:wanted]) + effort + lacking)

    def _find_effort(self, hold: tuple[int, ...], key: int) -> float:
        """Return what a hold costs at a key beyond its arms' own ratings."""
        grips, station = self._grips(hold), self._stations[self._keys[key]]
        held = {arm for arm, _ in grips}
        if any(arm not in held and {*arm.worker.effectors} & held for arm in self._demands.required):
            return np.inf
        if any(needs_partner(*grip) and not has_partner(grip, grips) for grip in grips):
            return np.inf
        cost = self._demands.load.cost(grips, station.placement)
        cost += _SHORT_HANDED * max(self._demands.wanted - len(grips), 0)
        for (first, row), (second, other) in combinations(grips, 2):
            if first.worker is second.worker and np.isfinite(cost):
                cost += float(first.worker.pair_costs(first, np.array([row]), other, station)[0])
        return cost

    def _expand(self, node: Node, _: Node | None) -> Iterator[tuple[Node, float, float]]:
        key, hold, batch = node
        last, may_change = len(self._keys) - 1, self._demands.may_change
        # Many holds look alike. Without a limit for each key, the search would never get past the first.
        self._visits[key] += 1
        is_open = self._visits[key] <= self._width
        offers = self._offered(key, hold) if is_open and (not key or (may_change and key < last)) else []
        children = [
            (Node(key, _with(hold, arm, option)), cost)
            for cost, arm, option in offers[batch * _BATCH :][: _BATCH + 1]
        ]
        if len(children) > _BATCH:
            child, cost = children.pop()
            yield (
                Node(key, hold, batch + 1),
                0.0,
                cost + self._estimate(*child[:2]) + _NEXT_BATCH * (batch + 1),
            )
        if not batch:
            children += self._advance(key, hold)
        if not batch and is_open and may_change and (key or self._start() != self._empty()):
            children += self._releases(key, hold)
        for child, cost in children:
            if np.isfinite(cost) and np.isfinite(
                estimate := 0.0 if child.key > last else self._estimate(*child[:2])
            ):
                yield child, cost, estimate

    def _advance(self, key: int, hold: tuple[int, ...]) -> list[tuple[Node, float]]:
        held = [arm for arm, option in enumerate(hold) if option != _FREE]
        if not held or (not key and self._open_pins(hold) and len(held) < self._demands.wanted):
            return []
        if key == len(self._keys) - 1:
            cost = sum(self._to_go[arm][hold[arm], key] for arm in held) + self._effort(hold, key) * (
                0.3 if key else 1
            )
        elif np.isfinite(cost := sum(self._keeping[arm][hold[arm], key] for arm in held)):
            cost += 0.5 * self._weights[key] * (self._effort(hold, key) + self._effort(hold, key + 1))
        return [(Node(key + 1, hold), cost)]

    def _releases(self, key: int, hold: tuple[int, ...]) -> Iterator[tuple[Node, float]]:
        station = self._stations[self._keys[key]]
        for arm in (arm for arm, option in enumerate(hold) if option != _FREE):
            rest = _with(hold, arm, _FREE)
            if station.rests or np.isfinite(self._demands.load.cost(self._grips(rest), station.placement)):
                yield Node(key, rest), _LEAVING * self._taking[arm][hold[arm], key]

    def _open_pins(self, hold: tuple[int, ...]) -> set[int]:
        if not self._demands.from_start or self._start() != self._empty():
            return set()
        pins = {pin for arm in self._arms for pin in np.unique(arm.grasps.pins).tolist()}
        return pins - {-1, *(int(arm.grasps.pins[row]) for arm, row in self._grips(hold))}

    def _offered(self, key: int, hold: tuple[int, ...]) -> list[tuple[float, int, int]]:
        """Return the cost, arm and assignment of what a free arm could take: good and unlike ones first."""
        if (key, hold) in self._offers:
            return self._offers[key, hold]
        grips, station, load = self._grips(hold), self._stations[self._keys[key]], self._demands.load
        pins, found = [] if key else list(self._open_pins(hold)), []
        lonely = [grip for grip in grips if needs_partner(*grip) and not has_partner(grip, grips)]
        free = [number for number, option in enumerate(hold) if option == _FREE]
        palms = sum(bool(needs_partner(*grip)) for grip in grips)  # a pair of them is only one hold
        for number in free if len(grips) <= max(self._demands.wanted, 1 + len(lonely), palms) else ():
            arm, costs = self._arms[number], self._taking[number][:, key] + self._fee(key)
            options = np.flatnonzero(np.isfinite(costs + self._to_go[number][:, key]))
            rows = self._ratings[number].rows[options]
            kept = np.isin(arm.grasps.pins[rows], pins) if pins and not lonely else np.ones(len(rows), bool)
            for grip in lonely[:1]:
                kept &= opposes(grip, arm, rows)
            if any(each.worker is arm.worker for each, _ in grips):
                kept &= ~needs_partner(arm, rows) | np.any(
                    [opposes(grip, arm, rows) for grip in grips], axis=0
                )
            options = options[kept]
            options = options[np.argsort(costs[options] + self._to_go[number][options, key])[:300]]
            for other in (each for each, option in enumerate(hold) if option != _FREE):
                options = options[~self._clash(number, options, other, hold[other])]
            if not len(options):
                continue
            rows = self._ratings[number].rows[options]
            ranks = costs[options] + self._to_go[number][options, key]
            if len(grips) + 1 == self._demands.wanted or lonely:
                tipping = load.tipping(grips, arm, rows, station.placement)
                ranks += np.minimum(load.tipping_costs(tipping), 30) * max(sum(self._weights[key:]), 1)
            if self._demands.wanted == 1 and not grips:
                ranks += needs_partner(arm, rows) * min(self._fresh[:, key].min(), self._missed(key))
            for partner, row in grips:
                if partner.worker is arm.worker:
                    paired = arm.worker.pair_costs(arm, rows, row, station)
                    ranks += paired * (1 + (len(grips) < self._demands.wanted))
                    costs[options] += 0.3 * paired
            for rank, place in _varied(arm, rows, ranks):
                found.append((rank, float(costs[options[place]]), number, int(options[place])))
        self._offers[key, hold] = [each[1:] for each in sorted(found)[: _BATCH * _MOST_BATCHES]]
        return self._offers[key, hold]

    def _cloud(self, number: int) -> Floats:
        """Return (O, Q, 3) points on an arm's gripper, on its way in, and up its wrist."""
        if number not in self._clouds:
            grasps, rows = self._arms[number].grasps, self._ratings[number].rows
            size, clouds = grasps.gripper.length, np.zeros((len(rows), 36, 3), np.float32)
            for index in np.unique(grasps.shapes[rows]):
                shape, own = grasps.gripper.shapes[index], grasps.shapes[rows] == index
                skin = np.resize(shape.points[spread_out(shape.points, 24)], (24, 3))
                wrist = placed(shape.hand, -size * np.outer([0.2, 0.45, 0.7], [1, 0, 0]))
                points = np.vstack([skin, skin[:8] - [0.35 * size, 0, 0], wrist, np.zeros(3)])
                clouds[own] = all_placed(grasps.frames[rows[own]], points)
            self._clouds[number] = clouds
        return self._clouds[number]

    def _clash(self, number: int, options: Ints, other: int, option: int) -> Mask:
        """Tell which assignments of one arm have no room beside that of another."""
        theirs = self._cloud(other)[option]
        own, theirs = self._cloud(number)[options] - theirs[0], theirs - theirs[0]
        squares = ((theirs**2).sum(1) - 2 * own.reshape(-1, 3) @ theirs.T).min(1).reshape(own.shape[:2])
        size = 0.5 * sum(self._arms[each].grasps.gripper.length for each in (number, other))
        is_stranger = self._arms[number].worker is not self._arms[other].worker
        gaps = (squares + (own**2).sum(2)).min(1)
        clashes: Mask = gaps < (_HANDS_APART * size * (1 + 0.3 * is_stranger)) ** 2
        if is_stranger and self._arms[number].worker.prop.radius < _SMALL * size:
            # There is no room on it to keep that distance, so it is worth looking closely.
            near = np.flatnonzero(clashes & (gaps > (0.5 * _HANDS_APART * size) ** 2))[:_LOOKED_AT]
            rows, row = self._ratings[number].rows[options[near]], int(self._ratings[other].rows[option])
            clashes[near] = self._arms[number].grasps.touch(rows, self._arms[other].grasps, row)
        return clashes

    def _empty(self) -> tuple[int, ...]:
        return (_FREE,) * len(self._arms)

    def _start(self) -> tuple[int, ...]:
        if not self._demands.from_start:
            return self._empty()
        return tuple(
            int(np.r_[np.flatnonzero(ratings.rows == arm.present), _FREE][0])
            for arm, ratings in zip(self._arms, self._ratings, strict=True)
        )

    def search(self, widths: Sequence[int], progress: Progress) -> Steps[list[Change] | None]:
        """Return the changes in order, from no hand on the prop to none.

        It looks at about so many holds at each key as the first of `widths` that leads to a plan.
        """
        start, demands = Node(0, self._start()), self._demands
        if demands.from_start and len(self._grips(start.hold)) < sum(arm.present >= 0 for arm in self._arms):
            return None
        widths = list(widths)
        for round_ in range(_MOST_MISFITS + len(widths)):
            able = [
                arm
                for arm, to_go in zip(self._arms, self._to_go, strict=True)
                if np.isfinite(to_go[:, 0]).any()
            ]
            if not widths or not able or demands.load.arms_needed(able) > len(able):
                break
            yield progress
            self._width, self._visits = widths[0], Counter()
            budget = 2 * widths[0] * len(self._keys)
            path, arrived, self.cost = yield from a_star(
                [start], self._expand, lambda node: node.key == len(self._keys), budget, progress
            )
            grips = dict.fromkeys(grip for node in path for grip in self._grips(node.hold) if arrived)
            misfits = {}
            for arm, row in (grip for grip in grips if grip[1] != grip[0].present):
                yield progress
                misfits[arm, row] = arm.worker.misfit(arm, row)
            # A loose grasp is only avoided as long as there are good hopes of a better one.
            misfits = {
                grip: cost
                for grip, cost in misfits.items()
                if cost and (np.isinf(cost) or (round_ < _MOST_LOOSE and grip not in self._loose))
            }
            if not arrived:
                del widths[0]
            elif not misfits:
                yield progress
                return self._changes(path)
            for (arm, row), cost in misfits.items():
                number = self._arms.index(arm)
                self._taking[number][arm.like(row, 0.3)[self._ratings[number].rows]] += cost
                self._loose.add((arm, row))
                if np.isinf(cost):
                    arm.ban(row, 0.3)
            if misfits:
                self.refresh()
        return None

    def _changes(self, path: list[Node]) -> list[Change]:
        holds = [(0, self._empty()), *((min(key, len(self._keys) - 1), hold) for key, hold, _ in path)]
        holds.append((len(self._keys) - 1, self._empty()))
        changes = []
        for (_, before), (key, after) in pairwise(holds):
            for arm, ratings, old, new in zip(self._arms, self._ratings, before, after, strict=True):
                if old != new:
                    option = max(old, new)
                    postures = None if ratings.postures is None else ratings.postures[option]
                    changes.append(
                        Change(self._keys[key], arm, int(ratings.rows[option]), new != _FREE, postures)
                    )
        return changes


def _varied(arm: Effector, rows: Ints, ranks: Floats) -> Iterator[tuple[float, int]]:
    """Yield ranks with their places, best first. A grasp ranks lower if one like it has come before."""
    frames, ranks = arm.grasps.frames[rows], ranks.copy()
    features = (frames[:, :3, [0, 2, 3]] * [1.3, 1, 3 / arm.grasps.gripper.length]).reshape(len(rows), -1)
    for _ in range(min(len(rows), _BATCH * _MOST_BATCHES // 2)):
        if not np.isfinite(rank := ranks[best := int(ranks.argmin())]):
            return
        yield float(rank), best
        ranks += 1.2 * np.exp(-((features - features[best]) ** 2).sum(1))
        ranks[best] = np.inf


def _with(hold: tuple[int, ...], arm: int, option: int) -> tuple[int, ...]:
    return (*hold[:arm], option, *hold[arm + 1 :])
