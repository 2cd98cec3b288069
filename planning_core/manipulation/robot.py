"""A chain as a worker. Its tip is a tool that holds whatever it touches, like a suction cup."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from ..arrays import Floats, Ints, Mask
from ..body.jacobian import differentiate
from ..body.skeleton import Pose
from ..chains.body import ChainBody
from ..chains.mechanism import Mechanism
from ..chains.paths import connect
from ..geometry.lines import interpolated
from ..geometry.rigid import all_placed, inverted, level, placed, rigid, shifted
from ..geometry.rotations import basis, cross, inner, norm, unit, yaw_of
from ..geometry.sampling import spread_out
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..motion.easing import RATE
from ..motion.timing import minimum_jerk
from ..motion.verification import check_start
from ..progress import Progress, Steps
from .acting import Actor
from .grasps import Gripper, Shape, find_grasps
from .marks import GraspMark
from .prop import Prop
from .schedule import OPENING, Clasp, Schedule
from .strokes import ROWS
from .walks import stand_in
from .workers import Bulk, Character, Effector, FaultError, Footing, Ratings, Station, Worker

_STRENGTH = 20.0 / 1.42**2  # kilograms for a chain of one metre; it grows with the square
_TOOL = 0.19  # an adult's metres
_MOST_GRASPS, _SEEDS, _LARGEST_JUMP = 110, 3, 0.7
_LEAST_DEFT = 0.025
_APPROACH = 0.3  # of a transit's time


class Robot(Worker):
    """A tool's frame is at the working point, with X along the chain and Z along the last bone's X."""

    body: ChainBody

    def __init__(
        self,
        character: Character,
        number: int,
        world: World,
        prop: Prop,
        strength: float | None,
        marks: Sequence[GraspMark],
    ) -> None:
        super().__init__(character, number, world, prop)
        body, pose = self.body, self.pose
        self.mechanism = mechanism = Mechanism(body, world, pose)
        self.resting, self.span = check_start(body, world, pose), mechanism.length
        self._tool = rigid(
            basis(mechanism.pointing, cross(mechanism.tip_axes[:, 0], mechanism.pointing)),
            body.working_point(pose),
        )
        self.home = Footing(level(float(yaw_of(self._tool[:3, 3] - mechanism.root)), mechanism.root))
        inside, size = inverted(self._tool), _TOOL * body.scale
        points = all_placed(
            inside,
            body.skin.posed(body.skeleton, pose, body.points_on(body.chain.joints[-1])),
        )
        points = np.vstack([np.zeros(3), points[norm(points) < size]])
        self._at_tip = body.at_tip | (body.capsules.joints == body.chain.joints[-1])
        ends = all_placed(inside, body.capsule_ends(pose)[self._at_tip])
        radii = np.minimum(body.capsules.core_radii[self._at_tip], -0.7 * ends[..., 0].max(1)).clip(0)
        shape = Shape(np.inf, 0.0, np.eye(4), points[spread_out(points, 70)], ends, radii, np.zeros(0), 0.0)
        (grasps,) = find_grasps(prop, [Gripper(size, [], [], shape, is_tool=True)], marks)
        self.effectors = [
            Effector(
                self,
                -1,
                f'bone "{body.tip_name}"',
                grasps,
                _STRENGTH * self.span**2 if strength is None else strength,
            )
        ]

    def hold_on(self, is_attached: bool) -> None:
        if is_attached and self.touches(self.body.chain.joints[-1:], self.holder is not None):
            self.effectors[0].take_present(self.prop, self._tool)

    def end_of(self, effector: Effector) -> int:
        return self.body.chain.joints[-1]

    def focus(self, footing: Footing) -> Floats:
        return placed(footing.frame, self.span * np.array([0.5, 0, 0.5]))

    def bulk(self, footing: Footing, placement: Floats | None) -> Bulk:
        """At work only its first bones stay where they are. The rest shrink into those."""
        body, ends = self.body, self.body.capsule_ends(self.pose)
        if placement is not None:
            ends[body.capsules.joints != body.chain.joints[0]] = self.mechanism.root
        return Bulk(ends, body.capsules.radii)

    def _features(self, tips: Floats, turns: Floats) -> Floats:
        return np.concatenate([tips / self.span, 0.2 * turns.reshape(*tips.shape[:-1], 9)], axis=-1)

    def solve(self, qs: Floats, tools: Floats, iterations: int) -> tuple[Floats, Mask]:
        """Bring the tool to (N, 4, 4) frames from configurations near them. Also tells which got there."""
        mechanism, qs, limits = self.mechanism, qs.copy(), self.mechanism.space.limits
        turns, free, active = tools[:, :3, :3] @ self._tool[:3, :3].T, mechanism.free, np.arange(len(qs))

        wanted = self._features(tools[:, :3, 3], turns)

        def residuals(some: Floats) -> Floats:
            return self._features(*mechanism.tips(some)) - wanted[active, None]

        for _ in range(iterations):
            if not len(active):
                break
            values, slopes = differentiate(residuals, qs[active], free)
            errors = norm(values)
            system = slopes @ slopes.swapaxes(1, 2) + (0.15 * errors**2 + 1e-6)[:, None, None] * np.eye(
                len(free)
            )
            steps = -np.linalg.solve(system, slopes @ values[..., None])[..., 0]
            qs[np.ix_(active, free)] += steps / np.maximum(np.abs(steps).max(1, keepdims=True) / 0.6, 1)
            qs, active = limits.clip(qs), active[errors > 2e-5]
        active = np.arange(len(qs))
        return qs, norm(residuals(qs[:, None])[:, 0]) < 2e-4 if len(qs) else np.zeros(0, bool)

    def _costs(self, rows: Ints, qs: Floats, placement: Floats) -> Floats:
        mechanism, effector, body = self.mechanism, self.effectors[0], self.body
        if not len(rows):
            return np.zeros(0)
        ends = all_placed(inverted(placement), body.capsule_ends(mechanism.poses(qs))[:, ~self._at_tip])
        clear = Scenery(self.prop.surface, 1.0).clear(
            ends[..., 0, :], ends[..., 1, :], body.capsules.radii[~self._at_tip] + 0.005 * body.scale
        )
        free, limits = mechanism.free, mechanism.space.limits
        used = np.abs(2 * qs - limits.low - limits.high)[:, free] / (limits.high - limits.low)[free]
        costs = 0.25 * (((qs - mechanism.start) * mechanism.space.weights) ** 2).sum(1) + 25 * (
            np.maximum(used - 0.8, 0) ** 2
        ).sum(1)
        # Near a singular posture, such as a straight wrist, the joints whirl for the least movement.
        slopes = differentiate(lambda some: self._features(*mechanism.tips(some)), qs, free)[1]
        deftness = np.linalg.svd(slopes, compute_uv=False)[:, min(len(free), 6) - 1]
        costs += 2 * np.maximum(1 - deftness / (3 * _LEAST_DEFT), 0)
        is_valid = (clear.all(1) & mechanism.space.valid(qs) & (deftness > _LEAST_DEFT)) | (
            rows == effector.present
        )
        return np.where(is_valid, costs + effector.crowding(self.world, rows, placement), np.inf)

    def rate(self, effector: Effector, stations: Sequence[Station], rows: Ints, keeps: bool) -> Ratings:
        """Find postures at a few stations, and follow each along the way for as long as it lasts."""
        own = [number for number, station in enumerate(stations) if self.number in station.crew]
        parts = [
            self._seeded(stations, own, first, rows)
            for first in dict.fromkeys(own[:1] if keeps else [own[0], own[len(own) // 2], own[-1]])
        ]
        return Ratings(*map(np.concatenate, zip(*parts, strict=True)))

    def _promising(self, rows: Ints, placements: Sequence[Floats]) -> Ints:
        """Choose grasps that may suit the first of some placements, above all those that may suit all."""
        effector, root = self.effectors[0], self.mechanism.root
        grasps, lists = (
            effector.grasps,
            [rows[(rows == effector.present) | (effector.grasps.pins[rows] >= 0)]],
        )
        for placement in placements:
            frames = placement @ grasps.frames[rows]
            offsets = frames[:, :3, 3] - root
            # A tool that points back at its base has little room to follow.
            rows = rows[(norm(offsets) < self.span) & (inner(frames[:, :3, 0], unit(offsets)) > -0.45)]
            lists.append(rows := rows[np.isfinite(effector.crowding(self.world, rows, placement))])
        features = (grasps.frames[:, :3, [0, 2, 3]] * [2, 0.7, 5 / self.span]).reshape(len(grasps), 9)
        return np.unique(
            np.concatenate([each[spread_out(features[each], _MOST_GRASPS)] for each in (*lists[:2], rows)])
        )

    def _seeded(
        self, stations: Sequence[Station], own: list[int], first: int, rows: Ints
    ) -> tuple[Ints, Floats, Floats]:
        mechanism, effector, placement = self.mechanism, self.effectors[0], stations[first].placement
        grasps, limits = effector.grasps, mechanism.space.limits
        rows = self._promising(rows, [stations[each].placement for each in (first, own[0], own[-1])])
        anything = np.random.default_rng(0).uniform(
            limits.low, limits.high, (_SEEDS, len(rows), len(limits.low))
        )
        seeds = mechanism.start + np.linspace(0, 0.9, _SEEDS)[:, None, None] * (anything - mechanism.start)
        rows = np.tile(rows, _SEEDS)
        qs, arrived = self.solve(
            seeds.reshape(len(rows), len(limits.low)), placement @ grasps.hands(rows), 30
        )
        arrived &= (
            (rows != effector.present)
            | (norm(qs - mechanism.start) < 0.01)
            | (not np.array_equal(placement, self.prop.start))
        )
        kept = np.flatnonzero(arrived)[
            np.sort(np.unique(np.column_stack([rows, qs.round(1)])[arrived], axis=0, return_index=True)[1])
        ]
        rows, costs = rows[kept], np.full((len(kept), len(stations)), np.inf)
        postures = np.repeat(qs[kept, None], len(stations), axis=1)
        costs[:, first], is_dense = (
            self._costs(rows, qs[kept], placement),
            not all(each.is_key for each in stations),
        )
        for order in (own[own.index(first) :], own[own.index(first) :: -1]):
            for before, number in pairwise(order):
                alive, placement = np.flatnonzero(np.isfinite(costs[:, before])), stations[number].placement
                qs, arrived = self.solve(
                    postures[alive, before], placement @ grasps.hands(rows[alive]), 7 if is_dense else 30
                )
                arrived &= (np.abs(qs - postures[alive, before]).max(1, initial=0) < _LARGEST_JUMP) | (
                    not is_dense
                )
                alive, qs = alive[arrived], qs[arrived]
                postures[alive, number], costs[alive, number] = qs, self._costs(rows[alive], qs, placement)
        kept = np.flatnonzero(np.isfinite(costs[:, first]))
        return rows[kept], costs[kept], postures[kept]


class RobotActor(Actor):
    worker: Robot

    def __init__(self, robot: Robot, schedule: Schedule) -> None:
        super().__init__(robot, schedule)
        self._qs = np.tile(robot.mechanism.start, (len(schedule), 1))
        self._spans = [self._follow(clasp) for clasp in self.clasps]

    def _follow(self, clasp: Clasp) -> tuple[int, int]:
        """Fill in the approach, the hold and the withdrawal, and return their first and last sample."""
        schedule, grasps, times = self.schedule, clasp.effector.grasps, self.schedule.times
        assert clasp.postures is not None
        back = np.zeros(len(times))
        for near, far in ((clasp.touch, clasp.reach), (clasp.let_go + OPENING, clasp.gone)):
            if np.isfinite(near):
                back = np.maximum(back, (times - near) / (_APPROACH * (far - near)))
        rows = np.flatnonzero(back <= 1)
        held = rows.clip(*(np.clip([clasp.touch, clasp.let_go], 0, times[-1]) * RATE).astype(int))
        tools = schedule.placements[held] @ grasps.hands(clasp.row)
        tools = shifted(
            tools, -(1.25 * grasps.leads[clasp.row] * minimum_jerk(back[rows]))[:, None] * tools[:, :3, 0]
        )
        stations = np.arange(round(schedule.rows[held[0]] / ROWS), round(schedule.rows[held[-1]] / ROWS) + 1)
        seeds = interpolated(schedule.rows[held] / ROWS, stations, clasp.postures[stations])
        self._qs[rows], arrived = self.worker.solve(seeds, tools, 25)
        if not arrived.all():
            raise FaultError(
                f"the {clasp.effector.name} cannot keep its hold", self.worker, int(rows[arrived.argmin()])
            )
        return int(rows[0]), int(rows[-1])

    def rehearse(
        self, neighbours: Sequence[Bulk], rng: np.random.Generator, progress: Progress
    ) -> Steps[None]:
        """Plan the transits: from home, from grasp to grasp, and home again."""
        home, last = self.worker.mechanism.start, len(self._qs) - 1
        for number, (clasp, (first, final)) in enumerate(zip(self.clasps, self._spans, strict=True)):
            is_next = number and clasp.reach < self.clasps[number - 1].gone + 0.1
            if np.isfinite(clasp.reach):
                begin = self._spans[number - 1][1] if is_next else round(clasp.reach * RATE)
                yield from self._transit(
                    begin,
                    first,
                    self._qs[begin] if is_next else home,
                    self._qs[first],
                    neighbours,
                    rng,
                    progress,
                )
            if np.isfinite(clasp.gone) and not any(
                each.reach < clasp.gone + 0.1 for each in self.clasps[number + 1 :]
            ):
                yield from self._transit(
                    final,
                    min(round(clasp.gone * RATE), last),
                    self._qs[final],
                    home,
                    neighbours,
                    rng,
                    progress,
                )

    def _transit(
        self,
        first: int,
        last: int,
        start: Floats,
        goal: Floats,
        neighbours: Sequence[Bulk],
        rng: np.random.Generator,
        progress: Progress,
    ) -> Steps[None]:
        robot, root = self.worker, self.worker.mechanism.root
        people = [
            stand_in(
                "",
                Bulk(
                    each.ends[first:last:15, index], each.radii[index].repeat(len(each.ends[first:last:15]))
                ),
            )
            for each in neighbours
            for index in np.flatnonzero(each.radii > 0.02 * robot.body.scale)
        ]
        near = [
            each._replace(
                triangles=each.triangles[
                    (
                        (each.triangles.min(1) < root + 1.3 * robot.span)
                        & (each.triangles.max(1) > root - 1.3 * robot.span)
                    ).all(1)
                ]
            )
            for each in robot.world.obstacles
        ]
        world = World([*near, *people, robot.prop.obstacle(self.schedule.placements[first])])
        mechanism = Mechanism(robot.body, world, robot.mechanism.poses(start))
        for effort in range(3):
            way = yield from connect(
                mechanism, mechanism.admitting(mechanism.space, goal), goal, rng, effort, progress
            )
            if way.curve is not None:
                places = np.linspace(0, 1, 100)
                covered = mechanism.space.distances_along(way.curve(places)) + 1e-9 * places
                shares = minimum_jerk(np.linspace(0, 1, last - first + 1))
                self._qs[first : last + 1] = way.curve(
                    CubicSpline(covered, places)(shares * covered[-1]).clip(0, 1)
                )
                return
        raise FaultError(
            f"the {robot.effectors[0].name} finds no way between its grasps", robot, (first + last) // 2
        )

    def poses(self, sources: Floats, rate: float) -> Pose:
        return self.worker.mechanism.poses(PchipInterpolator(np.arange(len(self._qs)), self._qs)(sources))
