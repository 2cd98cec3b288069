"""Clearance and foot slip of a character, from its keys as Blender plays them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from ..obstacles import obstacle_filters
from .cast import find_armature, read_any_rig
from .clearance import find_clearance
from .contacts import Contacts
from .playing import moving_objects, read_frames
from .sampling import Sampler
from .touches import find_touches
from .watching import Watcher

_FIGURES = ("clearance", "clearance_frame", "clearance_obstacle", "foot_slip", "foot_slip_frame")


def unmeasured(reason: str) -> dict[str, Any]:
    return dict.fromkeys(_FIGURES) | {"unmeasured": dict.fromkeys(("clearance", "foot_slip"), reason)}


def measure_character(
    character: Any, frames: Any = None, include: str | None = None, exclude: str | None = None
) -> Steps[dict[str, Any]]:
    """Raises InputError for wrong arguments. What cannot be measured gets a reason instead."""
    armature, span = find_armature(character), read_frames(frames)
    obstacle_filters([], include, exclude)
    try:
        rig = read_any_rig(armature, span[0])
        return (yield from measure(Watcher(armature, rig, span, moving_objects(), include, exclude)))
    except InputError as error:
        return unmeasured(str(error))


def measure(
    watcher: Watcher, sampler: Sampler | None = None, contacts: Contacts | None = None
) -> Steps[dict[str, Any]]:
    """An export's `sampler` and `contacts` are given what is seen, to spare playing it again."""
    findings, slips = [], []
    for frames in watcher.spans:
        spell = yield from watcher.watch(frames, sampler)
        touches = find_touches(spell.flesh, spell.solids)
        if contacts:
            contacts.add(spell, touches)
        slips.append(touches.slips)
        if found := find_clearance(spell.flesh, spell.solids, spell.snapshots, touches, spell.carried):
            findings.append((found.distance, frames[found.row], found.obstacle))
    figures, reasons, speeds = dict.fromkeys(_FIGURES), {}, 100 * np.concatenate(slips)
    if findings:
        distance, frame, obstacle = min(findings)
        figures |= {"clearance": round(distance, 4), "clearance_frame": frame, "clearance_obstacle": obstacle}
    else:
        reasons["clearance"] = "There is no obstacle but what it stands on or handles."
    if not watcher.feet:
        reasons["foot_slip"] = "It has no feet."
    elif np.isnan(speeds).all():
        reasons["foot_slip"] = "No foot is on the ground for two frames running."
    else:
        figures["foot_slip"] = round(float(np.nanmean(speeds)), 2)
        figures["foot_slip_frame"] = watcher.spans[0][0] + 1 + int(np.nanargmax(speeds))
    return figures | {"unmeasured": reasons}


def summed_up(entries: Iterable[Mapping[str, Any]]) -> dict[str, float | None]:
    """Return the worst clearance and foot slip of some tasks."""
    entries = list(entries)
    return {
        name: worst((each[name] for each in entries if each.get(name) is not None), default=None)
        for name, worst in (("clearance", min), ("foot_slip", max))
    }
