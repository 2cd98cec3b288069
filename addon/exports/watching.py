"""Watch a character as Blender plays it: its skin, and all that it could touch."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from scipy.spatial import KDTree

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.body.body import Body
from ...planning_core.body.creature import Creature
from ...planning_core.errors import InputError
from ...planning_core.geometry.rotations import transform
from ...planning_core.progress import Steps
from ..cargo import hand_joint
from ..meshes import fetch, local_vertices, triangle_count, triangle_vertices
from ..obstacles import obstacle_filters, read_world
from ..recording import is_keyed
from ..rig import Rig
from ..scene import PlacedMesh, carriers_of, holding_bone, is_skinned_to, rendered_meshes, rendered_objects
from ..surface import nearest_joint, vertex_weights
from ..units import to_metres
from .movers import Mover
from .playing import away, frame_rate, placement, play
from .sampling import Sampler
from .solids import HANDS, Flesh, Snapshot, Solid, box_gaps, box_of

_MOST_POINTS = 4_000_000  # of skin in one Spell
_LONGEST_SPELL = 1000  # frames
_NEAR = 1.0  # an adult's metres, within which meshes that deform are read
_BASE = 0.01  # the height of what a rig without feet stands on


class Spell(NamedTuple):
    """Some frames that are few enough to hold in memory. Each begins on the last frame of the one before."""

    frames: range
    flesh: Flesh
    solids: list[Solid]
    snapshots: list[Snapshot]
    carried: dict[str, Mask]  # (F, 2) by name: the hands to which a constraint or a parent ties an object


def is_worn(obj: Any, armature: bpy.types.Object) -> bool:
    """Tell whether an object is the character's skin or is parented to it, which no key can change."""
    while obj and obj != armature and not is_skinned_to(obj, armature):
        bound = (
            each.target if each.type == "SURFACE_DEFORM" else each.object
            for each in obj.modifiers
            if each.type in ("SURFACE_DEFORM", "MESH_DEFORM")
        )
        if any(each and is_skinned_to(each, armature) for each in bound):
            return True
        if (
            any(each.type in ("CHILD_OF", "COPY_TRANSFORMS") for each in obj.constraints)
            and obj.type != "ARMATURE"
        ):
            return False
        if obj.type == "ARMATURE" and armature in carriers_of(obj):  # a game skeleton that copies this rig
            return True
        obj = obj.parent or obj.find_armature()
    return obj is not None


class Watcher:
    def __init__(
        self,
        armature: bpy.types.Object,
        rig: Rig,
        frames: range,
        moving: dict[bpy.types.Object, bool],
        include: str | None = None,
        exclude: str | None = None,
        ignored: Collection[bpy.types.Object] = (),
    ) -> None:
        self._armature, self._rig, self._moving = armature, rig, moving
        self._metres = to_metres(bpy.context.scene)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rendered = set(rendered_objects(depsgraph))
        self._worn = {obj for obj in rendered if is_worn(obj, armature)}
        may_count, self._counts = obstacle_filters(list(ignored), include, exclude)
        self._movers = [
            obj
            for obj in moving
            if (obj in rendered or is_keyed(obj, "hide_render"))
            and (obj.type not in ("EMPTY", "ARMATURE", "CAMERA", "LIGHT") or obj.is_instancer)
            and not is_worn(obj, armature)
            and may_count(obj)
        ]
        self._faces: dict[bpy.types.Object, tuple[list[tuple[int, int]], Ints]] = {}
        self._shown = {*self._worn, *self._movers}
        with away(self._shown):
            bpy.context.scene.frame_set(frames[0])
            self._world = read_world(
                armature, depsgraph, self._metres, include, exclude, [*self._movers, *ignored]
            )
            self._read_skin()
        length = min(max(_MOST_POINTS // len(self._joints), 8), _LONGEST_SPELL)
        self.spans = [
            frames[first : first + length + 1] for first in range(0, max(len(frames) - 1, 1), length)
        ]

    def _meshes(self, owners: Collection[bpy.types.Object], counted: bool = False) -> list[PlacedMesh]:
        found = rendered_meshes(
            bpy.context.evaluated_depsgraph_get(),
            lambda lineage: lineage[0] in owners and (not counted or self._counts(lineage)),
        )
        return sorted(
            (each for each in found if triangle_count(each.mesh)), key=lambda each: each.owner.name_full
        )

    def _points(self, meshes: Sequence[PlacedMesh]) -> Floats:
        """Return a (V, 3) view of (3, V) values, in which order NumPy is several times faster."""
        matrices = [self._metres @ np.array(each.to_world, float) for each in meshes]
        axes = [
            m[:3, :3] @ local_vertices(each.mesh).T + m[:3, 3:]
            for m, each in zip(matrices, meshes, strict=True)
        ]
        return np.hstack(axes).T

    def _read_skin(self) -> None:
        body, meshes = self._rig.body, self._meshes(self._worn)
        self._has_meshes = bool(meshes) and getattr(body, "has_skin", True)
        # Asking for each mesh by its object spares a pass over the whole scene on every frame.
        self._plain = (
            []
            if any(each.is_instance or each.mesh.is_editmode for each in meshes)
            else [each.owner for each in meshes]
        )
        if self._has_meshes:
            offsets = np.cumsum([0, *(len(each.mesh.vertices) for each in meshes)])
            edges = [fetch(each.mesh.edges, "vertices", 2, np.int32) for each in meshes]
            self._edges = np.vstack([each + offset for each, offset in zip(edges, offsets, strict=False)])
            self._joints = np.concatenate([self._joints_of(each) for each in meshes])
        else:  # the tubes that planners use
            nearest = KDTree(body.skin.points).query(body.skin.points, 5)[1]
            pairs = np.stack([np.repeat(nearest[:, 0], 4), nearest[:, 1:].ravel()], axis=1)
            self._joints = body.skin.owners
            self._edges = pairs[self._joints[pairs[:, 0]] == self._joints[pairs[:, 1]]]
        limbs, arms = np.full((2, len(body.carriers) + 1), -1)
        legs = (
            body.anatomy.legs if isinstance(body, Body) else body.legs if isinstance(body, Creature) else ()
        )
        for number, leg in enumerate(legs):
            limbs[:-1][body.carriers == leg.end] = HANDS + number
        for joint, part in body.parts.items():
            if isinstance(body, Body):
                is_hand = part.kind in ("hand", "finger") or any(
                    joint == arm.end for arm in body.anatomy.arms
                )
            else:
                is_hand = not legs and joint == max(body.parts)
            if is_hand or (isinstance(body, Body) and part.kind == "forearm"):
                arms[:-1][body.carriers == joint] = max(part.side, 0)
            if is_hand:
                limbs[:-1][body.carriers == joint] = max(part.side, 0)
        self._limbs, self._arms, self.feet = limbs[self._joints], arms[self._joints], len(legs)
        if not legs:
            heights = self._skin()[:, 2]
            self._limbs[(heights < heights.min() + _BASE * body.scale) & (self._limbs < 0)] = HANDS

    def _joints_of(self, placed: PlacedMesh) -> Ints:
        """Return the joint that moves each vertex most, or -1."""
        layout, bones = self._rig.layout, self._armature.data.bones
        index, joints = (
            {name: joint for joint, name in enumerate(layout.parents)},
            np.full(len(placed.mesh.vertices), -1),
        )
        if not placed.is_instance and placed.owner.find_armature():
            rows, groups, weights = vertex_weights(placed.mesh, placed.owner)
            named = np.array([*(index.get(each.name, -1) for each in placed.owner.vertex_groups), -1])
            own = named[np.minimum(groups, len(named) - 1)]
            order = np.argsort(np.where(own < 0, -1, weights), kind="stable")
            joints[rows[order]] = own[order]  # the heaviest is written last
        elif bone := holding_bone(placed.owner, self._armature):
            joints[:] = nearest_joint(bones, layout.followers.get(bone, bone), index)
        return joints

    def _skin(self) -> Floats:
        rig, depsgraph = self._rig, bpy.context.evaluated_depsgraph_get()
        if not self._has_meshes:
            points = rig.body.skin.posed(rig.body.skeleton, rig.poses_from(rig.evaluated(self._armature)))
            return transform(self._metres @ np.linalg.inv(rig.to_plan), points)
        shown = [(obj, obj.evaluated_get(depsgraph)) for obj in self._plain]
        meshes = [
            PlacedMesh(obj, False, each.data, each.matrix_world) for obj, each in shown
        ] or self._meshes(self._worn)
        if (
            not meshes
            or len(points := self._points(meshes)) != len(self._joints)
            or not np.isfinite(points).all()
        ):
            raise InputError(
                f'The skin of "{self._armature.name}" changes its vertices, or is NaN, on frame '
                f"{bpy.context.scene.frame_current}. Remesh it before the Armature modifier."
            )
        return points

    def watch(self, frames: range, sampler: Sampler | None = None) -> Steps[Spell]:
        """Play one of the `spans`."""
        skins, snapshots, carried = list[Floats](), list[Snapshot](), dict[str, Mask]()
        tracks = {obj: Mover() for obj in self._movers if not self._moving[obj]}
        tied, scale = [obj for obj in self._movers if _has_ties(obj)], self._rig.body.scale

        def look() -> None:
            row, depsgraph = len(skins), bpy.context.evaluated_depsgraph_get()
            skins.append(self._skin())
            if sampler:
                sampler.look()
            box, unread = box_of(skins[-1]), set()
            for obj in self._movers:
                matrix = placement(obj)
                if obj in tracks:
                    is_shown = not obj.hide_render and np.linalg.det(matrix) != 0
                    if tracks[obj].add(matrix if is_shown else None):
                        unread.add(obj)
                elif (
                    obj.is_instancer
                    or box_gaps(
                        box_of(transform(matrix, np.array(obj.evaluated_get(depsgraph).bound_box))), box
                    )
                    < _NEAR * scale
                ):
                    unread.add(obj)
            for obj, (points, triangles) in self._shapes(unread).items():
                if obj in tracks:
                    tracks[obj].set_shape(points[triangles])
                else:
                    snapshots.append(
                        Snapshot(obj.name, row, points, triangles, float(box_gaps(box_of(points), box)))
                    )
            for obj in tied:
                bone = holding_bone(obj, self._armature)
                if bone:
                    hands = carried.setdefault(obj.name, np.zeros((len(frames), HANDS), bool))
                    if (joint := hand_joint(bone, self._armature, self._rig)) is not None:
                        hands[row, max(self._rig.body.parts[joint].side, 0)] = True

        yield from play(frames, look, {*self._shown, *(sampler.objects if sampler else ())}, "Measuring")
        flesh = Flesh(
            np.array([each.T for each in skins]).swapaxes(1, 2),
            self._edges,
            self._joints,
            self._limbs,
            self._arms,
            HANDS + max(self.feet, 1),
            scale,
            frame_rate(),
        )
        solids = [
            each for obj, track in tracks.items() for each in track.solids(obj.name, self._group(obj), flesh)
        ]
        return Spell(frames, flesh, [Solid(self._world, np.arange(len(frames))), *solids], snapshots, carried)

    def _shapes(self, objects: Collection[bpy.types.Object]) -> dict[bpy.types.Object, tuple[Floats, Ints]]:
        own: dict[bpy.types.Object, list[PlacedMesh]] = {}
        for each in self._meshes(objects, counted=True) if objects else ():
            own.setdefault(each.owner, []).append(each)
        shapes = {}
        for obj, meshes in own.items():
            sizes = [(len(each.mesh.vertices), len(each.mesh.loops)) for each in meshes]
            # Skinning keeps the faces, and making triangles of them takes longer than all else.
            if not obj.find_armature() or self._faces.get(obj, (None,))[0] != sizes:
                offsets = np.cumsum([0, *(count for count, _ in sizes[:-1])])
                parts = [triangle_vertices(each.mesh) + at for each, at in zip(meshes, offsets, strict=True)]
                self._faces[obj] = sizes, np.vstack(parts)
            shapes[obj] = self._points(meshes), self._faces[obj][1]
        return shapes

    def _group(self, obj: bpy.types.Object) -> str:
        while obj.parent in self._moving and obj.parent.type != "ARMATURE":
            obj = obj.parent
        return obj.name


def _has_ties(obj: Any) -> bool:
    return obj is not None and (len(obj.constraints) > 0 or _has_ties(obj.parent))
