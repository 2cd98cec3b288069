"""Separation, alignment and cohesion, among those of a group who see each other."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints, Mask
from ...geometry.rotations import inner, norm, unit
from ..agents import GONE
from .senses import Senses

_NEIGHBOURS, _COMPANIONS = 7, 4
_SIGHT, _RESERVE = 8.0, 1.7  # spacings
_LONGING = 1.8  # how much more far companions draw than neighbours
_DRIFT = 0.2  # the share of its alignment that one who sees those gives to the way of the whole
_BEHIND = 0.3  # how much one straight behind counts
_PURPOSE = 10


class Flocking(NamedTuple):
    """For each of N agents. Forces are in usual speeds."""

    separation: Floats  # (N, 3) force
    alignment: Floats  # (N, 3) the neighbours' mean velocity
    cohesion: Floats  # (N, 3) force
    neighbours: Ints  # (N, K) rows in the group
    distances: Floats  # (N, K) to those. Infinite where none is seen.


class Flock:
    """Each heeds its few nearest, however dense the flock is.

    That alone would let it fall into clumps for good. So each also knows a few companions anywhere in the
    group, and is drawn to those that it sees from farther off than the whole flock should be wide.
    """

    def __init__(self, senses: Senses, is_reserved: bool) -> None:
        """Those that are reserved are not drawn to any who is near already, as pedestrians would jam."""
        self._senses, self._reserve, count = senses, _RESERVE * is_reserved, len(senses.members)
        self._companions = senses.situation.random(senses.number, _PURPOSE).integers(
            count, size=(count, _COMPANIONS)
        )

    def feel(self, coheres: bool = True) -> Flocking:
        senses = self._senses
        positions, spacing = senses.positions, senses.spacing
        there = np.flatnonzero(senses.states != GONE)
        found = KDTree(positions[there]).query(
            positions, _NEIGHBOURS + 1, distance_upper_bound=_SIGHT * spacing
        )
        neighbours = np.append(there, 0)[found[1][:, 1:]]
        offsets, distances = self._seen(neighbours, np.isfinite(found[0][:, 1:]))
        ways = offsets / distances[..., None]
        touching = senses.radii[:, None] + senses.radii[neighbours]
        crowding = ((1.25 * spacing - distances) / np.maximum(1.25 * spacing - touching, 0.1 * spacing)).clip(
            0, 1
        )
        ahead = inner(ways, unit(senses.velocities)[:, None])
        heed = np.isfinite(distances) * (1 + 0.5 * (1 - _BEHIND) * (ahead - 1)) / (1 + distances / spacing)
        heed /= heed.sum(1, keepdims=True) + 1e-12
        cohesion = _weighed(heed * (1 - self._reserve * spacing / distances).clip(0, 1), offsets)
        cohesion /= np.maximum(norm(cohesion), 2 * spacing)[:, None]
        alignment = _weighed(heed, senses.velocities[neighbours])
        if coheres:
            width, sight = 2 * senses.extent, 6 * senses.extent + 2 * _SIGHT * spacing
            far = norm(positions[self._companions] - positions[:, None])
            is_far = (far > 0.6 * width) & (far < sight) & (senses.states[self._companions] != GONE)
            offsets, far = self._seen(self._companions, is_far)
            cohesion += _LONGING * _weighed((far / width - 0.6).clip(0, 1) / far, offsets) / _COMPANIONS
            # Else a ring that swims round its own middle would go on for ever.
            drift = unit(senses.velocities.sum(0)) * np.isfinite(far.min(1, keepdims=True))
            alignment += _DRIFT * norm(alignment)[:, None] * (drift - unit(alignment) * norm(drift)[:, None])
        return Flocking(-_weighed(crowding**2, ways), alignment, cohesion, neighbours, distances)

    def _seen(self, others: Ints, candidates: Mask) -> tuple[Floats, Floats]:
        """Return the (N, K, 3) offsets of some rows, and their distances: infinite if out of sight."""
        senses = self._senses
        rows, columns = np.nonzero(candidates & (senses.states != GONE)[:, None])
        seen = np.zeros(candidates.shape, bool)
        seen[rows, columns] = senses.reaches(rows, senses.positions[others[rows, columns]])
        offsets = (senses.positions[others] - senses.positions[:, None]) * senses.free_axes
        return offsets, np.where(seen, norm(offsets) + 1e-9, np.inf)


def _weighed(weights: Floats, vectors: Floats) -> Floats:
    return np.einsum("nk,nki->ni", weights, vectors)
