"""What is under a character, and how a link rests on it. All is in the Model's units."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ...arrays import Floats
from ...body.body import Body
from ...geometry.rotations import UP, cross, from_vectors, norm, reject, swing_between, unit
from ...geometry.sampling import area_normals
from ...geometry.scenery import Scenery
from ...geometry.world import World
from .frames import Frames
from .performer import Performer

_DEEPEST = 1e3
HOVERS, SUNK = 0.03, 0.06  # a posed link that is this far above or in the ground is meant to be on it
_TOUCHES, _GIVES = 0.004, 0.02
_TILT = np.radians(6)  # likewise, a face that is tilted by less is meant to lie flat
_STEEPEST = 0.5  # the least upward share of a normal
_POINT = 0.015


class Support(NamedTuple):
    """How a link rests."""

    points: Floats  # (P, 3) in the neutral pose
    places: Floats  # (P, 3)
    normal: Floats


class Ground:
    """The World from above. If there is nothing at all under the starting pose, its lowest point is level."""

    def __init__(self, world: World, performer: Performer) -> None:
        self.world, self.performer, self._level = world, performer, -np.inf
        self.scenery = Scenery(world, performer.model.metre)
        points = Frames(performer.model, performer.start).points(*performer.probes[:2])
        if not np.isfinite(self.under(points + SUNK * UP)[0]).any():
            self._level = float(points[:, 2].min())

    def under(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the (...) heights and (..., 3) normals of what is below points; -inf without any."""
        hits = self.scenery.ground(points, 0.0, _DEEPEST)
        heights = np.where(hits.found, hits.points[..., 2], self._level)
        return heights, np.where(hits.found[..., None], hits.normals, UP)

    def support(self, coordinates: Floats, link: int, as_it_is: bool = False) -> Support | None:
        """Return how a link rests in a pose, if it does. It is set down squarely, unless `as_it_is`."""
        skin = self.performer.skins[link]
        if not len(skin):
            return None
        places = Frames(self.performer.model, coordinates).points(link, skin)
        heights, normals = self.under(places + SUNK * UP)
        gaps = np.where(normals[:, 2] > _STEEPEST, places[:, 2] - heights, np.inf)
        if not gaps.min() < HOVERS:
            return None
        normal = unit(normals[gaps < gaps.min() + _TOUCHES].mean(0))
        if not as_it_is:
            lowest = places[gaps.argmin()]
            places = lowest + (places - lowest) @ _levelling(places, normal).T
            gaps = places[:, 2] - self.under(places + SUNK * UP)[0]
            if not np.isfinite(gaps.min()):
                return None
            places = places - gaps.min() * UP
        touching = np.flatnonzero(gaps < gaps.min() + _TOUCHES)
        if self._is_peg(link, skin[touching]):
            return Support(skin[touching].mean(0)[None], places[touching].mean(0)[None], normal)
        if link > 0:  # flesh gives, and few modelled soles are flat
            touching = np.flatnonzero(gaps < gaps.min() + _GIVES)
        chosen = touching[_corners(reject(places[touching], normal), gaps[touching], self.performer.forward)]
        return Support(skin[chosen], places[chosen], normal)

    def _is_peg(self, link: int, sole: Floats) -> bool:
        """Tell whether a link must rock on its sole, for want of an ankle that could keep that flat."""
        if isinstance(self.performer.body, Body):
            return False
        model, middle = self.performer.model, sole.mean(0)
        above, depth = link, 0
        while above > 0:
            above, depth = model.links[above].parent, depth + 1
        return link > 0 and norm(sole - middle).max() < (0.4 if depth < 3 else 0.2) * norm(
            middle - model.pivots[link]
        )


def _levelling(places: Floats, normal: Floats) -> Floats:
    """Return the turn that lays the largest face that nearly looks at the ground flat on it."""
    try:
        hull = ConvexHull(places)
    except QhullError:  # too few points, or all in a plane
        return np.eye(3)
    faces, outward = places[hull.simplices], hull.equations[:, :3]
    areas = norm(area_normals(faces))
    areas *= outward @ normal < -np.cos(_TILT)
    if areas.max() < (2 * _POINT) ** 2:
        return np.eye(3)
    return from_vectors(swing_between(outward[areas.argmax()], -normal))


def _corners(flat: Floats, gaps: Floats, forward: Floats | None) -> list[int]:
    """Choose few of some points in a plane that span nearly all that they do."""
    away = norm(flat - flat.mean(0))
    if away.max() < _POINT:
        return [int(gaps.argmin())]
    if forward is not None:  # a body that moves in one plane must be borne on both sides of it
        ways = [along * forward + aside * cross(UP, forward) for along in (-1, 1) for aside in (-0.2, 0.2)]
        return sorted({int((flat @ way).argmax()) for way in ways})
    chosen = [int(away.argmax())]
    chosen.append(int(norm(flat - flat[chosen[0]]).argmax()))
    _, _, axes = np.linalg.svd(flat - flat.mean(0), full_matrices=False)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    reaches = flat @ (np.column_stack([np.cos(angles), np.sin(angles)]) @ axes[:2]).T
    # A broad base needs more corners than a foot, and each costs time.
    most = 4 if away.max() < 0.15 else 6
    while len(chosen) < most and (short := reaches.max(0) - reaches[chosen].max(0)).max() > _POINT:
        chosen.append(int(reaches[:, short.argmax()].argmax()))
    return chosen
