"""Find the least change of some limbs' motion that keeps it clear: search first, and then optimise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from ..arrays import Floats, Ints, Mask
from ..body.clearance import NUDGE
from ..geometry.rotations import apply, inverse, norm
from ..progress import Progress, Steps
from .limbs import Moves
from .room import ROOM, Pressures, Room
from .seeds import find_seeds

# Seconds. A change eases in and out over a few times the first.
_EASE, _JERK = 0.1, 0.055
# Per square of an adult's metre that is lacking, and beyond `ROOM`; and for an axis through a surface.
_SOFT, _HARD, _PIERCED = 50.0, 1200.0, 2.0
_LIMIT, _LOCK = 600.0, 1e12
_LONGEST_STEP, _ITERATIONS = 0.3, 36


class Pin(NamedTuple):
    """K points of one joint that have to be at given places."""

    joint: int
    points: Floats  # (T, K, 3) where the Clip has them
    targets: Floats  # (T, K, 3)
    weights: Floats  # (T,) per square of an adult's metre
    anchored: Floats  # (K,) 1 for a point, and 0 for a direction


@dataclass
class Detour:
    """The motion keeps to a (T, n) reference as far as it can, and exactly so where that is `locked`."""

    room: Room
    reference: Floats
    locked: Mask
    scale: float
    pins: Sequence[Pin] = ()
    ease: float = 1.0  # more makes a change slower
    _stiffness: sparse.csr_matrix = field(init=False)

    def __post_init__(self) -> None:
        limbs, (count, _) = self.room.limbs, self.reference.shape
        self._rows, self._step = np.arange(count), float(self.room.times[1] - self.room.times[0])
        self._low, self._high = np.minimum(limbs.low, self.reference), np.maximum(limbs.high, self.reference)
        smooth, difference = sparse.csr_matrix((count, count)), sparse.identity(count, format="csr")
        for order, seconds in enumerate((0.0, _EASE, _JERK), 1):
            difference = difference[1:] - difference[:-1]
            smooth += (self.ease * seconds / self._step) ** (2 * order) * (difference.T @ difference)
        staying = np.broadcast_to(limbs.weights**2, self.reference.shape)
        self._stiffness = (
            self._step
            * (sparse.kron(smooth, sparse.diags(limbs.weights**2)) + sparse.diags(staying.ravel())).tocsr()
        )

    def optimise(
        self, qs: Floats, progress: Progress, iterations: int = _ITERATIONS
    ) -> Steps[tuple[Floats, float]]:
        """Improve (T, n) coordinates by Gauss-Newton steps, and return them with their cost."""
        cost, model = self._measure(qs)
        stride, size = 1.0, qs.shape[1]
        for _ in range(iterations):
            yield progress
            gradient, hessian = self._linearised(qs, *model)
            # OpenBLAS runs threads for each column of the upper form, which all but stalls on a busy machine.
            lower = sparse.tril(hessian + sparse.diags(_LOCK * self.locked.ravel() + 1e-9)).tocoo()
            bands = np.zeros((min(3 * size + 1, qs.size), qs.size))
            bands[lower.row - lower.col, lower.col] = lower.data
            step = -solveh_banded(bands, gradient * ~self.locked.ravel(), lower=True)
            step = step.reshape(qs.shape) * ~self.locked
            step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
            # The model knows only what is near already, so a step may run into something else.
            while stride > 0.01 and (tried := self._measure(qs + stride * step))[0] >= cost:
                stride *= 0.4
            if stride <= 0.01:
                break
            qs, gain, (cost, model) = qs + stride * step, cost - tried[0], tried
            if gain < 0.004 * stride * cost + 1e-7:
                break
            stride = min(2.2 * stride, 1.0)
        return qs, cost

    def worst_miss(self, qs: Floats) -> float:
        """Return how far, in an adult's metres, (T, n) coordinates leave any pinned point from its place."""
        misses = zip(self.pins, self._misses(self.room.limbs.moves(self._rows, qs)), strict=True)
        return max((float(norm(miss[pin.weights > 0]).max()) for pin, miss in misses), default=0.0)

    def _misses(self, moves: Moves) -> list[Floats]:
        """Return for each pin the (T, K, 3) misses of its points, in an adult's metres."""
        drivers = self.room.limbs.drivers
        return [
            (
                pin.points @ inverse(moves.rotations[:, driver])
                + pin.anchored[:, None] * moves.shifts[:, driver, None]
                - pin.targets
            )
            / self.scale
            for pin, driver in ((pin, drivers[pin.joint]) for pin in self.pins)
        ]

    def _measure(self, qs: Floats) -> tuple[float, tuple[Moves, Pressures]]:
        moves, change = self.room.limbs.moves(self._rows, qs), (qs - self.reference).ravel()
        pressures = self.room.pressures(moves)
        lacks = pressures.lacks / self.scale
        cost = change @ (self._stiffness @ change) + _LIMIT * self._step * (self._excess(qs) ** 2).sum()
        cost += _SOFT * lacks @ lacks + _HARD * (np.maximum(lacks - 0.7 * ROOM, 0) ** 2).sum()
        cost += _PIERCED * np.count_nonzero(pressures.distances < 1e-9)
        cost += sum(
            pin.weights @ (miss**2).sum((1, 2))
            for pin, miss in zip(self.pins, self._misses(moves), strict=True)
        )
        return float(cost), (moves, pressures)

    def _excess(self, qs: Floats) -> Floats:
        return qs - np.clip(qs, self._low, self._high)

    def _linearised(self, qs: Floats, moves: Moves, pressures: Pressures) -> tuple[Floats, sparse.csr_matrix]:
        """Return half the cost's gradient and half its Gauss-Newton Hessian."""
        limbs, size = self.room.limbs, qs.shape[1]
        is_pinned = np.any([np.zeros(len(qs)), *(pin.weights for pin in self.pins)], axis=0)
        used = np.union1d(pressures.rows, np.flatnonzero(is_pinned)).astype(int)
        excess, stiff = self._excess(qs).ravel(), _LIMIT * self._step
        gradient = self._stiffness @ (qs - self.reference).ravel() + stiff * excess
        hessian = self._stiffness + sparse.diags(stiff * (excess != 0))
        if not len(used):
            return gradient, hessian
        nudged = limbs.moves(np.repeat(used, size), (qs[used, None] + NUDGE * np.eye(size)).reshape(-1, size))
        turning, shifting = (
            (after.reshape(len(used), size, *before.shape[1:]) - before[used, None]) / (NUDGE * self.scale)
            for after, before in zip(nudged, moves, strict=True)
        )

        def slopes(rows: Ints, drivers: Ints, points: Floats, anchored: Floats | float = 1.0) -> Floats:
            """Return the (K, n, 3) derivatives of points."""
            at = np.searchsorted(used, rows)
            return apply(turning[at, :, drivers], points[:, None]) + shifting[at, :, drivers] * np.reshape(
                anchored, (-1, 1, 1)
            )

        rows, shares, lacks, distances, directions, drivers, points = pressures
        lacks, apart = (
            lacks / self.scale,
            slopes(rows, drivers[:, 0], points[:, 0]) - slopes(rows, drivers[:, 1], points[:, 1]),
        )
        is_hard = lacks > 0.7 * ROOM
        weights = (_SOFT + _HARD * is_hard) * (distances >= 1e-9)
        pushes = (_SOFT * lacks + _HARD * is_hard * (lacks - 0.7 * ROOM)) * (distances >= 1e-9)
        terms = [(rows, shares, -apply(apart, directions), pushes, weights)]
        for pin, miss in zip(self.pins, self._misses(moves), strict=True):
            at = np.flatnonzero(pin.weights)
            rows, weights = np.repeat(at, miss[0].size), np.repeat(pin.weights[at], miss[0].size)
            own = slopes(
                rows[::3],
                np.full(len(rows) // 3, limbs.drivers[pin.joint]),
                pin.points[at].reshape(-1, 3),
                np.tile(pin.anchored, len(at)),
            )
            terms.append(
                (rows, 0.0 * rows, own.swapaxes(1, 2).reshape(-1, size), weights * miss[at].ravel(), weights)
            )
        rows, shares, values, pushes, weights = map(np.concatenate, zip(*terms, strict=True))
        columns = size * np.column_stack([rows, rows + (shares > 0)])[..., None] + np.arange(size)
        values = np.column_stack([1 - shares, shares])[..., None] * values[:, None]
        jacobian = sparse.csr_matrix(
            (values.ravel(), (np.repeat(np.arange(len(rows)), 2 * size), columns.ravel())),
            shape=(len(rows), qs.size),
        )
        return gradient + jacobian.T @ pushes, hessian + jacobian.T @ sparse.diags(weights) @ jacobian

    def candidates(self, rng: np.random.Generator, rounds: int, progress: Progress) -> Steps[list[Floats]]:
        """Return optimised motions that pass things on different sides, the least changed first."""
        seeds = yield from find_seeds(self.room, self.reference, self.locked, rng, rounds, progress)
        results = []
        for seed in seeds:
            results.append((yield from self.optimise(seed, progress)))
        return [qs for qs, _ in sorted(results, key=lambda each: each[1])]
