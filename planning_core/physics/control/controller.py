"""The state machine that stands, walks and runs. Places are complex, as in `orders`.

state           ends when                                         then
stand           there is an order, or balance is lost             double support
double support  the trailing foot's time has come                 swing
swing           that foot touches down                            double support, or stand if settled
                or in a run, the other foot's time has come       flight
flight          the leading foot touches down                     swing
"""

import cmath
import math
from collections.abc import Collection

import numpy as np

from ...arrays import Floats
from ...motion.easing import GRAVITY
from . import height
from .curves import clamped
from .figure import Figure
from .foot import Foot
from .footing import Footing
from .forecast import MIDDLE
from .gains import Gains
from .orders import Order
from .posture import Posture
from .senses import TICK, Senses
from .steps import FASTEST_WALK, SPEEDS, Step, Stepper, outward, turn_to
from .stride import Legs, Stride, delay
from .swing import Swing
from .torques import Grip, Torques

_WEIGHT_SHIFT = 0.5  # seconds before the first step
_LEEWAY, _STAGGERS = 0.018, 0.04  # by which the feet are too short, if a step is needed, and at once
_KERB = 2.3  # the grade that an edge counts as, per metre of its height
_MAY_LAND = 0.65  # of a swing; an earlier touch is a stumble
_ON_THE_GROUND, _AT_REST = 0.04, 0.35
_WALK_RISING, _WALK_RISE, _WALK_POWER = 0.24, 0.71, 2.15  # how a heel rises: seconds, radians, exponent
_RUN_RISING, _RUN_RISE = 0.15, 0.8  # likewise
_FLATTENING = 0.13  # seconds after a heel strike
_BANK = 4.0  # lean into a bend


class Controller:
    """Decides once in a TICK. It moves the body only through the targets of its joints.

    Attributes:
        swings: For each foot, while it is in the air.
        stride: The steps to come, unless it stands.
    """

    def __init__(
        self, figure: Figure, gains: Gains, footing: Footing, coordinates: Floats, velocities: Floats
    ) -> None:
        self._figure, self._footing = figure, footing
        self.senses = senses = Senses(figure, coordinates, velocities)
        self.feet = [Foot(figure, senses, side) for side in range(2)]
        self._posture, self._torques = Posture(figure, senses, gains), Torques(figure.humanoid.model, senses)
        self._stepper, self._order = Stepper(figure, gains), Order("stand")
        self.time, self.swings = 0.0, list[Swing | None]([None, None])
        self._legs = Legs(figure, senses, footing, gains, self._stepper.least_width, self.feet, self.swings)
        self._stance, self._pressure = self.feet[0], senses.centre
        self.stride: Stride | None = None

    @property
    def runs(self) -> bool:
        return bool(self.stride and self.stride.runs)

    @property
    def steps(self) -> list[Step]:
        return self.stride.steps if self.stride else []

    @property
    def floor(self) -> float:
        return self._stance.ground.height

    def act(self, order: Order, coordinates: Floats, velocities: Floats, touching: Collection[int]) -> Floats:
        """Return the (H,) angles that the actuators are to pull towards. `touching` holds sides of feet."""
        senses, torques, self._order = self.senses, self._torques, order
        senses.feel(coordinates, velocities, self.runs)
        for foot in self.feet:
            foot.feel()
        if not self.time:
            self._take_over()
        self._switch(touching)
        self._pressure = self.stride.balance(self.time) if self.stride else self._keep_standing()
        self._face()
        grips = [self._move(foot) for foot in self.feet]
        lift = self.stride.lift() if self.stride else height.standing(self._figure, senses, self.feet)
        # Walking, the hips' height keeps the knees nearly straight. A flight depends on the whole body's.
        torques.wishes[2], torques.weights[:3] = lift, (0.01, 0.01, 0.01 if self.runs else 12)
        pressure = np.array([self._pressure.real, self._pressure.imag, self.floor])
        targets = torques.exert(grips, pressure, lift if self.runs else None)
        for foot in self.feet:
            if foot.toes >= 0:
                targets[foot.toes] = foot.toe_target
        self.time += TICK
        return targets

    def _take_over(self) -> None:
        """Find the state that the body is in."""
        senses, stepper, facing = self.senses, self._stepper, cmath.rect(1, self.senses.yaw)
        speed = clamped((senses.velocity / facing).real, 0, SPEEDS["run"][2]) * (
            abs(senses.velocity) > _AT_REST
        )
        for foot in self.feet:
            step = Step(
                foot.side, 0.0, 0.0, 0j, senses.yaw, speed, stepper.least_width, runs=speed > FASTEST_WALK
            )
            self._plant(foot, step)
        gaps = [foot.clearance(foot.ground) for foot in self.feet]
        down = [
            foot
            for foot, gap in zip(self.feet, gaps, strict=True)
            if gap < _ON_THE_GROUND and math.hypot(*foot.measure(foot.point)[:2]) < 0.5 + 0.4 * speed
        ]
        if not speed and abs(gaps[0] - gaps[1]) < 2 * _ON_THE_GROUND:
            return
        rear, front = sorted(self.feet, key=lambda foot: (foot.ankle / facing).real)
        self._stance = stance = rear if not down else front if front in down else rear
        period, last = stepper.timing(speed, stance.step.runs)[0], stance.step
        if down:
            passed = ((senses.centre - last.place) / facing).real / max(speed, 1)
            middle, least = (0.25, 0.08) if last.runs else (0.55, 0.2)
            last.land = -clamped(middle * period + passed, 0, period - least)
        else:
            fall = (senses.rise + math.sqrt(senses.rise**2 + GRAVITY * max(gaps[front.side], 0))) / GRAVITY
            last.land = max(fall, 0.08) - period
            last.place = senses.centre + speed * (last.land + 0.3 * period) * facing
            last.place += 0.5 * last.width * outward(rear.side, last.yaw)
        self.swings[:] = [None if foot in down else Swing(foot) for foot in self.feet]
        # The step that is under way is finished as it was begun.
        self._plan(None, order=self._order._replace(gait="walk", speed=speed))
        if self.runs:
            self._posture.join_in(speed)
            for step in self.steps[:2]:
                if swing := self.swings[step.side]:
                    swing.join_in(1 - step.land / (period - stepper.timing(speed, True)[1]))

    def _plant(self, foot: Foot, step: Step) -> None:
        foot.plant(step, self._footing.near(foot.ankle, foot.yaw, foot.height - foot.sole.depth, False)[1])

    def _switch(self, touching: Collection[int]) -> None:
        if not self.steps:
            self._leave_stand()
        elif (
            (swing := self.swings[self.steps[0].side])
            and swing.share > _MAY_LAND
            and swing.foot.side in touching
        ):
            self._land(swing.foot)
        # A foot cannot leave before the other has landed, unless it has pushed off for a flight.
        for step in self.steps[: 1 + self.runs]:
            if not self.swings[step.side] and self.time >= step.lift - 0.5 * TICK:
                self.swings[step.side] = Swing(self.feet[step.side])

    def _land(self, foot: Foot) -> None:
        step, before = self.steps[0], self._stance.step
        # A running foot bears nothing at first, so an early touch need not upset the beat.
        step.land = clamped(step.land, self.time, self.time + 0.03 * self.runs)
        self._plant(foot, step)
        self.swings[foot.side], self._stance = None, foot
        self._order.way.reached(step.middle)
        (level, slope), way = foot.ground, cmath.rect(0.4 + 0.5 * step.speed, step.yaw)
        ahead = self._footing.near(step.place + way, step.yaw, level)[1].height
        edge = ahead - level - (slope * way.conjugate()).real
        self._stepper.learn(before, step, max(abs(slope), _KERB * abs(edge)))
        # Shoved on, it takes a few running steps rather than braking at once.
        if (speed := (self.senses.velocity / cmath.rect(1, step.yaw)).real) > max(step.speed + 0.45, 1.2):
            step.speed = min(speed, step.speed + 1.3, SPEEDS["run"][2])
        excess = self._excess()
        if excess == 0 and not any(self.swings) and self._stepper.is_settled(step, before, self._order):
            self.stride = None
        elif excess < _STAGGERS and not step.speed and not any(self.swings):
            self._plan(self._legs.supported(self.senses.capture), waiting=_WEIGHT_SHIFT)
        else:
            self._plan(None, staggers=not step.speed and excess > 0)

    def _excess(self) -> float:
        """Return by how far the feet are too short to bring the body to rest."""
        beyond = abs(self._legs.supported(self.senses.capture) - self.senses.capture)
        return beyond * (beyond > (_LEEWAY if self.steps or abs(self.senses.drive) < _AT_REST else 0.002))

    def _leave_stand(self) -> None:
        left, right = (foot.step for foot in self.feet)
        staggers, yaw = self._excess() > 0, self._stance.step.yaw
        if not staggers and self._stepper.is_settled(
            self._stance.step, self.feet[1 - self._stance.side].step, self._order
        ):
            return
        middle = 0.5 * (left.place + right.place)
        heading = self._order.way.aim(middle, 0.0)[0]
        if staggers:
            # Pushed sideways, it needs the foot on that side; otherwise it frees the one with less weight.
            away = (self.senses.capture - middle) / outward(0, yaw)
            first = (away.real < 0) == (abs(away.real) > 1.5 * abs(away.imag))
        elif heading is not None and abs(turn_to(heading, yaw)) > 0.3:
            first = turn_to(heading, yaw) < 0
        else:
            first = ((left.place - right.place) * cmath.rect(1, -yaw)).real > -0.05
        self._stance = self.feet[1 - first]
        left.speed = right.speed = 0.0
        left.width = right.width = self._stepper.stand_width
        self._stance.step.land = self.time
        self._plan(self._pressure, staggers, 0.0 if staggers else _WEIGHT_SHIFT)

    def _plan(
        self,
        pressure: complex | None,
        staggers: bool = False,
        waiting: float = 0.0,
        order: Order | None = None,
    ) -> None:
        """Lay out steps from the stance foot's. From a stand, `pressure` is where that is."""
        steps = self._stepper.steps_after(self._stance.step, order or self._order, staggers)
        if waiting:
            delay(steps, self.time + waiting - steps[0].lift, 0)
        self.stride = Stride(self._legs, self._stance, steps, self.time, pressure)

    def _keep_standing(self) -> complex:
        """Return where to press, so that the body comes to rest between its feet."""
        middle = sum(each.step.place + cmath.rect(MIDDLE * each.sole.ball[0], each.yaw) for each in self.feet)
        return self._legs.supported(self.senses.capture + 1.3 * (self.senses.capture - 0.5 * middle))

    def _face(self) -> None:
        last = self._stance.step
        step = self.steps[0] if self.steps else self.feet[1 - last.side].step
        swing = self.swings[step.side]
        yaw = last.yaw + (0.4 + 0.6 * swing.share if swing else 0.5) * turn_to(step.yaw, last.yaw)
        look = self.steps[:3][-1].yaw if self.steps else yaw
        sway = bool(self.swings[1]) - bool(self.swings[0])
        bank = -_BANK * step.speed * step.turn * bool(self.steps)
        self._posture.wish(self._torques, yaw, look, step.speed * bool(self.steps), self.runs, sway + bank)

    def _move(self, foot: Foot) -> Grip:
        flattened = (self.time - foot.step.land) / (0.05 if foot.step.runs else _FLATTENING)
        step = next((each for each in self.steps[:2] if each.side == foot.side), None)
        if step is None or not self.stride:
            return foot.stand(flattened, 0.0)
        if swing := self.swings[foot.side]:
            return swing.towards(step, *self.stride.aim(step), step.land - self.time, self._torques)
        left, is_next = step.lift - self.time, step is self.steps[0]
        rising, most, power = (
            (_RUN_RISING, _RUN_RISE, 2)
            if self.runs and not is_next
            else (_WALK_RISING, _WALK_RISE, _WALK_POWER)
        )
        rise = (
            min(0.6 * step.speed, 0.6 * foot.step.speed + 0.3, most)
            * clamped(1 - left / rising, 0, 1.1) ** power
        )
        return foot.stand(flattened, rise, 1 + 2 * is_next * clamped(1 - left / 0.1, 0, 1) ** 2)
