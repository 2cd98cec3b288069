"""Judge a flight from joint positions and the Body's masses, with none of the optimiser's code."""

import bpy
import numpy as np

from motionwright.addon.rig import read_rig

from .scenes import go_to


def mass_points(body, poses):
    """Return the (M,) shares of the body's mass, and their (F, M, 3) places."""
    joints, shares, centres = map(np.array, zip(*body.masses, strict=True))
    offsets = centres - body.skeleton.positions[joints]
    return shares, poses.positions[:, joints] + np.einsum("fmab,mb->fma", poses.rotations[:, joints], offsets)


def assert_ballistic(body, poses, fps):
    """Return the millimetres off a parabola, and the drift of the angular momentum in percent."""
    shares, points = mass_points(body, poses)
    centre, times = np.average(points, axis=1, weights=shares), np.arange(len(points)) / fps
    straight = centre + np.outer(0.5 * 9.81 * times**2, [0, 0, 1])
    slope, start = np.polyfit(times, straight, 1)
    off = 1000 * np.linalg.norm(straight - start - np.outer(times, slope), axis=1).max()
    arms = points - centre[:, None]
    momenta = np.einsum("m,fma->fa", shares, np.cross(arms[1:-1], (arms[2:] - arms[:-2]) * fps / 2))
    drift = 100 * np.linalg.norm(momenta - momenta.mean(0), axis=1).max() / np.linalg.norm(momenta.mean(0))
    assert off < 5
    assert drift < 2
    return off, drift


def assert_baked_ballistic(armature, frames):
    """Likewise for what Blender plays from one frame to another."""
    scene, matrices = bpy.context.scene, []
    go_to(frames[0])
    rig = read_rig(armature, bpy.context.evaluated_depsgraph_get())
    for frame in range(frames[0], frames[1] + 1):
        go_to(frame)
        matrices.append(rig.evaluated(armature))
    return assert_ballistic(
        rig.body, rig.poses_from(np.array(matrices)), scene.render.fps / scene.render.fps_base
    )
