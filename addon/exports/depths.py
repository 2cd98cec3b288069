"""How deep a body goes into the surfaces that its skin crosses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.geometry.rays import first_hits
from ...planning_core.geometry.rotations import norm, unit
from .solids import Flesh, Piece, Solid

GRAZE = 1e-4  # metres; the least depth of anything that crosses a surface
_MOST_LAYERS = 32
_RAYS = unit(np.array([(0.13, 0.21, 0.97), (-0.83, 0.47, 0.11), (0.59, -0.79, -0.07)]))
_ALONG = np.linspace(0, 1, 14)[1:-1, None]


class Finding(NamedTuple):
    distance: float  # metres, negative inside
    row: int
    obstacle: str


def segments_of(flesh: Flesh, rows: Ints, patches: Ints) -> tuple[Ints, Ints]:
    """Return the (N,) frames and (N, 2) vertices of the edges of some patches, each on its own frame."""
    groups = [flesh.patches.edges[each] for each in patches.tolist()]
    return np.repeat(rows, [len(each) for each in groups]), np.vstack([flesh.edges[:0], *groups])


def penetrations(flesh: Flesh, solid: Solid) -> Iterator[Finding]:
    """Yield the worst moment for each piece that the skin crosses."""
    if not len(rows := solid.within(GRAZE)):
        return
    near = solid.nearest(rows, flesh.patches.centres[rows], flesh.patches.radii[rows])
    places, patches = np.nonzero(near.triangles >= 0)
    rows, edges = segments_of(flesh, rows[places], patches)
    ends = solid.local(rows, flesh.points[rows[:, None], edges])
    triangles = solid.world.crossings(ends[:, 0], ends[:, 1]).triangles
    crossing = np.flatnonzero(triangles >= 0)
    for piece, own in solid.by_piece(triangles[crossing]).items():
        chosen = crossing[own]
        is_solid = piece.is_closed and not _is_room(flesh, solid, piece)
        where, points = (_inside if is_solid else _beyond)(flesh, solid, piece, rows[chosen], edges[chosen])
        if is_solid:  # a thin board or a corner may hold no vertex at all
            through = chosen[~_holds(piece, ends[chosen].reshape(-1, 3)).reshape(-1, 2).any(1)]
            between = (ends[through, :1] * (1 - _ALONG) + ends[through, 1:] * _ALONG).reshape(-1, 3)
            held = _holds(piece, between)
            where = np.r_[where, np.repeat(rows[through], len(_ALONG))[held]]
            points = np.vstack([points, between[held]])
        depths = np.r_[GRAZE, piece.world.nearest(points, points, np.inf).distances]
        yield Finding(-float(depths.max()), int(np.r_[rows[chosen[0]], where][depths.argmax()]), piece.name)


def _is_room(flesh: Flesh, solid: Solid, piece: Piece) -> bool:
    """Tell whether a closed surface is one that the body lives in."""
    if (np.ptp(piece.box, axis=0) < np.ptp(flesh.boxes, axis=1).min(0)).any() or len(solid.rows) < len(
        flesh.points
    ):
        return False
    return bool(_holds(piece, solid.local(solid.rows, flesh.boxes[solid.rows].mean(1))).all())


def _inside(flesh: Flesh, solid: Solid, piece: Piece, rows: Ints, _: Ints) -> tuple[Ints, Floats]:
    """Return the frames and places of the vertices in a closed piece, on the frames of its crossings."""
    rows = np.unique(rows)
    points = solid.local(rows, flesh.points[rows])
    held = _holds(piece, points.reshape(-1, 3)).reshape(points.shape[:2])
    return rows[np.nonzero(held)[0]], points[held]


def _beyond(flesh: Flesh, solid: Solid, piece: Piece, rows: Ints, edges: Ints) -> tuple[Ints, Floats]:
    """The same for an open piece: spread from the crossings over all that it parts from the body's middle."""
    seen, parted = np.zeros((2, *flesh.points.shape[:2]), bool)
    front, middles = seen.copy(), flesh.points[:, :: len(flesh.joints) // 200 + 1].mean(1)
    front[rows[:, None], edges] = True
    while front.any():
        seen |= front
        where, vertices = np.nonzero(front)
        starts, ends = solid.local(where, flesh.points[where, vertices]), solid.local(where, middles[where])
        is_parted = _layers(piece, starts, ends) % 2 == 1
        parted[where[is_parted], vertices[is_parted]] = True
        links = flesh.neighbours[vertices[is_parted]].tocoo()
        front[:] = False
        front[where[is_parted][links.row], links.col] = True
        front &= ~seen
    where = np.nonzero(parted)[0]
    return where, solid.local(where, flesh.points[parted])


def _holds(piece: Piece, points: Floats) -> Mask:
    """Tell which points are in a closed piece. Rays vote, since faces that coincide count as one."""
    chosen = np.arange(len(points))
    for axis in np.argsort(np.ptp(piece.box, axis=0)):
        values = points[chosen, axis]
        chosen = chosen[(values > piece.box[0, axis]) & (values < piece.box[1, axis])]
    votes, span = np.zeros(len(points), int), 2 * norm(piece.box[1] - piece.box[0])
    for ray in _RAYS:
        layers = _layers(piece, points[chosen], points[chosen] + span * ray)
        votes[chosen] += layers % 2
        votes[chosen[layers == 0]] = 0  # there is a way out
        chosen = chosen[layers > 0]
    return votes >= 2


def _layers(piece: Piece, starts: Floats, ends: Floats) -> Ints:
    """Count the faces that each segment passes through."""
    counts, going, segments = np.zeros(len(starts), int), np.arange(len(starts)), np.hstack([starts, ends])
    for _ in range(_MOST_LAYERS):
        if not len(going):
            break
        hits, fractions = np.empty(len(going), np.int64), np.empty(len(going))
        first_hits(piece.world.tree, segments, hits, fractions)
        going, segments, fractions = going[hits >= 0], segments[hits >= 0], fractions[hits >= 0]
        counts[going] += 1
        spans = segments[:, 3:] - segments[:, :3]
        segments[:, :3] += fractions[:, None] * spans + 1e-6 * unit(spans)
    return counts
