"""The register of a problem's rows: where each is kept, what bounds it, and what it is called."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Ints
from .problem import Miss
from .quadratic import Terms

# Groups, by what a row depends on: its sample's pose, also the neighbours' and the forces, or only those.
POSE, MOTION, PUSH = range(3)
KINDS = "dynamics", "muscle", "limit", "contact", "friction", "impact", "constraint"
# What counts as met, in each row's own unit.
_TOLERANCE, _DYNAMICS_TOLERANCE = 1e-3, 2e-4
# A millimetre of place weighs like a fiftieth of the body's weight, which moves it that far in two frames.
_POSE_SCALE = 20.0
_WISH_REACH = 10.0  # metres or radians of a miss, beyond which a wish's cost grows only in proportion


class Rows:
    """Add all rows, and then `close`. In each group, all samples are padded to equally many."""

    def __init__(self, count: int) -> None:
        self._taken = np.zeros((3, count), int)
        self._added: list[tuple[int, Ints, Floats]] = []
        self._labels = [("", "")]

    def add(
        self,
        group: int,
        kind: str,
        name: str | Sequence[str],
        samples: Ints,
        width: int,
        low: Floats | float = -np.inf,
        high: Floats | float = np.inf,
        weight: Floats | float = 0.0,
        wish: float | None = None,
    ) -> Ints:
        """Add K rows at each of S different samples. Returns their (2, S, K) samples and places."""
        where = np.array(
            np.broadcast_arrays(samples[:, None], self._taken[group, samples, None] + np.arange(width))
        )
        self._taken[group, samples] += width
        names = [name] if isinstance(name, str) else name
        self._labels += [(kind, each) for each in names if (kind, each) not in self._labels]
        labels = np.array([self._labels.index((kind, each)) for each in names])
        if wish is not None and wish <= 0:
            low, high = -np.inf, np.inf
        facts = [np.broadcast_to(each, where.shape[1:]) for each in (low, high, weight, wish or 0.0, labels)]
        self._added.append((group, where, np.stack(facts, -1)))
        return where

    def blank(self, group: int, *more: int) -> Floats:
        return np.zeros((self._taken.shape[1], self._taken[group].max(), *more))

    def close(self) -> None:
        tables = [self.blank(group, 5) + np.array([-np.inf, np.inf, 0, 0, 0]) for group in range(3)]
        for group, where, facts in self._added:
            tables[group][where[0], where[1]] = facts
        table = np.concatenate([each.reshape(-1, 5) for each in tables])
        self.low, self.high, self.weight, self.wish, labels = np.ascontiguousarray(table.T)
        self._label, self.is_hard = labels.astype(int), self.wish == 0
        self._sample = np.concatenate([np.indices(each.shape[:2])[0].ravel() for each in tables])
        self._scale = np.ones(len(table))
        self._scale[: tables[POSE][..., 0].size] = _POSE_SCALE
        self._kind = np.array([kind for kind, _ in self._labels])[self._label]
        self._tolerance = np.where(self._kind == "dynamics", _DYNAMICS_TOLERANCE, _TOLERANCE)

    def terms(self, give: float, price: float) -> Terms:
        """Return the rows' costs, when those that must hold have this give and price."""
        gives = np.where(self.is_hard, give / self._scale**2, 0.5 / np.maximum(self.wish, 1e-12))
        prices = np.where(self.is_hard, price * self._scale, _WISH_REACH / gives)
        return Terms(self.low, self.high, self.weight, gives, prices)

    def misses(self, values: Floats) -> Floats:
        """Return by how much each row that must hold does not."""
        return np.maximum(np.maximum(values - self.high, self.low - values), 0) * self.is_hard

    def residuals(self, values: Floats) -> dict[str, float]:
        misses = self.misses(values)
        return {kind: float(misses[self._kind == kind].max(initial=0)) for kind in KINDS}

    def verdict(self, values: Floats, multipliers: Floats) -> tuple[tuple[Miss, ...], tuple[Miss, ...]]:
        """Return the requirements that are unmet, and those that stand in their way."""
        misses, pressures = self.misses(values), np.abs(multipliers) / self._scale * self.is_hard
        unmet, binding = [], []
        for label, (kind, name) in enumerate(self._labels):
            if kind and len(rows := np.flatnonzero((self._label == label) & self.is_hard)):
                worst, share = rows[misses[rows].argmax()], pressures[rows].sum() / (pressures.sum() + 1e-30)
                is_met = misses[worst] <= self._tolerance[worst]
                worst = rows[pressures[rows].argmax()] if is_met else worst
                miss = Miss(kind, name, int(self._sample[worst]), float(misses[worst]), float(share))
                if not is_met:
                    unmet.append((float(misses[rows] @ self._scale[rows]), miss))
                elif share > 1e-3:
                    binding.append((miss.pressure, miss))
        return tuple(miss for _, miss in sorted(unmet)[::-1]), tuple(
            miss for _, miss in sorted(binding)[::-1] if unmet
        )
