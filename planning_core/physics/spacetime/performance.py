"""From a Solution to the Motion that is keyed, and its check against the scene."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline

from ...arrays import Floats
from ...body.shell import Shell
from ...body.skeleton import Pose
from ...geometry.rotations import UP, norm, unit, without_flips
from ...motion.motion import Contact, Motion, Phase, runs
from ...motion.verification import Intrusion, faults
from ...progress import Progress, Steps
from ..model import ROOT_COORDINATES, ROOT_VELOCITIES
from .constraints import key_pose
from .figures import figures
from .frames import difference, moved
from .problem import Problem, Solution
from .schedule import Schedule
from .solver import solve
from .storyboard import Storyboard

_POSES_AT_ONCE = 24
_HAIR = 5e-4
_FOLLOWING, _ITERATIONS = 100.0, 10
_LONGEST_FLIGHT = 3  # times the limit on samples, since a flight has no forces to solve for
_STILL = 2e-4  # metres and radians


def on_frames(board: Storyboard, schedule: Schedule, problem: Problem, solution: Solution) -> Steps[Floats]:
    """Return the coordinates of each frame."""
    clock, coordinates = board.clock, solution.coordinates[:: board.clock.per_beat].copy()
    if clock.stride > 1:
        coordinates = _filled_in(board, schedule, coordinates)
        for first, last in runs(schedule.airborne):
            flight = coordinates[clock.offset(first) : clock.offset(last + 1) + 1]
            flight[:] = yield from _flown(
                replace(problem, step=clock.step / clock.stride, guess=flight), clock.most
            )
    coordinates[0] = board.first.coordinates
    # A root that stands is made to stand exactly, since only then its keys are flat and do not overshoot.
    for each in schedule.contacts:
        own = coordinates[clock.offset(each.first) : clock.offset(each.last) + 1]
        if each.link == 0 and norm(difference(own[0], own)[:, :ROOT_VELOCITIES]).max() < _STILL:
            own[:, :ROOT_COORDINATES] = own[0, :ROOT_COORDINATES].copy()
    return coordinates


def _filled_in(board: Storyboard, schedule: Schedule, beats: Floats) -> Floats:
    """Interpolate smoothly from one change of contact to the next, and in flight along the parabola."""
    stride, model, quaternions = board.clock.stride, board.model, beats[:, 3:ROOT_COORDINATES]
    quaternions[:] = without_flips(quaternions)
    changes = {0, len(beats) - 1, *(end for each in schedule.contacts for end in (each.first, each.last))}
    frames = np.empty(((len(beats) - 1) * stride + 1, beats.shape[1]))
    for first, last in pairwise(sorted(changes)):
        known, times = np.arange(first, last + 1), np.linspace(first, last, (last - first) * stride + 1)
        own = CubicSpline(known, beats[known])(times)
        if schedule.airborne[first]:
            own[:, :3] += CubicSpline(known, model.centre_of_mass(beats[known]))(
                times
            ) - model.centre_of_mass(own)
        frames[first * stride : last * stride + 1] = own
    frames[:, 3:ROOT_COORDINATES] = unit(frames[:, 3:ROOT_COORDINATES])
    return frames


def _flown(flight: Problem, most: int) -> Steps[Floats]:
    """Change an interpolated flight by the little that makes it keep its momentum on every frame too."""
    guess, count = flight.guess, len(flight.guess)
    if not 2 < count <= _LONGEST_FLIGHT * most:
        return guess
    wishes = [
        key_pose("", [0, count - 1], guess[[0, -1]]),
        key_pose("", range(count), guess, weight=_FOLLOWING),
    ]
    free = replace(flight, contacts=(), constraints=wishes, starts_at_rest=False, ends_at_rest=False)
    solution = yield from solve(
        replace(free, strength=100 * flight.strength), _ITERATIONS, is_near=True, tolerance=0.05
    )
    return solution.coordinates if solution.is_feasible else guess


def performed(
    board: Storyboard, schedule: Schedule, problem: Problem, solution: Solution, coordinates: Floats
) -> Motion:
    """`coordinates` are those `on_frames`."""
    body, offset, airborne = board.performer.body, board.clock.offset, schedule.airborne
    bounds = [0, *(np.flatnonzero(np.diff(airborne)) + 1).tolist(), len(airborne)]
    parts = [body.parts[body.carriers[link.joint]] for link in board.model.links]
    phases = [
        Phase("flight" if airborne[first] else "stance", offset(first), offset(last))
        for first, last in pairwise(bounds)
    ]
    return Motion(
        board.clock.fps,
        board.model.poses(coordinates),
        tuple(phases),
        tuple(Contact(parts[each.link], offset(each.first), offset(each.last)) for each in schedule.contacts),
        {},
        len(coordinates) - 1,
        is_physical=True,
        figures=figures(board, schedule, problem, solution, coordinates),
    )


def intrusions(
    board: Storyboard, schedule: Schedule, coordinates: Floats, resting: dict[int, float], progress: Progress
) -> Steps[list[Intrusion]]:
    """Check the skin at whole and half frames. Moments count the latter."""
    body, found = board.performer.body, []
    played = lifted(board.model.poses(_with_halves(coordinates)), body)
    touching = {each.link for each in schedule.contacts}
    pressed = {part for joint, part in body.parts.items() if board.model.riders[joint] in touching}
    for first in range(1, len(played.positions), _POSES_AT_ONCE):
        yield progress
        some = faults(body, board.ground.world, played[first : first + _POSES_AT_ONCE], resting, pressed)
        found += [each._replace(moments=each.moments + first) for each in some]
    return found


def lifted(poses: Pose, body: Shell) -> Pose:
    """Raise poses by a hair for checking. A bone often begins exactly on the floor."""
    return Pose(poses.rotations, poses.positions + _HAIR * body.scale * UP)


def _with_halves(coordinates: Floats) -> Floats:
    """Add the poses between frames, as keys will play them."""
    steps = difference(coordinates[:-1], coordinates[1:])
    slopes = np.pad(0.5 * (steps[:-1] + steps[1:]), ((1, 1), (0, 0)))
    stands = norm(steps[:, :ROOT_VELOCITIES]) < 1e-9
    slopes[np.r_[stands, False] | np.r_[False, stands], :ROOT_VELOCITIES] = 0
    both = coordinates.repeat(2, axis=0)[:-1]
    both[1::2] = moved(coordinates[:-1], steps / 2 - np.diff(slopes, axis=0) / 8)
    return both
