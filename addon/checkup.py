"""Say in plain words what is wrong with a character, before the user plans."""

from typing import Any

import bpy

from ..planning_core.body.body import ADULT_HEIGHT, Body
from ..planning_core.errors import MotionwrightError, spell_length
from . import overlay
from .launch import choose_cache_folder
from .request import find_character
from .rig import Rig, read_rig
from .scene import is_part_of

_USUAL_HEIGHTS = 0.1, 30.0  # metres


def size_warnings(rig: Rig) -> list[str]:
    height = rig.body.scale * ADULT_HEIGHT
    if not isinstance(rig.body, Body) or _USUAL_HEIGHTS[0] < height < _USUAL_HEIGHTS[1]:
        return []
    return [
        f'"{rig.name}" is {spell_length(height)} tall. It is planned as a person of that size; if the scene is '
        "not in metres, set its Unit Scale."
    ]


def findings(scene: bpy.types.Scene, character: Any) -> list[str]:
    choose_cache_folder()
    from ..planning_core.motion.verification import check_start
    from .baking.playback import hindrance
    from .obstacles import read_world

    try:
        armature, depsgraph = find_character(scene, character), bpy.context.evaluated_depsgraph_get()
        rig = read_rig(armature, depsgraph)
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
    keyed = [control.bone for control in rig.controls if not control.limb] or [
        body.skeleton.names[joint] for joint in body.parts
    ]
    causes = filter(None, (hindrance(armature, name) for name in keyed))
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
