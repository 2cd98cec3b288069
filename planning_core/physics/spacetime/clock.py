"""How a motion is sampled: once a frame, unless that is too coarse for the body or needlessly fine."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...errors import InputError
from ..model import ROOT_VELOCITIES, Model

# The Model's seconds.
_LONGEST_STEP, _AMPLE_STEP, _USUAL_LENGTH = 0.08, 0.036, 2.2
# Work is samples times the square of the coordinates.
_MOST_SAMPLES, _MOST_WORK = 1000, 300_000
_LIGHT_WORK = 0.3  # of those limits, up to which no frame is skipped


class Clock(NamedTuple):
    """Samples, frames and the Model's time. A beat is a frame that has a sample."""

    fps: float
    start: int  # the scene's frame at sample 0
    step: float  # the Model's seconds between samples
    per_beat: int  # samples
    stride: int  # frames from one beat to the next; this or the last is 1
    most: int  # samples

    def sample(self, seconds: float) -> int:
        """For the World's seconds after the start."""
        return round(seconds * self.fps / self.stride) * self.per_beat

    def lasting(self, seconds: float) -> int:
        """Return the samples of the whole beats nearest to some of the Model's seconds."""
        return round(seconds / self.step / self.per_beat) * self.per_beat

    def offset(self, sample: int) -> int:
        """Return the frames since the start."""
        return round(sample / self.per_beat) * self.stride

    def frame(self, sample: int) -> int:
        return self.start + self.offset(sample)

    def check(self, last: int) -> None:
        """Raises InputError if a motion that ends on this sample is too long or too short."""
        if last > self.most:
            raise InputError(
                f"The motion would take {self.offset(last)} frames, and for this character the limit is "
                f"{self.offset(self.most)}. Do it in parts, each up to an end_frame at which it stands still."
            )
        if last < 2:
            raise InputError("The motion must last at least two frames. Put the key poses later.")


def clock_for(model: Model, fps: float, start: int, moments: Sequence[float]) -> Clock:
    """Each of the `moments`, in the World's seconds after the start, falls on a beat."""
    frame, frames = 1 / (fps * model.second), [round(each * fps) for each in moments]
    per_beat, stride = math.ceil(frame / _LONGEST_STEP), 1
    most = min(_MOST_SAMPLES, _MOST_WORK // (ROOT_VELOCITIES + len(model.hinges)) ** 2) // per_beat * per_beat
    if (max(frames, default=0) or _USUAL_LENGTH / frame) > _LIGHT_WORK * most:
        strides = range(1, 1 + max(int(_AMPLE_STEP / frame), 1))
        stride = max(each for each in strides if math.gcd(*frames) % each == 0)
    return Clock(fps, start, frame * stride / per_beat, per_beat, stride, most)
