"""Have strips written by the ordinary tasks, and make them a shot's own."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...planning_core.geometry.world import World
from ...planning_core.motion.motion import Motion
from ...planning_core.progress import Steps
from ..baking import curves
from ..baking.bake import Bake, rehearse
from ..baking.channels import Channel
from ..baking.keys import Keying
from ..frames import visiting
from ..options import Options
from ..rig import Rig
from . import tracks
from .tracks import Layer


class Watch:
    """Tells which tracks and constraints have been added to a scene's objects since it was made."""

    def __init__(self) -> None:
        self._actions = {each.session_uid for each in bpy.data.actions}
        self._constraints = {
            (obj.name, each.name) for obj in bpy.context.scene.objects for each in obj.constraints
        }

    def layers(self) -> list[Layer]:
        """Values that were never keyed go into their object's start, and are not returned."""
        added = []
        for obj in bpy.context.scene.objects:
            for layer in tracks.all_layers(obj):
                if layer.strip.action and layer.strip.action.session_uid not in self._actions:
                    if layer.strip.extrapolation == "HOLD":
                        tracks.keep_as_start(layer)
                    elif not tracks.tag_of(layer.strip.action):
                        added.append(layer)
        return added

    def constraints(self, objects: Iterable[Any]) -> list[tuple[Any, Any]]:
        return [
            (obj, each)
            for obj in objects
            for each in obj.constraints
            if (obj.name, each.name) not in self._constraints
        ]


def write_motion(rig: Rig, world: World, motion: Motion, start: int, keys: str) -> Steps[list[Layer]]:
    """Key a motion that begins in the pose which plays on a frame, as a strip that ends with it."""
    scene, options = bpy.context.scene, Options("strip", keys)
    with visiting(scene, armature := scene.objects[rig.name], start, as_keyed=True):
        matrices = rig.evaluated(armature)
    rig = replace(rig, pose=rig.poses_from(matrices), matrices=matrices)
    rehearsed = yield from rehearse(rig, world, [motion], options, start, under_way=True)
    scene, watch = bpy.context.scene, Watch()
    keying = Keying(scene, scene.objects[rig.name], "strip", start, rig.name)
    with ExitStack() as rollback:
        Bake(keying, rig, world, options, under_way=True).write([motion], rollback, rehearsed)
        rollback.pop_all()
    keying.finish()
    for layer in (added := watch.layers()):
        layer.strip.extrapolation = "NOTHING"
    return added


def write_still(obj: Any, channels: list[Channel], first: int, last: int) -> list[Layer]:
    """Hold some channels for a while."""
    tables = {
        (each.path, index): (each.group, curves.make_table(np.array([first, last]), np.full(2, value)))
        for each in channels
        for index, value in zip(each.indices, each.values[0], strict=True)
    }
    keying, watch = Keying(bpy.context.scene, obj, "strip", first, obj.name, hands_back=True), Watch()
    with ExitStack() as rollback:
        with keying.session(rollback):
            keying.place(tables, rollback)
        rollback.pop_all()
    return watch.layers()
