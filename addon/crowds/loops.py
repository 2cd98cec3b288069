"""Sample a character's own looping action, on its stage."""

import math
import re
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.crowds.cycles.animals import PHASES, Loop, measure_loop, repeats
from ...planning_core.geometry.rotations import transform
from ..versions import assign_action, slot_of
from .copies import pieces_of, points_of, silence
from .figure import Figure

_ON_FOOT, _IN_FLIGHT = "walk|trot|run|gallop|canter|crawl|slither|hop", "swim|fly|flight|flap"
_MOST_TRIED, _MOST_LOOKS, _PROBES = 4, 120, 600


def read_loop(
    figure: Figure, copies: Sequence[Any], depsgraph: Any, to_own: Floats, speed: float, flies: bool
) -> Loop | None:
    """Return the loop that suits a speed best, in the space of `to_own`. One for legs must have a stride."""
    sampler, loops = _Sampler(figure, copies[0], depsgraph, to_own), []
    try:
        for action, slot in _candidates(copies, _IN_FLIGHT if flies else _ON_FOOT):
            if slot is not False:
                silence(copies[0].animation_data)
                _reset_pose(copies[0])
                assign_action(copies[0].animation_data, action, slot)
            if loop := sampler.loop(*action.frame_range):
                loops.append(loop._replace(stride=0.0) if flies else loop)
    finally:
        # Shape keys and materials are shared with the original, and take on the stage's frame.
        depsgraph.scene.frame_set(bpy.context.scene.frame_current, subframe=bpy.context.scene.frame_subframe)
    if striding := [each for each in loops if each.stride]:
        return min(striding, key=lambda each: abs(math.log(each.stride / each.seconds / (speed + 1e-9))))
    return loops[0] if loops and (flies or not figure.rig) else None


def rest_points(figure: Figure, copies: Sequence[Any], depsgraph: Any, to_own: Floats) -> Floats:
    """Return the vertices with no bone posed. The stage has no animation afterwards."""
    for obj in copies:
        if obj.animation_data:
            silence(obj.animation_data)
        _reset_pose(obj)
    depsgraph.update()
    return _Sampler(figure, copies[0], depsgraph, to_own).points()


def _reset_pose(obj: Any) -> None:
    for bone in obj.pose.bones if obj.pose else ():
        bone.matrix_basis = Matrix()


def _candidates(copies: Sequence[Any], verbs: str) -> list[tuple[Any, Any]]:
    """List actions with their slots, or with False for one that plays already and not on the top object."""
    found = {}
    if animation := copies[0].animation_data:
        users = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]
        found = {each.action: slot_of(each) for each in users if each.action}
    if named := [each for each in found if re.search(verbs, each.name, re.IGNORECASE)]:
        return [(each, found[each]) for each in named[:_MOST_TRIED]]
    holders = [*copies[1:], *(getattr(each.data, "shape_keys", None) for each in copies)]
    others = [each.animation_data.action for each in holders if each and each.animation_data]
    return [*[(each, False) for each in others if each][:1], *list(found.items())[:1]][::-1]


class _Sampler:
    def __init__(self, figure: Figure, top: Any, depsgraph: Any, to_own: Floats) -> None:
        self._top, self._depsgraph, self._to_own = top, depsgraph, to_own @ figure.placement

    def points(self) -> Floats:
        """Return all vertices now. How the top object is moved is of no account."""
        points = points_of(pieces_of(self._depsgraph))
        top = np.array(self._top.evaluated_get(self._depsgraph).matrix_world, float)
        return transform(self._to_own @ np.linalg.pinv(top), points)

    def _over(self, first: float, last: float, count: int, most: int | None = None) -> Floats | None:
        samples = []
        for frame in np.linspace(first, last, count + 1).tolist():
            self._depsgraph.scene.frame_set(math.floor(frame), subframe=frame % 1)
            points = self.points()
            samples.append(points[:: len(points) // most + 1] if most else points)
        is_sound = (
            len({len(each) for each in samples}) == 1 and len(samples[0]) and np.isfinite(samples).all()
        )
        return np.array(samples) if is_sound else None

    def loop(self, first: float, last: float) -> Loop | None:
        if last - first < 2:
            return None
        render, count = self._depsgraph.scene.render, min(math.ceil(last - first), _MOST_LOOKS)
        if (probes := self._over(first, last, count, _PROBES)) is None or not (cycles := repeats(probes)):
            return None
        frames = (last - first) / cycles
        points = self._over(first, first + frames, PHASES)
        return None if points is None else measure_loop(points, frames * render.fps_base / render.fps)
