"""Key the journeys of a Navigate: all of them, or none."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

import bpy
import numpy as np
from scipy.interpolate import CubicSpline

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import UP, about, apply
from ...planning_core.geometry.world import World
from ...planning_core.navigation.planner import Journey
from ..frames import visiting
from ..options import Options
from ..rig import Rig, unchanged
from .bake import Bake
from .keys import Keying, Tables, joint_session
from .playback import ON_THE_WAY, astray_error, joint_errors
from .roots import mounting, root_tables
from .stretches import InPlace, Stock
from .strips import Sequencing, planned_strips, remove_strips

# Each frame that is played costs Blender the skin of the whole group.
_POSES_CHECKED, _FEWEST_FRAMES_CHECKED = 1200, 8


def key_journeys(
    rigs: Sequence[Rig], journeys: Sequence[Journey], world: World, options: Options, start: int
) -> list[bpy.types.Action]:
    """Return each character's new action, which for the output "clips" is its root curve.

    Raises:
        InputError, PlanningError: A character has changed, or Blender does not play the keys as planned.
    """
    scene, as_clips = bpy.context.scene, options.output == "clips"
    fps, kind = scene.render.fps / scene.render.fps_base, Sequencing if as_clips else Keying
    with visiting(scene, scene.objects[rigs[0].name], start):
        keyings = [
            kind(scene, unchanged(rig, start), options.output, start, f"{rig.name} Navigate") for rig in rigs
        ]
        if as_clips:
            tables = _clip_tables(keyings, rigs, journeys, options.keys, fps)
        elif len(rigs) > 1:
            tables = [
                Bake(keying, rig, world, options).close_tables(journey.motion)
                for keying, rig, journey in zip(keyings, rigs, journeys, strict=True)
            ]
    stale = [
        [each for each in planned_strips(keying.obj) if each[1].frame_start >= start] for keying in keyings
    ]
    with ExitStack() as rollback:
        if as_clips or len(rigs) > 1:
            with joint_session(keyings, rollback):
                for keying, own, journey in zip(keyings, tables, journeys, strict=True):
                    keying.accept(
                        keying.place(own, rollback), own, journey.phases, start + journey.frames - 1
                    )
                planned = [
                    partial(_between_samples, each, fps) if as_clips else each.motion.poses.__getitem__
                    for each in journeys
                ]
                _check_playback(keyings, rigs, planned, [each.frames for each in journeys])
        else:
            Bake(keyings[0], rigs[0], world, options).write([journeys[0].motion], rollback)
        rollback.pop_all()
    actions = [each.finish()[0] for each in keyings]
    for keying, action, strips in zip(keyings, actions, stale, strict=True):
        remove_strips(keying.obj, strips)
        if strips and keying.name not in bpy.data.actions:  # the one that it replaces had the name
            action.name = keying.name
    return actions


def _clip_tables(
    keyings: Sequence[Keying], rigs: Sequence[Rig], journeys: Sequence[Journey], keys: str, fps: float
) -> list[Tables]:
    mounts, in_place, stock, tables = dict[int, Floats](), dict[tuple[int, int], InPlace](), Stock(keys), []
    for keying, rig, journey in zip(keyings, rigs, journeys, strict=True):
        assert isinstance(keying, Sequencing)
        body, stretches = id(rig.body), journey.stretches
        if body not in mounts:
            mounts[body] = mounting(rig)
        for each in stretches:
            if (body, id(each.poses)) not in in_place:
                in_place[body, id(each.poses)] = InPlace(keying.obj, rig, mounts[body], each, fps)
        seconds = [*(each.start for each in stretches), stretches[-1].start + stretches[-1].seconds]
        root = root_tables(keying.obj, rig, mounts[body], stretches, keying.start, fps)
        own = [in_place[body, id(each.poses)] for each in stretches]
        tables.append(keying.prepare(own, [keying.start + fps * each for each in seconds], root, stock))
    return tables


def _between_samples(journey: Journey, fps: float, frames: Ints) -> Pose:
    """Return a journey's poses as its stretches give them."""
    stretches, times = journey.stretches, frames / fps
    owners = np.searchsorted([each.start for each in stretches], times, "right") - 1
    rotations, positions = [], []
    for number in np.unique(owners).tolist():
        stretch = stretches[number]
        shares = np.minimum((times[owners == number] - stretch.start) / stretch.seconds, 1)
        rows = shares * (len(stretch.roots) - 1)
        near = np.arange(max(math.floor(rows[0]) - 2, 0), min(math.ceil(rows[-1]) + 3, len(stretch.roots)))
        turns, places, roots = (
            CubicSpline(near, each[near])(rows)
            for each in (stretch.poses.rotations, stretch.poses.positions, stretch.roots)
        )
        yaws = about(UP, roots[:, None, 3])
        rotations.append(yaws @ turns)
        positions.append(roots[:, None, :3] + apply(yaws, places))
    return Pose(np.concatenate(rotations), np.concatenate(positions))


def _check_playback(
    keyings: Sequence[Keying],
    rigs: Sequence[Rig],
    planned: Sequence[Callable[[Ints], Pose]],
    lengths: Sequence[int],
) -> None:
    """Play some frames for all characters at once. Raises InputError if a bone is astray."""
    scene, count = keyings[0].scene, max(_POSES_CHECKED // len(rigs), _FEWEST_FRAMES_CHECKED)
    frames, played = np.unique(np.linspace(0, max(lengths) - 1, count).round().astype(int)), []
    for frame in frames.tolist():
        scene.frame_set(keyings[0].start + frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        played.append(
            [rig.evaluated(keying.obj, depsgraph) for keying, rig in zip(keyings, rigs, strict=True)]
        )
    for number, (keying, rig) in enumerate(zip(keyings, rigs, strict=True)):
        shown = rig.poses_from(np.array([each[number] for each in played]))
        errors = joint_errors(rig, shown, planned[number](np.minimum(frames, lengths[number] - 1)))
        if (astray := (errors > ON_THE_WAY).any(0)).any():
            raise astray_error(
                keying.obj, rig, rig.body.skeleton.names[sorted(rig.body.parts)[astray.argmax()]]
            )
