"""The Crowd task and its groups, as users give them. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..fields import declare

MOST_AGENTS, MOST_GROUPS, MOST_GOALS = 100_000, 64, 64
MOST_SAMPLES = 30_000_000  # agents times frames
MOST_ARMATURES, USUAL_ARMATURES = 200, 12  # the latter is as far as the output "auto" goes
MOST_LOOKS, MOST_WEIGHT = 32, 100

# These words are stored in files, so they never change.
STEERING = (
    "seek", "flee", "arrive", "pursue", "evade", "offset_pursuit", "wander", "avoid", "follow_path",
    "follow_wall", "separation", "alignment", "cohesion",
)  # fmt: skip
# The field that a steering behaviour acts on.
STEERS_BY = {
    "seek": "goal", "arrive": "goal", "flee": "threat", "evade": "threat", "pursue": "target",
    "offset_pursuit": "target", "follow_path": "path",
}  # fmt: skip


class Preset(NamedTuple):
    """A behaviour, and the fields of a group that only some behaviours have."""

    description: str
    needs: str = ""  # names, with spaces between
    takes: str = ""


# The sidebar stores a behaviour by its place here, so new ones go last.
PRESETS = {
    "walk": Preset("Take the shortest way to a goal, give way, and spread out there", "", "goal hazards"),
    "stand": Preset("Stay, and only make way for others"),
    "wander": Preset("Roam without an aim", "", "threat flies"),
    "flock": Preset("Keep together, apart and in line", "", "goal target threat path flies"),
    "follow_path": Preset("Go along a curve, and round it if it is closed", "path", "goal threat flies"),
    "follow_wall": Preset("Go along the nearest wall", "", "threat flies"),
    "pursue": Preset("Head for where the target will be", "target", "threat flies"),
    "escort": Preset("Keep at an offset from the target", "target", "offset threat flies"),
    "flee": Preset("Get away from threats", "threat", "goal flies"),
    "graze": Preset("Drift as a loose herd, and bunch up and run from a threat", "", "threat flies leaves"),
    "steer": Preset("Do only what the steering weights say", "", "flies"),
    "dynamical": Preset(
        "Turn to the goal and away from obstacles and hazards, as tasks that compete",
        "goal",
        "target hazards",
    ),
    "home": Preset("Flock along a roadmap to the goal", "goal", "hazards"),
    "cover": Preset("Spread out and visit all the ground, again and again", "", "hazards"),
    "search": Preset("Look for a goal, and call the others once it is found", "goal", "hazards"),
    "queue": Preset("Gather at each narrow passage, file through it, and regroup", "goal", "hazards"),
    "shepherd": Preset("Drive the target, a group that grazes, into the goal", "target goal", "hazards"),
    "school": Preset("School, feed at a goal when hungry, and escape a threat", "", "goal threat path flies"),
    "hunt": Preset("Cruise, and chase the target, a group, when hungry", "target", "threat path flies"),
}
BEHAVIOURS = tuple(PRESETS)
SPECIAL_FIELDS = frozenset(name for each in PRESETS.values() for name in f"{each.needs} {each.takes}".split())


def used_fields(behaviour: str, steering: Mapping[str, float]) -> set[str]:
    """Return those of SPECIAL_FIELDS that have a meaning, with some weights that replace the behaviour's."""
    preset, weighted = PRESETS[behaviour], {name for name, weight in steering.items() if weight}
    used = {*preset.needs.split(), *preset.takes.split()}
    used |= {STEERS_BY[name] for name in weighted & STEERS_BY.keys()}
    used |= {"offset"} if "offset_pursuit" in weighted else set()
    return used | ({"leaves"} if used & {"goal", "path"} and behaviour not in ("shepherd", "hunt") else set())


@dataclass(frozen=True, kw_only=True)
class GroupTask:
    """Agents that share a behaviour."""

    name: str | None = declare(
        "text", "Name", 'What other groups and the result call it. Without it "Group 1" and so on', None
    )
    behaviour: str = declare(
        "choice", "Behaviour", "What its agents do", "walk", choices=BEHAVIOURS, advanced=False
    )
    count: int = declare("count", "Count", "How many agents", 20, bounds=(1, MOST_AGENTS), advanced=False)
    character: Any = declare(
        "figures",
        "Character",
        "What its agents look like: an armature or any other object. Several are dealt out evenly. "
        "Without it the task's character, or else the built-in mannequin",
        (),
        bounds=(0, MOST_LOOKS),
        advanced=False,
    )
    start: Any = declare(
        "target",
        "Start",
        "Where they are scattered: in a cube, sphere or circle Empty, on a mesh, along a curve, "
        "or round any other object or a point",
        advanced=False,
    )
    goal: Any = declare(
        "targets",
        "Goal",
        "Where they go: places like the start, which may be animated",
        (),
        bounds=(0, MOST_GOALS),
        advanced=False,
    )
    target: Any = declare(
        "other", "Target", "The group or object that they pursue, escort, hunt or herd", None, advanced=False
    )
    threat: Any = declare(
        "others",
        "Threat",
        "The groups and objects that they flee. A flock also flees its shepherds",
        (),
        bounds=(0, MOST_GOALS),
        advanced=False,
    )
    path: Any = declare("curve", "Path", "The curve that they follow", None, advanced=False)
    offset: Any = declare(
        "vector",
        "Offset",
        "Where an escort keeps: metres ahead of the target, to its left and above it",
        (0.0, 0.0, 0.0),
        advanced=False,
    )
    hazards: Any = declare(
        "hazards",
        "Hazards",
        "Objects to keep away from, each with a strength. A wall has 1",
        (),
        bounds=(0, MOST_GOALS),
        advanced=False,
    )
    flies: bool = declare("flag", "Flies or Swims", "Move in three dimensions", False, advanced=False)
    leaves: bool = declare("flag", "Leaves", "An agent vanishes when it arrives", False, advanced=False)
    speed: float | None = declare(
        "speed", "Speed (m/s)", "Their usual speed. Without it one that suits the character", None
    )
    variety: float = declare(
        "share", "Variety", "0 makes all alike in speed and size, and 1 as unlike as people in a street", 0.5
    )
    radius: float | None = declare(
        "length", "Radius (m)", "The room that each takes. Without it that of the character", None
    )
    steering: Any = declare(
        "weights", "Steering", "A table of weights that replace those of the behaviour", (), choices=STEERING
    )


@dataclass(frozen=True)
class Crowd:
    """Scatter groups of agents, let them behave, and bake them."""

    groups: Any = declare(
        "groups",
        "Groups",
        "Who is in the crowd, and what they do. Without them those of the sidebar",
        None,
        bounds=(1, MOST_GROUPS),
    )
    name: str = declare(
        "text",
        "Name",
        "Of the crowd's collection. A crowd of the same name is replaced",
        "Crowd",
    )
    character: Any = declare(
        "figures",
        "Character",
        "For the groups that have none. Without it the built-in mannequin",
        (),
        bounds=(0, MOST_LOOKS),
    )
    end_frame: int | None = declare("frame", "End Frame", "The last frame. Without it the scene's", None)
    foreground: Any = declare(
        "agents",
        "Foreground",
        "How many of the agents nearest to the camera become armatures among the instances, or which ones",
        0,
        bounds=(0, MOST_ARMATURES),
        advanced=False,
    )


@dataclass(frozen=True)
class Reroute:
    """Send one agent of a baked crowd to a new goal, and keep all others as they are."""

    crowd: str = declare("crowd", "Crowd", "Its name, its collection or its points object", advanced=False)
    agent: int = declare(
        "agent", "Agent", "Its number, counted from 0, or its armature", bounds=(0, MOST_AGENTS - 1)
    )
    goal: Any = declare("target", "Goal", "Where it goes: a place like a group's goal", advanced=False)
    start_frame: int | None = declare(
        "frame",
        "Start Frame",
        "The frame from which it takes the new way. Without it the current frame, "
        "or in a job the crowd's first",
        None,
    )
    speed: float | None = declare(
        "speed", "Speed (m/s)", "How fast it goes. Without it at its group's speed", None
    )
