"""Collect a character's contacts over a range, from whichever spells are watched."""

import numpy as np

from ...planning_core.arrays import Mask
from ...planning_core.motion.motion import runs
from .solids import HANDS
from .touches import Touches
from .watching import Spell

CONTACTS = ("left_foot", "right_foot", "left_hand", "right_hand")


class Contacts:
    """Has (F, 4) `flags` for CONTACTS, and by an object's name the (F, 2) `holds` of both hands on it."""

    def __init__(self, frames: range) -> None:
        self._frames, self._seen = frames, np.zeros(max(len(frames) - 1, 1), bool)  # steps between frames
        self.flags, self.holds = np.zeros((len(frames), len(CONTACTS)), bool), dict[str, Mask]()

    def add(self, spell: Spell, touches: Touches) -> None:
        first = spell.frames[0] - self._frames[0]
        rows = slice(first, first + len(spell.frames))
        self._seen[first : rows.stop - 1] = True
        self.flags[rows, 2:] |= touches.contacts[:, :HANDS]
        if spell.flesh.limb_count >= HANDS + 2:
            self.flags[rows, :2] |= touches.contacts[:, HANDS : HANDS + 2]
        for name, hands in (*touches.handled.items(), *spell.carried.items()):
            self.holds.setdefault(name, np.zeros((len(self._frames), HANDS), bool))[rows] |= hands
            self.flags[rows, 2:] |= hands

    def unseen(self) -> list[range]:
        return [self._frames[first : last + 2] for first, last in runs(~self._seen)]
