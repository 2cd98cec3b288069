"""Walk a creature along a Lane, on however many legs it has."""

from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.tracks import Tracks
from ..geometry.rotations import FORWARD, UP, about, apply, norm
from ..motion.easing import RATE, beneath, blurred, ease, keyed
from ..motion.foot_swing import fly
from ..motion.footfalls import Footfall, beat_out
from ..motion.footprints import Footprint, Guide, Stand
from .footholds import fit_soles, measure_relief
from .guides import headings_along, padded
from .lanes import Lane
from .passages import Piece, StuckError
from .site import Site

LEAD = 0.35  # seconds before the first foot lifts
_PERIOD, _LEAST_KNEE, _LIFT = 0.9, np.radians(14.0), 0.055
_SPRAWLED = 0.45  # a foot this far from under its hip, in leg lengths, belongs to no upright leg
_AROUND = np.vstack(
    [[0, 0, 0], *(radius * about(UP, np.arange(8) * np.pi / 4)[..., 0] for radius in (0.05, 0.1, 0.17))]
)


class Multiped:
    """A creature's gait, from its proportions. Lengths are an adult's metres.

    Attributes:
        soles: (legs, 3) where the feet stand at ease, from the hips.
    """

    def __init__(self, puppet: Puppet) -> None:
        self.puppet, legs = puppet, puppet.legs
        roots = np.array([leg.root for leg in legs])
        ankles = roots + [leg.bones.upper + leg.bones.lower for leg in legs]
        self.soles = ankles - [leg.foot.ankle for leg in legs]
        self._sprawls = norm((self.soles - roots)[:, :2]) > _SPRAWLED * puppet.leg_length
        self.soles[:, :2] -= 0.08 * self._sprawls[:, None] * (self.soles - roots)[:, :2]
        # A belly that drags at rest is lifted for walking.
        skin, body = puppet.body.skin, puppet.body
        trunk = np.isin(
            body.carriers[skin.owners],
            [joint for joint, part in body.parts.items() if part.kind in ("pelvis", "torso")],
        )
        belly = float(skin.points[trunk, 2].min(initial=np.inf) - skin.points[:, 2].min()) / puppet.scale
        self.height = -self.soles[:, 2].mean() * 0.96 + max(0.11 - belly, 0)
        shifts = np.linspace(0.05, 0.3, 26)
        lines = self.soles * [1, 1, 0] + [leg.foot.ankle for leg in legs] - roots - self.height * UP
        spans = norm(lines + np.multiply.outer(np.outer(shifts, [-1, 1]), FORWARD)[:, :, None])
        fits = (spans < [1.02 * leg.bones.length for leg in legs]).all((1, 2))
        self.duty = 0.62 if len(legs) > 4 else 0.68
        self.stride = (
            2 * float(shifts[fits].max(initial=0.1)) / self.duty * (0.7 if self._sprawls.any() else 1)
        )
        self.usual_speed = self.stride / _PERIOD

    def _phases(self) -> Floats:
        """Four legs go in lateral sequence; more go in two alternating sets, with a wave running forwards."""
        sides = np.array([leg.side for leg in self.puppet.legs])
        ranks = np.array([(sides[:index] == side).sum() for index, side in enumerate(sides)])
        return (0.5 * sides + (0.25 if len(sides) == 4 else 0.56) * ranks) % 1

    def standing(self, place: Floats, heading: float) -> Tracks:
        tracks = self.puppet.blank(1)
        tracks.trunk[0, tr.PLACE], tracks.trunk[0, tr.YAW] = place + self.height * UP, heading
        for index, leg in enumerate(self.puppet.legs):
            sole = place + about(UP, heading) @ self.soles[index] * [1, 1, 0]
            Footprint(sole, heading, np.zeros(3)).plant(tracks.limb(index), leg.foot, np.zeros(1))
        return tracks

    def walk(self, site: Site, lane: Lane, start: Stand, heading: float | None, speed: float) -> Piece:
        """Walk from a stand to the lane's end.

        Raises:
            StuckError: A foot finds no ground.
        """
        radius = float(norm(self.soles[:, :2]).max())
        usual = np.mean(
            [lane.heading_at(lane.distances + shift * radius) for shift in (-0.6, 0, 0.6)], axis=0
        )
        headings, places = (
            headings_along(lane, usual, start.heading, heading, 2.5 * radius),
            padded(lane.places),
        )
        stations = np.r_[
            0,
            np.cumsum(norm(np.diff(places[:, :2], axis=0)) + 1.1 * radius * np.abs(np.diff(headings)) + 1e-9),
        ]
        guide = Guide(stations, places, headings, 0 * stations, 0 * stations)
        stride = self.stride * min(speed / self.usual_speed, 1.1) ** 0.5
        rhythm = beat_out(float(stations[-1]), stride, stride / speed, self._phases(), self.duty, LEAD)
        tracks, times = self.puppet.blank(len(rhythm.times)), rhythm.times
        prints = [
            self._footprints(site, guide, leg, start.prints[leg], falls)
            for leg, falls in enumerate(rhythm.footfalls)
        ]
        for leg, footfalls in enumerate(rhythm.footfalls):
            self._move_leg(site, tracks, times, leg, prints[leg], footfalls)
        grounds = [
            keyed(
                times,
                [
                    (time, each.place[2])
                    for fall, pair in zip(falls, pairwise(own), strict=True)
                    for time, each in zip(fall[:2], pair, strict=True)
                ],
            )
            for own, falls in zip(prints, rhythm.footfalls, strict=True)
        ]
        self._carry(
            tracks, times, guide.at(rhythm.progress), blurred(np.array(grounds).T, 0.25), stride / speed
        )
        return Piece("walk", tracks, start, Stand(tuple(own[-1] for own in prints), float(headings[-1])))

    def _footprints(
        self, site: Site, guide: Guide, leg: int, first: Footprint, footfalls: list[Footfall]
    ) -> list[Footprint]:
        body = guide.at(np.array([each.station for each in footfalls]))
        offsets = apply(about(UP, body.headings), self.soles[leg] * [1, 1, 0])
        # On a slope, the ground under a foot is not at the height of that under the middle.
        spots = body.places.copy()
        for _ in range(4):
            hits = site.scenery.ground(spots + offsets / 4, *2 * [1.5 * site.build.step_height])
            spots = np.where(hits.found[:, None], hits.points, spots + offsets / 4)
        trials = (spots[:, None] + _AROUND).reshape(-1, 3)
        hips = np.repeat(body.places + (self.height + 0.3) * UP, len(_AROUND), axis=0)
        soles = fit_soles(
            site, self.puppet.legs[leg].foot, trials, np.repeat(body.headings, len(_AROUND)), hips
        )
        costs = soles.costs.reshape(len(spots), -1) + 8 * norm(_AROUND)
        if not np.isfinite(costs.min(1)).all():
            raise StuckError(body.places[np.isfinite(costs.min(1)).argmin()], "no foothold within a step")
        return [
            first,
            *(soles.footprint(row * len(_AROUND) + best) for row, best in enumerate(costs.argmin(1))),
        ]

    def _move_leg(
        self,
        site: Site,
        tracks: Tracks,
        times: Floats,
        leg: int,
        prints: list[Footprint],
        footfalls: list[Footfall],
    ) -> None:
        foot, channels, keys = self.puppet.legs[leg].foot, tracks.limb(leg), [(0.0, 0.0)]
        # An upright leg rolls off its toes, and folds its paw back on the way.
        most = 0.0 if self._sprawls[leg] else 1.0 if foot.ankle[2] < 0.2 else 0.55
        for (lift, land, _), before, after in zip(footfalls, prints, prints[1:], strict=False):
            roll, swing = most * min(float(norm(after.place - before.place)) / self.stride, 1), land - lift
            keys += [(lift - 0.6 * swing, 0.0), (lift, 0.55 * roll), (lift + 0.35 * swing, roll), (land, 0.0)]
        pitches = keyed(times, keys)
        lifts, lands = ([round(each[column] * RATE) for each in footfalls] for column in range(2))
        for footprint, begin, end in zip(prints, [0, *lands], [*lifts, len(times)], strict=True):
            footprint.plant(channels[begin : end + 1], foot, pitches[begin : end + 1])
        for before, after, lift, land in zip(prints, prints[1:], lifts, lands, strict=False):
            relief, rows = (
                measure_relief(site, foot, before, after, site.build.step_height),
                slice(lift - 1, land + 2),
            )
            fly(channels[rows], foot, pitches[rows], relief, _LIFT)

    def _carry(self, tracks: Tracks, times: Floats, body: Guide, grounds: Floats, period: float) -> None:
        """Lay the trunk parallel to the (N, legs) ground under its feet, and bend it into turns."""
        trunk, design = tracks.trunk, np.column_stack([self.soles[:, :2], np.ones(len(self.soles))])
        rise, bank, level = np.linalg.solve(
            design.T @ design + np.diag([0.01, 0.01, 0]), design.T @ grounds.T
        )
        upright = not self._sprawls.any()
        trunk[:, tr.PLACE], trunk[:, tr.YAW] = blurred(body.places, 0.1), blurred(body.headings, 0.15)
        trunk[:, tr.PITCH], trunk[:, tr.ROLL] = -np.arctan(rise), np.arctan(bank) * (0.3 if upright else 1)
        turning = blurred(np.gradient(body.headings) * RATE, 0.2)
        moving = ease(times, 0, 2 * LEAD) * ease(times, times[-1], times[-1] - 2 * LEAD)
        beat = moving * np.sin(2 * np.pi * (times - LEAD) / period)
        trunk[:, tr.TWIST] = upright * (np.clip(0.15 * turning, -0.2, 0.2) - 0.05 * beat)
        trunk[:, tr.YAW] += upright * 0.025 * beat - 0.5 * trunk[:, tr.TWIST]
        trunk[:, tr.LOOK] = (
            np.clip(0.5 * np.interp(times + 0.3, times, turning) * moving, -0.5, 0.5) + 0.03 * beat
        )
        trunk[:, tr.NOD] = (
            upright * moving * (0.1 + 0.035 * np.sin(4 * np.pi * (times - LEAD) / period))
            - 0.4 * trunk[:, tr.PITCH]
        )
        trunk[:, tr.WAG] = (0.3 if upright else 0.08) * np.interp(times - 0.15, times, beat) - np.clip(
            0.3 * turning, -0.4, 0.4
        )
        trunk[:, tr.DROOP] = upright * 0.3 * moving
        highest = self.puppet.highest_trunk(tracks, _LEAST_KNEE).min(0)
        trunk[:, tr.HEIGHT] = beneath(np.minimum(highest, level + self.height), 0.14)
