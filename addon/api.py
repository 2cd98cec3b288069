"""The script interface. It needs no selection, no window and no registration."""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import bpy

from ..planning_core.errors import InputError
from ..planning_core.progress import finish
from ..planning_core.search.lessons import to_table
from . import behaviours, experience, grasp_marks, hold_marks, jobs, regions, setups, takes
from .crowds import stored_groups
from .crowds.checking import checked_groups, make_crowd_request
from .crowds.result import CrowdResult
from .launch import choose_cache_folder, launch, launch_crowd, prepare
from .lookup import find_character, find_object
from .physics import gaits
from .request import CROWD_TASKS, EVERY_TASK, all_fields, checked_point, make_request
from .result import Result


def _task_function(kind: str) -> Callable[..., Any]:
    """Make a task's function from its declaration: required fields by position, the rest by keyword."""
    fields, is_crowd = all_fields(kind), kind in CROWD_TASKS
    defaults = ({} if is_crowd else {"character": MISSING}) | {field.name: field.default for field in fields}
    leading = [name for name, default in defaults.items() if default is MISSING or name == "groups"]

    def function(*arguments: Any, **given: Any) -> Result | CrowdResult:
        if len(arguments) > len(leading) or given.keys() & leading[: len(arguments)]:
            raise TypeError(f"{kind}() takes {' and '.join(leading)} once each, and all else by keyword")
        given |= zip(leading, arguments, strict=False)
        if is_crowd:
            return finish(launch_crowd(make_crowd_request(bpy.context.scene, kind, given)))
        return finish(launch(make_request(bpy.context.scene, kind, given.pop("character", None), given)))

    parameters = [
        Parameter(
            name,
            Parameter.POSITIONAL_OR_KEYWORD if name in leading else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if default is MISSING else default,
        )
        for name, default in defaults.items()
    ]
    returned = CrowdResult if is_crowd else Result
    vars(function)["__signature__"] = Signature(parameters, return_annotation=returned)
    function.__name__ = function.__qualname__ = kind
    function.__doc__ = "\n".join(
        [
            f"{EVERY_TASK[kind].__doc__}\n\nArgs:",
            *([] if is_crowd else ["    character: An armature, or its name."]),
            *(f"    {field.name}: {field.description}." for field in fields),
            "\nRaises:\n    InputError, PlanningError: Nothing has changed then.",
        ]
    )
    return function


reach = _task_function("reach")
traverse = _task_function("traverse")
move = _task_function("move")
pick = _task_function("pick")
place = _task_function("place")
correct = _task_function("correct")
navigate = _task_function("navigate")
simulate = _task_function("simulate")
optimize = _task_function("optimize")
jump = _task_function("jump")
vault = _task_function("vault")
learn = _task_function("learn")
go = _task_function("go")
wait = _task_function("wait")
look = _task_function("look")
play = _task_function("play")
give = _task_function("give")
open = _task_function("open")
close = _task_function("close")
unlock = _task_function("unlock")
crowd = _task_function("crowd")
reroute = _task_function("reroute")


def add_mannequin(
    name: str = "Mannequin", height: float = 1.8, location: Sequence[float] = (0, 0, 0)
) -> bpy.types.Object:
    """Add a skinned figure that faces -Y, with its feet at `location`, and return its armature."""
    from .mannequin import objects

    if not isinstance(height, numbers.Real) or not 0.01 <= height <= 1000:
        raise InputError(f"height must be a number from 0.01 to 1000, not {height!r}.")
    return objects.add_mannequin(str(name), float(height), checked_point("location", location))


def add_robot_arm(name: str = "Robot Arm", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a six-axis robot arm, with its base at `location`, and return its armature."""
    from . import robot_arm

    return robot_arm.add_robot_arm(str(name), checked_point("location", location))


def check(character: Any) -> list[str]:
    """Return, in plain words, what would keep a character from being planned well. Empty if nothing would."""
    choose_cache_folder()
    from .checkup import findings

    return findings(bpy.context.scene, character)


def find_holds(character: Any) -> list[dict[str, Any]]:
    """Return the bars and ledges round a character: their "kind", their "use", and their two "ends"."""
    choose_cache_folder()
    from .hold_survey import show_holds

    return show_holds(bpy.context.scene, character)


def set_hold(where: Any, use: str) -> bpy.types.Object:
    """Say what holds are good for: "load_bearing", "pendent", "hybrid", "forbidden" or "automatic".

    `where` is an obstacle, an Empty, or a point at which to add an Empty. Returns the object that is marked.
    """
    scene = bpy.context.scene
    if not isinstance(where, str | bpy.types.Object):
        return hold_marks.add_marker(scene, scene.collection, checked_point("hold", where), use)
    hold_marks.HOLDS.write(obj := find_object(scene, "hold", where), use)
    return obj


def set_region(where: Any, passage: str) -> bpy.types.Object:
    """Say how a route may pass a box: "jump", "duck", "crawl", "forbidden" or "automatic".

    `where` is a mesh, an Empty, or the centre of a 2 m cube Empty to add. Returns the object that is marked.
    """
    scene = bpy.context.scene
    if not isinstance(where, str | bpy.types.Object):
        return regions.add_region(scene, scene.collection, checked_point("region", where), passage)
    regions.set_region(obj := find_object(scene, "region", where), passage)
    return obj


def find_grasps(character: Any, object: Any) -> list[dict[str, Any]]:
    """Return a character's grasps of an object, wherever that is.

    Each has its "hand", its "kind", whether it is "pinned", and in the world its "position", the direction of
    its "approach", and that of its "closing", from the thumb to the fingers.
    """
    choose_cache_folder()
    from .grasp_survey import show_grasps

    return show_grasps(bpy.context.scene, character, object)


def set_grasp(object: Any, where: Any, use: str) -> bpy.types.Object:
    """Make grasps of an object "added", "pinned" or "forbidden", and return the Empty that says so.

    `where` is a point, for the grasps round it, or one grasp as `find_grasps` gives it.
    """
    scene = bpy.context.scene
    obj, grasp = (
        find_object(scene, "object", object),
        where if isinstance(where, Mapping) else {"position": where},
    )
    ways = [checked_point(name, grasp[name]) if name in grasp else None for name in ("approach", "closing")]
    return grasp_marks.add_marker(
        scene, obj, use, checked_point("grasp's position", grasp.get("position")), *ways
    )


def get_setup(character: Any) -> dict[str, Any]:
    """Return the corrections that are saved with a character."""
    return setups.read_setup(find_character(bpy.context.scene, character))


def set_setup(character: Any, setup: dict[str, Any]) -> None:
    """Replace the corrections that are saved with a character. An empty table resets them."""
    setups.write_setup(find_character(bpy.context.scene, character), setup)


def get_experience(character: Any) -> dict[str, Any]:
    """Return what a character has learned: the "format", and the "reaches", the oldest first."""
    return to_table(experience.read_lessons(find_character(bpy.context.scene, character)))


def clear_experience(character: Any) -> None:
    """Make a character forget the reaches that it has learned."""
    experience.clear(find_character(bpy.context.scene, character))


def get_gaits(character: Any) -> dict[str, Any]:
    """Return all that a creature has learned, as plain data: the "format", and its "studies"."""
    return gaits.read_table(find_character(bpy.context.scene, character))


def set_gaits(character: Any, table: Mapping[str, Any]) -> None:
    """Replace what a creature has learned by a table from `get_gaits`. An empty one makes it forget."""
    gaits.store_table(find_character(bpy.context.scene, character), table)


def get_behaviours() -> dict[str, Any]:
    """Analyse the scene's library, and return its "clips" and the "behaviours" of its state machine."""
    finish(prepare(responsive=False))
    from .analysis import describe_library

    return finish(describe_library(*behaviours.read_stored(bpy.context.scene)))


def set_behaviours(table: Mapping[str, Any]) -> None:
    """Replace the scene's library by a table as `get_behaviours` gives it, or part of one.

    Its "clips" and "behaviours" are like the fields of `navigate`. An empty table leaves the built-in ones.
    """
    sources, changes = behaviours.checked_library(table)
    finish(prepare(responsive=False))
    from .analysis import describe_library

    described = finish(describe_library(sources, changes, strict=True))
    behaviours.store(bpy.context.scene, sources, described)


def get_groups() -> list[dict[str, Any]]:
    """Return the groups that are saved with the scene, as tables that `crowd` and `set_groups` take."""
    return stored_groups.read(bpy.context.scene)


def set_groups(groups: Sequence[Mapping[str, Any]]) -> None:
    """Replace the groups that are saved with the scene, which the sidebar shows."""
    stored_groups.store(bpy.context.scene, checked_groups(bpy.context.scene, groups))


def show_take(character: Any, number: int) -> None:
    """Play another of the takes that were planned together, counted from 1."""
    takes.show(find_character(bpy.context.scene, character), number)


def keep_take(character: Any) -> None:
    """Keep the take that is playing, and delete the others."""
    takes.keep(find_character(bpy.context.scene, character))


def run_job(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Run a job file and return its report. Like the command line, this opens the job's scene.

    Raises:
        InputError, PlanningError: The report says so too, and no .blend is written.
    """
    return finish(jobs.run(Path(path)))
