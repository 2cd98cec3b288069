"""Where the pressure under the feet must be, and where the next step, so that the body does not fall.

The centre of mass x moves as x'' = k (x - p), where p is the centre of pressure, and k the upward force
over mass and height. Of that motion only x + c x' runs away: the capture point, with c' = k c² - 1.
It stays bounded if it is a certain weighted mean of all pressure to come. So a miss can be made good
by the ankle now, and by moving the coming steps. This is Raibert's and SIMBICON's feedback on place
and speed, with the gains worked out from the steps' timing. Places are complex, as in `orders`.
"""

import cmath
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...motion.easing import GRAVITY
from ..humanoid import Sole
from .senses import TICK
from .steps import Step

MIDDLE = 0.4  # of the way from ankle to ball, where a standing foot presses
_MIDFOOT = 0.24  # likewise where a running one begins to
_ROLLED = 0.7  # the share of a stance by which the pressure has reached the ball
_SETTLING = 0.35  # seconds


class Outlook(NamedTuple):
    """What should be at one moment."""

    pressure: complex
    capture: complex
    lead: float  # c, in seconds
    coming: float  # the weight of feet that have yet to land


class Forecast:
    """Outlooks for every tick from `now` on."""

    def __init__(
        self, steps: Sequence[Step], sole: Sole, height: float, now: float, pressure: complex | None
    ) -> None:
        """The first two steps have landed. From a stand, `pressure` is where that is now."""
        self._now = now
        ball = float(sole.ball[0])
        middle = MIDDLE * ball
        places, forces = list[tuple[float, complex, float]](), [(now - 1, 1.0)]

        def under(step: Step, along: float) -> complex:
            share = min(step.speed, 1)
            return step.place + cmath.rect(middle + share * (along - middle), step.yaw)

        places.append((steps[1].land, under(steps[0], ball) if pressure is None else pressure, 0.0))
        for index, (step, other) in enumerate(pairwise(steps[1:])):
            coming, lift = float(index > 0), steps[index + 3].lift if index + 3 < len(steps) else np.inf
            first, last = max(other.lift, step.land) + 1e-4, min(other.land, lift)
            flies = lift < other.land
            early = under(step, _MIDFOOT * ball if flies else 0.0)
            late = under(step, ball)
            places += [
                (first, early, coming),
                (first + _ROLLED * (last - first), late, coming),
                (last, late, coming),
            ]
            if flies:
                span = lift - step.land
                peak = (other.land - step.land) / span / 0.7
                forces += [(step.land, float(other.lift > step.land)), (step.land + 0.3 * span, peak)]
                forces += [(lift - 0.3 * span, peak), (lift, 0.0), (other.land - 1e-4, 0.0)]
            else:
                forces += [(step.land, 1.0), (other.land - 1e-4, 1.0)]
        end, final = steps[-1], under(steps[-1], 0.0)
        rest = 0.5 * (under(steps[-2], middle) + under(end, middle)) if end.is_last else final
        places.append((end.land + _SETTLING, rest, 1.0))
        forces.append((end.land, 1.0))

        times = np.arange(now, max(end.land + _SETTLING, now + 2 * TICK), TICK) + 0.5 * TICK
        moments, points, shares = zip(*places, strict=True)
        rates = np.interp(times, *np.transpose(forces)) * GRAVITY / height
        columns = rates, np.interp(times, moments, points), np.interp(times, moments, shares)
        lead, capture, coming = (height / GRAVITY) ** 0.5, rest, 1.0
        self._outlooks = []
        for rate, point, share in zip(*(each[::-1].tolist() for each in columns), strict=True):
            later = lead
            lead += TICK * (1 - rate * lead * lead) / (1 + TICK * rate * lead)
            pull = 0.5 * (lead + later) * rate * TICK
            pull /= 1 + 0.5 * pull
            capture, coming = capture + pull * (point - capture), coming + pull * (share - coming)
            self._outlooks.append((point, capture, lead, coming))

    def at(self, time: float) -> Outlook:
        return Outlook(*self._outlooks[max(len(self._outlooks) - 1 - round((time - self._now) / TICK), 0)])
