"""A symmetric body with a symmetric task needs a third of its coordinates, and a tenth of the time."""

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, cross, norm, reject, unit
from ..model import ROOT_VELOCITIES, Model
from .frames import Frames, difference
from .problem import freedom
from .schedule import Schedule

_SAME_PLACE, _SAME_AXIS, _SAME_POSE, _SAME_SOLE = 0.004, 0.02, 0.003, 0.03


def mirrored_freedom(model: Model, schedule: Schedule) -> Floats | None:
    """Return a Problem's freedom in which both sides move alike, if the key poses and contacts all do."""
    poses = np.array([key.coordinates for key in schedule.keys])
    start, changes = Frames(model, poses[0]), difference(poses[0], poses)
    travel = reject(changes[:, :3], UP)
    level = start.axes[np.abs(start.axes[:, 2]) < _SAME_AXIS]
    for left in [cross(UP, travel[norm(travel).argmax()]), *level]:
        if norm(left) > _SAME_PLACE and (ways := _ways(start, unit(reject(left, UP)))) is not None:
            is_alike = np.abs(changes - changes @ ways @ np.linalg.pinv(ways)).max() < _SAME_POSE
            if is_alike and _are_paired(schedule, poses[0, :3], unit(left)):
                return ways
    return None


def _ways(start: Frames, left: Floats) -> Floats | None:
    model, owners = start.model, start.model.owners
    pivots, mirror = start.pivots[owners] - start.pivots[0], np.eye(3) - 2 * np.outer(left, left)
    # A mirror also reverses the sense of a turn.
    senses = -(start.axes @ mirror) @ start.axes.T
    twins = (norm((pivots @ mirror)[:, None] - pivots) < _SAME_PLACE) & (np.abs(senses) > np.cos(_SAME_AXIS))
    if (twins.sum(1) != 1).any():
        return None
    columns = []
    for hinge, twin in np.argwhere(np.triu(twins)).tolist():
        if hinge != twin or senses[hinge, twin] > 0:
            columns.append(np.zeros(ROOT_VELOCITIES + len(owners)))
            columns[-1][[ROOT_VELOCITIES + hinge, ROOT_VELOCITIES + twin]] = 1, np.sign(senses[hinge, twin])
    return np.column_stack([freedom(model, (), cross(left, UP)), *columns])


def _are_paired(schedule: Schedule, middle: Floats, left: Floats) -> bool:
    soles = np.reshape([each.places.mean(0) for each in schedule.contacts], (-1, 3)) - middle
    times = np.reshape([(each.first, each.last) for each in schedule.contacts], (-1, 2))
    images = soles - 2 * np.outer(soles @ left, left)
    return bool(
        ((norm(images[:, None] - soles) < _SAME_SOLE) & (times[:, None] == times).all(2)).any(1).all()
    )
