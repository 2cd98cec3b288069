"""A humanoid's hand as a gripper: the shapes that it opens to, and how its fingers close on a surface."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.body import Body
from ..body.puppet import Puppet
from ..geometry.rigid import all_placed, inverted, shifted
from ..geometry.rotations import FORWARD, LEFT, UP, about, cross, inner, norm, unit
from ..geometry.sampling import spread_out
from ..geometry.world import World
from ..motion.verification import faults
from .grasps import Gripper, Shape
from .sites import PALM, PINCH, site_frames

# Degrees at a finger's three joints, and then at the thumb's.
_NARROW, _WIDE = np.radians([[[49, 30, 12], [5, 4, 6]], [[-4, 14, 10], [-32, 2, 6]]])
_CUPPED = np.radians([[3, 5, 3], [0, 0, 0]])
_FIST = np.radians([[78, 92, 55], [28, 42, 48]])
_PINCHED = np.radians([[80, 50, 25], [34, 20, 20]])
_PRESSED = np.radians([[30, 40, 25], [12, 10, 10]])
# By these the fingers lead the thumb, as the hand comes in more along its length.
_PINCH_SLANT, _WRAP_SLANT = np.radians([5.0, 20.0])
_OPENINGS, _CLOSING_STEPS, _POINTS_PER_BONE = 9, 20, 22
_PRESS, _AROUND_A_BONE = 0.0015, 0.003  # an adult's metres
_LOOSEST_GRIP, _LOOSE = 0.006, 1.5  # and what a looser one costs
_DEEPEST_GRIP = 0.002  # beyond what any skin may be in anything


class Fingers:
    """One hand, in the World's metres. Its frame is at the wrist: X to the fingers, Z out of its back."""

    def __init__(self, puppet: Puppet, body: Body, side: int) -> None:
        self._puppet, self._body, self._side = puppet, body, side
        hand, self._end = body.hands[side], puppet.arms[side].end
        self._has_thumb = hand.opposition is not None
        slots = {joint: slot for slot, joint in enumerate(puppet.fingers[side]) if slot < tr.FINGER_JOINTS}
        self._fingers = [finger for finger in hand.fingers if finger[-1] in slots]
        self._slots = [[slots[joint] for joint in finger] for finger in self._fingers]

        def few(joint: int, count: int) -> Ints:
            own = body.points_on(joint, gear=False)
            return own[spread_out(body.skin.points[own], count)]

        self._bones = [joint for finger in self._fingers for joint in finger]
        palm = few(self._end, 60 if self._bones else 100)
        self._skin = np.concatenate([palm, *(few(joint, _POINTS_PER_BONE) for joint in self._bones)])
        self._riders = body.carriers[body.skin.owners[self._skin]]
        self._capsules = np.flatnonzero(
            np.isin(body.capsules.joints, [self._end, *self._bones]) & ~body.capsules.gear
        )
        self._palm = puppet.scale * puppet.from_joint(self._end, hand.palm) @ puppet.arms[side].hand_axes
        openings = np.linspace(self._closings(_NARROW), self._closings(_WIDE), _OPENINGS)
        jaws = self._shapes(openings, 1.0, _PINCH_SLANT) if self._has_thumb else []
        if jaws and jaws[0].depth < 0.17 * hand.length:  # a stub, or bones without skin
            jaws = []
        self.gripper = Gripper(
            hand.length,
            jaws,
            self._shapes(openings, 1.0, _WRAP_SLANT) if jaws else [],
            self._shapes(self._closings(_CUPPED)[None], 0.0)[0],
            is_tool=False,
        )

    def _closings(self, angles: Floats) -> Floats:
        """Spread (2, 3) angles over the fingers' channels. A finger of fewer bones bends more at each."""
        closings = np.zeros(tr.FINGER_JOINTS)
        for slots in self._slots:
            is_thumb = self._has_thumb and slots is self._slots[-1]
            own = angles[int(is_thumb)]
            closings[slots] = own[: len(slots)]
            closings[slots[-1]] += 0.4 * own[len(slots) :].sum()
        return closings

    def _shapes(self, closings: Floats, opposed: float, slant: float = 0.0) -> list[Shape]:
        body = self._body
        poses = self._puppet.hand_poses(self._side, closings, opposed)
        skins = body.skin.posed(body.skeleton, poses, self._skin)
        capsules, shapes = body.capsule_ends(poses)[:, self._capsules], []
        radii = np.minimum(body.capsules.core_radii[self._capsules], 0.07 * body.hands[self._side].length)
        few = spread_out(skins[len(skins) // 2], 80)
        on_fingers = [np.flatnonzero(np.isin(self._riders, finger)) for finger in self._fingers]
        for row, skin in enumerate(skins):
            if opposed:
                frame, aperture = self._jaws(skin, poses.positions[row], slant)
            else:
                pad = self._palm * [1.3, 1, 1]
                if not self._bones:  # a mitten or a ball touches with whatever stands out
                    front = skin[skin[:, 0] > 0.5 * self._palm[0]]
                    pad = front[np.argsort(front[:, 2])[: len(front) // 6 + 1]].mean(0)
                frame, aperture = site_frames(-UP, FORWARD, pad), np.inf
            inside = inverted(frame)
            points = all_placed(inside, skin)
            # An even spread can miss a fingertip by more than a key is thick, and that meets the table first.
            points = points[[*few, *(own[points[own, 0].argmax()] for own in on_fingers if len(own))]]
            depth = float((frame[2, 3] - self._palm[2]) / frame[2, 0]) * bool(opposed)
            ends = all_placed(inside, capsules[row])
            shapes.append(Shape(aperture, depth, inside, points, ends, radii, closings[row], opposed))
        return shapes

    def _jaws(self, skin: Floats, joints: Floats, slant: float) -> tuple[Floats, float]:
        """Return the frame between the tips of the thumb and the first two fingers, and their distance."""
        tips, pads = [], []
        for finger in (*self._fingers[:-1][:2], self._fingers[-1]):
            own = skin[np.isin(self._riders, finger)]
            own = own if len(own) else joints[list(finger[-1:])]
            distances = norm(own - joints[finger[0]])
            pads.append(own[distances >= 0.85 * distances.max()])
            tips.append(pads[-1].mean(0))
        ends = np.array([tips[-1], np.mean(tips[:-1], axis=0)])
        closing = about(LEFT, -slant) @ unit((ends[1] - ends[0]) * [1, 0, 1])
        low, high = (pads[-1] @ closing).max(), (np.vstack(pads[:-1]) @ closing).min()
        centre = ends.mean(0) + closing * (0.5 * (low + high) - ends.mean(0) @ closing)
        centre[1] *= 1 - 0.6 * slant / _WRAP_SLANT  # what is wrapped lies across the whole palm
        return site_frames(cross(LEFT, closing), closing, centre), float(high - low)

    def close(self, shape: Shape, kind: int, touchable: Sequence[tuple[World, Floats]]) -> Floats:
        """Return the (FINGER_JOINTS,) closings at which the fingers touch, from an open shape.

        `touchable` holds worlds, each with the hand's placement in it. All joints curl together, and one
        stops when its bone, or one beyond it, touches.
        """
        closings, moving = shape.closings.copy(), np.ones(tr.FINGER_JOINTS, bool)
        is_pinch = kind == PINCH and bool(shape.opposed)
        limits = np.maximum(
            self._closings(_PRESSED if kind == PALM else _PINCHED if is_pinch else _FIST), closings
        )
        for _ in range(3 if self._bones else 0):
            steps = np.linspace(0, 1, _CLOSING_STEPS + 1)[:, None]
            trials = closings + steps * moving * (limits - closings)
            gaps = self._gaps(trials, shape.opposed, touchable)
            touching = gaps < np.minimum(gaps[0] - 1e-4 * self._body.scale, 0)
            first = 0
            for slots in self._slots:
                own = touching[:, first : (first := first + len(slots))]
                stop = int(own.any(1).argmax()) if own.any() else len(trials)
                closings[slots] = trials[stop - 1, slots]
                # A pinch is held with the pads, so the fingertips do not go on to claw.
                last = np.flatnonzero(own[stop])[-1] + 1 if own.any() and not is_pinch else len(slots)
                moving[slots[:last]] = False
            if not moving[[slot for slots in self._slots for slot in slots]].any():
                break
        return closings

    def misfit(self, shape: Shape, closed: Floats, surface: World, frame: Floats, lead: float) -> float:
        """Bring the hand in to a grasp's frame, close it, and return the cost of how it lies on the prop."""
        shares = np.array([0, 0, 0, 0.35, 0.7, 1])[:, None]
        poses = self._puppet.hand_poses(
            self._side, shape.closings + shares * (closed - shape.closings), shape.opposed
        )
        hands = shifted(frame, -np.outer([0.8, 0.4, 0, 0, 0, 0], lead * frame[:3, 0])) @ shape.hand
        poses = poses.moved(hands)
        joints = dict.fromkeys([self._end, *self._bones], _DEEPEST_GRIP * self._body.scale)
        skin = self._body.skin.posed(self._body.skeleton, poses[-1], self._skin)
        is_near = surface.nearest(skin, skin, _LOOSEST_GRIP * self._body.scale).triangles >= 0
        if not is_near.any() or any(faults(self._body, surface, poses, joints, (), joints)):
            return np.inf
        # A thumb or fingers that close on air show only from near.
        on_thumb = np.isin(self._riders, self._fingers[-1]) if shape.opposed else is_near
        return _LOOSE * bool(shape.opposed and not (is_near[on_thumb].any() and is_near[~on_thumb].any()))

    def _gaps(self, closings: Floats, opposed: float, touchable: Sequence[tuple[World, Floats]]) -> Floats:
        """Return (N, bones) values that fall below 0 as a bone, or its skin, presses too far."""
        body, scale = self._body, self._body.scale
        poses = self._puppet.hand_poses(self._side, closings, opposed)
        on_bones = np.flatnonzero(self._riders != self._end)
        skin, owners = body.skin.posed(body.skeleton, poses, self._skin[on_bones]), self._riders[on_bones]
        tips = [
            poses.positions[:, finger[place + 1]]
            if place + 1 < len(finger)
            else np.hstack([poses.positions[:, [joint]], skin[:, owners == joint]]).mean(1)
            for finger in self._fingers
            for place, joint in enumerate(finger)
        ]
        bones = np.stack([poses.positions[:, self._bones], np.stack(tips, axis=1)], axis=2)
        columns = np.array([self._bones.index(owner) for owner in owners], int)
        gaps = np.full(bones.shape[:2], 0.01 * scale)
        for world, placement in touchable:
            ends, points = all_placed(placement, bones), all_placed(placement, skin)
            near = world.nearest(ends[..., 0, :], ends[..., 1, :].reshape(-1, 3), 0.04 * scale).distances
            near = near.reshape(gaps.shape)
            gaps = np.minimum(gaps, near - _AROUND_A_BONE * scale)
            rows, chosen = np.nonzero(near[:, columns] < 0.04 * scale)
            hits = world.crossings(ends.mean(2)[rows, columns[chosen]], points[rows, chosen])
            behind = np.flatnonzero(hits.triangles >= 0)
            offsets = points[rows, chosen][behind] - hits.points[behind]
            depths = np.abs(inner(offsets, world.normals(hits.triangles[behind])))
            np.minimum.at(gaps, (rows[behind], columns[chosen[behind]]), _PRESS * scale - depths)
        return gaps
