"""In which order the tasks of several characters are planned, and when each can start."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import InputError

_NEED_IN_HAND, _TAKE = ("place", "give"), ("pick", "move")


class Item(NamedTuple):
    """A task, as far as its turn depends on it."""

    name: str
    kind: str
    character: str
    takes: tuple[str, ...]  # all that it keys, which can do nothing else meanwhile
    thing: str | None = None  # the object that is handled
    to: str | None = None  # who ends holding that, if not the character
    until: str = ""  # the task whose end a wait is for
    pause: int = 0  # frames for which it goes on after that
    start: int | None = None
    watches: str | None = None  # what a look follows
    span: int = 0  # frames for which it does so, at most


@dataclass
class Agenda:
    """Gives the tasks in the order of their starts, so that each sees what those before it have done.

    Attributes:
        ends: The last frame of each task that is done.
        free: From which frame each character and object is free.
        last: The task that last keyed each of them.
    """

    items: Sequence[Item]
    first_frame: int
    ends: dict[str, int] = field(default_factory=dict)
    free: dict[str, int] = field(default_factory=dict)
    last: dict[str, str] = field(default_factory=dict)
    _waiting: dict[str, tuple[Item, int]] = field(default_factory=dict)  # by character, with its least end
    _holders: dict[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lists: dict[str, list[Item]] = {}
        for item in self.items:
            self._lists.setdefault(item.character, []).append(item)

    def next(self) -> Item | None:
        """Return the task whose turn it is. Raises InputError if all that are left wait for each other."""
        heads = [each[0] for each in self._lists.values() if each]
        if ready := [each for each in heads if self._is_ready(each)]:
            ready = [
                each for each in ready if not any(self._follows(each, other) for other in ready)
            ] or ready
            # A wait goes first, so that whoever is walked up to already stands at ease.
            return min(ready, key=lambda each: (self.start_of(each), each.kind != "wait"))
        if stuck := [item for item, _ in self._waiting.values()] or heads:
            names = " and ".join(f'"{each.name}"' for each in stuck[:4])
            error = InputError(
                f"{names} would wait for ever, for a task that can only come afterwards. Reorder the lists."
            )
            error.task = stuck[0].name
            raise error
        return None

    def earliest(self, item: Item) -> int:
        unhindered = self.first_frame if item.start is None else min(item.start, self.first_frame)
        return max(self.free.get(each, unhindered) for each in item.takes)

    def start_of(self, item: Item) -> int:
        return self.earliest(item) if item.start is None else max(item.start, self.earliest(item))

    def _follows(self, look: Item, other: Item) -> bool:
        """Tell whether a task moves what another looks at, and so must be known first."""
        is_seen = look.watches in other.takes and look.character not in other.takes
        return is_seen and self.start_of(other) < self.start_of(look) + look.span

    def _is_ready(self, item: Item) -> bool:
        if item.character in self._waiting:
            return False
        if item.thing is None or (holder := self._holders.get(item.thing)) == item.character:
            return True
        coming = [
            other
            for character, pending in self._lists.items()
            for other in pending
            if character != item.character and other.thing == item.thing
        ]
        if item.kind in _NEED_IN_HAND and any(other.to == item.character for other in coming):
            return False
        return not any(other.character == holder for other in coming)

    def finish(self, item: Item, last: int) -> None:
        """Take note that a task's keys end on a frame. A wait for another task goes on until that has."""
        self._lists[item.character].pop(0)
        for name in item.takes:
            self.free[name], self.last[name] = last, item.name
        if item.thing and item.kind in (*_NEED_IN_HAND, *_TAKE):
            self._holders[item.thing] = item.character if item.kind == "pick" else item.to
        if item.until:
            self._waiting[item.character] = item, last
        else:
            self.ends[item.name] = last
        while over := [each for each in self._waiting.values() if each[0].until in self.ends]:
            for wait, least in over:
                self.ends[wait.name] = max(self.ends[wait.until] + wait.pause, least)
                self.free[wait.character] = max(self.free[wait.character], self.ends[wait.name])
                del self._waiting[wait.character]
