"""The Navigate task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ..fields import Target, declare
from ..locomotion import ending

MOST_CHARACTERS, MOST_MEGABYTES = 1000, 500
SEARCHES = ("tree", "a_star")


@dataclass(frozen=True)
class Navigate:
    """Get to a goal by clips: walk, jog, jump, duck, crawl and wait."""

    goal: Target = declare(
        "target",
        "Goal",
        "Where the character ends: on the ground at or below an object's origin or a point, "
        "or beside a rendered mesh",
        advanced=False,
    )
    pace: str = declare(
        "choice",
        "Pace",
        "How it gets along. Auto walks, unless only a jog meets the arrival frame",
        "auto",
        choices=("auto", "walk", "jog"),
        advanced=False,
    )
    group: tuple[str, ...] = declare(
        "characters",
        "Group",
        "Characters that are planned together, and avoid each other. "
        "With it, the character and its goal can be left out",
        (),
        bounds=(0, MOST_CHARACTERS),
    )
    goals: tuple[Target, ...] = declare(
        "targets",
        "Goals",
        "A goal for each of the group, in the same order. That of a collection is the order of its names",
        (),
        bounds=(0, MOST_CHARACTERS),
    )
    clips: Any = declare(
        "clips",
        "Clips",
        "BVH files, folders of them, and actions. Without them those of the Behaviours panel, "
        "or else the built-in ones",
        None,
    )
    behaviours: Any = declare(
        "behaviours",
        "Behaviours",
        "Changes to the state machine: by a behaviour's name, its enabled, weight, source or target",
        None,
    )
    arrival: float | None = ending.arrival()
    heading: float | None = ending.heading()
    orient: bool = ending.orient()
    search: str = declare(
        "choice",
        "Search",
        "Look the route up in a precomputed tree, or search it with plain A*, which is far slower",
        "tree",
        choices=SEARCHES,
    )
    memory: int = declare(
        "count",
        "Tree Size (MB)",
        "The memory of the precomputed tree. A smaller one finds slightly longer routes",
        10,
        bounds=(1, MOST_MEGABYTES),
        needs=(("search", "tree"),),
    )

    def __post_init__(self) -> None:
        ending.check(self)
