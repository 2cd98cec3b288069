"""What is known of a character's clips without their poses. Lengths are the World's metres."""

from typing import Literal, NamedTuple

STANDING, WALKING, JOGGING = range(3)
MOST_VERTICES = 3_000_000  # in all the poses of one character, unless that leaves too few of them
_SPARSEST = 0.35


class Clip(NamedTuple):
    """A run of poses that are evenly spaced in time, while a root moves evenly under them."""

    first: int
    count: int  # of a step there are as many again, for the other foot
    seconds: float
    ahead: float = 0.0  # how far the root moves
    left: float = 0.0
    source: int = STANDING
    target: int = STANDING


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


def density(poses: int, vertices: int) -> float:
    """Return the share of some poses that a mesh can afford."""
    return min(max(MOST_VERTICES / max(poses * vertices, 1), _SPARSEST), 1.0)
