"""Say in plain words what is wrong with a character, and what a plan leaves out of account."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.body.body import ADULT_HEIGHT, Body
from ..planning_core.body.creature import Creature
from ..planning_core.errors import InputError, MotionwrightError, PlanningError, spell_length
from ..planning_core.geometry.world import World
from ..planning_core.motion.verification import check_start
from . import overlay
from .baking.channels import chain_solvers, playing_curves
from .baking.playback import hindrance
from .frames import excursion, other_animated
from .lookup import find_character
from .obstacles import read_world
from .recording import animated_objects
from .request import Request
from .rig import Rig, read_rig
from .scene import is_part_of

_USUAL_HEIGHTS = 0.1, 30.0  # metres


def size_warnings(rig: Rig) -> list[str]:
    height = rig.body.scale * ADULT_HEIGHT
    if not isinstance(rig.body, Body) or _USUAL_HEIGHTS[0] < height < _USUAL_HEIGHTS[1]:
        return []
    return [
        f'"{rig.name}" is {spell_length(height)} tall. If the scene is not in metres, set its Unit Scale.'
    ]


class StuckGear(NamedTuple):
    joints: set[int]
    warning: str


def stuck_gear(rig: Rig, world: World) -> StuckGear | None:
    """Find held props that are through an obstacle from the start, while the body itself is clear.

    Assets come with all their weapons showing. Such a prop cannot be kept clear, so it is left out.
    """
    body = rig.body
    if not isinstance(body, Body):
        return None
    hands = [joint for joint, part in body.parts.items() if part.kind in ("forearm", "hand", "finger")]
    held = body.skin.gear & np.isin(body.carriers[body.skin.owners], hands)
    if not held.any():
        return None
    try:
        check_start(body, world, rig.pose)
    except PlanningError as error:
        with suppress(PlanningError):
            check_start(replace(body, skin=body.skin.subset(~held)), world, rig.pose)
            warning = f'What "{rig.name}" holds starts in "{error.blocker}", and is not kept clear.'
            return StuckGear(set(body.skin.owners[held].tolist()), warning)
    return None


def frozen_warnings(
    scene: bpy.types.Scene,
    keyed: Sequence[bpy.types.Object],
    relevant: set[str],
    first: int,
    last: float,
) -> list[str]:
    """Point out what the plan ignores in about these frames: animation of a skin, or of named objects."""
    others = [
        obj
        for obj in other_animated(scene, keyed[0])
        if _strays_from(obj, keyed)
        or (
            not any(is_part_of(obj, each) for each in keyed)
            and relevant & {each.name for each in (obj, *obj.children_recursive)}
        )
    ]
    moving = {obj for obj in others if _has_keys_between(obj, first, last)}
    if driven := set(filter(_is_driven, others)) - moving:
        with excursion(scene, keyed[0]):
            moving |= driven & animated_objects(scene).keys()
    names = [obj.name for obj in others if obj in moving]
    return [f'"{name}" is animated, but is taken as it stands on frame {first}.' for name in names[-3:]]


def _strays_from(obj: bpy.types.Object, keyed: Sequence[bpy.types.Object]) -> bool:
    """Tell whether an object is the skin of one of these, and yet has a motion of its own."""
    curves = (*playing_curves(obj), *obj.animation_data.drivers)
    is_moved = any(each.data_path.startswith(("location", "rotation_", "scale")) for each in curves)
    return is_moved and any(getattr(each, "object", None) in keyed for each in obj.modifiers)


def _has_keys_between(obj: bpy.types.Object, first: int, last: float) -> bool:
    begin, end = action.frame_range[:] if (action := obj.animation_data.action) else (0, 0)
    return bool(begin < last and end > max(first, begin))


def _is_driven(obj: bpy.types.Object) -> bool:
    """The drivers of a keyed rig's bones do not count: they follow its controls, which may be still now."""
    is_keyed = any(playing_curves(obj))
    return any(
        not each.mute and not (is_keyed and each.data_path.startswith("pose."))
        for each in obj.animation_data.drivers
    )


def ending_warnings(keyed: Sequence[bpy.types.Object], request: Request, last: float) -> list[str]:
    """Point out animation after about this frame that the motion ends."""
    warnings = []
    for obj in keyed:
        action = obj.animation_data.action if obj.animation_data else None
        if action and action.frame_range[1] > last and request.options.output == "action":
            warnings.append(
                f'"{action.name}" no longer plays after this motion.'
                + ' The output "insert" would keep it.' * (request.kind == "reach")
            )
    return warnings


def _read_any(armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Rig:
    try:
        return read_rig(armature, depsgraph)
    except InputError:
        return read_rig(armature, depsgraph, on_legs=True)


def findings(scene: bpy.types.Scene, character: Any) -> list[str]:
    try:
        armature, depsgraph = find_character(scene, character), bpy.context.evaluated_depsgraph_get()
        rig = _read_any(armature, depsgraph)
    except MotionwrightError as error:
        return [str(error)]
    overlay.show_character(rig)
    found, body = size_warnings(rig), rig.body
    if not any(obj.type == "MESH" and is_part_of(obj, armature) for obj in scene.objects):
        found.append("It has no skin, so its limbs are taken to be as thick as usual for their length.")
    if isinstance(body, Body):
        if not body.anatomy.neck:
            found.append(
                "No head was found, so it will not look at its target. Choose the head under Mapping."
            )
        if any(arm.end == arm.lower for arm in body.anatomy.arms):
            found.append("It has no hand bones, so its wrists stay stiff.")
    if isinstance(body, Creature):
        found.append(
            f"It is no humanoid, but walks on {len(body.legs)} legs. To reach, choose the bone that does."
        )
    keyed = [control.bone for control in rig.controls if not control.limb] or [
        body.skeleton.names[joint] for joint in body.parts
    ]
    solved = bool(chain_solvers(armature, rig))
    causes = filter(None, (hindrance(armature, name) for name in keyed if not solved))
    found += [
        f"Keys may be overruled by {cause}. Turn it off, or name that bone's control under Controls."
        for cause in causes
    ][:5]
    try:
        world = read_world(armature, depsgraph, rig.to_plan)
        check_start(body, world, rig.pose)
    except MotionwrightError as error:
        found.append(str(error))
    return found
