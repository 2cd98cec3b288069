"""Find a character's grasps of an object, to show them."""

from typing import Any

import bpy
import numpy as np

from ..planning_core.body.body import Body
from ..planning_core.body.puppet import Puppet
from ..planning_core.body.vocabulary import SIDES
from ..planning_core.geometry.rigid import all_placed
from ..planning_core.geometry.rotations import transform
from ..planning_core.geometry.sampling import spread_out
from ..planning_core.geometry.world import World
from ..planning_core.manipulation.fingers import Fingers
from ..planning_core.manipulation.grasps import GraspSet, find_grasps
from ..planning_core.manipulation.robot import Robot
from ..planning_core.manipulation.sites import KINDS, PALM
from ..planning_core.manipulation.workers import Character
from . import overlay
from .cargo import read_cargo
from .lookup import find_character, find_movable
from .reading import read_worker

_MOST_SHOWN = 60  # of each kind; all of them would hide the object


def show_grasps(scene: bpy.types.Scene, character: Any, thing: Any) -> list[dict[str, Any]]:
    """Put some of them in the overlay, and return all, in the world."""
    armature = find_character(scene, character)
    obj = find_movable(scene, thing, [armature])
    rig = read_worker(armature, obj)
    cargo = read_cargo(obj, bpy.context.evaluated_depsgraph_get(), rig.to_plan)
    if isinstance(rig.body, Body):
        puppet = Puppet(rig.body, rig.pose)
        grippers = [Fingers(puppet, rig.body, side).gripper for side in range(2)]
        sets = dict(zip(SIDES, find_grasps(cargo.prop, grippers, cargo.marks), strict=True))
    else:
        robot = Robot(Character(rig.name, rig.body, rig.pose), 0, World(), cargo.prop, None, cargo.marks)
        sets = {rig.body.tip_name: robot.effectors[0].grasps}
    to_world, shown = np.linalg.inv(rig.to_plan) @ cargo.prop.start, list(sets.values())[-1]
    kinds = np.where(shown.pins >= 0, len(KINDS), shown.kinds)
    overlay.drawing.grasped, overlay.drawing.grasps = (
        obj.name,
        {
            name: transform(np.linalg.inv(cargo.matrix) @ to_world, _brackets(shown[kinds == kind]))
            for kind, name in enumerate((*KINDS, "pinned"))
        },
    )
    return [
        {
            "hand": hand,
            "kind": grasps.kind_of(row),
            "position": tuple(transform(to_world, contact).tolist()),
            "approach": tuple((cargo.prop.start[:3, :3] @ frame[:3, 0]).tolist()),
            "closing": tuple((cargo.prop.start[:3, :3] @ frame[:3, 2]).tolist()),
            "pinned": bool(pin >= 0),
        }
        for hand, grasps in sets.items()
        for row, (contact, frame, pin) in enumerate(
            zip(grasps.contacts, grasps.frames, grasps.pins, strict=True)
        )
    ]


def _brackets(grasps: GraspSet) -> np.ndarray:
    """Return (N, 2, 3) lines: for each of some unlike grasps a fork, or a tee for a palm."""
    size, lines = grasps.gripper.length, [np.zeros((0, 2, 3))]
    features = (grasps.frames[:, :3, [0, 3]] * [1, 3 / size]).reshape(len(grasps), 6)
    for row in spread_out(features, _MOST_SHOWN, 0.3):
        is_palm, shape = grasps.kinds[row] == PALM, grasps.gripper.shapes[grasps.shapes[row]]
        half = 0.5 * min(shape.aperture, 0.35 * size if is_palm or not shape.opposed else size)
        back = -(0.02 * size if is_palm else max(shape.depth, 0.1 * size))
        corners = np.array(
            [
                (0, 0, half),
                (back, 0, half),
                (back, 0, -half),
                (0, 0, -half),
                (back, 0, 0),
                (back - 0.15 * size, 0, 0),
            ]
        )
        lines.append(all_placed(grasps.frames[row], corners[[[0, 1], [1, 2], [2, 3], [4, 5]]]))
    return np.concatenate(lines)
