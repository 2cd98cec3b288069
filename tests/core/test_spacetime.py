"""The trajectory optimiser, on bodies made by hand."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from motionwright.planning_core.body.skeleton import Pose
from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.motion.easing import GRAVITY
from motionwright.planning_core.physics.engine import describe
from motionwright.planning_core.physics.model import Hinge, Link, Model, Shape, capsule_inertia
from motionwright.planning_core.physics.spacetime.constraints import (
    Balls,
    key_pose,
    outside_box,
)
from motionwright.planning_core.physics.spacetime.frames import Frames, blended, moved
from motionwright.planning_core.physics.spacetime.problem import Constraint, Contact, Jet, Problem, freedom
from motionwright.planning_core.physics.spacetime.solver import solve
from motionwright.planning_core.physics.spacetime.transcription import Transcription
from motionwright.planning_core.progress import finish

X, Y, Z = np.eye(3)
SOLE = np.array([(x, y, 0) for x in (-0.25, 0.25) for y in (-0.25, 0.25)])
CORNERS = Balls(np.zeros(4, int), SOLE, np.zeros(4))
LEAVES, LANDS, LAST = 14, 24, 38


def corner_heights(frames):
    return frames.points(CORNERS.links, CORNERS.centres)[..., 2] - CORNERS.radii


def chain(points, masses, axes=(Y,), strength=80.0):
    links = []
    for index, mass in enumerate(masses):
        shapes = (Shape(points[index : index + 2], 0.05),)
        hinges = tuple(
            Hinge(f"hinge {index}", axis, -1.2, 1.2, strength, 0, 0, 0.01) for axis in axes if index
        )
        links.append(Link("", index - 1, index, hinges, mass, *capsule_inertia(shapes, mass), shapes))
    neutral = Pose(np.tile(np.eye(3), (len(masses), 1, 1)), points[:-1])
    return Model(tuple(links), neutral, np.arange(len(masses)), 1.0, 1.0)


def lamp(**settings):
    points = np.array([(0, 0, 0), (0, 0, 0.12), (-0.35, 0, 0.6), (0.1, 0, 1.05), (0.45, 0, 0.95)])
    return chain(points, (1.5, 0.6, 0.6, 1.0), **settings)


def at(model, place):
    return np.r_[place, 1, 0, 0, 0, np.zeros(len(model.hinges))]


def hop(model, *more, **landing):
    ends = np.array([at(model, 0 * X), at(model, X)])
    contacts = [
        Contact("take-off", 0, SOLE, SOLE, 0, LEAVES),
        Contact("landing", 0, SOLE, SOLE + X, LANDS, LAST, **landing),
    ]
    constraints = [
        key_pose("ends", [0, LAST], ends),
        Constraint("floor", range(LAST), corner_heights, 0),
        *more,
    ]
    guess = blended(np.array([LEAVES, LANDS]), ends, LAST + 1)
    return Problem(model, 1 / 24, guess, contacts, constraints, freedom(model, range(3), X))


def test_a_particle_with_a_jet_follows_the_closed_form():
    particle, count, seconds, way = chain(np.zeros((2, 3)), [2.0]), 41, 2.0, np.array([3.0, -1.0, 2.0])
    ends = np.array([at(particle, 0 * X), at(particle, way)])
    problem = Problem(
        particle,
        seconds / (count - 1),
        ends[np.zeros(count, int)],
        constraints=[key_pose("ends", [0, count - 1], ends)],
        jets=[Jet(0, np.zeros(3))],
    )
    solution, s = finish(solve(problem)), np.linspace(0, 1, count)[:, None]
    assert solution.is_feasible
    assert solution.coordinates[:, :3] == pytest.approx(way * (3 * s**2 - 2 * s**3), abs=1e-3)
    thrust = 2.0 * (way * (6 - 12 * s) / seconds**2 + GRAVITY * Z)
    assert solution.forces[0][:, 0] == pytest.approx(thrust, abs=0.02)


def test_the_forces_are_those_of_mujoco(rng):
    model, step = lamp(axes=(Y, X, Z)), 1e-4
    place, speed, gain = rng.normal(size=(3, 15))
    middle, engine = moved(at(model, Z), 0.3 * place), describe(model, step)
    engine.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    engine = engine.compile()
    poses = np.tile(middle, (3, 1))
    for row, time in zip(poses, (-step, 0, step), strict=True):
        mujoco.mj_integratePos(engine, row, speed + 0.5 * gain * time, time)
    data = mujoco.MjData(engine)
    data.qpos, data.qvel, data.qacc = middle, speed, gain
    mujoco.mj_inverse(engine, data)
    work = Transcription(Problem(model, step, poses))
    needed = work.needed(work.start())[1]
    assert np.delete(needed, [3, 4, 5]) == pytest.approx(np.delete(data.qfrc_inverse, [3, 4, 5]), abs=1e-3)


def test_a_hop_keeps_to_its_cones_and_limits_and_the_ground_does_no_work():
    model, bar = (
        lamp(),
        outside_box("bar", range(LAST), CORNERS, 0.5 * X, np.eye(3), np.array([0.2, 1, 0.05])),
    )
    high = Constraint("apex", [19], lambda frames: frames.centre_of_mass[..., 2:], 0.75)
    problem = hop(model, bar, high, friction=0.8, most=4.0)
    solution = finish(solve(problem))
    assert solution.is_feasible
    assert solution.has_converged
    frames, (pushes, impacts) = Frames(model, solution.coordinates), solution.forces
    assert np.abs(solution.torques).max() < 80.1
    assert np.abs(frames.angles).max() < 1.201
    assert (np.hypot(impacts[..., 0], impacts[..., 1]) < 0.8 * impacts[..., 2] + 0.01).all()
    assert impacts[..., 2].sum(1).max() < 4.001 * model.mass * GRAVITY
    assert frames.centre_of_mass[19, 2] > 0.749
    assert bar.measure(frames).min() > -1e-3
    steps = np.diff(frames.points(0, SOLE), axis=0)
    assert np.abs((pushes + impacts)[:-1] * steps).sum() < 1e-3
    falling = np.diff(frames.centre_of_mass[LEAVES - 1 : LANDS + 1], 2, axis=0) * 24**2
    assert falling == pytest.approx(np.tile(-GRAVITY * Z, (len(falling), 1)), abs=2e-3)


@pytest.mark.slow
def test_the_optimiser_may_choose_where_to_land():
    problem = hop(lamp(), anywhere=True)
    start, shape = at(problem.model, 0 * X), key_pose("shape", [LAST], problem.guess[-1], place=False)
    solution = finish(
        solve(replace(problem, constraints=[key_pose("start", [0], start), shape, problem.constraints[1]]))
    )
    assert solution.is_feasible
    assert np.ptp(solution.coordinates[LANDS:, :3], axis=0).max() < 1e-4
    assert solution.coordinates[-1, 0] < 0.9


def test_what_cannot_be_done_is_reported():
    solution = finish(solve(hop(lamp(strength=8.0))))
    assert not solution.is_feasible
    assert "muscle" in {each.kind for each in (*solution.unmet, *solution.binding)}
    assert max(solution.residuals.values()) > 0.1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("wild", [np.nan, 1e200])
def test_divergence_is_an_error(wild):
    problem = hop(lamp())
    problem.guess[5, 0] = wild
    with pytest.raises(PlanningError, match="diverged"):
        finish(solve(problem))
