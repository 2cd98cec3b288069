"""Where the mannequin's joints are: metres, 1.8 m tall, facing -Y, left side at +X, soles at z = 0."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

HEIGHT = 1.8
LEFT = np.array([1.0, 0.0, 0.0])
FORWARD = np.array([0.0, -1.0, 0.0])
UP = np.array([0.0, 0.0, 1.0])
MIRROR = np.array([-1.0, 1.0, 1.0])

# Knuckle (along the hand from the wrist, towards the thumb), spread in degrees, phalanx lengths.
FINGERS = {
    "index": ((0.098, 0.0315), 5.0, (0.041, 0.026, 0.023)),
    "middle": ((0.101, 0.0100), 0.0, (0.045, 0.029, 0.024)),
    "ring": ((0.097, -0.0110), -4.0, (0.042, 0.027, 0.023)),
    "pinky": ((0.089, -0.0305), -10.0, (0.033, 0.021, 0.021)),
}


def unit(vector: ArrayLike) -> Floats:
    """Return the (3,) vector scaled to length one."""
    values = np.asarray(vector, dtype=np.float64)
    return values / float(np.linalg.norm(values))


@dataclass(frozen=True, eq=False)
class Bone:
    """A bone at rest. A positive turn about its X axis swings the tail towards `bends_towards`."""

    name: str
    parent: str | None
    head: Floats
    tail: Floats
    bends_towards: Floats

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.tail - self.head))

    @property
    def direction(self) -> Floats:
        return unit(self.tail - self.head)

    @property
    def z_axis(self) -> Floats:
        return unit(self.bends_towards - self.direction * (self.bends_towards @ self.direction))


def right_name(name: str) -> str:
    """Return the right-side twin of a left bone's name; a central bone is its own twin."""
    return name.removesuffix(".L") + ".R" if name.endswith(".L") else name


def build_skeleton() -> dict[str, Bone]:
    """Return every bone by name, parents before their children."""
    # The root's axes are the world's, so that its keys read as world movement.
    root = Bone("root", None, np.zeros(3), np.array([0.0, 0.3, 0.0]), UP)
    left = [*_left_arm(), *_left_leg()]
    return {bone.name: bone for bone in (root, *_spine(), *left, *map(_mirrored, left))}


def _chain(names: list[str], parent: str, joints: ArrayLike, bends_towards: Floats) -> list[Bone]:
    spans = pairwise(np.asarray(joints, dtype=np.float64))
    return [
        Bone(name, above, head, tail, bends_towards)
        for name, above, (head, tail) in zip(names, [parent, *names[:-1]], spans, strict=True)
    ]


def _mirrored(bone: Bone) -> Bone:
    parent = bone.parent and right_name(bone.parent)
    return Bone(
        right_name(bone.name), parent, bone.head * MIRROR, bone.tail * MIRROR, bone.bends_towards * MIRROR
    )


def _spine() -> list[Bone]:
    joints = [
        (0.0, 0.010, 0.970),
        (0.0, 0.008, 1.065),
        (0.0, 0.006, 1.170),
        (0.0, 0.012, 1.285),
        (0.0, 0.026, 1.505),
        (0.0, 0.006, 1.625),
        (0.0, 0.006, HEIGHT),
    ]
    return _chain(["hips", "spine", "spine.001", "chest", "neck", "head"], "root", joints, FORWARD)


def _left_leg() -> list[Bone]:
    hip, knee, ankle = (0.092, 0.004, 0.935), (0.098, -0.008, 0.505), (0.104, 0.030, 0.085)
    ball, toe_tip = (0.104, -0.108, 0.022), (0.104, -0.175, 0.022)
    return [
        *_chain(["thigh.L", "shin.L"], "hips", [hip, knee, ankle], -FORWARD),
        *_chain(["foot.L", "toe.L"], "shin.L", [ankle, ball, toe_tip], -UP),
    ]


def _left_arm() -> list[Bone]:
    down_and_out = unit(LEFT - UP)
    palm_normal = unit(-LEFT - UP)
    # The slight bend tells IK solvers which way the elbow folds.
    along_forearm = unit(down_and_out + 0.14 * FORWARD)
    shoulder = np.array([0.188, 0.018, 1.440])
    elbow = shoulder + 0.300 * unit(down_and_out - 0.03 * FORWARD)
    wrist = elbow + 0.262 * along_forearm
    return [
        *_chain(["shoulder.L"], "chest", [np.array([0.025, -0.005, 1.465]), shoulder], UP),
        *_chain(["upper_arm.L", "forearm.L"], "shoulder.L", [shoulder, elbow, wrist], FORWARD),
        *_left_hand(wrist, along_forearm, palm_normal),
    ]


def _left_hand(wrist: Floats, along: Floats, palm_normal: Floats) -> list[Bone]:
    thumbwards = unit(FORWARD - along * (FORWARD @ along))
    axes = np.array([along, thumbwards, palm_normal])

    def digit(name: str, base: Floats, steps: Floats, bends_towards: Floats) -> list[Bone]:
        joints = wrist + np.cumsum(np.vstack([base, steps]), axis=0) @ axes
        return _chain([f"{name}.0{number}.L" for number in (1, 2, 3)], "hand.L", joints, bends_towards)

    bones = [Bone("hand.L", "forearm.L", wrist, wrist + 0.101 * along, palm_normal)]
    thumb_steps = np.outer((0.045, 0.034, 0.029), unit((0.74, 0.63, 0.20)))
    # The thumb's pad faces across the palm, so that curling it opposes the fingers.
    across_palm = unit((0.40, -0.68, 0.62)) @ axes
    bones += digit("thumb", np.array([0.027, 0.019, 0.000]), thumb_steps, across_palm)
    for name, (knuckle, spread, lengths) in FINGERS.items():
        direction = (np.cos(np.radians(spread)), np.sin(np.radians(spread)), 0.0)
        bones += digit(name, np.array([*knuckle, 0.0]), np.outer(lengths, direction), palm_normal)
    return bones
