"""The tasks of one goal while they are being written, beside those that it wrote before."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ..request import make_request
from ..shots import lists, tracks
from ..spelling import plain
from .stored import FORMAT, SPOT


def _silence(entry: Any) -> None:
    entry.mute = True
    tracks.set_playing(tracks.layers(entry), False)
    for _, constraint in tracks.constraints(entry):
        constraint.enabled = False


def _spot_of(entry: Any) -> Any:
    goal = entry.place.goal if entry.kind == "place" else None
    return goal if goal and SPOT in goal else None


class Draft:
    """The earlier tasks are only muted and renamed until the end, since a failure must bring them back.

    One that is wanted again is taken up with its strips. The tasks after them are muted meanwhile.

    Attributes:
        uids: Of the tasks that are written so far.
    """

    def __init__(self, earlier: Sequence[str], undo: ExitStack) -> None:
        """What a Checkpoint does not cover is put on `undo`."""
        self._scene, self._undo, self.uids = bpy.context.scene, undo, list[str]()
        entries = lists.entries(self._scene)
        own = [row for row, each in enumerate(entries) if each.uid in earlier]
        # A locked task is the animator's, and so is what leads up to it.
        own = [row for row in own if not any(entries[other].lock for other in own if other >= row)]
        self._earlier = {entries[row].uid: entries[row].name for row in own}
        self._later = (
            [each.uid for each in entries[own[0] :] if each.uid not in self._earlier and not each.mute]
            if own
            else []
        )
        self._spots, self._action_names = list[Any](), dict[int, str]()
        self._names = {spot: spot.name for row in own if (spot := _spot_of(entries[row]))}
        undo.callback(self._restore_names)
        for uid in self._earlier:
            self._set_aside(self.entry(uid))
        for uid in self._later:
            _silence(self.entry(uid))
        tracks.refresh()

    @property
    def replaced(self) -> set[str]:
        return set(self._earlier)

    def entry(self, uid: str) -> Any:
        return next(each for each in lists.entries(self._scene) if each.uid == uid)

    def _index(self, uid: str) -> int:
        return [each.uid for each in lists.entries(self._scene)].index(uid)

    def _set_aside(self, entry: Any) -> None:
        _silence(entry)
        entry.name = f"~{entry.uid[:12]}"
        for action in (layer.strip.action for layer in tracks.layers(entry)):
            self._action_names[action.session_uid], action.name = action.name, entry.name
        if spot := _spot_of(entry):
            spot.name = entry.name

    def _name_actions(self, entry: Any) -> None:
        for action in (layer.strip.action for layer in tracks.layers(entry)):
            action.name = self._action_names.get(action.session_uid, action.name)

    def _restore_names(self) -> None:
        bpy.data.batch_remove(self._spots)
        for spot, name in self._names.items():
            spot.name = name
        for uid, name in self._earlier.items():
            self.entry(uid).name = name

    def spot(self, name: str, matrix: Floats, size: float) -> str:
        """Return the name of an Empty with a (4, 4) matrix in the world."""
        for old, usual in self._names.items():
            if old.name.startswith("~") and np.allclose(old.matrix_world, matrix, atol=1e-4):
                old.name = usual
                return str(old.name)
        spot = bpy.data.objects.new(name, None)
        spot[SPOT], spot.empty_display_size, spot.matrix_world = (
            {"format": FORMAT},
            size,
            Matrix(matrix.tolist()),
        )
        self._scene.collection.objects.link(spot)
        self._spots.append(spot)
        bpy.context.view_layer.update()
        return str(spot.name)

    def add(self, table: Mapping[str, Any]) -> Any:
        """Write a task. Raises InputError if its table is wrong."""
        scene, given = self._scene, dict(table)
        kind, name = plain(given.pop("kind")), str(given.pop("name", ""))
        request = make_request(scene, kind, given.pop("character"), given)
        if len(lists.entries(scene)) >= lists.MOST_TASKS:
            raise InputError(f"The shot has {lists.MOST_TASKS} tasks, which is the limit. Remove some.")
        entry = lists.add(
            scene, scene.objects[request.character], kind, request.values | vars(request.options)
        )
        if name:
            entry.name = name.encode()[:54].decode(errors="ignore")
        uid, name, wanted = entry.uid, entry.name, (kind, entry.character, lists.given_fields(entry))
        for old in (self.entry(each) for each in self._earlier if each not in self.uids):
            if (old.kind, old.character, lists.given_fields(old)) == wanted:
                new, uid = uid, old.uid
                lists.remove(scene, self._index(new))
                self._take_up(self.entry(uid), name)
                break
        rows = [self._index(each) for each in self._later]
        own, stored = self._index(uid), lists.shot_of(scene).tasks
        stored.move(own, min(rows, default=len(stored)) - (own < min(rows, default=len(stored))))
        self.uids.append(uid)
        return self.entry(uid)

    def _take_up(self, entry: Any, name: str) -> None:
        entry.name, entry.mute = name, False
        self._name_actions(entry)

    def keep(self, count: int) -> None:
        """Take back all tasks but the first so many."""
        while len(self.uids) > count:
            if (uid := self.uids.pop()) in self._earlier:
                self._set_aside(self.entry(uid))
            else:
                lists.remove(self._scene, self._index(uid))
        self._drop_unused(self._spots)
        tracks.refresh()

    def _drop_unused(self, spots: list[Any]) -> None:
        used = [value for each in lists.entries(self._scene) for value in lists.given_fields(each).values()]
        for spot in [each for each in spots if each.name not in used]:
            spots.remove(spot)
            bpy.data.objects.remove(spot)

    def resume_later(self) -> None:
        """Let the tasks after the goal play again. A wait for a task that goes is now for its successor."""
        names = [self.entry(each).name for each in self.uids]
        gone = {self.entry(uid).name: name for uid, name in self._earlier.items() if uid not in self.uids}
        for entry in (each for each in lists.entries(self._scene) if each.uid not in self._earlier):
            entry.mute = entry.mute and entry.uid not in self._later
            if entry.kind == "wait" and (until := entry.wait.until) in gone:
                self._undo.callback(
                    lambda uid, name: setattr(self.entry(uid).wait, "until", name), entry.uid, until
                )
                entry.wait.until = gone[until] if gone[until] in names else "".join(names[-1:])

    def finish(self) -> None:
        """Remove what was not taken up again. This cannot be undone."""
        for uid in (each for each in reversed(self._earlier) if each not in self.uids):
            self._name_actions(self.entry(uid))  # one with edits stays in the file
            lists.remove(self._scene, self._index(uid))
        self._drop_unused(spots := list(self._names))
        for spot in (each for each in spots if each.name.startswith("~")):
            spot.name = self._names[spot]
        tracks.refresh()
