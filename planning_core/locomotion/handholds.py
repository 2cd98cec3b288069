"""Seat a hand on a bar or flat on the ground, and close its fingers until they touch."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.body import Body
from ..geometry.rotations import FORWARD, UP, about, basis, from_vectors, to_vectors
from ..motion.grips import Grip
from .site import Site

_PRESS = 0.002  # an adult's metres by which skin gives
_FINGER_LIMITS, _THUMB_LIMITS = np.radians([70.0, 92.0, 55.0]), np.radians([14.0, 40.0, 50.0])
_CLOSING_STEPS = 24


class Palm:
    """One hand, held flat, in its own frame: from the wrist, X to the fingers and Z out of its back."""

    def __init__(self, site: Site, side: int) -> None:
        puppet, body = site.puppet, site.puppet.body
        assert isinstance(body, Body)
        self.site, self._body, self.side, self._arm = site, body, side, puppet.arms[side]
        self._hand = hand = body.hands[side]
        flat, wrist = puppet.blank(1), self._arm.end
        for index, limb in enumerate(puppet.limbs):
            flat.limb(index)[0, tr.PLACE] = limb.root + 0.8 * limb.bones.length * (
                FORWARD if limb is self._arm else -UP
            )
            flat.limb(index)[0, [tr.HELD, tr.CURL]] = 1
        pose = puppet.poses(flat)[0]
        own = np.flatnonzero(
            body.skeleton.inherit({wrist: 1}, 0)[body.skin.owners].astype(bool) & ~body.skin.gear
        )
        self._points = (body.skin.posed(body.skeleton, pose, own) - pose.positions[wrist]) / puppet.scale
        if not len(own):
            self._points = puppet.from_joint(wrist, hand.palm[None]) @ self._arm.hand_axes
        self.length = hand.length / puppet.scale
        self.half_width = 0.5 * min(float(np.ptp(self._points[:, 1])), 0.5 * self.length)
        roots = [finger[0] for finger in hand.fingers[:-1] or hand.fingers]
        knuckles = (pose.positions[roots] - pose.positions[wrist]) / puppet.scale
        self.knuckle = float(knuckles[:, 0].mean()) - 0.01 if roots else 0.55 * self.length

    def _grip(self, wrist: Floats, frame: Floats, yaw: float, away: Floats) -> Grip:
        channels = np.zeros(tr.LIMB_CHANNELS)
        channels[tr.PLACE], channels[tr.YAW], channels[tr.CURL] = wrist, yaw, 1.0
        channels[tr.TURN] = to_vectors(about(UP, -yaw) @ frame)
        return Grip(channels, away)

    def on_ground(self, point: Floats, normal: Floats, yaw: float, away: Floats) -> Grip:
        """Lay the middle of the palm on a point, with the fingers towards a yaw."""
        frame = basis(normal, about(UP, yaw)[:, 0])[:, [1, 2, 0]]
        seat = np.array([0.6 * self.knuckle, 0, self._points[:, 2].min() + 2 * _PRESS])
        return self._grip(point - frame @ seat, frame, yaw, away)

    def on_bar(
        self, centre: Floats, axis: Floats, radius: float, fingers: Floats, back: Floats, yaw: float
    ) -> Grip:
        """Put the knuckles over a bar, with the fingers and the back of the hand towards about these ways."""
        left, ahead, _ = basis(axis, fingers).T
        left = left * np.sign(np.cross(ahead, left) @ back)
        frame = basis(ahead, left)
        aside = self._points[:, 0] - self.knuckle
        under = self._points[:, 2] - np.sqrt(np.maximum(radius**2 - aside**2, 0))
        near = np.abs(aside) <= max(radius, 0.012, np.abs(aside).min())
        seat = np.array([self.knuckle, 0, under[near].min() + _PRESS])
        return self._grip(centre - frame @ seat, frame, yaw, (0.035 + radius) * frame[:, 2])

    def fits(self, grip: Grip) -> bool:
        """Tell whether there is room for the open hand."""
        frame = about(UP, grip.channels[tr.YAW]) @ from_vectors(grip.channels[tr.TURN])
        edges = np.array(
            [
                [(x, y, 0.006) for x in (0, 0.95 * self.length)]
                for y in np.linspace(-1, 1, 3) * 0.8 * self.half_width
            ]
        )
        return bool(self.site.scenery.clear(*(grip.place + edges @ frame.T).swapaxes(0, 1), 0.008).all())

    def closed(self, grips: Sequence[Grip]) -> list[Grip]:
        """Curl all joints together. One stops when its bone, or one beyond it, comes to touch something."""
        puppet, body = self.site.puppet, self._body
        if not grips:
            return []
        shapes, table = puppet.fingers[self.side], np.array([grip.channels for grip in grips])
        hands = about(UP, table[:, tr.YAW]) @ from_vectors(table[:, tr.TURN]) @ self._arm.hand_axes.T
        angles = np.zeros((len(grips), max(len(shapes), tr.FINGER_JOINTS)))
        for finger in self._hand.fingers:
            is_thumb = finger is self._hand.fingers[-1] and len(self._hand.fingers) > 1
            limits = (_THUMB_LIMITS if is_thumb else _FINGER_LIMITS)[: len(finger)]
            own = body.skin.flesh(finger[-1])
            last = puppet.from_joint(finger[-1], own) if len(own) else np.zeros((1, 3))
            radii = (
                np.array(
                    [
                        np.mean(
                            body.capsules.core_radii[body.capsules.joints == joint].tolist()
                            or [0.008 * body.scale]
                        )
                        for joint in finger
                    ]
                )
                / body.scale
            )
            reach = np.linalg.norm(last, axis=1)
            tip = last[reach >= 0.75 * reach.max()].mean(0) * max(
                1 - 0.5 * radii[-1] / (reach.max() + 1e-9), 0
            )
            bones = [*np.diff(puppet.neutral[list(finger)], axis=0), tip]
            root = table[:, tr.PLACE] + hands @ (puppet.neutral[finger[0]] - puppet.neutral[self._arm.end])

            def gaps(
                trial: Floats,
                finger: tuple[int, ...] = finger,
                bones: list[Floats] = bones,
                root: Floats = root,
            ) -> Floats:
                turns, joints = hands, [root]
                for joint, bone, angle in zip(finger, bones, trial.T, strict=True):
                    turns = turns @ from_vectors(shapes[joint][1]) @ about(shapes[joint][2], angle)
                    joints.append(joints[-1] + turns @ bone)
                line = np.stack(joints, axis=1)
                # A bone's root stays where the one before it put it, so only the rest counts.
                return self.site.scenery.nearest(
                    0.7 * line[:, :-1] + 0.3 * line[:, 1:], line[:, 1:], 0.03
                ).distances

            curl, moving = np.zeros((len(grips), len(finger))), np.ones((len(grips), len(finger)), bool)
            least = np.minimum(radii - _PRESS, gaps(curl) - 0.0005).clip(0.002)
            for _ in range(_CLOSING_STEPS + len(finger)):
                trial = np.minimum(curl + moving * limits / _CLOSING_STEPS, limits)
                stopped = np.maximum.accumulate((gaps(trial) < least)[:, ::-1], axis=1)[:, ::-1]
                curl = np.where(stopped.any(1, keepdims=True), curl, trial)
                moving &= ~stopped
            angles[:, [list(shapes).index(joint) for joint in finger]] = curl
        return [
            grip._replace(fingers=row[: tr.FINGER_JOINTS]) for grip, row in zip(grips, angles, strict=True)
        ]
