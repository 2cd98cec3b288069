"""A faceted animal under construction: hinged bones, lofted parts, and then its loop."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....planning_core.arrays import Floats
from ... import versions
from ...mannequin.figure import Figure
from ...mannequin.lofting import Frame, Section, Surface, ellipsoid, loft
from ...mannequin.objects import Paint, add_figure

X, Y, Z = np.eye(3)

Point = Sequence[float] | Floats
Rows = Sequence[Sequence[float]]
Pattern = Callable[[Floats, Floats, Floats], Any]  # the paint of each face, from the x, y and z of its centre


class _Bone(NamedTuple):
    parent: str | None
    head: Floats
    tail: Floats
    hinge: Floats


def tube(rows: Rows, columns: int = 8, steps: int = 1, x: float = 0.0, upright: bool = False) -> Surface:
    """Loft rows of (y, z, half width, half depth), in which y rises, or z if the tube is `upright`."""
    along, across = (Z, Y) if upright else (Y, Z)
    sections = []
    for y, z, width, depth in rows:
        station, centre = (z, y) if upright else (y, z)
        sections.append(Section(station, width, centre + depth, centre - depth))
    return loft(Frame(x * X, X, across, along), sections, columns, steps)


def blade(root: Point, tip: Point, chord: Point, thickness: float, widths: Sequence[float]) -> Surface:
    """Loft a fin or an ear, whose evenly spaced `widths` lie along the unit vector `chord`."""
    origin, front = np.array(root), np.array(chord)
    span = np.array(tip) - origin
    sweep = float(span @ front)
    length = float(np.linalg.norm(span - sweep * front))
    sections = []
    for t, width in zip(np.linspace(0, 1, len(widths)), widths, strict=True):
        middle, thinning = sweep * t**1.4, width / max(widths)
        sections.append(Section(length * t, thickness * thinning / 2, middle + width / 2, middle - width / 2))
    return loft(Frame.facing(origin, (span - sweep * front) / length, front, X), sections, 4)


def ball(centre: Point, radius: float) -> Surface:
    return ellipsoid(Frame(np.array(centre), X, Y, Z), (radius, radius, radius), 8)


class Model:
    """Lengths are metres. The first bone is the root."""

    def __init__(self, paints: Sequence[Paint]) -> None:
        self._paints = paints
        self._bones: dict[str, _Bone] = {}
        self._parts: list[tuple[Surface, Sequence[str], int | Pattern]] = []

    def chain(self, names: Sequence[str], joints: Sequence[Point], parent: str | None, hinge: Floats) -> None:
        """Add bones from joint to joint, each of which turns only about `hinge`."""
        for name, head, tail in zip(names, joints[:-1], joints[1:], strict=True):
            self._bones[name] = _Bone(parent, np.array(head), np.array(tail), hinge)
            parent = name

    def skin(self, bones: Sequence[str], paint: int | Pattern, *surfaces: Surface) -> None:
        """Add surfaces that follow the nearest of some bones."""
        self._parts += [(surface, bones, paint) for surface in surfaces]

    def add(self, name: str, location: Point, turns: Mapping[str, Floats], bob: Floats) -> bpy.types.Object:
        """Add it with a loop of its bones' angles and its root's height, (2 F + 1,) over F frames from 1."""
        armature: Any = add_figure(name, self._figure(), self._paints, tuple(location))
        armature.children[0].data.shade_flat()
        root = armature.pose.bones[next(iter(self._bones))]
        up = np.array(root.bone.matrix_local)[2, :3]
        for sample, height in enumerate(bob):
            root.location = height * up
            root.keyframe_insert("location", frame=1 + sample / 2, group=root.name)
            for bone_name, angles in turns.items():
                bone = armature.pose.bones[bone_name]
                bone.rotation_mode, bone.rotation_euler.x = "XYZ", angles[sample]
                bone.keyframe_insert("rotation_euler", index=0, frame=1 + sample / 2, group=bone_name)
        animation = armature.animation_data
        animation.action.name = f"{name} Loop"
        for curve in versions.curves_of(animation.action, versions.slot_of(animation)):
            curve.modifiers.new("CYCLES")
            curve.update()
        bpy.context.view_layer.update()
        return armature

    def _figure(self) -> Figure:
        names, bones = tuple(self._bones), self._bones.values()
        heads, tails = np.array([bone.head for bone in bones]), np.array([bone.tail for bone in bones])
        spans = tails - heads
        faces, finishes, weights, count = [], [], [], 0
        for surface, carriers, paint in self._parts:
            faces.append(surface.faces + count)
            count += len(surface.vertices)
            centres = surface.vertices[surface.faces].mean(axis=1)
            finishes.append(np.broadcast_to(paint(*centres.T) if callable(paint) else paint, len(centres)))
            offsets = surface.vertices[:, None] - heads
            shares = np.clip((offsets * spans).sum(-1) / (spans**2).sum(-1), 0, 1)
            distances = np.linalg.norm(offsets - shares[..., None] * spans, axis=-1)
            pull = np.isin(names, carriers) / (distances + 1e-4) ** 6
            pull[pull < 0.05 * pull.max(axis=1, keepdims=True)] = 0
            weights.append(pull / pull.sum(axis=1, keepdims=True))
        return Figure(
            bone_names=names,
            parents=np.array([names.index(bone.parent) if bone.parent else -1 for bone in bones]),
            heads=heads,
            tails=tails,
            z_axes=np.cross([bone.hinge for bone in bones], spans / np.linalg.norm(spans, axis=1)[:, None]),
            connected=np.zeros(len(names), bool),
            vertices=np.vstack([surface.vertices for surface, _, _ in self._parts]),
            faces=np.vstack(faces),
            face_finishes=np.concatenate(finishes).astype(np.int64),
            weights=np.vstack(weights),
        )
