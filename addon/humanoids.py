"""Read the scene for a task that only a humanoid can do."""

from collections.abc import Collection

import bpy

from .reading import Reading, read_humanoid, read_scene
from .request import Request
from .rig import Rig


def humanoid_reader(request: Request, start: int, verb: str = "") -> Reading:
    """An error says that only humanoids can do what the verb says, or else the task's kind."""

    def reader(armature: bpy.types.Object, dropped: Collection[int]) -> Rig:
        return read_humanoid(armature, verb or request.kind, dropped)

    return read_scene(request, start, reader)
