"""Read plain words, such as "the cup is on the table and Ann is outside", as facts."""

import difflib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...errors import InputError
from .facts import INSIDE, KEYWORDS, OUTSIDE, Fact, quoted, stem
from .names import ARTICLES, Names

LONGEST_TEXT, MOST_FACTS, _LONGEST_CLAUSE = 4000, 60, 40
EXAMPLE = '"the cup is on the table and Ann is outside"'

_QUOTED = (
    r'"([^"]+)"|[“„]([^”“]+)[”“]|(?<!\w)[\'\u2018]((?:[^\'\u2019]|(?<=\w)[\'\u2019](?=\w))+)[\'\u2019](?!\w)'
)
_TOKENS = re.compile(rf"{_QUOTED}|([,;&\n]|[.!]+(?=\s|$))|((?:[^\s,;&.!]|[.!](?=[^\s.!]))+)")
_JOINTS = (",", "and", "but", "then")
_AUXILIARIES = ("is", "are", "be", "should", "must", "does", "do", "now", "also", "both", "still")
_POSTURES = ("lie", "lying", "sit", "sitting", "stand", "standing", "rest", "resting")
_ORDERS = ("put", "move", "give", "take", "bring", "go", "pick", "open", "close", "unlock")
_HEDGES = ("not", "no", "or", "nor", "either", "neither", "never", "nobody", "nothing")
# Each phrase with its relation, and whether that is then so.
_STATES = {
    "open": ("open", True),
    "opened": ("open", True),
    "closed": ("closed", True),
    "shut": ("closed", True),
    "locked": ("locked", True),
    "unlocked": ("locked", False),
}
_LINKS = {
    **dict.fromkeys(("on top of", "on", "onto", "upon"), ("on", True)),
    **dict.fromkeys(("inside of", "inside", "in", "into", "within"), ("in", True)),
    **dict.fromkeys(("next to", "at", "by", "near", "beside"), ("at", True)),
    **dict.fromkeys(("outside of", "outside", "out of"), ("in", False)),
    **dict.fromkeys(("off of", "off"), ("on", False)),
    **dict.fromkeys(("hold", "holding", "have", "carrie", "carry", "carrying"), ("holds", True)),
    **dict.fromkeys(("held by", "with"), ("held", True)),
}
_SIDES = {"outside": OUTSIDE, "outdoors": OUTSIDE, "out": OUTSIDE, "inside": INSIDE, "indoors": INSIDE}


class _Name(str):
    """A word that was in quotes, and so is no part of the grammar."""


def _plain(words: Sequence[str]) -> list[str]:
    return ["" if isinstance(each, _Name) else each.casefold() for each in words]


def _gist(words: Sequence[str]) -> list[str]:
    """Return a relation's words as they are compared."""
    words = words[1:] if words[0] == "is" else words
    return [stem(words[0]), *words[1:]]


class Grammar:
    """Attributes:
    relations: The users' own so far, each with whether it has an object.
    """

    def __init__(self, names: Iterable[str], relations: Iterable[tuple[str, bool]] = ()) -> None:
        self.names, self.relations = Names(names), list(relations)
        odd = [each for each in self.names.all if quoted(each) != each and not each.isalpha()]
        self._odd = sorted(odd, key=len, reverse=True)

    def read(self, text: object, invents: bool = False) -> list[Fact]:
        """With `invents`, what is said of an object in unknown words becomes a relation of its own.

        Raises:
            InputError: It quotes the part that was not understood.
        """
        if isinstance(text, list | tuple) and all(isinstance(each, str) for each in text):
            text = "\n".join(text)
        if not isinstance(text, str):
            raise InputError(f"It must be text such as {EXAMPLE}, not {text!r:.60}.")
        if len(text) > LONGEST_TEXT:
            raise InputError(f"It has {len(text)} characters, and the limit is {LONGEST_TEXT}. Split it.")
        facts = list(dict.fromkeys(self._joined(self._clauses(text), invents)))
        if len(facts) > MOST_FACTS:
            raise InputError(f"It states {len(facts)} facts, and the limit is {MOST_FACTS}. Split it.")
        return facts

    def _clauses(self, text: str) -> list[list[str]]:
        text = re.sub(r"[\0-\x09\x0b-\x1f\ud800-\udfff\ufeff\u200b]", " ", text)
        # Names such as "Salt and Pepper" are understood without their quotes.
        odd = [re.escape(each) for each in self._odd if each.casefold() in text.casefold()]
        pattern = re.compile(rf"(?<!\S)({'|'.join(odd) or '(?!)'})(?![^\s,;.!]|\.\w)|{_TOKENS.pattern}", re.I)
        clauses: list[list[str]] = [[]]
        for token in pattern.finditer(text):
            *names, stop, word = token.groups()
            if stop or (word and word.casefold() in _JOINTS):
                clauses.append([])
            elif word:
                short = re.fullmatch(r"(is|are|does|do|should|must|has)n['\u2019]?t", word, re.I)
                clauses[-1] += [short[1], "not"] if short else [word]
            else:
                clauses[-1].append(_Name(next(filter(None, names))))
            if len(clauses[-1]) > _LONGEST_CLAUSE:
                raise _unclear(clauses[-1][:8], 'It is too long. Join short facts with "and".')
        return [each for each in clauses if each]

    def _joined(self, clauses: list[list[str]], invents: bool) -> list[Fact]:
        """A clause may be just one more subject, one more object, or more about the last subjects."""
        facts, subjects, loose, last = list[Fact](), list[str](), list[list[str]](), list[Fact]()

        def more_objects() -> None:
            for words in loose:
                if not (last and last[0].other):
                    raise _unclear(words, f"Say how things are to end, as in {EXAMPLE}.")
                facts.extend(each._replace(other=self._name(words, words)) for each in last)
            loose.clear()

        for words in clauses:
            try:
                if self.names.spelt(words) and _plain(words)[0] not in (*_STATES, *_SIDES):
                    loose.append(words)
                    continue
                subject, rest = self._split(words, subjects, invents)
            except InputError:
                if not KEYWORDS.isdisjoint(_plain(words)) or len(clauses) == 1:
                    raise
                loose.append(words)
                continue
            is_plural = _plain(rest)[0] in ("are", "hold", "have", "do")
            if subject and (is_plural or not (last and last[0].other)):
                # Names that stand before a plural verb are its subjects.
                subjects = [*(self._name(each, each) for each in loose), subject]
                loose.clear()
            else:
                more_objects()
                subjects = [subject] if subject else subjects
            facts += (last := [self._fact(each, rest, words, invents) for each in subjects])
        more_objects()
        return facts

    def _split(self, words: list[str], subjects: list[str], invents: bool) -> tuple[str, list[str]]:
        """Return the subject, which is empty if it is that of the clause before, and the rest."""
        plain, errors = _plain(words), []
        verbs = [row for row in range(1, len(words)) if plain[row] in KEYWORDS][:1]
        named = [row for row in range(len(words) - 1, 0, -1) if self.names.spelt(words[:row])]
        for row in dict.fromkeys([*verbs, *named]):
            try:
                subject = self._name(words[:row], words)
                self._fact(subject, words[row:], words, invents)
                return subject, words[row:]
            except InputError as error:
                errors.append(error)
        if subjects:
            try:
                is_new = invents and (len(words) == 1 or plain[0] in _AUXILIARIES)
                self._fact(subjects[0], words, words, is_new)
                return "", words
            except InputError as error:
                errors.insert(0 if plain[0] in KEYWORDS else len(errors), error)
        if errors and plain[0] not in _ORDERS:
            raise errors[0]
        raise _unclear(words, f"Say how things are to end, as in {EXAMPLE}.")

    def _name(self, words: Sequence[str], clause: Sequence[str]) -> str:
        words = words[1:] if len(words) > 1 and _plain(words)[0] == "both" else words
        try:
            return self.names.find(words)
        except InputError as error:
            raise _unclear(clause, str(error)) from None

    def _fact(self, subject: str, words: list[str], clause: list[str], invents: bool) -> Fact:
        is_so, has_copula = True, False
        while len(words) > 1 and (first := _plain(words)[0]):
            if _plain(words[:2]) == ["no", "longer"] or first == "not":
                is_so, words = not is_so, words[1 + (first == "no") :]
            elif first in _AUXILIARIES or (stem(first) in _POSTURES and _plain(words)[1] in KEYWORDS):
                has_copula, words = has_copula or first in ("is", "are", "be"), words[1:]
            else:
                break
        if not words:
            raise _unclear(clause, "It breaks off.")
        fact = self._own(subject, words) or self._built_in(subject, words, clause, invents)
        if fact is None and invents:
            fact = self._invented(subject, words, has_copula)
        if fact is None:
            raise _unclear(clause, self._hint(words))
        if not is_so and fact.relation in ("open", "closed"):  # one that is ajar is neither
            return fact._replace(relation="closed" if fact.relation == "open" else "open")
        return fact if is_so else fact.opposite

    def _own(self, subject: str, words: list[str]) -> Fact | None:
        said = _gist([*_plain(words), ""])[:-1]
        for relation, has_object in sorted(self.relations, key=lambda each: -len(each[0])):
            gist = _gist(relation.split())
            if said[: len(gist)] == gist and has_object == (len(words) > len(gist)):
                with suppress(InputError):
                    return Fact(relation, subject, self.names.find(words[len(gist) :]) if has_object else "")
        return None

    def _built_in(self, subject: str, words: list[str], clause: list[str], invents: bool) -> Fact | None:
        plain = _plain(words)
        if len(words) == 1 and plain[0] in _STATES:
            return Fact(_STATES[plain[0]][0], subject, "", _STATES[plain[0]][1])
        if hand := re.fullmatch(r"in (.+)['\u2019]s hands?", " ".join(words), re.I):
            return Fact("holds", self._name(hand[1].split(), clause), subject)
        said = [stem(plain[0]), *plain[1:]]
        for phrase, (relation, is_so) in _LINKS.items():
            if said[: (count := len(phrase.split()))] == phrase.split() and len(words) > count:
                rest = words[count:]
                if invents and phrase == "have" and not self._is_like_a_name(rest):
                    return None  # such as "has eaten"
                other = self._name(rest, clause)
                return (
                    Fact("holds", other, subject)
                    if relation == "held"
                    else Fact(relation, subject, other, is_so)
                )
        if self.names.spelt(words) and (plain[0] not in ARTICLES or len(clause) > len(words) + 1):
            return Fact("in", subject, self._name(words, clause))
        if len(words) == 1 and plain[0] in _SIDES:
            side = _SIDES[plain[0]]
            return Fact("in", subject, next(iter(self.names.spelt([side[1:]])), side))
        return None

    def _is_like_a_name(self, words: list[str]) -> bool:
        names = [each.casefold() for each in self.names.all]
        is_near = difflib.get_close_matches(words[-1].casefold(), names, 1, 0.75)
        return bool(is_near) and not words[0].casefold().endswith(("ed", "en"))

    def _invented(self, subject: str, words: list[str], has_copula: bool) -> Fact | None:
        row = next((row for row in range(1, len(words)) if self.names.spelt(words[row:])), len(words))
        own = _plain(words[:row])
        if not all(re.fullmatch(r"\w[-\w]*", each) and each not in (*_HEDGES, "is", "are") for each in own):
            return None
        other = self.names.find(words[row:]) if row < len(words) else ""
        fact = Fact(" ".join(["is"] * (has_copula or len(words) == 1) + own), subject, other)
        if not fact.is_own:
            return None
        self.relations.append((fact.relation, bool(other)))
        return fact

    def _hint(self, words: list[str]) -> str:
        said, own = " ".join(words), [relation.removeprefix("is ") for relation, _ in self.relations]
        if near := difflib.get_close_matches(said, [*_STATES, *own, *_SIDES, *self.names.all], 1, 0.7):
            return f'Did you mean "{near[0]}"?'
        known = ", ".join(dict.fromkeys(["on", "in", "at", "holds", "open", "closed", "unlocked", *own[:8]]))
        return f'"{said}" is no place, and no known fact. Use {known}, or declare an action with that effect.'


def _unclear(words: Sequence[str], why: str) -> InputError:
    return InputError(f'"{" ".join(words):.120}" was not understood. {why}')
