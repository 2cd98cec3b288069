"""The records that the kernels of the searches share."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import subroutine

Record: TypeAlias = Any  # one element of a structured array
Records: TypeAlias = Any
# A yaw's cosine and sine times the size, and a bend's x and y.
Frame: TypeAlias = tuple[float, float, float, float]

# Numba's own `int` keeps a narrow type, for which it would compile a subroutine once more.
as_int = cast("Callable[[Any], int]", np.int64)


def layout(**fields: str) -> np.dtype:
    """Make the type of a record from names, listed by their NumPy type."""
    return np.dtype([(name, code) for code, names in fields.items() for name in names.split()], align=True)


# `give` is how far its end may be bent, and `first` and `last` bound its probes.
MOVE = layout(f8="x y yaw seconds cost give", i4="first last target number", b1="waits jumps")
# `eased` is the share of a bend that applies. A probe stands for the time from `since` to `until`. The first
# of a `group` has the number of those within `spread` of its `middle` one, however the move is bent.
PROBE = layout(f8="x y eased", f4="since until spread", u1="lacks group middle")
# A junction, with the move that led to it and the cost so far. `place` is how far it is along the coarse way,
# or in A* its place in the heap.
STEP = layout(f8="x y yaw time cost", i4="parent place", i2="move gait waits jumped")
# A disc that goes straight from (x, y) at `since` until `until`.
DISC = layout(f8="since until x y vx vy radius", i8="owner")
# `rate` is the least cost of a World's metre, `left` and `low` the Ground's origin, `density` its cells to a
# metre. Traffic is hashed in squares of that `side`, rests from `calm_from`, and keeps off the goal from
# `free_from`. `blocker` is the owner that was last in the way.
TRIP = layout(
    f8="start_x start_y goal_x goal_y heading size slowness radius rate left low density "
    "side calm_from free_from",
    i8="blocker",
    b1="oriented busy",
)


class Setting(NamedTuple):
    """One Query, as kernels read it."""

    trip: Records  # (1,) TRIP
    moves: Records  # MOVE, sorted by their source
    firsts: Ints  # (gaits + 1,) bounds the moves that follow each gait
    probes: Records
    needs: Ints
    discs: Records
    heads: Ints  # the first link of each bucket of space and time, or -1
    links: Ints  # (L, 2) a disc, and the next link
    leeway: Floats  # (owners, 3) by which discs shrink anywhere, near the start and near the goal


@subroutine
def wrapped(angle: float) -> float:
    return angle - (2 * math.pi) * np.floor(angle / (2 * math.pi) + 0.5)


@subroutine
def frame_of(trip: Record, at: Record) -> Frame:
    return trip.size * math.cos(at.yaw), trip.size * math.sin(at.yaw), 0.0, 0.0


@subroutine
def advance(trip: Record, move: Record, at: Record, frame: Frame, to: Record) -> None:
    """Write the junction at which a move ends, all but the move's number."""
    to.x = at.x + frame[0] * move.x - frame[1] * move.y + frame[2]
    to.y = at.y + frame[1] * move.x + frame[0] * move.y + frame[3]
    to.yaw = at.yaw + move.yaw
    to.time = at.time + trip.slowness * move.seconds
    to.cost = at.cost + move.cost
    to.gait = move.target
