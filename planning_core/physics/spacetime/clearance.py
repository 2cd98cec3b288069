"""Constraints that keep the skin out of the ground, of hurdles and of itself.

They are made for what comes near in the motion so far, so they are gathered over a few rounds.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ...arrays import Floats, Mask
from ...geometry.rotations import UP, inner, norm
from ...motion.motion import runs
from .constraints import Balls, outside_box
from .frames import Frames
from .ground import SUNK, Ground
from .hurdles import Hurdle
from .problem import Constraint
from .schedule import Schedule
from .self_clearance import SelfClearance

_NEAR, _NEAR_HURDLE = 0.3, 0.35

_ROOM, _ROOM_IN_FLIGHT = 0.012, 0.02
_SLACK, _ROCKING = 0.0015, 0.007  # by which a sole, and a peg, may go into the ground
_HAIR = 1e-4
_SLOPE = 2.5  # of the tent over a hurdle, which pushes upwards where its sides would push back


class Clearance:
    """For one Schedule. Each call of `constraints` keeps what the ones before have found."""

    def __init__(self, ground: Ground, schedule: Schedule, hurdles: Sequence[Hurdle], step: float) -> None:
        self.ground, self.schedule, self.hurdles, self.step = ground, schedule, list(hurdles), step
        self.model, self.probes = ground.performer.model, ground.performer.probes
        self._room = np.zeros(len(self.model.links))  # more, for links whose skin has gone too deep
        self._keys = Frames(self.model, np.array([key.coordinates for key in schedule.keys]))
        self._flights = [(first, last + 1) for first, last in runs(schedule.airborne)]
        self._levels = np.full((schedule.count, len(self.probes.links)), -np.inf)
        self._near, self.own = (
            np.zeros(len(self.probes.links), bool),
            SelfClearance(ground.performer, self._keys),
        )
        self._slack = np.full(len(self.model.links), _SLACK)
        self._slack[[each.link for each in schedule.contacts if len(each.points) == 1]] = _ROCKING
        # How far each link is in time from standing, from 0 to 1.
        samples, self._free = np.arange(schedule.count), np.ones((schedule.count, len(self.model.links)))
        stands = [(each.link, each.first, each.last) for each in schedule.contacts]
        stands += [(link, key.sample, key.sample) for key in schedule.keys for link in key.supports]
        for link, first, last in stands:
            away = np.clip(np.maximum(first - samples, samples - last) * step / 0.15, 0, 1) ** 2
            self._free[:, link] = np.minimum(self._free[:, link], away)

    def constraints(self, coordinates: Floats) -> list[Constraint]:
        points = Frames(self.model, coordinates).points(self.probes.links, self.probes.centres)
        return [
            *self._ground(points, self.model.centre_of_mass(coordinates)),
            *self._hurdles(points),
            *self.own.constraints(coordinates),
        ]

    def widen(self, links: Collection[int]) -> None:
        self._room[list(links)] += _ROOM
        self._slack[list(links)] *= 0.6

    def _rooms(self, room: float) -> Floats:
        """(N, B) the gap that each probe is to keep."""
        rooms = (self._free * (room + self._room) - (1 - self._free) * self._slack)[:, self.probes.links]
        is_bone = (self.probes.centres == self.model.pivots[self.probes.links]).all(1)
        return np.where(is_bone, np.maximum(rooms, 0), rooms)

    def _chosen(self, chosen: Mask) -> Balls:
        return Balls(*(each[chosen] for each in self.probes))

    def _ground(self, points: Floats, centres: Floats) -> list[Constraint]:
        # What has sunk in is looked at from as high as the ground that it has left or is going to.
        tops = np.full(len(points), -np.inf)
        for each in self.schedule.contacts:
            own = tops[each.first : each.last + 1]
            own[:] = np.maximum(own, each.places[:, 2].max())
        for first, last in self._flights:
            tops[first + 1 : last] = min(tops[first], tops[last])
        starts = points.copy()
        starts[..., 2] = np.maximum(points[..., 2], tops[:, None])
        heights, normals = self.ground.under(starts + SUNK * UP)
        heights[heights > centres[:, 2:]] = -np.inf  # that is a roof, into which the guess has risen
        self._near |= (points[..., 2] - heights < _NEAR).any(0)
        if not self._near.any():
            return []
        # On a slope the ground is its plane, and on level ground the highest that was ever below.
        is_level = (normals[..., 2] > 0.9999) | np.isinf(heights)
        self._levels = np.where(is_level, np.maximum(self._levels, heights), -np.inf)
        feet = np.concatenate([points[..., :2], np.where(is_level, 0, heights)[..., None]], axis=-1)
        levels = np.where(is_level, self._levels, inner(feet, normals))
        normals = np.where(is_level[..., None], UP, normals)
        # A key pose may be nearer than that, or a little way in.
        rooms, samples = self._rooms(_ROOM), np.array([key.sample for key in self.schedule.keys])
        posed = self._keys.points(self.probes.links, self.probes.centres)
        gaps = posed[..., 2] - self.ground.under(posed + SUNK * UP)[0] - _HAIR

        after = np.searchsorted(samples, np.arange(len(points)))
        least = np.minimum(gaps[after], gaps[np.maximum(after - 1, 0)])
        rooms = np.minimum(
            rooms, least + np.maximum(rooms, 0) * np.r_[False, self.schedule.airborne][:, None]
        )
        balls, upward = self._chosen(self._near), normals[:, self._near]

        def measure(frames: Frames) -> Floats:
            return inner(frames.points(balls.links, balls.centres), upward)

        return [Constraint("the ground", np.arange(len(points)), measure, (levels + rooms)[:, self._near])]

    def _hurdles(self, points: Floats) -> list[Constraint]:
        found = []
        for hurdle in self.hurdles:
            near = (hurdle.aside(points) < _NEAR_HURDLE) & (points[..., 2] < hurdle.top + 2 * _NEAR_HURDLE)
            if not near.any():
                continue
            chosen, rooms = np.asarray(near.any(0)), self._rooms(_ROOM_IN_FLIGHT)
            balls, samples = self._chosen(chosen), np.arange(1, len(points))
            box = outside_box(hurdle.name, samples, balls, hurdle.centre, hurdle.axes, hurdle.halves)
            found.append(box._replace(low=rooms[1:, chosen]))
            for first, last in self._flights if hurdle.is_over else ():
                if near[first : last + 1].any() and last > first + 1:
                    found.append(
                        self._tent(
                            hurdle,
                            points[first : last + 1, chosen],
                            balls,
                            first,
                            rooms[first + 1 : last, chosen],
                        )
                    )
        return found

    def _tent(self, hurdle: Hurdle, points: Floats, balls: Balls, first: int, rooms: Floats) -> Constraint:
        """`points` (S, B, 3) run from the take-off to the landing."""
        ends = points[[0, -1]]
        asides, depths = hurdle.aside(ends), hurdle.top - ends[..., 2]
        # Its ridge is as wide as half a step, so that no point passes through it between two samples.
        ridge = 0.5 * norm(np.diff(points.mean(1)[:, :2], axis=0)).mean() + 0.03
        ridge = min(ridge, 0.5 * asides[depths > _ROOM].min(initial=np.inf))
        slope = max(_SLOPE, 1.5 * (depths / np.maximum(asides - ridge, 0.02)).max())

        def measure(frames: Frames) -> Floats:
            places = frames.points(balls.links, balls.centres)
            beyond = np.maximum(hurdle.aside(places) - ridge, 0)
            return places[..., 2] + slope * (np.hypot(beyond, 0.02) - 0.02)

        return Constraint(hurdle.name, first + np.arange(1, len(points) - 1), measure, hurdle.top + rooms)
