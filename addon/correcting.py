"""Carry out a Correct: play the animation, scan it, mend it, and key the changes."""

import time
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.geometry.rigid import inverted
from ..planning_core.geometry.rotations import norm, transform
from ..planning_core.geometry.world import World
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Progress, Steps
from ..planning_core.retouching.clip import Clip
from ..planning_core.retouching.mending import BUILD, Mended, Mender
from ..planning_core.retouching.scan import Collision, Scanner
from . import collisions, overlay
from .baking.bake import must_blend
from .baking.channels import playing_strips
from .baking.keys import Patching
from .baking.patch import patch_object, patch_output, patch_rig
from .checkup import size_warnings
from .frames import outside_tweak_mode, visiting
from .lookup import find_character, find_movable
from .obstacles import read_world
from .reading import read_humanoid
from .recording import Recorder
from .request import MOST_FRAMES, Request
from .result import Result, numbered_phases
from .rig import Rig, read_rig, unchanged
from .scene import is_part_of
from .slicing import READING, in_steps
from .timeline import Timeline, held_objects, read_timeline


def correct(request: Request) -> Steps[Result]:
    """Closing the generator early changes nothing.

    Raises:
        PlanningError: There are collisions, and none can be mended. They are listed all the same.
    """
    began, scene, options, values = time.perf_counter(), bpy.context.scene, request.options, request.values
    first = scene.frame_start if options.start_frame is None else options.start_frame
    last = scene.frame_end if values["end_frame"] is None else values["end_frame"]
    if not 2 <= last - first <= MOST_FRAMES:
        raise InputError(
            f"Frames {first} to {last} cannot be corrected. Choose a range of 3 to {MOST_FRAMES} frames."
        )
    open_ends = first <= scene.frame_start, last >= scene.frame_end
    yield READING
    rig, (clip, stage, _) = yield from _read(request, first, last)
    overlay.forget_outcome()
    overlay.show_character(rig)
    yield Progress("Scanning", 0.2)
    scanner, hits = Scanner(clip, stage, values["self_collisions"]), []
    for some in scanner.hits(clip):
        hits += some
        yield Progress("Scanning", 0.25)
    outcome = Mended(clip, scanner.gather(clip, hits), [])
    if values["mend"]:
        outcome = yield from Mender(scanner, np.random.default_rng(options.seed), open_ends).mend(
            clip, outcome.collisions
        )
    listed = tuple(_entry(each, rig, first, clip.rate, values["mend"]) for each in outcome.collisions)
    left = [each for each in listed if each["reason"]]
    warnings = [
        *size_warnings(rig),
        *(f"{collisions.describe(each)} is left. {each['reason']}" for each in left[:3]),
    ]
    faults = [each for each in left if each["reason"] != BUILD]
    if faults and not outcome.windows:
        collisions.show(rig.name, listed)
        first_fault, more = faults[0], len(faults) - 1
        verdict = f"cannot be mended, nor can {more} more" if more else "cannot be mended"
        error = PlanningError(
            f"{collisions.describe(first_fault)} {verdict}. {first_fault['reason']}",
            "mend",
            None if first_fault["own_body"] else first_fault["obstacle"],
            first_fault["point"],
        )
        error.collisions = listed
        raise error

    names = [rig.name]
    if outcome.windows:
        yield Progress("Writing keys", 0.95)
        keyings = _write(request, rig, clip, outcome.clip, first)
        names = [each.obj.name for each in keyings]
        if any(each.output != options.output for each in keyings):
            warnings.append(
                "The changes are in NLA strips, since the animation is more than one plain action."
            )
    action, *others = (_playing_action(bpy.context.scene.objects[name]) for name in names)
    collisions.show(rig.name, listed)
    if values["markers"]:
        collisions.mark(bpy.context.scene, rig.name, listed)
    windows = [(str(limb), begin // clip.rate, end // clip.rate) for limb, begin, end in outcome.windows]
    return Result(
        action=action,
        frames=(first, last),
        phases=numbered_phases(sorted(windows, key=lambda window: window[1]), first),
        palms={},
        takes=(action,) if action else (),
        collisions=listed,
        others=dict(zip(names[1:], others, strict=True)),
        warnings=tuple(warnings),
        seconds=time.perf_counter() - began,
    )


def _read(request: Request, first: int, last: int) -> Steps[tuple[Rig, Timeline]]:
    rig, world, recorder = yield from in_steps(lambda: _read_start(request, first))
    fps = bpy.context.scene.render.fps / bpy.context.scene.render.fps_base
    return rig, (yield from read_timeline(recorder, rig, world, first, last, fps, np.zeros((0, 3))))


def _read_start(request: Request, first: int) -> tuple[Rig, World, Recorder]:
    scene, options = bpy.context.scene, request.options
    armature = find_character(scene, request.character)
    with outside_tweak_mode(armature), visiting(scene, armature, first, as_keyed=True):
        if request.values["mend"] and options.output == "insert":
            must_blend(armature, options, first)
        rig, held = read_unladen(armature)
        world = read_world(
            armature, bpy.context.evaluated_depsgraph_get(), rig.to_plan, options.include, options.exclude
        )
        return rig, world, Recorder(rig, options, first, (), held)


def read_unladen(armature: bpy.types.Object) -> tuple[Rig, dict[str, int]]:
    """Read a humanoid without what is in its hands, and name that."""
    rig = read_humanoid(armature, "be corrected")
    if held := held_objects(armature, rig):
        dropped = np.flatnonzero(np.isin(rig.body.carriers, list(held.values()))).tolist()
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get(), dropped=dropped)
    return rig, held


def _playing_action(obj: bpy.types.Object) -> Any:
    """Return the active action, or else that of the topmost strip, or None."""
    users = [*playing_strips(obj), obj.animation_data] if obj.animation_data else []
    return next((each.action for each in reversed(users) if each.action), None)


def _entry(collision: Collision, rig: Rig, start: int, rate: int, was_tried: bool) -> dict[str, Any]:
    return {
        "limb": str(collision.limb),
        "part": collision.part.strip('"'),
        "obstacle": collision.obstacle,
        "own_body": collision.is_own,
        "frames": (start + collision.first // rate, start - (-collision.last // rate)),
        "frame": start + round(collision.worst / rate, 2),
        "depth": round(collision.depth, 4),
        "point": tuple(transform(np.linalg.inv(rig.to_plan), collision.point).tolist()),
        "mended": was_tried and not collision.reason,
        "reason": collision.reason,
    }


def _write(request: Request, rig: Rig, before: Clip, after: Clip, first: int) -> list[Patching]:
    """Key the character, and the objects that are keyed to go with its hands. All of them, or none."""
    scene, frames, options = bpy.context.scene, slice(None, None, before.rate), request.options
    motion = Motion(before.fps, after.poses[frames], (), (), {}, 0, original=before.poses[frames])

    def patching(obj: bpy.types.Object) -> Patching:
        named = obj.animation_data.action if obj.animation_data and obj.animation_data.action else obj
        name = f"{named.name.removesuffix(' Corrected')} Corrected"
        return Patching(scene, obj, patch_output(obj, options.output), first, name)

    with outside_tweak_mode(scene.objects.get(rig.name), stay_out=True), ExitStack() as rollback:
        keyings = [patching(unchanged(rig, first, as_keyed=True))]
        patch_rig(keyings[0], rig, motion, options.keys, rollback)
        carried = _carried(before, after)
        objects = [find_movable(scene, name, [keyings[0].obj]) for name in carried]
        for obj in objects:
            if not any(is_part_of(obj.parent, other) for other in objects):
                moves, size = carried[obj.name]
                keyings.append(patching(obj))
                patch_object(keyings[-1], rig, moves[frames], size, options.keys, rollback)
        rollback.pop_all()
        for keying in keyings:
            keying.finish()
    return keyings


def _carried(before: Clip, after: Clip) -> dict[str, tuple[Floats, float]]:
    """Return the (T, 4, 4) moves, and the size, of each object that is keyed to go with a changed hand."""
    carried = dict[str, tuple[Floats, float]]()
    for load in (each for each in before.loads if not each.follows):
        moves = after.placements(load) @ inverted(before.placements(load))
        is_moved = load.held & (after.poses.rotations != before.poses.rotations)[:, load.joint].any((1, 2))
        if is_moved.any() and np.abs(moves[is_moved] - np.eye(4)).max() > 1e-3:
            size = float(norm(load.prop.triangles).max())
            carried.setdefault(load.prop.name, (np.tile(np.eye(4), (len(moves), 1, 1)), size))[0][
                is_moved
            ] = moves[is_moved]
    return carried
