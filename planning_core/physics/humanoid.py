"""The Model of any mapped humanoid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.body import Body
from ..body.puppet import Puppet
from ..body.puppet_limbs import Leg
from ..body.skeleton import Pose
from ..geometry.rotations import FORWARD, LEFT, UP, norm
from .model import Hinge, Link, Model, Shape, capsule_inertia

ADULT_MASS = 75.0
_SOLE_BALL, _TOE_MASS = 0.012, 0.2
_WAIST = 0.3  # of the way from the hips to the shoulders
_HANGING = np.radians(12.0)  # the arms' spread and the elbows' bend in the neutral pose
# For each kind of joint: its axes on the left side, their limits in degrees, and their strength in N m.
# Ranges are near the AAOS tables', and strengths are those of an athlete.
_JOINTS = {
    "waist": (("bend", LEFT, -25, 70, 250), ("lean", FORWARD, -35, 35, 200), ("twist", UP, -45, 45, 120)),
    "neck": (("nod", LEFT, -45, 50, 40), ("tilt", FORWARD, -35, 35, 30), ("turn", UP, -70, 70, 20)),
    # With the spread first, a T-pose is far from gimbal lock.
    "shoulder": (
        ("spread", FORWARD, -20, 160, 80), ("swing", -LEFT, -75, 170, 90), ("twist", UP, -90, 90, 45)
    ),
    "elbow": (("bend", -LEFT, -10, 135, 70),),
    "hip": (("swing", -LEFT, -40, 125, 300), ("spread", FORWARD, -35, 50, 220), ("twist", UP, -45, 45, 100)),
    "knee": (("bend", LEFT, 0, 145, 320),),
    "ankle": (("point", LEFT, -42, 50, 260), ("roll", FORWARD, -30, 30, 80)),
    "toes": (("lift", -LEFT, -10, 70, 12),),
}  # fmt: skip
# N m per radian, N m s per radian, and kg m².
_GAINS = {
    "waist": (300, 20, 0.05), "neck": (60, 4, 0.02), "shoulder": (40, 3, 0.01), "elbow": (25, 1.5, 0.01),
    "hip": (150, 10, 0.03), "knee": (100, 6, 0.03), "ankle": (40, 1.5, 0.02), "toes": (12, 0.4, 0.004),
}  # fmt: skip


class Sole(NamedTuple):
    """Points of a foot, from its ankle, when it stands flat and points along X."""

    heel: Floats  # (3,) what it rocks back about
    ball: Floats  # (3,) what it rises on: the toes' joint, or else its tip
    toe: float  # X of the tip
    half_width: float
    depth: float  # of the ground below the ankle


@dataclass(frozen=True, eq=False)
class Humanoid:
    """In the neutral pose it faces +X with straight legs, flat feet and hanging arms.

    Links are named like "pelvis", "chest", "head", "left thigh" and "left toes", and hinges like
    "left knee bend". A rig without a spine, a head or toes has no such link.
    """

    model: Model
    puppet: Puppet
    soles: tuple[Sole, Sole]

    def link(self, name: str) -> int:
        """Return a link's index, or -1."""
        return next((index for index, each in enumerate(self.model.links) if each.name == name), -1)

    def hinge(self, name: str) -> int:
        """Return a hinge's index, or -1."""
        return next((index for index, each in enumerate(self.model.hinges) if each.name == name), -1)


class _Piece(NamedTuple):
    name: str
    parent: int  # a joint of the skeleton, like `joint`
    joint: int
    hinges: tuple[Hinge, ...]


def build_humanoid(body: Body, pose: Pose, mass: float | None = None) -> Humanoid:
    """Bone lengths and finger shapes are those of `pose`. Without `mass`, in kg, it is built like an adult.

    Raises:
        InputError: It has no feet.
    """
    puppet = Puppet(body, pose)
    neutral, pieces = _neutral_pose(puppet), _pieces(body, puppet)
    riders = body.skeleton.inherit({piece.joint: index for index, piece in enumerate(pieces)}, -1)
    left, right = (_sole(leg) for leg in puppet.legs)
    shapes, masses = _shapes(body, neutral, riders, len(pieces)), _masses(body, neutral, riders, len(pieces))
    for leg, sole in zip(puppet.legs, (left, right), strict=True):
        ankle, foot = neutral.positions[leg.end] / body.scale, riders[leg.end]
        shapes[foot], front = _sole_shapes(sole, ankle, leg.toe >= 0)
        shapes[riders[leg.toe] if leg.toe >= 0 else foot] += front
        if leg.toe >= 0:
            masses[riders[leg.toe]].append((_TOE_MASS, ankle + sole.ball))
            masses[foot][0] = masses[foot][0][0] - _TOE_MASS, masses[foot][0][1]
    links = []
    for (name, parent, joint, hinges), own, lumps in zip(pieces, shapes, masses, strict=True):
        pivot = neutral.positions[joint] / body.scale
        weights, points = map(np.array, zip(*lumps or [(0.5, pivot)], strict=True))
        weight, ball = float(weights.sum()), (Shape(np.array([pivot, pivot]), 0.05),)
        inertia = capsule_inertia(tuple(own) or ball, weight)[1]
        above = int(riders[parent]) if parent >= 0 else -1
        links.append(Link(name, above, joint, hinges, weight, weights @ points / weight, inertia, tuple(own)))
    kilogram = (mass or ADULT_MASS * body.scale**3) / sum(link.mass for link in links)
    return Humanoid(Model(tuple(links), neutral, riders, body.scale, kilogram), puppet, (left, right))


def _neutral_pose(puppet: Puppet) -> Pose:
    tracks = puppet.blank(1)
    for index, leg in enumerate(puppet.legs):
        tracks.limb(index)[0, tr.PLACE] = leg.root - leg.bones.length * UP
    for index, arm in enumerate(puppet.arms, len(puppet.legs)):
        tracks.limb(index)[:, tr.REST] = arm.at_rest(np.zeros(1), np.full(1, _HANGING), _HANGING)
    return puppet.poses(tracks)[0]


def _hinges(kind: str, side: int = -1) -> tuple[Hinge, ...]:
    prefix, mirror = ("left ", "right ", "")[side], np.array([-1, 1, -1]) if side == 1 else 1
    return tuple(
        Hinge(f"{prefix}{kind} {name}", mirror * axis, np.radians(low), np.radians(high), most, *_GAINS[kind])
        for name, axis, low, high, most in _JOINTS[kind]
    )


def _pieces(body: Body, puppet: Puppet) -> list[_Piece]:
    anatomy, parents = body.anatomy, body.skeleton.parents
    pieces = [_Piece("pelvis", -1, anatomy.pelvis, ())]

    def add(name: str, joint: int, kind: str, side: int = -1) -> None:
        pieces.append(
            _Piece(("left ", "right ", "")[side] + name, parents[joint], joint, _hinges(kind, side))
        )

    for side, leg in enumerate(puppet.legs):
        add("thigh", leg.upper, "hip", side)
        add("shin", leg.lower, "knee", side)
        add("foot", leg.end, "ankle", side)
        if leg.toe >= 0:
            add("toes", leg.toe, "toes", side)
    # In some rigs the legs hang on the first joint of the spine.
    carrying = {joint for leg in puppet.legs for joint in body.skeleton.lineage(leg.upper)}
    if spine := [joint for joint in anatomy.spine if joint not in carrying]:
        height = _WAIST * puppet.arms[0].root[2]
        add("chest", min(spine, key=lambda joint: abs(puppet.neutral[joint, 2] - height)), "waist")
    if anatomy.neck:
        add("head", anatomy.neck[0], "neck")
    for side, arm in enumerate(puppet.arms):
        add("upper arm", arm.upper, "shoulder", side)
        add("forearm", arm.lower, "elbow", side)
    return pieces


def _sole(leg: Leg) -> Sole:
    foot = leg.foot
    heel, tip = (np.array([along, 0, _SOLE_BALL]) - foot.ankle for along in (foot.heel, foot.toe))
    # A heel and a tip are rounded, and a ball there would hold a tilted foot off the ground.
    heel[0] += 1.5 * _SOLE_BALL
    ball = tip - 1.5 * _SOLE_BALL * FORWARD
    if leg.toe >= 0:
        ball = np.array([foot.ball - foot.ankle[0], tip[1], leg.toe_offset[2]])
    return Sole(heel, ball, float(tip[0]), max(0.85 * foot.half_width, 0.03), float(foot.ankle[2]))


def _sole_shapes(sole: Sole, ankle: Floats, has_toes: bool) -> tuple[list[Shape], list[Shape]]:
    """Return balls under the heel, with a capsule for the instep, and balls under the front."""

    def pair(along: float, width: float) -> list[Shape]:
        places = ankle + [(along, sole.heel[1] + side * width, sole.heel[2]) for side in (-1, 1)]
        return [Shape(np.array([place, place]), _SOLE_BALL) for place in places]

    radius = min(0.04, 0.55 * sole.depth)
    instep = Shape(
        ankle + np.array([(0, 0, 0), (0.4 * sole.ball[0], sole.heel[1], 1.6 * radius - sole.depth)]), radius
    )
    front = pair(sole.ball[0], sole.half_width)
    if has_toes:  # they stand on both sides of their joint, or friction would tip them over
        front = [*pair(sole.ball[0] - 0.015, sole.half_width), *pair(sole.toe - 1.5 * _SOLE_BALL, 0.015)]
    return [*pair(sole.heel[0], sole.half_width), instep], front


def _shapes(body: Body, neutral: Pose, riders: Ints, count: int) -> list[list[Shape]]:
    shapes, capsules = [list[Shape]() for _ in range(count)], body.capsules
    floor = min(neutral.positions[leg.end, 2] for leg in body.anatomy.legs) / body.scale
    for index, ends in enumerate(body.capsule_ends(neutral) / body.scale):
        joint, radius = capsules.joints[index], float(capsules.radii[index] / body.scale)
        if body.parts[joint].kind in ("finger", "foot") or capsules.gear[index]:
            continue
        if body.parts[joint].kind == "shin":  # its round end must not reach the ground before the sole does
            ends[:, 2] = np.maximum(ends[:, 2], floor + radius)
        shapes[riders[joint]].append(Shape(ends, radius))
    for arm, hand in zip(body.anatomy.arms, body.hands, strict=True):
        if hand.flat:
            tips = neutral.positions[list(hand.flat)] / body.scale
            wrist = neutral.positions[arm.end] / body.scale
            ends = np.array([tips.mean(0), tips[norm(tips - wrist).argmax()]])
            shapes[riders[arm.end]].append(Shape(ends, 0.035))
    return shapes


def _masses(body: Body, neutral: Pose, riders: Ints, count: int) -> list[list[tuple[float, Floats]]]:
    masses = [list[tuple[float, Floats]]() for _ in range(count)]
    for joint, share, centre in body.masses:
        place = neutral.carry(body.skeleton, joint, centre) / body.scale
        masses[riders[joint]].append((share * ADULT_MASS, place))
    return masses
