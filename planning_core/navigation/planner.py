"""Plan Navigate for one character or many: routes from the tree, and then their performances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.skeleton import Pose
from ..errors import InputError, PlanningError, spell_length
from ..geometry.rotations import norm, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..locomotion.passages import StuckError
from ..locomotion.site import Site
from ..locomotion.stops import furnished, locate
from ..progress import Progress, Steps
from . import reel as rl
from .actor import Actor
from .edits import Region
from .ground import Ground, Passer
from .journey import Journey, Stretch
from .library import Library
from .machine import BLOCKED, NARROW
from .performance import Performer, Troupe
from .route import Query, Route
from .routing import Router, as_passer
from .survey import Survey
from .task import Navigate

__all__ = ["Draft", "Journey", "Navigator", "Stretch", "Walker", "plan_navigation"]

FARTHEST = 500.0  # an adult's metres, in a straight line
_MARGINS = 8.0, 30.0, 100.0  # round the starts and goals, within which a way is looked for
_ATTEMPTS, _PLACES = 8, 3


class Walker(NamedTuple):
    """Copies of a character in one pose may share a Body, and then share their Stretches too."""

    name: str
    body: Body
    pose: Pose
    task: Navigate


class Draft(NamedTuple):
    """A route that has not been performed."""

    path: Floats  # (K, 3) on the ground
    labels: list[str]  # K kinds of behaviour
    seconds: float


def plan_navigation(
    walkers: Sequence[Walker],
    world: World,
    library: Library,
    fps: float,
    seed: int = 0,
    regions: Sequence[Region] = (),
    passers: Sequence[Passer] = (),
) -> Steps[list[Journey]]:
    """Plan for all, so that they avoid each other. The first one's pace and search hold for all.

    Raises:
        InputError: A goal is too far.
        PlanningError: Some character has no way; it says where it got stuck, and why.
    """
    company = yield from _Company.gather(walkers, world, library, fps, regions)
    routes, queries = yield from company.route([each.task for each in walkers], passers)
    rng, journeys = np.random.default_rng(seed), []
    for number, performer in enumerate(company.performers):
        failures = list[StuckError]()
        while True:
            query, steps = (
                queries[number],
                performer.perform(routes[number], queries[number].ground, queries[number].arrival),
            )
            try:
                journeys.append((yield from _within(steps, number, len(walkers))))
                break
            except StuckError as error:
                failures.append(error)
            point = performer.site.puppet.scale * failures[-1].point
            # What goes wrong in one place after another is the body's doing, and no detour helps.
            elsewhere = sum(
                not any(map(each.is_like, failures[:index]))
                for index, each in enumerate(failures)
                if str(each) == str(failures[-1])
            )
            if len(failures) == _ATTEMPTS or elsewhere == _PLACES:
                raise _stuck(query, failures[0], performer.site.puppet.scale)
            queries[number] = query._replace(ground=_shunning(query, point, len(failures), rng))
            others = [
                as_passer(*each)
                for index, each in enumerate(zip(queries, routes, strict=True))
                if index != number
            ]
            try:
                routes[number] = yield from company.router.route(queries[number], [*passers, *others])
            except PlanningError:
                raise _stuck(query, failures[0], performer.site.puppet.scale) from None
    return journeys


class Navigator:
    """Finds routes again and again, for a preview."""

    def __init__(
        self, walker: Walker, world: World, library: Library, regions: Sequence[Region] = ()
    ) -> None:
        self._walker, self._world, self._library, self._regions = walker, world, library, regions
        self._company: _Company | None = None

    def update(self, world: World, regions: Sequence[Region]) -> None:
        self._world, self._regions = world, regions
        if self._company:
            self._company.update(_floored([self._walker], world), regions)

    def draft(self, task: Navigate, passers: Sequence[Passer] = ()) -> Steps[Draft]:
        if self._company is None:
            self._company = yield from _Company.gather(
                [self._walker], self._world, self._library, 24.0, self._regions
            )
        (route,), (query,) = yield from self._company.route([task], passers)
        points, labels = [query.start[None]], ["walk"]
        for step in range(len(route.moves)):
            behaviour = self._library.behaviours[route.move(step).name]
            path = rl.path_of(behaviour.reel)
            points.append(route.bent(step, path, rl.shares(path))[::-8][::-1])
            labels += [behaviour.label] * len(points[-1])
        path = np.vstack(points)
        path[:, 2] = query.ground.heights[query.ground.cells(path)]
        return Draft(path, labels, float(route.times[-1]))


class _Company:
    """The characters in their scene."""

    def __init__(self, library: Library) -> None:
        self._library, self._names = library, list[str]()
        self.performers, self._surveys = list[Performer](), dict[Troupe, Survey]()
        self._routers: dict[tuple[str, str, int], Router] = {}

    @staticmethod
    def gather(
        walkers: Sequence[Walker], world: World, library: Library, fps: float, regions: Sequence[Region]
    ) -> Steps["_Company"]:
        company, troupes, world = _Company(library), dict[Body, Troupe](), _floored(walkers, world)
        for number, (name, body, pose, _) in enumerate(walkers):
            yield Progress("Checking the start", 0.1 * number / len(walkers))
            if body not in troupes:
                site = Site(body, world, pose, (), {})
                troupes[body] = Troupe(site, Actor(site, library), fps)
                company._surveys[troupes[body]] = Survey(world, troupes[body].actor.stature, regions)
            try:
                company.performers.append(Performer(troupes[body], pose))
            except PlanningError as error:
                error.args = (f'"{name}": {error}' if len(walkers) > 1 else str(error),)
                raise
            company._names.append(name)
        return company

    def update(self, world: World, regions: Sequence[Region]) -> None:
        for survey in self._surveys.values():
            survey.update(world, regions)
        for each in self.performers:
            each.site.scenery = Scenery(world, each.site.puppet.scale)

    def route(
        self, tasks: Sequence[Navigate], passers: Sequence[Passer]
    ) -> Steps[tuple[list[Route], list[Query]]]:
        """Look near the straight way first, and walk unless that is too slow."""
        task, margins, sizes = tasks[0], list(_MARGINS), []
        goals = [_goal_point(each.site, own) for each, own in zip(self.performers, tasks, strict=True)]
        paces = ["walk", "jog"] if task.pace == "auto" else [task.pace]
        while True:
            self.router = yield from self._router(paces[0], task)
            grounds = yield from self._grounds(goals, margins[0])
            queries = [
                _query(name, each, own, goal, grounds[each.troupe], paces[0])
                for name, each, own, goal in zip(self._names, self.performers, tasks, goals, strict=True)
            ]
            try:
                if len(queries) == 1:
                    return [(yield from self.router.route(queries[0], passers))], queries
                return (yield from self.router.route_all(queries, passers)), queries
            except PlanningError as error:
                choices = paces if error.stage == "timing" else margins
                # A wider look helps only if it sees more, and not against what moves.
                sizes.append([each.needs.shape for each in grounds.values()])
                is_traffic = error.blocker in (*self._names, *(each.name for each in passers))
                if len(choices) == 1 or (choices is margins and (is_traffic or sizes[-2:-1] == sizes[-1:])):
                    raise self._explained(error) from None
                del choices[0]

    def _router(self, pace: str, task: Navigate) -> Steps[Router]:
        if (key := (pace, task.search, task.memory)) not in self._routers:
            # Hands that carry something cannot crawl, nor can a rig without hands.
            crawls = all("crawl" in each.site.rates and not each.actor.bearing for each in self._surveys)
            router = Router(self._library.machine(pace, crawls), task.search, task.memory)
            yield from router.prepare()
            self._routers[key] = router
        return self._routers[key]

    def _grounds(self, goals: Sequence[Floats], margin: float) -> Steps[dict[Troupe, Ground]]:
        grounds = {}
        for troupe, survey in self._surveys.items():
            scale = troupe.site.puppet.scale
            own = [
                (scale * each.stand.place, goal)
                for each, goal in zip(self.performers, goals, strict=True)
                if each.troupe is troupe
            ]
            starts, ends = np.array(own).swapaxes(0, 1)
            grounds[troupe] = yield from survey.ground(starts, ends, margin * scale)
        return grounds

    def _explained(self, error: PlanningError) -> PlanningError:
        if (
            error.point
            and not error.blocker
            and (name := next(iter(self._surveys.values())).blocker(np.array(error.point)))
        ):
            error.blocker, error.args = name, (f'{error} "{name}" is in the way there.',)
        return error


def _floored(walkers: Sequence[Walker], world: World) -> World:
    _, body, pose, _ = walkers[0]
    ends = np.array(
        [(each.pose.positions[min(each.body.parts)], each.task.goal.position) for each in walkers]
    )
    for walker, distance in zip(walkers, norm(ends[:, 1] - ends[:, 0]), strict=True):
        if distance > FARTHEST * walker.body.scale:
            raise InputError(
                f'The goal is {distance:.0f} m from "{walker.name}", and the limit for this character is '
                f"{FARTHEST * walker.body.scale:.0f} m. Plan the way in parts."
            )
    return furnished(body, world, pose, (), ends.reshape(-1, 3))


def _goal_point(site: Site, task: Navigate) -> Floats:
    return site.puppet.scale * locate(site, task.goal, "goal").point


def _query(name: str, performer: Performer, task: Navigate, goal: Floats, ground: Ground, pace: str) -> Query:
    actor, scale, stand = performer.troupe.actor, performer.site.puppet.scale, performer.stand
    start = np.array([*scale * stand.place[:2], stand.heading])
    heading = None if task.heading is None else task.heading - math.pi / 2
    if task.orient and task.goal.rotation is not None:
        heading = float(yaw_of(-task.goal.rotation[:, 1]))
    if task.goal.obstacle:
        goal = _beside(ground, goal, start, scale, performer.site.scenery.world, task.goal.obstacle)
    slowness, size = performer.troupe.slowness(pace), scale * actor.stretch
    return Query(
        name,
        ground,
        start,
        goal[:2],
        heading,
        performer.departure,
        task.arrival,
        size,
        slowness,
        actor.radius,
    )


def _beside(ground: Ground, middle: Floats, start: Floats, scale: float, world: World, name: str) -> Floats:
    """Return the free place that is nearest to a mesh: on it if that can be, or else on the near side."""
    corners = np.vstack([each.triangles.reshape(-1, 3) for each in world.obstacles if each.name == name])
    cells = np.argwhere(ground.needs & ~np.uint8(NARROW) == 0)
    if not len(cells):
        return middle
    places = np.column_stack([ground.origin + ground.cell * (cells + 0.5), ground.heights[tuple(cells.T)]])
    gaps = norm(places - places.clip(corners.min(0) - [0, 0, 2 * scale], corners.max(0)))
    costs = 10 * gaps + 2 * scale * (ground.needs[tuple(cells.T)] > 0) + norm((places - middle)[:, :2])
    return places[(costs + 0.5 * norm(places[:, :2] - start[:2])).argmin()]


def _shunning(query: Query, point: Floats, failures: int, rng: np.random.Generator) -> Ground:
    """Block a spot near a failure. It is small at first, so that a door stays open to other steps."""
    ground, needs = query.ground, query.ground.needs.copy()
    radius = ground.cell * (0.3 + 0.4 * failures)
    spots = (
        point[:2]
        + radius * np.indices((7, 7)).reshape(2, -1).T / 3
        - radius
        + 0.5 * radius * rng.uniform(-1, 1, 2)
    )
    ends = np.array([query.start[:2], query.goal])
    needs[ground.cells(spots[norm(spots[:, None] - ends).min(1) > 1.5 * ground.cell])] |= BLOCKED
    return replace(ground, needs=needs)


def _stuck(query: Query, failure: StuckError, scale: float) -> PlanningError:
    point = scale * failure.point
    left = float(norm(point[:2] - query.goal))
    return PlanningError(
        f'"{query.name}" gets stuck {spell_length(left)} from its goal: {failure}. Make room there, mark a '
        "region, or use traverse, which plans each contact.",
        failure.stage,
        failure.blocker,
        point,
        left,
    )


def _within(steps: Steps[Journey], number: int, count: int) -> Steps[Journey]:
    """Report one character's progress as a part of the whole."""
    while True:
        try:
            progress = next(steps)
        except StopIteration as done:
            journey: Journey = done.value
            return journey
        yield progress._replace(fraction=0.3 + 0.6 * (number + progress.fraction) / count)
