"""Which armatures are characters, which of their bones are exported, and what those are called elsewhere."""

from collections.abc import Collection
from typing import Any

import bpy

from ...planning_core.body.body import Body
from ...planning_core.errors import InputError
from ..crowds.records import agent_of
from ..layouts import general, rigify
from ..layouts.layout import active_constraints
from ..lookup import armature_of, find_object
from ..rig import Rig, checked_placement, read_rig
from ..scene import carriers_of, rendered_objects
from .playing import away

# The body joints of SMPL, in its order.
STANDARD_JOINTS = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hand", "right_hand",
)  # fmt: skip


def shown_armatures(moving: Collection[bpy.types.Object]) -> list[bpy.types.Object]:
    """Return those that carry something rendered or are animated themselves, in the order of names."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    rendered = set(rendered_objects(depsgraph))
    found = {each for obj in rendered if obj.type == "MESH" for each in carriers_of(obj)}
    found |= rendered.intersection(moving)
    armatures = (obj for obj in found if obj.type == "ARMATURE" and len(obj.data.bones))
    return sorted(
        (obj for obj in armatures if obj.evaluated_get(depsgraph).is_evaluated), key=lambda obj: obj.name_full
    )


def main_characters(armatures: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """Leave out the extras of crowds, unless there is no one else."""
    return [each for each in armatures if agent_of(each) is None] or armatures


def find_armature(value: Any) -> bpy.types.Object:
    """Find a character that is only to be looked at, and so may be linked."""
    scene = bpy.context.scene
    obj = find_object(
        scene, "character", value, [each.name for each in scene.objects if each.type == "ARMATURE"]
    )
    if (armature := armature_of(obj)) is None:
        raise InputError(f'The character "{obj.name}" is not an armature, nor skinned to one.')
    if armature.mode == "EDIT":
        raise InputError(f'"{armature.name}" is in Edit Mode. Switch to Object or Pose Mode.')
    checked_placement(armature, bpy.context.evaluated_depsgraph_get())
    return armature


def exported_bones(armature: bpy.types.Object) -> dict[str, str | None]:
    """Return bones with their parents, parents first: all of a plain rig, and of a control rig the body."""
    if rigify.is_rigify(armature):
        return rigify.layout_of(armature).parents
    has_controls = any(map(active_constraints, armature.pose.bones))
    parents = general.layout_of(armature, rejoin=has_controls).parents
    kept: set[str | None] = {bone.name for bone in armature.data.bones if bone.use_deform}
    if not has_controls or not kept:
        return parents
    for name in reversed(parents):
        if name in kept:
            kept.add(parents[name])
    return {name: parent for name, parent in parents.items() if name in kept}


def read_any_rig(armature: bpy.types.Object, frame: int, bone: str | None = None) -> Rig:
    """Read a humanoid, else an animal, else a chain. Raises InputError if it is none of them."""
    with away():
        bpy.context.scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        try:
            return read_rig(armature, depsgraph)
        except InputError:
            try:
                return read_rig(armature, depsgraph, on_legs=True)
            except InputError:
                if not bone:
                    raise
                return read_rig(armature, depsgraph, bone)


def standard_bones(rig: Rig | None) -> dict[str, str]:
    """Return the bone for each of STANDARD_JOINTS that a rig has."""
    if rig is None or not isinstance(body := rig.body, Body):
        return {}
    anatomy, spine = body.anatomy, list(body.anatomy.spine)
    joints = {"pelvis": anatomy.pelvis}
    thirds = [spine[0], spine[len(spine) // 2], spine[-1]] if len(spine) > 3 else spine
    joints |= dict(
        zip(("spine1", "spine3") if len(spine) == 2 else ("spine1", "spine2", "spine3"), thirds, strict=False)
    )
    joints |= dict(zip(["neck"], anatomy.neck[:-1], strict=False)) | dict(
        zip(["head"], anatomy.neck[-1:], strict=False)
    )
    for side, arm, leg, toe, hand in zip(
        ("left", "right"), anatomy.arms, anatomy.legs, body.toes, body.hands, strict=True
    ):
        fingers = hand.fingers[: -1 if hand.opposition is not None else None]
        own = {
            "hip": leg.upper,
            "knee": leg.lower,
            "ankle": leg.end if leg.end != leg.lower else -1,
            "foot": toe,
            "collar": arm.lead[0] if arm.lead else -1,
            "shoulder": arm.upper,
            "elbow": arm.lower,
            "wrist": arm.end if arm.end != arm.lower else -1,
            "hand": fingers[len(fingers) // 2][0] if fingers else -1,
        }
        joints |= {f"{side}_{name}": joint for name, joint in own.items()}
    return {name: body.skeleton.names[joint] for name, joint in joints.items() if joint >= 0}
