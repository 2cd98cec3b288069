"""Bake agents as copies of their characters, each with keys of its own."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.body.skeleton import Pose
from ...planning_core.crowds.striding.strider import Strider
from ...planning_core.crowds.trails import Trails
from ...planning_core.geometry.rigid import level
from ...planning_core.geometry.rotations import transform
from ...planning_core.geometry.world import World
from ...planning_core.motion.keyframing import thin_keys
from ...planning_core.progress import Progress, Steps
from .. import versions
from ..baking import curves
from ..baking.channels import Channel
from ..baking.keys import Tables, new_action
from ..rig import Rig
from ..units import metres_per_unit
from .copies import copy_members, find_member, staged
from .figure import Figure
from .figures import read_figure
from .gliders import loop_own_actions, trail_channels
from .posing import mechanism_of, posed_channels

_LOOSENESS = {"sparse": 0.3, "every_frame": 0.0}  # of a channel's tolerance, as for any motion that travels
_FIRST, _LAST = 0.65, 0.98  # of the whole bake's progress
_MOST_CAUSES = 4


def write_walkers(
    collection: bpy.types.Collection,
    name: str,
    trails: Trails,
    cast: Sequence[Sequence[Figure]],
    agents: Sequence[int],
    world: World,
    start: int,
    keys: str,
    undo: ExitStack,
    flies: Sequence[bool] = (),
) -> Steps[tuple[list[bpy.types.Object], list[str]]]:
    """Return the top object of a keyed copy for each agent, and warnings.

    `cast` holds the looks of each group, and `flies` whether that is off the ground. The World is in metres.
    """
    tops = list[bpy.types.Object]()
    casts, warnings, faults = dict[Figure, tuple[Figure, Strider]](), list[str](), dict[str, str]()
    for number, agent in enumerate(agents):
        progress = Progress("Keying the agents", _FIRST + (_LAST - _FIRST) * number / len(agents))
        yield progress
        group = trails.groups[agent]
        figure, aloft = cast[group][trails.looks[agent]], bool(flies) and flies[group]
        parts = copy_members(
            figure.members, Matrix(figure.placement.tolist()), collection, f"{name} {agent}", undo
        )
        tops.append(parts[0])
        if figure.rig is None or aloft:
            loop_own_actions(parts, list(map(find_member, figure.members)), start, trails.frames, agent)
            channels, per_frame = trail_channels(parts[0], figure, trails, agent, aloft), 1
        else:
            if figure not in casts:
                own = _as_copied(figure, parts, warnings)
                assert own.rig
                casts[figure] = own, Strider(own.rig.body, own.rig.pose, world, own.origin)
            own, strider = casts[figure]
            rig = _at_its_start(own, trails, agent)
            walk = yield from strider.walk(trails, agent, rig.pose, progress)
            channels = yield from posed_channels(parts, rig, walk.poses, progress)
            per_frame = walk.per_frame
            parts[0].matrix_world = _scene_matrix(rig, float(trails.sizes[agent]))
            if walk.fault:
                faults[parts[0].name] = f"{walk.fault.cause} on frame {start + walk.fault.frame}"
            yield progress
        gone = start + int(trails.ends[agent]) if trails.ends[agent] < trails.frames else None
        _key(parts, _tables(channels, _LOOSENESS[keys], start, per_frame), gone, undo)
    warnings += [
        f'"{top}" misses the motion standard: {how}.' for top, how in list(faults.items())[:_MOST_CAUSES]
    ]
    if others := list(faults)[_MOST_CAUSES:]:
        warnings.append(f"These miss the motion standard too: {', '.join(others)}.")
    return tops, warnings


def _as_copied(figure: Figure, parts: Sequence[Any], warnings: list[str]) -> Figure:
    """Return a Figure whose rig is in the very pose of its copies, and is not stretched."""
    assert figure.rig
    top, rig, metres = parts[0], figure.rig, metres_per_unit(bpy.context.scene)
    if not np.allclose(rig.to_plan[:3, :3], metres * np.eye(3), atol=1e-4 * metres):
        warnings.append(
            f'"{figure.name}" is scaled unevenly, which would squash it in turns, so its copies are not. '
            "Apply its scale to keep its shape."
        )
        top.matrix_world = _scene_matrix(rig, 1.0)
    else:
        with staged(mechanism_of(parts), top.matrix_world) as (bare, depsgraph):
            if np.allclose(
                rig.evaluated(bare[0], depsgraph), rig.matrices, atol=1e-4 * np.abs(rig.matrices).max()
            ):
                return figure
    bpy.context.view_layer.update()
    return read_figure(top)


def _at_its_start(figure: Figure, trails: Trails, agent: int) -> Rig:
    """Move a figure's rig to where an agent starts, in the World as it is shrunk by the agent's size."""
    assert figure.rig
    rig, there = figure.rig, trails.positions[0, agent].astype(float) / float(trails.sizes[agent])
    move = level(float(trails.headings[0, agent]), there) @ np.linalg.inv(
        level(figure.heading, figure.origin)
    )
    pose = Pose(move[:3, :3] @ rig.pose.rotations, transform(move, rig.pose.positions))
    return replace(rig, pose=pose, placement=move @ rig.placement, matrices=move @ rig.matrices)


def _scene_matrix(rig: Rig, size: float) -> Matrix:
    factor = size / metres_per_unit(bpy.context.scene)
    return Matrix((np.diag([factor, factor, factor, 1]) @ rig.placement).tolist())


def _tables(channels: Sequence[Channel], looseness: float, start: int, per_frame: int) -> Tables:
    tables = {}
    for path, indices, group, values, tolerance, _ in channels:
        keys = thin_keys(values, looseness * tolerance, (), moving_ends=True)
        frames: Floats = start + keys.frames / per_frame
        for column, index in enumerate(indices):
            table = curves.make_table(frames, keys.values[:, column], keys.slopes[:, column] * per_frame)
            tables[path, index] = group, table
    return tables


def _key(parts: Sequence[Any], tables: Tables, gone: int | None, undo: ExitStack) -> None:
    """Give the top object its keys, and hide all parts from the frame on which the agent is gone."""
    for part in parts:
        own = dict(tables) if part == parts[0] else {}
        for path in ("hide_viewport", "hide_render") if gone is not None else ():
            own[path, 0] = "", curves.step(gone, getattr(part, path), 1)
        if own:
            animation = part.animation_data or part.animation_data_create()
            versions.assign_action(animation, *new_action(part.name, part, own, undo))
