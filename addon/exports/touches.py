"""When hands and feet rest on something, and how fast planted feet slide."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.geometry.rotations import apply, norm
from ...planning_core.geometry.world import Obstacle
from .solids import HANDS, Flesh, Piece, Solid, box_of

# In an adult's metres, and metres per second.
_TOUCH, _AS_LOW, _STILL, _FOOTFALLS_APART = 0.015, 0.001, 0.15, 0.2
_STEEPEST = 0.5  # the upward share of the normal of what a foot can stand on


@dataclass(frozen=True, eq=False)
class Touches:
    contacts: Mask  # (F, limbs)
    slips: Floats  # (F - 1,) metres per second from each frame to the next; NaN where no foot is planted
    footfalls: dict[Piece, Floats]  # (K, 3) in their Solid's space
    handled: dict[str, Mask]  # (F, 2) by the object's name: which hands rest on it


@dataclass(frozen=True, eq=False)
class _Meeting:
    """Of one limb, with K points, and one Solid, on N frames."""

    limb: int
    solid: Solid
    rows: Ints
    triangles: Ints  # (N, K) that each point touches, or -1
    points: Floats  # (N, K, 3) on those
    gaps: Floats  # (F,) infinite where they do not touch
    speeds: Floats  # (F - 1,) of the stillest point that touches on both frames, against the Solid


def find_touches(flesh: Flesh, solids: Sequence[Solid]) -> Touches:
    count, still = len(flesh.points), _STILL * flesh.scale
    meetings = [each for limb in range(flesh.limb_count) for each in _meetings(flesh, limb, solids)]
    if not any(each.limb >= HANDS for each in meetings) and (ground := _unseen_ground(flesh, solids)):
        meetings += [
            each for limb in range(HANDS, flesh.limb_count) for each in _meetings(flesh, limb, [ground])
        ]
    gaps, speeds = np.full((count, flesh.limb_count), np.inf), np.full((count - 1, flesh.limb_count), np.inf)
    for each in meetings:
        gaps[:, each.limb] = np.minimum(gaps[:, each.limb], each.gaps)
        speeds[:, each.limb] = np.minimum(speeds[:, each.limb], each.speeds)

    # A foot that skims the ground in its swing is higher than the one that bears the body.
    is_low = gaps <= gaps[:, HANDS:].min(1, keepdims=True, initial=np.inf) + _AS_LOW * flesh.scale
    planted = is_low[:-1] & is_low[1:] & np.isfinite(speeds) & (np.arange(flesh.limb_count) >= HANDS)
    # On the frames on which it lifts and lands it is as low, but only the stiller foot is planted.
    around = np.pad(planted, ((1, 1), (0, 0)), "edge") if count > 1 else np.zeros((2, flesh.limb_count), bool)
    stillest = np.where(planted, speeds, np.inf).min(1, keepdims=True)
    planted &= (around[:-2] & around[2:]) | (speeds == stillest)
    slips = np.where(planted.any(1), np.where(planted, speeds, 0).max(1), np.nan)

    contacts, footfalls = np.zeros(gaps.shape, bool), defaultdict(list)
    handled: dict[str, Mask] = defaultdict(lambda: np.zeros((count, HANDS), bool))
    for each in meetings:
        steps = (each.speeds < still) | (planted[:, each.limb] & np.isfinite(each.speeds))
        rests = np.r_[steps, False] | np.r_[False, steps] if count > 1 else np.isfinite(each.gaps)
        contacts[:, each.limb] |= rests
        places, points = np.nonzero((each.triangles >= 0) & rests[each.rows, None])
        for piece, own in each.solid.by_piece(each.triangles[places, points]).items():
            if each.limb < HANDS:
                handled[piece.name][each.rows[places[own]], each.limb] = True
            else:
                footfalls[piece].append(each.points[places[own], points[own]])
    thinned = {piece: _thinned(np.vstack(each), flesh.scale) for piece, each in footfalls.items()}
    return Touches(contacts, slips, thinned, dict(handled))


def _thinned(points: Floats, scale: float) -> Floats:
    cells = ((points - points.min(0)) / (_FOOTFALLS_APART * scale)).astype(np.int64)
    return points[np.unique(cells @ [1, 2**20, 2**40], return_index=True)[1]]


def _meetings(flesh: Flesh, limb: int, solids: Sequence[Solid]) -> list[_Meeting]:
    own = flesh.points.swapaxes(1, 2).compress(flesh.limbs == limb, axis=2).swapaxes(1, 2)
    touch, found = _TOUCH * flesh.scale, []
    if not own.size:
        return []
    boxes = box_of(own)
    centres, radii = boxes.mean(1, keepdims=True), norm(boxes[:, 1:] - boxes[:, :1]) / 2
    for solid in solids:
        if len(rows := solid.within(touch)):
            rows = rows[solid.nearest(rows, centres[rows], radii[rows] + touch).triangles[:, 0] >= 0]
        if not len(rows):
            continue
        distances, triangles, points = solid.nearest(rows, own[rows], touch)
        if limb >= HANDS:
            normals = solid.world.normals(triangles)
            if solid.placements is not None:
                normals = apply(solid.placements[rows, None, :3, :3], normals)
            triangles[np.abs(normals[..., 2]) < _STEEPEST] = -1
        if not (touching := triangles >= 0).any():
            continue
        gaps, speeds = np.full(len(own), np.inf), np.full(len(own) - 1, np.inf)
        gaps[rows] = np.where(touching, distances, np.inf).min(1)
        lasts = touching[:-1] & touching[1:] & (np.diff(rows) == 1)[:, None]
        moves = norm(np.diff(solid.local(rows, own[rows]), axis=0))
        speeds[rows[:-1]] = flesh.fps * np.where(lasts, moves, np.inf).min(1)
        found.append(_Meeting(limb, solid, rows, triangles, points, gaps, speeds))
    return found


def _unseen_ground(flesh: Flesh, solids: Sequence[Solid]) -> Solid | None:
    """Where a scene has no floor, planners take the level of the soles for one."""
    feet = flesh.points[:, flesh.limbs >= HANDS]
    if not feet.size:
        return None
    for solid in (each for each in solids if each.obstacles):
        above = feet[solid.rows].mean(1)
        starts, ends = (solid.local(solid.rows, above - [0, 0, drop]) for drop in (0, 1000))
        if (solid.world.crossings(starts, ends).triangles >= 0).any():
            return None
    (west, south, _), (east, north, _) = box_of(feet.reshape(-1, 3)) + np.array([[-1], [1]])
    level = np.quantile(feet[..., 2].min(1), 0.2)
    corners = np.array(
        [(west, south, level), (east, south, level), (east, north, level), (west, north, level)]
    )
    return Solid([Obstacle("", corners[[[0, 1, 2], [0, 2, 3]]])], np.arange(len(feet)))
