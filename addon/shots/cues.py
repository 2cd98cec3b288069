"""Check a scene's task lists as a whole, and tell for each task whether its strips still fit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...planning_core.errors import InputError, MotionwrightError, suggest
from ...planning_core.shots.agenda import Agenda, Item
from ..clip_sources import ClipSource
from ..lookup import armature_of
from ..request import Request, make_request
from ..versions import curves_of, slots_of
from . import homes, lists, signatures, tracks
from .records import Record, parsed
from .signatures import Survey, summed

_NAMING = ("target", "targets", "object", "character", "characters", "curve")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Let an error say which task it is of."""
    try:
        yield
    except MotionwrightError as error:
        if error.task is None:
            error.task, error.args = name, (f'"{name}": {error}',)
        raise


@dataclass(eq=False)
class Cue:
    """A task of a list that is not muted. Holds no Blender data."""

    uid: str
    item: Item
    request: Request
    is_locked: bool

    @property
    def entry(self) -> Any:
        entry = lists.shot_of(bpy.context.scene).tasks.get(self.item.name)
        if entry is None or entry.uid != self.uid:
            raise InputError("It was removed or renamed while it was being planned. Plan again.")
        return entry

    @property
    def done(self) -> Item:
        """Its Item, with all that it has keyed, such as what lies in a drawer."""
        keyed = (each.obj.name for each in tracks.layers(self.entry, "task"))
        return self.item._replace(takes=tuple(dict.fromkeys([*self.item.takes, *keyed])))

    @property
    def record(self) -> Record | None:
        """None also if its strips are gone."""
        return parsed(self.entry.record) if self.own_layers() else None

    def own_layers(self) -> list[tracks.Layer]:
        return tracks.layers(self.entry, "task", objects=[bpy.context.scene.objects.get(self.item.character)])

    @property
    def frames(self) -> tuple[int, int]:
        """The scene frames of a task that has a record."""
        return scene_frames(self.entry)

    @property
    def deadline(self) -> str:
        """What an earlier task is paced for."""
        return f"{self.uid} {self.request.values.get('arrival')}"


def offset_of(entry: Any) -> int:
    return next((each.offset for each in tracks.layers(entry, "task", objects=[entry.character])), 0)


def scene_frames(entry: Any) -> tuple[int, int]:
    record, own = parsed(entry.record), tracks.layers(entry, "task", objects=[entry.character])
    assert record
    # An animator may have made a strip longer or shorter.
    return record.first + own[0].offset, round(own[-1].strip.frame_end) + record.overhang


def read_cues(scene: bpy.types.Scene) -> list[Cue]:
    """Raises InputError, which names the task, if one is wrong or they wait for each other."""
    entries, fps = lists.entries(scene), scene.render.fps / scene.render.fps_base
    names, muted = [each.name for each in entries], {each.name for each in entries if each.mute}
    cues = []
    for entry in (each for each in entries if not each.mute):
        with blaming(entry.name):
            if entry.character is None:
                raise InputError("Its character was deleted. Choose another, or remove the task.")
            request = make_request(
                scene, entry.kind, entry.character, lists.given_fields(entry) | {"output": "strip"}
            )
            values, until = request.values, request.values.get("until", "")
            if until and until not in names:
                raise InputError(f'There is no task "{until}" to wait for.{suggest(until, names)}')
        if until in muted:
            request, until = replace(request, values=values | {"until": ""}), ""
        pause = round(fps * (values.get("seconds") or 0)) if until else 0
        item = Item(
            entry.name,
            entry.kind,
            request.character,
            tuple(request.keyed),
            values.get("object"),
            values.get("to"),
            until,
            pause,
            request.options.start_frame,
        )
        if entry.kind == "look" and isinstance(values["target"], str):
            watched = armature_of(scene.objects[values["target"]]) or scene.objects[values["target"]]
            item = item._replace(watches=watched.name, span=round(fps * (values["hold"] + 1)))
        cues.append(Cue(entry.uid, item, request, entry.lock))
    rehearsal = agenda_of(scene, cues)
    while item_in_turn := rehearsal.next():
        rehearsal.finish(item_in_turn, rehearsal.start_of(item_in_turn) + 1)
    return cues


def agenda_of(scene: bpy.types.Scene, cues: list[Cue]) -> Agenda:
    return Agenda([each.item for each in cues], scene.frame_start)


def paced_arrival(cue: Cue, cues: list[Cue]) -> int | None:
    """Return the frame that a task was given so that a later one meets its own, if that is still there."""
    if not (pace := json.loads(cue.entry.pace or "{}")):
        return None
    later = cues[cues.index(cue) + 1 :]
    is_wanted = cue.request.values.get("arrival") is None and pace.get("for") in [
        each.deadline for each in later
    ]
    return int(pace["arrival"]) if is_wanted else None


class Judge:
    """Compares tasks with their records, in the order of an Agenda. A change of the scene outdates it."""

    def __init__(self, cues: list[Cue], agenda: Agenda) -> None:
        self._cues, self._agenda, self._survey = cues, agenda, Survey()
        self._named = {each.item.name: each for each in cues}

    def uses(self, cue: Cue) -> list[str]:
        """Return the names of the objects that a task keys or names."""
        names = [*cue.item.takes, *filter(None, [cue.item.watches])]
        for field in (each for each in lists.fields_in_list(cue.item.kind) if each.kind in _NAMING):
            value = cue.request.values[field.name]
            names += [
                each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, str)
            ]
        return list(dict.fromkeys(names))

    def inputs(self, cue: Cue) -> dict[str, str]:
        """Return digests by the names of objects. That of the fields has no name."""
        scene, values = bpy.context.scene, cue.request.values
        named = {}
        for obj in (scene.objects[name] for name in self.uses(cue)):
            # Grasp marks and handles are children, but what a character has in its hands comes and goes.
            parts = [obj, *(obj.children_recursive if obj.type != "ARMATURE" else ())]
            named[obj.name] = summed(*map(self._survey.signature, parts))
        clip = values.get("clip")
        action = bpy.data.actions.get(clip.action) if isinstance(clip, ClipSource) else None
        named[""] = summed(
            cue.request.values,
            replace(cue.request.options, start_frame=None),
            paced_arrival(cue, self._cues),
            scene.render.fps / scene.render.fps_base,
            [tracks.digest(curves_of(action, slot)) for slot in slots_of(action)] if action else None,
        )
        return named

    def before(self, cue: Cue) -> dict[str, Cue]:
        """Return the task that last keyed each of the objects that one uses."""
        return {
            name: self._named[self._agenda.last[name]] for name in self.uses(cue) if name in self._agenda.last
        }

    def after(self, cue: Cue) -> dict[str, str]:
        objects = bpy.context.scene.objects
        endings = {
            name: signatures.ending(each.entry, objects[name]) for name, each in self.before(cue).items()
        }
        if (name := cue.item.watches) in endings:  # it matters when that is where
            endings[name] = summed(endings[name], self._agenda.free[name] - self._agenda.start_of(cue.item))
        return endings

    def near(self, cue: Cue, boxes: list[list[float]]) -> dict[str, str]:
        """Things count where the tasks so far have left them."""
        objects, uses = bpy.context.scene.objects, self.uses(cue)
        near = self._survey.near(boxes, objects[cue.item.character])
        for name, last in self._agenda.last.items():
            other = self._named[last]
            if other.item.thing == name and (record := other.record):
                near.pop(name, None)
                if record.thing_box and signatures.touching([record.thing_box], boxes)[0]:
                    near[name] = signatures.ending(other.entry, objects[name])
        return {name: each for name, each in near.items() if name not in uses}

    def is_animated(self, cue: Cue) -> bool:
        """Tell whether a task's character has animation from before the shot."""
        return self._survey.moves(bpy.context.scene.objects[cue.item.character])

    def follows_something(self, cue: Cue) -> bool:
        """Tell whether a task is about something that moves, so that it matters when it is done."""
        objects = bpy.context.scene.objects
        watched: Any = objects.get(cue.item.watches or "")
        named = (objects[name] for name in self.uses(cue) if name not in cue.request.characters)
        return bool(watched and watched.animation_data) or any(map(self._survey.moves, named))

    def seam(self, cue: Cue) -> str:
        previous = self.before(cue).get(cue.item.character)
        digests = [tracks.keys_digest(each.entry) for each in (previous, cue) if each]
        return summed(digests, self._agenda.earliest(cue.item), cue.item.start, cue.frames)

    def change(self, cue: Cue) -> str:
        """Say what has changed that the motion of a planned task depends on. Empty if nothing has."""
        record = cue.record
        assert record
        if (name := _differing(record.inputs, self.inputs(cue))) is not None:
            return f'"{name}" has changed.' if name else "Its settings have changed."
        # A locked task is led into from wherever the one before it ends.
        if not cue.is_locked and record.after != self.after(cue):
            return "An earlier task ends differently."
        if name := _differing(record.near, self.near(cue, record.boxes)):
            return f'"{name}" has changed, and is near its way.'
        return ""


def _differing(old: dict[str, str], new: dict[str, str]) -> str | None:
    return min((name for name in old | new if old.get(name) != new.get(name)), default=None)


def verdicts(scene: bpy.types.Scene, cues: list[Cue]) -> tuple[dict[str, tuple[str, str]], Agenda]:
    """Return the status and its reason by each task's name, and the Agenda as the strips have it."""
    homes.adopt_changes(scene, lists.entries(scene))
    bpy.context.view_layer.update()
    agenda, named, found = agenda_of(scene, cues), {each.item.name: each for each in cues}, {}
    judge, unsettled = Judge(cues, agenda), set[str]()
    while item := agenda.next():
        cue, record = named[item.name], named[item.name].record
        earlier = [each.item.name for each in judge.before(cue).values() if each.item.name in unsettled]
        if record is None:
            status, reason = "new", ""
        elif earlier:
            status, reason = "stale", f'It follows "{earlier[0]}".'
        elif (reason := judge.change(cue)) and not cue.is_locked:
            status = "stale"
        elif record.seam != judge.seam(cue) or any(each.track.mute for each in cue.own_layers()):
            status, reason = "stale", "It no longer begins where the task before it ends."
        else:
            status = "planned"
        if status != "planned":
            unsettled.add(item.name)
            if cue.entry.failure:
                status, reason = "failed", cue.entry.failure
        found[item.name] = "locked" if record and cue.is_locked else status, reason
        agenda.finish(cue.done, cue.frames[1] if record else agenda.start_of(item) + 1)
    return found, agenda


def describe(scene: bpy.types.Scene) -> list[dict[str, Any]]:
    """Return how each stored task stands. One that is wrong has "failed", and leaves the others "stale"."""
    try:
        found, agenda = verdicts(scene, read_cues(scene))
        ends = agenda.ends
    except InputError as error:
        found, ends = {error.task or "": ("failed", str(error))}, {}
    described = []
    for entry in lists.entries(scene):
        has_strips = bool(tracks.layers(entry, "task", objects=[entry.character]))
        record, offset = parsed(entry.record) if has_strips else None, offset_of(entry)
        status, reason = (
            ("muted", "") if entry.mute else found.get(entry.name, ("stale" if record else "new", ""))
        )
        table = {"name": entry.name, "character": entry.character.name if entry.character else None}
        table |= {"kind": entry.kind, "status": status, "reason": reason}
        table |= {"frames": None, "phases": {}, "grips": [], "means": "", "warnings": []}
        if record and not entry.mute:
            first, last = scene_frames(entry)
            phases = {label: (begin + offset, end + offset) for label, (begin, end) in record.phases.items()}
            if entry.kind == "wait":
                phases["wait"] = first, (last := max(last, ends.get(entry.name, last)))
            grips = [
                grip | {"frames": tuple(each + offset for each in grip["frames"])} for grip in record.grips
            ]
            table |= {"frames": (first, last), "phases": phases, "grips": grips}
            table |= {"means": record.means, "warnings": record.warnings}
        described.append(table)
    return described
