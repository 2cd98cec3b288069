"""Keep a finished motion out of the way of what moves, by starting it later."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial import ConvexHull

from ..arrays import Floats
from ..body.shell import Shell
from ..body.skeleton import Pose
from ..geometry.rotations import facing, norm
from ..geometry.world import Obstacle
from ..navigation.ground import Passer

LONGEST_WAIT, _PAUSE = 12.0, 0.25  # seconds
# A Passer's disc takes in a swinging arm and some room round it. Only this share of it is solid.
_SOLID = 0.8
_SAMPLES_A_SECOND = 12


class Way:
    """The room that a body takes over some frames, seen from above. It stays as it ends."""

    def __init__(self, body: Shell, poses: Pose, fps: float) -> None:
        self._fps, self._scale, self._step = fps, body.scale, max(round(fps / _SAMPLES_A_SECOND), 1)
        kept = np.array([body.parts[joint].kind != "finger" for joint in body.capsules.joints])
        self._points = body.capsule_ends(poses)[:, kept].reshape(len(poses.positions), -1, 3)
        self._radii = np.repeat(body.capsules.core_radii[kept], 2)

    def blocker(self, passers: Sequence[Passer], delay: int = 0) -> Passer | None:
        """Return what it runs into if it starts so many frames after the Passers' clock does."""
        for passer in passers:
            frames = np.arange(0, max(delay + len(self._points), passer.times[-1] * self._fps), self._step)
            frames = frames.astype(int)
            points = self._points[(frames - delay).clip(0, len(self._points) - 1)]
            moments = (frames / self._fps).clip(passer.times[0], passer.times[-1])
            centres, sizes = (_at(passer, each, moments) for each in (passer.centres, passer.radii))
            gaps = norm(points[:, :, None, :2] - centres[:, None]) - _SOLID * sizes[:, None]
            is_there = sizes[:, None] > 0
            if passer.levels is not None:
                levels, heights = _at(passer, passer.levels, moments)[:, None], points[:, :, None, 2]
                is_there = is_there & (heights > levels[..., 0]) & (heights < levels[..., 1])
            gaps = np.where(is_there, gaps - self._radii[:, None], np.inf).min((1, 2), initial=np.inf)
            if gaps.min() < min(gaps[0], 0) - 0.01 * self._scale:  # it may start nearer than that
                return passer
        return None

    def least_delay(self, passers: Sequence[Passer]) -> int | None:
        """Return the frames for which it must wait, or None if waiting does not help."""
        delays = range(0, round(LONGEST_WAIT * self._fps), max(round(_PAUSE * self._fps), 1))
        return next((each for each in delays if self.blocker(passers, each) is None), None)


def _at(passer: Passer, values: Floats, moments: Floats) -> Floats:
    if len(values) == 1:
        return values[np.zeros(len(moments), int)]
    return np.asarray(make_interp_spline(passer.times, values, 1)(moments))


def as_it_ends(passer: Passer, floor: float, scale: float) -> list[Obstacle]:
    """Return pillars where a Passer stays, for a planner that knows only what stands still."""
    rim, pillars = facing(np.arange(8) * np.pi / 4), []
    for disc in np.flatnonzero(passer.radii[-1] > 0):
        levels = (floor, floor + 2 * scale) if passer.levels is None else passer.levels[-1, disc]
        ring = np.append(passer.centres[-1, disc], 0) + passer.radii[-1, disc] * rim
        corners = np.vstack([ring + np.array([0, 0, levels[0]]), ring + np.array([0, 0, levels[1] + 1e-3])])
        pillars.append(Obstacle(passer.name, corners[ConvexHull(corners).simplices]))
    return pillars
