"""Lock feet to footprints, whatever blending, bending or the ground has done to them.

All is in an adult's metres, on Tracks at RATE.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..body import tracks as tr
from ..body.anatomy import OUTWARD
from ..body.feet import Foot
from ..body.puppet import Puppet
from ..body.puppet_limbs import end_rotations
from ..body.tracks import Tracks
from ..geometry.rotations import UP, about, apply, facing, inner, wrapped
from ..motion.easing import RATE, beneath, ease, least_arch
from ..motion.footprints import Footprint, Relief
from ..motion.motion import runs

_LIFTING = 0.1 * RATE
_MARGIN = 0.012  # under a swinging sole
_PASSING = 0.28  # how far ahead or behind one foot is still beside the other


class Footfall(NamedTuple):
    """A foot's rows on the ground, both ends included."""

    first: int
    last: int
    footprint: Footprint


def footfalls(channels: Floats, foot: Foot, down: Mask) -> list[Footfall]:
    """Find where a foot stands on level ground. One that is down at an end stays as it is there."""
    pitches, yaws = channels[:, tr.TIP], channels[:, tr.YAW]
    places, found = channels[:, tr.PLACE] - apply(about(UP, yaws), foot.roll(pitches)[0]), []
    for first, last in runs(down):
        rows = np.arange(first, last + 1)
        weights = np.exp(-((pitches[rows] / 0.3) ** 2)) * np.sin(np.pi * (rows - first + 1) / (len(rows) + 1))
        if first == 0 or last == len(down) - 1:
            weights = 1.0 * (rows == (first and last))
        place, yaw = (np.average(each[rows], axis=0, weights=weights) for each in (places, yaws))
        found.append(Footfall(first, last, Footprint(place, float(yaw), np.zeros(3))))
    return found


def plant(channels: Floats, foot: Foot, falls: Sequence[Footfall]) -> None:
    """Put a foot on its prints, and ease the change through its swings. A swing at an end keeps that end."""
    change, pitches = np.zeros((len(channels), tr.CURL + 1)), channels[:, tr.TIP].copy()
    for first, last, footprint in falls:
        planted = channels[first : last + 1].copy()
        footprint.plant(planted, foot, pitches[first : last + 1])
        change[first : last + 1] = (planted - channels[first : last + 1])[:, : tr.CURL + 1]
    lifts, lands = [0, *(each.last for each in falls)], [*(each.first for each in falls), len(channels) - 1]
    for lift, land in zip(lifts, lands, strict=True):
        if (count := land - lift) > 1:
            share = np.linspace(0, 1, count + 1)[1:-1, None]
            leaving = count * (change[lift] - change[max(lift - 1, 0)])
            arriving = count * (change[min(land + 1, len(change) - 1)] - change[land])
            change[lift + 1 : land] = change[lift] + ease(share) * (change[land] - change[lift])
            change[lift + 1 : land] += (
                share * (1 - share) * ((1 - share) ** 3 * leaving - share**3 * arriving)
            )
    channels[:, : tr.CURL + 1] += change


def clear(
    channels: Floats,
    foot: Foot,
    relief: Relief,
    ends: tuple[bool, bool] = (True, True),
    margin: float = _MARGIN,
) -> None:
    """Lift a swing, from its last planted row to its next, over the ground. `ends` says which are planted."""
    points = channels[:, None, tr.PLACE] + foot.underside(end_rotations(channels), channels[:, tr.CURL])
    needed, rows = (relief.under(points) - points[..., 2]).max(1), np.arange(len(channels))
    away = ease(rows, 0, _LIFTING), ease(rows[::-1], 0, _LIFTING)
    margins = [each if is_planted else 1.0 for each, is_planted in zip(away, ends, strict=True)]
    needed += margin * margins[0] * margins[1]
    # The ends cannot move, and a coarse relief may lie above a planted sole.
    needed -= max(needed[0], 0) * (1 - away[0]) + max(needed[-1], 0) * (1 - away[1])
    if len(channels) > 4:
        channels[:, tr.HEIGHT] += least_arch(needed)


def clear_swings(channels: Floats, foot: Foot, down: Mask, relief: Relief, margin: float = _MARGIN) -> None:
    """Do `clear` for all the swings of a leg."""
    for first, last in runs(~down):
        clear(channels[max(first - 1, 0) : last + 2], foot, relief, (first > 0, last < len(down) - 1), margin)


def step_round(tracks: Tracks, side: int, down: Mask, width: float) -> None:
    """Keep a leg off the other in a sharp turn: its swings bow out until the ankles pass at `width`."""
    channels, yaws = tracks.limb(side), tracks.trunk[:, tr.YAW]
    apart, outwards = (
        channels[:, tr.PLACE] - tracks.limb(1 - side)[:, tr.PLACE],
        facing(yaws + OUTWARD[side] * np.pi / 2),
    )
    # The toes come level with the other shin well before the ankle does.
    along = (inner(apart, facing(yaws)) + 0.25 * _PASSING) / _PASSING
    needed = width * (1 - along**4) - inner(apart, outwards)
    # A foot that the hips have turned away from would point its knee at the other leg.
    toed_in = OUTWARD[side] * wrapped(yaws - channels[:, tr.YAW])
    channels[:, tr.SWIVEL] += 0.7 * toed_in * ease(toed_in, 0.15, 0.8)
    for first, last in runs(~down):
        swing = slice(max(first - 1, 0), last + 2)
        if len(rows := np.arange(len(needed[swing]))) > 4:
            freedom = ease(rows, 0, 1.5 * _LIFTING) * ease(rows[::-1], 0, 1.5 * _LIFTING)
            channels[swing, tr.PLACE] += least_arch(freedom * needed[swing])[:, None] * outwards[swing]


def keep_in_reach(puppet: Puppet, tracks: Tracks, knee: Floats | float) -> None:
    """Lower the hips wherever a knee would be straighter than this, or than (N,) bends."""
    spare = puppet.highest_trunk(tracks, knee).min(0) - tracks.trunk[:, tr.HEIGHT]
    # A smooth curve cuts the corners of the limit a little, and a nearly straight knee magnifies that.
    for seconds in (0.05, 0.03) if spare.min() < 0 else ():
        lowering = beneath(np.minimum(spare, 0), seconds)
        tracks.trunk[:, tr.HEIGHT] += lowering
        spare -= lowering


def placed(tracks: Tracks, roots: Floats) -> Tracks:
    """Move Tracks from a root at the origin to (4,) or (N, 4) roots: x, y, z and yaw."""
    result, turns = tracks.copy(), about(UP, roots[..., 3])
    for channels in (result.trunk, *map(result.limb, range(tracks.limb_count))):
        for place in (tr.PLACE, tr.KNEE)[: 1 + (channels.shape[1] == tr.LIMB_CHANNELS)]:
            channels[:, place] = roots[..., :3] + apply(turns, channels[:, place])
        channels[:, tr.YAW] += roots[..., 3]
    return result


def unplaced(tracks: Tracks, roots: Floats) -> Tracks:
    """Undo `placed`."""
    back = -np.concatenate([apply(about(UP, -roots[..., 3]), roots[..., :3]), roots[..., 3:]], axis=-1)
    return placed(tracks, back)
