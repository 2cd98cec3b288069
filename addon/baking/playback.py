"""Let Blender play the keys, and compare what it shows with the plan."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.body import LEG_PARTS
from ...planning_core.body.shell import Part
from ...planning_core.body.skeleton import Pose
from ...planning_core.errors import InputError, MotionwrightError, PlanningError
from ...planning_core.geometry.rotations import norm, to_vectors
from ...planning_core.geometry.world import World
from ...planning_core.motion.motion import Motion
from ...planning_core.motion.pacing import MOST_SNAP
from ...planning_core.motion.timing import snap
from ...planning_core.motion.verification import all_faults, first_fault, intrusions
from ...planning_core.progress import Progress, Steps, finish
from ..layouts.layout import active_constraints
from ..layouts.rigify import is_rigify
from ..rig import Rig
from .stand_in import Seen, play_alone

# In an adult's metres, at a joint and at a lever's distance from it.
ON_THE_WAY, _AT_A_STOP, _AT_A_FOOT, _AT_A_GRIP = 0.01, 0.002, 0.001, 0.0006
_CLOSE, _FRAMES_AT_ONCE = 0.0015, 100
_BONES_A_FRAME, _OBJECTS_A_FRAME = 8, 100  # that take as long to set up in another scene as a frame to play
_BONES_OF_A_CARRIER = 60  # which any other object may bring along
PLAYING = Progress("Playing the keys", 0.95)
_SNAP = np.radians(7000)
_STRETCH, _DEEPER_THAN_PLANNED = 0.0008, 0.001


def playback_fault(
    scene: bpy.types.Scene,
    armature: bpy.types.Object,
    rig: Rig,
    world: World,
    motion: Motion,
    start: int,
    blends: tuple[int, int],
    fitted: bool,
) -> MotionwrightError | None:
    """Return what is wrong with the motion as Blender plays it, if anything. Changes the scene's frame.

    `blends` counts the frames at its beginning, and after its end, that mix with other animation. Keys
    that are `fitted` could be better, and so must also keep the bones' lengths and add no jerk.
    """
    played = rig.poses_from(play(scene, armature, rig, start + frames_to_play(motion, blends[1])))
    return finish(judge(rig, world, motion, played, blends, fitted, partial(astray_error, armature, rig)))


def frames_to_play(motion: Motion, after: int = 0) -> Ints:
    """Return the frames of a motion in which anything happens, and some after its end."""
    resting = {
        frame
        for phase in motion.phases
        if phase.label == "hold"
        for frame in range(phase.first + 1, phase.last)
    }
    return np.array([frame for frame in range(len(motion) + after) if frame not in resting])


def judge(
    rig: Rig,
    world: World,
    motion: Motion,
    played: Pose,
    blends: tuple[int, int],
    fitted: bool,
    astray_bone: Callable[[str], InputError],
) -> Steps[MotionwrightError | None]:
    """Do the work of `playback_fault` on the poses of the `frames_to_play`. This needs no Blender data."""
    body, planned, frames = rig.body, motion.poses, frames_to_play(motion, blends[1])
    stops = [phase.last for phase in motion.phases]
    compared = np.flatnonzero((frames >= blends[0]) & (frames < len(motion)))
    joints = sorted(body.parts)
    shown, meant = played[compared], planned[frames[compared]]
    errors = np.empty((len(compared), len(joints)))
    for first in range(0, len(compared), _FRAMES_AT_ONCE):
        yield PLAYING
        some = slice(first, first + _FRAMES_AT_ONCE)
        errors[some] = joint_errors(rig, shown[some], meant[some])
    allowed = np.where(np.isin(frames[compared], stops), _AT_A_STOP, ON_THE_WAY)[:, None]
    # Slip shows against the floor, however large the character is.
    at_a_foot = _AT_A_FOOT / (max(body.scale, 1.0) if fitted else 1.0)
    allowed = np.where([body.parts[joint].kind == "foot" for joint in joints], at_a_foot, allowed)
    for _, joint, _, first, last in motion.attachments:
        held = (frames[compared] >= first) & (frames[compared] <= last)
        allowed[held, joints.index(joint)] = _AT_A_GRIP * (1 if fitted else 2)
    if fitted:
        parents, most_snap = body.skeleton.parents[joints], MOST_SNAP if motion.travels else _SNAP
        lengths = [norm(pose.positions[:, joints] - pose.positions[:, parents]) for pose in (shown, meant)]
        stretch = np.ptp(lengths[0] - lengths[1], axis=0) * (body.carriers[parents] >= 0) * (parents >= 0)
        yield PLAYING
        snapped = snap(body.skeleton, shown, motion.fps)
        yield PLAYING
        if snapped > most_snap and snapped > 1.03 * snap(body.skeleton, meant, motion.fps):
            errors[:] = np.inf
        errors[:, stretch > _STRETCH * body.scale] = np.inf
    if (astray := (errors > allowed).any(0)).any():
        return astray_bone(body.skeleton.names[joints[astray.argmax()]])

    if (
        motion.keeps_contacts
    ):  # the plan was checked with its contacts, which stay good if it is followed closely
        is_on_foot = not motion.attachments and all(each.part.kind == "foot" for each in motion.contacts)
        pressed = {part for part in body.parts.values() if part.kind == "foot" or not (fitted and is_on_foot)}
        return (
            yield from _strayed(rig, world, shown, meant, np.flatnonzero(errors.max(1) > _CLOSE), pressed)
        )

    # Legs blend with whatever the other animation does, and that need not respect the floor.
    depths = {joint: np.inf for joint, part in body.parts.items() if any(blends) and part.kind in LEG_PARTS}
    if first_fault(body, world, played, depths, set()):
        margin = (_DEEPER_THAN_PLANNED - 0.003) * body.scale
        depths = {
            found.joint: max(found.depth + margin, 0) for found in intrusions(body, world, planned)
        } | depths
        if fault := first_fault(body, world, played, depths, set()):
            cause = "Blending with the other animation" if any(blends) else "Playing the keys"
            message = f'{cause} takes the {body.parts[fault.joint]} into "{fault.obstacle}".'
            message += " Make room, or start on another frame."
            return PlanningError(message, "verify", fault.obstacle, fault.point)
    return None


def joint_errors(rig: Rig, shown: Pose, meant: Pose) -> Floats:
    """Return how far each of the body's parts, in the order of their joints, is off, in an adult's metres."""
    body, joints = rig.body, sorted(rig.body.parts)
    turned = norm(to_vectors(shown.rotations[:, joints] @ meant.rotations[:, joints].swapaxes(-1, -2)))
    levers = np.where([body.parts[joint].kind == "finger" for joint in joints], 0.02, 0.1)
    if rig.controls:  # Rigify cannot twist a finger's first bone. Where it points shows in the next joint.
        levers[(levers < 0.1) & np.isin(joints, body.skeleton.parents[joints])] = 0
    return norm(shown.positions - meant.positions)[:, joints] / body.scale + levers * turned


def astray_error(armature: bpy.types.Object, rig: Rig, bone: str) -> InputError:
    return InputError(
        f'Bone "{bone}" of "{armature.name}" does not follow the plan. {_remedy(armature, rig, bone)}'
    )


def _strayed(
    rig: Rig, world: World, shown: Pose, meant: Pose, frames: Ints, pressed: set[Part]
) -> Steps[PlanningError | None]:
    """Look for skin that the keys take too deep in some frames, where the plan does not."""
    body = rig.body
    for some in np.split(frames, range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE)) if len(frames) else ():
        yield PLAYING
        if found := (yield from all_faults(body, world, shown[some], {}, pressed, PLAYING)):
            known = yield from all_faults(body, world, meant[some], {}, pressed, PLAYING)
            planned = {each.joint for each in known}
            if fault := next((each for each in found if each.joint not in planned), None):
                part = body.parts[fault.joint]
                message = f'Playing the keys takes the {part} into "{fault.obstacle}". Make room.'
                return PlanningError(message, "verify", fault.obstacle, fault.point)
    return None


def play(scene: bpy.types.Scene, armature: bpy.types.Object, rig: Rig, frames: Floats) -> Floats:
    """Return the (F, J, 4, 4) matrices that Blender shows on some frames. Leaves the scene at the last."""
    return np.array(sampled(scene, armature, frames, partial(rig.evaluated, armature)))


def sampled(
    scene: bpy.types.Scene, obj: bpy.types.Object, frames: Floats, look: Callable[[Any], Seen]
) -> list[Seen]:
    """Call `look` on some frames, with a graph that may hold only `obj`. Leaves the scene at the last."""
    bones = len(obj.pose.bones) if obj.pose else _BONES_OF_A_CARRIER
    if (
        len(frames) > bones / _BONES_A_FRAME + len(bpy.data.objects) / _OBJECTS_A_FRAME
        and obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).is_evaluated
        and (alone := play_alone(scene, obj, frames, look)) is not None
    ):
        scene.frame_set(frames[-1].item())
        return alone
    seen = []
    for frame in frames.tolist():
        scene.frame_set(frame)
        seen.append(look(bpy.context.evaluated_depsgraph_get()))
    return seen


def hindrance(armature: bpy.types.Object, name: str) -> str:
    """Name a constraint or driver that acts on a bone, or return an empty string."""
    bone = armature.pose.bones[name]
    if constraints := active_constraints(bone):
        return f'the constraint "{constraints[-1].name}" on "{name}"'
    drivers = armature.animation_data.drivers if armature.animation_data else ()
    driven = any(not each.mute and each.data_path.startswith(bone.path_from_id() + ".") for each in drivers)
    return f'the driver on "{name}"' if driven else ""


def _remedy(armature: bpy.types.Object, rig: Rig, name: str) -> str:
    bone = armature.pose.bones[name]
    if is_rigify(armature):  # its constraints are its workings, and must stay
        if cause := next(filter(None, (hindrance(armature, each.bone) for each in rig.controls)), ""):
            return f"Turn off {cause}."
        return "Clear the scale of its controls, and set its IK-FK slider to 0 or 1."
    for owner in (bone, *bone.parent_recursive, *bone.children_recursive):
        if cause := hindrance(armature, owner.name):
            return f"Turn off {cause}, or name its control in the Character panel."
    for owner in (bone, *bone.parent_recursive):
        if np.ptp(np.abs(np.array(owner.scale))) > 1e-3:
            return f'Give "{owner.name}" the same scale on all three axes.'
    if bone.bone.use_connect:
        return "It has to move, so disconnect it from its parent."
    return "Stop whatever moves the armature as a whole, and unmute or unsolo its NLA tracks."
