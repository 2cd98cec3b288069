"""Check a Crowd or a Reroute, the same way for all ways in. Loads nothing heavy."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import MISSING
from itertools import islice
from typing import Any

import bpy

from ...planning_core.crowds import task
from ...planning_core.errors import InputError, suggest
from ...planning_core.fields import Field, fields_of
from ..lookup import armature_of, find_object, natural_order
from ..request import (
    CROWD_TASKS,
    LONGEST_SECONDS,
    MOST_FRAMES,
    CrowdRequest,
    all_fields,
    check_clock,
    checked_field,
    checked_point,
    is_number,
    whole_number,
)
from ..scene import carriers_of
from ..spelling import plain_keys
from . import records, stored_groups

_SYNONYMS = {"characters": "character", "behavior": "behaviour", "goals": "goal", "threats": "threat"}
_SYNONYMS |= {"hazard": "hazards", "group": "groups"}
_LONGEST_NAME = 40  # bytes, which leaves room in Blender's 63 for the names that are made of it
_LONGEST_GROUP_NAME, _CONTROLS = 200, r"[\0-\x1f\ud800-\udfff]"
_STEPS_A_SECOND = 10
_LENGTHS, _FASTEST = (1e-4, 1e3), 1e3


def make_crowd_request(scene: bpy.types.Scene, kind: str, given: Mapping[str, Any]) -> CrowdRequest:
    """Raises InputError if something is unknown, missing, of the wrong kind or past a limit."""
    assert kind in CROWD_TASKS
    check_clock(scene)
    values = _checked_table(scene, f"A {kind} task", all_fields(kind), given, [])
    if kind == "crowd":
        stored = values["groups"] is None
        values["groups"] = checked_groups(scene, stored_groups.read(scene) if stored else values["groups"])
        if not values["groups"]:
            raise InputError("The crowd has no groups. Give it some, or add one in the sidebar.")
        _check_size(scene, values)
    return CrowdRequest(kind, values)


def frame_range(scene: bpy.types.Scene, values: Mapping[str, Any]) -> range:
    first = scene.frame_start if values["start_frame"] is None else values["start_frame"]
    return range(first, 1 + (scene.frame_end if values["end_frame"] is None else values["end_frame"]))


def _check_size(scene: bpy.types.Scene, values: Mapping[str, Any]) -> None:
    count, frames = sum(each["count"] for each in values["groups"]), frame_range(scene, values)
    seconds = len(frames) * scene.render.fps_base / scene.render.fps
    if count > task.MOST_AGENTS:
        raise InputError(f"The crowd has {count:,} agents, and the limit is {task.MOST_AGENTS:,}.")
    if len(frames) < 2:
        raise InputError(
            f"The crowd would end on frame {frames.stop - 1}, which must come after its start on frame "
            f"{frames.start}. Change end_frame or start_frame."
        )
    if len(frames) > MOST_FRAMES or seconds > LONGEST_SECONDS + 1:
        raise InputError(
            f"The crowd would last {len(frames):,} frames, and the limits are {MOST_FRAMES:,} frames "
            f"and {LONGEST_SECONDS} seconds. Lower end_frame."
        )
    if count * max(len(frames), seconds * _STEPS_A_SECOND) > task.MOST_SAMPLES:
        raise InputError(
            f"{count:,} agents for {len(frames):,} frames are past the limit of {task.MOST_SAMPLES:,} "
            "agents times frames. Lower the count or end_frame."
        )
    if values["output"] == "armatures" and count > task.MOST_ARMATURES:
        raise InputError(
            f"{count:,} armatures are past the limit of {task.MOST_ARMATURES}. "
            'Use the output "instances", with a foreground for those near the camera.'
        )
    if isinstance(chosen := values["foreground"], tuple) and max(chosen, default=0) >= count:
        raise InputError(f"The foreground has agent {max(chosen)}, but the agents are 0 to {count - 1}.")


def checked_groups(scene: bpy.types.Scene, value: Any) -> list[dict[str, Any]]:
    """Take a list of tables, one table, or either as JSON. Returns tables that have all fields."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = [value]
    tables = _listed("groups", [value] if isinstance(value, Mapping) else value, task.MOST_GROUPS)
    if not all(isinstance(each, Mapping) for each in tables):
        raise InputError('groups must be a list of tables, such as [{"count": 20, "start": [0, 0, 0]}].')
    names, groups = list[str](), []
    for number, table in enumerate(tables, 1):
        name = _plain_keys(table).get("name")
        if (
            name := f"Group {number}" if name is None else _name("A group's name", name, _LONGEST_GROUP_NAME)
        ) in names:
            raise InputError(f'Two groups are called "{name}". Rename one.')
        names.append(name)
    for name, table in zip(names, tables, strict=True):
        try:
            group = _checked_table(scene, "A group", list(fields_of(task.GroupTask)), table, names)
            groups.append(group | {"name": name})
            _check_behaviour(group, len(groups) - 1)
        except InputError as error:
            raise InputError(f'Group "{name}": {error}'.replace('Group "Group ', '"Group ', 1)) from None
    return groups


def _check_behaviour(group: Mapping[str, Any], own: int) -> None:
    behaviour, steering = group["behaviour"], dict(group["steering"])
    used = task.used_fields(behaviour, steering)
    given = [each.name for each in fields_of(task.GroupTask) if group[each.name] != each.default]
    for name in (each for each in given if each in task.SPECIAL_FIELDS - used):
        if name == "flies":
            raise InputError(f'"{behaviour}" is only for the ground. Choose another, or leave flies out.')
        users = [f'"{each}"' for each in task.BEHAVIOURS if name in task.used_fields(each, {})]
        raise InputError(
            f'"{behaviour}" has no use for {name}. Leave it out, or choose from {", ".join(users)}.'
        )
    needs = dict.fromkeys(task.PRESETS[behaviour].needs.split(), f'The behaviour "{behaviour}"')
    if behaviour == "dynamical" and "target" in given:  # that is a goal which moves
        needs.clear()
    needs |= {field: f'The weight "{name}"' for name, field in task.STEERS_BY.items() if steering.get(name)}
    for name in (each for each in needs if each not in given):
        raise InputError(f"{needs[name]} needs a {name}. Give it one.")
    if behaviour == "steer" and not any(steering.values()):
        raise InputError(f'The behaviour "steer" needs steering weights.{suggest("", task.STEERING)}')
    if own in (group["target"], *group["threat"]):
        raise InputError("It is its own target or threat. Choose another group.")
    if behaviour in ("shepherd", "hunt") and not isinstance(group["target"], int):
        raise InputError(f'The target of "{behaviour}" must be a group. Give the name of one.')


def _plain_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    return plain_keys("A table", table, _SYNONYMS)


def _checked_table(
    scene: bpy.types.Scene, what: str, fields: list[Field], table: Mapping[Any, Any], groups: list[str]
) -> dict[str, Any]:
    given, names = _plain_keys(table), [each.name for each in fields]
    for name in (each for each in given if each not in names and given[each] is not None):
        raise InputError(f'{what} has no field "{name}".{suggest(name, names)}')
    return {field.name: _checked(scene, field, given.get(field.name), groups) for field in fields}


def _checked(scene: bpy.types.Scene, field: Field, value: Any, groups: list[str]) -> Any:
    name, kind, most = field.name, field.kind, field.bounds[1]
    if value is None and field.default is MISSING and kind != "target":
        raise InputError(
            f"The {name} is missing. Give {field.description[0].lower()}{field.description[1:]}."
        )
    if value is None:
        return checked_field(scene, field, value)
    if kind == "groups":
        return value
    if kind == "text":
        return _name("The name", value, _LONGEST_GROUP_NAME if groups else _LONGEST_NAME)
    if kind == "figures":
        return _figures(scene, value)
    if kind == "other":
        return _other(scene, name, value, groups)
    if kind == "others":
        return tuple(_other(scene, name, each, groups) for each in _things(scene, field, value, groups))
    if kind == "targets":
        return tuple(_other(scene, name, each, []) for each in _things(scene, field, value, []))
    if kind == "vector":
        return tuple(map(stored_groups.single, checked_point(name, value)))
    if kind == "hazards":
        pairs = _listed(name, _table(name, value, "{ Fire = 4 }").items(), most)
        return tuple((find_object(scene, "hazard", each).name, _weight(each, size)) for each, size in pairs)
    if kind == "weights":
        weights = _plain_keys(_table(name, value, "{ cohesion = 2 }"))
        for each in (each for each in weights if each not in field.choices):
            raise InputError(f'There is no steering "{each}".{suggest(each, field.choices)}')
        return tuple((each, _weight(each, weights[each])) for each in field.choices if each in weights)
    if kind in ("share", "length", "speed"):
        low, high = {"share": (0, 1), "length": _LENGTHS, "speed": (_LENGTHS[0], _FASTEST)}[kind]
        return _number(name, value, low, high)
    if kind == "agents":
        if not isinstance(value, Iterable) or isinstance(value, str):
            return whole_number(name, value, 0, most)
        agents = _listed("agents in the foreground", value, most)
        return tuple(sorted({whole_number("An agent", each, 0, task.MOST_AGENTS - 1) for each in agents}))
    if kind == "crowd":
        return records.name_of(value)
    if kind == "agent":
        if isinstance(value, str | bpy.types.Object):
            return value if isinstance(value, str) else find_object(scene, name, value).name
        return whole_number(name, value, *field.bounds)
    return checked_field(scene, field, value)


def _name(what: str, value: Any, longest: int) -> str:
    if not isinstance(value, str) or not (name := records.tidied(value)) or re.search(_CONTROLS, value):
        raise InputError(f"{what} must be text on one line, not {value!r}.")
    if len(name.encode()) > longest:
        raise InputError(f'{what} "{name[:20]}..." is longer than {longest} bytes. Shorten it.')
    return name


def _number(name: str, value: Any, low: float, high: float) -> float:
    if not is_number(value) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return stored_groups.single(value)


def _weight(name: Any, value: Any) -> float:
    return _number(f'The value of "{getattr(name, "name", name)}"', value, 0, task.MOST_WEIGHT)


def _table(name: str, value: Any, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table of names and numbers, such as {example}, not {value!r}.")
    return value


def _collection(scene: bpy.types.Scene, value: Any, groups: list[str]) -> bpy.types.Collection | None:
    """Return the collection that a name stands for, unless a group or an object has that name."""
    if (
        not isinstance(value, str)
        or not value.isprintable()
        or records.tidied(value) in groups
        or value in scene.objects
    ):
        return None
    return bpy.data.collections.get(value)


def _listed(what: str, value: Any, most: int) -> list[Any]:
    """Take a list, or one thing."""
    if isinstance(value, str | bpy.types.ID) or not isinstance(value, Iterable):
        value = [value]
    if len(items := list(islice(value, most + 1))) > most:
        raise InputError(f"There are more than {most} {what}, which is the limit.")
    return items


def _things(scene: bpy.types.Scene, field: Field, value: Any, groups: list[str]) -> list[Any]:
    """Take one or several groups, objects, points and collections, and put their objects for those."""
    what, most, things = f"{field.name}s", field.bounds[1], list[Any]()
    items = _listed(what, value, most)
    for item in [items] if items and all(map(is_number, items)) else items:
        each = _collection(scene, item, groups) or item
        if not isinstance(each, bpy.types.Collection):
            things.append(each)
        elif not each.all_objects:
            raise InputError(f'The collection "{each.name}" has no {what}. Put some objects in it.')
        else:
            things += sorted(each.all_objects, key=lambda obj: natural_order(obj.name))
    return _listed(what, things, most)


def _other(scene: bpy.types.Scene, role: str, value: Any, groups: list[str]) -> Any:
    """Return a group's index, an object's name or a point. A group outranks an object of its name."""
    if isinstance(value, str) and records.tidied(value) in groups:
        return groups.index(records.tidied(value))
    if isinstance(value, str | bpy.types.Object):
        return find_object(scene, role, value, [*groups, *scene.objects.keys()]).name
    return checked_point(role, value)


def _figures(scene: bpy.types.Scene, value: Any) -> tuple[str, ...]:
    """Of a collection, take the armatures, and whatever else has a shape and is part of nothing in it."""
    names = dict[str, None]()
    for item in _listed("characters", value, task.MOST_LOOKS):
        each = _collection(scene, item, []) or item
        if isinstance(each, bpy.types.Collection):
            members = set(each.all_objects)
            tops = [
                obj
                for obj in members
                if (obj.type not in ("EMPTY", "CAMERA", "LIGHT") or obj.children or obj.is_instancer)
                and carriers_of(obj) & members == {obj}
            ]
            if not (objects := [obj for obj in members if obj.type == "ARMATURE"] or tops):
                raise InputError(f'The collection "{each.name}" has no characters. Put some in it.')
            objects.sort(key=lambda obj: natural_order(obj.name))
        else:
            objects = [each]
        for obj in (find_object(scene, "character", one) for one in objects):
            names[(armature_of(obj) or obj).name] = None
    if len(names) > task.MOST_LOOKS:
        raise InputError(f"There are more than {task.MOST_LOOKS} characters, which is the limit.")
    return tuple(names)
