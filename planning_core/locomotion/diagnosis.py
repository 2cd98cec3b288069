"""Say where a traverse got stuck, and why."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose
from ..errors import PlanningError
from ..geometry.rotations import FORWARD, UP, about, norm, reject, unit, yaw_of
from ..motion.footprints import Footprint, Stand
from .gaps import widest_gap
from .multiped import Multiped
from .passages import StuckError
from .route import DeadEndError, Stop
from .site import Site

_LOOKING_AHEAD, _FINE = 12.0, 0.02
_ADD_A_WAY = "Add a way there, or a hold."


class NoRouteError(PlanningError):
    """A PlanningError that also has the furthest `pose` that can be reached."""

    pose: Pose


class _Cause(NamedTuple):
    what: str
    point: Floats
    blocker: str | None = None
    remedy: str = _ADD_A_WAY


def dead_end(site: Site, error: DeadEndError) -> NoRouteError:
    place, stop, scale = error.furthest, error.stop, site.puppet.scale
    ahead = unit(reject(stop.point - place, UP)) if norm((stop.point - place)[:2]) > 0.05 else FORWARD
    cause = _wall(site, place, ahead) or _bad_ground(site, place, ahead) or _tight(site, place, ahead)
    if cause is None:
        rise = float(stop.point[2] - place[2])
        cause = _Cause(
            f"it is {site.spell(abs(rise))} {'above' if rise > 0 else 'below'} the nearest place", place
        )
    no_hold = ", no hold within reach" * (cause.remedy == _ADD_A_WAY and bool(site.puppet.arms))
    reason = f"{cause.what} at {spell_place(site, cause.point)}{no_hold}. {cause.remedy}"
    if enclosing := site.scenery.world.encloser(scale * (stop.point + 0.3 * UP), scale * (place + 0.3 * UP)):
        reason, cause = f'it is shut inside "{enclosing}". Move it.', cause._replace(blocker=enclosing)
    if off := [mode for mode, wish in site.wishes.items() if wish == "never"]:
        reason += f' Note that {" and ".join(off)} {"is" if len(off) == 1 else "are"} set to "never".'
    return _failure(site, reason, "route", cause.blocker, cause.point, place, stop)


def stuck(site: Site, error: StuckError, furthest: Floats, stop: Stop) -> NoRouteError:
    reason = f"{error} at {spell_place(site, error.point)}. Make room there, or try another seed."
    return _failure(site, reason, error.stage, error.blocker, error.point, furthest, stop)


def spell_place(site: Site, point: Floats) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*np.round(site.puppet.scale * point, 1) + 0.0)


def _failure(
    site: Site, reason: str, stage: str, blocker: str | None, point: Floats, place: Floats, stop: Stop
) -> NoRouteError:
    puppet, heading = (
        site.puppet,
        float(yaw_of(point - place if norm((point - place)[:2]) > 0.05 else stop.point - place)),
    )
    failure = NoRouteError(
        f"No route to the {stop.name}: {reason}",
        stage,
        blocker,
        puppet.scale * point,
        puppet.scale * float(norm(stop.point - place)),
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


def _wall(site: Site, place: Floats, ahead: Floats) -> _Cause | None:
    scenery, reach = site.scenery, _near(site) * ahead
    if not (wall := scenery.cast(place + 0.2 * UP, place + 0.2 * UP + reach)).found:
        return None
    name, slope = scenery.world.owner(int(wall.triangles)), np.arccos(wall.normals[2])
    if slope < np.radians(78):
        degrees = np.degrees([slope, site.build.steepest])
        too_steep = f'"{name}" slopes by {degrees[0]:.0f}° (the most is {degrees[1]:.0f}°)'
        return _Cause(too_steep, wall.points, name) if slope > site.build.steepest else None
    levels = place + np.outer(np.arange(0.2, 30, _FINE), UP)
    height = 0.2 + _FINE * (np.argmin(np.r_[scenery.cast(levels, levels + reach).found, False]) - 1)
    return _Cause(f'"{name}" rises {site.spell(height)}', wall.points, name)


def _bad_ground(site: Site, place: Floats, ahead: Floats) -> _Cause | None:
    scenery, step, near = site.scenery, site.build.step_height, round(_near(site) / _FINE)
    line = place + np.outer(np.arange(_FINE, _LOOKING_AHEAD, _FINE), ahead)
    ground = scenery.ground(line, step, step)
    if (bears := site.bears(ground)[:near]).all():
        return None
    if ground.found[edge := int(bears.argmin())]:
        name = scenery.world.owner(int(ground.triangles[edge]))
        return _Cause(f'"{name}" is forbidden or too steep', line[edge], name)
    if ground.found[edge:].any():
        jumped = f" (it jumps {site.spell(widest_gap(site))})" if "jump" in site.rates else ""
        return _Cause(f"gap of {site.spell(_FINE * ground.found[edge:].argmax())}{jumped}", line[edge])
    below = scenery.ground(line[edge + 10], 0.0, 1e3)
    return _Cause(
        f"drop of {site.spell(place[2] - below.points[2])}" if below.found else "the ground ends", line[edge]
    )


def _tight(site: Site, place: Floats, ahead: Floats) -> _Cause | None:
    scenery, build, spot = site.scenery, site.build, place + _near(site) * ahead
    lowest = build.crawling if build.crawling and "crawl" in site.rates else build.ducked or build.upright
    needed = lowest.top + lowest.radius
    line = np.linspace(place, spot, 30)
    if (roofs := scenery.cast(line + 0.05 * UP, line + (needed + 0.05) * UP)).found.any():
        point, name = roofs.points[roofs.found][0], scenery.world.owner(int(roofs.triangles[roofs.found][0]))
        what = (
            f'"{name}" leaves {site.spell(point[2] - place[2])} of the {site.spell(needed)} needed in height'
        )
        return _Cause(what, point, name, "Make room.")
    side = scenery.nearest(place + lowest.bottom * UP, spot + build.upright.bottom * UP, build.upright.radius)
    if side.triangles < 0:
        return None
    name = scenery.world.owner(int(side.triangles))
    return _Cause(f'the way past "{name}" is too narrow', side.points, name, "Make room.")


def _near(site: Site) -> float:
    """Return how far beyond the furthest place its cause can lie."""
    return 1.5 * site.build.upright.radius + 0.25
