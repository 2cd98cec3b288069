"""Read an armature into a Body and its present Pose.

Planning space is the world in real metres, with any stretch of the armature object taken out of
everything. Bones then move rigidly in it, and what is clear there is clear in the scene.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.body import Body, build_body
from ..planning_core.body.creature import build_creature
from ..planning_core.body.shell import FITTING, Shell
from ..planning_core.body.skeleton import Pose, Skeleton
from ..planning_core.body.skin import Skin
from ..planning_core.body.vocabulary import Corrections
from ..planning_core.errors import InputError, suggest
from ..planning_core.geometry.rotations import (
    cross,
    from_vectors,
    inner,
    inverse,
    nearest_rotations,
    signed_angle,
    unit,
)
from ..planning_core.progress import Steps
from .frames import visiting
from .layouts import general, rigify
from .layouts.layout import Control, Layout
from .lookup import find_character
from .meshes import Memo, fetch
from .setups import Setup, read_setup
from .sizes import check_limbs
from .slicing import now_or_later
from .surface import Surface, read_surface
from .units import metres_per_unit

MOST_BONES = 10_000
_LONGEST_CHAIN = 200
_NEARLY_RIGID = 1e-5
_MOST_RIGIFY_STRETCH = 1.004  # longest axis over shortest; beyond it the deform bones miss any plan
_bodies: Memo[tuple[Shell, Pose] | str] = Memo(8)  # or why there is none


@dataclass(frozen=True, eq=False)
class Rig:
    """A character as it stood when it was read. Holds no Blender data, so undo cannot invalidate it."""

    name: str
    body: Any  # a Body, a Creature or a ChainBody
    pose: Pose
    to_plan: Floats  # (4, 4) from the world to planning space
    placement: Floats  # (4, 4) from the armature's space to planning space
    layout: Layout
    matrices: Floats  # (J, 4, 4) of the joints' bones in `pose`, in planning space
    controls: tuple[Control, ...]  # empty if the joints' own bones take the keys

    def bone_matrices(self, poses: Pose) -> Floats:
        """Return (..., J, 4, 4) matrices for poses of this rig. Bones keep their present scale."""
        matrices = np.zeros((*poses.positions.shape[:-1], 4, 4))
        matrices[..., :3, :3] = poses.rotations @ inverse(self.pose.rotations) @ self.matrices[:, :3, :3]
        matrices[..., :3, 3], matrices[..., 3, 3] = poses.positions, 1
        return matrices

    def poses_from(self, matrices: Floats) -> Pose:
        """Undo `bone_matrices`."""
        turns = matrices[..., :3, :3] @ np.linalg.pinv(self.matrices[:, :3, :3])
        # Most are off only by single precision, which one Newton step mends far sooner than an SVD.
        excess = inverse(turns) @ turns - np.eye(3)
        volumes = inner(cross(turns[..., 0], turns[..., 1]), turns[..., 2])
        is_far = ~((np.abs(excess).max((-2, -1)) < _NEARLY_RIGID) & (volumes > 0))
        turns, far = turns - 0.5 * turns @ excess, turns[is_far]
        turns[is_far] = nearest_rotations(far)
        return Pose(turns @ self.pose.rotations, matrices[..., :3, 3])

    def evaluated(self, armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph | None = None) -> Floats:
        """Return the (J, 4, 4) matrices that Blender shows now."""
        shown = armature.evaluated_get(depsgraph or bpy.context.evaluated_depsgraph_get())
        return self.to_plan @ np.array(shown.matrix_world, float) @ _posed_matrices(shown, self.layout)


def named_matrices(bones: Any, attribute: str, names: tuple[str, ...]) -> Floats:
    place = {name: row for row, name in enumerate(bones.keys())}
    columns = fetch(bones, attribute, 16, np.float32).reshape(-1, 4, 4)
    return columns[[place[name] for name in names]].transpose(0, 2, 1).astype(float)


def _posed_matrices(shown: bpy.types.Object, layout: Layout) -> Floats:
    names = tuple(layout.parents)
    matrices = named_matrices(shown.pose.bones, "matrix", (*names, *layout.twists.values()))
    for name, twisted in zip(layout.twists, matrices[len(names) :], strict=True):
        axes = matrices[names.index(name), :3, :3]
        along = unit(axes[:, 1])
        axes[:] = from_vectors(along * signed_angle(axes[:, 0], twisted[:3, 0], along)) @ axes
    return matrices[: len(names)]


class Bones(NamedTuple):
    """An armature's joints, before anything is made of them. Matrices are (J, 4, 4), in planning space."""

    skeleton: Skeleton
    pose: Pose
    to_plan: Floats
    placement: Floats
    rest: Floats
    posed: Floats
    lengths: Floats  # (J,) in the armature's own units


def checked_placement(armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Floats:
    """Return an armature's (4, 4) world matrix. Raises InputError if it cannot be read at all."""
    bones, shown = armature.data.bones, armature.evaluated_get(depsgraph)
    if not 0 < len(bones) <= MOST_BONES:
        raise InputError(
            f'"{armature.name}" has {len(bones) or "no"} bones, and must have 1 to {MOST_BONES}.'
        )
    if not shown.is_evaluated:
        raise InputError(f'"{armature.name}" is disabled in the viewport or view layer. Enable it.')
    to_world = np.array(shown.matrix_world, float)
    if not np.isfinite(to_world).all() or abs(np.linalg.det(to_world)) < 1e-30:
        raise InputError(
            f'"{armature.name}": the object\'s transform is NaN, infinite or of zero scale. Reset it.'
        )
    return to_world


def read_bones(
    armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph, layout: Layout, to_world: Floats
) -> Bones:
    bones, shown = armature.data.bones, armature.evaluated_get(depsgraph)
    to_plan = _planning_space(to_world, depsgraph.scene)
    placement = to_plan @ to_world

    names = tuple(layout.parents)
    rest = placement @ named_matrices(bones, "matrix_local", names)
    posed = placement @ _posed_matrices(shown, layout)
    if (broken := ~np.isfinite(posed).all(axis=(1, 2))).any():
        raise InputError(
            f'"{armature.name}": the transform of bone "{names[broken.argmax()]}" is NaN or infinite. '
            "Reset it."
        )
    lengths = np.array([bones[name].length for name in names])
    skeleton = _skeleton(bones, layout, rest, lengths)
    pose = Pose(nearest_rotations(posed[:, :3, :3] @ np.linalg.inv(rest[:, :3, :3])), posed[:, :3, 3])
    return Bones(skeleton, pose, to_plan, placement, rest, posed, lengths)


def read_rig(
    armature: bpy.types.Object,
    depsgraph: bpy.types.Depsgraph,
    bone: str | None = None,
    chain_length: int = 0,
    dropped: Collection[int] = (),
    on_legs: bool = False,
    unworn: bpy.types.Object | None = None,
) -> Rig:
    """Read a humanoid at the current frame, or the chain that ends in `bone`.

    A rig that is one unbranched chain needs no `bone`. With `on_legs`, one that is no humanoid is read as a
    Creature. Gear on the `dropped` joints is left out, and so is the `unworn` object. The result is reused
    while nothing changes.
    """
    bones, to_world = armature.data.bones, checked_placement(armature, depsgraph)
    is_chain = not on_legs and (bone is not None or _is_one_chain(bones))
    is_rigify = not is_chain and rigify.is_rigify(armature)
    if is_rigify and np.linalg.cond(to_world[:3, :3]) > _MOST_RIGIFY_STRETCH:
        raise InputError(
            f'"{armature.name}" is scaled unevenly, which makes Rigify\'s constraints shear its bones. '
            "Give it and its parents the same scale on all three axes."
        )
    layout = rigify.layout_of(armature) if is_rigify else general.layout_of(armature, rejoin=not is_chain)
    skeleton, pose, to_plan, placement, rest, posed, lengths = read_bones(
        armature, depsgraph, layout, to_world
    )
    surface = read_surface(armature, depsgraph, to_plan, layout, dropped, unworn)
    key = [
        skeleton.names,
        skeleton.parents,
        skeleton.deforms,
        skeleton.attached,
        lengths,
        rest,
        posed,
        *(surface.key() if surface else ()),
    ]

    setup = read_setup(armature)
    if is_chain:
        # These load Numba, which showing a humanoid's capsules does without.
        from ..planning_core.chains.body import build_chain_body
        from .chain_rig import read_chain

        chain = read_chain(armature, skeleton, rest, bone, chain_length)
        build = partial(build_chain_body, chain=chain)
        body, pose = _remembered([*key, *chain.key()], lambda: _fitted(build, skeleton, pose, surface))
    else:
        corrections = _corrections(armature, setup, layout, placement)
        tails = pose.positions + posed[:, :3, 1] * lengths[:, None]
        try:
            body, pose = _remembered(
                [*key, repr(corrections)], lambda: _humanoid(skeleton, pose, tails, surface, corrections)
            )
        except InputError as error:
            refusal = f'"{armature.name}" cannot be mapped as a humanoid: {error}'
            if not on_legs or corrections.roles.keys() - layout.roles.keys():
                raise InputError(
                    refusal + " For any other creature, choose the bone that reaches." * (not on_legs)
                ) from None
            try:
                body, pose = _remembered(
                    [*key, "legs"], lambda: _fitted(build_creature, skeleton, pose, surface)
                )
            except InputError as other:
                raise InputError(f"{refusal} Nor is it an animal: {other}") from None
    check_limbs(armature.name, body, posed, placement)
    return Rig(
        armature.name,
        body,
        pose,
        to_plan,
        placement,
        layout,
        posed,
        _controls(armature, body, setup, is_rigify),
    )


def _is_one_chain(bones: Any) -> bool:
    """Controls that deform nothing, such as an IK target, are no branches."""
    body = [bone for bone in bones if bone.use_deform] or list(bones)
    above = {
        next((each for each in bone.parent_recursive if each.use_deform or len(body) == len(bones)), None)
        for bone in body[:_LONGEST_CHAIN]
    }
    return len(above) == len(body)


def _planning_space(to_world: Floats, scene: bpy.types.Scene) -> Floats:
    axes, sizes, _ = np.linalg.svd(to_world[:3, :3])
    to_plan = np.eye(4)
    if sizes[0] > 1.00001 * sizes[2]:
        # Heights stay as they are, so that the character keeps its size against the furniture.
        to_plan[:3, :3] = axes @ np.diag(sizes[np.abs(axes[2]).argmax()] / sizes) @ axes.T
    to_plan[:3] *= metres_per_unit(scene)
    return to_plan


def _skeleton(bones: Any, layout: Layout, rest: Floats, lengths: Floats) -> Skeleton:
    index = {name: joint for joint, name in enumerate(layout.parents)}
    return Skeleton(
        tuple(index),
        np.array([-1 if parent is None else index[parent] for parent in layout.parents.values()]),
        rest[:, :3, 3],
        rest[:, :3, 3] + rest[:, :3, 1] * lengths[:, None],
        np.array([bones[name].use_deform for name in index]),
        np.array([bones[name].use_connect for name in index]),
    )


def _corrections(armature: bpy.types.Object, setup: Setup, layout: Layout, placement: Floats) -> Corrections:
    index = {name: joint for joint, name in enumerate(layout.parents)}
    for section, valid in (("bones", index), ("controls", armature.data.bones.keys())):
        for role, name in setup[section].items():
            if name not in valid:
                raise InputError(
                    f'The setup of "{armature.name}" names "{name}" for {role}, '
                    f"which is none of its {section}.{suggest(name, valid)}"
                )
    mirroring = np.sign(np.linalg.det(placement))
    return Corrections(
        {role: index[name] for role, name in (layout.roles | setup["bones"]).items()},
        setup["limits"],
        setup["padding"],
        {index[name]: mirroring * unit(placement[:3, :3] @ axis) for name, axis in layout.hinges.items()},
    )


def _remembered(key: list[Any], fit: Callable[[], Steps[tuple[Shell, Pose]]]) -> tuple[Shell, Pose]:
    """A refusal is remembered too, since an animal is tried as a humanoid each time that it is read."""

    def attempt() -> Steps[tuple[Shell, Pose] | str]:
        try:
            return (yield from fit())
        except InputError as error:
            return str(error)

    if isinstance(found := now_or_later(_bodies.steps(key, attempt)), str):
        raise InputError(found)
    return found


def _fitted(
    build: Callable[[Skeleton, Skin | None, Pose], Steps[Shell]],
    skeleton: Skeleton,
    pose: Pose,
    surface: Surface | None,
) -> Steps[tuple[Shell, Pose]]:
    yield FITTING
    skin = surface.skin(skeleton, pose) if surface else None
    yield FITTING
    return (yield from build(skeleton, skin, pose)), pose


def _humanoid(
    skeleton: Skeleton, pose: Pose, tails: Floats, surface: Surface | None, corrections: Corrections
) -> Steps[tuple[Shell, Pose]]:
    build = partial(build_body, corrections=corrections)
    try:
        return (yield from _fitted(build, skeleton, pose, surface))
    except InputError:
        # Motion capture skeletons often rest in no human shape at all; the present pose then serves.
        skeleton = replace(skeleton, positions=pose.positions, tails=tails)
        return (yield from _fitted(build, skeleton, skeleton.rest_pose(), surface))


def _controls(armature: bpy.types.Object, body: Shell, setup: Setup, is_rigify: bool) -> tuple[Control, ...]:
    if not isinstance(body, Body):
        return tuple(general.controls_of(armature, body, {}))
    roles = body.anatomy.roles()
    mapped = {roles[role]: name for role, name in setup["controls"].items() if role in roles}
    if not is_rigify:
        return tuple(general.controls_of(armature, body, mapped))
    found = [
        each
        for each in rigify.controls_of(armature, body)
        if each.joint not in mapped and each.bone not in mapped.values()
    ]
    return (*found, *(Control(name, joint) for joint, name in mapped.items()))


def unchanged(rig: Rig, start: int, as_keyed: bool = False) -> bpy.types.Object:
    """Find the armature again, and make sure that the plan still fits it."""
    scene = bpy.context.scene
    armature: Any = scene.objects.get(rig.name)
    if (
        armature
        and armature.pose
        and {*rig.layout.parents, *(each.bone for each in rig.controls)} <= set(armature.pose.bones.keys())
    ):
        with visiting(scene, find_character(scene, armature), start, as_keyed):
            if np.allclose(
                rig.evaluated(armature),
                rig.matrices,
                rtol=0,
                atol=1e-3 * max(rig.body.scale, np.abs(rig.matrices[:, :3, :3]).max()),
            ):
                return armature
    raise InputError(f'"{rig.name}" was changed or deleted while it was being planned. Plan again.')
