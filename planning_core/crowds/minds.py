"""Which Mind each behaviour has."""

from collections.abc import Callable

from .dynamical import Dynamical
from .pedestrians import Pedestrians
from .roadmaps.minds import Covering, Travellers
from .roadmaps.shepherding import Shepherds
from .situation import Mind, Situation
from .steering.drives import Hunt, School
from .steering.mind import Steered, Steering

MINDS: dict[str, Callable[[Situation, int], Mind]] = {
    "walk": Pedestrians,
    "stand": Pedestrians,
    **dict.fromkeys(("wander", "flock", "follow_path", "follow_wall", "pursue", "escort"), Steering),
    **dict.fromkeys(("flee", "graze", "steer"), Steering),
    "school": School,
    "hunt": Hunt,
    "dynamical": Dynamical,
    **dict.fromkeys(("home", "search", "queue"), Travellers),
    "cover": Covering,
    "shepherd": Shepherds,
}


def mind_of(situation: Situation, group: int) -> Mind:
    """Make a group's Mind, with its own steering weights on top if that Mind knows of none."""
    own = situation.groups[group]
    kind = MINDS[own.behaviour]
    if kind is Pedestrians and (own.flies or (own.steering and (own.behaviour == "stand" or not own.goals))):
        kind = Steering
    mind = kind(situation, group)
    return Steered(situation, group, mind) if own.steering and kind not in (Steering, School, Hunt) else mind
