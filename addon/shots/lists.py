"""The task lists that are saved with a scene, and that the sidebar edits. Loads nothing heavy."""

import json
import uuid
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.errors import InputError, MotionwrightError, suggest
from ...planning_core.fields import Field
from ..clip_sources import ClipSource
from ..properties import applies, as_typed, field_properties, field_value
from ..registration import SceneSettings, props
from ..request import CROWD_TASKS, TASKS, all_fields, make_request
from ..spelling import plain, plain_keys
from . import tracks

FORMAT, MOST_TASKS, _LONGEST_NAME = 1, 250, 60
# A correction takes no time, learning is not a step of a story, and a crowd is not one character.
APART = ("correct", "learn", *CROWD_TASKS)
KINDS = [kind for kind in TASKS if kind not in APART]
MENU_ORDER = list(
    dict.fromkeys(["go", "wait", "look", "reach", "pick", "place", "give", "open", "close", *KINDS])
)
_NOT_IN_A_LIST = ("output", "takes", "group", "goals")
_AS_TEXT = ("rows", "clips", "behaviours")  # kinds of field that a row of the sidebar does not edit


def fields_in_list(kind: str) -> list[Field]:
    return [each for each in all_fields(kind) if each.name not in _NOT_IN_A_LIST]


def _settings_type(kind: str) -> type:
    properties = {"as_text": props.StringProperty(options={"HIDDEN"})}  # JSON: what no property can hold
    for field in fields_in_list(kind):
        if field.kind not in _AS_TEXT:
            properties |= field_properties(field, for_operator=False)
        if field.kind == "target":
            properties[f"{field.name}_point"] = props.FloatVectorProperty(
                name="Point", description=field.description, subtype="TRANSLATION", options=set()
            )
    return type(
        f"Motionwright{kind.title()}Entry", (bpy.types.PropertyGroup,), {"__annotations__": properties}
    )


_SETTINGS = {kind: _settings_type(kind) for kind in KINDS}


class MotionwrightKeyed(bpy.types.PropertyGroup):
    object: props.PointerProperty(type=bpy.types.Object)


def _renamed(entry: Any, _: bpy.types.Context) -> None:
    """Keep names unique, and let the waits and the strips follow."""
    others = [each for each in shot_of(entry.id_data).tasks if each != entry]
    if (name := _unique(entry.name, entry.kind, {each.name for each in others})) != entry.name:
        entry.name = name
        return
    for other in others:
        if entry.known_as and other.kind == "wait" and other.wait.until == entry.known_as:
            other.wait.until = name
    entry.known_as = name
    tracks.rename(entry)


def _entry_properties() -> dict[str, Any]:
    own: Any = {"options": set()}
    hidden = {
        name: props.StringProperty(options={"HIDDEN"})
        for name in ("uid", "kind", "known_as", "record", "pace", "failure")
    }
    return hidden | {
        "name": props.StringProperty(name="Name", update=_renamed, **own),
        "character": props.PointerProperty(
            name="Character",
            description="Who does this task",
            type=bpy.types.Object,
            poll=lambda _, obj: obj.type == "ARMATURE",
        ),
        "mute": props.BoolProperty(name="Mute", description="Leave this task out of the shot", **own),
        "lock": props.BoolProperty(
            name="Lock", description="Keep this task's keys as they are, with any edits", **own
        ),
        "keyed": props.CollectionProperty(type=MotionwrightKeyed),
        **{kind: props.PointerProperty(type=each) for kind, each in _SETTINGS.items()},
    }


MotionwrightTask = type(
    "MotionwrightTask", (bpy.types.PropertyGroup,), {"__annotations__": _entry_properties()}
)


class MotionwrightShot(bpy.types.PropertyGroup):
    """`scene.motionwright_shot`."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    tasks: props.CollectionProperty(type=MotionwrightTask)
    active: props.IntProperty(name="Task", options=set())


_STORED = SceneSettings(
    "motionwright_shot",
    [*_SETTINGS.values(), MotionwrightKeyed, MotionwrightTask, MotionwrightShot],
    "task lists",
    FORMAT,
)
register, unregister, shot_of = _STORED.register, _STORED.unregister, _STORED.of


def entries(scene: bpy.types.Scene) -> list[Any]:
    """Return the stored tasks of all characters. They are valid until one is added or removed."""
    shot = _STORED.readable(scene)
    if unknown := [each.kind for each in shot.tasks if each.kind not in KINDS]:
        raise InputError(f'The scene\'s task lists have a "{unknown[0]}" task. Update Motionwright.')
    return list(shot.tasks)


def belongs(scene: bpy.types.Scene, entry: Any, character: bpy.types.Object | None) -> bool:
    """A task whose character is gone shows in every list, so that it can be mended."""
    return entry.character in (character, None) or entry.character.name not in scene.objects


def active_entry(scene: bpy.types.Scene, character: bpy.types.Object | None) -> Any:
    shot = shot_of(scene)
    entry = shot.tasks[shot.active] if 0 <= shot.active < len(shot.tasks) else None
    return entry if entry and entry.kind in KINDS and belongs(scene, entry, character) else None


def given_fields(entry: Any) -> dict[str, Any]:
    """Return a stored task's fields as a script would give them, without those at their default."""
    settings = getattr(entry, entry.kind)
    given = json.loads(settings.as_text or "{}")
    for field in fields_in_list(entry.kind):
        if field.kind in _AS_TEXT or not applies(settings, field):
            continue
        value = getattr(settings, field.name) if field.kind == "target" else field_value(settings, field)
        if value is None and field.kind == "target" and settings.is_property_set(f"{field.name}_point"):
            value = [as_typed(each) for each in getattr(settings, f"{field.name}_point")]
        value = value.name if isinstance(value, bpy.types.ID) else value
        value = value.lower() if field.kind == "choice" else value
        if value is not None and value != field.default:
            given[field.name] = value
    return given


def read(scene: bpy.types.Scene) -> list[dict[str, Any]]:
    """Return a table for each task, as a job file has them."""
    return [
        {"character": each.character.name if each.character else None, "kind": each.kind, "name": each.name}
        | given_fields(each)
        | {flag: True for flag in ("mute", "lock") if getattr(each, flag)}
        for each in entries(scene)
    ]


def _unique(name: str, kind: str, taken: set[str]) -> str:
    stem = name = name.strip() or kind.title()
    number = 1
    while name in taken:
        name = f"{stem} {(number := number + 1)}"
    return name


def _usual_name(kind: str, values: Mapping[str, Any]) -> str:
    about = next((values[each] for each in ("object", "goal", "target", "over") if each in values), None)
    word = {"go": "Go to", "traverse": "Traverse to", "navigate": "Navigate to", "look": "Look at"}.get(
        kind, kind.title()
    )
    name = f"{word} {about}" if isinstance(about, str) and about.isprintable() else kind.title()
    return name.encode()[: _LONGEST_NAME - 5].decode(errors="ignore")


def add(scene: bpy.types.Scene, character: bpy.types.Object, kind: str, values: Mapping[str, Any]) -> Any:
    """Append a task, with some checked fields."""
    shot = shot_of(scene)
    entry, shot.format = shot.tasks.add(), FORMAT
    entry.uid, entry.kind, entry.character = uuid.uuid4().hex, kind, character
    entry.name = _usual_name(kind, values)
    _fill(scene, entry, values)
    return entry


def _fill(scene: bpy.types.Scene, entry: Any, values: Mapping[str, Any]) -> None:
    entry.property_unset(entry.kind)
    settings, as_text = getattr(entry, entry.kind), {}
    for field in fields_in_list(entry.kind):
        name, value = field.name, values.get(field.name)
        if value is None or value == field.default:
            continue
        if field.kind == "clip" and value == ClipSource(action=value.action):
            settings.clip = value.action
        elif field.kind in ("clip", "clips"):
            as_text[name] = [_clip_table(each) for each in ([value] if field.kind == "clip" else value)]
        elif field.kind in ("targets", "characters", *_AS_TEXT):
            as_text[name] = value
        elif field.kind == "target" and not isinstance(value, str):
            setattr(settings, f"{name}_point", value)
        elif field.kind in ("target", "object", "curve", "character"):
            setattr(settings, name, scene.objects[value])
        elif field.kind == "collection":
            setattr(settings, name, bpy.data.collections[value])
        else:
            setattr(settings, name, value.upper() if field.kind == "choice" else value)
            if hasattr(settings, f"use_{name}"):
                setattr(settings, f"use_{name}", True)
    settings.as_text = json.dumps(as_text, ensure_ascii=False) if as_text else ""


def _clip_table(source: ClipSource) -> dict[str, Any]:
    table = {name: getattr(source, name) for name in ("file", "action", "armature") if getattr(source, name)}
    usual = type(source.edit)()._asdict()
    return table | {name: value for name, value in source.edit._asdict().items() if value != usual[name]}


def remove(scene: bpy.types.Scene, index: int) -> None:
    """Remove a task with its strips."""
    shot = shot_of(scene)
    tracks.discard(shot.tasks[index])
    shot.tasks.remove(index)
    shot.active = max(min(shot.active, len(shot.tasks) - 1), 0)


def _checked(scene: bpy.types.Scene, table: Any, job: Path | None) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise InputError(f"It must be a table with a kind and its fields, not {table!r:.60}.")
    given = plain_keys("It", table)
    kind, name = plain(given.pop("kind", "")), given.pop("name", "")
    if kind not in KINDS:
        raise InputError(f'A task list cannot have the kind of task "{kind}".{suggest(kind, KINDS)}')
    if not isinstance(name, str) or not name.isprintable() or len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"name must be one line of text of up to {_LONGEST_NAME} bytes, not {name!r:.80}.")
    flags = {flag: given.pop(flag, False) for flag in ("mute", "lock")}
    if wrong := [flag for flag, value in flags.items() if not isinstance(value, bool)]:
        raise InputError(f"{wrong[0]} must be true or false, not {flags[wrong[0]]!r}.")
    if wrong := [each for each in _NOT_IN_A_LIST if each in given]:
        raise InputError(f"A task of a list has no {wrong[0]}: it is one character's strip. Leave that out.")
    request = make_request(scene, kind, given.pop("character", None), given, job)
    values = request.values | vars(request.options)
    return {"character": request.character, "kind": kind, "name": name.strip(), "values": values, **flags}


def store(scene: bpy.types.Scene, tables: Iterable[Any], job: Path | None = None) -> None:
    """Replace all task lists. A task that keeps its name, kind and character keeps its strips.

    Raises:
        InputError: A table is wrong. Nothing has changed then, and the error's `number` counts from 0.
    """
    if isinstance(tables, str | Mapping) or not isinstance(tables, Iterable):
        raise InputError(f"The tasks must be a list of tables, not {tables!r:.60}.")
    if len(tables := list(islice(tables, MOST_TASKS + 1))) > MOST_TASKS:
        raise InputError(f"There are more than {MOST_TASKS} tasks, which is the limit for a shot.")
    checked, names = list[dict[str, Any]](), set[str]()
    for number, table in enumerate(tables):
        try:
            checked.append(own := _checked(scene, table, job))
            if own["name"] in names:
                raise InputError(f'Another task is named "{own["name"]}" too. Give each its own name.')
        except MotionwrightError as error:
            error.args, vars(error)["number"] = (f"Task {number + 1}: {error}",), number
            raise
        names |= {own["name"]} - {""}
    for own in checked:
        own["name"] = own["name"] or _unique(_usual_name(own["kind"], own["values"]), own["kind"], names)
        names.add(own["name"])
    wanted = {(each["name"], each["kind"], scene.objects[each["character"]]) for each in checked}
    for index, entry in reversed(list(enumerate(entries(scene)))):
        if (entry.name, entry.kind, entry.character) not in wanted:
            remove(scene, index)
    stored = shot_of(scene).tasks
    for index, own in enumerate(checked):
        if (found := stored.find(own["name"])) < 0:
            entry, found = stored.add(), len(stored) - 1
            entry.uid, entry.kind, entry.name = uuid.uuid4().hex, own["kind"], own["name"]
        stored.move(found, index)
        entry = stored[index]
        entry.character, entry.mute, entry.lock = scene.objects[own["character"]], own["mute"], own["lock"]
        _fill(scene, entry, own["values"])
    shot_of(scene).format = FORMAT
