"""Vectors and quaternions for kernels. They are tuples, which stay in registers and allocate nothing."""

import math
from typing import TypeAlias

from ..arrays import Floats
from ..compiled import inlined, subroutine

Vector: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]  # x, y, z, w, as in SciPy

# Taylor coefficients of sin(x) / x and cos(x) in x², the highest first.
_SINC = tuple((-1) ** power / math.factorial(2 * power + 1) for power in range(8, -1, -1))
_COSINE = tuple((-1) ** power / math.factorial(2 * power) for power in range(8, -1, -1))


@subroutine
def load(table: Floats, row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@subroutine
def store(table: Floats, row: int, column: int, v: Vector) -> None:
    table[row, column], table[row, column + 1], table[row, column + 2] = v


@subroutine
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@subroutine
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@subroutine
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@subroutine
def along(origin: Vector, direction: Vector, amount: float) -> Vector:
    return (
        origin[0] + amount * direction[0],
        origin[1] + amount * direction[1],
        origin[2] + amount * direction[2],
    )


@subroutine
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@subroutine
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@subroutine
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@subroutine
def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the rotation b followed by a."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@subroutine
def rotate(q: Quaternion, v: Vector) -> Vector:
    axis = (q[0], q[1], q[2])
    twice = times(cross(axis, v), 2.0)
    return plus(along(v, twice, q[3]), cross(axis, twice))


@inlined
def turn_by(rotation_vector: Vector) -> Quaternion:
    """Up to 4 radians, a series is exact to rounding, and much quicker than root, sine and cosine."""
    squared = dot(rotation_vector, rotation_vector) / 16.0  # of a quarter of the angle
    if squared > 1.0:
        angle = length(rotation_vector) + 1e-300  # in a pack, another lane may not turn at all
        x, y, z = times(rotation_vector, math.sin(0.5 * angle) / angle)
        return x, y, z, math.cos(0.5 * angle)
    sinc, cosine = 0.0, 0.0
    for term in range(len(_SINC)):
        sinc, cosine = sinc * squared + _SINC[term], cosine * squared + _COSINE[term]
    x, y, z = times(rotation_vector, 0.5 * sinc * cosine)
    return x, y, z, 1.0 - 2.0 * squared * sinc * sinc


@subroutine
def turn_between(a: Vector, b: Vector) -> Quaternion:
    """Return the shortest rotation from direction a to direction b, which must not be opposite."""
    axis = cross(a, b)
    w = math.sqrt(dot(a, a) * dot(b, b)) + dot(a, b)
    scale = 1.0 / math.sqrt(dot(axis, axis) + w * w + 1e-300)
    return axis[0] * scale, axis[1] * scale, axis[2] * scale, w * scale
