"""F-curves as tables of keys, and splicing new keys into them without changing the rest."""

import math

import bpy
import numpy as np
from scipy.optimize import brentq

from ...planning_core.arrays import Floats
from ...planning_core.errors import PlanningError
from ...planning_core.motion.keyframing import Keys
from ..meshes import fetch

# A table has a row for each key, with these of its properties side by side.
_PROPERTIES = [
    ("co", 2, np.float32), ("handle_left", 2, np.float32), ("handle_right", 2, np.float32),
    ("handle_left_type", 1, np.int32), ("handle_right_type", 1, np.int32), ("interpolation", 1, np.int32),
    ("easing", 1, np.int32), ("type", 1, np.int32),
    ("back", 1, np.float32), ("amplitude", 1, np.float32), ("period", 1, np.float32),
]  # fmt: skip
FRAME, VALUE, LEFT, RIGHT, HANDLE_TYPES, INTERPOLATION = 0, 1, slice(2, 4), slice(4, 6), slice(6, 8), 8
TRANSFORMS = "Object Transforms"  # Blender's own name for the group of an object's curves
_FREE, _ALIGNED = 0, 3
_CONSTANT, _LINEAR, _BEZIER = range(3)
_LARGEST = 1e38  # that Blender can store
_USUAL_EFFECTS = 1.70158, 0.8, 4.1


def make_table(
    frames: Floats, values: Floats, slopes: Floats | float = 0.0, interpolation: int = _BEZIER
) -> Floats:
    """Handles a third of the way to each neighbour make a Bezier curve the same as a Hermite one."""
    table = np.zeros((len(frames), 14))
    gaps = np.ones(len(frames) + 1)
    if len(frames) > 1:
        gaps[1:-1] = (frames[1:] - frames[:-1]) / 3
        gaps[0], gaps[-1] = gaps[1], gaps[-2]
    table[:, FRAME], table[:, VALUE] = frames, values
    for side, reach in ((LEFT, -gaps[:-1]), (RIGHT, gaps[1:])):
        table[:, side.start], table[:, side.start + 1] = frames + reach, values + reach * slopes
    table[:, HANDLE_TYPES], table[:, INTERPOLATION], table[:, -3:] = _ALIGNED, interpolation, _USUAL_EFFECTS
    return table


def component_table(keys: Keys, component: int, start: int) -> Floats:
    """Raises PlanningError for what is no number, which every later comparison would let pass."""
    values, slopes = keys.values[:, component], keys.slopes[:, component]
    if not (np.abs([values, slopes]) < _LARGEST).all():
        raise PlanningError(
            "The motion has values that are NaN or infinite. Look for stray vertices on the character and on "
            "what it carries, and for broken keys.",
            "verify",
        )
    return make_table(start + keys.frames, values, slopes)


def step(frame: int, before: float, after: float) -> Floats:
    """Return the keys of a switch that is thrown exactly on a frame."""
    return make_table(np.array([frame - 1, frame]), np.array([before, after]), 0.0, _CONSTANT)


def after_a_step(before: float, table: Floats) -> Floats:
    """Add a key that holds a value until the very frame on which some keys begin."""
    return np.vstack([step(table[0, FRAME], before, before)[:1], table])


def write_table(curve: bpy.types.FCurve, table: Floats) -> None:
    points, column = curve.keyframe_points, 0
    points.clear()
    points.add(len(table))
    for name, width, dtype in _PROPERTIES:
        points.foreach_set(name, table[:, column : column + width].astype(dtype).ravel())
        column += width
    curve.update()


def _frozen_table(curve: bpy.types.FCurve) -> Floats:
    """Read a curve with its automatic handles fixed, since new neighbours would move them."""
    table = np.hstack([fetch(curve.keyframe_points, *each) for each in _PROPERTIES]).astype(float)
    table[:, HANDLE_TYPES] *= table[:, HANDLE_TYPES] == _ALIGNED
    return table


def spliced(old: bpy.types.FCurve, new: Floats, since: int, keep_later: bool) -> Floats:
    """Return new keys, with what an old curve does before them (from frame `since` on) and perhaps after."""
    first, last, new = int(new[0, FRAME]), int(new[-1, FRAME]), new.copy()
    if old.modifiers or not old.keyframe_points:
        frames = np.arange(min(since, first - 1), first)
        return np.vstack(
            [
                make_table(frames, np.array([old.evaluate(frame) for frame in frames.tolist()]), 0, _LINEAR),
                new,
            ]
        )
    table = _frozen_table(old)
    cuts = [first, last] if keep_later else [first]
    if new[0, INTERPOLATION] == _CONSTANT and len(new) > 1:  # the old curve plays right up to the step
        new[0, VALUE] = old.evaluate(first)
    # A pose that was changed by hand at the start must not leak into earlier frames. Nor may a curve
    # that runs on in a line beyond its keys lose its direction.
    if old.extrapolation != "CONSTANT" or abs(old.evaluate(first) - new[0, VALUE]) > 1e-5:
        cuts += [first - 1, last + 1]
    for frame in cuts:
        table = _with_key_at(old, table, frame)
    before, after = table[table[:, FRAME] < first], table[(table[:, FRAME] > last) & keep_later]
    if len(before):
        new[0, LEFT], new[0, HANDLE_TYPES] = table[len(before), LEFT], _FREE
    if len(after):
        final = table[-len(after) - 1]
        new[-1, RIGHT], new[-1, HANDLE_TYPES], new[-1, INTERPOLATION:] = (
            final[RIGHT],
            _FREE,
            final[INTERPOLATION:],
        )
    return np.vstack([before, new, after])


def _with_key_at(curve: bpy.types.FCurve, table: Floats, frame: int) -> Floats:
    """Add a key that leaves the curve's shape as it is."""
    if frame in table[:, FRAME]:
        return table
    place, table = int(np.searchsorted(table[:, FRAME], frame)), table.copy()
    frames = np.array([frame])
    inside = 0 < place < len(table)
    style = int(table[place - 1, INTERPOLATION]) if inside else _LINEAR
    if style > _BEZIER:  # a bounce or an easing cannot be split, so it is keyed frame by frame
        frames, style = (
            np.arange(math.floor(table[place - 1, FRAME]) + 1, math.ceil(table[place, FRAME])),
            _LINEAR,
        )
    added = make_table(frames, np.array([curve.evaluate(each) for each in frames.tolist()]), 0, style)
    if place:
        table[place - 1, INTERPOLATION] = style
    if style == _BEZIER:
        _split_bezier(table[place - 1], added[0], table[place])
    return np.insert(table, place, added, axis=0)


def _split_bezier(before: Floats, middle: Floats, after: Floats) -> None:
    """Set the handles of three rows by de Casteljau's construction."""
    start, end = before[:2], after[:2]
    width = end[0] - start[0]
    # Blender shortens a handle that would reach past the neighbouring key.
    out, back = (
        offset * min(1, width / max(abs(offset[0]), 1e-12))
        for offset in (before[RIGHT] - start, after[LEFT] - end)
    )

    def levels(t: float) -> list[Floats]:
        points = [np.array([start, start + out, end + back, end])]
        for _ in range(3):
            points.append((1 - t) * points[-1][:-1] + t * points[-1][1:])
        return points

    _, thirds, halves, _ = levels(brentq(lambda t: levels(t)[3][0, 0] - middle[FRAME], 0, 1))
    before[RIGHT], after[LEFT], (middle[LEFT], middle[RIGHT]) = thirds[0], thirds[2], halves
    before[HANDLE_TYPES] = middle[HANDLE_TYPES] = after[HANDLE_TYPES] = _FREE
