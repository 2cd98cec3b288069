"""A World measured in a character's own units, so that one set of thresholds serves every size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .rays import first_hits
from .rotations import UP, inner
from .world import Nearest, World


class Hits(NamedTuple):
    """Where rays end. All arrays have the rays' leading shape."""

    found: Mask
    points: Floats  # the ray's own end where nothing was found
    normals: Floats  # facing the ray's start
    triangles: Ints


@dataclass(frozen=True, eq=False)
class Scenery:
    """Lengths are an adult's metres: the World's, divided by `scale`. Arguments broadcast."""

    world: World
    scale: float

    def corners(self, obstacle: str) -> Floats:
        """Return the (V, 3) corners of the named obstacle's triangles."""
        return self.world.corners(obstacle) / self.scale

    def nearest(self, starts: Floats, ends: Floats, limits: Floats | float) -> Nearest:
        starts, ends = np.broadcast_arrays(starts, ends)
        shape, scale = starts.shape[:-1], self.scale
        found = self.world.nearest(
            scale * starts, scale * ends.reshape(-1, 3), scale * np.broadcast_to(limits, shape).ravel()
        )
        return Nearest(
            found.distances.reshape(shape) / scale,
            found.triangles.reshape(shape),
            found.points.reshape(*shape, 3) / scale,
        )

    def clear(self, starts: Floats, ends: Floats, radii: Floats | float) -> Mask:
        """Tell which capsules touch nothing."""
        return self.nearest(starts, ends, radii).triangles < 0

    def cast(self, starts: Floats, ends: Floats) -> Hits:
        """Find the first surface on the way from each start to its end."""
        starts, ends = np.broadcast_arrays(starts, ends)
        segments = self.scale * np.concatenate([starts, ends], axis=-1).reshape(-1, 6)
        rows: Ints = np.empty(len(segments), np.int64)
        fractions = np.empty(len(segments))
        first_hits(self.world.tree, segments, rows, fractions)
        rows, spans = rows.reshape(starts.shape[:-1]), ends - starts
        found, normals = rows >= 0, np.zeros(spans.shape)
        normals[found] = self.world.normals(rows[found])
        normals *= np.where(inner(normals, spans) > 0, -1, 1)[..., None]
        return Hits(found, starts + fractions.reshape(*rows.shape, 1) * spans, normals, rows)

    def ground(self, points: Floats, above: Floats | float, below: Floats | float) -> Hits:
        """Find the highest surface from so far above each point to so far below it."""
        return self.cast(points + np.multiply.outer(above, UP), points - np.multiply.outer(below, UP))
