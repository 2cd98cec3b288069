"""Limbs that are posed on top of a Clip. Each has coordinates, at which it is exactly as the Clip has it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body import coordinates as co
from ..body.anatomy import OUTWARD
from ..body.arm import Arm
from ..body.body import Body
from ..body.linkage import WORLD, LinkageBuilder, forward_kinematics, hinge_geometry
from ..body.skeleton import Pose
from ..body.vocabulary import ARM_LIMITS, HEAD_LIMITS, TRUNK_LIMITS
from ..geometry.rotations import (
    UP,
    angle_between,
    apply,
    cross,
    from_vectors,
    inner,
    inverse,
    norm,
    reject,
    swing_between,
    to_vectors,
    unit,
)

_SPINE_SHARE = np.array([0.55, 1.0, 0.7])  # of the torso's limits; the rest is the hips'
_HEAD_TILT = (-35.0, 35.0)


class Limb(ABC):
    """n coordinates over T samples.

    Attributes:
        base: The joint that carries it.
        joints: Those that it turns, parents first.
        original: (T, n) the Clip's own coordinates.
        limits: (n, 2) least and most.
        weights: (n,) how much a change of each shows.
        locked: (T, n) coordinates that must stay as they are.
    """

    base: int
    joints: list[int]
    original: Floats
    limits: Floats
    weights: Floats
    locked: Mask

    @abstractmethod
    def turns(self, rows: Ints, qs: Floats) -> Floats:
        """Return (N, joints, 3, 3) turns in the world, from the Clip to (N, n) coordinates."""


def measured_arm(body: Body, poses: Pose, side: int) -> Arm:
    """Measure an arm in that one of (T,) poses which shows its elbow's hinge best."""
    limb, places = body.anatomy.arms[side], poses.positions
    wrists = poses.carry(body.skeleton, limb.end, limb.end_position)
    bends = angle_between(places[:, limb.lower] - places[:, limb.upper], wrists - places[:, limb.lower])
    return Arm(body, poses[int(np.abs(bends - np.pi / 2).argmin())], side)


class ArmLimb(Limb):
    """Has an arm's nine coordinates. Whatever they do not express, such as a slack elbow, is kept."""

    def __init__(self, arm: Arm, poses: Pose) -> None:
        self.arm, body, limb, side, skeleton = arm, arm.body, arm.limb, arm.side, arm.body.skeleton
        self.base, builder, links = (
            int(skeleton.parents[limb.first]),
            LinkageBuilder(),
            dict[int, int](),
        )
        arm.add_links(builder, builder.add(WORLD, arm.shoulder), links)
        self.joints = sorted(links)
        self._links, self._block = [links[joint] for joint in self.joints], co.ARMS[side]
        self._linkage = builder.build(self._whole(arm.start))
        self.chests = poses.rotations[:, self.base] @ inverse(arm.pose.rotations[self.base])
        self.original = arm.coordinates(
            inverse(self.chests)[:, None] @ poses.rotations @ inverse(arm.pose.rotations)
        )
        self._undo = inverse(self.chests[:, None] @ self._rotations(self.original))
        self.limits = np.radians(
            [body.corrections.limits.get(name, usual) for name, usual in ARM_LIMITS.items()]
        )
        self.weights = np.array([2.0, 2.0, 1, 1, 0.65, 0.6, 0.4, 0.5, 0.6])
        self.locked = np.zeros(self.original.shape, bool)
        self.locked[:, [co.SHRUG, co.PROTRACT]], self.locked[:, [co.FLEX, co.DEVIATE]] = (
            not limb.lead,
            limb.end == limb.lower,
        )

    def _whole(self, qs: Floats) -> Floats:
        whole = np.zeros((*qs.shape[:-1], co.COUNT))
        whole[..., self._block] = qs
        return whole

    def _rotations(self, qs: Floats) -> Floats:
        return forward_kinematics(self._linkage, self._whole(qs), self._links).rotations

    def turns(self, rows: Ints, qs: Floats) -> Floats:
        return self.chests[rows, None] @ self._rotations(qs) @ self._undo[rows]

    def girdles(self, rows: Ints, qs: Floats) -> Floats:
        """Return the rotations in the world of the frame in which `Arm.solve` works."""
        frames = forward_kinematics(self._linkage, self._whole(qs), [self.arm.girdle_link])
        return self.chests[rows] @ frames.rotations[..., 0, :, :]


class Column(Limb):
    """The spine, or the neck with the head. It bends forwards, leans left and twists left, evenly."""

    def __init__(self, body: Body, poses: Pose, is_neck: bool) -> None:
        anatomy, parents = body.anatomy, body.skeleton.parents
        self.joints = list(anatomy.neck if is_neck else anatomy.spine)
        self.base, axes = int(parents[self.joints[0]]), np.array([anatomy.left, -anatomy.forward, anatomy.up])
        above = poses.rotations[:, parents[self.joints]]
        self._axes = axes @ inverse(above) / len(self.joints)
        self.original = to_vectors(inverse(above) @ poses.rotations[:, self.joints]).sum(1) @ axes.T
        limits = TRUNK_LIMITS | HEAD_LIMITS | body.corrections.limits
        if is_neck:
            self.limits = np.radians([limits["head_nod"], _HEAD_TILT, limits["head_turn"]])
        else:
            self.limits = np.radians([limits[f"torso_{each}"] for each in ("bend", "lean", "twist")])
            self.limits[:, 1] *= _SPINE_SHARE
            self.limits[2, 0] *= _SPINE_SHARE[2]
        self.weights = np.array([1.0, 1.3, 0.9] if is_neck else [1.9, 2.5, 1.6])
        self.locked = np.zeros(self.original.shape, bool)

    def turns(self, rows: Ints, qs: Floats) -> Floats:
        turns = from_vectors(np.einsum("nc,njci->nji", qs - self.original[rows], self._axes[rows]))
        for index in range(1, len(self.joints)):
            turns[:, index] = turns[:, index - 1] @ turns[:, index]
        return turns


class LegLimb(Limb):
    """Moves its foot forwards, outwards and up in an adult's metres, lifts the toes, and swings the knee out.

    A planted foot leaves only the last.
    """

    def __init__(self, body: Body, poses: Pose, side: int, planted: Mask) -> None:
        leg, anatomy, places = body.anatomy.legs[side], body.anatomy, poses.positions
        self.base = int(body.skeleton.parents[leg.upper])
        self.joints = list(dict.fromkeys([leg.upper, leg.lower, leg.end]))
        self._upper = places[:, leg.lower] - places[:, leg.upper]
        self._lower = poses.carry(body.skeleton, leg.end, leg.end_position) - places[:, leg.lower]
        assumed = apply(poses.rotations[:, leg.upper], body.corrections.hinges.get(leg.lower, anatomy.left))
        seen = cross(unit(self._upper), unit(self._lower))
        self._hinges = unit(0.05 * assumed + seen * np.maximum(inner(seen, assumed), 0)[:, None])
        left = unit(reject(apply(poses.rotations[:, anatomy.pelvis], anatomy.left), UP))
        self._ways = body.scale * np.stack([cross(left, UP), OUTWARD[side] * left, 0 * left + UP], axis=1)
        self._across, self._outward = apply(poses.rotations[:, leg.end], anatomy.left), OUTWARD[side]
        self.original = np.zeros((len(places), 5))
        self.limits = np.array([(-0.3, 0.3), (-0.1, 0.35), (0, 0.45), (-0.5, 0.4), (-0.4, 0.7)])
        self.weights = np.array([3.0, 2.6, 2.0, 0.5, 0.7])
        self.locked = np.outer(planted, [1, 1, 1, 1, 0]).astype(bool)

    def turns(self, rows: Ints, qs: Floats) -> Floats:
        upper, lower, hinges = self._upper[rows], self._lower[rows], self._hinges[rows]
        lines = upper + lower + np.einsum("nc,nci->ni", qs[:, :3], self._ways[rows])
        mean, swing, bends = hinge_geometry(upper, lower, hinges)
        wanted = np.arccos(np.clip((inner(lines, lines) - mean) / swing, -1, 1))
        bending = from_vectors(hinges * (wanted - np.abs(bends))[:, None])
        thighs = from_vectors(swing_between(upper + apply(bending, lower), lines))
        thighs = from_vectors(-self._outward * qs[:, 4:] * unit(lines)) @ thighs
        feet = from_vectors(-qs[:, 3:4] * self._across[rows])
        return np.stack([thighs, thighs @ bending, feet], axis=1)[:, : len(self.joints)]


class Moves(NamedTuple):
    """For N samples, the rigid moves from the Clip of D joints, and last that of all else, which is none."""

    rotations: Floats  # (N, D + 1, 3, 3)
    shifts: Floats  # (N, D + 1, 3)

    def carry(self, drivers: Ints, points: Floats) -> Floats:
        """Move (N, K, ..., 3) points, each with one of (K,) joints."""
        moved = np.empty(points.shape)
        for driver in np.unique(drivers).tolist():
            own = points[:, drivers == driver]
            flat = own.reshape(len(own), math.prod(own.shape[1:-1]), 3) @ inverse(self.rotations[:, driver])
            moved[:, drivers == driver] = (flat + self.shifts[:, driver, None]).reshape(own.shape)
        return moved


class Limbs:
    """Some limbs as one, with their coordinates side by side. A limb comes after the one that carries it.

    Attributes:
        drivers: (J,) for each joint, the column of `Moves` that it follows.
        columns: The coordinates of each limb.
        low, high: (T, n) limits, which always include the Clip itself.
    """

    def __init__(self, body: Body, poses: Pose, limbs: Sequence[Limb]) -> None:
        self.poses, self.limbs = poses, limbs
        self._joints = [joint for limb in limbs for joint in limb.joints]
        self.drivers = body.skeleton.inherit({joint: column for column, joint in enumerate(self._joints)}, -1)
        self._above = self.drivers[body.skeleton.parents[self._joints]]
        bounds = np.cumsum([0, *(len(limb.weights) for limb in limbs)])
        self.columns = [slice(*each) for each in pairwise(bounds)]
        self.original = np.hstack([limb.original for limb in limbs])
        self.weights = np.hstack([limb.weights for limb in limbs])
        self.locked = np.hstack([limb.locked for limb in limbs])
        low, high = np.vstack([limb.limits for limb in limbs]).T
        # Widened alike throughout, or a limit that the Clip passes would put a kink in the change.
        self.low, self.high = np.minimum(low, self.original.min(0)), np.maximum(high, self.original.max(0))

    def moves(self, rows: Ints, qs: Floats) -> Moves:
        rotations = np.tile(np.eye(3), (len(rows), len(self._joints) + 1, 1, 1))
        shifts, pivots, first = (
            np.zeros(rotations.shape[:-1]),
            self.poses.positions[rows[:, None], self._joints],
            0,
        )
        for limb, columns in zip(self.limbs, self.columns, strict=True):
            turns, carrier = limb.turns(rows, qs[:, columns]), self.drivers[limb.base]
            rotations[:, first : (first := first + len(limb.joints))] = (
                turns if carrier < 0 else rotations[:, carrier, None] @ turns
            )
        for column, above in enumerate(self._above):
            change = rotations[:, above] - rotations[:, column]
            shifts[:, column] = shifts[:, above] + apply(change, pivots[:, column])
        return Moves(rotations, shifts)

    def posed(self, qs: Floats) -> Pose:
        """Return the poses of (T, n) coordinates. Where those are the Clip's, so is the pose, to the bit."""
        changed = np.flatnonzero(norm(qs - self.original) > 0)
        moves, result = self.moves(changed, qs[changed]), self.poses.copy()
        result.rotations[changed] = moves.rotations[:, self.drivers] @ result.rotations[changed]
        result.positions[changed] = moves.carry(self.drivers, result.positions[changed])
        return result
