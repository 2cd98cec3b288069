"""Read a scene into a World."""

import bpy

from ..planning_core.geometry.world import Obstacle, World
from .meshes import Memo, world_triangles
from .scene import is_part_of, rendered_meshes

_worlds: Memo[World] = Memo(1)


def read_world(armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> World:
    """Read every rendered mesh that is not the character. The World is reused until one changes."""
    obstacles = [
        Obstacle(placed.owner.name, world_triangles(placed.mesh, placed.to_world))
        for placed in rendered_meshes(depsgraph)
        if not is_part_of(placed.owner, armature)
    ]
    return _worlds.get([part for obstacle in obstacles for part in obstacle], lambda: World(obstacles))
