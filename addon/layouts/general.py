"""Any other rig. Its controls are read off its Copy and IK constraints, or else are its own bones."""

from typing import Any

import bpy
import numpy as np
from scipy.spatial import KDTree

from ...planning_core.body.body import Body
from ...planning_core.body.shell import Shell
from .layout import Control, Layout, active_constraints, hinge_of, ordered


def layout_of(armature: bpy.types.Object, rejoin: bool) -> Layout:
    """Take every bone. With `rejoin`, one parented to a control goes back to the limb that it ends."""
    bones = armature.data.bones
    parents = {bone.name: bone.parent.name if bone.parent else None for bone in bones}
    deforming = [bone for bone in bones if bone.use_deform]
    if rejoin and deforming:
        tails = KDTree([bone.tail_local[:] for bone in deforming])
        for bone in deforming:
            if bone.parent and bone.parent.use_deform and bone.parent.parent:
                continue
            for index in tails.query_ball_point(np.array(bone.head_local), 0.02 * bone.length):
                above: str | None = deforming[index].name
                while above not in (None, bone.name):
                    above = parents[above]
                if above is None and deforming[index].parent:  # the move closes no loop
                    parents[bone.name] = deforming[index].name
                    break
    layout = Layout(ordered(parents))
    for bone in armature.pose.bones:
        if bone.parent and _constraint(armature, bone, "IK"):
            layout.hinges.update(hinge_of(bone.parent.bone, bone.bone))
    return layout


def _constraint(armature: bpy.types.Object, bone: bpy.types.PoseBone, *kinds: str) -> Any:
    """Return the last constraint of these kinds that ties a bone wholly to another of the same rig."""
    each: Any
    for each in reversed(active_constraints(bone)):
        if (
            each.type in kinds
            and each.influence > 0.999
            and each.target == armature
            and each.subtarget in armature.pose.bones
        ):
            return each
    return None


def _leader(armature: bpy.types.Object, name: str) -> bpy.types.PoseBone:
    """Follow Copy constraints to the bone that sets this one's rotation."""
    line = [name]
    while copy := _constraint(armature, armature.pose.bones[line[-1]], "COPY_TRANSFORMS", "COPY_ROTATION"):
        if copy.subtarget in line:
            break
        line.append(copy.subtarget)
    return armature.pose.bones[line[-1]]


def controls_of(armature: bpy.types.Object, body: Shell, mapped: dict[int, str]) -> list[Control]:
    """Return none for a rig whose bones can simply be keyed. `mapped` is the user's choice, by joint."""
    names = body.skeleton.names
    leaders = {joint: mapped.get(joint) or _leader(armature, names[joint]).name for joint in body.parts}
    controls = []
    limbs = (
        [(limb.upper, limb.lower, limb.end) for limb in (*body.anatomy.arms, *body.anatomy.legs)]
        if isinstance(body, Body)
        else []
    )
    for upper, lower, end in limbs:
        solver = _constraint(armature, _leader(armature, names[lower]), "IK") or _constraint(
            armature, _leader(armature, names[end]), "IK"
        )
        if solver and end != lower:
            controls.append(Control(mapped.get(end) or _leader(armature, solver.subtarget).name, end))
            if solver.pole_target == armature and solver.pole_subtarget in armature.pose.bones:
                controls.append(Control(mapped.get(lower) or solver.pole_subtarget, upper, (lower, end)))
                del leaders[upper], leaders[lower]
    if not controls and all(leader == names[joint] for joint, leader in leaders.items()):
        return []
    controls += [Control(leader, joint) for joint, leader in leaders.items()]
    # Twist bones inside a limb that no constraint turns.
    for joint, name in enumerate(names):
        bone = armature.pose.bones[name]
        in_a_limb = any(
            lower in body.skeleton.lineage(joint) and joint in body.skeleton.lineage(end)
            for _, lower, end in limbs
        )
        if joint not in body.parts and in_a_limb and not active_constraints(bone):
            controls.append(Control(name, joint))
    return list({control.bone: control for control in reversed(controls)}.values())
