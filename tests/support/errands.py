"""Things to move, furniture to move them between, and seeded problems made of both. Needs no Blender."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from motionwright.planning_core.geometry.rigid import all_placed, level, rigid
from motionwright.planning_core.geometry.world import Obstacle

from .figures import box, turn


def block(x, y, z):
    """Return the triangles of a box that stands on the origin."""
    return box("", (-x / 2, -y / 2, 0), (x / 2, y / 2, z)).triangles


def _tube(rings):
    """Join (rings, around + 1, 3) points."""
    quads = [(a[:-1], a[1:], b[1:], b[:-1]) for a, b in pairwise(rings)]
    triangles = np.vstack([np.stack(each, axis=1) for a, b, c, d in quads for each in ((a, b, c), (a, c, d))])
    edges = np.diff(triangles, axis=1)
    return triangles[np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) > 1e-12]


def lathe(*profile):
    """Return a closed body of revolution from (radius, height) pairs."""
    angles = np.arange(21) % 20 * np.pi / 10
    rings = [(0, profile[0][1]), *profile, (0, profile[-1][1])]
    return _tube(
        [np.column_stack([r * np.cos(angles), r * np.sin(angles), z + 0 * angles]) for r, z in rings]
    )


def mug():
    around, radii = np.arange(9) % 8 * np.pi / 4, np.r_[0, np.full(9, 0.006), 0]
    rings = [
        np.column_stack(
            [
                0.04 + (0.034 + r * np.cos(around)) * np.cos(a),
                r * np.sin(around),
                0.052 + (0.034 + r * np.cos(around)) * np.sin(a),
            ]
        )
        for r, a in zip(radii, np.linspace(-np.pi / 2, np.pi / 2, 9)[[0, *range(9), 8]], strict=True)
    ]
    return np.vstack([lathe((0.041, 0), (0.041, 0.105), (0.036, 0.105), (0.036, 0.008)), _tube(rings)])


def table(width, depth, height):
    legs = [
        np.add(block(0.05, 0.05, height - 0.04), (x * (width / 2 - 0.06), y * (depth / 2 - 0.06), 0))
        for x, y in product((-1, 1), repeat=2)
    ]
    return np.vstack([np.add(block(width, depth, 0.04), (0, 0, height - 0.04)), *legs])


def cubbies(heights):
    """Return a shelf of two columns, 0.9 m wide and 0.35 m deep, that opens towards +Y."""
    parts = [np.add(block(0.9, 0.348, 0.02), (0, 0, z - 0.02)) for z in heights]
    parts += [np.add(block(0.02, 0.35, heights[-1] + 0.001), (x, 0, 0)) for x in (-0.45, 0, 0.45)]
    return np.vstack([*parts, np.add(block(0.9, 0.02, heights[-1]), (0, -0.18, 0))])


THINGS = {
    "can": lathe((0.034, 0), (0.034, 0.13)),
    "carton": block(0.07, 0.07, 0.2),
    "cube": block(0.06, 0.06, 0.06),
    "mug": mug(),
    "brick": block(0.18, 0.085, 0.055),
    "crate": block(0.38, 0.28, 0.25),
}
# The public bottle and chair come most often, and the caller gives their triangles.
KINDS = ("bottle", "chair", "can", "carton", "bottle", "crate", "mug", "cube", "chair", "brick")


class Errand(NamedTuple):
    thing: str
    obstacles: list  # of Obstacles, without the floor
    start: np.ndarray  # (4, 4)
    goal: np.ndarray
    summary: str


def random_errand(seed, things):
    """Return a problem for an adult at the origin.

    It can be solved: both poses are stable, at most 0.3 m from the open side of a table, a shelf or a bare
    floor, and there is a metre of free floor round every piece of furniture.
    """
    rng, thing = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    triangles = things[thing]
    supports = {"chair": ["floor"], "crate": ["floor", "table"]}.get(
        thing, ["table", "table", "shelf", "shelf", "floor"]
    )
    frames = [level(rng.uniform(-0.4, 0.4), np.array([rng.uniform(-0.3, 0.3), -rng.uniform(0.8, 1.6), 0]))]
    while len(frames) < 2:
        bearing = rng.uniform(0, 2 * np.pi)
        place = rng.uniform(1.6, 3.2) * np.array([np.cos(bearing), np.sin(bearing), 0])
        if np.linalg.norm(place - frames[0][:3, 3]) > 2.4:
            frames.append(level(bearing + np.pi / 2 + rng.uniform(-0.7, 0.7), place))
    kinds, obstacles, tops = rng.choice(supports, 2), [], []
    for number, (kind, frame) in enumerate(zip(kinds, frames, strict=True)):
        heights = (
            0.36 * np.arange(5) + rng.uniform(0.3, 0.5)
            if kind == "shelf"
            else [rng.uniform(0.6, 1.0) * (kind == "table")]
        )
        tops.append(heights[:4])
        if kind != "floor":
            shape = cubbies(heights) if kind == "shelf" else table(1.2, 0.7, heights[0])
            obstacles.append(Obstacle(f"{kind.title()} {number + 1}", all_placed(frame, shape)))
    ends, placements = (0, int(rng.random() < 0.55 or (kinds[0] == "floor" and thing == "chair"))), []
    is_tipped = thing in ("can", "carton", "cube", "brick", "mug") and rng.random() < 0.3
    for side, end in zip(rng.permutation([-1, 1]), ends, strict=True):
        tilt = turn(
            rng.choice([180] if thing == "mug" else [90, 180]) * (is_tipped and bool(placements)), 0, 0
        )
        if thing == "brick" and tilt[2, 2] < 0.5 and abs(tilt[2, 1]) < 0.5:
            tilt = turn(0, 180, 0)
        placement = level(rng.uniform(-np.pi, np.pi), np.zeros(3)) @ rigid(tilt, np.zeros(3))
        points = all_placed(placement, triangles).reshape(-1, 3)
        ahead = (
            rng.uniform(0.03, 0.07)
            if kinds[end] == "shelf"
            else rng.uniform(0.05, 0.2) - 0.08 * (thing == "crate")
        )
        spot = np.array(
            [side * rng.uniform(0.2, 0.26 if kinds[end] == "shelf" else 0.35), ahead, rng.choice(tops[end])]
        )
        placement[:3, 3] = spot - np.append(0.5 * (points.min(0) + points.max(0))[:2], points[:, 2].min())
        placements.append(frames[end] @ placement)
    way = " to ".join(
        f"{kinds[end]} {end + 1} at {each[2, 3]:.1f} m" for end, each in zip(ends, placements, strict=True)
    )
    return Errand(thing, obstacles, *placements, f"{thing}{' tipped' * is_tipped}, {way}")
