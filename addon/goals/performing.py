"""Turn the steps of a goal into tasks, and have the shot's planners say whether they can be done."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import MotionwrightError, PlanningError
from ...planning_core.geometry.rotations import norm, transform, yaw_of
from ...planning_core.progress import Progress, Steps
from ...planning_core.shots.goals import hindrances
from ...planning_core.shots.goals.actions import filled
from ...planning_core.shots.goals.domain import Domain, Step
from ...planning_core.shots.goals.facts import ASIDE, FREE, PLACING, Fact
from ...planning_core.shots.goals.pursuit import Attempt
from ...planning_core.shots.goals.spots import Wish, resting_spots, standing_spots
from ..cargo import read_cargo
from ..shots import directing
from .drafting import Draft
from .reading import Reader, Reading, ends_of, last_frame

Table = dict[str, Any]
_LAST_SEED = 2**31 - 1


class _Task(NamedTuple):
    uid: str
    character: str
    concerns: set[str] | None  # None for all that there is


class Performer:
    """Attributes:
    effects: The users' own facts that each task brings about, by its uid.
    planned: The names of the tasks that were planned anew.
    warnings: Of the shot's planners, by the task that they are about.
    """

    def __init__(self, reader: Reader, domain: Domain, draft: Draft, seed: int, responsive: bool) -> None:
        self._reader, self._domain, self._draft = reader, domain, draft
        self._seed, self._responsive, scene = seed, responsive, bpy.context.scene
        self.effects, self.planned = dict[str, list[Fact]](), set[str]()
        self._counts, self._hands = [len(draft.uids)], dict[Step, str]()
        self._kept_clear: dict[str, list[Floats]] = {}
        ends = ends_of(scene)
        last = sorted(ends, key=ends.__getitem__)[-1:]
        self._tasks = [_Task(uid, draft.entry(uid).character.name, None) for uid in last]

    def perform(self, attempt: Attempt) -> Steps[None]:
        scene, step, effects = bpy.context.scene, attempt.step, self._domain.effects(attempt.step)
        yield (progress := Progress(f"{step.who}: {self._domain.describe(step)}", 0.0))
        try:
            concerns = None if ASIDE in step.args else self._domain.concerns(step, attempt.needs)
            for table in (yield from self._tables(attempt)):
                seed = (self._seed + attempt.variant) % _LAST_SEED
                self._write({"character": step.who, "seed": seed} | table, concerns)
            if len(self._draft.uids) > self._counts[-1]:
                yield progress
                result = yield from directing.plan(self._responsive)
                self.planned |= {each["name"] for each in result.tasks if each["replanned"]}
                name = self._draft.entry(self._draft.uids[-1]).name
                for grip in next(each["grips"] for each in result.tasks if each["name"] == name)[-1:]:
                    self._hands.setdefault(step, grip["hand"])
                self.effects[self._draft.uids[-1]] = [each for each in effects if each.is_own]
            checked = [each for each in effects if not each.is_own and each.relation != ASIDE]
            names = [name for each in checked for name in each.names]
            facts = yield from self._reader.look(last_frame(scene), lambda reading: reading.facts(names))
            if wrong := [each for each in checked if (each.plain in facts) != each.is_so]:
                raise PlanningError(f"Afterwards it is still not so that {wrong[0]}.", "verify")
        except MotionwrightError as error:
            if error.task:
                error.args, error.task = (str(error).removeprefix(f'"{error.task}": '),), None
            self.retreat(len(self._counts) - 1)
            raise
        self._counts.append(len(self._draft.uids))

    def retreat(self, count: int) -> None:
        del self._counts[count + 1 :]
        gone = self._draft.uids[self._counts[-1] :]
        self._tasks = [each for each in self._tasks if each.uid not in gone]
        self._draft.keep(self._counts[-1])

    def _write(self, table: Table, concerns: set[str] | None) -> None:
        """Characters work side by side, unless their tasks are about the same things."""
        who, awaited = table["character"], dict[str, str]()
        for uid, other, about in self._tasks:
            if other == who and about is None:
                awaited.clear()  # it has waited for them all before
            elif other != who and (about is None or concerns is None or about & concerns):
                awaited[other] = uid
        entries = [self._draft.entry(each.uid) for each in self._tasks if each.character == who]
        for name in (self._draft.entry(uid).name for uid in awaited.values()):
            if not any(each.kind == "wait" and each.wait.until == name for each in entries):
                wait = {"character": who, "kind": "wait", "name": f"Wait for {name}", "until": name}
                self._tasks.append(_Task(self._draft.add(wait).uid, who, set()))
                entries = [self._draft.entry(each.uid) for each in self._tasks if each.character == who]
        self._tasks.append(_Task(self._draft.add(table).uid, who, concerns))

    def _tables(self, attempt: Attempt) -> Steps[list[Table]]:
        action, who, args = step = attempt.step
        if own := self._domain.actions.get(action):
            name = " ".join([action[0].upper() + action[1:], *args[:1]])
            return [{"name": name} | each for each in filled(own.tasks, own.binding(who, args))]
        if action in ("go", "place"):
            ask = partial(self._go if action == "go" else self._place, attempt)
            return (yield from self._reader.look(last_frame(bpy.context.scene), ask))
        table = {"kind": action, "object": args[0]} | ({"to": args[1]} if action == "give" else {})
        if attempt.swaps_hands:
            table["hand"] = "left" if self._hands.get(step) == "right" else "right"
        return [table]

    def _wish(self, step: Step, reading: Reading) -> Wish:
        (fact,), layout = self._domain.effects(step), reading.layout
        shunned = [
            each.plain
            for each in self._domain.goal
            if not each.is_so and each.subject == fact.subject and each.relation in PLACING
        ]
        zones = [np.append(layout.middle(name), 0.8) for name in layout.items if layout.is_fixture(name)]
        small = [each for each in self._reader.named if each not in layout.boxes or layout.is_loose(each)]
        zones += [np.append(layout.middle(name), 0.3) for name in small if name != fact.subject]
        return Wish(
            fact,
            step.who,
            shunned,
            np.vstack([np.zeros((0, 4)), *zones, *self._kept_clear.get(fact.subject, ())]),
        )

    def _nth(self, spots: Iterator[Floats], number: int, wish: Wish, reading: Reading) -> Floats:
        if (spot := next(islice(spots, number, None), None)) is None:
            what = "to stand" if wish.fact.subject == wish.who else "for it that a hand can get to"
            point = self._in_the_world(reading.layout.middle(wish.fact.other or wish.who))
            raise PlanningError(
                f"There is no {'other ' * bool(number)}free spot {what}. Make room.", "room", point=point
            )
        return spot

    def _in_the_world(self, point: Floats) -> list[float]:
        return list(
            transform(np.linalg.inv(self._reader.to_metres), self._reader.scale * point).round(4).tolist()
        )

    def _go(self, attempt: Attempt, reading: Reading) -> list[Table]:
        """A task that names its goal follows that when it is moved, so a point is only the second choice."""
        wish, layout, number = self._wish(attempt.step, reading), reading.layout, attempt.variant
        (relation, who, place, _), obj = wish.fact, None
        if wish.fact in reading.facts([who]):
            return []
        if place in layout.items and not wish.shunned and (obj := bpy.context.scene.objects[place]):
            others = [layout.foot(each) for each in self._reader.characters if each != who]
            is_taken = any(norm((each - layout.middle(place))[:2]) < 0.6 for each in others)
            is_solid = place in layout.boxes
            if (obj.type == "MESH" and relation == "at") if is_solid else not is_taken:
                if not number:
                    return [{"kind": "go", "goal": place}]
                number -= 1
        spot = self._nth(standing_spots(layout, wish), number, wish, reading)
        name = f"Go to {place}" if place in layout.items else f"Go {place[1:] or 'aside'}"
        table: Table = {"kind": "go", "name": name, "goal": self._in_the_world(spot)}
        if relation == "at" and norm((way := layout.middle(place) - spot)[:2]) > 0.4:
            table["heading"] = round(math.degrees(yaw_of(way)) + 90)
        return [table]

    def _place(self, attempt: Attempt, reading: Reading) -> list[Table]:
        """A point would leave the object as tilted as it is carried, so its goal is an Empty."""
        wish, reader = self._wish(attempt.step, reading), self._reader
        relation, name, place, _ = wish.fact
        upright, obj = reader.upright(name), bpy.context.scene.objects[name]
        prop = read_cargo(obj, bpy.context.evaluated_depsgraph_get(), reader.to_metres).prop
        placement = self._nth(
            resting_spots(reading.layout, wish, prop, upright), attempt.variant, wish, reading
        )
        unit = float(reader.to_metres[0, 0])
        placement[:3, 3] /= unit
        where = f"{relation} {place}" if place in reading.layout.items else place[1:] or "aside"
        spot = self._draft.spot(f"{name} {where}", placement, prop.radius / unit)
        return [{"kind": "place", "name": f"Put {name} {where}", "object": name, "goal": spot}]

    def suspects(self, step: Step, error: MotionwrightError) -> list[Fact]:
        if not isinstance(error, PlanningError) or error.stage in ("weight", "timing", "locked"):
            return []
        with self._reader.at(last_frame(bpy.context.scene)) as reading:
            layout, target = reading.layout, self._domain.target(step) or step.who
            facts = reading.facts(
                [each for each in (target, *self._reader.characters[:6]) if each in layout.items]
            )
            point = layout.middle(target)
            if error.point and (step.action in ("place", "open", "close", "unlock")):
                point = transform(self._reader.to_metres, np.array(error.point)) / self._reader.scale
            spared = {step.who, *step.args} | {each.other for each in facts if each[:2] == ("on", target)}
            way, standing = hindrances.on_the_way(layout, step.who, point)
            near = hindrances.shields(layout, point, spared) if step.action != "go" else []
            names = [layout.whole(error.blocker)] if error.blocker in layout.items else []
            if error.stage != "verify" or not names:  # a motion that far on was stopped by just that
                names += [*standing, *near] if error.stage == "route" else [*near, *standing]
            found = []
            for name in (each for each in dict.fromkeys(names) if each not in spared):
                if layout.is_fixture(name):
                    found.append(Fact("closed" if Fact("open", name) in facts else "open", name))
                elif layout.is_loose(name) or name in self._reader.cast:
                    found.append(Fact(ASIDE, name))
                    points = np.vstack([point, layout.middle(name), way[::3]])
                    self._kept_clear.setdefault(name, []).append(np.c_[points, np.full(len(points), 0.4)])
        held = [
            each.other for each in facts if each[:2] == ("holds", step.who) and each.other not in step.args
        ]
        return found + [Fact(FREE, step.who, "2")] * bool(held and step.action in ("pick", "open", "close"))
