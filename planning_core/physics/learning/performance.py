"""Turn a gait into a Motion that begins in the creature's own pose."""

import math
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...arrays import Floats
from ...body.skeleton import Pose
from ...errors import InputError, PlanningError, spell_length
from ...geometry.lines import interpolated
from ...geometry.rotations import UP, apply, from_vectors, inverse, norm, to_vectors, unit
from ...geometry.world import World
from ...motion.easing import ease
from ...motion.motion import Motion, Phase
from ...motion.verification import intrusions, skin_depths
from ...progress import Progress, Steps
from .animal import Animal
from .guide import SETTLING, Errand
from .herd import TICK
from .outing import Outing, Range
from .records import Gait
from .task import Learn
from .trials import EASING

LONGEST_SECONDS = 600.0
_STRIDES = 10
_VIGOURS = 1.0, 1.0, 0.9, 0.78  # tried in turn, if it falls
# Of the skin in the scene, in the Model's metres: what is left alone, what is lifted out, and what may stay.
_SOFT, _MOST_LIFT, _DEEPEST = 0.002, 0.06, 0.0095
_FRAMES_AT_ONCE = 48


def perform(
    animal: Animal, gait: Gait, world: World, pose: Pose, task: Learn, track: Floats | None, fps: float
) -> Steps[Motion]:
    """`track` (K, 3) is where the task's target is on each frame, until it stays put.

    Raises:
        InputError: It would take too long.
        PlanningError: It falls, does not arrive, or goes into something.
    """
    model, speed = animal.model, gait.measures["speed"]
    start = model.coordinates(pose)
    start[7:] = np.clip(start[7:], *model.limits)
    errand = _errand(animal, gait, world, task, track, fps, start)
    if task.target and track is not None and len(track) > 1:  # it does not stay where it stood
        world = World(each for each in world.obstacles if each.name != task.target.obstacle)
    yield Progress("Playing the gait", 0.9)
    country = Range(animal, world, start, errand, speed)
    for attempt, vigour in enumerate(_VIGOURS, 1):
        try:
            # A pose that cannot be held, such as one in mid-stride, has to be blended out of instead.
            outing = yield from country.walk(
                gait, country.standing() if attempt > 1 else country.start, vigour
            )
            warnings = _shortcomings(animal, country, outing, errand, task, speed)
            frames = (
                round(task.duration * fps)
                if task.duration
                else int((len(outing.coordinates) - 1) * TICK * model.second * fps)
            )
            coordinates = _sampled(outing.coordinates, np.arange(max(frames, 1) + 1) / (fps * model.second))
            poses = yield from _kept_out(animal, world, _from_pose(animal, coordinates, pose, fps))
            break
        except PlanningError as error:
            if attempt == len(_VIGOURS) or error.stage == "goal":
                raise
    last, centres = len(coordinates) - 1, model.metre * model.centre_of_mass(coordinates)
    figures: dict[str, Any] = {"distance": round(float(norm(centres[-1, :2] - centres[0, :2])), 4)}
    if track is not None:
        figures |= {"closest": round(model.metre * outing.closest, 4), "arrived": bool(outing.arrived)}
    phases = (Phase("gait", 0, last),)
    return Motion(fps, poses, phases, (), {}, last, warnings=warnings, is_physical=True, figures=figures)


def _errand(
    animal: Animal, gait: Gait, world: World, task: Learn, track: Floats | None, fps: float, start: Floats
) -> Errand:
    model, least = animal.model, 1.5 * SETTLING + 2 * EASING
    if task.duration and task.duration < least * model.second:
        raise InputError(
            f"At its size, the creature takes {least * model.second + 0.05:.1f} s to start and stop. "
            "Raise the duration."
        )
    seconds = task.duration / model.second if task.duration else least + _STRIDES * gait.measures["stride"]
    if track is None or task.target is None:
        return Errand(seconds, None)
    times = np.arange(len(track)) / (fps * model.second)
    ticks = TICK * np.arange(math.ceil(times[-1] / TICK) + 1)
    places = interpolated(ticks, times, track) / model.metre
    berth = 0.0
    for obstacle in world.obstacles:
        if obstacle.name == task.target.obstacle:  # its nose must stop short of it
            berth += animal.nose + 0.1
            berth += norm((obstacle.triangles - track[0])[..., :2]).max() / model.metre
    if task.duration:
        return Errand(seconds, places, berth)
    way = float(norm(places[-1, :2] - start[:2]))
    if way / gait.measures["speed"] * model.second > LONGEST_SECONDS:
        raise InputError(
            f"The target {task.target.name} is {spell_length(way * model.metre)} away, which would take this "
            f"gait more than {LONGEST_SECONDS:g} s. Bring it nearer, or give a duration."
        )
    return Errand(
        min(times[-1] + 60 + 4 * way / gait.measures["speed"], LONGEST_SECONDS / model.second),
        places,
        berth,
        True,
    )


def _shortcomings(
    animal: Animal, country: Range, outing: Outing, errand: Errand, task: Learn, speed: float
) -> tuple[str, ...]:
    """Return warnings. Raises PlanningError if it was to end at its target, and does not."""
    metre, last = animal.model.metre, outing.coordinates[-1]
    warnings = ["There is no ground under the creature, so it walks on a level of its own."] * (
        not country.has_ground
    )
    blocker = country.blocker(last)
    cause = f'"{blocker}" is in its way, and it cannot find a way round.' if blocker else ""
    if task.target and not outing.arrived:
        gap = spell_length(metre * outing.closest)
        short = f"The creature stays {gap} short of the target {task.target.name}."
        if errand.ends_there:
            remedy = 'Put the target ahead of it, or learn with the objective "follow".'
            remedy = "Put the target more nearly ahead of it." if task.objective == "follow" else remedy
            raise PlanningError(
                f"{short} {cause or remedy}", "goal", blocker, metre * last[:3], metre * outing.closest
            )
        warnings.append(f"{short} {cause}".strip())
    elif not task.target and outing.arrived:
        warnings.append(f'The creature stops before "{country.wall}", which is in its way.')
    elif not task.target and (way := norm(last[:2] - outing.coordinates[0, :2])) < 0.4 * speed * (
        outing.active - EASING
    ):
        warnings.append(f"The creature gets only {spell_length(float(metre * way))} far. {cause}".strip())
    return tuple(warnings)


def _sampled(coordinates: Floats, times: Floats) -> Floats:
    ticks = TICK * np.arange(len(coordinates))
    sampled = CubicSpline(ticks, coordinates)(np.minimum(times, ticks[-1]))
    sampled[:, 3:7] = unit(sampled[:, 3:7])
    return sampled


def _from_pose(animal: Animal, coordinates: Floats, pose: Pose, fps: float) -> Pose:
    """Return the poses, with all that the hinges cannot do of the first one fading out while it settles."""
    body, poses = animal.body, animal.model.poses(coordinates)
    count = min(math.ceil(SETTLING * animal.model.second * fps), len(coordinates) - 1)
    shares, plain = 1 - ease(np.arange(count) / count)[:, None], poses[np.arange(count)]
    rotations, positions = poses.rotations[:count], poses.positions[:count]
    for joint in np.flatnonzero(body.carriers >= 0):
        parent = body.skeleton.parents[joint]
        if parent < 0 or body.carriers[parent] < 0:
            above, own, wanted = np.eye(3), plain.rotations[:, joint], pose.rotations[joint]
            positions[:, joint] += shares * (pose.positions[joint] - plain.positions[0, joint])
        else:
            above, own = rotations[:, parent], inverse(plain.rotations[:, parent]) @ plain.rotations[:, joint]
            wanted = pose.rotations[parent].T @ pose.rotations[joint]
            offset = (pose.positions[joint] - pose.positions[parent]) @ pose.rotations[parent]
            positions[:, joint] = positions[:, parent] + apply(above, offset)
        rotations[:, joint] = above @ own @ from_vectors(shares * to_vectors(own[0].T @ wanted))
    return poses


def _depths(animal: Animal, world: World, poses: Pose) -> Steps[tuple[Floats, PlanningError | None]]:
    """Return how deep the skin is in the scene in each pose, and an error that names the worst place."""
    body, depths, worst = animal.body, np.zeros(len(poses.positions)), None
    for first in range(0, len(depths), _FRAMES_AT_ONCE):
        yield Progress("Checking the skin", 0.93)
        some = poses[first : first + _FRAMES_AT_ONCE]
        for found in intrusions(body, world, some):
            moments, own = skin_depths(body, world, some, found.joint)[:2]
            np.maximum.at(depths, first + moments, own)
            worst = found if worst is None or found.depth > worst.depth else worst
    return depths, worst and PlanningError(
        f'The gait takes {body.parts[worst.joint]} {spell_length(worst.depth)} into "{worst.obstacle}". '
        "Clear the creature's way, or try another gait.",
        "verify",
        worst.obstacle,
        worst.point,
    )


def _kept_out(animal: Animal, world: World, poses: Pose) -> Steps[Pose]:
    """Lift the body by what soft contacts and blended skin leave of it in the ground, and verify the rest."""
    metre, carried = animal.model.metre, animal.body.carriers >= 0
    depths, error = yield from _depths(animal, world, poses)
    excess = np.maximum(depths - _SOFT * metre, 0)
    if excess[1:].max() > _SOFT * metre:
        lifts = gaussian_filter1d(maximum_filter1d(np.minimum(excess, _MOST_LIFT * metre), 3), 0.7)
        lifts[0] = 0
        poses.positions[:, carried] += lifts[:, None, None] * UP
        depths, error = yield from _depths(animal, world, poses)
    if error and depths.max() > depths[0] + _DEEPEST * metre:
        raise error
    return poses
