"""What Blender shows of a crowd's instances. It uses none of the product's code."""

import bpy
import numpy as np

_NO_INDEX = 2**31 - 1


def shown(points, frame, agents=None):
    """Return the (V, 3) vertices in the world of each agent that is drawn, by its id."""
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
    found = {}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.is_instance and instance.parent.original == points and instance.object.type == "MESH":
            agent, mesh = (
                [each for each in instance.persistent_id if each != _NO_INDEX][-1],
                instance.object.data,
            )
            if len(mesh.vertices) and (agents is None or agent in agents):
                own, matrix = (
                    np.empty((len(mesh.vertices), 3), np.float32),
                    np.array(instance.matrix_world, float),
                )
                mesh.attributes["position"].data.foreach_get("vector", own.ravel())
                found.setdefault(agent, []).append(own @ matrix[:3, :3].T + matrix[:3, 3])
    return {agent: np.vstack(found[agent]) for agent in sorted(found)}


def played(points, frames, agents=None):
    """Return (N, F, V, 3) vertices of agents that are alike, and there throughout."""
    return np.array([list(shown(points, frame, agents).values()) for frame in frames]).swapaxes(0, 1)


def slips(skin, fps=24, touch=0.005):
    """Return the median cm/s of what is on the floor, for each frame of (F, V, 3) skin that has any."""
    down = (skin[1:, :, 2] < touch) & (skin[:-1, :, 2] < touch)
    speeds = 100 * fps * np.linalg.norm(np.diff(skin[..., :2], axis=0), axis=-1)
    return np.array([np.median(own[mask]) for own, mask in zip(speeds, down, strict=True) if mask.any()])
