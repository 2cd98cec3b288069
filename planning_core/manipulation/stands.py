"""Choose where each worker stands to handle the prop. Lengths are the World's metres."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rigid import all_placed, inverted, level, placed, scaled
from ..geometry.rotations import UP, facing, norm, wrapped, yaw_of, yaw_of_turn
from ..geometry.sampling import spread_out
from ..locomotion.footholds import find_stand
from ..progress import Steps
from .load import needs_partner
from .person import Person
from .walks import Walker
from .workers import Effector, Footing, Station, Worker
from .worksite import Worksite

# In an adult's metres.
_GAPS = np.array([0.2, 0.27, 0.35, 0.44, 0.54, 0.66, 0.8])  # from between the feet to the prop
_ELBOW_ROOM, _LIKED_ROOM = 0.66, 0.12  # between two workers, and round a body
_BEARINGS, _SAMPLED_GRASPS, _TRIED = 24, 55, 9
SETTING_OFF, PER_METRE, REGRASP = 2.6, 0.55, 2.0
_HOPELESS = 1e6
_AT_EASE = 3.2  # below this nobody looks for a better place


class Spots(NamedTuple):
    """N places to stand, before anything is known of the feet or the grasps."""

    places: Floats  # (N, 3)
    headings: Floats
    costs: Floats  # a guess at the discomfort
    ways: Floats  # the effort of walking there from home


class Stands:
    """The footings of one worker."""

    def __init__(self, site: Worksite, worker: Worker, placements: Floats) -> None:
        """The prop is to pass (K, 4, 4) placements."""
        self._site, self.worker, points = site, worker, placed(placements, site.prop.centre)
        self.walker = (
            Walker(worker, points, site.rng) if isinstance(worker, Person) and worker.can_walk else None
        )
        self._rows = {arm: _sample(arm, placements) for arm in site.arms([worker.number])}
        self._near: dict[bytes, list[Footing]] = {}
        self._outlooks: dict[tuple[Footing, bytes], list[Floats]] = {}
        self.ways = {worker.home: 0.0}
        self._penalties: dict[Footing, float] = {}

    def spots(self, placement: Floats) -> Steps[Spots]:
        """Return the places round the prop where there is room to stand, and a way to."""
        person = self.worker
        if not self.walker or not isinstance(person, Person):
            return Spots(np.zeros((0, 3)), *np.zeros((3, 0)))
        yield self._site.progress
        scenery, scale, postures = person.site.scenery, person.scale, person.postures
        ground, headings, costs = _ring(person, placement)
        frames = level(headings, ground)
        ends = all_placed(frames, postures.ends[postures.upright])
        room = (
            scenery.nearest(ends[..., 0, :], ends[..., 1, :], postures.radii + _LIKED_ROOM).distances
            - postures.radii
        )
        room = room[:, (postures.ends[postures.upright][..., 2].min(1) - postures.radii) > _LIKED_ROOM].min(1)
        guesses, turns = person.guess(scaled(frames, scale), placement)
        costs += (guesses + postures.costs[turns]).min(1) + self._askew(headings, placement)
        costs += np.where(room > -0.01, 8 * (_LIKED_ROOM - room), np.inf)
        centre = placed(placement, person.prop.centre) / scale
        shoulder = postures.shoulders[(0, *postures.upright)][2]
        levels = np.clip(centre[2] - ground[:, 2], 0.25, shoulder), np.full(len(ground), shoulder)
        hidden = [scenery.cast(ground + np.outer(each, UP), centre).found for each in levels]
        costs += 0.8 * hidden[0] + 0.6 * hidden[1] + 4 * (hidden[0] & hidden[1])
        kept, ways = np.flatnonzero(costs < costs.min(initial=8) + 6), np.zeros(0)
        if len(kept):
            ways = yield from self.walker.distances(scale * ground[kept], self._site.progress)
        kept, ways = kept[np.isfinite(ways)], ways[np.isfinite(ways)]
        return Spots(scale * ground[kept], headings[kept], costs[kept], ways)

    def _askew(self, headings: Floats | float, placement: Floats) -> Floats:
        """People stand square to a thing that takes both hands."""
        axis = placement[:3, np.abs(placement[2, :3]).argmin()]
        return (
            2.0
            * np.abs(np.sin(2 * (headings - yaw_of(axis))))
            * (self._site.wanted([self.worker.number]) > 1)
        )

    def bias(self, footing: Footing, placement: Floats) -> float:
        """Return what speaks against a footing, apart from its grasps and the way there."""
        return self._penalties.get(footing, 0.0) + float(self._askew(yaw_of(footing.frame[:, 0]), placement))

    def at(self, place: Floats, heading: float, way: float) -> Footing | None:
        person = self.worker
        assert isinstance(person, Person)
        if not (stand := find_stand(person.site, place / person.scale, heading, 0.0, most_cost=1.0)):
            return None
        self.ways[footing := person.footing(stand)] = way
        return footing

    def near(self, placement: Floats, every_side: bool = False) -> Steps[list[Footing]]:
        """Return a few good and unlike footings."""
        if (key := placement.tobytes() + bytes(every_side)) not in self._near:
            places, headings, costs, ways = yield from self.spots(placement)
            ranks, found = costs + PER_METRE * 0.4 * ways, list[Footing]()
            while len(found) < _TRIED + 5 * every_side and np.isfinite(ranks).any():
                best = int(ranks.argmin())
                if footing := self.at(places[best], float(headings[best]), float(ways[best])):
                    found.append(footing)
                    apart = (wrapped(headings - headings[best]) / 0.55) ** 2
                    ranks += (2.0 + 3 * every_side) * np.exp(
                        -apart - (norm(places - places[best]) / (0.3 * self.worker.body.scale)) ** 2
                    )
                ranks[best] = np.inf
            self._near[key] = found
        return self._near[key]

    def station(self, footing: Footing, placement: Floats) -> Station:
        number, homes = self.worker.number, self._site.homes
        return Station(placement, (*homes[:number], footing, *homes[number + 1 :]), (number,))

    def outlook(self, footing: Footing, placement: Floats) -> list[Floats]:
        """Return for each arm the costs of a sample of its grasps."""
        if (key := (footing, placement.tobytes())) not in self._outlooks:
            self._outlooks[key] = []
            is_near = (
                norm(placed(placement, self._site.prop.centre) - self.worker.focus(footing))
                < self.worker.span + self._site.prop.radius + 0.6 * self.worker.body.scale
            )
            for arm, rows in self._rows.items():
                costs = np.full(len(arm.grasps), np.inf)
                if is_near:
                    ratings = self.worker.rate(arm, [self.station(footing, placement)], rows, True)
                    kept = arm.has_access(self.worker.world, ratings.rows, placement)
                    np.minimum.at(
                        costs,
                        ratings.rows[kept],
                        (ratings.costs[:, 0] + arm.grasps.costs[ratings.rows])[kept],
                    )
                if self._site.is_start(placement) and self._site.holders:
                    costs[np.arange(len(costs)) != arm.present] = np.inf
                elif self._site.is_start(placement) and (arm.grasps.pins >= 0).any():
                    costs[arm.grasps.pins < 0] += 6
                self._outlooks[key].append(costs[rows])
        return self._outlooks[key]

    def eases(self, firsts: Sequence[list[Floats]], seconds: Sequence[list[Floats]]) -> Floats:
        """Return for each two outlooks about the mean cost of the best hold that serves in both."""
        bests, singles = [], []
        for number, (arm, rows) in enumerate(self._rows.items()):
            first, second = (np.array([each[number] for each in some]) for some in (firsts, seconds))
            means = 0.5 * (first[:, None] + second) + np.where(arm.banned[rows], np.inf, 0)
            bests.append(_soft_least(means))
            singles.append(_soft_least(means[..., ~needs_partner(arm, rows)]))
        both = 0.6 * np.sum(bests, axis=0) if len(bests) > 1 else np.inf
        wanted = self._site.wanted([self.worker.number])
        return np.minimum(np.min(singles, axis=0) + 5 * (wanted > 1), both + 1.5 * (wanted == 1))

    def ease(self, outlook: list[Floats]) -> float:
        return float(self.eases([outlook], [outlook])[0, 0])

    def choose(self, targets: Sequence[Floats], avoided: Sequence[Floats]) -> Steps[list[Footing] | None]:
        """Return a footing for each of the prop's placements, away from some places."""
        home, is_held = self.worker.home, self.worker.number in self._site.holders
        pools = [[home] for _ in targets]
        cost, footings = self._cheapest(targets, pools)
        # A regrasp alone is hardly worth a walk.
        if self.walker and (
            np.isinf(cost)
            or any(self.ease(self.outlook(home, each)) + self.bias(home, each) > _AT_EASE for each in targets)
        ):
            found = []
            for target in targets[is_held:]:
                found += yield from self.near(target)
            centres = placed(np.array(targets), self._site.prop.centre)
            for first, last, target in zip(centres, centres[1:], targets, strict=False):
                if 0.15 < norm((last - first)[:2]) / self.worker.body.scale < 1.2:  # it may serve for both
                    found += (yield from self.near(level(0.0, 0.5 * (last - first)) @ target))[:5]
            room = _ELBOW_ROOM * self.worker.body.scale
            found = [
                each for each in found if all(norm((each.place - place)[:2]) > room for place in avoided)
            ]
            for pool, target in list(zip(pools, targets, strict=True))[is_held:]:
                for footing in found:
                    yield self._site.progress
                    if np.isfinite(self.ease(self.outlook(footing, target))):
                        pool.append(footing)
            cost, footings = self._cheapest(targets, pools)
        return footings if np.isfinite(cost) else None

    def _cheapest(self, targets: Sequence[Floats], pools: list[list[Footing]]) -> tuple[float, list[Footing]]:
        homes: list[Footing] = [self.worker.home]
        totals, chains, before, eased = np.zeros(1), [list[Footing]()], list[list[Floats]](), np.zeros(1)
        for target, pool in zip(targets, pools, strict=True):
            outlooks = [self.outlook(each, target) for each in pool]
            alone = np.array([min(self.ease(each), _HOPELESS) for each in outlooks])
            steps = np.array([[self._moving(start, end) for end in pool] for start in homes])
            if before:
                steps += np.minimum(2 * self.eases(before, outlooks) - alone - eased[:, None], 2 * REGRASP)
            steps += totals[:, None]
            totals = steps.min(0) + alone + [self.bias(each, target) for each in pool]
            chains = [[*chains[row], each] for row, each in zip(steps.argmin(0), pool, strict=True)]
            homes, before, eased = pool, outlooks, alone
        return float(totals.min()) if totals.min() < _HOPELESS else np.inf, chains[totals.argmin()]

    def _moving(self, start: Footing, end: Footing) -> float:
        straight = float(norm(end.place - start.place)) / self.worker.body.scale
        return (
            0.0
            if start is end
            else SETTING_OFF + PER_METRE * max(straight, abs(self.ways[end] - self.ways[start]))
        )

    def effort(self, footings: Iterable[Footing]) -> float:
        """Return what it costs to go from home through some footings."""
        return sum(starmap(self._moving, pairwise([self.worker.home, *footings])))

    def can_handle(self, placement: Floats) -> bool:
        """Tell whether any footing that was looked at has a grasp for a placement."""
        return any(
            key == placement.tobytes() and np.isfinite(self.ease(each))
            for (_, key), each in self._outlooks.items()
        )

    def discourage(self, footing: Footing, amount: float) -> None:
        self._penalties[footing] = self._penalties.get(footing, 0.0) + amount

    def moved(self, footing: Footing, move: Floats) -> Footing | None:
        """Return the footing to which a level (4, 4) move takes another."""
        frame = move @ footing.frame
        return self.at(frame[:3, 3], float(yaw_of(frame[:, 0])), self.ways[footing])


def _ring(person: Person, placement: Floats) -> tuple[Floats, Floats, Floats]:
    """Return (N, 3) places on the ground round the prop in an adult's metres, with headings and costs."""
    site, postures, size = person.site, person.postures, person.puppet.arms[0].bones.length / 0.56
    corners = all_placed(placement, person.prop.corners) / person.scale
    low, middle = corners[:, 2].min(), 0.5 * (corners.min(0) + corners.max(0))
    bearings = (
        yaw_of(placement[:3, np.abs(placement[2, :3]).argmin()])
        + 2 * np.pi * np.arange(_BEARINGS) / _BEARINGS
    )
    edges = ((corners - middle) @ facing(bearings).T).max(0)
    # A belly keeps its distance, but a large head may hang over things.
    ends = postures.ends[postures.upright]
    below_the_arms = ends[..., 2].mean(1) < postures.shoulders[(0, *postures.upright)][2] - 0.1
    belly = max(np.median((ends[..., 0].max(1) + postures.radii)[below_the_arms]) - 0.13, 0)
    gaps = np.tile(_GAPS * max(size, 0.85), _BEARINGS)
    bearings, edges = np.repeat(bearings, len(_GAPS)), np.repeat(edges, len(_GAPS))
    starts = middle * [1, 1, 0] + (edges + gaps + belly)[:, None] * facing(bearings) + (low + 0.25) * UP
    rows, places, column = [], [], site.build.upright._replace(radius=0.1)
    for _ in range(3):  # the floor may be above the prop, or under a table beside it
        hits = site.scenery.ground(starts, 0.0, starts[:, 2] - middle[2] + 2.3)
        rows.append(np.flatnonzero(site.bears(hits) & column.fits(site.scenery, hits.points)))
        places.append(hits.points[rows[-1]])
        starts = hits.points - 0.003 * UP
    costs = 6 * np.maximum(0.33 * size - gaps, 0) + 1.5 * np.minimum(edges - edges.min(), 0.3)
    chosen = np.concatenate(rows)
    return np.vstack(places), wrapped(bearings[chosen] + np.pi), costs[chosen]


def _soft_least(costs: Floats) -> Floats:
    """The very best grasp may not survive the way, so there should be a few others like it."""
    least = np.sort(np.pad(costs, ((0, 0), (0, 0), (0, 4)), constant_values=np.inf))[..., :4]
    return np.minimum(least, least[..., :1] + 1.5).mean(-1)


def _sample(arm: Effector, placements: Floats) -> Ints:
    """Choose unlike grasps, most of them among those with room at the first or last of some placements."""
    grasps, world = arm.grasps, arm.worker.world
    order = np.argsort(grasps.costs, kind="stable")
    first, last = (np.isfinite(arm.crowding(world, order, each)) for each in placements[[0, -1]])
    features = (grasps.frames[:, :3, [0, 2, 3]] * [1.5, 1.5, 1 / grasps.gripper.length]).reshape(
        len(order), 9
    )
    both = order[first & last]
    pools = (
        both[: len(both) // 3],
        both,
        order[first & ~last],
        order[last & ~first],
        order,
        order[grasps.pins[order] >= 0],
    )
    rows = [pool[spread_out(features[pool], _SAMPLED_GRASPS)] for pool in pools]
    return np.unique(np.concatenate([*rows, order[order == arm.present]]))


def level_move(prop_centre: Floats, first: Floats, last: Floats) -> Floats:
    """Return the move over the ground that takes one placement nearest to another."""
    turn = (last @ inverted(first))[:3, :3]
    yaw = yaw_of_turn(turn) if turn[2, 2] > -0.7 else 0.0
    start, end = placed(first, prop_centre) * [1, 1, 0], placed(last, prop_centre) * [1, 1, 0]
    return level(yaw, end) @ level(0.0, -start)
