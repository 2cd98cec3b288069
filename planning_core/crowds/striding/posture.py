"""Carry a humanoid's trunk and arms along a Way, over feet that are set. Lengths are an adult's metres."""

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...body.tracks import Tracks
from ...geometry.rotations import facing, inner, norm
from ...locomotion.site import Site
from ...motion.carriage import Carriage
from ...motion.easing import RATE, beneath, blurred, ease
from ...motion.footprints import Guide
from ...motion.gait import turn_trunk
from ...navigation.footing import keep_in_reach
from .steps import Footwork
from .style import Style, fidget
from .way import Way, stillness

_MOST_SWAY = 0.03  # from the trail, which is what keeps agents apart
_TUCK = 0.17  # radians by which a wrist comes in
_BREATH = 4.2  # seconds


def carry(
    site: Site, tracks: Tracks, way: Way, headings: Floats, footwork: Footwork, knees: Floats, style: Style
) -> None:
    """Fill all but the legs. `knees` are their (2, N) least bends."""
    carriage, puppet, trunk, times = site.carriage, site.puppet, tracks.trunk, way.times
    soles, down, running = _support(footwork, len(tracks))
    load, still, tucks = down[0] - down[1], stillness(way), ease(way.elbow_room, 0.14, 0.04)
    squeezes = ease(way.elbow_room, 0.08, 0.01)
    weight = still * (1 - tucks.max(0)) * fidget(style, 1, times, 4.0, 1.4)  # 1 on the left foot

    # The hips sway towards the foot that bears them.
    path, left = blurred(way.places, 0.04), facing(headings + np.pi / 2)
    bearing = down[..., None] + 1e-3
    pull = (bearing * soles).sum(0) / bearing.sum(0) - path
    aside = 0.6 * (1 - 0.6 * squeezes.max(0)) * blurred(inner(pull, left), 0.15) + 0.028 * weight
    aside += 0.02 * (squeezes[1] - squeezes[0])
    ahead = still * (blurred(inner(pull, facing(headings)), 0.3) + 0.008 * fidget(style, 2, times, 1.5, 1.6))
    sway = aside[:, None] * left + ahead[:, None] * facing(headings)
    trunk[:, tr.PLACE] = path + sway / np.hypot(1, norm(sway) / _MOST_SWAY)[:, None]

    ground = blurred(soles[..., 2].mean(0), 0.15)
    care = np.clip(np.abs(np.gradient(blurred(ground, 0.3))) * RATE / 0.3, 0, 1)
    guide = Guide(times, way.places, headings, 0 * times, 0 * times)
    split, pace = turn_trunk(
        tracks, puppet.leg_length, guide, ground, load, np.interp(times + 0.5, times, care)
    )
    breath = np.sin(2 * np.pi * (times / _BREATH + style.phase))
    trunk[:, tr.ROLL] += 0.04 * weight
    trunk[:, tr.LEAN] -= 0.06 * weight
    trunk[:, tr.PITCH] += 0.07 * running
    trunk[:, tr.BEND] += style.stoop + 0.008 * breath * still
    # The shoulders and the eyes keep to where it wants to go, when the feet step aside.
    astray = np.clip(blurred(way.headings, 0.15) - headings, -0.9, 0.9)
    glance = fidget(style, 3, times, 1.9, 0.6) ** 3 * (0.4 + 0.45 * still) * (1 - care) * (1 - 0.7 * running)
    trunk[:, tr.TWIST] += 0.3 * astray + 0.2 * blurred(glance, 0.2) + 0.1 * running * split
    trunk[:, tr.LOOK] = np.clip(
        trunk[:, tr.LOOK] + 0.6 * astray + 0.8 * glance - 0.1 * running * split, -1.1, 1.1
    )
    trunk[:, tr.NOD] += (
        style.nod - 0.6 * style.stoop - 0.06 * running + 0.06 * fidget(style, 4, times, 2.6, 0.9)
    )

    # A shoulder that has no room is drawn back and away. Between two others it goes through edgeways.
    edging = squeezes[0] - squeezes[1] + squeezes.prod(0) * np.sign(style.phase - 0.5)
    trunk[:, tr.YAW] += 0.15 * edging
    trunk[:, tr.TWIST] += 0.35 * edging
    trunk[:, tr.LOOK] -= 0.45 * edging
    trunk[:, tr.LEAN] += 0.06 * (squeezes[0] - squeezes[1])

    # A runner sinks into each stance.
    wanted = ground + carriage.hip_height + 0.3 * (1 - running) * (1 - still)
    wanted -= running * puppet.leg_length * (0.02 + 0.075 * blurred(down.max(0), 0.06))
    trunk[:, tr.HEIGHT] = beneath(np.minimum(puppet.highest_trunk(tracks, knees).min(0), wanted), 0.045)
    keep_in_reach(puppet, tracks, 0.85 * knees)
    _swing_arms(carriage, tracks, split, pace, running, tucks, style)


def _support(footwork: Footwork, count: int) -> tuple[Floats, Floats, Floats]:
    """Return the (2, N, 3) prints, which glide in a swing; (2, N) whether each is down; and (N,) running."""
    rows, down, running = np.arange(count), np.ones((2, count)), np.zeros(count)
    soles = np.array([np.tile(each.place, (count, 1)) for each in footwork.first])
    for leg, lift, land, _, to, leaps, runs in footwork.steps:
        soles[leg, lift:] += np.outer(ease(rows[lift:], lift, land), to.place - soles[leg, lift])
        down[leg, lift + 1 : land] = 0
        running[lift:land] = np.maximum(running[lift:land], 0.5 * (leaps + runs))
    return soles, down, blurred(running, 0.2)


def _swing_arms(
    carriage: Carriage,
    tracks: Tracks,
    split: Floats,
    pace: Floats,
    running: Floats,
    tucks: Floats,
    style: Style,
) -> None:
    """Each arm has its row of the (2, N) `tucks`, at which it hardly swings, and comes before its hip."""
    puppet, times = carriage.puppet, np.arange(len(tracks)) / RATE
    swing = 0.3 * style.arm_swing * (0.45 + 0.55 * np.minimum(pace, 1.3)) * ease(pace, 0, 0.3)
    swing *= blurred(split, 0.05)
    carriage.hang_arms(tracks, np.array([-swing, swing]) - 0.05 * pace, carriage.spread + 0.03 * pace)
    for arm, tuck in zip(puppet.arms, tucks, strict=True):
        channels = tracks.limb(len(puppet.legs) + arm.side)
        rest, bends = channels[:, tr.REST], style.elbows + 0.05 * fidget(style, 5 + arm.side, times, 2.5, 1.5)
        rest += arm.at_rest(0 * times, 0.3 + bends, carriage.spread)
        rest -= arm.at_rest(0 * times, 0.3 + 0 * times, carriage.spread)
        tucked = arm.at_rest(-0.05 - 0.25 * arm.outward * swing, 0.7 + 0.5 * bends, carriage.spread - _TUCK)
        rest += tuck[:, None] * (tucked - rest)
        channels[:, tr.SWIVEL] += 0.05 * tuck
        pump = -arm.outward * blurred(split, 0.04) * (0.6 + 0.4 * style.arm_swing) * (1 - 0.5 * tuck)
        jogging = arm.at_rest(-0.3 + 0.42 * pump, 1.5 + 0.22 * pump, carriage.spread - 0.03 - 0.08 * pump)
        rest += running[:, None] * (jogging - rest)
        # A nearly straight elbow would magnify any wobble of the wrist.
        rest *= np.minimum(arm.bones.span(0.15) / norm(rest), 1)[:, None]
