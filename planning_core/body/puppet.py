"""A humanoid or a creature that is posed by its hands and feet, so that its contacts are exact."""

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    angle_between,
    basis,
    cross,
    from_vectors,
    norm,
    reject,
    to_vectors,
    unit,
)
from . import tracks as tr
from .arm import has_posed_fingers, twist_shares
from .body import Body
from .creature import Creature
from .feet import Foot, describe_foot
from .limb_search import Limb
from .puppet_limbs import Arm, Frame, Leg, Twister
from .skeleton import Pose
from .tracks import Tracks
from .two_bones import TwoBones

_ROUND_A_JOINT, _HEEL = 0.005, 0.05


class Puppet:
    """Lengths are an adult's metres. The neutral pose faces +X with its hips at the origin.

    It is the rest pose, but with the bone lengths of the starting pose. Whatever is not driven, such as a
    cape, keeps the shape that it has there.

    Attributes:
        axes: (3, 3) forward, left and up of the rig at rest, as columns.
        neutral: (J, 3) joint positions.
        limbs: The legs, and then the arms.
        fingers: For each hand, its joints in the order of `Tracks.fingers`, with their shapes.
    """

    def __init__(self, body: Body | Creature, pose: Pose) -> None:
        self.body, self.start, self.scale = body, pose, body.scale
        skeleton = body.skeleton
        if isinstance(body, Body):
            anatomy, tail = body.anatomy, tuple[int, ...]()
            self.axes = np.column_stack([anatomy.forward, anatomy.left, anatomy.up])
            self.pelvis, spine, neck, legs = anatomy.pelvis, anatomy.spine, anatomy.neck, anatomy.legs
            if any(leg.end == leg.lower for leg in legs):
                raise InputError("A humanoid needs foot bones to walk. Choose them in the Character panel.")
            toes = list(body.toes)
            shares = [twist_shares(body, pose, arm) for arm in anatomy.arms]
        else:
            self.axes = np.column_stack([body.forward, body.left, UP])
            self.pelvis, spine, neck, tail = body.pelvis, body.spine, body.neck, body.tail
            toes, shares = [-1] * len(body.legs), []
        limbs = body.anatomy.legs if isinstance(body, Body) else body.legs
        self._chains = (spine, tr.SPINE), (neck, tr.HEAD), (tail, tr.TAIL)
        self.chest = (self.pelvis, *spine)[-1]
        driven = {*body.parts, *toes, *(joint for each in shares for joint in each)} - {-1}
        self._straighten(driven, limbs)
        self._drivers = skeleton.inherit({joint: joint for joint in driven}, -1)
        self.legs = tuple(self._leg(limb, toe) for limb, toe in zip(limbs, toes, strict=True))
        self.arms = tuple(
            self._arm(body, side, each) for side, each in enumerate(shares) if isinstance(body, Body)
        )
        self.limbs: tuple[Leg | Arm, ...] = (*self.legs, *self.arms)
        self.leg_length = float(np.mean([leg.bones.length for leg in self.legs]))
        self.fingers = [
            self._finger_shapes(body, side, has_posed_fingers(body, pose, side))
            for side in range(2)
            if isinstance(body, Body)
        ]
        self._held_out: dict[int, dict[int, Frame]] = {}  # for `hand_poses`, all but that hand's fingers
        self._thumbs = {
            hand.fingers[-1][0]: np.array([hand.opposition, cross(hand.normal, hand.direction)]) @ self.axes
            for hand in (body.hands if isinstance(body, Body) else ())
            if hand.opposition is not None
        }

    def _straighten(self, driven: set[int], legs: tuple[Limb, ...]) -> None:
        skeleton, pose, axes = self.body.skeleton, self.start, self.axes
        local = axes.T @ pose.local_rotations(skeleton) @ axes
        local[list({above for joint in driven for above in skeleton.lineage(joint)})] = np.eye(3)
        self._turns, self.neutral = np.tile(np.eye(3), (len(skeleton), 1, 1)), np.zeros((len(skeleton), 3))
        for joint, parent in enumerate(skeleton.parents):
            if parent >= 0:
                offset = (pose.positions[joint] - pose.positions[parent]) @ pose.rotations[parent] @ axes
                self.neutral[joint] = self.neutral[parent] + self._turns[parent] @ offset / self.scale
                self._turns[joint] = self._turns[parent] @ local[joint]
        self.neutral -= self.neutral[[leg.upper for leg in legs]].mean(0)

    def from_joint(self, joint: int, rest_points: Floats) -> Floats:
        """Return the neutral offsets from a joint of points in the rig's rest pose."""
        return (rest_points - self.body.skeleton.positions[joint]) @ self.axes / self.scale

    def _segments(self, limb: Limb) -> tuple[Floats, Floats]:
        end = self.neutral[limb.end] + self.from_joint(limb.end, limb.end_position)
        return self.neutral[limb.lower] - self.neutral[limb.upper], end - self.neutral[limb.lower]

    def _foot(self, limb: Limb, toe: int) -> Foot:
        skin, skeleton = self.body.skin, self.body.skeleton
        chosen = self.body.points_on(limb.end, gear=False)
        if limb.end == limb.lower:
            return describe_foot(np.array([[0, 0, -0.004], [1e-3, 1e-3, 0]]), np.zeros(2), None, False)
        if len(chosen) < 4:  # a foot bone without weights; the shin's skin then shows where the sole is
            chosen = self.body.points_on(limb.lower, limb.end)
        points = self.from_joint(limb.end, skin.points[chosen])
        weights = skin.weights[chosen] @ skeleton.inherit({toe: 1}, 0)
        # Some rigs have a joint on the sole itself, and a bone must not pass through the ground either.
        for joint in np.flatnonzero(self.body.carriers == limb.end):
            place = self.neutral[joint] - self.neutral[limb.end]
            if (
                skin.weights[:, joint].max() > 0.05
                and abs(place[2] - points[:, 2].min()) < 2 * _ROUND_A_JOINT
            ):
                points = np.vstack([points, place + _ROUND_A_JOINT * np.vstack([np.eye(3), -np.eye(3)])])
                weights = np.r_[weights, np.full(6, toe >= 0 and joint != toe)]
        sole = points[points[:, 2] < 0.6 * points[:, 2].min()]
        if isinstance(self.body, Body) and len(sole) and sole[:, 0].min() > -0.01:
            # A foot without a heel, such as a bare bone, would rock its ankle into the ground.
            heel = [(-_HEEL, side * 0.5 * _HEEL, points[:, 2].min()) for side in (-1, 1)]
            points, weights = np.vstack([points, heel]), np.r_[weights, 0, 0]
        hinge = self.neutral[toe] - self.neutral[limb.end] if toe >= 0 else None
        return describe_foot(points, weights, hinge, isinstance(self.body, Body))

    def _leg(self, limb: Limb, toe: int) -> Leg:
        (upper, lower), foot = self._segments(limb), self._foot(limb, toe)
        is_human, seen = isinstance(self.body, Body), unit(cross(upper, lower))
        hinge = unit(reject(about(UP, foot.yaw) @ LEFT, unit(upper + lower)))
        if isinstance(self.body, Body) and limb.lower in self.body.corrections.hinges:
            hinge = self.body.corrections.hinges[limb.lower] @ self.axes
        elif angle_between(upper, lower) > np.radians(20):
            hinge = seen
        elif not is_human and self.neutral[limb.upper, 0] > 1e-3:
            hinge = -hinge  # a straight foreleg bends at the elbow, which points back
        return Leg(
            self.body.parts[limb.upper].side,
            int(self._drivers[self.body.skeleton.parents[limb.upper]]),
            limb.upper,
            limb.lower,
            limb.end,
            self.neutral[limb.upper],
            TwoBones(upper, lower, hinge),
            foot,
            toe,
            self.neutral[toe] - self.neutral[limb.end],
            0.7 if is_human and hinge[1] > 0 else 0.0,
        )

    def _arm(self, body: Body, side: int, shares: dict[int, float]) -> Arm:
        limb, hand, parents = body.anatomy.arms[side], body.hands[side], body.skeleton.parents
        bones = TwoBones(*self._segments(limb), body.elbow_axes[side] @ self.axes)
        wrist, twisters = self.neutral[limb.lower] + bones.lower, []
        for joint, share in shares.items():
            above = -1 if joint == limb.lower else int(self._drivers[parents[joint]])
            offset = self.neutral[joint] - self.neutral[joint if above < 0 else above]
            axis = unit(wrist - self.neutral[joint] + 1e-4 * bones.lower)
            twisters.append(Twister(joint, above, offset, axis, share - shares.get(above, 0.0)))
        direction, normal = hand.direction @ self.axes, hand.normal @ self.axes
        first = limb.first
        return Arm(
            side,
            int(self._drivers[parents[first]]),
            limb.upper,
            limb.lower,
            limb.end,
            self.neutral[limb.upper],
            bones,
            first if limb.lead else -1,
            self.neutral[limb.upper] - self.neutral[first],
            tuple(twisters),
            basis(direction, cross(direction, normal)),
            basis(bones.lower, (1 - 2 * side) * bones.hinge) @ basis(direction, normal).T,
        )

    def relax_fingers(self, side: int) -> None:
        """Do not keep the shape that a hand starts with, once it is idle."""
        assert isinstance(self.body, Body)
        self.fingers[side] = self._finger_shapes(self.body, side, keep=False)

    def keep_fingers(self, side: int) -> None:
        """Keep the shape that a hand starts with, whatever that is."""
        assert isinstance(self.body, Body)
        self.fingers[side] = self._finger_shapes(self.body, side, keep=True)

    def _finger_shapes(self, body: Body, side: int, keep: bool) -> dict[int, Floats]:
        """Return for each joint the rotation vectors of idle and flat, and its curl axis, as rows."""
        hand = body.hands[side]
        posed = to_vectors(self.start.local_rotations(body.skeleton))
        return {
            joint: np.array([posed[joint] if keep else hand.relaxed[joint], hand.flat[joint], axis])
            @ self.axes
            for joint, axis in hand.curl_axes.items()
        }

    def blank(self, samples: int) -> Tracks:
        return Tracks.zeros(samples, len(self.limbs))

    def _carried(self, frames: dict[int, Frame], parent: int, point: Floats) -> Floats:
        return frames[parent].positions + frames[parent].rotations @ (point - self.neutral[parent])

    def trunk_frames(self, trunk: Floats) -> dict[int, Frame]:
        turn = (
            about(UP, trunk[:, tr.YAW]) @ about(FORWARD, trunk[:, tr.ROLL]) @ about(LEFT, trunk[:, tr.PITCH])
        )
        frames = {self.pelvis: Frame(turn, trunk[:, tr.PLACE] + turn @ self.neutral[self.pelvis])}
        for joints, channels in self._chains:
            share = from_vectors(trunk[:, channels] / len(joints)) if joints else None
            for joint in joints:
                parent = self._drivers[self.body.skeleton.parents[joint]]
                position = self._carried(frames, parent, self.neutral[joint])
                frames[joint] = Frame(frames[parent].rotations @ share, position)
        return frames

    def roots(self, trunk: Floats) -> Floats:
        """Return the (limbs, N, 3) hips and shoulders."""
        frames = self.trunk_frames(trunk)
        return np.array([self._carried(frames, limb.parent, limb.root) for limb in self.limbs])

    def highest_trunk(self, tracks: Tracks, knees: Floats | float) -> Floats:
        """Return the (legs, N) greatest heights of the trunk at which each knee keeps a least bend."""
        knees, heights = np.broadcast_to(knees, (len(self.legs), len(tracks))), []
        for index, (leg, hips) in enumerate(zip(self.legs, self.roots(tracks.trunk), strict=False)):
            line, span = hips - tracks.limb(index)[:, tr.PLACE], leg.bones.span(knees[index])
            rise = np.sqrt(np.maximum(span**2 - norm(line[:, :2]) ** 2, (0.3 * span) ** 2))
            heights.append(tracks.trunk[:, tr.HEIGHT] + rise - line[:, 2])
        return np.array(heights)

    def frames(self, tracks: Tracks) -> tuple[dict[int, Frame], Floats]:
        """Return the frames of the driven joints apart from fingers, and the (limbs, N, 3) targets."""
        frames, targets = self.trunk_frames(tracks.trunk), []
        for index, limb in enumerate(self.limbs):
            roots = self._carried(frames, limb.parent, limb.root)
            solved = limb.solve(tracks.limb(index), frames[limb.parent].rotations, roots)
            frames |= solved.frames
            targets.append(solved.target)
        return frames, np.array(targets)

    def shortfalls(self, tracks: Tracks) -> Floats:
        """Return the (limbs, N) lengths that limbs lack to keep their holds. A free one lacks nothing."""
        frames, targets = self.frames(tracks)
        spans = norm(targets - np.array([frames[limb.upper].positions for limb in self.limbs]))
        is_free = [tracks.limb(index)[:, tr.FREE] > 0 for index in range(len(self.limbs))]
        return np.where(is_free, 0.0, spans - [[limb.bones.length] for limb in self.limbs])

    def poses(self, tracks: Tracks) -> Pose:
        """Return N poses, in the world's own metres."""
        frames = self.frames(tracks)[0]
        for side in range(len(self.fingers)):
            frames |= self._finger_frames(frames, tracks, side)
        return self._posed(frames, len(tracks))

    def _finger_frames(self, frames: dict[int, Frame], tracks: Tracks, side: int) -> dict[int, Frame]:
        joints, frames = list(self.fingers[side]), dict(frames)
        idle, flat, axes = np.reshape(list(self.fingers[side].values()), (-1, 3, 3)).swapaxes(0, 1)[
            :, :, None
        ]
        flatness, opposed = tracks.limb(len(self.legs) + side).T[[tr.CURL, tr.OPPOSE], :, None]
        angles = np.pad(tracks.fingers(side).T, ((0, len(joints)), (0, 0)))[: len(joints), :, None]
        shapes, closings = from_vectors(idle + flatness * (flat - idle)), from_vectors(axes * angles)
        for joint, shape, closing, axis, angle in zip(joints, shapes, closings, axes, angles, strict=True):
            turn, parent = shape @ closing, self._drivers[self.body.skeleton.parents[joint]]
            if joint in self._thumbs:  # once opposed, it closes straight towards the fingers
                opposition, across = self._thumbs[joint]
                turn = from_vectors(across * opposed * angle) @ from_vectors(opposed * opposition) @ shape
                turn = turn @ from_vectors(axis * (1 - opposed) * angle)
            place = self._carried(frames, parent, self.neutral[joint])
            frames[joint] = Frame(frames[parent].rotations @ turn, place)
        return {joint: frames[joint] for joint in joints}

    def _posed(self, frames: dict[int, Frame], count: int) -> Pose:
        rotations = np.tile(self.start.rotations, (count, 1, 1, 1))
        positions = np.tile(self.start.positions, (count, 1, 1))
        for joint in np.flatnonzero(self._drivers >= 0).tolist():
            driver = self._drivers[joint]
            rotations[:, joint] = frames[driver].rotations @ (self._turns[joint] @ self.axes.T)
            place = (
                frames[joint].positions
                if joint == driver
                else self._carried(frames, driver, self.neutral[joint])
            )
            positions[:, joint] = self.scale * place
        return Pose(rotations, positions)

    def hand_poses(self, side: int, closings: Floats, opposed: float = 0.0) -> Pose:
        """Return N poses of a hand with (N, FINGER_JOINTS) closings, in the world's own metres.

        Its wrist is at the origin, with X to the fingers and Z out of its back.
        """
        tracks, arm = self.blank(len(closings)), self.arms[side]
        for index, limb in enumerate(self.limbs):
            way = FORWARD if limb is arm else -UP
            tracks.limb(index)[:, tr.PLACE] = limb.root + 0.8 * limb.bones.length * way
            tracks.limb(index)[:, [tr.HELD, tr.CURL, tr.OPPOSE]] = 1, 1, opposed
        if side not in self._held_out:
            frames = self.frames(tracks[:1])[0]
            self._held_out[side] = frames | self._finger_frames(frames, tracks[:1], 1 - side)
        tracks.fingers(side)[:] = closings
        poses = self._posed(
            self._held_out[side] | self._finger_frames(self._held_out[side], tracks, side), len(tracks)
        )
        return Pose(poses.rotations, poses.positions - poses.positions[:, arm.end, None])

    def started_frame(self, joint: int) -> Frame:
        """Return a joint's frame in the starting pose, without the axis of samples."""
        return Frame(self.start.rotations[joint] @ self.axes, self.start.positions[joint] / self.scale)
