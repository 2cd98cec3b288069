"""A humanoid's clips: idling, and single steps of all lengths that can follow one another in any order.

Each step runs from the moment when one foot passes the other to the next such moment. Bodies differ least
then, and the foot that is down is under the root, so that a change of pace hardly shows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ...arrays import Floats
from ...body import tracks as tr
from ...body.body import Body
from ...body.puppet import Puppet
from ...body.skeleton import Pose
from ...body.tracks import Tracks
from ...geometry.rotations import norm
from ...geometry.world import World
from ...locomotion.footholds import track_widths
from ...locomotion.site import Site
from ...motion.burden import bearing_sides, keep_bearing
from ...motion.easing import RATE, ease
from ...motion.footprints import Guide, Relief, Stand, Step
from ...motion.gait import Gait, step_length, usual_speed
from ...navigation import footing
from ...navigation.actor import Actor
from ...navigation.built_in import LEVEL, print_beside
from ...navigation.library import build_library
from ...navigation.variants import shortened
from ...progress import Progress, Steps, finish
from .repertoire import JOGGING, STANDING, WALKING, Clip, afforded

_PACES = (0.58, 0.82, 1.1, 1.45)  # of the usual speed
_SHUFFLE = 0.58  # the pace whose rhythm shorter steps keep
# Ahead and to the left, in ordinary steps.
_SHORT_STEPS = (
    (0, 0), (0.17, 0), (0.36, 0), (0.56, 0), (-0.2, 0), (-0.45, 0),
    (0, 0.13), (0, -0.13), (0.3, 0.13), (0.3, -0.13),
)  # fmt: skip
# Ahead and up, likewise: stairs at two paces, and a ramp. Each is also taken downwards.
_CLIMBS = (0.46, 0.26), (0.66, 0.36), (0.85, 0.18)
_JOGS, _JOGS_FROM = (0.85, 1.1, 1.4), 1.6  # shares of the built-in stride; of the usual speed
_WALKED = 7  # steps, of which two in the middle are kept
_PASSING = 0.6  # of the time from one landing to the next
_SPACING, _POSE_RATE, _FEWEST = 0.025, 30, 4  # of the poses in a step: an adult's metres, and to the second
_LIFTING = 0.2  # seconds between standing and passing
_IDLE, _IDLE_POSES = 5.0, 40


class _Stride(NamedTuple):
    """Two steps as seen from the root, the first from the left foot. Lengths are an adult's metres."""

    values: Callable[[Floats], Floats]  # Tracks' values, from 0 to 2
    seconds: float  # of one step, as is the next
    step: Floats  # (2,)
    source: int = WALKING
    target: int = WALKING
    rise: float = 0.0


def human_clips(
    body: Body,
    pose: Pose,
    fastest: float,
    climbs: bool,
    vertices: int,
    usage: Callable[[list[Clip]], Steps[Floats]],
) -> Steps[tuple[list[Clip], Pose]]:
    """Return clips for speeds up to the `fastest`, and their poses at the origin, facing +X.

    Those for slopes are made only if somebody `climbs`. `usage` tells the share of the time for which each
    of some clips would be seen.
    """
    site = Site(body, World(), pose, (), {})
    puppet, width = site.puppet, float(np.mean(track_widths(site)[:2]))
    for side in (bearing := bearing_sides(puppet)):
        puppet.keep_fingers(side)
    usual = usual_speed(puppet.leg_length)
    ordinary, strides = step_length(usual, puppet.leg_length), []
    steps = [(ordinary * np.array(each), _SHUFFLE * usual) for each in _SHORT_STEPS]
    steps += [(np.array([step_length(pace * usual, puppet.leg_length), 0]), pace * usual) for pace in _PACES]
    for step, speed in steps:
        yield Progress("Making clips", 0.0)
        strides.append(_walk(site, step, speed, width))
    standing = site.carriage.standing(_stand(np.zeros(3), width)).values[0]
    strides += [_lifting(standing, strides[1], up) for up in (True, False)]
    for ahead, rise in ordinary * np.array(_CLIMBS) if climbs else ():
        yield Progress("Making clips", 0.0)
        strides += [_walk(site, np.array([ahead, 0]), usual, width, way * rise) for way in (1, -1)]
    if fastest > _JOGS_FROM * usual * body.scale:
        yield Progress("Making clips", 0.0)
        jogs, walk = _jogs(site, standing, fastest / body.scale), strides[len(steps) - 1]
        strides += [*jogs, _changing(walk, jogs[0], True), _changing(walk, jogs[0], False)]

    clips = [Clip(0, 1, _IDLE, begins=(lean := _leans(puppet, standing[None])[0]), ends=lean)]
    for each in strides:
        # Small bodies step faster, as pendulums do.
        seconds, step = each.seconds * body.scale**0.5, (body.scale * each.step).tolist()
        leans = _leans(puppet, each.values(np.array([0, 1 - 1e-6])))
        clip = Clip(
            2 * len(clips) - 1, 1, seconds, step[0], step[1], each.source, each.target, leans[0], leans[1]
        )
        clips.append(clip._replace(rise=body.scale * each.rise))
    wanted = [2 * max(float(norm(each.step)) / _SPACING, each.seconds * _POSE_RATE) for each in strides]
    shares = yield from usage(clips)
    idle, *counts = afforded(np.array([_IDLE_POSES, *wanted]), vertices, shares).tolist()
    clips[0], rows = clips[0]._replace(poses=idle), [_idling(standing, idle)]
    for number, (stride, both) in enumerate(zip(strides, counts, strict=True), 1):
        count = max(both // 2, _FEWEST)
        clips[number] = clips[number]._replace(first=sum(map(len, rows)), poses=count)
        rows.append(stride.values((np.arange(2 * count) + 0.5) / count))
    tracks = Tracks(np.vstack(rows), 4)
    keep_bearing(puppet, tracks, bearing)
    return clips, puppet.poses(tracks)


def _leans(puppet: Puppet, values: Floats) -> list[float]:
    return list(puppet.scale * puppet.roots(Tracks(values, 4).trunk)[2:, :, 0].mean(0))


def _stand(place: Floats, width: float) -> Stand:
    return Stand(tuple(print_beside(side, place, 0.0, width) for side in range(2)), 0.0)


def _from_root(tracks: Tracks, roots: Floats) -> Floats:
    """Return the values as seen from (N, 2) or (N, 3) roots."""
    return footing.unplaced(tracks, np.pad(roots, ((0, 0), (0, 4 - roots.shape[1])))).values


def _walk(site: Site, step: Floats, speed: float, width: float, rise: float = 0.0) -> _Stride:
    stations, relief = np.arange(_WALKED + 1.0), LEVEL
    places, steps = np.outer(stations, [*step, rise]), []
    for number, row in enumerate([*range(1, _WALKED + 1), _WALKED]):
        if rise:
            under = places[max(number - 1, 0) : row + 1]
            relief = Relief(
                under[0], np.array([[0, 1 / step[0]], [0, 0], [0, 0]]), np.tile(under[:, 2], (2, 1))
            )
        steps.append(Step(number % 2, print_beside(number % 2, places[row], 0.0, width), row, relief))
    gait, start = Gait(site.carriage, speed), _stand(places[0], width)
    guide = Guide(stations, places, 0 * stations, 0 * stations, 0 * stations)
    tracks = gait.walk(start, steps, guide, _stand(places[-1], width))
    if rise:  # a head that watches its step would jerk where such steps begin
        tracks.trunk[:, tr.NOD] = -(tracks.trunk[:, tr.PITCH] + tracks.trunk[:, tr.BEND])
    landings = [seconds for seconds, _ in gait.passing(start, steps, guide)[1:]]
    beat = 0.5 * (landings[4] - landings[2])
    # The third step puts the left foot on the third station.
    shares = (np.arange(len(tracks)) / RATE - landings[2]) / beat - _PASSING
    values = CubicSpline(shares, _from_root(tracks, np.outer(shares + 3, places[1])))
    return _Stride(values, beat, step, rise=rise)


def _jogs(site: Site, standing: Floats, fastest: float) -> list[_Stride]:
    library, strides = finish(build_library(())), list[_Stride]()
    jog, actor = library.behaviours["jog"], Actor(site, library)
    for share in _JOGS:
        name = f"jog {share}"
        library.cycles[name] = shortened(jog.reel, share)
        library.behaviours[name] = jog._replace(source=name, target=name, reel=library.cycles[name])
        tracks, path, *_ = actor.stock(name)
        shares, step = np.linspace(0, 2, len(tracks)), np.array([0.5 * path[-1, 0], 0])
        ahead, aside = tracks.limb(0)[0, :2] - Tracks(standing[None], 4).limb(0)[0, :2]
        roots = np.outer(shares, step) + np.array([ahead, 0])
        for side, outward in enumerate((1, -1)):
            tracks.limb(side)[:, 1] -= outward * aside
        seconds = 0.5 * (len(tracks) - 1) / RATE * actor.slowness
        strides.append(
            _Stride(CubicSpline(shares, _from_root(tracks, roots)), seconds, step, JOGGING, JOGGING)
        )
        if step[0] / seconds > fastest:
            break
    return strides


def _lifting(standing: Floats, walk: _Stride, up: bool) -> _Stride:
    """Shift the weight onto either foot and lift the other, or undo that."""

    def values(shares: Floats) -> Floats:
        weights = ease(shares % 1 if up else 1 - shares % 1)[:, None]
        return standing + weights * (walk.values(shares // 1) - standing)

    return _Stride(values, _LIFTING, np.zeros(2), *((STANDING, WALKING) if up else (WALKING, STANDING)))


def _changing(walk: _Stride, jog: _Stride, up: bool) -> _Stride:
    """Jog a step that begins in a walk's pose, or one that ends in it."""

    def values(shares: Floats) -> Floats:
        joints, away = (shares // 1, shares % 1) if up else (shares // 1 + 1, 1 - shares % 1)
        return jog.values(shares) + ease(away, 0.9, 0)[:, None] * (walk.values(joints) - jog.values(joints))

    seconds = 0.5 * (jog.seconds + float(jog.step[0] / walk.step[0]) * walk.seconds)
    return _Stride(values, seconds, jog.step, *((WALKING, JOGGING) if up else (JOGGING, WALKING)))


def _idling(standing: Floats, count: int) -> Floats:
    """Breathe, sway and look about a little. It begins and ends in standing."""
    tracks, turn = Tracks(np.tile(standing, (count, 1)), 4), 2 * np.pi * np.arange(count) / count
    trunk, sway = tracks.trunk, np.sin(turn)
    trunk[:, 1] += 0.012 * sway
    trunk[:, tr.HEIGHT] -= 0.002 * sway**2
    trunk[:, tr.ROLL] += 0.012 * sway
    trunk[:, tr.LEAN] -= 0.02 * sway
    trunk[:, tr.BEND] += 0.008 * np.sin(2 * turn)
    trunk[:, tr.LOOK] += 0.09 * np.sin(turn) ** 3
    return tracks.values
