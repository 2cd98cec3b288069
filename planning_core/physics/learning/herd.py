"""Simulate many copies of an animal side by side, each under its own network. All is in the Model's units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from ...arrays import Floats, Mask
from ...geometry.rotations import wrapped
from ...motion.easing import GRAVITY
from ..engine import describe
from ..model import ROOT_VELOCITIES
from .animal import Animal
from .records import BEATS, EYE, HIDDEN, NODES, PITCH, RHYTHM, ROLL, TOUCH, Network

TICK = 0.02  # from one thought to the next
_STEP, _ROUGH_STEP, _ROUGH_SHAPES = 0.005, 0.01, 4
_LAG = 0.035  # of each of the two stages by which a muscle follows its node
_EYE_RANGE, _EYE_LAG = 0.6, 0.2  # the radians at which the eye gives all, and seconds
_TOUCH_FORCE = 0.005  # of its weight
_FALLEN, _DIVERGED = 0.55, 200.0  # the cosine of the trunk's tilt, and a speed
_DATA = mujoco.mjtConDataField
_FOUND, _FORCE, _SLIP = (
    1 << int(each) for each in (_DATA.mjCONDATA_FOUND, _DATA.mjCONDATA_FORCE, _DATA.mjCONDATA_LINVEL)
)
_STEADYING_TIME = 0.08
_FIRMNESS = 3.0  # of friction, without which a light foot creeps
_BELLY = 0.001, 0.1  # friction against spinning and rolling, as lengths
_GRIP = 1.5  # the friction of pads and claws
_UNNEEDED = int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
_STRONGEST = 2  # how a sensor chooses among contacts


def describe_animal(animal: Animal, rough: bool = False) -> Any:
    """Return an MjSpec with the animal and its senses, but no ground. A `rough` one runs faster."""
    model, on_foot = animal.model, np.isin(np.arange(len(animal.below)), animal.feet)
    if rough:
        links = (
            link if own else link._replace(shapes=link.shapes[:_ROUGH_SHAPES])
            for link, own in zip(model.links, on_foot, strict=True)
        )
        model = replace(model, links=tuple(links))
    spec = describe(model, _ROUGH_STEP if rough else _STEP)
    spec.option.tolerance, spec.option.disableflags = 1e-4, spec.option.disableflags | _UNNEEDED
    # The usual pyramid grips better along X and Y, so a gait would depend on its heading.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = _FIRMNESS
    for geom in spec.geoms:
        geom.friction[0] = _GRIP
        if animal.crawls:  # a real belly flattens, where a capsule would roll
            geom.condim, geom.friction[1:] = 6, _BELLY
    if not rough:
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
    kind = mujoco.mjtObj.mjOBJ_XBODY if animal.has_legs else mujoco.mjtObj.mjOBJ_BODY
    bodies, contact = spec.bodies, mujoco.mjtSensor.mjSENS_CONTACT
    for foot in animal.feet:
        bodies[foot + 1].name = name = f"foot {foot}"
        spec.add_sensor(
            type=contact, objtype=kind, objname=name, intprm=[_FOUND | _FORCE | _SLIP, _STRONGEST, 1]
        )
    spec.add_sensor(type=contact, intprm=[_FOUND, 0, 1])
    return spec


class Herd:
    """N animals. One that falls or diverges is simulated no further.

    Attributes:
        coordinates, velocities: (N, 7 + H) and (N, 6 + H), which may be written.
        going, diverged: (N,)
        touching: (N, F)
        axes: (N, 3, 3) the trunk's mean turn, which need not be a rotation.
    """

    def __init__(self, animal: Animal, compiled: Any, networks: Sequence[Network], start: Floats) -> None:
        count, model = len(networks), animal.model
        links = slice(1, 1 + len(model.links))  # the world comes before them, and scenery after
        self._animal, self._batch = animal, Batch(compiled, count, nthread=1)
        self.coordinates, self.velocities, self._targets = map(self._batch.bind, ("qpos", "qvel", "ctrl"))
        self.places, self.torques = self._batch.bind("xpos")[:, links], self._batch.bind("actuator_force")
        self.turns, self.centres = self._batch.bind("xmat")[:, links], self._batch.bind("subtree_com")[:, 1]
        self.senses = self._batch.bind("sensordata")
        self.coordinates[:] = start
        self._targets[:] = self.coordinates[:, 7:]
        self._batch.forward()
        self._eased = self._targets.copy()
        self._toppling, self._tilts = model.mass * GRAVITY * self.centres[0, 2], np.zeros((count, 2))
        self._least_force = _TOUCH_FORCE * model.mass * GRAVITY
        self._steps = round(TICK / compiled.opt.timestep)
        self._weights = np.array([each.weights for each in networks])
        self._shortening = np.outer([each.steering for each in networks], animal.sides)
        # Half a cycle is a whole number of ticks, which the nodes share as evenly as they can.
        halves = np.round([HIDDEN * each.delay / TICK for each in networks])
        self.cycles = 2 * TICK * halves
        self._delays = np.maximum(np.diff(np.outer(halves, np.arange(HIDDEN + 1)) // HIDDEN), 1)
        self._charges, self._inputs = np.zeros((count, HIDDEN)), np.zeros((count, self._weights.shape[2]))
        self._inputs[:, 0], self._inputs[:, NODES] = 1, -1
        self.going, self.diverged = np.ones(count, bool), np.zeros(count, bool)
        self._feel()

    @property
    def headings(self) -> Floats:
        """(N,) radians from +X. They are taken from its left, which pitching does not change."""
        return np.arctan2(-self.axes[:, 0, 1], self.axes[:, 1, 1])

    def tick(self, bearings: Floats | float, drives: Floats | float, rest: Floats | None = None) -> None:
        """Think once and move on. With a drive of 0 it just holds the (H,) angles `rest`, or else 0.

        `bearings` are the directions, from +X, in which the eyes see their goals.
        """
        inputs, drives = self._inputs, np.reshape(drives, (-1, 1))
        aside = wrapped(bearings - self.headings)
        inputs[:, EYE] += TICK / _EYE_LAG * (np.clip(aside / _EYE_RANGE, -1, 1) - inputs[:, EYE])
        inputs[:, PITCH], inputs[:, ROLL] = self.axes[:, 2, 0], self.axes[:, 2, 1]
        inputs[:, BEATS] = inputs[:, NODES][:, :2] * inputs[:, NODES][:, 2:]
        inputs[:, TOUCH:] = self.touching - 0.5
        sums = (self._weights @ inputs[..., None])[..., 0]
        rhythm = (self._weights[:, HIDDEN:, RHYTHM] @ inputs[:, RHYTHM, None])[..., 0]
        # A node switches once its sum has disagreed with it for long enough, which gives it hysteresis.
        disagrees = sums[:, :HIDDEN] * inputs[:, NODES] < 0
        self._charges = np.maximum(self._charges + 2 * disagrees - 1, 0)
        switches = self._charges >= self._delays
        self._charges[switches] = 0
        inputs[:, NODES][switches] *= -1

        wanted = drives * (sums[:, HIDDEN:] - rhythm * np.maximum(self._shortening * inputs[:, EYE, None], 0))
        wanted = np.clip(wanted, *self._animal.model.limits) + (0 if rest is None else rest)
        share = 1 - np.exp(-TICK / _LAG)
        self._eased += share * (wanted - self._eased)
        self._targets += share * (self._eased - self._targets)
        try:
            self._batch.step(np.flatnonzero(self.going), self._steps)
        except SimulationError as error:
            self.diverged[error.ids] = True
        self._feel()

    def steady(self, share: float) -> None:
        """Right the trunk from outside during the next tick, by a share of what would keep it up unaided."""
        tilts = self.axes[:, [1, 0], 2] * [1, -1]
        torques = share * self._toppling * (tilts + _STEADYING_TIME * (tilts - self._tilts) / TICK)
        self._batch.bind("xfrc_applied")[:, 1:, 3:5] = self._animal.trunk[:, None] * torques[:, None]
        self._tilts = tilts

    def stop(self, which: Mask) -> None:
        self.going &= ~which

    def _feel(self) -> None:
        self.axes = (self._animal.trunk @ self.turns).reshape(-1, 3, 3)
        self.touching = self.senses[:, 1:-1:7] > self._least_force
        self.diverged |= ~(np.abs(self.velocities).max(1) < _DIVERGED)
        self.stop(self.diverged | ~(self.axes[:, 2, 2] > _FALLEN))

    @property
    def rates(self) -> Floats:
        """(N, H) of the hinges."""
        return self.velocities[:, ROOT_VELOCITIES:]


def read_senses(senses: Floats) -> tuple[Floats, Floats, Mask]:
    """From (..., S) senses, return each foot's force and speed of slip, and whether anything else touches."""
    feet = senses[..., :-1].reshape(*senses.shape[:-1], -1, 7)
    return feet[..., 1], np.hypot(feet[..., 5], feet[..., 6]), senses[..., -1] > feet[..., 0].sum(-1)
