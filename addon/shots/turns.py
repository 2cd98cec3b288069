"""Plan one task of a shot, or keep its strips, and fit it in after the one before and among what moves."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy

from ...planning_core.errors import LateError, PlanningError
from ...planning_core.fields import fields_of
from ...planning_core.progress import Steps
from ...planning_core.shots.agenda import Agenda
from ...planning_core.shots.avoiding import LONGEST_WAIT
from ..baking.blending import is_animated_after
from ..launch import launch
from ..request import TASKS, Request
from ..result import Result
from . import tracks
from .cues import Cue, Judge, paced_arrival
from .records import Record
from .seams import JOINING, Seam, free_tail, lead_to_locked
from .tracks import silenced
from .writing import Watch

# These plan round what moves, and more closely than it is checked here.
_WARY = ("go", "navigate", "reach", "pick", "place", "move", "give", "wait", "look")
_PAUSE, _USUAL_LEAD = 0.25, 0.85  # seconds between two starts that are tried, and of an overlap


class Turn:
    """Attributes:
    is_pinned: Whether an animator has moved the strip of a locked task, which then stays there.
    """

    def __init__(self, cue: Cue, cues: list[Cue], agenda: Agenda, judge: Judge, horizon: int) -> None:
        """`horizon` is the last frame of all that plays."""
        before, record = judge.before(cue), cue.record
        self._before = before
        self.is_pinned = bool(record and cue.is_locked and record.placed != cue.frames[0])
        self._cue, self._horizon, item, scene = cue, horizon, cue.item, bpy.context.scene
        self._fps, self._ready = scene.render.fps / scene.render.fps_base, agenda.start_of(item)
        self._previous = previous = before.get(item.character)
        if item.start is not None and item.start < self._ready and not cue.is_locked:
            last = max(before.values(), key=lambda each: each.frames[1])
            raise PlanningError(
                f'It is to start on frame {item.start}, but "{last.item.name}" goes on until frame '
                f"{self._ready}. Choose a later start, or none.",
                "start",
            )
        values = cue.request.values
        if (arrival := paced_arrival(cue, cues)) is not None:
            values = values | {"arrival": arrival}
        if item.until:  # the Agenda sees to the waiting
            values = values | {"until": "", "seconds": 0.0}
        self._values, self._most, self._wish, self._start = values, 0, 0, self._ready
        self._old_lead = self._ready - cue.frames[0] if cue.record else 0
        self._is_timed = judge.follows_something(cue) or any(
            values[each.name] for each in fields_of(TASKS[item.kind]) if each.kind in ("frame", "rows")
        )
        others = (obj for obj in scene.objects if obj.type == "ARMATURE" and obj.name not in item.takes)
        self._may_glance = (
            values.get("concurrent") == "auto"
            and not judge.follows_something(cue)
            and (
                bool(previous and previous.record and not previous.record.in_passing)
                or not judge.is_animated(cue)
            )
            and any(is_animated_after(obj, self._ready) for obj in others)
        )
        if previous and previous.frames[1] == self._ready and item.start is None and item.kind != "wait":
            self._most = self._most_overlap(previous, agenda)

    def _most_overlap(self, previous: Cue, agenda: Agenda) -> int:
        record = previous.record
        assert record
        if record.in_passing or previous.item.kind == "wait":
            return 0
        joins = tracks.layers(previous.entry, "join")
        others = [
            agenda.free.get(each, agenda.first_frame)
            for each in self._cue.item.takes
            if each not in previous.done.takes
        ]
        since = max([*others, *(round(each.strip.frame_end) for each in joins)], default=previous.frames[0])
        since = max(since, previous.request.values.get("arrival") or since)  # it is to be there on that frame
        shares = any(each in previous.item.takes for each in self._cue.request.characters[1:])
        return 0 if shares else max(min(free_tail(record, self._fps), self._ready - since), 0)

    def keep(self) -> Steps[bool]:
        """Move the strips that a task has to where they now belong. Returns False if they fit nowhere."""
        cue, first, record = self._cue, self._cue.frames[0], self._cue.record
        assert record
        self._is_timed |= self.is_pinned or record.in_passing
        for layer in tracks.layers(cue.entry, "task"):  # an animator may have moved just one
            tracks.shift([layer], first - record.first - layer.offset)
        tracks.remove(tracks.layers(cue.entry, "join"))
        tracks.refresh()
        if cue.is_locked and self._previous:
            start = yield from lead_to_locked(cue, self._ready, first if self._is_timed else self._ready)
            if start > self._ready:
                self._move_to(start)
                return True
        seam = yield from self._seam()
        if not self._is_timed:
            if (yield from self._join_freely(seam)) or not seam.blocker(0) or cue.is_locked:
                self._move_to(self._start)
                return True
            return False
        if first == self._ready or (
            0 < self._ready - first <= seam.most and (yield from self._join(seam, self._ready - first))
        ):
            return True
        if cue.is_locked:
            self._move_to(max(first, self._ready))
        return cue.is_locked

    def _seam(self) -> Steps[Seam]:
        seam, self._start = Seam(self._cue, self._previous, self._ready, self._most), self._ready
        yield from seam.read(self._horizon)
        return seam

    def _move_to(self, start: int) -> None:
        tracks.shift(tracks.layers(self._cue.entry, "task"), start - self._cue.frames[0])
        tracks.refresh()

    def _join(self, seam: Seam, lead: int) -> Steps[bool]:
        for overlap in seam.overlaps(lead):
            if (motion := (yield from seam.join(overlap))) and (yield from seam.write(lead, motion)):
                return True
        return False

    def _join_freely(self, seam: Seam) -> Steps[bool]:
        """Key the best join, if the task can simply be moved to it."""
        for overlap in seam.overlaps():
            if (motion := (yield from seam.join(overlap))) is None:
                continue
            if seam.blocker(lead := overlap.frames) and not self._cue.is_locked:
                self._wish = self._wish or lead
                return False
            if (yield from seam.write(lead, motion)):
                self._start = self._ready - lead
                return True
        return False

    def plan(self, responsive: bool) -> Steps[list[str]]:
        """Replace a task's strips, which must be silent, or else leave them as they are. Returns warnings."""
        entry = self._cue.entry
        old, record, is_edited = tracks.layers(entry), entry.record, tracks.is_edited(entry)
        old_tasks, old_constraints = tracks.layers(entry, "task"), list(tracks.constraints(entry))
        with ExitStack() as undo:
            undo.callback(setattr, entry, "record", record)
            for action in (layer.strip.action for layer in old):  # the old and the new must be told apart
                undo.callback(action[tracks.TAG].__setitem__, "task", entry.uid)
                action[tracks.TAG]["task"] = "replaced"
            warnings = (yield from self._plan_quickly(responsive)) if self._may_glance else None
            if warnings is None:
                warnings = yield from self._plan_and_fit(responsive)
            undo.pop_all()
        if is_edited:
            name = old_tasks[0].strip.action.name
            warnings.append(
                f'"{entry.name}" was edited but not locked. The edits are kept in the action "{name}".'
            )
        others = [each for each in old if each not in old_tasks]
        tracks.remove(old_tasks, is_edited)
        tracks.remove(others)
        self._take_over(old_constraints)
        for role, name in (("task", entry.name), ("join", f"Into {entry.name}"[:63])):
            tracks.claim(entry, role, tracks.layers(entry, role), name)  # the names are free now
        return warnings

    def _take_over(self, old: list[tuple[Any, Any]]) -> None:
        """A new hold takes the old one's name, by which a later task that is locked switches it off."""
        entry, record = self._cue.entry, self._cue.record
        assert record
        new = {obj: (row, each) for row, (obj, each) in enumerate(tracks.constraints(entry))}
        for obj, constraint in old:
            name, (row, heir) = constraint.name, new.pop(obj, (0, None))
            own = [*tracks.layers(entry), tracks.start_layer(obj)]
            tracks.remove_constraint(
                obj, constraint, [each for each in tracks.all_layers(obj) if heir and each not in own]
            )
            if heir:
                heir.name = name
                record.constraints[row][1] = heir.name
        entry.record = record.as_text()

    def _plan_quickly(self, responsive: bool) -> Steps[list[str] | None]:
        """Following another's skin through time is slow, so plan as if all stood still, and check that."""
        values, self._values = self._values, self._values | {"concurrent": "never"}
        try:
            return (yield from self._plan_and_fit(responsive, must_be_clear=True))
        except LateError:
            raise
        except PlanningError:
            return None
        finally:
            self._values, self._wish = values, 0

    def _plan_and_fit(self, responsive: bool, must_be_clear: bool = False) -> Steps[list[str]]:
        """How far it can overlap shows only in its motion. If that cannot be moved, it is planned again."""
        lead, tried = 0, set[int]()
        if self._is_timed and self._most:
            lead = min(self._most, self._old_lead if self._old_lead > 0 else round(_USUAL_LEAD * self._fps))
        while True:
            tried.add(lead)
            with ExitStack() as attempt:
                try:
                    yield from self._write(lead, responsive, attempt)
                except PlanningError as error:
                    if not lead or 0 in tried or isinstance(error, LateError):
                        raise
                    lead = 0
                    continue
                seam = yield from self._seam()
                if lead or self._is_timed:
                    best = yield from seam.best_lead()
                    is_good = abs(best - lead) <= 2 or best in tried or len(tried) > 2
                    if not (is_good and (not lead or (yield from self._join(seam, lead)))):
                        lead = 0 if is_good else best
                        continue
                elif len(tried) == 1 and (yield from self._join_freely(seam)):
                    self._move_to(self._start)
                elif self._wish and self._wish not in tried:
                    lead = self._wish
                    continue
                if must_be_clear and seam.blocker(self._ready - self._cue.frames[0]):
                    raise PlanningError("Something comes too near.")
                warnings = self._give_way(seam)
                yield JOINING  # the last at which the task can still be withdrawn
                attempt.pop_all()
                return warnings

    def _give_way(self, seam: Seam) -> list[str]:
        """Start later if the character would run into something that moves."""
        cue, lead = self._cue, self._ready - self._cue.frames[0]
        if not (blocker := seam.blocker(lead)) or cue.item.kind == "wait":
            return []
        if not self._is_timed and cue.item.start is None and self._cue.item.kind not in ("look", "reach"):
            step = max(round(_PAUSE * self._fps), 1)
            for delay in range(0, round(LONGEST_WAIT * self._fps), step):
                if not seam.blocker(-delay):
                    tracks.remove(tracks.layers(cue.entry, "join"))
                    self._move_to(self._ready + delay)
                    return []
        if cue.item.kind in _WARY:
            return [f'In "{cue.item.name}", "{cue.item.character}" comes close to "{blocker}".']
        raise PlanningError(
            f'"{cue.item.character}" would run into "{blocker}", and waiting does not help. '
            "Use go, which finds a way round, or change the timing.",
            "verify",
            blocker,
        )

    def _write(self, lead: int, responsive: bool, undo: ExitStack) -> Steps[None]:
        """Plan from so many frames before the character is ready, as if it were."""
        cue, watch, options = self._cue, Watch(), self._cue.request.options
        request: Request = replace(
            cue.request, values=self._values, options=replace(options, start_frame=self._ready - lead)
        )
        if (arrival := self._values.get("arrival")) is not None and arrival <= self._ready - lead:
            raise LateError("after the tasks before it, it", self._ready + round(self._fps) - arrival, 0)
        earlier = tracks.layers(self._previous.entry, "task") if self._previous else []
        with ExitStack() as restore:
            restore.callback(tracks.shift, earlier, lead)
            tracks.shift(earlier, -lead)
            restore.enter_context(silenced(self._hidden()))
            result: Result = yield from launch(request, responsive)
        entry, added = cue.entry, watch.layers()
        tracks.claim(entry, "task", added, cue.item.name)
        constraints = watch.constraints({each.obj for each in added})
        undo.callback(self._withdraw, constraints)
        objects = [each.object for each in entry.keyed]
        entry.record = Record(
            *result.frames,
            {label: list(frames) for label, frames in result.phases.items()},
            list(result.grips),
            result.in_passing or cue.own_layers()[-1].strip.extrapolation == "NOTHING",
            result.figures.get("means", ""),
            list(result.warnings),
            [[objects.index(obj), each.name] for obj, each in constraints],
            result.frames[1] - round(cue.own_layers()[-1].strip.frame_end),
        ).as_text()
        tracks.refresh()

    def _hidden(self) -> list[tracks.Layer]:
        """Return animation from before the shot that an earlier task has ended. It must not seem to go on."""
        objects, found = bpy.context.scene.objects, []
        for name, other in self._before.items():
            if other.record and not other.record.in_passing:
                found += [
                    each for each in tracks.all_layers(objects[name]) if not tracks.tag_of(each.strip.action)
                ]
        return found

    def _withdraw(self, constraints: list[tuple[Any, Any]]) -> None:
        entry = self._cue.entry
        tracks.remove(tracks.layers(entry))
        for obj, constraint in constraints:
            tracks.remove_constraint(obj, constraint)
        for obj in tracks.keyed(entry):
            tracks.release(obj)
        tracks.refresh()
