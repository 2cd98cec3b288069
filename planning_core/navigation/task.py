"""The Navigate task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..fields import Target, declare

MOST_CHARACTERS = 1000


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
        advanced=False,
    )
    goals: tuple[Target, ...] = declare(
        "targets",
        "Goals",
        "A goal for each of the group, in the same order. That of a collection is the order of its names",
        (),
        bounds=(0, MOST_CHARACTERS),
        advanced=False,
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
    arrival: float | None = declare(
        "frame", "Arrival Frame", "The frame on which the character has come to rest at the goal", None
    )
    heading: float | None = declare(
        "angle",
        "Heading (°)",
        "Where it faces at the end, in degrees about Z from -Y. Without it, the way that it came",
        None,
    )
    orient: bool = declare("flag", "Match Rotation", "End facing along the goal object's -Y", False)
    search: str = declare(
        "choice",
        "Search",
        "Look the route up in a precomputed tree, or search it with plain A*, which is far slower",
        "tree",
        choices=("tree", "a_star"),
    )
    memory: int = declare(
        "count",
        "Tree Size (MB)",
        "The memory of the precomputed tree. A larger one finds slightly shorter routes",
        10,
        bounds=(1, 500),
        needs=(("search", "tree"),),
    )

    def __post_init__(self) -> None:
        if self.orient and self.heading is not None:
            raise InputError("heading and orient both set the final heading. Leave one of them out.")
        if self.orient and self.goal.rotation is None:
            raise InputError(
                f"orient needs a goal with a rotation, and {self.goal.name} is a point. Use an object."
            )
