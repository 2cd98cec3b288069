"""Get from one pose to another that is near by, with a step for each foot that has to move."""

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose
from ..geometry.rotations import mixed, norm, to_vectors
from ..motion.easing import ease
from ..motion.timing import minimum_jerk
from .postures import Joints, Poser

_SHIFT, _STEP = 0.22, 0.4  # seconds before a foot lifts, and in the air
_IN_PLACE, _LIFT = 0.003, 0.035  # an adult's metres


def bridge(poser: Poser, first: Pose, last: Pose) -> Pose:
    """Return poses from rest in one to rest in the other. Nothing is known of obstacles."""
    scale, legs = poser.body.scale, poser.puppet.legs
    ends = first.repeated(1), last.repeated(1)
    before, after = map(poser.joints, ends)
    travels = [norm(b - a).max() / scale for a, b in zip(*map(poser.soles, ends), strict=True)]
    stepping = sorted((leg for leg in range(2) if travels[leg] > _IN_PLACE), key=lambda leg: -travels[leg])
    widest = float(
        norm(to_vectors(after.turns @ before.turns.swapaxes(-1, -2)))[0, sorted(poser.body.parts)].max()
    )
    seconds = max(0.3 + 0.55 * np.sqrt(widest), len(stepping) * (_SHIFT + _STEP) + _SHIFT)
    shares = np.linspace(0, 1, max(round(seconds * poser.fps), 4) + 1)

    def between(weights: Floats, start: Floats, end: Floats) -> Floats:
        return start + weights.reshape(-1, *[1] * (start.ndim - 1)) * (end - start)

    smooth, feet = minimum_jerk(shares), first.repeated(len(shares))
    joints = Joints(mixed(before.turns, after.turns, smooth), between(smooth, before.offsets, after.offsets))
    for index, leg in enumerate(legs):
        weights, arch = smooth, 0 * smooth
        if index in stepping:
            lift = (_SHIFT + stepping.index(index) * (_SHIFT + _STEP)) / seconds
            own = np.clip((shares - lift) * seconds / _STEP, 0, 1)
            weights, arch = ease(own, 0.08, 0.92), np.sin(np.pi * own) ** 2
            # The weight goes onto the other foot first.
            load = ease(shares, lift - _SHIFT / seconds, lift + 0.1 / seconds)
            load = load * ease(shares, lift + (_STEP + _SHIFT) / seconds, lift + 0.7 * _STEP / seconds)
            aside = (first.positions[legs[1 - index].end] - first.positions[leg.end]) * [1, 1, 0]
            joints.offsets[:, poser.pelvis] += np.outer(load, 0.2 * aside)
        feet.rotations[:, leg.end] = mixed(
            ends[0].rotations[:, leg.end], ends[1].rotations[:, leg.end], weights
        )
        feet.positions[:, leg.end] = between(weights, *(each.positions[:, leg.end] for each in ends))
        feet.positions[:, leg.end, 2] += scale * min(_LIFT, 0.012 + 0.3 * travels[index]) * arch
    poses = poser.poses(joints)
    poser.plant(poses, feet)
    for row, pose in ((0, first), (-1, last)):
        poses.rotations[row], poses.positions[row] = pose.rotations, pose.positions
    return poses
