"""Turn a recording of the scene into what planners take: a Clip on a Stage."""

from collections.abc import Collection
from typing import NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats, Mask
from ..planning_core.body.skeleton import Pose
from ..planning_core.geometry.rigid import all_placed, inverted, unscaled
from ..planning_core.geometry.rotations import norm, transform
from ..planning_core.geometry.stage import ChangingMover, Mover, RigidMover, Stage, Track
from ..planning_core.geometry.world import Obstacle, World
from ..planning_core.manipulation.prop import Prop
from ..planning_core.motion.motion import runs
from ..planning_core.progress import Steps
from ..planning_core.retouching.clip import Clip, Load, joint_frames, load_of, samples_per_frame
from .cargo import hand_joint, holder
from .meshes import Memo
from .recording import NOTHING, Record, Recorder
from .rig import Rig
from .scene import is_part_of, is_skinned_to, rendered_objects

# In an adult's metres.
_STILL, _FAST, _ASTRAY, _IN_THE_HAND = 1e-5, 0.06, 0.003, 0.002
_HALVINGS = 4  # of the time between two samples, where something moves too wildly for them
_worlds: Memo[World] = Memo(1)


class Timeline(NamedTuple):
    """Holds no Blender data."""

    clip: Clip
    stage: Stage
    tracks: dict[str, Track]  # of the objects that move


def held_objects(armature: bpy.types.Object, rig: Rig) -> dict[str, int]:
    """Return the rendered objects that are in the character's hands now, with their joints."""
    objects = dict.fromkeys(rendered_objects(bpy.context.evaluated_depsgraph_get()))
    carried = (
        obj
        for obj in objects
        if obj != armature and is_part_of(obj, armature) and not is_skinned_to(obj, armature)
    )
    return {obj.name: joint for obj in carried if (joint := holder(obj, armature, rig)) is not None}


def read_timeline(
    recorder: Recorder,
    rig: Rig,
    world: World,
    first: int,
    last: int,
    fps: float,
    places: Floats,
    apart: Collection[str] = (),
) -> Steps[Timeline]:
    """Play some frames. The World is the scene on the first, and the objects `apart` are left out."""
    rate = samples_per_frame(fps)
    frames = first + np.arange(rate * (last - first) + 1) / rate
    yield from recorder.record(frames, places)
    records = {
        name: each
        for name, each in recorder.records.items()
        if has_changed(each, rig.body.scale) or each.bones
    }
    yield from _refine(
        recorder, [each for each in records.values() if not each.deforms], frames, places, rig.body.scale
    )
    poses = rig.poses_from(np.array([recorder.joints[frame] for frame in frames.tolist()]))
    tracks = {name: _track(record, first, fps, rig.body.scale) for name, record in records.items()}
    movers, loads, times = list[Mover](), list[Load](), (frames - first) / fps
    for name, record in records.items():
        if name in apart or all(mesh is NOTHING for mesh in record.meshes.values()):
            continue
        if record.deforms or _is_resized(record):
            movers.append(ChangingMover(name, times, _meshes(record, frames)))
            continue
        ((frame, (points, triangles)),) = record.meshes.items()
        local, track = all_placed(inverted(unscaled(record.matrices[frame])), points)[triangles], tracks[name]
        present = np.array([record.shown[each] for each in frames.tolist()])
        own = _loads(
            name,
            local,
            track.at(times),
            present,
            [record.bones.get(each, "") for each in frames.tolist()],
            rig,
            poses,
            fps,
        )
        if (
            present := present & ~np.any([np.zeros_like(present), *(each.held for each in own)], axis=0)
        ).any():
            rows = np.searchsorted(times, track.times + 1e-9, "right") - 1
            movers.append(RigidMover(name, World([Obstacle(name, local)]), track, present[rows]))
        loads += own
    still = yield from without(world, records)
    return Timeline(Clip(rig.body, poses, fps, tuple(loads)), Stage(still, movers), tracks)


def without(world: World, names: Collection[str], instead: Collection[Obstacle] = ()) -> Steps[World]:
    kept = [each for each in world.obstacles if each.name not in names]
    if len(kept) == len(world.obstacles):
        return world
    kept += instead
    key = [*(each.name for each in kept), *(each.triangles for each in kept)]
    return (yield from _worlds.steps(key, lambda: World.in_steps(kept)))


def has_changed(record: Record, scale: float) -> bool:
    shapes = {id(points) for points, _ in record.meshes.values()}
    moves = np.ptp(list(record.matrices.values()), axis=0).max() > _STILL * scale
    return bool(moves) or len(shapes) > 1 or len(set(record.shown.values())) > 1


def _is_resized(record: Record) -> bool:
    matrices = np.array([each for frame, each in record.matrices.items() if record.shown[frame]])
    stretches = (inverted(unscaled(matrices)) @ matrices)[:, :3, :3]
    return bool(np.ptp(stretches, axis=0).max() > 1e-3 * np.abs(stretches).max())


def _meshes(record: Record, frames: Floats) -> list[tuple[Floats, Floats]]:
    if record.deforms:
        return [record.meshes.get(frame, NOTHING) for frame in frames.tolist()]
    ((seen, (points, triangles)),) = record.meshes.items()
    back = np.linalg.inv(record.matrices[seen])
    return [
        (transform(record.matrices[frame] @ back, points), triangles) if record.shown[frame] else NOTHING
        for frame in frames.tolist()
    ]


def _refine(
    recorder: Recorder, records: list[Record], frames: Floats, places: Floats, scale: float
) -> Steps[None]:
    """Look between the samples wherever a fast object does not go straight from one to the next."""
    records = [each for each in records if not any(each.bones.values())]
    is_fast = [norm(np.diff(each.corners(frames), axis=0)).max(1) > _FAST * scale for each in records]
    starts, width = (
        frames[:-1][np.any([np.zeros(len(frames) - 1, bool), *is_fast], axis=0)],
        frames[1] - frames[0],
    )
    ends = frames[np.searchsorted(frames, starts) + 1]
    for _ in range(_HALVINGS):
        if not len(starts):
            return
        middles = starts + (width := width / 2)
        yield from recorder.record(middles, places, whole=False)
        bends = [
            norm(each.corners(middles) - (each.corners(starts) + each.corners(ends)) / 2).max(1)
            for each in records
        ]
        wild = np.max(bends, axis=0) > 3 * _ASTRAY * scale
        starts, ends = np.r_[starts[wild], middles[wild]], np.r_[middles[wild], ends[wild]]


def _track(record: Record, first: int, fps: float, scale: float) -> Track:
    frames = np.array(sorted(record.matrices))
    placements = unscaled(np.array([record.matrices[frame] for frame in frames.tolist()]))
    placements[np.linalg.det(placements) < 0.5, :3, :3] = np.eye(3)  # where it is scaled to nothing
    # What is keyed to jump does not pass through all that lies between.
    speeds = np.r_[0, norm(np.diff(placements[:, :3, 3], axis=0)) / np.diff(frames), 0]
    leaps = speeds[1:-1] * np.diff(frames) > _FAST * scale
    jumps = np.flatnonzero(
        leaps & (speeds[1:-1] > 8 * np.maximum(speeds[:-2], speeds[2:])) & (np.diff(frames) < 0.1)
    )
    frames = np.insert(frames, jumps + 1, frames[jumps + 1] - 1e-7)
    return Track((frames - first) / fps, np.insert(placements, jumps + 1, placements[jumps], axis=0))


def _loads(
    name: str,
    triangles: Floats,
    placements: Floats,
    shown: Mask,
    bones: list[str],
    rig: Rig,
    poses: Pose,
    fps: float,
) -> list[Load]:
    """Find when an object is in a hand: tied to it, or keyed to go with it."""
    armature, body = bpy.context.scene.objects[rig.name], rig.body
    joints = {bone: hand_joint(bone, armature, rig) for bone in set(bones) - {""}}
    holds = [
        (joint, shown & (np.array(bones) == bone), True)
        for bone, joint in joints.items()
        if joint is not None
    ]
    free, size = shown & (np.array(bones) == ""), float(norm(triangles).max())
    for side, arm in enumerate(body.anatomy.arms):
        grips = inverted(joint_frames(poses, arm.end)) @ placements
        slips = np.abs(np.diff(grips, axis=0))[:, :3] @ [size, size, size, 1]
        is_near = norm(body.palm(poses, side) - placements[:, :3, 3]) < size + 0.1 * body.scale
        for begin, end in runs(free[:-1] & is_near[:-1] & (slips.max(1) < _IN_THE_HAND * body.scale)):
            if (
                np.ptp(placements[begin : end + 2, :3, 3], axis=0).max() > 0.1 * body.scale
                and end - begin > 0.3 * fps
            ):
                held = np.isin(np.arange(len(shown)), np.arange(begin, end + 2))
                holds.append((arm.end, held, False))
    prop = Prop(name, triangles, placements[0]) if holds else None
    return [load_of(prop, poses, joint, placements, held, follows) for joint, held, follows in holds if prop]
