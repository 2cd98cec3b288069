"""Take keys and choices however they are spelt."""

from collections.abc import Collection, Mapping
from typing import Any

from ..planning_core.errors import InputError, suggest


def plain(written: object) -> str:
    """Spell a key or a choice as the reference does."""
    return "_".join(str(written).lower().replace("-", " ").split())


def kind_of(task: Mapping[str, Any]) -> str:
    """Return the kind that a task's table gives, which may be no valid one, or empty."""
    return plain(task.get("kind", ""))


def choice_of(subject: str, value: object, choices: Collection[str]) -> str:
    """Return the choice that a value spells. The `subject` begins an error."""
    if (choice := plain(value)) not in choices:
        raise InputError(f'{subject} cannot be "{value}".{suggest(choice, choices)}')
    return choice


def plain_keys(
    subject: object, table: Mapping[Any, Any], synonyms: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Spell keys as the reference does, and drop those whose value is None. The `subject` begins an error."""
    spellings: dict[str, Any] = {}
    for written in table:
        key = plain(written)
        if (other := spellings.setdefault((synonyms or {}).get(key, key), written)) != written:
            raise InputError(f'{subject} gives one key twice, as "{other}" and "{written}". Keep one.')
    return {key: table[written] for key, written in spellings.items() if table[written] is not None}
