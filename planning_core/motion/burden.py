"""Keep the arms that bear something before the body as they are, while it does something else."""

import numpy as np
from scipy.spatial import KDTree

from ..body import tracks as tr
from ..body.body import Body
from ..body.puppet import Puppet
from ..body.tracks import Tracks
from ..geometry.rotations import (
    UP,
    about,
    angle_between,
    apply,
    cross,
    reject,
    signed_angle,
    to_vectors,
    unit,
    unwrapped,
)

_LEAST_RAISED, _TOUCH = np.radians(25.0), 0.03  # a forearm from hanging; an adult's metres


def bearing_sides(puppet: Puppet) -> list[int]:
    """Return the sides of the hands that start raised before the body, with gear on them or between them."""
    body, chest = puppet.body, puppet.started_frame(puppet.chest).rotations
    if not isinstance(body, Body) or not body.skin.gear.any():
        return []
    riders = body.carriers[body.skin.owners]
    hands = [np.isin(riders, [arm.end, *puppet.fingers[arm.side]]) for arm in puppet.arms]
    held, sides = np.flatnonzero(body.skin.gear & (hands[0] | hands[1])), []
    for arm, own in zip(puppet.arms, hands, strict=True) if len(held) else ():
        forearm = unit(puppet.start.positions[arm.end] - puppet.start.positions[arm.lower]) @ chest
        gear, flesh = (
            body.skin.posed(body.skeleton, puppet.start, rows)
            for rows in (held, np.flatnonzero(own & ~body.skin.gear))
        )
        holds = own[held].any() or KDTree(gear).query(flesh)[0].min(initial=np.inf) < _TOUCH * body.scale
        if holds and forearm[0] > 0.3 and angle_between(forearm, -UP) > _LEAST_RAISED:
            sides.append(arm.side)
    return sides


def keep_bearing(puppet: Puppet, tracks: Tracks, sides: list[int], stoops: bool = False) -> None:
    """Let those hands ride with the chest. One may give way to obstacles, but two must keep together.

    If the body `stoops`, a single hand stays level.
    """
    chests, first = puppet.trunk_frames(tracks.trunk)[puppet.chest], puppet.started_frame(puppet.chest)
    for side in sides:
        arm, channels = puppet.arms[side], tracks.limb(len(puppet.legs) + side)
        shoulder, elbow, wrist = (
            puppet.started_frame(joint).positions for joint in (arm.upper, arm.lower, arm.end)
        )
        hand = first.rotations.T @ puppet.started_frame(arm.end).rotations @ arm.hand_axes
        line = unit(wrist - shoulder)
        below = cross(line, reject(-first.rotations[:, 1], line))
        channels[:, tr.PLACE] = chests.positions + apply(
            chests.rotations, (wrist - first.positions) @ first.rotations
        )
        channels[:, tr.YAW] = tracks.trunk[:, tr.YAW]
        channels[:, tr.TURN] = unwrapped(
            to_vectors(about(UP, -channels[:, tr.YAW]) @ chests.rotations @ hand)
        )
        if stoops and len(sides) == 1:
            channels[:, tr.TURN] = channels[0, tr.TURN]
        channels[:, tr.SWIVEL] = arm.outward * signed_angle(below, elbow - shoulder, line)
        channels[:, tr.HELD], channels[:, tr.FREE] = 1.0, float(len(sides) == 1)
