"""What users say about holds: add one, forbid some, or change what they are good for. Loads nothing heavy."""

from typing import NamedTuple

from ..arrays import Floats

FEET, HANDS = 1, 2
# Stored in files, so they never change. Load-bearing ground also takes the palms of someone crawling.
USES = {"load_bearing": FEET, "pendent": HANDS, "hybrid": FEET | HANDS, "forbidden": 0}


class Mark(NamedTuple):
    """Gives a use to all holds and surfaces of an obstacle, or else to those inside a sphere.

    A sphere with nothing to hold in it adds a hold along its axis.
    """

    use: int
    obstacle: str | None
    centre: Floats  # (3,) in the World's metres
    radius: float
    axis: Floats  # (3,) of unit length
