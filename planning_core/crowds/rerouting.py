"""Give one agent a new way among all the others, who stay as they are. Lengths are an adult's metres.

A beam search over accelerations. The agent's old trail is always among the candidates, so the search has
somewhere to go on from even in a crush where nobody makes room.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..errors import InputError, PlanningError, spell_length
from ..geometry.rotations import facing, norm, wrapped, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..navigation.ground import Passer
from ..progress import Progress, Steps
from . import agents as ag
from .areas import nodes_of, within_reach
from .floor import Floor, locate, walk_all
from .flow import distances_to
from .groups import Group, Place
from .simulation import discs_at, floor_for
from .trails import Trails

_BEAT, _BEAM, _PER_SQUARE, _SQUARE = 0.25, 240, 3, 0.3  # seconds; candidates in all, and in each square
_WAYS = facing(np.arange(8) * np.pi / 4)[:, :2]
_PUSHES = np.vstack([np.zeros(2), 0.5 * _WAYS[::2], 1.6 * _WAYS])  # ahead and to the left, in m/s²
_EFFORT, _SHYNESS, _ELBOW_ROOM = 0.12, 2.0, 0.3  # seconds that a second of either costs
_USUAL_SPEED, _STAIR_SPEED, _THERE = Group.speed, 0.75, 0.08
_TURN_RATE = 3.5


class _Beam(NamedTuple):
    """B candidates, after a beat of K frames."""

    paths: Floats  # (B, K, 3) over that beat
    velocities: Floats  # (B, 2)
    nodes: Ints
    costs: Floats  # seconds
    parents: Ints  # in the Beam before

    def only(self, rows: Ints) -> "_Beam":
        return _Beam(*(each[rows] for each in self))


class _Search:
    def __init__(
        self,
        trails: Trails,
        agent: int,
        floor: Floor,
        goals: Ints,
        scale: float,
        walker: Group,
        passers: Sequence[Passer],
    ) -> None:
        self._trails, self._agent, self._floor, self._scale = trails, agent, floor, scale
        self._walker, self._passers = walker, passers
        self.lengths = distances_to(floor, goals, walker.radius)

    def old_way(self, frames: Ints) -> _Beam:
        """Return the agent's own trail over some frames, as a candidate."""
        trail = self._trails.positions[:, self._agent]
        path = trail[frames].astype(float) / self._scale
        velocity = (
            (trail[frames[-1], :2] - trail[max(frames[-1] - 1, 0), :2]) * self._trails.fps / self._scale
        )
        cost = np.array([frames[-1] / self._trails.fps])
        return _Beam(
            path[None], velocity[None], locate(self._floor, path[-1], reach=1.0), cost, np.zeros(1, int)
        )

    def grow(self, beam: _Beam, frames: Ints) -> _Beam:
        """Try every push on every candidate, and keep the best of those that touch nothing."""
        floor, walker = self._floor, self._walker
        times, count = np.arange(1, len(frames) + 1) / self._trails.fps, len(_PUSHES) + 1
        yaws = yaw_of(beam.velocities)[:, None]
        pushes = _PUSHES[:, :1] * facing(yaws)[..., :2] + _PUSHES[:, 1:] * facing(yaws + np.pi / 2)[..., :2]
        braking = -beam.velocities / np.maximum(norm(beam.velocities) / 1.6, times[-1])[:, None]
        pushes = np.hstack([pushes, braking[:, None]]).reshape(-1, 2)
        parents = np.repeat(np.arange(len(beam.costs)), count)
        starts, before = beam.paths[parents, -1], beam.velocities[parents]
        velocities = before + times[-1] * pushes
        paths = np.repeat(starts[:, None], len(times), axis=1)
        paths[..., :2] += before[:, None] * times[:, None] + 0.5 * pushes[:, None] * times[:, None] ** 2
        nodes = walk_all(
            floor, beam.nodes[parents], starts, paths[:, -1], walker.radius + 0.6 * floor.grid[2]
        )
        rises = floor.places[nodes, 2] - starts[:, 2]
        paths[..., 2] += rises[:, None] * times / times[-1]
        fastest = walker.speed * np.where(np.abs(rises) > 0.1, _STAIR_SPEED / _USUAL_SPEED, 1.0)
        allowed = (nodes >= 0) & (norm(velocities) <= np.maximum(fastest, norm(before) - 0.1))
        effort = _EFFORT * norm(pushes) ** 2 + np.minimum(self.lengths[nodes] / 0.5, 1)
        grown = _Beam(paths, velocities, nodes, beam.costs[parents] + times[-1] * effort, parents).only(
            allowed
        )
        gaps = np.min([self._gaps(grown.paths[:, row], frame) for row, frame in enumerate(frames)], axis=0)
        gaps = np.minimum(gaps, floor.clearances[grown.nodes] - walker.radius + 0.1)
        grown.costs[:] += times[-1] * _SHYNESS * np.maximum(1 - gaps / _ELBOW_ROOM, 0) ** 2
        return self._best(grown.only(gaps >= 0))

    def _gaps(self, points: Floats, frame: int) -> Floats:
        """Return how far the agent at each of (B, 3) points is from touching anybody."""
        trails, scale, walker = self._trails, self._scale, self._walker
        gaps, others = np.full(len(points), np.inf), trails.positions[frame] / scale
        if not len(points):
            return gaps
        reach = walker.radius + trails.radii.max() / scale + _ELBOW_ROOM
        near = (others > points.min(0) - reach).all(1) & (others < points.max(0) + reach).all(1)
        near &= (trails.ends > frame) & (np.arange(len(near)) != self._agent)
        if near.any():
            flat = np.array([1, 1, 0.01])  # heights tell only whether they are on one floor
            distances, rows = KDTree(others[near] * flat).query(
                points * flat, range(1, min(4, near.sum()) + 1)
            )
            is_level = np.abs(others[near][rows, 2] - points[:, 2:]) < walker.height
            gaps = np.where(is_level, distances - trails.radii[near][rows] / scale, np.inf).min(1)
        for disc in discs_at(self._passers, frame / trails.fps) / scale:
            is_level = (disc[ag.DISC_TOP] > points[:, 2]) & (
                disc[ag.DISC_BOTTOM] < points[:, 2] + walker.height
            )
            own = norm(points[:, :2] - disc[:2]) - disc[ag.DISC_RADIUS]
            gaps = np.where(is_level & (disc[ag.DISC_RADIUS] > 0), np.minimum(gaps, own), gaps)
        return gaps - walker.radius

    def scores(self, beam: _Beam) -> Floats:
        """Return the costs so far, plus an estimate of the rest from a moment ahead, so that speed counts."""
        ends, left = beam.paths[:, -1, :2], self.lengths[beam.nodes]
        soon = walk_all(self._floor, beam.nodes, ends, ends + 0.5 * beam.velocities)
        return beam.costs + 1.3 * np.where(soon >= 0, self.lengths[soon], left + 1) / self._walker.speed

    def _best(self, beam: _Beam) -> _Beam:
        """Keep few in any one square, so that other ways round a group stay open."""
        beam = beam.only(np.argsort(self.scores(beam), kind="stable"))
        squares = np.floor(beam.paths[:, -1] / (_SQUARE, _SQUARE, 1.0)).astype(int) @ (1, 1 << 20, 1 << 40)
        order = np.argsort(squares, kind="stable")
        places = np.arange(len(order)) - np.searchsorted(squares[order], squares[order])
        return beam.only(np.sort(order[places < _PER_SQUARE])[:_BEAM])


def reroute(
    trails: Trails,
    agent: int,
    frame: int,
    goal: Place,
    world: World,
    scale: float,
    passers: Sequence[Passer] = (),
    speed: float | None = None,
    height: float = 1.8,
) -> Steps[Trails]:
    """Send an agent on the ground to a goal, from a frame that is counted from 0. Arguments are the World's.

    Raises:
        InputError, PlanningError: It is gone by then, or has no way there.
    """
    if not 0 <= frame < min(trails.ends[agent], trails.frames - 1):
        raise InputError("The agent is gone by that frame, or the crowd has ended. Start earlier.")
    start = Place("its place", "point", trails.positions[frame, agent].astype(float))
    own_speed, radius = speed or _USUAL_SPEED * scale, float(trails.radii[agent])
    walker = Group("", 1, start, goals=(goal,), radius=radius, height=height, speed=own_speed).scaled(
        1 / scale
    )
    scenery = Scenery(world, scale)
    for widely in (False, True):
        floor, place = (yield from floor_for([walker], scenery, widely)), walker.goals[0]
        nearby = locate(floor, walker.start.data, walker.radius, 0.5)
        if widely:
            place = within_reach(floor, place, walker.radius, nearby[nearby >= 0])
        if not len(nodes := nodes_of(floor, place, walker.radius)):
            problem = f"There is no ground at {goal.name}, the agent's new goal. Put it on a rendered mesh."
            raise PlanningError(problem, "goal", point=goal.centre())
        search = _Search(trails, agent, floor, nodes, scale, walker, passers)
        if nearby[0] >= 0 and math.isfinite(search.lengths[nearby[0]]):
            break
    else:
        raise PlanningError(f"The agent has no way to {goal.name}.", "route", point=goal.centre())
    beams, beat = [search.old_way(np.array([frame]))], max(round(_BEAT * trails.fps), 1)
    for first in range(frame + 1, trails.frames, beat):
        yield Progress("Rerouting", 0.15 + 0.45 * (first - frame) / (trails.frames - frame))
        frames = np.arange(first, min(first + beat, trails.frames))
        beam, old = search.grow(beams[-1], frames), search.old_way(frames)
        if frames[-1] < trails.ends[agent] and old.nodes[0] >= 0:
            beam = _Beam(*map(np.concatenate, zip(old, beam, strict=True)))
        if not len(beam.costs):
            raise PlanningError(
                "The agent is hemmed in by the others. Start earlier, or choose another goal.", "route"
            )
        beams.append(beam)
    row, paths = int(search.scores(beams[-1]).argmin()), []
    left = scale * float(search.lengths[beams[-1].nodes[row]])
    for beam in beams[::-1]:
        paths.append(beam.paths[row])
        row = beam.parents[row]
    path = np.vstack(paths[::-1])
    there = search.lengths[locate(floor, path, reach=1.0)] < _THERE + 2 * walker.radius
    warning = f"The agent is still {spell_length(left)} from {goal.name} on the last frame."
    positions, headings = trails.positions.copy(), trails.headings.copy()
    arrivals, ends = trails.arrivals.copy(), trails.ends.copy()
    positions[frame + 1 :, agent] = scale * path[1:]
    headings[frame:, agent] = _headings(path, headings[frame, agent], trails.fps)
    arrivals[agent], ends[agent] = frame + there.argmax() if there.any() else -1, trails.frames
    warnings = () if there.any() else (warning,)
    return replace(
        trails, positions=positions, headings=headings, arrivals=arrivals, ends=ends, warnings=warnings
    )


def _headings(path: Floats, first: float, fps: float) -> Floats:
    """Turn from a first heading to the way that a path goes, as far as it goes anywhere."""
    velocities, headings = gaussian_filter1d(np.gradient(path, axis=0), 0.2 * fps, axis=0) * fps, [first]
    for velocity in velocities[1:]:
        eagerness = min(float(norm(velocity[:2])) / 0.5, 1) ** 2
        rate = np.clip(5 * eagerness * wrapped(yaw_of(velocity) - headings[-1]), -_TURN_RATE, _TURN_RATE)
        headings.append(headings[-1] + float(rate) / max(fps, 5))
    return np.array(headings)
