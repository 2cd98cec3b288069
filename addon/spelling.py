"""Take a table's keys however they are spelt."""

from collections.abc import Mapping
from typing import Any

from ..planning_core.errors import InputError


def plain_keys(
    subject: object, table: Mapping[Any, Any], synonyms: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Spell keys as the reference does, and drop those whose value is None. The `subject` begins an error."""
    spellings: dict[str, Any] = {}
    for written in table:
        key = "_".join(str(written).lower().replace("-", " ").split())
        if (other := spellings.setdefault((synonyms or {}).get(key, key), written)) != written:
            raise InputError(f'{subject} gives one key twice, as "{other}" and "{written}". Keep one.')
    return {key: table[written] for key, written in spellings.items() if table[written] is not None}
