"""A Humanoid as a controller knows it: resized so that its legs are an adult's."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...motion.carriage import Carriage
from ...motion.gait import ADULT_LEG
from ..humanoid import Humanoid, Sole
from ..model import Hinge, Link, Shape

STANDING_KNEE = 0.22
USUAL_BALL = 0.15  # from the ankle
_USUAL_HEIGHT = 1.0  # of the centre of mass


@dataclass(frozen=True, eq=False)
class Figure:
    """All is in the units of its `humanoid`'s Model, in which all legs are as long and swing as fast."""

    humanoid: Humanoid
    bones: tuple[float, float]  # the square of a leg's span is the first, plus the second times cos(knee)
    hips: float  # half the way between them
    tall: float  # the height of the hips, standing
    height: float  # likewise of the centre of mass
    spread: float  # of the shoulders, at which the hands clear the hips

    def span(self, knee: float) -> float:
        """Return the distance from hip to ankle."""
        return math.sqrt(self.bones[0] + self.bones[1] * math.cos(knee))

    def hips_over(self, apart: float, knee: float) -> float:
        """Return how high a hip is over an ankle that is so far from under it."""
        return math.sqrt(self.span(knee) ** 2 - min(apart, 0.55 * ADULT_LEG) ** 2)


def build_figure(humanoid: Humanoid) -> Figure:
    puppet, model = humanoid.puppet, humanoid.model
    factor = ADULT_LEG / puppet.leg_length
    square, straight = ((factor * float(puppet.legs[0].bones.span(bend))) ** 2 for bend in (np.pi / 2, 0))
    tall = factor * humanoid.soles[0].depth + math.sqrt(
        square + (straight - square) * math.cos(STANDING_KNEE)
    )
    neutral = model.coordinates(model.neutral)
    height = tall + factor * float(model.centre_of_mass(neutral)[2])
    # A large body on short legs, or a long foot without toes, needs more torque for the same weight.
    stronger = max((height / _USUAL_HEIGHT) ** 2, factor * float(humanoid.soles[0].ball[0]) / USUAL_BALL, 1)
    links = tuple(_resized(link, factor, stronger) for link in model.links)
    left, right = (Sole(*(factor * each for each in sole)) for sole in humanoid.soles)  # type: ignore[arg-type]
    arm = puppet.arms[0]
    spread = model.pivots[humanoid.link("left forearm")] - model.pivots[humanoid.link("left upper arm")]
    return Figure(
        Humanoid(replace(model, links=links, metre=model.metre / factor), puppet, (left, right)),
        (square, straight - square),
        factor * abs(float(puppet.legs[0].root[1])),
        tall,
        height,
        Carriage(puppet).spread + 0.02 - math.atan2(arm.outward * spread[1], -spread[2]),
    )


def _resized(link: Link, factor: float, stronger: float) -> Link:
    hinges = tuple(Hinge(*each[:4], *(stronger * value for value in each[4:])) for each in link.hinges)
    shapes = tuple(Shape(factor * each.ends, factor * each.radius) for each in link.shapes)
    return link._replace(
        hinges=hinges, centre=factor * link.centre, inertia=factor**2 * link.inertia, shapes=shapes
    )
