"""Hands and feet that go from one hold to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.feet import Foot
from ..body.puppet import Puppet
from ..body.tracks import Tracks
from ..geometry.rotations import UP
from .easing import ease
from .footprints import Footprint

_FINGER_SECONDS, _FINGER_LEAD = 0.24, 0.12  # to open or close, and how much of that is spent on the hold
_SLIGHT_CURL = 0.25  # of a flat hand in the air, towards a relaxed one


class Grip(NamedTuple):
    """A hand or foot in contact."""

    channels: Floats  # (LIMB_CHANNELS,)
    away: Floats  # (3,) the move that frees it
    fingers: Floats = np.zeros(tr.FINGER_JOINTS)

    @property
    def place(self) -> Floats:
        return self.channels[tr.PLACE]


class Move(NamedTuple):
    """Times are in seconds. A hand that goes to None hangs free."""

    lift: float
    land: float
    to: Grip | None


def foot_grip(foot: Foot, footprint: Footprint, away: Floats, pitch: float = 0.0) -> Grip:
    channels = np.zeros((1, tr.LIMB_CHANNELS))
    footprint.plant(channels, foot, np.array([pitch]))
    return Grip(channels[0], away)


def play_moves(
    puppet: Puppet,
    tracks: Tracks,
    times: Floats,
    limb: int,
    first: Grip | None,
    moves: Sequence[Move],
    direct: bool = False,
) -> None:
    """Write a limb's contacts and the flights between them. Its SWIVEL and REST are left alone.

    A limb first frees itself, then travels, and then closes in. With `direct` it travels all the while.
    """
    channels, is_hand = tracks.limb(limb), limb >= len(puppet.legs)
    fingers = tracks.fingers(limb - len(puppet.legs)) if is_hand else np.zeros((len(times), tr.FINGER_JOINTS))
    columns = np.r_[0 : tr.SWIVEL, tr.CURL, tr.KNEEL : tr.LIMB_CHANNELS]
    grip = first or moves[0].to
    assert grip is not None
    channels[:, columns], fingers[:] = grip.channels[columns], 0.0
    channels[:, tr.FREE], channels[:, tr.HELD] = first is None, first is not None and is_hand
    channels[:, tr.CURL] *= first is not None

    held, since = first, -np.inf
    for lift, land, to in [*moves, Move(np.inf, np.inf, None)]:
        if held is not None and held.fingers.any():
            closed = ease(times - since, _FINGER_LEAD - _FINGER_SECONDS, _FINGER_LEAD)
            closed *= ease(lift - times, _FINGER_LEAD - _FINGER_SECONDS, _FINGER_LEAD)
            fingers += np.outer(closed, held.fingers)
        if np.isfinite(lift):
            later = times >= lift
            channels[later] = _flight(
                channels[later], columns, (times[later] - lift) / (land - lift), held, to, direct, is_hand
            )
        held, since = to, land


def _flight(
    channels: Floats,
    columns: Floats,
    shares: Floats,
    start: Grip | None,
    end: Grip | None,
    direct: bool,
    is_hand: bool,
) -> Floats:
    shares = np.minimum(shares, 1)
    if start is None or end is None:
        grip, nearness = (start, 1 - shares) if end is None else (end, shares)
        assert grip is not None
        channels[:, columns] = grip.channels[columns]
        channels[:, tr.PLACE] += np.outer(ease(nearness, 1, 0.6), grip.away)
        channels[:, tr.HELD], channels[:, tr.FREE] = ease(nearness, 0, 0.8), ease(nearness, 1, 0.75)
        channels[:, tr.CURL] *= ease(nearness, 0.1, 0.7)
        return channels
    travel = ease(shares) if direct else ease(shares, 0.12, 0.88)
    channels[:, columns] = start.channels[columns] + np.outer(
        travel, (end.channels - start.channels)[columns]
    )
    # Up first and then in, or out first and then down, which keeps it off an edge.
    line, early, late = (
        end.place + end.away - start.place - start.away,
        ease(shares, 0.1, 0.62),
        ease(shares, 0.4, 0.88),
    )
    upward, onward = (
        (travel, travel) if direct or abs(line[2]) < 0.1 else (early, late) if line[2] > 0 else (late, early)
    )
    detour = (
        np.outer(upward, line * UP)
        + np.outer(onward, line * (1 - UP))
        - np.outer(travel, end.place - start.place)
    )
    sinking = ease(shares, 0.72, 1) if end.away[2] > 0.15 else ease(shares, 0.6, 1)
    detour += np.outer(ease(shares, 0, 0.4), start.away) - np.outer(sinking, end.away)
    channels[:, tr.PLACE] += detour
    channels[:, tr.KNEE] += 0.6 * detour * start.channels[tr.KNEEL]
    channels[:, tr.FREE], channels[:, tr.HELD] = ease(shares, 0, 0.25) * ease(shares, 1, 0.75), is_hand
    channels[:, tr.CURL] -= is_hand * _SLIGHT_CURL * np.sin(np.pi * shares) ** 2
    return channels
