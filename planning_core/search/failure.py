"""Say why a search found no path."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..body.collision import CLEAR, check_path
from ..body.space import Space
from ..errors import PlanningError, spell_length

# From a configuration and a check's verdict to the cause in words, the obstacle's name and the place.
Explain = Callable[[Floats, int], tuple[str, str | None, Floats]]


def path_failure(
    space: Space, reached: Floats, misses: Floats, goal: Floats, point: Floats, explain: Explain
) -> PlanningError:
    """Blame what lies between the goal and the nearest of (N, n) reached configurations.

    `misses` holds their (N,) distances from the goal in metres. `point` is reported if nothing is in the way.
    """
    nearest, closest = reached[misses.argmin()], float(misses.min())
    verdict, fraction = check_path(space.collider, space.world.tree, np.array([nearest, goal]))
    cause, blocker = "the way is too tight for a smooth movement", None
    if verdict != CLEAR:
        cause, blocker, point = explain(nearest + fraction * (goal - nearest), verdict)
    near = spell_length(closest)
    message = f"No path to the target: {cause}; closest {near}. Make room, or try another seed."
    return PlanningError(message, "path", blocker, point, closest)
