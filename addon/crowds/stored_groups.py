"""The groups that are saved with a scene, and that the sidebar edits. Loads nothing heavy."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...planning_core.crowds import task
from ...planning_core.fields import Field, fields_of
from ..properties import field_properties, field_value
from ..registration import SceneSettings, props

FORMAT = 1
FIELDS = list(fields_of(task.GroupTask))
# For each kind of field that refers to things, what those may be. The sidebar has a row for each.
SOURCES = {
    "figures": ("OBJECT", "COLLECTION"),
    "target": ("OBJECT", "POINT"),
    "targets": ("OBJECT", "COLLECTION", "POINT"),
    "other": ("GROUP", "OBJECT", "POINT"),
    "others": ("GROUP", "OBJECT", "COLLECTION", "POINT"),
    "curve": ("OBJECT",),
    "hazards": ("OBJECT",),
}
LISTS = ("figures", "targets", "others", "hazards")
_WEIGHT_TIPS = {
    "seek": "heads for the nearest goal at full speed",
    "arrive": "slows to a stop at its goal",
    "flee": "runs straight away from a threat",
    "evade": "gets out of the line of a threat that is coming",
    "pursue": "heads for where its target will be",
    "offset_pursuit": "keeps its station beside its target",
    "wander": "goes on in random curves",
    "avoid": "turns before walls, edges and other groups",
    "follow_path": "keeps to the path",
    "follow_wall": "keeps the nearest wall on its right",
    "separation": "keeps apart from its neighbours",
    "alignment": "goes the way that its neighbours go",
    "cohesion": "stays near its neighbours",
}
_ICONS = {
    "OBJECT": "OBJECT_DATA",
    "COLLECTION": "OUTLINER_COLLECTION",
    "POINT": "EMPTY_AXIS",
    "GROUP": "COMMUNITY",
}


def _reference_type(kind: str) -> type:
    items = [(each, each.title(), "", _ICONS[each], list(_ICONS).index(each)) for each in SOURCES[kind]]
    own: Any = {"options": set()}
    properties = {
        "source": props.EnumProperty(
            name="Kind", description="What this row names", items=items, default=items[0][0], **own
        ),
        "object": props.PointerProperty(
            name="Object",
            description="An object of the scene",
            type=bpy.types.Object,
            poll=lambda _, obj: kind != "curve" or obj.type == "CURVE",
        ),
        "collection": props.PointerProperty(
            name="Collection", description="All the objects in it", type=bpy.types.Collection
        ),
        "point": props.FloatVectorProperty(
            name="Point", description="A place in the world", subtype="TRANSLATION", **own
        ),
        "group": props.StringProperty(name="Group", description="Another group of this crowd", **own),
        "strength": props.FloatProperty(
            name="Strength", description="A wall has 1", default=4, min=0, max=task.MOST_WEIGHT, **own
        ),
    }
    return type(
        f"Motionwright{kind.title()}Reference", (bpy.types.PropertyGroup,), {"__annotations__": properties}
    )


_REFERENCES = {kind: _reference_type(kind) for kind in SOURCES}


def _rename(group: Any, _: bpy.types.Context) -> None:
    """Let the groups that refer to one follow its new name."""
    for other in groups_of(group.id_data).groups:
        for item in (*other.target, *other.threat):
            if item.group and item.group == group.known_as:
                item.group = group.name
    group.known_as = group.name


def _group_properties() -> dict[str, Any]:
    properties = {"known_as": props.StringProperty(options={"HIDDEN"})}
    for field in FIELDS:
        text: Any = {"name": field.label, "description": field.description, "options": set()}
        if field.kind in SOURCES:
            properties[field.name] = props.CollectionProperty(type=_REFERENCES[field.kind], **text)
        elif field.name == "name":
            properties["name"] = props.StringProperty(update=_rename, **text)
        elif field.name == "behaviour":
            items = [(each.upper(), label(each), own.description) for each, own in task.PRESETS.items()]
            properties[field.name] = props.EnumProperty(items=items, **text)
        elif field.kind == "weights":
            for each in field.choices:
                text |= {"name": label(each), "description": f"How strongly an agent {_WEIGHT_TIPS[each]}"}
                properties[f"use_{each}"] = props.BoolProperty(**text)
                properties[each] = props.FloatProperty(
                    default=1, min=0, max=task.MOST_WEIGHT, soft_max=5, **text
                )
        else:
            properties |= field_properties(field, for_operator=False)
    return properties


def label(word: str) -> str:
    return word.replace("_", " ").title()


MotionwrightGroup = type(
    "MotionwrightGroup", (bpy.types.PropertyGroup,), {"__annotations__": _group_properties()}
)


class MotionwrightGroups(bpy.types.PropertyGroup):
    """`scene.motionwright_groups`."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    groups: props.CollectionProperty(type=MotionwrightGroup)
    active: props.IntProperty(name="Group", options=set())


_STORED = SceneSettings(
    "motionwright_groups", [*_REFERENCES.values(), MotionwrightGroup, MotionwrightGroups], "groups", FORMAT
)
register, unregister, groups_of = _STORED.register, _STORED.unregister, _STORED.of


def active_group(scene: bpy.types.Scene) -> Any:
    stored = groups_of(scene)
    return stored.groups[stored.active] if 0 <= stored.active < len(stored.groups) else None


def used_fields(group: Any) -> list[Field]:
    """Return the fields that count for a stored group. The rest keep their values for a change of mind."""
    unused = task.SPECIAL_FIELDS - task.used_fields(group.behaviour.lower(), _weights(group))
    return [each for each in FIELDS if each.name not in unused]


def read(scene: bpy.types.Scene) -> list[dict[str, Any]]:
    """Return tables as a script would give them, without the fields that are blank or do not count."""
    stored = _STORED.readable(scene)
    tables = [{each.name: _value(group, each) for each in used_fields(group)} for group in stored.groups]
    return [{name: value for name, value in each.items() if value not in (None, [], {})} for each in tables]


def _weights(group: Any) -> dict[str, float]:
    return {each: single(getattr(group, each)) for each in task.STEERING if getattr(group, f"use_{each}")}


def single(value: float) -> float:
    """Keep the digits that survive in Blender's properties, since a crowd magnifies any difference."""
    return float(f"{value:.6g}")


def _value(group: Any, field: Field) -> Any:
    if field.kind == "weights":
        return _weights(group)
    value = getattr(group, field.name)
    if field.kind == "hazards":
        return {item.object.name: single(item.strength) for item in value if item.object}
    if field.kind in SOURCES:
        things = [thing for item in value if (thing := _thing(item))]
        return things if field.kind in LISTS else next(iter(things), None)
    if field.kind == "vector":
        return list(map(single, value))
    value = field_value(group, field)
    return single(value) if isinstance(value, float) else value.lower() if field.kind == "choice" else value


def _thing(item: Any) -> Any:
    """Names would not tell an object from a collection or a group of the same name."""
    thing = getattr(item, item.source.lower())
    return list(thing) if item.source == "POINT" else thing


def add_group(scene: bpy.types.Scene, name: str) -> Any:
    """Add a group with a blank row for each field that refers to things, and make it the active one."""
    stored = groups_of(scene)
    group = stored.groups.add()
    group.name, stored.active, stored.format = name, len(stored.groups) - 1, FORMAT
    for field in (each for each in FIELDS if each.kind in SOURCES):
        getattr(group, field.name).add()
    return group


def store(scene: bpy.types.Scene, groups: Sequence[Mapping[str, Any]]) -> None:
    """Replace the scene's groups by checked ones."""
    groups_of(scene).groups.clear()
    for table in groups:
        group = add_group(scene, table["name"])
        for field in FIELDS:
            name, value = field.name, table[field.name]
            if field.kind in SOURCES:
                things = value if field.kind in LISTS else [] if value is None else [value]
                for row, thing in enumerate(things):
                    item = getattr(group, name).add() if row else getattr(group, name)[0]
                    if field.kind == "hazards":
                        item.strength = thing[1]
                    _refer(item, thing[0] if field.kind == "hazards" else thing, scene, groups)
            elif value is not None:
                for key, each in value if field.kind == "weights" else [(name, value)]:
                    setattr(group, key, each.upper() if field.kind == "choice" else each)
                    if hasattr(group, f"use_{key}"):
                        setattr(group, f"use_{key}", True)
    groups_of(scene).active = 0


def _refer(item: Any, thing: Any, scene: bpy.types.Scene, groups: Sequence[Mapping[str, Any]]) -> None:
    if isinstance(thing, int):
        item.source, item.group = "GROUP", groups[thing]["name"]
    elif isinstance(thing, str):
        item.source, item.object = "OBJECT", scene.objects[thing]
    else:
        item.source, item.point = "POINT", thing
