"""The scene as the search sees it, and the states that it goes through. Lengths are an adult's metres."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .facts import ASIDE, FREE, PLACING, Fact

NO_ROOM = -1
Point = tuple[float, float, float]


class Thing(NamedTuple):
    """Any object. Its role is "character", "fixture", "movable", "fixed", or "place" if it has no surface."""

    role: str
    position: Point = (0.0, 0.0, 0.0)
    room: int = NO_ROOM
    hands: int = 1  # that it takes to hold
    whole: str = ""  # what it is a part of, if anything


@dataclass(frozen=True, eq=False)
class Situation:
    """Attributes:
    facts: All that is true, as far as the goal and the actions can ask.
    cast: The characters that may be given tasks without being named.
    keys: What would unlock each fixture that is locked.
    passages: The two rooms that each door joins.
    """

    things: Mapping[str, Thing]
    facts: frozenset[Fact]
    cast: tuple[str, ...]
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    passages: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def role(self, name: str) -> str:
        return self.things[name].role

    @cached_property
    def placings(self) -> dict[str, tuple[Fact, ...]]:
        """The facts that say where each object is, or who holds it."""
        found: dict[str, tuple[Fact, ...]] = {}
        for fact in sorted(self.facts):
            if name := located(fact):
                found[name] = (*found.get(name, ()), fact)
        return found

    @cached_property
    def dependants(self) -> dict[str, list[str]]:
        """What rests on each object, or is in each character's hands."""
        return _by_bearer(self.placings)

    def route(self, start: int, ends: Iterable[int], tolls: Mapping[str, float]) -> tuple[str, ...] | None:
        """Return the cheapest doors to go through, of those that have a toll."""
        queue, seen = [(0.0, tuple[str, ...](), start)], set[int]()
        while queue:
            cost, doors, room = heapq.heappop(queue)
            if room in ends:
                return doors
            if room not in seen:
                seen.add(room)
                for door, toll in tolls.items():
                    if room in (sides := self.passages[door]):
                        heapq.heappush(queue, (cost + toll, (*doors, door), sum(sides) - room))
        return None


def _by_bearer(placings: Mapping[str, tuple[Fact, ...]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, facts in placings.items():
        for fact in (each for each in facts if each.relation in ("on", "holds")):
            found.setdefault(fact.subject if fact.relation == "holds" else fact.other, []).append(name)
    return found


def located(fact: Fact) -> str:
    """Return the object whose place a fact gives, if it gives any."""
    return fact.other if fact.relation == "holds" else fact.subject * (fact.relation in (*PLACING, ASIDE))


@dataclass(frozen=True, eq=False)
class State:
    """Only what differs from the Situation is kept, so that objects which are left alone cost nothing."""

    situation: Situation
    moved: Mapping[str, tuple[Fact, ...]] = field(default_factory=dict)
    changed: Mapping[Fact, bool] = field(default_factory=dict)
    spots: Mapping[str, tuple[int, Point]] = field(default_factory=dict)  # rooms and positions

    @cached_property
    def key(self) -> tuple[object, ...]:
        rooms = {
            name: each[0] for name, each in self.spots.items() if each[0] != self.situation.things[name].room
        }
        return frozenset(self.moved.items()), frozenset(self.changed.items()), frozenset(rooms.items())

    def placings(self, name: str) -> tuple[Fact, ...]:
        return self.moved[name] if name in self.moved else self.situation.placings.get(name, ())

    def holder(self, name: str) -> str:
        return next((each.subject for each in self.placings(name) if each.relation == "holds"), "")

    def spot(self, name: str) -> tuple[int, Point]:
        name = self.holder(name) or name
        return self.spots.get(name) or (
            self.situation.things[name].room,
            self.situation.things[name].position,
        )

    def dependants(self, name: str) -> list[str]:
        """Return what rests on an object, or is in a character's hands."""
        stayed = [each for each in self.situation.dependants.get(name, ()) if each not in self.moved]
        return [*stayed, *self._arrived.get(name, ())]

    @cached_property
    def _arrived(self) -> dict[str, list[str]]:
        return _by_bearer(self.moved)

    def around(self, name: str) -> list[Fact]:
        """Return where an object is, where that is in turn, and so on."""
        found = list(self.placings(name))
        for fact in found:
            if fact.relation in PLACING:
                found += [each for each in self.placings(fact.other) if each not in found]
        return found

    def is_true(self, fact: Fact) -> bool:
        plain = fact.plain
        if fact.relation == FREE:
            held = [each for each in self.dependants(fact.subject) if self.holder(each)]
            return 2 - sum(self.situation.things[each].hands for each in held) >= int(fact.other)
        if fact.relation == ASIDE:
            now = self.moved.get(fact.subject)
            before = self.situation.placings.get(fact.subject, ())
            return (
                bool(now) and not self.holder(fact.subject) and self.placings(fact.subject)[0] not in before
            )
        if not (name := located(plain)):
            return self.changed.get(plain, plain in self.situation.facts) == fact.is_so
        is_so = plain in self.placings(name)
        if not is_so and fact.relation == "in" and name in self.moved:
            is_so = any(each.relation == "in" and each.other == fact.other for each in self.around(name))
        return is_so == fact.is_so

    def after(self, effects: Iterable[Fact], spots: Mapping[str, tuple[int, Point]]) -> "State":
        """Whoever gets a new spot is no longer where it was, unless an effect says so."""
        moved, changed = {**self.moved, **dict.fromkeys(spots, ())}, dict(self.changed)
        spots = {**self.spots, **spots}
        for fact in effects:
            if (name := located(fact)) and not fact.is_so:
                now = moved.get(name, self.placings(name))
                moved[name] = tuple(each for each in now if each != fact.plain)
            elif name:
                moved[name] = (fact, *self._implied(fact))
                spots[name] = (
                    self.spot(fact.other)
                    if fact.relation in PLACING
                    else spots.get(self.holder(name) or name, self.spot(name))
                )
            else:
                changed[fact.plain] = fact.is_so
                if fact.relation in ("open", "closed"):
                    changed[Fact("closed" if fact.relation == "open" else "open", fact.subject)] = False
        changed = {fact: is_so for fact, is_so in changed.items() if is_so != (fact in self.situation.facts)}
        return State(self.situation, moved, changed, spots)

    def _implied(self, fact: Fact) -> tuple[Fact, ...]:
        if fact.relation not in PLACING:
            return ()
        role = self.situation.role(fact.other)
        if role == "place":
            return (fact._replace(relation="in"),) * (fact.relation != "in")
        if fact.relation == "in" and role in ("fixture", "movable"):
            return (fact._replace(relation="on"),)
        return ()
