"""The Prop: the object that is moved, and how near it comes to the world."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..arrays import Floats, Mask
from ..geometry.rigid import all_placed, placed, shifted
from ..geometry.rotations import UP, cross, inner, norm, unit
from ..geometry.sampling import spread_out
from ..geometry.world import Obstacle, World

# For a guess at a mass: kilograms per cubic metre of a solid thing, and per square metre of a hollow one.
_DENSITY, _SHELL = 600.0, 3.5
_ROUGH_WIRES, _FINE_WIRES, _BUNDLE = 500, 4000, 16
_COARSE_WIRES, _WIRES_PER_METRE = (48, 130), 300  # the fewest and the most; of its radius
_ABOVE, _BELOW = 0.012, 0.006  # metres round a prop's underside in which a support counts


class Gaps(NamedTuple):
    """How near a prop is to the world in N placements."""

    distances: Floats  # (N,) 0 where it passes through a surface, and the limit where nothing is nearer
    triangles: Floats  # (N,) rows of the World's tree, or -1
    points: Floats  # (N, 3) on those


class Wires:
    """Segments on a surface, in bundles that each lie in a sphere, so that far ones are passed over."""

    def __init__(self, segments: Floats) -> None:
        middles = segments.mean(1)
        seeds = middles[spread_out(middles, len(segments) // _BUNDLE + 1)]
        self.segments, self._bundles = segments, KDTree(seeds).query(middles)[1]
        self._centres, self._radii = seeds, np.zeros(len(seeds))
        np.maximum.at(self._radii, self._bundles, norm(segments - seeds[self._bundles, None]).max(1))

    def gaps(self, world: World, placements: Floats, limits: Floats | float) -> Gaps:
        count, limits = len(placements), np.broadcast_to(limits, len(placements))
        centres = all_placed(placements, self._centres).reshape(-1, 3)
        near = world.nearest(centres, centres, (self._radii + limits[:, None]).ravel())
        distances = near.distances.reshape(count, len(self._centres))
        # A centre lies on the surface, so no bundle matters that cannot be nearer than the nearest centre.
        bounds = np.minimum(limits, distances.min(1) + 1e-9)
        rows, wires = np.nonzero((distances - self._radii < bounds[:, None] - 1e-12)[:, self._bundles])
        ends = placed(placements[rows, None], self.segments[wires])
        hits = world.nearest(ends[:, 0], ends[:, 1], bounds[rows])
        found = np.flatnonzero(hits.triangles >= 0)
        found = found[np.argsort(-hits.distances[found])]  # the nearest is written last
        gaps = Gaps(limits.astype(float), np.full(count, -1), np.zeros((count, 3)))
        for column, values in zip(gaps, hits, strict=True):
            column[rows[found]] = values[found]
        return gaps

    def first_blocker(self, world: World, placements: Floats) -> tuple[int, str] | None:
        """Return the first placement in which a wire passes through a surface, and the name of that."""
        hits = self.gaps(world, placements, 1e-7).triangles
        rows = np.flatnonzero(hits >= 0)
        return (int(rows[0]), world.owner(hits[rows[0]])) if len(rows) else None

    def crosses(self, world: World, placements: Floats) -> Mask:
        crossing: Mask = self.gaps(world, placements, 1e-7).triangles >= 0
        return crossing


class Prop:
    """A rigid object, in the World's metres. Its own frame is that of the object, without scale.

    Attributes:
        start: (4, 4) its placement.
        surface: Its triangles in its own frame.
        centre: (3,) of mass, in its own frame.
        radius: Of a sphere about that which holds all of it.
        mass: In kilograms, if the scene says so.
        handle: The only part by which it may be taken, if there is such a one. One hand does for that.
    """

    handle: "Prop | None" = None

    def __init__(self, name: str, triangles: Floats, start: Floats, mass: float | None = None) -> None:
        self.name, self.start, self.mass = name, start, mass
        self.surface = World([Obstacle(name, triangles)])
        crosses = cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self.triangles, self.areas = triangles, 0.5 * norm(crosses) + 1e-30
        middles = triangles.mean(1)
        self.centre = self.areas @ middles / self.areas.sum()
        volumes = inner(middles - self.centre, crosses) / 6
        self.guessed_mass = _SHELL * float(self.areas.sum())
        if (
            norm(crosses.sum(0)) < 1e-3 * self.areas.sum()
            and abs(volumes.sum()) > 0.1 * abs(volumes).sum() > 0
        ):
            self.centre = self.centre + 0.75 * volumes @ (middles - self.centre) / volumes.sum()
            self.guessed_mass = min(self.guessed_mass, _DENSITY * abs(float(volumes.sum())))
        self.radius = float(norm(triangles - self.centre).max())

    @functools.cached_property
    def coarse(self) -> Floats:
        """(W, 2, 3) a few edges, for following it through many moments."""
        return self._wires(int(np.clip(_WIRES_PER_METRE * self.radius, *_COARSE_WIRES)))

    @functools.cached_property
    def rough(self) -> Wires:
        """For choosing among many placements."""
        return Wires(self._wires(_ROUGH_WIRES))

    @functools.cached_property
    def fine(self) -> Wires:
        return Wires(self._wires(_FINE_WIRES))

    @functools.cached_property
    def hull(self) -> ConvexHull:
        points = np.unique(self.fine.segments.reshape(-1, 3), axis=0)
        # Qhull needs four, which a needle or a small triangle lacks. It joggles repeated ones apart.
        return ConvexHull(np.resize(points, (max(len(points), 4), 3)), qhull_options="QJ")

    @property
    def corners(self) -> Floats:
        """(K, 3) of its convex hull."""
        return self.hull.points[self.hull.vertices]

    @functools.cached_property
    def outline(self) -> Floats:
        """(K, 3) enough of its corners to tell how far it extends in any direction."""
        return self.corners[spread_out(self.corners, 200)]

    @functools.cached_property
    def extremes(self) -> Floats:
        """(K, 3) a few of its corners, far apart."""
        return self.corners[spread_out(self.corners, 8)]

    def _wires(self, most: int) -> Floats:
        """Return (W, 2, 3) edges. Large faces are split, and a dense mesh's corners are merged."""
        triangles = self.triangles
        longest = max(2.2 * np.sqrt(3 * self.areas.sum() / most), 0.02)
        for _ in range(12):
            lengths = norm(np.roll(triangles, -1, axis=1) - triangles)
            # Something could poke through a broad face between its edges, but not through a sliver.
            heights = norm(cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
            broad = (lengths.max(1) > longest) & (heights > 0.3 * longest * lengths.max(1))
            if not broad.any():
                break
            order = (lengths[broad].argmax(1)[:, None] + np.arange(3)) % 3
            a, b, c = np.take_along_axis(triangles[broad], order[..., None], axis=1).swapaxes(0, 1)
            halves = [np.stack(each, axis=1) for each in ((a, (a + b) / 2, c), ((a + b) / 2, b, c))]
            triangles = np.concatenate([triangles[~broad], *halves])
        points, cell = triangles.reshape(-1, 3), 1e-4 * self.radius
        order = np.argsort(-norm(points - self.centre))  # the outermost corner in a cell stands for it
        while True:
            cells = ((points[order] - points.min(0)) / cell).astype(np.int64) @ [1, 2**20, 2**40]
            firsts, groups = np.unique(cells, return_index=True, return_inverse=True)[1:]
            merged = np.empty(len(points), np.int64)
            merged[order] = order[firsts][groups]
            edges = np.sort(merged.reshape(-1, 3)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
            keys = np.unique(edges[edges[:, 0] != edges[:, 1]] @ [len(points), 1])
            if len(keys) <= most:
                return points[np.column_stack(np.divmod(keys, len(points)))]
            cell = max(1.25 * cell, float(np.sqrt(self.areas.sum() / most)))

    def obstacle(self, placement: Floats) -> Obstacle:
        return Obstacle(self.name, all_placed(placement, self.triangles))

    def way_out(self, world: World, placement: Floats, most: float) -> Floats | None:
        """Return the least move, up to `most` long, that takes it out of every surface. Up is preferred."""
        ways = unit(np.array([UP, *(np.indices((3, 3, 3)).reshape(3, -1).T - 1)]))
        steps = np.r_[0, np.geomspace(most / 64, most, 13)]
        for some in (ways[:1], ways[1:]):
            moves = (steps[:, None, None] * some).reshape(-1, 3)
            free = self.fine.gaps(world, shifted(placement, moves), 1e-5).triangles < 0
            if free.any():
                return moves[free.argmax()]
        return None

    def is_supported(self, world: World, placement: Floats) -> bool:
        """Tell whether its centre of mass lies over the places where it touches something."""
        points = all_placed(placement, self.fine.segments[:, 0])
        under = world.crossings(points + _ABOVE * UP, points - _BELOW * UP)
        found = np.flatnonzero(under.triangles >= 0)
        found = found[np.abs(world.normals(under.triangles[found])[:, 2]) > 0.5]
        if not len(found):
            return False
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        offsets = (under.points[found] - placed(placement, self.centre))[:, :2]
        return bool((offsets @ [np.cos(angles), np.sin(angles)]).max(0).min() > -0.05 * self.radius)
