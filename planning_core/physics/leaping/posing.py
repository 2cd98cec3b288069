"""From the optimiser's coordinates to the skeleton's poses in the world, with what carries no mass added."""

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...body.puppet import Puppet
from ...body.puppet_limbs import Leg, PuppetLimb
from ...body.skeleton import Pose
from ...geometry.rotations import (
    LEFT,
    UP,
    about,
    apply,
    cross,
    from_vectors,
    inner,
    inverse,
    reject,
    to_vectors,
    unit,
)
from ...locomotion.handholds import Palm
from ...motion.departure import pin_limb, turn_joint
from ...motion.easing import ease
from .athlete import CHANNELS
from .script import TOES, Script, Style
from .setting import End, Setting

_OPENING = 0.3  # seconds for a hand to flatten, or to relax again
_SINKING = 0.4, 0.1  # seconds from the flight, between which the hover comes and goes
_MOST_SWOLLEN = np.radians(42.0)  # beyond this, a Foot's table has it roll off its toes
_NEARLY_STRAIGHT = 0.02  # a knee's distance from the line of its leg
_OPEN_IN_THE_AIR = 0.35  # of the way from relaxed to flat


def poses_of(setting: Setting, script: Script, style: Style, coordinates: Floats, samples: Floats) -> Pose:
    """Return the poses for (F, 7 + H) coordinates, which are those at (F,) samples of the script."""
    athlete, track, puppet = setting.athlete, setting.track, setting.site.puppet
    neutral, model = _with_hands(setting, script, coordinates, samples), athlete.whole
    turns, places = model.frames(athlete.mirrored(coordinates))
    away = script.step * np.maximum(script.leave - samples, samples - script.land)
    places[..., 2] += style.hover(script.step) * ease(away, *_SINKING)[:, None]
    turns, places = (track.turn @ turns)[:, model.riders], track.to_world(places)[:, model.riders]
    positions = puppet.scale * places + apply(
        turns, neutral.positions - puppet.scale * model.pivots[model.riders]
    )
    carried = (model.riders >= 0)[:, None]
    poses = Pose(
        np.where(carried[..., None], turns @ neutral.rotations, puppet.start.rotations),
        np.where(carried, positions, puppet.start.positions),
    )
    # The legs may differ a little, so both feet are placed by the model's one.
    foot, toes = puppet.legs[0].end, athlete.channels(coordinates)[:, TOES]
    for side, leg in enumerate(puppet.legs):
        ankles = places[:, foot] + turns[:, foot] @ (athlete.places[leg.end] - athlete.places[foot])
        _seat_foot(
            setting,
            poses,
            side,
            ankles + np.outer(_swell(leg, toes), UP),
            ease(samples, script.leave, script.land),
        )
        _rehinge(puppet, poses, leg)
    if script.hands:
        _seat_right_hand(setting, poses, _flatness(script, samples))
    return poses


def _flatness(script: Script, samples: Floats) -> Floats:
    """Return 1 while the hands are on something, or else while the body flies, easing to 0 on both sides."""
    first, last = (script.hands.first, script.hands.last) if script.hands else (script.leave, script.land)
    return ease(script.step * np.maximum(first - samples, samples - last), _OPENING, 0.05)


def _seat_right_hand(setting: Setting, poses: Pose, shares: Floats) -> None:
    """Make its palm the mirror image of the left one, though the arms and hands may differ a little."""
    puppet, track, (left, right) = setting.site.puppet, setting.track, setting.site.puppet.arms
    flip = np.diag([1.0, -1, 1])
    mirror = track.turn @ flip @ track.turn.T
    frames = mirror @ poses.rotations[:, left.end] @ puppet.axes @ left.hand_axes @ flip
    seats = [Palm(setting.site, side).on_ground(np.zeros(3), UP, 0.0, UP).place for side in range(2)]
    wrists = track.origin + (poses.positions[:, left.end] / puppet.scale - track.origin) @ mirror
    wrists = puppet.scale * (wrists + frames @ ((seats[1] - seats[0]) * UP))
    places, hands = poses.positions[:, right.end], poses.rotations[:, right.end]
    turns = to_vectors(frames @ inverse(hands @ puppet.axes @ right.hand_axes))
    _reach(
        puppet,
        poses,
        right,
        places + shares[:, None] * (wrists - places),
        from_vectors(shares[:, None] * turns) @ hands,
    )


def _with_hands(setting: Setting, script: Script, coordinates: Floats, samples: Floats) -> Pose:
    """Return the neutral pose for each sample, with its fingers, and its forearms' share of the twist."""
    puppet = setting.site.puppet
    flat = _flatness(script, samples)
    tracks = setting.site.carriage.standing(setting.level).repeated(len(samples))
    for limb in (2, 3):
        tracks.limb(limb)[:, tr.CURL] = flat * (1.0 if script.hands else _OPEN_IN_THE_AIR)
    poses = puppet.poses(tracks)
    pronation = setting.athlete.channels(coordinates)[:, CHANNELS.index("pronation")]
    for arm in puppet.arms:
        for twister in arm.twisters if arm.end != arm.lower else ():
            axes = unit(poses.positions[:, arm.end] - poses.positions[:, twister.joint])
            turns = from_vectors(axes * (arm.outward * twister.share * pronation)[:, None])
            turn_joint(puppet.body.skeleton, poses, twister.joint, turns, arm.end)
    return poses


def _swell(leg: Leg, bends: Floats) -> Floats:
    """Return by how much a foot must rise for its skin to stay out of the ground, as its toes bend."""
    offset, bends = leg.toe_offset @ about(UP, leg.foot.yaw), bends.clip(0, _MOST_SWOLLEN)
    hinged = leg.foot.ankle + offset - about(LEFT, bends) @ offset
    return np.maximum(leg.foot.roll(bends)[0] - hinged, 0)[:, 2] * (leg.toe >= 0)


def _seat_foot(setting: Setting, poses: Pose, side: int, ankles: Floats, landed: Floats) -> None:
    """Put a foot at (F, 3) ankles, moved from the print that the optimiser took to the real one."""
    puppet, leg = setting.site.puppet, setting.site.puppet.legs[side]
    (first, tilt), (second, other) = (
        _misfit(setting, end, side, ankles) for end in (setting.start, setting.end)
    )
    shifts, tilts = first + landed[:, None] * (second - first), tilt + np.outer(landed, other - tilt)
    _reach(
        puppet,
        poses,
        leg,
        puppet.scale * (ankles + shifts),
        from_vectors(tilts) @ poses.rotations[:, leg.end],
    )


def _rehinge(puppet: Puppet, poses: Pose, leg: Leg) -> None:
    """Twist thigh and shin so that the knee bends about its own axis, as a rig's IK does. No joint moves."""
    hips, knees, ankles = (
        poses.positions[:, joint] / puppet.scale for joint in (leg.upper, leg.lower, leg.end)
    )
    line, feet = unit(ankles - hips), poses.rotations[:, leg.end].copy()
    frames = leg.bones.solve(ankles - hips, poses.rotations[:, leg.upper] @ puppet.axes @ leg.bones.hinge)
    hinged, posed = reject(frames[0] @ leg.bones.upper, line), reject(knees - hips, line)
    # A straight knee points nowhere.
    swivels = np.arctan2(inner(cross(hinged, posed), line), inner(hinged, posed) + _NEARLY_STRAIGHT**2)
    for joint, frame in zip((leg.upper, leg.lower), frames, strict=True):
        wanted = from_vectors(line * swivels[:, None]) @ frame @ puppet.axes.T
        turn_joint(puppet.body.skeleton, poses, joint, wanted @ inverse(poses.rotations[:, joint]))
    turn_joint(puppet.body.skeleton, poses, leg.end, feet @ inverse(poses.rotations[:, leg.end]))


def _misfit(setting: Setting, end: End, side: int, ankles: Floats) -> tuple[Floats, Floats]:
    """Return the (F, 3) shifts of the ankle, and the foot's rotation vector, that fit it to its print."""
    real, ideal, track = end.stand.prints[side], setting.level.prints[side], setting.track
    taken = track.turn @ about(LEFT, end.pitch) @ about(UP, ideal.yaw)
    turn = about(UP, real.yaw) @ from_vectors(real.slope) @ taken.T
    place = track.to_world(end.put(ideal.place))
    # Far from the print, a tilt about it would throw the foot wide.
    levers = (ankles - place).clip(-0.25, 0.25)
    return real.place - place + levers @ turn.T - levers, to_vectors(turn)


def _reach(puppet: Puppet, poses: Pose, limb: PuppetLimb, places: Floats, rotations: Floats) -> None:
    """Bring a foot or a hand to (F, 3) places and (F, 3, 3) rotations, in place."""
    wanted = poses.copy()
    wanted.positions[:, limb.end], wanted.rotations[:, limb.end] = places, rotations
    pin_limb(puppet, [each.end for each in puppet.limbs].index(limb.end), poses, wanted)
