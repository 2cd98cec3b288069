"""What a gait is made from: footprints, the steps between them, and a guide for the body above."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from ..arrays import Floats
from ..body import tracks as tr
from ..body.feet import Foot
from ..geometry.lines import interpolated
from ..geometry.rotations import LEFT, UP, about, from_vectors, to_vectors


class Footprint(NamedTuple):
    """Where a sole lies flat. Lengths are an adult's metres."""

    place: Floats  # (3,) of the Foot's origin
    yaw: float
    slope: Floats  # (3,) the ground's tilt, as a rotation vector after the yaw

    def plant(self, channels: Floats, foot: Foot, pitches: Floats) -> None:
        """Fill N rows of a leg's channels with the foot on this print, rolled to (N,) pitches."""
        ankles, channels[:, tr.CURL] = foot.roll(pitches)
        tilt = from_vectors(self.slope)
        channels[:, tr.PLACE] = self.place + ankles @ (about(UP, self.yaw) @ tilt).T
        channels[:, tr.YAW] = self.yaw
        channels[:, tr.TURN] = to_vectors(tilt @ about(LEFT, pitches))


class Stand(NamedTuple):
    """Standing still on both feet, as every way of moving begins and ends."""

    prints: tuple[Footprint, ...]  # one for each leg
    heading: float
    crouch: float = 0.0  # 0 upright, 1 as low as a walk can be

    @property
    def place(self) -> Floats:
        return np.mean([each.place for each in self.prints], axis=0)

    def turned_to(self, heading: float) -> "Stand":
        """Return the same stand, with whole turns added so that its heading is nearest to this one."""
        turns = 2 * np.pi * round((heading - self.heading) / (2 * np.pi))
        prints = tuple(each._replace(yaw=each.yaw + turns) for each in self.prints)
        return Stand(prints, self.heading + turns, self.crouch)


class Relief(NamedTuple):
    """The ground in a foot's way, on a grid that runs from one footprint to the next."""

    corner: Floats  # (3,) of the first cell
    to_cells: Floats  # (3, 2) takes an offset from there to rows across and columns along
    heights: Floats  # (rows, columns)

    def under(self, points: Floats) -> Floats:
        """Return the (...) heights of the ground under (..., 3) points."""
        cells = np.moveaxis((points - self.corner) @ self.to_cells, -1, 0)
        return map_coordinates(self.heights, cells, order=1, mode="nearest")


class Step(NamedTuple):
    leg: int
    to: Footprint
    station: float  # of the Guide
    relief: Relief


@dataclass(frozen=True, eq=False)
class Guide:
    """The line that a body follows, at K stations. A station's unit is one ordinary step."""

    stations: Floats  # (K,) rising
    places: Floats  # (K, 3) on the ground
    headings: Floats  # (K,) without jumps of a whole turn
    crouches: Floats  # (K,) as in a Stand
    tucks: Floats  # (K,) 0 the arms swing freely, 1 they are kept close

    def at(self, stations: Floats) -> "Guide":
        places = interpolated(stations, self.stations, self.places)
        rest = (
            np.interp(stations, self.stations, each) for each in (self.headings, self.crouches, self.tucks)
        )
        return Guide(stations, places, *rest)
