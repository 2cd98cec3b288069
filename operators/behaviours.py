"""Operators of the Behaviours panel: they add and remove the scene's clips, and analyse them."""

from pathlib import Path
from typing import Any

import bpy

from ..addon import behaviours, status
from ..addon.clip_sources import TAG, checked_clips, keyed_bones
from ..addon.launch import prepare
from ..addon.registration import props
from ..addon.versions import slots_of
from ..planning_core.errors import MotionwrightError
from ..planning_core.progress import Steps
from .stepped import SteppedOperator

_ALL = "*"
_action_items: list[tuple[str, str, str]] = []  # Blender does not keep the strings of a dynamic enum alive


def _add(operator: bpy.types.Operator, scene: bpy.types.Scene, clips: list[Any]) -> set[Any]:
    try:
        behaviours.add_clips(scene, checked_clips(clips))
    except MotionwrightError as error:
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    status.redraw("UI")
    return {"FINISHED"}


class MOTIONWRIGHT_OT_add_clip_files(bpy.types.Operator):
    """Add BVH files to the scene's clips. With none selected, all in the folder and below it"""

    bl_idname = "motionwright.add_clip_files"
    bl_label = "Add BVH Files or Folder"
    bl_options = {"UNDO"}

    directory: props.StringProperty(subtype="DIR_PATH")
    files: props.CollectionProperty(type=bpy.types.OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: props.StringProperty(default="*.bvh", options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        folder = bpy.path.abspath(self.directory)
        paths = [Path(folder, each.name) for each in self.files if each.name] or [Path(folder)]
        return _add(self, context.scene, [{"file": each} for each in paths])


def _actions_of_bones() -> list[str]:
    """Those of a crowd's strips would bury the user's own."""
    own = (each for each in bpy.data.actions if each.get(TAG) is None)
    return [each.name for each in own if any(keyed_bones(each, slot) for slot in slots_of(each))]


def _list_actions(_operator: Any, _context: Any) -> list[tuple[str, str, str]]:
    _action_items[:] = [(_ALL, "All Actions", ""), *((name, name, "") for name in _actions_of_bones())]
    return _action_items


class MOTIONWRIGHT_OT_add_clip_action(bpy.types.Operator):
    """Add an action of this file to the scene's clips"""

    bl_idname = "motionwright.add_clip_action"
    bl_label = "Add Action"
    bl_options = {"UNDO"}
    bl_property = "action"

    action: props.EnumProperty(name="Action", description="To take as a clip", items=_list_actions)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The file has no actions")
        return bool(bpy.data.actions)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        context.window_manager.invoke_search_popup(self)
        return {"CANCELLED"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        names = _actions_of_bones() if self.action == _ALL else [self.action]
        return _add(self, context.scene, [{"action": name} for name in names])


class MOTIONWRIGHT_OT_remove_clip(bpy.types.Operator):
    bl_idname = "motionwright.remove_clip"
    bl_label = "Remove Clip"
    bl_options = {"UNDO"}

    all: props.BoolProperty(name="All", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.all:
            return "Remove all clips and all changes to behaviours, which leaves the built-in ones"
        return "Remove the selected clip from the list. Its file or action stays"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        library = behaviours.library_of(context.scene)
        if self.all:
            library.clips.clear()
            library.behaviours.clear()
        elif 0 <= library.active_clip < len(library.clips):
            library.clips.remove(library.active_clip)
        else:
            return {"CANCELLED"}
        library.active_clip, library.is_analysed = (
            max(min(library.active_clip, len(library.clips) - 1), 0),
            False,
        )
        return {"FINISHED"}


class MOTIONWRIGHT_OT_analyse_clips(SteppedOperator):
    """Find out what the clips are good for, and list the behaviours that are made of them"""

    bl_idname = "motionwright.analyse_clips"
    bl_label = "Analyse Clips"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[dict[str, Any]]:
        yield from prepare(responsive)
        from ..addon.analysis import describe_library

        return (yield from describe_library(*behaviours.read_stored(bpy.context.scene)))

    def outcome(self, described: dict[str, Any]) -> tuple[str, list[str]]:
        behaviours.store_analysis(bpy.context.scene, described)
        clips, count = described["clips"], len(described["behaviours"])
        own = sum(each["behaviours"] for each in clips)
        return f"{count} behaviours, {own} of them from clips.", described["warnings"]


BEHAVIOUR_OPERATORS = [
    MOTIONWRIGHT_OT_add_clip_files,
    MOTIONWRIGHT_OT_add_clip_action,
    MOTIONWRIGHT_OT_remove_clip,
    MOTIONWRIGHT_OT_analyse_clips,
]
