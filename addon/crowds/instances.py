"""A crowd's points object: it stores all trails, and shows the agents as markers or as instances.

Its mesh has a row of vertices for each frame, and an edge for each agent. Lengths there are real metres.
"""

import json
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Ints, Mask
from ...planning_core.crowds.cycles.phasing import choose_phases
from ...planning_core.crowds.cycles.repertoire import Clip, Repertoire
from ...planning_core.crowds.cycles.stepping import MATCHING
from ...planning_core.crowds.trails import Trails
from ...planning_core.errors import InputError
from ...planning_core.progress import Progress, Steps, finish, relayed, telling
from ..scene import CROWD_KEY, is_crowd
from ..units import metres_per_unit
from .blocks import Blocks, load, store
from .figure import Figure
from .figures import take_templates
from .library import build_library
from .playback import add_playback, marker, row_width
from .pose_trees import switch_on

__all__ = ["is_crowd", "read_shown", "read_trails", "remove_crowd", "replace_trail", "write_instances"]

FORMAT = 1
# The fields of Trails that hold one value for each agent, with their attributes.
_OF_AGENTS = {
    "groups": ("group", "INT"),
    "looks": ("look", "INT"),
    "sizes": ("size", "FLOAT"),
    "radii": ("radius", "FLOAT"),
    "arrivals": ("arrival", "INT"),
    "ends": ("end", "INT"),
}
_PHASES = ("pose", "INT"), ("offset", "FLOAT_VECTOR"), ("tilt", "FLOAT_VECTOR")
_AT_ONCE = 250_000  # agents times frames


def write_instances(
    collection: bpy.types.Collection,
    name: str,
    trails: Trails,
    cast: list[list[Figure]],
    shown: Mask,
    start: int,
    flies: list[bool],
    as_points: bool,
    undo: ExitStack,
) -> Steps[bpy.types.Object]:
    """Store all trails from a start frame, and draw the agents that are `shown`.

    `cast` holds the characters of each group, and `flies` whether it does.
    """
    blocks, (frames, count) = Blocks(name, undo), trails.headings.shape
    kinds, repertoires = np.full(count, -1), list[Repertoire]()
    posed, rows = not as_points and bool(shown.any()), max(frames, 2)
    width = row_width(frames, count)
    if posed:
        sources, roles = [], _roles(trails, cast, shown, flies)
        phases = [np.zeros((frames, count), np.int32), *np.zeros((2, frames, count, 3), np.float32)]
        for kind, ((figure, in_flight), agents) in enumerate(roles.items()):
            done = kind / len(roles)
            source, repertoire = yield from relayed(
                build_library(figure, in_flight, trails, agents, blocks),
                lambda progress, done=done: progress._replace(fraction=0.9 * done),  # type: ignore[misc]
            )
            sources.append(source)
            repertoires.append(repertoire)
            kinds[agents] = kind
            for batch in np.array_split(agents, min(frames * len(agents) // _AT_ONCE + 1, len(agents))):
                yield (progress := MATCHING._replace(fraction=0.9 * (kind + 0.5) / len(roles)))
                chosen = yield from telling(choose_phases(trails, batch, repertoire), progress)
                for values, own in zip(phases, chosen, strict=True):
                    values[:, batch] = own
    else:
        groups, kinds[shown] = np.unique(trails.groups[shown], return_inverse=True)
        sources = [marker(group, blocks) for group in groups.tolist()]

    yield Progress("Storing the trails", 0.9)
    obj = blocks.holder("", points=rows * width)
    mesh = obj.data
    mesh.edges.add(count)
    mesh.edges.foreach_set(
        "vertices", (np.arange(count)[:, None] + [0, (rows - 1) * width]).astype(np.int32).ravel()
    )
    _store_agents(mesh, trails)
    store(mesh, "kind", "INT", kinds, "EDGE")
    columns = [("position", "FLOAT_VECTOR", trails.positions), ("heading", "FLOAT", trails.headings)]
    columns += [(*each, values) for each, values in zip(_PHASES, phases, strict=True)] if posed else []
    for attribute, data_type, values in columns:
        padding = ((0, rows - frames), (0, width - count), (0, 0))[: values.ndim]
        store(mesh, attribute, data_type, np.pad(values, padding) if np.any(padding) else values)
        yield Progress("Storing the trails", 0.95)
    header = {"start": start, "frames": frames, "fps": trails.fps, "warnings": trails.warnings}
    obj[CROWD_KEY] = {
        "format": FORMAT,
        "header": json.dumps(header | {"repertoires": repertoires}, default=float),
    }
    metres = metres_per_unit(bpy.context.scene)
    add_playback(obj, blocks.tree("Playback"), sources, (frames, count), start, metres, posed)
    collection.objects.link(obj)
    for source in sources if posed else ():
        yield from switch_on(source, Progress("Posing the instances", 0.98))
    made: bpy.types.Object = obj
    return made


def _roles(
    trails: Trails, cast: list[list[Figure]], shown: Mask, flies: list[bool]
) -> dict[tuple[Figure, bool], Ints]:
    """Return the agents that share a library. Groups that have one character share its poses."""
    figures, members = dict[str, Figure](), dict[tuple[Figure, bool], Mask]()
    for group, own in enumerate(cast):
        for look, figure in enumerate(own):
            role = figures.setdefault(figure.name, figure), bool(flies[group])
            members[role] = members.get(role, False) | (
                shown & (trails.groups == group) & (trails.looks == look)
            )
    return {role: np.flatnonzero(each) for role, each in members.items() if each.any()}


def _store_agents(mesh: Any, trails: Trails) -> None:
    for field, (attribute, kind) in _OF_AGENTS.items():
        store(mesh, attribute, kind, getattr(trails, field), "EDGE")


def _header(obj: Any) -> dict[str, Any]:
    """Raises InputError unless the object is a crowd as it was baked."""
    if not is_crowd(obj):
        raise InputError(
            f'"{obj.name}" is no baked crowd. Choose the points object in a crowd\'s collection.'
        )
    if obj.mode == "EDIT":
        raise InputError(f'"{obj.name}" is in Edit Mode. Switch to Object Mode.')
    try:
        if obj[CROWD_KEY]["format"] > FORMAT:
            raise InputError(
                f'"{obj.name}" was baked by a later version of Motionwright. Update, or bake again.'
            )
        header: dict[str, Any] = json.loads(obj[CROWD_KEY]["header"])
        mesh, frames = obj.data, header["frames"]
        needed = {"heading", "kind", *(name for name, _ in _OF_AGENTS.values())}
        needed |= {name for name, _ in _PHASES if header["repertoires"]}
        if len(mesh.vertices) == max(frames, 2) * row_width(frames, len(mesh.edges)) > 0 and needed <= {
            *mesh.attributes.keys()
        }:
            return header
    except (KeyError, TypeError, json.JSONDecodeError):
        pass
    raise InputError(
        f'The mesh or the properties of "{obj.name}" were edited, so its trails are lost. Bake again.'
    )


def read_trails(obj: bpy.types.Object) -> tuple[Trails, int]:
    """Return the trails as they were baked, even if the object was moved since, and their start frame."""
    header, mesh = _header(obj), obj.data
    frames, count = header["frames"], len(mesh.edges)
    positions, headings = (
        load(mesh, name).reshape(max(frames, 2), row_width(frames, count), -1)[:frames, :count]
        for name in ("position", "heading")
    )
    own = {
        field: load(mesh, attribute)[:, 0].astype(int if kind == "INT" else float)
        for field, (attribute, kind) in _OF_AGENTS.items()
    }
    trails = Trails(header["fps"], positions, headings[..., 0], warnings=tuple(header["warnings"]), **own)
    return trails, header["start"]


def read_shown(obj: bpy.types.Object) -> Mask:
    """Tell which agents the object draws."""
    _header(obj)
    return load(obj.data, "kind")[:, 0] >= 0


def replace_trail(obj: bpy.types.Object, trails: Trails, agent: int) -> None:
    """Store one agent's part of some trails, which are otherwise those of the object."""
    header, mesh = _header(obj), obj.data
    if trails.headings.shape != (shape := (header["frames"], len(mesh.edges))):
        raise InputError(
            f'"{obj.name}" holds {shape[1]} agents for {shape[0]} frames. Bake again to change that.'
        )
    columns = {"position": trails.positions[:, agent], "heading": trails.headings[:, agent]}
    if header["repertoires"] and (kind := int(load(mesh, "kind")[agent, 0])) >= 0:
        manner, clips, *others = header["repertoires"][kind]
        repertoire = Repertoire(manner, tuple(Clip(*each) for each in clips), *others)
        phases = finish(choose_phases(trails, np.array([agent]), repertoire))
        columns |= {name: values[:, 0] for (name, _), values in zip(_PHASES, phases, strict=True)}
    rows = agent + row_width(*shape) * np.arange(shape[0])
    for name, values in columns.items():
        stored = load(mesh, name)
        stored[rows] = values.reshape(len(rows), -1)
        store(mesh, name, mesh.attributes[name].data_type, stored)
    _store_agents(mesh, trails)
    mesh.update_tag()


def remove_crowd(obj: bpy.types.Object) -> None:
    """Delete a points object, and all that was made for it as far as nothing else uses that."""
    waiting = [block for each in obj.users_collection for block in take_templates(each)]
    waiting = [*waiting, *_needs(obj)]
    bpy.data.objects.remove(obj)
    while unused := [each for each in dict.fromkeys(waiting) if not each.users]:
        waiting = [each for each in waiting if each not in unused] + [
            own for each in unused for own in _needs(each)
        ]
        waiting = [each for each in waiting if each not in unused]
        bpy.data.batch_remove(unused)


def _needs(block: Any) -> list[Any]:
    if isinstance(block, bpy.types.Object):
        trees = [each.node_group for each in block.modifiers if isinstance(each, bpy.types.NodesModifier)]
        found = [block.data, *trees]
    elif isinstance(block, bpy.types.NodeTree):
        nodes: Any = block.nodes
        found = [each.inputs[0].default_value for each in nodes if each.type == "OBJECT_INFO"]
    else:
        found = list(getattr(block, "materials", ()))
    return [each for each in found if each]
