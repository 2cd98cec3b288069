"""Key the journeys of a Navigate: all of them, or none."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Ints
from ...planning_core.body.body import Body
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import UP, about, apply
from ...planning_core.geometry.world import World
from ...planning_core.navigation.planner import Journey
from ...planning_core.progress import Progress, Steps
from ..frames import outside_tweak_mode, visiting
from ..lookup import find_character
from ..options import Options
from ..rig import Rig, unchanged
from .bake import Bake, Take, close_tables
from .keys import Keying, Tables, joint_session
from .playback import ON_THE_WAY, astray_error, joint_errors
from .roots import root_tables
from .stretches import InPlace, Repertory, Stock
from .strips import Sequencing, planned_strips, remove_strips

# Each frame that is played costs Blender the skin of every animated character.
_POSES_CHECKED, _FEWEST_FRAMES_CHECKED = 600, 8
_AT_ONCE = 8  # characters between two reports of progress


class _Prepared(NamedTuple):
    """One character's keys. With stretches, those of its root curve."""

    tables: Tables
    stretches: Sequence[InPlace] = ()


def prepare_journeys(
    rigs: Sequence[Rig], journeys: Sequence[Journey], options: Options, start: int
) -> Steps[list[_Prepared]]:
    """Work out what `key_journeys` writes, which changes nothing yet."""
    prepared, repertories = list[_Prepared](), dict[Body, Repertory]()

    def prepare(rig: Rig, journey: Journey) -> _Prepared:
        armature = unchanged(rig, start)
        if options.output != "clips":
            return _Prepared(close_tables(armature, rig, journey.motion, options.keys, start))
        if (repertory := repertories.get(rig.body)) is None:
            repertory = repertories[rig.body] = Repertory(rig, journey.fps)
        root = root_tables(armature, rig, repertory.mount, journey.stretches, start, journey.fps)
        return _Prepared(root, [repertory.in_place(armature, rig, each) for each in journey.stretches])

    for first in range(0, len(rigs) if len(rigs) > 1 or options.output == "clips" else 0, _AT_ONCE):
        yield Progress("Fitting keys", 0.9 + 0.08 * first / len(rigs))
        scene, some = bpy.context.scene, slice(first, first + _AT_ONCE)
        with ExitStack() as stack:
            for rig in rigs[some]:
                stack.enter_context(outside_tweak_mode(scene.objects.get(rig.name)))
            stack.enter_context(visiting(scene, find_character(scene, rigs[first].name), start))
            prepared += map(prepare, rigs[some], journeys[some])
    return prepared


def key_journeys(
    rigs: Sequence[Rig],
    journeys: Sequence[Journey],
    prepared: Sequence[_Prepared],
    rehearsed: Sequence[Take],
    world: World,
    options: Options,
    start: int,
) -> list[bpy.types.Action]:
    """Return each character's new action, which for the output "clips" is its root curve.

    Raises:
        InputError, PlanningError: A character has changed, or Blender does not play the keys as planned.
    """
    scene, as_clips, stock = bpy.context.scene, options.output == "clips", Stock(options.keys)
    kind, tables = Sequencing if as_clips else Keying, [each.tables for each in prepared]
    with visiting(scene, scene.objects[rigs[0].name], start):
        keyings = [
            kind(scene, unchanged(rig, start), options.output, start, f"{rig.name} Navigate") for rig in rigs
        ]
        for number, keying in enumerate(keyings):
            if isinstance(keying, Sequencing):
                journey = journeys[number]
                joins = [
                    *(start + journey.fps * each.start for each in journey.stretches),
                    start + journey.frames - 1,
                ]
                tables[number] = keying.prepare(prepared[number].stretches, joins, tables[number], stock)
    stale = [
        [each for each in planned_strips(keying.obj) if each[1].frame_start >= start] for keying in keyings
    ]
    with ExitStack() as rollback:
        if prepared:
            with joint_session(keyings, rollback):
                for keying, own, journey in zip(keyings, tables, journeys, strict=True):
                    keying.accept(
                        keying.place(own, rollback), own, journey.phases, start + journey.frames - 1
                    )
                _check_playback(keyings, rigs, journeys)
        else:  # one character's keys are fitted and checked like any other motion's
            Bake(keyings[0], rigs[0], world, options).write([journeys[0].motion], rollback, rehearsed)
        rollback.pop_all()
    actions = [each.finish()[0] for each in keyings]
    for keying, action, strips in zip(keyings, actions, stale, strict=True):
        remove_strips(keying.obj, strips)
        if strips and keying.name not in bpy.data.actions:  # the one that it replaces had the name
            action.name = keying.name
    return actions


def _between_samples(journey: Journey, frames: Ints) -> Pose:
    """Return a journey's poses as its stretches give them."""
    stretches, times = journey.stretches, frames / journey.fps
    owners = np.searchsorted([each.start for each in stretches], times, "right") - 1
    rotations, positions = [], []
    for number in np.unique(owners).tolist():
        stretch = stretches[number]
        shares = np.minimum((times[owners == number] - stretch.start) / stretch.seconds, 1)
        rows = shares * (len(stretch.roots) - 1)
        # The cubic through the four nearest samples.
        near = (rows.astype(int) - 1).clip(0, len(stretch.roots) - 4)[:, None] + np.arange(4)
        weights = np.vander(rows - near[:, 0], 4) @ np.linalg.inv(np.vander(np.arange(4)))
        turns, places, roots = (
            np.einsum("fk,fk...->f...", weights, each[near])
            for each in (stretch.poses.rotations, stretch.poses.positions, stretch.roots)
        )
        yaws = about(UP, roots[:, None, 3])
        rotations.append(yaws @ turns)
        positions.append(roots[:, None, :3] + apply(yaws, places))
    return Pose(np.concatenate(rotations), np.concatenate(positions))


def _check_playback(keyings: Sequence[Keying], rigs: Sequence[Rig], journeys: Sequence[Journey]) -> None:
    """Play some frames for all characters at once. Raises InputError if a bone is astray."""
    scene = keyings[0].scene
    playing = sum(obj.type == "ARMATURE" and obj.animation_data is not None for obj in scene.objects)
    count = max(_POSES_CHECKED // playing, _FEWEST_FRAMES_CHECKED)
    frames, played = (
        np.unique(np.linspace(0, max(each.frames for each in journeys) - 1, count).round().astype(int)),
        [],
    )
    for frame in frames.tolist():
        scene.frame_set(keyings[0].start + frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        played.append(
            [rig.evaluated(keying.obj, depsgraph) for keying, rig in zip(keyings, rigs, strict=True)]
        )
    for number, (keying, rig, journey) in enumerate(zip(keyings, rigs, journeys, strict=True)):
        shown = rig.poses_from(np.array([each[number] for each in played]))
        own = np.minimum(frames, journey.frames - 1)
        meant = (
            _between_samples(journey, own) if isinstance(keying, Sequencing) else journey.motion.poses[own]
        )
        errors = joint_errors(rig, shown, meant)
        if (astray := (errors > ON_THE_WAY).any(0)).any():
            raise astray_error(
                keying.obj, rig, rig.body.skeleton.names[sorted(rig.body.parts)[astray.argmax()]]
            )
