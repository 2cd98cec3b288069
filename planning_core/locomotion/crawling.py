"""Get down on hands and knees, crawl along a Lane, and get up again."""

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.rotations import LEFT, UP, about, facing, inner, norm, swing_between, wrapped, yaw_of
from ..motion.easing import blurred, clock, ease, keyed
from ..motion.footfalls import beat_out
from ..motion.footprints import Footprint, Stand
from ..motion.grips import Grip, Move, foot_grip, play_moves
from .footholds import find_stand, track_widths
from .guides import crouches_at
from .handholds import Palm
from .lanes import Lane
from .passages import Piece, StuckError
from .site import Site

_ON_THE_TOES = np.radians(84.0)
_PHASES = np.array([0.75, 0.25, 0.0, 0.5])  # left hand, right knee, right hand, left knee
_PERIOD, _DUTY, _STRIDE = 1.15, 0.66, 0.56  # the stride is in leg lengths
_SQUATTING, _KNEELING, _DOWN = 0.7, 1.25, 1.5  # seconds from standing
_PRESS = 0.001
_SITTING_BACK = 0.12  # where a crawl begins and ends, which also makes it need less room


class Crawl:
    """Distances are along one Lane. Those of the body are where its hips are."""

    def __init__(self, site: Site, lane: Lane) -> None:
        self.site, self.lane, puppet = site, lane, site.puppet
        leg, arm = puppet.legs[0], puppet.arms[0]
        self._thigh, self._shin = float(norm(leg.bones.upper)), float(norm(leg.bones.lower))
        self._back = float(norm(arm.root[[0, 2]]))
        self._ankle = leg.foot.roll(_ON_THE_TOES)[0]
        self._knee_height = 0.06
        for _ in range(2):
            self._knee_height -= self._lowest_knee_skin() + _PRESS
        self._to_knee = self._knee_ahead()
        self._palms = Palm(site, 0), Palm(site, 1)

    def _knee_ahead(self) -> float:
        """Return how far a knee on the ground is ahead of its footprint."""
        drop = min(abs(self._ankle[2] - self._knee_height), 0.9 * self._shin)
        return float(self._ankle[0] + np.sqrt(self._shin**2 - drop**2))

    def _lowest_knee_skin(self) -> float:
        puppet, body = self.site.puppet, self.site.puppet.body
        trial, leg = puppet.blank(3), puppet.legs[0]
        swings = np.array([-0.45, 0.0, 0.55])
        trial.trunk[:, tr.PITCH] = 1.3
        trial.trunk[:, tr.PLACE] = [self._knee_ahead(), 0, self._knee_height] + self._thigh * about(
            LEFT, -swings
        )[..., 2]
        for index, limb in enumerate(puppet.limbs):
            trial.limb(index)[:, tr.PLACE] = [self._ankle[0], limb.root[1], self._ankle[2]]
            trial.limb(index)[:, tr.TIP], trial.limb(index)[:, tr.REST] = _ON_THE_TOES, -0.4 * UP
        own = body.points_on(leg.upper, leg.lower)
        points = body.skin.posed(body.skeleton, puppet.poses(trial), own).reshape(-1, 3) / puppet.scale
        return float(
            points[points[:, 0] > self._ankle[0] + 0.3 * self._shin, 2].min(initial=self._knee_height - 0.02)
        )

    @property
    def length(self) -> float:
        """From the footprints to the top of the head."""
        return (
            self._to_knee
            + float(self.site.carriage.heights[0])
            - self.site.carriage.hip_height
            - _SITTING_BACK
        )

    def stand_at(self, distance: float) -> Stand | None:
        """Return a stand from which to get down, or to which to get up, if there is room for one."""
        place, knee = self.lane.at(np.array([distance, distance + self._to_knee]))
        column = self.site.build.ducked
        # The hands need ground, and the head room, a body's length ahead.
        ahead = self.lane.at(distance + self.length * np.array([0.7, 0.95]))
        has_ground = self.site.bears(self.site.scenery.ground(ahead, 0.22, 0.3)).all()
        has_room = has_ground and self.site.scenery.clear(ahead[0] + 0.45 * UP, ahead[1] + 0.45 * UP, 0.13)
        if not (has_room and column and column.fits(self.site.scenery, place)):
            return None
        crouch = float(crouches_at(self.site, place[None])[0])
        return find_stand(self.site, place, float(yaw_of(knee - place)), 0.04, crouch, most_cost=1.0)

    def _ground(self, distances: Floats, aside: float) -> tuple[Floats, Floats]:
        spots = self.lane.at(distances) + aside * facing(self.lane.heading_at(distances) + np.pi / 2)
        return self._beneath(spots)

    def _beneath(self, spots: Floats) -> tuple[Floats, Floats]:
        hits = self.site.scenery.ground(spots, 0.22, 0.3)
        if not (bears := self.site.bears(hits)).all():
            raise StuckError(spots[bears.argmin()], "no ground for a hand or a knee")
        return hits.points, hits.normals

    def _kneeling(self, leg: int, footprint: Footprint, towards: Floats) -> Grip:
        grip = foot_grip(self.site.puppet.legs[leg].foot, footprint, 0.035 * UP, _ON_THE_TOES)
        ground = self._beneath(
            grip.place + np.outer([0.85, 1.0], self._shin * towards) - self._ankle[2] * UP
        )[0]
        drop = np.clip(
            ground[:, 2].max() + self._knee_height - grip.place[2], -0.9 * self._shin, 0.9 * self._shin
        )
        grip.channels[tr.KNEE] = grip.place + np.sqrt(self._shin**2 - drop**2) * towards + drop * UP
        grip.channels[tr.KNEEL] = 1.0
        return grip

    def _leg_grips(self, leg: int, knees: Floats, stands: tuple[Stand, Stand]) -> list[Grip]:
        aside, foot = (1 - 2 * leg) * track_widths(self.site)[0], self.site.puppet.legs[leg].foot
        toes, normals = self._ground(knees - self._to_knee + foot.toe, aside)
        yaws = self.lane.heading_at(knees - 0.5 * self._to_knee)
        grips = []
        for toe, normal, yaw in zip(toes, normals, yaws, strict=True):
            slope, towards = swing_between(UP, normal @ about(UP, yaw)), facing(yaw)
            place = toe - foot.toe * (towards - (towards @ normal / normal[2]) * UP)
            grips.append(self._kneeling(leg, Footprint(place, float(yaw), slope), towards))
        first, last = (self._kneeling(leg, stand.prints[leg], facing(stand.heading)) for stand in stands)
        return [first, *grips[1:-1], last]

    def _hand_grips(self, side: int, hips: Floats) -> list[Grip]:
        distances, outward = hips + self._back + 0.07, 1 - 2 * side
        distances[[0, -1]] -= _SITTING_BACK
        points, normals = self._ground(distances, outward * 0.92 * abs(self.site.puppet.arms[side].root[1]))
        yaws = self.lane.heading_at(distances - 0.1) + 0.12 * outward
        return [
            self._palms[side].on_ground(*each, 0.05 * UP)
            for each in zip(points, normals, yaws.tolist(), strict=True)
        ]

    def perform(self, first: float, last: float, start: Stand, end: Stand) -> Piece:
        """Crawl between two stands, at these distances.

        Raises:
            StuckError: A hand or a knee finds no ground.
        """
        puppet = self.site.puppet
        start, end = (
            stand.turned_to(float(self.lane.heading_at(at))) for stand, at in ((start, first), (end, last))
        )
        rhythm = beat_out(last - first, _STRIDE * puppet.leg_length, _PERIOD, _PHASES, _DUTY, 0.05)
        times, hips = rhythm.times, first + self._to_knee + rhythm.progress
        hips -= _SITTING_BACK * (ease(times, 1.0, 0) + ease(times, times[-1] - 1.0, times[-1])).clip(0, 1)
        tracks = self.site.carriage.standing(start).repeated(len(times))
        for limb, footfalls in enumerate(rhythm.footfalls):
            stations = first + self._to_knee + np.array([0, *(each.station for each in footfalls)])
            grips = (
                self._leg_grips(limb, stations, (start, end))
                if limb < 2
                else self._hand_grips(limb - 2, stations)
            )
            moves = [
                Move(each.lift, each.land, grip) for each, grip in zip(footfalls, grips[1:], strict=True)
            ]
            play_moves(puppet, tracks, times, limb, grips[0], moves, direct=True)
            tracks.limb(limb)[:, tr.SWIVEL] = 0.3 * (limb > 1)
            if limb > 1:  # a lifted hand droops from its wrist
                droop = 0.3 * tracks.limb(limb)[:, tr.FREE]
                tracks.limb(limb)[:, tr.TIP] += droop
                tracks.limb(limb)[:, tr.HEIGHT] += droop * self._palms[0].length * 0.6
        self._carry(tracks, hips)
        parts = [self._get_down(start, tracks[:1])[:-1], tracks, self._get_down(end, tracks[-1:])[-2::-1]]
        whole = Tracks(np.vstack([part.values for part in parts]), tracks.limb_count)
        self.site.carriage.settle(whole, start, end)
        return Piece("crawl", whole, start, end)

    def _carry(self, tracks: Tracks, hips: Floats) -> None:
        """Rest the hips on the thighs and the shoulders on the arms, as high as the ceiling allows."""
        puppet, trunk, limbs = self.site.puppet, tracks.trunk, [tracks.limb(limb) for limb in range(4)]
        rear, front = self.lane.at(hips), self.lane.at(hips + self._back)
        heading = self.lane.heading_at(hips)
        heading = heading + wrapped(yaw_of(front - rear) - heading)
        knees, forward = [limb[:, tr.KNEE] for limb in limbs[:2]], facing(heading)
        weight = blurred(limbs[1][:, tr.FREE] - limbs[0][:, tr.FREE], 0.12)
        trunk[:, tr.PLACE] = rear + 0.02 * weight[:, None] * facing(heading + np.pi / 2)
        width = 2 * abs(puppet.legs[0].root[1])
        split = inner(knees[0] - knees[1], forward)
        heights = []
        for leg, knee in zip(puppet.legs, knees, strict=True):
            hip = trunk[:, tr.PLACE] + leg.outward * (0.5 * width * facing(heading + np.pi / 2))
            heights.append(
                knee[:, 2] + np.sqrt(np.maximum(self._thigh**2 - norm((hip - knee)[:, :2]) ** 2, 0.01))
            )
        trunk[:, tr.HEIGHT] = 0.5 * (heights[0] + heights[1])

        ceiling = self.site.scenery.cast(
            *(
                self.lane.at(hips[:, None] + np.linspace(0, 2.2, 12) * self._back) + rise * UP
                for rise in (0.3, 1.5)
            )
        )
        lowest = blurred(ceiling.points[..., 2].min(1), 0.3)
        wrists = blurred(np.minimum(limbs[2][:, tr.HEIGHT], limbs[3][:, tr.HEIGHT]), 0.2)
        shoulders = np.minimum(wrists + 0.92 * puppet.arms[0].bones.length, lowest - 0.19)
        bow = np.arccos(np.clip((shoulders - blurred(trunk[:, tr.HEIGHT], 0.2)) / self._back, -0.6, 0.6))
        trunk[:, tr.BEND] = 0.22
        trunk[:, tr.PITCH] = bow - 0.12 - np.arctan2(puppet.arms[0].root[0], puppet.arms[0].root[2])
        # The spine is level, so its twist keeps the shoulders even, and its lean turns them.
        tilt = np.arcsin(np.clip((heights[0] - heights[1]) / width, -0.5, 0.5))
        wag = -0.25 * split
        trunk[:, tr.YAW], trunk[:, tr.ROLL] = heading + wag, tilt
        trunk[:, tr.LEAN], trunk[:, tr.TWIST] = (
            1.8 * wag - 0.6 * (self.lane.heading_at(hips + self._back) - heading),
            -tilt,
        )
        trunk[:, tr.NOD] = -np.clip(5 * (lowest - shoulders - 0.16), 0.1, 0.8)

    def _get_down(self, stand: Stand, down: Tracks) -> Tracks:
        """Squat, and tip forwards onto hands and knees, ending in the one sample `down`."""
        puppet, times, carriage = self.site.puppet, clock(_DOWN), self.site.carriage
        standing = carriage.standing(stand)
        tracks, forward = standing.repeated(len(times)), facing(stand.heading)
        pitches = keyed(times, [(0.2, 0.0), (_SQUATTING, 0.62), (_KNEELING, _ON_THE_TOES)])
        level = np.arccos(
            np.mean([(down.limb(leg)[0, tr.KNEE] - down.limb(leg)[0, tr.PLACE])[2] for leg in range(2)])
            / self._shin
        )
        shins = keyed(times, [(0.0, 0.07), (_SQUATTING, 0.92), (_KNEELING, level)])
        thighs = keyed(times, [(0.0, 0.07), (_SQUATTING, 1.15), (_KNEELING, 0.5), (_DOWN, 0.28)])
        for index, leg in enumerate(puppet.legs):
            channels = tracks.limb(index)
            stand.prints[index].plant(channels, leg.foot, pitches)
            channels[:, tr.KNEE], channels[:, tr.KNEEL] = (
                down.limb(index)[0, tr.KNEE],
                ease(times, _KNEELING - 0.2, _KNEELING + 0.1),
            )
            channels[:, tr.KNEE] += self._shin * (
                np.outer(np.sin(shins) - np.sin(level), forward) + np.outer(np.cos(shins) - np.cos(level), UP)
            )
            channels[:, tr.KNEE] += channels[:, tr.PLACE] - channels[-1, tr.PLACE]
            channels[:, tr.SWIVEL] *= ease(times, _KNEELING, 0)
        bow = keyed(times, [(0.0, 0.0), (_SQUATTING, 0.55), (_KNEELING, 0.98), (_DOWN, 1.0)])
        tracks.trunk[:] += np.outer(bow, down.trunk[0] - standing.trunk[0])
        hips = 0.5 * (tracks.limb(0)[:, tr.KNEE] + tracks.limb(1)[:, tr.KNEE])
        hips += self._thigh * (np.outer(np.cos(thighs), UP) - np.outer(np.sin(thighs), forward))
        hips += np.outer(ease(times, _SQUATTING, 0), standing.trunk[0, tr.PLACE] - hips[0])
        tracks.trunk[:, tr.PLACE] = hips + np.outer(
            ease(times, _SQUATTING, _DOWN), down.trunk[0, tr.PLACE] - hips[-1]
        )
        carriage.hang_arms(tracks, np.zeros((2, len(times))))
        for side in range(2):
            held = down.limb(2 + side)[0]
            play_moves(
                puppet,
                tracks,
                times,
                2 + side,
                None,
                [Move(0.3, _KNEELING + 0.08 * side, Grip(held, 0.08 * UP - 0.08 * forward))],
            )
            channels = tracks.limb(2 + side)
            channels[:, tr.SWIVEL] += channels[:, tr.HELD] * (held[tr.SWIVEL] - channels[:, tr.SWIVEL])
        return tracks
