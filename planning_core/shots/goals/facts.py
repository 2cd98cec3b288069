"""What can be true of a scene, and how that is put in words."""

import re
from typing import NamedTuple

PLACING = ("on", "in", "at")
BUILT_IN = (*PLACING, "holds", "open", "closed", "locked")
# No text can state these: that something has been cleared away, and that so many hands are free.
ASIDE, FREE = "#aside", "#free"
# The places that stand in for an object of that name. No object's name has a NUL.
OUTSIDE, INSIDE = "\0outside", "\0inside"

KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        "and but then is are be should must does do not no on onto upon in into inside within at by near "
        "beside next with held holds hold holding has have carries carry carrying open opened closed shut "
        "locked unlocked outside out lies lie sits sit stands stand rests rest",
    )
)


class Fact(NamedTuple):
    """A user's own relation is its words, such as "is lit" or "controls"."""

    relation: str
    subject: str
    other: str = ""
    is_so: bool = True

    @property
    def opposite(self) -> "Fact":
        return self._replace(is_so=not self.is_so)

    @property
    def plain(self) -> "Fact":
        return self if self.is_so else self.opposite

    @property
    def names(self) -> tuple[str, ...]:
        return (self.subject, self.other) if self.other and self.relation != FREE else (self.subject,)

    @property
    def is_own(self) -> bool:
        return self.relation not in (*BUILT_IN, ASIDE, FREE)

    def __str__(self) -> str:
        """Return a sentence that reads back as the same fact."""
        subject, other, nor = quoted(self.subject), quoted(self.other), "" if self.is_so else "not "
        if self.relation == ASIDE:
            return f"{subject} is out of the way"
        if self.relation == FREE:
            return f"{subject} has {'a hand' if self.other == '1' else 'both hands'} free"
        if self.relation == "locked":
            return f"{subject} is {'un' * (not self.is_so)}locked"
        if self.other in (OUTSIDE, INSIDE):
            return f"{subject} is {nor}{self.other[1:]}"
        words = self.relation if self.is_own or self.relation == "holds" else f"is {self.relation}"
        verb, _, rest = words.partition(" ")
        if nor:
            verb = "is not" if verb == "is" else f"does not {stem(verb)}"
        return " ".join(filter(None, [subject, verb, rest, other]))


def stem(verb: str) -> str:
    """Return a verb as it is after "they"."""
    return "have" if verb == "has" else re.sub(r"(?<=ch|sh|ss)es$|(?<!s)s$", "", verb)


def quoted(name: str) -> str:
    """Put a name in quotes if it could be taken for part of a sentence."""
    is_plain = re.fullmatch(r"(\??\w+(?:[-. ]\w+)*)?", name) and KEYWORDS.isdisjoint(name.casefold().split())
    return name if is_plain else f"“{name}”" if '"' in name else f'"{name}"'
