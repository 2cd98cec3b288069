"""Operators that say how a door or a drawer moves, and show what is known of one."""

from contextlib import suppress
from typing import Any

import bpy
from mathutils import Vector

from ..addon.fixtures import marks
from ..addon.fixtures.api import get_fixture, set_fixture
from ..addon.registration import props
from ..planning_core.errors import InputError, MotionwrightError, spell_length

_KINDS = [
    ("DOOR", "Door", "It turns on a hinge"),
    ("DRAWER", "Drawer", "It slides"),
    ("NONE", "Neither", "It does not open, whatever its name and its shape suggest"),
]
_AXES = [
    ("AUTO", "Auto", "As its shape suggests"),
    *((each.upper(), each.upper(), "") for each in marks.AXES),
]
_STATES = [
    ("AUTO", "Auto", "As was known before, or else as its surroundings suggest"),
    ("SHUT", "Shut", "It is shut as it stands now"),
    ("OPEN", "Open", "It is fully open as it stands now"),
]
_PARTS = ("handle", "key", "lock")


class _OnTheActiveObject(bpy.types.Operator):
    @classmethod
    def poll(cls, context: Any) -> bool:
        active = context.view_layer.objects.active
        return active is not None and active.type != "ARMATURE" and active.mode == "OBJECT"


class MOTIONWRIGHT_OT_set_fixture(_OnTheActiveObject):
    """Say that the active object is a door or a drawer, how it moves, and whether it is locked"""

    bl_idname = "motionwright.set_fixture"
    bl_label = "Set Door or Drawer"
    bl_options = {"REGISTER", "UNDO"}

    kind: props.EnumProperty(name="Kind", description="How it moves", items=_KINDS)
    axis: props.EnumProperty(name="Axis", items=_AXES, description="Its own axis that it turns or slides on")
    travel: props.FloatProperty(
        name="Travel (° or m)",
        description="Degrees or metres, with a sign for the way. At 0 it is told from the scene",
    )
    state: props.EnumProperty(
        name="Now", description="How it stands as it is modelled", items=_STATES, options={"SKIP_SAVE"}
    )
    handle: props.StringProperty(name="Handle", description="The child by which it is taken")
    locked: props.BoolProperty(name="Locked", description="It does not open until a task unlocks it")
    key: props.StringProperty(name="Key", description="What unlocks it. Without one, anything held does")
    lock: props.StringProperty(name="Keyhole", description="An object at its keyhole")

    def invoke(self, context: Any, _: Any) -> set[Any]:
        active, said = context.view_layer.objects.active, dict[str, Any]()
        with suppress(InputError):
            said = marks.stored(active)
            self.kind = (said["kind"] if said else marks.kind_of(active).replace("none", "door")).upper()
        self.axis, self.travel = said.get("axis", "auto").upper(), said.get("travel", 0.0)
        self.locked = bool(said.get("locked"))
        for name in _PARTS:
            setattr(self, name, said[name].name if name in said else "")
        return set(context.window_manager.invoke_props_dialog(self))

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.prop(self, "kind")
        for name in ("axis", "travel", "state", "handle", "locked", "key", "lock") * (self.kind != "NONE"):
            if name in _PARTS:
                layout.prop_search(self, name, context.scene, "objects")
            else:
                layout.prop(self, name)

    def execute(self, context: Any) -> set[Any]:
        active, hinge = context.view_layer.objects.active, None
        with suppress(InputError):  # only a script sets that
            if self.kind == "DOOR" and (point := marks.stored(active).get("hinge")):
                hinge = active.matrix_world @ Vector(point)
        try:
            set_fixture(
                active,
                self.kind,
                axis=None if self.axis == "AUTO" else self.axis,
                travel=self.travel or None,
                hinge=hinge,
                opened={"SHUT": 0.0, "OPEN": 1.0}.get(self.state),
                locked=self.locked,
                **{name: getattr(self, name) or None for name in _PARTS},
            )
        except MotionwrightError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class MOTIONWRIGHT_OT_describe_fixture(_OnTheActiveObject):
    """Report how the active object would open, how far it is open, and what lies in it"""

    bl_idname = "motionwright.describe_fixture"
    bl_label = "Describe Door or Drawer"

    def execute(self, context: Any) -> set[Any]:
        active = context.view_layer.objects.active
        try:
            found = get_fixture(active)
        except MotionwrightError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        text = f'"{active.name}" is not known to be a door or a drawer'
        if found["kind"] != "none":
            travel = f"{found['travel']:.0f}°" if found["kind"] == "door" else spell_length(found["travel"])
            text = f'"{active.name}" is a {"locked " * found["locked"]}{found["kind"]} that opens by {travel}'
            text += f", and is {found['opened']:.0%} open"
            text += f". It holds {', '.join(found['contents'])}" * bool(found["contents"])
        self.report({"INFO"}, text)
        return {"FINISHED"}


FIXTURE_OPERATORS: list[type] = [MOTIONWRIGHT_OT_set_fixture, MOTIONWRIGHT_OT_describe_fixture]


def draw_fixture_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in FIXTURE_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
