"""One operator for each kind of task."""

from dataclasses import MISSING
from typing import Any

import bpy

from ..addon.field_widgets import draw_fields
from ..addon.launch import launch
from ..addon.properties import applies, chosen_character, field_value, rows_as_text, task_properties
from ..addon.registration import props
from ..addon.request import TASKS, Request, all_fields, make_request
from ..addon.result import Result
from ..addon.scene import is_part_of
from ..planning_core.body.vocabulary import SIDES
from ..planning_core.progress import Steps
from .stepped import SteppedOperator

_LABELS = {
    "correct": "Correct Animation",
    "simulate": "Simulate Character",
    "optimize": "Optimize Motion",
    "learn": "Learn Gait",
}


class PlanOperator(SteppedOperator):
    bl_options = {"REGISTER", "UNDO"}
    kind: str

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        character: Any = context.scene.objects.get(self.properties.character)
        draw_fields(self.layout, self.properties, all_fields(self.kind), character)

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[Result]:
        return launch(self._request(context), responsive)

    def _request(self, context: bpy.types.Context) -> Request:
        own, fields = self.properties, all_fields(self.kind)
        character = None if own.character else chosen_character(context)
        if character:
            own.character = character.name
        required = [field_value(own, field) for field in fields if field.default is MISSING]
        if (None in required and not self._has_group()) or (character and not required):
            self._fill_in(context, character)
        if character and self._has_group() and not (own.goal or own.is_property_set("goal_location")):
            own.character = ""  # the group alone is meant
        given = {field.name: field_value(own, field) for field in fields if applies(own, field)}
        return make_request(context.scene, self.kind, own.character or None, given)

    def _has_group(self) -> bool:
        return self.kind == "navigate" and bool(self.properties.group)

    def _fill_in(self, context: Any, character: bpy.types.Object | None) -> None:
        """Take what the caller left out from the sidebar, and what is still missing from the selection."""
        take_from_sidebar(own := self.properties, context, self.kind)
        if self._has_group():  # it has its own goals
            return
        selected = [
            obj
            for obj in context.view_layer.objects.selected
            if not (character and is_part_of(obj, character))
        ]
        fields = [field for field in all_fields(self.kind) if field.default is MISSING]
        for field in fields:
            used = [getattr(own, each.name) for each in fields]
            left = [obj for obj in selected if obj.name not in used and obj.type != "ARMATURE"]
            if field.kind == "object":  # of a thing and an Empty, the Empty is the goal
                left = [obj for obj in left if obj.type != "EMPTY" or obj.children or obj.is_instancer]
            if field_value(own, field) is None and len(left) == 1:
                setattr(own, field.name, left[0].name)

    def outcome(self, result: Result) -> tuple[str, tuple[str, ...]]:
        first, last = result.frames
        if self.kind == "correct":
            outcome = f"{_tally(result)} in frames {first} to {last}. Took {result.seconds:.1f} s."
        elif self.kind == "navigate" and result.others:
            count = len(result.others) + 1
            outcome = f"{count} characters, frames {first} to {last}. Planned in {result.seconds:.1f} s."
        else:
            outcome = f"{_summary(result)}, frames {first} to {last}. Planned in {result.seconds:.1f} s."
        return outcome, result.warnings


def take_from_sidebar(own: Any, context: Any, kind: str) -> None:
    """Set those of an operator's properties that its caller left out."""
    sidebar, given = (
        getattr(context.scene.motionwright, kind),
        set(filter(own.is_property_set, own.bl_rna.properties.keys())),
    )
    lists = {field.name: field for field in all_fields(kind) if field.kind == "rows"}
    for name in task_properties(kind, for_operator=False):
        value = rows_as_text(getattr(sidebar, name), lists[name]) if name in lists else getattr(sidebar, name)
        if value is not None and not given & {
            name,
            name.removeprefix("use_"),
            name.removesuffix("_agents"),
            f"{name}_location",
        }:
            setattr(own, name, value.name if isinstance(value, bpy.types.ID) else value)


def _tally(result: Result) -> str:
    count, mended = len(result.collisions), sum(each["mended"] for each in result.collisions)
    found = f"{count or 'No'} collision{'s' * (count != 1)}"
    return f"Mended {mended} of {found}" if mended else found


def _summary(result: Result) -> str:
    """Say in a few words what was planned."""
    if not result.palms:
        return ", ".join(dict.fromkeys(label.rstrip(" 0123456789") for label in result.phases)).capitalize()
    reacher = next(iter(result.palms))
    return (
        "Both hands" if len(result.palms) > 1 else f"{reacher.title()} hand" if reacher in SIDES else reacher
    )


def _operator_for(kind: str) -> type[PlanOperator]:
    character = props.StringProperty(
        name="Character", description="The armature's name", options={"SKIP_SAVE"}
    )
    properties = {
        "character": character,
        **task_properties(kind, for_operator=True),
    }
    members = {
        "bl_idname": f"motionwright.{kind}",
        "bl_label": _LABELS.get(kind, f"Plan {kind.title()}"),
        "bl_description": TASKS[kind].__doc__.rstrip("."),
        "kind": kind,
        "kept": "Stopped. What it has learned is kept: plan again to go on." * (kind == "learn"),
        "__annotations__": properties,
    }
    return type(f"MOTIONWRIGHT_OT_{kind}", (PlanOperator,), members)


TASK_OPERATORS = [_operator_for(kind) for kind in TASKS]


def draw_object_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    for operator in TASK_OPERATORS:
        menu.layout.operator(operator.bl_idname)
    menu.layout.operator("motionwright.show_grasps")
    menu.layout.operator_menu_enum("motionwright.add_grasp", "use")
    menu.layout.operator_menu_enum("motionwright.set_grasp", "use")
    menu.layout.operator("motionwright.show_holds")
    menu.layout.operator_menu_enum("motionwright.add_hold", "use")
    menu.layout.operator_menu_enum("motionwright.set_hold", "use")
