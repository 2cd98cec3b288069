"""The usual Constraints. Points are given in the neutral pose, and all is in the Model's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import UP, norm
from ..model import ROOT_VELOCITIES
from .frames import Frames, difference
from .problem import Constraint

Samples = Sequence[int] | Ints


class Balls(NamedTuple):
    """Stand-ins for a body's surface."""

    links: Ints  # (B,)
    centres: Floats  # (B, 3)
    radii: Floats  # (B,)


def key_pose(
    name: str,
    samples: Samples,
    coordinates: Floats,
    *,
    place: bool = True,
    turn: bool = True,
    hinges: Sequence[int] | None = None,
    weight: float | None = None,
) -> Constraint:
    """Be in a (7 + H) pose, or in (S, 7 + H) poses: the root's place and turn, and all or some hinges."""
    chosen = range(coordinates.shape[-1] - ROOT_VELOCITIES - 1) if hinges is None else hinges
    columns = [0, 1, 2] * place + [3, 4, 5] * turn + [ROOT_VELOCITIES + hinge for hinge in chosen]
    return Constraint(
        name, samples, lambda frames: difference(coordinates, frames.coordinates)[..., columns], 0, 0, weight
    )


def outside_box(
    name: str, samples: Samples, balls: Balls, centre: Floats, axes: Floats, halves: Floats
) -> Constraint:
    """Keep balls out of a box, with (3, 3) `axes` as columns and (3,) half sizes.

    A ball leaves by the nearest face, so the guess should pass on the side that is meant.
    """

    def distances(frames: Frames) -> Floats:
        beyond = np.abs((frames.points(balls.links, balls.centres) - centre) @ axes) - halves
        return norm(np.maximum(beyond, 0)) + np.minimum(beyond.max(-1), 0) - balls.radii

    return Constraint(name, samples, distances, 0)


def arriving(
    name: str, sample: int, link: int, points: Floats, speed: float, normal: Floats = UP
) -> Constraint:
    """Let (P, 3) points come down at no more than a speed, in the step that ends at a sample."""
    return Constraint(
        name, [sample], lambda frames: frames.points(link, points) @ normal, -speed, is_rate=True
    )
