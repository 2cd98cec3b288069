"""Plan a Simulate: start from the pose and its velocity, run the controller, and sample the frames."""

from dataclasses import asdict
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline

from ...body.body import Body
from ...body.shell import Part
from ...body.skeleton import Pose
from ...errors import InputError, PlanningError, spell_length
from ...geometry.rotations import norm
from ...geometry.world import World
from ...locomotion.stops import furnished
from ...motion.motion import Contact, Motion, Phase, runs
from ...progress import Progress, Steps
from ..control.figure import build_figure
from ..control.gains import Gains
from ..control.senses import TICK
from ..control.steps import SPEEDS
from ..humanoid import build_humanoid
from ..model import Model
from .finishing import finished, without_jolts
from .start import standing_in, starting_state
from .task import Simulate
from .trial import Record, Trial
from .tuning import tuned

LONGEST = 600.0  # seconds
_REMEDY = "Lead its path round what is in the way, or set an end frame to keep the attempt."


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
    coordinates, velocities, warnings = starting_state(figure, poses, fps)
    seconds = Trial(figure, world, task, coordinates, velocities).script().ticks * TICK * model.second
    if seconds > 2 * LONGEST:
        raise InputError(f"The way would take over {LONGEST:.0f} seconds, which is the limit. Shorten it.")
    farthest = start.positions[:1] + SPEEDS["run"][2] * model.metre / model.second * seconds
    world = furnished(body, world, start, (), farthest)
    resting, sunk = standing_in(body, world, start)
    coordinates[2] += sunk / model.metre
    trial = Trial(figure, world, task, coordinates, velocities)
    gains = (yield from tuned(trial, task.tune, np.random.default_rng(seed))) if task.tune else Gains()
    record = yield from trial.run(gains)
    trouble = _trouble(trial, record)
    if task.has_way and task.end_frame is None and not trial.has_arrived(record):
        short = f"It stops {spell_length(record.left * model.metre)} short of the end of its way."
        raise PlanningError(
            " ".join(filter(None, [short, trouble, _REMEDY])),
            "simulate",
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
    played, faults = yield from finished(figure, world, sampled, states.tolist(), resting, sunk, fps)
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
