"""A Figure: the capsules of a Clip's body, and the wires of what it holds, as one set of segments."""

import numpy as np
from scipy.ndimage import binary_closing, minimum_filter1d

from ..arrays import Floats, Ints, Mask
from ..body.body import ARM_PARTS, LEG_PARTS
from ..body.self_collision import self_collision_pairs
from ..body.shell import Part
from ..geometry.rigid import all_placed
from ..geometry.rotations import norm
from ..geometry.sampling import spread_out
from ..geometry.scenery import Scenery
from ..geometry.stage import Stage
from .clip import Clip

TRUNK, HIPS = Part("spine"), Part("hips")
# In an adult's metres, and seconds.
_WIRE = 0.004
_PLANTED_SPEED, _ON_THE_GROUND, _DEEPEST_SINKING = 0.3, 0.03, 0.12
_FOOT_POINTS = 14


def limb_of(part: Part) -> Part:
    """Name the limb that has to move a part."""
    if part.kind in (*ARM_PARTS, "shoulder"):
        return Part("arm", part.side)
    if part.kind in LEG_PARTS:
        return Part("leg", part.side)
    return HIPS if part.kind == "pelvis" else TRUNK


class Figure:
    """C segments.

    Attributes:
        joints: (C,) that carry them.
        loads: (C,) of `Clip.loads`, or -1 for the body's own.
        radii: (C,) that enclose the skin.
        cores: (C,) radii that are typical of it.
        pairs: (P, 2) segments that must stay apart. The first is the one to give way.
        pair_distances: (P,) at which their skins touch.
    """

    def __init__(self, clip: Clip) -> None:
        self.body = body = clip.body
        capsules, self._wires = body.capsules, [load.prop.coarse for load in clip.loads]
        counts = [len(each) for each in self._wires]
        self.loads = np.repeat(np.arange(-1, len(counts)), [len(capsules.radii), *counts])
        self.joints = np.r_[capsules.joints, np.repeat([each.joint for each in clip.loads], counts)].astype(
            int
        )
        wires = np.full(sum(counts), _WIRE * body.scale)
        self.radii, self.cores = np.r_[capsules.radii, wires], np.r_[capsules.core_radii, wires]
        self.is_flesh = np.r_[~capsules.gear, np.zeros(len(wires), bool)]
        self.parts = [body.parts[joint] for joint in self.joints]
        self.kinds = np.array([part.kind for part in self.parts])
        self.sides = np.array([part.side for part in self.parts])
        self._names = [f'"{load.prop.name}"' for load in clip.loads]

        pairs, distances = self_collision_pairs(body, body.skeleton.rest_pose())
        is_leg, is_load = np.isin(self.kinds, LEG_PARTS) & self.is_flesh, self.loads >= 0
        is_thigh = self.kinds == "thigh"
        others = np.outer(is_leg & (self.sides == 0), is_leg & (self.sides == 1)) & ~np.outer(
            is_thigh, is_thigh
        )
        is_arm = np.isin(self.kinds, ARM_PARTS)
        others |= np.outer(is_load, self.is_flesh & ~is_arm)
        others |= np.outer(is_load, self.is_flesh & (self.kinds == "upper arm"))
        more = np.argwhere(others)
        self.pairs = np.vstack([pairs, more])
        self.pair_distances = np.r_[distances, (0.6 * self.cores + 0.4 * self.radii)[more].sum(1)]

    def name(self, segment: int) -> str:
        load = self.loads[segment]
        return self._names[load] if load >= 0 else self.body.name_capsule(segment)

    def of_limb(self, limb: Part) -> Mask:
        return np.array([limb_of(part) == limb for part in self.parts])

    def ends(self, clip: Clip, rows: Ints | slice) -> Floats:
        """Return (T, C, 2, 3) ends in some rows of the Clip, or of a changed one."""
        wires = (
            all_placed(clip.placements(load, rows), each)
            for load, each in zip(clip.loads, self._wires, strict=True)
        )
        return np.concatenate([self.body.capsule_ends(clip.poses[rows]), *wires], axis=1)

    def present(self, clip: Clip, rows: Ints | slice) -> Mask:
        """Tell which (T, C) segments are there. A load is only while it is held."""
        held = [load.held[rows] for load in clip.loads]
        return np.column_stack([*held, np.ones(len(clip), bool)[rows]])[:, self.loads]


def planted_feet(clip: Clip, stage: Stage) -> tuple[Mask, Floats]:
    """Return when each foot bears weight, (T, 2), and the (T, 2) height of the ground under it."""
    body, heights, speeds, rests, soles = clip.body, [], [], [], []
    for leg in body.anatomy.legs:
        own = body.points_on(leg.end, gear=False)
        ankles = clip.poses.carry(body.skeleton, leg.end, leg.end_position)[:, None]
        skin = (
            body.skin.posed(body.skeleton, clip.poses, own[spread_out(body.skin.points[own], _FOOT_POINTS)])
            if len(own)
            else ankles
        )
        points = np.concatenate([ankles, skin], axis=1)
        heights.append(points[..., 2].min(1))
        speeds.append(norm(np.gradient(points, axis=0)).min(1) * clip.hertz / body.scale)
        lowest = points[np.arange(len(clip)), points[..., 2].argmin(1)]
        soles.append(lowest)
        reach = np.full((len(clip), 1), 0.08 * body.scale)
        rests.append(
            stage.sweep(clip.times, np.stack([lowest] * 2, 1)[:, None], reach, 1.0, False).movers[:, 0] >= 0
        )
    height, speed = np.transpose(heights), np.transpose(speeds)
    above = (height - height.min(1, keepdims=True)) / body.scale
    planted = (speed < _PLANTED_SPEED) & ((above < 3 * _ON_THE_GROUND) | np.transpose(rests))
    # In a cycle on the spot, or on something that moves, the foot that bears weight is just the lower one.
    floor = minimum_filter1d(height.min(1), clip.rows(1.0), mode="nearest")[:, None]
    is_low = (above < 0.3 * _ON_THE_GROUND) & (height < floor + _ON_THE_GROUND * body.scale)
    planted |= is_low & ~planted.any(1, keepdims=True)
    gap = clip.rows(0.08)
    planted = binary_closing(np.pad(planted, ((gap, gap), (0, 0)), "edge"), np.ones((gap, 1)))[gap:-gap]
    grounds = [
        np.interp(clip.times, clip.times[own], each[own]) if own.any() else np.full(len(clip), each.min())
        for own, each in zip(planted.T, height.T, strict=True)
    ]
    return planted, _raised_to_the_floor(
        np.transpose(grounds), stage, np.stack(soles, 1)[planted], body.scale
    )


def _raised_to_the_floor(grounds: Floats, stage: Stage, soles: Floats, scale: float) -> Floats:
    """A captured clip can be too low. Its floor is what most of (N, 3) planted soles are on or in."""
    if not len(soles):
        return grounds
    surfaces = Scenery(stage.world, scale).ground(soles / scale, _DEEPEST_SINKING, 0.0)
    floor = scale * float(np.median(surfaces.points[:, 2]))
    return np.where(floor - grounds < _DEEPEST_SINKING * scale, np.maximum(grounds, floor), grounds)
