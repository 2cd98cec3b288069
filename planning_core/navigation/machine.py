"""The behaviour state machine, as the search sees it: where each move goes, and what it gets past.

Lengths and times are those of the standard figure, whose legs are STANDARD_LEG long. A move starts at the
origin, facing +X.
"""

import functools
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints

STANDARD_LEG = 0.85  # metres from hip to ankle
STAND = 0  # the gait in which every route begins and ends

# What a place asks of whoever is on it, as bits. A probe gets past if it has every one of them.
JUMP = 1  # a gap, or something low
DUCK = 2
CRAWL = 4
STAIRS = 8  # short steps
NARROW = 16  # so near a wall or an edge that nobody runs or swerves there
BLOCKED = 128  # no probe has this


class Move(NamedTuple):
    """An edge of the state machine."""

    name: str
    source: int  # the gait that it follows
    target: int  # and the one that it ends in
    seconds: float
    cost: float  # in metres of plain walking; above 0
    end: Floats  # (3,) x, y and yaw
    probes: Floats  # (K, 3) x, y and seconds of the points that are tested, at most 10 cm and 0.2 s apart
    abilities: Ints  # (K,) bits
    bends: bool = True  # whether it may be warped to meet a goal


@dataclass(frozen=True, eq=False)
class Machine:
    gaits: tuple[str, ...]  # STAND comes first
    moves: tuple[Move, ...]  # the one that goes from STAND to STAND and nowhere is the wait

    @functools.cached_property
    def digest(self) -> str:
        """Differs between machines that a search could tell apart."""
        digest = hashlib.sha256()
        for move in self.moves:
            numbers = np.r_[move[1:5], move.end, move.probes.ravel(), move.abilities, move.bends]
            digest.update((numbers.round(4) + 0.0).tobytes())
        return digest.hexdigest()[:24]
