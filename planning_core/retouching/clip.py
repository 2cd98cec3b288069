"""A Clip: a humanoid's animation, with what it holds. Rows count its samples."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.body import Body
from ..body.skeleton import Pose
from ..geometry.rigid import inverted, rigid
from ..geometry.rotations import apply, inverse, mixed, norm, to_vectors
from ..manipulation.prop import Prop
from ..motion.pacing import MOST_SNAP

_SAMPLES_PER_SECOND = 40  # at least; a limb moves all but straight in so short a time
_CALM_SNAP, _A_STEP = math.radians(7400), 0.15  # the second in an adult's metres


def samples_per_frame(fps: float) -> int:
    return math.ceil(_SAMPLES_PER_SECOND / fps)


class Load(NamedTuple):
    """An object that goes with a hand."""

    prop: Prop
    joint: int
    grips: Floats  # (T, 4, 4) its placements, as seen from the joint
    held: Mask  # (T,)
    follows: bool = True  # or else it has keys of its own, which must change with the hand's


@dataclass(frozen=True, eq=False)
class Clip:
    """Its first sample is at time 0, and every `rate`-th is on a frame."""

    body: Body
    poses: Pose  # (T,)
    fps: float
    loads: tuple[Load, ...] = ()

    @staticmethod
    def from_frames(body: Body, poses: Pose, fps: float) -> "Clip":
        rate = samples_per_frame(fps)
        return Clip(body, between(poses, np.arange(rate * (len(poses.positions) - 1) + 1) / rate), fps)

    def __len__(self) -> int:
        return len(self.poses.positions)

    @property
    def rate(self) -> int:
        return samples_per_frame(self.fps)

    @property
    def hertz(self) -> float:
        return self.rate * self.fps

    @functools.cached_property
    def times(self) -> Floats:
        return np.arange(len(self)) / self.hertz

    def rows(self, seconds: float) -> int:
        """Return the number of rows in about so long a time, which is a whole number of frames."""
        return self.rate * max(round(seconds * self.fps), 1)

    def on_a_frame(self, row: int) -> int:
        """Return the first row from this one on that is on a frame."""
        return -(-int(row) // self.rate) * self.rate

    def jerks(self, original: "Clip", first: int, last: int) -> bool:
        """Tell whether in some rows a joint accelerates harder than the standard allows, and than before."""
        body, stride = (
            self.body,
            self.rate * max(round(self.fps / 24), 1),
        )  # the standard is for 24 frames a second
        rows = np.arange(max(first - stride, 0), min(last + stride, len(self) - 1) + 1, stride)
        if len(rows) < 3:
            return False
        turns = np.array(
            [
                each.poses[rows].local_rotations(body.skeleton)[:, list(body.parts)]
                for each in (original, self)
            ]
        )
        spins = to_vectors(inverse(turns[:, :-1]) @ turns[:, 1:])
        before, after = norm(np.diff(spins, axis=1)).max(1) * (self.hertz / stride) ** 2
        ankles = original.poses.positions[rows[:, None], [leg.end for leg in body.anatomy.legs]]
        limit = MOST_SNAP if np.ptp(ankles, axis=0).max() > _A_STEP * body.scale else _CALM_SNAP
        # A clip that is past the limit already, as captured ones are, gets a little on top.
        return bool((after > np.maximum(limit, 1.05 * before)).any())

    def placements(self, load: Load, rows: Ints | slice = slice(None)) -> Floats:
        return joint_frames(self.poses, load.joint)[rows] @ load.grips[rows]

    def changed(self, first: int, poses: Pose) -> "Clip":
        """Return it with other poses from a row on."""
        rows, result = slice(first, first + len(poses.positions)), self.poses.copy()
        result.rotations[rows], result.positions[rows] = poses.rotations, poses.positions
        return replace(self, poses=result)

    def with_turns(self, turns: Mapping[int, Floats], chosen: Mask) -> "Clip":
        """Return it with other (T, 3, 3) local rotations of some joints, in the chosen rows."""
        skeleton, old, new = self.body.skeleton, self.poses, self.poses.copy()
        for joint in skeleton.below(*turns).tolist():
            parent = skeleton.parents[joint]
            change = new.rotations[:, parent] @ inverse(old.rotations[:, parent])
            bone = apply(change, old.positions[:, joint] - old.positions[:, parent])
            new.positions[:, joint] = new.positions[:, parent] + bone
            new.rotations[:, joint] = (
                new.rotations[:, parent] @ turns[joint]
                if joint in turns
                else change @ old.rotations[:, joint]
            )
        new.rotations[~chosen], new.positions[~chosen] = old.rotations[~chosen], old.positions[~chosen]
        return replace(self, poses=new)


def joint_frames(poses: Pose, joint: int) -> Floats:
    """Return a joint's (T, 4, 4) placements."""
    return rigid(poses.rotations[..., joint, :, :], poses.positions[..., joint, :])


def load_of(
    prop: Prop, poses: Pose, joint: int, placements: Floats, held: Mask, follows: bool = True
) -> Load:
    """Describe an object that has (T, 4, 4) placements while the character has (T,) poses."""
    return Load(prop, joint, inverted(joint_frames(poses, joint)) @ placements, held, follows)


def between(poses: Pose, places: Floats) -> Pose:
    """Interpolate (T,) poses at fractional rows."""
    places = np.clip(places, 0, len(poses.positions) - 1)
    result, inner = poses[places.astype(int)], np.flatnonzero(places % 1)
    if len(inner):
        first, second, shares = result[inner], poses[places[inner].astype(int) + 1], places[inner] % 1
        result.rotations[inner] = mixed(first.rotations, second.rotations, shares)
        result.positions[inner] += shares[:, None, None] * (second.positions - first.positions)
    return result
