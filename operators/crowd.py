"""Operators that bake a crowd, edit its groups, and reroute an agent."""

from typing import Any

import bpy

from ..addon import status
from ..addon.crowds import records, stored_groups
from ..addon.crowds.checking import make_crowd_request
from ..addon.crowds.picking import chosen_crowd, nearest_agent, selected_agent
from ..addon.crowds.result import CrowdResult
from ..addon.crowds.starter import add_starter
from ..addon.field_widgets import draw_fields
from ..addon.launch import choose_cache_folder, launch_crowd
from ..addon.properties import field_value, task_properties
from ..addon.registration import props
from ..addon.request import CROWD_TASKS, all_fields
from ..planning_core.crowds.task import MOST_GOALS, MOST_GROUPS
from ..planning_core.errors import MotionwrightError
from ..planning_core.progress import Steps
from .plan import take_from_sidebar
from .stepped import SteppedOperator


class CrowdOperator(SteppedOperator):
    bl_options = {"REGISTER", "UNDO"}
    kind: str

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        fields = (each for each in all_fields(self.kind) if each.kind not in ("groups", "figures"))
        draw_fields(self.layout, self.properties, fields, None)

    def _launch(self, context: bpy.types.Context, responsive: bool, **instead: Any) -> Steps[CrowdResult]:
        given = {field.name: field_value(self.properties, field) for field in all_fields(self.kind)}
        return launch_crowd(make_crowd_request(context.scene, self.kind, given | instead), responsive)


class MOTIONWRIGHT_OT_crowd(CrowdOperator):
    bl_idname, bl_label, kind = "motionwright.crowd", "Bake Crowd", "crowd"
    __annotations__ = task_properties("crowd", for_operator=True)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.output == "POINTS":
            return "Simulate the crowd and show it as points, which is quick. This replaces its bake"
        return str(CROWD_TASKS["crowd"].__doc__).rstrip(".")

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[CrowdResult]:
        if not self.properties.groups:
            take_from_sidebar(self.properties, context, "crowd")
        return self._launch(context, responsive)

    def outcome(self, result: CrowdResult) -> tuple[str, tuple[str, ...]]:
        (first, last), count = result.frames, sum(len(each["agents"]) for each in result.groups.values())
        agents = f"{count:,} agent{'s' * (count != 1)}"
        return f"{agents}, frames {first} to {last}. Took {result.seconds:.1f} s.", result.warnings


class MOTIONWRIGHT_OT_reroute(CrowdOperator):
    bl_idname, bl_label, kind = "motionwright.reroute", "Reroute Agent", "reroute"
    bl_description = str(CROWD_TASKS["reroute"].__doc__).rstrip(".")
    __annotations__ = task_properties("reroute", for_operator=True)

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[CrowdResult]:
        own = self.properties
        if not (own.crowd and (own.goal or own.is_property_set("goal_location"))):
            take_from_sidebar(own, context, "reroute")
        if not own.crowd and (crowd := chosen_crowd(context)):
            own.crowd = crowd.name
        return self._launch(context, responsive)

    def outcome(self, result: CrowdResult) -> tuple[str, tuple[str, ...]]:
        return f"Rerouted agent {self.properties.agent}. Took {result.seconds:.1f} s.", result.warnings


class MOTIONWRIGHT_OT_pick_agent(bpy.types.Operator):
    bl_idname, bl_label = "motionwright.pick_agent", "Pick Agent"
    bl_options = {"UNDO", "INTERNAL"}

    by: props.EnumProperty(
        name="By",
        items=[
            ("SELECTION", "Selected", "Take the agent whose armature or skin is active"),
            ("CURSOR", "At Cursor", "Take the agent that is nearest to the 3D cursor on this frame"),
        ],
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return any(True for _ in records.crowds(context.scene))

    def execute(self, context: Any) -> set[Any]:
        choose_cache_folder()
        sidebar = context.scene.motionwright.reroute
        try:
            crowd, sidebar.agent = (nearest_agent if self.by == "CURSOR" else selected_agent)(context)
        except MotionwrightError as error:
            status.conclude(str(error), failed=True)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        sidebar.crowd = crowd.name
        return {"FINISHED"}


class MOTIONWRIGHT_OT_add_group(bpy.types.Operator):
    bl_idname, bl_label = "motionwright.add_group", "Add Crowd Group"
    bl_description = "Add a group, with a start area and a goal on either side of the 3D cursor"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return len(stored_groups.groups_of(context.scene).groups) < MOST_GROUPS

    def execute(self, context: Any) -> set[Any]:
        add_starter(context.scene, context.collection or context.scene.collection)
        context.scene.motionwright.task = "CROWD"
        return {"FINISHED"}


class GroupOperator(bpy.types.Operator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return stored_groups.active_group(context.scene) is not None


class MOTIONWRIGHT_OT_remove_group(GroupOperator):
    bl_idname, bl_label = "motionwright.remove_group", "Remove Group"
    bl_description = "Remove the group from the list. The objects that it refers to stay"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        stored = stored_groups.groups_of(context.scene)
        stored.groups.remove(stored.active)
        stored.active = max(min(stored.active, len(stored.groups) - 1), 0)
        return {"FINISHED"}


class MOTIONWRIGHT_OT_group_row(GroupOperator):
    bl_idname, bl_label = "motionwright.group_row", "Add or Remove"

    field: props.EnumProperty(
        items=[
            (each.name, each.label, "") for each in stored_groups.FIELDS if each.kind in stored_groups.SOURCES
        ]
    )
    remove: props.IntProperty(default=-1, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        verb = "Add another" if properties.remove < 0 else "Remove this"
        return f"{verb} {properties.field.removesuffix('s')}"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        rows = getattr(stored_groups.active_group(context.scene), self.field)
        if 0 <= self.remove < len(rows):
            rows.remove(self.remove)
        elif len(rows) < MOST_GOALS:
            rows.add()
        return {"FINISHED"}


CROWD_OPERATORS = [
    MOTIONWRIGHT_OT_crowd,
    MOTIONWRIGHT_OT_reroute,
    MOTIONWRIGHT_OT_pick_agent,
    MOTIONWRIGHT_OT_add_group,
    MOTIONWRIGHT_OT_remove_group,
    MOTIONWRIGHT_OT_group_row,
]


def draw_crowd_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    for name in ("add_group", "crowd", "reroute"):
        menu.layout.operator(f"motionwright.{name}")
