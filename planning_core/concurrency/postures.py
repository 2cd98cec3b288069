"""Where and when an arm on a moving body can put its palm, and at what discomfort.

A hand's placement is at its palm, with the fingers along X and the palm facing Y.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.sensorimotor import natural_swivel
from ..geometry.rigid import rigid
from ..geometry.rotations import apply, basis, inverse, norm, unit
from ..retouching.clip import Clip, joint_frames
from ..retouching.limbs import ArmLimb, measured_arm

FARTHEST_LEAN = 0.32  # an adult's metres by which the spine can bring a shoulder nearer
_EASY = np.radians([0, 3, -35, 10, 0, 60, 25, -10, 0])
_EFFORT = np.array([0, 0, 0.3, 0.3, 0.3, 0.3, 0.6, 1.1, 1.9])
_SWIVELS = np.radians([12.0, -6.0, 32.0, 55.0])
_LONGEST = 0.95  # of the arm's full length


class Reacher:
    """One arm over the whole of a Clip.

    Attributes:
        shoulders: (T, 3)
        axes: (T, 3, 3) the chest's outward, forward and up, as columns.
        in_joint: (4, 4) the hand's placement in the frame of its joint.
    """

    def __init__(self, clip: Clip, side: int) -> None:
        self.clip, self.side, self.arm = clip, side, measured_arm(clip.body, clip.poses, side)
        self.limb, hand, self.end = ArmLimb(self.arm, clip.poses), clip.body.hands[side], self.arm.limb.end
        self.shoulders, self.axes = (
            clip.poses.positions[:, self.arm.limb.upper],
            self.limb.chests @ self.arm.axes,
        )
        self.in_joint = rigid(
            basis(hand.direction, hand.normal), hand.palm - clip.body.skeleton.positions[self.end]
        )

    def hands(self, clip: Clip | None = None) -> Floats:
        """Return the hand's (T, 4, 4) placements in the Clip, or in a changed one."""
        return joint_frames((clip or self.clip).poses, self.end) @ self.in_joint

    def local(self, rows: Ints, points: Floats) -> Floats:
        """Return (N, 3) points as seen from the shoulder: outward, forward and up, in lengths of the arm."""
        return apply(inverse(self.axes[rows]), points - self.shoulders[rows]) / self.arm.reach

    def remoteness(self, rows: Ints, points: Floats) -> Floats:
        """Return the cost of getting at (N, 3) points with the hand any way round; infinite if too far."""
        local = self.local(rows, points)
        (outward, forward, _), size = local.T, norm(local)
        beyond = np.maximum(size - 0.9, 0) * self.arm.reach / self.clip.body.scale
        costs = 3 * (size - 0.75) ** 2 + 45 * beyond**2 + 30 * np.maximum(0.45 - size, 0) ** 2
        costs += 5 * np.maximum(0.3 - forward, 0) ** 2 + 8 * np.maximum(-outward - 0.15, 0) ** 2
        return np.where(beyond < FARTHEST_LEAN + 0.06, costs, np.inf)

    def solve(
        self, rows: Ints, hands: Floats, oriented: bool, swivel: int | None = None
    ) -> tuple[Floats, Floats, Ints]:
        """Return (N, 9) coordinates for (N, 4, 4) hands, their costs, and which elbow posture each has.

        A place that is too far is taken as if the trunk leant towards it.
        """
        arm, limb, local = self.arm, self.limb, self.local(rows, hands[:, :3, 3])
        qs = limb.original[rows]
        if arm.limb.lead:  # the shoulder goes with the arm
            qs[:, co.SHRUG] += 0.25 * np.maximum(unit(local)[:, 2] + 0.3, 0)
            qs[:, co.PROTRACT] += 0.15 * np.clip(local[:, 1], -1, 1)
        offsets = hands[:, :3, 3] - self.shoulders[rows]
        wrists = offsets - oriented * apply(hands[:, :3, :3] @ arm.hand_axes.T, arm.palm - arm.wrist)
        longest = _LONGEST * (sum(arm.limb.lengths) if oriented else arm.reach)
        offsets -= unit(wrists) * np.maximum(norm(wrists) - longest, 0)[:, None]
        turns = _SWIVELS if swivel is None else _SWIVELS[[swivel]]
        elbows = arm.elbow_directions(
            limb.chests[rows, None], unit(wrists)[:, None], natural_swivel(local)[:, None] + turns
        )
        back = inverse(limb.girdles(rows, qs))[:, None]
        aims = apply(back, offsets[:, None]), apply(back, elbows)
        qs = np.repeat(qs[:, None], len(turns), axis=1)
        qs[..., co.RAISE :] = (
            arm.solve_oriented(*aims, back @ hands[:, None, :3, :3])
            if oriented
            else arm.solve(*aims, _EASY[co.PRONATE :])
        )
        excess = qs - np.clip(qs, *limb.limits.T)
        costs = (((qs - _EASY) * _EFFORT) ** 2 + 60 * excess**2).sum(-1) + (turns - _SWIVELS[0]) ** 2
        # An elbow is not drawn into the ribs.
        (upper, lower), span = arm.limb.lengths, np.minimum(norm(wrists), longest)[:, None, None]
        along = np.clip((span**2 + upper**2 - lower**2) / (2 * span * upper + 1e-12), -1, 1)
        outward, forward, _ = np.moveaxis(
            (along * unit(wrists)[:, None] + np.sqrt(1 - along**2) * elbows) @ self.axes[rows], -1, 0
        )
        costs += 30 * np.maximum(0.15 - outward - 0.85 * np.maximum(forward - 0.2, 0), 0) ** 2
        best, each = costs.argmin(1), np.arange(len(rows))
        return qs[each, best], costs[each, best] + self.remoteness(rows, hands[:, :3, 3]), best
