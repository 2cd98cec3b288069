"""Key a rig's motion: as few keys as play it right."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.skeleton import concatenated
from ...planning_core.errors import InputError
from ...planning_core.geometry.world import World
from ...planning_core.motion.keyframing import Keys, fit_keys, thin_keys
from ...planning_core.motion.motion import Motion
from ...planning_core.progress import Steps
from ..frames import excursion, outside_tweak_mode, visiting
from ..layouts.layout import Control
from ..options import Options
from ..rig import Rig, unchanged
from ..slicing import for_a_while
from . import curves
from .bases import ControlSolver
from .blending import blended, is_animated_after
from .channels import Channel, chain_solvers, is_layered, motion_channels
from .keys import Keying, Tables
from .playback import PLAYING, frames_to_play, judge, play, playback_fault
from .stand_in import StandIn

# Fits to try until the playback is right, as a share of the tolerance and the most keys per frame.
_FITS = {"sparse": ((1.0, 0.25), (0.7, 1.0), (0.2, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}
# A motion that travels or holds something has too many frames to try them all,
# and keeps its contacts only if fitted closely.
_TRAVELLING_FITS = {"sparse": ((0.3, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}
_BALLISTIC = ("flight", "jump")  # labels of phases
_SHORT = 60  # frames, which can be keyed and played in one step
_CHANNELS_AT_ONCE, _BONE_POSES_AT_ONCE = 8, 4000
_MECHANISM = 8  # a control rig takes about so many times as long to play as its joints would
_SPOT_CHECKS, _SAME = 12, 2e-5


class Trial(NamedTuple):
    """Keys that played right on a stand-in, and the (F, J, 4, 4) matrices that it showed on a few frames."""

    tables: Tables
    frames: Ints
    matrices: Floats


class Take(NamedTuple):
    """What is known of a motion's keys before they are written. Holds no Blender data."""

    channels: list[Channel]
    trial: Trial | None = None


def must_blend(armature: bpy.types.Object, options: Options, start: int) -> bool:
    """Tell whether a motion has to hand back to other animation. Raises InputError if it cannot be placed."""
    if options.output == "insert":
        if is_layered(armature):
            raise InputError(
                f'"{armature.name}" plays NLA strips or curves with modifiers, which keys inside its action '
                'would change on other frames too. Use the output "strip".'
            )
        return True
    return options.output == "strip" and is_animated_after(armature, start)


def rehearse(
    rig: Rig, world: World, motions: list[Motion], options: Options, start: int, under_way: bool = False
) -> Steps[list[Take]]:
    """Do most of a Bake's work in short steps, on a stand-in. Where that cannot be, it returns nothing."""
    is_short = sum(map(len, motions)) <= _SHORT and not rig.controls
    if is_short or any(each.original is not None for each in motions):
        return []
    yield PLAYING
    with ExitStack() as stack:
        with _at_the_start(rig, start) as armature:
            if (blends := _blends(armature, motions, options, start)) and not rig.controls:
                return []
            stand_in = stack.enter_context(closing(StandIn(bpy.context.scene, armature)))
            if not stand_in.is_faithful:
                return []
            takes = [] if rig.controls else _takes(armature, rig, motions)
        takes = takes or (yield from _solved_takes(stand_in, rig, motions, start))
        if blends or not takes:  # only the armature itself can play a blend
            return takes
        for number, (motion, (channels, _)) in enumerate(zip(motions, takes, strict=True)):
            for fit in _fits(motion, options.keys):
                tables: Tables = {}
                for first in range(0, len(channels), _CHANNELS_AT_ONCE):
                    yield PLAYING
                    some = channels[first : first + _CHANNELS_AT_ONCE]
                    tables |= _tables(some, motion, rig.body.scale, start, False, fit, under_way)
                if trial := (yield from _try(stand_in, tables, rig, world, motion, start, fit[0] > 0)):
                    takes[number] = Take(channels, trial)
                    break
    return takes


@contextmanager
def _at_the_start(rig: Rig, start: int) -> Iterator[bpy.types.Object]:
    scene = bpy.context.scene
    armature: bpy.types.Object | None = scene.objects.get(rig.name)
    with outside_tweak_mode(armature), visiting(scene, armature, start):
        yield unchanged(rig, start)


def _solved_takes(stand_in: StandIn, rig: Rig, motions: list[Motion], start: int) -> Steps[list[Take]]:
    """Return the `_takes` of a control rig, or nothing if its stand-in is gone."""
    solved = []
    for motion in motions:
        yield PLAYING
        with _at_the_start(rig, start) as armature:
            solver = ControlSolver(armature, rig, motion.poses)
        waiting = deque(range(1, len(motion)))
        while waiting:
            yield PLAYING
            if not stand_in.solve(solver, for_a_while(waiting)):
                return []
        solved.append(solver.bases)
    yield PLAYING
    with _at_the_start(rig, start) as armature:
        return _takes(armature, rig, motions, solved)


def _try(
    stand_in: StandIn, tables: Tables, rig: Rig, world: World, motion: Motion, start: int, fitted: bool
) -> Steps[Trial | None]:
    yield PLAYING
    stand_in.take(tables)
    frames, matrices, poses = start + frames_to_play(motion), [], []
    at_once = _BONE_POSES_AT_ONCE // (len(rig.matrices) * (_MECHANISM if rig.controls else 1)) + 1
    for first in range(0, len(frames), at_once):
        yield PLAYING
        if (shown := stand_in.play(rig, frames[first : first + at_once])) is None:
            return None
        matrices.append(shown)
        poses.append(rig.poses_from(shown))
    played = concatenated(*poses)
    if (yield from judge(rig, world, motion, played, (0, 0), fitted, InputError)):
        return None
    spots = np.linspace(0, len(frames) - 1, _SPOT_CHECKS).astype(int)
    return Trial(tables, frames[spots], np.concatenate(matrices)[spots])


@dataclass
class Bake:
    keying: Keying
    rig: Rig
    world: World
    options: Options
    under_way: bool = False  # whether the motion may begin and end at speed

    def write(self, motions: list[Motion], rollback: ExitStack, rehearsed: Sequence[Take] = ()) -> None:
        """Key each motion as an action, and leave the first one playing.

        Raises:
            InputError, PlanningError: Blender does not play the keys as planned.
        """
        scene, armature, start = self.keying.scene, self.keying.obj, self.keying.start
        self._blends = _blends(armature, motions, self.options, start)
        self.keying.hands_back = self._blends
        if not (takes := rehearsed):
            with visiting(scene, armature, start):
                takes = _takes(armature, self.rig, motions)
        for solver in chain_solvers(armature, self.rig):
            rollback.callback(setattr, solver, "influence", solver.influence)
        with self.keying.session(rollback):
            for motion, (channels, trial) in zip(motions, takes, strict=True):
                if not (trial and not self._blends and self._repeat(motion, trial, rollback)):
                    self._write_one(motion, channels, rollback)

    def _repeat(self, motion: Motion, trial: Trial, rollback: ExitStack) -> bool:
        """Place keys that have been tried, if the armature plays them just as its stand-in did."""
        keying, size = self.keying, max(self.rig.body.scale, np.abs(self.rig.matrices[:, :3, :3]).max())
        with ExitStack() as attempt:
            action = keying.place(trial.tables, attempt)
            shown = play(keying.scene, keying.obj, self.rig, trial.frames)
            if not np.allclose(shown, trial.matrices, rtol=0, atol=_SAME * size):
                return False
            rollback.push(attempt.pop_all())
        keying.accept(action, trial.tables, motion.phases, keying.start + len(motion) - 1)
        return True

    def _write_one(self, motion: Motion, channels: list[Channel], rollback: ExitStack) -> None:
        scene, armature, start = self.keying.scene, self.keying.obj, self.keying.start
        lead, length, fault = 0, len(motion), None
        if self._blends:
            with excursion(scene, armature):
                channels, lead = blended(scene, armature, channels, motion, start)
            length = len(channels[0].values)
        for looseness, rate in _fits(motion, self.options.keys):
            with ExitStack() as attempt:
                tables = _tables(
                    channels,
                    motion,
                    self.rig.body.scale,
                    start,
                    self._blends,
                    (looseness, rate),
                    self.under_way,
                )
                action, blends = self.keying.place(tables, attempt), (lead, length - len(motion))
                if fault := playback_fault(
                    scene, armature, self.rig, self.world, motion, start, blends, looseness > 0
                ):
                    continue
                rollback.push(attempt.pop_all())
            self.keying.accept(action, tables, motion.phases, start + length - 1)
            return
        assert fault is not None
        raise fault


def _blends(armature: bpy.types.Object, motions: list[Motion], options: Options, start: int) -> bool:
    return must_blend(armature, options, start) and not any(each.keeps_contacts for each in motions)


def _fits(motion: Motion, keys: str) -> Sequence[tuple[float, float]]:
    return (_TRAVELLING_FITS if motion.keeps_contacts else _FITS)[keys]


def close_tables(armature: bpy.types.Object, rig: Rig, motion: Motion, keys: str, start: int) -> Tables:
    """Return keys that follow a travelling motion closely. The armature must be in its first pose."""
    channels = motion_channels(armature, rig, motion.poses)
    return _tables(channels, motion, rig.body.scale, start, False, _TRAVELLING_FITS[keys][0])


def _tables(
    channels: list[Channel],
    motion: Motion,
    scale: float,
    start: int,
    blends: bool,
    fit: tuple[float, float],
    under_way: bool = False,
) -> Tables:
    looseness, rate = fit
    stops = [phase.last for phase in motion.phases[: -1 if blends else None]]
    # Thinned keys would be off by half a millimetre, which shows in the momentum of a flight.
    stops += [
        frame
        for each in motion.phases
        if each.label in _BALLISTIC
        for frame in range(each.first, each.last)
        if motion.is_physical
    ]
    # A small error shows in a short movement, as an uneven speed.
    travel = min((np.ptp(trace, axis=0).max() for trace in motion.traces.values()), default=np.inf)
    looseness *= float(np.clip(travel / scale / 0.6, 0.15, 1))
    if motion.travels and any(each.part.kind == "hand" for each in motion.contacts):
        looseness *= 0.4
    if motion.attachments:  # the errors of all joints from the hips to a hand add up
        looseness *= 0.15
    tables = {}
    for path, indices, group, values, tolerance, until in channels:
        if motion.keeps_contacts:
            keys = thin_keys(values, looseness * tolerance, stops, moving_ends=under_way)
        else:
            keys = fit_keys(values, looseness * tolerance, stops, blends, rate)
        if blends and len(keys.frames) == 1:
            keys = keys._replace(
                frames=np.array([0, len(values) - 1]), values=values[[0, -1]], slopes=0 * values[[0, -1]]
            )
        if until is not None:  # the switch is thrown just before the first frame
            keys = Keys(np.r_[-1, keys.frames], np.r_[[[until]], keys.values], np.r_[[[0]], keys.slopes])
        for component, index in enumerate(indices):
            tables[path, index] = group, curves.component_table(keys, component, start)
    return tables


def _takes(
    armature: bpy.types.Object, rig: Rig, motions: list[Motion], solved: Sequence[dict[Control, Floats]] = ()
) -> list[Take]:
    """Give all takes the same channels, or flipping to one would leave behind what another had moved."""
    takes = [
        motion_channels(armature, rig, motion.poses, bases) for motion, bases in zip_longest(motions, solved)
    ]
    still = {channel.path: channel._replace(values=channel.values[:1]) for take in takes for channel in take}
    return [Take(list((still | {channel.path: channel for channel in take}).values())) for take in takes]
