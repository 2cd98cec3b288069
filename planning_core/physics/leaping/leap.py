"""One leap from stand to stand: optimised, posed on the scene's frames, and checked with the skin."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from ...body.shell import Part
from ...body.skeleton import Pose
from ...geometry.rotations import norm
from ...locomotion.passages import StuckError
from ...motion import pacing
from ...motion.easing import GRAVITY
from ...motion.motion import Contact, Motion, Phase
from ...motion.verification import faults
from ...progress import Progress, Steps, telling
from ..spacetime.frames import Frames
from ..spacetime.problem import Solution
from ..spacetime.solver import solve
from .athlete import SMALL
from .flight import flight_errors, let_fly
from .posing import poses_of
from .script import Script, Style
from .setting import Setting
from .staging import CEILING, OBSTACLE, stage

# Samples in one of the model's seconds. Between these, each frame is a sample, and so obeys the laws exactly.
_FEWEST_SAMPLES, _MOST_SAMPLES = 11.0, 125.0
_ATTEMPTS, _ITERATIONS, _POSES_AT_ONCE = 4, 40, 30
_MOST_UNEVEN = 0.03
_HOPELESS = 0.3  # body weights of missing force, which a little more time would not make up for
_LOPSIDED = 0.002  # a drift of the angular momentum that shows a difference between the sides
# The model's frame rates at which they are checked. Below them no curve between keys could follow a take-off.
_HALF_FRAMES = 16, 90

Writer = Callable[[Setting, Style, float], Script]  # for a step


class ReachError(StuckError):
    """The body's shape keeps the hands from their places, so that other stands would be no better."""


def leap(setting: Setting, write: Writer, style: Style, fps: float, progress: Progress) -> Steps[Motion]:
    """Return the motion, from standing at ease to standing at ease.

    Raises:
        StuckError: The body cannot do it.
    """
    if setting.unevenness > _MOST_UNEVEN:
        raise StuckError(setting.end.stand.place, "the ground is too uneven for both feet at once", "target")
    rate = fps * setting.athlete.model.second
    per_frame = math.ceil(_FEWEST_SAMPLES / rate) / math.ceil(rate / _MOST_SAMPLES)
    failures = []
    for care in range(_ATTEMPTS):
        yield progress
        style = style._replace(care=care)
        script = write(setting, style, 1 / (rate * per_frame))
        solution = yield from telling(solve(stage(setting, script, style), _ITERATIONS), progress)
        if not solution.is_feasible:
            failures.append(_beyond(setting, script, solution))
            if care or solution.residuals["dynamics"] > _HOPELESS:
                break
            continue
        last = len(script.guess) - 1
        samples = np.minimum(np.arange(math.ceil(last / per_frame - 1e-9) + 1) * per_frame, last)
        coordinates = CubicSpline(np.arange(last + 1), solution.coordinates, bc_type="clamped")(samples)
        poses = poses_of(setting, script, style, coordinates, samples)
        for flight in _flights(script, per_frame):
            if flight_errors(setting.athlete.body, poses[flight], fps)[1] > _LOPSIDED:
                let_fly(setting.athlete.body, poses[flight], fps)
        if not (fault := (yield from _fault(setting, script, poses, fps, progress))):
            return _motion(setting, script, solution, poses, fps, per_frame)
        failures.insert(0, fault)
    raise failures[-1 if isinstance(failures[-1], ReachError) else 0]


def _frames(per_frame: float, first: int, last: int) -> tuple[int, int]:
    """Return the first and last frame within some samples."""
    return math.ceil(first / per_frame - 1e-9), math.floor(last / per_frame + 1e-9)


def _flights(script: Script, per_frame: float) -> list[slice]:
    spans = (_frames(per_frame, first, last) for label, first, last in script.phases if label == "flight")
    return [slice(first, last + 1) for first, last in spans if last - first > 1]


def _beyond(setting: Setting, script: Script, solution: Solution) -> StuckError:
    """Say what keeps the optimiser from an answer."""
    worst, hands = solution.unmet[0], script.hands
    if hands and (worst.kind, worst.name) == ("contact", hands.name):
        cause = f"the hands miss its top by {setting.site.spell(worst.amount)}"
        return ReachError(setting.track.to_world(hands.places[0]), cause)
    misses = [worst, *solution.binding[:6], *solution.unmet]
    if miss := next((each for each in misses if each.name in (OBSTACLE, CEILING)), None):
        frames, found = Frames(setting.athlete.model, solution.coordinates[miss.sample]), []
        for link, outline in enumerate(setting.athlete.outlines):
            lane, points = setting.lane_of(link), frames.points(link, outline)
            x, _, z = points.T
            gaps = z - lane.floor(x) if miss.name == OBSTACLE else lane.ceiling(x) - z
            found.append((gaps.min(), link, points[gaps.argmin()]))
        _, link, point = min(found)
        name = setting.lane_of(link).name_at(point)
        cause = f'there is no room to get {"past" if miss.name == OBSTACLE else "under"} "{name}"'
        return StuckError(setting.track.to_world(point), cause, "route", name)
    is_landing = worst.sample >= (script.leave + script.land) / 2
    cause = (
        f"the {'landing' if is_landing else 'take-off'} takes more strength, speed or grip than the body has"
    )
    return StuckError((setting.end if is_landing else setting.start).stand.place, cause, "route")


def _fault(
    setting: Setting, script: Script, poses: Pose, fps: float, progress: Progress
) -> Steps[StuckError | None]:
    body, second = setting.athlete.body, setting.athlete.model.second
    if pacing.snaps(body, poses, fps * min(second / math.sqrt(SMALL), 1)).max() > pacing.MOST_SNAP:
        return StuckError(setting.end.stand.place, "a joint would snap", "verify")
    played = pacing.as_played(body.skeleton, poses, 1 + (_HALF_FRAMES[0] <= fps * second < _HALF_FRAMES[1]))
    pressed = {
        Part(kind, side)
        for kind in ("foot", "forearm", "hand", "finger")[: 4 if script.hands else 1]
        for side in (0, 1)
    }
    for first in range(0, len(played.positions), _POSES_AT_ONCE):
        yield progress
        some = played[first : first + _POSES_AT_ONCE]
        if found := next(faults(body, setting.site.scenery.world, some, {}, pressed), None):
            cause = f'the {body.parts[found.joint]} hits "{found.obstacle}"'
            return StuckError(found.point / body.scale, cause, "verify", found.obstacle)
    return None


def _motion(
    setting: Setting, script: Script, solution: Solution, poses: Pose, fps: float, per_frame: float
) -> Motion:
    last = len(poses.positions) - 1
    frames = partial(_frames, per_frame)
    bounds = [(label, round(first / per_frame)) for label, first, _ in script.phases]
    ends = [*(first for _, first in bounds[1:]), last]
    phases = tuple(
        Phase(label, first, end) for (label, first), end in zip(bounds, ends, strict=True) if end > first
    )
    held = [("foot", *frames(0, script.leave)), ("foot", frames(script.land, script.land)[0], last)]
    held += [("hand", *frames(script.hands.first, script.hands.last))] if script.hands else []
    contacts = tuple(Contact(Part(kind, side), first, end) for kind, first, end in held for side in (0, 1))
    errors = [flight_errors(setting.athlete.body, poses[each], fps) for each in _flights(script, per_frame)]
    figures = _figures(setting, script, solution, *np.max([(0.0, 0.0), *errors], axis=0))
    return Motion(fps, poses, phases, contacts, {}, last, is_physical=True, figures=figures)


def _figures(
    setting: Setting, script: Script, solution: Solution, off: float, drift: float
) -> dict[str, Any]:
    model = setting.athlete.model
    centres = model.centre_of_mass(solution.coordinates[script.leave : script.leave + 2])
    pushes = norm(np.hstack(solution.forces).sum(1)) / (model.mass * GRAVITY)
    airborne = sum(final - first for label, first, final in script.phases if label == "flight")
    return {
        "distance_m": round(model.metre * setting.distance, 3),
        "rise_m": round(model.metre * setting.rise, 3) + 0.0,
        "flight_s": round(model.second * script.step * airborne, 3),
        "takeoff_m_s": round(float(norm((centres[1] - centres[0])[::2])) / script.step * model.second, 2),
        "landing_weights": round(float(pushes[script.land :].max()), 2),
        "parabola_mm": round(1000 * off, 3),
        "momentum_percent": round(100 * drift, 3),
        "residuals": {
            kind: float(f"{value:.3g}") for kind, value in solution.residuals.items() if kind != "restraint"
        },
        "iterations": solution.iterations,
    }
