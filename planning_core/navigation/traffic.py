"""What moves, as discs in a hash of space and time."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from .ground import Passer
from .probing import DISC, Records, file_discs
from .route import Query, Route

MARGIN = 0.05  # for what happens between probes, in the standard figure's metres
FOREVER = 1e7  # seconds
_LONGEST_WINDOW = 0.3  # between probes, when a move is slowed
_BATCH, _MOST_LINKS = 4096, 64
_SAMPLE = 0.2  # seconds between the samples of a routed character


class Traffic:
    """Passers, which are called owners and numbered as they are added."""

    def __init__(self, queries: Sequence[Query], passers: Sequence[Passer], crowded: bool = False) -> None:
        self._reach = max(query.radius + MARGIN * query.size for query in queries)
        self._lag = _LONGEST_WINDOW * max(query.slowness for query in queries)
        self.names: list[str] = []
        self.ends: list[float] = []  # when each owner comes to rest
        self.heads = np.full(1 << 17 if passers or crowded else 1, -1, np.int32)
        self.links = np.empty((0, 2), np.int32)
        self.discs = self._store = np.empty(0, DISC)
        self._used = 0
        for passer in passers:
            self.add(passer)

    def add(self, passer: Passer) -> int:
        discs = _discs(passer)
        discs["owner"] = owner = len(self.names)
        self.names.append(passer.name)
        self.ends.append(float(passer.times[-1]))
        for start in range(0, len(discs), _BATCH):
            batch, first = discs[start : start + _BATCH], len(self.discs)
            self._store = _with_room(self._store, first + len(batch))
            self.links = _with_room(self.links, self._used + _MOST_LINKS * len(batch))
            self.discs = self._store[: first + len(batch)]
            self.discs[first:] = batch
            self._used = file_discs(
                self.discs, first, self.heads, self.links, self._used, float(self._reach), float(self._lag)
            )
        return owner

    def depths(self, point: Floats, radius: float, time: float) -> Floats:
        """Return how deep each owner is in a disc at one time, or 0."""
        discs = self.discs[(self.discs["since"] <= time) & (time <= self.discs["until"])]
        seconds = time - discs["since"]
        gaps = np.hypot(
            discs["x"] + discs["vx"] * seconds - point[0], discs["y"] + discs["vy"] * seconds - point[1]
        )
        depths = np.zeros(len(self.names))
        np.maximum.at(depths, discs["owner"], discs["radius"] + radius - gaps)
        return depths

    def last_visit(self, point: Floats, radii: Floats) -> tuple[float, int]:
        """Return when an owner is last within its one of `radii` from a point, and which, or -1."""
        discs = self.discs
        dx, dy, vx, vy = point[0] - discs["x"], point[1] - discs["y"], discs["vx"], discs["vy"]
        speeds, seconds = vx * vx + vy * vy + 1e-30, discs["until"] - discs["since"]
        nearest = ((dx * vx + dy * vy) / speeds).clip(0, seconds)
        reach = np.maximum(discs["radius"] + radii[discs["owner"]], 0)
        room = reach**2 - (dx - nearest * vx) ** 2 - (dy - nearest * vy) ** 2
        if not len(near := np.flatnonzero(room > 0)):
            return -FOREVER, -1
        leaves = discs["since"][near] + np.minimum(
            nearest[near] + np.sqrt(room[near] / speeds[near]), seconds[near]
        )
        return float(leaves.max()), int(discs["owner"][near[leaves.argmax()]])


def _with_room(array: Records, length: int) -> Records:
    if length <= len(array):
        return array
    longer = np.empty((2 * length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _discs(passer: Passer) -> Records:
    times = np.r_[-FOREVER, passer.times, FOREVER]
    samples = np.r_[0, : len(passer.times), -1]
    centres, radii = passer.centres[samples], passer.radii[samples]
    discs = np.zeros((len(times) - 1, radii.shape[1]), DISC)
    discs["since"], discs["until"] = times[:-1, None], times[1:, None]
    discs["x"], discs["y"] = np.moveaxis(centres[:-1], -1, 0)
    speeds = np.diff(centres, axis=0) / np.maximum(np.diff(times), 1e-9)[:, None, None]
    discs["vx"], discs["vy"] = np.moveaxis(speeds, -1, 0)
    discs["radius"] = np.maximum(radii[:-1], radii[1:])
    return discs[discs["radius"] > 0]


def as_passer(query: Query, route: Route) -> Passer:
    """Return a routed character as others see it: standing before it leaves, and after it has arrived."""
    times, centres = [route.times[:1]], [route.junctions[:1, :2]]
    for step in range(len(route.moves)):
        move = route.move(step)
        count = int(np.ceil(move.seconds / _SAMPLE))
        shares = np.arange(1, count + 1) / count
        times.append(route.times[step] + shares * (route.times[step + 1] - route.times[step]))
        centres.append(route.bent(step, _track(move.probes, move.end, move.seconds, shares), shares)[:, :2])
    path = np.concatenate(centres)[:, None]
    return Passer(query.name, np.concatenate(times), path, np.full(path.shape[:2], query.radius))


def _track(probes: Floats, end: Floats, seconds: float, shares: Floats) -> Floats:
    """Return (K, 3) points of the root's path. Probes that share a time are taken to lie beside it."""
    inner = probes[(probes[:, 2] > 1e-9) & (probes[:, 2] < seconds - 1e-9)]
    _, places, counts = np.unique(inner[:, 2], return_index=True, return_counts=True)
    inner = inner[places[counts == 1]]
    known = np.vstack([np.zeros(3), inner, [end[0], end[1], seconds]])
    x, y = (np.interp(shares * seconds, known[:, 2], known[:, axis]) for axis in (0, 1))
    return np.column_stack([x, y, np.zeros(len(x))])
