"""Say at which stage moving a prop failed, and what would help."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import PlanningError, spell_length
from ..geometry.rigid import placed, shifted
from ..geometry.rotations import UP, angle_between, norm
from .itinerary import MOST_SUNK, NoWayError
from .workers import FaultError, Station
from .worksite import Worksite

_GOAL_DEPTH = 0.004  # an adult's metres
_UPRIGHT = np.radians(2.0)
_STAGES = ("route", "grasp", "path", "regrasp", "verify")  # in the order in which planning gets to them


def _refusal(
    site: Worksite, message: str, stage: str, placement: Floats, blocker: str | None = None
) -> PlanningError:
    return PlanningError(message, stage, blocker, placed(placement, site.prop.centre))


def check_prop(site: Worksite) -> None:
    """Refuse what no plan could move, wherever it is to go."""
    prop, load, arms = site.prop, site.load, site.arms(range(len(site.workers)))
    if load.arms_needed(arms) > len(arms):
        strength = sum(each.strength for each in arms)
        who = "one arm bears" if len(arms) == 1 else f"{len(arms)} arms bear"
        message = f'"{prop.name}" is too heavy: it has {load.mass:.3g} kg, and {who} {strength:.3g} kg. Add a helper, or change mass or strength.'
        raise _refusal(site, message, "weight", prop.start)
    if not any(len(each.grasps) for each in arms):
        size = spell_length(2 * prop.radius)
        message = f'No grasp fits "{prop.name}", which is about {size} across. Add a grasp, allow a forbidden one, or change its size.'
        raise _refusal(site, message, "grasp", prop.start)


def check_targets(site: Worksite, targets: Sequence[Station], names: Sequence[str]) -> list[str]:
    """Refuse placements that the prop cannot have, and return warnings."""
    prop, world, scale = site.prop, site.world, site.scale
    if (out := prop.way_out(world, prop.start, MOST_SUNK * scale)) is None:
        blocker = world.owner(int(prop.fine.gaps(world, prop.start[None], 1e-5).triangles[0]))
        message = f'"{prop.name}" starts more than {spell_length(MOST_SUNK * scale)} inside "{blocker}". Move it clear of that.'
        raise _refusal(site, message, "start", prop.start, blocker)
    focus = site.workers[0].focus(site.workers[0].home)
    for target, name in zip(targets[1:], names, strict=True):
        placement, centre = target.placement, placed(target.placement, prop.centre)
        if site.upright and (tilt := angle_between(placement[:3, :3] @ prop.start[2, :3], UP)) > _UPRIGHT:
            message = f'The {name} tilts "{prop.name}" by {np.degrees(tilt):.0f}°, but it is to be kept upright. Level the one, or turn the other off.'
            raise _refusal(site, message, "goal", placement)
        allowed = max(_GOAL_DEPTH * scale, 1.3 * float(norm(out))) if target.rests else 1e-4 * scale
        if prop.way_out(world, placement, allowed) is None:
            blocker = world.owner(int(prop.fine.gaps(world, placement[None], 1e-5).triangles[0]))
            lifts = np.linspace(0, 2 * prop.radius, 200)
            free = ~prop.rough.crosses(world, shifted(placement, np.outer(lifts, UP)))
            remedy = (
                f"It would be clear {spell_length(lifts[free.argmax()])} higher."
                if free.any()
                else "Move or turn it."
            )
            message = f'The pose of the {name} collides: there "{prop.name}" is in "{blocker}". {remedy}'
            raise _refusal(site, message, "goal", placement, blocker)
        if solid := world.encloser(
            centre, site.workers[0].pose.positions[min(site.workers[0].body.parts)] * 0.9 + 0.1 * focus
        ):
            raise _refusal(
                site,
                f'The pose of the {name} collides: it is buried inside "{solid}". Move it out.',
                "goal",
                placement,
                solid,
            )
    if names and site.lets_go and not prop.is_supported(world, targets[-1].placement):
        return [
            f'The pose of the {names[-1]} is unsupported: "{prop.name}" will stay there, but would fall or tip over.'
        ]
    return []


def explain(
    site: Worksite, failures: Sequence[NoWayError | FaultError], targets: Sequence[Station]
) -> PlanningError:
    """Report the failure that came latest in the planning, since the earlier stages could be passed."""
    prop = site.prop
    failure = max(failures, key=lambda each: _STAGES.index(each.stage))
    if isinstance(failure, FaultError):
        whose = f' of "{failure.worker.name}"' * (len(site.workers) > 1)
        message = f'No way to move "{prop.name}" passed the last check{whose}: {failure}. Make more room, or try another seed.'
        return PlanningError(message, "verify", failure.blocker, failure.point)
    placement = failure.station.placement
    where = (
        "where it is"
        if site.is_start(placement)
        else "at its goal"
        if placement is targets[-1].placement
        else "on its way"
    )
    if failure.stage == "grasp":
        return _no_grasp(site, placement, where)
    messages = {
        "route": f'There is no way to walk to "{prop.name}" {where}, or none with room for it. Clear the way.',
        "path": f'There is no path for "{prop.name}"'
        + (f': it hits "{failure.blocker}"' if failure.blocker else "")
        + ". Make more room, or add a via pose.",
        "regrasp": f'No grasp of "{prop.name}" lasts all the way, and no regrasp was found, from hand to hand or by setting it down. '
        "Turn the goal less, allow both hands, add a helper, or make room to set it down.",
    }
    return _refusal(site, messages[failure.stage], failure.stage, placement, failure.blocker)


def _no_grasp(site: Worksite, placement: Floats, where: str) -> PlanningError:
    prop, arms = site.prop, site.arms(range(len(site.workers)))
    opening = f'No grasp fits "{prop.name}" {where}: '
    free = [np.arange(len(arm.grasps)) for arm in arms]
    free = [
        rows[np.isfinite(arm.crowding(site.world, rows, placement))]
        for arm, rows in zip(arms, free, strict=True)
    ]
    free = [rows[arm.has_access(site.world, rows, placement)] for arm, rows in zip(arms, free, strict=True)]
    if not any(map(len, free)):
        centre = placed(placement, prop.centre) + 0.5 * prop.radius * UP
        blocker = site.world.owner(int(site.world.nearest(centre, centre, np.inf).triangles[0]))
        return _refusal(
            site,
            opening + f'"{blocker}" leaves no room for a hand. Make room round it.',
            "grasp",
            placement,
            blocker,
        )
    if site.is_start(placement) and any((arm.grasps.pins >= 0).any() for arm in arms):
        return _refusal(
            site, opening + "no pinned grasp can be reached. Pin another, or none.", "grasp", placement
        )
    if site.load.has_tipped:
        message = f'"{prop.name}" is too heavy: with {site.load.mass:.3g} kg it would tip out of every hold within reach. Add a helper, or change mass or strength.'
        return _refusal(site, message, "weight", placement)
    if not any(each.can_walk for each in site.workers):
        return _refusal(
            site,
            opening + "none is within reach without a step. Move it or the character, or allow walking.",
            "grasp",
            placement,
        )
    needed = "both hands at once" if site.hand == "both" or site.wanted([0]) > 1 else "it"
    return _refusal(
        site,
        opening
        + f"there is no place to walk to from which an arm can get {needed}. Clear the way, or add a helper.".replace(
            "get it", "get at it"
        ).replace("an arm can get both hands at once", "enough hands can get at it"),
        "grasp",
        placement,
    )
