"""How people spread a movement over time."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose, Skeleton
from ..errors import LateError
from ..geometry.rotations import inverse, norm, to_vectors
from .motion import Phase

SAMPLES_PER_FRAME = 2  # so that what plays between the keys is checked too
STATIONS = np.linspace(0, 1, 200)  # where a curve is measured for its pace
_CALM_SNAP, _MOST_SNAP = math.radians(4500), math.radians(7600)
_SLOWEST = 2.5  # times the natural duration; a later arrival is waited for


def minimum_jerk(fractions: Floats) -> Floats:
    """Return the share of the way covered at fractions of the duration. It is flat outside [0, 1]."""
    s = np.clip(fractions, 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def natural_duration(hand_travel: float, body_travel: float) -> float:
    """Return the seconds that an unhurried adult takes, from the metres that hand and trunk cover.

    Time grows much more slowly than distance, since longer movements are also faster.
    """
    return float(0.3 + 0.85 * np.sqrt(hand_travel + 2.5 * body_travel))


def snap(skeleton: Skeleton, poses: Pose, fps: float) -> float:
    """Return the largest angular acceleration of any joint against its parent, in radians per second²."""
    local = poses.local_rotations(skeleton)
    spins = to_vectors(inverse(local[:-1]) @ local[1:])
    at_rest = np.zeros_like(local[:1, :, 0])
    return float(norm(np.diff(spins, axis=0, prepend=at_rest, append=at_rest)).max() * fps**2)


class PacedStroke(ABC):
    """One movement along a curve over [0, 1]. Its samples are configurations, SAMPLES_PER_FRAME a frame."""

    fps: float

    def _set_pace(self, tip: Floats, joints: Floats, body_travel: float = 0.0) -> None:
        """Take the steps between STATIONS: the working point's in an adult's metres, and the joints'."""
        # The working point sets the pace; the joints' share keeps them calm wherever it hardly moves.
        share = np.clip(0.2 * tip.sum() / (joints.sum() + 1e-12), 0.015, 0.1)
        self._covered = np.concatenate([[0], np.cumsum(np.hypot(tip, share * joints) + 1e-12)])
        self._seconds = natural_duration(max(tip.sum(), 0.15 * joints.sum()), body_travel)

    def _places(self, fractions: Floats) -> Floats:
        """Return the curve's parameter at fractions of the duration."""
        return np.interp(minimum_jerk(fractions) * self._covered[-1], self._covered, STATIONS)

    @abstractmethod
    def _sample(self, frames: int) -> Floats:
        """Return the samples of a stroke of so many frames, including both ends."""

    @abstractmethod
    def _snap(self, qs: Floats) -> float:
        """Return the `snap` of samples."""

    def natural(self) -> Floats:
        """Return the samples of an unhurried stroke."""
        frames = max(math.ceil(self._seconds * self.fps), 2)
        for _ in range(4):
            qs = self._sample(frames)
            if (excess := self._snap(qs) / _CALM_SNAP) <= 1:
                break
            frames = math.ceil(frames * min(1.03 * math.sqrt(excess), 1.5))
        return qs

    def lasting(self, frames: int) -> Floats | None:
        """Return the samples of a stroke that ends after so many frames, or None if that would be a jerk."""
        moving = min(frames, math.ceil(_SLOWEST * self._seconds * self.fps))
        qs = self._sample(moving)
        if self._snap(qs) > _MOST_SNAP:
            return None
        return np.vstack([np.tile(qs[0], (SAMPLES_PER_FRAME * (frames - moving), 1)), qs])

    def fewest_frames(self, too_few: int) -> int:
        """Return the length of the quickest stroke that `lasting` accepts, within reason."""
        return next(
            (frames for frames in range(too_few + 1, too_few + 200) if self.lasting(frames) is not None),
            too_few + 200,
        )

    def arriving(self, seconds: float | None) -> Floats:
        """Return the samples of a stroke that ends after so many seconds, or else in its natural time.

        Raises:
            PlanningError: That is too soon.
        """
        if seconds is None:
            return self.natural()
        if (timed := self.lasting(frames := max(round(seconds * self.fps), 1))) is None:
            raise LateError("a smooth reach", self.fewest_frames(frames), frames)
        return timed


def join_strokes(
    outward: Floats, hold: float, back: Floats | None, fps: float
) -> tuple[Floats, tuple[Phase, ...]]:
    """Return the samples of a reach, `hold` seconds at its end and any return, and the frames of each."""
    pieces = {
        "reach": outward[1:],
        "hold": np.tile(outward[-1], (SAMPLES_PER_FRAME * round(hold * fps), 1)),
        "return": outward[:0] if back is None else back[1:],
    }
    phases: list[Phase] = []
    for label, piece in pieces.items():
        if len(piece):
            first = phases[-1].last if phases else 0
            phases.append(Phase(label, first, first + len(piece) // SAMPLES_PER_FRAME))
    return np.vstack([outward[0], *pieces.values()]), tuple(phases)
