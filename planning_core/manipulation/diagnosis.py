"""Say at which stage moving a prop failed, and what would help."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import PlanningError, spell_length
from ..geometry.rigid import placed, shifted
from ..geometry.rotations import UP, angle_between, norm
from ..motion.burden import bearing_sides
from .grasps import grasps_at
from .itinerary import MOST_SUNK, NoWayError
from .marks import GraspMark
from .person import Person
from .workers import FaultError, Station
from .worksite import Worksite

_GOAL_DEPTH = 0.004  # an adult's metres
_UPRIGHT = np.radians(2.0)
_STAGES = ("grasp", "route", "path", "regrasp", "verify")  # in the order in which planning gets to them
_LIGHTEN = "Add a helper, or change mass or strength."


def _refusal(
    site: Worksite, message: str, stage: str, placement: Floats, blocker: str | None = None
) -> PlanningError:
    return PlanningError(message, stage, blocker, placed(placement, site.prop.centre))


def _touched(site: Worksite, placement: Floats) -> str:
    return site.world.owner(int(site.prop.fine.gaps(site.world, placement[None], 1e-5).triangles[0]))


def check_prop(site: Worksite) -> None:
    """Refuse what no plan could move, wherever it is to go."""
    prop, load, arms = site.prop, site.load, site.arms(range(len(site.workers)))
    if load.arms_needed(arms) > len(arms):
        who = "one arm bears" if len(arms) == 1 else f"{len(arms)} arms bear"
        facts = f"it has {load.mass:g} kg, and {who} {sum(each.strength for each in arms):.3g} kg"
        raise _refusal(site, f'"{prop.name}" is too heavy: {facts}. {_LIGHTEN}', "weight", prop.start)
    if not any(len(each.grasps) for each in arms):
        message = (
            f'No grasp fits "{prop.name}", which is about {spell_length(2 * prop.radius)} across. '
            "Add a grasp, allow a forbidden one, or change its size."
        )
        raise _refusal(site, message, "grasp", prop.start)


def check_marks(site: Worksite, marks: Sequence[GraspMark]) -> list[str]:
    """Refuse a pin that no hand can follow, and return warnings of added grasps that none can take."""
    arms, prop, warnings = site.arms(range(len(site.workers))), site.prop, []
    for number, mark in enumerate(marks):
        if mark.use == "pinned" and not any((arm.grasps.pins == number).any() for arm in arms):
            message = f'No grasp fits "{prop.name}" where "{mark.name}" pins one. Move, turn or enlarge that.'
            raise PlanningError(message, "grasp", point=placed(prop.start, mark.centre))
        if mark.use == "added" and not any(len(grasps_at(prop, arm.grasps.gripper, mark)) for arm in arms):
            warnings.append(f'No hand fits the added grasp "{mark.name}". Move or turn it.')
    return warnings


def check_targets(site: Worksite, targets: Sequence[Station], names: Sequence[str]) -> list[str]:
    """Refuse placements that the prop cannot have, and return warnings."""
    prop, most = site.prop, MOST_SUNK * site.scale
    if (out := prop.way_out(site.world, prop.start, most)) is None:
        blocker = _touched(site, prop.start)
        message = f'"{prop.name}" starts more than {spell_length(most)} inside "{blocker}". Move it clear.'
        raise _refusal(site, message, "start", prop.start, blocker)
    for target, name in zip(targets[1:], names, strict=True):
        # It may end as deep in a support as the user has put it at the start.
        allowed = max(_GOAL_DEPTH * site.scale, 1.3 * float(norm(out))) if target.rests else 1e-4 * site.scale
        _check_target(site, target.placement, name, allowed)
    if names and site.lets_go and not prop.is_supported(site.world, targets[-1].placement):
        return [f'The pose of the {names[-1]} is unsupported: "{prop.name}" stays there, but would fall.']
    return []


def _check_target(site: Worksite, placement: Floats, name: str, depth: float) -> None:
    prop, world, first = site.prop, site.world, site.workers[0]
    if site.upright and (tilt := angle_between(placement[:3, :3] @ prop.start[2, :3], UP)) > _UPRIGHT:
        message = (
            f'The {name} tilts "{prop.name}" by {np.degrees(tilt):.0f}°, but it is to be kept upright. '
            "Level the one, or turn the other off."
        )
        raise _refusal(site, message, "goal", placement)
    opening = f'The pose of the {name} collides: there "{prop.name}" is'
    if prop.way_out(world, placement, depth) is None:
        blocker, lifts = _touched(site, placement), np.linspace(0, 2 * prop.radius, 200)
        free = ~prop.rough.crosses(world, shifted(placement, np.outer(lifts, UP)))
        lift = spell_length(lifts[free.argmax()])
        remedy = f"It would be clear {lift} higher." if free[1:].any() and not free[0] else "Move or turn it."
        raise _refusal(site, f'{opening} in "{blocker}". {remedy}', "goal", placement, blocker)
    if solid := world.encloser(placed(placement, prop.centre), first.pose.positions[max(first.body.parts)]):
        raise _refusal(site, f'{opening} buried inside "{solid}". Move it out.', "goal", placement, solid)


def explain(
    site: Worksite, failures: Sequence[NoWayError | FaultError], targets: Sequence[Station]
) -> PlanningError:
    """Report the failure that came latest in the planning, since the earlier stages could be passed."""
    name, failure = f'"{site.prop.name}"', max(failures, key=lambda each: _STAGES.index(each.stage))
    if isinstance(failure, FaultError):
        whose = f' for "{failure.worker.name}"' * (len(site.workers) > 1)
        message = f"No way to move {name} passed the last check{whose}: {failure}."
        return PlanningError(
            f"{message} Make more room, or try another seed.", "verify", failure.blocker, failure.point
        )
    placement = failure.station.placement
    where = "at its goal" if placement is targets[-1].placement else "on its way"
    where = "where it is" if site.is_start(placement) else where
    if failure.stage == "grasp" and site.holders and site.is_start(placement):
        message = (
            f'"{site.workers[site.holders[0]].name}" cannot keep the hold on {name} that it starts with. '
            "Pose the arm more easily, or pick the object up anew."
        )
        return _refusal(site, message, "grasp", placement)
    if failure.stage == "grasp":
        return _no_grasp(site, placement, f"No grasp fits {name} {where}")
    hit = f': it hits "{failure.blocker}"' if failure.blocker else ""
    errand = f"walk up to {name}" if site.is_start(placement) else f"carry {name} on to its goal"
    messages = {
        "route": f"There is no way to {errand}, or none with room for it. Clear the way.",
        "path": f"There is no path for {name}{hit}. Make more room, or add a via pose.",
        "regrasp": f"No grasp of {name} lasts all the way, and no regrasp was found, from hand to hand or by "
        "setting it down. Turn the goal less, allow both hands, add a helper, or make room to set it down.",
    }
    return _refusal(site, messages[failure.stage], failure.stage, placement, failure.blocker)


def _no_grasp(site: Worksite, placement: Floats, opening: str) -> PlanningError:
    prop, arms, is_free = site.prop, site.arms(range(len(site.workers))), False
    for arm in arms:
        rows = np.flatnonzero(np.isfinite(arm.crowding(site.world, np.arange(len(arm.grasps)), placement)))
        is_free |= bool(arm.has_access(site.world, rows, placement).any())
    if not is_free:
        above = placed(placement, prop.centre) + 0.5 * prop.radius * UP
        blocker = site.world.owner(int(site.world.nearest(above, above, np.inf).triangles[0]))
        message = f'{opening}: "{blocker}" leaves no room for a hand. Make room round it.'
        return _refusal(site, message, "grasp", placement, blocker)
    if site.load.has_tipped:
        facts = f"with {site.load.mass:g} kg it would tip out of every hold within reach"
        return _refusal(site, f'"{prop.name}" is too heavy: {facts}. {_LIGHTEN}', "weight", placement)
    if site.is_start(placement) and any((arm.grasps.pins >= 0).any() for arm in arms):
        cause = "no pinned grasp can be reached. Pin another, or none."
    elif laden := [
        arm for arm in arms if isinstance(arm.worker, Person) and arm.side in bearing_sides(arm.worker.puppet)
    ]:
        cause = f'the {laden[0].name} of "{laden[0].worker.name}" holds something else. Place that first.'
    elif not any(each.can_walk for each in site.workers):
        cause = "none is within reach without a step. Move it or the character, or let that stand and walk."
    else:
        cause = "it cannot be got at from any place that can be walked to. Clear the way, or add a helper."
    return _refusal(site, f"{opening}: {cause}", "grasp", placement)
