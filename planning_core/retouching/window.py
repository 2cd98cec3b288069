"""One attempt at some collisions of one limb: a window of time, and the limbs that may move in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Mask
from ..body.shell import Part
from ..geometry.rotations import norm
from ..motion.motion import runs
from ..progress import Progress, Steps
from .clip import Clip
from .detour import Detour, Pin
from .figure import TRUNK
from .limbs import ArmLimb, Column, LegLimb, Limb, Limbs, measured_arm
from .room import Room
from .scan import Collision, Scanner

LEAD = 0.6  # seconds of a window before and after its collisions
_REPAIRS, _ROUNDS = 4, 50
_HELD = 4000.0  # the weight of a hand that has to stay where it is
# In an adult's metres, and seconds.
_RESTING_SPEED, _SLIP, _LETTING_GO = 0.1, 0.002, 0.4


class Attempt(NamedTuple):
    parts: Sequence[Part]  # that move, carriers first. The "torso" is the spine without the neck.
    slowness: float  # a factor on how long the change takes to ease in and out
    open_ends: tuple[bool, bool]  # whether the Clip's first and last row may change


class Window:
    """Attributes:
    first, last: Its rows, which are on frames.
    moved: (C,) which of the Figure's segments it may move.
    """

    def __init__(
        self,
        scanner: Scanner,
        clip: Clip,
        group: Sequence[Collision],
        known: Sequence[Collision],
        attempt: Attempt,
        held: Mask,
    ) -> None:
        """The `known` collisions outside the group may stay. Hands that are `held`, (T, 2), do not move."""
        self._scanner, self._clip, self._group, self._attempt = scanner, clip, group, attempt
        figure, rate, lead = scanner.figure, clip.rate, clip.rows(LEAD * attempt.slowness)
        self.first = max(min(each.first for each in group) // rate * rate - lead, 0)
        self.last = min(clip.on_a_frame(max(each.last for each in group)) + lead, len(clip) - 1)
        self._rows = rows = np.arange(self.first, self.last + 1)
        self._others = [
            each
            for each in known
            if each not in group and each.last >= self.first and each.first <= self.last
        ]
        limbs = Limbs(
            clip.body, clip.poses[rows], [each for part in attempt.parts for each in self._limbs(part)]
        )
        self._room = room = Room(scanner, clip, rows, limbs)
        self.moved = room.moved
        pins = [pin for side in range(2) if (pin := self._pin(side, held[rows, side]))]
        room.make_way(group)
        for each in self._others:
            room.excuse(room.around(each, 2), figure.of_limb(each.limb), each.is_own)
        for side in range(2):  # near the ground a foot keeps what little room it has
            room.excuse(scanner.planted[rows, side], (figure.kinds == "foot") & (figure.sides == side))
        # A change that is zero for a whole frame begins with the Clip's own speed.
        locked = limbs.locked.copy()
        locked[: rate + 1] |= not (attempt.open_ends[0] and self.first == 0)
        locked[-rate - 1 :] |= not (attempt.open_ends[1] and self.last == len(clip) - 1)
        self._detour = Detour(room, limbs.original, locked, clip.body.scale, pins, ease=attempt.slowness)

    def solve(
        self, rng: np.random.Generator, progress: Progress
    ) -> Steps[tuple[Clip, list[Collision]] | str]:
        """Return the changed Clip and what the moved segments still hit in the window, or else the reason."""
        clip, detour, limb = self._clip, self._detour, self._group[0].limb
        reason = f"The {limb} finds no way past it in time."
        for candidate in (
            yield from detour.candidates(rng, round(_ROUNDS * self._attempt.slowness), progress)
        )[:2]:
            qs = candidate
            for repair in range(_REPAIRS):
                if repair:
                    qs, _ = yield from detour.optimise(qs, progress)
                changed = clip.changed(self.first, self._room.limbs.posed(qs))
                now = self._scanner.scan(changed, self.first, self.last, self.moved)
                faults = [
                    each for each in now if not any(each.is_like(other, clip.rate) for other in self._others)
                ]
                if not faults:
                    break
                self._room.make_way(faults, more=True)
            if faults:
                continue
            if detour.worst_miss(qs) > _SLIP:
                reason = f"The {limb} could get past it only if a hand left what it holds or rests on."
            elif changed.jerks(clip, self.first, self.last):
                reason = f"The {limb} could get past it only with a jerk."
            else:
                return changed, now
        return f"{reason} Make room, or change the timing."

    def _limbs(self, part: Part) -> list[Limb]:
        body, poses = self._clip.body, self._clip.poses[self._rows]
        if part.kind == "arm":
            return [ArmLimb(measured_arm(body, poses, part.side), poses)]
        if part.kind == "leg":
            return [LegLimb(body, poses, part.side, self._scanner.planted[self._rows, part.side])]
        columns = {False: body.anatomy.spine, True: body.anatomy.neck if part == TRUNK else ()}
        return [Column(body, poses, is_neck) for is_neck, joints in columns.items() if joints]

    def _pin(self, side: int, held: Mask) -> Pin | None:
        """Keep a hand in place while it rests on something, takes it, lets go or shares it with the other."""
        clip, rows, room, figure = self._clip, self._rows, self._room, self._scanner.figure
        body, end = clip.body, clip.body.anatomy.arms[side].end
        own = np.isin(figure.kinds, ("hand", "finger")) & (figure.sides == side) & figure.is_flesh
        if room.limbs.drivers[end] < 0 or not own.any():
            return None
        rest = body.hands[side].palm + 0.08 * body.scale * (np.eye(3) - 1 / 3)
        points = clip.poses[rows].carry(body.skeleton, np.full(3, end), rest)
        is_slow = norm(np.gradient(points.mean(1), axis=0)) * clip.hertz < _RESTING_SPEED * body.scale
        rests = is_slow & room.touches(own)
        for begin, finish in runs(rests):
            is_at_fault = any(
                own[list(each.segments)].any() and each.first <= rows[finish] and each.last >= rows[begin]
                for each in self._group
            )
            rests[begin : finish + 1] = finish - begin > clip.rows(0.2) and not is_at_fault
        held = held | rests
        for load in (each for each in clip.loads if body.parts[each.joint].side == side):
            for begin, finish in runs(load.held):
                held |= (begin > 0) & (rows <= begin + clip.rate) & (rows >= begin - clip.rows(_LETTING_GO))
                held |= (
                    (finish < len(clip) - 1)
                    & (rows >= finish - clip.rate)
                    & (rows <= finish + clip.rows(_LETTING_GO))
                )
            for other in clip.loads:
                if other.prop is load.prop and body.parts[other.joint].side != side:
                    held |= (load.held & other.held)[rows]
        return Pin(end, points, points, _HELD * held, np.ones(3)) if held.any() else None
