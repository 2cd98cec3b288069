"""Read the facts of a scene as it is on some frame."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import unscaled
from ...planning_core.geometry.rotations import transform
from ...planning_core.progress import Steps
from ...planning_core.shots.goals.facts import INSIDE, OUTSIDE, PLACING, Fact
from ...planning_core.shots.goals.layout import LARGEST, Item, Layout
from ...planning_core.shots.goals.rooms import Doorway, doorway_of
from ...planning_core.shots.goals.situation import NO_ROOM, Situation, Thing
from ..baking.props import HOLD
from ..cargo import triangles_of
from ..crowds.records import agent_of
from ..fixtures import marks
from ..fixtures.survey import Survey, survey
from ..fixtures.working import held_by
from ..frames import visiting
from ..obstacles import read_world
from ..reading import read_humanoid
from ..scene import carriers_of, holding_bone, is_part_of, is_skinned_to, world_matrix
from ..shots import cues, lists
from ..slicing import READING, in_steps
from ..units import to_metres
from . import stored

Answer = TypeVar("Answer")

_OPEN, _SHUT = 0.6, 0.02  # shares of its travel. In between a fixture is neither
_LOWEST_DOOR, _MOST_KEYS = 0.8, 3


def last_frame(scene: bpy.types.Scene, uids: Collection[str] | None = None) -> int:
    """Return the frame by which some tasks, or all, are done."""
    ends = (end for uid, end in ends_of(scene).items() if uids is None or uid in uids)
    return max(ends, default=scene.frame_start)


def ends_of(scene: bpy.types.Scene) -> dict[str, int]:
    """Return the last frame of each task that plays, by its uid."""
    return {each.uid: each.frames[1] for each in cues.read_cues(scene) if each.record}


class Reader:
    """Holds no Blender data. Lengths are an adult's metres, by the size of the first character."""

    def __init__(self, asked: Sequence[Fact], relations: Sequence[tuple[str, bool]] = ()) -> None:
        """Whatever the `asked` facts name is looked at closely. `relations` are the users' own."""
        scene = bpy.context.scene
        names = dict.fromkeys(name for each in asked for name in each.names)
        self.named = [each for each in names if each.isprintable() and each in scene.objects]
        places = dict.fromkeys(each.other for each in asked if each.relation in PLACING)
        self.places = [each for each in places if each in (*self.named, OUTSIDE, INSIDE)]
        self.worked = {each.subject for each in asked if each.relation in ("open", "closed", "locked")}
        self.relations, self.to_metres = relations, to_metres(scene)
        rigs = [each for each in scene.objects if each.type == "ARMATURE" and agent_of(each) is None]
        # Of a game skeleton that copies a control rig, only the latter is a character.
        rigs = [each for each in rigs if each.name in names or len(carriers_of(each) & set(rigs)) == 1]
        self.characters = sorted((each.name for each in rigs), key=lambda name: (name not in names, name))
        seen = {
            one
            for each in scene.objects
            if each.type == "MESH" and not each.hide_render
            for one in carriers_of(each)
        }
        able = [name for name in self.characters if not scene.objects[name].library]
        self.cast = tuple([name for name in able if scene.objects[name] in seen] or able)
        self.scale, self.doorways = self._scale(), dict[str, Doorway]()
        self.first_places: list[Floats] = []

    def _scale(self) -> float:
        for name in [each for each in self.characters if each in (*self.named, *self.cast)][:3]:
            with suppress(InputError):
                return float(read_humanoid(bpy.context.scene.objects[name], "").body.scale)
        return 1.0

    @contextmanager
    def at(self, frame: int) -> Iterator["Reading"]:
        with visiting(bpy.context.scene, None, frame):
            yield Reading(self, frame)

    def look(self, frame: int, ask: Callable[["Reading"], Answer]) -> Steps[Answer]:
        """Like `at`, but in steps."""

        def read() -> Answer:
            with self.at(frame) as reading:
                return ask(reading)

        yield READING
        return (yield from in_steps(read))

    def matrix(self, obj: bpy.types.Object) -> Floats:
        """Return an object's (4, 4) matrix on the present frame, in metres."""
        return self.to_metres @ np.array(world_matrix(obj, bpy.context.evaluated_depsgraph_get()), float)

    def upright(self, name: str) -> Floats:
        """Return the (3, 3) rotation in which an object stands before the shot."""
        scene = bpy.context.scene
        with visiting(scene, None, scene.frame_start):
            return unscaled(self.matrix(scene.objects[name]))[:3, :3]


class Reading:
    """The scene must stay on the frame while this is used."""

    def __init__(self, reader: Reader, frame: int) -> None:
        self._reader, self._frame, scene = reader, frame, bpy.context.scene
        self._fixtures = dict(self._surveys())
        rigs = [scene.objects[name] for name in reader.characters]
        holders = {obj.name: rig.name for rig in rigs for obj in _in_the_hands(rig)}
        movers = [each for each in scene.objects if each.type == "ARMATURE"]
        world = read_world(None, bpy.context.evaluated_depsgraph_get(), reader.to_metres, movers=movers)
        contents = {name for each in self._fixtures.values() for name in each.contents}
        items = {}
        for obj in scene.objects:
            if obj in rigs:
                items[obj.name] = self._character(obj)
            elif obj.name in holders or obj.name in reader.named or not carriers_of(obj) & set(movers):
                items[obj.name] = self._item(obj, holders.get(obj.name, ""), obj.name in contents)
        for name, found in self._fixtures.items():
            if found.fixture.is_door and np.ptp(found.fixture.box[:, 1]) > _LOWEST_DOOR * reader.scale:
                reader.doorways.setdefault(name, doorway_of(found.fixture, reader.scale))
        self.layout = layout = Layout(world, reader.scale, items, reader.doorways)
        # Where the first character stood at first tells which side of a door is inside.
        concerned = [*reader.characters[:1], *reader.named, *reader.cast[:8]]
        places = [layout.foot(each) for each in concerned if each in items]
        reader.first_places = reader.first_places or places
        layout.interests += [*reader.first_places, *places]

    def _surveys(self) -> Iterator[tuple[str, Survey]]:
        for obj in bpy.context.scene.objects:
            is_asked = obj.name in self._reader.worked
            try:
                is_marked = marks.kind_of(obj) != "none" and not obj.hide_render
                if (is_marked or (is_asked and obj.type != "ARMATURE")) and (
                    found := survey(obj, self._reader.to_metres)
                ):
                    yield obj.name, found
            except InputError:
                if is_asked:
                    raise

    def _character(self, obj: Any) -> Item:
        shown, reader = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()), self._reader
        bones = [
            each for each in shown.pose.bones if each.bone.use_deform and each.parent
        ] or shown.pose.bones
        heads = np.array([each.head for each in bones] or [(0, 0, 0)])
        points = transform(reader.matrix(obj), heads) / reader.scale
        foot = np.append(np.median(points[:, :2], axis=0), points[:, 2].min())
        with suppress(InputError):
            if obj.name in (*reader.named, *reader.characters[:6]):
                rig = read_humanoid(obj, "")
                low = rig.pose.positions[[leg.end for leg in rig.body.anatomy.legs]]
                low = transform(reader.to_metres @ np.linalg.inv(rig.to_plan), low) / reader.scale
                foot = np.append(low[:, :2].mean(0), low[:, 2].min() - 0.07)
        return Item("character", foot, box=foot + np.array([(-0.15, -0.15, 0), (0.15, 0.15, 1.7)]))

    def _item(self, obj: Any, holder: str, is_content: bool) -> Item:
        matrix = np.diag([*[1 / self._reader.scale] * 3, 1]) @ self._reader.matrix(obj)
        is_linked = obj.library or (obj.override_library and obj.override_library.is_system_override)
        kind = "fixture" if obj.name in self._fixtures else "linked" if is_linked else "plain"
        is_apart = is_content or any(each.name.startswith(HOLD) for each in obj.constraints)
        item = Item(
            kind,
            matrix[:3, 3],
            "" if is_apart or holder or not obj.parent else obj.parent.name,
            holder=holder,
        )
        if found := self._fixtures.get(obj.name):
            shut, middle = (
                found.fixture.placements(np.zeros(1))[0],
                found.fixture.box.mean(0) @ found.fixture.axes,
            )
            item = item._replace(origin=transform(shut, middle) / self._reader.scale)
        if obj.type == "EMPTY" and obj.empty_display_type == "CUBE":
            item = item._replace(zone=np.linalg.pinv(matrix @ np.diag([*[obj.empty_display_size] * 3, 1])))
        if holder:
            own = triangles_of(
                obj.name, lambda each: is_part_of(each, obj), bpy.context.evaluated_depsgraph_get()
            )
            points = transform(self._reader.to_metres, own.reshape(-1, 3)) / self._reader.scale
            item = item._replace(box=np.array([points.min(0), points.max(0)]) if len(points) else None)
        return item

    def facts(self, names: Collection[str] | None = None) -> set[Fact]:
        """Return what is true of some objects, or of all."""
        layout, reader, objects = self.layout, self._reader, bpy.context.scene.objects
        close = [*reader.named, *reader.characters[:6]] if names is None else names
        found = layout.facts(close, reader.places)
        if names is None:
            found |= layout.facts((each for each in layout.boxes if layout.size(each) <= LARGEST), ())
            # What a named thing rests on may be put somewhere with it, or be what it is put on.
            found |= layout.facts({each.other for each in found if each.subject in close}, reader.places)
        for name, each in self._fixtures.items():
            share = each.fixture.opened / max(each.fixture.travel, 1e-9)
            states = {
                "open": share > _OPEN,
                "closed": share < _SHUT,
                "locked": marks.is_locked(objects[name]),
            }
            found |= {Fact(relation, name) for relation, is_so in states.items() if is_so}
            found |= {Fact(relation, one, name) for one in each.contents for relation in ("on", "in")}
        return self._with_own(found)

    def _with_own(self, found: set[Fact]) -> set[Fact]:
        """Add what custom properties say, and then what the tasks so far have made of that."""
        scene = bpy.context.scene
        for relation, has_object in self._reader.relations:
            key = relation.removeprefix("is ")
            for obj in scene.objects:
                value = obj.get(key, obj.get(key.replace(" ", "_")))
                other = getattr(value, "name", value) if has_object else ""
                if value and (not has_object or (isinstance(other, str) and other in self.layout.items)):
                    found.add(Fact(relation, obj.name, other))
        effects = {uid: own for each in stored.read_written(scene) for uid, own in each.tasks.items() if own}
        ends = ends_of(scene) if effects else {}
        order = [each.uid for each in lists.entries(scene) if each.uid in effects and each.uid in ends]
        for uid in sorted((each for each in order if ends[each] <= self._frame), key=ends.__getitem__):
            for fact in effects[uid]:
                (found.add if fact.is_so else found.discard)(fact.plain)
        return {each for each in found if set(each.names) <= {*self.layout.items, OUTSIDE, INSIDE}}

    def situation(self) -> Situation:
        layout, objects, facts = self.layout, bpy.context.scene.objects, self.facts()
        keys = {
            each.subject: self._keys(objects[each.subject]) for each in facts if each.relation == "locked"
        }
        layout.interests += [layout.foot(key) for own in keys.values() for key in own]
        vars(layout).pop("floor_plan", None)
        sides = layout.floor_plan.sides if layout.doorways else {}
        passages = {door: rooms for door, rooms in sides.items() if rooms[0] != rooms[1]}
        things = {name: self._thing(name, bool(passages)) for name in layout.items}
        for place in (each for each in (OUTSIDE, INSIDE) if each in self._reader.places):
            door, side = layout.exit(place)
            things[place] = Thing("place", tuple(layout.middle(place)), sides[door][side < 0])
        return Situation(things, frozenset(facts), self._reader.cast, keys, passages)

    def _keys(self, obj: bpy.types.Object) -> tuple[str, ...]:
        """Where no key is set, any small thing will do, but one that is called so does best."""
        layout = self.layout
        if key := marks.stored(obj).get("key"):
            return (key.name,) * (key.name in layout.items)
        small = [each for each in layout.boxes if layout.size(each) < 0.2 and layout.whole(each) == each]
        small = [each for each in small if layout.is_loose(each) or layout.items[each].holder]
        small = [each for each in small if "key" in each.casefold()] or small
        away = {each: np.linalg.norm(layout.middle(each) - layout.middle(obj.name)) for each in small}
        return tuple(sorted(small, key=away.__getitem__)[:_MOST_KEYS])

    def _thing(self, name: str, has_rooms: bool) -> Thing:
        layout, item = self.layout, self.layout.items[name]
        middle = layout.middle(name)
        room = layout.floor_plan.room_at(layout.foot(name)) if has_rooms else NO_ROOM
        if item.kind in ("character", "fixture") or name not in layout.boxes:
            return Thing(item.kind if name in layout.boxes else "place", tuple(middle), room)
        sizes, whole = np.sort(np.ptp(layout.boxes[name], axis=0)), layout.whole(name)
        role = "movable" if item.kind == "plain" and sizes[2] <= LARGEST else "fixed"
        hands = 2 if sizes[0] > 0.12 and sizes[1] > 0.2 and not item.holder else 1
        return Thing(role, tuple(middle), room, hands, whole * (whole != name))


def _in_the_hands(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """A part of what is held does not count, and a rig is read only if something is tied to it."""
    tied = [
        obj
        for obj in bpy.context.scene.objects
        if (len(obj.constraints) or obj.parent == armature) and obj.type != "ARMATURE"
        if holding_bone(obj, armature) and not is_skinned_to(obj, armature)
    ]
    try:
        return list(held_by(armature, read_humanoid(armature, ""))) if tied else []
    except InputError:  # such as a robot arm
        return [obj for obj in tied if any(each.name.startswith(HOLD) for each in obj.constraints)]
