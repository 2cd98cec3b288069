"""The environment of a route, seen from above. Lengths are the World's metres, and times the task's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .machine import BLOCKED


class Stature(NamedTuple):
    """What a character fits through, and gets over."""

    scale: float  # against an adult, as `Shell.scale`
    radius: float  # by which obstacles are grown
    upright: float  # the headroom that it needs
    ducked: float
    crawling: float
    step: float  # the highest riser
    hurdle: float  # the highest thing that it jumps
    leap: float  # the widest gap


@dataclass(frozen=True, eq=False)
class Ground:
    """Square cells. Obstacles are grown already, so that a character is a point."""

    origin: Floats  # (2,) the lowest corner of cell (0, 0)
    cell: float
    needs: Ints  # (X, Y) uint8, the bits of `machine`. All outside is BLOCKED.
    heights: Floats  # (X, Y) of the ground that is walked on; across a jump, that of its sides
    plain: Floats  # (X, Y) how far round the cell the ground is level to 1 mm, with nothing on it or over it

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """Return the indices of the cells nearest to (..., 2 or 3) points."""
        cells = np.floor((points[..., :2] - self.origin) / self.cell).astype(int)
        return cells[..., 0].clip(0, self.needs.shape[0] - 1), cells[..., 1].clip(0, self.needs.shape[1] - 1)

    def needs_at(self, points: Floats) -> Ints:
        offsets = (points[..., :2] - self.origin) / self.cell
        inside = ((offsets >= 0) & (offsets < self.needs.shape)).all(-1)
        return np.where(inside, self.needs[self.cells(points)], BLOCKED)


class Passer(NamedTuple):
    """Something that moves, covered by M discs. It goes straight between samples, and stays as it ends."""

    name: str
    times: Floats  # (T,) rising
    centres: Floats  # (T, M, 2)
    radii: Floats  # (T, M) not grown by the character; 0 while a disc is not there, or is overhead
    levels: Floats | None = None  # (T, M, 2) the bottom and top of what each covers, if they are known
