"""Fit motion that was made for level ground to slopes, stairs, hurdles and ceilings. In an adult's metres."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Mask
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.lines import interpolated
from ..geometry.rotations import LEFT, UP, about, apply, norm
from ..locomotion.footholds import Footholds, fit_soles, measure_relief
from ..locomotion.guides import crouches_at
from ..locomotion.passages import StuckError
from ..locomotion.site import Site
from ..motion.easing import RATE, blurred, ease
from ..motion.foot_swing import fly
from ..motion.footprints import Footprint
from . import footing
from .built_in import LEVEL
from .footing import Footfall

_SHIFTS = np.array([(x, y, 0) for x in np.arange(-7, 8) * 0.03 for y in (0, -0.04, 0.04)])
_AT_REST = 0.075  # the farthest that a foot shifts where the character stands
_A_RISER, _FEW_BUMPS = 0.04, 0.12
_STRAIGHTEST = np.radians(9.0)  # less than on level ground, where nothing must change


class Run(NamedTuple):
    """Behaviours end to end, over a ground at height 0. Their feet slide where they have been bent."""

    tracks: Tracks
    roots: Floats  # (N, 4) x, y, the height of the real ground, and yaw
    down: Mask  # (2, N)
    low: Floats  # (N,) how far it crouches
    first: tuple[Footprint, ...] | None  # where the feet really are at its start, unless that is level
    joins: tuple[bool, bool]  # whether level motion comes before it, and after it, which it must meet


def on_the_level(site: Site, run: Run) -> Tracks:
    """Just plant the feet."""
    floor = run.roots[0, 2]
    tracks = footing.placed(run.tracks, np.array([0, 0, floor, 0]))
    relief = LEVEL._replace(heights=LEVEL.heights + floor)
    for side, (leg, falls) in enumerate(zip(site.puppet.legs, _footfalls(site, run), strict=True)):
        prints = [each.footprint._replace(place=each.footprint.place + floor * UP) for each in falls]
        prints[:1] = [run.first[side]] if run.first else prints[:1]
        planted = [each._replace(footprint=new) for each, new in zip(falls, prints, strict=True)]
        footing.plant(tracks.limb(side), leg.foot, planted)
        footing.clear_swings(tracks.limb(side), leg.foot, run.down[side], relief, 0.0)
    _keep_in_reach(site, run, tracks)
    return tracks


def on_the_ground(site: Site, run: Run, hurdle: float) -> tuple[Tracks, tuple[Footprint, ...]]:
    """Return the fitted Tracks, and their last footprints. A jump clears what is up to `hurdle` high.

    Raises:
        StuckError: A foot finds no ground.
    """
    level = _footfalls(site, run)
    falls = _choose_prints(site, run, level)
    # The body goes along with the change of its footprints, in the middle of each.
    moves = sorted(
        (0.5 * (new.first + new.last), *(new.footprint.place - old.footprint.place))
        for olds, news in zip(level, falls, strict=True)
        for old, new in zip(olds, news, strict=True)
    )
    rows, table = np.arange(len(run.tracks)), np.array(moves)
    carried = blurred(interpolated(rows, table[:, 0], table[:, 1:]), 0.2)
    for row, is_joined in zip((0, -1), run.joins, strict=True):
        wanted = run.roots[row, 2] * UP
        carried += is_joined * np.outer(ease(np.abs(rows - rows[row]), 0.4 * RATE, 0), wanted - carried[row])
    tracks = footing.placed(run.tracks, np.column_stack([carried, 0 * rows]))
    climbing = np.clip(np.gradient(blurred(carried[:, 2], 0.2)) * RATE / 0.3, 0, 1) * _freedom(run)
    tracks.trunk[:, tr.PITCH] += 0.2 * climbing
    tracks.trunk[:, tr.NOD] -= 0.08 * climbing
    _stoop(site, run, tracks)
    for side, leg in enumerate(site.puppet.legs):
        channels = tracks.limb(side)
        pitches = channels[:, tr.TIP].copy()
        footing.plant(channels, leg.foot, falls[side])
        for before, after in pairwise(falls[side]):
            jumps = (~run.down[:, before.last : after.first].any(0)).sum() > 0.25 * RATE
            relief = measure_relief(
                site, leg.foot, before.footprint, after.footprint, hurdle if jumps else _FEW_BUMPS
            )
            rise = abs(after.footprint.place[2] - before.footprint.place[2])
            has_risers = np.abs(np.diff(relief.heights)).max(initial=0) > _A_RISER
            if has_risers and rise > _A_RISER and not jumps and 0 < before.last < after.first < rows[-1]:
                swing = slice(before.last - 1, after.first + 2)
                fly(channels[swing], leg.foot, pitches[swing], relief)
            else:
                footing.clear(
                    channels[before.last : after.first + 1], leg.foot, relief, margin=0.03 * has_risers
                )
    _keep_in_reach(site, run, tracks)
    return tracks, tuple(own[-1].footprint for own in falls)


def _footfalls(site: Site, run: Run) -> list[list[Footfall]]:
    return [
        footing.footfalls(run.tracks.limb(side), leg.foot, run.down[side])
        for side, leg in enumerate(site.puppet.legs)
    ]


def _freedom(run: Run) -> Floats:
    """Return (N,) weights that fade a change out wherever other motion joins."""
    rows = np.arange(len(run.tracks))
    away = ease(rows, 0, 0.35 * RATE), ease(rows[::-1], 0, 0.35 * RATE)
    return np.prod(
        [np.where(is_joined, each, 1) for each, is_joined in zip(away, run.joins, strict=True)], axis=0
    )


def _keep_in_reach(site: Site, run: Run, tracks: Tracks) -> None:
    heights = tracks.trunk[:, tr.HEIGHT].copy()
    footing.keep_in_reach(site.puppet, tracks, _STRAIGHTEST)
    rows, change = np.arange(len(tracks)), tracks.trunk[:, tr.HEIGHT] - heights
    for row, is_joined in zip((0, -1), run.joins, strict=True):
        tracks.trunk[:, tr.HEIGHT] -= is_joined * change[row] * ease(np.abs(rows - rows[row]), 0.15 * RATE, 0)


def _stoop(site: Site, run: Run, tracks: Tracks) -> None:
    """Crouch as much more as the ceiling asks."""
    some = np.arange(0, len(tracks), 3)
    needed = np.repeat(crouches_at(site, run.roots[some, :3]), 3)[: len(tracks)]
    if needed.any():
        needed = blurred(maximum_filter1d(needed, round(2.2 * RATE)), 0.3)
        extra = blurred(np.maximum(needed - run.low, 0), 0.15) * _freedom(run)
        site.carriage.stoop(tracks, extra)
        tracks.trunk[:, tr.HEIGHT] -= site.carriage.drop(run.low + extra) - site.carriage.drop(run.low)
        for side in range(2):
            rest = tracks.limb(2 + side)[:, tr.REST]
            rest[:] = apply(about(LEFT, -0.95 * extra), rest) * (1 - 0.12 * extra)[:, None]


def _choose_prints(site: Site, run: Run, level: list[list[Footfall]]) -> list[list[Footfall]]:
    """Shift footprints onto treads and off edges, by dynamic programming over the steps in their order."""
    order = sorted(
        (each.first, side, number) for side, own in enumerate(level) for number, each in enumerate(own)
    )
    options = [_options(site, run, side, level[side][number]) for _, side, number in order]
    riser, totals, links = 0.24 * site.puppet.leg_length, options[0][0].costs, []
    for (before, earlier), (after, later) in pairwise(options):
        rises = np.abs(after.places[:, None, 2] - before.places[:, 2])
        table = totals + 25 * norm(later[:, None] - earlier) ** 2 + 3 * np.maximum(rises / riser - 1, 0)
        links.append(table.argmin(1))
        totals = table.min(1) + after.costs
    chosen, falls = int(totals.argmin()), [list(own) for own in level]
    for index in reversed(range(len(order))):
        _, side, number = order[index]
        falls[side][number] = level[side][number]._replace(footprint=options[index][0].footprint(chosen))
        chosen = int(links[index - 1][chosen]) if index else 0
    return falls


def _options(site: Site, run: Run, side: int, fall: Footfall) -> tuple[Footholds, Floats]:
    """Return the places that a foot could take, and the (K, 3) shifts to them."""
    (place, yaw, slope), root = fall.footprint, run.roots[(fall.first + fall.last) // 2]
    is_first, is_last = fall.first == 0, fall.last == len(run.tracks) - 1
    if (is_first and (run.first or run.joins[0])) or (is_last and run.joins[1]):
        height = run.roots[0 if is_first else -1, 2]
        fixed = run.first[side] if is_first and run.first else Footprint(place + height * UP, yaw, slope)
        return Footholds(*(np.array([each]) for each in (*fixed, 0.0, 0.0))), np.zeros((1, 3))
    hips = root[:3] + (site.carriage.hip_height - 0.15) * UP
    for shifts in (np.zeros((1, 3)), _SHIFTS[np.abs(_SHIFTS[:, 0]) < (_AT_REST if is_last else 1)]):
        places = place + root[2] * UP + shifts @ about(UP, root[3]).T
        holds = fit_soles(
            site,
            site.puppet.legs[side].foot,
            places,
            np.full(len(places), yaw),
            np.tile(hips, (len(places), 1)),
        )
        around = site.scenery.ground(
            places[0] + np.outer([-0.45, 0.45], about(UP, root[3])[:, 0]), 0.3, 0.3
        ).points
        if (
            holds.costs[0] < 0.05
            and abs(around[:, 2].mean() - holds.places[0, 2]) + np.ptp(around[:, 2]) < _A_RISER
        ):
            break
    if not np.isfinite(holds.costs).any():
        raise StuckError(place + root[2] * UP, "no foothold")
    return holds._replace(costs=holds.costs + 12 * norm(shifts * [1, 2, 0]) ** 2), shifts
