"""Plan a Simulate: start from the pose and its velocity, run the controller, and sample the frames."""

from dataclasses import asdict
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline

from ...arrays import Floats
from ...body.body import Body
from ...body.shell import Part
from ...body.skeleton import Pose
from ...errors import InputError, PlanningError, spell_length
from ...geometry.rotations import from_quaternions, norm, to_vectors, wrapped
from ...geometry.world import World
from ...locomotion.stops import furnished
from ...motion.motion import Contact, Motion, Phase, runs
from ...motion.verification import check_start
from ...progress import Progress, Steps
from ..control.figure import Figure, build_figure
from ..control.gains import Gains
from ..control.senses import TICK
from ..control.steps import SPEEDS
from ..humanoid import build_humanoid
from ..model import ROOT_COORDINATES, Model
from .finishing import finished, without_jolts
from .task import Simulate
from .trial import Record, Trial
from .tuning import tuned

LONGEST = 600.0  # seconds
_FASTEST_ROOT, _FASTEST_JOINT = 30.0, 40.0  # a Model's metres and radians a second; more is a cut


def plan_simulate(
    body: Body, world: World, poses: Pose, task: Simulate, fps: float, seed: int = 0
) -> Steps[Motion]:
    """Simulate from the last of one to three `poses`, which are a frame apart and give its velocity.

    Raises:
        InputError: A speed is not one of its gait's, or the way is too long.
        PlanningError: It starts inside something, diverges, or does not arrive.
    """
    yield Progress("Building the physical model", 0.0)
    start = poses[-1]
    figure = build_figure(build_humanoid(body, start, task.mass))
    model = figure.humanoid.model
    coordinates, velocities, warnings = _starting_state(figure, poses, fps)
    seconds = Trial(figure, world, task, coordinates, velocities).script().ticks * TICK * model.second
    if seconds > 2 * LONGEST:
        raise InputError(f"The way would take over {LONGEST:.0f} seconds, which is the limit. Shorten it.")
    farthest = start.positions[:1] + SPEEDS["run"][2] * model.metre / model.second * seconds
    world = furnished(body, world, start, (), farthest)
    resting = check_start(body, world, start)
    coordinates[2] += (
        max((depth for joint, depth in resting.items() if body.parts[joint].kind == "foot"), default=0)
        / model.metre
    )
    trial = Trial(figure, world, task, coordinates, velocities)
    gains = (yield from tuned(trial, task.tune, np.random.default_rng(seed))) if task.tune else Gains()
    record = yield from trial.run(gains)
    trouble = _trouble(trial, record)
    if task.has_way and task.end_frame is None and not trial.has_arrived(record):
        raise PlanningError(
            f"It stops {spell_length(record.left * model.metre)} short of the end of its way. {trouble} "
            "Lead its path round what is in the way, or set an end frame to keep the attempt.".replace(
                "  ", " "
            ),
            "simulation",
            record.bumped or None,
            record.coordinates[-1, :3] * model.metre,
            record.left * model.metre,
        )
    per_frame = 1 / (fps * model.second * TICK)
    last = (
        round(task.end_frame * fps) if task.end_frame else max(int(len(record.states) / per_frame + 1e-6), 1)
    )
    moments = np.minimum(np.arange(last + 1) * per_frame, len(record.states))
    ticks = np.minimum(moments.round().astype(int), len(record.states) - 1)
    states = np.array(record.states)[ticks]
    sampled = CubicSpline(np.arange(len(record.coordinates)), without_jolts(model, record.coordinates))(
        moments
    )
    played, faults = yield from finished(figure, world, sampled, states.tolist(), resting, fps)
    changes = [0, *(np.flatnonzero(states[1:-1] != states[:-2]) + 1).tolist(), last]
    return Motion(
        fps,
        played,
        tuple(Phase(str(states[first]), first, end) for first, end in pairwise(changes)),
        tuple(
            Contact(Part("foot", side), *each)
            for side in range(2)
            for each in runs(record.touching[ticks, side])
        ),
        {},
        last,
        warnings=(*warnings, *filter(None, [trouble]), *faults),
        is_physical=True,
        figures=_figures(model, record) | ({"gains": asdict(gains)} if task.tune else {}),
    )


def _starting_state(figure: Figure, poses: Pose, fps: float) -> tuple[Floats, Floats, list[str]]:
    """Return coordinates within the joints' limits, velocities, and any warning."""
    model = figure.humanoid.model
    history = model.coordinates(poses)
    turns = from_quaternions(history[:, [4, 5, 6, 3]])
    changes = np.hstack(
        [
            np.diff(history[:, :3], axis=0),
            to_vectors(turns[:-1].swapaxes(1, 2) @ turns[1:]),
            wrapped(np.diff(history[:, ROOT_COORDINATES:], axis=0)),
        ]
    ) * (fps * model.second)
    is_cut = (norm(changes[:, :3]) > _FASTEST_ROOT) | (
        np.abs(changes[:, 3:6]).max(1, initial=0) > _FASTEST_JOINT
    )
    velocities, warnings = np.zeros(history.shape[1] - 1), []
    if is_cut[-1:].any():
        warnings.append("The animation jumps just before the start, so the simulation starts from rest.")
    elif len(changes):
        # A difference is the velocity of half a frame before, unless the motion has only just begun.
        lead = 0.5 * (changes[-1] - changes[0]) * (not is_cut[0]) * (np.abs(changes[0]).max() > 1e-6)
        velocities = changes[-1] + np.clip(lead, -np.abs(changes[-1]), np.abs(changes[-1]))
        velocities[3:] = np.clip(velocities[3:], -_FASTEST_JOINT / 2, _FASTEST_JOINT / 2)
    coordinates, (low, high) = history[-1], np.array([(each.low, each.high) for each in model.hinges]).T
    coordinates[ROOT_COORDINATES:] = np.clip(coordinates[ROOT_COORDINATES:], low, high)
    return coordinates, velocities, warnings


def _trouble(trial: Trial, record: Record) -> str:
    """Say what went otherwise than ordered, if anything did."""
    model, script = trial.figure.humanoid.model, trial.script()
    if "fall" in record.states and script.order(tick := record.states.index("fall")).gait != "limp":
        cause = f', having run into "{record.bumped}"' if record.bumped else ""
        return f"The character falls after {tick * TICK * model.second:.1f} s{cause}."
    return f'The character runs into "{record.bumped}".' if record.bumped else ""


def _figures(model: Model, record: Record) -> dict[str, object]:
    states, second = np.array(record.states), round(1 / TICK)
    # Over whole seconds, so that the sway from side to side does not count.
    places = np.vstack([record.coordinates[::second, :2], record.coordinates[-1, :2]])
    return {
        "distance": round(float(norm(np.diff(places, axis=0)).sum()) * model.metre, 3),
        "flight_seconds": round(
            float((~record.touching.any(1) & (states == "run")).sum()) * TICK * model.second, 3
        ),
        "fell": "fall" in record.states,
        "effort": round(float(np.sqrt(np.mean(record.efforts**2))), 4),
    }
