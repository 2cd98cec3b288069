"""Which crowd and which agent the user means. Loads nothing heavy until an agent is looked for."""

from typing import Any

import bpy
import numpy as np

from ...planning_core.errors import InputError
from ..units import metres_per_unit
from . import records


def chosen_crowd(context: Any) -> bpy.types.Collection | None:
    """Return the active object's crowd, or else the one that the sidebar bakes, or else the only one."""
    scene, crowds = context.scene, list(records.crowds(context.scene))
    baked = [each for each in crowds if each.name == scene.motionwright.crowd.name]
    only = crowds if len(crowds) == 1 else []
    return records.holding(scene, context.view_layer.objects.active) or next(iter(baked + only), None)


def selected_agent(context: Any) -> tuple[bpy.types.Collection, int]:
    obj = context.view_layer.objects.active
    if not (crowd := records.holding(context.scene, obj)) or (agent := records.agent_of(obj) or 0) < 0:
        raise InputError(
            "The active object is no agent. Select one's armature, or put the 3D cursor on an instance."
        )
    return crowd, agent


def nearest_agent(context: Any) -> tuple[bpy.types.Collection, int]:
    """Look in all crowds, on the current frame."""
    from .instances import read_trails
    from .passing import as_placed

    scene, found = context.scene, []
    cursor = metres_per_unit(scene) * np.array(scene.cursor.location)
    for crowd in records.crowds(scene):
        (trails, start), groups = read_trails(records.points_of(crowd)), records.facts_of(crowd)["groups"]
        frame = min(max(scene.frame_current - start, 0), trails.frames - 1)
        offsets = cursor - as_placed(records.points_of(crowd), trails.positions[frame])
        # The cursor may be anywhere from its feet to its head.
        heights = np.array([each["height"] * (not each["flies"]) for each in groups])[trails.groups]
        offsets[:, 2] -= offsets[:, 2].clip(0, heights)
        distances = np.where(frame < trails.ends, np.linalg.norm(offsets, axis=1), np.inf)
        found.append((distances.min(), crowd, int(distances.argmin())))
    return min(found, key=lambda each: each[0])[1:]
