"""Swing hand over hand. Between two holds the body passes under one hand, in half a pendulum's period."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.puppet_limbs import end_rotations
from ..body.tracks import Tracks
from ..geometry.rotations import UP, cross, facing, norm, reject, unit, yaw_of
from ..motion.easing import GRAVITY, RATE, beneath, blurred, clock, ease, keyed
from ..motion.footprints import Stand
from ..motion.grips import Grip, Move, play_moves
from .footholds import find_stand
from .handholds import Palm
from .holds import Hold
from .monkey_bars import MonkeyBars, widest_gap
from .passages import Piece, StuckError
from .site import Site

_HANGING_ELBOW, _TIPTOE = np.radians([24.0, 38.0])
_LETTING_GO, _CATCHING = 0.16, 0.86  # shares of a swing
_GETTING_READY, _SETTLING = 0.9, 0.55  # seconds before the feet leave, and from then to the first swing


class _Hop(NamedTuple):
    """From a stand to hanging by both hands, or the reverse. Times are seconds from the standing end."""

    stand: Stand
    hips: list[tuple[float, Floats]]  # keys up to the catch
    pitch: float  # of the feet as they leave
    catch: float
    leave: float

    @property
    def end(self) -> float:
        return max(self.catch, self.leave) + _SETTLING


def half_period(site: Site) -> float:
    """Return the seconds of one swing of the centre of mass under a hand."""
    arm = site.puppet.arms[0]
    return float(np.pi * np.sqrt((arm.bones.length + 0.12 + 0.8 * arm.root[2]) / GRAVITY))


def swing(site: Site, link: MonkeyBars, rng: np.random.Generator, varied: bool) -> Piece:
    """Go from a link's first place to its second.

    Raises:
        StuckError: There is no room for the feet at either end, or for a hand on a bar.
    """
    puppet, forward = site.puppet, unit(reject(link.bars[-1][1] - link.bars[0][1], UP))
    yaw, left = float(yaw_of(forward)), cross(UP, forward)
    bars = _spaced(link.bars, widest_gap(site) * (rng.uniform(0.4, 0.8) if varied else 0.6), widest_gap(site))
    lead = int(rng.integers(2)) if varied else 1
    turns = [((lead + number) % 2, min(number + 1, len(bars) - 1)) for number in range(len(bars))]
    grips = [_grips(site, side, bars, yaw) for side in range(2)]
    hops = [
        _hop(site, point, bars[end][1], np.array([each[end].place for each in grips]), yaw)
        for point, end in zip(link.points, (0, -1), strict=True)
    ]
    period = half_period(site)
    first, last = hops[0].end, hops[0].end + period * len(turns)
    times = clock(last + hops[1].end)
    clocks = times, times[-1] - times  # from either standing end
    hanging = ease(times, hops[0].catch, first) * ease(clocks[1], hops[1].catch, hops[1].end)
    tracks = site.carriage.standing(hops[0].stand).repeated(len(times))

    held, moves = [0, 0], [[Move(0.1, hops[0].catch, each[0])] for each in grips]
    middles, leads = [np.mean([each[0].place for each in grips], axis=0)], [0.0]
    for number, (side, bar) in enumerate(turns):
        begin = first + number * period
        moves[side].append(Move(begin + _LETTING_GO * period, begin + _CATCHING * period, grips[side][bar]))
        held[side] = bar
        wrists = [each[at].place for each, at in zip(grips, held, strict=True)]
        middles.append(np.mean(wrists, axis=0))
        leads.append(float((wrists[0] - wrists[1]) @ forward))
    for side in range(2):
        moves[side].append(Move(times[-1] - hops[1].catch, times[-1] - 0.1, None))
        play_moves(puppet, tracks, times, 2 + side, None, moves[side])

    swings = np.clip((times - first) / period, 0, len(turns) - 1e-9)
    whole, phase = swings.astype(int), np.pi * (swings % 1)

    def swung(values: Floats) -> Floats:
        return values[whole] + (0.5 * (1 - np.cos(phase)) * (values[whole + 1] - values[whole]).T).T

    holding = np.array([2 * side - 1 for side, _ in turns])[whole] * np.sin(phase) ** 2  # 1 by the left hand
    travel = norm(np.diff(middles, axis=0))[whole]
    trunk = tracks.trunk
    trunk[:, tr.PLACE] = swung(np.array(middles)) + np.outer(0.1 * holding, left) - 0.02 * forward
    # The hips swing wider than the shoulders, and the legs trail behind the hips.
    ahead = 0.3 * travel * np.sin(phase) * -np.cos(phase) + 0.06 * travel * np.sin(phase) ** 2
    ahead = blurred(ahead, 0.08)
    trunk[:, tr.PLACE] += np.outer(ahead, forward)
    trunk[:, tr.PITCH], trunk[:, tr.BEND], trunk[:, tr.NOD] = -2.0 * ahead, -0.06, -0.3
    trunk[:, tr.YAW], trunk[:, tr.TWIST] = yaw - 0.35 * swung(np.array(leads)), -0.55 * swung(np.array(leads))
    trunk[:, tr.LOOK] = 0.85 * (yaw - trunk[:, tr.YAW] - trunk[:, tr.TWIST])
    trunk[:, tr.ROLL], trunk[:, tr.LEAN] = 0.05 * holding, 0.1 * holding
    trunk[:, tr.HEIGHT] = -beneath(
        -_lowest_hang(site, tracks, np.clip(np.arange(len(times)), round(first * RATE), round(last * RATE))),
        0.09,
    )

    for hop, time in zip(hops, clocks, strict=True):
        standing = site.carriage.standing(hop.stand).trunk[0]
        reaching = np.tile(standing, (len(times), 1))
        reaching[:, tr.PLACE] = keyed(time, hop.hips)
        dip = np.maximum(standing[tr.HEIGHT] - reaching[:, tr.HEIGHT], 0) * ease(
            time, hop.catch, hop.catch - 0.2
        )
        reaching[:, tr.PITCH] += 1.6 * dip
        reaching[:, tr.NOD] -= 0.5 * ease(time, 0.1, 0.5)
        trunk += ease(time, hop.end, hop.catch)[:, None] * (reaching - trunk)
    _move_legs(site, tracks, hops, clocks, forward, hanging)
    for side in range(2):
        swivels = tracks.limb(2 + side)[:, tr.SWIVEL]
        swivels += tracks.limb(2 + side)[:, tr.HELD] * (0.55 - swivels)
    site.carriage.settle(tracks, hops[0].stand, hops[1].stand)
    return Piece("swing", tracks, hops[0].stand, hops[1].stand, link)


def _spaced(bars: list[tuple[Hold, Floats]], usual: float, widest: float) -> list[tuple[Hold, Floats]]:
    """Leave out bars that are closer together than a comfortable swing."""
    chosen, at = [bars[0]], 0
    while at < len(bars) - 1:
        gaps = norm(np.array([point for _, point in bars[at + 1 :]]) - bars[at][1])
        at += 1 + int((np.abs(gaps - usual) + 10 * (gaps > 0.85 * widest) * gaps).argmin())
        chosen.append(bars[at])
    return chosen


def _grips(site: Site, side: int, bars: list[tuple[Hold, Floats]], yaw: float) -> list[Grip]:
    palm, forward, outward = Palm(site, side), facing(yaw), (1 - 2 * side) * facing(yaw + np.pi / 2)
    grasps = []
    for hold, point in bars:
        if is_pipe := abs(hold.axis @ forward) > 0.7:
            centre, back = point + (1 - 2 * side) * (palm.half_width + 0.015) * forward, outward
        else:
            lane = point + abs(site.puppet.arms[side].root[1]) * outward
            centre, back = hold.nearest(lane, palm.half_width + 0.015), -forward
        if (grasp := palm.on_hold(hold, centre, UP - 0.25 * back, back, yaw)) is None:
            raise StuckError(centre, "no room for a hand on the bar", "route")
        below = 0.05 if is_pipe else palm.length - palm.knuckle + 0.06
        grasps.append(grasp._replace(grip=grasp.grip._replace(away=grasp.grip.away - below * UP)))
    return palm.closed(grasps)


def _hop(site: Site, point: Floats, bar: Floats, wrists: Floats, yaw: float) -> _Hop:
    puppet, forward = site.puppet, facing(yaw)
    under = bar + ((point - bar) @ forward) * forward
    stand = find_stand(site, np.append(under[:2], point[2]), yaw, 0.12, most_cost=0.8)
    if stand is None:
        raise StuckError(point, "no room to stand under the bars", "route")
    arm, foot, hips = puppet.arms[0], puppet.legs[0].foot, site.carriage.standing(stand).trunk[0, tr.PLACE]
    line = wrists.mean(0) - hips
    short = float(norm(line) - arm.root[2] - 0.03 - arm.bones.span(_HANGING_ELBOW))
    on_tiptoe = float(foot.roll(_TIPTOE)[0][2] - foot.ankle[2])
    flight = max(short - on_tiptoe, 0)
    lean = 0.4 * reject(line, UP)
    if flight < 0.01:
        pitch = _TIPTOE * float(np.clip(short / on_tiptoe + 0.3, 0.3, 1))
        catch = hips + lean + np.clip(short, -0.02, on_tiptoe) * UP
        return _Hop(
            stand, [(0.1, hips), (_GETTING_READY, catch)], pitch, _GETTING_READY, _GETTING_READY + 0.15
        )
    keys = [
        (0.1, hips),
        (0.58, hips - (0.08 + 0.4 * flight) * UP),
        (_GETTING_READY, hips + 0.5 * lean + 0.55 * on_tiptoe * UP),
    ]
    catch = _GETTING_READY + max(float(np.sqrt(2 * flight / GRAVITY)), 0.12)
    return _Hop(stand, [*keys, (catch, hips + lean + short * UP)], _TIPTOE, catch, _GETTING_READY)


def _lowest_hang(site: Site, tracks: Tracks, rows: Floats) -> Floats:
    """Return the least height of the hips at which the hands that hold on still reach, for some rows."""
    tracks, heights = tracks[rows], []
    tracks.trunk[:, tr.HEIGHT] -= 1.0
    frames = site.puppet.frames(tracks)[0]
    for arm in site.puppet.arms:
        channels = tracks.limb(2 + arm.side)
        line, span = channels[:, tr.PLACE] - frames[arm.upper].positions, arm.bones.span(_HANGING_ELBOW)
        heights.append(
            tracks.trunk[:, tr.HEIGHT]
            + line[:, 2]
            - np.sqrt(np.maximum(span**2 - norm(line[:, :2]) ** 2, 0.01))
        )
    return np.max(heights, axis=0)


def _move_legs(
    site: Site,
    tracks: Tracks,
    hops: list[_Hop],
    clocks: tuple[Floats, Floats],
    forward: Floats,
    hanging: Floats,
) -> None:
    """Push off, dangle clear of the ground, and land."""
    hips, times = site.puppet.roots(tracks.trunk), clocks[0]
    along = (tracks.trunk[:, tr.PLACE] - tracks.trunk[0, tr.PLACE]) @ forward
    trailing = blurred(np.interp(times - 0.14, times, along) - along + 0.06 * hanging, 0.05)
    trailing -= 0.035 * blurred(np.gradient(np.gradient(blurred(along, 0.1))) * RATE**2, 0.08).clip(-3, 3)
    for index, leg in enumerate(site.puppet.legs):
        channels, length = tracks.limb(index), leg.bones.length
        scissors = leg.outward * 0.25 * (tracks.trunk[:, tr.YAW] - hops[0].stand.heading)
        swings = (1.6 * trailing + scissors) / length - 0.05
        spans = length * (0.95 - 0.08 * ease(swings, 0, -0.3))  # the knees bend on the way back
        channels[:, tr.PLACE] = hips[index] - spans[:, None] * (
            np.outer(np.cos(swings), UP) - np.outer(np.sin(swings), forward)
        )
        channels[:, tr.YAW], channels[:, tr.TIP], channels[:, tr.FREE] = (
            blurred(tracks.trunk[:, tr.YAW], 0.2),
            0.75,
            1.0,
        )
        for hop, time in zip(hops, clocks, strict=True):
            planted = np.zeros_like(channels)
            hop.stand.prints[index].plant(
                planted, leg.foot, hop.pitch * ease(time, hop.leave - 0.45, hop.leave)
            )
            # Once off the ground, the foot goes with the hip that it left behind.
            row = int(np.abs(time - hop.leave).argmin())
            carried = (hips[index] - hips[index, row]) * ease(time, hop.leave, hop.leave + 0.1)[:, None]
            planted[:, tr.PLACE] += np.column_stack([carried[:, :2], carried[:, 2].clip(0)])
            channels += ease(time, hop.leave + 0.5, hop.leave)[:, None] * (planted - channels)
        under = channels[:, None, tr.PLACE] + np.outer(np.linspace(-0.35, 0.35, 8), forward)
        ground = site.scenery.ground(under, 0.6 * length, 0.4).points[..., 2].max(1)
        sole = channels[:, tr.HEIGHT] + leg.foot.underside(end_rotations(channels), channels[:, tr.CURL])[
            ..., 2
        ].min(1)
        needed = np.maximum(ground + 0.05 * channels[:, tr.FREE] - sole, 0)
        tuck = np.maximum(-beneath(-needed, 0.1) * channels[:, tr.FREE], needed * (channels[:, tr.FREE] > 0))
        channels[:, tr.PLACE] += np.outer(tuck, UP) - np.outer(0.6 * tuck * channels[:, tr.FREE], forward)
