"""Seat a gripper on the sites of a prop, which gives its set of grasps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.self_collision import axis_distances
from ..geometry.rigid import all_placed, rigid, shifted, turns_between
from ..geometry.rotations import FORWARD, LEFT, UP, from_vectors, inner, norm, swing_between
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..progress import Progress, Steps, finish
from .marks import GraspMark
from .prop import Prop
from .sites import HANDLE, KINDS, PALM, PINCH, POWER, Sites, grip_sites, joined, palm_sites

# In the lengths of a hand.
_PLAY, _LEAST_PLAY, _SEAT_GAP, _LEAST_BITE, _TOOL_BITE = 0.13, 0.05, 0.004, 0.035, 0.16
_LARGE, _BETWEEN_HANDS = 1.25, 0.035  # the first is a radius
_TILT = np.radians(27.0)
_SAME_GRASP = np.radians(35.0)


class Shape(NamedTuple):
    """An open gripper, in a site's frame and the World's metres."""

    aperture: float
    depth: float  # from between the tips back to the palm
    hand: Floats  # (4, 4) the gripper's own frame
    points: Floats  # (V, 3) of its skin
    ends: Floats  # (K, 2, 3) of capsules that lie just inside its skin
    radii: Floats  # (K,)
    closings: Floats  # as in `Tracks.fingers`
    opposed: float


class Gripper(NamedTuple):
    length: float
    jaws: list[Shape]  # to pinch, ever wider; empty without a thumb
    wraps: list[Shape]  # likewise, to close round something
    flat: Shape
    is_tool: bool  # then it holds whatever it touches

    @property
    def shapes(self) -> list[Shape]:
        return [*self.jaws, *self.wraps, self.flat]

    @property
    def widest(self) -> float:
        return self.jaws[-1].aperture - _LEAST_PLAY * self.length if self.jaws else 0.55 * self.length


@dataclass(frozen=True, eq=False)
class GraspSet:
    """G ways for one gripper to hold a prop, in the prop's frame."""

    gripper: Gripper
    kinds: Ints
    contacts: Floats  # (G, 3) the middle of the grip
    frames: Floats  # (G, 4, 4) of the seated Shape; X is the approach
    shapes: Ints  # (G,) of `Gripper.shapes`
    leads: Floats  # (G,) how far the gripper backs off until it is clear of the prop
    costs: Floats  # (G,)
    pins: Ints  # (G,) the mark that pins each, or -1

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: Ints | Mask) -> "GraspSet":
        return GraspSet(self.gripper, *(column[rows] for column in list(vars(self).values())[1:]))

    def joined(self, other: "GraspSet") -> "GraspSet":
        columns = zip(list(vars(self).values())[1:], list(vars(other).values())[1:], strict=True)
        return GraspSet(other.gripper, *map(np.concatenate, columns))

    def kind_of(self, row: int) -> str:
        return "tool" if self.gripper.is_tool else KINDS[self.kinds[row]]

    def shape_of(self, row: int) -> Shape:
        return self.gripper.shapes[self.shapes[row]]

    def hands(self, rows: Ints | int) -> Floats:
        """Return (..., 4, 4) frames of the gripper itself."""
        return self.frames[rows] @ np.array([each.hand for each in self.gripper.shapes])[self.shapes[rows]]

    def capsules(self, rows: Ints, placements: Floats, back: Floats | float = 0.0) -> Floats:
        """Return (N, K, 2, 3) capsules of open grippers on a placed prop, drawn back by some lengths."""
        ends = np.array([each.ends for each in self.gripper.shapes])[self.shapes[rows]]
        frames = placements @ self.frames[rows]
        origins = frames[:, :3, 3] - np.reshape(back, (-1, 1)) * frames[:, :3, 0]
        flat = ends.reshape(len(rows), 2 * ends.shape[1], 3) @ frames[:, :3, :3].swapaxes(1, 2)
        return (flat + origins[:, None]).reshape(ends.shape)

    def gaps(
        self, world: World, rows: Ints, placements: Floats, limit: float, back: Floats | float = 0.0
    ) -> Floats:
        """Return (N,) distances, up to a limit, between the open gripper and a world."""
        ends, radii = self.capsules(rows, placements, back), self.gripper.flat.radii
        middles = ends[:, :, 0].mean(1)
        reach = 0.8 * self.gripper.length + limit
        near = np.flatnonzero(world.nearest(middles, middles, reach).triangles >= 0)
        found = Scenery(world, 1.0).nearest(ends[near, :, 0], ends[near, :, 1], radii + limit)
        gaps = np.full(len(rows), limit)
        gaps[near] = (found.distances - radii).min(1)
        return gaps

    def touch(self, rows: Ints, others: "GraspSet", other: int) -> Mask:
        """Tell which open grippers come near one of another set, as either comes to the prop or leaves it."""
        eye, theirs, result = np.eye(4), np.array([other]), np.zeros(len(rows), bool)
        apart = (
            self.gripper.flat.radii[:, None]
            + others.gripper.flat.radii
            + _BETWEEN_HANDS * self.gripper.length
        )
        for own, its in ((0.0, 0.0), (0.6, 0.0), (0.0, 0.6)):
            first = self.capsules(rows[~result], eye, own * self.leads[rows[~result]])[:, :, None]
            second = others.capsules(theirs, eye, its * others.leads[other])[:, None]
            pairs = (each.reshape(-1, 2, 3) for each in np.broadcast_arrays(first, second))
            result[~result] = (axis_distances(*pairs).reshape(-1, *apart.shape) < apart).any((1, 2))
        return result

    def grazes(self, world: World, rows: Ints, placement: Floats, back: Floats | float = 0.0) -> Mask:
        """Tell where the open gripper's very skin meets a world. Its capsules are blunter."""
        frames, result = placement @ self.frames[rows], np.zeros(len(rows), bool)
        frames = shifted(frames, -np.reshape(back, (-1, 1)) * frames[:, :3, 0])
        for index in np.unique(self.shapes[rows]):
            own, skin = self.shapes[rows] == index, self.gripper.shapes[index].points
            points = all_placed(frames[own], np.vstack([skin.mean(0), skin]))
            result[own] = (
                Scenery(world, 1.0)
                .cast(points[:, :1], points[:, :1] + 1.008 * (points[:, 1:] - points[:, :1]))
                .found.any(1)
            )
        return result


def find_grasps(prop: Prop, grippers: Sequence[Gripper], marks: Sequence[GraspMark] = ()) -> list[GraspSet]:
    """Return a set for each of some grippers of one size, such as a pair of hands."""
    return finish(finding_grasps(prop, grippers, marks, Progress("Finding grasps", 0.0)))


def finding_grasps(
    prop: Prop, grippers: Sequence[Gripper], marks: Sequence[GraspMark], progress: Progress
) -> Steps[list[GraspSet]]:
    """Likewise, a gripper a step."""
    first, part = grippers[0], prop.handle or prop
    sites = joined(
        grip_sites(part, first.length, min(each.widest for each in grippers)),
        palm_sites(part, first.length, paired=not first.is_tool and part is prop),
    )
    if not first.jaws:  # it has only one way to take a site
        sites = sites.chosen(np.flatnonzero(sites.kinds >= PINCH))
    sets = []
    for gripper in grippers:
        yield progress
        tilted, tilts = _tilted(
            joined(sites, _between_the_fingers(prop, gripper, sites)),
            gripper,
            part.radius > _LARGE * gripper.length,
        )
        grasps = _seated(prop, gripper, tilted, 0.25 * tilts)
        by_the_tips = _pinched_by_the_tips(prop, grasps, False).joined(
            _pinched_by_the_tips(prop, grasps, True)
        )
        sets.append(_marked(prop, grasps.joined(by_the_tips), marks))
    yield progress
    return sets


def _tilted(sites: Sites, gripper: Gripper, is_large: bool) -> tuple[Sites, Mask]:
    """Add diagonal grips. A bar lies slanted across the palm, and a pinch swings about its pads."""
    if gripper.is_tool:
        return sites, np.zeros(len(sites.kinds), bool)
    gripped = sites.chosen(np.flatnonzero(sites.kinds != PALM))
    palm = (gripper.wraps or [gripper.flat])[len(gripper.wraps) // 2].hand[:3, 2]
    axes = np.where((gripped.kinds == PINCH)[:, None] & bool(gripper.jaws), UP, palm)
    turned = [
        gripped._replace(frames=gripped.frames @ rigid(from_vectors(angle * axes), np.zeros(3)))
        for angle in (-_TILT, _TILT)
    ]
    # A rim is also taken aslant, and so is the edge of a board, which cannot be turned to suit the wrist.
    thin = gripped.chosen(np.flatnonzero(gripped.widths < (0.3 if is_large else 0.05) * gripper.length))
    for angle in (-_TILT, _TILT):
        frames = thin.frames @ rigid(from_vectors(angle * LEFT), np.zeros(3))
        turned.append(thin._replace(frames=frames, widths=thin.widths + 0.08 * gripper.length))
    result = joined(sites, *turned)
    return result, np.arange(len(result.kinds)) >= len(sites.kinds)


def _seated(prop: Prop, gripper: Gripper, sites: Sites, costs: Floats) -> GraspSet:
    """Bring the open gripper in along each approach, until it is home or its skin touches."""
    size, shapes, surface = gripper.length, gripper.shapes, Scenery(prop.surface, 1.0)
    is_flat = (sites.kinds == PALM) | (not gripper.jaws)
    wanted = np.where(sites.kinds == PINCH, sites.widths, np.maximum(sites.widths, 0.2 * size)) + _PLAY * size
    pinching, wrapping = (
        np.searchsorted([each.aperture for each in some[:-1]], wanted)
        for some in (gripper.jaws, gripper.wraps)
    )
    chosen = np.where(sites.kinds == PINCH, pinching, len(gripper.jaws) + wrapping)
    chosen[is_flat] = len(shapes) - 1
    home = np.array([each.depth for each in shapes])[chosen] - sites.fronts
    home = np.where((sites.kinds == PINCH) & ~is_flat, np.minimum(home, 0.03 * size), home)
    home = np.where(is_flat, gripper.is_tool * _TOOL_BITE * size + 0.05 * size - sites.fronts, home)

    advances, approaches = home.copy(), sites.frames[:, :3, 0]
    for index in np.unique(chosen):
        rows = np.flatnonzero(chosen == index)
        points = all_placed(
            shifted(sites.frames[rows], home[rows, None] * approaches[rows]), shapes[index].points
        )
        hits = surface.cast(points - 0.9 * size * approaches[rows, None], points)
        advances[rows] -= norm(hits.points - points).max(1) + _SEAT_GAP * size * hits.found.any(1)
    bites = advances + sites.fronts
    wraps = (sites.kinds <= HANDLE) & ~is_flat
    kept = np.where(is_flat, bites > -0.25 * size, bites > np.minimum(_LEAST_BITE * size, 0.9 * sites.fronts))
    kept &= ~wraps | (advances > np.maximum(0.04 * size, home - 0.16 * size))
    # People fill their hand with a thing where they can, and take it round its middle.
    costs = costs + np.where(
        wraps, 2.5 * (home - advances) / size, ~is_flat * (0.5 + 5 * (0.13 - bites / size).clip(0))
    )
    grasps = GraspSet(
        gripper,
        sites.kinds,
        sites.frames[:, :3, 3],
        shifted(sites.frames, advances[:, None] * approaches),
        chosen,
        np.maximum(bites, 0) + 0.13 * size,
        costs
        + 1.2 * np.minimum(norm(sites.frames[:, :3, 3] - prop.centre) / size + (sites.kinds == PALM), 1),
        np.full(len(chosen), -1),
    )[kept]
    # A thin part can pass between the points of the skin.
    rows = np.arange(len(grasps))
    clear = grasps.gaps(prop.surface, rows, np.eye(4), 0.01 * size) > -0.02 * size
    return grasps[
        clear & (grasps.gaps(prop.surface, rows, np.eye(4), 0.01 * size, grasps.leads / 2) > -0.02 * size)
    ]


def _pinched_by_the_tips(prop: Prop, grasps: GraspSet, levels: bool) -> GraspSet:
    """Return pinches of a thin prop, drawn back until the fingers end short of its far side and any table.

    With `levels`, only those of a very thin one, with the hand tipped until the thumb gets as far.
    """
    size, approaches, shapes = grasps.gripper.length, grasps.frames[:, :3, 0], grasps.gripper.shapes
    tippings = np.array([_levelling(each) if levels else np.eye(4) for each in shapes])
    tips = np.array(
        [all_placed(tipping, each.points)[:, 0].max() for tipping, each in zip(tippings, shapes, strict=True)]
    )
    spans = prop.outline @ approaches.T - inner(grasps.frames[:, :3, 3], approaches)
    depths = np.ptp(spans, axis=0)
    backs = tips[grasps.shapes] - spans.max(0) + np.maximum(0.2 * depths, (0.007 if levels else 0.012) * size)
    kept = (grasps.kinds == PINCH) & (backs > 0) & (0.005 * size < depths)
    kept &= depths < (0.06 if levels else 0.25) * size
    frames = shifted(grasps.frames, -backs[:, None] * approaches) @ tippings[grasps.shapes]
    costs = grasps.costs + 0.4 + 0.6 * (depths < 0.04 * size) * (not levels)
    return replace(grasps, frames=frames, costs=costs)[kept & bool(grasps.gripper.jaws)]


def _levelling(shape: Shape) -> Floats:
    """Return the (4, 4) move that puts the thumb's tip and the longest finger's evenly to either side."""
    halves = shape.points[shape.points[:, 2] < 0], shape.points[shape.points[:, 2] > 0]
    if not shape.opposed or not all(map(len, halves)):
        return np.eye(4)
    thumb, finger = (each[each[:, 0].argmax()] for each in halves)
    turn = from_vectors(swing_between(finger - thumb, UP))
    return rigid(turn, -turn @ (0.5 * (thumb + finger)) * [0, 1, 1])


def _between_the_fingers(prop: Prop, gripper: Gripper, sites: Sites) -> Sites:
    """Return the palms' sites on narrow faces, moved across until the hand ends short of the edge."""
    palms, size = sites.chosen(np.flatnonzero((sites.kinds == PALM) & (not gripper.is_tool))), gripper.length
    angles, corners = np.arange(16) * np.pi / 8, prop.outline
    across = np.column_stack([0 * angles, np.sin(angles), np.cos(angles)])[np.r_[0:4, 13:16]]  # fingers first
    ways = across @ palms.frames[:, :3, :3].swapaxes(1, 2)
    spans = ways @ corners.T - inner(ways, palms.frames[:, None, :3, 3])[..., None]
    rows, best = np.arange(len(ways)), np.ptp(spans, axis=2).argmin(1)
    widths, tips = np.ptp(spans[rows, best], axis=1), (gripper.flat.points @ across.T).max(0)[best]
    backs = tips - spans[rows, best].max(1) + np.clip(0.15 * widths, 0.02 * size, 0.06 * size)
    moved = palms._replace(frames=shifted(palms.frames, -backs[:, None] * ways[rows, best]))
    return moved.chosen(np.flatnonzero((backs > 0.03 * size) & (widths > 0.08 * size)))


def _marked(prop: Prop, grasps: GraspSet, marks: Sequence[GraspMark]) -> GraspSet:
    for number, mark in enumerate(marks):
        if mark.use == "pinned":
            grasps = replace(grasps, pins=np.where(_are_meant(grasps, mark), number, grasps.pins))
        if mark.axes is not None and mark.use != "forbidden":
            added = grasps_at(prop, grasps.gripper, mark)
            grasps = grasps.joined(
                replace(added, pins=np.full(len(added), number if mark.use == "pinned" else -1))
            )
    for mark in marks:
        grasps = grasps[~_are_meant(grasps, mark)] if mark.use == "forbidden" else grasps
    return grasps


def _are_meant(grasps: GraspSet, mark: GraspMark) -> Mask:
    inside = norm(grasps.contacts - mark.centre) <= mark.radius
    if mark.axes is not None:
        inside &= norm(turns_between(grasps.frames, rigid(mark.axes, mark.centre))) < _SAME_GRASP
    return inside


def grasps_at(prop: Prop, gripper: Gripper, mark: GraspMark) -> GraspSet:
    """Seat a gripper as a mark with axes says: to wrap or pinch, or flat if the prop is too wide there."""
    assert mark.axes is not None
    frame, size = rigid(mark.axes, mark.centre), gripper.length
    ways = np.array([-0.8 * size * FORWARD, 0.55 * gripper.widest * UP, -0.55 * gripper.widest * UP])
    shape = Scenery(prop.surface, 1.0)
    lead = shape.cast(*all_placed(frame, np.array([ways[0], -ways[0]])))
    front = -float((lead.points - mark.centre) @ mark.axes[:, 0]) if lead.found else 0.1 * size
    # A marker on the surface, or before it, means a grip just behind that.
    frame, front = shifted(frame, mark.axes[:, 0] * max(0.1 * size - front, 0)), max(front, 0.1 * size)
    hits = shape.cast(all_placed(frame, ways[1:]), all_placed(frame, -ways[1:]))
    high, low = (hits.points - mark.centre) @ mark.axes[:, 2]
    is_gripped = bool(hits.found.all() and high >= low)
    if is_gripped:
        frame, kinds = shifted(frame, mark.axes[:, 2] * 0.5 * (high + low)), np.tile([POWER, PINCH], 3)
    else:
        frame, front, kinds = shifted(frame, -front * mark.axes[:, 0]), 0.0, np.array([PALM])
    widths = is_gripped * (high - low + size * np.repeat([0, 0.1, 0.2], 2)[: len(kinds)])
    sites = Sites(np.tile(frame, (len(kinds), 1, 1)), kinds, widths, np.full(len(kinds), front))
    return _seated(prop, gripper, sites, np.full(len(kinds), -1.5))
