"""Play an armature in a scene of its own, where Blender need not deform its skin or move anything else."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from .. import versions
from ..rig import Rig
from .bases import ControlSolver
from .keys import Tables, new_action

Seen = TypeVar("Seen")

_NAME = ".Motionwright Stand-In"  # Blender's lists leave out names that begin with a dot
_PACKAGE = __name__.rsplit(".", 3)[0]


def play_alone(
    scene: bpy.types.Scene, obj: bpy.types.Object, frames: Floats, look: Callable[[Any], Seen]
) -> list[Seen] | None:
    """Look at an object's dependency graph on some frames, or return None if only its scene will do."""
    with ExitStack() as undo:
        undo.callback(bpy.data.scenes.remove, own := _scene_for(obj, scene))
        return _played(own, frames, look) if _plays_alike(own, scene) else None


class StandIn:
    """A copy of an armature, on which keys can be tried over many steps while the user's data stays as it is.

    It holds no Blender data between its calls, since an undo or another file may take the copy away.
    """

    def __init__(self, scene: bpy.types.Scene, armature: bpy.types.Object) -> None:
        """The copy has the present pose. `is_faithful` tells whether it plays keys as the armature would."""
        copy: Any = armature.copy()
        copy.name, animation = _NAME, copy.animation_data or copy.animation_data_create()
        animation.action, animation.use_nla = None, False
        animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
        own = _scene_for(copy, scene)
        self._made = {own.session_uid, copy.session_uid}
        # What the copy hangs on would still follow the original.
        self.is_faithful = _plays_alike(own, scene) and armature not in _evaluated(own)

    def solve(self, solver: ControlSolver, frames: Iterable[int]) -> bool:
        """Lend the copy to a solver, before it has keys. Returns False if it is gone."""
        if (own := self._scene()) is None:
            return False
        with bpy.context.temp_override(scene=own, view_layer=own.view_layers[0]):
            solver.solve(own.objects[0], frames)
        return True

    def take(self, tables: Tables) -> None:
        """Replace its keys."""
        if (own := self._scene()) is not None:
            with ExitStack() as undo:
                action, slot = new_action(_NAME, copy := own.objects[0], tables, undo)
                undo.pop_all()
            self._made.add(action.session_uid)
            versions.assign_action(copy.animation_data, action, slot)

    def play(self, rig: Rig, frames: Floats) -> Floats | None:
        """Return (F, J, 4, 4) matrices, or None if the copy is gone."""
        if (own := self._scene()) is None:
            return None
        return np.array(_played(own, frames, partial(rig.evaluated, own.objects[0])))

    def close(self) -> None:
        data: Any
        for data in (bpy.data.scenes, bpy.data.objects, bpy.data.actions):
            for each in [each for each in data if each.session_uid in self._made]:
                data.remove(each)

    def _scene(self) -> Any:
        return next(
            (each for each in bpy.data.scenes if each.session_uid in self._made and each.objects), None
        )


def _scene_for(obj: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Scene:
    own = bpy.data.scenes.new(_NAME)
    own.render.fps, own.render.fps_base = scene.render.fps, scene.render.fps_base
    own.collection.objects.link(obj)
    return own


def _played(own: bpy.types.Scene, frames: Floats, look: Callable[[Any], Seen]) -> list[Seen]:
    seen = []
    for frame in frames.tolist():
        own.frame_set(frame)
        seen.append(look(own.view_layers[0].depsgraph))
    return seen


def _evaluated(own: bpy.types.Scene) -> list[Any]:
    """Return the scene's one object and all that it depends on, which Blender brings along."""
    return [each.original for each in own.view_layers[0].depsgraph.ids if each.original != own]


def _plays_alike(own: bpy.types.Scene, scene: bpy.types.Scene) -> bool:
    handlers = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
    if not all(str(getattr(each, "__module__", "")).startswith(f"{_PACKAGE}.") for each in handlers):
        return False
    own.frame_set(scene.frame_current)
    return not any(map(_may_need_its_scene, _evaluated(own)))


def _may_need_its_scene(data: Any) -> bool:
    """Simulations are cached for their scene, and some drivers can read whichever scene is active."""
    if isinstance(data, bpy.types.Scene):
        return True
    if isinstance(data, bpy.types.Object) and (data.rigid_body or len(data.modifiers)):
        return True
    animation = getattr(data, "animation_data", None)
    return any(
        (driver.type == "SCRIPTED" and not driver.is_simple_expression)
        or any(each.type == "CONTEXT_PROP" for each in driver.variables)
        for driver in (each.driver for each in (animation.drivers if animation else ()))
    )
