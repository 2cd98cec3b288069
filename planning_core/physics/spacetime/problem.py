"""What the optimiser is asked, and what it answers.

All is in the Model's units. Samples count from 0, and a range of them includes both its ends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import UP, cross
from ..model import ROOT_VELOCITIES, Model
from .frames import Frames


class Contact(NamedTuple):
    """Points of one link that stay put, and are pushed by what they rest on, for a range of samples.

    They take the impact at the first, and at the last, from which they lift, they bear nothing.
    A Contact does not keep its link out of the ground at other times.
    """

    name: str  # for messages
    link: int
    points: Floats  # (P, 3) in the neutral pose. One is a pivot, two are an edge, and more a sole.
    places: Floats  # (P, 3) where they are held
    first: int
    last: int
    normal: Floats = UP
    friction: float = 1.0  # infinite for a grip, which can also pull
    most: float = np.inf  # the greatest push of all its points together, in body weights
    anywhere: bool = False  # the places give only the level, and the optimiser chooses where on it


class Jet(NamedTuple):
    """A force in any direction, on a point that is free to move. Its square counts as effort."""

    link: int
    point: Floats  # (3,) in the neutral pose


class Constraint(NamedTuple):
    """Holds K measures of each pose between bounds. `constraints` makes the usual ones.

    `measure` takes Frames with any leading axes (..., S), for these S samples, and returns (..., S, K).
    It should be smooth, and in metres or radians. Its derivatives are found for it.
    """

    name: str  # for messages
    samples: Sequence[int] | Ints
    measure: Callable[[Frames], Floats]
    low: Floats | float = -np.inf  # these broadcast to (S, K)
    high: Floats | float = np.inf
    # Makes it a wish: the square of a miss, times this, is added to the effort. For scale, a muscle at
    # its limit for one sample costs 1.
    weight: float | None = None
    is_rate: bool = False  # bounds the measure's change per second since the sample before


@dataclass(frozen=True, eq=False)
class Problem:
    """Find N poses, and the forces between them, that obey the dynamics at the least effort.

    Effort is the sum over samples and moving hinges of (torque / strength)². Those hinges also keep to
    their limits and their strength. No pose is fixed unless a constraint fixes it, not even the first.
    """

    model: Model
    step: float  # seconds between samples
    guess: Floats  # (N, 7 + H)
    contacts: Sequence[Contact] = ()
    constraints: Sequence[Constraint] = ()
    # (6 + H, D) the ways in which poses may differ from the guess, as from `freedom`; all by default.
    # A hinge that is in none is rigid, and plays as guessed.
    freedom: Floats | None = None
    strength: float = 1.0  # multiplies each hinge's
    smoothness: float = 1e-4  # effort per sample for an angular acceleration of 1 rad/s²
    gentleness: float = 0.01  # effort per sample for a force of one body weight on a contact's point
    # Without rest, no dynamics hold at that sample. Fixing two samples then gives a velocity.
    starts_at_rest: bool = True
    ends_at_rest: bool = True
    jets: Sequence[Jet] = ()
    effort: float = 1.0  # multiplies the muscles' cost, against all that is added to it
    sharpest: float = np.inf  # a wish: the greatest angular acceleration of the root or a hinge


def freedom(model: Model, hinges: Sequence[int | Sequence[int]], forward: Floats | None = None) -> Floats:
    """Return a Problem's `freedom`, for some hinges. Those given as a group turn together.

    With a level unit vector `forward`, the root only moves and pitches in that upright plane.
    """
    root = np.eye(ROOT_VELOCITIES)
    if forward is not None:
        root = np.array([[*forward, 0, 0, 0], [*UP, 0, 0, 0], [0, 0, 0, *cross(UP, forward)]]).T
    ways = np.zeros((ROOT_VELOCITIES + len(model.hinges), root.shape[1] + len(hinges)))
    ways[:ROOT_VELOCITIES, : root.shape[1]] = root
    for column, group in enumerate(hinges, root.shape[1]):
        ways[ROOT_VELOCITIES + np.array(group), column] = 1
    return ways


class Miss(NamedTuple):
    """The most by which one requirement is broken, or how hard it holds the motion back."""

    kind: str  # "dynamics", "muscle", "limit", "contact", "friction", "impact" or "constraint"
    name: str  # of the hinge, contact or constraint
    sample: int
    # Metres or radians, or those per second; body weights for forces; a muscle's share of its strength.
    amount: float
    pressure: float  # its share, from 0 to 1, in what stands against the unmet ones


@dataclass(frozen=True, eq=False)
class Solution:
    """The best motion found. It is physical only if `is_feasible`."""

    coordinates: Floats  # (N, 7 + H)
    torques: Floats  # (N, H), each the mean over its sample's step
    forces: tuple[Floats, ...]  # (N, P, 3) on each contact's points, and then (N, 1, 3) of each jet
    effort: float
    # The worst of each kind of Miss. "restraint" is the force or torque on the root, in body weights,
    # that it would take to hold it to a restricted freedom.
    residuals: dict[str, float]
    unmet: tuple[Miss, ...]  # the worst first
    binding: tuple[Miss, ...]  # if some are unmet, the requirements in their way, the most pressed first
    iterations: int
    has_converged: bool  # whether the effort stopped falling within the budget

    @property
    def is_feasible(self) -> bool:
        return not self.unmet
