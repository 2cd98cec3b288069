"""One step's convex problem, by a primal-dual interior-point method on a banded matrix.

A row is a value that is linear in the step. It costs `weight` times its square, and outside its bounds
Huber's penalty, which grows as miss² / (2 give) until its slope is `price`. So every step has an answer,
and one that cannot meet its bounds breaks few of them.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from ...arrays import Floats, Ints

_MOST_ROUNDS, _TO_BOUNDARY = 30, 0.99


class Terms(NamedTuple):
    """What each of M rows costs."""

    low: Floats
    high: Floats
    weight: Floats
    give: Floats
    price: Floats

    def misses(self, values: Floats) -> Floats:
        return np.maximum(np.maximum(values - self.high, self.low - values), 0)

    def cost(self, values: Floats) -> float:
        misses = self.misses(values)
        slopes = np.minimum(misses / self.give, self.price)
        return float(self.weight @ values**2 + slopes @ (misses - 0.5 * self.give * slopes))


class Pattern:
    """Rows in groups. Each group has N blocks of equally many, and each block depends on few unknowns."""

    def __init__(self, columns: Sequence[Ints], size: int) -> None:
        """`columns` holds, for each group, the (N, W) unknowns of its blocks. They may repeat."""
        self.columns, self.size = columns, size
        self.depth = 1 + max(int(np.ptp(each, axis=1).max()) for each in columns if each.size)
        below = [each[:, :, None] - each[:, None, :] for each in columns]
        self._kept = [np.flatnonzero(each >= 0) for each in below]
        self._cells = np.concatenate(
            [
                (offsets + self.depth * each[:, None, :]).ravel()[kept]
                for offsets, each, kept in zip(below, columns, self._kept, strict=True)
            ]
        )
        self._unknowns = np.concatenate([each.ravel() for each in columns])

    def times(self, slopes: Sequence[Floats], step: Floats) -> Floats:
        """Multiply the Jacobian, as (N, R, W) `slopes` for each group, with a vector."""
        pairs = zip(slopes, self.columns, strict=True)
        return np.concatenate([(block @ step[columns][..., None]).ravel() for block, columns in pairs])

    def transposed_times(self, slopes: Sequence[Floats], rows: Floats) -> Floats:
        parts = [(each[:, None] @ block).ravel() for block, each in _paired(slopes, rows)]
        return np.bincount(self._unknowns, np.concatenate(parts), self.size)

    def factor(self, slopes: Sequence[Floats], weights: Floats, diagonal: Floats) -> Floats:
        """Return Cholesky's factor of Jᵀ diag(weights) J + diag(diagonal)."""
        parts = [
            (block.transpose(0, 2, 1) @ (each[..., None] * block)).ravel()[kept]
            for (block, each), kept in zip(_paired(slopes, weights), self._kept, strict=True)
        ]
        band = np.bincount(self._cells, np.concatenate(parts), self.depth * self.size)
        band = band.reshape(self.size, self.depth).T
        band[0] += diagonal
        for _ in range(3):
            try:
                return np.asarray(cholesky_banded(band, lower=True, check_finite=False))
            except LinAlgError:  # rounding, where stiff rows meet slack ones
                band[0] += 1e-13 * band[0].max() + 1e-10 * band[0]
        raise LinAlgError("The step's equations are singular.")


def _paired(slopes: Sequence[Floats], rows: Floats) -> list[tuple[Floats, Floats]]:
    ends = np.cumsum([block.shape[0] * block.shape[1] for block in slopes])
    parts = np.split(rows, ends[:-1])
    return [(block, part.reshape(block.shape[:2])) for block, part in zip(slopes, parts, strict=True)]


class Step(NamedTuple):
    """The answer, with what it takes to correct it for the rows' curvature."""

    change: Floats  # of the unknowns
    multipliers: Floats  # (M,) how hard each row's bounds press
    stiffness: Floats  # (M,) how firmly each row is held there
    factor: Floats

    def correction(self, pattern: Pattern, slopes: Sequence[Floats], errors: Floats) -> Floats:
        """Return the further change that best undoes (M,) errors in the rows."""
        return _solve(self.factor, -pattern.transposed_times(slopes, self.stiffness * errors))


def _solve(factor: Floats, right: Floats) -> Floats:
    return np.asarray(cho_solve_banded((factor, True), right, check_finite=False))


def best_step(
    pattern: Pattern, slopes: Sequence[Floats], values: Floats, terms: Terms, damping: Floats, accuracy: float
) -> Generator[None, None, Step]:
    """Minimise the rows' cost plus ½ damping · step², to within `accuracy`. Yields after each round."""
    # A row that is held to one value has one multiplier, of either sign. Others have one for each bound.
    equal = terms.low == terms.high
    upper, lower = np.flatnonzero(terms.high < np.inf), np.flatnonzero((terms.low > -np.inf) & ~equal)
    rows, signs = np.r_[upper, lower], np.r_[np.ones(len(upper)), -np.ones(len(lower))]
    bounds, give, price = np.r_[terms.high[upper], terms.low[lower]], terms.give[rows], terms.price[rows]
    floor = np.where(equal[rows], -price, 0)
    change, over = np.zeros(pattern.size), signs * (values[rows] - bounds)
    # `primal` is each bound's slack and its excess. `dual` is its multiplier's room below and above.
    start = np.where(equal[rows], price, np.minimum(0.5 * price, 1 / (1 + np.abs(over))))
    dual = np.array([start, price - floor - start])
    primal = np.maximum([-over, over], 0) + 0.1 / dual
    for _ in range(_MOST_ROUNDS):
        now, multipliers = values + pattern.times(slopes, change), floor + dual[0]
        pressing = np.bincount(rows, signs * multipliers, len(values))
        gradient = pattern.transposed_times(slopes, 2 * terms.weight * now + pressing) + damping * change
        gaps = signs * (now[rows] - bounds) - give * multipliers + primal[0] - primal[1]
        firmness = 1 / (give + (primal / dual).sum(0))
        stiffness = 2 * terms.weight + np.bincount(rows, firmness, len(values))
        factor = pattern.factor(slopes, stiffness, damping)
        products = primal * dual
        wanted = -products
        for is_predictor in (True, False):  # Mehrotra's
            shift = gaps + wanted[0] / dual[0] - wanted[1] / dual[1]
            spread = np.bincount(rows, signs * firmness * shift, len(values))
            way = _solve(factor, -gradient - pattern.transposed_times(slopes, spread))
            rise = firmness * (signs * pattern.times(slopes, way)[rows] + shift)
            dual_way = np.array([rise, -rise])
            primal_way = (wanted - primal * dual_way) / dual
            steepest = -min((primal_way / primal).min(initial=0), (dual_way / dual).min(initial=0))
            length = _TO_BOUNDARY / max(steepest, _TO_BOUNDARY)
            left = float(((primal + length * primal_way) * (dual + length * dual_way)).sum())
            if is_predictor and len(rows):
                centre = (left / products.sum()) ** 2 * products.mean()
                wanted = centre - products - length * primal_way * dual_way
        change += length * way
        primal += length * primal_way
        dual += length * dual_way
        yield
        if left < accuracy and length > 0.5:
            break
    return Step(change, np.bincount(rows, signs * (floor + dual[0]), len(values)), stiffness, factor)
