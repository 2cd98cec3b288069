"""Time a curve as a person would move along it: the eyes first, then the hand, in one smooth stroke."""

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
from ..motion.timing import SAMPLES_PER_FRAME, STATIONS, PacedStroke, minimum_jerk, snap

_GAZE_LEAD, _GAZE_SECONDS = 0.14, 0.55


@dataclass
class Stroke(PacedStroke):
    """One movement along a curve. `sight` is a point to look at ahead of the hand, if any."""

    whole: WholeBody
    space: Space
    curve: BSpline
    sides: tuple[int, ...]
    sight: Floats | None
    fps: float

    def __post_init__(self) -> None:
        whole = self.whole
        qs = self.curve(STATIONS)
        links = [whole.arms[side].hand_link for side in self.sides] + [whole.arms[0].chest_link]
        steps = (
            norm(np.diff(forward_kinematics(whole.linkage, qs, links).positions, axis=0)) / whole.body.scale
        )
        self._set_pace(steps[:, :-1].mean(1), np.diff(self.space.distances_along(qs)), steps[:, -1].sum())

    def _snap(self, qs: Floats) -> float:
        return snap(self.whole.body.skeleton, self.whole.poses(qs[::SAMPLES_PER_FRAME]), self.fps)

    def _sample(self, frames: int) -> Floats:
        seconds = frames / self.fps
        time = np.linspace(0, 1, SAMPLES_PER_FRAME * frames + 1)
        lead = min(_GAZE_LEAD / seconds, 0.15) if self.sight is not None else 0.0
        hand_time = np.clip((time - lead) / (1 - lead), 0, 1)
        qs = self.curve(self._places(hand_time))

        # Each flourish leaves both ends alone, and is kept only if it touches nothing.
        def try_out(coordinates: list[int], values: Floats) -> bool:
            trial = qs.copy()
            trial[:, coordinates] = values
            if clear := self.space.passable(trial):
                qs[:] = trial
            return clear

        def early(coordinates: list[int], share: float) -> Floats:
            return (
                qs[0, coordinates] + minimum_jerk(hand_time / share)[:, None] * (qs[-1] - qs[0])[coordinates]
            )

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
