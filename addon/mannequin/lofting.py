"""Closed all-quad surfaces, lofted through tables of cross-sections."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .skeleton import Floats, unit

Indices = NDArray[np.int64]


class Section(NamedTuple):
    """One cross-section, in metres in the loft's frame."""

    along: float
    half_width: float
    front: float
    """Where the outline crosses the front axis; `back` is the opposite crossing, usually negative."""
    back: float
    sideways: float = 0.0
    """Offset of the centre along the side axis."""
    squareness: float = 2.0
    """Superellipse exponent: 2 is an ellipse, more is boxier."""
    side_slant: float = 0.0
    """Change of `along` per metre along the side axis; `front_slant` is the same for the front axis."""
    front_slant: float = 0.0


class Frame(NamedTuple):
    """A loft's origin and orthonormal axes, each (3,). Either handedness will do."""

    origin: Floats
    side: Floats
    front: Floats
    along: Floats

    @classmethod
    def facing(cls, origin: Floats, along: Floats, front: Floats, side: Floats) -> Frame:
        """Square `front` to the unit vector `along`; `side` only chooses the sign of the third axis."""
        front = unit(front - along * (front @ along))
        normal = unit(np.cross(front, along))
        return cls(origin, normal if normal @ side > 0 else -normal, front, along)


@dataclass(frozen=True, eq=False)
class Surface:
    """Vertices (V, 3) and quads (F, 4), anticlockwise from outside."""

    vertices: Floats
    faces: Indices


def loft(
    frame: Frame, sections: Sequence[Section], columns: int, steps: int = 1, front_bias: float = 0.0
) -> Surface:
    """Skin `sections`, ordered along the frame, and cap both ends.

    `columns` is a multiple of four, and each span between sections is cut into `steps`.
    `front_bias`, from 0 to below 1, crowds the columns towards the front, for a face.
    """
    table = _refine(np.array(sections, dtype=np.float64), steps)
    along, half_width, front, back, sideways, squareness, side_slant, front_slant = table.T[:, :, None]
    angles = np.linspace(-np.pi, np.pi, columns, endpoint=False)
    angles = angles - front_bias * np.sin(angles)
    sine, cosine = np.sin(angles), np.cos(angles)
    radius = (np.abs(sine) ** squareness + np.abs(cosine) ** squareness) ** (-1.0 / squareness)
    across, depth = half_width * radius * sine, (front - back) / 2 * radius * cosine
    rings = np.stack(
        [sideways + across, (front + back) / 2 + depth, along + side_slant * across + front_slant * depth],
        axis=-1,
    )
    poles = (rings[[0, -1], 0] + rings[[0, -1], columns // 2]) / 2
    axes = np.array([frame.side, frame.front, frame.along])
    faces = _tube_faces(len(rings), columns)
    vertices = frame.origin + np.vstack([rings.reshape(-1, 3), poles]) @ axes
    return Surface(vertices, faces if np.linalg.det(axes) < 0 else faces[:, ::-1])


def ellipsoid(frame: Frame, radii: tuple[float, float, float], columns: int) -> Surface:
    """Return an ellipsoid about the frame's origin, with radii along its side, front and along axes."""
    side, front, along = radii
    latitudes = np.linspace(0.06, 0.94, columns // 2 + 1) * np.pi
    sections = [
        Section(-along * cosine, side * sine, front * sine, -front * sine)
        for sine, cosine in zip(np.sin(latitudes), np.cos(latitudes), strict=True)
    ]
    return loft(frame, sections, columns)


def _refine(table: Floats, steps: int) -> Floats:
    """Cut each span of the (N, K) table into `steps`, on a cubic that never overshoots its rows."""
    spans = np.diff(table, axis=0)
    # Parametrised by the outline's length rather than by `along`, the curve can turn into a flat end.
    lengths = np.hypot(spans[:, 0], np.abs(spans[:, 1:4]).mean(axis=1))[:, None]
    slopes = spans / lengths
    products = slopes[:-1] * slopes[1:]
    inner = np.divide(2 * products, slopes[:-1] + slopes[1:], out=np.zeros_like(products), where=products > 0)
    tangents = np.vstack([slopes[:1], inner, slopes[-1:]])
    t = (np.arange(steps) / steps)[:, None, None]
    rows = (
        table[:-1]
        + spans * t * t * (3 - 2 * t)
        + lengths * t * (1 - t) * (tangents[:-1] * (1 - t) - tangents[1:] * t)
    )
    return np.vstack([rows.transpose(1, 0, 2).reshape(-1, table.shape[1]), table[-1:]])


def _tube_faces(rings: int, columns: int) -> Indices:
    """Join consecutive rings, and fan each end ring to one of the two vertices that follow the rings."""
    here = np.arange(rings * columns, dtype=np.int64).reshape(rings, columns)
    beside = np.roll(here, -1, axis=1)
    walls = np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], axis=-1).reshape(-1, 4)

    def cap(ring: Indices, pole: int) -> Indices:
        return np.column_stack([np.full(columns // 2, pole), ring[::2], ring[1::2], np.roll(ring, -2)[::2]])

    return np.vstack([walls, cap(here[0], here.size)[:, ::-1], cap(here[-1], here.size + 1)])
