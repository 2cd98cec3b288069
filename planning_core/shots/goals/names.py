"""Find the object that some words stand for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ...errors import InputError, suggest

ARTICLES = ("the", "a", "an", "her", "his", "their", "its")


def _words(name: str) -> tuple[str, ...]:
    """ "CoffeeCup.001" has the words coffee, cup and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    return tuple(each.lstrip("0") or "0" for each in re.findall(r"\d+|[^\W\d_]+", spaced))


def _squashed(name: str) -> str:
    return "".join(f"{each}." if each.isdigit() else each for each in _words(name)) or name


class Names:
    """Those of a scene's objects. An action's parameters are among them, each after a question mark."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = sorted(names)
        self._spellings: list[dict[str, list[str]]] = [{}, {}, {}]
        for name in self.all:
            for table, key in zip(self._spellings, self._keys(name), strict=True):
                table.setdefault(key, []).append(name)

    @staticmethod
    def _keys(text: str) -> tuple[str, str, str]:
        folded = unicodedata.normalize("NFC", text).casefold()
        return text, folded, folded if text.startswith("?") else _squashed(text)

    def spelt(self, words: Sequence[str]) -> list[str]:
        """Return the names that differ from some words at most in case, punctuation and an article."""
        for text in _readings(words):
            for table, key in zip(self._spellings, self._keys(text), strict=True):
                if key in table:
                    return table[key]
        return []

    def find(self, words: Sequence[str]) -> str:
        """Also take words that are part of just one name, as "table" is of "SM_Table.003".

        Raises:
            InputError: They fit no name, or several.
        """
        text = _readings(words)[-1]
        if text.startswith("?") and not self.spelt(words):
            known = [each for each in self.all if each.startswith("?")]
            raise InputError(f'There is no parameter "{text}".{suggest(text, known)}')
        found = self.spelt(words) or self._having(_words(text))
        if len(found) > 1:
            listed = ", ".join(f'"{each}"' for each in found[:6]) + ", ..." * (len(found) > 6)
            raise InputError(f'"{text}" could be any of {listed}. Write the whole name.')
        if not found:
            raise InputError(f'There is no object "{text}" in the scene.{suggest(text, self.all)}')
        return found[0]

    def _having(self, words: tuple[str, ...]) -> list[str]:
        if not words:
            return []
        own = {name: _words(name) for name in self.all if not name.startswith("?")}
        bare = {name: tuple(word for word in each if not word.isdigit()) for name, each in own.items()}
        # A "Kitchen Table" is a table, but a "Table Lamp" is not.
        return [name for name in own if bare[name] == words] or [
            name for name in own if words in (bare[name][-len(words) :], own[name][-len(words) :])
        ]


def _readings(words: Sequence[str]) -> list[str]:
    has_article = len(words) > 1 and words[0].casefold() in ARTICLES
    return [" ".join(words), *([" ".join(words[1:])] * has_article)]
