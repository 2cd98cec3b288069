"""Bake single agents of the scenes in `crowd_walks`, and judge them."""

from contextlib import ExitStack
from dataclasses import asdict

import bpy
import numpy as np

from motionwright.addon.crowds.walkers import write_walkers
from motionwright.planning_core.progress import finish

from .scenes import play
from .standard import measure, meshes_of


def add_world(world):
    """Add each obstacle as a closed mesh."""
    for name, triangles in world.obstacles:
        points, corners = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(points.tolist(), [], corners.reshape(-1, 3).tolist())
        bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, mesh))


def put_away(armature):
    """Keep a character from being anybody's obstacle, and from taking time."""
    for obj in meshes_of(armature):
        obj.hide_render = obj.hide_viewport = True


def bake(figure, trails, world, agents, undo=None, keys="sparse", start=1, **more):
    render = bpy.context.scene.render
    render.fps, render.fps_base = trails.fps, 1.0  # an importer may have set its own
    collection = bpy.data.collections.get("Crowd") or bpy.data.collections.new("Crowd")
    if not collection.users:
        bpy.context.scene.collection.children.link(collection)
    cast, undo = [[figure]] * (trails.groups.max() + 1), undo or ExitStack()
    return finish(write_walkers(collection, "Agent", trails, cast, agents, world, start, keys, undo, **more))


def judged(armature, figure, trails, agent, frames=None):
    """Return the standard's figures, and how far the middle of the hips gets from the trail."""
    first, last = frames or (1, min(int(trails.ends[agent]), trails.frames))
    body, scale = figure.rig.body, figure.rig.body.scale * trails.sizes[agent]
    figures = asdict(measure(armature, (first, last), scale, travelling=True, from_rest=False))
    legs = body.anatomy.legs if figure.scale else body.legs
    bones = [armature.pose.bones.find(body.skeleton.names[leg.upper]) for leg in legs]
    hips = play(armature, range(first, last + 1, 3))[:, bones][..., :2, 3].mean(1)
    astray = np.linalg.norm(hips - trails.positions[first - 1 : last : 3, agent, :2], axis=1).max()
    return figures | {"astray_cm": float(100 * astray / scale)}
