"""Play the scene to look at it, and leave it as it was."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Real
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.progress import Progress, Steps
from ..frames import excursion, outside_tweak_mode
from ..recording import animated_objects
from ..render_state import as_rendered
from ..request import LAST_FRAME
from ..scene import is_crowd, world_matrix
from ..units import to_metres

MOST_FRAMES = 100_000
_FRAMES_AT_ONCE = 100


def read_frames(frames: Any) -> range:
    """Take a first and a last frame, a range, or None for the scene's."""
    scene = bpy.context.scene
    if isinstance(frames, range) and frames and frames.step == 1:
        frames = frames[0], frames[-1]
    ends: Any = (scene.frame_start, scene.frame_end) if frames is None else frames
    if (
        not isinstance(ends, list | tuple | np.ndarray)
        or len(ends) != 2
        or not all(
            isinstance(each, Real) and abs(float(each)) <= LAST_FRAME and each % 1 == 0 for each in ends
        )
        or ends[0] > ends[1]
    ):
        raise InputError(
            f"The frames must be a first and a last whole frame, such as (1, 96), not {frames!r}."
        )
    if len(found := range(int(ends[0]), int(ends[1]) + 1)) > MOST_FRAMES:
        raise InputError(
            f"That is {len(found):,} frames, and the limit is {MOST_FRAMES:,}. Take fewer at once."
        )
    return found


def frame_rate() -> float:
    return float(bpy.context.scene.render.fps / bpy.context.scene.render.fps_base)


def placement(obj: bpy.types.Object) -> Floats:
    """Return an object's (4, 4) world matrix, into metres."""
    matrix = np.array(world_matrix(obj, bpy.context.evaluated_depsgraph_get()), float)
    if not np.isfinite(matrix).all():
        frame = bpy.context.scene.frame_current
        raise InputError(f'"{obj.name}" has a transform that is NaN or infinite on frame {frame}. Reset it.')
    return to_metres(bpy.context.scene) @ matrix


@contextmanager
def away(shown: Collection[bpy.types.Object] = ()) -> Iterator[None]:
    """Allow changes of frame, with all strips playing, and some objects as a render shows them."""
    scene = bpy.context.scene
    with ExitStack() as undo:
        undo.enter_context(excursion(scene, None))
        for obj in scene.objects:
            if obj.animation_data and obj.animation_data.use_tweak_mode:
                undo.enter_context(outside_tweak_mode(obj))
        undo.enter_context(as_rendered(bpy.context.evaluated_depsgraph_get(), shown.__contains__))
        yield


def moving_objects() -> dict[bpy.types.Object, bool]:
    """Return what depends on time, but for crowds of instances, and whether its shape does."""
    scene = bpy.context.scene
    with away({obj for obj in scene.objects if not is_crowd(obj)}):
        found = animated_objects(scene)
    return {obj: found[obj] for obj in sorted(found, key=lambda each: each.name_full) if not is_crowd(obj)}


def play(
    frames: range, look: Callable[[], None], shown: Collection[bpy.types.Object], stage: str
) -> Steps[None]:
    """Call a function on each frame. Between steps the scene is as the user left it."""
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        yield Progress(stage, first / len(frames))
        with away(shown):
            for frame in frames[first : first + _FRAMES_AT_ONCE]:
                bpy.context.scene.frame_set(frame)
                look()
