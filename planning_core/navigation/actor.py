"""Retarget a library's behaviours to one body. Lengths are an adult's metres.

A behaviour on level ground is made once, and begins and ends exactly in its gaits' junction poses. So a route
is these Stocks end to end, and characters with one body can share them.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Mask
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.puppet_limbs import end_rotations
from ..body.tracks import Tracks
from ..geometry.rotations import FORWARD, UP, about, apply, from_vectors, norm, unit, yaw_of
from ..locomotion.footholds import track_widths
from ..locomotion.site import Site
from ..motion.burden import bearing_sides, keep_bearing
from ..motion.easing import RATE, blurred, ease
from ..motion.footprints import Stand
from ..motion.motion import runs
from . import footing
from . import reel as rl
from .built_in import LEVEL, STANDING_WIDTH, print_beside
from .cuts import contacts
from .ground import Stature
from .library import Library
from .machine import STANDARD_LEG
from .proposal import WAIT

_STRAIGHTEST_ELBOW, _MOST_BENT_ELBOW = np.radians([14.0, 125.0])
_UNCURLING, _SETTLING = 0.2 * RATE, 0.3 * RATE
_USUAL_FOOT, _HIGHEST_STEP = 0.24, 0.6  # the standard figure's, from ankle to toes, and of a sole
_LEAST_KNEE, _SPRUNG_KNEE = np.radians([10.0, 24.0])  # straighter, a knee pops: walking, and round a flight
_LEAST_PASSING = 0.018  # of a swinging sole over the ground


class Stock(NamedTuple):
    """A behaviour from the origin, facing +X."""

    tracks: Tracks
    path: Floats  # (N, 3) x, y and yaw of its root
    down: Mask  # (2, N)
    low: Floats  # (N,) how far it crouches


class Actor:
    """Attributes:
    stretch: Its lengths over the library's.
    slowness: Its times over the library's.
    """

    def __init__(self, site: Site, library: Library) -> None:
        self.library, self.puppet, self.carriage = library, site.puppet, site.carriage
        self.stretch = self.puppet.leg_length / STANDARD_LEG
        self.slowness = max(self.stretch, 0.3) ** 0.15
        self.bearing = bearing_sides(self.puppet)
        for side in self.bearing:
            self.puppet.keep_fingers(side)
        standing, _, self._least_width = track_widths(site)
        self._wider = standing - STANDING_WIDTH * self.stretch
        self.stand = Stand(tuple(print_beside(side, np.zeros(3), 0.0, standing) for side in range(2)), 0.0)
        self._junctions, self._stocks = dict[str, Tracks](), dict[tuple[str, int], Stock]()
        build, scale = site.build, self.puppet.scale
        assert build.crawling
        sizes = (
            1.0,
            self.carriage.half_width + 0.04,
            self.carriage.heights[0] + 0.04,
            self.carriage.heights[-1] + 0.08,
            build.crawling.top + build.crawling.radius + 0.02,
            0.34 * self.puppet.leg_length,
            0.4 * self.stretch,
            0.95 * self.stretch,
        )
        # Rounded, so that characters of one build share a survey.
        self.stature = Stature(*(float(f"{scale:.3g}") * round(float(each), 2) for each in sizes))
        at_ease = self.puppet.poses(self.carriage.standing(self.stand))
        laden = float(norm(self.puppet.body.skin.posed(self.puppet.body.skeleton, at_ease)[..., :2]).max())
        # Room is left for a sword or a shield, unless no way is that wide.
        self.statures = [self.stature._replace(radius=laden + 0.04 * scale)] * (
            laden > 1.2 * self.stature.radius
        )
        self.statures.append(self.stature)
        # No behaviour takes any of it farther from its root, and neither does spreading its arms.
        self.extent = max(_reach(self.puppet), 1.1 * self.puppet.leg_length)
        self.radius = max(laden + 0.1 * scale, 0.55 * scale * self.puppet.leg_length)

    def stock(self, name: str, repeats: int = 1) -> Stock:
        """Return a behaviour, or so many waits in one."""
        if (name, repeats) not in self._stocks:
            # Every character may have to stand for a while, even if the search may not wait.
            behaviour = None if name == "wait" else self.library.behaviours[name]
            gaits = (behaviour.source, behaviour.target) if behaviour else ("stand", "stand")
            reel = behaviour.reel if behaviour else self._waiting(repeats)
            stock = self.retarget(reel, gaits[0] == "stand", gaits[1] == "stand")
            for gait, row in zip(gaits, (0, -1), strict=True):
                _settle(stock, self._junction(gait), row)
            keep_bearing(self.puppet, stock.tracks, self.bearing)
            self._stocks[name, repeats] = stock
        return self._stocks[name, repeats]

    def _waiting(self, repeats: int) -> Floats:
        """Lay the idle clip's sway over standing. It plays to and fro for as long as it must."""
        idle, rows = self.library.idle, np.arange(repeats * WAIT + 1)
        sway = blurred(
            (idle - idle.mean(0))[np.abs((rows + len(idle) - 1) % (2 * len(idle) - 2) - len(idle) + 1)], 0.1
        )
        sway[:, rl.DRIVE] = rl.leg(sway, 0)[:] = rl.leg(sway, 1)[:] = 0
        return (
            self.library.cycles["stand"][0]
            + sway * (ease(rows, 0, RATE) * ease(rows[::-1], 0, RATE))[:, None]
        )

    def _junction(self, gait: str) -> Tracks:
        """Return two rows at a root at the origin: the pose, and its change in a sample."""
        if gait not in self._junctions:
            if gait == "stand":
                pose = self.carriage.standing(self.stand)
                rows = np.vstack([pose.values, 0 * pose.values])
            else:
                tracks, path, *_ = self.retarget(self.library.cycles[gait], False, False)
                first, last = tracks.values[:3], footing.unplaced(tracks[-3:], _root(path[-1])).values
                rows = 0.5 * np.array([first[0] + last[-1], first[1] - first[0] + last[-1] - last[-2]])
            self._junctions[gait] = Tracks(rows, 4)
        return self._junctions[gait]

    def retarget(self, reel: Floats, starts_standing: bool, ends_standing: bool) -> Stock:
        """Fit a reel to this body, with its feet locked to level ground."""
        puppet, path = self.puppet, rl.path_of(reel) * [self.stretch, self.stretch, 1]
        tracks, down = self.carriage.standing(self.stand).repeated(len(reel)), contacts(reel)
        self._pose_trunk(tracks.trunk, reel)
        for side in range(2):
            self._pose_leg(tracks.limb(side), rl.leg(reel, side), side, down[side])
            self._pose_arm(tracks.limb(2 + side), rl.arm(reel, side), side)
        tracks = footing.placed(tracks, _root(path))
        last = footing.placed(self.carriage.standing(self.stand), _root(path[-1]))
        for side, leg in enumerate(puppet.legs):
            channels = tracks.limb(side)
            falls = [
                each._replace(footprint=each.footprint._replace(place=each.footprint.place * [1, 1, 0]))
                for each in footing.footfalls(channels, leg.foot, down[side])
            ]
            if ends_standing:
                falls[-1] = falls[-1]._replace(
                    footprint=footing.footfalls(last.limb(side), leg.foot, down[side, -1:])[0].footprint
                )
            if starts_standing:
                falls[0] = falls[0]._replace(footprint=self.stand.prints[side])
            footing.plant(channels, leg.foot, falls)
            footing.clear_swings(channels, leg.foot, down[side], LEVEL)
        for side in range(2):
            footing.step_round(tracks, side, down[side], 2 * self._least_width)
        springs = blurred(maximum_filter1d(1.0 * (~down[0] & ~down[1]), RATE // 4, mode="wrap"), 0.05)
        footing.keep_in_reach(puppet, tracks, _LEAST_KNEE + (_SPRUNG_KNEE - _LEAST_KNEE) * springs)
        return Stock(tracks, path, down, reel[:, rl.LOW])

    def _pose_trunk(self, trunk: Floats, reel: Floats) -> None:
        trunk[:, tr.PLACE] = self.stretch * reel[:, rl.HIPS] + self.puppet.legs[0].foot.ankle[2] * UP
        pelvis = from_vectors(reel[:, rl.PELVIS])
        trunk[:, tr.YAW] = yaw_of(pelvis[..., 1]) - np.pi / 2
        tilt = about(UP, -trunk[:, tr.YAW]) @ pelvis
        trunk[:, tr.ROLL] = np.arctan2(tilt[:, 2, 1], tilt[:, 1, 1])
        trunk[:, tr.PITCH] = np.arctan2(tilt[:, 0, 2], tilt[:, 0, 0])
        trunk[:, tr.SPINE], trunk[:, tr.HEAD] = reel[:, rl.SPINE], reel[:, rl.HEAD]

    def _pose_leg(self, channels: Floats, own: Floats, side: int, down: Mask) -> None:
        leg, rows = self.puppet.legs[side], np.arange(len(own))
        # A long foot on a short leg would push the ankle up to the hip.
        nimbleness = min(_USUAL_FOOT * self.stretch / (leg.foot.toe - leg.foot.ankle[0]), 1) ** 0.8
        pitches, highest = nimbleness * own[:, rl.PITCH], _HIGHEST_STEP * nimbleness
        channels[:, tr.YAW], channels[:, tr.TIP] = own[:, rl.YAW], pitches
        channels[:, 0] = self.stretch * own[:, rl.AHEAD]
        # Captured feet pass closer than this body's might.
        aside = leg.outward * self.stretch * own[:, rl.ASIDE] + self._wider
        least = self._least_width - 0.35 * np.abs(own[:, rl.AHEAD]) * self.stretch
        channels[:, 1] = leg.outward * (aside + 0.01 * np.logaddexp(0, (least - aside) / 0.01))

        ankles, curls = leg.foot.roll(pitches)
        airborne = np.zeros(len(own))
        for first, last in runs(~down):
            swing, since, until = (
                slice(first, last + 1),
                rows[first : last + 1] - first + 1,
                last + 1 - rows[first : last + 1],
            )
            lifted = ease(since, 0, min(_UNCURLING, len(since))) if first else 1.0
            landing = ease(until, 0, min(0.5 * _UNCURLING, len(since))) if last < rows[-1] else 1.0
            airborne[swing] = lifted * landing
        channels[:, tr.CURL], channels[:, tr.FREE] = curls * (1 - airborne), airborne
        channels[~down, tr.FREE] = np.maximum(airborne[~down], 1e-6)
        lowest = leg.foot.underside(end_rotations(channels), channels[:, tr.CURL])[..., 2].min(1)
        clearance = self.stretch * highest * np.tanh(own[:, rl.CLEAR] / highest)
        clearance = np.where(
            down, 0, clearance + airborne * 0.005 * np.logaddexp(0, (_LEAST_PASSING - clearance) / 0.005)
        )
        channels[:, tr.HEIGHT] = _smoothed(
            np.where(down, ankles[:, 2], np.maximum(ankles[:, 2], -lowest)) + clearance
        )

    def _pose_arm(self, channels: Floats, own: Floats, side: int) -> None:
        arm, wrists = self.puppet.arms[side], own[:, rl.WRIST]
        # A hanging hand must clear this body's hips.
        spreads = np.arcsin(arm.outward * unit(wrists)[:, 1])
        lacking = (
            0.03 * np.logaddexp(0, (self.carriage.spread - spreads) / 0.03) * ease(-wrists[:, 2], 0.3, 0.8)
        )
        longest, lengths = arm.bones.span(_STRAIGHTEST_ELBOW), arm.bones.length * norm(wrists)
        lengths = longest - 0.003 * np.logaddexp(0, (longest - lengths) / 0.003)
        lengths = np.maximum(lengths, arm.bones.span(_MOST_BENT_ELBOW))
        channels[:, tr.REST] = apply(about(FORWARD, arm.outward * lacking), unit(wrists)) * lengths[:, None]
        channels[:, tr.SWIVEL] = own[:, rl.SWIVEL]


def _reach(puppet: Puppet) -> float:
    """Return how far from the midline an outstretched arm reaches, with what it holds."""
    body, skeleton, reaches = puppet.body, puppet.body.skeleton, []
    for arm in puppet.arms:
        own = body.skin.points[skeleton.inherit({arm.end: 1}, 0)[body.skin.owners] > 0]
        hand = norm(own - skeleton.positions[arm.end]).max(initial=0) / puppet.scale
        reaches.append(abs(arm.root[1]) + arm.bones.length + hand)
    return float(max(reaches))


def _root(path: Floats) -> Floats:
    """Give a path's x, y and yaw a height of 0."""
    return np.insert(path, 2, 0, axis=-1)


def _smoothed(values: Floats) -> Floats:
    """Take out the kinks where a foot's lowest point changes, and leave the ends."""
    rows = np.arange(len(values))
    return values + (blurred(values, 0.025) - values) * ease(rows, 0, 6) * ease(rows[::-1], 0, 6)


def _settle(stock: Stock, junction: Tracks, row: int) -> None:
    """Ease one end of a Stock into a junction's pose and speed. A planted foot is there already."""
    tracks, root, way = stock.tracks, _root(stock.path[row]), 1 if row == 0 else -1
    pose, beside = (
        footing.placed(Tracks((junction.values[0] + way * step * junction.values[1])[None], 4), root).values[
            0
        ]
        for step in (0, 1)
    )
    values, down = tracks.values[::way], stock.down[:, ::way]
    offset = pose - values[0]
    slope, rows = beside - values[1] - offset, np.arange(len(values))[:, None]
    spans = Tracks(np.full((1, len(pose)), min(_SETTLING, 0.45 * len(values))), 4)
    for side in range(2):
        spans.limb(side)[:] = 1e-9 if down[side, 0] else min(spans.values[0, 0], int(down[side].argmax()))
    values += ease(rows / spans.values, 1, 0) * (offset + rows * slope * ease(rows / spans.values, 1, 0))
