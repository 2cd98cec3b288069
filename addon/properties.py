"""Blender properties, made from the tasks' declarations, and the sidebar's settings in the scene."""

import json
import zlib
from dataclasses import MISSING
from typing import Any

import bpy
import numpy as np

from ..planning_core.errors import MotionwrightError
from ..planning_core.fields import Field, fields_of
from . import grasp_marks, overlay, status
from .crowds import records
from .launch import choose_cache_folder
from .lookup import armature_of, find_character
from .registration import props, register_classes, unregister_classes
from .request import EVERY_TASK, LAST_FRAME, LONGEST_SECONDS, all_fields

FORMAT = 1
# Not in Blender's own units, so that an operator takes the same numbers as a script.
_OPTIONAL_NUMBERS: dict[str, Any] = {
    "frame": (props.IntProperty, {"default": 48, "min": -LAST_FRAME, "max": LAST_FRAME}),
    "speed": (props.FloatProperty, {"default": 1.2, "min": 0, "soft_min": 0.3, "soft_max": 2}),
    "length": (props.FloatProperty, {"default": 0.25, "min": 0, "soft_min": 0.05, "soft_max": 2}),
    "mass": (props.FloatProperty, {"default": 10, "min": 0, "soft_max": 100, "step": 50}),
    "angle": (props.FloatProperty, {"soft_min": -180, "soft_max": 180, "step": 500, "precision": 0}),
}
_ROW_SETTINGS: dict[Any, Any] = {}  # by a row's declaration; they must be registered before their lists


def _possible_helpers(_: Any, context: bpy.types.Context, __: str) -> list[str]:
    armatures = [obj for obj in context.scene.objects if obj.type == "ARMATURE"]
    collections = {
        each.name for obj in armatures for each in obj.users_collection if each.name in bpy.data.collections
    }
    return [obj.name for obj in armatures if obj != chosen_character(context)] + sorted(collections)


def _actions(_: Any, __: bpy.types.Context, ___: str) -> list[str]:
    return [each.name for each in bpy.data.actions]


def _baked_crowds(_: Any, context: bpy.types.Context, __: str) -> list[str]:
    return [each.name for each in records.crowds(context.scene)]


def task_properties(kind: str, for_operator: bool) -> dict[str, Any]:
    """Return a task's properties by name. An optional number gets a switch, `use_` plus its name.

    Operators cannot point at objects, so theirs take a name, or a point under the name plus `_location`.
    """
    fields = all_fields(kind)
    return {name: each for field in fields for name, each in field_properties(field, for_operator).items()}


def field_properties(field: Field, for_operator: bool) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    # An operator must not remember its last call, or a script's result would depend on the one before.
    options: Any = {"SKIP_SAVE"} if for_operator else set()
    text: dict[str, Any] = {"name": field.label, "description": field.description, "options": options}
    if field.kind == "target" and for_operator:
        properties[field.name] = props.StringProperty(**text)
        properties[f"{field.name}_location"] = props.FloatVectorProperty(subtype="TRANSLATION", **text)
    elif field.kind in ("clips", "behaviours", "groups", "figures"):
        if for_operator:  # the sidebar has a panel for them
            properties[field.name] = props.StringProperty(**text)
    elif field.kind == "rows" and for_operator:
        text["description"] += ". A list of tables, as JSON"
        properties[field.name] = props.StringProperty(**text)
    elif field.kind == "rows":
        properties[field.name] = props.CollectionProperty(type=_row_settings(field.row), **text)
    elif field.kind == "curve" and not for_operator:
        properties[field.name] = props.PointerProperty(
            type=bpy.types.Object, poll=lambda _, obj: obj.type == "CURVE", **text
        )
    elif field.kind == "character" and not for_operator:
        properties[field.name] = props.PointerProperty(
            type=bpy.types.Object, poll=lambda _, obj: obj.type == "ARMATURE", **text
        )
    elif field.kind == "clip":
        properties[field.name] = props.StringProperty(search=_actions, **text)
    elif field.name == "group" and not for_operator:
        properties[field.name] = props.PointerProperty(type=bpy.types.Collection, **text)
    elif field.kind == "characters":
        properties[field.name] = props.StringProperty(search=_possible_helpers, **text)
    elif field.kind in ("target", "object") and not for_operator:
        properties[field.name] = props.PointerProperty(type=bpy.types.Object, **text)
    elif field.kind in ("collection", "targets") and not for_operator:
        properties[field.name] = props.PointerProperty(type=bpy.types.Collection, **text)
    elif field.kind in ("bone", "collection", "targets", "object", "curve", "character"):
        properties[field.name] = props.StringProperty(**text)
    elif field.kind in ("text", "crowd"):
        search = {"search": _baked_crowds} if field.kind == "crowd" else {"default": field.default}
        properties[field.name] = props.StringProperty(**search, **text)
    elif field.kind in ("count", "agent", "agents"):
        (low, high), default = field.bounds, 0 if field.default is MISSING else field.default
        properties[field.name] = props.IntProperty(default=default, min=low, max=high, **text)
        if field.kind == "agents":
            text |= {"name": "Or These", "description": "Numbers of agents, such as 3, 14, 15"}
            properties[f"{field.name}_agents"] = props.StringProperty(**text)
    elif field.kind == "share":
        properties[field.name] = props.FloatProperty(
            default=field.default, min=0, max=1, subtype="FACTOR", **text
        )
    elif field.kind == "vector":
        properties[field.name] = props.FloatVectorProperty(**text)
    elif field.kind == "choice":
        items = [(choice.upper(), choice.replace("_", " ").title(), "") for choice in field.choices]
        properties[field.name] = props.EnumProperty(items=items, default=field.default.upper(), **text)
    elif field.kind == "flag":
        properties[field.name] = props.BoolProperty(default=field.default, **text)
    elif field.kind == "seconds":
        properties[field.name] = props.FloatProperty(
            default=field.default, min=0, max=LONGEST_SECONDS, soft_max=10, unit="TIME_ABSOLUTE", **text
        )
    else:
        if field.default is None:
            properties[f"use_{field.name}"] = props.BoolProperty(**text)
        low, high = field.bounds
        make, settings = _OPTIONAL_NUMBERS.get(field.kind, (props.FloatProperty, {"min": low, "max": high}))
        default = {} if field.default in (None, MISSING) else {"default": field.default}
        if field.kind == "number" and field.default is None:  # what it shows when it is first ticked
            default = {"default": min(max(1, low), high)}
        properties[field.name] = make(**settings | default, **text)
    return properties


def _row_settings(row: Any) -> Any:
    if row not in _ROW_SETTINGS:
        own = {
            name: each for field in fields_of(row) for name, each in field_properties(field, False).items()
        }
        _ROW_SETTINGS[row] = type(
            f"Motionwright{row.__name__}Row", (bpy.types.PropertyGroup,), {"__annotations__": own}
        )
    return _ROW_SETTINGS[row]


def as_typed(value: Any) -> Any:
    """Blender keeps 0.1 in single precision, and a simulation would magnify the difference."""
    return float(str(np.float32(value))) if isinstance(value, float) else value


def rows_as_text(rows: Any, field: Field) -> str:
    """Write the sidebar's rows as an operator takes them."""

    def cell(row: Any, name: str) -> Any:
        value = as_typed(getattr(row, name)) if getattr(row, f"use_{name}", True) else None
        if isinstance(value, bpy.types.ID):
            return value.name
        return None if value == "" else value

    columns = list(fields_of(field.row))
    tables = [{each.name: cell(row, each.name) for each in columns if applies(row, each)} for row in rows]
    return json.dumps(tables, ensure_ascii=False) if tables else ""


def applies(holder: Any, field: Field) -> bool:
    """Tell whether a field counts, given the choices in an operator's or the sidebar's properties."""
    return all(getattr(holder, name).lower() == choice for name, choice in field.needs)


def field_value(holder: Any, field: Field) -> Any:
    """Read a field from an operator's properties. None stands for not given."""
    value = as_typed(getattr(holder, field.name))
    if field.kind == "target":
        location = f"{field.name}_location"
        return value or (tuple(getattr(holder, location)) if holder.is_property_set(location) else None)
    if field.kind == "agents" and (
        words := getattr(holder, f"{field.name}_agents").replace(",", " ").split()
    ):
        return [int(word) if word.isdecimal() and len(word) < 10 else word for word in words]
    if hasattr(holder, switch := f"use_{field.name}"):
        wanted = (
            getattr(holder, switch) if holder.is_property_set(switch) else holder.is_property_set(field.name)
        )
        return value if wanted else None
    return None if value == "" else value


def chosen_character(context: Any) -> bpy.types.Object | None:
    """Return the sidebar's character, or else the selected one, or else the scene's only armature."""
    scene = context.scene
    if (chosen := scene.motionwright.character) and chosen.name in scene.objects:
        return chosen
    for obj in (context.view_layer.objects.active, *context.view_layer.objects.selected):
        if armature := armature_of(obj):
            return armature
    armatures = [obj for obj in scene.objects if obj.type == "ARMATURE"]
    return armatures[0] if len(armatures) == 1 else None


def chosen_object(context: Any) -> bpy.types.Object | None:
    """Return the sidebar's object, or else the active one, or the one that this marks a grasp of."""
    settings, active = context.scene.motionwright, context.view_layer.objects.active
    chosen = getattr(getattr(settings, settings.task.lower()), "object", None)
    if chosen and chosen.name in context.scene.objects:
        return chosen
    if active and grasp_marks.is_marker(active):
        return active.parent
    return active if active and not armature_of(active) else None


def refresh_capsules(settings: Any, context: bpy.types.Context) -> None:
    if not settings.show_capsules:
        return
    choose_cache_folder()
    from .rig import read_rig

    try:
        armature = find_character(context.scene, chosen_character(context))
        on_legs = settings.task == "TRAVERSE"
        bone = (
            settings.reach.bone
            if settings.task == "REACH" and settings.reach.bone in armature.data.bones
            else None
        )
        depsgraph = context.evaluated_depsgraph_get()
        rig = read_rig(armature, depsgraph, bone, settings.reach.chain_length, on_legs=on_legs)
    except MotionwrightError as error:
        status.conclude(str(error), failed=True)
    else:
        overlay.show_character(rig)


_TASK_SETTINGS = {
    kind: type(
        f"Motionwright{kind.title()}Settings",
        (bpy.types.PropertyGroup,),
        {"__annotations__": task_properties(kind, False)},
    )
    for kind in EVERY_TASK
}


class MotionwrightSettings(bpy.types.PropertyGroup):
    """`scene.motionwright`. Blender stores only what was set, so a file without `format` is format 1."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    character: props.PointerProperty(
        name="Character",
        description="The armature to animate. If empty, the selected one",
        type=bpy.types.Object,
        poll=lambda _, obj: obj.type == "ARMATURE",
        update=refresh_capsules,
    )
    show_capsules: props.BoolProperty(
        name="Capsules",
        description="Show the shapes that are kept clear of obstacles",
        update=refresh_capsules,
        options=set(),
    )
    show_path: props.BoolProperty(
        name="Path and Blocker",
        description="Show the last path, or what was in the way and how far the character got",
        default=True,
        options=set(),
    )
    task: props.EnumProperty(
        name="Task",
        # A file stores the number, so it comes from the name, and stays when another task is added.
        items=[
            (kind.upper(), kind.title(), task.__doc__.rstrip("."), zlib.crc32(kind.encode()) >> 8)
            for kind, task in EVERY_TASK.items()
            if kind != "reroute"  # it is a part of the crowd's tab
        ],
        default="REACH",
        update=lambda _, __: status.conclude("", failed=False),  # the message was about another task
        options=set(),
    )


MotionwrightSettings.__annotations__.update(
    {kind: props.PointerProperty(type=each) for kind, each in _TASK_SETTINGS.items()}
)
_CLASSES = [*_ROW_SETTINGS.values(), *_TASK_SETTINGS.values(), MotionwrightSettings]


def register() -> None:
    register_classes(_CLASSES)
    bpy.types.Scene.motionwright = props.PointerProperty(type=MotionwrightSettings)  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.Scene.motionwright  # type: ignore[attr-defined]
    unregister_classes(_CLASSES)
