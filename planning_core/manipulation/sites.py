"""Find the places on any mesh where a gripper of some size could take hold. Winding is not trusted.

A site's frame has X along the approach, and Z across the grip from the thumb to the fingers.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.rigid import rigid, shifted
from ..geometry.rotations import about, basis, basis_along, cross, inner, norm, reject, unit
from ..geometry.sampling import spread_out
from ..geometry.scenery import Scenery
from .prop import Prop

# A palm holds only against another one, or on a robot's tool.
KINDS = ("power", "handle", "pinch", "two-handed")
POWER, HANDLE, PINCH, PALM = range(4)

_SAMPLES, _APPROACHES, _ROLLS = 900, 12, 8
_FEWEST_SITES, _MOST_SITES, _MOST_PALM_PAIRS = 50, 220, 14
_OPPOSED = np.cos(np.radians(32.0))  # friction holds between faces that are this near to parallel
# In the lengths of a hand.
_DEEPEST, _SHALLOW, _BAR, _WIDEST_PAIR = 0.3, 0.05, 0.24, 4.6


class Sites(NamedTuple):
    """K sites, in the prop's frame."""

    frames: Floats  # (K, 4, 4) at the middle of the grip; on the surface for a palm
    kinds: Ints
    widths: Floats  # between thumb and fingers
    fronts: Floats  # from the middle back to where the approach meets the surface

    def chosen(self, rows: Ints) -> "Sites":
        return Sites(*(column[rows] for column in self))


def joined(*parts: Sites) -> Sites:
    return Sites(*map(np.concatenate, zip(*parts, strict=True)))


def site_frames(approaches: Floats, closings: Floats, centres: Floats) -> Floats:
    return rigid(basis(approaches, cross(closings, approaches)), centres)


def _surface_samples(prop: Prop) -> tuple[Floats, Floats]:
    """Return points, and normals to either side. Small faces get more than their share, for handles."""
    rng, weights = np.random.default_rng(0), prop.areas / prop.areas.sum()
    weights = 0.6 * weights + 0.4 * np.sqrt(weights) / np.sqrt(weights).sum()
    triangles = prop.triangles[rng.choice(len(weights), _SAMPLES, p=weights)]
    points = np.einsum("nc,nci->ni", rng.dirichlet(np.ones(3), _SAMPLES), triangles)
    normals = unit(cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
    return np.tile(points, (2, 1)), np.vstack([normals, -normals])


def grip_sites(prop: Prop, hand: float, widest: float) -> Sites:
    """Return the sites between opposed faces that are at most `widest` apart, for a hand of some length."""
    shape, (points, normals) = Scenery(prop.surface, 1.0), _surface_samples(prop)
    outside = ~shape.cast(points + 1e-3 * hand * normals, points + 0.1 * hand * normals).found
    outside &= ~_is_solid(shape, points + 2e-3 * hand * normals, normals, prop.radius)
    points, normals = points[outside], normals[outside]
    # The farthest face within the span grips a whole mug, and a nearer one its rim or its handle.
    spans = np.repeat([1.02, 0.5, 0.15], len(points))[:, None] * widest
    points, normals = np.tile(points, (3, 1)), np.tile(normals, (3, 1))
    far = shape.cast(points - spans * normals, points + 1e-3 * hand * normals)
    kept = far.found & (inner(far.normals, normals) < -_OPPOSED) & (norm(far.points - points) < widest)
    kept &= ~shape.cast(far.points - 1e-3 * hand * normals, far.points - 0.1 * hand * normals).found
    kept &= ~_is_solid(shape, far.points - 2e-3 * hand * normals, normals, prop.radius)
    centres, widths = 0.5 * (points + far.points)[kept], norm(points - far.points)[kept]
    closings = unit(normals - far.normals)[kept]

    first = basis_along(closings)[:, :, 1:]
    angles = 2 * np.pi * np.arange(_APPROACHES) / _APPROACHES
    approaches = (first @ [np.cos(angles), np.sin(angles)]).swapaxes(1, 2).reshape(-1, 3)
    centres, widths, closings = (np.repeat(each, _APPROACHES, axis=0) for each in (centres, widths, closings))
    # A sheet has no edge for a ray to meet, so it is approached where it ends.
    lead = shape.cast(centres - 0.8 * hand * approaches, centres)
    fronts = np.where(lead.found, norm(lead.points - centres), 0.15 * hand)
    beyond = centres - (fronts + 0.1 * hand)[:, None] * approaches
    kept = (fronts < _DEEPEST * hand) & (fronts > 0.015 * hand) & (lead.found | (widths < 0.01 * hand))
    kept &= shape.clear(beyond, beyond - 0.7 * hand * approaches, 0.06 * hand)
    kept &= ~lead.found | (inner(lead.normals, approaches) < -0.6)
    squared = np.where(lead.found[:, None], unit(reject(-lead.normals, closings)), approaches)
    fronts = fronts * inner(squared, approaches)
    centres, widths, closings, approaches, fronts = (
        each[kept] for each in (centres, widths, closings, squared, fronts)
    )

    # Both ways up are added afterwards, so the sign of the closing direction must not count here.
    axes = (closings[:, :, None] * closings[:, None]).reshape(-1, 9)
    features = np.hstack(
        [(centres - fronts[:, None] * approaches) / (0.13 * hand), 3.5 * approaches, 2 * axes]
    )
    order = np.argsort(norm(centres - prop.centre) + 2 * np.abs(fronts - 0.15 * hand))
    order = order[np.sort(np.unique(np.rint(3 * features[order]), axis=0, return_index=True)[1])]
    features = features[order].astype(np.float32)
    chosen = spread_out(features, _MOST_SITES * (1 + (prop.radius > 1.5 * hand)), 1.0)
    order = order[chosen if len(chosen) >= _FEWEST_SITES else spread_out(features, _FEWEST_SITES, 0.3)]
    centres, widths, closings, approaches, fronts = (
        each[order] for each in (centres, widths, closings, approaches, fronts)
    )
    rear = shape.cast(centres + 0.7 * hand * approaches, centres - fronts[:, None] * approaches)
    depths = fronts + inner(rear.points - centres, approaches)
    is_bar = np.maximum(depths, widths) < _BAR * hand
    # A slanting ray leaves a rim as soon as it would a bar, but the wall goes on behind it, to both sides.
    span = 0.6 * _BAR * hand
    behind = centres + span * (approaches + np.multiply.outer([-0.5, 0, 0.5], cross(approaches, closings)))
    is_bar &= ~shape.cast(behind - span * closings, behind + span * closings).found.all(0)
    wraps = is_bar | (widths > 0.1 * hand)
    sites = Sites(site_frames(approaches, closings, centres), np.where(is_bar, HANDLE, POWER), widths, fronts)
    pinches = sites._replace(kinds=np.full(len(widths), PINCH))
    # A flat thing is also taken less deeply, or the fingers would meet what it lies on.
    flat = pinches.chosen(np.flatnonzero((depths < 0.45 * hand) & (fronts > 1.4 * _SHALLOW * hand)))
    frames = shifted(flat.frames, (_SHALLOW * hand - flat.fronts)[:, None] * flat.frames[:, :3, 0])
    flat = flat._replace(frames=frames, fronts=np.full(len(frames), _SHALLOW * hand))
    sites = joined(sites.chosen(np.flatnonzero(wraps)), pinches, flat)
    flipped = sites._replace(frames=sites.frames @ rigid(about(np.eye(3)[0], np.pi), np.zeros(3)))
    return joined(sites, flipped)


def _is_solid(shape: Scenery, points: Floats, normals: Floats, radius: float) -> Mask:
    """Tell which points are walled in all round, as a finger inside the material would be."""
    frames = basis_along(normals).swapaxes(1, 2)
    ways = np.concatenate([frames, -frames], axis=1)
    return np.asarray(shape.cast(points[:, None], points[:, None] + 2 * radius * ways).found.all(1))


def palm_sites(prop: Prop, hand: float, paired: bool) -> Sites:
    """Return sites for a flat hand or a tool. If `paired`, each has another one across the prop."""
    shape, (points, normals), span = Scenery(prop.surface, 1.0), _surface_samples(prop), 2.1 * prop.radius
    # People take a thing in the middle of its sides.
    ways = normals[spread_out(normals, 26, 0.3)]
    middles = shape.cast(prop.centre + span * ways, prop.centre)
    points = np.vstack([middles.points[middles.found], points])
    normals = np.vstack([middles.normals[middles.found], normals])
    kept = ~shape.cast(points + 1e-3 * hand * normals, points + span * normals).found
    far = shape.cast(points - span * normals, points)
    if paired:
        widths = norm(far.points - points)
        kept &= (
            (inner(far.normals, normals) < -_OPPOSED)
            & (0.42 * hand < widths)
            & (widths < _WIDEST_PAIR * hand)
        )
    levers = norm(reject(points - prop.centre, normals))
    order = np.flatnonzero(kept)[np.argsort(levers[kept], kind="stable")]
    central = order[levers[order] < 0.2 * hand]
    features = np.hstack([points / (0.4 * hand), 2 * normals])
    rest = order[: len(order) // 2 + 1] if paired else order
    order = np.union1d(
        central[spread_out(features[central], _MOST_PALM_PAIRS // 2, 1.0)],
        rest[spread_out(features[rest], _MOST_PALM_PAIRS * (1 if paired else 3), 1.0)],
    )
    points = np.vstack([points[order], far.points[order][: len(order) * paired]])
    normals = np.vstack([normals[order], far.normals[order][: len(order) * paired]])
    order = spread_out(np.hstack([points / (0.1 * hand), 4 * normals]), len(points), 1.0)
    points, normals = points[order], normals[order]
    frames = site_frames(-normals, np.eye(3)[np.abs(normals).argmin(1)], points)
    rolls = rigid(about(np.eye(3)[0], 2 * np.pi * np.arange(_ROLLS) / _ROLLS), np.zeros(3))
    frames = (frames[:, None] @ rolls).reshape(-1, 4, 4)
    return Sites(frames, np.full(len(frames), PALM), np.zeros(len(frames)), np.zeros(len(frames)))
