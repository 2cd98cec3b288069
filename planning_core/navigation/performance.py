"""Perform a Route. In the open its behaviours play as they are; elsewhere they are fitted and verified."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..errors import LateError
from ..geometry.rotations import UP, about
from ..locomotion.crawling import Crawl
from ..locomotion.lanes import Lane, evenly
from ..locomotion.stops import starting_stand, touching_at_first
from ..locomotion.terrain import CRAWLING
from ..motion.departure import FADE, eased_in, lead_in_seconds
from ..motion.easing import RATE, ease
from ..motion.footprints import Footprint, Stand
from ..progress import Progress, Steps
from . import footing, polish
from . import reel as rl
from .actor import Stock
from .ground import Ground
from .journey import Journey, Passage
from .machine import DUCK
from .polish import Span
from .proposal import WAIT
from .route import Route
from .terrain_fit import Run, on_the_ground, on_the_level
from .troupe import Troupe

_STILL_AT_FIRST = 0.25  # seconds of a behaviour from standing in which no foot moves
_SQUEEZED = 0.96  # how far a motion that has been calmed may be hurried to meet its arrival
_UNBENT, _LEVEL = 1e-4, 5e-4


class _Step(NamedTuple):
    """A move of a Route, or all the waits in a row. In an adult's metres."""

    name: str
    kind: str
    label: str
    repeats: int
    seconds: float
    roots: Floats  # (N, 4) along the ground, bent as the Route is
    is_bent: bool


@dataclass
class Performer:
    """One character, from its starting pose.

    Attributes:
        departure: The seconds that it needs to come to standing, before its first behaviour.
    """

    troupe: Troupe
    pose: Pose

    def __post_init__(self) -> None:
        """Raises PlanningError if it starts in something, or off the ground."""
        self.site = copy(self.troupe.site)
        self.site.puppet = copy(self.site.puppet)
        self.site.puppet.start = self.pose
        self._touching, self.stand = touching_at_first(self.site), starting_stand(self.site)
        self._standing = self.site.carriage.standing(self.stand)
        self._lead_in = lead_in_seconds(self.site.puppet, self._standing, _STILL_AT_FIRST)
        self.departure = round((self._lead_in - _STILL_AT_FIRST) * RATE) / RATE

    def perform(self, route: Route, ground: Ground, arrival: float | None) -> Steps[Journey]:
        """Raises StuckError if the body cannot do what the Route asks."""
        steps, troupe = self._steps(route, ground, arrival), self.troupe
        is_open = []
        for step in steps:
            yield Progress("Placing the behaviours", 0.3)
            is_open.append(self._is_open(step, ground))
        starts = np.cumsum([0.0, *(step.seconds for step in steps)])
        is_shared = np.array(is_open) & ~np.array([step.is_bent for step in steps]) & (starts[:-1] >= FADE)
        # Until they have moved, the feet are where the character had them.
        is_shared[
            : next((index for index, step in enumerate(steps) if step.kind != "wait"), len(steps)) + 1
        ] = False
        # A crouch needs time to begin and to end.
        for index, step in enumerate(steps):
            if (ground.needs_at(self.site.puppet.scale * step.roots) & DUCK).any():
                is_shared[max(index - 1, 0) : index + 2] = False
        passages = []
        for shared, group in groupby(range(len(steps)), is_shared.__getitem__):
            indices = list(group)
            own, joins = [steps[index] for index in indices], (indices[0] > 0, indices[-1] < len(steps) - 1)
            if shared:
                passages += [
                    self._passage([step], *troupe.span(step.name, step.repeats, step.seconds)) for step in own
                ]
            else:
                is_level = (
                    all(is_open[index] for index in indices)
                    and np.ptp([step.roots[0, 2] for step in own]) < _LEVEL
                )
                passages.append((yield from self._own_or_alike(own, joins, is_level)))
        seconds = sum(each.span.seconds for each in passages)
        if arrival and arrival < _SQUEEZED * seconds:
            raise LateError("this way", math.ceil(seconds * troupe.fps), round(arrival * troupe.fps))
        seconds = arrival or seconds
        frames = max(round(seconds * troupe.fps), 2) + 1
        return Journey(self.site.puppet, passages, troupe.fps, frames)

    def _steps(self, route: Route, ground: Ground, arrival: float | None) -> list[_Step]:
        actor, scale, steps = self.troupe.actor, self.site.puppet.scale, list[_Step]()
        for is_wait, group in groupby(
            range(len(route.moves)), lambda index: route.move(index).name == "wait"
        ):
            indices = list(group)
            for first, last in [(indices[0], indices[-1])] if is_wait else zip(indices, indices, strict=True):
                behaviour = actor.library.behaviours[route.move(first).name]
                path = actor.library.path(behaviour.name)
                path = path[np.zeros((last - first + 1) * (len(path) - 1) + 1, int)] if is_wait else path
                path = route.bent(first, path, rl.shares(path))
                roots = np.column_stack(
                    [path[:, :2] / scale, ground.heights[ground.cells(path)] / scale, path[:, 2]]
                )
                seconds = float(route.times[last + 1] - route.times[first])
                is_bent = np.abs(route.bend(first) / [scale, scale, 1]).max() > _UNBENT
                steps.append(
                    _Step(
                        behaviour.name,
                        behaviour.kind,
                        behaviour.label,
                        last - first + 1,
                        seconds,
                        roots,
                        bool(is_bent),
                    )
                )
        # Without a move, it still has to come to standing.
        idle = (
            float(route.times[0]) - self.departure
            if steps
            else max((arrival or 0) - self.departure, FADE + 0.1)
        )
        if idle > 0.02 or not steps:
            repeats = max(round(idle * RATE / WAIT), 1)
            roots = np.tile([*self.stand.place, self.stand.heading], (repeats * WAIT + 1, 1))
            steps.insert(0, _Step("wait", "wait", "wait", repeats, max(idle, 0.1), roots, False))
        return steps

    def _placed(self, step: _Step, stock: Stock) -> Tracks:
        """Return a Step over a ground at height 0."""
        roots = step.roots * [1, 1, 0, 1]
        if not step.is_bent:
            return footing.placed(stock.tracks, roots[0])
        return footing.placed(footing.unplaced(stock.tracks, np.insert(stock.path, 2, 0, axis=1)), roots)

    def _is_open(self, step: _Step, ground: Ground) -> bool:
        if (
            step.kind == "crawl"
            or np.ptp(step.roots[:, 2]) > _LEVEL
            or not self.troupe.is_sound(step.name, step.repeats, step.seconds)
        ):
            return False
        scale, floor = self.site.puppet.scale, float(step.roots[0, 2])
        if ground.plain[ground.cells(scale * step.roots)].min() > scale * self.troupe.actor.extent:
            return True
        tracks = footing.placed(
            self._placed(step, self.troupe.actor.stock(step.name, step.repeats)), np.array([0, 0, floor, 0])
        )
        return polish.is_in_the_open(self.troupe.hull, self.site.scenery, tracks, floor)

    def _passage(
        self, steps: Sequence[_Step], span: Span, shared: dict[int, Pose] | None, rows: Sequence[int] = ()
    ) -> Passage:
        actor = self.troupe.actor
        speeds = [actor.library.end_speeds(step.name) for step in steps]
        junctions = np.array([steps[0].roots[0], *(step.roots[-1] for step in steps)])
        ends = np.array(rows or (0, len(span.tracks) - 1))
        return Passage(
            span,
            [step.label for step in steps],
            ends,
            junctions,
            actor.stretch * np.array([speeds[0][0], *(each[1] for each in speeds)]),
            shared,
        )

    def _own_or_alike(self, steps: list[_Step], joins: tuple[bool, bool], is_level: bool) -> Steps[Passage]:
        """Copies of a character that set off in the same way in the open share that too."""
        if joins[0] or not is_level or any(step.is_bent for step in steps) or not self._has_room():
            return (yield from self._own(steps, joins, is_level and (joins[0] or self._has_room())))
        root, known = steps[0].roots[0], self.troupe.departures
        shape = (self.pose.positions / self.site.puppet.scale - root[:3]) @ about(UP, root[3])
        key = (*((step.name, round(step.seconds, 4)) for step in steps), joins[1])
        if key not in known or np.abs(known[key][0] - shape).max() > _UNBENT:
            passage = yield from self._own(steps, joins, True)
            span = passage.span._replace(tracks=footing.unplaced(passage.span.tracks, root))
            known[key] = shape, passage._replace(span=span, shared={})
        alike = known[key][1]
        return self._passage(steps, alike.span, alike.shared, alike.rows.tolist())

    def _own(self, steps: list[_Step], joins: tuple[bool, bool], is_level: bool) -> Steps[Passage]:
        """Make Steps that are this character's alone."""
        puppet, troupe = self.site.puppet, self.troupe
        yield (progress := Progress("Placing the behaviours", 0.4))
        parts, counts = yield from self._fitted(steps, joins, is_level, progress)
        yield progress
        tracks = Tracks(np.vstack([parts[0].values, *(part.values[1:] for part in parts[1:])]), 4)
        slowness = np.repeat(
            [step.seconds * RATE / count for step, count in zip(steps, counts, strict=True)], counts
        )
        crawls, settled = np.repeat([step.kind == "crawl" for step in steps], counts), 0
        waiting = 0 if joins[0] else round(self.departure * RATE)
        if not joins[0]:
            tracks = eased_in(
                puppet, Tracks(np.pad(tracks.values, ((waiting, 0), (0, 0)), "edge"), 4), self._lead_in
            )
            settled = round((self._lead_in + 0.1) * RATE)
        span = Span(tracks, np.r_[np.ones(waiting + 1), slowness], settled)
        if is_level:
            span = polish.calmed(puppet, span, troupe.fps)
        else:
            crawls = np.pad(crawls, (waiting + 1, 0))
            span = yield from polish.corrected(
                troupe.hull, puppet, span, troupe.fps, crawls, self._touching, not joins[1]
            )
        return self._passage(steps, span, None, [0, *(waiting + np.cumsum(counts)).tolist()])

    def _has_room(self) -> bool:
        """Tell whether the character starts upright, with nothing but the floor within its reach."""
        puppet, floor = self.site.puppet, self.stand.place[2]
        heights = puppet.start.positions[[leg.end for leg in puppet.legs], 2] / puppet.scale - floor
        is_flat = np.abs(heights - [leg.foot.ankle[2] for leg in puppet.legs]).max() < 0.01
        radius = self.troupe.actor.extent
        centre = np.append(self.stand.place[:2], floor + radius + 0.01)
        is_upright = (
            puppet.start.positions[puppet.legs[0].upper, 2] / puppet.scale - floor
            > 0.85 * self.site.carriage.hip_height
        )
        return bool(is_flat and is_upright and self.site.scenery.clear(centre, centre + 0.3 * UP, radius))

    def _fitted(
        self, steps: list[_Step], joins: tuple[bool, bool], is_level: bool, progress: Progress
    ) -> Steps[tuple[list[Tracks], list[int]]]:
        """Return the parts on foot and on all fours, each ending as the next begins, and each Step's rows."""
        parts, counts, actor = list[Tracks](), list[int](), self.troupe.actor
        prints: tuple[Footprint, ...] | None = None if joins[0] else self.stand.prints
        groups = [list(group) for _, group in groupby(steps, lambda step: step.kind == "crawl")]
        for number, own in enumerate(groups):
            yield progress
            ends = joins[0] and not number, joins[1] and number == len(groups) - 1
            if own[0].kind == "crawl":
                tracks, prints = self._crawl(own, prints, ends[1])
                shares = np.cumsum([0, *(step.seconds for step in own)])
                counts += np.diff(np.rint(shares / shares[-1] * (len(tracks) - 1))).astype(int).tolist()
            else:
                stocks = [actor.stock(step.name, step.repeats) for step in own]
                columns = [
                    (self._placed(step, stock).values, step.roots, stock.down.T, stock.low)
                    for step, stock in zip(own, stocks, strict=True)
                ]
                values, roots, down, low = (
                    np.concatenate([each[0], *(rest[1:] for rest in each[1:])])
                    for each in zip(*columns, strict=True)
                )
                run = Run(Tracks(values, 4), roots, down.T, low, prints, ends)
                if is_level:
                    tracks = on_the_level(self.site, run)
                else:
                    tracks, prints = on_the_ground(
                        self.site, run, actor.stature.hurdle / actor.puppet.scale + 0.05
                    )
                counts += [len(stock.tracks) - 1 for stock in stocks]
            if parts:
                _lead_from(parts[-1], tracks)
            parts.append(tracks)
        return parts, counts

    def _crawl(
        self, steps: list[_Step], prints: tuple[Footprint, ...] | None, is_joined: bool
    ) -> tuple[Tracks, tuple[Footprint, ...]]:
        roots = np.vstack([step.roots for step in steps])
        distances, places = evenly(roots[:, :3])
        crawl = Crawl(self.site, Lane(distances, places, np.full(len(places), CRAWLING)))
        start, end = (self._stand_at(root) for root in roots[[0, -1]])
        if prints:
            start = Stand(prints, start.heading)
        if not is_joined:
            end = (crawl.stand_at(float(distances[-1])) or end).turned_to(end.heading)._replace(crouch=0.0)
        return crawl.perform(0.0, float(distances[-1]), start, end).tracks, end.prints

    def _stand_at(self, root: Floats) -> Stand:
        turn = about(UP, root[3])
        prints = (
            Footprint(root[:3] + turn @ each.place, each.yaw + root[3], each.slope)
            for each in self.troupe.actor.stand.prints
        )
        return Stand(tuple(prints), float(root[3]))


def _lead_from(before: Tracks, tracks: Tracks) -> None:
    """Ease away the small difference between two ways of standing on the same footprints."""
    weights = ease(np.arange(len(tracks)), 0.4 * RATE, 0)[:, None]
    tracks.trunk[:] += weights * (before.trunk[-1] - tracks.trunk[0])
    for limb in range(tracks.limb_count):
        for channels in (tr.REST, slice(tr.SWIVEL, tr.SWIVEL + 1)):
            tracks.limb(limb)[:, channels] += weights * (
                before.limb(limb)[-1, channels] - tracks.limb(limb)[0, channels]
            )
