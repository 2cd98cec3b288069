"""Roll and swing a humanoid's feet through their Footwork. Lengths are an adult's metres."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...body.tracks import Tracks
from ...geometry.rotations import UP, about, facing, inner, norm
from ...locomotion.footholds import measure_relief, track_widths
from ...locomotion.site import Site
from ...motion.carriage import STANDING_KNEE
from ...motion.easing import RATE, blurred, ease, keyed, least_arch
from ...motion.foot_swing import fly
from ...motion.footprints import Footprint, Relief
from ...motion.gait import HEEL_STRIKE, LOADED_KNEE, TOE_OFF, TOE_STRIKE
from ...progress import Progress, Steps
from .steps import Footstep, Footwork
from .way import Way

_USUAL_STEP = 0.75  # leg lengths
_HEADROOM = 0.12  # what a foot is lifted over, above its higher print
_RUN_TOE_OFF, _RUN_TRAILING, _RUN_STRIKE, _RUN_KNEE = np.radians([44.0, 70.0, 2.0, 17.0])
_KICK = 0.24  # leg lengths, by which a runner's heel comes up


class Swing(NamedTuple):
    step: Footstep
    start: Footprint
    other: Footprint  # of the foot that stands meanwhile
    relief: Relief


def swings_of(site: Site, footwork: Footwork) -> list[Swing]:
    prints, swings = list(footwork.first), []
    for step in footwork.steps:
        relief = measure_relief(site, site.puppet.legs[step.leg].foot, prints[step.leg], step.to, _HEADROOM)
        swings.append(Swing(step, prints[step.leg], prints[1 - step.leg], relief))
        prints[step.leg] = step.to
    return swings


def move_legs(
    site: Site,
    tracks: Tracks,
    way: Way,
    footwork: Footwork,
    swings: list[Swing],
    caution: Floats,
    progress: Progress,
) -> Steps[Floats]:
    """Fill the channels of both legs, and return the (2, N) least bends of the knees.

    Where the (N,) `caution` is above 0, the feet roll less and the knees stay softer.
    """
    knees = []
    for leg, first in enumerate(footwork.first):
        own, foot = [each for each in swings if each.step.leg == leg], site.puppet.legs[leg].foot
        pitches, bends = _roll(site.puppet.leg_length, way, own, caution)
        channels, steps = tracks.limb(leg), [each.step for each in own]
        lands, lifts = [0, *(each.land for each in steps)], [*(each.lift for each in steps), len(tracks)]
        for footprint, begin, end in zip([first, *(each.to for each in steps)], lands, lifts, strict=True):
            footprint.plant(channels[begin : end + 1], foot, pitches[begin : end + 1])
        for step, _, _, relief in own:
            yield progress
            rows = slice(step.lift - 1, step.land + 2)
            fly(channels[rows], foot, pitches[rows], relief)
            share = np.linspace(0, 1, step.land - step.lift + 1)
            kick = _KICK * site.puppet.leg_length * (0.65 * step.leaps + 0.35 * step.runs)
            channels[step.lift : step.land + 1, tr.HEIGHT] += kick * share**2 * (1 - share) ** 3 / 0.0346
        knees.append(bends)
    for swing in swings:
        _go_round(site, tracks, swing)
    return np.array(knees) + np.radians(9.0) * caution


def _roll(leg_length: float, way: Way, swings: list[Swing], caution: Floats) -> tuple[Floats, Floats]:
    """Return the pitches of one foot, and the least bends of its knee."""
    pitches, knees, flat = [(0.0, 0.0)], [(0.0, STANDING_KNEE)], 0.0
    for step, start, other, _ in swings:
        lift, land, beat = step.lift / RATE, step.land / RATE, step.beat
        swing, usual = land - lift, _USUAL_STEP * leg_length
        # The heel rises as far as the body has gone ahead of it, or down.
        ahead, aside, _ = (way.places[step.lift] - start.place) @ about(UP, start.yaw)
        push = np.clip(np.hypot(max(ahead, 0), max(abs(aside) - 0.15, 0)) / (0.73 * usual), 0, 1.1)
        drop = (start.place[2] - other.place[2]) / leg_length * (push > 0.1)
        sink, climb = np.clip(4 * drop, 0, 1), np.clip(-3 * drop, 0, 1)
        toe_off = TOE_OFF * max(0.2 + 0.8 * push, 0.75 * sink, 0.62 * climb)
        toe_off *= 1 - 0.13 * min(caution[step.lift], 3)
        offset = step.to.place - other.place
        ahead = (step.to.place - way.places[step.land]) @ facing(step.to.yaw) / (0.46 * usual)
        rise = (offset[2] + np.tan(step.to.slope[1]) * (offset @ facing(step.to.yaw))) / leg_length
        down = np.clip(-6 * rise - 0.2, 0, 1)
        strike = -HEEL_STRIKE * np.clip(ahead, 0, 1) * (1 - np.clip(5 * abs(rise), 0, 1))
        strike += TOE_STRIKE * (down + 0.6 * np.clip(-3 * ahead, 0, 1) * (1 - down))
        strike = (_RUN_STRIKE if step.runs else strike) * (1 - 0.2 * min(caution[step.land], 3))
        if step.leaps:
            toe_off = _RUN_TOE_OFF * (1 - 0.1 * min(caution[step.lift], 3))
            pitches += [(max(lift - 0.45 * beat, flat), 0.0), (lift, toe_off)]
            pitches += [(lift + 0.3 * swing, _RUN_TRAILING), (lift + 0.68 * swing, 0.3 * _RUN_TRAILING)]
        else:
            early = 0.33 + 0.27 * max(sink, 0.6 * climb) + max(push - 1, 0)
            begin = max(lift - (0.4 + 0.5 * min(max(push, sink, climb), 1)) * beat, flat)
            pitches += [(begin, 0.0), (max(lift - 0.195 * beat, 0.5 * (begin + lift)), early * toe_off)]
            pitches += [(lift, toe_off), (lift + 0.09 * swing, 1.17 * toe_off)]
            pitches += [(lift + 0.54 * swing, 0.2 * toe_off + 0.3 * strike)]
        flat = land + 0.24 * beat
        pitches += [(land - 0.05 * swing, 1.1 * strike), (land, strike), (flat, 0.0)]
        least = _RUN_KNEE if step.runs else STANDING_KNEE
        loaded = least + (LOADED_KNEE - STANDING_KNEE) * np.clip(ahead, 0, 1)
        knees += [(lift, knees[-1][1]), (land, least), (land + 0.27 * beat, loaded)]
        knees += [(land + 0.7 * beat, least)]
    return blurred(keyed(way.times, pitches), 0.012), keyed(way.times, knees)


def _go_round(site: Site, tracks: Tracks, swing: Swing) -> None:
    """Bow a swing outwards where it would cut through the other leg, as it does in a bend."""
    step = swing.step
    own, other = (tracks.limb(leg)[step.lift : step.land + 1] for leg in (step.leg, 1 - step.leg))
    line = step.to.place - swing.start.place
    if norm(line[:2]) < 0.25:
        return
    yaw = 0.5 * (swing.start.yaw + step.to.yaw)
    out, offsets = (1 - 2 * step.leg) * facing(yaw + np.pi / 2), own[:, tr.PLACE] - other[:, tr.PLACE]
    needed = np.clip(2 * track_widths(site)[2] - inner(offsets, out), 0, 0.15)
    needed *= (
        ease(np.abs(inner(offsets, facing(yaw))), 0.35, 0.15) * np.sin(np.linspace(0, np.pi, len(own))) ** 2
    )
    own[:, tr.PLACE] += np.outer(least_arch(needed), out)
