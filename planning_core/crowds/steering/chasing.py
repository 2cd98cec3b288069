"""Where a group is led by what moves: its target and its threats."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ...arrays import Floats
from ...geometry.rotations import UP, about, apply, inner, norm, unit, wrapped, yaw_of
from ..agents import STEP
from ..groups import Other, Place
from .courses import Ways
from .senses import Senses, Sighting

HASTE = 1.9  # times the usual speed, when it flees or has fallen behind
_FORESIGHT, _REACTION = 4.0, 0.6  # seconds
_CLOSING, _WHEELING = 0.8, 0.6  # seconds: to make up a gap; the lag of a formation in a turn
_MOST_MATCHED = 400


def interception(senses: Senses, quarry: Sighting, speeds: Floats) -> Floats:
    """Return where each would meet its quarry at some speed, if that went straight on."""
    offsets, seconds = quarry.points - senses.positions, np.zeros(len(speeds))
    for _ in range(4):
        seconds = np.minimum(
            norm(offsets + seconds[:, None] * quarry.velocities) / (speeds + 1e-9), _FORESIGHT
        )
    points = quarry.points + seconds[:, None] * quarry.velocities
    return np.where(senses.reaches(np.arange(len(points)), points)[:, None], points, quarry.points)


def pursuit(senses: Senses, ways: Ways, quarry: Sighting) -> Floats:
    """Return velocities that head off a quarry, and then stay at its heels."""
    heels = (quarry.gaps - senses.radii - 0.3 * norm(quarry.velocities)) / _CLOSING
    onwards = inner(quarry.velocities, unit(quarry.points - senses.positions))
    speeds = (heels + onwards).clip(0, senses.speeds)
    return ways.towards(interception(senses, quarry, senses.speeds)) * speeds[:, None]


def coming_gaps(senses: Senses, threat: Sighting) -> Floats:
    """Return how far off a threat will be by the time that one has turned to run."""
    closing = inner(threat.velocities, unit(senses.positions - threat.points))
    return np.maximum(threat.gaps - _REACTION * np.maximum(closing, 0), 0)


def escape(senses: Senses, threat: Sighting, foresees: bool) -> Floats:
    """Return unit directions away from a threat. With foresight, also out of its line."""
    away = (senses.positions - threat.points) * senses.free_axes
    if not foresees:
        return unit(away)
    line = unit(threat.velocities * senses.free_axes)
    ahead = inner(away, line)
    closing = norm(threat.velocities) / (norm(threat.velocities) + senses.speeds + 1e-9)
    # It flees from where the threat will be, though never from beyond itself.
    aside = unit(
        away - ahead[:, None] * line + 1e-3 * senses.radii[:, None] * line[:, [1, 0, 2]] * (1, -1, 0)
    )
    return unit(unit(away) + 2 * aside * (closing * np.maximum(ahead, 0) / (norm(away) + 1e-9))[:, None])


class Formation:
    """Each keeps a station that turns with its leader. The agents of a target group are dealt out evenly."""

    def __init__(self, senses: Senses, target: Other) -> None:
        self._senses, self._target, self._ways = senses, target, Ways(senses)
        leaders = 1 if isinstance(target, Place) else senses.situation.groups[target].count
        self._leaders = np.arange(len(senses.members)) % leaders
        self._stations, self._yaws = np.zeros((len(senses.members), 3)), np.zeros(len(senses.members))
        self._is_formed = False

    def _sight(self) -> Sighting:
        senses, target = self._senses, self._target
        if isinstance(target, Place):
            seen, centre = senses.sight(target), target.centre(senses.situation.seconds)
            if not senses.group.flies:
                centre[2] = (target.corners + target.shift(senses.situation.seconds))[:, 2].min()
            radius = 0.5 * np.ptp(target.corners, axis=0)[:2].min()
            return seen._replace(points=np.tile(centre, (len(seen.gaps), 1)), radii=seen.radii + radius)
        return senses.sight_agents(senses.situation.members(target)[self._leaders])

    def _form(self, leaders: Sighting) -> None:
        """Take the points of a lattice that are nearest to the offset, and leave the leader its room."""
        senses, offset = self._senses, np.array(self._senses.group.offset) * self._senses.free_axes
        gap, room = 1.3 * senses.spacing, leaders.radii.max() + senses.group.radius
        most = int(np.bincount(self._leaders).max())
        side = int(most**0.5 + room / gap) + 2
        rows, columns = np.indices((2 * side + 1, 2 * side + 1)).reshape(2, -1) - side
        lattice = offset + gap * np.column_stack([0.866 * rows, columns + 0.5 * (rows % 2), 0 * rows])
        lattice = lattice[norm(lattice) > room + 0.5 * senses.group.radius]
        # Of those that are equally near, the ones beside and behind come first.
        lattice = lattice[
            np.argsort(norm((lattice - offset) * (1.01, 1, 1)) + 1e-3 * lattice[:, 0], kind="stable")
        ]
        own = apply(about(UP, -self._yaws), senses.positions - leaders.points)
        for leader in range(self._leaders.max() + 1):
            rows = np.flatnonzero(self._leaders == leader)
            stations = lattice[: len(rows)]
            if len(rows) <= _MOST_MATCHED:
                stations = stations[linear_sum_assignment(cdist(own[rows], stations, "sqeuclidean"))[1]]
            self._stations[rows] = stations

    def velocities(self) -> Floats:
        senses, leaders = self._senses, self._sight()
        pace = norm(leaders.velocities[:, :2]) / (0.2 * senses.speeds + 1e-9)
        turns = wrapped(yaw_of(leaders.velocities) - self._yaws)
        if not self._is_formed:  # until a leader first moves, nobody knows where its front is
            self._yaws, self._is_formed = self._yaws + turns, bool((pace > 0.1).any())
            turns = 0 * turns
            if self._is_formed or not self._stations.any():
                self._form(leaders)
        before = apply(about(UP, self._yaws), self._stations)
        self._yaws = self._yaws + turns * np.minimum(pace, 1) * STEP / _WHEELING
        stations = apply(about(UP, self._yaws), self._stations)
        points, rows = leaders.points + stations, np.arange(len(stations))
        # Where a wall is in the way of its station, it falls in behind the leader.
        is_open = senses.reaches(rows, points, 0.7 * senses.group.radius)[:, None]
        drift = leaders.velocities + (stations - before) / STEP
        slack = np.maximum(norm(points - senses.positions) - 0.3 * senses.radii, 0)
        keeping = drift + unit(points - senses.positions) * (slack / _CLOSING)[:, None]
        if not is_open.all():
            following = pursuit(
                senses,
                self._ways,
                leaders._replace(gaps=norm(leaders.points - senses.positions) - leaders.radii - senses.radii),
            )
            keeping = np.where(is_open, keeping, 1.3 * following)
        keeping *= senses.free_axes
        return keeping * np.minimum(1, HASTE * senses.speeds / (norm(keeping) + 1e-9))[:, None]
