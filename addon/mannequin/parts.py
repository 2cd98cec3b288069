"""A piece of the mannequin: a closed surface, its material and the bones that carry it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from .lofting import Frame, Surface, ellipsoid
from .skeleton import FORWARD, LEFT, MIRROR, Bone, Floats, right_name

Weights = dict[str, Floats]


class Finish(IntEnum):
    """What a part is made of. The value is the mesh's material slot."""

    SHELL = 0
    JOINT = 1


@dataclass(frozen=True, eq=False)
class Part:
    """`weights` maps bone names to (V,) arrays that sum to one at every vertex."""

    surface: Surface
    finish: Finish
    weights: Weights

    def mirrored(self) -> Part:
        """Return the right-side twin of a left part."""
        surface = Surface(self.surface.vertices * MIRROR, self.surface.faces[:, ::-1])
        return Part(surface, self.finish, {right_name(name): share for name, share in self.weights.items()})


def rigid(surface: Surface, bone_name: str, finish: Finish = Finish.SHELL) -> Part:
    """Return a part that follows one bone without deforming."""
    return Part(surface, finish, {bone_name: np.ones(len(surface.vertices))})


def ball_joint(bone: Bone, radius: float, columns: int) -> Part:
    """Return a sphere about the bone's head. Being on the pivot, it fills the joint in every pose."""
    sphere = ellipsoid(limb_frame(bone), (radius, radius, radius), columns)
    return rigid(sphere, bone.name, Finish.JOINT)


def limb_frame(bone: Bone) -> Frame:
    """Return the frame along a left limb's bone, with its front forwards and its side outwards."""
    return Frame.facing(bone.head, bone.direction, FORWARD, LEFT)


def smoothstep(values: Floats, start: float, end: float) -> Floats:
    """Rise smoothly from 0 at `start` to 1 at `end`, which may be the smaller."""
    t = np.clip((values - start) / (end - start), 0.0, 1.0)
    return np.asarray(t * t * (3 - 2 * t))


def chain_weights(positions: Floats, first: str, handovers: Sequence[tuple[str, float, float]]) -> Weights:
    """Share (V,) positions along a chain. Each (bone, start, end) takes over from the bones before it."""
    weights = {first: np.ones(len(positions))}
    for bone_name, start, end in handovers:
        weights = hand_over(weights, bone_name, smoothstep(positions, start, end))
    return weights


def hand_over(weights: Weights, bone_name: str, share: Floats) -> Weights:
    """Give a further bone its (V,) share, taken from the others in proportion."""
    return {**{name: weight * (1 - share) for name, weight in weights.items()}, bone_name: share}
