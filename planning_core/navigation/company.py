"""The characters in their scene: where each can go, and the routes that they are given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.skeleton import Pose
from ..errors import InputError, PlanningError
from ..geometry.rotations import norm
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..locomotion.site import Site
from ..locomotion.stops import furnished, locate
from ..progress import Progress, Steps
from .actor import Actor
from .edits import Region
from .ground import Ground, Passer, Stature
from .library import Library
from .passers import on_ground
from .performance import Performer
from .queries import make_query, places_to_end
from .route import Query, Route
from .routing import Router
from .survey import Survey
from .task import Navigate
from .troupe import Troupe

FARTHEST = 500.0  # an adult's metres, in a straight line
_MARGINS = 8.0, 30.0, 100.0  # round the starts and goals, within which a way is looked for
_PREPARING = Progress("Surveying the ground", 0.2)


class Walker(NamedTuple):
    """Copies of a character in one pose may share a Body, and then share their Stretches too."""

    name: str
    body: Body
    pose: Pose
    task: Navigate


class Company:
    """Attributes:
    router: The one that found the last routes.
    passers: Those that were avoided then, without what moves on other floors.
    """

    def __init__(
        self, walkers: Sequence[Walker], world: World, library: Library, regions: Sequence[Region]
    ) -> None:
        self.passers: Sequence[Passer] = ()
        self._walkers, self._library, self._regions = walkers, library, regions
        self._world, self.performers = _floored(walkers, world), list[Performer]()
        self._surveys, self._routers = dict[Stature, Survey](), dict[tuple[str, str, int], Router]()

    def gather(self, fps: float) -> Steps[None]:
        """Raises PlanningError if a character starts in something, or off the ground."""
        troupes = dict[Body, Troupe]()
        for number, (name, body, pose, _) in enumerate(self._walkers):
            yield Progress("Checking the start", 0.1 * number / len(self._walkers))
            if body not in troupes:
                site = Site(body, self._world, pose, (), {})
                troupes[body] = Troupe(site, Actor(site, self._library), fps)
            with self._naming(name):
                self.performers.append(Performer(troupes[body], pose))

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except PlanningError as error:
            error.args = (f'"{name}": {error}' if len(self._walkers) > 1 else str(error),)
            raise

    def update(self, world: World, regions: Sequence[Region]) -> None:
        self._world, self._regions = _floored(self._walkers, world), regions
        for survey in self._surveys.values():
            survey.update(self._world, regions)
        for each in self.performers:
            each.site.scenery = Scenery(self._world, each.site.puppet.scale)

    def route(
        self, tasks: Sequence[Navigate], passers: Sequence[Passer]
    ) -> Steps[tuple[list[Route], list[Query]]]:
        """Look for a roomy way near the straight one first, and walk unless that is too slow."""
        goals, names = [], [each.name for each in self._walkers]
        for name, each, task in zip(names, self.performers, tasks, strict=True):
            with self._naming(name):
                goals.append(each.site.puppet.scale * locate(each.site, task.goal, "goal").point)
        tried, failure = list[tuple[list[Stature], object]](), PlanningError("")
        for fit, margin in product((0, -1), _MARGINS):
            statures = [each.troupe.actor.statures[fit] for each in self.performers]
            if (statures, None) in tried:
                continue
            grounds = yield from self._grounds(statures, goals, margin)
            # A wider look helps only if it sees more.
            if (look := (statures, [each.needs.shape for each in grounds])) in tried:
                tried.append((statures, None))
                continue
            tried.append(look)
            try:
                self.passers = (
                    on_ground(passers, grounds[0], statures[0].scale) if len(set(statures)) == 1 else passers
                )
                return (yield from self._route_on(grounds, tasks, goals, self.passers))
            except PlanningError as error:
                failure = error
            if failure.stage == "timing" or failure.blocker in (*names, *(each.name for each in passers)):
                break
        if (
            failure.point
            and not failure.blocker
            and (blocker := self._surveys[statures[0]].blocker(np.array(failure.point)))
        ):
            failure.blocker, failure.args = blocker, (f'{failure} "{blocker}" is in the way there.',)
        raise failure

    def _route_on(
        self,
        grounds: Sequence[Ground],
        tasks: Sequence[Navigate],
        goals: Sequence[Floats],
        passers: Sequence[Passer],
    ) -> Steps[tuple[list[Route], list[Query]]]:
        ends = places_to_end([each.name for each in self._walkers], self.performers, grounds, tasks, goals)

        def at(pace: str) -> Steps[tuple[list[Route], list[Query]]]:
            yield _PREPARING
            self.router = yield from self._router(pace, tasks[0])
            yield _PREPARING
            queries = [
                make_query(walker.name, performer, task, goal, ground, pace)
                for walker, performer, task, goal, ground in zip(
                    self._walkers, self.performers, tasks, ends, grounds, strict=True
                )
            ]
            if len(queries) == 1:
                return [(yield from self.router.route(queries[0], passers))], queries
            return (yield from self.router.route_all(queries, passers)), queries

        try:
            return (yield from at(tasks[0].pace.replace("auto", "walk")))
        except PlanningError as error:
            if error.stage != "timing" or tasks[0].pace != "auto":
                raise
        return (yield from at("jog"))

    def _router(self, pace: str, task: Navigate) -> Steps[Router]:
        if (key := (pace, task.search, task.memory)) not in self._routers:
            # Hands that carry something cannot crawl, nor can a rig without hands.
            crawls = all(
                "crawl" in each.site.rates and not each.troupe.actor.bearing for each in self.performers
            )
            router = Router(self._library.machine(pace, crawls), task.search, task.memory)
            yield from router.prepare()
            self._routers[key] = router
        return self._routers[key]

    def _grounds(
        self, statures: Sequence[Stature], goals: Sequence[Floats], margin: float
    ) -> Steps[list[Ground]]:
        """Return each character's Ground. Those of one Stature share it."""
        starts, grounds = (
            np.array([each.site.puppet.scale * each.stand.place for each in self.performers]),
            {},
        )
        for stature in dict.fromkeys(statures):
            if stature not in self._surveys:
                self._surveys[stature] = Survey(self._world, stature, self._regions)
            own = [each == stature for each in statures]
            grounds[stature] = yield from self._surveys[stature].ground(
                starts[own], np.array(goals)[own], margin * stature.scale
            )
        return [grounds[each] for each in statures]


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
