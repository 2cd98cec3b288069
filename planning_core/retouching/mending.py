"""Mend the collisions of a Clip, each in a window of time and with as few limbs as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, Mask
from ..body.body import Body
from ..body.shell import Part
from ..body.skeleton import Pose
from ..geometry.rotations import inverse, norm, to_vectors
from ..motion.easing import ease
from ..motion.motion import runs
from ..motion.pacing import MOST_SNAP
from ..progress import Progress, Steps
from .clip import Clip
from .detour import Detour, Pin
from .figure import HIPS, TRUNK, Figure
from .limbs import ArmLimb, Column, LegLimb, Limb, Limbs, measured_arm
from .room import ROOM, Room
from .scan import Collision, Scanner

_LEAD = 0.6  # seconds of a window before and after the collision
_AROUND = 0.08  # and those in which the limb wants full room
_CALM_SNAP = np.radians(7000.0)
_REPAIRS, _ROUNDS = 4, 50
_HELD = 4000.0  # the weight of a hand that has to stay where it is
_RESTING_SPEED, _TRAVELLING_SPEED = 0.1, 0.3  # an adult's metres a second


class Mended(NamedTuple):
    clip: Clip
    collisions: list[Collision]  # all that were found; those that are left have a reason
    windows: list[tuple[Part, int, int]]  # a limb, and the first and last row in which it is changed


class Mender:
    """`open_ends` tells whether the first and the last row may change, as where nothing plays beyond them.

    The `held` hands, (T, 2), stay where they are.
    """

    def __init__(
        self,
        scanner: Scanner,
        rng: np.random.Generator,
        open_ends: tuple[bool, bool],
        held: Mask | None = None,
    ) -> None:
        self._scanner, self._figure, self._rng, self._open_ends, self._held = (
            scanner,
            scanner.figure,
            rng,
            open_ends,
            held,
        )
        self._progress = Progress("Mending", 0.0)

    def mend(self, clip: Clip, found: Sequence[Collision]) -> Steps[Mended]:
        """Take the collisions that the Scanner finds in the Clip. The trunk goes first, as it carries the arms."""
        left, windows, reasons = list(found), [], list[Collision]()
        limbs = [TRUNK, *(Part(kind, side) for kind in ("leg", "arm") for side in range(2))]
        for limb in limbs:
            waiting = _grouped([each for each in left if each.limb == limb], 2 * clip.rows(_LEAD))
            while waiting:
                group = waiting.pop(0)
                self._progress = Progress(
                    "Mending", 0.3 + 0.6 * (1 - len(left) / max(len(found), len(left), 1))
                )
                if not (group := [each for each in left if any(map(each.is_like, group))]):
                    continue
                hopeless = [
                    replace(each, reason=why) for each in group if (why := self._hopeless(clip, each))
                ]
                reasons += hopeless
                if not (group := [each for each in group if not any(map(each.is_like, hopeless))]):
                    continue
                outcome = yield from self._mend_group(clip, group, left)
                if isinstance(outcome, str) and len(group) > 1:
                    waiting[:0] = [[each] for each in group]
                elif isinstance(outcome, str):
                    reasons.append(replace(group[0], reason=outcome))
                else:
                    clip, left, first, last = outcome
                    windows.append((limb, first, last))
        reasons += [
            replace(
                each,
                reason="Only limbs are mended, and this takes the hips. Move the character or the obstacle.",
            )
            for each in left
            if each.limb == HIPS
        ]
        told = [
            replace(
                each,
                reason=next(
                    (other.reason for other in reasons if other.is_like(each)),
                    "Mending another limb led to it.",
                ),
            )
            for each in left
        ]
        mended = [each for each in found if not any(map(each.is_like, left))]
        return Mended(clip, sorted([*mended, *told], key=lambda each: each.first), windows)

    def _hopeless(self, clip: Clip, collision: Collision) -> str:
        """Say why a collision is not even tried, if so."""
        limb, rows, figure = collision.limb, slice(collision.first, collision.last + 1), self._figure
        if (collision.first < clip.rows(0.1) and not self._open_ends[0]) or (
            collision.last >= len(clip) - clip.rows(0.1) and not self._open_ends[1]
        ):
            return "It is at the edge of the range, which leaves no time to ease in or out. Widen the range."
        kinds = set(figure.kinds[list(collision.segments)])
        if (
            "foot" in kinds
            and not collision.is_own
            and self._scanner.planted[round(collision.worst), limb.side]
        ):
            return "The foot is planted there, and stays so. Move the obstacle or the step."
        for load in (clip.loads[index] for index in set(figure.loads[list(collision.segments)]) - {-1}):
            if not load.follows and load.held[rows].any():
                return (
                    f'"{load.prop.name}" has keys of its own. Make it a child of the hand, or move it anew.'
                )
        if limb == TRUNK and not (clip.body.anatomy.spine or clip.body.anatomy.neck):
            return "The rig has no spine or neck to bend."
        return ""

    def _choices(self, body: Body, limb: Part) -> Iterator[tuple[list[Part], float]]:
        """Yield ever more limbs to move, each time with a factor on how long and how slowly."""
        yield [limb], 1.0
        yield [limb], 1.7
        if limb.kind == "arm" and body.anatomy.spine:
            yield [Part("torso"), limb], 1.4
        if limb == TRUNK:
            yield [limb, Part("arm", 0), Part("arm", 1)], 1.4

    def _mend_group(
        self, clip: Clip, group: list[Collision], known: list[Collision]
    ) -> Steps[tuple[Clip, list[Collision], int, int] | str]:
        """Return the changed Clip, its collisions and the window, or else the reason."""
        limb, rate, reason = group[0].limb, clip.rate, ""
        for parts, slowness in self._choices(clip.body, limb):
            lead = clip.rows(_LEAD * slowness * (1.3 if limb == TRUNK else 1))
            first = max(min(each.first for each in group) // rate * rate - lead, 0)
            last = min(-(-max(each.last for each in group) // rate) * rate + lead, len(clip) - 1)
            rows = np.arange(first, last + 1)
            others = [
                each for each in known if each not in group and each.last >= first and each.first <= last
            ]
            detour = self._detour(clip, rows, parts, group, others, slowness * (1.3 if limb == TRUNK else 1))
            moved = np.isin(np.arange(len(self._figure.joints)), detour.room.segments)
            candidates = yield from detour.candidates(self._rng, round(_ROUNDS * slowness), self._progress)
            reason = reason or f"The {limb} finds no way past it in time. Make room, or change the timing."
            for candidate in candidates[:2]:
                qs = candidate
                for repair in range(_REPAIRS):
                    changed = clip.changed(first, detour.room.limbs.posed(qs))
                    now = self._scanner.scan(changed, first, last, moved)
                    faults = [each for each in now if not any(each.is_like(other, rate) for other in others)]
                    if not faults:
                        if is_jerky(clip, changed, first, last):
                            reason = f"The {limb} could get past it only with a jerk. Make room, or change the timing."
                            break
                        kept = [
                            each
                            for each in known
                            if each not in group
                            and (
                                each not in others
                                or each.first < first
                                or each.last > last
                                or not moved[list(each.segments)].all()
                                or any(map(each.is_like, now))
                            )
                        ]
                        return changed, kept, first, last
                    if repair < _REPAIRS - 1:
                        insist(detour.room, self._figure, clip, faults, first, 0.4 * ROOM * clip.body.scale)
                        qs, _ = yield from detour.optimise(qs, self._progress)
        return reason

    def _detour(
        self,
        clip: Clip,
        rows: Ints,
        parts: list[Part],
        group: list[Collision],
        others: list[Collision],
        slowness: float,
    ) -> Detour:
        body, poses, first, figure = clip.body, clip.poses[rows], int(rows[0]), self._figure
        limbs = Limbs(body, poses, [each for part in parts for each in self._limbs(body, poses, part, rows)])
        room = Room(self._scanner, clip, rows, limbs)
        pins = [pin for side in range(2) if (pin := self._pin(clip, rows, room, side, group))]
        insist(room, figure, clip, group, first)
        for each in others:
            room.excuse(_around(clip, each, first, 2), figure.of_limb(each.limb), each.is_own)
        for side in range(2):  # near the ground a foot keeps what little room it has
            is_foot = (figure.kinds == "foot") & (figure.sides == side)
            room.excuse(self._scanner.planted[rows, side], is_foot)
        locked = limbs.locked.copy()
        for end, is_open, held in zip(
            (0, len(clip) - 1),
            self._open_ends,
            (slice(clip.rate + 1), slice(-clip.rate - 1, None)),
            strict=True,
        ):
            locked[held] |= not (is_open and end in rows[[0, -1]])
        return Detour(room, limbs.original, locked, body.scale, pins, ease=slowness)

    def _limbs(self, body: Body, poses: Pose, part: Part, rows: Ints) -> list[Limb]:
        if part.kind == "arm":
            return [ArmLimb(measured_arm(body, poses, part.side), poses)]
        if part.kind == "leg":
            return [LegLimb(body, poses, part.side, self._scanner.planted[rows, part.side])]
        columns = {False: body.anatomy.spine, True: body.anatomy.neck if part == TRUNK else ()}
        return [Column(body, poses, is_neck) for is_neck, joints in columns.items() if joints]

    def _pin(self, clip: Clip, rows: Ints, room: Room, side: int, group: list[Collision]) -> Pin | None:
        """Keep a hand where it is while it rests on something, or has to go with something."""
        body, figure, end = clip.body, self._figure, clip.body.anatomy.arms[side].end
        own = np.isin(figure.kinds, ("hand", "finger")) & (figure.sides == side) & figure.is_flesh
        if room.limbs.drivers[end] < 0 or not own.any():
            return None
        rest = body.hands[side].palm + 0.08 * body.scale * (np.eye(3) - 1 / 3)
        points = clip.poses[rows].carry(body.skeleton, np.full(3, end), rest)
        is_slow = norm(np.gradient(points.mean(1), axis=0)) * clip.hertz < _RESTING_SPEED * body.scale
        held = is_slow & (room.wanted < room.full - ROOM * body.scale)[:, own[room.segments]].any(1)
        for begin, finish in runs(held):
            is_at_fault = any(
                own[list(each.segments)].any() and each.first <= rows[finish] and each.last >= rows[begin]
                for each in group
            )
            held[begin : finish + 1] = finish - begin > clip.rows(0.2) and not is_at_fault
        for load in clip.loads:
            held |= load.held[rows] & (not load.follows and body.parts[load.joint].side == side)
        if self._held is not None:
            held |= self._held[rows, side]
        return Pin(end, points, points, _HELD * held, np.ones(3)) if held.any() else None


def _grouped(collisions: list[Collision], gap: int) -> list[list[Collision]]:
    """Collisions whose windows would overlap are mended together."""
    groups: list[list[Collision]] = []
    for each in collisions:
        if not groups or each.first > max(other.last for other in groups[-1]) + gap:
            groups.append([])
        groups[-1].append(each)
    return groups


def _around(clip: Clip, collision: Collision, first: int, times: int = 1) -> slice:
    extra = times * clip.rows(_AROUND)
    return slice(max(collision.first - extra - first, 0), max(collision.last + extra + 1 - first, 0))


def insist(
    room: Room, figure: Figure, clip: Clip, collisions: Sequence[Collision], first: int, extra: float = 0.0
) -> None:
    """Ask for room where there are collisions, for the parts at fault. The Room begins at row `first`."""
    for each in collisions:
        own = list(each.segments)
        segments = np.isin(figure.joints, figure.joints[own]) & np.isin(figure.loads, figure.loads[own])
        rows = _around(clip, each, first)
        if not each.is_own:  # a limb that is cut through has parts inside, where they meet no surface
            gaps = room.wanted[rows].min(0, initial=np.inf) < 0.5 * figure.cores[room.segments]
            segments[room.segments[gaps]] |= figure.of_limb(each.limb)[room.segments[gaps]]
        room.insist(rows, segments, each.is_own, extra)


def is_jerky(clip: Clip, changed: Clip, first: int, last: int) -> bool:
    """Tell whether a change makes some joint accelerate harder than the standard allows, and than it did."""
    body, stride = clip.body, clip.rate * max(round(clip.fps / 24), 1)
    rows = np.arange(max(first - stride, 0), min(last + stride, len(clip) - 1) + 1, stride)
    if len(rows) < 3:
        return False
    snaps = []
    for each in (clip, changed):
        local = each.poses[rows].local_rotations(body.skeleton)[:, list(body.parts)]
        spins = to_vectors(inverse(local[:-1]) @ local[1:])
        snaps.append(norm(np.diff(spins, axis=0)).max(0) * (clip.hertz / stride) ** 2)
    hips = clip.poses.positions[rows, body.anatomy.pelvis]
    travels = norm(hips[-1] - hips[0]) > _TRAVELLING_SPEED * body.scale * (rows[-1] - rows[0]) / clip.hertz
    limit = MOST_SNAP if travels else _CALM_SNAP
    return bool(
        (snaps[1] > np.maximum(limit, snaps[0] + 0.25 * limit * ease(snaps[0] / limit, 1.0, 1.2) + 1)).any()
    )
