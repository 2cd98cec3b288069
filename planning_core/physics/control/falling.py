"""What the muscles do once balance is lost: the body guards itself, and then lies slack.

Angles are radians, and times the Model's seconds.
"""

import numpy as np

from ...arrays import Floats
from ..model import Model
from .curves import eased
from .senses import TICK

# For each kind of hinge: its angle on the side that leads the fall, and on the other. No two limbs match.
_Shape = dict[str, tuple[float, float]]
_SLACK: _Shape = {
    "hip swing": (0.15, 0.6), "hip spread": (0.15, 0.35), "hip twist": (0.5, 0.7), "knee bend": (0.3, 1.2),
    "ankle point": (0.5, 0.5), "shoulder spread": (0.9, 0.5), "elbow bend": (0.4, 0.7),
}  # fmt: skip
# Backwards it sits down with its chin in, and forwards it goes onto its knees and hands with its head up.
_BACKWARDS: _Shape = {
    "waist bend": (0.6, 0.6), "neck nod": (0.6, 0.6), "hip swing": (0.8, 1.2), "hip spread": (0.2, 0.2),
    "knee bend": (1.5, 1.1), "shoulder swing": (-0.4, 0.3), "shoulder spread": (0.8, 0.7),
    "elbow bend": (0.4, 0.7),
}  # fmt: skip
_FORWARDS: _Shape = {
    "waist bend": (0.1, 0.1), "neck nod": (-0.5, -0.5), "hip swing": (0.8, 0.4), "hip spread": (0.15, 0.15),
    "knee bend": (1.2, 0.8), "shoulder swing": (1.4, 1.3), "shoulder spread": (0.4, 0.35),
    "elbow bend": (0.7, 0.9),
}  # fmt: skip
# Shares of a joint's stiffness and of its damping.
_GUARDED, _LIMP = np.array([0.8, 0.8]), np.array([0.12, 0.3])
_FLINCHING, _YIELDING = 0.08, 0.35  # in which the targets get to a guard, and to slackness
_ON_GUARD, _LETTING_GO = 0.6, 0.6
_CLEAR_WAY = 0.5  # the speed from which it can tell which way it falls


class Fall:
    """Attributes:
    targets: (H,) the angles that the actuators pull towards.
    tone: (2,) the shares of their stiffness and damping that they keep.
    """

    def __init__(self, model: Model, angles: Floats, velocity: complex, guards: bool) -> None:
        """`velocity` is ahead, and to the left. Unless it `guards` itself it is limp from the first."""
        leading = "left" if velocity.imag > 0 else "right"

        def angles_of(shape: _Shape) -> Floats:
            names = [each.name.split() for each in model.hinges]
            return np.array([shape.get(" ".join(each[-2:]), (0, 0))[each[0] != leading] for each in names])

        forwards = 0.5 + 0.5 * velocity.real / max(abs(velocity), _CLEAR_WAY)
        self._guard = forwards * angles_of(_FORWARDS) + (1 - forwards) * angles_of(_BACKWARDS)
        self._slack, self._guarded = angles_of(_SLACK), (_ON_GUARD + _LETTING_GO) * guards
        self.targets, self.tone = angles.copy(), _LIMP

    def advance(self) -> None:
        """Go on by one TICK."""
        share = eased(self._guarded / _LETTING_GO)
        wanted = self._slack + share * (self._guard - self._slack)
        self.targets += TICK / (_YIELDING + share * (_FLINCHING - _YIELDING)) * (wanted - self.targets)
        self.tone = _LIMP + share * (_GUARDED - _LIMP)
        self._guarded -= TICK
