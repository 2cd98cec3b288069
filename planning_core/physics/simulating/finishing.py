"""From a simulation's coordinates to poses that meet the motion standard.

A simulated body is capsules, and its impacts last a few milliseconds. Skin is not capsules, and frames
cannot show so short a time. So jolts are rounded off, and the body is moved by what its skin sinks in.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...arrays import Floats
from ...body.shell import Part
from ...body.skeleton import Pose
from ...errors import spell_length
from ...geometry.rotations import inner, norm
from ...geometry.world import World
from ...motion import pacing
from ...motion.departure import from_start
from ...motion.easing import ease
from ...motion.verification import Intrusion, faults
from ...progress import Progress, Steps
from ..control.figure import Figure
from ..control.senses import TICK
from ..model import ROOT_COORDINATES, Model
from .soles import steady_feet

_FRAME = 4  # ticks, near enough to a frame at 24 fps
_MOST_SNAP = 0.92 * pacing.MOST_SNAP
_RISING = 0.4  # seconds
_ROUNDS, _POSES_AT_ONCE = 7, 96
_PAST_A_BONE, _FARTHEST, _EASING = 0.008, 0.08, 0.05  # an adult's metres, twice, and seconds


def without_jolts(model: Model, coordinates: Floats) -> Floats:
    """Return (N, 7 + H) coordinates, a TICK apart, blurred only where and in which joint they would snap."""
    coordinates, first = coordinates.copy(), ROOT_COORDINATES
    for link in model.links[1:]:
        angles, first = coordinates[:, first : first + len(link.hinges)], first + len(link.hinges)
        for _ in range(30):
            padded = np.pad(angles, ((_FRAME, _FRAME), (0, 0)), "reflect", reflect_type="odd")
            snaps = norm(padded[2 * _FRAME :] - 2 * angles + padded[: -2 * _FRAME]) / (_FRAME * TICK) ** 2
            if snaps.max() <= _MOST_SNAP:
                break
            shares = gaussian_filter1d(maximum_filter1d(1.0 * (snaps > _MOST_SNAP), 2 * _FRAME + 1), 2)
            angles += shares[:, None] * (gaussian_filter1d(padded, 1.5, axis=0)[_FRAME:-_FRAME] - angles)
    return coordinates


def finished(
    figure: Figure,
    world: World,
    coordinates: Floats,
    states: Sequence[str],
    resting: dict[int, float],
    sunk: float,
    fps: float,
) -> Steps[tuple[Pose, list[str]]]:
    """Return a pose for each frame's coordinates, of which the first is the starting pose, and warnings.

    That pose is `sunk` metres below where the simulation started, and rises from there unchecked.
    """
    puppet, model = figure.humanoid.puppet, figure.humanoid.model
    body, count = puppet.body, len(coordinates)
    rising = min(round(_RISING * model.second * fps), count - 1) if sunk > _PAST_A_BONE * body.scale else 0
    coordinates[:rising, 2] -= sunk / model.metre * ease(np.arange(rising), rising, 0)
    poses, moved = from_start(puppet, model.poses(coordinates), fps), body.carriers >= 0
    yield from steady_feet(puppet, world, poses, states, fps)
    pressed = {Part("foot", side) for side in range(2)}
    suspect, shifts, found = np.ones(count, bool), np.zeros((count, 3)), list[Intrusion]()
    for remaining in reversed(range(_ROUNDS)):
        found, needed = [], np.zeros((count, 3))
        for first in range(rising, count - 1, _POSES_AT_ONCE // 2):
            frames = slice(max(first - 1, 0), first + _POSES_AT_ONCE // 2 + 2)
            if suspect[frames].any():
                yield Progress("Verifying", 0.8 + 0.15 * first / count)
                played = pacing.as_played(body.skeleton, poses[frames], 2)
                # The ends of a stretch lack their neighbours, and would not play so.
                skipped, end = 2 * (first - frames.start), len(played.positions) - 2 * (frames.stop < count)
                for fault in faults(body, world, played[skipped:end], resting, pressed):
                    found.append(fault)
                    way = _way_out(world, fault, played.positions[skipped + fault.moments], body.scale)
                    rows = np.unique(first + np.r_[fault.moments // 2, (fault.moments + 1) // 2])
                    needed[rows[norm(needed[rows]) < norm(way)]] = way
        if not found or not remaining:
            break
        change = _spread(needed, _EASING * model.second * fps)
        change[0], change[norm(shifts + change) > _FARTHEST * body.scale] = 0, 0
        poses.positions[:, moved] += change[:, None]
        shifts, suspect = shifts + change, norm(change) > 0
    if not found:
        return poses, []
    worst = max(found, key=lambda each: each.depth)
    how = f"goes {spell_length(worst.depth)} into" if np.isfinite(worst.depth) else "passes through"
    return poses, [f'The {body.parts[worst.joint]}, or what it carries, {how} "{worst.obstacle}".']


def _way_out(world: World, fault: Intrusion, joints: Floats, scale: float) -> Floats:
    """Return the (3,) shift that takes a part out of a surface. Most (M, J, 3) joints are outside."""
    (normal,) = world.normals(world.nearest(fault.point, fault.point, 0.01 * scale).triangles)
    normal = normal * np.sign(np.median(inner(joints - fault.point, normal)))
    return normal * (0.8 * fault.depth if np.isfinite(fault.depth) else _PAST_A_BONE * scale)


def _spread(needed: Floats, frames: float) -> Floats:
    """Return (F, 3) smooth shifts that are nearly as great as those needed."""
    widest = 2 * round(1.5 * frames) + 1
    both = (maximum_filter1d(np.maximum(sign * needed, 0), widest, axis=0) for sign in (1, -1))
    return gaussian_filter1d(np.subtract(*both), frames, axis=0)
