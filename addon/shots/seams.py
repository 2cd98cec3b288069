"""Read how two tasks of a character meet as Blender plays them, and key what joins them."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.body import Body
from ...planning_core.body.skeleton import Pose
from ...planning_core.errors import InputError, PlanningError
from ...planning_core.geometry.rotations import norm, transform, wrapped, yaw_of
from ...planning_core.geometry.world import World
from ...planning_core.motion.motion import Motion, Phase
from ...planning_core.navigation.ground import Passer
from ...planning_core.progress import Progress, Steps
from ...planning_core.shots import joining
from ...planning_core.shots.avoiding import Way
from ...planning_core.shots.bridging import bridge
from ...planning_core.shots.postures import Poser
from ...planning_core.shots.standing import idling, turn_to
from ..baking.channels import held_channels
from ..baking.playback import play, sampled
from ..crowds.records import all_points
from ..frames import excursion, visiting
from ..meshes import fetch
from ..obstacles import read_world
from ..rig import Rig, read_rig
from ..scene import holding_bone
from ..slicing import in_steps
from ..traffic import read_traffic
from . import signatures, tracks
from .cues import Cue
from .records import Record
from .tracks import silenced
from .writing import write_motion, write_still

_ON_FOOT = ("walk", "jog", "carry", "wait", "duck", "look", "lead in", "return")
# In seconds, and an adult's metres.
_CLEAR_OF_A_CONTACT, _INTO_ANYTHING, _AFTER_A_GRIP = 0.15, 0.25, 0.45
_SAME_POSE, _A_STEP_AWAY, _ROUND_THE_BONES = 0.003, 0.3, 0.14
_FRAMES_AT_ONCE = 64
JOINING = Progress("Joining", 0.95)


def _label(phase: str) -> str:
    return phase.rstrip(" 0123456789")


def free_head(record: Record, fps: float) -> int:
    """Return how many of a task's first frames may be changed, since no hand has to be anywhere yet."""
    end = record.last
    for label, (first, last) in record.phases.items():
        if _label(label) not in _ON_FOOT:
            is_reach = _label(label) == "reach"
            end = last - round(_CLEAR_OF_A_CONTACT * fps) if is_reach else first + round(_INTO_ANYTHING * fps)
            break
    grips = [each["frames"][0] for each in record.grips if each["frames"][0] > record.first]
    return max(min([end, *(each - round(_CLEAR_OF_A_CONTACT * fps) for each in grips)]) - record.first, 0)


def free_tail(record: Record, fps: float) -> int:
    """Likewise for its last frames."""
    begin, (label, (first, _)) = record.first, list(record.phases.items())[-1]
    if _label(label) not in _ON_FOOT and not record.grips:
        return 0
    if not record.grips:
        for label, (first, _) in reversed(record.phases.items()):
            if _label(label) not in _ON_FOOT:
                break
            begin = first
    changes = [
        frame for each in record.grips for frame in each["frames"] if record.first < frame < record.last
    ]
    return max(record.last - max([begin, *(each + round(_AFTER_A_GRIP * fps) for each in changes)]), 0)


def read_figure(name: str, frame: int) -> Steps[Rig | None]:
    """Return None for a rig that does not walk, such as a robot arm."""

    def read() -> Rig | None:
        scene = bpy.context.scene
        with visiting(scene, scene.objects[name], frame, as_keyed=True), suppress(InputError):
            return read_rig(scene.objects[name], bpy.context.evaluated_depsgraph_get(), on_legs=True)
        return None

    return in_steps(read, JOINING)


def played(rig: Rig, first: int, last: int) -> Steps[Pose]:
    scene, parts = bpy.context.scene, []
    for frame in range(first, last + 1, _FRAMES_AT_ONCE):
        yield JOINING
        with excursion(scene, None):
            frames = np.arange(frame, min(frame + _FRAMES_AT_ONCE, last + 1))
            parts.append(play(scene, scene.objects[rig.name], rig, frames))
    yield JOINING
    return rig.poses_from(np.concatenate(parts))


def still_world(rig: Rig, cue: Cue, frame: int, left_out: list[str]) -> Steps[World]:
    def read() -> World:
        scene, options = bpy.context.scene, cue.request.options
        armature, movers = scene.objects[rig.name], [scene.objects[name] for name in left_out]
        with visiting(scene, armature, frame, as_keyed=True):
            depsgraph = bpy.context.evaluated_depsgraph_get()
            return read_world(armature, depsgraph, rig.to_plan, options.include, options.exclude, movers)

    return in_steps(read, JOINING)


def trace(cue: Cue) -> tuple[list[list[float]], list[float]]:
    """Return boxes in the world round a planned task's way, and one round what it handles as it ends."""
    scene, (first, last) = bpy.context.scene, cue.frames
    armature, step = scene.objects[cue.item.character], max(round(scene.render.fps / 4), 1)
    thing: Any = scene.objects.get(cue.item.thing or "")
    box = []
    rows = [row for row, bone in enumerate(armature.pose.bones) if bone.bone.use_deform] or slice(None)

    def look(depsgraph: bpy.types.Depsgraph) -> Floats:
        shown: Any = armature.evaluated_get(depsgraph)
        ends = np.stack([fetch(shown.pose.bones, end, 3, np.float32) for end in ("head", "tail")], axis=1)
        return transform(np.array(shown.matrix_world), ends[rows].reshape(-1, 3).astype(float))

    with excursion(scene, None):
        points = sampled(scene, armature, np.r_[first:last:step, last], look)
        if thing and not any(holding_bone(thing, scene.objects[each]) for each in cue.request.characters):
            box = signatures.box_round(signatures.corners(thing, thing.matrix_world))
    margin = _ROUND_THE_BONES * float(np.ptp(points[0], axis=0).max()) / 1.8
    return [signatures.box_round(np.array(pair), margin) for pair in pairwise(points)], box


class Seam:
    """A planned task among what moves, after the one before it. Holds no Blender data.

    Attributes:
        ready: The frame from which the task could start without overlapping anything.
        most: The frames by which it may start sooner.
    """

    def __init__(self, cue: Cue, previous: Cue | None, ready: int, most: int) -> None:
        self._cue, self._previous, self.ready, self.most = cue, previous, ready, most
        scene = bpy.context.scene
        self._fps = scene.render.fps / scene.render.fps_base
        self._passers: list[Passer] = []
        self._joiner: joining.Joiner | None = None
        self._rig: Rig | None = None
        self._way: Way | None = None

    def read(self, horizon: int) -> Steps[None]:
        """What moves is followed up to a frame. The task's join must not be playing."""
        yield JOINING
        cue, previous, scene, record = self._cue, self._previous, bpy.context.scene, self._cue.record
        assert record
        with silenced(tracks.layers(cue.entry)):
            self._rig = rig = yield from read_figure(cue.item.character, self.ready)
        if rig is None or record.in_passing:
            return
        (first, last), longest = cue.frames, round(joining.LONGEST * self._fps)
        self.most = min(self.most, longest, last - first) if previous and isinstance(rig.body, Body) else 0
        self._since = self.ready - self.most
        taken = {*cue.item.takes, *(previous.item.takes if self.most and previous else ())} - {rig.name}
        left_out = sorted(taken) + [each.name for each in all_points(scene)]
        seconds = (max(horizon, self.ready + last - first) - self._since) / self._fps
        world = yield from still_world(rig, cue, self._since, left_out)
        yield JOINING
        self._world, self._passers = yield from read_traffic(
            rig, left_out, cue.request.options, world, self._since, seconds, self._fps
        )
        free = min(free_head(record, self._fps), longest, last - first)
        if self._passers or self.most:
            own = yield from played(rig, first, last if self._passers else first + free)
            self._way = Way(rig.body, own, self._fps)
        if self.most and free:
            assert previous
            with silenced(tracks.layers(cue.entry)):
                tail = yield from played(rig, max(self.ready - longest, previous.frames[0]), self.ready)
            poser = Poser(rig.body, rig.pose, self._fps)
            if joining.distance(poser, tail[-1], own[0]) < _SAME_POSE:
                self._joiner = joining.Joiner(poser, self._world, tail, own[: free + 1])

    def blocker(self, lead: int) -> str:
        """Name what the character runs into if it starts so many frames before it is ready."""
        found = self._way.blocker(self._passers, self.most - lead) if self._way else None
        return found.name if found else ""

    def overlaps(self, lead: int | None = None) -> list[joining.Overlap]:
        """Return the overlaps worth trying, the best first. A `lead` is the only one that will do."""
        if self._joiner is None or lead == 0:
            return []
        overlaps = list(self._joiner.overlaps(self.most))
        if lead is None:
            return overlaps
        styles = [each.style for each in overlaps if abs(each.frames - lead) <= 2]
        return [joining.Overlap(lead, each) for each in dict.fromkeys([*styles, "plain"])]

    def join(self, overlap: joining.Overlap) -> Steps[Motion | None]:
        """Return the motion for one of the `overlaps`, if that is sound."""
        assert self._joiner
        yield JOINING
        return self._joiner.motion(overlap)

    def best_lead(self) -> Steps[int]:
        """Return the frames by which the best sound join overlaps, or 0 if there is none."""
        for overlap in self.overlaps():
            if (yield from self.join(overlap)):
                return overlap.frames
        return 0

    def write(self, lead: int, motion: Motion) -> Steps[bool]:
        """Key a join, in the last step. Returns False if the rig does not play it as planned."""
        yield JOINING
        cue, rig, scene, start = self._cue, self._rig, bpy.context.scene, self.ready - lead
        assert rig
        assert self._previous
        with silenced(tracks.layers(cue.entry)):
            # What is in a hand has keys of its own in the tasks that handle it, and must go with the hand.
            things = {scene.objects[each.item.thing] for each in (self._previous, cue) if each.item.thing}
            with visiting(scene, None, self.ready, as_keyed=True):
                held = {
                    each: held_channels(each, ())
                    for each in things
                    if holding_bone(each, scene.objects[rig.name])
                }
            try:
                added = yield from write_motion(rig, self._world, motion, start, cue.request.options.keys)
            except (InputError, PlanningError):
                return False
            for thing, channels in held.items():
                added += write_still(thing, channels, start, start + len(motion) - 1) if channels else []
        tracks.claim(cue.entry, "join", added, f"Into {cue.item.name}"[:63])
        return True


def lead_to_locked(cue: Cue, ready: int, soonest: int) -> Steps[int]:
    """Key a way from how a character stands to how its locked task begins.

    Returns its last frame, which is not before the `soonest`, or `ready` if the two poses are the same.
    """
    scene, first = bpy.context.scene, cue.frames[0]
    fps = scene.render.fps / scene.render.fps_base
    with silenced(tracks.layers(cue.entry)):
        rig = yield from read_figure(cue.item.character, ready)
    if rig is None or not isinstance(rig.body, Body):
        return ready
    wanted, poser = (yield from played(rig, first, first))[0], Poser(rig.body, rig.pose, fps)
    if joining.distance(poser, rig.pose, wanted) < _SAME_POSE:
        return ready
    with silenced(tracks.layers(cue.entry)):
        world = yield from still_world(rig, cue, ready, [])
    (here, yaw), (there, heading) = (_stand(poser, each) for each in (rig.pose, wanted))
    walk, pose = None, rig.pose
    if norm(there - here) > _A_STEP_AWAY * rig.body.scale or abs(wrapped(heading - yaw)) > 0.6:
        walk = yield from turn_to(rig.body, world, pose, there, heading, fps)
        pose = walk.poses[-1]
    poses = bridge(poser, pose, wanted)
    if fault := poser.fault(world, poses):
        raise PlanningError(
            f"It is locked, and on the way into its first pose the {rig.body.parts[fault.joint]} hits "
            f'"{fault.obstacle}". Unlock it, or let the task before it end nearer.',
            "verify",
            fault.obstacle,
        )
    motion = poser.motion(poses)
    motion = (
        replace(walk.then(motion), phases=(Phase("join", 0, len(walk) + len(motion) - 2),))
        if walk
        else motion
    )
    yield JOINING
    with silenced(tracks.layers(cue.entry)):
        added = yield from write_motion(rig, world, motion, ready, cue.request.options.keys)
    last = max(ready + len(motion) - 1, soonest)
    for layer in added:
        layer.strip.use_sync_length, layer.strip.action_frame_end = False, last
    tracks.claim(cue.entry, "join", added, f"Into {cue.item.name}"[:63])
    return last


def _stand(poser: Poser, pose: Pose) -> tuple[Floats, float]:
    """Return the point between the ankles, and the angle from +X at which the hips face."""
    ankles, hips = (
        pose.positions[[getattr(leg, role) for leg in poser.puppet.legs]] for role in ("end", "upper")
    )
    return ankles.mean(0), float(yaw_of(hips[0] - hips[1]) - np.pi / 2)


def write_idle(cue: Cue, name: str, first: int, last: int, mark: str) -> Steps[None]:
    """Keep a character alive between two frames after a task. Where that cannot be, it stands still."""
    scene, rig = bpy.context.scene, (yield from read_figure(name, first))
    if rig and isinstance(rig.body, Body):
        yield JOINING
        with suppress(InputError, PlanningError):
            poser = Poser(rig.body, rig.pose, scene.render.fps / scene.render.fps_base)
            world = yield from still_world(rig, cue, first, [])
            yield JOINING
            poses = idling(poser, world, rig.pose.repeated(last - first + 1), first % 2**31)
            yield JOINING
            motion = poser.motion(poses, Phase("wait", 0, last - first))
            added = yield from write_motion(rig, world, motion, first, cue.request.options.keys)
            tracks.claim(cue.entry, "idle", added, "Idle", mark=mark)
