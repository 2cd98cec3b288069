"""Read, plan, write: the one path that every way in takes."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from ..planning_core.body.vocabulary import SIDES
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.geometry.rigid import placed
from ..planning_core.geometry.rotations import transform
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Progress, Steps
from . import concurrency, experience, overlay, takes
from .baking.bake import Bake, Take, must_blend, rehearse
from .baking.blending import is_animated_after
from .baking.keys import Keying, Patching
from .baking.patch import patch_output, patch_rig
from .baking.props import PropBake
from .checkup import ending_warnings, frozen_warnings
from .correcting import correct
from .frames import outside_tweak_mode, visiting
from .lookup import find_character
from .planners import PLANNERS, Planner, differ
from .reading import Reading
from .request import LAST_FRAME, MOST_FRAMES, Request
from .result import Result, numbered_phases
from .rig import Rig, unchanged
from .scene import world_matrix
from .slicing import READING, in_steps


def carry_out(request: Request, planner: Planner | None = None) -> Steps[Result]:
    """Plan a request in the context's scene and key it. Closing the generator early changes nothing.

    No Blender data is held across a yield, since the user may delete or undo it meanwhile.
    """
    if request.kind == "correct":
        return (yield from correct(request))
    began, options, planner = time.perf_counter(), request.options, planner or PLANNERS[request.kind]
    yield READING
    start = bpy.context.scene.frame_current if options.start_frame is None else options.start_frame
    reading = yield from in_steps(lambda: _read(request, planner, start))
    yield READING
    goings = yield from concurrency.watch(request, planner, reading, start)
    with untweaked(request):
        reading = _fitted_in(request, planner, reading, start, goings)
    rig, warnings, name = reading.rigs[0], reading.warnings, f"{request.character} {request.kind.title()}"
    overlay.forget_outcome()
    overlay.show_character(rig)
    to_world = np.linalg.inv(rig.to_plan)
    try:
        motions = yield from _plan_takes(reading, request, planner, goings)
        check_length(max(map(len, motions)), start)
        # What moves is not where it stood at the start, so the keys are checked against all the rest.
        reading = reading._replace(world=goings.setting.stage.world) if goings else reading
        rehearsed = {}
        for each in reading.rigs:
            parts = _parts_of(each, motions)
            rehearsed[each.name] = yield from rehearse(each, reading.world, parts, options, start)
        yield Progress("Writing keys", 0.95)
        with untweaked(request, stay_out=True):
            actions, last = _write(reading, request, planner, motions, rehearsed, start)
    except PlanningError as error:
        show_failure(error, reading)
        raise
    own, motion = actions.pop(rig.name), motions[0]
    if motion.lesson:
        experience.remember(bpy.context.scene.objects[rig.name], motion.lesson)
    elif request.values.get("experience") == "learn":
        warnings.append("Nothing was learned: only a hand's reach in a scene that stands still can be.")
    if len(own) > 1:
        takes.tag(own, name)
    if len(own) < options.takes:
        warnings.append(f"Only {len(own)} of {options.takes} takes could be made to differ.")
    if reading.cargo:
        overlay.show_paths([placed(each, reading.cargo.prop.centre) for each in motion.props.values()])
    else:
        pelvis = min(rig.body.parts)
        overlay.show_paths(
            [trace for each in motions for trace in each.traces.values() or [each.poses.positions[:, pelvis]]]
        )
    return Result(
        action=own[0],
        frames=(start, last),
        phases=numbered_phases(motion.phases, start),
        palms={
            name: tuple(transform(to_world, path[motion.arrival]).tolist())
            for name, path in motion.traces.items()
        },
        grips=_grips(reading, motion, start, max(last, bpy.context.scene.frame_end)),
        others={name: each[0] for name, each in actions.items()},
        takes=tuple(own),
        in_passing=motion.original is not None,
        figures=motion.figures,
        warnings=(*warnings, *motion.warnings),
        seconds=time.perf_counter() - began,
    )


def show_failure(error: PlanningError, reading: Reading) -> None:
    """Draw what was in the way, and take the error's point from planning space to the world."""
    rig = reading.rigs[0]
    overlay.show_failure(error, reading.world, rig)
    if error.point:
        error.point = tuple(transform(np.linalg.inv(rig.to_plan), np.array(error.point)).tolist())


@contextmanager
def untweaked(request: Request, stay_out: bool = False) -> Iterator[None]:
    with ExitStack() as stack:
        for name in request.keyed:
            stack.enter_context(outside_tweak_mode(bpy.context.scene.objects.get(name), stay_out))
        yield


def _grips(reading: Reading, motion: Motion, start: int, end: int) -> tuple[dict[str, Any], ...]:
    grips = [
        {
            "character": rig.name,
            "hand": SIDES[side] if (side := rig.body.parts[joint].side) >= 0 else rig.body.tip_name,
            "bone": rig.body.skeleton.names[joint],
            "kind": kind,
            "frames": (start + first, min(start + last, end)),
        }
        for rig in reading.rigs
        for _, joint, kind, first, last in motion.partners.get(rig.name, motion).attachments
    ]
    return tuple(sorted(grips, key=lambda grip: grip["frames"]))


def check_length(frames: float, start: int) -> None:
    if frames > MOST_FRAMES or start + frames > LAST_FRAME:
        raise InputError(
            f"The motion would take about {frames:.0f} frames from frame {start}. "
            f"The limits are {MOST_FRAMES} frames, and frame {LAST_FRAME}. Shorten it."
        )


def _read(request: Request, planner: Planner, start: int) -> Reading:
    scene = bpy.context.scene
    with untweaked(request), visiting(scene, find_character(scene, request.character), start):
        reading = planner.read(request, start)
    check_length(planner.seconds(reading.rigs[0], reading.task) * reading.fps, start)
    return reading


def keyed_objects(request: Request) -> list[bpy.types.Object]:
    objects = bpy.context.scene.objects
    if gone := [name for name in request.keyed if name not in objects]:
        raise InputError(f'"{gone[0]}" was changed or deleted while it was being planned. Plan again.')
    return [objects[name] for name in request.keyed]


def hiding_warnings(obj: bpy.types.Object, output: str, start: int) -> list[str]:
    """For a strip or an insert that cannot hand back. Raises InputError if later keys would undo it."""
    if not is_animated_after(obj, start):
        return []
    if output == "insert":
        raise InputError(
            f'"{obj.name}" has keys after frame {start}, which would pull it back. '
            'Start after its last key, or use the output "action" or "strip".'
        )
    return [f'The new strip hides the animation of "{obj.name}" after frame {start}.']


def _fitted_in(
    request: Request, planner: Planner, reading: Reading, start: int, goings: concurrency.Goings | None
) -> Reading:
    """Suit a task to the animation that is there, and warn of what it ignores or ends."""
    scene, options = bpy.context.scene, request.options
    keyed = keyed_objects(request)
    if goings and goings.plays:
        if options.output == "insert":
            must_blend(keyed[0], options, start)
        return reading
    last = start + planner.seconds(reading.rigs[0], reading.task) * reading.fps
    relevant = set[str]()
    if not concurrency.follows_the_scene(request, planner, reading):
        named = {value for value in request.values.values() if isinstance(value, str)}
        relevant = named | {obstacle.name for obstacle in reading.world.obstacles}
    reading.warnings.extend(frozen_warnings(scene, keyed, relevant, start, last))
    if goings and goings.meets and reading.cargo:
        keyed.pop()  # the object's own animation is meant to end in the hand
    reading.warnings.extend(ending_warnings(keyed, request, last))
    for obj in (each for each in keyed if must_blend(each, options, start)):
        if handing_back := planner.handing_back(reading.task):
            reading = reading._replace(task=handing_back)
        else:
            reading.warnings.extend(hiding_warnings(obj, options.output, start))
    return reading


def _plan_takes(
    reading: Reading, request: Request, planner: Planner, goings: concurrency.Goings | None
) -> Steps[list[Motion]]:
    wanted, motions = request.options.takes, list[Motion]()
    for take in range(3 * wanted - 2):
        try:
            motion = yield from (
                concurrency.plan(request, planner, reading, goings, take)
                if goings
                else planner.plan(reading, request.options.seed, take)
            )
        except PlanningError:
            if not motions:
                raise
            continue
        if all(differ(reading.rigs[0], motion, other) for other in motions):
            motions.append(motion)
        if len(motions) == wanted or motion.original is not None:
            break
    return motions


def _parts_of(rig: Rig, motions: list[Motion]) -> list[Motion]:
    return [each.partners.get(rig.name, each) for each in motions]


def _write(
    reading: Reading,
    request: Request,
    planner: Planner,
    motions: list[Motion],
    rehearsed: dict[str, list[Take]],
    start: int,
) -> tuple[dict[str, list[bpy.types.Action]], int]:
    """Key all that moves, or nothing. Returns the takes of each object, and the first one's last frame."""
    scene, cargo, kind = bpy.context.scene, reading.cargo, request.kind.title()
    armatures = [unchanged(rig, start) for rig in reading.rigs]
    objects = [*armatures, _unmoved(reading, armatures[0], start)] if cargo else armatures
    motion, output = motions[0], request.options.output
    keyings = [Keying(scene, obj, output, start, f"{obj.name} {kind}") for obj in objects]
    if motion.original is not None:
        keyings[0] = Patching(scene, armatures[0], patch_output(armatures[0], output), start, keyings[0].name)
    else:
        for keying in keyings[1:]:
            keying.host = keyings[0]
    prop = None
    if cargo:  # this takes note of it before a hand that carries it has keys
        # What is handled in passing goes its own way, or with the hand that it is tied to, until it is met.
        skipped = motion.attachments[0].first if reading.holders[0] is None else motion.arrival
        skipped *= motion.meets or motion.original is not None
        keyings[-1].start += skipped
        if (
            skipped and output == "insert"
        ):  # its later keys would pull it out of the hand, and must not be lost
            keyings[-1].output = "action"
        prop = PropBake(keyings[-1], cargo, request.options.keys, skipped)
    with ExitStack() as rollback:
        for keying, rig in zip(keyings, reading.rigs, strict=False):
            if isinstance(keying, Patching):
                patch_rig(keying, rig, motion, request.options.keys, rollback)
            else:
                bake = Bake(keying, rig, reading.world, request.options)
                bake.write(_parts_of(rig, motions), rollback, rehearsed[rig.name])
        if prop:
            prop.write(motion, dict(zip(armatures, reading.rigs, strict=True)), rollback)
        keyings += planner.write_more(reading, request, motion, keyings[0], rollback)
        rollback.pop_all()
    return {each.obj.name: each.finish() for each in keyings}, keyings[0].ends[0]


def _unmoved(reading: Reading, armature: bpy.types.Object, start: int) -> bpy.types.Object:
    """Likewise for the object that is moved."""
    scene, cargo = bpy.context.scene, reading.cargo
    assert cargo
    obj: Any = scene.objects.get(cargo.prop.name)
    if obj:
        with visiting(scene, armature, start):
            matrix = np.array(world_matrix(obj, bpy.context.evaluated_depsgraph_get()))
            if np.allclose(matrix, cargo.matrix, rtol=1e-5, atol=1e-4 * np.abs(cargo.matrix[:3, :3]).max()):
                return obj
    raise InputError(f'"{cargo.prop.name}" was changed or deleted while it was being planned. Plan again.')
