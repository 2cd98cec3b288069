"""What a baked crowd gives back."""

from dataclasses import dataclass
from typing import Any

import bpy


@dataclass(frozen=True, kw_only=True)
class CrowdResult:
    """A crowd that has been simulated and baked, or in which an agent was rerouted.

    Attributes:
        collection: Holds all that was made.
        points: The object that stores where every agent goes, and draws those that are no armatures.
        frames: The first and last scene frame.
        armatures: By their numbers, the agents that have objects of their own.
        groups: By name, each group's "agents", a range of numbers, and how many of them have "arrived" by the
            last frame. That is None for a group that has nowhere to arrive.
        warnings: Things that did not stop the bake, but that the user should know.
        seconds: How long reading, simulating and writing took.
    """

    collection: bpy.types.Collection
    points: bpy.types.Object
    frames: tuple[int, int]
    armatures: dict[int, bpy.types.Object]
    groups: dict[str, dict[str, Any]]
    warnings: tuple[str, ...]
    seconds: float


def report_of(result: CrowdResult) -> dict[str, Any]:
    """Return the same for a job's report, in which a group's agents are its first and last."""
    return {
        "collection": result.collection.name,
        "points": result.points.name,
        "armatures": {str(agent): obj.name for agent, obj in result.armatures.items()},
        "groups": {
            name: each | {"agents": [each["agents"][0], each["agents"][-1]]}
            for name, each in result.groups.items()
        },
    }
