"""Key a rig's motion: as few keys as play it right."""

from contextlib import ExitStack
from dataclasses import dataclass

import bpy
import numpy as np

from ...planning_core.errors import InputError
from ...planning_core.geometry.world import World
from ...planning_core.motion.keyframing import Keys, fit_keys, thin_keys
from ...planning_core.motion.motion import Motion
from ..frames import excursion, visiting
from ..options import Options
from ..rig import Rig
from . import curves
from .blending import blended, is_animated_after
from .channels import Channel, chain_solvers, is_layered, motion_channels
from .keys import Keying, Tables
from .playback import playback_fault

# Fits to try until the playback is right, as a share of the tolerance and the most keys per frame.
_FITS = {"sparse": ((1.0, 0.25), (0.7, 1.0), (0.2, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}
# A motion that travels or holds something has too many frames to try them all,
# and keeps its contacts only if fitted closely.
_TRAVELLING_FITS = {"sparse": ((0.3, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}
_BALLISTIC = ("flight", "jump")  # labels of phases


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


@dataclass
class Bake:
    keying: Keying
    rig: Rig
    world: World
    options: Options
    under_way: bool = False  # whether the motion may begin and end at speed

    def write(self, motions: list[Motion], rollback: ExitStack) -> None:
        """Key each motion as an action, and leave the first one playing.

        Raises:
            InputError, PlanningError: Blender does not play the keys as planned.
        """
        scene, armature, start = self.keying.scene, self.keying.obj, self.keying.start
        self._blends = must_blend(armature, self.options, start) and not any(
            each.keeps_contacts for each in motions
        )
        self.keying.hands_back = self._blends
        with visiting(scene, armature, start):
            takes = _completed([motion_channels(armature, self.rig, motion.poses) for motion in motions])
        for solver in chain_solvers(armature, self.rig):
            rollback.callback(setattr, solver, "influence", solver.influence)
        with self.keying.session(rollback):
            for motion, channels in zip(motions, takes, strict=True):
                self._write_one(motion, channels, rollback)

    def _write_one(self, motion: Motion, channels: list[Channel], rollback: ExitStack) -> None:
        scene, armature, start = self.keying.scene, self.keying.obj, self.keying.start
        lead, length, fault = 0, len(motion), None
        if self._blends:
            with excursion(scene, armature):
                channels, lead = blended(scene, armature, channels, motion, start)
            length = len(channels[0].values)
        for looseness, rate in (_TRAVELLING_FITS if motion.keeps_contacts else _FITS)[self.options.keys]:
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


def _completed(takes: list[list[Channel]]) -> list[list[Channel]]:
    """Give all takes the same channels, or flipping to one would leave behind what another had moved."""
    still = {channel.path: channel._replace(values=channel.values[:1]) for take in takes for channel in take}
    return [list((still | {channel.path: channel for channel in take}).values()) for take in takes]
