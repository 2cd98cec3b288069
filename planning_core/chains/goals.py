"""Find the postures in which a chain's working point is on its aim, the most comfortable first."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..body.clearance import clearance_penalty
from ..body.jacobian import damped_least_squares
from ..body.space import Space
from ..geometry.rotations import apply, inner, inverse, norm, to_vectors, unit
from ..geometry.world import World
from ..progress import Progress, Steps
from .aims import Aim
from .mechanism import Mechanism

_SEEDS = 24
_ON_TARGET, _ALIGNED = 0.001, np.radians(0.5)  # an adult's metres, and radians
# The target's pull per adult's metre, against a radian of effort. A weak one first lets the posture settle.
_PULLS = ((12.0, 14), (90.0, 12), (900.0, 14))  # with iterations
_TURN_LEVER = 0.2  # the adult's metres that a radian of rotation counts for
_SQUARE_ON = 0.7  # the wish to point straight at a surface
_ROAMING = 0.2  # the pull along a mesh's surface, against that towards it
_TO_REST = 0.25  # organic joints' wish to straighten out, so that one reach after another does not wind up
_RIM_RADIUS, _PAD_RADIUS, _RIM_POINTS = 0.16, 0.06, 48  # an adult's metres round the working point


class Goals(NamedTuple):
    """G solved postures, in order of cost."""

    qs: Floats  # (G, 3 N)
    costs: Floats  # (G,)
    misses: Floats  # (G,) metres from the aim
    arrived: Mask  # (G,) on the aim, and turned as asked
    clear: Mask  # (G,)


class GoalFinder:
    """Inverse kinematics from many seeds at once.

    `rotation` (3, 3) is what the last bone's axes must become, if anything. `lean` (3 N,) shifts the
    posture that counts as most comfortable.
    """

    def __init__(self, mechanism: Mechanism, aim: Aim, rotation: Floats | None, lean: Floats) -> None:
        self.mechanism, self.aim = mechanism, aim
        self._turn = None if rotation is None else rotation @ inverse(mechanism.tip_axes)
        body, pose = mechanism.body, mechanism.pose
        self._easy = mechanism.start * (1 - _TO_REST * np.repeat(body.chain.organic, 3)) + lean
        # Capsules bulge beyond the skin, so at a surface the skin itself is kept above it instead.
        self.space = mechanism.space if aim.outwards is None else mechanism.for_touching()
        chosen = body.points_on(*body.chain.joints[-2:])
        points = np.vstack(
            [body.skin.posed(body.skeleton, pose, chosen), pose.positions[body.chain.joints[-1]]]
        )
        offsets = points - body.working_point(pose)
        offsets = np.vstack([np.zeros(3), offsets[norm(offsets) < _RIM_RADIUS * body.scale]])
        directions = mechanism.pointing + unit(np.random.default_rng(0).normal(size=(_RIM_POINTS, 3)))
        self._rim = offsets[np.unique((offsets @ directions.T).argmax(0))]
        # A blunt end, such as a nose, may touch a mesh with the skin beside its working point.
        self._pad = np.vstack([np.zeros(3), offsets[norm(offsets) < _PAD_RADIUS * body.scale]])
        self._pad = self._pad[np.union1d((self._pad @ directions.T).argmax(0), 0)]

    def find(
        self, rng: np.random.Generator, variety: float, progress: Progress, space: Space | None = None
    ) -> Steps[Goals]:
        """Solve from the start and from random postures, which `variety` from 0 to 1 spreads farther."""
        mechanism, aim, space = self.mechanism, self.aim, space or self.space
        scale, limits = mechanism.body.scale, space.limits
        spread = np.linspace(0, 1, _SEEDS)[:, None] ** (1 - 0.8 * variety)
        anything = rng.uniform(limits.low, limits.high, (_SEEDS, len(limits.low)))
        qs = mechanism.start + spread * (anything - mechanism.start)
        options = (rng.random(_SEEDS) ** (3 - 2 * variety) * len(aim.positions)).astype(int)
        places = aim.positions[options]
        outwards = None if aim.outwards is None else aim.outwards[options]
        for stage, (pull, iterations) in enumerate(_PULLS):
            yield progress
            margins = mechanism.margins(space, 12, 3 * pull)
            residuals = partial(self._residuals, places=places, outwards=outwards, pull=pull)
            qs, _ = damped_least_squares(space, margins, residuals, qs, mechanism.free, iterations)
            if aim.surface and outwards is not None and stage < len(_PULLS) - 1:
                places, outwards = self._slide(aim.surface, mechanism.tips(qs)[0], outwards)

        tips, turns = mechanism.tips(qs)
        misses = norm(tips - places)
        if aim.surface:
            pads = (tips[:, None] + self._pad @ inverse(turns)).reshape(-1, 3)
            gaps = aim.surface.nearest(pads, pads, np.inf).distances.reshape(_SEEDS, -1).min(1)
            misses = np.maximum(gaps - aim.height, 0)
        arrived = misses < _ON_TARGET * scale
        if self._turn is not None:
            arrived &= norm(to_vectors(inverse(turns) @ self._turn)) < _ALIGNED
        costs = (self._residuals(qs[:, None], places, outwards, _PULLS[1][0])[:, 0] ** 2).sum(1)
        costs += clearance_penalty(space.collider, space.world.tree, margins, qs).costs
        costs += (6 * norm(places - aim.positions[0]) / mechanism.length) ** 2
        order = np.argsort(costs)
        return Goals(qs[order], costs[order], misses[order], arrived[order], space.valid(qs[order]))

    def _slide(self, surface: World, tips: Floats, outwards: Floats) -> tuple[Floats, Floats]:
        """Move the places over the surface to where the chain has got. A short chain has little choice."""
        nearest = surface.nearest(tips, tips, np.inf)
        normals = surface.normals(nearest.triangles)
        normals = (
            normals * np.where(inner(normals, outwards + unit(tips - nearest.points) / 2) < 0, -1, 1)[:, None]
        )
        return nearest.points + self.aim.height * normals, normals

    def _residuals(self, qs: Floats, places: Floats, outwards: Floats | None, pull: float) -> Floats:
        """Map (G, any, 3 N) configurations to what is wrong with each, for (G, 3) places."""
        mechanism, limits = self.mechanism, self.space.limits
        tips, turns = mechanism.tips(qs)
        errors, strength = tips - places[:, None], pull / mechanism.body.scale
        free = mechanism.free
        rows = [
            ((qs - self._easy) * self.space.weights)[..., free],
            # Joints shun the ends of their range, which hands the movement on to their neighbours.
            4 * np.maximum(limits.swing_use(qs) - 0.75, 0),
            pull * np.maximum(limits.swing_use(qs) - 0.99, 0),
        ]
        if self._turn is not None:
            rows.append(_TURN_LEVER * pull * (turns - self._turn).reshape(*qs.shape[:-1], 9))
        if outwards is not None:
            normals = outwards[:, None]
            upwards, above = apply(inverse(turns), normals), inner(errors, normals)[..., None]
            heights = above + self.aim.height + upwards @ self._rim.T
            rows.append(0.3 * strength * np.minimum(heights, 0))
            if self._turn is None:
                rows.append(_SQUARE_ON * (turns @ mechanism.pointing + normals))
            if self.aim.surface:
                lowest = above + (upwards @ self._pad.T).min(-1, keepdims=True)
                errors = lowest * normals + _ROAMING * (errors - above * normals)
        return np.concatenate([strength * errors, *rows], axis=-1)
