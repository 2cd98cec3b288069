"""A character's poses, as the instances of one object that is in no scene.

The file holds each mesh once, with a table of joints or of modes. A modifier makes the poses from those when
the file is opened, and not again, since it does not depend on time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.body import Body
from ...planning_core.crowds.cycles.animals import Shapes, generated_clips, own_clips
from ...planning_core.crowds.cycles.people import human_clips
from ...planning_core.crowds.cycles.phasing import clip_usage, typical_speeds
from ...planning_core.crowds.cycles.repertoire import Clip, Repertoire
from ...planning_core.crowds.trails import Trails
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import level, rigid
from ...planning_core.geometry.rotations import UP, about, transform
from ...planning_core.progress import Progress, Steps
from ..rig import Rig
from ..scene import PlacedMesh
from ..units import to_metres
from .binding import bind, from_rest
from .blocks import Blocks
from .copies import pieces_of, points_of, staged
from .figure import Figure
from .loops import read_loop, rest_points
from .pose_trees import morphed, skinned

_HILLY = 0.15  # of a person's height: a change of level that calls for clips of its own
_DENSE = 30_000  # vertices, beyond which subdivision is left out


def build_library(
    figure: Figure, flies: bool, trails: Trails, agents: Ints, blocks: Blocks
) -> Steps[tuple[Any, Repertoire]]:
    """Return the object, and what its poses are. They are in metres, at the origin and facing +X."""
    yield Progress("Making clips", 0.0)
    metres = to_metres(bpy.context.scene)
    to_own = np.linalg.inv(level(figure.heading, figure.origin + flies * 0.5 * figure.height * UP)) @ metres
    usual, fastest = typical_speeds(trails, agents)
    rig = None if flies else figure.rig
    is_person = bool(rig and isinstance(rig.body, Body))
    bare = Repertoire(
        "steps" if is_person else "beats", (), figure.height, figure.radius, figure.speed, flies
    )
    # A stage is gone again before anything is yielded, so that the user never meets it.
    with _stage(figure, animated=False) as (copies, depsgraph):
        if not (pieces := pieces_of(depsgraph)):
            raise InputError(
                f'The character "{figure.name}" has no skin, so its instances would not be seen. '
                'Give it one, or use the output "armatures" or "points".'
            )
        meshes, points = [_copy_mesh(each, depsgraph, blocks) for each in pieces], points_of(pieces)
        skins = [bind(each, copies[0], rig) for each in pieces] if rig else []
    yield Progress("Making clips", 0.0)
    loop = None
    if not is_person:
        with _stage(figure, animated=True) as (copies, depsgraph):
            loop = read_loop(figure, copies, depsgraph, to_own, usual, flies)
            standing = rest_points(figure, copies, depsgraph, to_own) if loop and loop.stride else points
        if loop and not loop.points.shape[1] == len(standing) == len(points):
            loop = None
        yield Progress("Making clips", 0.0)
    parts = [blocks.holder("Part", mesh) for mesh in meshes]
    for part in parts:
        part.vertex_groups.clear()
    if rig and not loop:
        if isinstance(rig.body, Body):
            climbs = np.ptp(trails.positions[:, agents, 2], axis=0).max() > _HILLY * figure.height
            clips, poses = yield from human_clips(
                rig.body,
                rig.pose,
                fastest,
                bool(climbs),
                len(points),
                lambda clips: clip_usage(trails, agents, bare._replace(clips=tuple(clips))),
            )
        else:
            clips, poses = generated_clips(rig.body, rig.pose, len(points))
        # Rigs are posed without any uneven scale of their objects, which is put back here.
        turn = about(UP, figure.heading)
        stretch = turn.T @ (metres @ np.linalg.inv(rig.to_plan))[:3, :3] @ turn
        matrices = rigid(stretch, np.zeros(3)) @ from_rest(rig, poses)
        clips = [
            each._replace(ahead=each.ahead * stretch[0, 0], left=each.left * stretch[1, 1]) for each in clips
        ]
        if not is_person:  # its hips are not its middle
            matrices[..., :2, 3] += _hips(rig, to_own)[:2]
        library = skinned(parts, skins, matrices, blocks)
    else:
        still = transform(to_own, points)
        clips, shapes = (
            own_clips(loop, standing)
            if loop
            else ([Clip(0, 1, 1.0)], Shapes(still, np.zeros((0, *still.shape)), np.zeros((1, 0))))
        )
        library = morphed(parts, np.cumsum([0, *(len(each.vertices) for each in meshes)]), shapes, blocks)
    if len(clips) > 1 and not is_person:
        bare = bare._replace(manner="strides")
    return library, bare._replace(clips=tuple(clips))


@contextmanager
def _stage(figure: Figure, animated: bool) -> Iterator[tuple[list[Any], Any]]:
    with staged(figure.members, Matrix(figure.placement.tolist()), animated) as (copies, depsgraph):
        if sum(len(each.mesh.vertices) for each in pieces_of(depsgraph)) > _DENSE:
            for modifier in (each for obj in copies for each in obj.modifiers):
                modifier.show_viewport &= modifier.type not in ("SUBSURF", "MULTIRES")
            depsgraph.update()
        yield copies, depsgraph


def _copy_mesh(piece: PlacedMesh, depsgraph: Any, blocks: Blocks) -> Any:
    """Copy an evaluated mesh with its materials and attributes, but without what bound it to a rig."""
    shown = piece.owner.evaluated_get(depsgraph)
    if piece.is_instance:
        mesh, materials = blocks.own(piece.mesh.copy()), list(piece.mesh.materials)
    else:
        mesh = blocks.own(
            bpy.data.meshes.new_from_object(shown, preserve_all_data_layers=True, depsgraph=depsgraph)
        )
        materials = [slot.material for slot in shown.material_slots]
    for slot, material in enumerate(materials[: len(mesh.materials)]):
        mesh.materials[slot] = material and material.original
    mesh.animation_data_clear()
    if (normals := mesh.attributes.get("custom_normal")) and normals.data_type == "FLOAT_VECTOR":
        mesh.attributes.remove(normals)  # of this kind they would not turn with the faces
    if piece.to_world.is_negative:
        mesh.flip_normals()
    return mesh


def _hips(rig: Rig, to_own: Floats) -> Floats:
    middle = rig.pose.positions[[leg.upper for leg in rig.body.legs]].mean(0)
    return transform(to_own @ np.linalg.inv(rig.to_plan), middle)
