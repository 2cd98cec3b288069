"""The .npz: joints, contacts, props and labels on each frame. docs/exports.md defines every array."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rigid import inverted
from ...planning_core.geometry.rotations import to_quaternions, without_flips
from ..rig import Rig
from ..scene import carriers_of, rendered_objects
from .cast import STANDARD_JOINTS, standard_bones
from .contacts import CONTACTS, Contacts
from .labels import Entry, labels_of
from .playing import frame_rate
from .sampling import Joints, Samples, without_scale
from .solids import HANDS
from .watching import is_worn

FORMAT = 1


def write_arrays(
    path: Path,
    samples: Samples,
    rigs: Mapping[bpy.types.Object, Rig | None],
    contacts: Mapping[bpy.types.Object, Contacts],
    entries: Sequence[Entry],
) -> None:
    frames, props = samples.frames, _props(samples)
    poses = np.array([samples.placements[each] for each in props]).reshape(len(props), len(frames), 4, 4)
    poses, held = (
        without_scale(poses.swapaxes(0, 1)),
        np.zeros((len(frames), len(props), len(rigs), HANDS), bool),
    )
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "conventions": "metres; right-handed, Z up; quaternions w x y z",
        "fps": frame_rate(),
        "frames": np.array(frames, np.int32),
        "characters": np.array([each.name for each in rigs], str),
        "standard_joint_names": STANDARD_JOINTS,
        "contact_names": CONTACTS,
        "props": np.array([each.name for each in props], str),
        **_transforms("prop_", poses),
        "prop_held": held,
    }
    for number, (armature, rig) in enumerate(rigs.items()):
        for column, prop in enumerate(props):
            for each in (prop, *prop.children_recursive):  # who has the handle has the mug
                held[:, column, number] |= contacts[armature].holds.get(each.name, False)
        own = _joint_arrays(samples.joints[armature], rig) | labels_of(armature, frames, entries)
        arrays |= {
            f"c{number}_{key}": value for key, value in (own | {"contacts": contacts[armature].flags}).items()
        }
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _props(samples: Samples) -> list[bpy.types.Object]:
    rendered = set(rendered_objects(bpy.context.evaluated_depsgraph_get()))

    def has_surface(obj: bpy.types.Object) -> bool:
        return obj in rendered and (
            obj.type in ("MESH", "CURVE", "SURFACE", "FONT", "META") or obj.is_instancer
        )

    return [
        obj
        for obj in samples.placements
        if obj.type != "ARMATURE"
        and any(map(has_surface, (obj, *obj.children_recursive)))
        and not any(each.type == "ARMATURE" for each in obj.children_recursive)
        and not any(is_worn(obj, each) for each in _armatures_above(obj))
    ]


def _armatures_above(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [each for each in carriers_of(obj) if each.type == "ARMATURE"]


def _joint_arrays(joints: Joints, rig: Rig | None) -> dict[str, Any]:
    world, index = joints.world(), {name: joint for joint, name in enumerate(joints.names)}
    above = np.where(joints.parents[:, None, None] < 0, np.eye(4), world[:, joints.parents])
    bones = standard_bones(rig)
    standard = np.array([index.get(bones.get(name, ""), -1) for name in STANDARD_JOINTS], np.int32)
    return {
        "joint_names": joints.names,
        "parents": joints.parents.astype(np.int32),
        "standard_joints": standard,
        **{key: each[0] for key, each in _transforms("rest_", joints.at_rest(rig)[None]).items()},
        **_transforms("", world),
        **_transforms("local_", inverted(above) @ world),
        "root_translation": world[:, max(standard[0], 0), :3, 3].astype(np.float32),
    }


def _transforms(prefix: str, placements: Floats) -> dict[str, Floats]:
    """Split (F, N, 4, 4) placements. No quaternion changes its sign from one frame to the next."""
    turns = without_flips(to_quaternions(placements[..., :3, :3])[..., [3, 0, 1, 2]])
    return {
        f"{prefix}positions": placements[..., :3, 3].astype(np.float32),
        f"{prefix}rotations": turns.astype(np.float32),
    }
