"""Tell from a scene's geometry what is on, in and at what. Lengths are an adult's metres."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...errors import InputError
from ...geometry.rigid import all_placed
from ...geometry.rotations import UP, facing, norm
from ...geometry.scenery import Scenery
from ...geometry.world import Obstacle, World
from .facts import INSIDE, OUTSIDE, Fact
from .rooms import Doorway, FloorPlan

ROUND = facing(np.linspace(0, 2 * np.pi, 12, endpoint=False) + 0.1)
LOOSE, LARGEST = 1.1, 2.5  # the longest side of what is moved unasked, and of what is moved at all
_ABOVE, _BELOW = 0.015, 0.025  # its underside, between which a thing's support is looked for
_ROOM, _STOREY, _MARGIN = 2.0, 2.6, 3.0
_AT_A_MARK, _AT_A_SOLID, _IN_A_PLACE = (0.1, 0.35), (0.3, 0.9), 1.0  # for a thing, and for a character


class Item(NamedTuple):
    """An object of the scene. Its kind is "character", "fixture", "linked" or "plain"."""

    kind: str
    origin: Floats  # (3,) of a character the ground between its feet, and of a fixture its middle when shut
    parent: str = ""
    zone: Floats | None = None  # (4, 4) takes the box that an Empty shows to one from -1 to 1
    holder: str = ""
    box: Floats | None = None  # (2, 3) of what is not in the World, such as a character and what it holds


class Layout:
    """An object is taken together with its children. The World is in metres, and has no characters."""

    def __init__(
        self, world: World, scale: float, items: Mapping[str, Item], doorways: Mapping[str, Doorway]
    ) -> None:
        self.scenery, self.items, self.doorways = Scenery(world, scale), items, doorways
        self._parts: dict[str, list[Obstacle]] = {}
        self.boxes = {name: each.box for name, each in items.items() if each.box is not None}
        self._own: dict[str, Floats] = {}
        for obstacle in world.obstacles:
            box = np.array([obstacle.triangles.min((0, 1)), obstacle.triangles.max((0, 1))]) / scale
            self._own[obstacle.name] = _union(box, self._own.get(obstacle.name, box))
            for name in self.lineage(obstacle.name):
                self._parts.setdefault(name, []).append(obstacle)
                self.boxes[name] = _union(box, self.boxes.get(name, box))
        self._owners, self._corners = list(self._own), np.reshape(list(self._own.values()), (-1, 2, 3))
        fixtures = [each.origin for each in items.values() if each.kind == "fixture"]
        self._fixtures = np.reshape(fixtures, (-1, 3))
        self.alone, self.support = cache(self._alone), cache(self._support)
        self.interests: list[Floats] = []  # points that the floor plan must cover

    def lineage(self, name: str) -> list[str]:
        """Return an object and all above it. A drawer does not count as part of its chest."""
        names = [name]
        while (item := self.items.get(names[-1])) and item.parent and item.kind != "fixture":
            names.append(item.parent)
        return names

    def size(self, name: str) -> float:
        return float(np.ptp(self.boxes[name], axis=0).max())

    def whole(self, name: str) -> str:
        """Return the fixture or the small thing of which an object is a part, or else itself."""
        if self.is_fixture((lineage := self.lineage(name))[-1]):
            return lineage[-1]
        for part, above in pairwise(lineage):
            if above not in self.boxes or self.size(above) > LOOSE:
                return part
        return lineage[-1]

    def is_fixture(self, name: str) -> bool:
        return name in self.items and self.items[name].kind == "fixture"

    def is_loose(self, name: str) -> bool:
        """Tell whether an object may be moved though the goal does not name it."""
        is_small = name in self._parts and name in self.items and self.size(name) <= LOOSE
        if not (is_small and self.items[name].kind == "plain") or self.items[name].parent in self._own:
            return False
        low, high = self.boxes[name] + [[-0.06], [0.06]]
        is_furniture = ((low < self._fixtures) & (self._fixtures < high)).all(1).any()
        return bool(self.support(name)) and not (is_furniture and self.size(name) > 0.4)

    def _alone(self, *names: str) -> Scenery:
        parts = {id(each): each for name in names for each in self._parts.get(name, ())}
        return Scenery(World(parts.values()), self.scenery.scale)

    def without(self, names: Collection[str]) -> Scenery:
        kept = [
            each for each in self.scenery.world.obstacles if set(self.lineage(each.name)).isdisjoint(names)
        ]
        return Scenery(World(kept), self.scenery.scale)

    def foot(self, name: str) -> Floats:
        """Return the middle of an object's underside."""
        if name not in self.boxes or self.items[name].kind == "character":
            return self.items[name].origin
        return np.append(self.boxes[name].mean(0)[:2], self.boxes[name][0, 2])

    def middle(self, name: str) -> Floats:
        if name in (OUTSIDE, INSIDE):
            door, side = self.exit(name)
            return self.doorways[door].foot + 2.0 * side * self.doorways[door].normal
        is_solid = name in self.boxes and self.items[name].kind != "character"
        return self.boxes[name].mean(0) if is_solid else self.items[name].origin

    def near(self, box: Floats, margin: float) -> list[str]:
        """Name the meshes whose bounds come within a margin of a (2, 3) box."""
        touches = (self._corners[:, 0] <= box[1] + margin) & (self._corners[:, 1] >= box[0] - margin)
        return [self._owners[row] for row in np.flatnonzero(touches.all(1))]

    def _support(self, name: str) -> str:
        """Name the mesh on which an object rests, if it does."""
        if name not in self.boxes or self.items[name].holder:
            return ""
        foot, box, above = self.foot(name), self.boxes[name], _ABOVE
        points, (low, high) = foot[None], box
        if name in self._parts:
            corners = (
                np.vstack([each.triangles.reshape(-1, 3) for each in self._parts[name]]) / self.scenery.scale
            )
            lowest = corners[corners[:, 2] < low[2] + 0.004]
            points = np.vstack([foot, 0.9 * lowest[:: len(lowest) // 24 + 1] + 0.1 * foot])
        else:
            above = 0.15  # bones end inside the soles, or under them
        best = (-np.inf, 0, "")
        for other in self.near(np.array([low, [*high[:2], foot[2]]]), max(above, _BELOW)):
            below = self._own[other]
            is_lower = (below[0, 2], -np.ptp(below, axis=0).sum()) < (low[2] - 1e-4, 0) or (
                below[0, 2] < low[2] + above
                and np.ptp(below, axis=0)[:2].min() > np.ptp(box, axis=0)[:2].max()
            )
            if is_lower and name not in self.lineage(other):
                hits = self.alone(other).ground(points, above, max(above, _BELOW))
                is_under = hits.found & (hits.normals[:, 2] > 0.5)
                is_under[is_under] = self.alone(other).world.belong_to(hits.triangles[is_under], other)
                if is_under.any():
                    best = max(best, (round(hits.points[is_under, 2].max(), 5), int(is_under.sum()), other))
        return best[2]

    def contains(self, relation: str, place: str, feet: Floats, is_character: bool) -> Mask:
        """Tell for (N, 3) undersides whether what stands there is on, in or at a place."""
        if place in (OUTSIDE, INSIDE):
            door, side = self.exit(place)
            rooms = self.floor_plan.sides[door][::side]
            if rooms[0] == rooms[1]:
                return side * self.doorways[door].offsets(feet)[:, 1] > 0.3
            under, outer = self.floor_plan.rooms_under(feet), rooms[place == INSIDE]
            return (under == outer) == (place == OUTSIDE)
        if place not in self.boxes:
            return self._at_a_mark(relation, self.items[place], feet, is_character)
        low, high = self.boxes[place]
        if relation == "at":
            nearest = feet.clip(low, high)
            is_level = (feet[:, 2] < high[2] + 0.3) & (feet[:, 2] > low[2] - (2.2 if is_character else 0.3))
            is_near = is_level & (norm((feet - nearest)[:, :2]) < _AT_A_SOLID[is_character])
            return is_near & self._is_seen(feet, nearest + 0.02 * np.sign(feet - nearest))
        if relation == "on":
            return self.alone(place).ground(feet, 2e-4, 2e-4).found
        is_within = ((feet > low - [0, 0, 0.15]) & (feet < high + _STOREY * UP)).all(1)
        if (high - low)[:2].min() > _ROOM:  # a room, or its floor
            return is_within & (feet[:, 2] < max(high[2] - 0.5, low[2] + 0.5 * _STOREY))
        starts = feet[is_within, None] + 0.006 * UP
        walls = self.alone(place).cast(starts, starts + norm(high - low) * ROUND).found.mean(1)
        is_within[is_within] = walls > 0.5
        return is_within

    def _at_a_mark(self, relation: str, mark: Item, feet: Floats, is_character: bool) -> Mask:
        heights, distances = mark.origin[2] - feet[:, 2], norm((feet - mark.origin)[:, :2])
        reach = np.where(heights > 0.6, _AT_A_SOLID[1], _AT_A_MARK[1]) if is_character else _AT_A_MARK[0]
        is_near = distances < (_IN_A_PLACE if relation == "in" else reach)
        lowest, highest = (-1.3, _STOREY) if is_character or relation == "in" else (-0.1, 0.5)
        is_near &= (heights > lowest) & (heights < highest)
        is_near[is_near] = self._is_seen(feet[is_near], mark.origin)
        if mark.zone is not None and relation == "in":
            is_near |= (np.abs(all_placed(mark.zone, feet + 0.1 * UP)) <= 1).all(1)
        return is_near

    def _is_seen(self, feet: Floats, points: Floats) -> Mask:
        """Tell whether no wall lies between, at the height of the eyes."""
        eyes = feet + 1.4 * UP
        return ~self.scenery.cast(eyes, 0.98 * points * [1, 1, 0] + eyes * [0.02, 0.02, 1]).found

    def facts(self, names: Iterable[str], places: Sequence[str]) -> set[Fact]:
        """Return what some objects rest on and in, and which of some places they are in or at."""
        found = set[Fact]()
        for name in names:
            item = self.items.get(name)
            if item is None:
                continue
            is_character, foot = item.kind == "character", self.foot(item.holder or name)[None]
            under = self.lineage(base) if item.kind != "fixture" and (base := self.support(name)) else []
            # What a thing shares with its support, such as the root of an imported set, says nothing.
            under = [each for each in under if each == base or each not in self.lineage(name)]
            under = [each for each in under if each in self.items]
            found |= {Fact("on", name, each) for each in under}
            found |= {Fact("holds", item.holder, name)} if item.holder else set()
            asked = [("in", each) for each in under if np.ptp(self.boxes[each], axis=0)[:2].min() <= _ROOM]
            asked += [(relation, each) for each in places if each != name for relation in ("in", "at")]
            asked += [("on", each) for each in places if each != name and each not in self.boxes]
            for relation, place in asked:
                is_judged = not item.holder or (relation == "in" and place != item.holder)
                if is_judged and self.contains(relation, place, foot, is_character or bool(item.holder))[0]:
                    found.add(Fact(relation, name, place))
        return found

    @cached_property
    def loose(self) -> list[str]:
        """What stands about, and is large enough to be in a walker's way."""
        wholes = dict.fromkeys(self.whole(each) for each in self._owners if self.size(each) > 0.15)
        return [each for each in wholes if self.is_loose(each)]

    @cached_property
    def floor_plan(self) -> FloorPlan:
        points = np.array([*self.interests, *(each.foot for each in self.doorways.values())])
        box = np.array([points.min(0), points.max(0)])
        # A wall may be walked round, so the plan goes on to the ends of those that it meets.
        for _ in range(2):
            walls = [
                self._own[each] for each in self.near(box, _MARGIN) if np.ptp(self._own[each][:, 2]) > 1.5
            ]
            box = _union(box, *walls).clip(points.min(0) - 15, points.max(0) + 15)
        box[:, 2] = points[:, 2].min() - 1.0, points[:, 2].max() + 1.0
        box[:, :2] += np.array([[-_MARGIN], [_MARGIN]])
        return FloorPlan(self.without({*self.doorways, *self.loose}), box, self.doorways)

    def exit(self, place: str) -> tuple[str, int]:
        """Return the door to OUTSIDE or INSIDE, and on which side of it that lies, as 1 or -1.

        Raises:
            InputError: The scene has no door to walk through.
        """
        door, side = self._exit
        return door, side if place == OUTSIDE else -side

    @cached_property
    def _exit(self) -> tuple[str, int]:
        """Outside is the least enclosed room. Where that tells nothing, it is beyond the nearest door."""
        if not (sides := self.floor_plan.sides if self.doorways else {}):
            raise InputError(
                'The scene has no door to walk through, so nothing tells where "outside" is. '
                'Add an Empty named "Outside" there.'
            )
        start = self.interests[0]
        openness = {room: self.floor_plan.openness(room) for pair in sides.values() for room in pair}

        def rank(way: tuple[str, int]) -> tuple[float, ...]:
            (there, here), offsets = sides[way[0]][:: way[1]], self.doorways[way[0]].offsets(start)
            # A set that is open to the camera is still indoors.
            is_outer = openness[there] > 4 * openness[here] + 20
            return -openness[there] * is_outer, way[1] * offsets[1] > 0, there == here, float(norm(offsets))

        return min(((door, side) for door in sides for side in (1, -1)), key=rank)


def _union(*boxes: Floats) -> Floats:
    corners = np.vstack(boxes)
    return np.array([corners.min(0), corners.max(0)])
