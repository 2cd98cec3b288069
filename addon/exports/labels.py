"""Say for each frame which task, and which of its phases, a character is at."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ..baking.channels import playing_strips
from ..shots import cues, lists

Entry = Mapping[
    str, Any
]  # a task as in a report: character, kind, frames, phases, and perhaps name and others


def shot_entries() -> list[Entry]:
    """Return the tasks of the scene's shot that have been planned."""
    scene = bpy.context.scene
    return [each for each in cues.describe(scene) if each["frames"]] if lists.read(scene) else []


def labels_of(armature: bpy.types.Object, frames: range, entries: Sequence[Entry]) -> dict[str, Any]:
    """Return (F,) texts under "task", "kind" and "phase". Where tasks overlap, the later one counts."""
    own = [each for each in entries if armature.name in _taking_part(each)] or list(_marked(armature))
    labels = {key: np.full(len(frames), "", object) for key in ("task", "kind", "phase")}
    numbers = np.array(frames)
    for entry in own:
        during = (numbers >= entry["frames"][0]) & (numbers <= entry["frames"][1])
        labels["task"][during], labels["kind"][during], labels["phase"][during] = (
            entry["name"],
            entry["kind"],
            "",
        )
        for label, (first, last) in sorted(entry["phases"].items(), key=lambda each: each[1][0]):
            stem, _, number = label.rpartition(" ")  # the second walk is a walk too
            labels["phase"][during & (numbers >= first) & (numbers <= last)] = (
                stem if stem and number.isdigit() else label
            )
    return {key: np.array(values.tolist(), str) for key, values in labels.items()}


def _taking_part(entry: Entry) -> set[str]:
    return {
        entry["character"],
        *entry.get("others", ()),
        *(grip["character"] for grip in entry.get("grips", ())),
    }


def _marked(armature: bpy.types.Object) -> Iterator[Entry]:
    """Make entries of the strips and the action, from the lowest up. Each marker begins a phase."""
    for strip in playing_strips(armature):
        if strip.action:
            length = max(strip.action_frame_end - strip.action_frame_start, 1)
            marks = []
            for each in strip.action.pose_markers:
                into = max(each.frame - strip.action_frame_start, 0)
                if into <= length and not strip.use_reverse:
                    starts = (lap * length + into for lap in range(int(np.ceil(strip.repeat))))
                    marks += [
                        (strip.frame_start + strip.scale * start, each.frame, each.name) for start in starts
                    ]
            yield _entry(strip.name, strip.frame_start, strip.frame_end, marks)
    if action := armature.animation_data.action if armature.animation_data else None:
        first, last = action.frame_range[0], action.frame_range[1]
        yield _entry(
            action.name, first, last, [(each.frame, each.frame, each.name) for each in action.pose_markers]
        )


def _entry(name: str, first: float, last: float, marks: list[tuple[float, int, str]]) -> Entry:
    marks.sort(key=lambda each: each[:2])
    phases = {f"{label} {number}": (round(frame), last) for number, (frame, _, label) in enumerate(marks)}
    return {"name": name, "kind": "", "frames": (first, last), "phases": phases}
