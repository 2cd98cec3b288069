"""A humanoid as a worker: which grasps it can keep from a stand, and at what discomfort."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.body import Body
from ..body.stance import read_stance
from ..body.tracks import Tracks
from ..body.vocabulary import SIDES
from ..errors import InputError
from ..geometry.rigid import all_placed, inverted, level, placed, rigid, scaled
from ..geometry.rotations import UP, inverse, norm, to_vectors, unit, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..locomotion.footholds import track_widths
from ..locomotion.marks import Mark
from ..locomotion.site import ON_FOOT, Site
from ..locomotion.stops import starting_stand, touching_at_first
from ..motion.departure import started_tracks
from ..motion.footprints import Footprint, Stand
from ..motion.hull import Hull
from ..motion.verification import check_start
from ..progress import Progress, Steps, finish
from .fingers import Fingers
from .grasps import GraspSet, finding_grasps
from .marks import GraspMark
from .postures import Postures
from .prop import Prop
from .strain import UNBEARABLE, strain
from .workers import Bulk, Character, Effector, Footing, Ratings, Station, Worker

ADULT_STRENGTH = 12.0  # kilograms an arm
_ROOM, _ROOM_FROM_PROP, _WRIST, _THIN = 0.012, 0.003, 0.06, 0.012
# An adult's metres by which a wrist may pass the body's midline, and the cost of each further metre.
_MIDLINE, _CROSSING = 0.02, 8.0
_MIRROR = np.diag([1.0, -1, 1])


class Person(Worker):
    """Attributes:
    is_seated: Then hips and legs stay as they are. Kneeling and lying count too.
    """

    body: Body

    def __init__(
        self,
        character: Character,
        number: int,
        world: World,
        prop: Prop,
        marks: Sequence[Mark],
        may_walk: bool,
    ) -> None:
        """This is for `ready`, which goes on from here."""
        super().__init__(character, number, world, prop)
        body, self.scale = self.body, self.body.scale
        if any(arm.end == arm.lower for arm in body.anatomy.arms):
            raise InputError(
                f'"{self.name}" needs hand bones to hold things. Choose them in the Character panel.'
            )
        self.site = Site(body, world, self.pose, marks, ON_FOOT)
        self.puppet, self.shape = self.site.puppet, Scenery(prop.surface, self.scale)
        self.is_seated = not read_stance(body, world, self.pose).standing
        self.can_walk = may_walk and not self.is_seated
        self.resting = check_start(body, world, self.pose) if self.is_seated else {}
        self.touching = set(self.resting) if self.is_seated else touching_at_first(self.site)
        for arm in self.puppet.arms:  # as a hand comes off something, any of its fingers may graze that
            if self.touching & (hand := {arm.end, *self.puppet.fingers[arm.side]}):
                self.touching |= hand
        self.home = self.footing(self._seat() if self.is_seated else starting_stand(self.site))
        self.hull = Hull(self.puppet, self.site.scenery, self.at_ease(self.home))

    @classmethod
    def ready(
        cls,
        character: Character,
        world: World,
        prop: Prop,
        marks: Sequence[Mark],
        grasp_marks: Sequence[GraspMark],
        number: int = 0,
        strength: float | None = None,
        may_walk: bool = True,
    ) -> Steps["Person"]:
        """Make one, with its postures and its grasps of the prop."""
        person = cls(character, number, world, prop, marks, may_walk)
        yield from person._prepare(strength, grasp_marks)
        return person

    def _prepare(self, strength: float | None, grasp_marks: Sequence[GraspMark]) -> Steps[None]:
        body, progress = self.body, Progress("Finding grasps", 0.05)
        yield progress
        model = self.home if self.is_seated else self.footing(self._square_stand())
        self.postures = Postures(self.hull, self.at_ease(model), self.frame_of(model), self.is_seated)
        self.span = self.scale * (self.puppet.arms[0].bones.length + 0.55)
        self._arm_radii = [
            np.median(np.r_[body.capsules.core_radii[body.capsules.joints == joint] / self.scale, 0.035])
            for joint in (self.puppet.arms[0].upper, self.puppet.arms[0].lower)
        ]

        yield progress
        self.fingers = [Fingers(self.puppet, body, side) for side in range(2)]
        self._fitting: dict[tuple[int, int], float] = {}
        yield progress
        sets = yield from finding_grasps(
            self.prop, [each.gripper for each in self.fingers], grasp_marks, progress
        )
        strength = ADULT_STRENGTH * self.scale**2 if strength is None else strength
        self.effectors = [
            Effector(self, side, f"{SIDES[side]} hand", sets[side], strength) for side in range(2)
        ]

    def hold_on(self, is_attached: bool) -> None:
        for effector, arm in zip(self.effectors, self.puppet.arms, strict=True):
            joints = [arm.end, *self.puppet.fingers[arm.side]]
            is_holder = self.holder is not None and self.body.carriers[self.holder] in joints
            if is_attached and self.touches(joints, is_holder):
                turn = self.puppet.started_frame(arm.end).rotations @ arm.hand_axes
                hand = rigid(turn, self.pose.positions[arm.end])
                effector.take_present(self.prop, hand, partial(self._fits, arm.side))
                self.puppet.relax_fingers(arm.side)

    def end_of(self, effector: Effector) -> int:
        return self.puppet.arms[effector.side].end

    def finds_thin(self, placement: Floats) -> bool:
        """Tell whether the prop lies so flat that its support stops the fingers as they close."""
        return bool(np.ptp(self.prop.corners @ placement[2, :3]) < _THIN * self.scale)

    def misfit(self, effector: Effector, row: int) -> float:
        if (effector.side, row) not in self._fitting:
            self._fitting[effector.side, row] = self._misfit(effector.side, effector.grasps, row)
        return self._fitting[effector.side, row]

    def _misfit(self, side: int, grasps: GraspSet, row: int) -> float:
        shape, touchable = grasps.shape_of(row), [(self.prop.surface, grasps.hands(row))]
        if self.finds_thin(self.prop.start):
            touchable.append((self.world, self.prop.start @ grasps.hands(row)))
        closed = self.fingers[side].close(shape, int(grasps.kinds[row]), touchable)
        return self.fingers[side].misfit(
            shape, closed, self.prop.surface, grasps.frames[row], grasps.leads[row]
        )

    def _fits(self, side: int, grasp: GraspSet) -> bool:
        return bool(np.isfinite(self._misfit(side, grasp, 0)))

    def _square_stand(self) -> Stand:
        width = track_widths(self.site)[0]
        return Stand(
            tuple(Footprint(np.array([0, side * width, 0]), 0.0, np.zeros(3)) for side in (1, -1)), 0.0
        )

    def _seat(self) -> Stand:
        """Return a stand under the hips, only to serve as a frame."""
        turn, place = self.puppet.started_frame(self.puppet.pelvis)
        heading = float(yaw_of(turn[:, 1])) - np.pi / 2
        return Stand(
            2 * (Footprint(place - self.site.carriage.hip_height * UP, heading, np.zeros(3)),), heading
        )

    def footing(self, stand: Stand) -> Footing:
        return Footing(level(stand.heading, self.scale * stand.place), stand)

    def frame_of(self, footing: Footing) -> Floats:
        """Return a footing's frame in an adult's metres."""
        return scaled(footing.frame, 1 / self.scale)

    def at_ease(self, footing: Footing) -> Tracks:
        assert footing.stand is not None
        tracks, puppet = self.site.carriage.standing(footing.stand), self.puppet
        if self.is_seated:
            tracks = started_tracks(puppet, tracks)
            hips, chest = (puppet.started_frame(joint).rotations for joint in (puppet.pelvis, puppet.chest))
            tracks.trunk[:, tr.SPINE] = to_vectors(inverse(hips) @ chest)
            for arm in puppet.arms:  # hanging, they would be in the lap or the armrests
                wrist, shoulder = (puppet.started_frame(joint).positions for joint in (arm.end, arm.upper))
                if abs(unit(wrist - shoulder) @ chest[:, 1]) < 0.5:
                    tracks.limb(2 + arm.side)[:, tr.REST] = (wrist - shoulder) @ chest
        return tracks

    def focus(self, footing: Footing) -> Floats:
        arm = self.puppet.arms[0].bones.length
        shoulders = self.postures.shoulders[(slice(None), *self.postures.upright)].mean(0)
        ahead = max(0.68 * arm, self.site.carriage.half_depth + 0.1 + self.prop.radius / self.scale * 0.7)
        return placed(footing.frame, self.scale * (shoulders + np.array([ahead, 0, -0.45 * arm])))

    def bulk(self, footing: Footing, placement: Floats | None) -> Bulk:
        turn, row = self.postures.upright
        if placement is not None:
            (costs,), (turn,) = self.guess(footing.frame[None], placement)
            row = int((costs + self.posture_costs(footing, placement, int(turn))).argmin())
        ends = all_placed(footing.frame, self.scale * self.postures.ends[turn, row])
        return Bulk(ends, self.scale * self.postures.radii)

    def guess(self, frames: Floats, placement: Floats) -> tuple[Floats, Ints]:
        """Return (N, P) costs of reaching for the prop's near side from some frames, and the N turns."""
        prop, length = self.prop, self.puppet.arms[0].bones.length
        foci = placed(inverted(placement) @ frames, self.focus(Footing(np.eye(4))))
        near = prop.surface.nearest(foci, foci, np.inf).points
        near += unit(prop.centre - near) * np.minimum(norm(prop.centre - near), 0.08 * self.scale)[:, None]
        points = placed(inverted(frames) @ placement, near) / self.scale
        turns = self.postures.turns_for(points, None)
        spans = norm(points[:, None] - self.postures.shoulders[:, turns]).min(0)
        spans = (spans - 0.45 * self.fingers[0].gripper.length / self.scale) / length
        costs = 30 * np.maximum(spans - 0.78, 0) ** 2 + 300 * np.maximum(spans - 0.93, 0) ** 2
        return costs + 14 * np.maximum(0.6 - spans, 0) ** 2, turns

    def posture_costs(self, footing: Footing, placement: Floats, turn: int, erect: float = 0.0) -> Floats:
        """Return the (P,) discomforts, with what it costs to come near the world or the prop."""
        postures, frame = self.postures, self.frame_of(footing)

        def shortfalls(scenery: Scenery, frame: Floats, ends: Floats) -> Floats:
            ends, room = all_placed(frame, ends), postures.radii + _ROOM
            return room - scenery.nearest(ends[..., 0, :], ends[..., 1, :], room).distances

        if erect:
            return self.posture_costs(footing, placement, turn) + erect * postures.walking_costs[turn]
        if turn not in footing.memory:
            # What it touches just by standing or sitting here is no fault of the posture.
            given = shortfalls(self.site.scenery, frame, postures.ends[postures.upright])
            added = np.maximum(shortfalls(self.site.scenery, frame, postures.ends[turn]) - given, 0)
            footing.memory[turn] = postures.costs[turn] + (added.max(1) / 0.018) ** 2
        inside = inverted(scaled(placement, 1 / self.scale)) @ frame
        if (
            norm(placed(inverted(inside), self.prop.centre / self.scale)[:2])
            > self.prop.radius / self.scale + 0.7
        ):
            return footing.memory[turn]
        if (key := (turn, placement.tobytes())) not in footing.memory:
            footing.memory[key] = (shortfalls(self.shape, inside, postures.ends[turn]).max(1) / 0.025) ** 2
        return footing.memory[turn] + footing.memory[key]

    def hands(self, side: int, rows: Ints | int, placements: Floats) -> Floats:
        """Return the frames of a hand on a placed prop, in an adult's metres."""
        return scaled(placements @ self.effectors[side].grasps.hands(rows), 1 / self.scale)

    def arm_costs(
        self,
        side: int,
        chests: Floats,
        shoulders: Floats,
        hands: Floats,
        placements: Floats,
        most: float = UNBEARABLE,
    ) -> Floats:
        """Return (N, SWIVELS) discomforts. Those below `most` include the nearness to world and prop."""
        costs, shoulders, elbows = strain(self.puppet.arms[side], chests, shoulders, hands)
        rows, swivels = np.nonzero(costs < most)
        elbows, wrists = elbows[rows, swivels], hands[rows, :3, 3]
        starts = np.stack([0.6 * shoulders[rows] + 0.4 * elbows, elbows], axis=1)
        ends = np.stack([elbows, wrists + _WRIST * unit(elbows - wrists)], axis=1)
        inside = inverted(scaled(np.broadcast_to(placements, hands.shape)[rows, None], 1 / self.scale))
        for scenery, pair, room in (
            (self.site.scenery, (starts, ends), _ROOM),
            (self.shape, (placed(inside, starts), placed(inside, ends)), _ROOM_FROM_PROP),
        ):
            wanted = np.array(self._arm_radii) + room
            costs[rows, swivels] += 1.6 * (
                ((wanted - scenery.nearest(*pair, wanted).distances) / _ROOM) ** 2
            ).sum(1)
        return costs

    def _costs(self, effector: Effector, rows: Ints, station: Station) -> Floats:
        footing, side = station.footings[self.number], effector.side
        if self.number not in station.crew:
            return np.full(len(rows), np.inf)
        key = effector.name, station.placement.tobytes(), station.erect
        known = footing.memory.setdefault(key, np.full(len(effector.grasps), np.nan))
        new = rows[np.isnan(known[rows])]
        known[new] = np.inf
        frame, hands = self.frame_of(footing), self.hands(side, new, station.placement)
        local = inverted(frame) @ hands
        near = norm(local[:, :2, 3]) < self.span / self.scale
        new, hands, local = new[near], hands[near], local[near]
        if not len(new):
            return known[rows]
        turns = self.postures.turns_for(local[:, :3, 3], side)
        chosen, costs = np.zeros(len(new), int), np.zeros(len(new))
        for turn in np.unique(turns).tolist():
            own, efforts = turns == turn, self.posture_costs(footing, station.placement, turn, station.erect)
            chosen[own] = (self.postures.reach_costs(side, turn, local[own]) + efforts).argmin(1)
            costs[own] = efforts[chosen[own]]
        arms = self.arm_costs(
            side, *self.postures.in_frame(frame, turns, chosen, side), hands, station.placement
        ).min(1)
        # A grasp that it was given must do, however it feels.
        arms = np.where(new == effector.present, np.minimum(arms, 0.5 * UNBEARABLE + 0.02 * arms), arms)
        kept = (arms < UNBEARABLE) & (costs < UNBEARABLE)
        # People use the hand on a thing's own side, although the other could get there with a twist.
        costs += _CROSSING * np.maximum((2 * side - 1) * local[:, 1, 3] - _MIDLINE, 0)
        known[new[kept]] = (costs + arms)[kept] + effector.crowding(self.world, new[kept], station.placement)
        return known[rows]

    def rate(self, effector: Effector, stations: Sequence[Station], rows: Ints, keeps: bool) -> Ratings:
        return finish(self.rating(effector, stations, rows, keeps, Progress("Choosing grasps", 0.0)))

    def rating(
        self, effector: Effector, stations: Sequence[Station], rows: Ints, keeps: bool, progress: Progress
    ) -> Steps[Ratings]:
        costs, alive = np.full((len(rows), len(stations)), np.inf), np.ones(len(rows), bool)
        keys = [number for number, station in enumerate(stations) if station.is_key]
        for key in dict.fromkeys([keys[0], keys[-1], *keys]):
            yield progress
            costs[alive, key] = self._costs(effector, rows[alive], stations[key])
            alive &= np.isfinite(costs[:, key]) | (not keeps)
        for first, last in pairwise(keys):
            alive = np.isfinite(costs[:, [first, last]]).all(1)
            for between in range(first + 1, last):
                yield progress
                costs[alive, between] = self._costs(effector, rows[alive], stations[between])
        kept = np.isfinite(costs).any(1)
        return Ratings(rows[kept], costs[kept])

    def pair_costs(self, effector: Effector, rows: Ints, other: int, station: Station) -> Floats:
        footing, side = station.footings[self.number], effector.side
        inside = inverted(footing.frame) @ station.placement
        own, second = self.hands(side, rows, inside), self.hands(1 - side, np.array([other]), inside)
        turn = int(self.postures.turns_for(0.5 * (own[:, :3, 3].mean(0) + second[:, :3, 3]), None)[0])
        efforts = self.posture_costs(footing, station.placement, turn, station.erect)
        mine, theirs = (
            self.postures.reach_costs(side, turn, own),
            self.postures.reach_costs(1 - side, turn, second),
        )
        costs = (efforts + mine + theirs).min(1) - np.maximum(
            (efforts + mine).min(1), (efforts + theirs).min()
        )
        # Arms do not cross, and people take hold evenly where they can.
        apart = own[:, :3, 3] - second[:, :3, 3]
        costs += 400 * np.maximum(0.07 - (1 - 2 * side) * apart[:, 1], 0) ** 2 + 4 * norm(apart[:, ::2])
        costs += 0.25 * ((_MIRROR @ own[:, :3, :3] @ _MIRROR - second[:, :3, :3]) ** 2).sum((1, 2))
        return np.where(costs < UNBEARABLE, costs, np.inf)
