"""Find where a Clip collides: with the scene, with what moves in it, and with itself."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.shell import Part
from ..geometry.pairs import pair_gaps
from ..geometry.rigid import all_placed, inverted, placed
from ..geometry.rotations import inner, norm
from ..geometry.stage import Mover, Passes, Stage, View
from ..motion.verification import pierced_bones, poses_at_once, skin_depths
from .clip import Clip, between, joint_frames
from .figure import Figure, limb_of, planted_feet
from .overlaps import Overlaps

# In an adult's metres, and seconds.
_DEPTH, _SELF_DEPTH, _SOLE_DEPTH = 0.003, 0.02, 0.05
_RESTING_DEPTHS = {"pelvis": 0.02, "thigh": 0.02, "torso": 0.02}  # as on a seat
_TOUCH_DEPTH, _RESTING_SPEED = 0.0095, 0.12
_STEP, _BEYOND_CAPSULES = 0.004, 0.02
_SAME_COLLISION = 0.15
_ROWS_AT_ONCE = 240


@dataclass(frozen=True, eq=False)
class Collision:
    """One limb in one thing, for a stretch of a Clip's rows."""

    limb: Part
    part: str  # that goes deepest, or the quoted name of what it holds
    obstacle: str  # a name, or a part of the body
    is_own: bool  # whether that is the body
    first: int
    last: int
    worst: float  # the fractional row in which it is deepest
    depth: float
    point: Floats
    segments: frozenset[int]  # of the Figure
    reason: str = ""  # why it is not mended

    def __str__(self) -> str:
        return f"{self.part} hits " + (f"the {self.obstacle}" if self.is_own else f'"{self.obstacle}"')

    def overlaps(self, other: "Collision", slack: int = 0) -> bool:
        return self.first <= other.last + slack and other.first <= self.last + slack

    def is_like(self, other: "Collision", slack: int = 0) -> bool:
        return (self.limb, self.obstacle) == (other.limb, other.obstacle) and self.overlaps(other, slack)


class _Hit(NamedTuple):
    place: float  # a fractional row
    segment: int
    obstacle: str
    depth: float
    point: Floats
    speed: float = np.inf  # against the obstacle
    is_own: bool = False


class Scanner:
    """Scans a Clip, and changed versions of it in which the same feet are planted.

    Attributes:
        planted: (T, 2) which feet are.
    """

    def __init__(
        self, clip: Clip, stage: Stage, self_collisions: bool = True, touching: Collection[int] = ()
    ) -> None:
        """The `touching` joints may press on things, however fast."""
        self.figure, self.stage, self.self_collisions = Figure(clip), stage, self_collisions
        self.planted, self._grounds = planted_feet(clip, stage)
        self._touching, self._scale, self._overlaps = touching, clip.body.scale, Overlaps(self.figure)

    def scan(
        self, clip: Clip, first: int = 0, last: int | None = None, only: Mask | None = None
    ) -> list[Collision]:
        """Return the collisions in some rows, in order: of all the Figure's segments, or `only` some."""
        return self.gather(clip, [hit for hits in self.hits(clip, first, last, only) for hit in hits])

    def hits(
        self, clip: Clip, first: int = 0, last: int | None = None, only: Mask | None = None
    ) -> Iterator[list[_Hit]]:
        """Yield what `gather` needs, in portions that each take little time."""
        figure, last = self.figure, len(clip) - 1 if last is None else last
        for begin in range(first, max(last, first + 1), _ROWS_AT_ONCE):
            rows = np.arange(begin, min(begin + _ROWS_AT_ONCE, last) + 1)
            ends, present = figure.ends(clip, rows), figure.present(clip, rows)
            chosen = present if only is None else present & only
            # A wire of a load may be a hand's breadth from the surface that it stands for.
            limits = chosen * (
                figure.radii + self._scale * _BEYOND_CAPSULES * np.where(figure.loads < 0, 1, 3)
            )
            near = self.stage.sweep(clip.times[rows], ends, limits, 5 * _STEP * self._scale)
            limits = (
                np.where(near.distances < figure.radii + 3 * _STEP * self._scale, figure.radii, 0) * chosen
            )
            close = self.stage.sweep(clip.times[rows], ends, limits, _STEP * self._scale)
            yield list(self._cut(rows, close))
            yield from self._sunk(clip, rows, near, close)
            if self.self_collisions:
                yield list(self._own(clip, rows, ends, present, np.asarray(chosen.any(0))))

    def _cut(self, rows: Ints, close: Passes) -> Iterator[_Hit]:
        """Find obstacles deep in the flesh. They may be too thin, or too fast, to get behind any skin."""
        figure = self.figure
        is_cut = (close.movers >= 0) & (close.distances < 0.5 * figure.cores) & figure.is_flesh
        for row, segment in np.argwhere(is_cut):
            point, layer = close.points[row, segment], close.movers[row, segment]
            if not self._is_ground(rows[row], segment, point):
                obstacle = self.stage.owner(layer, close.triangles[row, segment])
                depth = figure.cores[segment] - close.distances[row, segment]
                yield _Hit(rows[row] + close.shares[row, segment], segment, obstacle, depth, point)

    def _is_ground(self, row: int, segment: int, point: Floats) -> bool:
        """Captured feet sink into any floor a little, and no mending of a leg would lift them."""
        side = self.figure.sides[segment]
        is_low = self.figure.kinds[segment] in ("foot", "shin")
        return is_low and bool(point[2] < self._grounds[row, side] + _SOLE_DEPTH * self._scale)

    def _sunk(self, clip: Clip, rows: Ints, near: Passes, close: Passes) -> Iterator[list[_Hit]]:
        """Look at the skin itself wherever a capsule is near something, and at its closest passes."""
        figure = self.figure
        for joint, load in dict.fromkeys(zip(figure.joints.tolist(), figure.loads.tolist(), strict=True)):
            own = np.flatnonzero((figure.joints == joint) & (figure.loads == load))
            at = np.flatnonzero((near.movers[:, own] >= 0).any(1))
            if not len(at):
                continue
            nearest = own[
                np.where(close.movers >= 0, close.distances - figure.radii, 1)[at][:, own].argmin(1)
            ]
            places = np.union1d(rows[at], rows[at] + close.shares[at, nearest].round(3))
            ends = figure.ends(clip, places.astype(int))[:, own]
            margin = figure.radii[own].max() + 3 * _BEYOND_CAPSULES * self._scale + np.ptp(ends, axis=0).max()
            low, high = ends.min((1, 2)) - margin, ends.max((1, 2)) + margin
            at_once = poses_at_once(clip.body, joint)
            for mover in self.stage.layers:
                some = places[mover.is_near(places / clip.hertz, low, high)]
                for view in _portions(mover.views(some / clip.hertz), at_once) if len(some) else ():
                    hits = []
                    found = (
                        self._skin(clip, joint, some[view.rows], view)
                        if load < 0
                        else self._wires(clip, load, some[view.rows], view)
                    )
                    for index, depth, triangle, point in found:
                        place = some[view.rows[index]]
                        spot = point if view.placements is None else placed(view.placements[index], point)
                        if self._is_ground(int(place), own[0], spot):
                            continue
                        speed = self._speed(clip, joint, place, mover)
                        obstacle = mover.name or view.world.owner(triangle)
                        hits.append(_Hit(place, own[0], obstacle, depth, spot, speed))
                    yield hits

    def _skin(
        self, clip: Clip, joint: int, places: Floats, view: View
    ) -> Iterator[tuple[int, float, int, Floats]]:
        poses, body = between(clip.poses, places), clip.body
        if view.placements is not None:
            poses = poses.moved(inverted(view.placements))
        moments, depths, triangles, points = skin_depths(body, view.world, poses, joint)
        deep = np.flatnonzero(depths > _DEPTH * self._scale)
        for index in {moments[each]: each for each in deep[np.argsort(depths[deep])]}.values():
            yield int(moments[index]), depths[index], triangles[index], points[index]
        moments, _, triangles, points = pierced_bones(body, view.world, poses, True, [joint])
        for moment, triangle, point in zip(moments, triangles, points, strict=True):
            yield moment, 1.1 * _TOUCH_DEPTH * self._scale, triangle, point

    def _wires(
        self, clip: Clip, index: int, places: Floats, view: View
    ) -> Iterator[tuple[int, float, int, Floats]]:
        load = clip.loads[index]
        placements = joint_frames(between(clip.poses, places), load.joint) @ load.grips[places.astype(int)]
        if view.placements is not None:
            placements = inverted(view.placements) @ placements
        for moment in np.flatnonzero(load.prop.fine.crosses(view.world, placements)):
            wires = all_placed(placements[moment], load.prop.fine.segments)
            _, triangles, points = view.world.crossings(wires[:, 0], wires[:, 1])
            wires, points, triangles = (each[triangles >= 0] for each in (wires, points, triangles))
            depths = np.abs(inner(wires - points[:, None], view.world.normals(triangles)[:, None])).min(1)
            if depths.max(initial=0) > _DEPTH * self._scale:
                yield int(moment), depths.max(), triangles[depths.argmax()], points[depths.argmax()]

    def _speed(self, clip: Clip, joint: int, place: float, mover: Mover) -> float:
        rows = min(int(place), len(clip) - 2) + np.arange(2)
        points = clip.poses.positions[rows, joint]
        for view in mover.views(clip.times[rows]):
            if view.placements is not None and len(view.rows) == 2:
                points = placed(inverted(view.placements), points)
        return float(norm(points[1] - points[0])) * clip.hertz

    def _own(self, clip: Clip, rows: Ints, ends: Floats, present: Mask, chosen: Mask) -> Iterator[_Hit]:
        figure = self.figure
        # What is worn, such as a cape or a shield, is not convex, and may be meant to cover a limb.
        is_bare = (figure.is_flesh | (figure.loads >= 0))[figure.pairs].all(1)
        # An upper arm folds into the side of the chest. One that goes through it takes the forearm along.
        is_armpit = (figure.kinds[figure.pairs] == ("upper arm", "torso")).all(1)
        some = np.flatnonzero(chosen[figure.pairs].any(1) & is_bare & ~is_armpit)
        pairs, touch = figure.pairs[some], figure.pair_distances[some]
        limits = (touch - self._scale * _SELF_DEPTH) * present[:, pairs[:, 0]]
        for row, pair, distance in zip(*pair_gaps(ends, pairs, limits), strict=True):
            first, second = pairs[pair]
            if limb_of(figure.parts[first]).kind == "leg" and self.planted[rows[row], figure.sides[first]]:
                first, second = second, first
            depth = self._overlaps.depth(
                clip.poses[rows[row]], first, second, ends[row, first], distance, touch[pair]
            )
            if depth > self._scale * _SELF_DEPTH:
                yield _Hit(
                    rows[row], first, figure.name(second), depth, ends[row, first].mean(0), is_own=True
                )

    def gather(self, clip: Clip, hits: list[_Hit]) -> list[Collision]:
        """Join hits into collisions. What only rests on something is none."""
        figure, groups = self.figure, dict[tuple[Part, str], list[list[_Hit]]]()
        for hit in sorted(hits, key=lambda hit: hit.place):
            runs = groups.setdefault(
                (limb_of(figure.parts[hit.segment]), "" if hit.is_own else hit.obstacle), []
            )
            if not runs or hit.place > runs[-1][-1].place + _SAME_COLLISION * clip.hertz:
                runs.append([])
            runs[-1].append(hit)
        collisions = []
        for (limb, _), runs in groups.items():
            for run in (each for each in runs if not self._rests(each)):
                worst, places = max(run, key=lambda hit: hit.depth), [hit.place for hit in run]
                collisions.append(
                    Collision(
                        limb,
                        figure.name(worst.segment),
                        worst.obstacle,
                        worst.is_own,
                        int(places[0]),
                        int(np.ceil(places[-1])),
                        float(worst.place),
                        float(worst.depth),
                        worst.point,
                        frozenset(int(hit.segment) for hit in run),
                    )
                )
        return sorted(collisions, key=lambda each: (each.first, each.limb))

    def _rests(self, run: list[_Hit]) -> bool:
        figure = self.figure
        if any(
            hit.depth > self._scale * _RESTING_DEPTHS.get(figure.kinds[hit.segment], _TOUCH_DEPTH)
            or hit.is_own
            or (figure.loads[hit.segment] >= 0 and hit.depth > 1.5 * _DEPTH * self._scale)
            for hit in run
        ):
            return False
        speeds = [0.0 if figure.joints[hit.segment] in self._touching else hit.speed for hit in run]
        return bool(np.median(speeds) < _RESTING_SPEED * self._scale)


def _portions(views: Iterable[View], most: int) -> Iterator[View]:
    """Cut views into such as have at most so many rows."""
    for rows, world, placements in views:
        for first in range(0, len(rows), most):
            some = slice(first, first + most)
            yield View(rows[some], world, None if placements is None else placements[some])
