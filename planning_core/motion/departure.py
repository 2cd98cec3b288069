"""Leave any starting pose smoothly for Tracks that begin with standing at ease."""

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.puppet_limbs import end_rotations
from ..body.skeleton import Pose, Skeleton
from ..body.tracks import Tracks
from ..body.two_bones import respan
from ..geometry.rotations import UP, about, apply, from_vectors, inverse, norm, to_vectors, wrapped, yaw_of
from .easing import RATE, ease
from .timing import minimum_jerk

_SET_DOWN = 0.03  # a foot that is farther from its footprint is not in contact
FADE = 0.9  # seconds over which arms, fingers and spine leave the starting pose


def started_tracks(puppet: Puppet, like: Tracks) -> Tracks:
    """Return one sample with the hips and feet of the starting pose, and all else as in `like`."""
    tracks = like[:1].copy()
    trunk, (turn, pelvis) = tracks.trunk[0], puppet.started_frame(puppet.pelvis)
    trunk[tr.PLACE] = pelvis - turn @ puppet.neutral[puppet.pelvis]
    trunk[tr.YAW] += wrapped(yaw_of(turn[:, 1]) - np.pi / 2 - trunk[tr.YAW])
    tilt = about(UP, -trunk[tr.YAW]) @ turn
    trunk[[tr.ROLL, tr.PITCH]] = np.arctan2(tilt[2, 1], tilt[1, 1]), np.arctan2(tilt[0, 2], tilt[0, 0])
    for index, leg in enumerate(puppet.legs):
        channels, (turn, place) = tracks.limb(index)[0], puppet.started_frame(leg.end)
        if leg.end == leg.lower:
            channels[tr.PLACE] = place + turn @ leg.bones.lower
            continue
        channels[tr.PLACE], channels[tr.CURL] = place, 0.0
        channels[tr.TURN] = to_vectors(about(UP, -channels[tr.YAW]) @ turn @ about(UP, leg.foot.yaw))
        if leg.toe >= 0:
            toes = inverse(end_rotations(channels[None])[0]) @ puppet.started_frame(leg.toe).rotations
            channels[tr.CURL] = -to_vectors(toes @ about(UP, leg.foot.yaw))[1]
    return tracks


def lead_in(puppet: Puppet, tracks: Tracks, still: float) -> Tracks:
    """Begin where hips and feet really are. `still` is how many seconds pass before a foot lifts."""
    seconds = lead_in_seconds(puppet, tracks, still)
    waiting = tracks[:1].repeated(round((seconds - still) * RATE))
    return eased_in(puppet, Tracks(np.vstack([waiting.values, tracks.values]), tracks.limb_count), seconds)


def _start_offsets(puppet: Puppet, tracks: Tracks) -> tuple[Tracks, list[Floats]]:
    """Return how the starting pose differs from the first sample, and that for each leg."""
    offsets = Tracks(started_tracks(puppet, tracks).values - tracks.values[0], tracks.limb_count)
    return offsets, [offsets.limb(index)[0] for index in range(len(puppet.legs))]


def lead_in_seconds(puppet: Puppet, tracks: Tracks, least: float) -> float:
    offsets, feet = _start_offsets(puppet, tracks)
    travel = max(
        float(norm(offsets.trunk[0, tr.PLACE])),
        0.4 * float(np.abs(offsets.trunk[0, tr.YAW :]).max()),
        *(float(0.5 * norm(foot[tr.PLACE]) + 0.1 * norm(foot[tr.TURN])) for foot in feet),
    )
    return max(least, float(1.5 * np.sqrt(travel) * (travel > 0.03)))


def eased_in(puppet: Puppet, tracks: Tracks, seconds: float) -> Tracks:
    """Blend from where hips and feet really are, in the first seconds, when no foot is planned to move."""
    (offsets, feet), result = _start_offsets(puppet, tracks), tracks.copy()
    count = min(round(seconds * RATE) + 1, len(result))
    share = np.linspace(0, 1, count)
    for index, leg in enumerate(puppet.legs):
        # A foot that turns down flat must not dig in on the way.
        channels, planned = result.limb(index)[:count], result.limb(index)[:count].copy()
        faded = planned + np.outer(1 - ease(share), feet[index])
        lows = [
            each[:, tr.HEIGHT] + leg.foot.underside(end_rotations(each), each[:, tr.CURL])[..., 2].min(1)
            for each in (planned, faded)
        ]
        above = lows[1] - lows[0]
        channels[:, tr.HEIGHT] += np.maximum(above[0] * (1 - ease(share)) - above, 0)
        if norm(feet[index][tr.PLACE]) > _SET_DOWN:
            channels[:, tr.FREE] = ease(share, 1, 0.7)
            channels[:, tr.HEIGHT] += min(0.15 * norm(feet[index][:2]), 0.04) * np.sin(np.pi * share) ** 2
    # Getting up, people bow to bring their weight over their feet.
    result.trunk[:count, tr.PITCH] += (
        1.5 * np.clip(-offsets.trunk[0, tr.HEIGHT] - 0.1, 0, 0.4) * np.sin(np.pi * share**0.8) ** 2
    )
    result.values[:count] += np.outer(1 - ease(share), offsets.values[0])
    return result


def from_start(puppet: Puppet, poses: Pose, rate: float, gripping: dict[int, Floats] | None = None) -> Pose:
    """Make the first of poses, `rate` to a second, the starting pose itself. The feet stay on their paths.

    So do the hands whose sides are in `gripping`, which gives the share of their first shape in each pose.
    """
    skeleton, start, gripping = puppet.body.skeleton, puppet.start, gripping or {}
    fade = min(round(FADE * rate) + 1, len(poses.positions))
    count = len(poses.positions) if gripping else fade
    weights, planned = 1 - minimum_jerk(np.arange(count) / (fade - 1)), poses[:count]
    local, shares = planned.local_rotations(skeleton), np.tile(weights[:, None], len(skeleton))
    for side, kept in gripping.items():
        shares[:, list(puppet.fingers[side])] = kept[:, None]
    offsets = to_vectors(start.local_rotations(skeleton) @ inverse(local[0]))
    local = from_vectors(shares[..., None] * offsets) @ local
    rotations, positions = poses.rotations.copy(), poses.positions.copy()
    for joint, parent in enumerate(skeleton.parents):
        if puppet.body.carriers[joint] < 0:
            continue
        rotations[:count, joint] = (rotations[:count, parent] if parent >= 0 else np.eye(3)) @ local[:, joint]
        if joint == puppet.pelvis:
            positions[:count, joint] += np.outer(
                weights, start.positions[joint] - planned.positions[0, joint]
            )
        else:
            bone = (start.positions[joint] - start.positions[parent]) @ start.rotations[parent]
            positions[:count, joint] = positions[:count, parent] + rotations[:count, parent] @ bone
    faded = Pose(rotations[:count], positions[:count])
    for index in range(len(puppet.legs)):
        pin_limb(puppet, index, faded, planned)
    for side in gripping:
        # A hand that rides with the chest is planned for a spine at ease, which the first pose need not have.
        hand, aimed = puppet.arms[side].end, planned[np.arange(count)]
        turn = to_vectors(start.rotations[hand] @ planned.rotations[0, hand].T)
        aimed.rotations[:, hand] = from_vectors(np.outer(weights, turn)) @ planned.rotations[:, hand]
        aimed.positions[:, hand] += np.outer(weights, start.positions[hand] - planned.positions[0, hand])
        pin_limb(puppet, len(puppet.legs) + side, faded, aimed)
    rotations[0], positions[0] = start.rotations, start.positions
    return Pose(rotations, positions)


def turn_joint(skeleton: Skeleton, poses: Pose, joint: int, turns: Floats, apart_from: int = -1) -> None:
    """Turn a joint and all below it by (F, 3, 3) rotations about the world's axes, in place.

    The joint `apart_from`, and all below that, stays as it is.
    """
    below = np.flatnonzero(skeleton.inherit({joint: 1, apart_from: 0}, 0))
    pivots = poses.positions[:, joint, None].copy()
    poses.positions[:, below] = pivots + apply(turns[:, None], poses.positions[:, below] - pivots)
    poses.rotations[:, below] = turns[:, None] @ poses.rotations[:, below]


def pin_limb(puppet: Puppet, index: int, poses: Pose, planned: Pose) -> None:
    """Bring a foot, or likewise a hand, back to where it was planned, in place."""
    leg, skeleton = puppet.limbs[index], puppet.body.skeleton

    def ankles(each: Pose) -> Floats:
        if leg.end != leg.lower:
            return each.positions[:, leg.end].copy()
        shin = each.rotations[:, leg.lower] @ puppet.axes @ leg.bones.lower
        return each.positions[:, leg.lower] + puppet.scale * shin

    hips, knees = poses.positions[:, leg.upper], poses.positions[:, leg.lower]
    hinges = poses.rotations[:, leg.upper] @ puppet.axes @ leg.bones.hinge
    uppers, lowers = respan(knees - hips, ankles(poses) - knees, hinges, ankles(planned) - hips)
    turn_joint(skeleton, poses, leg.upper, uppers)
    turn_joint(skeleton, poses, leg.lower, lowers @ inverse(uppers))
    if leg.end != leg.lower:
        turn_joint(
            skeleton, poses, leg.end, planned.rotations[:, leg.end] @ inverse(poses.rotations[:, leg.end])
        )
