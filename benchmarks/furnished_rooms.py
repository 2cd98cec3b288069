"""Seeded furnished rooms, each with a person, a thing to fetch and a place for it.

A room is drawn again only if its furniture does not fit, or leaves no way 60 cm wide between the person and
the two pieces that are used. No planner is asked.
"""

from typing import NamedTuple

import bpy
import numpy as np
from scipy import ndimage

import motionwright
from motionwright.addon import files
from motionwright.addon.demos.sets import add_boxes, add_marker, add_mesh
from motionwright.planning_core.geometry.rigid import all_placed, level
from support.errands import block, lathe, mug, table

CELL, WAY, FRONT = 0.05, 0.6, 0.8  # metres: of the grid, the narrowest way, the free floor before a support
STAND = 0.45  # from a support's front to where the person is sent

THINGS = {
    "can": lathe((0.034, 0), (0.034, 0.13)),
    "bottle": lathe((0.034, 0), (0.036, 0.01), (0.036, 0.15), (0.014, 0.2), (0.014, 0.25)),
    "glass": lathe((0.028, 0), (0.038, 0.12), (0.035, 0.12), (0.026, 0.01)),
    "vase": lathe((0.035, 0), (0.055, 0.07), (0.025, 0.17), (0.035, 0.21)),
    "mug": mug(),
    "carton": block(0.07, 0.07, 0.2),
    "cube": block(0.06, 0.06, 0.06),
    "book": block(0.035, 0.14, 0.21),
    "box": block(0.16, 0.08, 0.06),
}
# Ranges of width, depth and height.
SUPPORTS = {
    "table": ((1.0, 1.8), (0.7, 1.0), (0.7, 0.78)),
    "desk": ((1.0, 1.6), (0.55, 0.8), (0.7, 0.8)),
    "coffee table": ((0.7, 1.2), (0.5, 0.7), (0.38, 0.5)),
    "counter": ((1.2, 2.4), (0.58, 0.65), (0.86, 0.95)),
    "sideboard": ((0.9, 1.8), (0.38, 0.5), (0.6, 1.15)),
    "shelves": ((0.7, 1.2), (0.3, 0.42), (1.5, 2.0)),
}
OTHERS = {
    "sofa": ((1.5, 2.3), (0.8, 1.0), (0.75, 0.95)),
    "bed": ((0.9, 1.7), (1.9, 2.1), (0.8, 1.1)),
    "wardrobe": ((0.8, 1.8), (0.55, 0.65), (1.8, 2.2)),
    "chair": ((0.42, 0.5), (0.42, 0.5), (0.8, 1.0)),
    "armchair": ((0.7, 0.9), (0.7, 0.9), (0.8, 1.0)),
    "lamp": ((0.35, 0.5), (0.35, 0.5), (1.4, 1.8)),
    "crate": ((0.3, 0.6), (0.3, 0.6), (0.25, 0.6)),
}
FREE_STANDING = ("table", "coffee table", "chair", "armchair", "lamp", "crate")


class Piece(NamedTuple):
    kind: str
    size: np.ndarray  # width, depth, height
    frame: np.ndarray  # (4, 4), with the front towards +Y
    triangles: np.ndarray  # in that frame
    tops: list  # heights on which things can stand


def _shape(kind, size, rng):
    width, depth, height = size

    def part(x, y, z, *at):
        return np.add(block(x, y, z), at)

    if kind in ("table", "desk", "coffee table"):
        return table(*size), [height]
    if kind == "shelves":
        tops = np.arange(rng.uniform(0.08, 0.3), height - 0.3, rng.uniform(0.34, 0.45))
        parts = [part(width - 0.01, depth - 0.002, 0.02, 0, 0, z - 0.02) for z in (*tops, tops[-1] + 0.36)]
        parts += [part(0.02, depth, tops[-1] + 0.361, x * (width / 2 - 0.01), 0, 0) for x in (-1, 1)]
        parts.append(part(width - 0.004, 0.01, tops[-1] + 0.35, 0, 0.007 - depth / 2, 0))
        return np.vstack(parts), [z for z in tops if 0.3 < z < 1.5]
    if kind == "counter":  # with cupboards above
        return np.vstack([block(*size), part(width, 0.33, 0.6, 0, 0.165 - depth / 2, height + 0.55)]), [
            height
        ]
    if kind in ("sofa", "armchair", "bed", "chair"):
        seat = table(width, depth, 0.45) if kind == "chair" else block(width, depth, 0.45)
        return np.vstack([seat, part(width - 0.01, 0.12 * depth, height - 0.44, 0, -0.43 * depth, 0.44)]), []
    if kind == "lamp":
        radius, neck = min(width, depth) / 2, height - 0.3
        pole = [(0.15, 0), (0.15, 0.02), (0.015, 0.03), (0.015, neck)]
        return lathe(*pole, (radius, neck + 0.001), (0.6 * radius, height)), []
    return block(*size), [height]


def _local(frame, points):
    return (points - frame[:2, 3]) @ frame[:2, :2]


def _furnish(rng, room, grid):
    """Return the pieces, of which the first two are used, and the cells that they cover."""
    count = round(np.prod(room) * rng.uniform(0.15, 0.3))
    kinds = [*rng.choice(list(SUPPORTS), 2), *rng.choice([*SUPPORTS, *OTHERS, "chair", "chair"], count)]
    pieces, covered, kept_free = [], np.zeros(grid.shape[:2], bool), np.zeros(grid.shape[:2], bool)
    for kind in map(str, kinds):
        size = np.array([rng.uniform(*each) for each in (SUPPORTS | OTHERS)[kind]])
        for _ in range(50):
            place, angle = rng.uniform(-0.5, 0.5, 2) * room, rng.uniform(0, 2 * np.pi)
            if kind not in FREE_STANDING:
                angle = (wall := rng.integers(4)) * np.pi / 2
                axis = 1 - wall % 2
                place[axis] = (room[axis] / 2 - size[1] / 2 - 0.02) * (1 if wall in (1, 2) else -1)
            frame = level(angle, np.append(place, 0))
            x, y = np.moveaxis(_local(frame, grid), -1, 0)
            under = (abs(x) < size[0] / 2 + CELL) & (abs(y) < size[1] / 2 + CELL)
            depth = size[1] / 2 + FRONT * (kind in SUPPORTS)
            before = (abs(x) < size[0] / 2) & (y > 0) & (y < depth)
            corners = [(a * size[0] / 2, b, 0) for a in (-1, 1) for b in (-size[1] / 2, depth)]
            fits = (abs(all_placed(frame, np.array(corners))[:, :2]) < room / 2).all()
            if fits and not (under & (covered | kept_free)).any() and not (before & covered).any():
                pieces.append(Piece(kind, size, frame, *_shape(kind, size, rng)))
                covered, kept_free = covered | under, kept_free | before
                break
        else:
            if len(pieces) < 2:
                return None
    return pieces, covered


def _on(piece, x, y, z):
    return all_placed(piece.frame, np.array([[x, y, z]]))[0]


def _draw(rng):
    """Return a room's size, its pieces, two spots on them, where to stand for each, and the start."""
    while True:
        room = np.array([rng.uniform(3.5, 8), rng.uniform(3.2, 6)])
        grid = np.stack(np.meshgrid(*(np.arange(-a / 2, a / 2, CELL) for a in room), indexing="ij"), -1)
        if not (furnished := _furnish(rng, room, grid)):
            continue
        pieces, covered = furnished
        spots, stands = [], []
        for piece in pieces[:2]:
            width, depth, _ = piece.size
            x, inwards = rng.uniform(-1, 1) * (width / 2 - 0.18), rng.uniform(0.1, min(0.3, depth - 0.14))
            spots.append(np.array([x, depth / 2 - inwards, rng.choice(piece.tops)]))
            stands.append(_on(piece, x, depth / 2 + STAND, 0))
        free = ndimage.distance_transform_edt(np.pad(~covered, 1))[1:-1, 1:-1] * CELL
        parts = ndimage.label(free >= WAY / 2)[0]
        first, second = (parts[tuple(((each[:2] + room / 2) / CELL).round().astype(int))] for each in stands)
        # The mannequin starts with its arms spread.
        starts = grid[(parts == first) & (free > 0.8) & (np.linalg.norm(grid - stands[0][:2], axis=-1) > 1)]
        if first and first == second and len(starts):
            return room, pieces, spots, stands, rng.choice(starts)


def _add(name, triangles, frame, rng):
    points, faces = np.unique(triangles.reshape(-1, 3).round(6), axis=0, return_inverse=True)
    obj = add_mesh(name, points.tolist(), faces.reshape(-1, 3).tolist(), tuple(rng.uniform(0.2, 0.8, 3)))
    obj.matrix_world = frame.T.tolist()


def save_room(seed, path):
    """Save a scene of Person, Thing and the markers Source, Destination and Goal.

    Returns a description, and where the goal is.
    """
    rng = np.random.default_rng(seed)
    room, pieces, spots, stands, start = _draw(rng)
    with files.quiet():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    (x, y), top = room / 2, rng.uniform(2.4, 3)
    add_boxes("Floor", [((-x - 0.1, -y - 0.1, -0.1), (x + 0.1, y + 0.1, 0))])
    walls = [((a, -y, 0), (a + 0.1, y, top)) for a in (-x - 0.1, x)]
    add_boxes("Walls", walls + [((-x, b, 0), (x, b + 0.1, top)) for b in (-y - 0.1, y)])
    for number, piece in enumerate(pieces, 1):
        _add(f"{piece.kind.title()} {number}", piece.triangles, piece.frame, rng)

    def put(name, kind, piece, spot):
        triangles = THINGS[kind] * rng.uniform(0.85, 1.15)
        _add(name, triangles, level(rng.uniform(0, 2 * np.pi), _on(piece, *spot)), rng)

    put("Thing", thing := str(rng.choice(list(THINGS))), pieces[0], spots[0])
    add_marker("Goal", _on(pieces[1], *spots[1]))
    bpy.data.objects["Goal"].rotation_euler.z = rng.uniform(0, 2 * np.pi)
    for piece, spot in zip(pieces[:2], spots, strict=True):
        taken = [spot]
        for _ in range(rng.integers(2, 8)):
            other = np.append(rng.uniform(-1, 1, 2) * (piece.size[:2] / 2 - 0.12), rng.choice(piece.tops))
            if all(np.linalg.norm(other - each) > 0.22 for each in taken):
                put("Clutter", rng.choice(list(THINGS)), piece, other)
                taken.append(other)
    add_marker("Source", stands[0])
    add_marker("Destination", stands[1])
    person = motionwright.add_mannequin("Person", height := rng.uniform(1.5, 1.95), (*start, 0))
    person.rotation_euler.z = rng.uniform(0, 2 * np.pi)
    files.save_scene(path)
    way = " to ".join(f"{each.kind} at {spot[2]:.2f} m" for each, spot in zip(pieces, spots, strict=False))
    what = f"{room[0]:.1f} by {room[1]:.1f} m, {len(pieces)} pieces, {height:.2f} m tall, {thing} from {way}"
    return what, _on(pieces[1], *spots[1])
