"""The steps that make a fact true, what each needs, and what it does."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import NamedTuple

from .actions import WHO, Action, bound, filled, texts_in
from .facts import ASIDE, FREE, PLACING, Fact
from .situation import NO_ROOM, Situation, State

Needs = tuple[Fact, ...]
_VOLUNTEERS, _MOST_CHOICES, _MOST_BINDINGS = 3, 6, 12
# Costs, beside 1 for any step: of the longest walk, of troubling someone whom the goal does not name, and
# of working with a hand full.
_WALK, _UNNAMED, _LADEN = 0.5, 1.0, 0.6
_TOLLS = {"open": 0.1, "shut": 1.0, "locked": 4.0}


class Step(NamedTuple):
    """The arguments of "go" are a relation and a place; of "place" an object and those; of "give" an object
    and its taker; of a user's action its parameters after WHO; and of the others just an object."""

    action: str
    who: str
    args: tuple[str, ...]


@dataclass
class Lessons:
    """What the motion planners have taught.

    Attributes:
        needs: More preconditions. A step with no `who` stands for anybody's.
        bans: Why each of some steps cannot be done.
        minds_doors: Whether the floor plan is trusted to say which doors must be open.
    """

    needs: list[tuple[Step, Fact]] = field(default_factory=list)
    bans: dict[Step, str] = field(default_factory=dict)
    minds_doors: bool = True


class Domain:
    def __init__(self, situation: Situation, goal: Sequence[Fact], actions: Sequence[Action] = ()) -> None:
        self.situation, self.goal, self.lessons = situation, tuple(goal), Lessons()
        self.actions = {each.name: each for each in actions}
        self.start, things = State(situation), situation.things
        names = list(dict.fromkeys(name for fact in goal for name in fact.names))
        self._named = [each for each in names if things[each].role == "character"]
        self._by_nearness = sorted(
            things,
            key=lambda name: (min(math.dist(things[name].position, things[n].position) for n in names), name),
        )
        cast = set(situation.cast) - set(self._named)
        self._cast = [*self._named, *[each for each in self._by_nearness if each in cast][:_VOLUNTEERS]]
        self._made = {fact.relation for each in actions for fact in each.effects}
        self._routes, self._own_steps = cache(self._find_routes), cache(self._find_own_steps)

    def achievers(self, fact: Fact, state: State) -> list[Step]:
        """Return the steps that would make a fact true, banned ones included."""
        return [*self._built_in(fact, state), *self._own_steps(fact)]

    def _built_in(self, fact: Fact, state: State) -> list[Step]:
        relation, subject, other, is_so = fact
        role = self.situation.role(subject)
        if relation in (*PLACING, ASIDE):
            where = (relation, other) if is_so else (ASIDE, "")
            if role == "character":
                return [Step("go", subject, where)]
            if role != "movable":
                return []
            # To be off something, it is enough to be in a hand.
            lifts = [Step("pick", who, (subject,)) for who in self._cast if not is_so and relation == "on"]
            return [
                *lifts,
                *(Step("place", who, (subject, *where)) for who in self._handlers(subject, state)),
            ]
        if relation == "holds" and is_so:
            # Nobody fetches for another before that has failed at something.
            givers = self._handlers(other, state) if self.lessons.bans else [state.holder(other)]
            givers = [each for each in givers if each not in (subject, "")]
            steps = [
                Step("pick", subject, (other,)),
                *(Step("give", who, (other, subject)) for who in givers),
            ]
            return steps * (self.situation.role(other) == "movable" and role == "character")
        if relation in ("holds", FREE):
            held = [other] if relation == "holds" else filter(state.holder, state.dependants(subject))
            return [Step("place", subject, (each, ASIDE, "")) for each in held]
        verb = {("open", True): "open", ("closed", True): "close", ("locked", False): "unlock"}
        if role != "fixture" or (relation, is_so) not in verb:
            return []
        holders = filter(None, map(state.holder, self.situation.keys.get(subject, ())))
        return [
            Step(verb[relation, is_so], who, (subject,)) for who in dict.fromkeys([*self._cast, *holders])
        ]

    def _handlers(self, name: str, state: State) -> list[str]:
        return list(dict.fromkeys(filter(None, [state.holder(name), *self._cast])))

    def _find_own_steps(self, fact: Fact) -> list[Step]:
        steps = []
        for action in self.actions.values():
            for effect in action.effects:
                pairs = list(zip(effect[1:3], fact[1:3], strict=True))
                binding = {key: name for key, name in pairs if key in action.parameters}
                if bound(effect, binding) == fact and all(self._may_be(action, *e) for e in binding.items()):
                    for each in islice(self._completed(action, binding), _MOST_BINDINGS):
                        who, *args = (each[key] for key in action.parameters)
                        steps.append(Step(action.name, who, tuple(args)))
        return steps

    def _may_be(self, action: Action, key: str, name: str) -> bool:
        choice, is_character = action.parameters[key], self.situation.role(name) == "character"
        return (is_character or key != WHO) and (
            name in choice if isinstance(choice, tuple) else choice == "object" or is_character
        )

    def _completed(self, action: Action, binding: dict[str, str]) -> Iterator[dict[str, str]]:
        """Bind the other parameters, first those that a fact which nothing changes narrows down."""
        fixed = [each for each in action.preconditions if each.is_own and each.relation not in self._made]
        if not (free := [key for key in reversed(action.parameters) if key not in binding]):
            yield binding
            return

        def known(facts: Sequence[Fact], key: str) -> list[Fact]:
            others = set(free) - {key}
            return [each for each in facts if key in each.names and others.isdisjoint(each.names)]

        key = max(free, key=lambda each: len(known(fixed, each)))
        choice, tests, hopes = action.parameters[key], known(fixed, key), known(action.preconditions, key)
        pool = (
            choice
            if isinstance(choice, tuple)
            else self._cast
            if choice == "character"
            else self._by_nearness
        )

        def met(facts: Sequence[Fact], name: str) -> int:
            return sum(self.start.is_true(bound(each, binding | {key: name})) for each in facts)

        held = any(each.relation == "holds" and each.other == key for each in action.preconditions)
        names = [
            name
            for name in pool
            if name not in binding.values() and not name.startswith("\0") and self._may_be(action, key, name)
            if not held or self.situation.role(name) == "movable"
            if met(tests, name) == len(tests)
        ]
        for name in sorted(names, key=lambda name: -met(hopes, name))[:_MOST_CHOICES]:
            yield from self._completed(action, binding | {key: name})

    def target(self, step: Step) -> str:
        """Return what the character has to get to, if anything."""
        if action := self.actions.get(step.action):
            binding = action.binding(step.who, step.args)
            places = [
                filled(task.get(key), binding)
                for task in action.tasks
                if task.get("kind") != "look"
                for key in ("object", "target", "goal")
            ]
            return next(
                (each for each in places if isinstance(each, str) and each in self.situation.things), ""
            )
        return step.args[-1]

    def ways(self, step: Step, state: State) -> list[Needs]:
        """Return the sets of preconditions, any one of which will do."""
        if step in self.lessons.bans:
            return []
        anybody = step._replace(who="")
        learnt = tuple(fact for each, fact in self.lessons.needs if each in (step, anybody))
        return [
            (*(Fact("open", door) for door in doors), *own, *learnt)
            for own in self._needs(step, state)
            for doors in self._doors(step, state)
        ]

    def _needs(self, step: Step, state: State) -> list[Needs]:
        (action, who, args), things = step, self.situation.things
        if own := self.actions.get(action):
            return [tuple(bound(each, own.binding(who, args)) for each in own.preconditions)]
        if action == "go":
            return [()]
        name = args[0]
        if action == "pick":
            needs = [Fact(FREE, who, str(things[name].hands)), *self._lids(name, state)]
            needs += [Fact("holds", holder, name, False) for holder in filter(None, [state.holder(name)])]
            for rider in dict.fromkeys([*self.situation.dependants.get(name, ()), *state.dependants(name)]):
                if not things[rider].whole:  # it would be left in the air
                    needs += [Fact("on", rider, name, False), Fact("holds", who, rider, False)]
            return [tuple(needs)]
        if action == "place":
            _, relation, place = args
            needs = [Fact("holds", who, name)]
            if relation in ("on", "in"):
                needs += [Fact("open", place)] * (things[place].role == "fixture") + self._lids(place, state)
                needs += [
                    Fact("holds", holder, place, False) for holder in filter(None, [state.holder(place)])
                ]
            return [tuple(needs)]
        if action == "give":
            return [(Fact("holds", who, name), Fact(FREE, args[1], str(things[name].hands)))]
        if action == "unlock":
            return [(Fact("holds", who, key),) for key in self.situation.keys.get(name, ())]
        return [(Fact(FREE, who, "1"), *[Fact("locked", name, "", False)] * (action == "open"))]

    def _lids(self, name: str, state: State) -> list[Fact]:
        """Return that the drawers are open in which something lies."""
        under = [each.other for each in state.around(name) if each.relation == "on"]
        return [Fact("open", each) for each in under if self.situation.role(each) == "fixture"]

    def _doors(self, step: Step, state: State) -> list[tuple[str, ...]]:
        start, target, passages = state.spot(step.who)[0], self.target(step), self.situation.passages
        ends = passages.get(target) or (state.spot(target)[0] if target else start,)
        if start in ends or NO_ROOM in (start, *ends) or not self.lessons.minds_doors:
            return [()]
        states = tuple(
            "open"
            if state.is_true(Fact("open", door))
            else "locked"
            if state.is_true(Fact("locked", door))
            else "shut"
            for door in passages
        )
        return self._routes(start, ends, states)

    def _find_routes(
        self, start: int, ends: tuple[int, ...], states: tuple[str, ...]
    ) -> list[tuple[str, ...]]:
        """Return the best, the best without each of its shut doors, and the best with none that is locked."""
        doors: Mapping[str, str] = dict(zip(self.situation.passages, states, strict=True))

        def without(*shunned: str) -> tuple[str, ...] | None:
            tolls = {door: _TOLLS[each] for door, each in doors.items() if door not in shunned}
            return self.situation.route(start, ends, tolls)

        if (best := without()) is None:
            return [()]  # perhaps there is a ladder
        others = [without(door) for door in best if doors[door] != "open"]
        others.append(without(*(door for door, each in doors.items() if each == "locked")))
        return [each for each in dict.fromkeys([best, *others]) if each is not None]

    def effects(self, step: Step) -> Needs:
        action, who, args = step
        if own := self.actions.get(action):
            return tuple(bound(each, own.binding(who, args)) for each in own.effects)
        if action in ("go", "place"):
            return (Fact(args[-2], who if action == "go" else args[0], args[-1]),)
        if action in ("pick", "give"):
            return (Fact("holds", who if action == "pick" else args[1], args[0]),)
        relation = {"open": "open", "close": "closed", "unlock": "locked"}[action]
        return (Fact(relation, args[0], "", action != "unlock"),)

    def after(self, step: Step, needs: Needs, state: State) -> State:
        spots, target, room = {}, self.target(step), state.spot(step.who)[0]
        if target in self.situation.passages:  # it stays on the side that it comes to
            for door in (each.subject for each in needs if each.relation == "open"):
                sides = self.situation.passages.get(door, ())
                room = sum(sides) - room if room in sides and door != target else room
            spots[step.who] = room, state.spot(target)[1]
        elif target:
            there, position = state.spot(target)
            spots[step.who] = room if there == NO_ROOM else there, position
        return state.after(self.effects(step), spots)

    def effort(self, step: Step) -> float:
        """Return the part of a step's cost that is the same in every state."""
        own = self.actions.get(step.action)
        return (own.cost if own else 1.0) + _UNNAMED * bool(self._named and step.who not in self._named)

    def cost(self, step: Step, state: State) -> float:
        target = self.target(step) or step.who
        distance = math.dist(state.spot(step.who)[1], state.spot(target)[1])
        is_laden = step.action == "pick" and not state.is_true(Fact(FREE, step.who, "2"))
        return self.effort(step) + _WALK * distance / (distance + 5) + _LADEN * is_laden

    def concerns(self, step: Step, needs: Needs) -> set[str]:
        """Return the names of all that a step uses or changes."""
        names = {step.who, *(name for fact in (*needs, *self.effects(step)) for name in fact.names)}
        if own := self.actions.get(step.action):
            names |= set(texts_in(filled(own.tasks, own.binding(step.who, step.args))))
        elif step.action == "go" and step.args[1] and self.situation.role(step.args[1]) in ("place", "fixed"):
            names.discard(step.args[1])  # several can be on their way there
        return names & self.situation.things.keys()

    def describe(self, step: Step) -> str:
        """Return words that can follow "could not"."""
        action, _, args = step
        if action in self.actions:
            return " ".join([action, " and ".join(f'"{each}"' for each in args)]).strip()
        if action not in ("go", "place"):
            verb = "pick up" if action == "pick" else action
            return f'{verb} "{args[0]}"' + (f' to "{args[1]}"' if action == "give" else "")
        relation, place = args[-2:]
        where = place[1:] if place.startswith("\0") else f'{"to" if action == "go" else relation} "{place}"'
        where = "aside" if relation == ASIDE else where
        return f"go {where}" if action == "go" else f'put "{args[0]}" {where}'
