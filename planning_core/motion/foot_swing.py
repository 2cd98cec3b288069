"""The flight of a foot from one footprint to the next, just clear of the ground between."""

from itertools import product

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.feet import Foot
from ..body.puppet_limbs import end_rotations
from ..geometry.rotations import UP, norm
from .easing import ease, least_arch
from .footprints import Relief

_CLEARANCE = 0.016  # an adult's metres, in mid-swing
_PUSH = 1.2  # the ankle is still speeding up as the toes leave
_LEVEL = 0.03  # ground that rises less above the straight line needs no other timing
# Shares of the swing that a foot may spend only rising, and only sinking.
_WAITS = list(product((0.0, 0.14, 0.28), (0.0, 0.14, 0.28)))


def fly(channels: Floats, foot: Foot, pitches: Floats, relief: Relief, lift: float = _CLEARANCE) -> None:
    """Fill a leg's channels between the second row and the last but one. The outer two pairs are planted.

    `pitches` holds one for each row, and `lift` is the least clearance in mid-swing.
    """
    flight, pitches = channels[1:-1], pitches[1:-1]
    first, last = flight[0].copy(), flight[-1].copy()
    share = np.linspace(0, 1, len(flight))
    flight[:, tr.YAW] = first[tr.YAW] + ease(share, 0.05, 0.95) * (last[tr.YAW] - first[tr.YAW])
    slopes = [row[tr.TURN] - [0, pitch, 0] for row, pitch in ((first, pitches[0]), (last, pitches[-1]))]
    flight[:, tr.TURN] = slopes[0] + ease(share)[:, None] * (slopes[1] - slopes[0])
    flight[:, tr.TIP] += pitches
    flight[:, tr.CURL] = first[tr.CURL] * (1 - ease(share, 0, 0.5)) + last[tr.CURL] * ease(share, 0.5, 1)
    flight[:, tr.FREE] = ease(share, 0, 0.3) * ease(share, 1, 0.7)

    steps = len(flight) - 1
    leaving = _PUSH * steps * (first[tr.PLACE] - channels[0, tr.PLACE])
    arriving = steps * (channels[-1, tr.PLACE] - last[tr.PLACE])
    sole = foot.underside(end_rotations(flight), flight[:, tr.CURL])
    margin = lift * ease(share, 0, 0.25) * ease(share, 1, 0.8)

    def ankles(early: float, late: float) -> Floats:
        progress = np.column_stack([*2 * [ease(share**1.12, early, 1 - late)], ease(share)])
        path = first[tr.PLACE] + progress * (last[tr.PLACE] - first[tr.PLACE])
        path += np.outer(share * (1 - share) ** 2, leaving) * (1 - share[:, None]) ** (16 * early * (1 - UP))
        path -= np.outer(share**2 * (1 - share), arriving)
        points = path[:, None] + sole
        needed = (relief.under(points) - points[..., 2]).max(1)
        # The relief is coarse, and may lie above a planted sole.
        needed -= max(needed[0], 0) * (1 - ease(share, 0, 0.3)) + max(needed[-1], 0) * ease(share, 0.7, 1)
        path[:, 2] += least_arch(needed + margin)
        return path

    paths = [ankles(0.0, 0.0)]
    if np.abs(np.diff(relief.heights, 2)).max(initial=0) > _LEVEL:
        paths += [ankles(*waits) for waits in _WAITS[1:]]
    flight[:, tr.PLACE] = min(paths, key=lambda path: float((norm(np.diff(path, 2, axis=0)) ** 2).sum()))
