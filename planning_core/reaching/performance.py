"""Time a curve as a person would move along it: the eyes first, then the hand, in one smooth stroke."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats
from ..body import coordinates as co
from ..body.linkage import forward_kinematics
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..geometry.rotations import norm
from ..motion.gaze import look_at
from ..motion.timing import minimum_jerk, natural_duration, snap

SAMPLES_PER_FRAME = 2  # so that what plays between the keys is checked too
_GAZE_LEAD, _GAZE_SECONDS = 0.14, 0.55
_CALM_SNAP, _MOST_SNAP = math.radians(4500), math.radians(7600)
_SLOWEST = 2.5  # times the natural duration; a later arrival is waited for


@dataclass
class Stroke:
    """One movement along a curve. `sight` is a point to look at ahead of the hand, if any."""

    whole: WholeBody
    space: Space
    curve: BSpline
    sides: tuple[int, ...]
    sight: Floats | None
    fps: float

    def __post_init__(self) -> None:
        whole = self.whole
        self._stations = np.linspace(0, 1, 200)
        qs = self.curve(self._stations)
        links = [whole.arms[side].hand_link for side in self.sides] + [whole.arms[0].chest_link]
        steps = (
            norm(np.diff(forward_kinematics(whole.linkage, qs, links).positions, axis=0)) / whole.body.scale
        )
        hand, joints = steps[:, :-1].mean(1), np.diff(self.space.distances_along(qs))
        # The hand sets the pace; the joints' share keeps them calm wherever the hand hardly moves.
        self._covered = np.concatenate([[0], np.cumsum(np.hypot(hand, 0.1 * joints) + 1e-12)])
        self._seconds = natural_duration(max(hand.sum(), 0.15 * joints.sum()), steps[:, -1].sum())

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

    def _snap(self, qs: Floats) -> float:
        return snap(self.whole.body.skeleton, self.whole.poses(qs[::SAMPLES_PER_FRAME]), self.fps)

    def _sample(self, frames: int) -> Floats:
        seconds = frames / self.fps
        time = np.linspace(0, 1, SAMPLES_PER_FRAME * frames + 1)
        lead = min(_GAZE_LEAD / seconds, 0.15) if self.sight is not None else 0.0
        hand_time = np.clip((time - lead) / (1 - lead), 0, 1)
        qs = self.curve(np.interp(minimum_jerk(hand_time) * self._covered[-1], self._covered, self._stations))

        # Each flourish leaves both ends alone, and is kept only if it touches nothing.
        def try_out(coordinates: list[int], values: Floats) -> bool:
            trial = qs.copy()
            trial[:, coordinates] = values
            if clear := self.space.passable(trial):
                qs[:] = trial
            return clear

        def early(coordinates: list[int], share: float) -> Floats:
            return qs[0, coordinates] + minimum_jerk(time / share)[:, None] * (qs[-1] - qs[0])[coordinates]

        if qs[0, co.SETTLE] != qs[-1, co.SETTLE]:
            try_out([co.SETTLE], early([co.SETTLE], 0.6))
        for side in {0, 1}.difference(self.sides):  # a spread idle arm drops before the reach is over
            block = list(co.ARMS[side])
            if self.whole.arms[side].is_slack() and np.abs(qs[-1] - qs[0])[block].max() > 0.4:
                ahead = self.curve(minimum_jerk(time / 0.75))
                try_out(block, ahead[:, block])
        if self.sight is not None:
            looks = look_at(self.whole, qs, self.sight)
            looks += qs[-1, co.HEAD] - looks[-1]
            ramp = minimum_jerk(time / np.clip(_GAZE_SECONDS / seconds, 0.35, 0.9))[:, None]
            head = qs[:, co.HEAD]
            any(try_out(list(co.HEAD), head + share * ramp * (looks - head)) for share in (1.0, 0.5))
        # Fingers relax early, and the reaching hand opens a little as it nears its target.
        opening = np.zeros((len(time), 2))
        if self.sight is not None:
            opening[:, self.sides] = (
                0.6 * (np.sin(np.pi * hand_time**1.6) ** 2)[:, None] * qs[-1, co.RELAX[list(self.sides)]]
            )
        flatten = qs[:, co.FLATTEN] + opening * (1 - qs[:, co.FLATTEN])
        try_out([*co.RELAX, *co.FLATTEN], np.hstack([early(list(co.RELAX), 0.55), flatten]))
        return qs
