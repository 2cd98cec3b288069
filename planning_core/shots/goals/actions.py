"""The actions that users declare, as plain tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...errors import InputError, suggest
from .facts import Fact
from .grammar import Grammar

BUILT_IN_ACTIONS = ("go", "pick", "place", "give", "open", "close", "unlock")
WHO, MOST_ACTIONS = "?who", 200
_KEYS = ("name", "parameters", "preconditions", "effects", "tasks", "cost")
_SYNONYMS = {each.removesuffix("s"): each for each in _KEYS}
_MOST_PARAMETERS, _MOST_TASKS, _LONGEST_NAME, _DEEPEST = 6, 20, 40, 4
_ANY = ("object", "character")


@dataclass(frozen=True, eq=False)
class Action:
    """Attributes:
    parameters: What each may stand for: "object", "character", or some names. WHO comes first.
    tasks: Tables as in a job file, in which a value may be a parameter.
    """

    name: str
    parameters: dict[str, str | tuple[str, ...]]
    preconditions: tuple[Fact, ...]
    effects: tuple[Fact, ...]
    tasks: tuple[dict[str, Any], ...]
    cost: float

    def binding(self, who: str, args: Sequence[str]) -> dict[str, str]:
        return dict(zip(self.parameters, (who, *args), strict=True))


def bound(fact: Fact, binding: Mapping[str, str]) -> Fact:
    return fact._replace(
        subject=binding.get(fact.subject, fact.subject), other=binding.get(fact.other, fact.other)
    )


def filled(value: Any, binding: Mapping[str, str]) -> Any:
    """Return a task's table, or a value in it, with names in the place of parameters."""
    if isinstance(value, Mapping):
        return {key: filled(each, binding) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [filled(each, binding) for each in value]
    return binding.get(value.casefold(), value) if isinstance(value, str) else value


def texts_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Yield all text in a task. Raises InputError for what is not plain data."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple) and depth < _DEEPEST:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(each, depth + 1)
    elif not isinstance(value, int | float | None):
        raise InputError(f"A task holds {value!r:.60}. Use only text, numbers and lists, and name objects.")


def as_tables(value: Any, what: str, most: int) -> list[dict[str, Any]]:
    """Take a list of tables, or one. Keys are spelt in lower case."""
    tables = [value] if isinstance(value, Mapping) else [] if value is None else value
    if not isinstance(tables, list | tuple) or not all(isinstance(each, Mapping) for each in tables):
        raise InputError(f"The {what} must be a list of tables, not {value!r:.60}.")
    if len(tables) > most:
        raise InputError(f"There are {len(tables)} {what}, and the limit is {most}.")
    spelt = [
        {re.sub(r"[-\s]+", "_", str(key).strip().lower()): each for key, each in t.items()} for t in tables
    ]
    if any(len(new) < len(old) for new, old in zip(spelt, tables, strict=True)):
        raise InputError(f"One of the {what} gives a key twice. Keep one.")
    return [{key: each for key, each in table.items() if each is not None} for table in spelt]


def read_actions(tables: Any, names: Iterable[str]) -> tuple[list[Action], Grammar]:
    """Return the actions, and a grammar that knows their facts.

    Raises:
        InputError: It names the action, and what is wrong with it.
    """
    grammar, actions, pending = Grammar(names), list[Action](), []
    for number, given in enumerate(as_tables(tables, "actions", MOST_ACTIONS), 1):
        table = {_SYNONYMS.get(key, key): each for key, each in given.items()}
        try:
            action = _outline(table, grammar)
            if any(each.name.casefold() == action.name.casefold() for each in actions):
                raise InputError("Another action has that name. Give each its own.")
            own = Grammar([*grammar.names.all, *action.parameters])
            own.relations = grammar.relations
            if not (effects := own.read(table.get("effects", ""), invents=True)):
                raise InputError('It has no effects. Say what it makes true, as in "the lamp is lit".')
            if clash := [each for each in effects if each.opposite in effects]:
                raise InputError(f"Its effects say both that {clash[0]} and the opposite. Keep one.")
        except InputError as error:
            raise InputError(f"Action {number}{_named(table)}: {error}") from None
        actions.append(replace(action, effects=tuple(effects)))
        pending.append((table, own))
    # All effects are known by now, so that a precondition may be in the words of a later action.
    for number, (table, own) in enumerate(pending):
        try:
            needs = own.read(table.get("preconditions", ""), invents=True)
        except InputError as error:
            raise InputError(f"Action {number + 1}{_named(table)}: {error}") from None
        actions[number] = _typed(replace(actions[number], preconditions=tuple(needs)))
    return actions, grammar


def _named(table: Mapping[str, Any]) -> str:
    return f', "{table["name"]:.{_LONGEST_NAME}}"' if isinstance(table.get("name"), str) else ""


def _outline(table: Mapping[str, Any], grammar: Grammar) -> Action:
    if unknown := [key for key in table if key not in _KEYS]:
        raise InputError(f'There is no key "{unknown[0]}".{suggest(unknown[0], _KEYS)}')
    name, cost = table.get("name"), table.get("cost", 1)
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"It needs a name of up to {_LONGEST_NAME} characters, not {name!r:.60}.")
    if name.strip().casefold() in BUILT_IN_ACTIONS:
        raise InputError("A built-in action has that name. Choose another.")
    if isinstance(cost, bool) or not isinstance(cost, int | float) or not 0.1 <= cost <= 100:
        raise InputError(f"cost must be a number from 0.1 to 100, not {cost!r:.60}.")
    parameters = _parameters(table.get("parameters", []), grammar)
    tasks = as_tables(table.get("tasks"), "tasks", _MOST_TASKS)
    for text in (each for task in tasks for each in texts_in(task)):
        if text.startswith("?") and text.casefold() not in parameters and text not in grammar.names.all:
            raise InputError(f'There is no parameter "{text}".{suggest(text, parameters)}')
    return Action(name.strip(), parameters, (), (), tuple(tasks), float(cost))


def _parameters(given: Any, grammar: Grammar) -> dict[str, str | tuple[str, ...]]:
    given = given.replace(",", " ").split() if isinstance(given, str) else given
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = dict.fromkeys(given, "object")
    if not isinstance(given, Mapping) or len(given) > _MOST_PARAMETERS:
        raise InputError(f"parameters must be a list of up to {_MOST_PARAMETERS} words, not {given!r:.60}.")
    found: dict[str, str | tuple[str, ...]] = {WHO: "character"}
    for word, choice in given.items():
        if not re.fullmatch(r"\?\w+", key := "?" + str(word).strip().removeprefix("?").casefold()):
            raise InputError(f'The parameter "{word}" must be one word.')
        if choice in _ANY:
            found[key] = "character" if key == WHO else choice
            continue
        choices = [choice] if isinstance(choice, str) else choice
        if not (choices and isinstance(choices, list | tuple) and all(isinstance(n, str) for n in choices)):
            raise InputError(
                f'"{word}" must be "object", "character" or a list of names, not {choice!r:.60}.'
            )
        found[key] = tuple(grammar.names.find([each]) for each in choices)
    return found


def _typed(action: Action) -> Action:
    """What holds something, or does a task, can only be a character."""
    acting = {each.subject for each in (*action.preconditions, *action.effects) if each.relation == "holds"}
    acting |= {str(task.get(key)).casefold() for task in action.tasks for key in ("character", "to")}
    kinds = {
        key: "character" if each == "object" and key in acting else each
        for key, each in action.parameters.items()
    }
    return replace(action, parameters=kinds)
