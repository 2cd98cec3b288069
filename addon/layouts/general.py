"""Any other rig. Its controls are read off its Copy and IK constraints, or else are its own bones."""

from typing import Any

import bpy
import numpy as np
from scipy.spatial import KDTree

from ...planning_core.body.body import Body
from ...planning_core.body.shell import Shell
from .layout import Control, Layout, active_constraints, hinge_of, ordered

_SAME_PLACE = 0.02  # of a bone's length


def layout_of(armature: bpy.types.Object, rejoin: bool) -> Layout:
    """Take every bone. With `rejoin`, a deform bone that hangs on a control goes back into the body."""
    parents = {bone.name: bone.parent.name if bone.parent else None for bone in armature.data.bones}
    followers = _followers(armature) if rejoin else {}
    if rejoin:
        _rejoin(armature, parents, followers)
    layout = Layout(ordered(parents), followers=followers)
    for bone in armature.pose.bones:
        if bone.parent and _constraint(armature, bone, "IK"):
            for name, axis in hinge_of(bone.parent.bone, bone.bone).items():
                layout.hinges[followers.get(name, name)] = axis
    return layout


def _followers(armature: bpy.types.Object) -> dict[str, str]:
    """Return the deform bone that each control leads and lies on."""
    followers: dict[str, str] = {}
    for bone in armature.data.bones:
        leader = _leader(armature, bone.name).bone
        is_near = (leader.head_local - bone.head_local).length < _SAME_PLACE * bone.length
        if bone.use_deform and not leader.use_deform and is_near:
            followers.setdefault(leader.name, bone.name)
    return followers


def _rejoin(armature: bpy.types.Object, parents: dict[str, str | None], followers: dict[str, str]) -> None:
    """Hang each loose deform bone on one that ends where it begins, or else as its control hangs."""
    deforming = [bone for bone in armature.data.bones if bone.use_deform]
    if not deforming:
        return
    tails = KDTree([bone.tail_local[:] for bone in deforming])
    for bone in deforming:
        if bone.parent and bone.parent.use_deform and bone.parent.parent:
            continue
        controls = _leader(armature, bone.name).parent_recursive
        led = [followers[each.name] for each in controls if each.name in followers][:1]
        near = tails.query_ball_point(np.array(bone.head_local), _SAME_PLACE * bone.length)
        touching = [deforming[index].name for index in near if deforming[index].parent]
        for candidate in sorted(touching, key=lambda name: name not in led) + led:
            above: str | None = candidate
            while above is not None and above != bone.name:
                above = parents[above]
            if above is None:  # the move closes no loop
                parents[bone.name] = candidate
                break


def _constraint(armature: bpy.types.Object, bone: bpy.types.PoseBone, *kinds: str) -> Any:
    """Return the last constraint of these kinds that ties a bone wholly to another of the same rig."""
    each: Any
    for each in reversed(active_constraints(bone)):
        if (
            each.type in kinds
            and each.influence > 0.999
            and all(getattr(each, f"use_{axis}", True) for axis in "xyz")
            and each.target == armature
            and each.subtarget in armature.pose.bones
        ):
            return each
    return None


def _leader(armature: bpy.types.Object, name: str) -> bpy.types.PoseBone:
    """Follow Copy constraints to the bone that sets this one's rotation, or go to its parent double."""
    line = [name]
    while copy := _constraint(armature, armature.pose.bones[line[-1]], "COPY_TRANSFORMS", "COPY_ROTATION"):
        if copy.subtarget in line:
            break
        line.append(copy.subtarget)
    last = armature.pose.bones[line[-1]]
    bone, parent = last.bone, last.bone.parent
    if bone.use_deform and parent and not parent.use_deform and not active_constraints(last):
        gap = (bone.head_local - parent.head_local).length + (bone.tail_local - parent.tail_local).length
        if gap < _SAME_PLACE * bone.length:
            return last.parent
    return last


def controls_of(armature: bpy.types.Object, body: Shell, mapped: dict[int, str]) -> list[Control]:
    """Return none for a rig whose bones can simply be keyed. `mapped` is the user's choice, by joint."""
    names = body.skeleton.names
    toes = [joint for joint in body.toes if joint >= 0] if isinstance(body, Body) else []
    leaders = {
        joint: mapped.get(joint) or _leader(armature, names[joint]).name for joint in (*body.parts, *toes)
    }
    members = (
        (*body.anatomy.arms, *body.anatomy.legs) if isinstance(body, Body) else getattr(body, "legs", ())
    )
    controls, limbs = [], [(limb.upper, limb.lower, limb.end) for limb in members]
    for upper, lower, end in limbs:
        solver = _constraint(armature, _leader(armature, names[lower]), "IK") or _constraint(
            armature, _leader(armature, names[end]), "IK"
        )
        if solver and end != lower:
            controls.append(Control(mapped.get(end) or _leader(armature, solver.subtarget).name, end))
            if solver.pole_target == armature and solver.pole_subtarget in armature.pose.bones:
                controls.append(Control(mapped.get(lower) or solver.pole_subtarget, upper, (lower, end)))
                # A solver that may stretch also shortens a limb, unless it starts from the bent pose.
                if not any(_leader(armature, names[joint]).ik_stretch for joint in (upper, lower)):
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
