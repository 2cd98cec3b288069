"""Overlap the end of one motion with the beginning of the next, so that the body does not stop between.

Both pass through the same standing pose. What each changes from that pose is added up, so the hips keep their
speed and a hand sets out during the last step. Where the same foot closes the one walk and opens the other,
its two half steps become one whole. Where it is the other foot, the closing one lands half a step ahead.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.self_collision import axis_distances, self_collision_pairs
from ..body.skeleton import Pose, concatenated
from ..geometry.rotations import UP, inverse, mixed, norm, unit
from ..geometry.world import World
from ..motion import pacing
from ..motion.easing import ease
from ..motion.motion import Motion
from .postures import Joints, Poser, Swing

LONGEST = 2.4  # seconds of each motion that are looked at
# In seconds.
_WITHOUT_STEPS, _OTHER_FOOT, _SAME_FOOT = 0.7, 0.11, 0.3
_WHOLE_SWING = 1.2  # of the longer half
_ONWARDS = 0.3  # the least cosine between two steps that make one stride
# In an adult's metres, and those a second.
_LEVEL, _GIVE, _SLIP = 0.004, 0.012, 0.015


class Overlap(NamedTuple):
    frames: int
    style: str = "plain"  # or "merged", or "spread"


class Joiner:
    """Takes the last poses of one motion, and the first ones of the next, which begin with that last one."""

    def __init__(self, poser: Poser, world: World, tail: Pose, head: Pose) -> None:
        self._poser, self._world, self._tail, self._head = poser, world, tail, head
        self._last = len(tail.positions) - 1
        self._closing = max(poser.swings(tail), key=lambda each: each.land, default=None)
        self._openings = poser.swings(head)
        # Where no step follows, the body settles sooner, so that a short reach can set out during the last.
        self._spare = (self._last - self._closing.land) // 2 if self._closing and not self._openings else 0

    def overlaps(self, most: int) -> Iterator[Overlap]:
        """Yield the overlaps of up to so many frames that are worth trying, the best first."""
        fps, closing, opening = self._poser.fps, self._closing, next(iter(self._openings), None)
        most, frames = (
            min(most, self._last, len(self._head.positions) - 1 + self._spare),
            round(_WITHOUT_STEPS * fps),
        )
        if closing:
            frames = self._last - closing.lift + round(0.2 * fps)
        if closing and opening:
            is_same, goes_on = closing.leg == opening.leg, self._goes_on(closing, opening)
            swing = round(_WHOLE_SWING * max(closing.land - closing.lift, opening.land - opening.lift))
            whole = self._last - closing.lift + opening.land - swing
            if is_same and goes_on:
                yield from (Overlap(each, "merged") for each in (whole, whole - 2) if each <= most)
            pause = round(fps * (_SAME_FOOT if is_same else _OTHER_FOOT))
            frames = min(frames + round(0.3 * fps), self._last - closing.land + opening.lift - pause)
            if not is_same and goes_on and frames <= most:
                yield Overlap(frames, "spread")
        frames = min(frames, most)
        yield from (
            Overlap(each) for each in dict.fromkeys([frames, 3 * frames // 4, frames // 2]) if each > 3
        )

    def _goes_on(self, closing: Swing, opening: Swing) -> bool:
        ways = self._way(self._tail, closing), self._way(self._head, opening)
        return bool(unit(ways[0][:2]) @ unit(ways[1][:2]) > _ONWARDS)

    def _way(self, poses: Pose, swing: Swing) -> Floats:
        ankles = poses.positions[:, self._poser.puppet.legs[swing.leg].end]
        return ankles[swing.land] - ankles[swing.lift]

    def motion(self, overlap: Overlap) -> Motion | None:
        """Return what plays instead of both, or None if that would break the motion standard.

        It begins as the second motion does, and may end a little before or after the first.
        """
        poser, frames = self._poser, overlap.frames
        onward = self._onward(frames) if overlap.style == "spread" else None
        if overlap.style == "spread" and onward is None:
            return None
        saved, shift = max(frames - len(self._head.positions) + 1, 0), self._last - frames
        if saved > self._spare:
            return None
        rows = np.arange(max(frames - saved, onward.land if onward else 0) + 1)
        before, after = self._tail[np.minimum(rows + shift, self._last)], self._head[rows]
        if saved and self._closing:
            hurry = saved * ease(rows, max(self._closing.land - shift - saved // 2, 0), rows[-1])
            before = poser.sampled(self._tail, rows + shift + hurry)
        first, second = poser.joints(before), poser.joints(after)
        joints = Joints(_added(first.turns, second.turns), first.offsets + second.offsets - second.offsets[0])
        feet = Pose(
            _added(before.rotations, after.rotations), before.positions + after.positions - after.positions[0]
        )
        if self._closing and overlap.style != "plain":
            leg, lift, land = (
                poser.puppet.legs[self._closing.leg],
                self._closing.lift - shift,
                self._closing.land - shift,
            )
            if onward:
                ahead = 0.25 * self._way(self._head, onward) * [1, 1, 0]
                shares = ease(rows, max(lift, 0), land) * ease(rows, onward.land, onward.lift)
                feet.positions[:, leg.end] += np.outer(shares, ahead)
                shares = ease(rows, 0, land) * ease(rows, rows[-1], land)
                joints.offsets[:, poser.pelvis] += np.outer(0.45 * shares, ahead)
            else:
                shares = ease(rows, max(lift, 0), self._openings[0].land)
                own = poser.body.skeleton.below(leg.upper)
                joints.turns[:, own] = mixed(first.turns[:, own], second.turns[:, own], shares)
                feet.rotations[:, own] = mixed(before.rotations[:, own], after.rotations[:, own], shares)
                ankles = before.positions[:, leg.end], after.positions[:, leg.end]
                feet.positions[:, leg.end] = ankles[0] + shares[:, None] * (ankles[1] - ankles[0])
        poses = poser.poses(joints)
        poser.plant(poses, feet)
        return poser.motion(poses) if self._is_sound(poses, before, after, shift) else None

    def _onward(self, frames: int) -> Swing | None:
        """Return the closing foot's next step, if there is level ground for it to land a quarter of that."""
        assert self._closing
        step = next((each for each in self._openings if each.leg == self._closing.leg), None)
        if step is None or step.land + 1 >= len(self._head.positions) or step.land < frames:
            return None
        scale, sole = self._poser.body.scale, self._poser.soles(self._head[:1])[step.leg][0]
        floor, points = sole[:, 2].min(), sole + 0.25 * self._way(self._head, step)
        points[:, 2] = floor
        hits = self._world.crossings(points + 0.3 * scale * UP, points - 0.05 * scale * UP)
        is_level = (hits.triangles >= 0).all() and np.ptp(hits.points[:, 2]) < _LEVEL * scale
        return step if is_level and abs(hits.points[0, 2] - floor) < 2 * _LEVEL * scale else None

    def _is_sound(self, poses: Pose, before: Pose, after: Pose, shift: int) -> bool:
        """Tell whether a join keeps the standard, or at least is no worse than what it joins."""
        poser, body, count = self._poser, self._poser.body, len(poses.positions)
        whole = concatenated(self._tail[max(shift - 2, 0) : shift], poses, self._head[count : count + 2])
        snaps = [pacing.snaps(body, each, poser.fps)[1:-2].max(initial=0) for each in (whole, before, after)]
        slips = [poser.slips(each).min(0) for each in (poses, before, after)]
        gaps = [self._gaps(each) for each in (poses, before, after)]
        return bool(
            snaps[0] <= max(pacing.MOST_SNAP, *snaps[1:])
            and (slips[0] - slips[1] - slips[2]).mean() < 0.4 * _SLIP
            and (slips[0] - slips[1] - slips[2]).max() < 3 * _SLIP
            and (gaps[0] > np.minimum(np.minimum(*gaps[1:]), 0) - _GIVE * body.scale).all()
            and poser.fault(self._world, poses) is None
        )

    def _gaps(self, poses: Pose) -> Floats:
        """Return the least room that each pair of the body's parts ever leaves, with the legs among them."""
        body = self._poser.body
        pairs, least = self_collision_pairs(body, self._head[0])
        parts = [body.parts[joint] for joint in body.capsules.joints]
        left, right = (
            [each.kind in ("shin", "foot") and each.side == side for each in parts] for side in (0, 1)
        )
        legs, ends = np.argwhere(np.outer(left, right)), body.capsule_ends(poses)
        pairs, least = np.vstack([pairs, legs]), np.r_[least, body.capsules.core_radii[legs].sum(1)]
        return axis_distances(ends[:, pairs[:, 0]], ends[:, pairs[:, 1]]).min(0) - least


def _added(first: Floats, second: Floats) -> Floats:
    """Turn (F, J, 3, 3) rotations on by as much as others have changed since their first frame."""
    return second @ inverse(second[0]) @ first


def distance(poser: Poser, first: Pose, second: Pose) -> float:
    """Return how far apart two poses are at the part where they differ most, in an adult's metres."""
    parts = sorted(poser.body.parts)
    turned = norm((first.rotations - second.rotations)[parts].reshape(-1, 9))
    return float((norm(first.positions - second.positions)[parts] / poser.body.scale + 0.02 * turned).max())
