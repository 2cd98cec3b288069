"""The Motion that every planner returns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..body.shell import Part
from ..body.skeleton import Pose, concatenated
from ..search.lessons import Lesson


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


class Attachment(NamedTuple):
    """Frames in which a prop goes with a joint, counted like a Phase's."""

    prop: str
    joint: int
    grasp: str  # its kind
    first: int
    last: int


def runs(flags: Mask) -> list[tuple[int, int]]:
    """Return the first and last index of each stretch of set flags."""
    edges = np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2)
    return [(int(first), int(end) - 1) for first, end in edges]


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
    arrival: int  # the frame in which the task is done, counted like a Phase's
    attachments: tuple[Attachment, ...] = ()
    props: dict[str, Floats] = field(default_factory=dict)  # (F or more, 4, 4) placements, by name
    partners: dict[str, "Motion"] = field(default_factory=dict)  # of other characters, over the same frames
    warnings: tuple[str, ...] = ()
    lesson: Lesson | None = None  # what a reach that was told to learn has learned
    original: Pose | None = None  # set if this is a change of the animation that plays, which has these poses
    meets: bool = False  # whether a hand keeps up with something that moves
    is_physical: bool = False  # whether it obeys forces, which loose keys or a blend would spoil
    figures: dict[str, Any] = field(default_factory=dict)  # what was measured of it, fit for JSON

    def __len__(self) -> int:
        return len(self.poses.positions)

    @property
    def travels(self) -> bool:
        """Whether a foot leaves its place, or may do so."""
        lifts = any(each.part.kind == "foot" and each.last < len(self) - 1 for each in self.contacts)
        return lifts or self.is_physical

    @property
    def keeps_contacts(self) -> bool:
        """Whether it must be keyed closely, and cannot be blended with other animation."""
        return self.travels or bool(self.props) or self.meets

    def delayed(self, frames: int) -> "Motion":
        """Return the motion after so many frames of waiting in its first pose."""
        if not frames:
            return self
        still = np.zeros(frames + 1, int)
        traces = {name: trace[still] for name, trace in self.traces.items()}
        props = {name: placements[still] for name, placements in self.props.items()}
        held = tuple(each._replace(last=frames) for each in self.attachments if each.first == 0)
        waiting = Motion(
            self.fps, self.poses[still], (Phase("wait", 0, frames),), (), traces, frames, held, props
        )
        return replace(
            waiting.then(self), partners={name: each.delayed(frames) for name, each in self.partners.items()}
        )

    def then(self, other: "Motion") -> "Motion":
        """Append a motion that begins in the last pose. The traces and the arrival are the later one's."""
        shift = len(self) - 1
        poses = concatenated(self.poses[:-1], other.poses)
        phases = (Phase(each.label, each.first + shift, each.last + shift) for each in other.phases)
        contacts = (Contact(each.part, each.first + shift, each.last + shift) for each in other.contacts)
        traces = {name: np.pad(trace, ((shift, 0), (0, 0)), "edge") for name, trace in other.traces.items()}
        attachments = list(self.attachments)
        for each in other.attachments:
            kept = [
                old
                for old in attachments
                if (old.prop, old.joint, old.last, 0) == (each.prop, each.joint, shift, each.first)
            ]
            attachments = [old for old in attachments if old not in kept]
            attachments.append(
                (kept[0] if kept else each._replace(first=each.first + shift))._replace(
                    last=each.last + shift
                )
            )
        props = {
            name: np.concatenate([self.props.get(name, placements[np.zeros(shift, int)])[:shift], placements])
            for name, placements in other.props.items()
        }
        return replace(
            other,
            poses=poses,
            phases=(*self.phases, *phases),
            contacts=(*self.contacts, *contacts),
            traces=traces,
            arrival=other.arrival + shift,
            attachments=tuple(attachments),
            props=props,
            warnings=(*self.warnings, *other.warnings),
            meets=self.meets or other.meets,
            is_physical=self.is_physical or other.is_physical,
        )
