"""A body between two stands, as the optimiser sees it: from the side, and with both feet alike."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...geometry.rotations import LEFT, UP, about, apply, from_vectors, norm, wrapped
from ...locomotion.site import Site
from ...motion.footprints import Footprint, Stand
from .athlete import Athlete
from .lane import Lane, Track
from .stands import evened

_LEG_LINKS = ("thigh", "shin", "foot", "toes")
_BESIDE_THE_ARMS = 0.06  # they spread as they swing


class End(NamedTuple):
    """The take-off or the landing, in the Track's frame."""

    stand: Stand  # as it really is, in the world
    place: Floats  # (3,)
    pitch: float  # of the ground, positive where it falls ahead
    pelvis: Floats  # (3,) standing at ease

    def put(self, points: Floats) -> Floats:
        """Return where points of the neutral feet are when they stand here."""
        return self.place + apply(about(LEFT, self.pitch), points)


class Setting:
    """Lengths are an adult's metres.

    Attributes:
        level: The stand of the Athlete's neutral pose.
        sole: (3, 3) its heel, ball and tip.
        lanes: What the legs must clear, and what the rest must.
        unevenness: How far a real foot is from where it is taken to be.
    """

    def __init__(self, site: Site, start: Stand, end: Stand) -> None:
        self.site, self.track, puppet = site, Track(start.place, start.heading), site.puppet
        self.level = evened(site, Stand(tuple(_flat(self.track, each) for each in start.prints), 0.0))
        standing = site.carriage.standing(self.level)
        both = standing.repeated(2)
        for arm in (2, 3):
            both.limb(arm)[1, tr.CURL] = 1
        poses = puppet.poses(both)
        self.athlete = athlete = Athlete(puppet, poses[0], poses[1])
        self.sole, pelvis = athlete.sole(), athlete.model.pivots[0] - standing.trunk[0, tr.PLACE]
        self.start, self.end = self._end(start, pelvis), self._end(end, pelvis)
        self.distance, _, self.rise = self.end.place.tolist()
        self.unevenness = max(
            float(norm(self.track.from_world(real.place) - each.put(ideal.place)))
            for each in (self.start, self.end)
            for real, ideal in zip(each.stand.prints, self.level.prints, strict=True)
        )
        legs = np.abs(athlete.skin_of(*map(athlete.link, _LEG_LINKS))[:, 1]).max(
            initial=self.level.prints[0].place[1]
        )
        self.lanes = [
            Lane(site.scenery, self.track, self.distance, self.rise, float(half_width))
            for half_width in (legs, site.carriage.half_width + _BESIDE_THE_ARMS)
        ]

    def _end(self, stand: Stand, pelvis: Floats) -> End:
        normals = [about(UP, each.yaw) @ from_vectors(each.slope)[:, 2] for each in stand.prints]
        ahead, _, up = np.mean(normals, axis=0) @ self.track.turn
        hips = self.track.from_world(self.site.carriage.standing(stand).trunk[0, tr.PLACE])
        place = self.track.from_world(stand.place) * [1, 0, 1]
        return End(stand, place, float(np.arctan2(ahead, up)), hips * [1, 0, 1] + pelvis)

    def lane_of(self, link: int) -> Lane:
        return self.lanes[self.athlete.model.links[link].name not in _LEG_LINKS]


def _flat(track: Track, footprint: Footprint) -> Footprint:
    """Return a print as seen from a Track, on level ground."""
    return Footprint(
        track.from_world(footprint.place) * [1, 1, 0],
        float(wrapped(footprint.yaw - track.heading)),
        np.zeros(3),
    )
