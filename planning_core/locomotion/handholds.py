"""Seat a hand on a bar or flat on the ground, and close its fingers until they touch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.body import Body
from ..body.puppet_limbs import end_rotations
from ..geometry.rotations import UP, about, basis, cross, from_vectors, inverse, norm, reject, to_vectors
from ..motion.grips import Grip
from .holds import Hold
from .site import Site

_PRESS, _MOST_PRESS = 0.002, 0.005  # an adult's metres by which skin gives
_BETWEEN_POINTS = 0.012  # skin is known at points, and bulges no less between them
_FINGER_LIMITS, _THUMB_LIMITS = np.radians([70.0, 92.0, 55.0]), np.radians([14.0, 40.0, 50.0])
_CLOSING_STEPS = 24


class Grasp(NamedTuple):
    """An open hand on a point of a hold's line."""

    grip: Grip
    hold: Hold
    centre: Floats


class Palm:
    """One hand. Its own frame starts at the wrist, with X to the fingers and Z out of its back."""

    def __init__(self, site: Site, side: int) -> None:
        puppet, body = site.puppet, site.puppet.body
        assert isinstance(body, Body)
        self.site, self._body, self._arm, self._hand = site, body, puppet.arms[side], body.hands[side]
        below = body.skeleton.below(self._arm.end)
        self._skin = np.flatnonzero(np.isin(body.skin.owners, below) & ~body.skin.gear)
        self._joints = [self._arm.end, *puppet.fingers[side]]
        self._points = np.vstack([each[0] for each in self._shapes(np.zeros((1, tr.FINGER_JOINTS)))])
        self.length = self._hand.length / puppet.scale
        self.half_width = 0.5 * min(float(np.ptp(self._points[:, 1])), 0.5 * self.length)
        roots = [finger[0] for finger in self._hand.fingers[:-1] or self._hand.fingers]
        knuckles = (puppet.neutral[roots] - puppet.neutral[self._arm.end]) @ self._arm.hand_axes[:, 0]
        self.knuckle = float(knuckles.mean()) - 0.01 if roots else 0.55 * self.length

    def _shapes(self, closings: Floats) -> tuple[Floats, Floats]:
        """Return the (N, V, 3) skin, and points along the bones, for (N, FINGER_JOINTS) closings."""
        puppet, body = self.site.puppet, self._body
        poses = puppet.hand_poses(self._arm.side, closings)
        joints, parents = (
            poses.positions[:, self._joints],
            poses.positions[:, body.skeleton.parents[self._joints]],
        )
        parents[:, 0] = joints[:, 0]
        bones = np.hstack([parents + share * (joints - parents) for share in np.linspace(0.125, 1, 8)])
        skin = body.skin.posed(body.skeleton, poses, self._skin) if len(self._skin) else bones
        return skin / puppet.scale, bones / puppet.scale - 2 * _PRESS * UP

    def _grip(self, wrist: Floats, frame: Floats, yaw: float, away: Floats) -> Grip:
        channels = np.zeros(tr.LIMB_CHANNELS)
        channels[tr.PLACE], channels[tr.YAW], channels[tr.CURL] = wrist, yaw, 1.0
        channels[tr.TURN] = to_vectors(about(UP, -yaw) @ frame)
        return Grip(channels, away)

    def on_ground(self, point: Floats, normal: Floats, yaw: float, away: Floats) -> Grip:
        """Lay the middle of the palm on a point, with the fingers towards a yaw."""
        frame = basis(normal, about(UP, yaw)[:, 0])[:, [1, 2, 0]]
        seat = np.array([0.6 * self.knuckle, 0, self._points[:, 2].min() + _PRESS])
        return self._grip(point - frame @ seat, frame, yaw, away)

    def on_hold(self, hold: Hold, centre: Floats, fingers: Floats, back: Floats, yaw: float) -> Grasp | None:
        """Put the knuckles over a hold, with the fingers and the back of the hand towards about these ways.

        Returns None if there is no room for the open hand.
        """
        left, ahead, _ = basis(hold.axis, fingers).T
        frame = basis(ahead, left * np.sign(cross(ahead, left) @ back))
        aside = np.maximum(np.abs(self._points[:, 0] - self.knuckle) - _BETWEEN_POINTS, 0)
        under = self._points[:, 2] - np.sqrt(np.maximum(hold.radius**2 - aside**2, 0))
        seat = np.array([self.knuckle, 0, under[aside <= max(hold.radius, aside.min())].min() + _PRESS])
        grip = self._grip(centre - frame @ seat, frame, yaw, (0.035 + hold.radius) * frame[:, 2])
        return Grasp(grip, hold, centre) if self.fits(grip) else None

    def fits(self, grip: Grip) -> bool:
        """Tell whether there is room for the open hand, thumb and all."""
        widths = np.linspace(self._points[:, 1].min() + 0.006, self._points[:, 1].max() - 0.006, 5)
        edges = np.array([[(x, y, 0.006) for x in (0, 0.95 * self.length)] for y in widths])
        ends = grip.place + edges @ end_rotations(grip.channels[None])[0].T
        return bool(self.site.scenery.clear(ends[:, 0], ends[:, 1], 0.008).all())

    def closed(self, grasps: Sequence[Grasp]) -> list[Grip]:
        """Close the fingers, no farther than the skin itself allows."""
        if not grasps:
            return []
        table = np.array([each.grip.channels for each in grasps])
        frames, joints = end_rotations(table), list(self.site.puppet.fingers[self._arm.side])
        angles = np.zeros((len(grasps), max(len(joints), tr.FINGER_JOINTS)))
        for finger in self._hand.fingers:
            angles[:, [joints.index(joint) for joint in finger]] = self._curl(
                finger, table[:, tr.PLACE], frames
            )
        angles = angles[:, : tr.FINGER_JOINTS]
        centres, axes = (
            np.array([each.centre for each in grasps]),
            np.array([each.hold.axis for each in grasps]),
        )
        radii = np.array([each.hold.radius for each in grasps])
        for _ in range(8):
            depths = [
                radii
                - norm(
                    reject(points @ inverse(frames) + (table[:, tr.PLACE] - centres)[:, None], axes[:, None])
                ).min(1)
                for points in self._shapes(angles)
            ]
            if not (deep := np.maximum(*depths) > _MOST_PRESS).any():
                break
            angles[deep] *= 0.8
        return [each.grip._replace(fingers=row) for each, row in zip(grasps, angles, strict=True)]

    def _curl(self, finger: tuple[int, ...], wrists: Floats, frames: Floats) -> Floats:
        """Curl all joints together. One stops when its bone, or one beyond it, comes to touch something."""
        puppet, capsules = self.site.puppet, self._body.capsules
        shapes, hands = puppet.fingers[self._arm.side], frames @ self._arm.hand_axes.T
        is_thumb = finger is self._hand.fingers[-1] and len(self._hand.fingers) > 1
        limits = (_THUMB_LIMITS if is_thumb else _FINGER_LIMITS)[: len(finger)]
        # One bone may stand for all four fingers, and is then far wider than it is thick.
        radii = np.array([capsules.core_radii[capsules.joints == joint].max(initial=0) for joint in finger])
        radii = np.clip(radii / puppet.scale, 0.006, 0.013)
        last = np.vstack([np.zeros(3), puppet.from_joint(finger[-1], self._body.skin.flesh(finger[-1]))])
        tip = last[norm(last) >= 0.75 * norm(last).max()].mean(0)
        bones = [*np.diff(puppet.neutral[list(finger)], axis=0), tip]
        roots = wrists + hands @ (puppet.neutral[finger[0]] - puppet.neutral[self._arm.end])

        def gaps(angles: Floats) -> Floats:
            turns, joints = hands, [roots]
            for joint, bone, angle in zip(finger, bones, angles.T, strict=True):
                turns = turns @ from_vectors(shapes[joint][1]) @ about(shapes[joint][2], angle)
                joints.append(joints[-1] + turns @ bone)
            line = np.stack(joints, axis=1)
            # A bone's root stays where the one before it put it, so only the rest counts.
            return self.site.scenery.nearest(
                0.7 * line[:, :-1] + 0.3 * line[:, 1:], line[:, 1:], 0.03
            ).distances

        curl, moving = np.zeros((len(wrists), len(finger))), np.ones((len(wrists), len(finger)), bool)
        least = np.minimum(radii - _PRESS, gaps(curl) - 0.0005).clip(0.002)
        for _ in range(_CLOSING_STEPS + len(finger)):
            trial = np.minimum(curl + moving * limits / _CLOSING_STEPS, limits)
            stopped = np.maximum.accumulate((gaps(trial) < least)[:, ::-1], axis=1)[:, ::-1]
            curl = np.where(stopped.any(1, keepdims=True), curl, trial)
            moving &= ~stopped
        return curl
