"""The behaviour library: what clips are good for, and the state machine over them, with the user's edits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError, suggest
from ..geometry.lines import distances_along
from ..geometry.rotations import FORWARD, UP
from ..motion.easing import RATE
from ..progress import Progress, Steps
from . import reel as rl
from .built_in import built_in_cuts
from .capture import capture
from .cuts import DUCKED, Cut, cut_up
from .edits import STRIDING, BehaviourEdit, ClipEdit
from .machine import CRAWL, DUCK, JUMP, Machine, Move
from .proposal import Behaviour, Proposal
from .recording import MOST_CLIPS, Recording

_GAITS = ("stand", "walk", "short", "duck", "crawl", "jog")
_PER_METRE = {"walk": 1.0, "short": 1.25, "duck": 1.6, "crawl": 2.5, "jog": 0.7}
_PER_SECOND = 0.8  # the least that time costs, in metres of walking
_SPACING, _TAKE_OFF = 0.09, 0.12  # between probes; and the ground that a jump needs, beyond the feet
_KNEELING_ROOM = ((0.3, 0), (1.0, DUCK), (1.4, DUCK | CRAWL))  # up to so far ahead, what may be there
_NO_EDITS: Mapping = MappingProxyType({})


class ClipSummary(NamedTuple):
    name: str
    role: str  # what it was taken for
    seconds: float
    speed: float  # in the standard figure's metres a second
    in_place: bool
    behaviours: int  # that are made of it
    remark: str


class Entry(NamedTuple):
    """A behaviour as the user sees it."""

    name: str
    kind: str
    source: str
    target: str
    origin: str
    seconds: float
    distance: float
    turn: float  # radians, to the left
    enabled: bool
    weight: float


class Library:
    """Attributes:
    behaviours: The enabled ones by name, each joined to the cycles of its gaits.
    """

    def __init__(self, proposal: Proposal) -> None:
        self.cycles, self.idle = proposal.cycles, proposal.idle.reel
        self.clips, self.entries, self.warnings = list[ClipSummary](), list[Entry](), list[str]()
        self.behaviours, self._weights = dict[str, Behaviour](), dict[str, float]()
        self._paths = dict[str, Floats]()

    @classmethod
    def of(cls, proposal: Proposal, edits: Mapping[str, BehaviourEdit]) -> Steps["Library"]:
        """Make one with the behaviours that are proposed, as they are edited."""
        library = cls(proposal)
        yield from library._fill(proposal.behaviours(), edits)
        return library

    def _fill(self, behaviours: Sequence[Behaviour], edits: Mapping[str, BehaviourEdit]) -> Steps[None]:
        proposed = {each.name: each for each in behaviours}
        for name in edits.keys() - proposed.keys():
            self.warnings.append(
                f'There is no behaviour "{name}", so its edit is unused.{suggest(name, proposed)}'
            )
        for number, (name, unedited) in enumerate(proposed.items()):
            yield Progress("Joining behaviours", number / len(proposed))
            edit = edits.get(name, BehaviourEdit())
            each = self._edited(unedited, edit)
            self._paths[name] = rl.path_of(each.reel)
            *place, turn = self._paths[name][-1].tolist()
            self.entries.append(
                Entry(
                    *each[:4],
                    each.origin,
                    rl.seconds(each.reel),
                    float(np.hypot(*place)),
                    turn,
                    edit.enabled,
                    edit.weight,
                )
            )
            if edit.enabled:
                self.behaviours[name], self._weights[name] = each, edit.weight

    def _edited(self, behaviour: Behaviour, edit: BehaviourEdit) -> Behaviour:
        for end in ("source", "target"):
            proposed, wanted = getattr(behaviour, end), getattr(edit, end)
            if wanted not in (None, proposed):
                if not {wanted, proposed} <= set(STRIDING):
                    raise InputError(
                        f'The {end} of the behaviour "{behaviour.name}" cannot change from "{proposed}" to '
                        f'"{wanted}". Only {", ".join(STRIDING)} can be swapped for one another.'
                    )
                behaviour = behaviour._replace(**{end: wanted})
        if behaviour.kind == "crawl":
            return behaviour
        before, after = self.cycles[behaviour.source], self.cycles[behaviour.target]
        return behaviour._replace(reel=rl.joined(behaviour.reel, before, after))

    def path(self, name: str) -> Floats:
        """Return the (N, 3) x, y and yaw of a behaviour's root."""
        return self._paths[name]

    def without(self, name: str) -> "Library":
        """Leave a behaviour out, with its mirror image."""
        names, library = {name.replace("left", "right"), name.replace("right", "left")}, copy(self)
        library.behaviours = {key: each for key, each in self.behaviours.items() if key not in names}
        return library

    def end_speeds(self, name: str) -> Floats:
        """Return how fast a behaviour begins and ends."""
        return self.behaviours[name].reel[[0, -1], rl.SPEED] if name in self.behaviours else np.zeros(2)

    def machine(self, pace: str = "walk", crawls: bool = True) -> Machine:
        """Return the state machine for the pace "walk" or "jog". Its moves are named as the behaviours."""
        gaits = tuple(each for each in _GAITS if {"jog": pace == "jog", "crawl": crawls}.get(each, True))
        moves = (
            _move(each, gaits, self._weights[name])
            for name, each in self.behaviours.items()
            if each.source in gaits and each.target in gaits
        )
        return Machine(gaits, tuple(moves))


def _move(behaviour: Behaviour, gaits: tuple[str, ...], weight: float) -> Move:
    path, seconds = rl.path_of(behaviour.reel), rl.seconds(behaviour.reel)
    covered = distances_along(path[:, :2])
    rate = np.mean([_PER_METRE.get(gait, 1.0) for gait in (behaviour.source, behaviour.target)])
    cost = weight * (max(rate * covered[-1], _PER_SECOND * seconds) + behaviour.effort)
    bends = behaviour.kind not in ("wait", "jump", "crawl")
    return Move(
        behaviour.name,
        gaits.index(behaviour.source),
        gaits.index(behaviour.target),
        seconds,
        float(cost),
        path[-1],
        *_probes(behaviour, path, covered),
        bends,
    )


def _probes(behaviour: Behaviour, path: Floats, covered: Floats) -> tuple[Floats, Ints]:
    times = np.arange(len(path)) / RATE
    progress = np.r_[0, np.cumsum(np.maximum(np.diff(covered) / _SPACING, 1 / (0.19 * RATE)))]
    rows = np.interp(np.linspace(0, progress[-1], int(progress[-1]) + 2), progress, np.arange(len(path)))
    probes = rl.sampled(np.column_stack([path[:, :2], times]), rows)
    abilities, along = np.full(len(rows), behaviour.abilities), np.interp(probes[:, 2], times, covered)
    if behaviour.kind == "jump":
        abilities |= JUMP * ((along > _TAKE_OFF) & (along < covered[-1] - _TAKE_OFF))
    elif behaviour.kind == "duck":
        abilities |= DUCK * (np.interp(probes[:, 2], times, behaviour.reel[:, rl.LOW]) > DUCKED)
    elif behaviour.kind == "crawl" and not covered[-1]:
        # The root of a crawl is at its feet, and the body lies ahead of them.
        ahead = np.arange(_SPACING, _KNEELING_ROOM[-1][0], _SPACING)
        limits, allowed = np.array(_KNEELING_ROOM).T
        probes = np.vstack([probes, np.outer(ahead, FORWARD) + 0.5 * times[-1] * UP])
        abilities = np.r_[0 * abilities, allowed[np.searchsorted(limits, ahead)].astype(int)]
        abilities |= behaviour.abilities & ~(DUCK | CRAWL)
    return probes, abilities.astype(np.uint8)


def build_library(
    recordings: Sequence[Recording],
    clips: Mapping[str, ClipEdit] = _NO_EDITS,
    behaviours: Mapping[str, BehaviourEdit] = _NO_EDITS,
) -> Steps[Library]:
    """Built-in behaviours fill whatever the clips lack. A clip that is of no use gets a remark.

    Raises:
        InputError: There are too many clips, none of them can be analysed, or an edit cannot be made.
    """
    if len(recordings) > MOST_CLIPS:
        raise InputError(f"There are {len(recordings)} clips, and the limit is {MOST_CLIPS}.")
    cuts, summaries, errors = list[Cut](), list[ClipSummary](), list[InputError]()
    for number, recording in enumerate(recordings):
        yield Progress("Analysing the clips", number / len(recordings))
        try:
            own, summary = _analyse(recording, clips.get(recording.name, ClipEdit()))
        except InputError as error:
            own, summary = [], _unused(recording, str(error))
            errors.append(error)
        cuts += own
        summaries.append(summary)
    if errors and len(errors) == len(recordings):
        raise errors[0]
    yield (progress := Progress("Proposing behaviours", 0.0))
    proposal = Proposal(cuts, (yield from built_in_cuts(progress)))
    yield progress
    library = yield from Library.of(proposal, behaviours)
    library.warnings += [
        f'The clip "{each.name}" has nothing that fits its role "{role}", so it is unused.'
        for each in summaries
        if each.role == "unused" and (role := clips.get(each.name, ClipEdit()).role) not in ("auto", "unused")
    ]
    if errors:
        library.warnings.append(f"{len(errors)} of {len(recordings)} clips cannot be used. {errors[0]}")
    counts = Counter(entry.origin for entry in library.entries)
    for each in summaries:
        remark = each.remark or "Other clips do the same better." * (not counts[each.name])
        library.clips.append(each._replace(behaviours=counts[each.name], remark=remark))
    if recordings and not any(each.behaviours for each in library.clips):
        library.warnings.append("None of the clips is of use, so all behaviours are built in.")
    return library


def _unused(recording: Recording, remark: str) -> ClipSummary:
    seconds = len(recording.poses.positions) / recording.fps
    return ClipSummary(recording.name, "unused", seconds, 0.0, False, 0, remark)


def _analyse(recording: Recording, edit: ClipEdit) -> tuple[list[Cut], ClipSummary]:
    if edit.role == "unused":
        return [], _unused(recording, "It is turned off.")
    clip = capture(recording)
    cuts = [cut for mirror in (False, True)[: 1 + edit.mirror] for cut in cut_up(clip, edit.role, mirror)]
    if not cuts:
        return [], _unused(
            recording, "It has no plain stride forwards on level ground, standing jump, crawl or idle."
        )
    # What is rare in a clip is what it was captured for.
    order = ("crawl", "jump", "duck", "turn", "stride", "start", "stop", "idle")
    best = min(cuts, key=lambda cut: (order.index(cut.kind), -cut.speed))
    role = best.kind if best.kind in ("crawl", "jump", "duck", "idle") else best.gait
    return cuts, _unused(recording, "")._replace(role=role, speed=best.speed, in_place=clip.in_place)
