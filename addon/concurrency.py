"""Find out what moves during a reach, pick, place or move, and choose how to plan for that."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.body import Body
from ..planning_core.concurrency.passing import Passing
from ..planning_core.concurrency.setting import Setting
from ..planning_core.concurrency.standing import Standing
from ..planning_core.concurrency.waiting import LONGEST_WAIT, plan_among_movers
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.fields import Target
from ..planning_core.geometry.rotations import norm
from ..planning_core.geometry.stage import Track
from ..planning_core.geometry.world import World
from ..planning_core.manipulation.workers import Character
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Steps
from .baking.blending import is_animated_after
from .baking.channels import is_layered
from .lookup import find_character, find_object
from .planners import Planner
from .reading import Reading
from .recording import Recorder
from .request import MOST_FRAMES, Request
from .rig import Rig
from .timeline import has_changed, read_timeline

# In seconds, and an adult's metres.
_SHORTEST, _LONGEST, _GLANCES = 6.0, 60.0, 16
_TRAVELS, _NEAR, _STIRS, _SETTLES = 0.5, 1.6, 0.001, 0.02
_WAITS, _SOON = 0.3, 1.5
_OWN_PHASES = {"reach", "transfer", "lift", "carry", "release"}


class Goings(NamedTuple):
    """What goes on during a task. Holds no Blender data."""

    setting: Setting
    plays: bool  # whether the character's animation is kept

    @property
    def meets(self) -> bool:
        """Whether the target, the object or the goal moves."""
        return bool(self.setting.tracks)


def follows_the_scene(request: Request, planner: Planner, reading: Reading) -> bool:
    """Tell whether a task heeds what moves, rather than taking the scene as it stands."""
    is_wanted = planner.waits or request.values.get("concurrent", "never") != "never"
    return is_wanted and all(isinstance(each.body, Body) for each in reading.rigs)


def watch(request: Request, planner: Planner, reading: Reading, start: int) -> Steps[Goings | None]:
    """Play the scene if anything that matters moves in it. Otherwise return None, after a few glances."""
    scene, rig, mode = bpy.context.scene, reading.rigs[0], request.values.get("concurrent", "auto")
    if not follows_the_scene(request, planner, reading):
        if mode == "always":
            raise InputError(
                'Only humanoids can keep playing their animation. Set concurrent to "auto" or "never".'
            )
        return None
    armature = find_character(scene, rig.name)
    is_animated = _is_playing(armature, start) and (mode == "always" or not _repeats_a_task(armature, start))
    is_animated &= not planner.waits
    names = [request.values.get(each) for each in ("target", "left_target", "object", "goal")]
    followed = [each for each in names if isinstance(each, str) and not planner.waits]
    recorder = Recorder(rig, request.options, start, followed, (), [*reading.left_out])
    if mode == "auto" and not is_animated and not recorder.records:
        return None

    task, fps = reading.task, reading.fps
    places = np.array(
        [each.position for each in vars(task).values() if isinstance(each, Target)]
        + ([reading.cargo.prop.start[:3, 3]] if reading.cargo else [])
    )
    needed = (task.arrival or 0) + getattr(task, "hold", 0) + _SHORTEST
    last = max(min(scene.frame_end, start + round(_LONGEST * fps)), start + round(needed * fps))
    if mode == "auto" and not recorder.simulates:
        glances = np.unique(
            np.r_[
                np.linspace(start, last, _GLANCES), start + fps * np.array([0.2, 0.5, 1.1, 1.9, 2.8])
            ].round()
        )
        yield from recorder.record(glances, places)
        stirring = {
            name: each for name, each in recorder.records.items() if has_changed(each, rig.body.scale)
        }
        positions = np.array([each[:, :3, 3] for each in recorder.joints.values()])
        if stirring.keys().isdisjoint(followed) and not (is_animated and _travels(positions, rig.body)):
            if not any(_comes_near(each.extent(), reading, places) for each in stirring.values()):
                return None
            # Only obstacles move, and they matter only until the task is over.
            last = min(
                last,
                start + round((planner.seconds(rig, task) + _SHORTEST + LONGEST_WAIT) * fps),
            )
    if reading.cargo and is_animated:  # what it ends up holding is held to the end
        last = max(last, min(scene.frame_end, start + MOST_FRAMES))
    apart = [reading.cargo.prop.name] if reading.cargo else []
    clip, stage, tracks = yield from read_timeline(
        recorder, rig, reading.world, start, last, fps, places, apart
    )
    tracks = {name: each for name, each in tracks.items() if name in followed}
    if apart and apart[0] in tracks and _stays_put(reading, tracks[apart[0]], start):
        del tracks[apart[0]]
    tracks = {name: each for name, each in tracks.items() if np.isfinite(_sets_off(each, rig))}
    # An importer's take may hold just one pose.
    is_animated = is_animated and np.ptp(clip.poses.positions, axis=0).max() > _STIRS * rig.body.scale
    plays = mode == "always" or (is_animated and (bool(tracks) or _travels(clip.poses.positions, rig.body)))
    return Goings(Setting(clip, stage, tracks), plays) if plays or tracks or stage.movers else None


def _stays_put(reading: Reading, track: Track, start: int) -> bool:
    """Tell whether the motion of the object that is handled is none of its own."""
    assert reading.cargo
    rig, prop = reading.rigs[0], reading.cargo.prop
    obj = find_object(bpy.context.scene, "object", prop.name)
    if any(each is not None for each in reading.holders):
        return True
    if _repeats_a_task(obj, start) and _sets_off(track, rig) > _WAITS:
        return True
    # A rigid body settles on its table, or falls through one that is not part of the simulation.
    is_simulated = bool(obj.rigid_body) and not obj.rigid_body.kinematic
    drift = np.ptp(track.placements[:, :2, 3], axis=0).max() / rig.body.scale
    return is_simulated and drift < _SETTLES and prop.is_supported(reading.world, prop.start)


def _is_playing(armature: bpy.types.Object, start: int) -> bool:
    return is_layered(armature) or is_animated_after(armature, start) or _is_carried(armature)


def _is_carried(obj: bpy.types.Object) -> bool:
    """Tell whether something may move an object that keys of its own cannot stop."""
    return bool(
        len(obj.constraints) or (obj.parent and (obj.parent.animation_data or _is_carried(obj.parent)))
    )


def _repeats_a_task(obj: bpy.types.Object, start: int) -> bool:
    """Planning again replaces an earlier reach or move, rather than going along with it."""
    action = obj.animation_data.action if obj.animation_data else None
    return bool(action) and any(
        each.name in _OWN_PHASES and each.frame >= start for each in action.pose_markers
    )


def _travels(positions: Floats, body: Body) -> bool:
    hips = positions[:, body.anatomy.pelvis, :2]
    return bool(norm(hips - hips[0]).max() > _TRAVELS * body.scale)


def _comes_near(extent: Floats, reading: Reading, places: Floats) -> bool:
    around, margin = (
        np.vstack([places, *(rig.pose.positions for rig in reading.rigs)]),
        _NEAR * reading.rigs[0].body.scale,
    )
    return bool((extent[0] < around.max(0) + margin).all() and (extent[1] > around.min(0) - margin).all())


def plan(request: Request, planner: Planner, reading: Reading, goings: Goings, take: int) -> Steps[Motion]:
    """Plan in passing where that is called for, and otherwise as usual but between the things that move."""
    rig, cargo, seed = reading.rigs[0], reading.cargo, request.options.seed
    character = Character(rig.name, rig.body, rig.pose, reading.holders[0] if cargo else None)
    prop, warnings = cargo.prop if cargo else None, tuple[str, ...]()
    stage, tracks = goings.setting.stage, goings.setting.tracks

    def plan_in(world: World) -> Steps[Motion]:
        return planner.plan(reading._replace(world=world), seed, take)

    def as_usual() -> Steps[Motion]:
        if not stage.movers:
            return plan_in(stage.world if reading.cargo else reading.world)
        bodies, rng = {each.name: each.body for each in reading.rigs}, np.random.default_rng([seed, take])
        return plan_among_movers(plan_in, bodies, stage, prop, reading.task.arrival is None, rng)

    if planner.waits:
        return (yield from as_usual())
    passing = Passing(
        goings.setting, character, reading.task, prop, seed, take, reading.marks, cargo.marks if cargo else ()
    )
    if goings.plays:
        try:
            return (yield from passing.over_the_clip())
        except (InputError, PlanningError) as error:
            may_stop = reading.task.concurrent == "auto" and request.options.output == "action"
            if goings.meets or not may_stop or _is_carried(find_character(bpy.context.scene, rig.name)):
                raise
            warnings = (f"This could not be done in passing, so it replaces the animation. {error}",)
    if goings.meets:
        # What sets off only when the task is over might as well stand still.
        if (still_for := min(_sets_off(each, rig) for each in tracks.values())) > _SOON:
            with suppress(PlanningError):
                if (motion := (yield from as_usual())).arrival < still_for * reading.fps:
                    return motion
        return (yield from Standing(passing).plan())
    motion = yield from as_usual()
    return replace(motion, warnings=(*warnings, *motion.warnings))


def _sets_off(track: Track, rig: Rig) -> float:
    return track.sets_off(_STIRS * rig.body.scale)
