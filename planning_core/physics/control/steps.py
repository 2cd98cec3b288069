"""The next few steps, as they would be if nothing disturbed them. Places are complex, as in `orders`."""

import cmath
import math
from dataclasses import dataclass

from .curves import clamped
from .figure import Figure
from .gains import Gains
from .orders import Order, Path

SPEEDS = {"walk": (0.3, 1.3, 1.7), "run": (2.2, 3.0, 4.2)}  # the least, the usual and the most
FASTEST_WALK, _SLOWEST_RUN = 1.8, 1.35
_AHEAD = 5  # steps
_FIRST_SPEED, _SLOWING = 0.8, 0.5  # metres a second, in one step
_HARDEST_STOP = 0.95  # that, times the speed: a fast runner cannot reach far enough ahead to brake
_BRAKING, _CORNERING = 0.75, 2.2  # metres a second²
_TURN_OUT, _TURN_IN = 0.7, 0.22  # radians in one step
_ARRIVED, _NEAR, _SIDE_BY_SIDE, _FACING, _SPLAYED = 0.05, 0.34, 0.18, 0.12, 0.5
_GENTLE, _STEEP, _CLIMBING = 0.04, 0.135, 0.5  # a grade; metres a second upwards, and the least along
_SHORTEST_SWING, _MOST_TRIM = 0.38, 0.2
_FALLS_SHORT = 0.07  # the share of a running step that balance usually takes back
_WALK_RATIO = 0.37  # step length over cadence, in m s
_OVERLAP = 0.3  # the share of a very slow step with both feet down
_RUN_PERIOD, _LEAST_FLIGHT, _FLIGHT_PER_SPEED = 0.38, 0.035, 0.086  # seconds, and shares of those
_LONGEST_CONTACT = 0.67  # metres that a runner travels on one foot
_SPEEDING, _VEER = 0.38, 0.25  # more speed, and more turn times speed, in one step
_STAGGERING_SWING = 0.32  # seconds


@dataclass
class Step:
    """A foot's way to its next footprint."""

    side: int  # indexes SIDES
    lift: float  # seconds
    land: float
    place: complex  # below the ankle
    yaw: float  # of the body, from +X
    speed: float = 0.0
    width: float = 0.0  # between the feet
    is_last: bool = False
    turn: float = 0.0  # from the step before
    runs: bool = False  # whether it lands from a flight

    @property
    def middle(self) -> complex:
        """The place beside it, over which the body passes."""
        return self.place - 0.5 * self.width * outward(self.side, self.yaw)


def outward(side: int, yaw: float) -> complex:
    return (1 - 2 * side) * 1j * cmath.rect(1, yaw)


def turn_to(wanted: float, yaw: float) -> float:
    return math.remainder(wanted - yaw, math.tau)


class Stepper:
    """Lays out steps for one body."""

    def __init__(self, figure: Figure, gains: Gains) -> None:
        self.least_width = max(2.4 * figure.humanoid.soles[0].half_width + 0.02, 1.2 * figure.hips)
        self.stand_width = max(2.1 * figure.hips, self.least_width + 0.05)
        self._gains, self._trim, self._grade = gains, 0.0, 0.0

    def timing(self, speed: float, runs: bool) -> tuple[float, float]:
        """Return the seconds of a step, and those with both feet down, which for a flight are negative."""
        if not runs:  # people keep length over cadence nearly constant
            period = min(math.sqrt(_WALK_RATIO / max(speed, 0.1)), 0.56 + 0.05 * speed) / self._gains.cadence
            return period, period * (_OVERLAP - 0.085 * speed)
        period = (_RUN_PERIOD - 0.02 * speed) / self._gains.cadence
        return period, -max(
            period * (_LEAST_FLIGHT + _FLIGHT_PER_SPEED * speed), period - _LONGEST_CONTACT / speed
        )

    def learn(self, before: Step, step: Step, grade: float) -> None:
        """Take note of a step that has been made, and of how steep the way is.

        Steps that keep falling short are lengthened, and steep ground is taken slowly.
        """
        self._grade = grade
        if step.speed == before.speed > 0:
            made = ((step.middle - before.middle) / cmath.rect(1, step.yaw)).real / (step.land - before.land)
            self._trim = clamped(
                self._trim + 0.2 * clamped(1 - made / step.speed, -0.15, 0.15), -_MOST_TRIM, _MOST_TRIM
            )
        else:
            self._trim *= 0.7

    def is_settled(self, last: Step, other: Step, order: Order) -> bool:
        """Tell whether the order needs no more steps, with the feet as they are."""
        apart = (last.place - other.place) / outward(last.side, last.yaw)
        if (
            abs(apart - 1.25 * self.stand_width) > _SIDE_BY_SIDE
            or abs(turn_to(other.yaw, last.yaw)) > _SPLAYED
        ):
            return False
        heading, left = order.way.aim(0.5 * (last.place + other.place), 0.0)
        if isinstance(order.way, Path):
            return order.gait == "stand" or left < 1.6 * _ARRIVED
        return order.gait == "stand" and (heading is None or abs(turn_to(heading, last.yaw)) < 1.5 * _FACING)

    def steps_after(self, last: Step, order: Order, staggers: bool = False) -> list[Step]:
        """Return fewer than _AHEAD steps only if they end in a stand. One that `staggers` is quick."""
        steps = [self._next(last, order)]
        if staggers:
            steps[0].lift, steps[0].land, steps[0].is_last = (
                last.land + 0.04,
                last.land + 0.04 + _STAGGERING_SWING,
                False,
            )
        while len(steps) < _AHEAD and not steps[-1].is_last:
            steps.append(self._next(steps[-1], order))
        return steps

    def _next(self, last: Step, order: Order) -> Step:
        side, here = 1 - last.side, last.middle
        heading, left = order.way.aim(here, last.speed)
        if isinstance(order.way, Path) and order.gait == "stand":
            heading, left = None, math.inf
        wrong = 0.0 if heading is None or left < _NEAR else turn_to(heading, last.yaw)
        wanted = 0.0 if order.gait == "stand" or left < _NEAR else order.speed
        if self._grade > _GENTLE:
            wanted = min(wanted, max(_STEEP / self._grade, _CLIMBING))
        wanted = min(wanted, math.sqrt(2 * _BRAKING * max(left - 0.25 - 0.3 * last.speed, 0.1)))
        # It slows for a sharp turn.
        wanted *= clamped(1.7 - abs(wrong) / 1.6 if last.runs else 1.5 - abs(wrong) / 1.2, 0, 1)
        speed = clamped(
            wanted,
            last.speed - min(_SLOWING, _HARDEST_STOP / max(last.speed, 1)),
            max(last.speed + _SPEEDING, _FIRST_SPEED),
        )
        # Bound for a run, it breaks into a jog at once, as people do.
        runs = speed > (_SLOWEST_RUN if last.runs or wanted > FASTEST_WALK else FASTEST_WALK)
        overlap = self.timing(last.speed, last.runs)[1]
        period = max(self.timing(speed, runs)[0], overlap + _SHORTEST_SWING / self._gains.cadence)
        most = _TURN_OUT if wrong * (1 - 2 * side) > 0 else _TURN_IN
        turn = math.copysign(min(abs(wrong), most, _CORNERING * period / max(speed, 0.1)), wrong)
        if runs:  # it must lean into a bend first, and out of it in time
            most = min(max(last.turn * math.copysign(1, turn), 0) + _VEER / speed, 0.6 * abs(wrong))
            turn = clamped(turn, -most, most)
        way = cmath.rect(speed * period * (1 + self._trim + _FALLS_SHORT * runs), last.yaw + 0.7 * turn)
        if left < _NEAR and heading is not None and speed < _SLOWING:
            way, speed = cmath.rect(left, heading) * (left > _ARRIVED), 0.0
            inwards = min((way / outward(side, last.yaw)).real, 0)  # that is for the other foot to do
            way -= inwards * outward(side, last.yaw)
        is_last = not (speed or way) and abs(wrong) < _FACING and not _ARRIVED < left < math.inf
        width = self.stand_width + min(speed, 1) * (self._gains.width * self.least_width - self.stand_width)
        place = here + way + 0.5 * width * outward(side, last.yaw + turn)
        return Step(
            side,
            last.land + overlap,
            last.land + period,
            place,
            last.yaw + turn,
            speed,
            width,
            is_last,
            turn,
            runs,
        )
