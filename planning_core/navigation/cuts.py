"""Cut a captured clip into behaviours.

Every cut is made where the right foot passes the planted left one, or else in stillness. There the
poses of different clips are most alike, and no foot is about to lift or land.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.rotations import norm
from ..motion.easing import RATE
from ..motion.motion import runs
from . import reel as rl
from .capture import Capture

DUCKED = 0.3  # of the deepest crouch
_SLOWEST, _STILL = 0.25, 0.2  # metres a second
_LONGEST_STRIDE, _LONGEST_CHANGE = 2.2, 3.0  # seconds
_LEVEL = 0.08  # the most that the floor may change in a behaviour
_TURNING, _STRAIGHT, _A_TURN = np.radians([7.0, 14.0, 35.0])  # in a stride, and in all
_MOST_TILT, _MOST_TWIST = np.radians([75.0, 48.0])  # of the trunk
_BEFORE_A_STEP, _AFTER_A_STEP = round(0.45 * RATE), round(0.55 * RATE)


class Cut(NamedTuple):
    kind: str  # "stride", "turn", "start", "stop", "duck", "jump", "crawl", "idle", "pivot" or "step"
    gait: str
    reel: Floats
    origin: str  # the clip's name
    mirror: bool = False
    is_chosen: bool = False  # whether the user has given its clip a role

    @property
    def end(self) -> Floats:
        return rl.path_of(self.reel)[-1]

    @property
    def speed(self) -> float:
        return float(norm(self.end[:2])) / rl.seconds(self.reel)


def cut_up(clip: Capture, role: str = "auto", mirror: bool = False) -> list[Cut]:
    """Return what a clip, or its mirror image, is good for. A `role` overrules what it is taken for."""
    reel = rl.mirrored(clip.reel) if mirror else clip.reel
    found = list(_crawls(reel, role == "crawl"))
    if not found:
        found = [
            *_strides(reel, clip.floors, role),
            *_jumps(reel, clip.floors, role == "jump"),
            *_idles(reel),
        ]
    cuts = [
        Cut(*each, clip.name, mirror, role != "auto") for each in found if role == "auto" or role in each[:2]
    ]
    return [cut for cut in cuts if _is_plain(cut)]


def _is_plain(cut: Cut) -> bool:
    """Tell getting about from a roll, a lunge with a sword or a gesture, unless the user has spoken."""
    reel = cut.reel
    trunk = np.abs(reel[:, rl.PELVIS] + reel[:, rl.SPINE] * [0.5, 0.5, 1]).max(0)
    hands = max(rl.arm(reel, side)[:, rl.WRIST][:, 2].max() for side in range(2))
    if cut.kind == "crawl" or trunk[:2].max() > _MOST_TILT:
        return cut.kind == "crawl"
    highest = {"idle": -0.5, "jump": 1.0}.get(cut.kind, 0.15)  # in arm lengths above the shoulder
    return cut.is_chosen or bool(trunk[2] < (0.25 if cut.kind == "idle" else _MOST_TWIST) and hands < highest)


def contacts(reel: Floats) -> Mask:
    """Return (2, N)."""
    return np.array([rl.leg(reel, side)[:, rl.DOWN] > 0.5 for side in range(2)])


def _passings(reel: Floats) -> list[int]:
    down, lead = contacts(reel), rl.leg(reel, 1)[:, rl.AHEAD] - rl.leg(reel, 0)[:, rl.AHEAD]
    found = []
    for first, last in runs(down[0] & ~down[1]):
        margin = (last - first) // 4
        if lead[max(first - 8, 0)] < 0 < lead[min(last + 12, len(lead) - 1)] and last - first > 3:
            found.append(first + margin + int(np.abs(lead[first + margin : last + 1 - margin]).argmin()))
    return found


def _gait(stride: Floats, role: str) -> str:
    if role in ("walk", "jog", "duck"):
        return role
    if stride[:, rl.SPEED].mean() > (1.8 if (~contacts(stride).any(0)).mean() > 0.04 else 2.3):
        return "jog"
    return "duck" if stride[:, rl.LOW].mean() > DUCKED else "walk"


def _is_stride(reel: Floats, floors: Floats) -> bool:
    down, ahead = contacts(reel), reel[:, rl.SPEED].mean()
    return bool(
        rl.seconds(reel) < _LONGEST_STRIDE
        and [len(runs(each)) for each in down] == [2, 1]
        and ahead > max(_SLOWEST, 2 * abs(reel[:, rl.DRIFT].mean()))
        and np.ptp(floors) < _LEVEL
    )


def _strides(reel: Floats, floors: Floats, role: str) -> Iterator[tuple[str, str, Floats]]:
    marks = _passings(reel)
    gaits = [
        _gait(reel[first : last + 1], role) if _is_stride(reel[first : last + 1], floors[first:last]) else ""
        for first, last in pairwise(marks)
    ]
    turns = np.diff(rl.path_of(reel)[marks, 2])
    for (first, last), gait, turn in zip(pairwise(marks), gaits, turns, strict=True):
        stride = reel[first : last + 1]
        dips = stride[:, rl.LOW].max() > 2 * DUCKED and stride[:, rl.SPEED].mean() > 1.0
        if dips and gait != "duck" and role != "jog":
            yield "duck", gait or _gait(stride, role), stride
        elif gait and abs(turn) < _STRAIGHT:
            yield "stride", gait, stride
    for way in (1, -1):
        for first, last in runs((way * turns > _TURNING) & np.array(list(map(bool, gaits)), bool)):
            is_one_gait = len({*gaits[first : last + 1]}) == 1
            if abs(turns[first : last + 1].sum()) > _A_TURN and is_one_gait and last - first < 3:
                yield "turn", gaits[first], reel[marks[first] : marks[last + 1] + 1]
    if "walk" in gaits:
        cruise = np.quantile(reel[marks, rl.SPEED], 0.75)
        marks = [mark for mark in marks if reel[mark, rl.SPEED] > 0.72 * cruise]
        yield from (("start", "walk", each) for each in _starts(reel, marks, 1))
        marks = [len(reel) - 1 - mark for mark in reversed(marks)]
        yield from (("stop", "walk", each[::-1]) for each in _starts(reel[::-1], marks, -1))


def _starts(reel: Floats, marks: list[int], way: int) -> Iterator[Floats]:
    """Yield the ways from standing to the next mark. With a `way` of -1, the Reel runs backwards."""
    lead = _BEFORE_A_STEP if way > 0 else _AFTER_A_STEP
    speeds = np.abs(np.gradient(np.cumsum(reel[:, rl.SPEED]) + way * RATE * reel[:, rl.HIPS.start]))
    for first, last in runs(np.logical_and(*contacts(reel))):
        mark = next((each for each in marks if each > last), None)
        is_still = speeds[first : last + 1].min() < _STILL and last - first > 0.35 * RATE
        if is_still and mark and mark - last < _LONGEST_CHANGE * RATE:
            start = reel[np.arange(last - lead, mark + 1).clip(first)]
            if start[:, rl.LOW].max() < DUCKED and np.abs(rl.path_of(start)[:, 2]).max() < _STRAIGHT:
                yield start


def _jumps(reel: Floats, floors: Floats, may_stay: bool) -> Iterator[tuple[str, str, Floats]]:
    """Yield forward jumps from both feet to both feet, and if they `may_stay`, jumps on the spot."""
    down = contacts(reel)
    both, margin = down[0] & down[1], round(0.15 * RATE)
    for first, last in runs(~down[0] & ~down[1]):
        rows = np.arange(first - round(0.85 * RATE), last + round(0.95 * RATE)).clip(0, len(reel) - 1)
        is_on_both = both[rows[(rows < first - margin) | (rows > last + margin)]].all()
        if 0.18 < (last - first) / RATE < 0.9 and is_on_both and 0 < first < last < len(reel) - 1:
            ahead, aside, _ = rl.path_of(reel[rows])[-1]
            if ahead + 0.7 * may_stay > max(0.5, 3 * abs(aside)) and np.ptp(floors[rows]) < _LEVEL:
                yield "jump", "stand", reel[rows]


def _idles(reel: Floats) -> Iterator[tuple[str, str, Floats]]:
    still = contacts(reel).all(0) & (norm(reel[:, :2]) < 0.06) & (reel[:, rl.LOW] < 0.15)
    for first, last in runs(still):
        if last - first > max(1.5 * RATE, 0.5 * len(reel)):
            yield "idle", "stand", reel[first : last + 1]


def _crawls(reel: Floats, is_said_to: bool) -> Iterator[tuple[str, str, Floats]]:
    lying = (reel[:, rl.PELVIS][:, 1] + 0.5 * reel[:, rl.SPINE][:, 1] > 1.0) | is_said_to
    for first, last in runs(lying & (reel[:, rl.SPEED] > 0.1)):
        if last - first > RATE:
            yield "crawl", "crawl", reel[first : last + 1]
