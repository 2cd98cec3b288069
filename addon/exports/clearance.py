"""The least distance from a body to the obstacles that it neither stands on nor handles."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from ...planning_core.arrays import Floats, Mask
from ...planning_core.geometry.rotations import cross, unit
from ...planning_core.geometry.world import Obstacle
from .depths import GRAZE, Finding, penetrations, segments_of
from .solids import HANDS, Flesh, Piece, Snapshot, Solid, box_gaps, box_of
from .touches import Touches

# In an adult's metres.
_PRESSED = 0.01  # how deep a sole or a gripping hand may be
_STEP, _STRIDE = 0.25, 1.0  # how far above and beside a footfall the ground reaches
_NEAR = 2.0
_PATCHES_AT_ONCE = 100


def find_clearance(
    flesh: Flesh,
    solids: Sequence[Solid],
    snapshots: Sequence[Snapshot],
    touches: Touches,
    carried: Collection[str],
) -> Finding | None:
    """Return None if there is no obstacle. The objects that are `carried` count as handled."""
    overlapping = (each.cut(flesh, 0) for each in snapshots if each.gap == 0)
    inside = [each for solid in chain(solids, overlapping) for each in penetrations(flesh, solid)]
    if inside and min(inside).distance < -_PRESSED * flesh.scale:
        return min(inside)
    trodden = {piece.name for piece in touches.footfalls}

    def groups(names: Collection[str]) -> set[str]:
        return {solid.group for solid in solids if solid.group and solid.obstacles[0].name in names}

    props = groups({*touches.handled, *carried}) - groups(trodden)
    others = sorted((each for each in solids if each.group not in props), key=lambda each: each.gaps.min())
    best = None
    for reach in (_NEAR * flesh.scale, np.inf):  # mostly it is enough to index what is near
        for solid in others:
            if not len(solid.within(best.distance if best else reach)):
                continue
            for part, patches in _avoided(flesh, solid, touches, reach):
                best = _least(flesh, part, patches, best.distance if best else reach) or best
        if best:
            break
    for snapshot in sorted(snapshots, key=lambda each: each.gap):
        if snapshot.gap < (limit := best.distance if best else np.inf):
            best = (
                _least(flesh, snapshot.cut(flesh, limit), np.ones(len(flesh.patches.arms), bool), limit)
                or best
            )
    if best and best.distance < 1e-8:
        own = (each for each in inside if each.obstacle == best.obstacle)
        return min(own, default=best._replace(distance=-GRAZE))
    return best


def _avoided(flesh: Flesh, solid: Solid, touches: Touches, reach: float) -> Iterator[tuple[Solid, Mask]]:
    """Yield what is left of a Solid without the ground, and the patches that should stay clear of it."""
    trodden, names = {piece.name for piece in touches.footfalls}, {each.name for each in solid.obstacles}
    kept = [each for each in solid.obstacles if each.name not in trodden]
    for name in sorted(trodden & names):
        for piece in solid.pieces(name):
            falls = touches.footfalls.get(piece)
            rest = slice(None) if falls is None else ~_is_ground(piece, falls, flesh.scale)
            kept.append(Obstacle(name, piece.triangles[rest]))
    if solid.placements is None:
        way = box_of(flesh.boxes.reshape(-1, 3))
        kept = [
            each
            for each in kept
            if len(each.triangles) and box_gaps(box_of(each.triangles.reshape(-1, 3)), way) < reach
        ]
    touched = {name: hands.any(0) for name, hands in touches.handled.items() if name in names}
    yield (
        solid.keeping([each for each in kept if each.name not in touched]),
        np.ones(len(flesh.patches.arms), bool),
    )
    for name, hands in touched.items():  # the rest of the body must still clear a table that a hand is on
        free = ~np.isin(flesh.patches.arms, np.arange(HANDS)[hands])
        yield solid.keeping([each for each in kept if each.name == name]), free


def _is_ground(piece: Piece, footfalls: Floats, scale: float) -> Mask:
    """Tell the ground, with its risers and underside, from walls and furniture that are joined to it."""
    boxes = box_of(piece.triangles)
    levels = np.full(len(boxes), footfalls[:, 2].min())
    for point in footfalls[footfalls[:, 2] > levels[0] + 0.01 * scale]:
        is_near = box_gaps(boxes[..., :2], np.array([point[:2], point[:2]])) < _STRIDE * scale
        levels[is_near] = np.maximum(levels[is_near], point[2])
    sides = piece.triangles[:, 1:] - piece.triangles[:, :1]
    is_level = np.abs(unit(cross(sides[:, 0], sides[:, 1]))[:, 2]) > 0.7
    return np.where(is_level, boxes[:, 0, 2], boxes[:, 1, 2]) < levels + _STEP * scale


def _least(flesh: Flesh, solid: Solid, chosen: Mask, limit: float) -> Finding | None:
    """Look at the patches in the order of how near they could be, until none can be nearer."""
    if not len(frames := solid.within(limit)) or not chosen.any():
        return None
    radii = flesh.patches.radii[frames]
    near = solid.nearest(frames, flesh.patches.centres[frames], radii + limit)
    bounds = np.where(chosen & (near.triangles >= 0), np.maximum(near.distances - radii, 0), np.inf).ravel()
    order, best = np.argsort(bounds, kind="stable"), None
    for first in range(0, len(order), _PATCHES_AT_ONCE):
        batch = order[first : first + _PATCHES_AT_ONCE]
        if not len(batch := batch[bounds[batch] < limit]):
            break
        rows, edges = segments_of(flesh, frames[batch // len(chosen)], batch % len(chosen))
        ends = solid.local(rows, flesh.points[rows[:, None], edges])
        distances, triangles, _ = solid.world.nearest(ends[:, 0], ends[:, 1], limit)
        if triangles[least := distances.argmin()] >= 0:
            best = Finding(
                limit := float(distances[least]), int(rows[least]), solid.world.owner(triangles[least])
            )
    return best
