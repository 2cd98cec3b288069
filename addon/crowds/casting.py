"""Make a simulation's groups from what the user gave, and choose the agents that become armatures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...planning_core.body.body import ADULT_HEIGHT
from ...planning_core.crowds.groups import Group, Other, Place
from ...planning_core.crowds.task import USUAL_ARMATURES, used_fields
from ...planning_core.crowds.trails import Trails
from ...planning_core.geometry.rotations import norm
from ..frames import excursion
from ..scene import world_matrix
from ..units import metres_per_unit
from .figure import Figure

_PERSON = 0.25  # an adult's radius
_AT_HOME = 3.0  # a creature within this factor of a person's size lives in a world that is built for people
_CAMERA_LOOKS = 12


def marks_of(table: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the objects and points that a checked group refers to."""
    hazards = (name for name, _ in table["hazards"])
    given = (table["start"], *table["goal"], table["target"], *table["threat"], table["path"], *hazards)
    return (each for each in given if isinstance(each, str | tuple))


def make_group(table: Mapping[str, Any], figures: Sequence[Figure], places: Mapping[Any, Place]) -> Group:
    def other(given: Any) -> Other:
        return given if isinstance(given, int) else places[given]

    return Group(
        name=table["name"],
        count=table["count"],
        start=places[table["start"]],
        behaviour=table["behaviour"],
        goals=tuple(places[each] for each in table["goal"]),
        target=None if table["target"] is None else other(table["target"]),
        threats=tuple(map(other, table["threat"])),
        path=places.get(table["path"]),
        offset=table["offset"],
        hazards=tuple((places[name], strength) for name, strength in table["hazards"]),
        steering=dict(table["steering"]),
        flies=table["flies"],
        leaves=table["leaves"],
        radius=table["radius"] or max(each.radius for each in figures),
        height=max(each.height for each in figures),
        speed=table["speed"] or float(np.mean([each.speed for each in figures])),
        variety=table["variety"],
        looks=len(figures),
    )


def with_shepherds(groups: Sequence[Group]) -> list[Group]:
    """Make each flock flee those who herd it, which is how they move it."""
    result = list(groups)
    for number, group in enumerate(groups):
        if group.behaviour == "shepherd" and isinstance(group.target, int):
            flock = result[group.target]
            result[group.target] = replace(flock, threats=tuple(dict.fromkeys([*flock.threats, number])))
    return result


def describe(groups: Sequence[Group]) -> list[dict[str, Any]]:
    """Return what a bake must remember of each group, besides its trails."""
    return [
        {key: getattr(group, key) for key in ("name", "flies", "height", "speed")}
        | {"arrives": _arrives(groups, number)}
        for number, group in enumerate(groups)
    ]


def _arrives(groups: Sequence[Group], number: int) -> bool:
    """Tell whether a group has somewhere at which its way is over."""
    own, weights = groups[number], groups[number].steering
    if any(each.behaviour == "shepherd" and each.target == number for each in groups):
        return True
    if own.path is not None and own.behaviour == "follow_path":
        return not np.array_equal(own.path.data[0], own.path.data[-1])
    if own.behaviour in ("school", "shepherd") or not own.goals:
        return False
    return own.leaves or bool(weights.get("arrive", "goal" in used_fields(own.behaviour, {})))


def scale_of(groups: Sequence[Group], cast: Sequence[Sequence[Figure]]) -> float:
    """Return the size against an adult's by which steps, gaps and the grain of the ground are judged."""
    people = [
        (figure.scale, group.count / group.looks)
        for group, figures in zip(groups, cast, strict=True)
        for figure in figures
        if figure.scale and not group.flies
    ]
    if people:
        scales, counts = np.array(people).T
        return float(np.average(scales, weights=counts))
    leading = [each for each in groups if not each.flies] or groups
    sizes = [np.sqrt(each.radius / _PERSON * each.height / ADULT_HEIGHT) for each in leading]
    size = float(np.exp(np.average(np.log(sizes), weights=[each.count for each in leading])))
    return size / min(max(size, 1 / _AT_HOME), _AT_HOME)


def choose_armatures(values: Mapping[str, Any], trails: Trails, start: int) -> list[int]:
    output, foreground, count = values["output"], values["foreground"], len(trails.groups)
    if output == "points":
        return []
    if output == "armatures" or (output == "auto" and not foreground and count <= USUAL_ARMATURES):
        return list(range(count))
    if isinstance(foreground, tuple):
        return list(foreground)
    return (
        sorted(np.argsort(_distances(trails, start), kind="stable")[:foreground].tolist())
        if foreground
        else []
    )


def _distances(trails: Trails, start: int) -> np.ndarray:
    """Return how near each agent ever comes to the camera, or without one to the middle of the crowd."""
    scene, frames = bpy.context.scene, np.unique(np.linspace(0, trails.frames - 1, _CAMERA_LOOKS).astype(int))
    positions, is_there = trails.positions[frames], frames[:, None] < trails.ends
    if scene.camera is None:
        return np.where(is_there, norm(positions - positions.mean((0, 1))), 1e30).min(0)
    matrices = []
    with excursion(scene, None):
        for frame in frames.tolist():
            scene.frame_set(start + frame)  # markers may switch cameras
            matrices.append(
                np.array(world_matrix(scene.camera, bpy.context.evaluated_depsgraph_get()), float)
            )
    eyes, backwards = (
        metres_per_unit(scene) * np.array(matrices)[:, None, :3, 3],
        np.array(matrices)[:, None, :3, 2],
    )
    offsets = positions - eyes
    is_behind = (offsets * backwards).sum(-1) > 0
    return np.where(is_there, norm(offsets) + 1e9 * is_behind, 1e30).min(0)
