"""Plan a scene's task lists: each task in its turn, and only those that have to be."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import bpy

from ...planning_core.errors import InputError, MotionwrightError
from ...planning_core.progress import Progress, Steps, relayed
from .. import versions
from ..frames import other_animated, remember_poses
from ..launch import prepare
from . import cues as cu
from . import homes, lists, signatures, tracks
from .cues import Cue, Judge
from .paces import Pacer
from .result import ShotResult
from .tracks import refresh, silenced

if TYPE_CHECKING:
    from .turns import Turn

_SHORTEST_IDLE, _LOOKS_BACK = 2.0, 3.0  # seconds
_FILLING = Progress("Filling the pauses", 0.99)


def plan(responsive: bool = False) -> Steps[ShotResult]:
    """If a task fails, or the generator is closed early, the tasks that were done before stay planned."""
    began, scene = time.perf_counter(), bpy.context.scene
    if not lists.entries(scene):
        raise InputError("The scene has no tasks to plan. Add some to a character's list.")
    cues = cu.read_cues(scene)
    yield from prepare(responsive)
    verdicts = cu.verdicts(scene, cues)[0]
    director = _Director(cues, responsive)
    with _alone(cues) as warnings, director.session(verdicts):
        while not (yield from director.go_through()):
            pass
        yield from director.fill_pauses()
    described = [
        each | {"replanned": each["name"] in director.replanned, "seconds": director.seconds[each["name"]]}
        for each in cu.describe(scene)
    ]
    frames = [frame for each in described for frame in each["frames"] or ()] or [scene.frame_start]
    warnings += [
        f'"{each["name"]}": {text}' for each in described if each["replanned"] for text in each["warnings"]
    ]
    return ShotResult(
        tasks=tuple(described),
        frames=(min(frames), max(frames)),
        warnings=tuple(dict.fromkeys([*warnings, *director.warnings])),
        seconds=time.perf_counter() - began,
    )


@contextmanager
def _alone(cues: list[Cue]) -> Iterator[list[str]]:
    """Set aside what an animator has laid over the shot, which would otherwise be keyed into it."""
    scene = bpy.context.scene
    objects = {obj for entry in lists.entries(scene) for obj in tracks.keyed(entry) if obj.animation_data}
    names = {name for each in cues for name in each.item.takes}
    bystanders = [obj for obj in other_animated(scene, None) if obj.name not in names and obj not in objects]
    with ExitStack() as undo:
        undo.callback(remember_poses(bystanders))
        undo.callback(refresh)
        warnings = homes.undo_late_changes(scene, lists.entries(scene))
        for obj in objects:
            animation = obj.animation_data
            animation.use_tweak_mode = False
            own = [bool(tracks.tag_of(each.strip.action)) for each in tracks.all_layers(obj)]
            if not any(own):
                continue
            above = [
                each
                for each, is_own in list(zip(tracks.all_layers(obj), own, strict=True))[own.index(True) :]
                if not is_own
            ]
            above = [each for each in above if not each.track.mute]
            tracks.set_playing(above, False)
            undo.callback(tracks.set_playing, above, True)
            if action := animation.action:
                if animation.action_blend_type == "REPLACE":
                    warnings.append(
                        f'The action "{action.name}" plays over the shot of "{obj.name}", and hides it.'
                    )
                undo.callback(versions.assign_action, animation, action, versions.slot_of(animation))
                versions.assign_action(animation, None, None)
        yield warnings


def _set_playing(entry: Any, plays: bool) -> None:
    tracks.set_playing(tracks.layers(entry, "task", "join"), plays)
    for _, constraint in tracks.constraints(entry):
        constraint.enabled = plays


class _Director:
    def __init__(self, cues: list[Cue], responsive: bool) -> None:
        self._cues, self._responsive, scene = cues, responsive, bpy.context.scene
        self._fps = scene.render.fps / scene.render.fps_base
        self.replanned, self.warnings = set[str](), list[str]()
        self.seconds = defaultdict[str, float](float)
        self._changed = set[str]()  # the objects whose strips are not as they were
        self._done: list[Cue] = []
        self._doubted = set[str]()  # the tasks that others were planned without
        self._pacer = Pacer(cues, self._fps)
        self._agenda = cu.agenda_of(scene, cues)

    @contextmanager
    def session(self, verdicts: dict[str, tuple[str, str]]) -> Iterator[None]:
        """Silence what is out of date. What is left undone plays again, if all before it is as it was."""
        scene = bpy.context.scene
        end, idles = (
            scene.frame_end,
            [each for entry in lists.entries(scene) for each in tracks.layers(entry, "idle")],
        )
        were_playing = [
            each for each in self._cues if any(not layer.track.mute for layer in each.own_layers())
        ]
        tracks.set_playing(idles, False)
        for entry in (each for each in lists.entries(scene) if each.mute):
            _set_playing(entry, False)
        for cue in self._cues:
            if verdicts[cue.item.name] not in (("planned", ""), ("locked", "")):
                self._suspend(cue)
        refresh()
        try:
            yield
        except BaseException:
            for cue in were_playing:
                if cue not in self._done and (cue.is_locked or self._changed.isdisjoint(cue.item.takes)):
                    _set_playing(cue.entry, True)
            for entry in (each for each in lists.entries(scene) if not each.mute):
                own = tracks.layers(entry, "idle")
                tracks.set_playing([each for each in own if each.obj.name not in self._changed], True)
            raise
        finally:
            scene.frame_end = max([end, *(each.frames[1] for each in self._done if each.record)])

    def _suspend(self, cue: Cue) -> None:
        _set_playing(cue.entry, False)
        self._doubted.add(cue.item.name)

    def go_through(self) -> Steps[bool]:
        """Bring all tasks up to date. Returns False if one got another pace, so that all begins again."""
        self._agenda, self._done = cu.agenda_of(bpy.context.scene, self._cues), []
        named = {each.item.name: each for each in self._cues}
        while item := self._agenda.next():
            cue, done, began = named[item.name], len(self._done), time.perf_counter()

            def within(progress: Progress, name: str = item.name, done: int = done) -> Progress:
                return Progress(f"{name}: {progress.stage}", (done + progress.fraction) / len(named))

            try:
                with cu.blaming(item.name):
                    yield from relayed(self._bring_up_to_date(cue), within)
            except MotionwrightError as error:
                if (cause := self._pacer.hurry(cue, self._done, error)) is None:
                    return False
                next(each for each in self._cues if each.item.name == cause.task).entry.failure = str(cause)
                raise cause from None
            cue.entry.failure = ""
            self.seconds[item.name] += time.perf_counter() - began
            self._done.append(cue)
            self._agenda.finish(cue.done, cue.frames[1])
            if item.name in self.replanned and self._pacer.dawdle(cue, self._done[:-1]):
                return False
            yield Progress(f"{item.name}: Planned", len(self._done) / len(named))
        return True

    def _bring_up_to_date(self, cue: Cue) -> Steps[None]:
        from .turns import Turn  # this loads the kernels

        judge, record, name = Judge(self._cues, self._agenda), cue.record, cue.item.name
        change = judge.change(cue) if record else "It is new."
        if (
            record
            and record.seam == judge.seam(cue)
            and name not in self._doubted
            and (cue.is_locked or not change)
        ):
            return
        waiting = [each for each in self._cues if each not in self._done]
        for other in (each for each in waiting if not set(each.done.takes).isdisjoint(cue.done.takes)):
            self._suspend(other)
        refresh()
        horizon = max(
            (each.frames[1] for each in self._cues if each.record and each.item.name not in self._doubted),
            default=0,
        )
        turn = Turn(cue, self._cues, self._agenda, judge, horizon)
        objects, is_kept = bpy.context.scene.objects, False
        since = (
            min(self._agenda.start_of(cue.item), cue.frames[0] if record else math.inf)
            - _LOOKS_BACK * self._fps
        )
        with silenced(tracks.outplayed(map(objects.get, self._agenda.last), since)):
            if record and (cue.is_locked or not change):
                is_kept = yield from self._keep(cue, turn)
                if is_kept and change:
                    self.warnings.append(f'"{name}" is locked, and may no longer fit. {change}')
            if not is_kept:
                self.warnings += yield from turn.plan(self._responsive)
                self.replanned.add(name)
                self._changed |= set(cue.done.takes)
            self._doubted.discard(name)
            self._keep_in_order(cue)
            self._note(cue, is_kept, turn.is_pinned)

    def _keep(self, cue: Cue, turn: "Turn") -> Steps[bool]:
        self._changed |= set(cue.done.takes)
        with ExitStack() as undo:
            undo.callback(refresh)
            undo.callback(_set_playing, cue.entry, False)
            _set_playing(cue.entry, True)
            refresh()
            if is_kept := (yield from turn.keep()):
                undo.pop_all()
            return is_kept

    def _keep_in_order(self, cue: Cue) -> None:
        """New tracks come on top, but must lie under those of the tasks that are still to come."""
        later = {each.uid for each in lists.entries(bpy.context.scene)} - {
            each.uid for each in (*self._done, cue)
        }
        for layer in tracks.layers(cue.entry, "task", "join"):
            order = tracks.all_layers(layer.obj)
            if above := [each for each in order if tracks.tag_of(each.strip.action).get("task") in later]:
                tracks.lower(layer, above[0].track)
        refresh()

    def _note(self, cue: Cue, is_kept: bool, is_pinned: bool) -> None:
        from .seams import trace

        judge, record = Judge(self._cues, self._agenda), cue.record
        assert record
        if not is_kept:
            record.keys, record.inputs, record.after = (
                tracks.keys_digest(cue.entry),
                judge.inputs(cue),
                judge.after(cue),
            )
            record.boxes, record.thing_box = trace(cue)
            record.near = judge.near(cue, record.boxes)
        record.seam = judge.seam(cue)
        record.placed = record.placed if is_pinned and is_kept else cue.frames[0]
        cue.entry.record = record.as_text()

    def fill_pauses(self) -> Steps[None]:
        """Nobody stands like a statue, between two tasks or after the last."""
        from .seams import write_idle

        scene, wanted = bpy.context.scene, {}
        end = max((each.frames[1] for each in self._done), default=0)
        for name in dict.fromkeys(each for cue in self._done for each in cue.request.characters):
            own = [each for each in self._done if name in each.item.takes]
            for cue, following in zip(own, [*own[1:], None], strict=True):
                first, last, record = cue.frames[1], end, cue.record
                if following:
                    joins = tracks.layers(following.entry, "join")
                    last = round(min([following.frames[0], *(each.strip.frame_start for each in joins)]))
                if last - first >= _SHORTEST_IDLE * self._fps and record and not record.in_passing:
                    mark = signatures.summed(
                        name, first, last, signatures.ending(cue.entry, scene.objects[name])
                    )
                    wanted[mark] = cue, name, first, last
        kept = []
        for entry in lists.entries(scene):
            for layer in tracks.layers(entry, "idle"):
                mark = tracks.tag_of(layer.strip.action).get("mark")
                if mark in wanted and wanted[mark][0].item.name not in self.replanned:
                    kept.append(wanted.pop(mark)[0])
                else:
                    tracks.remove([layer])
        for mark, (cue, name, first, last) in wanted.items():
            yield _FILLING
            yield from relayed(write_idle(cue, name, first, last, mark), lambda _: _FILLING)
        for cue in kept:
            tracks.set_playing(tracks.layers(cue.entry, "idle"), True)
