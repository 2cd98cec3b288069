"""Step a crowd through time, and note where everybody is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats, Ints
from ..errors import PlanningError, spell_length
from ..geometry.rotations import norm, wrapped, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..navigation.ground import Passer
from ..progress import Progress, Steps, finish, telling
from .agents import GONE, STEP, UNDER_WAY, no_agents
from .areas import within_reach
from .flight import Flight
from .floor import Floor
from .floor_survey import survey_floor
from .flow import FINDING_WAYS
from .groups import Group
from .minds import mind_of
from .pedestrians import destinations_of
from .scatter import scatter, shape_agents
from .situation import Situation
from .trails import Trails
from .walking import Walking

_MARGIN, _ROAMING_MARGIN = 20.0, 70.0  # of ground that is mapped round a crowd's places
_COARSE = 0.2  # the side of a cell from which the user is told
_FRAMES_AT_ONCE = 50
_TURN_RATE, _TURN_SECONDS = 3.5, 0.25  # radians a second at most; the lag of a heading


class Simulation:
    """Made by `set_up`. Its Situation is in an adult's metres."""

    def __init__(self, situation: Situation, passers: Sequence[Passer]) -> None:
        self.situation, self._passers = situation, passers
        self._movers: list[Callable[[], None]] = []
        shapes = [shape_agents(situation, group) for group in range(len(situation.groups))]
        self.sizes, self.looks = (np.concatenate(each) for each in zip(*shapes, strict=True))
        self._place_discs(0.0)

    def start(self) -> Steps[None]:
        """Make the minds, once the agents are in place."""
        situation, self._minds = self.situation, []
        for number, group in enumerate(situation.groups):
            yield FINDING_WAYS
            if group.behaviour == "walk" and not group.flies:  # its mind would find the ways in one step
                destinations_of(situation, number, group.goals)
                yield from self.catch_up(FINDING_WAYS)
            self._minds.append(mind_of(situation, number))
        flies = np.array([group.flies for group in situation.groups])[situation.agents.groups]
        if not flies.all():
            self._movers.append(Walking(situation, np.flatnonzero(~flies).astype(np.int32)).advance)
        if flies.any():  # after those on the ground, whose way they keep out of
            self._movers.append(Flight(situation, np.flatnonzero(flies).astype(np.int32)).advance)

    def catch_up(self, progress: Progress) -> Steps[None]:
        """Do in steps what the minds have put off, and would otherwise do at once."""
        while self.situation.pending:
            yield progress
            yield from telling(self.situation.pending.pop(0), progress)

    def step(self) -> None:
        situation = self.situation
        while situation.pending:
            finish(situation.pending.pop(0))
        self._place_discs(situation.seconds + 1.5 * STEP)  # trails show each step half a step late
        for mind in self._minds:
            mind.think()
        for advance in self._movers:
            advance()
        situation.seconds = STEP * (round(situation.seconds / STEP) + 1)

    def _place_discs(self, seconds: float) -> None:
        if self._passers:
            self.situation.discs = discs_at(self._passers, seconds) / self.situation.scenery.scale


def discs_at(passers: Sequence[Passer], seconds: float) -> Floats:
    """Return the (M, 7) table of discs that `agents.DISC_X` describes, in the Passers' units."""
    tables = [np.zeros((0, 7))]
    for _, times, centres, radii, levels in passers:
        late = min(int(np.searchsorted(times, seconds, "right")), len(times) - 1)
        early = max(late - 1, 0)
        span = max(times[late] - times[early], 1e-9)
        share, travel = min(max((seconds - times[early]) / span, 0), 1), centres[late] - centres[early]
        table = np.empty((radii.shape[1], 7))
        table[:, :2], table[:, 5:] = centres[early] + share * travel, travel / span * (share < 1)
        table[:, 2] = radii[late] if share == 1 else np.maximum(radii[early], radii[late])
        table[:, 3:5] = (
            (-1e9, 1e9) if levels is None else levels[early] + share * (levels[late] - levels[early])
        )
        tables.append(table)
    return np.vstack(tables)


def floor_for(groups: Sequence[Group], scenery: Scenery, widely: bool = False) -> Steps[Floor]:
    """Survey the ground round the places of those groups that walk; `widely` for a long way round."""
    walking, box = [each for each in groups if not each.flies], np.zeros((2, 2))
    if walking and scenery.world.obstacles:
        places = [place for each in walking for place in each.places]
        corners = [place.corners for place in places]
        corners += [place.centre() + place.shifts for place in places if place.shifts is not None]
        points = np.vstack(corners)[:, :2]
        roams = widely or any(each.behaviour not in ("walk", "stand") for each in walking)
        margin = (_ROAMING_MARGIN if roams else _MARGIN) + 0.7 * sum(each.count for each in walking) ** 0.5
        centre, half = scenery.world.tree.boxes[0].reshape(2, 3)[:, :2] / scenery.scale
        box = np.clip([points.min(0) - margin, points.max(0) + margin], centre - half, centre + half)
    return (yield from survey_floor(scenery, box, max((each.height for each in walking), default=1.8) + 0.05))


def set_up(
    groups: Sequence[Group], world: World, scale: float = 1.0, seed: int = 0, passers: Sequence[Passer] = ()
) -> Steps[Simulation]:
    """Scatter some groups in a World. `scale` is that of the people in it, against an adult.

    Raises:
        InputError, PlanningError: A group lacks something that its behaviour needs, room, or a way.
    """
    groups, scenery = [each.scaled(1 / scale) for each in groups], Scenery(world, scale)
    try:
        return (yield from _set_up(groups, scenery, seed, passers, widely=False))
    except PlanningError as error:
        if error.stage != "route":
            raise
    return (yield from _set_up(groups, scenery, seed, passers, widely=True))


def _set_up(
    groups: Sequence[Group], scenery: Scenery, seed: int, passers: Sequence[Passer], widely: bool
) -> Steps[Simulation]:
    floor = yield from floor_for(groups, scenery, widely)
    situation = Situation(scenery, floor, groups, no_agents(sum(each.count for each in groups)), seed)
    if floor.grid[2] > _COARSE:
        situation.warnings.append(
            f"The crowd is spread so widely that the ground is mapped in cells of "
            f"{spell_length(floor.grid[2] * scenery.scale)}, so narrow doors may count as closed."
        )
    simulation = Simulation(situation, passers)
    for group in range(len(groups)):
        yield from scatter(situation, group)
    if widely:  # before that, the way up may only have been too far off to be mapped
        situation.groups = [_with_goals_in_reach(situation, group) for group in range(len(groups))]
    yield from simulation.start()
    return simulation


def _with_goals_in_reach(situation: Situation, group: int) -> Group:
    own, rows, agents = situation.groups[group], situation.rows(group), situation.agents
    if own.flies:
        return own
    radius = float(agents.radii[rows].max())
    goals = tuple(within_reach(situation.floor, each, radius, agents.nodes[rows]) for each in own.goals)
    situation.warnings += [
        f'"{own.name}" has no way onto {each.name}, and gathers round it.' for each in goals if each.beside
    ]
    return replace(own, goals=goals)


def record(simulation: Simulation, frames: int, fps: float) -> Steps[Trails]:
    """Run for some frames, of which the first shows the start."""
    situation, steps = simulation.situation, math.ceil((frames - 1) / fps / STEP) + 2
    agents, scale = situation.agents, situation.scenery.scale
    count = len(agents.radii)
    positions, headings = (
        np.empty((steps + 1, count, 3), np.float32),
        np.empty((steps + 1, count), np.float32),
    )
    arrivals, ends = np.full(count, -1), np.full(count, frames)
    leaves = np.array([group.leaves for group in situation.groups])[agents.groups]
    positions[0] = agents.positions
    facing = np.random.default_rng([situation.seed]).uniform(-np.pi, np.pi, count)
    for step in range(1, steps + 1):
        yield (progress := Progress("Simulating", 0.15 + 0.45 * step / steps))
        yield from simulation.catch_up(progress)
        simulation.step()
        facing = _turned(facing, agents.velocities, agents.wishes, agents.polite, at_once=step == 1)
        positions[step], headings[step] = agents.positions, facing
        if (frame := math.ceil((step - 1) * STEP * fps)) < frames:
            is_there = np.where(agents.states == GONE, leaves, agents.states != UNDER_WAY)  # or was caught
            arrivals = np.where(is_there, np.where(arrivals < 0, frame, arrivals), -1)
            ends[(agents.states == GONE) & (ends == frames)] = frame
    headings[0] = headings[1]
    times = np.arange(frames) / fps / STEP
    return Trails(
        fps,
        (yield from _smoothed(positions * np.float32(scale), times)),
        (yield from _smoothed(gaussian_filter1d(headings, 1.5, axis=0, mode="nearest"), times)),
        agents.groups.copy(),
        simulation.looks,
        simulation.sizes,
        scale * agents.radii,
        arrivals,
        ends,
        tuple(dict.fromkeys(situation.warnings)),
    )


def _turned(headings: Floats, velocities: Floats, wishes: Floats, polite: Ints, at_once: bool) -> Floats:
    """A pedestrian who is jostled, or steps aside, goes on looking where it wants to go."""
    wanted = wishes[:, :2] / np.maximum(norm(wishes[:, :2]), 0.3)[:, None]
    ways = velocities[:, :2] * np.where(polite & ~wanted.any(1), 0.0, 1.0)[:, None] + 0.5 * wanted
    turns, pace = wrapped(yaw_of(ways) - headings), norm(ways)
    if at_once:
        return headings + turns * (pace > 1e-6)
    most = STEP * _TURN_RATE * np.where(polite, 1, 2)
    return headings + np.clip(turns * STEP / _TURN_SECONDS * np.minimum(pace / 0.4, 1), -most, most)


def _smoothed(samples: Floats, times: Floats) -> Steps[Floats]:
    """Evaluate the quadratic B-spline over samples at times in steps. It starts on the first, at rest.

    It keeps within the hull of three samples, and so goes through nothing that they go round.
    """
    result = np.empty((len(times), *samples.shape[1:]), np.float32)
    for frame, time in enumerate(times.tolist()):
        if frame % _FRAMES_AT_ONCE == 0:
            yield Progress("Simulating", 0.6)
        middle, share = math.floor(time), time % 1
        before, on, after = (samples[max(middle + offset, 0)] for offset in (-1, 0, 1))
        result[frame] = on + 0.5 * (1 - share) ** 2 * (before - on) + 0.5 * share**2 * (after - on)
    return result


def simulate(
    groups: Sequence[Group],
    world: World,
    frames: int,
    fps: float,
    scale: float = 1.0,
    seed: int = 0,
    passers: Sequence[Passer] = (),
) -> Steps[Trails]:
    """`set_up` and `record` in one."""
    return (yield from record((yield from set_up(groups, world, scale, seed, passers)), frames, fps))
