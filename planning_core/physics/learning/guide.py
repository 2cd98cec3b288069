"""Tell an animal where to look and when to go. All is in the Model's units."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, cross, facing, norm
from .herd import TICK
from .trials import EASING

SETTLING = 0.6  # seconds in which it gets from its pose to its stance, and in which it comes to rest
_LOOKING_AHEAD = 3.0
_THERE, _LEFT_BEHIND = 0.3, 0.8  # it stops this near to a target, and sets off when that is so much farther
_TIGHTEST, _WIDENING = 1.2, 0.1  # the radius of its turn, and how fast that estimate grows while it fails
_PATIENCE = 25.0  # seconds without getting nearer


class Errand(NamedTuple):
    """Where to go, and for how long."""

    seconds: float  # at most
    track: Floats | None  # (K, 3) a target at each tick, until it stays put; None for straight ahead
    berth: float = 0.0  # how far its middle must keep from the target
    ends_there: bool = False


class Guide:
    """Leads one animal through an Errand, tick by tick.

    Attributes:
        wish: From 0 for standing to 1 for its full gait. It changes gradually.
        closest: How near it has been to its target, beyond its berth.
    """

    def __init__(self, errand: Errand, origin: Floats, ahead: Floats, speed: float, room: float) -> None:
        """Without a target, it goes `ahead` from the `origin`, but no farther than it has `room` for."""
        self._room = room
        self._errand, self._origin, self._ahead, self._speed = errand, origin, ahead, speed
        self.wish, self.closest, self.is_there, self.is_done = 0.0, np.inf, False, False
        self._idle, self._stalled = 0.0, 0.0

    def bearing(self, tick: int, here: Floats, heading: float) -> float:
        """Take in where it is, and return the direction in which it is to go, from +X."""
        errand = self._errand
        if errand.track is None:
            along = (here - self._origin) @ self._ahead
            way = self._origin + (along + _LOOKING_AHEAD) * self._ahead - here
            self.is_there |= bool(along + self._braking > self._room)
        else:
            way = self._way_to(errand.track[min(tick, len(errand.track) - 1)] - here, heading)
            self._stalled *= tick >= len(errand.track)
            is_over = self._stalled > _PATIENCE or (self.is_there and self._idle > SETTLING)
            self.is_done = errand.ends_there and is_over and tick >= len(errand.track)
        goes = SETTLING <= tick * TICK < errand.seconds - EASING - SETTLING / 2 and not self.is_there
        self.wish = float(np.clip(self.wish + (2 * goes - 1) * TICK / EASING, 0, 1))
        self._idle = (self._idle + TICK) * (self.wish == 0)
        return float(np.arctan2(way[1], way[0]))

    @property
    def _braking(self) -> float:
        return 0.6 * EASING * self._speed * self.wish

    def _way_to(self, way: Floats, heading: float) -> Floats:
        berth = self._errand.berth
        gap = max(float(norm(way[:2])) - berth, 0.0)
        braking = max(self._braking, 0.05 if berth else _THERE)
        self.is_there = gap < (max(braking, _THERE + _LEFT_BEHIND) if self.is_there else braking)
        self._stalled = 0.0 if gap < self.closest - 0.01 or self.is_there else self._stalled + TICK
        self.closest = min(self.closest, gap)
        # It would circle for ever round a target inside its turn, so it first walks on.
        ahead, radius = facing(heading), _TIGHTEST + _WIDENING * self._stalled
        inwards = cross(UP, ahead) * np.sign(cross(ahead, way)[2])
        return ahead if norm((way - radius * inwards)[:2]) < radius - berth - _THERE else way
