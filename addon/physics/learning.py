"""Carry out the task `learn`: learn as much as is still to be learned, and then play one gait."""

from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.body import ADULT_HEIGHT
from ...planning_core.errors import InputError, PlanningError, spell_length
from ...planning_core.motion.motion import Motion
from ...planning_core.physics.learning.animal import Animal, building_animal
from ...planning_core.physics.learning.performance import LONGEST_SECONDS, perform
from ...planning_core.physics.learning.records import Learned, Study
from ...planning_core.physics.learning.search import learn
from ...planning_core.physics.learning.task import Learn
from ...planning_core.progress import Steps
from .. import pipeline
from ..lookup import find_character
from ..planners import Planner
from ..reading import Reading, read_scene
from ..recording import Recorder
from ..request import MOST_FRAMES, Request
from ..result import Result
from . import gaits
from .jointed_rig import read_jointed_rig

_USUAL_SIZES = 0.1, 30.0  # metres


def carry_out(request: Request) -> Steps[Result]:
    """Unlike keys, what has been learned stays if this fails or is closed early."""
    start = (
        bpy.context.scene.frame_current
        if request.options.start_frame is None
        else request.options.start_frame
    )
    planner = Planner(
        partial(_plan, request, start),
        lambda rig, task: task.duration or 8 * rig.body.scale**0.5,
        read=partial(read_scene, reader=read_jointed_rig),
    )
    return (yield from pipeline.carry_out(request, planner))


def _plan(request: Request, start: int, reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    (rig,), task, world = reading.rigs, reading.task, reading.world
    animal = yield from building_animal(rig.body, rig.pose)
    learned = _learned(rig.name, animal)
    track = yield from _track(request, start, reading)
    if track is not None and len(track) > 1:  # unlike all else, it is not taken as it stands
        frozen = f"{task.target.name} is animated"
        reading.warnings[:] = [each for each in reading.warnings if not each.startswith(frozen)]

    def keep(study: Study) -> None:
        gaits.store(find_character(bpy.context.scene, rig.name), learned.with_study(study))

    study = yield from learn(animal, _study(rig.name, learned, task, seed), task.trials, keep)
    _check_choice(rig.name, study, task)
    motion = yield from perform(animal, study.gaits[task.gait - 1], world, rig.pose, task, track, reading.fps)
    offered = [gaits.figures(each, animal.model.metre) for each in study.gaits]
    figures = {"trials": study.trials, "gaits": offered, **motion.figures}
    if not _USUAL_SIZES[0] < (size := ADULT_HEIGHT * rig.body.scale) < _USUAL_SIZES[1]:
        reading.warnings.append(
            f'"{rig.name}" measures {spell_length(size)}, and moves at the pace of that size. '
            "If the scene is not in metres, set its Unit Scale."
        )
    return replace(motion, figures=figures)


def _learned(name: str, animal: Animal) -> Learned:
    if not (learned := gaits.read(find_character(bpy.context.scene, name))):
        return Learned(animal.build, animal.model.metre, ())
    if change := learned.build.difference(animal.build):
        raise InputError(
            f'The gaits of "{name}" were learned by another body: {change}. '
            "Undo that change, or forget them (Gaits > Forget Gaits, or set_gaits) and learn again."
        )
    return learned._replace(metre=animal.model.metre)


def _study(name: str, learned: Learned, task: Learn, seed: int) -> Study:
    """Return the one to go on from. If it is only to be played, the latest with another seed will do."""
    saved = [each for each in learned.studies if each.objective == task.objective]
    if same := [each for each in saved if each.seed == seed]:
        return same[0]
    if task.trials:
        return Study(task.objective, seed)
    if not saved:
        raise InputError(
            f'"{name}" has no saved gaits for the objective "{task.objective}". Raise trials above 0.'
        )
    return saved[-1]


def _check_choice(name: str, study: Study, task: Learn) -> None:
    if not study.gaits:
        raise PlanningError(
            f'In {study.trials} trials, "{name}" found no way to go forwards and stay upright. '
            "Raise trials or try another seed. It helps if it can stand in its rest pose, "
            "and its joints have room to turn.",
            "learn",
        )
    if task.gait > (count := len(study.gaits)):
        raise InputError(
            f'gait is {task.gait}, but "{name}" has {count} on offer. Lower it, or raise trials.'
        )


def _track(request: Request, start: int, reading: Reading) -> Steps[Floats | None]:
    """Return (K, 3) places of the target on each frame, until it stays put."""
    if (target := reading.task.target) is None:
        return None
    recorder = Recorder(reading.rigs[0], request.options, start, [target.source] if target.source else [], ())
    if target.source not in recorder.records:
        return target.position[None]
    recorder.records = {target.source: recorder.records[target.source]}
    duration, fps = reading.task.duration, reading.fps
    count = (
        duration * fps if duration else min(bpy.context.scene.frame_end - start, LONGEST_SECONDS * fps / 2)
    )
    frames = start + np.arange(np.clip(count, 0, MOST_FRAMES) + 1)
    yield from recorder.record(frames, target.position[None], whole=False)
    track = np.array([recorder.records[target.source].matrices[frame][:3, 3] for frame in frames.tolist()])
    moving = np.flatnonzero(np.abs(track - track[-1]).max(1) > 1e-4 * reading.rigs[0].body.scale)
    return track[: moving[-1] + 2] if len(moving) else track[:1]
