"""The numbers that tuning may change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gains:
    """All are above 0, and in a Model's units, so that they suit a body of any size and mass."""

    cadence: float = 1.0  # steps a second, against a person's
    width: float = 1.0  # between the feet, likewise
    stepping: float = 2.0  # how much of a loss of balance the next step takes, rather than the ankle
    posture: float = 1.0  # how fast the trunk rights itself
    arm_swing: float = 1.0
    lean: float = 1.0
