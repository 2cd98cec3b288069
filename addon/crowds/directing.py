"""Carry out a Crowd: read its characters, places and surroundings, simulate it, and bake it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...planning_core.crowds.simulation import simulate
from ...planning_core.crowds.trails import Trails
from ...planning_core.errors import PlanningError
from ...planning_core.geometry.world import World
from ...planning_core.progress import Progress, Steps, relayed
from .. import overlay
from ..frames import visiting
from ..lookup import find_object
from ..scene import carriers_of
from ..slicing import in_steps
from ..units import metres_per_unit
from . import records
from .casting import choose_armatures, describe, make_group, marks_of, scale_of, with_shepherds
from .checking import frame_range
from .figure import Figure
from .figures import default_figure, read_figure
from .instances import write_instances
from .places import extent, read_places
from .replacing import link_in_place, new_collection, remove_bake, taking_names
from .result import CrowdResult
from .surroundings import missing_ground, read_surroundings, with_ground
from .walkers import write_walkers

_MOST_WARNINGS = 10
_SIMULATED, _KEYED = 0.6, 0.98  # how far the progress is after those steps


def direct(values: Mapping[str, Any]) -> Steps[CrowdResult]:
    """Closing the generator early changes nothing."""
    began, scene, name = time.perf_counter(), bpy.context.scene, values["name"]
    frames, fps = frame_range(scene, values), scene.render.fps / scene.render.fps_base
    records.check_editable(earlier := records.named(scene, name))
    places = yield from read_places((each for own in values["groups"] for each in marks_of(own)), frames, fps)
    with taking_names(), ExitStack() as undo:
        collection = new_collection(name, earlier, undo)
        characters = [each["character"] or values["character"] for each in values["groups"]]
        cast = yield from _read_cast(characters, collection, frames.start, undo)
        groups = with_shepherds(
            [make_group(*each, places) for each in zip(values["groups"], cast, strict=True)]
        )
        scale, feet = scale_of(groups, cast), min(float(each.start.centre()[2]) for each in groups)
        world, passers = yield from read_surroundings(values, earlier, frames, fps, scale, feet)
        if (ground := missing_ground(world, groups, scale)) is not None:
            world = with_ground(world, ground, np.vstack([extent(each) for each in places.values()]), scale)
        with showing_failure(world, scale):
            trails = yield from simulate(groups, world, len(frames), fps, scale, values["seed"], passers)
        agents = choose_armatures(values, trails, frames.start)
        shown, flies = ~np.isin(np.arange(len(trails.groups)), agents), [each.flies for each in groups]
        link_in_place(collection, earlier)
        warnings = yield from bake_armatures(
            collection, name, trails, cast, agents, world, frames.start, values["keys"], undo, flies
        )
        as_points, done = values["output"] == "points", _KEYED if agents else _SIMULATED
        points = yield from relayed(
            write_instances(collection, name, trails, cast, shown, frames.start, flies, as_points, undo),
            lambda progress: progress._replace(fraction=done + (1 - done) * progress.fraction),
        )
        for obj in collection.all_objects:
            if records.agent_of(obj) is None or obj == points:
                records.mark(obj, records.POINTS if obj == points else records.OTHER)
        facts = {key: values[key] for key in ("name", "keys", "include", "exclude")}
        facts |= {"scale": scale, "ground": ground, "groups": describe(groups)}
        records.write(collection, facts, characters)
        undo.pop_all()
        if earlier:
            remove_bake(earlier, collection)
    scene.frame_end = max(scene.frame_end, frames[-1])
    if ground is not None and len(world.obstacles) > 1:
        warnings.append("There is no ground under the starts, so a level floor was assumed at their height.")
    return summary(collection, trails, frames.start, warnings, began)


def _read_cast(
    characters: Sequence[Sequence[str]], collection: bpy.types.Collection, start: int, undo: ExitStack
) -> Steps[list[list[Figure]]]:
    def read(name: str) -> Figure:
        with visiting(scene := bpy.context.scene, None, start):
            obj = find_object(scene, "character", name) if name else None
            return read_figure(obj) if obj else default_figure(collection, undo)

    figures = dict[str, Figure]()
    for name in dict.fromkeys(name for own in characters for name in own or [""]):
        yield (progress := Progress("Reading the characters", 0.02))
        figures[name] = yield from in_steps(partial(read, name), progress)
    return [[figures[name] for name in own or [""]] for own in characters]


@contextmanager
def showing_failure(world: World, scale: float) -> Iterator[None]:
    """Put a star where the trouble is, and take the error's point from metres to the scene's units."""
    unit = metres_per_unit(bpy.context.scene)
    overlay.forget_outcome()
    try:
        yield
    except PlanningError as error:
        overlay.drawing.to_world = np.diag([*[1 / unit] * 3, 1.0])
        overlay.drawing.blocker = overlay.blocker_lines(error, world, scale)
        if error.point:
            error.point = tuple(each / unit for each in error.point)
        raise


def bake_armatures(
    collection: bpy.types.Collection,
    name: str,
    trails: Trails,
    cast: list[list[Figure]],
    agents: Sequence[int],
    world: World,
    start: int,
    keys: str,
    undo: ExitStack,
    flies: Sequence[bool] = (),
) -> Steps[list[str]]:
    """Key some agents, and mark their objects with their numbers. Returns warnings."""
    if not agents:
        return []
    tops, warnings = yield from write_walkers(
        collection, name, trails, cast, agents, world, start, keys, undo, flies
    )
    bpy.context.view_layer.update()
    numbers = dict(zip(tops, agents, strict=True))
    for obj in collection.all_objects:
        for top in carriers_of(obj) & numbers.keys():
            records.mark(obj, numbers[top])
            if bpy.context.view_layer.objects.get(obj.name) == obj:
                obj.select_set(False)  # a copy is selected if its original is
    return list(warnings)


def summary(
    collection: bpy.types.Collection,
    trails: Trails,
    start: int,
    warnings: Sequence[str],
    began: float,
    only_counts: bool = False,
) -> CrowdResult:
    bpy.context.view_layer.update()
    last, groups, late = start + trails.frames - 1, {}, []
    for number, facts in enumerate(records.facts_of(collection)["groups"]):
        agents = np.flatnonzero(trails.groups == number)
        arrived = int((trails.arrivals[agents] >= 0).sum()) if facts["arrives"] else None
        groups[facts["name"]] = {"agents": range(agents[0], agents[-1] + 1), "arrived": arrived}
        if arrived is not None and arrived < len(agents):
            late.append(f'{len(agents) - arrived:,} of {len(agents):,} in "{facts["name"]}"')
    if late and not only_counts:
        warnings = [
            f"Not at their goal by frame {last}: {', '.join(late)}. A later end_frame gives them time.",
            *warnings,
        ]
    tops = {records.agent_of(obj): obj for obj in reversed(records.parts_of(collection))}
    return CrowdResult(
        collection=collection,
        points=tops[records.POINTS],
        frames=(start, last),
        armatures=dict(
            sorted((agent, obj) for agent, obj in tops.items() if agent is not None and agent >= 0)
        ),
        groups=groups,
        warnings=tuple(dict.fromkeys([*warnings, *trails.warnings]))[:_MOST_WARNINGS],
        seconds=time.perf_counter() - began,
    )
