"""Read a chain of bones, with the locks, limits and stiffness of Blender's Inverse Kinematics panel."""

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.skeleton import Skeleton
from ..planning_core.chains.chain import Chain, find_tip, last_joints, limb_of
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import basis, inner

_MOST_STIFFNESS = 0.99  # as in Blender's solver


def read_chain(
    armature: bpy.types.Object, skeleton: Skeleton, rest: Floats, bone: str | None, chain_length: int
) -> Chain:
    """Read the chain that ends at `bone`, or the only chain of a rig without branches.

    `rest` holds the (J, 4, 4) rest matrices of the skeleton's bones, in the skeleton's space. A
    `chain_length` of 0 takes that of the bone's IK constraint, or else the whole limb.

    Raises:
        InputError: The bone is unknown or must be named, or the chain cannot be that long.
    """
    try:
        tip = find_tip(skeleton, bone)
        joints = (
            last_joints(skeleton, tip, chain_length) if chain_length else _own_joints(armature, skeleton, tip)
        )
    except InputError as error:
        raise InputError(f'"{armature.name}": {error}') from None
    bones = [armature.pose.bones[skeleton.names[joint]] for joint in joints]

    def setting(name: str) -> Floats:
        return np.array([[getattr(each, f"{name}_{axis}") for axis in "xyz"] for each in bones])

    # Uneven scale shears the axes, and a mirror must survive their being squared up.
    matrices = rest[joints, :3, :3]
    axes = basis(matrices[..., 1], matrices[..., 2])[..., [2, 0, 1]]
    axes[..., 0] *= np.sign(inner(axes[..., 0], matrices[..., 0]))[:, None]
    limited = setting("use_ik_limit")
    return Chain(
        tuple(joints),
        axes,
        setting("lock_ik"),
        np.where(limited, np.clip(setting("ik_min"), -np.pi, 0), -np.inf),
        np.where(limited, np.clip(setting("ik_max"), 0, np.pi), np.inf),
        np.clip(setting("ik_stiffness"), 0, _MOST_STIFFNESS),
    )


def _own_joints(armature: bpy.types.Object, skeleton: Skeleton, tip: int) -> list[int]:
    for constraint in armature.pose.bones[skeleton.names[tip]].constraints:
        if isinstance(constraint, bpy.types.KinematicConstraint):
            lineage = skeleton.lineage(tip)
            # A count of 0 runs to the root, and without Use Tail the count starts at the bone's parent.
            return (
                lineage[-constraint.chain_count - (not constraint.use_tail) :]
                if constraint.chain_count
                else lineage
            )
    joints = limb_of(skeleton, tip)
    while len(joints) > 1 and _is_mount(armature, skeleton, joints[0]):
        del joints[0]
    return joints


def _is_mount(armature: bpy.types.Object, skeleton: Skeleton, joint: int) -> bool:
    """Tell whether a bone only places the limb: it is wholly locked, or a root that nobody set up to turn."""
    bone = armature.pose.bones[skeleton.names[joint]]
    locks = [bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z]
    is_set_up = any(locks) or bone.use_ik_limit_x or bone.use_ik_limit_y or bone.use_ik_limit_z
    is_bare_root = skeleton.parents[joint] < 0 and not skeleton.deforms[joint] and skeleton.deforms.any()
    return all(locks) or bool(is_bare_root and not is_set_up)
