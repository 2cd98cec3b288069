"""From a Recording to a Reel.

No rest pose is trusted. Directions come from joint positions, and each bone's own axes from how it is turned
while the figure is upright, or its foot flat.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import binary_closing, binary_opening, gaussian_filter1d, minimum_filter1d

from ..arrays import Floats, Mask
from ..body.anatomy import OUTWARD, Anatomy, map_anatomy
from ..body.limb_search import Limb, plausible_tails
from ..body.skeleton import Pose
from ..errors import InputError
from ..geometry.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    angle_between,
    apply,
    basis,
    cross,
    facing,
    inner,
    inverse,
    nearest_rotations,
    norm,
    reject,
    signed_angle,
    to_vectors,
    unit,
    wrapped,
    yaw_of,
)
from ..motion.easing import RATE, blurred, ease
from . import reel as rl
from .machine import STANDARD_LEG
from .recording import Recording

SOLE = np.array([(-0.055, 0, -0.08), (0.135, 0, -0.08)])  # the standard heel and ball, from the ankle
_SHORTEST, _LONGEST_LOOP = 0.3, 4.0  # seconds
_JITTER, _GLIDE = 0.017, 0.22  # seconds over which joints, and the root, are smoothed
_TREADMILL = 0.15  # metres a second at which planted feet slide in a clip that stays in place
_IDLE_SWIVEL = np.radians(12.0)


class Capture(NamedTuple):
    name: str
    reel: Floats
    floors: Floats  # (N,) the height of the ground under it
    in_place: bool


def capture(recording: Recording) -> Capture:
    """Raises InputError if the clip is too short, broken, or of no humanoid."""
    name, poses = recording.name, recording.poses
    if len(poses.positions) < max(_SHORTEST * recording.fps, 4):
        raise InputError(f'The clip "{name}" is too short: it needs {_SHORTEST} s, and 4 frames.')
    if not (np.isfinite(poses.positions).all() and np.isfinite(poses.rotations).all()):
        raise InputError(f'The clip "{name}" has values that are NaN or infinite. Repair it.')
    anatomy = recording.anatomy or _map(recording)
    if any(leg.end == leg.lower for leg in anatomy.legs):
        raise InputError(f'The skeleton of the clip "{name}" has no foot bones.')
    poses = _standardised(_with_wrists(recording, anatomy), anatomy)
    poses = _at_rate(_looped(poses, anatomy, recording.fps), recording.fps)
    hips = poses.positions[:, [leg.upper for leg in anatomy.legs]]
    pelvis, chest, head = _trunk_frames(poses, anatomy)
    yaws = np.unwrap(yaw_of(pelvis[..., 1])) - np.pi / 2
    feet = np.array([_foot_frames(poses, leg, recording, yaws) for leg in anatomy.legs])
    ankles = poses.positions[:, [leg.end for leg in anatomy.legs]].swapaxes(0, 1)
    soles = ankles[:, :, None] + SOLE @ inverse(feet)
    travel = np.outer(np.arange(len(yaws)) / RATE, _treadmill(soles, hips[:, 0]))
    middles, ankles, soles = hips.mean(1) + travel, ankles + travel, soles + travel[:, None]
    down, floors = _contacts(soles, middles)

    root, reel = _root(middles, yaws), np.zeros((len(yaws), rl.CHANNELS))
    to_root, origins = about(UP, -root[:, 2]), np.column_stack([root[:, :2], floors])
    reel[:, rl.DRIVE] = apply(to_root, np.gradient(root, axis=0) * RATE)
    reel[:, rl.HIPS] = apply(to_root, middles - origins) + SOLE[0, 2] * UP
    for turn, above, own in (
        (rl.PELVIS, inverse(to_root), pelvis),
        (rl.SPINE, pelvis, chest),
        (rl.HEAD, chest, head),
    ):
        reel[:, turn] = to_vectors(inverse(above) @ own)
    reel[:, rl.LOW] = _lowering(poses, anatomy, reel[:, rl.HEIGHT])
    broader = 0.5 * float(np.median(norm(hips[:, 0] - hips[:, 1]))) - rl.HALF_HIPS
    for side, outward in enumerate(OUTWARD):
        channels, frames = rl.leg(reel, side), to_root @ feet[side]
        channels[:, :2] = apply(to_root, ankles[side] - origins)[:, :2] - [0, 0.7 * outward * broader]
        channels[:, rl.CLEAR] = np.maximum(soles[side, ..., 2].min(1) - floors, 0)
        channels[:, rl.YAW] = wrapped(yaw_of(frames[..., 1]) - np.pi / 2).clip(-1.2, 1.2)
        pitches = np.arctan2(-frames[:, 2, 0], frames[:, 2, 2])
        pitches = np.where(pitches < 0, 0.45 * np.tanh(pitches / 0.45), 1.45 * np.tanh(pitches / 1.35))
        channels[:, rl.PITCH] = pitches - 0.03 * np.tanh(pitches / 0.03)  # a flat foot does not rock
        channels[:, rl.DOWN] = blurred(down[side].astype(float), 0.04)
        rl.arm(reel, side)[:] = _arm(poses, anatomy.arms[side], chest, side)
    return Capture(name, reel, floors, bool(travel.any()))


def _map(recording: Recording) -> Anatomy:
    """Motion capture skeletons often rest in no human shape, and then their most stretched poses serve."""
    skeleton, poses = recording.skeleton, recording.poses
    some = poses[:: len(poses.positions) // 12 + 1]
    shapes = [
        replace(
            skeleton,
            positions=pose.positions,
            tails=pose.carry(skeleton, np.arange(len(skeleton)), skeleton.tails),
        )
        for pose in map(some.__getitem__, np.argsort(-some.positions.var(1).sum(1))[:4].tolist())
    ]
    for shape in (skeleton, *shapes[:-1]):
        with suppress(InputError):
            return map_anatomy(replace(shape, tails=plausible_tails(shape)))
    try:
        return map_anatomy(replace(shapes[-1], tails=plausible_tails(shapes[-1])))
    except InputError as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise InputError(f'The skeleton of the clip "{recording.name}" is no humanoid: {cause}.') from None


def _with_wrists(recording: Recording, anatomy: Anatomy) -> Pose:
    """Append the two wrists to the positions, since a skeleton may end at its forearms."""
    skeleton, poses = recording.skeleton, recording.poses
    wrists = [
        poses.positions[:, arm.end]
        if arm.end != arm.lower
        else poses.positions[:, arm.lower]
        + arm.lengths[1]
        * unit(poses.rotations[:, arm.lower] @ (skeleton.tails - skeleton.positions)[arm.lower])
        for arm in anatomy.arms
    ]
    return Pose(poses.rotations, np.concatenate([poses.positions, np.stack(wrists, axis=1)], axis=1))


def _standardised(poses: Pose, anatomy: Anatomy) -> Pose:
    """Give the figure standard legs, and Z up. It may lie along another axis only if it crawls along that."""
    hips, knees, ankles = (
        poses.positions[:, [getattr(leg, role) for leg in anatomy.legs]] for role in ("upper", "lower", "end")
    )
    length = max(float(np.median(norm(hips - knees) + norm(knees - ankles))), 1e-12)
    up = (hips - knees).mean((0, 1)) + 0.3 * (knees - ankles).mean((0, 1))
    axis, turn = int(np.abs(up * [1, 1, 2]).argmax()), np.eye(3)
    if (axis != 2 or up[2] < 0) and np.ptp(hips[:, 0, axis]) < 0.7 * length:
        turn = np.roll(basis(np.sign(up[axis]) * np.eye(3)[axis], np.eye(3)[(axis + 1) % 3]).T, -1, axis=0)
    return Pose(turn @ poses.rotations, (poses.positions - hips[0, 0]) @ turn.T * STANDARD_LEG / length)


def _looped(poses: Pose, anatomy: Anatomy, fps: float) -> Pose:
    """Repeat a short clip that ends as it begins, so that it has whole strides from any phase."""
    centres = poses.positions[:, anatomy.pelvis]
    shapes = poses.positions[:, list(anatomy.roles().values())] - centres[:, None]
    step, gap = np.quantile(norm(np.diff(shapes, axis=0)).max(1), 0.9), norm(shapes[-1] - shapes[0]).max()
    moment = min(max(round(0.2 * fps), 2), len(shapes) // 3)
    is_under_way = norm(shapes[[moment, -1 - moment]] - shapes[[0, -1]]).max() > 0.2 * moment * step
    if len(shapes) > _LONGEST_LOOP * fps or gap > 1.5 * step or not is_under_way:
        return poses
    count = len(shapes) - int(gap < 0.3 * step)
    shift = (centres[-1] - centres[0]) * [1, 1, 0] * count / (len(shapes) - 1)
    laps, rows = np.divmod(np.arange(4 * count), count)
    return Pose(poses.rotations[rows], poses.positions[rows] + np.outer(laps, shift)[:, None])


def _at_rate(poses: Pose, fps: float) -> Pose:
    times = np.arange(len(poses.positions)) / fps
    # Converters put a T-pose before the motion.
    jumps = norm(np.diff(poses.positions[:3], axis=0)).max(1)
    first = int(jumps[0] > 0.15 + 3 * jumps[1])

    def smooth(values: Floats) -> Floats:
        fine = np.arange(times[first], times[-1], 0.5 / RATE)
        return _glided(CubicSpline(times[first:], values[first:])(fine), 2 * _JITTER)[::2]

    return Pose(smooth(poses.rotations), smooth(poses.positions))


def _glided(values: Floats, seconds: float) -> Floats:
    """Like `blurred`, but what is under way at an end stays so."""
    pad = int(4 * seconds * RATE) + 1
    padded = np.pad(values, [(pad, pad), *[(0, 0)] * (values.ndim - 1)], "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, seconds * RATE, axis=0)[pad:-pad]


def _calibrated(rotations: Floats, seen: Floats, weights: Floats) -> Floats:
    """Turn a bone's (N, 3, 3) rotations by the constant that brings them nearest to some frames."""
    rotations = nearest_rotations(rotations)
    return rotations @ nearest_rotations(np.einsum("n,nji,njk->ik", weights, rotations, seen))


def _trunk_frames(poses: Pose, anatomy: Anatomy) -> tuple[Floats, Floats, Floats]:
    """Return the (N, 3, 3) forward, left and up of the pelvis, the chest and the head."""
    hips, shoulders = (
        poses.positions[:, [each.upper for each in limbs]] for limbs in (anatomy.legs, anatomy.arms)
    )
    spine = unit(shoulders.mean(1) - hips.mean(1))
    upright = np.exp(12 * (spine[:, 2] - spine[:, 2].max()))
    # Nobody walks leaning back. Where it seems so, the skeleton's shoulders are set behind its hips.
    forward = unit(cross(hips[:, 0] - hips[:, 1], UP))
    spine = unit(spine - min(np.average(inner(spine, forward), weights=upright) - 0.02, 0) * forward)

    def frames(joint: int, sides: Floats, up: Floats) -> Floats:
        seen = basis(sides[:, 0] - sides[:, 1], up)[..., [2, 0, 1]]
        return _calibrated(poses.rotations[:, joint], seen, upright)

    chest = (anatomy.pelvis, *anatomy.spine)[-1]
    head = frames(anatomy.neck[-1], shoulders, unit(0.3 * spine + 0.7 * UP)) if anatomy.neck else None
    torso = frames(chest, shoulders, spine)
    return frames(anatomy.pelvis, hips, spine), torso, torso if head is None else head


def _foot_frames(poses: Pose, leg: Limb, recording: Recording, yaws: Floats) -> Floats:
    """A foot is flat where its ankle is lowest and it turns least."""
    ankles, rotations = poses.positions[:, leg.end], poses.rotations[:, leg.end]
    spins = np.abs(np.gradient(rotations, axis=0)).sum((1, 2)) * RATE
    lifts = ankles[:, 2] - minimum_filter1d(ankles[:, 2], 4 * RATE, mode="nearest")
    badness = blurred(spins / 1.5 + lifts / 0.015, 0.02)
    flat = np.exp(badness.min() - badness)
    for toe in recording.skeleton.children[leg.end][:1]:
        way = poses.positions[:, toe] - ankles
        if np.average(inner(way, facing(yaws)), weights=flat) > 0.04:
            yaws = yaw_of(way)
    return _calibrated(rotations, about(UP, yaws), flat)


def _treadmill(soles: Floats, hips: Floats) -> Floats:
    """Return the velocity that stops planted feet from sliding, given (2, N, 2, 3) heels and balls."""
    heights = soles[..., 2]
    low = heights < minimum_filter1d(heights.min((0, 2)), RATE, mode="nearest")[:, None] + 0.02
    slide = np.median(np.gradient(soles, axis=1)[low], axis=0) * [RATE, RATE, 0]
    pace = norm(hips[-1] - hips[0]) * RATE / len(hips)
    return -slide if norm(slide) > max(_TREADMILL, 2 * pace) else np.zeros(3)


def _contacts(soles: Floats, hips: Floats) -> tuple[Mask, Floats]:
    """Return when each foot is down, as (2, N), and the (N,) height of the floor, which may drift."""
    lowest, rows = soles[..., 2].min(2), np.arange(len(hips))
    way = np.gradient(_glided(hips, _GLIDE), axis=0) * RATE
    pace = norm(way)
    floors = blurred(minimum_filter1d(lowest.min(0), round(1.2 * RATE), mode="nearest"), 0.3)
    speeds = norm(np.gradient(soles, axis=1)) * RATE + 15 * (soles[..., 2] - lowest[..., None] - 0.02).clip(0)
    down = (speeds.min(2) < 0.3 + 0.3 * pace) & (lowest < floors + 0.05)
    # Feet that were keyed by hand slide, so one that is low and is left behind counts too.
    lags = inner(np.gradient(soles.mean(2), axis=1) * RATE, way) < 0.45 * pace**2
    own_floors = np.maximum(minimum_filter1d(lowest, round(1.5 * RATE), mode="nearest"), floors)
    down |= lags & (pace > 0.4) & (lowest < np.minimum(own_floors + 0.02 + 0.006 * pace, floors + 0.12))
    pad, shortest = 8, np.ones((1, 4), bool)
    down = np.pad(down, ((0, 0), (pad, pad)), "edge")
    down = binary_opening(binary_closing(down, np.ones((1, 7), bool)), shortest)[:, pad:-pad]
    if (standing := down.any(0)).any():
        floors = blurred(
            np.interp(rows, rows[standing], np.where(down, lowest, np.inf).min(0)[standing]), 0.3
        )
    return down, floors


def _root(hips: Floats, yaws: Floats) -> Floats:
    """Return (N, 3) x, y and yaw. A pelvis that is always a little askew faces the way that it goes."""
    root = _glided(np.column_stack([hips[:, :2], yaws]), _GLIDE)
    way = apply(about(UP, -root[:, 2]), np.gradient(root, axis=0)).mean(0) * RATE
    if way[0] > 0.3 and abs(yaw_of(way)) < 0.45:
        root[:, 2] += yaw_of(way)
    return root


def _lowering(poses: Pose, anatomy: Anatomy, heights: Floats) -> Floats:
    spine = np.subtract(
        *(
            poses.positions[:, [each.upper for each in limbs]].mean(1)
            for limbs in (anatomy.arms, anatomy.legs)
        )
    )
    # For the standard figure, whose back is 0.5 m long, the deepest crouch lowers the shoulders by 0.5 m.
    return ((STANDARD_LEG - 0.04 - heights + 0.5 * (1 - unit(spine)[:, 2])) / 0.5).clip(0)


def _arm(poses: Pose, limb: Limb, chest: Floats, side: int) -> Floats:
    upper, line = (
        apply(inverse(chest), poses.positions[:, joint] - poses.positions[:, limb.upper])
        for joint in (limb.lower, side - 2)
    )
    hanging = cross(unit(line), reject(-LEFT + 1e-6 * FORWARD, unit(line)))
    swivels = (OUTWARD[side] * signed_angle(hanging, upper, unit(line))).clip(-0.5, 1.2)
    # A straight arm does not show where its elbow points.
    seen = ease(angle_between(upper, line - upper), 0.2, 0.7)
    swivels = blurred(_IDLE_SWIVEL + seen * (swivels - _IDLE_SWIVEL), 0.05)
    return np.column_stack([line / np.median(norm(upper) + norm(line - upper)), swivels])
