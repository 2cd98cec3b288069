"""Check what a user asks for, the same way for panel, operator, script and job file. Loads nothing heavy."""

import json
import math
import numbers
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ..planning_core.crowds.task import Crowd, Reroute
from ..planning_core.errors import InputError, suggest
from ..planning_core.fields import Field, fields_of
from ..planning_core.fixtures.task import Close, Open, Unlock
from ..planning_core.locomotion.task import Traverse
from ..planning_core.manipulation.give_task import Give
from ..planning_core.manipulation.task import Move, Pick
from ..planning_core.manipulation.task import Place as PlaceTask
from ..planning_core.navigation.task import Navigate
from ..planning_core.physics.leaping.task import Jump, Vault
from ..planning_core.physics.learning.task import Learn
from ..planning_core.physics.simulating.task import Simulate
from ..planning_core.physics.spacetime.task import Optimize
from ..planning_core.reaching.task import Reach
from ..planning_core.retouching.task import Correct
from ..planning_core.shots.task import Go, Look, Play, Wait
from .clip_sources import checked_behaviours, checked_clips
from .lookup import armature_of, find_character, find_movable, find_object, natural_order
from .options import CrowdOptions, NavigateOptions, Options
from .spelling import choice_of, plain_keys


class Special(NamedTuple):
    declaration: Any
    module: str  # with a function `carry_out` like the pipeline's


SPECIAL_TASKS = {
    "simulate": Special(Simulate, "physics.simulating"),
    "optimize": Special(Optimize, "physics.optimizing"),
    "jump": Special(Jump, "physics.leaping"),
    "vault": Special(Vault, "physics.leaping"),
    "learn": Special(Learn, "physics.learning"),
    "go": Special(Go, "shots.going"),
    "wait": Special(Wait, "shots.standing"),
    "look": Special(Look, "shots.standing"),
    "play": Special(Play, "shots.playing"),
    "give": Special(Give, "giving"),
    "open": Special(Open, "fixtures.working"),
    "close": Special(Close, "fixtures.working"),
    "unlock": Special(Unlock, "fixtures.working"),
}
TASKS: dict[str, Any] = {
    "reach": Reach,
    "traverse": Traverse,
    "move": Move,
    "pick": Pick,
    "place": PlaceTask,
    "correct": Correct,
    "navigate": Navigate,
    **{kind: each.declaration for kind, each in SPECIAL_TASKS.items()},
}
# These have no one character, and are checked in crowds/checking.py.
CROWD_TASKS: dict[str, Any] = {"crowd": Crowd, "reroute": Reroute}
EVERY_TASK = TASKS | CROWD_TASKS

LONGEST_SECONDS = 600
MOST_FRAMES = 20_000  # in one motion
LAST_FRAME = 1_000_000  # Blender's own limit is just above
_FARTHEST = 1e9
_FRAME_RATES = 1, 1000
_UNITS = {
    "angle": "degrees",
    "speed": "metres per second, above 0",
    "mass": "kilograms, above 0",
    "length": "metres, above 0",
}

# An object's name, or a point.
Place = str | tuple[float, float, float]


@dataclass(frozen=True)
class Request:
    """A checked task. Objects are held by name, so that it survives undo."""

    kind: str
    character: str
    values: dict[str, Any]  # the task's own fields, in the user's units
    options: Options

    @property
    def characters(self) -> list[str]:
        """The names of the character, and of its helpers or the rest of its group."""
        taker = [self.values["to"]] if "to" in self.values else []
        return [self.character, *taker, *self.values.get("helpers", ()), *self.values.get("group", ())]

    @property
    def keyed(self) -> list[str]:
        """The names of all that gets keys."""
        moved = [self.values["object"]] if "object" in self.values else []
        return [*self.characters, *moved]


@dataclass(frozen=True)
class CrowdRequest:
    """A checked Crowd or Reroute. Objects are held by name, and other groups by their index."""

    kind: str
    values: dict[str, Any]  # all its fields, in the user's units


def option_fields(kind: str) -> list[Field]:
    """A take is one action that replaces another, which only a reach and a traverse make."""
    if kind == "reroute":  # it keeps those of its crowd
        return []
    fields = fields_of({"navigate": NavigateOptions, "crowd": CrowdOptions}.get(kind, Options))
    return [field for field in fields if field.name != "takes" or kind in ("reach", "traverse")]


def all_fields(kind: str) -> list[Field]:
    """Return a task's own fields, followed by those that every task has."""
    return [*fields_of(EVERY_TASK[kind]), *option_fields(kind)]


def make_request(
    scene: bpy.types.Scene, kind: str, character: Any, given: Mapping[str, Any], job: Path | None = None
) -> Request:
    """Check a task's kind, character and fields. None stands for a field that is not given.

    Paths are relative to the `job` file, if there is one.

    Raises:
        InputError: Something is unknown, missing, or of the wrong kind.
    """
    if kind not in TASKS:
        raise InputError(f'There is no kind of task "{kind}".{suggest(kind, EVERY_TASK)}')
    fields = {field.name: field for field in all_fields(kind)}
    for name in given:
        if name not in fields:
            raise InputError(f'A {kind} task has no field "{name}".{suggest(name, [*fields, "character"])}')
    check_clock(scene)
    if "group" in fields:
        character, given = _led(scene, fields, character, given)
    armature = find_character(scene, character)
    values = {
        name: checked_field(scene, field, given.get(name), armature, job) for name, field in fields.items()
    }
    for field in fields.values():
        place = values[field.name]
        if (
            field.kind == "target"
            and isinstance(place, str)
            and armature_of(scene.objects[place]) == armature
        ):
            raise InputError(f'The {field.name} "{place}" is the character itself. Choose another object.')
        for name, choice in field.needs:
            if values[field.name] != field.default and values[name] != choice:
                raise InputError(
                    f'{field.name} needs {name} = "{choice}". Set that, or leave {field.name} out.'
                )
    if "object" in values:
        helpers = [scene.objects[name] for name in values.get("helpers", ())]
        obj = find_movable(scene, values["object"], [armature, *helpers])
        if obj.name in (values.get("goal"), *values.get("via", ())):
            raise InputError(
                f'"{obj.name}" cannot be its own goal. Add an Empty or a copy where it is to go.'
            )
    options = Options(**{field.name: values.pop(field.name) for field in option_fields(kind)})
    return Request(kind, armature.name, values, options)


def check_clock(scene: bpy.types.Scene) -> None:
    """Raise InputError if keys would not play on their frames, or frames are too far apart or too many."""
    low, high = _FRAME_RATES
    if not low <= (fps := scene.render.fps / scene.render.fps_base) <= high:
        raise InputError(
            f"The scene has {fps:g} frames a second, and the limits are {low} and {high}. "
            "Set its Frame Rate under Output > Format."
        )
    if scene.render.frame_map_old != scene.render.frame_map_new:
        raise InputError(
            "The scene's time is stretched, so keys would play on other frames than planned. "
            "Under Output > Frame Range > Time Stretching, make Old and New equal while you plan."
        )


def _led(
    scene: bpy.types.Scene, fields: Mapping[str, Field], character: Any, given: Mapping[str, Any]
) -> tuple[Any, Mapping[str, Any]]:
    """Pair a group with its goals. One of it becomes the task's character, unless that has a goal."""
    group, goals = (() if given.get(name) is None else given[name] for name in ("group", "goals"))
    names, places = _characters(scene, fields["group"], group), _places(scene, fields["goals"], goals)
    if given.get("goal") is not None and len(names) != len(places):
        # The character and its goal may each be in their collection, or not.
        own, goal = find_character(scene, character).name, _place(scene, "goal", given["goal"])
        names, places = (
            tuple(each for each in names if each != own),
            tuple(each for each in places if each != goal),
        )
    if len(names) != len(places):
        raise InputError(
            f"The group has {len(names)} character{'s' * (len(names) != 1)}, and there "
            f"{'is 1 goal' if len(places) == 1 else f'are {len(places)} goals'} for it. "
            "Give group and goals the same number."
        )
    if not names:
        return character, {**given, "group": None, "goals": None}
    pairs = dict(zip(names, places, strict=True))
    if given.get("goal") is not None:
        pairs[own := find_character(scene, character).name] = given["goal"]
    elif (own := find_character(scene, names[0] if character is None else character).name) not in pairs:
        raise InputError(
            f'"{own}" is not in the group, and has no goal. Give it one, or leave character out.'
        )
    return own, {**given, "goal": pairs.pop(own), "group": list(pairs), "goals": list(pairs.values())}


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not is_number(value) or not low <= value <= high or value != int(value):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def checked_field(
    scene: bpy.types.Scene, field: Field, value: Any, armature: Any = None, job: Path | None = None
) -> Any:
    """Only characters and bones need the task's `armature`."""
    name = field.name
    if value is None:
        if field.default is MISSING:
            if field.kind not in ("target", "object"):
                raise InputError(f"The {name} is missing. {field.description}.")
            other = ", or give a point [x, y, z]" * (field.kind == "target")
            raise InputError(f"The {name} is missing. Choose an object{other}.")
        return field.default
    if field.kind == "target":
        return _place(scene, name, value)
    if field.kind == "targets":
        return _places(scene, field, value)
    if field.kind == "object":
        return find_object(scene, name, value).name
    if field.kind == "curve":
        if (obj := find_object(scene, name, value)).type != "CURVE":
            raise InputError(f'The {name} "{obj.name}" is no curve. Choose a curve, or convert it to one.')
        return obj.name
    if field.kind == "rows":
        return _rows(scene, field, value, armature)
    if field.kind == "number":
        low, high = field.bounds
        if not is_number(value) or not low - 1e-6 * abs(low) <= value <= high + 1e-6 * abs(high):
            raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
        return float(value)
    if field.kind == "characters":
        return _characters(scene, field, value, armature.name)
    if field.kind == "character":
        if (taker := find_character(scene, find_object(scene, "character", value))) == armature:
            raise InputError(f'{name} is "{taker.name}", the character itself. Choose another.')
        return taker.name
    if field.kind == "text":
        if not isinstance(value, str) or not value.isprintable():
            raise InputError(f"{name} must be one line of text, not {value!r:.80}.")
        return value
    if field.kind == "clip":
        if len(clips := checked_clips(value, job)) != 1:
            raise InputError(f"{name} must be one action or one BVH file, and this names {len(clips)}.")
        return clips[0]
    if field.kind == "clips":
        return checked_clips(value, job)
    if field.kind == "behaviours":
        return checked_behaviours(value)
    if field.kind in _UNITS:
        if not is_number(value) or not abs(value) < _FARTHEST or (field.kind != "angle" and value <= 0):
            raise InputError(f"{name} must be a number of {_UNITS[field.kind]}, not {value!r}.")
        return float(value)
    if field.kind == "frame":
        return whole_number(name, value, -LAST_FRAME, LAST_FRAME)
    if field.kind == "count":
        return whole_number(name, value, *field.bounds)
    if field.kind in ("bone", "collection"):
        names = (armature.data.bones if field.kind == "bone" else bpy.data.collections).keys()
        if (chosen := getattr(value, "name", value)) not in names:
            raise InputError(f'{name}: there is no {field.kind} "{chosen}".{suggest(str(chosen), names)}')
        return chosen
    if field.kind == "choice":
        return choice_of(name, value, field.choices)
    if field.kind == "flag":
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return value
    if not is_number(value) or not 0 <= value <= LONGEST_SECONDS:
        raise InputError(f"{name} must be a number of seconds from 0 to {LONGEST_SECONDS}, not {value!r}.")
    return float(value)


def _rows(scene: bpy.types.Scene, field: Field, value: Any, armature: Any) -> tuple[dict[str, Any], ...]:
    """Take a list of tables, or one table. An operator gives them as JSON."""
    name, most, columns = field.name, field.bounds[1], {each.name: each for each in fields_of(field.row)}
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    is_one = isinstance(value, Mapping | str) or not isinstance(value, Iterable)
    tables = [value] if is_one else list(islice(value, most + 1))
    if len(tables) > most:
        raise InputError(f"There are more than {most} {name}, which is the limit.")
    rows = []
    for number, table in enumerate(tables, 1):
        try:
            if not isinstance(table, Mapping):
                raise InputError(f"It must be a table of {', '.join(columns)}, not {table!r:.60}.")
            cells = plain_keys("It", table)
            if unknown := [key for key in cells if key not in columns]:
                raise InputError(f'There is no field "{unknown[0]}".{suggest(unknown[0], columns)}')
            rows.append(
                {key: checked_field(scene, each, cells.get(key), armature) for key, each in columns.items()}
            )
        except InputError as error:
            raise InputError(f"Row {number} of {name}: {error}") from None
    return tuple(rows)


def _place(scene: bpy.types.Scene, name: str, value: Any) -> Place:
    if isinstance(value, str | bpy.types.Object):
        return str(find_object(scene, name, value).name)
    return checked_point(name, value)


def _places(scene: bpy.types.Scene, field: Field, value: Any) -> tuple[Place, ...]:
    """Take a collection or its name, a list of objects and points, or one of those."""
    name, most = field.name, field.bounds[1]
    if isinstance(value, str) and value.isprintable() and value in bpy.data.collections:
        value = bpy.data.collections[value]
    if isinstance(value, bpy.types.Collection):
        value = sorted(value.all_objects, key=lambda obj: natural_order(obj.name))
    if isinstance(value, str | bpy.types.Object) or not isinstance(value, Iterable):
        value = [value]
    places = list(islice(value, most + 1))
    if len(places) > most:
        raise InputError(
            f"There are more than {most} {name.replace('via', 'via poses')}, which is the limit."
        )
    if places and all(map(is_number, places)):
        places = [places]
    return tuple(_place(scene, name.removesuffix("s"), each) for each in places)


def _characters(scene: bpy.types.Scene, field: Field, value: Any, own: str = "") -> tuple[str, ...]:
    """Take a collection or its name, a list of characters, or one. The task's `own` is passed over."""
    role, most = field.name.removesuffix("s").replace("group", "character"), field.bounds[1]
    if (
        isinstance(value, str)
        and value.isprintable()
        and value in bpy.data.collections
        and not armature_of(scene.objects.get(value))
    ):
        value = bpy.data.collections[value]
    if isinstance(value, bpy.types.Collection):
        value = sorted((obj.name for obj in value.all_objects if obj.type == "ARMATURE"), key=natural_order)
        if not value:
            raise InputError(f"The collection of {role}s has no armature. Put their armatures in it.")
    if isinstance(value, str | bpy.types.Object) or not isinstance(value, Iterable):
        value = [value]
    names = dict[str, None]()
    for each in islice(value, 10 * most):
        names[find_character(scene, find_object(scene, role, each)).name] = None
        if len(names) - (own in names) > most:
            raise InputError(f"There are more than {most} {role}s, which is the limit.")
    return tuple(name for name in names if name != own)


def checked_point(name: str, value: Any) -> tuple[float, float, float]:
    try:
        x, y, z = point = tuple(value)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must have three coordinates [x, y, z], not {value!r}.") from None
    if not all(is_number(each) and abs(each) < _FARTHEST and math.isfinite(each) for each in point):
        raise InputError(
            f"The {name} must be three finite numbers (no NaN or infinity), not {list(point)!r}."
        )
    return float(x), float(y), float(z)
