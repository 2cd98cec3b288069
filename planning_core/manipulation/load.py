"""Whether some arms can bear a prop, and how hard that is. Lengths are the World's metres."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.capsules import nearest_on_segments
from ..geometry.rotations import inner, norm, unit
from .prop import Prop
from .sites import PALM, PINCH
from .workers import Effector

Grip = tuple[Effector, int]  # with a row of its grasps

# Of the length of a hand and of a tool: where each can just keep its arm's full strength from tipping.
_LEVERS = 0.5, 1.2
_AT_EASE = 0.55  # of an arm's strength, beyond which another is wanted
_ONE_HANDED, _ONE_PERSON = 1.25, 3.6  # the greatest radii, in the lengths of a hand


class Load:
    """Attributes:
    mass: Kilograms.
    is_guess: Then no hold is refused for tipping, since the user never said that it is heavy.
    has_tipped: Whether some hold has been refused for that.
    """

    def __init__(self, prop: Prop, mass: float | None, effectors: Sequence[Effector]) -> None:
        self._prop, mass = prop, prop.mass if mass is None else mass
        self.is_guess, self.has_tipped = mass is None, False
        strengths = [each.strength for each in effectors]
        guess = min(prop.guessed_mass, 0.6 * sum(strengths))
        if prop.radius < _ONE_PERSON * effectors[0].grasps.gripper.length:
            guess = min(guess, 0.9 * strengths[0])
        self.mass = guess if mass is None else mass

    def arms_needed(self, effectors: Sequence[Effector]) -> int:
        """Return how many of the strongest it takes, or one more than there are."""
        sums = np.cumsum(sorted((each.strength for each in effectors), reverse=True))
        return int(np.searchsorted(sums, self.mass * (1 - 1e-9))) + 1

    def arms_wanted(self, effectors: Sequence[Effector]) -> int:
        sums = np.cumsum(sorted((each.strength for each in effectors), reverse=True))
        size = self._prop.radius / effectors[0].grasps.gripper.length
        for_size = 1 if size < _ONE_HANDED else 2 if size < _ONE_PERSON else 4
        return min(max(int(np.searchsorted(_AT_EASE * sums, self.mass)) + 1, for_size), len(effectors))

    def cost(self, grips: Sequence[Grip], placement: Floats) -> float:
        """Return the effort of a hold, which is infinite if the prop would drop or tip."""
        firm = [grip for grip in grips if not needs_partner(*grip) or has_partner(grip, grips)]
        strength = sum(effector.strength for effector, _ in firm)
        if strength < self.mass * (1 - 1e-9):
            return np.inf
        effector, row = firm[-1]
        tipping = self.tipping(firm[:-1], effector, np.array([row]), placement)
        pinches = np.mean([effector.grasps.kinds[row] == PINCH for effector, row in firm])
        self.has_tipped |= bool(np.isinf(cost := float(self.tipping_costs(tipping)[0])))
        return cost + 3 * float(pinches) * self.mass / strength

    def tipping_costs(self, shares: Floats) -> Floats:
        return np.minimum(0.8 * shares, 3) if self.is_guess else np.where(shares > 1, np.inf, 2 * shares)

    def tipping(self, grips: Sequence[Grip], effector: Effector, rows: Ints, placement: Floats) -> Floats:
        """Return the shares of the wrists' strength that keep the prop level, with each grasp added."""
        flat = placement[:2, :3].T
        points = [(each.grasps.contacts[row] - self._prop.centre) @ flat for each, row in grips]
        points.append((effector.grasps.contacts[rows] - self._prop.centre) @ flat)
        corners = np.array(np.broadcast_arrays(*points))
        levers = np.min(
            [
                norm(nearest_on_segments(np.zeros(2), a, b))
                for a, b in combinations_with_replacement(corners, 2)
            ],
            axis=0,
        )
        bearings = np.sort(np.arctan2(corners[..., 1], corners[..., 0]), axis=0)
        levers[np.diff(bearings, axis=0, append=bearings[:1] + 2 * np.pi).max(0) < np.pi] = 0  # surrounded
        arms = [effector, *(each for each, _ in grips)]
        return (
            self.mass
            * levers
            / sum(
                _LEVERS[each.grasps.gripper.is_tool] * each.strength * each.grasps.gripper.length
                for each in arms
            )
        )


def needs_partner(effector: Effector, rows: Ints | int) -> Mask:
    """A palm holds only against another hand."""
    return np.asarray((effector.grasps.kinds[rows] == PALM) & (not effector.grasps.gripper.is_tool))


def has_partner(grip: Grip, grips: Sequence[Grip]) -> bool:
    return any(opposes(other, grip[0], np.array([grip[1]]))[0] for other in grips)


def opposes(grip: Grip, effector: Effector, rows: Ints) -> Mask:
    """Tell which grasps press against a grip from across the prop."""
    own, others = grip[0].grasps.frames[grip[1]], effector.grasps.frames[rows]
    lines = unit(others[:, :3, 3] - own[:3, 3])
    return (lines @ own[:3, 0] > 0.8) & (inner(lines, others[:, :3, 0]) < -0.8)
