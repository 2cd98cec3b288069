"""Change finished poses joint by joint, and put the feet back where they belong.

Planners work on Tracks, but a shot also joins what an animator has edited, of which there are only poses.
Lengths are the World's metres.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..arrays import Floats, Ints
from ..body.body import Body
from ..body.puppet import Puppet
from ..body.shell import Part
from ..body.skeleton import Pose, concatenated
from ..geometry.rotations import apply, inverse, mixed, norm
from ..geometry.world import World
from ..motion import pacing
from ..motion.departure import pin_limb
from ..motion.easing import least_arch
from ..motion.motion import Contact, Motion, Phase, runs
from ..motion.verification import Intrusion, contacts_at, faults

_SOLE_POINTS, _SOLE = 80, 0.03
_STRAIGHTEST_KNEE = np.radians(7.0)
_SWINGING, _SHORTEST_STEP = 0.1, 0.015  # an adult's metres a second, and metres
FEET = frozenset(Part("foot", side) for side in range(2))


class Joints(NamedTuple):
    """Poses with each joint given against its parent. The pelvis is given against the world."""

    turns: Floats  # (F, J, 3, 3)
    offsets: Floats  # (F, J, 3)


class Swing(NamedTuple):
    """A foot's way through the air."""

    leg: int
    lift: int  # the last frame on which it is down
    land: int


def chained(*parts: Pose) -> Pose:
    """Join runs of poses, each of which begins as the one before ends."""
    return concatenated(parts[0], *(each[1:] for each in parts[1:]))


class Poser:
    """A humanoid, with the bone lengths of one pose."""

    def __init__(self, body: Body, pose: Pose, fps: float) -> None:
        self.body, self.fps, self.puppet, self.pelvis = body, fps, Puppet(body, pose), body.anatomy.pelvis
        self._parents = body.skeleton.parents.copy()
        self._parents[self.pelvis] = -1
        self._soles = [self._sole(leg.end, leg.lower) for leg in self.puppet.legs]

    def _sole(self, foot: int, shin: int) -> Ints:
        rows = self.body.points_on(foot, shin, gear=False)
        heights = self.body.skin.points[rows] @ self.body.anatomy.up
        rows = rows[heights < heights.min() + _SOLE * self.body.scale]
        return rows[:: len(rows) // _SOLE_POINTS + 1]

    def joints(self, poses: Pose) -> Joints:
        has_parent = self._parents >= 0
        back = inverse(np.where(has_parent[:, None, None], poses.rotations[:, self._parents], np.eye(3)))
        origins = poses.positions[:, self._parents] * has_parent[:, None]
        return Joints(back @ poses.rotations, apply(back, poses.positions - origins))

    def poses(self, joints: Joints) -> Pose:
        rotations, positions = joints.turns.copy(), joints.offsets.copy()
        for joint in np.flatnonzero(self._parents >= 0):
            above = rotations[:, self._parents[joint]]
            rotations[:, joint] = above @ rotations[:, joint]
            positions[:, joint] = positions[:, self._parents[joint]] + apply(above, positions[:, joint])
        return Pose(rotations, positions)

    def plant(self, poses: Pose, wanted: Pose, hands: Collection[int] = ()) -> None:
        """Give the feet, and the hands of some sides, their places in `wanted`. The hips sink if they must.

        The first and last of the poses must already have them there.
        """
        drops = np.zeros(len(poses.positions))
        for leg in self.puppet.legs:
            hips = poses.positions[:, leg.upper]
            longest = np.maximum(
                self.body.scale * leg.bones.span(_STRAIGHTEST_KNEE), norm(hips - poses.positions[:, leg.end])
            )
            line = hips - wanted.positions[:, leg.end]
            rise = np.sqrt(np.maximum(longest**2 - norm(line[:, :2]) ** 2, (0.3 * longest) ** 2))
            drops = np.maximum(drops, line[:, 2] - rise)
        # A long motion would make the smoothest arch slow to find, and its sway is smooth as it is.
        drops = least_arch(drops) if 4 < len(drops) < 4 * self.fps + 30 else drops
        poses.positions[:, self.body.skeleton.below(self.pelvis), 2] -= drops[:, None]
        for limb in (0, 1, *(2 + side for side in hands)):
            pin_limb(self.puppet, limb, poses, wanted)

    def sampled(self, poses: Pose, rows: Floats) -> Pose:
        """Return the poses at some rows, which may lie between two. A planted foot stays so."""
        whole, (turns, offsets) = np.arange(len(poses.positions)), self.joints(poses)
        below = np.minimum(rows.astype(int), whole[-1] - 1)
        turns = mixed(turns[below], turns[below + 1], rows - below)
        result = self.poses(Joints(turns, PchipInterpolator(whole, offsets)(rows)))
        rotations = mixed(poses.rotations[below], poses.rotations[below + 1], rows - below)
        self.plant(result, Pose(rotations, PchipInterpolator(whole, poses.positions)(rows)))
        return result

    def soles(self, poses: Pose) -> list[Floats]:
        """Return (F, V, 3) points for each foot."""
        return [self.body.skin.posed(self.body.skeleton, poses, rows) for rows in self._soles]

    def slips(self, poses: Pose) -> Floats:
        """Return the (2, F - 1) speed of the stillest point of each sole, in an adult's metres a second."""
        steps = [norm(np.diff(points, axis=0)).min(1) for points in self.soles(poses)]
        return np.array(steps) * self.fps / self.body.scale

    def swings(self, poses: Pose) -> list[Swing]:
        """Return the steps of both feet, in order."""
        found = [
            Swing(leg, first, last + 1)
            for leg, slips in enumerate(self.slips(poses))
            for first, last in runs(slips > _SWINGING)
            if slips[first : last + 1].sum() / self.fps > _SHORTEST_STEP
        ]
        return sorted(found, key=lambda each: each.lift)

    def fault(self, world: World, poses: Pose) -> Intrusion | None:
        """Find skin that goes deeper into something than it is at either end, between frames too."""
        resting: dict[int, float] = {}
        for found, _ in (*contacts_at(self.body, world, poses[0]), *contacts_at(self.body, world, poses[-1])):
            resting[found.joint] = max(found.depth, resting.get(found.joint, 0.0))
        # A sole may go as deep as usual, but not by that much deeper than it started.
        resting |= {
            joint: max(depth - 0.006 * self.body.scale, 0)
            for joint, depth in resting.items()
            if self.body.parts[joint] in FEET
        }
        played = pacing.as_played(self.body.skeleton, poses, 2)
        return next(faults(self.body, world, played, resting, FEET), None)

    def motion(self, poses: Pose, *phases: Phase) -> Motion:
        """Label poses, and note where the feet are down. Without phases, all is one join."""
        last = len(poses.positions) - 1
        # The mark of a foot that lifts makes for close keys, which hold a planted foot still too.
        contacts = [Contact(Part("foot", 0), 0, 0)] + [
            Contact(Part("foot", leg), first, end + 1)
            for leg, slips in enumerate(self.slips(poses))
            for first, end in runs(slips < _SWINGING)
        ]
        return Motion(self.fps, poses, phases or (Phase("join", 0, last),), tuple(contacts), {}, last)
