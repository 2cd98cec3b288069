"""Let an animal loose in the real scene under one network. All is in the Model's units."""

from typing import NamedTuple

import mujoco
import numpy as np

from ...arrays import Floats, Ints
from ...errors import PlanningError, spell_length
from ...geometry.rotations import UP, cross, norm
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ...motion.easing import ease
from ...progress import Progress, Steps
from ..scenery import add_scenery
from .animal import Animal
from .guide import SETTLING, Errand, Guide
from .herd import TICK, Herd, describe_animal
from .records import Gait

_MARGIN, _SPARE = 6.0, 0.3  # of scenery round its way, and of room before a wall
_STEEP = 0.7  # a wall's normal rises by less
_LONGEST_FLIGHT = 1.5  # seconds without touching anything
_DEEPEST_START, _HIGHEST_START = 0.2, 2.0
_TICKS_AT_ONCE = 10


class Outing(NamedTuple):
    coordinates: Floats  # (T, 7 + H) at each tick, from 0
    closest: float  # to the target, beyond its berth
    arrived: bool
    active: float  # seconds for which its gait played


class Range:
    """The part of a scene in which an errand can take an animal."""

    def __init__(self, animal: Animal, world: World, start: Floats, errand: Errand, speed: float) -> None:
        """Raises PlanningError if it starts deep inside something."""
        model = self._model = animal.model
        self._animal, self._errand, self._speed = animal, errand, speed
        self._centre = model.centre_of_mass(start)
        left = np.tensordot(animal.trunk, model.frames(start)[0], 1)[:, 1]
        self._ahead = np.array([left[1], -left[0], 0]) / max(np.hypot(*left[:2]), 1e-9)
        far = self._centre + 1.5 * speed * errand.seconds * self._ahead
        places = np.vstack([self._centre, far if errand.track is None else errand.track])
        margin = _MARGIN + 0.25 * norm(np.ptp(places, axis=0))
        self._lowest = (
            animal.body.skin.posed(animal.body.skeleton, model.poses(start))[:, 2].min() / model.metre
        )
        spec = describe_animal(animal)
        scenery, pivots = Scenery(world, model.metre), model.frames(start)[1]
        self._scenery = scenery
        self.has_ground = bool(scenery.ground(pivots, _DEEPEST_START, _HIGHEST_START + 1).found.any())
        hit = scenery.cast(self._centre[None], far[None])
        is_wall = hit.found[0] and abs(hit.normals[0, 2]) < _STEEP
        self.wall = world.owner(hit.triangles[0]) if is_wall else None
        self._room = float(norm(hit.points[0] - self._centre)) - animal.nose - _SPARE if is_wall else np.inf
        self._names = add_scenery(spec, world, model, places.min(0) - margin, places.max(0) + margin)
        if not self.has_ground:
            ground = spec.worldbody.add_body(pos=self._lowest * UP)  # last, like the rest of the scenery
            ground.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], density=0)
            self._names.append("the ground")
        self._compiled = spec.compile()
        self.start = self._lifted(start)

    def standing(self) -> Floats:
        """Return the coordinates in which it stands in its rest pose, level, where it starts."""
        standing, half = self._animal.standing, 0.5 * np.arctan2(self._ahead[1], self._ahead[0])
        standing[3:7] = np.cos(half), 0, 0, np.sin(half)
        standing[:3] += (self._centre - self._model.centre_of_mass(standing)) * [1, 1, 0]
        standing[2] += self._lowest
        return self._lifted(standing)

    def _contacts(self, coordinates: Floats) -> tuple[Floats, Ints, Floats, Floats]:
        """Return each one's gap, index among the names, place, and the rise of its normal."""
        data = mujoco.MjData(self._compiled)
        data.qpos[:] = coordinates
        mujoco.mj_fwdPosition(self._compiled, data)
        return (
            data.contact.dist.copy(),
            data.contact.geom.max(1) - self._compiled.ngeom,
            data.contact.pos.copy(),
            data.contact.frame[:, 2].copy(),
        )

    def _lifted(self, start: Floats) -> Floats:
        """Raise it out of what it stands in, which would otherwise throw it."""
        lifted = start.copy()
        while (gaps := self._contacts(lifted)[0]).min(initial=0) < -0.001:
            lifted[:3] -= gaps.min() * UP
            if lifted[2] - start[2] > _DEEPEST_START:
                gaps, geoms, points, _ = self._contacts(start)
                name = self._names[geoms[gaps.argmin()]]
                raise PlanningError(
                    f'The creature starts inside "{name}". Move it clear, or hide that from renders.',
                    "start",
                    name,
                    self._model.metre * points[gaps.argmin()],
                )
        return lifted

    def blocker(self, coordinates: Floats) -> str | None:
        """Name what it is up against, other than what it stands on."""
        nudged = coordinates.copy()
        left = self._model.frames(coordinates)[0][0, :, 1]
        nudged[:3] += 0.1 * cross(left, UP) + 0.03 * UP
        gaps, geoms, _, rises = self._contacts(nudged)
        gaps = np.where(np.abs(rises) < _STEEP, gaps, np.inf)
        return self._names[geoms[gaps.argmin()]] if np.isfinite(gaps).any() else None

    def walk(self, gait: Gait, start: Floats, vigour: float) -> Steps[Outing]:
        """Play a gait with a share of its usual amplitude. It starts and ends standing.

        Raises:
            PlanningError: It falls, or the simulation diverges.
        """
        herd = Herd(self._animal, self._compiled, [gait.network], start)
        guide = Guide(self._errand, self._centre, self._ahead, self._speed, self._room)
        rows, flying, active = [start], 0.0, 0.0
        for tick in range(int(np.ceil(self._errand.seconds / TICK))):
            if tick % _TICKS_AT_ONCE == 0:
                yield Progress("Playing the gait", 0.9)
            bearing = guide.bearing(tick, herd.centres[0], herd.headings[0])
            herd.tick(bearing, vigour * ease(guide.wish), start[7:] * (1 - ease(2 * tick * TICK / SETTLING)))
            flying, active = (flying + TICK) * (herd.senses[0, -1] == 0), active + TICK * guide.wish
            if not herd.going[0] or flying > _LONGEST_FLIGHT:
                raise self._mishap(herd, rows, flying)
            rows.append(herd.coordinates[0].copy())
            if guide.is_done:
                break
        return Outing(np.array(rows), guide.closest, guide.is_there, active)

    def _is_over_ground(self, point: Floats) -> bool:
        height = self._model.centre_of_mass(self._animal.standing)[2]
        return not self.has_ground or bool(self._scenery.ground(point[None], 0.0, 2 * height).found[0])

    def _mishap(self, herd: Herd, rows: list[Floats], flying: float) -> PlanningError:
        last = rows[max(len(rows) - 1 - round(flying / TICK), 0)]
        metre, seconds = self._model.metre, (len(rows) * TICK - flying) * self._model.second
        where = f"after {seconds:.1f} s and {spell_length(metre * float(norm(last[:2] - rows[0][:2])))}"
        blocker = None if herd.diverged[0] else self.blocker(rows[max(len(rows) - 20, 0)])
        if herd.diverged[0]:
            what = f"The simulation diverges {where}. Move the creature clear of small or sharp obstacles"
        elif flying > _LONGEST_FLIGHT / 3 or not self._is_over_ground(herd.centres[0]):
            what = f"The creature runs off an edge {where}. Give it more ground or a shorter duration"
        else:
            at = f' at "{blocker}"' if blocker else ""
            what = f"The creature falls over{at} {where}. It learned on level ground, so clear its way"
        return PlanningError(f"{what}, or try another gait.", "simulate", blocker, metre * last[:3])
