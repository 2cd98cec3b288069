"""A controlled humanoid in MuJoCo, in the scenery round it. All is in its Figure's units."""

import cmath
import itertools
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ...arrays import Floats
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ..engine import describe, has_diverged
from ..model import ROOT_COORDINATES
from ..scenery import add_scenery
from .controller import Controller
from .falling import Fall
from .figure import Figure
from .footing import Footing
from .gains import Gains
from .orders import Order
from .senses import TICK

_SUBSTEPS = 3
_AROUND, _STRAYS = np.array([4.5, 4.5, 3.5]), 2.0  # the scenery that is loaded, and when it is loaded anew
_FALLEN_HEIGHT, _FALLEN_TILT, _HOPELESS = 0.6, 1.15, 0.85


class DivergedError(Exception):
    """The numbers have blown up."""


class Shove(NamedTuple):
    link: int
    force: Floats  # (3,)


class Simulation:
    """Attributes:
    state: "stand", "walk", "run", or "fall" from when it has lost its balance or gone limp.
    touching: The sides of the feet that touch something.
    bumped: The name of what any other part last touched while it was under control.
    """

    def __init__(
        self, figure: Figure, world: World, gains: Gains, coordinates: Floats, velocities: Floats
    ) -> None:
        self._figure, self._model = figure, figure.humanoid.model
        self._scenery = Scenery(world, self._model.metre)
        self.state, self.touching, self.bumped = "stand", set[int](), ""
        self._pairs: list[tuple[int, int]] = []
        self.coordinates, self.velocities = coordinates, velocities
        self._load()
        self.controller = Controller(
            figure, gains, Footing(self._scenery, figure.humanoid.soles[0]), coordinates, velocities
        )

    def _load(self) -> None:
        """Build an engine with the scenery near the body, and move the state into it."""
        model, self._middle = self._model, self.coordinates[:3].copy()
        spec = describe(model, TICK / _SUBSTEPS)
        for pair in self._pairs:
            for index in pair:
                spec.geoms[index].name = f"shape {index}"
            spec.add_pair(geomname1=f"shape {pair[0]}", geomname2=f"shape {pair[1]}", condim=1)
        around = _AROUND * max(self._figure.height, 1)
        owners = add_scenery(spec, self._scenery.world, model, self._middle - around, self._middle + around)
        self._engine = spec.compile()
        self.data = data = mujoco.MjData(self._engine)
        data.qpos[:], data.qvel[:] = self.coordinates, self.velocities
        self.coordinates, self.velocities, self._targets = data.qpos, data.qvel, data.ctrl
        links = [link.name for link in model.links for _ in link.shapes]
        self._names = links + owners
        feet = {
            f"{name} {part}": side for side, name in enumerate(("left", "right")) for part in ("foot", "toes")
        }
        self._sides = np.array([feet.get(name, 2) for name in links] + [-1] * len(owners))
        self._pushed = False
        self._gains, self._biases = self._engine.actuator_gainprm.copy(), self._engine.actuator_biasprm.copy()
        mujoco.mj_forward(self._engine, data)

    def advance(self, order: Order, shoves: list[Shove]) -> None:
        """Go on by one TICK.

        Raises:
            DivergedError, InputError: The latter if the scenery is too detailed.
        """
        if np.abs(self.coordinates[:3] - self._middle).max() > _STRAYS:
            self._load()
        if self.state != "fall" and (order.gait == "limp" or self._has_fallen()):
            self._give_up(guards=order.gait != "limp")
        data, controller = self.data, self.controller
        geoms = data.contact.geom
        self.touching = set(self._sides[geoms].ravel().tolist()) - {-1}
        if self.state == "fall":
            self._fall.advance()
            self._targets[:] = self._fall.targets
            self._engine.actuator_gainprm[:, 0] = self._gains[:, 0] * self._fall.tone[0]
            self._engine.actuator_biasprm[:, 1:3] = self._biases[:, 1:3] * self._fall.tone
        else:
            if 2 in self.touching:
                self.bumped = self._names[geoms[(self._sides[geoms] == 2).any(1)].max()]
            try:
                self._targets[:] = controller.act(order, self.coordinates, self.velocities, self.touching)
            except RuntimeError:  # SciPy's least squares give up only on numbers that have blown up
                raise DivergedError from None
            self.state = "run" if controller.runs else "walk" if controller.steps else "stand"
        if shoves or self._pushed:
            data.xfrc_applied[:], self._pushed = 0, bool(shoves)
            for link, force in shoves:
                data.xfrc_applied[link + 1, :3] += force
        mujoco.mj_step(self._engine, data, _SUBSTEPS)
        if has_diverged(data):
            raise DivergedError

    def _has_fallen(self) -> bool:
        senses, controller = self.controller.senses, self.controller
        is_low = senses.height - controller.floor < _FALLEN_HEIGHT * self._figure.height
        is_tilted = max(abs(senses.pitch), abs(senses.roll)) > _FALLEN_TILT
        # A crouch or a bow that it starts from is no fall, unless it gets worse.
        is_down = bool(controller.time) and (is_low or is_tilted) and senses.rise < -0.3
        return is_down or bool(controller.stride and abs(controller.stride.miss) > _HOPELESS)

    def _give_up(self, guards: bool) -> None:
        senses, self.state = self.controller.senses, "fall"
        velocity = senses.velocity / cmath.rect(1, senses.yaw)
        self._fall = Fall(self._model, self.coordinates[ROOT_COORDINATES:], velocity, guards)
        self._pairs = _apart(self._engine, self.data, self._names[: int((self._sides >= 0).sum())])
        self._load()


def _apart(engine: Any, data: Any, links: list[str]) -> list[tuple[int, int]]:
    """Return the pairs of shapes that must not pass through each other, now that nothing keeps them apart."""

    def may_meet(first: str, second: str) -> bool:
        (side, _, part), (other_side, _, other) = first.rpartition(" "), second.rpartition(" ")
        if part == "forearm":
            return other in ("pelvis", "chest", "head", "thigh", "shin") or (
                other == part and side < other_side
            )
        return (
            part == "shin"
            and other in ("thigh", "shin")
            and side != other_side
            and (other, side) != (part, "right")
        )

    return [
        (first, second)
        for first, second in itertools.permutations(range(len(links)), 2)
        if may_meet(links[first], links[second])
        and mujoco.mj_geomDistance(engine, data, first, second, 1, None) > -0.01
    ]
