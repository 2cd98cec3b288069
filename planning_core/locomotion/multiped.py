"""Walk a creature along a Lane, on however many legs it has."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats, Ints, Mask
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.tracks import Tracks
from ..geometry.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    basis,
    from_vectors,
    norm,
    swing_between,
    to_vectors,
    wrapped,
    yaw_of,
)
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
_PERIOD, _LEAST_KNEE, _LIFT = 1.0, np.radians(24.0), 0.045
_HOPS = 5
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
        self._banks = (
            1.0 if self._sprawls.any() else 0.4
        )  # how far the trunk leans with a slope across its way
        self.duty = 0.62 if len(legs) > 4 else 0.68
        self.stride = (
            2 * float(shifts[fits].max(initial=0.1)) / self.duty * (0.7 if self._sprawls.any() else 1)
        )
        self.usual_speed = self.stride / _PERIOD

    def phases(self, trots: bool = False) -> Floats:
        """Four legs go in lateral sequence, or trot in diagonal pairs.

        More go in two alternating sets, with a wave running forwards.
        """
        sides = np.array([leg.side for leg in self.puppet.legs])
        ranks = np.array([(sides[:index] == side).sum() for index, side in enumerate(sides)])
        return (0.5 * sides + (0.56 if len(sides) != 4 else 0.5 if trots else 0.25) * ranks) % 1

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
        places[:, 2] = gaussian_filter1d(places[:, 2], 3, mode="nearest")
        moves = np.diff(places, axis=0) * [1, 1, 1.6]  # steps are shorter on a slope
        stations = np.r_[0, np.cumsum(norm(moves) + 1.1 * radius * np.abs(np.diff(headings)) + 1e-9)]
        stride = self.stride * min(speed / self.usual_speed, 1.1) ** 0.5
        rhythm = beat_out(float(stations[-1]), stride, stride / speed, self.phases(), self.duty, LEAD)
        body = Guide(stations, places, headings, 0 * stations, 0 * stations).at(rhythm.progress)
        body = replace(body, places=blurred(body.places, 0.1), headings=blurred(body.headings, 0.15))
        tracks, times = self.puppet.blank(len(rhythm.times)), rhythm.times
        moving = ease(times, 0, 2 * LEAD) * ease(times, times[-1], times[-1] - 2 * LEAD)
        planes = self.carry(site, tracks, body, (times - LEAD) * speed / stride, moving)
        last = []
        for leg, footfalls in enumerate(rhythm.footfalls):
            rows = np.searchsorted(rhythm.progress, [0, *(each.station for each in footfalls)]).clip(
                0, len(times) - 1
            )
            prints, found = self.footprints(site, leg, body.places[rows], body.headings[rows], planes[rows])
            if not found.all():
                raise StuckError(body.places[rows[found.argmin()]], "no foothold within a step")
            # A foot stays where it starts, unless the lie of the ground makes that awkward.
            if norm(start.prints[leg].place - prints[0].place) < 0.3 - 0.3 * np.hypot(*planes[0, :2]):
                prints[0] = start.prints[leg]
            last.append(self.move_leg(site, tracks, leg, prints, rows, footfalls))
        self.keep_in_reach(tracks, 0.14)
        return Piece("walk", tracks, start, Stand(tuple(last), float(headings[-1])))

    def keep_in_reach(self, tracks: Tracks, seconds: float) -> None:
        """Lower the trunk, in about so many seconds, wherever a leg would be too straight."""
        if not self._sprawls.any():  # a sprawled leg does not get longer as the body sinks
            heights = tracks.trunk[:, tr.HEIGHT]
            highest = self.puppet.highest_trunk(tracks, _LEAST_KNEE).min(0)
            heights[:] = beneath(highest.clip(heights - 0.2 * self.height, heights), seconds)

    def _leaning(self, leg: int, footprint: Footprint, hip: Floats) -> Footprint:
        """Tip the last segment of a pointed leg over its point, until the rest of the leg is at ease."""
        member = self.puppet.legs[leg]
        usual, last = member.bones.upper + member.bones.lower, member.foot.ankle
        line = (hip - footprint.place) @ about(UP, footprint.yaw)
        span = np.clip(
            norm(usual) * norm(line) / norm(last - usual),
            0.55 * member.bones.length,
            0.84 * member.bones.length,
        )
        opening = np.arccos(
            np.clip((norm(last) ** 2 + norm(line) ** 2 - span**2) / (2 * norm(last) * norm(line)), -1, 0.97)
        )
        # The plane of the leg stays upright, and the segment stands on the upper side of the line.
        wanted = basis(line, UP) @ [np.cos(opening), np.sin(opening), 0]
        turn = about(UP, wrapped(yaw_of(line) - yaw_of(last - usual)))
        turn, normal = (
            from_vectors(swing_between(turn @ last, wanted)) @ turn,
            from_vectors(footprint.slope)[:, 2],
        )
        sunk = -(member.foot.skin @ (normal @ turn)).min()
        return Footprint(footprint.place + sunk / normal[2] * UP, footprint.yaw, to_vectors(turn))

    def _follow_ground(self, site: Site, places: Floats, offsets: Floats) -> Floats:
        """Go by level offsets in short hops, so that the ground is not lost on a slope."""
        for _ in range(_HOPS):
            hits = site.scenery.ground(places + offsets / _HOPS, *2 * [2 * site.build.step_height])
            places = np.where(hits.found[..., None], hits.points, places + offsets / _HOPS)
        return places

    def _planes(self, site: Site, body: Guide) -> Floats:
        """Return (N, 3): how the ground under the feet rises forwards and to the left, and its height."""
        spots = 0.85 * self.soles * [1, 1, 0]
        spots = np.vstack([spots, spots * [1, 0, 0] + 0.25 * np.outer(np.sign(spots[:, 1]), LEFT)])
        heights = self._follow_ground(
            site, body.places[:, None], apply(about(UP, body.headings)[:, None], spots)
        )[..., 2]
        return blurred(np.linalg.lstsq(spots + UP, heights.T, rcond=None)[0].T, 0.2)

    def footprints(
        self, site: Site, leg: int, places: Floats, headings: Floats, planes: Floats
    ) -> tuple[list[Footprint], Mask]:
        """Return one leg's print for each place of the body, and which of them have a foothold."""
        foreshortened = self.soles[leg, :2] / np.hypot(1, planes[:, :2] * [1, self._banks])
        spots = self._follow_ground(
            site, places, apply(about(UP, headings), np.pad(foreshortened, ((0, 0), (0, 1))))
        )
        trials = (spots[:, None] + _AROUND).reshape(-1, 3)
        above = np.repeat(0.5 * (places + spots) + (self.height + 0.3) * UP, len(_AROUND), axis=0)
        soles = fit_soles(site, self.puppet.legs[leg].foot, trials, np.repeat(headings, len(_AROUND)), above)
        costs = soles.costs.reshape(len(spots), -1) + 8 * norm(_AROUND)
        prints = [soles.footprint(row * len(_AROUND) + best) for row, best in enumerate(costs.argmin(1))]
        return prints, np.isfinite(costs.min(1))

    def move_leg(
        self,
        site: Site,
        tracks: Tracks,
        leg: int,
        prints: list[Footprint],
        middles: Ints,
        footfalls: list[Footfall],
    ) -> Footprint:
        """Step from print to print, and return the last. The body is over them in the `middles`."""
        if self._sprawls[leg]:
            hips = self.puppet.roots(tracks.trunk[middles])[leg]
            prints = [self._leaning(leg, each, hip) for each, hip in zip(prints, hips, strict=True)]
        times = np.arange(len(tracks)) / RATE
        foot, channels, keys = self.puppet.legs[leg].foot, tracks.limb(leg), [(0.0, 0.0)]
        # An upright leg rolls off its toes, and folds its paw back on the way.
        most = 0.0 if self._sprawls[leg] else 0.85 if foot.ankle[2] < 0.2 else 0.5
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
        return prints[-1]

    def carry(self, site: Site, tracks: Tracks, body: Guide, cycles: Floats, moving: Floats) -> Floats:
        """Lay the trunk along the ground, and bend it into turns. Returns the ground's (N, 3) planes.

        `cycles` count its strides, and `moving` is 0 where it stands. Both are (N,).
        """
        planes, times = self._planes(site, body), np.arange(len(tracks)) / RATE
        trunk, upright, (rise, bank, level) = tracks.trunk, not self._sprawls.any(), planes.T
        trunk[:, tr.YAW], trunk[:, tr.ROLL] = body.headings, np.arctan(bank) * self._banks
        trunk[:, tr.PITCH] = -np.arctan(rise * np.cos(trunk[:, tr.ROLL]))
        tilt = (
            about(UP, body.headings)
            @ about(FORWARD, trunk[:, tr.ROLL])
            @ about(LEFT, (1 - 0.3 * upright) * trunk[:, tr.PITCH])
        )
        lift = self.height * (1 - 0.12 * upright * np.hypot(rise, bank).clip(0, 1))[:, None] * tilt[..., 2]
        trunk[:, tr.PLACE] = np.column_stack([body.places[:, :2], level]) + lift
        turning = blurred(np.gradient(body.headings) * RATE, 0.2)
        beat = moving * np.sin(2 * np.pi * cycles)
        trunk[:, tr.TWIST] = upright * (np.clip(0.15 * turning, -0.2, 0.2) - 0.05 * beat)
        trunk[:, tr.YAW] += upright * 0.025 * beat - 0.5 * trunk[:, tr.TWIST]
        trunk[:, tr.LOOK] = (
            np.clip(0.5 * np.interp(times + 0.3, times, turning) * moving, -0.5, 0.5) + 0.03 * beat
        )
        trunk[:, tr.NOD] = upright * (
            moving * (0.1 + 0.035 * np.sin(4 * np.pi * cycles)) - 0.4 * trunk[:, tr.PITCH]
        )
        trunk[:, tr.WAG] = (0.3 if upright else 0.08) * np.interp(times - 0.15, times, beat) - np.clip(
            0.3 * turning, -0.4, 0.4
        )
        trunk[:, tr.DROOP] = upright * (0.3 * moving + 0.4 * np.maximum(rise, 0))
        return planes
