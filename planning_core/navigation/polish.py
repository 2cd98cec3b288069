"""Make a stretch of motion fit to play: calm in its joints, and clear of the scene. In an adult's metres."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..arrays import Floats, Mask
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.puppet_limbs import end_rotations
from ..body.shell import Part
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..geometry.rotations import UP
from ..geometry.scenery import Scenery
from ..locomotion.passages import StuckError
from ..motion import pacing
from ..motion.correction import Correction
from ..motion.departure import FADE, from_start
from ..motion.easing import RATE, ease
from ..motion.hull import Hull
from ..motion.verification import Intrusion, all_faults
from ..progress import Progress, Steps
from .footing import placed

_PHASES, _STANDARD_FPS = 4, 24  # a snap must be seen wherever the frames fall
_MOST_SNAP = 0.98 * pacing.MOST_SNAP
_AT_THE_STANDARD = 1.09  # times that, which is accepted where slowing down does little
_MOST_DIP = 0.005  # of a planted foot between two frames, as keys play it
_HOP, _HOVER = 0.019, 0.007
_CONTEXT = 4  # rows
_ROUNDS, _KEEPING_TIME, _CORRECTIONS = 10, 4, 4
_POSES_AT_ONCE = 99
_LEVEL, _ROOM = 0.001, 0.03
_CRAWLING = ("hand", "finger", "forearm", "shin", "thigh")


class Span(NamedTuple):
    """Tracks with their timing."""

    tracks: Tracks
    slowness: Floats  # (N,) how many times its natural time each sample takes
    settled: int = 0  # if it leaves the character's own pose, the row by which it has done so

    @property
    def seconds(self) -> float:
        return pacing.duration(self.slowness)

    def sample(self, rate: float) -> pacing.Sampled:
        return pacing.sample(self.tracks, self.slowness, max(round(self.seconds * rate), 2))


def excesses(puppet: Puppet, span: Span, fps: float) -> tuple[Floats, Floats]:
    """Return rows of the Tracks, and at each the snap over its limit, or likewise the dip of a sole."""
    # A Span is cut out of a longer motion, which bends on as it does.
    before = 0 if span.settled else _CONTEXT
    values = np.vstack(
        [
            _run_on(span.tracks.values, before)[::-1],
            span.tracks.values,
            _run_on(span.tracks.values[::-1], _CONTEXT),
        ]
    )
    span = Span(
        Tracks(values, span.tracks.limb_count),
        np.pad(span.slowness, (before, _CONTEXT), "edge"),
        span.settled,
    )
    sampled = span.sample(_PHASES * max(fps / max(round(fps / _STANDARD_FPS), 1), _STANDARD_FPS))
    poses, rate = puppet.poses(sampled.tracks), (len(sampled.sources) - 1) / span.seconds
    poses = from_start(puppet, poses, rate) if span.settled else poses
    found, flies = np.zeros(len(sampled.sources)), is_flying(span.tracks).any()
    for phase in range(_PHASES):
        found[phase::_PHASES][1:-1] = (
            pacing.snaps(puppet.body, poses[phase::_PHASES], rate / _PHASES)[1:-1] / _MOST_SNAP
        )
    for phase in range(_PHASES) if flies else ():
        halves = slice(phase + _PHASES // 2, None, _PHASES)
        played = pacing.as_played(puppet.body.skeleton, poses[phase::_PHASES], 2).positions[1::2]
        for side, leg in enumerate(puppet.legs):
            joints = [leg.end, leg.toe if leg.toe >= 0 else leg.end]
            dips = (poses.positions[halves][: len(played)] - played)[:, joints, 2].max(1) / puppet.scale
            # A toe's joint may lie just above the sole, and must not pass through the ground.
            dips /= _HOVER + np.clip(
                0.6 * (leg.foot.ankle[2] + leg.toe_offset[2] * (leg.toe >= 0)), 0.002, _MOST_DIP
            )
            dips *= sampled.tracks.limb(side)[halves, tr.FREE][: len(dips)] < 0.05
            found[halves][1 : len(dips) - 1] = np.maximum(found[halves][: len(dips)], dips)[1:-1]
    return (sampled.sources - before).clip(0, len(values) - before - _CONTEXT - 1), found


def _run_on(values: Floats, count: int) -> Floats:
    """Return the rows before the first, nearest first, with the same slope and curvature."""
    slope = 0.5 * (4 * values[1] - 3 * values[0] - values[2])
    return values[1 : count + 1] - 2 * np.outer(np.arange(1, count + 1), slope)


def is_flying(tracks: Tracks) -> Mask:
    return (tracks.limb(0)[:, tr.FREE] > 1e-9) & (tracks.limb(1)[:, tr.FREE] > 1e-9)


def as_keyed(puppet: Puppet, tracks: Tracks, rate: float, is_first: bool, hovers: bool) -> Pose:
    """Return the final poses of Tracks that are sampled at a rate, and that may be the first of a motion.

    The body is raised a little in flight, or a foot would skim the ground for a frame, which reads as a slip.
    Round a flight, keys on whole frames let a foot dip between them, so there it `hovers` by that much.
    """
    flying = is_flying(tracks) & (np.arange(len(tracks)) > is_first * FADE * rate)
    near = gaussian_filter1d(maximum_filter1d(1.0 * flying, round(1.3 * rate) + 1), 0.15 * rate)
    poses = puppet.poses(placed(tracks, np.outer(_HOP * flying + hovers * _HOVER * near, [0, 0, 1, 0])))
    return from_start(puppet, poses, rate) if is_first else poses


def calmed(puppet: Puppet, span: Span, fps: float) -> Span:
    """Slow down where a joint would snap, and if possible make the time up elsewhere.

    Raises:
        StuckError: That does not help.
    """
    seconds = span.seconds
    for attempt in range(_ROUNDS):
        rows, found = excesses(puppet, span, fps)
        if found.max() <= (1 if attempt < _ROUNDS - 2 else _AT_THE_STANDARD):
            return span
        slowness = pacing.calmed(span.slowness, rows, found, 4 * RATE)
        span = span._replace(
            slowness=slowness * (seconds / pacing.duration(slowness) if attempt < _KEEPING_TIME else 1)
        )
    raise StuckError(span.tracks.trunk[round(rows[found.argmax()]), tr.PLACE], "a joint would snap")


def is_in_the_open(hull: Hull, scenery: Scenery, tracks: Tracks, floor: float) -> bool:
    """Tell quickly whether the feet have level ground, and nothing else is near. It errs towards no."""
    tracks, legs = tracks[::4], hull.puppet.legs
    soles = np.array(
        [
            tracks.limb(side)[:, None, tr.PLACE]
            + 1.15
            * leg.foot.underside(end_rotations(tracks.limb(side)), tracks.limb(side)[:, tr.CURL])[:, ::2]
            for side, leg in enumerate(legs)
        ]
    )
    hits = scenery.ground(soles * [1, 1, 0] + floor * UP, 0.4, 0.01)
    if not (hits.found.all() and np.abs(hits.points[..., 2] - floor).max() < _LEVEL):
        return False
    ends, radii = hull.placed(hull.links_in(tracks), hull.shapes(tracks[:1])), hull.radii + _ROOM
    # What is near the floor is raised until it is not, which still finds all that stands on it.
    ends[..., 2] = np.maximum(ends[..., 2], floor + radii[:, None] + 3 * _LEVEL)
    return bool(scenery.clear(ends[:, :, 0], ends[:, :, 1], radii).all())


def skin_faults(
    puppet: Puppet, scenery: Scenery, span: Span, fps: float, crawls: Mask, excused: set[int]
) -> Steps[list[Intrusion]]:
    """Check a Span as keys will play it. The moments are rows of its Tracks.

    Hands and knees may press on the ground in the rows that it `crawls`. The `excused` joints start in
    something, and have until it is settled to get out.
    """
    body, sampled, per_frame = puppet.body, span.sample(fps), pacing.checks_per_frame(fps)
    frames = as_keyed(puppet, sampled.tracks, fps, bool(span.settled), True)
    poses = pacing.as_played(body.skeleton, frames, per_frame)
    moments = np.arange(len(poses.positions))
    rows = np.rint(np.interp(moments / per_frame, np.arange(len(sampled.sources)), sampled.sources)).astype(
        int
    )
    # Next to an end, how the keys play depends on what lies beyond it.
    moments = moments[
        (moments % per_frame == 0) | ((moments > per_frame) & (moments < moments[-1] - per_frame))
    ]
    early, found = rows[moments] < span.settled, []
    later = moments[~early]
    for some in filter(
        len, [moments[early], *np.split(later, range(_POSES_AT_ONCE, len(later), _POSES_AT_ONCE))]
    ):
        yield (progress := Progress("Verifying", 0.6))
        pressed = {
            Part(kind, side)
            for kind in ("foot", *_CRAWLING * int(crawls[rows[some]].any()))
            for side in range(2)
        }
        for fault in (yield from all_faults(body, scenery.world, poses[some], {}, pressed, progress)):
            if rows[some[0]] >= span.settled or not (
                fault.joint in excused or body.parts[fault.joint].kind == "foot"
            ):
                found.append(fault._replace(moments=rows[some[fault.moments]]))
    return found


def corrected(
    hull: Hull, puppet: Puppet, span: Span, fps: float, crawls: Mask, excused: set[int], is_last: bool
) -> Steps[Span]:
    """Bend the posture clear of obstacles, calm it, and verify it with the skin.

    Raises:
        StuckError: Some fault could not be corrected.
    """
    correction, progress = Correction(hull, span.tracks), Progress("Correcting the posture", 0.5)
    correction.excuse(excused, max(span.settled - RATE // 6, 0))
    rows = np.arange(len(span.tracks))
    kept = np.ones(len(rows)) if is_last else ease(rows[::-1], 0, 0.3 * RATE)
    planned, wrong = span.tracks.values, None
    for _ in range(_CORRECTIONS):
        yield from correction.run(progress, wrong)
        tracks = Tracks(
            planned + kept[:, None] * (correction.tracks.values - planned), span.tracks.limb_count
        )
        yield progress
        span = calmed(puppet, span._replace(tracks=tracks), fps)
        yield progress
        if not (found := (yield from skin_faults(puppet, hull.scenery, span, fps, crawls, excused))):
            return span
        wrong = np.zeros(len(rows), bool)
        for fault in found:
            correction.insist(fault.joint, fault.moments, fault.depth / puppet.scale)
            wrong[fault.moments] = True
        # A planted foot cannot be corrected. It strays between frames if they are too far apart.
        if planted := [
            row for fault in found for row in fault.moments if correction.is_planted(fault.joint, row)
        ]:
            span = span._replace(
                slowness=pacing.calmed(span.slowness, np.array(planted), np.full(len(planted), 1.4), fps)
            )
    fault = found[0]
    cause = f'the {puppet.body.parts[fault.joint]} hits "{fault.obstacle}"'
    raise StuckError(span.tracks.trunk[fault.moments[0], tr.PLACE], cause, "verify", fault.obstacle)
