"""Lay a gesture over a Clip: out of its animation, through some meetings with things that move, and on.

The meetings are solved first, with the spine's help. The ways between them are then detours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.anatomy import OUTWARD
from ..body.shell import Part
from ..errors import PlanningError, spell_length
from ..geometry.rotations import UP, apply, inverse, norm, unit
from ..geometry.stage import Stage
from ..motion.easing import ease
from ..motion.gaze import HEAD_SHARE
from ..motion.timing import minimum_jerk
from ..progress import Progress, Steps
from ..retouching.clip import Clip
from ..retouching.detour import Detour, Pin
from ..retouching.limbs import ArmLimb, Column, Limb, Limbs
from ..retouching.room import ROOM, Room
from ..retouching.scan import Collision, Scanner
from .postures import Reacher

SHORTEST_WAY = 0.45  # seconds to or from a meeting
# In an adult's metres, and seconds.
_LEVER, _MISS = 0.1, 0.0015
_COASTING, _GAZE_LEAD, _CLEARING = 0.22, 0.2, 0.3
_PINNED, _LEVEL, _PAST_A_LIMIT = 2e4, 4.0, np.radians(9.0)
_ARM_COASTS, _SPINE_COASTS = 0.35, 0.1  # radians by which they wind up for a meeting, and follow through
_REPAIRS, _ROUNDS, _SLOWER = 3, 40, 1.4


@dataclass(frozen=True, eq=False)
class Meeting:
    """Rows of a Clip in which a hand is in given places, and so has the speed of what it meets."""

    reacher: Reacher
    rows: Ints
    moment: int  # at which it arrives
    hands: Floats  # (rows, 4, 4)
    fixes: Literal["place", "facing", "all"]
    sight: Floats | None  # (T, 3) where to look on the way there
    # The arm's (T, 9) coordinates from then on. With None it just comes to rest.
    after: Floats | None
    keeps_level: bool = False  # the hand does not tilt on its way to those

    @property
    def goes_back(self) -> bool:
        return self.after is self.reacher.limb.original


class Gesture(NamedTuple):
    clip: Clip
    first: int  # the row in which it begins, and that in which the way from the last meeting is over
    last: int


# Takes the (T,) shares to which each side has left the Clip. Gives a Clip with other fingers.
Shaper = Callable[[dict[int, Floats]], Clip]


class Performer:
    """The Clip has the loads, and the Stage the movers, that there are once the gesture is made."""

    def __init__(
        self,
        clip: Clip,
        stage: Stage,
        meetings: Sequence[Meeting],
        rng: np.random.Generator,
        progress: Progress,
        earliest: int = 0,
    ) -> None:
        body = clip.body
        self._clip, self._rng, self._progress, self._earliest = clip, rng, progress, earliest
        self._meetings = sorted(meetings, key=lambda each: each.moment)
        self._reachers = {each.reacher.side: each.reacher for each in meetings}
        touching = [
            joint
            for joint, part in body.parts.items()
            if part.side in self._reachers and part.kind in ("hand", "finger")
        ]
        self._scanner, self._touching = Scanner(clip, stage, touching=touching), touching
        self._solved: list[Floats] = []

    def _limbs(self, clip: Clip, rows: Ints) -> Limbs:
        """The arms come last, in the order of their sides."""
        body, poses = clip.body, clip.poses[rows]
        columns: list[Limb] = [
            Column(body, poses, is_neck)
            for is_neck in (False, True)
            if (body.anatomy.spine, body.anatomy.neck)[is_neck]
        ]
        return Limbs(
            body,
            poses,
            [*columns, *(ArmLimb(self._reachers[side].arm, poses) for side in sorted(self._reachers))],
        )

    def _columns(self, limbs: Limbs, side: int) -> slice:
        return limbs.columns[sorted(self._reachers).index(side) - len(self._reachers)]

    def perform(self, shape: Shaper) -> Steps[Gesture]:
        """Raises PlanningError if a meeting cannot be made, or there is no way to or from it."""
        for meeting in self._meetings:
            together = [each for each in self._meetings if np.array_equal(each.rows, meeting.rows)]
            self._solved.append(
                self._solved[-1] if meeting is not together[0] else (yield from self._meet(together))
            )
        try:
            return (yield from self._connect(shape, 1.0))
        except PlanningError as error:
            if error.stage != "timing":
                raise
        return (yield from self._connect(shape, _SLOWER))

    def _meet(self, meetings: list[Meeting]) -> Steps[Floats]:
        """Return the coordinates in the rows of some simultaneous meetings."""
        clip, rows, figure, body = self._clip, meetings[0].rows, self._scanner.figure, self._clip.body
        limbs, pins = self._limbs(clip, rows), []
        reference, start, line = limbs.original.copy(), limbs.original.copy(), np.linspace(-1, 1, len(rows))
        for meeting in meetings:
            reacher, columns, oriented = (
                meeting.reacher,
                self._columns(limbs, meeting.reacher.side),
                meeting.fixes != "place",
            )
            middle = [len(rows) // 2]
            swivel = int(reacher.solve(rows[middle], meeting.hands[middle], oriented)[2][0])
            qs = reacher.solve(rows, meeting.hands, oriented, swivel)[0]
            qs = start[:, columns] = np.clip(
                np.unwrap(qs - qs[middle], axis=0) + qs[middle], *reacher.limb.limits.T
            )
            reference[:, columns] = np.clip(
                np.vander(line, 3) @ np.polyfit(line, qs, 2), *reacher.limb.limits.T
            )
            if body.anatomy.spine:  # the trunk joins in before the arm is at its limit
                local = reacher.local(rows[middle], meeting.hands[middle, :3, 3])[0]
                (outward, forward, up), sign = (
                    unit(local) * np.clip(norm(local) - 0.55, 0, 0.5),
                    OUTWARD[reacher.side],
                )
                reference[:, :3] += np.array(
                    [0.3 * forward - 0.15 * up, 0.22 * sign * outward, -0.35 * sign * forward]
                ) / len(meetings)
            count = {"place": 1, "facing": 2, "all": 3}[meeting.fixes]
            points, targets = (
                (each[:, :3, [3, 1, 0]] * [1, _LEVER * body.scale, _LEVER * body.scale]).swapaxes(1, 2)[
                    :, :count
                ]
                for each in (reacher.hands(clip)[rows], meeting.hands)
            )
            pins.append(Pin(reacher.end, points, targets, np.ones(len(rows)), np.array([1.0, 0, 0])[:count]))
        room = Room(self._scanner, clip, rows, limbs)
        arms = np.any([figure.of_limb(Part("arm", each.reacher.side)) for each in meetings], axis=0)
        room.insist(slice(None), arms, False)
        room.wanted -= np.minimum(room.wanted, 0.6 * ROOM * body.scale)
        room.excuse(slice(None), np.isin(figure.joints, self._touching))
        room.excuse(slice(None), figure.loads >= 0, on_own=True)
        locked = limbs.locked.copy()
        for limb, columns in zip(limbs.limbs, limbs.columns, strict=True):
            locked[:, columns] |= limb.joints == list(body.anatomy.neck)
        for weight in (0.005 * _PINNED, _PINNED):  # a stiff pin makes slow progress, so it comes last
            detour = Detour(
                room,
                reference,
                locked,
                body.scale,
                [pin._replace(weights=weight * pin.weights) for pin in pins],
                ease=0.6,
            )
            start, _ = yield from detour.optimise(start, self._progress, 14)
        miss = detour.worst_miss(start)
        if miss > _MISS or np.abs(start - np.clip(start, limbs.low, limbs.high)).max() > _PAST_A_LIMIT:
            cause = (
                f"misses by {spell_length(miss * body.scale)}"
                if miss > _MISS
                else "would have to bend beyond its limits"
            )
            point = meetings[0].hands[len(rows) // 2, :3, 3]
            raise PlanningError(
                f"The arm {cause} as it tries to keep up with it.",
                "posture",
                point=point,
                closest=miss * body.scale,
            )
        return start

    def _course(self, limbs: Limbs, slowness: float) -> tuple[Floats, dict[int, Floats], int, int]:
        """Return the reference over the whole Clip, the shares for a Shaper, and the rows of a Gesture."""
        clip, body = self._clip, self._clip.body
        reference, rows, spine = (
            limbs.original.copy(),
            np.arange(len(clip)),
            slice(3 * bool(body.anatomy.spine)),
        )
        shares = {side: np.zeros(len(clip)) for side in self._reachers}
        free_from, bounds = dict.fromkeys(self._reachers, self._earliest + clip.rate), []
        for meeting, solved in zip(self._meetings, self._solved, strict=True):
            side, (first, last) = meeting.reacher.side, meeting.rows[[0, -1]]
            columns = self._columns(limbs, side)
            arm = _coasting(solved[:, columns], meeting.rows, clip, _ARM_COASTS)
            after = arm if meeting.after is None else meeting.after
            ways = [
                np.abs((each * meeting.reacher.limb.weights)[co.RAISE : co.FLEX]).max()
                for each in (arm[first] - reference[first, columns], arm[last] - after[last])
            ]
            inward, outward = (clip.rows(slowness * (SHORTEST_WAY + 0.38 * np.sqrt(way))) for way in ways)
            inward = max(min(inward, first - free_from[side]), 1)
            rising, falling = minimum_jerk((rows - first) / inward + 1), minimum_jerk((rows - last) / outward)
            for share, target, way in ((rising, arm, ways[0]), (falling, after, ways[1])):
                reference[:, columns] = np.where(
                    share[:, None] < 1,
                    reference[:, columns] + share[:, None] * (target - reference[:, columns]),
                    target,
                )
                # A hand comes up near the body, rather than at the end of a straight arm.
                reference[:, columns.start + co.ELBOW] += 0.3 * min(way, 1.0) * (4 * share * (1 - share)) ** 2
            shares[side] = np.maximum(shares[side], rising) * (1 - falling * meeting.goes_back)
            lean = _coasting(
                solved[:, spine] - limbs.original[meeting.rows, spine], meeting.rows, clip, _SPINE_COASTS
            )
            share = (rising * (1 - falling * (meeting.after is not None)))[:, None]
            reference[:, spine] += share * (limbs.original[:, spine] + lean - reference[:, spine])
            self._look(limbs, reference, meeting, first - inward)
            free_from[side] = last
            bounds += [first - inward - clip.rows(_GAZE_LEAD), last + outward + clip.rate]
        first = max(min(bounds) // clip.rate * clip.rate, self._earliest)
        return reference, shares, first, min(clip.on_a_frame(max(bounds)), len(clip) - 1)

    def _look(self, limbs: Limbs, reference: Floats, meeting: Meeting, begin: int) -> None:
        """Turn the head ahead of the hand, and away again once that has arrived."""
        clip, anatomy = self._clip, self._clip.body.anatomy
        if meeting.sight is None or not anatomy.neck:
            return
        neck, columns = limbs.limbs[bool(anatomy.spine)], limbs.columns[bool(anatomy.spine)]
        lines = unit(meeting.sight - clip.poses.positions[:, anatomy.neck[-1]])
        left, forward, up = (
            apply(inverse(clip.poses.rotations[:, neck.base]), lines)
            @ np.column_stack([anatomy.left, anatomy.forward, anatomy.up])
        ).T
        angles = (
            np.column_stack(
                [np.arctan2(left, np.logaddexp(0, 6 * forward) / 6 + 0.5 * up**2 + 0.05), -np.arcsin(up)]
            )
            * HEAD_SHARE
        )
        most = neck.limits[[2, 0], 1]
        rows, begin = np.arange(len(clip)), max(begin - clip.rows(_GAZE_LEAD), self._earliest + clip.rate)
        share = minimum_jerk((rows - begin) / clip.rows(0.55))
        if meeting.after is not None:
            share *= 1 - minimum_jerk((rows - meeting.rows[-1] + clip.rows(0.15)) / clip.rows(0.6))
        own = columns.start + np.array([2, 0])
        reference[:, own] += share[:, None] * (most * np.tanh(angles / most) - reference[:, own])

    def _connect(self, shape: Shaper, slowness: float) -> Steps[Gesture]:
        figure, scale, rate = self._scanner.figure, self._clip.body.scale, self._clip.rate
        whole = self._limbs(self._clip, np.arange(len(self._clip)))
        course, shares, first, last = self._course(whole, slowness)
        clip, rows = shape(shares), np.arange(first, last + 1)
        limbs, reference = self._limbs(clip, rows), course[rows]
        room, met = (
            Room(self._scanner, clip, rows, limbs),
            np.isin(rows, np.concatenate([each.rows for each in self._meetings])),
        )
        arms = np.any([figure.of_limb(Part("arm", side)) for side in self._reachers], axis=0)
        away = np.flatnonzero(np.max([each[rows] for each in shares.values()], axis=0) > 0.1)
        room.insist(slice(away[0], away[-1] + 1), arms, False)
        room.insist(slice(None), figure.loads >= 0, True)
        edges = np.zeros(len(rows), bool)
        edges[: rate + 1] = edges[-rate - 1 :] = True
        room.yield_to(reference, met, _CLEARING)
        locked = limbs.locked | (met | edges)[:, None]
        # An arm that does not go back to the Clip may settle in a roomier posture, and keep that.
        lasts = {each.reacher.side: each for each in self._meetings}.values()
        staying = [self._columns(limbs, each.reacher.side) for each in lasts if not each.goes_back]
        for columns in staying:
            locked[-rate - 1 :, columns] = limbs.locked[-rate - 1 :, columns] | met[-rate - 1 :, None]
        room.excuse(edges & ((rows <= first + rate) | (not staying)), arms)
        detour = Detour(room, reference, locked, scale, self._levels(clip, rows), ease=1.2)
        known = self._scanner.scan(clip, first, last, room.moved & ~arms)
        whole, faults = self._limbs(clip, np.arange(len(clip))), list[Collision]()
        for candidate in (yield from detour.candidates(self._rng, _ROUNDS, self._progress))[:2]:
            qs = candidate
            for _ in range(_REPAIRS):
                course[last:] += qs[-1] - course[last]
                course[rows] = qs
                changed = clip.changed(0, whole.posed(course))
                found = self._scanner.scan(changed, first, last, room.moved)
                faults = [
                    each
                    for each in found
                    if each.last > first + rate
                    and each.first < last - rate
                    and not any(each.is_like(other, rate) for other in known)
                ]
                if not faults and changed.jerks(self._clip, first, last):
                    raise PlanningError("The hand could keep up with it only with a jerk.", "timing")
                if not faults:
                    return Gesture(changed, first, last)
                if any(met[round(each.worst) - first] for each in faults):
                    raise _blocked(next(each for each in faults if met[round(each.worst) - first]), "posture")
                room.make_way(faults, more=True)
                room.yield_to(reference, met, 0.3 * _CLEARING)
                qs, _ = yield from detour.optimise(qs, self._progress)
        course[rows] = reference
        faults = faults or self._scanner.scan(clip.changed(0, whole.posed(course)), first, last, arms)
        raise (
            _blocked(faults[0], "path")
            if faults
            else PlanningError("The arm has no room on its way.", "path")
        )

    def _levels(self, clip: Clip, rows: Ints) -> list[Pin]:
        pins = []
        for meeting in (each for each in self._meetings if each.keeps_level):
            up = _LEVER * clip.body.scale * UP
            points = apply(meeting.reacher.hands(clip)[rows, :3, :3], up @ meeting.hands[-1, :3, :3])[:, None]
            held = np.any(
                [load.held[rows] for load in clip.loads if load.joint == meeting.reacher.end], axis=0
            )
            weights = _LEVEL * held * ease(rows[-1] - rows, 0, clip.rows(0.3))
            pins.append(Pin(meeting.reacher.end, points, 0 * points + up, weights, np.zeros(1)))
        return pins


def _coasting(values: Floats, rows: Ints, clip: Clip, most: float) -> Floats:
    """Continue (rows, n) values over a Clip. Their speed dies away at both ends, within `most` radians."""
    count, hertz = len(clip), clip.hertz
    result, scale = values[np.clip(np.arange(count) - rows[0], 0, len(rows) - 1)], _COASTING * hertz
    for distances, end, inner in ((rows[0] - np.arange(count), 0, 1), (np.arange(count) - rows[-1], -1, -2)):
        spans = np.minimum(scale, most / (np.abs(values[end] - values[inner]).max(initial=0) + 1e-9))
        shares = np.clip(distances / (2 * spans), 0, 1)
        result += np.outer(2 * spans * (shares - shares**3 + shares**4 / 2), values[end] - values[inner])
    return result


def _blocked(collision: Collision, stage: str) -> PlanningError:
    where = "there" if stage == "posture" else "on the way"
    return PlanningError(
        f"The {collision} {where}.", stage, None if collision.is_own else collision.obstacle, collision.point
    )
