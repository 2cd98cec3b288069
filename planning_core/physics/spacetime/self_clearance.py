"""A wish that keeps a body's links out of each other: points of each, out of the others' convex hulls."""

from contextlib import suppress

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ...arrays import Floats, Ints
from ...geometry.sampling import spread_out
from .frames import Frames
from .performer import Performer
from .problem import Constraint

_SPACING, _MOST_POINTS = 0.05, 400
_MOST_PAIRS, _MOST_POSES = 80, 100  # that one round adds, and looks at
_NEAR, _OVERLAP = 0.04, 0.012
_WEIGHT = 1000.0


class SelfClearance:
    """Only what has come near is watched. A point may be as deep in a hull as it is in any key pose."""

    def __init__(self, performer: Performer, keys: Frames) -> None:
        self.model, probes = performer.model, performer.probes
        most = _MOST_POINTS // len(performer.skins)
        spread = [skin[spread_out(skin, most, _SPACING)] for skin in performer.skins]
        self.points, self.links = np.vstack(spread), np.repeat(range(len(spread)), list(map(len, spread)))
        self.hulls: dict[int, Floats] = {}
        for link in np.unique(probes.links).tolist():
            with suppress(QhullError):  # a flat link has no inside
                self.hulls[link] = ConvexHull(probes.centres[probes.links == link]).equations
        parents = np.array([link.parent for link in self.model.links])
        # For each hull, the points that are neither its own link's nor a neighbour's.
        self.others = {
            link: np.flatnonzero(
                (self.links != link) & (self.links != parents[link]) & (parents[self.links] != link)
            )
            for link in self.hulls
        }
        self.least = {
            link: np.minimum(self._gaps(keys, link, each).min(0), 0) for link, each in self.others.items()
        }
        self.watched = {link: np.zeros(len(each), bool) for link, each in self.others.items()}

    def overlaps(self, coordinates: Floats) -> bool:
        """Tell whether links pass into each other where they are not watched yet."""
        return any((room < -_OVERLAP).any() for room in self._rooms(coordinates).values())

    def constraints(self, coordinates: Floats) -> list[Constraint]:
        """Begin to watch what is near in a motion, if something overlaps in it."""
        rooms = self._rooms(coordinates)
        nearest = np.sort(np.concatenate([[np.inf], *rooms.values()]))[:_MOST_PAIRS]
        if nearest[0] < -_OVERLAP:
            for link, room in rooms.items():
                self.watched[link] |= room <= min(nearest[-1], _NEAR)
        return [self._constraint(link, len(coordinates)) for link, each in self.watched.items() if each.any()]

    def _constraint(self, link: int, count: int) -> Constraint:
        chosen, least = self.others[link][self.watched[link]], self.least[link][self.watched[link]]
        return Constraint(
            "itself", range(count), lambda frames: self._gaps(frames, link, chosen), least, weight=_WEIGHT
        )

    def _rooms(self, coordinates: Floats) -> dict[int, Floats]:
        frames = Frames(self.model, coordinates[:: 1 + len(coordinates) // _MOST_POSES])
        return {
            link: np.where(
                self.watched[link], np.inf, self._gaps(frames, link, each).min(0) - self.least[link]
            )
            for link, each in self.others.items()
        }

    def _gaps(self, frames: Frames, link: int, chosen: Ints) -> Floats:
        """Return as (..., S, K) about how far some points are outside a link's hull."""
        places = frames.points(self.links[chosen], self.points[chosen]) - frames.pivots[..., link, None, :]
        own, planes = places @ frames.turns[..., link, :, :] + self.model.pivots[link], self.hulls[link]
        return (own @ planes[:, :3].T + planes[:, 3]).max(-1)
