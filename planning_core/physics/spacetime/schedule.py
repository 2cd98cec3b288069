"""When each link is on the ground: as the animator says, or as the key poses suggest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...errors import InputError, PlanningError
from ...geometry.rotations import norm
from ...motion.easing import GRAVITY
from .ground import Support
from .hurdles import Hurdle
from .problem import Contact
from .storyboard import Key, Storyboard
from .task import ContactInterval

# The Model's seconds.
_WIND_UP, _SETTLING, _HEEL, _SHORTEST_PUSH = 0.8, 0.9, 0.1, 0.25
_RISE, _LEAST_RISE = 0.2, 0.04  # of a flight: a share of its length, and metres
_OVER = 0.04


class Timing(NamedTuple):
    """How a flight is fitted between two key poses."""

    stretch: float  # of its natural duration
    margin: float  # the Model's seconds that are left on the ground at each end


TIMINGS = Timing(1.0, 0.17), Timing(0.78, 0.17), Timing(1.25, 0.0)


@dataclass(frozen=True, eq=False)
class Schedule:
    keys: list[Key]  # in order; the last ends the motion
    contacts: list[Contact]

    @property
    def count(self) -> int:
        return self.keys[-1].sample + 1

    @property
    def airborne(self) -> Mask:
        """(N - 1,) the steps in which nothing stays on the ground."""
        steps = np.ones(self.count - 1, bool)
        for each in self.contacts:
            steps[each.first : each.last] = False
        return steps


def flight_seconds(
    board: Storyboard, keys: Sequence[Key], hurdles: Sequence[Hurdle], friction: float
) -> float:
    """Return how long a flight from the first key to the last would naturally take, past those between."""
    soles = [_sole(keys[0]), _sole(keys[-1])]
    here, there = (0.5 * (each.min(0) + each.max(0)) for each in soles)
    length, climb = float(norm((there - here)[:2])), abs(there[2] - here[2])
    # On slippery ground it must leave more steeply.
    rise = max(_RISE * length / min(friction, 1), _LEAST_RISE + 0.15 * climb)
    heights = board.model.centre_of_mass(np.array([each.coordinates for each in keys]))[:, 2]
    if len(keys) > 2:
        standing = (
            board.model.centre_of_mass(board.first.coordinates)[2] - _sole(board.first, here)[:, 2].min()
        )
        upright = max(heights[0], heights[-1], max(here[2], there[2]) + standing * bool(board.first.supports))
        rise = max(heights[1:-1].max() - upright, 0.6 * rise)
    seconds = np.sqrt(2 / GRAVITY) * (np.sqrt(rise) + np.sqrt(rise + climb))
    shares = np.linspace(0.15, 0.85, 29)
    way = soles[0] + shares[:, None, None] * (there - here)
    reach = 0.5 * np.ptp(soles[0], axis=0).max()
    for hurdle in hurdles:
        if hurdle.is_over and (above := hurdle.aside(way.mean(1)) <= reach + length / 56).any():
            lifts = (hurdle.top + _OVER - way[:, :, 2].min(1)) / (shares * (1 - shares))
            seconds = max(seconds, np.sqrt(2 * max(lifts[above].max(), 0) / GRAVITY))
    return float(seconds)


def _sole(key: Key, otherwise: Floats | None = None) -> Floats:
    places = [each.places for each in key.supports.values()]
    return np.vstack(places or [key.coordinates[:3] if otherwise is None else otherwise])


def with_goal(board: Storyboard, keys: list[Key], goal: Key, flight: float) -> list[Key]:
    """Append a goal that has no time yet, after as long as a flight of so many seconds needs."""
    clock, last = board.clock, keys[-1]
    seconds = _WIND_UP * (len(keys) == 1) + _SHORTEST_PUSH * (len(keys) > 1) + _SETTLING + flight
    return [*keys, replace(goal, sample=last.sample + max(clock.lasting(seconds), 3 * clock.per_beat))]


def inferred(
    board: Storyboard, keys: list[Key], hurdles: Sequence[Hurdle], friction: float, timing: Timing
) -> Schedule:
    """What rests in the same place in two poses in a row stays there. Where nothing does, it leaps."""
    spans: list[tuple[int, Support, int, int]] = []
    extra: list[Key] = []

    def stand(key: Key, first: int, last: int, rolls: tuple[bool, bool]) -> None:
        # A heel leaves before its toes, and comes down after them.
        heels = {board.model.links[link].parent for link in key.supports}
        lead = max(board.clock.lasting(_HEEL), board.clock.per_beat)
        for link, support in key.supports.items():
            late, early = (lead * (link in heels and each) for each in rolls)
            spans.append((link, support, min(first + late, last), max(last - early, first)))
        extra.extend(replace(key, sample=each, match="guess") for each in {first, last})

    grounded = [index for index, key in enumerate(keys) if key.supports]
    if grounded and grounded[0] > 0:
        key = keys[grounded[0]]
        drop = board.model.centre_of_mass(np.array([keys[0].coordinates, key.coordinates]))[:, 2]
        falls = timing.stretch * np.sqrt(2 * max(drop[0] - drop[1], 0) / GRAVITY)
        first = max(board.clock.lasting(falls), keys[grounded[0] - 1].sample + board.clock.per_beat)
        stand(key, min(first, key.sample), key.sample, (True, False))
    for before, after in pairwise(grounded):
        here, there = keys[before], keys[after]
        if after == before + 1 and there.kept:
            spans += [(link, each, here.sample, there.sample) for link, each in there.kept.items()]
            continue
        seconds = timing.stretch * flight_seconds(board, keys[before : after + 1], hurdles, friction)
        margins = [
            _SHORTEST_PUSH if index in (0, len(keys) - 1) else timing.margin for index in (before, after)
        ]
        leaves, lands = _flight(board, keys[before : after + 1], seconds, margins)
        stand(here, here.sample, leaves, (False, True))
        stand(there, lands, there.sample, (True, False))
    if grounded and grounded[-1] < len(keys) - 1:
        key, following = keys[grounded[-1] : grounded[-1] + 2]
        stays = board.clock.lasting(0.6 / timing.stretch * (following.sample - key.sample) * board.clock.step)
        stand(key, key.sample, min(key.sample + stays, following.sample - 1), (False, True))
    return Schedule(_in_order(keys, extra), _contacts(board, _joined(spans), friction))


def _flight(board: Storyboard, keys: Sequence[Key], seconds: float, margins: list[float]) -> tuple[int, int]:
    clock, first, last = board.clock, keys[0].sample, keys[-1].sample
    frame, room = clock.per_beat, (last - first) * clock.step
    earliest, latest = (clock.lasting(min(each, 0.3 * room)) for each in margins)
    length = min(max(clock.lasting(seconds), 2 * frame), last - first - earliest - latest)
    middle = np.mean([each.sample for each in keys[1:-1] or keys])
    leaves = frame * round((middle - length / 2) / frame)
    leaves = min(max(leaves, first + earliest), last - latest - length)
    if len(keys) == 2:
        return leaves, leaves + length
    return min(leaves, keys[1].sample - frame), max(leaves + length, keys[-2].sample + frame)


def given(
    board: Storyboard, keys: list[Key], rows: Sequence[ContactInterval], end: int, friction: float
) -> Schedule:
    """Follow the animator's intervals, up to the sample `end`.

    Raises:
        InputError: They contradict each other or the key poses.
        PlanningError: A bone has nothing to rest on.
    """
    clock, spans, extra = board.clock, list[tuple[int, Support, int, int]](), list[Key]()
    for number, row in enumerate(rows, 1):
        link, first, last = board.performer.link_of(row.bone), clock.sample(row.first), clock.sample(row.last)
        if not first < last <= end:
            raise InputError(
                f"Row {number} of contacts: last must come after first, and no later than the end "
                f"at frame {clock.frame(end)}."
            )
        if any(link == other and first < until and since < last for other, _, since, until in spans):
            raise InputError(f'Row {number} of contacts overlaps an earlier one of "{row.bone}". Join them.')
        nearest = sorted(keys, key=lambda key: max(first - key.sample, key.sample - last, 0))
        within = [key for key in nearest if first <= key.sample <= last and key.match != "loose"]
        key = next((each for each in within or nearest if link in each.supports), nearest[0])
        if row.at and first > 0:
            there = Key(first, board.moved_to(key, row.at, link), "guess", row.at.name)
            key = board.settled(there, there, key)
        if link not in key.supports:
            raise PlanningError(
                f'Row {number} of contacts: "{row.bone}" rests on nothing in {key.name}. '
                'Pose it on a surface there, or give the contact a place under "at".',
                "contacts",
            )
        spans.append((link, key.supports[link], first, last))
        extra += [replace(key, sample=each, match="guess") for each in (first, last)]
    ordered = _in_order(keys, extra)
    if keys[-1].sample < end:  # it comes back to its last shape, wherever it then is
        ordered = [each for each in ordered if each.sample < end] + [
            replace(ordered[-1], sample=end, match="shape", name="the last pose")
        ]
    return Schedule(ordered, _contacts(board, _joined(spans), friction))


def _in_order(keys: Sequence[Key], guesses: Sequence[Key]) -> list[Key]:
    by_sample = {key.sample: key for key in (*guesses, *keys)}
    return [by_sample[sample] for sample in sorted(by_sample)]


def _joined(spans: Sequence[tuple[int, Support, int, int]]) -> list[tuple[int, Support, int, int]]:
    joined: list[tuple[int, Support, int, int]] = []
    for link, support, first, last in sorted(spans, key=lambda span: (span[0], *span[2:])):
        if joined and joined[-1][0] == link and joined[-1][1] is support and joined[-1][3] >= first:
            joined[-1] = (*joined[-1][:3], max(last, joined[-1][3]))
        else:
            joined.append((link, support, first, last))
    return [span for span in joined if span[3] > span[2]]


def _contacts(
    board: Storyboard, spans: Sequence[tuple[int, Support, int, int]], friction: float
) -> list[Contact]:
    return [
        Contact(board.performer.name(link), link, points, places, first, last, normal, friction)
        for link, (points, places, normal), first, last in spans
    ]
