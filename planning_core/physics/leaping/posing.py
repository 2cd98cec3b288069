"""From the optimiser's coordinates to the skeleton's poses in the world, with what carries no mass added."""

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...body.puppet import Puppet
from ...body.puppet_limbs import Leg
from ...body.skeleton import Pose
from ...body.two_bones import respan
from ...geometry.rotations import LEFT, UP, about, apply, from_vectors, inverse, to_vectors, unit
from ...motion.easing import ease
from .athlete import CHANNELS
from .script import Script
from .setting import End, Setting

_OPENING = 0.3  # seconds for a hand to flatten, or to relax again
_OPEN_IN_THE_AIR = 0.35  # of the way from relaxed to flat


def poses_of(setting: Setting, script: Script, coordinates: Floats, samples: Floats) -> Pose:
    """Return the poses for (F, 7 + H) coordinates, which are those at (F,) samples of the script."""
    athlete, track, puppet = setting.athlete, setting.track, setting.site.puppet
    neutral, model = _with_hands(setting, script, coordinates, samples), athlete.whole
    turns, places = model.frames(athlete.mirrored(coordinates))
    turns, places = (track.turn @ turns)[:, model.riders], track.to_world(places)[:, model.riders]
    positions = puppet.scale * places + apply(
        turns, neutral.positions - puppet.scale * model.pivots[model.riders]
    )
    carried = (model.riders >= 0)[:, None]
    poses = Pose(
        np.where(carried[..., None], turns @ neutral.rotations, puppet.start.rotations),
        np.where(carried, positions, puppet.start.positions),
    )
    for side in range(2):
        _seat_foot(setting, poses, side, ease(samples, script.leave, script.land))
    return poses


def _with_hands(setting: Setting, script: Script, coordinates: Floats, samples: Floats) -> Pose:
    """Return the neutral pose for each sample, with its fingers, and its forearms' share of the twist."""
    puppet, times = setting.site.puppet, script.step * samples
    first, last = (script.hands.first, script.hands.last) if script.hands else (script.leave, script.land)
    flat = ease(script.step * first - times, _OPENING, 0.05) * ease(
        times - script.step * last, _OPENING, 0.05
    )
    tracks = setting.site.carriage.standing(setting.level).repeated(len(samples))
    for limb in (2, 3):
        tracks.limb(limb)[:, tr.CURL] = flat * (1.0 if script.hands else _OPEN_IN_THE_AIR)
    poses = puppet.poses(tracks)
    pronation = setting.athlete.channels(coordinates)[:, CHANNELS.index("pronation")]
    for arm in puppet.arms:
        for twister in arm.twisters if arm.end != arm.lower else ():
            axes = unit(poses.positions[:, arm.end] - poses.positions[:, twister.joint])
            turns = from_vectors(axes * (arm.outward * twister.share * pronation)[:, None])
            _turn(puppet, poses, twister.joint, turns, arm.end)
    return poses


def _turn(puppet: Puppet, poses: Pose, joint: int, turns: Floats, apart_from: int = -1) -> None:
    """Turn a joint in place by (F, 3, 3), with all that hangs on it."""
    below = np.flatnonzero(puppet.body.skeleton.inherit({joint: 1, apart_from: 0}, 0))
    pivots = poses.positions[:, joint, None].copy()
    poses.positions[:, below] = pivots + apply(turns[:, None], poses.positions[:, below] - pivots)
    poses.rotations[:, below] = turns[:, None] @ poses.rotations[:, below]


def _seat_foot(setting: Setting, poses: Pose, side: int, landed: Floats) -> None:
    """Move a foot from the print that both sides share to its own. The other moves the opposite way."""
    puppet, leg = setting.site.puppet, setting.site.puppet.legs[side]
    ankles = poses.positions[:, leg.end] / puppet.scale
    (first, tilt), (second, other) = (
        _misfit(setting, end, side, ankles) for end in (setting.start, setting.end)
    )
    shifts, tilts = first + landed[:, None] * (second - first), tilt + np.outer(landed, other - tilt)
    if max(np.abs(shifts).max(), np.abs(tilts).max()) > 1e-6:
        _reach(
            puppet,
            poses,
            leg,
            puppet.scale * (ankles + shifts),
            from_vectors(tilts) @ poses.rotations[:, leg.end],
        )


def _misfit(setting: Setting, end: End, side: int, ankles: Floats) -> tuple[Floats, Floats]:
    """Return the (F, 3) shifts of the ankle, and the foot's rotation vector, that fit it to its print."""
    real, ideal, track = end.stand.prints[side], setting.level.prints[side], setting.track
    taken = track.turn @ about(LEFT, end.pitch) @ about(UP, ideal.yaw)
    turn = about(UP, real.yaw) @ from_vectors(real.slope) @ taken.T
    place = track.to_world(end.put(ideal.place))
    # Far from the print, a tilt about it would throw the foot wide.
    levers = (ankles - place).clip(-0.25, 0.25)
    return real.place - place + levers @ turn.T - levers, to_vectors(turn)


def _reach(puppet: Puppet, poses: Pose, leg: Leg, ankles: Floats, feet: Floats) -> None:
    hips, knees = poses.positions[:, leg.upper], poses.positions[:, leg.lower]
    hinges = poses.rotations[:, leg.upper] @ puppet.axes @ leg.bones.hinge
    uppers, lowers = respan(knees - hips, poses.positions[:, leg.end] - knees, hinges, ankles - hips)
    _turn(puppet, poses, leg.upper, uppers)
    _turn(puppet, poses, leg.lower, lowers @ inverse(uppers))
    _turn(puppet, poses, leg.end, feet @ inverse(poses.rotations[:, leg.end]))
