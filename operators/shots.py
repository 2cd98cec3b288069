"""Edit the task lists, plan them, and take them to job files and back."""

from collections.abc import Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any

import bpy
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..addon import status
from ..addon.properties import applies, chosen_character, field_value, rows_as_text
from ..addon.registration import props
from ..addon.request import TASKS, checked_field
from ..addon.scene import is_part_of
from ..addon.shots import directing, job_files, lists, watching
from ..addon.shots.result import ShotResult
from ..planning_core.errors import InputError, MotionwrightError
from ..planning_core.progress import Steps
from .stepped import SteppedOperator

_LETTING_GO = ("place", "give")


class ListOperator(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    def change(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[Any]:
        try:
            self.change(context)
        except MotionwrightError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        watching.look_soon()
        return {"FINISHED"}


def _character(context: Any) -> bpy.types.Object:
    if (character := chosen_character(context)) is None:
        raise InputError("Choose the character whose list the task is for.")
    if len(lists.entries(context.scene)) >= lists.MOST_TASKS:
        raise InputError(f"The shot has {lists.MOST_TASKS} tasks, which is the limit.")
    return character


def _append(context: Any, character: bpy.types.Object, kind: str, values: dict[str, Any]) -> None:
    lists.add(context.scene, character, kind, values)
    shot = lists.shot_of(context.scene)
    shot.active = len(shot.tasks) - 1


def _last_picked(context: Any, character: bpy.types.Object) -> str | None:
    """Name what the character still holds at the end of its list."""
    held = None
    for entry in lists.entries(context.scene):
        if entry.character == character and not entry.mute and entry.kind in ("pick", *_LETTING_GO):
            held = entry.pick.object if entry.kind == "pick" else None
    return held.name if held and held.name in context.scene.objects else None


class MOTIONWRIGHT_OT_add_task(ListOperator):
    bl_idname, bl_label = "motionwright.add_task", "Add Task to Shot"
    bl_description = "Append a task to the character's list. A selected object becomes what it is about"

    kind: props.EnumProperty(
        name="Kind",
        items=[(each.upper(), each.title(), TASKS[each].__doc__.rstrip(".")) for each in lists.MENU_ORDER],
    )

    def change(self, context: Any) -> None:
        character, kind = _character(context), self.properties.kind.lower()
        selected = [obj for obj in context.view_layer.objects.selected if not is_part_of(obj, character)]
        values = (
            {"object": held} if kind in _LETTING_GO and (held := _last_picked(context, character)) else {}
        )
        wanted = [
            each.name
            for each in lists.fields_in_list(kind)
            if each.default is MISSING
            and each.kind in ("target", "object", "character")
            and each.name not in values
        ]
        if wanted and len(selected) == 1 and selected[0].name not in values.values():
            values[wanted[0]] = selected[0].name
        _append(context, character, kind, values)


class MOTIONWRIGHT_OT_list_task(ListOperator):
    bl_idname, bl_label = "motionwright.list_task", "Add These Settings to Shot"
    bl_description = "Append this task, as it is set here, to the character's list in the Shot panel"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.motionwright.task.lower() in lists.KINDS

    def change(self, context: Any) -> None:
        character, kind = _character(context), context.scene.motionwright.task.lower()
        sidebar, values = getattr(context.scene.motionwright, kind), {}
        for field in lists.fields_in_list(kind):
            if not (hasattr(sidebar, field.name) and applies(sidebar, field)):
                continue
            if field.kind == "rows":
                value = rows_as_text(getattr(sidebar, field.name), field) or None
            else:
                value = (
                    getattr(sidebar, field.name) if field.kind == "target" else field_value(sidebar, field)
                )
            if value is not None:
                values[field.name] = checked_field(context.scene, field, value, character)
        _append(context, character, kind, values)


class ActiveTaskOperator(ListOperator):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return lists.active_entry(context.scene, chosen_character(context)) is not None


class MOTIONWRIGHT_OT_remove_task(ActiveTaskOperator):
    bl_idname, bl_label = "motionwright.remove_task", "Remove Task from Shot"
    bl_description = "Remove the task and its strips. An action with edits stays in the file"

    def change(self, context: Any) -> None:
        shot, character = lists.shot_of(context.scene), chosen_character(context)
        lists.remove(context.scene, index := shot.active)
        own = [row for row, each in enumerate(shot.tasks) if each.character == character]
        shot.active = min(own, key=lambda row: abs(row + 0.5 - index), default=0)


class MOTIONWRIGHT_OT_move_task(ActiveTaskOperator):
    bl_idname, bl_label = "motionwright.move_task", "Reorder Task"
    bl_description = "Do the task sooner or later"

    direction: props.EnumProperty(name="Direction", items=[("UP", "Up", ""), ("DOWN", "Down", "")])

    def change(self, context: Any) -> None:
        shot = lists.shot_of(context.scene)
        own = [
            row for row, each in enumerate(shot.tasks) if each.character == shot.tasks[shot.active].character
        ]
        place = own.index(shot.active) + (1 if self.properties.direction == "DOWN" else -1)
        if 0 <= place < len(own):
            shot.tasks.move(shot.active, own[place])
            shot.active = own[place]


class MOTIONWRIGHT_OT_plan_shot(SteppedOperator):
    bl_idname, bl_label = "motionwright.plan_shot", "Plan Shot"
    bl_description = "Plan the tasks of all characters that are new or stale, and join them"
    bl_options = {"UNDO"}
    kept = "Stopped. The tasks that were done stay planned."

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[ShotResult]:
        return directing.plan(responsive)

    def outcome(self, result: ShotResult) -> tuple[str, Sequence[str]]:
        count, (first, last) = sum(each["replanned"] for each in result.tasks), result.frames
        tally = f"Planned {count} of {len(result.tasks)} tasks in {result.seconds:.1f} s."
        return f"{tally} Frames {first} to {last}.", result.warnings


class MOTIONWRIGHT_OT_export_job(ListOperator, ExportHelper):  # type: ignore[misc]
    bl_idname, bl_label = "motionwright.export_job", "Export Shot as Job"
    bl_description = "Write the task lists as a job file for the saved scene"
    bl_options = {"REGISTER"}
    filename_ext = ".toml"
    check_extension = None

    filter_glob: props.StringProperty(default="*.toml;*.json", options={"HIDDEN"})

    def change(self, context: Any) -> None:
        path = Path(self.properties.filepath)
        job_files.write(context.scene, path := path if path.suffix else path.with_suffix(self.filename_ext))
        unsaved = " The job opens the saved scene, so save your changes." * bpy.data.is_dirty
        self.report({"INFO"}, f"Wrote {path.name}.{unsaved}")


class MOTIONWRIGHT_OT_import_job(ListOperator, ImportHelper):  # type: ignore[misc]
    bl_idname, bl_label = "motionwright.import_job", "Import Shot from Job"
    bl_description = "Replace the task lists by the tasks of a job file"

    filter_glob: props.StringProperty(default="*.toml;*.json", options={"HIDDEN"})

    def change(self, context: Any) -> None:
        warnings = job_files.read(context.scene, Path(self.properties.filepath))
        message = " ".join([f"Read {len(lists.entries(context.scene))} tasks.", *warnings])
        status.conclude(message, failed=False)
        self.report({"WARNING" if warnings else "INFO"}, message)


SHOT_OPERATORS: list[type] = [
    MOTIONWRIGHT_OT_add_task,
    MOTIONWRIGHT_OT_list_task,
    MOTIONWRIGHT_OT_remove_task,
    MOTIONWRIGHT_OT_move_task,
    MOTIONWRIGHT_OT_plan_shot,
    MOTIONWRIGHT_OT_export_job,
    MOTIONWRIGHT_OT_import_job,
]


def draw_shot_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator_menu_enum("motionwright.add_task", "kind")
    for name in ("plan_shot", "export_job", "import_job"):
        menu.layout.operator(f"motionwright.{name}")
