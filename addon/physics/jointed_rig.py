"""Read any armature as links on hinges, with the locks and limits of Blender's Inverse Kinematics panel."""

from collections.abc import Collection

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.geometry.rotations import basis, inner, unit
from ...planning_core.physics.jointed import build_jointed_body
from ...planning_core.physics.jointed_hinges import Locks
from ..layouts import general
from ..rig import Rig, checked_placement, read_bones
from ..surface import read_surface


def read_jointed_rig(armature: bpy.types.Object, dropped: Collection[int] = ()) -> Rig:
    """Return a Rig whose body is a JointedBody, at the current frame. This is a `reader` for `read_scene`.

    Raises:
        InputError: The armature is broken, or nothing in it can turn, or too much.
    """
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_world = checked_placement(armature, depsgraph)
    layout = general.layout_of(armature, rejoin=True)
    skeleton, pose, to_plan, placement, rest, posed, _ = read_bones(armature, depsgraph, layout, to_world)
    surface = read_surface(armature, depsgraph, to_plan, layout, dropped, None)
    skin = surface.skin(skeleton, pose) if surface else None
    locks = _locks([armature.pose.bones[name] for name in skeleton.names], rest[:, :3, :3])
    try:
        body = build_jointed_body(skeleton, skin, pose, locks, unit(placement[:3, :3].T).T)
    except InputError as error:
        raise InputError(f'"{armature.name}": {error}') from None
    controls = tuple(general.controls_of(armature, body, {}))
    return Rig(armature.name, body, pose, to_plan, placement, layout, posed, controls)


def _locks(bones: list[bpy.types.PoseBone], rest: Floats) -> Locks:
    def setting(name: str) -> Floats:
        return np.array([[getattr(each, f"{name}_{axis}") for axis in "xyz"] for each in bones])

    # Uneven scale shears the axes, and a mirror must survive their being squared up.
    axes = basis(rest[..., 1], rest[..., 2])[..., [2, 0, 1]]
    axes[..., 0] *= np.sign(inner(axes[..., 0], rest[..., 0]))[:, None]
    limited = setting("use_ik_limit")
    low, high = np.clip(setting("ik_min"), -np.pi, 0), np.clip(setting("ik_max"), 0, np.pi)
    return Locks(axes, setting("lock_ik"), np.where(limited, low, -np.inf), np.where(limited, high, np.inf))
