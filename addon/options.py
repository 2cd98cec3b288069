"""The fields that every kind of task has: when it starts, what is in its way, and how it is keyed."""

from dataclasses import dataclass

from ..planning_core.crowds.task import USUAL_ARMATURES
from ..planning_core.fields import declare


@dataclass(frozen=True)
class Options:
    output: str = declare(
        "choice",
        "Output",
        "Where the keys go: a new action, a new NLA strip, or a range inside the current action",
        "action",
        choices=("action", "strip", "insert"),
    )
    keys: str = declare(
        "choice",
        "Keys",
        "A few fitted Bezier keys, or one on every frame",
        "sparse",
        choices=("sparse", "every_frame"),
    )
    takes: int = declare(
        "count",
        "Takes",
        "For a reach or a traverse, how many different variants to plan, each as an action",
        1,
        bounds=(1, 12),
        needs=(("output", "action"),),
    )
    start_frame: int | None = declare(
        "frame",
        "Start Frame",
        "The frame whose pose the motion starts from. Without it the current frame, "
        "or in a job the end of the task before",
        None,
    )
    seed: int = declare(
        "count",
        "Seed",
        "The same seed gives the same motion. Where the way is tight, another may find another way",
        0,
    )
    include: str | None = declare(
        "collection", "Only Avoid", "Only the objects of this collection are obstacles", None
    )
    exclude: str | None = declare(
        "collection", "Ignore", "The objects of this collection are no obstacles", None
    )


@dataclass(frozen=True)
class NavigateOptions(Options):
    output: str = declare(
        "choice",
        "Output",
        "Clips are NLA strips of shared actions, with a root curve. Auto takes them for a group, "
        "and for a character that plays such strips; otherwise it makes a new action",
        "auto",
        choices=("auto", "action", "strip", "insert", "clips"),
    )


@dataclass(frozen=True)
class CrowdOptions(Options):
    output: str = declare(
        "choice",
        "Output",
        "Points are a quick preview, instances share clips, and armatures plant their feet. "
        f"Auto takes armatures for up to {USUAL_ARMATURES} agents without a foreground, "
        "and otherwise instances",
        "auto",
        choices=("auto", "points", "instances", "armatures"),
        advanced=False,
    )
    start_frame: int | None = declare(
        "frame", "Start Frame", "The frame on which the agents set out. Without it the scene's first", None
    )
    seed: int = declare("count", "Seed", "The same seed gives the same crowd", 0)
