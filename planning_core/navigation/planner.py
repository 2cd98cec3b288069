"""Plan Navigate for one character or many: routes from the tree, and then their performances."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from ..arrays import Floats
from ..errors import PlanningError, spell_length
from ..geometry.rotations import norm
from ..geometry.world import World
from ..locomotion.passages import StuckError
from ..progress import Progress, Steps, relayed
from . import reel as rl
from .company import Company, Walker
from .edits import Region
from .ground import Ground, Passer
from .journey import Journey, Stretch
from .library import Library
from .machine import BLOCKED
from .route import Query, Route
from .routing import as_passer
from .task import Navigate
from .troupe import UnfitError

__all__ = ["Draft", "Journey", "Navigator", "Stretch", "Walker", "plan_navigation"]

_ATTEMPTS, _PLACES, _MOST_UNFIT = 8, 3, 6
_WIDER_BERTH, _DRAFT_FPS = 1.4, 24.0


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
    unfit: list[str] = []
    while True:
        company, rng, journeys = Company(walkers, world, library, regions), np.random.default_rng(seed), []
        yield from company.gather(fps)
        routes, queries = yield from company.route([each.task for each in walkers], passers)
        try:
            for number in range(len(walkers)):
                steps = _perform(company, number, routes, queries, rng)
                journeys.append((yield from relayed(steps, partial(_within, number, len(walkers)))))
        except UnfitError as error:
            unfit.append(f'"{error}"')
            library = library.without(str(error))
        else:
            remark = f"Left out, since a joint would snap in them: the behaviours {', '.join(unfit)}."
            return [replace(each, warnings=(remark,)) for each in journeys] if unfit else journeys
        if len(unfit) == _MOST_UNFIT:
            raise PlanningError(
                f'A joint of "{walkers[number].name}" would snap in the behaviours {", ".join(unfit)}. '
                "Use calmer clips, or none.",
                "verify",
            )


def _perform(
    company: Company,
    number: int,
    routes: list[Route],
    queries: list[Query],
    rng: np.random.Generator,
) -> Steps[Journey]:
    """Perform one of the routes. Where that fails, it and its query are replaced by others."""
    performer, failures = company.performers[number], list[StuckError]()
    scale, passers = performer.site.puppet.scale, company.passers
    while True:
        query = queries[number]
        try:
            journey = yield from performer.perform(routes[number], query.ground, query.arrival)
            _check_passers(journey, passers)
            return journey
        except StuckError as error:
            failures.append(last := error)
        # What goes wrong in one place after another is the body's doing, and no detour helps.
        alike = [each for each in failures if str(each) == str(last)]
        places = sum(not any(map(each.is_like, alike[:index])) for index, each in enumerate(alike))
        if len(failures) == _ATTEMPTS or places == _PLACES:
            raise _stuck(query, failures[0], scale)
        if any(each.name == last.blocker for each in passers):
            queries[number] = query._replace(radius=_WIDER_BERTH * query.radius)
        else:
            queries[number] = query._replace(ground=_shunning(query, scale * last.point, len(failures), rng))
        others = [
            as_passer(*each) for each in zip(queries, routes, strict=True) if each[0] is not queries[number]
        ]
        try:
            routes[number] = yield from company.router.route(queries[number], [*passers, *others])
        except PlanningError:
            raise _stuck(query, failures[0], scale) from None


def _check_passers(journey: Journey, passers: Sequence[Passer]) -> None:
    """The search kept a disc round the root clear. A crawl is longer than that, and calming takes time.

    Raises:
        StuckError: A hand, a foot, the hips or the head come into something that moves.
    """
    if not passers:
        return
    times, points, radii = journey.outline()
    for passer in passers:
        moments = times.clip(passer.times[0], passer.times[-1])
        centres, sizes = (
            make_interp_spline(passer.times, each, 1)(moments) for each in (passer.centres, passer.radii)
        )
        gaps = norm(points[:, :, None, :2] - centres[:, None]) - sizes[:, None] - radii[:, None]
        gaps = np.where(sizes[:, None] > 0, gaps, np.inf).min((1, 2), initial=np.inf)
        # It may start or have to end nearer than that.
        if gaps.min() < min(gaps[0], gaps[-1], 0) - radii.min():
            point = points[gaps.argmin(), 0] / journey.puppet.scale
            raise StuckError(point, f'"{passer.name}" runs into it', "verify", passer.name)


class Navigator:
    """Finds routes again and again, for a preview."""

    def __init__(
        self, walker: Walker, world: World, library: Library, regions: Sequence[Region] = ()
    ) -> None:
        self._walker, self._world, self._library, self._regions = walker, world, library, regions
        self._company: Company | None = None

    def update(self, world: World, regions: Sequence[Region]) -> None:
        self._world, self._regions = world, regions
        if self._company:
            self._company.update(world, regions)

    def draft(self, task: Navigate, passers: Sequence[Passer] = ()) -> Steps[Draft]:
        if self._company is None:
            company = Company([self._walker], self._world, self._library, self._regions)
            yield from company.gather(_DRAFT_FPS)
            self._company = company
        (route,), (query,) = yield from self._company.route([task], passers)
        points, labels = [query.start[None]], ["walk"]
        for step in range(len(route.moves)):
            behaviour = self._library.behaviours[route.move(step).name]
            path = self._library.path(behaviour.name)
            points.append(route.bent(step, path, rl.shares(path))[::-8][::-1])
            labels += [behaviour.label] * len(points[-1])
        path = np.vstack(points)
        path[:, 2] = query.ground.heights[query.ground.cells(path)]
        return Draft(path, labels, float(route.times[-1]))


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


def _within(number: int, count: int, progress: Progress) -> Progress:
    """Make one character's progress a part of the whole."""
    return progress._replace(fraction=0.3 + 0.6 * (number + progress.fraction) / count)
