"""Walks from one footing to another, with or without the prop."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from ..arrays import Floats
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.rigid import all_placed, inverted, level
from ..geometry.rotations import unit, wrapped, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle, World
from ..locomotion.modes import Mover
from ..locomotion.passages import StuckError
from ..locomotion.route import DeadEndError, Router, Stop
from ..locomotion.site import Site
from ..motion.easing import RATE, blurred, ease
from ..motion.gait import usual_speed
from ..progress import Progress, Steps
from .person import Person
from .workers import Bulk, Footing

_ROOM = 0.06  # an adult's metres, from what is not part of the World
_WAYS = unit(np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1.0, 13, axis=0))


class Carry(NamedTuple):
    """A walk with the prop, at RATE."""

    tracks: dict[int, Tracks]  # by worker
    moves: Floats  # (N, 4, 4) take the prop from where it is in the first sample, in the World's metres


class Walker:
    """One person's ways through a region that holds some (K, 3) points of the World."""

    def __init__(
        self, person: Person, points: Floats, rng: np.random.Generator, barriers: Sequence[Obstacle] = ()
    ) -> None:
        """`barriers` are in every way, although they are no part of the World."""
        self.person, self._rng = person, rng
        self._stops = [Stop("", point / person.scale) for point in points]
        self._home = person.home.place / person.scale
        self._router = Router(self._among(barriers) if barriers else person.site, self._home, self._stops)
        self.troubles: list[Floats] = []

    def _among(self, others: Sequence[Obstacle]) -> Site:
        site = copy.copy(self.person.site)
        site.scenery = Scenery(World([*self.person.world.obstacles, *others]), self.person.scale)
        return site

    def distances(self, places: Floats, progress: Progress) -> Steps[Floats]:
        """Return the efforts of walking from home to (N, 3) places, in an adult's level metres."""
        self._router.start = self._home
        return (yield from self._router.potentials(places / self.person.scale, progress))

    def walk(
        self, start: Footing, end: Footing, pace: float, others: Sequence[Obstacle], progress: Progress
    ) -> Steps[Tracks | None]:
        """Return a walk at a share of the usual speed, or None if there is no way."""
        person = self.person
        tracks = yield from self._walk(self._router, start, end, pace, progress)
        if tracks is None or not others:
            return tracks
        # Indexing a large World again is slow, and most walks pass nothing anyway.
        some, hull = tracks[::6], person.hull
        ends = hull.placed(hull.links_in(some), hull.ends[None])[:, hull.radii > 0.03]
        gaps = Scenery(World(others), person.scale).nearest(ends[..., 0, :], ends[..., 1, :], 1.0).distances
        gaps = (gaps - hull.radii[hull.radii > 0.03]).min(1)
        if gaps.min() > min(_ROOM, gaps[0] - 0.02, gaps[-1] - 0.02):
            return tracks
        site, stops = self._among(others), [*self._stops, Stop("", end.place / person.scale)]
        return (
            yield from self._walk(Router(site, start.place / person.scale, stops), start, end, pace, progress)
        )

    def _walk(
        self, router: Router, start: Footing, end: Footing, pace: float, progress: Progress
    ) -> Steps[Tracks | None]:
        assert start.stand
        assert end.stand
        speed, goal = pace * usual_speed(self.person.puppet.leg_length), Stop("", end.stand.place)
        router.start, router.stops = start.stand.place, [goal]
        mover = Mover(router.site, self.person.hull, self._rng, speed, False, self.troubles, progress)
        for _ in range(3):
            try:
                route = yield from router.route(progress)
                pieces = yield from mover.follow(route, start.stand, goal, end.stand)
            except DeadEndError:
                return None
            except StuckError as error:
                self.troubles.append(error.point)
                router.shunned_points.append(error.point)
            else:
                return pieces[0].tracks if pieces else self.person.at_ease(start).repeated(RATE)
        return None


def carried_by(person: Person, tracks: Tracks, start: Footing, end: Footing) -> Carry:
    """Let the prop ride with the chest, steadied a little as arms do."""
    trunk = tracks.trunk
    path = np.column_stack([trunk[:, tr.PLACE] * person.scale, trunk[:, tr.YAW] + trunk[:, tr.TWIST]])
    path = blurred(path - path[0], 0.09)
    change = np.append(end.place - start.place, yaw_of(end.frame[:, 0]) - yaw_of(start.frame[:, 0]))
    change[3] = path[-1, 3] + wrapped(change[3] - path[-1, 3])
    seconds = np.arange(len(path))[:, None] / RATE
    path += ease(seconds, 0.5, 0) * -path[0] + ease(seconds[::-1], 0.5, 0) * (change - path[-1])
    frames = level(yaw_of(start.frame[:, 0]) + path[:, 3], start.place + path[:, :3])
    return Carry({person.number: tracks}, frames @ inverted(start.frame))


def stand_in(name: str, bulk: Bulk, margin: float = 0.0) -> Obstacle:
    """Return the convex hull of some capsules."""
    points = (bulk.ends[:, :, None] + (bulk.radii[:, None, None, None] + margin) * _WAYS).reshape(-1, 3)
    return Obstacle(name, points[ConvexHull(points).simplices])


def striding(person: Person, footing: Footing, share: float) -> Bulk:
    """Return the room that a walk takes, with steps of a share of the usual length."""
    postures, length = person.postures, person.puppet.leg_length
    ends, hips = postures.ends[postures.upright], person.site.carriage.hip_height
    swung = ends.copy()
    swung[..., 0] += (
        share * length * np.interp(hips - ends[..., 2], [0, 0.5 * length, length], [0, 0.27, 0.4])
    )
    ends = np.concatenate([ends, 0.5 * (ends + swung), swung])
    return Bulk(all_placed(footing.frame, person.scale * ends), person.scale * np.tile(postures.radii, 3))
