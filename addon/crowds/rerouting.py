"""Carry out a Reroute: find one agent a new way among the others, and bake it again."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...planning_core.crowds.rerouting import reroute
from ...planning_core.crowds.trails import Trails
from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from ..frames import visiting
from ..lookup import find_object
from . import records
from .directing import bake_armatures, showing_failure, summary
from .figure import Figure
from .figures import default_figure, read_figure
from .instances import read_trails, replace_trail
from .passing import as_placed
from .places import extent, read_places
from .replacing import remove_objects, taking_names
from .result import CrowdResult
from .surroundings import read_surroundings, with_ground


def redirect(values: Mapping[str, Any]) -> Steps[CrowdResult]:
    """Closing the generator early changes nothing."""
    began, scene = time.perf_counter(), bpy.context.scene
    records.check_editable(crowd := records.find_crowd(scene, values["crowd"]))
    facts, points = records.facts_of(crowd), records.points_of(crowd)
    trails, start = read_trails(points)
    agent, frames = _agent(crowd, values["agent"], trails), range(start, start + trails.frames)
    frame = max((scene.frame_current if values["start_frame"] is None else values["start_frame"]) - start, 0)
    group = facts["groups"][trails.groups[agent]]
    if group["flies"]:
        raise InputError(
            f'Agent {agent} of "{crowd.name}" flies or swims, and only one that walks can be rerouted.'
        )
    if not np.allclose(as_placed(points, np.eye(4, 3)), np.eye(4, 3), atol=1e-5):
        raise InputError(f'"{points.name}" has been moved, away from its trails. Clear its transform first.')
    if frame >= (end := min(int(trails.ends[agent]), trails.frames - 1)):
        raise InputError(
            f'Agent {agent} of "{crowd.name}" ends on frame {start + end}. Reroute it from an earlier frame.'
        )
    old, scale = records.parts_of(crowd, agent), facts["scale"]
    with taking_names(), ExitStack() as undo:
        cast = _cast(crowd, trails, agent, start, undo) if old else []
        places = yield from read_places([values["goal"]], frames, trails.fps)
        feet, height = float(trails.positions[frame, agent, 2]), group["height"] * float(trails.sizes[agent])
        world, passers = yield from read_surroundings(facts, crowd, frames, trails.fps, scale, feet)
        if facts["ground"] is not None:
            points_met = np.vstack([trails.positions[:, agent], extent(places[values["goal"]])])
            world = with_ground(world, facts["ground"], points_met, scale)
        with showing_failure(world, scale):
            trails = yield from reroute(
                trails,
                agent,
                frame,
                places[values["goal"]],
                world,
                scale,
                passers,
                values["speed"] or group["speed"],
                height,
            )
        warnings = yield from bake_armatures(
            crowd, facts["name"], trails, cast, [agent] if old else [], world, start, facts["keys"], undo
        )
        replace_trail(points, trails, agent)
        undo.pop_all()
        remove_objects(old)
    return summary(crowd, trails, start, warnings, began, only_counts=True)


def _agent(crowd: bpy.types.Collection, given: int | str, trails: Trails) -> int:
    if isinstance(given, str):
        obj = find_object(bpy.context.scene, "agent", given)
        if records.holding(bpy.context.scene, obj) != crowd or (number := records.agent_of(obj) or 0) < 0:
            raise InputError(
                f'"{given}" is no agent of "{crowd.name}". Give one of its armatures, or a number.'
            )
        given = number
    if given >= len(trails.groups):
        raise InputError(
            f'"{crowd.name}" has no agent {given}. Its agents are 0 to {len(trails.groups) - 1}.'
        )
    return given


def _cast(
    crowd: bpy.types.Collection, trails: Trails, agent: int, start: int, undo: ExitStack
) -> list[list[Figure]]:
    """Return a cast in which everybody is the agent's character, since no other is needed."""
    group, look = int(trails.groups[agent]), int(trails.looks[agent])
    with visiting(bpy.context.scene, None, start):
        character = records.character_of(crowd, group, look)
        figure = read_figure(character) if character else default_figure(crowd, undo)
    return [[figure] * (look + 1)] * (group + 1)
