"""The state from which a simulation starts."""

import numpy as np

from ...arrays import Floats
from ...body.body import Body
from ...body.skeleton import Pose
from ...geometry.rotations import norm, to_vectors, wrapped
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ...motion.verification import check_start
from ..control.figure import Figure
from ..model import ROOT_COORDINATES, root_turns

_FASTEST_ROOT, _FASTEST_JOINT = 30.0, 40.0  # a Model's metres and radians a second; more is a cut
_DEEPEST = 0.2  # an adult's metres by which feet may start in uneven ground


def starting_state(figure: Figure, poses: Pose, fps: float) -> tuple[Floats, Floats, list[str]]:
    """Return coordinates within the joints' limits, velocities, and any warning."""
    model = figure.humanoid.model
    history = model.coordinates(poses)
    turns = root_turns(history)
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
    coordinates = history[-1]
    coordinates[ROOT_COORDINATES:] = np.clip(coordinates[ROOT_COORDINATES:], *model.limits)
    return coordinates, velocities, warnings


def standing_in(body: Body, world: World, pose: Pose) -> tuple[dict[int, float], float]:
    """Return the result of `check_start`, once the body is lifted by the metres that its feet are sunk in.

    Raises:
        PlanningError: It is inside something else.
    """
    feet = [joint for joint, part in body.parts.items() if part.kind == "foot"]
    chosen = body.points_on(*feet)
    points = body.skin.posed(body.skeleton, pose, chosen)
    hits = Scenery(world, 1.0).ground(points, _DEEPEST * body.scale, 0.0)
    sunk = float((hits.points - points)[hits.found, 2].max(initial=0))
    return check_start(body, world, Pose(pose.rotations, pose.positions + np.array([0, 0, sunk]))), sunk
