"""What is to be vaulted: its sides, and the stands before and beyond it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from ...arrays import Floats
from ...errors import InputError, PlanningError
from ...fields import Target
from ...geometry.rotations import UP, about, facing, norm, yaw_of
from ...locomotion.site import Site
from .ballistics import size_of

# For an adult's legs.
LOWEST, HIGHEST, DEEPEST = 0.5, 1.2, 0.9
_THINNEST, _NARROWEST, _FROM_AN_END = 0.1, 0.66, 0.45
_REACH_DOWN = 2.6  # from a point to the top below it
_MOST_CORNERS = 200  # of an outline, whose edges are tried as sides


class Crossing(NamedTuple):
    """A way over a box, square to one side. Lengths are an adult's metres."""

    name: str  # of the obstacle
    edge: Floats  # (3,) the ground under where the near side is crossed
    heading: float
    depth: float
    height: float

    def at(self, ahead: float, up: float = 0.0) -> Floats:
        return self.edge + ahead * facing(self.heading) + up * UP


def find_crossing(site: Site, over: Target, start: Floats) -> Crossing:
    """Choose the side that the character is before, or else the nearest that it can be vaulted from.

    Raises:
        InputError: The target is no mesh, and above none.
        PlanningError: No side will do.
    """
    scenery, name, spot = site.scenery, over.obstacle, None
    if name is None:
        spot = over.position / scenery.scale
        hit = scenery.ground(spot, 0.05, _REACH_DOWN)
        name = scenery.world.encloser(over.position, scenery.scale * (start + UP))
        if name is None and not hit.found:
            raise InputError(f"There is nothing to vault under {over.name}. Choose a rendered mesh.")
        name = name or scenery.world.owner(int(hit.triangles))
    options = list(_sides(site, name, start, spot))
    for crossing, fault in options:
        if not fault:
            return crossing
    size, (crossing, fault) = size_of(site.puppet), options[0]
    raise PlanningError(
        f'"{name}" cannot be vaulted: {fault}. This character vaults what is {site.spell(LOWEST * size)} to '
        f"{site.spell(HIGHEST * size)} high, {site.spell(_THINNEST)} to {site.spell(DEEPEST * size)} deep, "
        f"and at least {site.spell(_NARROWEST)} wide.",
        "target",
        name,
        scenery.scale * crossing.at(0.0, crossing.height),
    )


def _sides(site: Site, name: str, start: Floats, spot: Floats | None) -> Iterator[tuple[Crossing, str]]:
    """Yield the ways over each side of the tightest rectangle round a mesh, with what is wrong with each."""
    scenery, corners, size = site.scenery, site.scenery.corners(name), size_of(site.puppet)
    top, flat = corners[:, 2].max(), np.vstack([corners, corners[:1] + 1e-4 * np.eye(3)])
    outline = flat[ConvexHull(flat[:, :2]).vertices] * [1, 1, 0]
    edges = np.roll(outline, -1, 0) - outline
    yaws = np.r_[yaw_of(outline.mean(0) - start), yaw_of(edges[np.argsort(-norm(edges))[:_MOST_CORNERS]])]
    areas = np.ptp(outline @ about(UP, yaws), axis=1)[:, :2].prod(1)
    areas[0] *= 0.97  # what is round is crossed the way that the character comes
    headings = yaws[areas.argmin()] + np.pi / 2 * np.arange(4)
    before = [((outline - start) @ facing(heading)).min() for heading in headings]
    for heading in headings[np.argsort(before)[::-1]]:
        turn = about(UP, heading)
        (near, right, _), (far, left, _) = (outline @ turn).min(0), (outline @ turn).max(0)
        inset = min(_FROM_AN_END, 0.5 * (left - right))
        aside = np.clip((start if spot is None else spot) @ turn[:, 1], right + inset, left - inset)
        edge, middle, stand = (
            np.array([(x, aside, top) for x in (near, 0.5 * (near + far), near - 0.8 * size)]) @ turn.T
        )
        upper = scenery.ground(middle, 0.01, np.ptp(corners[:, 2]) + 0.02).points
        ground = scenery.ground(np.append(stand[:2], upper[2]), 0.05, 1e3)
        height, depth = float(upper[2] - ground.points[2]), float(far - near)
        checks = (
            (not ground.found, "there is no ground before it"),
            (
                not LOWEST * size - 0.005 < height < HIGHEST * size + 0.005,
                f"it is {site.spell(max(height, 0))} high",
            ),
            (not _THINNEST - 0.005 < depth < DEEPEST * size + 0.005, f"it is {site.spell(depth)} deep"),
            (left - right < _NARROWEST - 0.005, f"it is {site.spell(left - right)} wide"),
        )
        height = height if ground.found else 0.0
        crossing = Crossing(name, np.append(edge[:2], upper[2] - height), float(heading), depth, height)
        yield crossing, next((fault for fails, fault in checks if fails), "")
