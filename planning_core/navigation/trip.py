"""One Query made ready for the searches, and the ways in which it fails."""

import contextlib
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..errors import PlanningError, spell_length
from .bitmap import block_of, make_bitmap
from .coarse import distances
from .ground import Ground
from .machine import STAND
from .records import DISC, STEP, TRIP, Records, Setting
from .route import Query, Route
from .tables import Tables
from .traffic import FOREVER, MARGIN, Traffic

_DEEPEST_START = 0.8  # in a grown obstacle, for the standard figure
_WAY_OUT = 0.7  # how far it may keep to that depth
_DAWDLING = 4.0  # seconds that a character may well lose on its way
_SWAY = 0.02  # of the root as it sets off or stops, without which nobody could leave a tight row
_IGNORED = 1e9


class Trip:
    """`ignored` owners of the traffic are not there. Those from `peers` on may end however near the goal."""

    def __init__(
        self,
        tables: Tables,
        query: Query,
        traffic: Traffic,
        ignored: Collection[int] = (),
        peers: int | None = None,
    ) -> None:
        self.tables, self.query, self.traffic = tables, query, traffic
        self._exceptions = ignored, peers
        self.ground = ground = _with_way_out(query, tables.standable)
        trip, leeway = np.zeros(1, TRIP), np.zeros((len(traffic.names), 3))
        radius = query.radius + MARGIN * query.size
        trip[0] = (
            *(query.start[0], query.start[1], query.goal[0], query.goal[1], query.heading or 0.0),
            *(query.size, query.slowness, radius, tables.rate / query.size),
            *(ground.origin[0], ground.origin[1], 1 / ground.cell, traffic.side, -FOREVER, -FOREVER),
            *(-1, query.heading is not None, len(traffic.discs) > 0),
        )
        self.record = trip[0]
        self.setting = Setting(
            trip,
            tables.moves,
            tables.firsts,
            tables.probes,
            ground.needs,
            traffic.discs,
            traffic.heads,
            traffic.links,
            leeway,
        )
        self.calm_from = -FOREVER  # when the traffic has come to rest
        self.squatter = -1  # the owner that is last at the goal
        if len(traffic.discs):
            leeway[list(ignored), 0] = _IGNORED
            leeway[:, 1] = traffic.depths(query.start, radius, query.departure)
            leeway[:, 2] = traffic.depths(query.goal, radius, FOREVER)
            leeway[:, 1:] += _SWAY * query.size * (leeway[:, 1:] > 0)
            leeway[:peers, 2] = np.minimum(leeway[:peers, 2], radius - query.radius / 2)
            visits = traffic.last_visits(query.goal, radius - leeway[:, ::2].max(1))
            free_from, self.squatter = visits.max(), int(visits.argmax())
            self.calm_from = max(traffic.ends)
            self.record["free_from"], self.record["calm_from"] = free_from, self.calm_from

    def changed(self, query: Query) -> "Trip":
        return self if query is self.query else Trip(self.tables, query, self.traffic, *self._exceptions)

    @property
    def wait(self) -> float:
        """The seconds of one wait."""
        return float(self.query.slowness * self.tables.moves[self.tables.wait]["seconds"])

    def discs_to_come(self) -> Records:
        discs = self.traffic.discs
        return discs.compress(
            (discs["until"] > self.query.departure) & (self.setting.leeway[discs["owner"], 0] == 0)
        )

    def obstructions(self, delay: float | None) -> Records:
        """Return the discs that will be at rest when the character gets to them.

        With a `delay`, also those that will then be coming towards it, if it leaves so late.
        """
        query, discs = self.query, self.traffic.discs
        discs = discs.compress(discs["until"] == FOREVER) if delay is None else discs
        dx, dy = discs["x"] - query.start[0], discs["y"] - query.start[1]
        seconds = query.slowness * np.hypot(dx, dy) / (query.size * self.tables.speed)
        times = query.departure + (delay or 0.0) + seconds
        there = (discs["since"] < times + _DAWDLING * query.slowness) & (times < discs["until"])
        facing = (dx * discs["vx"] + dy * discs["vy"] < 0) | (discs["until"] == FOREVER)
        return discs.compress(there & facing & (self.setting.leeway[discs["owner"], 0] == 0))

    def first_step(self) -> Records:
        steps = np.zeros(1, STEP)
        steps[0] = (*self.query.start, self.query.departure, 0.0, -1, 0, 0, STAND, 0, 0)
        return steps

    def waiting(self, steps: Records, junction: int, seconds: float) -> Records:
        """Return junctions from the departure on, with waits put in at one of them."""
        count = max(round(seconds / self.wait), int(seconds > 1e-9))
        longer = steps.take(np.r_[: junction + 1, np.full(count, junction), junction + 1 : len(steps)])
        waited = np.minimum(np.arange(1, len(longer) - junction), count)
        longer["time"] = longer["time"] - steps[0]["time"] + self.query.departure
        longer["time"][junction + 1 :] += waited * seconds / max(count, 1)
        longer["cost"][junction + 1 :] += waited * self.tables.moves[self.tables.wait]["cost"]
        longer["move"][junction + 1 : junction + 1 + count] = self.tables.wait
        return longer

    @contextlib.contextmanager
    def without_traffic(self) -> Iterator[None]:
        record = self.record
        kept = record["busy"], record["free_from"]
        record["busy"], record["free_from"] = False, -FOREVER
        try:
            yield
        finally:
            record["busy"], record["free_from"] = kept

    def route(self, steps: Records) -> Route:
        junctions = np.empty((len(steps), 3))
        junctions[:, 0], junctions[:, 1], junctions[:, 2] = steps["x"], steps["y"], steps["yaw"]
        moves = self.tables.moves["number"][steps["move"][1:]]
        return Route(self.tables.machine, self.query.size, moves, junctions, steps["time"].copy())

    def is_there(self) -> bool:
        """Tell whether the start is the goal, as far as the eye can see."""
        query = self.query
        turn = 0.0 if query.heading is None else math.remainder(query.heading - query.start[2], math.tau)
        return math.dist(query.start[:2], query.goal) < 0.03 * query.size and abs(turn) < math.radians(2)

    def check_goal(self) -> None:
        if not self.tables.prices[_needs_at(self.ground, self.query.goal)]:
            raise self.cut_off("The goal is in an obstacle, too near one, or off the ground")
        if self.record["free_from"] >= FOREVER / 2:
            name = self.traffic.names[self.squatter]
            raise PlanningError(
                f'"{self.query.name}" cannot stay at the goal, since "{name}" ends there. Move one of them.',
                "route",
                name,
                self.on_ground(self.query.goal),
                float(self.traffic.depths(self.query.goal, self.query.radius, FOREVER)[self.squatter]),
            )

    def distances(self) -> Floats:
        """Return the field of an Aim at the goal. Raises PlanningError if the start is cut off."""
        ground, query = self.ground, self.query
        field = distances(
            make_bitmap(ground.needs, self.tables.tempered.prices, 1), block_of(ground, 1, query.goal)
        )
        if field[1:, 1:][block_of(ground, 1, query.start)] == np.inf:
            raise self.cut_off()
        return field

    def cut_off(self, reason: str = "Obstacles close every way") -> PlanningError:
        """Return the error for a goal to which not even a point could get."""
        ground = self.ground
        bitmap = make_bitmap(ground.needs, self.tables.prices, 1)
        cells = np.argwhere(np.isfinite(distances(bitmap, block_of(ground, 1, self.query.start)))) - 1
        points = ground.origin + (cells + 0.5) * ground.cell
        nearest = points[np.linalg.norm(points - self.query.goal, axis=1).argmin()]
        return self.failure(nearest, f"{reason}. Move the goal, or clear a way.")

    def stuck(self, point: Floats) -> PlanningError:
        """Return the error for a search that got no nearer than a point."""
        if (blocker := self.record["blocker"]) < 0:
            return self.failure(
                point, "No behaviour fits the way on. Make more room, or enable more of them."
            )
        name = self.traffic.names[blocker]
        return self.failure(point, f'"{name}" is in the way. Move it, or change its timing.', name)

    def failure(self, nearest: Floats, reason: str, blocker: str | None = None) -> PlanningError:
        closest = math.dist(nearest, self.query.goal)
        return PlanningError(
            f'"{self.query.name}" finds no route, and comes no nearer to the goal than '
            f"{spell_length(closest)}. {reason}",
            "route",
            blocker,
            self.on_ground(nearest),
            closest,
        )

    def on_ground(self, point: Floats) -> tuple[float, float, float]:
        return (
            point[0],
            point[1],
            float(np.nan_to_num(self.ground.heights[self.ground.cells(point)], posinf=0, neginf=0)),
        )


def open_setting(tables: Tables) -> Setting:
    """Return the standard figure's Setting, with neither ground nor traffic."""
    trip = np.zeros(1, TRIP)
    trip["size"] = trip["slowness"] = 1.0
    nothing = np.zeros((0, 0), np.uint8), np.zeros(0, DISC), np.zeros(0, np.int32), np.zeros((0, 2), np.int32)
    return Setting(trip, tables.moves, tables.firsts, tables.probes, *nothing, np.zeros((0, 3)))


def _needs_at(ground: Ground, point: Floats) -> int:
    """Like `Ground.needs_at`, and many times faster for one point."""
    u, v = (point[0] - ground.origin[0]) / ground.cell, (point[1] - ground.origin[1]) / ground.cell
    inside = 0 <= u < ground.needs.shape[0] and 0 <= v < ground.needs.shape[1]
    return int(ground.needs[int(u), int(v)]) if inside else 255


def _with_way_out(query: Query, standable: int) -> Ground:
    """Return the Ground, opened round a start in a grown obstacle, but nowhere deeper than the start is."""
    ground = query.ground
    if not ground.needs.flags.carray or ground.needs.dtype != np.uint8:
        ground = replace(ground, needs=np.array(ground.needs, np.uint8, order="C"))
    if not (here := _needs_at(ground, query.start)) & ~standable:
        return ground
    centre = np.array(ground.cells(query.start))
    low = np.maximum(centre - (half := int((_DEEPEST_START + _WAY_OUT) * query.size / ground.cell) + 1), 0)
    window = np.s_[low[0] : centre[0] + half + 1, low[1] : centre[1] + half + 1]
    closed = ground.needs[window] & (255 - standable) > 0
    depths, start = ndimage.distance_transform_edt(closed) * ground.cell, tuple(centre - low)
    if here == 255 or closed.all() or depths[start] > _DEEPEST_START * query.size:
        raise PlanningError(
            f'"{query.name}" starts in an obstacle, or where there is no ground to stand on. '
            "Move it into the open.",
            "route",
            point=(query.start[0], query.start[1], 0.0),
            closest=math.dist(query.start[:2], query.goal),
        )
    spans = np.hypot(*(np.indices(closed.shape) - np.reshape(start, (2, 1, 1)))) * ground.cell
    opened = closed & (depths <= depths[start]) & (spans <= depths[start] + _WAY_OUT * query.size)
    parts = ndimage.label(opened)[0]
    needs = ground.needs.copy()
    needs[window][parts == parts[start]] &= standable
    return replace(ground, needs=needs)
