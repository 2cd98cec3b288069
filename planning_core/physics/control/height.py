"""How high the body is carried: it vaults over a walking leg, and bounces on a running one."""

import cmath
import math

from ...motion.easing import GRAVITY
from .curves import clamped, steered
from .figure import STANDING_KNEE, Figure
from .foot import Foot
from .footing import Ground
from .senses import TICK, Senses
from .steps import Step, outward
from .swing import LANDING_KNEE, strike

_STANCE_KNEE, _STRIKE_KNEE, _LEAST_KNEE = 0.24, 0.23, 0.21  # radians, walking; and for a runner to land
_APEX, _SINKING = 0.56, 0.73  # when in a step the hips are highest, and how fast they then come down
_BOB, _FALL, _TAKE_OFF, _LOWER_PER_SPEED = 0.058, 0.022, 0.04, 0.014  # metres
_REACH, _FARTHEST = 0.31, 0.34  # ahead of the hip: a share of the stance, and metres
_FIRST_PUSH, _LAST_PUSH = 0.18, 0.76  # downwards at the ends of a bounce, in g
_HEEDING = 0.7  # of a reach beyond the usual
_SOONEST_BOUNCE = 0.08  # seconds


def standing(figure: Figure, senses: Senses, feet: list[Foot]) -> float:
    """Return the upward acceleration of the hips."""
    wanted = min(
        foot.ground.height
        + foot.sole.depth
        + figure.hips_over(abs(_hip(figure, senses, foot.step) - foot.step.place), STANDING_KNEE)
        for foot in feet
    )
    # From a crouch it gets up no faster than a person would.
    miss = clamped(wanted - senses.hips_height, -0.15, 0.08)
    return clamped(120 * miss - 22 * senses.velocities[2], -0.7 * GRAVITY, GRAVITY)


def walking(
    figure: Figure, senses: Senses, stance: Foot, step: Step, place: complex, ground: Ground, now: float
) -> float:
    """Likewise, on the way to a step that will land at a place."""
    period, left = step.land - stance.step.land, step.land - now
    ahead, height = stance.ankle_at(strike(step))
    hip = _hip(figure, senses, step) + 0.5 * (senses.velocity + cmath.rect(step.speed, step.yaw)) * max(
        left, 0
    )
    low = (
        ground.height
        + height
        + figure.hips_over(abs(place + cmath.rect(ahead, step.yaw) - hip), _STRIKE_KNEE)
    )
    top = stance.ground.height + stance.sole.depth + figure.span(_STANCE_KNEE)
    climb = ground.height - stance.ground.height
    low = min(low, top + min(0.25 * max(climb, 0), 0.03))
    top = min(top, low + _BOB - 0.5 * min(climb, 0))
    rise = float(senses.velocities[2])
    if (to_apex := stance.step.land + _APEX * period - now) > 0.05:
        push = steered(top - senses.hips_height, rise, max(to_apex, 0.16), 0.6 * climb / period)
    else:
        final, soonest = (0.3 * max(climb, 0) - _SINKING * (top - low) / 0.45) / period, max(left, 0.09)
        low += final * (soonest - left) + 0.5 * min(left, 0)
        push = steered(low - senses.hips_height, rise, soonest, final)
    return clamped(push, -0.6 * GRAVITY, 1.5 * GRAVITY)


def time_to_land(
    figure: Figure, senses: Senses, step: Step, place: complex, ground: Ground, now: float
) -> float:
    """Return the seconds of flight until a leg with a bent knee can reach a place."""
    apart = abs(place - _hip(figure, senses, step) - senses.velocity * (step.land - now))
    low = (
        ground.height + figure.humanoid.soles[0].depth + figure.hips_over(min(apart, _FARTHEST), _LEAST_KNEE)
    )
    return (
        senses.rise + math.sqrt(max(senses.rise**2 + 2 * GRAVITY * (senses.hips_height - low), 0))
    ) / GRAVITY


class Bounce:
    """One stance of a run. The force rises and falls smoothly, and throws the body to the next landing."""

    def __init__(self, figure: Figure, senses: Senses, from_flight: bool) -> None:
        self._figure, self._senses, self._push = figure, senses, -_FIRST_PUSH * GRAVITY * from_flight

    def push(
        self, stance: Foot, leaves: float, step: Step, place: complex, ground: Ground, now: float
    ) -> float:
        """Return the upward acceleration of the centre of mass, for a foot that `leaves` at a time."""
        if (left := leaves - now) > 0:
            figure, senses, flight = self._figure, self._senses, step.land - leaves
            ahead = _REACH * step.speed * (leaves - stance.step.land)
            # A step that must reach far needs a lower flight.
            far = abs(place - _hip(figure, senses, step) - senses.velocity * (step.land - now))
            ahead += _HEEDING * clamped(far - ahead, 0, 0.2)
            drop = _FALL + (stance.ground.height - ground.height) * flight / (step.land - stance.step.land)
            hips = ground.height + stance.sole.depth + figure.hips_over(ahead, LANDING_KNEE) + drop
            final, push = 0.5 * GRAVITY * flight - drop / flight, -_LAST_PUSH * GRAVITY
            soonest = max(left, _SOONEST_BOUNCE)
            over = soonest - left
            miss = (
                hips
                + _TAKE_OFF
                - _LOWER_PER_SPEED * max(step.speed - 3, 0)
                + figure.height
                - figure.tall
                - senses.height
            )
            miss, final = miss + over * (final + 0.5 * over * push), final + over * push
            # The jerk of the quintic that ends so.
            jerk = (60 * miss / soonest - 36 * senses.rise - 24 * final) / soonest - 9 * self._push + 3 * push
            self._push = clamped(self._push + TICK * jerk / soonest, -GRAVITY, 2.8 * GRAVITY)
        return self._push


def _hip(figure: Figure, senses: Senses, step: Step) -> complex:
    return senses.hips + figure.hips * outward(step.side, step.yaw)
