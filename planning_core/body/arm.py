"""An arm as part of a Linkage: its joints' coordinates, and their analytic inverse kinematics."""

import math

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import (
    angle_between,
    apply,
    basis,
    cross,
    from_vectors,
    inner,
    inverse,
    norm,
    reject,
    swing_between,
    swing_twist,
    to_vectors,
    unit,
    wrapped,
)
from . import coordinates as co
from .anatomy import OUTWARD
from .body import Body
from .limb_search import Limb
from .linkage import Drive, LinkageBuilder, hinge_geometry
from .sensorimotor import low_elbow
from .skeleton import Pose

_NEUTRAL = unit(np.array([0.68, 0.66, -0.3]))  # outward, forward, up: the middle of the shoulder's range
_FOREARM_TWIST = 0.45  # share of pronation on a forearm without twist bones; the wrist takes the rest


class Arm:
    """One arm, measured in a starting pose. Vectors are in world space in that pose.

    Attributes:
        start: (9,) the arm's coordinates in that pose.
        axes: (3, 3) the torso's outward, forward and up, as columns. Left-handed on the left.
    """

    def __init__(self, body: Body, pose: Pose, side: int) -> None:
        self.body, self.pose, self.side = body, pose, side
        self.limb = limb = body.anatomy.arms[side]
        anatomy, skeleton, hand, sign = body.anatomy, body.skeleton, body.hands[side], OUTWARD[side]
        self.start = np.zeros(9)
        self.shoulder, self.elbow = pose.positions[limb.upper], pose.positions[limb.lower]
        self.wrist = pose.carry(skeleton, limb.end, limb.end_position)
        self.palm = body.palm(pose, side)
        self.reach = float(sum(limb.lengths) + norm(self.palm - self.wrist))
        self.hand_axes = pose.rotations[limb.end] @ basis(hand.direction, hand.normal)
        rest_axes = np.column_stack([sign * anatomy.left, anatomy.forward, anatomy.up])
        chest = skeleton.parents[limb.first]
        self.axes = pose.rotations[chest] @ rest_axes
        outward, forward, up = self.axes.T
        self._clavicle_axes = np.array([cross(outward, up), cross(outward, forward)])
        if limb.lead:
            turn = to_vectors(pose.rotations[limb.lead[0]] @ inverse(pose.rotations[chest]))
            self.start[[co.SHRUG, co.PROTRACT]] = self._clavicle_axes @ turn

        upper, lower = self.elbow - self.shoulder, self.wrist - self.elbow
        self.hinge = apply(pose.rotations[limb.upper], body.elbow_axes[side])
        bent_about = unit(cross(upper, lower))
        # Clips rarely bend an elbow exactly about its hinge; planning in their plane lets it straighten.
        if angle_between(upper, lower) > math.radians(20) and bent_about @ self.hinge > 0.3:
            self.hinge = bent_about
        self.start[co.ELBOW] = hinge_geometry(upper, lower, self.hinge)[2]

        girdle = pose.rotations[skeleton.parents[limb.upper]] @ rest_axes
        self._neutral = girdle @ _NEUTRAL
        raising = unit(cross(self._neutral, girdle[:, 2]))
        self._swing_axes = np.array([raising, sign * cross(self._neutral, raising)])
        hanging = basis(-girdle[:, 2], girdle[:, 1])
        neutral = from_vectors(swing_between(-girdle[:, 2], self._neutral)) @ hanging
        self._from_neutral = basis(upper, cross(self.hinge, upper)) @ inverse(neutral)
        self.start[[co.RAISE, co.SWEEP, co.ROLL]] = self._shoulder_coordinates(np.eye(3))

        self._forearm = unit(lower)
        straight = basis(lower, sign * self.hinge)
        swing, twist = swing_twist(self.hand_axes @ inverse(straight), self._forearm)
        normal = apply(from_vectors(twist * self._forearm), straight[:, 1])
        self._wrist_axes = np.array([cross(self._forearm, normal), -sign * normal])
        self.start[co.PRONATE], self.start[[co.FLEX, co.DEVIATE]] = sign * twist, self._wrist_axes @ swing
        self._wrist_swing = from_vectors(swing)

    def add_links(self, builder: LinkageBuilder, chest: int, links: dict[int, int]) -> None:
        """Hang the arm on the chest's link, and note in `links` which link each joint follows."""
        limb, skeleton, pose = self.limb, self.body.skeleton, self.pose
        block, sign = co.ARMS[self.side], OUTWARD[self.side]

        def drives(first: int, axes: Floats) -> list[Drive]:
            return [Drive(block[first + offset], axis) for offset, axis in enumerate(axes)]

        self.chest_link = self.girdle_link = chest
        if limb.lead:
            origin = pose.positions[limb.lead[0]]
            self.girdle_link = links[limb.lead[0]] = builder.add(
                chest, origin, drives(co.SHRUG, self._clavicle_axes)
            )
        swing = builder.add(self.girdle_link, self.shoulder, drives(co.RAISE, self._swing_axes))
        roll = drives(co.ROLL, sign * unit(self.elbow - self.shoulder)[None])
        self.upper_link = links[limb.upper] = builder.add(swing, self.shoulder, roll)
        self.elbow_link = builder.add(self.upper_link, self.elbow, drives(co.ELBOW, self.hinge[None]))

        # Each twisting joint turns about its own line to the wrist, so that no bone is stretched.
        shares = twist_shares(self.body, pose, limb)
        twisted = skeleton.inherit({joint: joint for joint in shares}, -1)

        def add_twist(joint: int, origin: Floats, share: float) -> int:
            above = twisted[skeleton.parents[joint]]
            axis = unit(self.wrist - origin + 1e-4 * (self.wrist - self.elbow))
            turn = drives(co.PRONATE, sign * (share - shares.get(above, 0)) * axis[None])
            return builder.add(links[above] if above >= 0 else self.elbow_link, origin, turn)

        for joint, share in shares.items():
            links[joint] = add_twist(joint, pose.positions[joint], share)
        if limb.end == limb.lower:
            self.hand_link = builder.add(links[limb.lower], self.wrist)
            return
        wrist = add_twist(limb.end, self.wrist, 1.0)
        self.hand_link = links[limb.end] = builder.add(wrist, self.wrist, drives(co.FLEX, self._wrist_axes))

    def add_fingers(self, builder: LinkageBuilder, links: dict[int, int]) -> None:
        skeleton, pose = self.body.skeleton, self.pose
        hand, turns = self.body.hands[self.side], to_vectors(pose.local_rotations(skeleton))
        for finger in hand.fingers:
            link = self.hand_link
            for joint in finger:
                to_world = pose.rotations[skeleton.parents[joint]]
                relax = Drive(co.RELAX[self.side], to_world @ (hand.relaxed[joint] - turns[joint]))
                flatten = Drive(co.FLATTEN[self.side], to_world @ (hand.flat[joint] - hand.relaxed[joint]))
                link = links[joint] = builder.add(
                    link, pose.positions[joint], [relax, flatten], to_world @ turns[joint]
                )

    def _shoulder_coordinates(self, turns: Floats) -> Floats:
        swing, twist = swing_twist(turns @ self._from_neutral, self._neutral)
        return np.concatenate([swing @ self._swing_axes.T, OUTWARD[self.side] * twist[..., None]], axis=-1)

    def coordinates(self, turns: Floats) -> Floats:
        """Return the (T, 9) coordinates of a motion, from its joints' (T, J, 3, 3) turns against the chest.

        Those are counted from the starting pose.
        """
        limb, qs = self.limb, np.tile(self.start, (len(turns), 1))
        uppers, hands = turns[:, limb.upper], turns[:, limb.end]
        girdles = np.eye(3)
        if limb.lead:
            qs[:, :2] += to_vectors(turns[:, limb.lead[0]]) @ self._clavicle_axes.T
            girdles = from_vectors(qs[:, :2] @ self._clavicle_axes) @ from_vectors(
                -self.start[:2] @ self._clavicle_axes
            )
        qs[:, co.RAISE : co.ELBOW] = self._shoulder_coordinates(inverse(girdles) @ uppers)
        lower = apply(inverse(uppers) @ turns[:, limb.lower], self.wrist - self.elbow)
        qs[:, co.ELBOW] = hinge_geometry(self.elbow - self.shoulder, lower, self.hinge)[2]
        forearms = uppers @ from_vectors(np.outer(qs[:, co.ELBOW] - self.start[co.ELBOW], self.hinge))
        qs[:, co.PRONATE :] = self._wrist_coordinates(forearms, hands)
        qs[:, [co.ROLL, co.PRONATE]] = np.unwrap(qs[:, [co.ROLL, co.PRONATE]], axis=0)
        return qs

    def _wrist_coordinates(self, forearms: Floats, hands: Floats) -> Floats:
        swing, twist = swing_twist(inverse(inverse(forearms) @ hands @ self._wrist_swing), self._forearm)
        pronation = wrapped(self.start[co.PRONATE] - OUTWARD[self.side] * twist)
        return np.concatenate([pronation[..., None], -swing @ self._wrist_axes.T], axis=-1)

    def elbow_directions(self, chests: Floats, lines: Floats, swivels: Floats) -> Floats:
        """Return where the elbow points, given chest link rotations and unit shoulder-to-hand lines."""
        axes = chests @ self.axes
        local = apply(inverse(axes), lines)
        low = low_elbow(local)
        return apply(axes, low * np.cos(swivels)[..., None] + cross(low, local) * np.sin(swivels)[..., None])

    def solve(self, offsets: Floats, elbows: Floats, wrists: Floats) -> Floats:
        """Put the palm at (..., 3) offsets from the shoulder, with given elbow directions and wrists.

        Vectors are in the frame of the girdle link. `wrists` holds PRONATE, FLEX and DEVIATE. Returns the
        (..., 7) coordinates from RAISE on. A target out of range gets a straight or a folded arm.
        """
        pronation = OUTWARD[self.side] * (wrists[..., :1] - self.start[co.PRONATE]) * self._forearm
        hands = (
            from_vectors(pronation)
            @ from_vectors(wrists[..., 1:] @ self._wrist_axes)
            @ inverse(self._wrist_swing)
        )
        lower = self.wrist - self.elbow + apply(hands, self.palm - self.wrist)
        upper_coordinates = self._solve_two_bones(lower, offsets, elbows)[0]
        return np.concatenate(
            [upper_coordinates, np.broadcast_to(wrists, (*upper_coordinates.shape[:-1], 3))], axis=-1
        )

    def solve_oriented(self, offsets: Floats, elbows: Floats, hand_axes: Floats) -> Floats:
        """Like `solve`, for (..., 3, 3) hand frames whose columns begin with fingers and palm normal."""
        hands = hand_axes @ inverse(self.hand_axes)
        to_wrist = offsets - apply(hands, self.palm - self.wrist)
        upper_coordinates, forearms = self._solve_two_bones(self.wrist - self.elbow, to_wrist, elbows)
        return np.concatenate([upper_coordinates, self._wrist_coordinates(forearms, hands)], axis=-1)

    def _solve_two_bones(self, lower: Floats, offsets: Floats, elbows: Floats) -> tuple[Floats, Floats]:
        """Return the shoulder's and elbow's coordinates, and the forearm's rotation."""
        upper = self.elbow - self.shoulder
        mean, swing, bend = hinge_geometry(upper, lower, self.hinge)
        change = np.arccos(np.clip((inner(offsets, offsets) - mean) / swing, -1, 1)) - bend
        hinges = from_vectors(change[..., None] * self.hinge)
        whole = upper + apply(hinges, lower)
        shoulders = basis(offsets, elbows) @ inverse(basis(whole, cross(whole, self.hinge)))
        flexion = np.broadcast_to(self.start[co.ELBOW] + change, shoulders.shape[:-2])
        return np.concatenate(
            [self._shoulder_coordinates(shoulders), flexion[..., None]], axis=-1
        ), shoulders @ hinges

    def is_slack(self) -> bool:
        """Tell whether the arm is spread as in a T- or A-pose, or hangs, rather than doing something."""
        _, forward, up = (self.wrist - self.shoulder) @ self.axes / sum(self.limb.lengths)
        hangs = (self.wrist - self.shoulder)[2] < -0.9 * sum(self.limb.lengths)
        return bool(self.start[co.ELBOW] < math.radians(60) and (hangs or (forward < 0.45 and up < 0.3)))


def twist_shares(body: Body, pose: Pose, limb: Limb) -> dict[int, float]:
    """Return how much of the pronation the forearm and each of its twist bones takes."""
    if limb.end == limb.lower:
        return {limb.lower: 1.0}
    elbow = pose.positions[limb.lower]
    forearm = pose.positions[limb.end] - elbow
    shares = {}
    for joint in np.flatnonzero(body.skeleton.inherit({limb.lower: 1, limb.end: 0}, 0))[1:]:
        offset = (pose.positions[joint] - elbow) / norm(forearm)
        along = float(offset @ unit(forearm))
        if norm(reject(offset, unit(forearm))) < 0.1 < along < 0.95 and body.skin.weights[:, joint].nnz:
            shares[int(joint)] = along**0.7
    return {limb.lower: 0.0 if shares or limb.lower in body.corrections.hinges else _FOREARM_TWIST} | shares


def has_posed_fingers(body: Body, pose: Pose, side: int) -> bool:
    """Tell whether the fingers were given a shape, such as a fist, that is neither rest nor relaxed."""
    hand, turns = body.hands[side], to_vectors(pose.local_rotations(body.skeleton))
    away = [min(norm(turns[joint]), norm(turns[joint] - turn)) for joint, turn in hand.relaxed.items()]
    return bool(away) and float(np.mean(away)) > math.radians(18)
