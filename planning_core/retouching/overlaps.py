"""How deep one part of a body is in another. Capsules find such places, but are too blunt to judge them."""

import functools

import numpy as np
from scipy.spatial import ConvexHull

from ..arrays import Floats
from ..body.skeleton import Pose
from ..geometry.sampling import spread_out
from .figure import Figure

_POINTS = 120
_BARE_SHARE = 0.45  # of their usual distance, within which the bones of a rig without skin count as crossed


class Overlaps:
    """Takes each joint's flesh as rigid and convex."""

    def __init__(self, figure: Figure) -> None:
        self._figure, self._body = figure, figure.body
        self._points, self._planes = functools.cache(self._find_points), functools.cache(self._find_planes)

    def _flesh(self, joint: int) -> Floats:
        return self._body.skin.flesh(np.flatnonzero(self._body.carriers == joint))

    def _find_points(self, joint: int) -> Floats:
        points = self._flesh(joint)
        return points[spread_out(points, _POINTS)]

    def _find_planes(self, joint: int) -> Floats:
        points = self._points(joint)
        return (
            ConvexHull(points, qhull_options="QJ").equations
            if len(points) > 3
            else np.array([[0, 0, 0, 1.0]])
        )

    def depth(
        self, pose: Pose, first: int, second: int, axis: Floats, distance: float, touch: float
    ) -> float:
        """Return how far the Figure's first segment, whose (2, 3) axis is at some distance, is in the second.

        The capsules `touch` at a greater distance.
        """
        figure, skeleton = self._figure, self._body.skeleton
        if not self._body.has_skin:
            return (touch - distance) * (distance < _BARE_SHARE * touch)
        own, other = figure.joints[[first, second]].tolist()
        if figure.loads[first] >= 0:
            points = np.linspace(axis[0], axis[1], 12)
        else:
            points = pose.carry(skeleton, np.full(len(self._points(own)), own), self._points(own))
        at_rest = (points - pose.positions[other]) @ pose.rotations[other] + skeleton.positions[other]
        planes = self._planes(other)
        return float(-(at_rest @ planes[:, :3].T + planes[:, 3]).max(1).min(initial=0))
