"""From a World to the Ground that a character finds in it, and keep that up to date as things are moved."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import InputError
from ..geometry.rotations import UP
from ..geometry.world import Obstacle, World
from ..progress import Progress, Steps
from .edits import Region
from .floors import Floors
from .ground import Ground, Stature
from .machine import BLOCKED
from .needs import Patch, classify, footprint, influence
from .spans import CELL, FLOOR, Window, add_triangles, bounds, measure_floors, no_spans

MOST_CELLS = 6_250_000  # 250 x 250 m for an adult
_STAGE = "Surveying the ground"
# Of a cell. Keeps the grid off round numbers, where the edges of scenery lie.
_OFFSET = np.array([0.13, 0.17])
_TILE, _TRIANGLES_AT_ONCE = 768, 200_000
_SLACK = 50  # cells that are added when the map must grow, since it is likely to grow again


class Survey:
    """Lengths are the World's metres. The Grounds that it has returned stay as they are."""

    def __init__(self, world: World, stature: Stature, regions: Sequence[Region] = ()) -> None:
        self._world, self._regions, self._stature = world, tuple(regions), stature
        self._map: _Map | None = None

    def update(self, world: World, regions: Sequence[Region] = ()) -> None:
        """Take another state of the scene. The next `ground` looks again only where it differs."""
        self._world, self._regions = world, tuple(regions)

    def ground(self, starts: Floats, goals: Floats, margin: float) -> Steps[Ground]:
        """Map what can be reached from (K, 3) starts, in the box round them and (K, 3) goals, plus a margin.

        The map is larger if an earlier one was. The margin shrinks to keep it within MOST_CELLS. If the
        starts have no ground, all is BLOCKED.

        Raises:
            InputError: The points are too far apart even without a margin.
        """
        starts, goals = np.reshape(starts, (-1, 3)), np.reshape(goals, (-1, 3))
        box = self._box(np.vstack([starts, goals]), margin)
        # Whoever stops this midway must not leave a map that is half changed.
        chart, self._map = self._map, None
        if chart is None or (box[0] < chart.box[0]).any() or (box[1] > chart.box[1]).any():
            wider = box + np.array([[-_SLACK], [_SLACK]])
            box = wider if chart and np.prod(wider[1] - wider[0]) <= MOST_CELLS else box
            chart = _Map(box, float(starts[0, 2]), self._stature)
        ground = yield from chart.refresh(self._world, self._regions, starts, goals)
        self._map = chart
        return ground

    def blocker(self, point: Floats) -> str | None:
        """Name the obstacle that leaves no room to stand at a (3,) point on the ground, if there is one."""
        stature, world, point = self._stature, self._world, np.asarray(point, float)
        reach = stature.radius + CELL * stature.scale
        low = reach + 0.1 * stature.scale  # clear of the floor
        for high in (low, max(stature.upright - stature.radius, low)):
            if (row := world.nearest(point + low * UP, point + high * UP, reach).triangles[0]) >= 0:
                return world.owner(row)
        centre, half = world.tree.boxes[0].reshape(2, 3)
        return world.encloser(point + low * UP, np.append(point[:2], centre[2] + abs(half[2]) + 1))

    def _box(self, points: Floats, margin: float) -> Ints:
        """Return the (2, 2) first cell and the one after the last."""
        cell = CELL * self._stature.scale
        centre, half = self._world.tree.boxes[0].reshape(2, 3)[:, :2]
        if not self._world.obstacles:
            centre, half = points[0, :2], np.zeros(2)
        ends, outwards = np.array([points.min(0), points.max(0)])[:, :2], np.array([[-1], [1]])
        while True:
            corners = np.clip(ends + outwards * margin, centre - half, centre + half)
            box = np.floor(corners / cell - _OFFSET) + np.array([[-1], [2]])
            if np.prod(box[1] - box[0]) <= MOST_CELLS:
                return box.astype(int)
            if (margin := 0.9 * min(margin, MOST_CELLS * cell)) < 10 * cell:
                (width, depth), side = corners[1] - corners[0], cell * MOST_CELLS**0.5
                raise InputError(
                    f"The starts and goals are spread over {width:,.0f} x {depth:,.0f} m, and the most that "
                    f"can be surveyed for this character is an area like {side:,.0f} x {side:,.0f} m. "
                    "Plan the way in several parts."
                )


class _Map:
    """One box of cells, with what it was last made from."""

    def __init__(self, box: Ints, datum: float, stature: Stature) -> None:
        self.box, self._scale = box, stature.scale
        self._stature = Stature(*(float(length / stature.scale) for length in stature))
        self._shape: tuple[int, ...] = tuple((box[1] - box[0]).tolist())
        self._units = stature.scale * np.array([CELL, CELL, 1])
        self._origin = np.append((box[0] + _OFFSET) * self._units[:2], datum)
        self._spans = no_spans(self._shape, 2 * int(np.prod(self._shape)))
        self._most_spans = 0  # after which the ones that are no longer linked are worth clearing out
        self._world = World()
        self._regions: list[Region] = []
        self._starts = self._goals = np.zeros((0, 3))
        self._floors: Floors | None = None
        self._heights = np.full(self._shape, -np.inf, np.float32)  # of the layer that was rated
        self._patch = Patch(np.full(self._shape, BLOCKED, np.uint8), *np.zeros((2, *self._shape)))
        self._ground: Ground | None = None

    def refresh(
        self, world: World, regions: Sequence[Region], starts: Floats, goals: Floats
    ) -> Steps[Ground]:
        starts, goals = (starts - self._origin) / self._units, (goals - self._origin) / self._units
        changed = np.zeros(self._shape, bool)
        if world is not self._world:
            yield from self._cut(world, changed)
        self._mark(regions, changed)
        if self._floors is None or changed.any() or not np.array_equal(starts, self._starts):
            marked = np.zeros(self._shape, bool)
            for region in self._regions:
                marked[footprint(region, self._shape)] |= region.passage == "jump"
            self._floors = Floors(self._spans, self._stature, marked, starts)
        elif self._ground and (not self._floors.overlap or np.array_equal(goals, self._goals)):
            return self._ground
        self._starts, self._goals, layer = starts, goals, self._floors.towards(goals)
        heights = np.where(layer < 0, -np.inf, self._spans.levels[layer, FLOOR])
        changed |= heights != self._heights
        self._heights = heights
        if self._ground is None or changed.any():
            self._ground = yield from self._rate(layer, changed)
        return self._ground

    def _cut(self, world: World, changed: Mask) -> Steps[None]:
        if is_whole := self._spans.used[0] >= self._most_spans:
            changed[:], self._spans.used[0] = True, 0
        else:
            for obstacle in _differing(self._world, world):
                low, high = obstacle.triangles.min((0, 1)), obstacle.triangles.max((0, 1))
                ends = (np.array([low, high]) - self._origin)[:, :2] / self._units[:2] + [[-1], [2]]
                changed[tuple(map(slice, *ends.clip(0, self._shape).astype(int)))] = True
        self._world, triangles = world, world.tree.triangles
        for window in _boxes(changed):
            self._spans.heads[window] = -1
            for first in range(0, len(triangles), _TRIANGLES_AT_ONCE):
                some = triangles[first : first + _TRIANGLES_AT_ONCE]
                self._spans = add_triangles(self._spans, some, self._origin, self._scale, window)
                yield Progress(_STAGE, 0.5 * first / len(triangles))
            measure_floors(self._spans, bounds(window), self._stature.crawling)
        if is_whole:
            self._most_spans = 2 * int(self._spans.used[0]) + 100_000

    def _mark(self, regions: Sequence[Region], changed: Mask) -> None:
        to_cells = np.diag(np.append(1 / self._units, 1))
        to_cells[:3, 3] = -self._origin / self._units
        old, self._regions = (
            self._regions,
            [Region(kind, to_cells @ placement) for kind, placement in regions],
        )
        keys = [{(kind, placement.tobytes()) for kind, placement in each} for each in (old, self._regions)]
        for region in (*old, *self._regions):
            if not all((region.passage, region.placement.tobytes()) in each for each in keys):
                changed[footprint(region, self._shape)] = True

    def _rate(self, layer: Ints, changed: Mask) -> Steps[Ground]:
        reach, patch = influence(self._stature), Patch(*(each.copy() for each in self._patch))
        tiles = [tile for box in _boxes(changed) for tile in _tiles(self._widened(box, reach))]
        for number, tile in enumerate(tiles):
            yield Progress(_STAGE, 0.5 + 0.5 * number / len(tiles))
            window = self._widened(tile, reach)
            inner = tuple(
                slice(a.start - b.start, a.stop - b.start) for a, b in zip(tile, window, strict=True)
            )
            needs, heights, plain = classify(self._spans, layer, self._stature, self._regions, window)
            patch.needs[tile], patch.plain[tile] = needs[inner], self._scale * plain[inner]
            patch.heights[tile] = self._origin[2] + self._scale * heights[inner].astype(float)
        self._patch = patch
        return Ground(self._origin[:2], float(self._units[0]), *patch)

    def _widened(self, window: Window, cells: int) -> Window:
        x, y = (
            slice(max(part.start - cells, 0), min(part.stop + cells, size))
            for part, size in zip(window, self._shape, strict=True)
        )
        return x, y


def _differing(old: World, new: World) -> list[Obstacle]:
    """Return the obstacles that only one of two Worlds has."""
    unmatched: dict[str, list[Obstacle]] = {}
    for obstacle in old.obstacles:
        unmatched.setdefault(obstacle.name, []).append(obstacle)
    added = []
    for obstacle in new.obstacles:
        namesakes = unmatched.get(obstacle.name, [])
        if namesakes and np.array_equal(namesakes[0].triangles, obstacle.triangles):
            del namesakes[0]
        else:
            added.append(obstacle)
    return added + [obstacle for namesakes in unmatched.values() for obstacle in namesakes]


def _boxes(cells: Mask) -> list[Window]:
    """Return the window round some cells, or none."""
    x, y = np.flatnonzero(cells.any(1)).tolist(), np.flatnonzero(cells.any(0)).tolist()
    return [(slice(x[0], x[-1] + 1), slice(y[0], y[-1] + 1))] if x else []


def _tiles(window: Window) -> Iterator[Window]:
    x, y = (
        [slice(first, min(first + _TILE, part.stop)) for first in range(part.start, part.stop, _TILE)]
        for part in window
    )
    return product(x, y)
