"""What the ways of moving have in common: a link that one offers, and the piece of motion that it makes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.tracks import Tracks
from ..motion.footprints import Stand
from ..motion.motion import Motion


@dataclass(frozen=True, eq=False)
class Link:
    """A way between two places of a Terrain, off the ground. It is a promise that contacts may not keep."""

    places: tuple[int, int]
    points: Floats  # (2, 3) of those places
    cost: float  # in metres of level walking

    def is_like(self, other: "Link") -> bool:
        return type(self) is type(other) and bool(np.abs(self.points - other.points).max() < 0.3)


class Piece(NamedTuple):
    """A stretch of motion at RATE, from standing to standing."""

    mode: str
    tracks: Tracks
    start: Stand
    end: Stand
    link: Link | None = None
    # A leap obeys forces, so it is played as it is, on the scene's frames. The tracks are only its ends.
    leap: Motion | None = None

    def backwards(self) -> "Piece":
        return self._replace(tracks=self.tracks[::-1], start=self.end, end=self.start)


class StuckError(Exception):
    """The body cannot do what the route asks at a place, so that another way must be tried."""

    def __init__(
        self, point: Floats, cause: str, stage: str = "contacts", blocker: str | None = None
    ) -> None:
        super().__init__(cause)
        self.point, self.stage, self.blocker = point, stage, blocker
        self.link: Link | None = None  # on which it happened

    def is_like(self, other: "StuckError") -> bool:
        if self.link and other.link:
            return self.link.is_like(other.link)
        return self.link is other.link and bool(np.abs(self.point - other.point).max() < 0.7)
