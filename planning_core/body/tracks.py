"""A motion in task space: where the trunk is, and where each hand and foot. A Puppet turns it into poses.

Lengths are an adult's metres in the world, and angles radians. Turns are about the body's own forward (X),
left (Y) and up (Z), so a positive pitch bows it. Every channel can be blended and added.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

# The trunk's channels. PLACE is the middle of the hips; the rest are rotation vectors along a chain.
PLACE, YAW, ROLL, PITCH = slice(0, 3), 3, 4, 5
SPINE, HEAD, TAIL = slice(6, 9), slice(9, 12), slice(12, 15)
HEIGHT, LEAN, BEND, TWIST, NOD, LOOK, DROOP, WAG = 2, 6, 7, 8, 10, 11, 13, 14
TRUNK_CHANNELS = 15

# A limb's channels. PLACE and YAW are those of its ankle or wrist, and TURN follows the yaw.
TURN, TIP = slice(4, 7), 5  # with no turn, a sole or palm is level; TIP lowers the toes or fingertips
SWIVEL = 7  # of the knee or elbow, outwards
CURL = 8  # toes bent up; or fingers from relaxed (0) to flat (1)
FREE = 9  # 0 in contact, 1 well away from it: how far corrections may move the hand or foot
NUDGE = slice(10, 13)  # such a correction
HELD = 13  # 0 an arm is at REST, 1 at its PLACE
REST = slice(14, 17)  # the wrist from the shoulder, along the chest's axes
KNEEL, KNEE = 17, slice(18, 21)  # how firmly the knee is wanted at a place, and that place
OPPOSE = 21  # a thumb, from beside the palm (0) to in front of it (1)
LIMB_CHANNELS = 22

FINGER_JOINTS = 18  # per hand


@dataclass(frozen=True, eq=False)
class Tracks:
    """N samples. Legs come first among the limbs, and then any arms."""

    values: Floats  # (N, all channels)
    limb_count: int

    @staticmethod
    def zeros(samples: int, limb_count: int) -> "Tracks":
        width = TRUNK_CHANNELS + limb_count * LIMB_CHANNELS + 2 * FINGER_JOINTS
        return Tracks(np.zeros((samples, width)), limb_count)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: slice | Ints) -> "Tracks":
        return Tracks(self.values[samples], self.limb_count)

    def copy(self) -> "Tracks":
        return Tracks(self.values.copy(), self.limb_count)

    def repeated(self, samples: int) -> "Tracks":
        return Tracks(np.tile(self.values[0], (samples, 1)), self.limb_count)

    def turned(self, whole_turns: float) -> "Tracks":
        """Return the same motion, with a multiple of 2 pi added to every yaw."""
        tracks = self.copy()
        tracks.values[:, [YAW, *(limb_column(limb, YAW) for limb in range(self.limb_count))]] += whole_turns
        return tracks

    @property
    def trunk(self) -> Floats:
        """A (N, TRUNK_CHANNELS) view."""
        return self.values[:, :TRUNK_CHANNELS]

    def limb(self, index: int) -> Floats:
        """Return a (N, LIMB_CHANNELS) view."""
        first = limb_column(index, 0)
        return self.values[:, first : first + LIMB_CHANNELS]

    def fingers(self, side: int) -> Floats:
        """Return a (N, FINGER_JOINTS) view of how far each joint is closed beyond its CURL."""
        first = limb_column(self.limb_count, side * FINGER_JOINTS)
        return self.values[:, first : first + FINGER_JOINTS]


def limb_column(index: int, channel: int) -> int:
    return TRUNK_CHANNELS + index * LIMB_CHANNELS + channel
