"""From a jagged way over the Terrain to a smooth lane."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..geometry.lines import interpolated
from ..geometry.rotations import facing, norm, yaw_of
from ..motion.easing import curvature_bands, ease
from .site import Column, Site
from .terrain import CRAWLING, DUCKED, Terrain

SPACING = 0.05
_TURN_RADIUS, _LONGEST_PULL = 0.42, 100  # in metres, and in places


class Lane(NamedTuple):
    """Points on the ground, about SPACING apart."""

    distances: Floats  # (K,) level, from 0
    places: Floats  # (K, 3)
    postures: Ints  # (K,)

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def at(self, distances: Floats | float) -> Floats:
        """Return (..., 3) places. Beyond its ends the lane goes on straight and level."""
        inside = np.clip(distances, 0, self.length)
        places = interpolated(inside, self.distances, self.places)
        return places + (distances - inside)[..., None] * facing(self.heading_at(inside))

    def heading_at(self, distances: Floats | float) -> Floats:
        steps = gaussian_filter1d(np.gradient(self.places, axis=0), 0.12 / SPACING, axis=0, mode="reflect")
        return np.asarray(np.interp(distances, self.distances, np.unwrap(yaw_of(steps))))

    def between(self, start: Floats, first: float, last: float, end: Floats) -> "Lane":
        """Return a part of the lane, bent so that it runs from one given place to another."""
        distances = np.linspace(first, max(last, first + 1e-6), max(round((last - first) / SPACING), 1) + 1)
        places, length = self.at(distances), min(distances[-1] - first, 1.0)
        offsets = start - places[0], end - places[-1]
        places += np.outer(ease(distances, first + length, first), offsets[0])
        places += np.outer(ease(distances, distances[-1] - length, distances[-1]), offsets[1])
        postures = self.postures[np.searchsorted(self.distances, distances).clip(0, len(self.postures) - 1)]
        distances, places = evenly(places)
        return Lane(distances, places, postures[np.linspace(0, len(postures) - 1, len(places)).astype(int)])


def evenly(points: Floats) -> tuple[Floats, Floats]:
    """Return distances and points at even steps along a polyline."""
    covered = np.r_[0, np.cumsum(norm(np.diff(points[:, :2], axis=0)) + 1e-9)]
    distances = np.linspace(0, covered[-1], max(round(covered[-1] / SPACING), 2) + 1)
    return distances, interpolated(distances, covered, points)


def smooth_lane(terrain: Terrain, pieces: list[Ints], start: Floats, end: Floats) -> Lane:
    """Pull ways taut, round their corners, and centre them in tight places. Where two meet is kept."""
    site = terrain.site
    lines = [terrain.places[piece] for piece in pieces]
    lines[0][0], lines[-1][-1] = start, end
    taut = [_taut(terrain, piece, line) for piece, line in zip(pieces, lines, strict=True)]
    places = evenly(np.vstack([start, *taut, end]))[1]
    way = np.concatenate(pieces)
    postures = terrain.postures[way[KDTree(terrain.places[way]).query(places)[1]]]
    tethers, weights = places[:, :2].copy(), np.ones(len(places))
    # Near a drop there is little room to cut a corner.
    found = terrain.find(places, site.build.step_height)
    weights += 4 * np.where(found >= 0, terrain.rates[found] - 1, 0.3).clip(0, 1)
    pinned = [0, len(places) - 1, *(int(norm(places - each[0]).argmin()) for each in taut[1:])]
    weights[pinned] = 1e8, 1e8, *(300 for _ in taut[1:])
    radius = _TURN_RADIUS if site.puppet.arms else 0.7
    stiff = curvature_bands(len(places), (radius / SPACING) ** 4)
    # A crawl begins and ends well outside the low place, whose mouth an upright body would shy away from.
    lowest = np.where(maximum_filter1d(postures == CRAWLING, round(1.6 / SPACING)), CRAWLING, postures)
    for _ in range(5):
        bands = stiff.copy()
        bands[2] += weights
        places[:, :2] = start[:2] + solveh_banded(bands, weights[:, None] * (tethers - start[:2]))
        rows, centred = _centred(site, places, lowest)
        free = ~np.isin(rows, pinned)
        tethers[rows[free]], weights[rows[free]] = centred[free], np.minimum(4 * weights[rows[free]], 3000)
    distances, even = evenly(places)
    return Lane(distances, even, postures[KDTree(places).query(even)[1]])


def _taut(terrain: Terrain, way: Ints, places: Floats) -> Floats:
    """Replace stretches of a way, which passes through these places, by straight lines that cost no more."""
    costs = np.r_[0, np.cumsum(terrain.cost(way[:-1], way[1:], norm(np.diff(places[:, :2], axis=0))))]
    points, first = [places[:1]], 0
    while first < len(way) - 1:
        span = min(_LONGEST_PULL, len(way) - 1 - first)
        while span > 1:
            distances, line = evenly(places[[first, first + span]])
            line[:, 2] = np.interp(
                np.linspace(0, span, len(line)), np.arange(span + 1), places[first : first + span + 1, 2]
            )
            found = terrain.find(line, terrain.site.build.step_height)
            budget = 1.03 * (costs[first + span] - costs[first]) + 0.02
            if (found >= 0).all() and terrain.cost(found[:-1], found[1:], distances[1]).sum() <= budget:
                line[:, 2] = terrain.places[found, 2]
                points.append(line[1:])
                break
            span = int(0.7 * span)
        else:
            points.append(places[first + 1][None])
        first += max(span, 1)
    return np.vstack(points)


def _centred(site: Site, places: Floats, postures: Ints) -> tuple[Ints, Floats]:
    """Return the rows that are too near to something, and where beside each there is the most room."""
    build, sides = site.build, facing(yaw_of(np.gradient(places, axis=0)) + np.pi / 2)
    shifts = np.linspace(-0.2, 0.2, 21)
    rows, centred = [], []
    for posture in np.unique(postures):
        column = {DUCKED: build.ducked, CRAWLING: build.crawling}.get(posture) or build.upright
        wanted = column.radius + 0.1
        own = np.flatnonzero(postures == posture)
        own = own[column.clearance(site.scenery, places[own], wanted) < wanted - 0.02]
        trials = places[own, None] + shifts[:, None] * sides[own, None]
        # Only what is beside the body counts here, and not a ceiling.
        lower = Column(
            column.bottom - 0.06 * (posture == CRAWLING), max(column.top - 0.12, column.bottom), 0.0
        )
        room = lower.clearance(site.scenery, trials, wanted)
        for half in (room[:, 10:], room[:, 10::-1]):  # not through a thin wall
            half[:] *= np.minimum.accumulate(half, axis=1) > 0.02
        rows.append(own)
        centred.append(trials[np.arange(len(own)), (room - 0.05 * np.abs(shifts)).argmax(1), :2])
    return np.concatenate(rows), np.vstack(centred)
