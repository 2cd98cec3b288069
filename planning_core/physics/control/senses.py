"""What a controller knows of its body. Places on the ground are complex, as in `orders`."""

import math

import mujoco
import numpy as np

from ...arrays import Floats
from ...motion.easing import GRAVITY
from ..engine import describe
from .figure import Figure

TICK = 0.01  # a Model's seconds between decisions
_RUN_SPIN = 0.65  # the share of its limbs' spin that a run gives back


class Senses:
    """The body alone, in an engine of its own, so that a controller cannot touch the simulated one.

    Attributes:
        centre, velocity: Of mass, on the ground.
        height, rise: The same, upwards.
        drive: The velocity, plus what the limbs' swing has borrowed from it for the moment.
        hips, hips_height: Of the middle between them.
        roll, pitch, yaw: Of the pelvis.
    """

    def __init__(self, figure: Figure, coordinates: Floats, velocities: Floats) -> None:
        humanoid = figure.humanoid
        self.engine = describe(humanoid.model, TICK).compile()
        self.data = data = mujoco.MjData(self.engine)
        self.coordinates, self.velocities = data.qpos, data.qvel
        self._thighs = [data.xpos[humanoid.link(f"{side} thigh") + 1] for side in ("left", "right")]
        self._views = data.subtree_com[1], data.subtree_linvel[1], data.subtree_angmom[1], data.xmat[1]
        self._leverage, self._usual_spin = humanoid.model.mass * figure.height, 0j
        self._lead = math.sqrt(figure.height / GRAVITY)
        self.inertia, self.bias = np.zeros((self.engine.nv, self.engine.nv)), data.qfrc_bias
        self.feel(coordinates, velocities, False)

    def feel(self, coordinates: Floats, velocities: Floats, runs: bool) -> None:
        engine, data = self.engine, self.data
        self.coordinates[:], self.velocities[:] = coordinates, velocities
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_comVel):
            stage(engine, data)
        mujoco.mj_subtreeVel(engine, data)
        mujoco.mj_rne(engine, data, 0, self.bias)
        mujoco.mj_fullM(engine, data, self.inertia)
        centre, velocity, momentum, turn = (each.tolist() for each in self._views)
        self.centre, self.height = complex(*centre[:2]), centre[2]
        self.velocity, self.rise = complex(*velocity[:2]), velocity[2]
        spin = complex(momentum[1], -momentum[0]) / self._leverage
        self._usual_spin += TICK * (spin - self._usual_spin)  # legs that cycle always have some
        self.drive = self.velocity + (spin - self._usual_spin) * (_RUN_SPIN if runs else 1)
        x, y, z = (self._thighs[0] + self._thighs[1]).tolist()
        self.hips, self.hips_height = 0.5 * complex(x, y), 0.5 * z
        self.roll, self.pitch, self.yaw = attitude(turn)

    @property
    def capture(self) -> complex:
        """Where the feet would have to press to bring a standing body to rest."""
        return self.centre + self._lead * self.drive


def attitude(turn: list[float]) -> tuple[float, float, float]:
    """Return the roll, pitch and yaw of a rotation's nine numbers. Pitch may go past a quarter turn."""
    return math.asin(max(min(turn[7], 1), -1)), math.atan2(-turn[6], turn[8]), math.atan2(-turn[1], turn[4])
