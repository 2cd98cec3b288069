"""Demos: each builds a scene and plans in it as any script could, with no tuning."""

from functools import partial
from pathlib import Path

import bpy

from ...planning_core.errors import InputError, suggest
from ...planning_core.progress import Progress, Steps
from .. import files
from . import (
    batch,
    creature,
    crowd,
    fetch_key,
    fixtures,
    lamp,
    leaps,
    minds,
    move,
    navigate,
    physics,
    reach,
    robot_arm,
    school,
    shot,
    time,
    traverse,
)
from .film_strip import STANDING, Demo, render_film_strip

_DEMOS: dict[str, Demo] = {
    "reach": (reach.play, STANDING),
    "reach-tour": (reach.play_tour, STANDING),
    "robot-arm": (robot_arm.play, robot_arm.FRAMING),
    **{name: (partial(traverse.play, name), traverse.FRAMING) for name in traverse.COURSES},
    **{name: (partial(move.play, name), framing) for name, (_, framing) in move.SETS.items()},
    **{name: (partial(time.play, name), framing) for name, (_, framing) in time.SETS.items()},
    "navigate": (navigate.play_course, navigate.FRAMING),
    "many": (navigate.play_crowd, navigate.CROWD_FRAMING),
    "crowd": (crowd.play, crowd.FRAMING),
    **{name: (partial(minds.play, name), framing) for name, (_, framing, _) in minds.SETS.items()},
    "school": (school.play, school.FRAMING),
    **physics.DEMOS,
    **lamp.DEMOS,
    **leaps.DEMOS,
    **creature.DEMOS,
    **fixtures.DEMOS,
    **shot.DEMOS,
    **fetch_key.DEMOS,
}


def _start_afresh() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 1  # it grows with each task


def play(name: str) -> tuple[bpy.types.Object, list[int]]:
    """Play any demo but the batch in an empty file. Returns its character, and the frames worth a picture."""
    _start_afresh()
    return _DEMOS[name][0]()


def run(name: str, folder: Path) -> Steps[list[Path]]:
    """Play a demo in an empty file. Returns the paths of the saved scene and its film strip."""
    if name not in (names := [*_DEMOS, "batch"]):
        raise InputError(f'There is no demo "{name}".{suggest(name, names)}')
    yield Progress("Planning (slow only the first time)", 0.0)
    if name == "batch":  # it plans in other processes, from files
        _start_afresh()
        (written, character, moments), framing = batch.play(folder), batch.FRAMING
    else:
        (character, moments), (_, framing) = play(name), _DEMOS[name]
        written = [folder / f"{name}.blend"]
        files.save_scene(written[0])
    with files.replacing(picture := folder / f"{name}.png") as scratch:
        yield from render_film_strip(character, moments, scratch, framing)
    return [*written, picture]
