"""Gait curves from joint positions alone, measured alike on captured and on planned walks."""

from itertools import pairwise
from typing import NamedTuple

import bpy
import numpy as np
from scipy.signal import find_peaks

from motionwright import traverse
from motionwright.addon.demos.sets import add_boxes

from .data import data_path, load_character
from .scenes import empty_file

CYCLE = np.linspace(0, 1, 51)
CAPTURED_WALKS = {"CMU 16_15": ("cmu_16_15_walk.bvh", 120), "ACCAD Male1 B3": ("accad_Male1_B3_Walk.bvh", 30)}
CAPTURED_LEGS = [
    [f"{side}{bone}" for bone in ("UpLeg", "Leg", "Foot", "ToeBase")] for side in ("Left", "Right")
]
MANNEQUIN_LEGS = [[f"{bone}.{side}" for bone in ("thigh", "shin", "foot", "toe")] for side in "LR"]


class Cycle(NamedTuple):
    """The mean stride, from one heel strike to the next. Angles are in degrees."""

    hip: np.ndarray  # the thigh from the vertical, forwards
    knee: np.ndarray
    stance: float  # the share of the stride
    speed: float  # leg lengths a second


def leg_paths(armature, legs, frames):
    """Return the (frames, 2, 4, 3) hips, knees, ankles and toes."""
    paths = []
    for frame in range(frames[0], frames[1] + 1):
        bpy.context.scene.frame_set(frame)
        paths.append(
            [[armature.matrix_world @ armature.pose.bones[name].head for name in leg] for leg in legs]
        )
    return np.array(paths)


def mean_cycle(paths, fps):
    """Average the strides at full speed.

    A heel strikes when the ankle is farthest ahead of the hips, and the toes leave when they are farthest
    behind (Zeni, Richards and Higginson, 2008).
    """
    hips = paths[:, :, 0].mean(1)
    forward = np.append((hips[-1] - hips[0])[:2], 0) / np.linalg.norm((hips[-1] - hips[0])[:2])
    length = np.linalg.norm(np.diff(paths[0, 0, :3], axis=0), axis=1).sum()
    strides = []
    for leg in paths.swapaxes(0, 1):
        thigh, shin = (
            np.degrees(np.arctan2(bone @ forward, -bone[:, 2]))
            for bone in np.diff(leg[:, :3], axis=1).swapaxes(0, 1)
        )
        strikes = _peaks((leg[:, 2] - hips) @ forward / length)
        lifts = _peaks((hips - leg[:, 3]) @ forward / length)
        for first, last in pairwise(strikes):
            times, frames = first + CYCLE * (last - first), np.arange(len(leg))
            travel = np.ptp(np.interp([first, last], frames, hips @ forward))
            stance = (lifts[lifts > first].min(initial=last) - first) / (last - first)
            curves = (np.interp(times, frames, angle) for angle in (thigh, thigh - shin))
            strides.append(Cycle(*curves, stance, travel / length * fps / (last - first)))
    fastest = max(stride.speed for stride in strides)
    return Cycle(
        *(
            np.mean(column, axis=0)
            for column in zip(*(each for each in strides if each.speed > 0.9 * fastest), strict=True)
        )
    )


def _peaks(values):
    """Return the times of the clear maxima, between frames."""
    at = find_peaks(values, prominence=0.15)[0]
    return at + 0.5 * (values[at - 1] - values[at + 1]) / (values[at - 1] - 2 * values[at] + values[at + 1])


def captured_cycle(name):
    file, fps = CAPTURED_WALKS[name]
    path = data_path(f"mocap/{file}")
    empty_file()
    bpy.ops.import_anim.bvh(filepath=str(path))
    armature = next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")
    frames = [int(frame) for frame in armature.animation_data.action.frame_range]
    return mean_cycle(leg_paths(armature, CAPTURED_LEGS, frames), fps)


def planned_cycle():
    """Measure the keys of the mannequin's usual walk over 9 m of level ground."""
    character, _ = load_character("mannequin")
    add_boxes("Floor", [((-1, -10, -0.1), (1, 1, 0))])
    frames = traverse(character, (0, -9, 0)).frames
    return mean_cycle(leg_paths(character, MANNEQUIN_LEGS, frames), bpy.context.scene.render.fps)


def likeness(planned, captured):
    """Return the correlation of two curves, and the ratio of their ranges."""
    return float(np.corrcoef(planned, captured)[0, 1]), float(np.ptp(planned) / np.ptp(captured))
