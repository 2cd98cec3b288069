"""Plan a Jump or a Vault: choose the stands, optimise the leap between them, and walk to its take-off."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...arrays import Floats
from ...body.body import Body
from ...body.skeleton import Pose
from ...errors import InputError, PlanningError
from ...fields import Target
from ...geometry.rotations import facing, norm, wrapped
from ...geometry.world import World
from ...locomotion.diagnosis import spell_place
from ...locomotion.marks import Mark
from ...locomotion.passages import StuckError
from ...locomotion.planner import Journey, check_distance
from ...locomotion.site import ON_FOOT, Site
from ...locomotion.stops import furnished, locate
from ...motion.footprints import Stand
from ...motion.motion import Motion
from ...progress import Progress, Steps
from . import ballistics, stands
from .boxes import Crossing, find_crossing
from .jumping import jump
from .leap import ReachError, leap
from .script import Style
from .setting import Setting
from .takeoffs import find_takeoffs, landing_place
from .task import Jump, Vault
from .vaulting import Box, vault_script

_COMFORTABLE = 0.8  # the vigour up to which it jumps from where it stands, rather than walk nearer
_TAKEOFFS_TRIED = 3
_PLACING, _OPTIMISING = Progress("Choosing the take-off", 0.1), Progress("Optimising", 0.4)
# For an adult: from the take-off to the hands and to the box, and from the box to the landing.
_TO_THE_HANDS, _TO_THE_BOX, _BEYOND_THE_BOX = 1.22, 0.72, 0.66
_ADULT_STRETCH = 2.0  # from the soles to the raised wrists


def plan_jump(
    body: Body, world: World, pose: Pose, task: Jump, fps: float, seed: int = 0, marks: Sequence[Mark] = ()
) -> Steps[Motion]:
    """Plan from a pose. The seed varies only the walk to the take-off.

    Raises:
        InputError: The goal is beyond the limit of a walk.
        PlanningError: The body cannot make the jump; it says why, and what the body can do.
    """
    yield Progress("Checking the start", 0.0)
    journey = _journey(body, world, pose, [*filter(None, [task.takeoff]), task.goal], fps, seed, marks)
    site, here = journey.site, journey.start
    landing = landing_place(site, task.goal, here.place)
    style = Style(task.softness, task.clearance and task.clearance / body.scale)
    size, first = ballistics.size_of(site.puppet), here.place
    if task.takeoff:
        places = [first := locate(site, task.takeoff, "takeoff").point]
    else:
        rise, distance = (landing - first)[2], norm((landing - first)[:2])
        is_easy = ballistics.easiest_arc(size, float(distance), float(rise)).vigour < _COMFORTABLE
        places = [first] * bool(is_easy)
    failures, has_looked = list[tuple[Floats, StuckError]](), bool(task.takeoff)
    while places or not has_looked:
        if not places:
            found, has_looked = (yield from find_takeoffs(site, here.place, landing, _PLACING)), True
            within = [each.place for each in found if each.vigour <= 1] or [each.place for each in found[:1]]
            places = [
                *_apart([*(place for place, _ in failures), *within])[len(failures) :][:_TAKEOFFS_TRIED],
                *[first] * (not failures),
            ]
            continue
        place = places.pop(0)
        try:
            is_here = norm(place - here.place) < stands.IN_PLACE and stands.is_ready(here, landing)
            start = here if is_here else stands.take_off(site, place, landing, here.heading)
            end = stands.landing_stand(site, start, landing)
            motion = yield from jump(site, start, end, style, fps, _OPTIMISING)
        except StuckError as error:
            failures.append((place, error))
            continue
        return (yield from journey.lead_to(start, motion))
    place, failure = min(failures, key=lambda each: each[0] is first)
    raise PlanningError(
        f"No jump to the goal {task.goal.name} from {spell_place(site, place)}: {failure}. "
        f"{_ability(site, float(landing[2] - place[2]))}",
        failure.stage,
        failure.blocker,
        body.scale * failure.point,
    )


def _apart(places: list[Floats]) -> list[Floats]:
    """Drop the places that are beside a better one, and so would fail as it does."""
    kept: list[Floats] = []
    for place in places:
        kept += [place] * all(norm(place - other) > 0.15 for other in kept)
    return kept


def _ability(site: Site, rise: float) -> str:
    size = ballistics.size_of(site.puppet)
    level, far = ballistics.farthest(size, 0.0), ballistics.farthest(size, rise)
    other = f" ({site.spell(far)} to that height)" if far and abs(far - level) > 0.05 * size else ""
    return (
        f"From standing, this character jumps {site.spell(level)} on the level{other}, "
        f"{site.spell(ballistics.highest(size))} up and {site.spell(ballistics.DEEPEST * size)} down. "
        "Move the goal or the take-off, or make room."
    )


def plan_vault(
    body: Body, world: World, pose: Pose, task: Vault, fps: float, seed: int = 0, marks: Sequence[Mark] = ()
) -> Steps[Motion]:
    """Plan from a pose. The seed varies only the walk to the take-off.

    Raises:
        InputError: The rig has no hands, or there is nothing to vault.
        PlanningError: The body cannot vault it; it says why.
    """
    yield Progress("Checking the start", 0.0)
    if any(arm.end == arm.lower for arm in body.anatomy.arms):
        raise InputError("A humanoid needs hand bones to vault. Choose them in the Character panel.")
    journey = _journey(body, world, pose, [task.over], fps, seed, marks)
    site, failures = journey.site, list[StuckError]()
    crossing, size = (
        find_crossing(site, task.over, journey.start.place),
        ballistics.size_of(site.puppet),
    )
    palms = Box("", 0.0, crossing.depth, 0.0).palms
    arm = site.puppet.arms[0]
    stretch = (site.carriage.hip_height + float(arm.root[2]) + arm.bones.length) / _ADULT_STRETCH
    for run, fall in ((0.0, 0.0), (0.12, 0.12), (-0.14, -0.1)):
        before = max(_TO_THE_HANDS * stretch - palms, _TO_THE_BOX * size) + run * size
        beyond = (_BEYOND_THE_BOX + fall) * stretch
        try:
            start, end = _vault_stands(site, crossing, journey.start, before, crossing.depth + beyond)
            yield _PLACING
            setting = Setting(site, start, end)
            near, _, height = setting.track.from_world(crossing.at(0.0, crossing.height)).tolist()
            write = partial(vault_script, Box(crossing.name, near, near + crossing.depth, height))
            motion = yield from leap(setting, write, Style(task.softness, None), fps, _OPTIMISING)
        except ReachError as error:
            raise PlanningError(
                f'No vault over "{crossing.name}": {error}. Check that the arms are alike and the hands '
                "empty, or change its height.",
                error.stage,
                crossing.name,
                body.scale * error.point,
            ) from None
        except StuckError as error:
            failures.append(error)
            continue
        return (yield from journey.lead_to(start, motion))
    raise PlanningError(
        f'No vault over "{crossing.name}": {failures[0]}. This character needs about '
        f"{site.spell(1.3 * stretch)} of free, even ground on both sides of it, and room above it.",
        failures[0].stage,
        failures[0].blocker,
        body.scale * failures[0].point,
    )


def _vault_stands(
    site: Site, crossing: Crossing, here: Stand, before: float, beyond: float
) -> tuple[Stand, Stand]:
    size = ballistics.size_of(site.puppet)
    places = np.array([crossing.at(-before), crossing.at(beyond)])
    ground = site.scenery.ground(places, 0.6 * crossing.height, 0.6 * size)
    if not ground.found.all():
        raise StuckError(places[ground.found.argmin()], "the ground beside it falls away", "target")
    first, last = ground.points
    is_here = norm(here.place - first) < 0.1 * size and abs(wrapped(here.heading - crossing.heading)) < 0.03
    if not (is_here and stands.is_ready(here, here.place + facing(here.heading))):
        here = stands.take_off(site, first, last)
    return here, stands.landing_stand(site, here, last)


def _journey(
    body: Body, world: World, pose: Pose, targets: list[Target], fps: float, seed: int, marks: Sequence[Mark]
) -> Journey:
    points = check_distance(body, pose, targets)
    return Journey(
        Site(body, furnished(body, world, pose, marks, points), pose, marks, ON_FOOT), fps, seed, 0
    )
