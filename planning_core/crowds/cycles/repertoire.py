"""What is known of a character's clips without their poses. Lengths are the World's metres."""

from typing import Literal, NamedTuple

import numpy as np

from ...arrays import Floats, Ints

STANDING, WALKING, JOGGING = range(3)
MOST_VERTICES = 4_000_000  # in all the poses of one character, unless that leaves too few of them
_SPARSEST = 0.3


class Clip(NamedTuple):
    """A run of poses that are evenly spaced in time, while a root moves evenly under them."""

    first: int
    poses: int  # of a step there are as many again, for the other foot
    seconds: float
    ahead: float = 0.0  # how far the root moves
    left: float = 0.0
    source: int = STANDING
    target: int = STANDING
    begins: float = 0.0  # how far a person's shoulders are ahead of the root
    ends: float = 0.0
    rise: float = 0.0  # of the root


class Repertoire(NamedTuple):
    """Attributes:
    manner: With "steps", each clip but the first leads from one foot's passing the other to the next such
        moment. With "strides", the clips are one loop with ever longer strides, from standing. With "beats"
        there is one loop, which does not touch the ground.
    speed: The one at which a beat takes its own time.
    """

    manner: Literal["steps", "strides", "beats"]
    clips: tuple[Clip, ...]
    height: float
    radius: float
    speed: float
    flies: bool = False


def afforded(wanted: Floats, vertices: int, usage: Floats | float = 1.0) -> Ints:
    """Return how many of the wanted poses each clip gets. Those that are seen most go short last."""
    trials = wanted * np.multiply.outer(
        np.geomspace(0.1, 1e3, 200), np.sqrt(usage * np.ones(len(wanted)))
    ).clip(_SPARSEST, 1)
    return np.rint(trials[max((trials.sum(1) * vertices <= MOST_VERTICES).sum() - 1, 0)]).astype(int)
