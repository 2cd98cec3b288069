"""Polynomials by which a controller aims at a later state. They take floats or complex numbers."""

from typing import Any


def steered(miss: Any, speed: Any, seconds: float, final: Any = 0.0) -> Any:
    """Return the acceleration now on the cubic that makes good a miss, and ends at a `final` speed."""
    return (6 * miss / seconds - 4 * speed - 2 * final) / seconds


def cubic(miss: float, speed: float, seconds: float, time: float) -> tuple[float, float, float]:
    """Return the way, speed and acceleration at a time on that cubic, if it ends at rest."""
    push = steered(miss, speed, seconds)
    jerk = -2 * (speed + push * seconds) / seconds**2
    way = time * (speed + time * (push / 2 + time * jerk / 6))
    return way, speed + time * (push + time * jerk / 2), push + time * jerk


def clamped(value: float, low: float, high: float) -> float:
    return low if value < low else min(value, high)


def eased(share: float) -> float:
    share = clamped(share, 0, 1)
    return share * share * (3 - 2 * share)
