"""What else can go wrong with a person's posture while it works. Lengths are an adult's metres."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.puppet_limbs import end_rotations
from ..body.self_collision import nearest_between
from ..body.tracks import Tracks
from ..geometry.rigid import scaled
from ..geometry.rotations import angle_between, norm, reject, unit
from ..motion.hull import Links, Misses, opposed_misses, single_misses
from .balance import centres_of_mass
from .person import Person
from .workers import Bulk

_CLOSER_TO_THE_PROP, _SWAY = 0.012, 0.05
_HAND, _HANDS_APART = 0.19, 0.21
_MOST_WRIST_BEND, _LEAST_ELBOW = np.radians([62.0, 24.0])
# Misses that are equally bad.
_OF_A_NEIGHBOUR, _OF_BALANCE, _OF_A_WRIST, _OF_AN_ELBOW = 0.01, 0.012, 0.02, 0.004


class Hazards:
    """The moving prop, the other workers, balance and the wrists, over N samples.

    Attributes:
        balance: (N, 2) where the body's own centre of mass belongs.
    """

    def __init__(
        self, person: Person, placements: Floats, balance: Floats, laden: Sequence[int] = ()
    ) -> None:
        """The `laden` sides bear something else."""
        self.laden = laden
        self._person, self._hull, self.balance = person, person.hull, balance
        self._placements = scaled(placements, 1 / person.scale)
        self.neighbours: list[Bulk] = []  # over time, in the World's metres

    def __call__(
        self, tracks: Tracks, links: Links, ends: Floats, room: Floats, weights: Floats, rows: Ints
    ) -> list[Misses]:
        closer = np.maximum(room - _CLOSER_TO_THE_PROP * (self._hull.radii > 0.025), 0)
        found = [
            self._hull.collisions(links, ends, closer, weights, self._person.shape, self._placements[rows])
        ]
        found += [self._crowding(ends, room, each, rows) for each in self.neighbours]
        found += [each(tracks, links, side) for each in (self._wrist, self._elbow) for side in range(2)]
        found += [self._burden(links, side) for side in self.laden if len(self.laden) == 1]
        return found if self._person.is_seated else [*found, self._imbalance(links, rows)]

    def _crowding(self, ends: Floats, room: Floats, other: Bulk, rows: Ints) -> Misses:
        theirs, radii = other.ends[rows] / self._person.scale, other.radii / self._person.scale
        reach = room.max(0)[:, None] + radii
        gaps = np.maximum(
            ends.min((0, 2))[:, None] - theirs.max((0, 2)), theirs.min((0, 2)) - ends.max((0, 2))[:, None]
        )
        own, others = np.nonzero((gaps.max(2) < reach) & (room.max(0) > 0)[:, None])
        halves = 0.5 * (
            norm(ends[0, own, 1] - ends[0, own, 0]) + norm(theirs[0, others, 1] - theirs[0, others, 0])
        )
        samples, pairs = np.nonzero(
            norm(ends.mean(2)[:, own] - theirs.mean(2)[:, others]) < reach[own, others] + halves
        )
        own, others = own[pairs], others[pairs]
        points, surface = nearest_between(ends[samples, own], theirs[samples, others])
        short = (room[samples, own] + radii[others] - norm(points - surface)) * (room[samples, own] > 0)
        hit = np.flatnonzero(short > 0)
        weights = np.full(len(hit), 1 / _OF_A_NEIGHBOUR)
        return single_misses(
            samples[hit],
            weights * short[hit],
            self._hull.links[own[hit]],
            points[hit],
            weights,
            unit(points - surface)[hit],
        )

    def _wrist(self, tracks: Tracks, links: Links, side: int) -> Misses:
        arm, channels = self._person.puppet.arms[side], tracks.limb(2 + side)
        elbow, wrist = self._hull.link_of[arm.lower], self._hull.link_of[arm.end]
        forearms, fingers = (
            links.positions[:, wrist] - links.positions[:, elbow],
            end_rotations(channels)[..., 0],
        )
        excess = (channels[:, tr.HELD] * angle_between(forearms, fingers) - _MOST_WRIST_BEND) * norm(
            arm.bones.lower
        )
        rows = np.flatnonzero(excess > 0)
        ways, weights = -unit(reject(fingers, unit(forearms)))[rows], np.full(len(rows), 1 / _OF_A_WRIST)
        return single_misses(rows, weights * excess[rows], elbow, links.positions[rows, elbow], weights, ways)

    def _elbow(self, tracks: Tracks, links: Links, side: int) -> Misses:
        """An elbow that is nearly straight jerks at the least change in its reach."""
        arm = self._person.puppet.arms[side]
        pair = self._hull.link_of[arm.upper], len(self._hull.link_of) + 2 + side
        lines = links.positions[:, pair[1]] - links.positions[:, pair[0]]
        excess = (norm(lines) - arm.bones.span(_LEAST_ELBOW)) * tracks.limb(2 + side)[:, tr.HELD] ** 4
        rows = np.flatnonzero(excess > 0)
        weights = np.full(len(rows), 1 / _OF_AN_ELBOW)
        return opposed_misses(
            rows, weights * excess[rows], pair, links.positions[rows][:, pair], weights, unit(lines[rows])
        )

    def _burden(self, links: Links, side: int) -> Misses:
        """A hand that bears something gives way to the one that works."""
        arms, lines = self._person.puppet.arms, []
        for arm, back in ((arms[side], 0.0), (arms[1 - side], 1.0)):
            elbows, wrists = (links.positions[:, self._hull.link_of[each]] for each in (arm.lower, arm.end))
            lines.append(
                np.stack([wrists + back * (elbows - wrists), wrists + _HAND * unit(wrists - elbows)], 1)
            )
        points = np.stack(nearest_between(*lines), axis=1)
        gaps = points[:, 0] - points[:, 1]
        rows = np.flatnonzero(norm(gaps) < _HANDS_APART)
        pair = self._hull.link_of[arms[side].end], self._hull.link_of[arms[1 - side].end]
        weights = np.full(len(rows), 1 / _OF_A_NEIGHBOUR)
        values = weights * (_HANDS_APART - norm(gaps[rows]))
        return opposed_misses(rows, values, pair, points[rows], weights, unit(gaps[rows]))

    def _imbalance(self, links: Links, rows: Ints) -> Misses:
        offsets = np.pad(self.balance[rows] - centres_of_mass(self._hull, links)[:, :2], ((0, 0), (0, 1)))
        wrong = np.flatnonzero(norm(offsets) > _SWAY)
        pair = self._hull.link_of[self._person.puppet.pelvis], self._hull.link_of[self._person.puppet.chest]
        values, weights = (
            (norm(offsets[wrong]) - _SWAY) / _OF_BALANCE,
            np.full(len(wrong), 0.45 / _OF_BALANCE),
        )
        misses = opposed_misses(
            wrong, values, pair, links.positions[wrong][:, pair], weights, unit(offsets[wrong])
        )
        misses.pulls[:, 1] *= -1  # hips and chest go the same way
        return misses
