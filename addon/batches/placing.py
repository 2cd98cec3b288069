"""Draw places for a sweep's objects, where they overlap nothing. Lengths are the scene's own units."""

import zlib
from collections import Counter
from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError, PlanningError, spell_length
from ...planning_core.geometry.rigid import all_placed, inverted, level, unscaled
from ...planning_core.geometry.rotations import yaw_of
from ...planning_core.geometry.world import Obstacle
from ..lookup import armature_of, find_movable, find_object
from ..obstacles import read_world
from ..scene import is_part_of
from ..units import metres_per_unit
from .spots import Surroundings, box_triangles, corners_of, heights_at
from .sweeps import Table

_TRIES = 2000
# In metres: the usual margin, how uneven a support may be, and the least size of a room.
_MARGIN, _UNEVEN, _ROOM = 0.02, 0.003, 2.0


def generator(seed: int, purpose: str) -> np.random.Generator:
    """Each thing that is drawn has numbers of its own, so adding one to a sweep leaves the others alone."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def shift(obj: bpy.types.Object, motion: Floats) -> None:
    """Move an object by a (4, 4) motion in the world. Raises InputError if it does not stay there."""
    scene, wanted = bpy.context.scene, motion @ np.array(obj.matrix_world, float)
    obj.matrix_world = Matrix(wanted.tolist())
    scene.frame_set(scene.frame_start)
    if not np.allclose(np.array(obj.matrix_world), wanted, rtol=1e-4, atol=1e-4 * abs(wanted[:3, :3]).max()):
        raise InputError(
            f'The sweep cannot move "{obj.name}": keys, drivers or constraints hold it. '
            "Remove them, or place an Empty that is its parent."
        )


def place_all(placements: Sequence[Table], seed: int) -> list[Table]:
    """Place objects in order, each clear of those before it, and return what the report says of them.

    Raises:
        InputError: An object is unknown, or cannot be moved.
        PlanningError: There is no room for one.
    """
    scene = bpy.context.scene
    objects = [find_movable(scene, each["object"], ()) for each in placements]
    objects = [armature_of(obj) or obj for obj in objects]
    reserved: dict[bpy.types.Object, Obstacle] = {}  # the room that goals keep free, in their own frames
    drawn = []
    for number, (obj, placement) in enumerate(zip(objects, placements, strict=True)):
        later = [each for each in objects[number + 1 :] if not is_part_of(each, obj)]
        supports = {name: find_object(scene, "surface", name) for name in placement.get("on", ())}
        for support in supports.values():
            if any(is_part_of(support, each) for each in (obj, *objects[number + 1 :])):
                raise InputError(
                    f'"{obj.name}" is placed on "{support.name}", which moves with it or after it. '
                    "Place a surface before what stands on it."
                )
        obstacles = read_world(None, bpy.context.evaluated_depsgraph_get()).obstacles
        points = _points(obj, placement.get("like"), obstacles)
        others = [each for each in obstacles if not _is_of(each, [obj, *later])]
        others += [
            Obstacle(name, all_placed(_frame(goal), triangles))
            for goal, (name, triangles) in reserved.items()
            if not is_part_of(goal, obj)
        ]
        surfaces = {name: _triangles(each, obstacles, "surface", later) for name, each in supports.items()}
        rng = generator(seed, f"placement {number}")
        frame, turn, surface = _draw(obj, placement, points, others, surfaces, rng)
        shift(obj, frame @ inverted(_frame(obj)))
        if "like" in placement:
            reserved[obj] = Obstacle(obj.name, box_triangles(np.eye(4), points.min(0), points.max(0)))
        drawn.append({"object": obj.name, "location": frame[:3, 3].tolist(), "turn": turn, "on": surface})
    return drawn


def _frame(obj: bpy.types.Object) -> Floats:
    """Return a level (4, 4) placement at an object's origin, which turns with it."""
    matrix = np.array(obj.matrix_world, float)
    axes = matrix[:3, :2].T
    return level(yaw_of(axes[int(abs(axes[0, 2]) > 0.7 * np.linalg.norm(axes[0]))]), matrix[:3, 3])


def _is_of(obstacle: Obstacle, objects: Sequence[bpy.types.Object]) -> bool:
    owner: bpy.types.Object | None = bpy.data.objects.get(obstacle.name)
    return any(is_part_of(owner, obj) for obj in objects)


def _triangles(
    obj: bpy.types.Object, obstacles: Sequence[Obstacle], role: str, without: Sequence[bpy.types.Object] = ()
) -> Floats:
    """Return an object's own faces, or if it has none those of all that is part of it."""
    parts = [each for each in obstacles if _is_of(each, [obj]) and not _is_of(each, without)]
    own = [each for each in parts if each.name == obj.name and role == "surface"]
    if not parts:
        raise InputError(f'The {role} "{obj.name}" has no rendered faces. Choose a mesh.')
    return np.vstack([each.triangles for each in own or parts])


def _points(obj: bpy.types.Object, like: str | None, obstacles: Sequence[Obstacle]) -> Floats:
    """Return the (N, 3) points that need room, in the object's frame."""
    if like is not None:  # as the other object would lie if this were its goal
        model = find_object(bpy.context.scene, "object", like)
        poses = [unscaled(np.array(each.matrix_world, float)) for each in (obj, model)]
        points = all_placed(poses[0] @ inverted(poses[1]), _triangles(model, obstacles, "object"))
    elif any(_is_of(each, [obj]) for each in obstacles):
        points = _triangles(obj, obstacles, "object")
    else:
        return np.zeros((1, 3))
    return all_placed(inverted(_frame(obj)), points).reshape(-1, 3)


def _draw(
    obj: bpy.types.Object,
    placement: Table,
    points: Floats,
    others: Sequence[Obstacle],
    surfaces: dict[str, Floats],
    rng: np.random.Generator,
) -> tuple[Floats, float, str | None]:
    """Return the object's new frame, the degrees by which it has turned, and what it stands on."""
    home, metre = _frame(obj), 1 / metres_per_unit(bpy.context.scene)
    low, high = points.min(0), points.max(0)
    uneven = _UNEVEN * metre + 0.01 * (high[2] - low[2])
    base = points[points[:, 2] <= low[2] + 2 * uneven]
    feet = corners_of(base.min(0), base.max(0))[::2]
    margin = placement.get("margin", _MARGIN * metre) * np.array([1, 1, 0])
    # What it stands on is not in its way.
    box = low - margin + (0, 0, uneven), np.maximum(high + margin, low + 2 * uneven)
    around = Surroundings(others, all_placed(home, (box[0] + box[1])[None] / 2)[0], _ROOM * metre)
    blockers = Counter[str]()
    for _ in range(_TRIES):
        turn, surface = rng.uniform(*placement.get("turn", (0, 0))), None
        yaw = yaw_of(home[:3, 0]) + np.radians(turn)
        if surfaces:
            surface = list(surfaces)[rng.integers(len(surfaces))]
            frame = _on_surface(surfaces[surface], placement, yaw, feet, uneven, rng)
        else:
            spans = [placement.get(axis, (at, at)) for axis, at in zip("xyz", home[:3, 3], strict=True)]
            frame = level(yaw, rng.uniform(*np.transpose(spans)))
        if frame is not None:
            if (blocker := around.blocker(frame, *box)) is None:
                return frame, turn, surface
            blockers[blocker] += 1
    # A surface is in the way of each draw that fell on its underside, which says little.
    blocker = max(blockers, key=lambda name: (name not in surfaces, blockers[name]), default=None)
    cause = f'"{blocker}" is most in the way' if blocker else "no level part of the surface bears it there"
    size = " by ".join(spell_length(each / metre) for each in high - low)
    raise PlanningError(
        f'There was no room for "{obj.name}", of {size}, in {_TRIES} draws: {cause}. '
        "Widen its ranges, or lessen its margin.",
        "placement",
        blocker,
    )


def _on_surface(
    triangles: Floats, placement: Table, yaw: Floats, feet: Floats, uneven: float, rng: np.random.Generator
) -> Floats | None:
    """Draw a frame in which the (4, 3) corners of a base rest on a surface. None if they would not."""
    spans = np.array([placement.get(axis, (-np.inf, np.inf)) for axis in "xyz"])
    reach = abs(feet[:, :2]).max() * 1.5  # the origin need not be over the base
    low = np.maximum(triangles.min((0, 1)) - reach, spans[:, 0])[:2]
    high = np.minimum(triangles.max((0, 1)) + reach, spans[:, 1])[:2]
    if (low > high).any():
        return None
    frame = level(yaw, np.append(rng.uniform(low, high), 0))
    corners = all_placed(frame, feet)
    levels = heights_at(triangles, corners.mean(0))
    levels = levels[(levels >= spans[2, 0] - uneven) & (levels <= spans[2, 1] + uneven)]
    if not len(levels):
        return None
    height = rng.choice(levels)  # an underside is refused later, for what is above it
    under = [heights_at(triangles, corner) for corner in corners]
    under = [each[abs(each - height) <= uneven] for each in under]
    if not all(map(len, under)):
        return None
    frame[2, 3] = max(height, *map(np.max, under)) - feet[0, 2]
    return frame
