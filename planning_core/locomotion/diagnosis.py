"""Say where a traverse got stuck, and why."""

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose
from ..errors import PlanningError
from ..geometry.rotations import UP, about, facing, norm, reject, unit, yaw_of
from ..motion.footprints import Footprint, Stand
from .multiped import Multiped
from .passages import StuckError
from .route import DeadEndError, Stop
from .site import Site

_LOOKING_AHEAD = 12.0


class NoRouteError(PlanningError):
    """A PlanningError that also has the furthest `pose` that can be reached."""

    pose: Pose


def dead_end(site: Site, error: DeadEndError) -> NoRouteError:
    place, stop = error.furthest, error.stop
    cause, remedy, blocker, point = _cause(site, place, stop.point)
    if enclosing := site.scenery.world.encloser(
        site.puppet.scale * (stop.point + 0.3 * UP), site.puppet.scale * (place + 0.3 * UP)
    ):
        cause, remedy, blocker = f'it is shut inside "{enclosing}"', "", enclosing
    off = [mode for mode, wish in site.wishes.items() if wish == "never"]
    remedy += f" Set to never: {', '.join(off)}." * bool(off)
    message = f"No route to the {stop.name}: {cause.format(at=_spell_place(site, point)) if not enclosing else cause}.{remedy}"
    return _failure(site, message, "route", blocker, point, place, stop)


def stuck(site: Site, error: StuckError, furthest: Floats, stop: Stop) -> NoRouteError:
    message = f"No route to the {stop.name}: {error} at {_spell_place(site, error.point)}. Make room there, or try another seed."
    return _failure(site, message, error.stage, error.blocker, error.point, furthest, stop)


def _spell_place(site: Site, point: Floats) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*np.round(site.puppet.scale * point, 1) + 0.0)


def _failure(
    site: Site, message: str, stage: str, blocker: str | None, point: Floats, place: Floats, stop: Stop
) -> NoRouteError:
    puppet, heading = (
        site.puppet,
        float(yaw_of(point - place if norm((point - place)[:2]) > 0.05 else stop.point - place)),
    )
    failure = NoRouteError(
        message, stage, blocker, puppet.scale * point, puppet.scale * float(norm(stop.point - place))
    )
    if puppet.arms:
        prints = (
            Footprint(place + about(UP, heading) @ [0, leg.root[1], 0], heading, np.zeros(3))
            for leg in puppet.legs
        )
        failure.pose = puppet.poses(site.carriage.standing(Stand(tuple(prints), heading)))[0]
    else:
        failure.pose = puppet.poses(Multiped(puppet).standing(place, heading))[0]
    return failure


def _cause(site: Site, place: Floats, goal: Floats) -> tuple[str, str, str | None, Floats]:
    """Look from the furthest place towards the goal. The words have `{at}` for the point that is returned."""
    scenery, build = site.scenery, site.build
    ahead = unit(reject(goal - place, UP)) if norm((goal - place)[:2]) > 0.05 else facing(0.0)

    def named(triangle: Floats) -> tuple[str, str]:
        name = scenery.world.owner(int(triangle))
        return name, '"' + name.replace("{", "{{").replace("}", "}}") + '"'

    no_hold, add_hold = ", no hold within reach" * bool(site.puppet.arms), " Add a way there, or a hold."
    line = place + np.outer(np.arange(0.02, _LOOKING_AHEAD, 0.02), ahead)
    near = 1.5 * build.upright.radius + 0.25
    lowest = build.crawling if build.crawling and "crawl" in site.rates else build.ducked or build.upright
    wall = scenery.cast(place + 0.2 * UP, place + 0.2 * UP + near * ahead)
    ground = scenery.ground(line, build.step_height, build.step_height)
    if wall.found and wall.normals[2] > 0.2:
        name, quoted = named(wall.triangles)
        return (
            f"{quoted} slopes by {np.degrees(np.arccos(wall.normals[2])):.0f}° at {{at}}, and {np.degrees(build.steepest):.0f}° is the most",
            add_hold,
            name,
            wall.points,
        )
    if wall.found:
        name, quoted = named(wall.triangles)
        rises = scenery.cast(
            *(place + np.outer(np.arange(0.2, 30, 0.02), UP) + each * ahead for each in (0, near))
        ).found
        return (
            f"{quoted} rises {site.spell(0.2 + 0.02 * np.argmin(np.r_[rises, False]))} at {{at}}{no_hold}",
            add_hold,
            name,
            wall.points,
        )
    if not ground.found[: round(near / 0.02)].all():
        edge = int(ground.found.argmin())
        if ground.found[edge:].any():
            return (
                f"gap of {site.spell(0.02 * ground.found[edge:].argmax())} at {{at}}{no_hold}",
                add_hold,
                None,
                line[edge],
            )
        below = scenery.ground(line[edge + 10], 0.0, 1e3)
        what = f"drop of {site.spell(place[2] - below.points[2])}" if below.found else "the ground ends"
        return f"{what} at {{at}}{no_hold}", add_hold, None, line[edge]
    if not (bears := site.bears(ground)[: round(near / 0.02)]).all():
        name, quoted = named(ground.triangles[bears.argmin()])
        return f"{quoted} is forbidden or too steep at {{at}}", add_hold, name, line[bears.argmin()]
    spot = place + near * ahead
    roof = scenery.cast(spot + 0.05 * UP, spot + (lowest.top + lowest.radius + 0.05) * UP)
    if roof.found:
        name, quoted = named(roof.triangles)
        room, needed = site.spell(roof.points[2] - spot[2]), site.spell(lowest.top + lowest.radius)
        return (
            f"{quoted} leaves {room} of height at {{at}}, and {needed} is needed",
            " Make room.",
            name,
            roof.points,
        )
    side = scenery.nearest(place + lowest.bottom * UP, spot + build.upright.bottom * UP, build.upright.radius)
    if side.triangles >= 0:
        name, quoted = named(side.triangles)
        return f"the way past {quoted} is too narrow at {{at}}", " Make room.", name, side.points
    way = "above" if goal[2] > place[2] else "below"
    return (
        f"it is {site.spell(abs(goal[2] - place[2]))} {way} the nearest ground that can be reached, at {{at}}{no_hold}",
        add_hold,
        None,
        place,
    )
