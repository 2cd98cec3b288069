"""Where a traverse starts and ends: from a pose and from targets to places on the ground."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..body.shell import Shell
from ..body.skeleton import Pose
from ..errors import PlanningError
from ..fields import Target
from ..geometry.rotations import UP, about, facing, norm, wrapped, yaw_of
from ..geometry.scenery import Hits, Scenery
from ..geometry.world import Obstacle, World
from ..motion.footprints import Footprint, Stand
from ..motion.verification import contacts_at, start_error
from .footholds import fit_soles, soles_beside, track_widths
from .guides import crouches_at
from .marks import FEET, Mark
from .route import MARGINS, Stop
from .site import Site
from .terrain import DUCKED, Terrain

NO_FLOOR, ADDED_HOLD = "the floor under the character", "an added hold"
_ABOVE_A_GOAL, _BELOW_A_GOAL = 0.6, 2.6  # how far from it the ground is looked for
_SECOND_BEST = 1e4  # more than any way costs
_LEAST_PLATE = 0.17


def furnished(body: Shell, world: World, pose: Pose, marks: Sequence[Mark], goals: Floats) -> World:
    """Add a floor if there is nothing at all under the character, and a plate for each added foothold."""
    scenery, added = Scenery(world, 1.0), []

    def plate(name: str, centre: Floats, half: float) -> Obstacle:
        return Obstacle(
            name,
            centre
            + half * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])[[[0, 1, 2], [0, 2, 3]]],
        )

    feet = pose.positions[[joint for joint, part in body.parts.items() if part.kind == "foot"]]
    if not scenery.ground(feet, 0.3 * body.scale, 1e4 * body.scale).found.any():
        points = body.skin.posed(body.skeleton, pose, np.flatnonzero(~body.skin.gear))
        lowest = points[points[:, 2].argmin()]
        added.append(plate(NO_FLOOR, lowest, float(norm(goals - lowest).max()) + MARGINS[2] * body.scale))
    for mark in marks:
        if (
            mark.obstacle is None
            and mark.use == FEET
            and scenery.clear(mark.centre, mark.centre, 0.03 * body.scale)
        ):
            added.append(plate(ADDED_HOLD, mark.centre, max(mark.radius, _LEAST_PLATE * body.scale)))
    return World([*world.obstacles, *added]) if added else world


def touching_at_first(site: Site) -> set[int]:
    """Return the joints that start in contact. Legs may start in uneven ground, and are lifted out of it.

    Raises:
        PlanningError: The pose is inside something else.
    """
    puppet, joints = site.puppet, set()
    for found, too_deep in contacts_at(puppet.body, site.scenery.world, puppet.start):
        point, reach = found.point / puppet.scale, 0.6 * site.build.step_height
        is_low = (
            point[2] < min(puppet.start.positions[leg.end, 2] for leg in puppet.legs) / puppet.scale + reach
        )
        may_sink = not puppet.arms or (is_low and puppet.body.parts[found.joint].kind in ("foot", "shin"))
        if too_deep and not (may_sink and site.bears(site.scenery.ground(point, 0.01, 0.01))):
            raise start_error(puppet.body, found)
        joints |= set(puppet.body.parts) if too_deep and not puppet.arms else {found.joint}
    return joints


def starting_stand(site: Site) -> Stand:
    """Return flat footprints under the feet of the starting pose.

    Raises:
        PlanningError: It is upside down, or there is no ground within a step of any foot.
    """
    puppet, prints, grounded = site.puppet, [], []
    turn, hips = puppet.started_frame(puppet.pelvis)
    if turn[2, 2] < 0 and all(puppet.started_frame(leg.end).positions[2] > hips[2] for leg in puppet.legs):
        raise PlanningError(
            "The character starts upside down. Stand it on its feet, and check its rotation and the sign "
            "of its scale.",
            "start",
            point=puppet.scale * hips,
        )
    heading = float(yaw_of(turn[:, 1])) - np.pi / 2
    for leg in puppet.legs:
        turn, ankle = puppet.started_frame(leg.end)
        ankle = ankle + (leg.end == leg.lower) * turn @ leg.bones.lower
        sole, yaw = turn @ about(UP, leg.foot.yaw) if leg.end != leg.lower else about(UP, heading), heading
        if puppet.arms:
            yaw += float(wrapped(yaw_of(sole[:, 1]) - np.pi / 2 - heading))
        ball = ankle + sole @ ([leg.foot.ball, 0, 0] - leg.foot.ankle)
        place = ball - leg.foot.ball * facing(yaw)
        hit = site.scenery.ground(
            ball, *site.build.step_height * np.array([0.6, 1.6] if puppet.arms else [2, 3])
        )
        grounded.append(bool(hit.found))
        place[2] = hit.points[2] if hit.found else place[2]
        fitted = fit_soles(site, leg.foot, place[None], np.array([yaw]), hips[None])
        if np.isfinite(fitted.costs[0]):
            prints.append(fitted.footprint(0))
            continue
        # Across an edge, the foot stands on whatever is highest under it.
        outline = np.array(
            [
                (x, y * leg.foot.half_width, 0)
                for x in np.linspace(leg.foot.heel, leg.foot.toe, 9)
                for y in (-1, 1)
            ]
        )
        under = site.scenery.ground(place + outline @ about(UP, yaw).T, 0.7 * site.build.step_height, 0.0)
        prints.append(Footprint(np.append(place[:2], under.points[:, 2].max()), yaw, np.zeros(3)))
    if not any(grounded):
        below = site.scenery.ground(prints[0].place, 0.0, 1e4)
        height = f"{site.spell(float(prints[0].place[2] - below.points[2]))} above" if below.found else "off"
        raise PlanningError(
            f"The character starts {height} the ground. Stand it on something.",
            "start",
            point=puppet.scale * hips,
        )
    if not puppet.arms:
        return Stand(tuple(prints), heading)
    # From mid-stride, the foot that bears less comes up beside the other.
    ankles = [puppet.started_frame(leg.end).positions for leg in puppet.legs]
    lifts = [
        ankle[2] - leg.foot.ankle[2] - each.place[2]
        for ankle, leg, each in zip(ankles, puppet.legs, prints, strict=True)
    ]
    loose = int(np.argmax(np.where(grounded, lifts, np.inf)))
    firm = prints[1 - loose]
    if (
        not grounded[loose]
        or lifts[loose] - lifts[1 - loose] > 0.04
        or norm(prints[loose].place - firm.place) > 0.75 * puppet.leg_length
    ):
        width = track_widths(site)[0]
        middle = firm.place + (1 - 2 * loose) * width * facing(firm.yaw + np.pi / 2)
        beside = soles_beside(site, loose, middle[None], np.array([firm.yaw]), width)
        prints[loose] = beside.footprint(0) if np.isfinite(beside.costs[0]) else prints[loose]
    stand = Stand(tuple(prints), float(np.mean([each.yaw for each in prints])))
    return stand._replace(crouch=float(crouches_at(site, stand.place[None])[0]))


def locate(site: Site, target: Target, role: str) -> Stop:
    """Find the ground that a goal or a waypoint stands for.

    Raises:
        PlanningError: There is none, or no room on it.
    """
    scenery, name, point = site.scenery, f"{role} {target.name}", target.position / site.puppet.scale
    if target.obstacle:
        corners = scenery.corners(target.obstacle)
        return _on_or_beside(site, name, corners.min(0), corners.max(0))
    column = site.build.sideways or site.build.upright
    if site.build.ducked:
        column = column._replace(top=site.build.ducked.top + 0.1)
    floors, start = list[Hits](), point + _ABOVE_A_GOAL * UP
    while (hit := scenery.ground(start, 0.0, start[2] - point[2] + _BELOW_A_GOAL)).found and len(floors) < 50:
        floors.append(hit)
        start = hit.points - 0.003 * UP
    # Ground just above the goal counts only if there is none at it.
    floors.sort(key=lambda hit: max(point[2] - hit.points[2], 4 * (hit.points[2] - point[2])))
    for hit in floors:
        if (
            site.bears(hit)
            and column.fits(scenery, hit.points)
            and not scenery.cast(hit.points + 0.01 * UP, hit.points + UP * column.top).found
        ):
            return Stop(name, hit.points)
    if not floors:
        message = (
            f"There is no ground within {site.spell(_BELOW_A_GOAL)} below the {name}. Move it over a floor."
        )
        raise PlanningError(message, "target", point=target.position)
    ground = floors[0]
    near = scenery.nearest(ground.points + column.bottom * UP, ground.points + column.top * UP, np.inf)
    blocker = scenery.world.owner(int(near.triangles if site.bears(ground) else ground.triangles))
    cause = (
        f'"{blocker}" is in the way'
        if site.bears(ground)
        else f'"{blocker}" is too steep there, or forbidden'
    )
    raise PlanningError(
        f"There is no room to stand at the {name}: {cause}. Move it.", "target", blocker, target.position
    )


def _on_or_beside(site: Site, name: str, low: Floats, high: Floats) -> Stop:
    """A mesh is stood on if it is broad enough and can be got onto. Otherwise it is walked up to."""
    middle = 0.5 * (low + high)
    top = site.scenery.ground(np.append(middle[:2], high[2]), 0.01, high[2] - low[2] + 0.02)
    is_broad = bool((high - low)[:2].min() > 0.6 and top.found)
    reach = min(0.5 * float(norm((high - low)[:2])), MARGINS[1]) + site.build.half_width + 0.8

    def choose(terrain: Terrain) -> tuple[Ints, Floats]:
        places = terrain.near(np.append(middle[:2], low[2] - 0.8), reach, 1.2)
        points = terrain.places[places]
        gaps = norm((points - points.clip(low, high))[:, :2]) - site.build.half_width
        kept = (gaps > 0.15) & (terrain.postures[places] <= DUCKED)
        kept &= ~site.scenery.cast(points + UP, points.clip(low - 0.02, high + 0.02)).found | (gaps < 0.4)
        beside = _SECOND_BEST * is_broad + 10 * np.abs(gaps - 0.3) + 3 * np.abs(points[:, 2] - low[2])
        on_top = terrain.near(top.points, 0.15, 0.1)[: int(is_broad)]
        return np.r_[on_top, places[kept]], np.r_[np.zeros(len(on_top)), beside[kept]]

    return Stop(name, top.points if is_broad else middle, choose)
