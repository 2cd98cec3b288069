"""Balance from one footfall to the next: where to press, and where and when to step.

Places are complex, as in `orders`.
"""

import cmath
import math
from dataclasses import dataclass

from ...motion.easing import GRAVITY
from ...motion.gait import ADULT_LEG
from . import height
from .curves import clamped
from .figure import Figure
from .foot import Foot
from .footing import Footing, Ground
from .forecast import MIDDLE, Forecast
from .gains import Gains
from .senses import TICK, Senses
from .steps import Step, outward
from .swing import Swing

_CROSSING, _WIDEST = 0.3, 0.75  # how far a foot can land to either side of the other
_PAST_CAPTURE = 0.08  # how far a step that is to stop the body may go beyond that point
_SHIFTED = 0.02  # how near the capture point must be for a foot to lift on the spot
_HURRY, _QUICKEST = 0.38, 0.27  # metres beyond a usual step from which it is made sooner; seconds of swing
_AROUND = 0.14  # seconds that a foot needs to cross
_RUN_HEIGHT, _RUN_ANKLE, _RUN_SHARE = 0.8, 0.21, 0.84  # shares of the height, and of a miss


@dataclass(frozen=True, eq=False)
class Legs:
    """What lasts from stride to stride. `swings` has one for each foot that is in the air."""

    figure: Figure
    senses: Senses
    footing: Footing
    gains: Gains
    least_width: float
    feet: list[Foot]
    swings: list[Swing | None]

    def supported(self, place: complex) -> complex:
        """Return the nearest place, or nearly, where the planted feet can press."""
        places = [foot.nearest(place) for foot in self.feet if not self.swings[foot.side]]
        if len(places) < 2:
            return places[0] if places else place
        line = places[1] - places[0]
        return places[0] + line * clamped(((place - places[0]) / (line or 1)).real, 0, 1)


class Stride:
    """The steps after a stance foot's, which it changes as they come.

    Attributes:
        miss: How far the capture point is from where they would have it.
    """

    def __init__(
        self, legs: Legs, stance: Foot, steps: list[Step], now: float, pressure: complex | None
    ) -> None:
        """From a stand, `pressure` is where that is."""
        self._legs, self._stance, self.steps, self._now = legs, stance, steps, now
        self.runs = steps[0].runs and len(steps) > 1
        level = stance.ground.height
        for index, step in enumerate(steps[:2]):
            step.lift = min(step.lift, now - TICK) if legs.swings[step.side] else step.lift
            # The forecast must know in good time of a step that is moved off an edge.
            nudge, (level, _) = legs.footing.near(step.place, step.yaw, level)
            for later in steps[index:]:
                later.place += nudge
        self._first_pressure, self._pressure, self._shift, self.miss = pressure, pressure, 0j, 0j
        self._bounce = height.Bounce(legs.figure, legs.senses, any(legs.swings))
        self._grounds: dict[int, tuple[complex, complex, Ground]] = {}
        self._foresee()

    def _foresee(self) -> None:
        stance, tall = self._stance, self._legs.figure.height * (_RUN_HEIGHT if self.runs else 1)
        steps = [self._legs.feet[1 - stance.side].step, stance.step, *self.steps]
        self._forecast = Forecast(steps, stance.sole, tall, self._now, self._first_pressure)

    def _retime(self, seconds: float, first_lift: int) -> None:
        """Make the next step longer or shorter, in time and in length."""
        delay(self.steps, seconds, first_lift)
        for step in self.steps:
            step.place += cmath.rect(seconds * self.steps[0].speed, self.steps[0].yaw)
        self._foresee()

    def balance(self, now: float) -> complex:
        """Return where to press, and move the coming steps."""
        legs, senses, step, self._now = self._legs, self._legs.senses, self.steps[0], now
        if not step.speed and not any(legs.swings) and step.lift > now + TICK:
            # On the spot, a foot lifts as soon as the body is bound for the other, and not by the clock.
            short = senses.capture - self._forecast.at(step.lift).capture
            way = self._stance.step.place - legs.feet[step.side].step.place
            if abs(short) > _SHIFTED and (short * way.conjugate()).real < 0:
                self._pressure = legs.supported(senses.capture + 2.5 * short)
                return self._pressure
            self._first_pressure = self._pressure
            self._retime(now + TICK - step.lift, 0)
        if all(legs.swings) and step.land - now > 0.02:
            late = (
                now + height.time_to_land(legs.figure, senses, step, *self._foothold(step), now) - step.land
            )
            if late > TICK:  # or it would land on a locked knee
                self._retime(min(late, 3 * TICK), 2)
        outlook = self._forecast.at(min(now, step.land))
        self.miss = miss = senses.centre + outlook.lead * senses.drive - outlook.capture
        ankle = miss / (1 - outlook.coming + legs.gains.stepping * outlook.coming**2)
        if self._first_pressure is not None and not any(legs.swings):
            ankle = 2.8 * miss  # the weight must be over the one foot by the time that the other lifts
        if self.runs:  # the heel is soon up, and then the foot cannot press farther back
            facing = cmath.rect(1, self._stance.step.yaw)
            ankle -= _RUN_ANKLE * facing * (ankle / facing).real
        self._pressure = pressure = legs.supported(outlook.pressure + ankle)
        if step.land - now > 0.05:
            # What two feet can do now, one will not keep up.
            pressed = (
                pressure - outlook.pressure
                if legs.swings[step.side]
                else 0.05 * ankle / max(abs(ankle), 0.05)
            )
            self._move_step((miss - (1 - outlook.coming) * pressed) / max(outlook.coming, 0.05), pressure)
        return pressure

    def _move_step(self, shift: complex, pressure: complex) -> None:
        step, last, now = self.steps[0], self._stance.step, self._now
        is_swinging = bool(self._legs.swings[step.side])
        wanted = step.place + shift * (_RUN_SHARE if self.runs else 1)
        if not step.speed and is_swinging:
            wanted = self._just_enough(wanted, step, pressure)
        self._shift = self._reachable(wanted, step) - step.place
        is_far = abs(wanted - last.place) > max(abs(step.place - last.place) + _HURRY, 0.55)
        if self.runs or not (is_far or abs(wanted - step.place - self._shift) > 0.03):
            return
        # A step that would be out of reach is made sooner, before the body has fallen so far.
        if not is_swinging and last.land + 0.04 < now < step.lift - TICK:
            self._retime(-min(3 * TICK, step.lift - now), 0)
        elif is_swinging and step.land - now > 0.16 and step.land - step.lift > _QUICKEST:
            self._retime(-2 * TICK, 1)

    def _just_enough(self, place: complex, step: Step, pressure: complex) -> complex:
        """Shorten a step that is to stop the body, or the feet would end too far apart to close again."""
        growth = math.exp((step.land - self._now) * math.sqrt(GRAVITY / self._legs.figure.height))
        caught = pressure + (self._legs.senses.capture - pressure) * growth
        way, middle = place - step.place, cmath.rect(MIDDLE * self._stance.sole.ball[0], step.yaw)
        beyond = ((place + middle - caught) * way.conjugate()).real / max(abs(way), 1e-6) - _PAST_CAPTURE
        return place - way * clamped(beyond / max(abs(way), 1e-6), 0, 1)

    def _reachable(self, place: complex, step: Step) -> complex:
        last = self._stance.step
        out = outward(step.side, last.yaw)
        local = (place - last.place) / out  # outwards, and along the way
        across, least = clamped(local.real, -_CROSSING, _WIDEST), 0.9 * self._legs.least_width
        # A foot can cross the other only well ahead of it or behind.
        along = max(abs(local.imag), min(2.5 * (least - across), 0.24 + 0.35 * (least - across)))
        local = complex(across, math.copysign(along, local.imag))
        longest = max(1.05 * ADULT_LEG, abs(step.place - last.place) + 0.3 * ADULT_LEG)
        return last.place + out * local * min(longest / abs(local), 1)

    def _foothold(self, step: Step) -> tuple[complex, Ground]:
        place, known = step.place + self._shift, self._grounds.get(step.side)
        if known is None or (abs(known[0] - place) > 0.03 and step.land - self._now > 0.08):
            found = self._legs.footing.near(place, step.yaw, self._stance.ground.height)
            known = self._grounds[step.side] = place, *found
        return known[0] + known[1] if known[1] else place, known[2]

    def aim(self, step: Step) -> tuple[complex, Ground]:
        """Return where a swinging foot is to head for now. It crosses only once it has passed the other."""
        (place, ground), feet = self._foothold(step), self._legs.feet
        # A late foot keeps up.
        place += self._legs.senses.velocity * clamped(self._now - step.land - TICK, 0, 0.1)
        if not step.runs and step.land - self._now > _AROUND:
            other = feet[1 - step.side]
            out = outward(step.side, other.step.yaw)
            here, there = ((each - other.ankle) / out for each in (feet[step.side].ankle, place))
            if here.imag * there.imag < 0:
                place += out * max(0.8 * self._legs.least_width - there.real, 0)
        return place, ground

    def lift(self) -> float:
        """Return the upward acceleration: of the hips, or in a run of the centre of mass."""
        legs, step, stance = self._legs, self.steps[0], self._stance
        if not (step.speed or any(legs.swings)):
            return height.standing(legs.figure, legs.senses, legs.feet)
        if self.runs:
            return self._bounce.push(stance, self.steps[1].lift, step, *self._foothold(step), self._now)
        return height.walking(legs.figure, legs.senses, stance, step, *self._foothold(step), self._now)


def delay(steps: list[Step], seconds: float, first_lift: int) -> None:
    """Move all landings, and the lifts from one of the steps on."""
    for index, step in enumerate(steps):
        step.land += seconds
        step.lift += seconds * (index >= first_lift)
