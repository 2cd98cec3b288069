"""Carry out a Correct: play the animation, scan it, mend it, and key the changes."""

import time
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ..planning_core.body.body import Body
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.geometry.rotations import transform
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Progress, Steps
from ..planning_core.retouching.mending import Mended, Mender
from ..planning_core.retouching.scan import Collision, Scanner
from . import collisions, overlay
from .baking.bake import must_blend
from .baking.keys import Patching
from .baking.patch import Patch, patch_output
from .checkup import size_warnings
from .frames import outside_tweak_mode, visiting
from .obstacles import read_world
from .recording import Recorder
from .request import MOST_FRAMES, Request, find_character
from .result import Result
from .rig import Rig, read_rig, unchanged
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
    yield Progress("Reading the scene", 0.0)
    rig, (clip, stage, _) = yield from _read(request, first, last)
    overlay.forget_outcome()
    overlay.show_character(rig)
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
    if left and not outcome.windows:
        collisions.show(rig.name, listed)
        more = f" Nor can {len(left) - 1} more." * (len(left) > 1)
        blocker = None if left[0]["own_body"] else left[0]["obstacle"]
        error = PlanningError(
            f"{collisions.describe(left[0])}, and that cannot be mended. {left[0]['reason']}{more}",
            "mend",
            blocker,
            left[0]["point"],
        )
        error.collisions = listed
        raise error

    if outcome.windows:
        yield Progress("Writing keys", 0.95)
        poses, original = outcome.clip.poses[:: clip.rate], clip.poses[:: clip.rate]
        action = _write(
            request, rig, Motion(clip.fps, poses, (), (), {}, 0, original=original), first, warnings
        )
    else:
        animation = find_character(bpy.context.scene, rig.name).animation_data
        action = animation.action if animation else None
    collisions.show(rig.name, listed)
    if values["markers"]:
        collisions.mark(bpy.context.scene, rig.name, listed)
    phases = dict[str, tuple[int, int]]()
    for limb, begin, end in sorted(outcome.windows, key=lambda window: window[1]):
        count = sum(label.startswith(str(limb)) for label in phases)
        phases[f"{limb} {count + 1}" if count else str(limb)] = (
            first + begin // clip.rate,
            first + end // clip.rate,
        )
    return Result(
        action=action,
        frames=(first, last),
        phases=phases,
        palms={},
        takes=(action,) if action else (),
        collisions=listed,
        warnings=tuple(warnings),
        seconds=time.perf_counter() - began,
    )


def _read(request: Request, first: int, last: int) -> Steps[tuple[Rig, Timeline]]:
    scene, options = bpy.context.scene, request.options
    armature = find_character(scene, request.character)
    with outside_tweak_mode(armature), visiting(scene, armature, first, as_keyed=True):
        if request.values["mend"] and options.output == "insert":
            must_blend(armature, options, first)
        rig, held = read_unladen(armature)
        world = read_world(
            armature, bpy.context.evaluated_depsgraph_get(), rig.to_plan, options.include, options.exclude
        )
        recorder = Recorder(rig, options, (), held)
    fps = scene.render.fps / scene.render.fps_base
    return rig, (yield from read_timeline(recorder, rig, world, first, last, fps, np.zeros((0, 3))))


def read_unladen(armature: bpy.types.Object) -> tuple[Rig, dict[str, int]]:
    """Read a humanoid without what is in its hands, and name that."""
    try:
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get())
    except InputError as error:
        raise InputError(str(error).partition(" For any other creature")[0]) from None
    if not isinstance(rig.body, Body):
        raise InputError(f'"{armature.name}" is no humanoid, and only those can be corrected.')
    if held := held_objects(armature, rig):
        dropped = np.flatnonzero(np.isin(rig.body.carriers, list(held.values()))).tolist()
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get(), dropped=dropped)
    return rig, held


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


def _write(request: Request, rig: Rig, motion: Motion, first: int, warnings: list[str]) -> bpy.types.Action:
    scene = bpy.context.scene
    with outside_tweak_mode(scene.objects.get(rig.name), stay_out=True):
        armature = unchanged(rig, first, as_keyed=True)
        output, previous = (
            patch_output(armature, request.options.output),
            armature.animation_data and armature.animation_data.action,
        )
        if output != request.options.output:
            warnings.append(
                "The changes are in NLA strips, since the animation is more than one plain action."
            )
        keying = Patching(scene, armature, output, first, f"{(previous or armature).name} Corrected")
        with ExitStack() as rollback:
            Patch(keying, rig, request.options.keys).write(motion, rollback)
            rollback.pop_all()
        return keying.finish()[0]
