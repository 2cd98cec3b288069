"""One hand with one object: its grasps, its fingers as it takes and lets go, and how it carries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.puppet import Puppet
from ..geometry.rigid import inverted, rigid
from ..geometry.rotations import UP, about, from_vectors, to_vectors
from ..manipulation.fingers import Fingers
from ..manipulation.grasps import GraspSet, find_grasps
from ..manipulation.marks import GraspMark
from ..manipulation.prop import Prop
from ..manipulation.sites import PALM
from ..manipulation.workers import present_grasp
from ..motion.easing import ease
from ..retouching.clip import Clip, joint_frames
from .postures import Reacher

BEATS_BEFORE, BEATS_AFTER = 1.3, 1.2
_CLOSING = 0.3  # seconds
# Places for a hand that carries, as `Reacher.local` gives them.
_CARRIED = np.array([[0.1, 0.5, -0.45], [0.14, 0.42, -0.62], [0.25, 0.6, -0.4], [0.2, 0.12, -0.88]])
_HANGING = np.radians([0, 0, -62, -22, 10, 16, 8, 4, 0])


class Visit(NamedTuple):
    """A moment at the object or at the goal."""

    moment: int
    beat: float  # in rows
    placements: Floats  # (T, 4, 4) of the object there, if it were left alone

    def rows(self, rate: int) -> Ints:
        before, after = (max(round(each * self.beat), rate + 1) for each in (BEATS_BEFORE, BEATS_AFTER))
        return self.moment + np.arange(-before, after + 1)


class Hand:
    """One hand's grasps of the object. `palms` holds their (G, 4, 4) hands in the object's frame."""

    def __init__(
        self, clip: Clip, side: int, prop: Prop, marks: Sequence[GraspMark], held: Floats | None
    ) -> None:
        """With `held`, the object's placement in the hand at the start, there is just that grasp."""
        self.reacher, self._puppet, self._prop = Reacher(clip, side), Puppet(clip.body, clip.poses[0]), prop
        self.fingers, end = Fingers(self._puppet, clip.body, side), self.reacher.end
        at_origin = joint_frames(
            self._puppet.hand_poses(side, self.fingers.gripper.flat.closings[None]), end
        )[0]
        (grasps,) = find_grasps(prop, [self.fingers.gripper], marks)
        if held is None:
            kept = (grasps.kinds != PALM) | (not grasps.gripper.jaws and prop.radius < grasps.gripper.length)
            kept &= (grasps.pins >= 0) | (grasps.pins < 0).all()
            self.grasps: GraspSet = grasps[kept]
        else:
            self.grasps = present_grasp(prop, grasps, inverted(held) @ inverted(at_origin))
        self.palms = self.grasps.hands(np.arange(len(self.grasps))) @ at_origin @ self.reacher.in_joint
        self._closed: dict[int, Floats | None] = {}

    def closed(self, row: int) -> Floats | None:
        """Return the fingers' closings in a grasp, or None if their skin does not fit it."""
        if row not in self._closed:
            grasps, shape, surface = self.grasps, self.grasps.shape_of(row), self._prop.surface
            closings = self.fingers.close(shape, int(grasps.kinds[row]), [(surface, grasps.hands(row))])
            misfit = self.fingers.misfit(shape, closings, surface, grasps.frames[row], grasps.leads[row])
            self._closed[row] = closings if np.isfinite(misfit) else None
        return self._closed[row]

    def _turns(self, closings: Floats, row: int) -> Floats:
        """Return (J, 3) local rotation vectors of the whole body, of which the fingers' count."""
        poses = self._puppet.hand_poses(self.reacher.side, closings[None], self.grasps.shape_of(row).opposed)
        return to_vectors(poses[0].local_rotations(self._puppet.body.skeleton))

    def carrying(self, grasp: int, visit: Visit) -> Floats:
        """Return (T, 9) coordinates in which the arm carries the object level, and sways a little."""
        reacher, clip = self.reacher, self.reacher.clip
        row = min(visit.moment + clip.rows(1.0), len(clip) - 1)
        turns = (
            about(UP, np.arange(24) * np.pi / 12)
            @ (visit.placements[visit.moment] @ self.palms[grasp])[:3, :3]
        )
        room = np.array([max(self._prop.radius / reacher.arm.reach - 0.15, 0), 0, 0])
        palms = reacher.shoulders[row] + reacher.arm.reach * (_CARRIED + room) @ reacher.axes[row].T
        qs, costs, _ = reacher.solve(
            np.full(len(palms) * len(turns), row), rigid(turns, palms[:, None]).reshape(-1, 4, 4), True
        )
        own = reacher.limb.original
        carrying = np.clip(qs[costs.argmin()], *reacher.limb.limits.T) + 0.15 * (own - own[row:].mean(0)) * (
            np.arange(9) < co.ELBOW
        )
        carrying[:, : co.RAISE] = own[:, : co.RAISE]
        return carrying

    def at_ease(self, row: int) -> Floats:
        """Return (T, 9) coordinates after letting go. Where the Clip carries, it swings against the other."""
        reacher = self.reacher
        own, other = reacher.limb.original, Reacher(reacher.clip, 1 - reacher.side).limb.original
        row = min(row + reacher.clip.rows(1.5), len(own) - 1)  # by then any reach of the Clip's is over
        if own[row:, co.ELBOW].min() < np.radians(50):
            return own
        if other[row:, co.ELBOW].mean() > np.radians(60):
            return np.where(np.arange(9) < co.RAISE, own, _HANGING)
        middle = np.clip(other[row:].mean(0), *reacher.limb.limits.T)
        return np.where(
            np.arange(9) < co.RAISE, own, np.maximum(2 * middle - other, reacher.limb.limits[:, 0])
        )

    def shaped(
        self,
        clip: Clip,
        grasp: int,
        taking: Visit | None,
        leaving: Visit | None,
        shares: dict[int, Floats],
    ) -> Clip:
        """Open the fingers on the way, close them on arrival, and open and relax them on leaving."""
        skeleton, rows, own = clip.body.skeleton, np.arange(len(clip)), clip.body.hands[self.reacher.side]
        joints = skeleton.below(self.reacher.end)[1:].tolist()
        local = to_vectors(clip.poses.local_rotations(skeleton)[:, joints])
        opened, span = self._turns(self.grasps.shape_of(grasp).closings, grasp)[joints], _CLOSING * clip.hertz
        stages = []
        if taking and (closed := self.closed(grasp)) is not None:
            begin = taking.moment - 0.2 * taking.beat - 0.1 * span
            stages += [
                (opened, ease(shares[self.reacher.side], 0.0, 0.9) * (rows < begin) + (rows >= begin)),
                (self._turns(closed, grasp)[joints], ease(rows, begin, begin + span)),
            ]
        if leaving:
            end, gone = (
                leaving.moment + 0.2 * leaving.beat + 0.1 * span,
                leaving.rows(clip.rate)[-1] + 0.3 * span,
            )
            relaxed = np.array([own.relaxed.get(joint, np.zeros(3)) for joint in joints]).reshape(-1, 3)
            stages += [
                (opened, ease(rows, end - span, end)),
                (local.copy() if taking else relaxed, ease(rows, gone, gone + 1.5 * span)),
            ]
        for target, share in stages:
            local += share[:, None, None] * (target - local)
        is_changed = np.any([rows < 0, *(share > 0 for _, share in stages)], axis=0)
        if taking and leaving:
            is_changed &= stages[-1][1] < 1
        return clip.with_turns(dict(zip(joints, from_vectors(local).swapaxes(0, 1), strict=True)), is_changed)
