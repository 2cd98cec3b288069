"""Which Mind each behaviour has."""

from collections.abc import Callable

from .pedestrians import Pedestrians
from .situation import Mind, Situation

MINDS: dict[str, Callable[[Situation, int], Mind]] = {
    "walk": Pedestrians,
    "stand": Pedestrians,
}
