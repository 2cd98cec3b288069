"""The whole mannequin as plain arrays. Needs NumPy only, so planners can be tested without Blender."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .hand import left_hand_parts
from .head import head_parts
from .limbs import left_limb_parts
from .lofting import Indices, Surface
from .skeleton import Floats, build_skeleton
from .torso import torso_parts


@dataclass(frozen=True, eq=False)
class Figure:
    """A skinned figure in its A-pose: metres, facing -Y, left side at +X, soles at z = 0."""

    bone_names: tuple[str, ...]
    """J names, parents before their children."""
    parents: Indices
    """(J,) index of each bone's parent; -1 for the root."""
    heads: Floats
    """(J, 3)"""
    tails: Floats
    """(J, 3)"""
    z_axes: Floats
    """(J, 3) unit vectors that fix the rolls: a positive turn about a bone's X swings its tail this way."""
    connected: NDArray[np.bool_]
    """(J,) whether a bone starts at its parent's tail."""
    vertices: Floats
    """(V, 3)"""
    faces: Indices
    """(F, 4) quads, anticlockwise from outside. They form closed parts, which overlap at the joints."""
    face_finishes: Indices
    """(F,) the `Finish` of each face."""
    weights: Floats
    """(V, J); each row sums to one and has at most four entries."""


def rigid_chain(
    names: Sequence[str], points: Floats, z_axes: Floats, pieces: Sequence[tuple[int, int, Surface]]
) -> Figure:
    """Make one chain of bones through (J + 1, 3) points. A piece is a bone, a finish and a Surface."""
    bones, finishes, surfaces = zip(*pieces, strict=True)
    counts, parents = [len(each.vertices) for each in surfaces], np.arange(len(names)) - 1
    starts = np.cumsum([0, *counts[:-1]])
    return Figure(
        bone_names=tuple(names),
        parents=parents,
        heads=points[:-1],
        tails=points[1:],
        z_axes=z_axes,
        connected=parents >= 0,
        vertices=np.vstack([each.vertices for each in surfaces]),
        faces=np.vstack([each.faces + start for each, start in zip(surfaces, starts, strict=True)]),
        face_finishes=np.repeat(finishes, [len(each.faces) for each in surfaces]),
        weights=np.eye(len(names))[np.repeat(bones, counts)],
    )


def build_figure() -> Figure:
    """Generate the 1.8 m mannequin."""
    bones = build_skeleton()
    names = tuple(bones)
    left = [*left_limb_parts(bones), *left_hand_parts(bones)]
    parts = [*torso_parts(), *head_parts(), *left, *(part.mirrored() for part in left)]

    starts = np.cumsum([0, *(len(part.surface.vertices) for part in parts)])
    weights = np.zeros((starts[-1], len(names)))
    faces = []
    for part, start in zip(parts, starts[:-1], strict=True):
        faces.append(part.surface.faces + start)
        for name, share in part.weights.items():
            weights[start : start + len(share), names.index(name)] = share

    parents = np.array([names.index(bone.parent) if bone.parent else -1 for bone in bones.values()])
    heads = np.array([bone.head for bone in bones.values()])
    tails = np.array([bone.tail for bone in bones.values()])
    return Figure(
        bone_names=names,
        parents=parents,
        heads=heads,
        tails=tails,
        z_axes=np.array([bone.z_axis for bone in bones.values()]),
        connected=(parents >= 0) & np.isclose(heads, tails[parents]).all(axis=1),
        vertices=np.vstack([part.surface.vertices for part in parts]),
        faces=np.vstack(faces),
        face_finishes=np.concatenate([np.full(len(part.surface.faces), int(part.finish)) for part in parts]),
        weights=weights,
    )
