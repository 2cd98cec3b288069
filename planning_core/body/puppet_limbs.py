"""The legs and arms of a Puppet: from a limb's tracks to the frames of its joints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    cross,
    facing,
    from_vectors,
    inverse,
    norm,
    reject,
    swing_twist,
    unit,
)
from . import tracks as tr
from .feet import Foot
from .two_bones import TwoBones

_SHRUG, _PROTRACTION = np.radians(26.0), np.radians(9.0)
_IDLE_PRONATION = np.radians(12.0)


class Frame(NamedTuple):
    """Where a joint is in N samples. Its rotation takes the neutral pose to the world."""

    rotations: Floats  # (N, 3, 3)
    positions: Floats  # (N, 3)


class Solved(NamedTuple):
    frames: dict[int, Frame]  # by joint
    target: Floats  # (N, 3) where the ankle or wrist was asked to be


@dataclass(frozen=True, eq=False)
class PuppetLimb:
    """Vectors are in the neutral pose."""

    side: int  # indexes SIDES
    parent: int  # the trunk's joint that carries it
    upper: int
    lower: int
    end: int  # `lower` where the rig has no hand or foot bone
    root: Floats  # the hip or shoulder
    bones: TwoBones

    @property
    def outward(self) -> int:
        return 1 - 2 * self.side

    def _span(self, roots: Floats, targets: Floats, hinges: Floats, swivels: Floats) -> dict[int, Frame]:
        line = unit(targets - roots)
        hinges = unit(reject(hinges, line))
        hinges = hinges * np.cos(swivels)[:, None] - cross(line, hinges) * np.sin(swivels)[:, None]
        uppers, lowers = self.bones.solve(targets - roots, hinges)
        return {
            self.upper: Frame(uppers, roots),
            self.lower: Frame(lowers, roots + uppers @ self.bones.upper),
        }


def end_rotations(channels: Floats) -> Floats:
    """Return the (N, 3, 3) frames of a hand or foot: X to its tip, Z out of its back."""
    return about(UP, channels[:, tr.YAW]) @ from_vectors(channels[:, tr.TURN])


@dataclass(frozen=True, eq=False)
class Leg(PuppetLimb):
    foot: Foot
    toe: int  # -1 if there is none
    toe_offset: Floats  # from the ankle
    follows_foot: float  # how far the knee points where the toes do, rather than as the trunk does

    def solve(self, channels: Floats, parent: Floats, hips: Floats) -> Solved:
        """Take the rotations of the parent, and the places of the hip."""
        target = channels[:, tr.PLACE] + channels[:, tr.NUDGE]
        hinges = parent @ self.bones.hinge
        hinges += self.follows_foot * (facing(channels[:, tr.YAW] + np.pi / 2) - hinges)
        if channels[:, tr.KNEEL].any():
            kneeling = unit(cross(channels[:, tr.KNEE] - hips, target - channels[:, tr.KNEE]))
            hinges += channels[:, tr.KNEEL, None] * (kneeling - hinges)
        frames = self._span(hips, target, hinges, self.outward * channels[:, tr.SWIVEL])
        if self.end != self.lower:
            shin, knees = frames[self.lower]
            sole, unturn = end_rotations(channels), about(UP, -self.foot.yaw)
            foot = frames[self.end] = Frame(sole @ unturn, knees + shin @ self.bones.lower)
            if self.toe >= 0:
                toes = sole @ about(LEFT, -channels[:, tr.CURL]) @ unturn
                frames[self.toe] = Frame(toes, foot.positions + foot.rotations @ self.toe_offset)
        return Solved(frames, target)


class Twister(NamedTuple):
    """A joint that takes part of the forearm's twist."""

    joint: int
    above: int  # the twister that it hangs on; -1 for the forearm itself
    offset: Floats  # from that one
    axis: Floats  # its own line to the wrist, so that no bone is stretched
    share: float  # beyond that of the one above


@dataclass(frozen=True, eq=False)
class Arm(PuppetLimb):
    clavicle: int  # -1 if there is none
    collar: Floats  # from the clavicle to the shoulder
    twisters: tuple[Twister, ...]
    hand_axes: Floats  # (3, 3) towards the fingers, to their left, and out of the back of the hand
    straight: Floats  # (3, 3) the turn of the hand that lines it up with the forearm, thumb first

    def at_rest(self, swings: Floats, bends: Floats, spreads: Floats | float) -> Floats:
        """Return (N, 3) REST channels, for an upper arm swung forwards and spread outwards."""
        upper, lower = norm(self.bones.upper), norm(self.bones.lower)
        wrists = -upper * about(LEFT, -swings)[..., 2] - lower * about(LEFT, -swings - bends)[..., 2]
        wrists *= (self.bones.span(bends) / norm(wrists))[..., None]
        return apply(about(FORWARD, self.outward * np.asarray(spreads)), wrists)

    def shrugs(self, aims: Floats) -> Floats:
        """Return the clavicle's (N, 3, 3) turns for the arm's (N, 3) directions, along the chest's axes."""
        lift = _SHRUG * np.maximum(0.5 + 0.5 * aims[:, 2], 0) ** 1.5
        return from_vectors(self.outward * np.column_stack([lift, 0 * lift, -_PROTRACTION * aims[:, 0]]))

    def solve(self, channels: Floats, chest: Floats, shoulders: Floats) -> Solved:
        """Take the rotations of the chest, and the places of the shoulder with the clavicle at rest."""
        held, frames = channels[:, tr.HELD], {}
        place = apply(inverse(chest), channels[:, tr.PLACE] - shoulders)
        if self.clavicle >= 0:
            turn = self.shrugs(unit(_swung(channels[:, tr.REST], place, held)))
            frames[self.clavicle] = Frame(chest @ turn, shoulders - chest @ self.collar)
            shift = turn @ self.collar - self.collar
            shoulders, place = shoulders + apply(chest, shift), place - shift
        target = shoulders + apply(chest, _swung(channels[:, tr.REST], place, held)) + channels[:, tr.NUDGE]
        frames |= self._span(shoulders, target, -chest[..., 1], -self.outward * channels[:, tr.SWIVEL])

        forearms, elbows = frames[self.lower]
        axis = unit(self.bones.lower)
        wrist = inverse(forearms) @ end_rotations(channels) @ (self.straight @ self.hand_axes).T
        # Measured from palm down, a wrist's twist never comes near the half turn where it would wrap.
        middle = 0.6 * self.outward
        swing, twist = swing_twist(wrist @ about(axis, -middle), axis)
        twist = held * (twist + middle) + (1 - held) * self.outward * _IDLE_PRONATION
        hand = from_vectors(held[:, None] * swing) @ about(axis, twist) @ self.straight
        twist = twist + swing_twist(self.straight, axis)[1]
        for joint, above, offset, line, share in self.twisters:
            rotations, positions = frames[above] if above >= 0 else (forearms, elbows)
            frames[joint] = Frame(rotations @ about(line, share * twist), positions + rotations @ offset)
        if self.end != self.lower:
            frames[self.end] = Frame(forearms @ hand, elbows + forearms @ self.bones.lower)
        return Solved(frames, target)


def _swung(rest: Floats, place: Floats, shares: Floats) -> Floats:
    """Blend (N, 3) wrists along an arc in front of the shoulder, as an arm is raised."""
    if not shares.any():
        return rest

    def polar(wrists: Floats) -> Floats:
        angles = (np.arctan2(wrists[:, 0], -wrists[:, 2]) + 2.0) % (2 * np.pi) - 2.0
        return np.array([angles, np.hypot(wrists[:, 0], wrists[:, 2]), wrists[:, 1]])

    change = polar(place) - polar(rest)
    angles, radii, sideways = polar(rest) + shares * change
    radii *= 1 - 0.45 * shares * (1 - shares) * np.minimum(
        np.abs(change[0]), 2.5
    )  # the elbow bends on the way
    return np.column_stack([radii * np.sin(angles), sideways, -radii * np.cos(angles)])
