"""What is reported of an optimised motion, in the World's units."""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import apply, cross, inverse, norm, to_vectors
from ...motion.easing import GRAVITY
from ...motion.motion import runs
from ..model import Model
from .frames import Frames
from .problem import Problem, Solution
from .schedule import Schedule
from .storyboard import Key, Storyboard


def key_miss(board: Storyboard, key: Key, coordinates: Floats) -> float:
    """Return by how many of the Model's metres the skin misses a key pose, in what that is to match."""
    reached, probes = coordinates[key.sample].copy(), board.performer.probes
    if key.match in ("loose", "guess"):
        return 0.0
    if key.match == "shape" or (key.match == "auto" and not key.supports):
        reached[:7] = key.coordinates[:7]
    points = Frames(board.model, np.array([reached, key.coordinates])).points(probes.links, probes.centres)
    return float(norm(points[1] - points[0]).max())


def muscle_use(problem: Problem, solution: Solution) -> Floats:
    """Return the (N, H) torques as shares of the hinges' usual strength."""
    return np.abs(solution.torques) / [hinge.strength for hinge in problem.model.hinges]


def figures(
    board: Storyboard, schedule: Schedule, problem: Problem, solution: Solution, frames: Floats
) -> dict[str, Any]:
    """`frames` holds the coordinates that are keyed."""
    model, residuals, coordinates = problem.model, solution.residuals, solution.coordinates
    weight = model.mass * GRAVITY
    pushes = sum((each.sum(1) for each in solution.forces), np.zeros((len(coordinates), 3)))
    offset, frame = board.clock.offset, 1 / (board.clock.fps * model.second)
    flights = [frames[offset(first) : offset(last + 1) + 1] for first, last in runs(schedule.airborne)]
    if board.clock.per_beat > 1:  # the frames are too far apart to tell velocities by
        flights = [coordinates[first : last + 2] for first, last in runs(schedule.airborne)]
        frame = problem.step
    flights = [each for each in flights if len(each) > 2]
    found = {
        "mass": model.mass * model.kilogram,
        "effort": solution.effort * problem.step * model.second,
        "muscle_use": muscle_use(problem, solution).max() / problem.strength,
        "peak_force": norm(pushes).max() / weight,
        "dynamics_residual": max(residuals["dynamics"], residuals["restraint"]),
        "friction_residual": residuals["friction"],
        "muscle_residual": residuals["muscle"],
        "contact_residual": residuals["contact"] * model.metre,
        "pose_residual": max(key_miss(board, key, coordinates) for key in schedule.keys) * model.metre,
        "parabola_residual": max((_off_parabola(model, each, frame) for each in flights), default=0)
        * model.metre,
        "momentum_residual": max((_momentum_drift(model, each) for each in flights), default=0),
    }
    contacts = [
        {
            "bone": each.name[1:-1],
            "first": board.clock.frame(each.first),
            "last": board.clock.frame(each.last),
        }
        for each in sorted(schedule.contacts, key=lambda each: each.first)
    ]
    return {name: float(f"{value:.4g}") for name, value in found.items()} | {"contacts": contacts}


def _off_parabola(model: Model, coordinates: Floats, step: float) -> float:
    centres, times = model.centre_of_mass(coordinates), step * np.arange(len(coordinates))
    centres[:, 2] += 0.5 * GRAVITY * times**2
    return float(norm(centres - np.linspace(centres[0], centres[-1], len(times))).max())


def _momentum_drift(model: Model, coordinates: Floats) -> float:
    """Return the change of angular momentum, as a share of the most that the links have between them."""
    frames, masses = Frames(model, coordinates), model.masses[:, None]
    arms, turns = frames.centres - frames.centre_of_mass[:, None], frames.turns
    spins = apply(
        np.array([link.inertia for link in model.links]), to_vectors(inverse(turns[:-1]) @ turns[1:])
    )
    own = masses * cross(arms[:-1], arms[1:]) + 0.5 * apply(turns[:-1] + turns[1:], spins)
    return float(norm(np.ptp(own.sum(1), axis=0)) / max(norm(own).sum(1).max(), 1e-4 * model.mass))
