"""The Motion that every planner returns."""

from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Floats
from ..body.shell import Part
from ..body.skeleton import Pose


class Phase(NamedTuple):
    """A labelled stretch of frames, counted from 0 and including both ends."""

    label: str
    first: int
    last: int


class Contact(NamedTuple):
    """Frames in which a part is on its support or target, counted like a Phase's."""

    part: Part
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Motion:
    """A pose for each frame. The first is the pose that the planner started from."""

    fps: float
    poses: Pose
    phases: tuple[Phase, ...]
    contacts: tuple[Contact, ...]
    traces: dict[
        str, Floats
    ]  # (F, 3) path of each working point: a palm by its side, a chain's tip by its bone

    def __len__(self) -> int:
        return len(self.poses.positions)
