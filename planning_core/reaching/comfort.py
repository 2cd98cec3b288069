"""How awkward a reaching posture is, as residuals for least squares.

Each part is pulled towards home by a weight that reflects its effort, so a posture recruits the trunk and
knees only as far as the arm alone would be strained.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.anatomy import OUTWARD
from ..body.arm import Arm, has_posed_fingers
from ..body.clearance import Margins
from ..body.linkage import Frames, forward_kinematics
from ..body.sensorimotor import natural_swivel
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..geometry.rotations import UP, apply, cross, inverse, norm, reject, unit
from ..motion.gaze import sight_lines
from .aims import Aim
from .task import Reach

# Per radian, in the order of `coordinates`.
_TRUNK_EFFORT = [2.3, 3.6, 2.0, 1.25]
_REACHING_EFFORT = [2.6, 2.2, 0.2, 0.1, 0.15, 0.1, 0.5, 1.2, 2.2]
_HANGING_EFFORT = [4.0, 4.0, 0.0, 0.0, 0.0, 0.8, 1.0, 1.5, 2.0]
_HELD_EFFORT = 4.0
_ROAMING_EFFORT = 60.0  # per adult's metre; more than a centimetre or two would leave a curved surface
_SOFT_WEIGHT = 11.0  # per adult's metre of room that is lacking
_REACHING_HOME = np.radians([0, 3, -35, 10, 0, 70, 40, -12, 0])
_HANGING_HOME = np.radians([-2, 0, 0, 0, 0, 16, 8, 4, 0])
_ELBOW_OUT = np.radians(12)  # the pointing model's elbow is nearer to the ribs than a reaching one
_STRAIGHT_ELBOW, _FOLDED_ELBOW = np.radians(30), np.radians(115)
_UPRIGHT = np.radians([15, 10, 20, 30])


class Comfort:
    """The preferences of one reach. With no aims, they describe standing at ease.

    Attributes:
        home: (n,) the configuration that costs nothing, apart from hanging arms' shoulders.
        free: The coordinates that may change.
        over: (2,) where the centre of mass likes to be.
        hanging: The idle arms that follow gravity.
    """

    def __init__(self, whole: WholeBody, task: Reach, aims: list[Aim], take: int = 0) -> None:
        self.whole, self.aims = whole, aims
        start, limits = whole.start, whole.space.limits
        reaching = [aim.side for aim in aims]
        striding = whole.stance.landings.any()  # an arm is then only caught in mid-swing
        self.hanging = [
            arm
            for arm in whole.arms
            if arm.side not in reaching and task.relax and (striding or arm.is_slack())
        ]
        self.sight = np.mean([aim.positions[0] for aim in aims], axis=0) if aims and task.look else None
        home, effort = start.copy(), np.full(co.COUNT, _HELD_EFFORT)
        effort[:4], effort[co.SHIFT] = _TRUNK_EFFORT, 1.0
        held = [co.SETTLE, *co.RELAX, *co.FLATTEN]
        home[co.SETTLE] = 1

        # A crouch is kept for what is within its reach; for anything else the body straightens up.
        at_hand = all(
            norm(aim.positions[0] - whole.arms[aim.side].shoulder) < 0.9 * whole.arms[aim.side].reach
            for aim in aims
        )
        self.over = whole.mass_centre[:2]
        if whole.stance.standing and not at_hand and (np.abs(start[:4]) > _UPRIGHT).any():
            home[:4] = 0, 0, 0, np.radians(6)
            self.over = whole.stance.centre
        if whole.stance.landings.any():
            self.over = whole.stance.centre
        if self.sight is not None:
            home[co.HEAD], effort[co.HEAD] = 0, (0.55, 1.3)
        for arm, block in zip(whole.arms, co.ARMS, strict=True):
            if arm.side in reaching:
                home[block], effort[block] = _REACHING_HOME, _REACHING_EFFORT
            elif arm in self.hanging:
                home[block], effort[block] = _HANGING_HOME, _HANGING_EFFORT
            if (
                task.relax
                and not has_posed_fingers(whole.body, whole.pose, arm.side)
                and (arm.side in reaching or arm in self.hanging)
            ):
                home[co.RELAX[arm.side]] = 1
                if arm.side in reaching:
                    held.remove(co.FLATTEN[arm.side])
                    home[co.FLATTEN[arm.side]], effort[co.FLATTEN[arm.side]] = 0.0, 0.8
        # Takes go round a circle of manners by the golden angle, so that any few of them differ.
        loose, eager = (np.cos(2.4 * take), np.sin(2.4 * take)) if take else (0.0, 0.0)
        self._elbow_out = _ELBOW_OUT + 0.45 * loose + 0.15 * bool(take)
        for side in reaching:
            home[co.ARMS[side, co.PRONATE]] += 0.8 * loose
            home[co.TWIST] -= OUTWARD[side] * 0.25 * eager
        home[[co.BEND, co.KNEE]] += max(eager, 0) * np.array([0.2, 0.25])
        self.home, self.effort = np.clip(home, limits.low, limits.high), effort
        self.free: Ints = np.setdiff1d(np.flatnonzero(limits.high > limits.low), held)
        self._links = [whole.head_link]
        for arm in whole.arms:
            self._links += [arm.chest_link, arm.upper_link, arm.elbow_link, arm.hand_link]

    def margins(self, space: Space, hard_weight: float) -> Margins:
        """Return the room that an end posture leaves: none for a hand that is to touch something."""
        margins = self.whole.margins(space.collider, _SOFT_WEIGHT, hard_weight)
        for aim in self.aims:
            if aim.standoff:
                margins.soft[np.flatnonzero(self.whole.of_kind("hand", "finger", side=aim.side))] = 0
                margins.soft[np.flatnonzero(self.whole.of_kind("forearm", side=aim.side))] *= 0.3
        return margins

    def swivel(self, arm: Arm, chests: Floats, offsets: Floats) -> Floats:
        """Return the natural swivel for chest link rotations and shoulder-to-hand offsets."""
        return natural_swivel(apply(inverse(chests @ arm.axes), offsets) / arm.reach) + self._elbow_out

    def hang(self, arm: Arm, qs: Floats) -> tuple[Floats, Floats]:
        """Return the directions in which a hanging upper arm and its elbow point, for (..., n) postures."""
        outward, forward = OUTWARD[arm.side] * self.whole.axes[:, 0], self.whole.axes[:, 1]
        # In a crouch it goes round the knee, and trails a little behind the bent torso.
        crouch = np.minimum(qs[..., co.KNEE, None], 1.6)
        trail = 0.06 + 0.3 * np.clip(qs[..., co.BEND, None], 0, 1.2)
        return unit((0.13 + 0.2 * crouch) * outward - trail * forward - UP), unit(0.35 * outward - forward)

    def errors(self, qs: Floats, options: Ints) -> tuple[Floats, Floats]:
        """Return (N,) distances and angles by which the worse hand misses its aim."""
        frames = forward_kinematics(self.whole.linkage, qs[:, None], self._links)
        distances, angles = np.zeros(len(qs)), np.zeros(len(qs))
        for aim, chosen in zip(self.aims, options.T, strict=True):
            offset, turn = self._miss(frames, aim, chosen)
            distances = np.maximum(distances, norm(offset - self._roaming(aim, chosen, offset))[:, 0])
            angles = np.maximum(angles, norm(turn)[:, 0] * (aim.frame is not None))
        return distances, angles

    @staticmethod
    def _roaming(aim: Aim, chosen: Ints, offsets: Floats) -> Floats:
        """Return the part of a miss that is none: a short way along a surface that is the target."""
        return (
            reject(offsets, aim.normals[chosen, None])
            if aim.roams and aim.normals is not None
            else 0 * offsets
        )

    def _miss(self, frames: Frames, aim: Aim, chosen: Ints) -> tuple[Floats, Floats]:
        arm, hand = self.whole.arms[aim.side], 4 + 4 * aim.side
        turn = frames.rotations[:, :, hand]
        offset = (
            frames.positions[:, :, hand] + apply(turn, arm.palm - arm.wrist) - aim.positions[chosen, None]
        )
        if aim.frame is not None:
            return offset, (turn @ arm.hand_axes - aim.frame).reshape(*turn.shape[:2], 9) / np.sqrt(2)
        if aim.normals is not None:
            return offset, apply(turn, arm.hand_axes[:, 1]) - aim.normals[chosen, None]
        return offset, offset[..., :0]

    def residuals(self, qs: Floats, options: Ints, insistence: float) -> Floats:
        """Return (N, M, R) residuals of (N, M, n) configurations.

        `options` (N, aims) picks each aim's place, and `insistence` weighs missing it, per adult's metre.
        """
        whole, scale = self.whole, self.whole.body.scale
        frames = forward_kinematics(whole.linkage, qs, self._links)
        strain = qs - self.home
        parts = [30 * np.maximum(whole.space.limits.swing_use(qs) - 0.96, 0)]
        if whole.stance.standing:
            centres, support = frames.mass_centres[..., :2], whole.space.collider.support
            parts.append(16 * (centres - self.over) / scale)
            parts.append(
                2
                * max(insistence, 40)
                * np.maximum((centres @ support[:, :2].T + support[:, 2]) / scale + 0.015, 0)
            )
            # People do not stoop on locked knees.
            parts.append(
                2 * np.maximum(0.75 * strain[..., co.BEND] - strain[..., co.KNEE] - 0.05, 0)[..., None]
            )
        if self.sight is not None:
            line = sight_lines(whole, frames.rotations[:, :, 0], frames.positions[:, :, 0], self.sight)
            parts.append((line - [0, 1, 0]) * [1.25, 0.6, 1.1])

        for aim, chosen in zip(self.aims, options.T, strict=True):
            arm, block, first = whole.arms[aim.side], co.ARMS[aim.side], 1 + 4 * aim.side
            offset, turn = self._miss(frames, aim, chosen)
            firmness = 0.25 * insistence if aim.frame is not None else 6.0 if aim.standoff else 0.8
            roaming = self._roaming(aim, chosen, offset)
            parts += [(insistence * (offset - roaming) + _ROAMING_EFFORT * roaming) / scale, firmness * turn]
            chests, to_wrist = (
                frames.rotations[:, :, first],
                frames.positions[:, :, first + 3] - frames.positions[:, :, first + 1],
            )
            line = unit(to_wrist)
            elbow = cross(line, apply(frames.rotations[:, :, first + 1], arm.hinge))
            parts.append(
                1.1 * (elbow - arm.elbow_directions(chests, line, self.swivel(arm, chests, to_wrist)))
            )
            flexion = qs[..., block[co.ELBOW], None]
            parts.append(2.6 * (flexion - np.clip(flexion, _STRAIGHT_ELBOW, _FOLDED_ELBOW)))
            if arm.limb.lead:  # the shoulder rises with the arm
                strain[..., block[co.SHRUG]] -= 0.24 * np.maximum(qs[..., block[co.RAISE]] + 0.15, 0)
        for arm in self.hanging:
            upper, (down, back) = frames.rotations[:, :, 2 + 4 * arm.side], self.hang(arm, qs)
            line = apply(upper, unit(arm.elbow - arm.shoulder))
            parts += [
                1.3 * (line - down),
                0.6 * (cross(line, apply(upper, arm.hinge)) - unit(cross(down, cross(back, down)))),
            ]
            strain[..., co.ARMS[arm.side, co.ELBOW]] -= 0.45 * qs[..., co.KNEE]
        return np.concatenate([(strain * self.effort)[..., self.free], *parts], axis=-1)
