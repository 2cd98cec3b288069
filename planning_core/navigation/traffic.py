"""What moves, as discs in a hash of space and time."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Mask
from ..motion.easing import ease
from .ground import Passer
from .machine import CRAWL, Machine
from .probing import MOST_LINKS, file_discs
from .records import DISC, Records
from .route import Query, Route
from .tables import LAG, SPREAD

MARGIN = 0.05  # for what happens between probes, in the standard figure's metres
FOREVER = 1e7  # seconds
_BUCKET = 1.2  # its side, for the standard figure
_BATCH = 4096  # discs
_CRAWLER = np.array([0, 1.2, 2.4, -1.2, -2.4])  # where its discs are along its way, in radii
_FEWEST_SAMPLES, _TRACK_ERROR = 3, 0.012  # of a routed character's move, which may also be bent
_SLOWEST = 1.5  # that a move is retimed, with room to spare


class Traffic:
    """Passers, which are called owners and numbered as they are added."""

    def __init__(self, queries: Sequence[Query], passers: Sequence[Passer], crowded: bool = False) -> None:
        self._reach = max(query.radius + (MARGIN + SPREAD) * query.size for query in queries)
        self._lag = _SLOWEST * LAG * max(query.slowness for query in queries)
        self.side = float(_BUCKET * max(query.size for query in queries))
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
            self.links = _with_room(self.links, self._used + MOST_LINKS * len(batch))
            self.discs = self._store[: first + len(batch)]
            self.discs[first:] = batch
            self._used = file_discs(
                self.discs,
                first,
                self.heads,
                self.links,
                self._used,
                self.side,
                float(self._reach),
                float(self._lag),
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

    def last_visits(self, point: Floats, radii: Floats) -> Floats:
        """Return when each owner is last within its one of `radii` from a point, or -FOREVER."""
        discs = self.discs
        dx, dy, vx, vy = point[0] - discs["x"], point[1] - discs["y"], discs["vx"], discs["vy"]
        speeds, seconds = vx * vx + vy * vy + 1e-30, discs["until"] - discs["since"]
        nearest = (dx * vx + dy * vy) / speeds
        reach = np.maximum(discs["radius"] + radii[discs["owner"]], 0)
        room = reach**2 - (dx - nearest * vx) ** 2 - (dy - nearest * vy) ** 2
        half = np.sqrt(np.maximum(room, 0) / speeds)
        near = (room > 0) & (nearest + half >= 0) & (nearest - half <= seconds)
        visits = np.full(len(self.names), -FOREVER)
        np.maximum.at(
            visits, discs["owner"][near], (discs["since"] + np.minimum(nearest + half, seconds))[near]
        )
        return visits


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
    return discs[(discs["radius"] > 0) & np.isfinite(discs["radius"] + discs["vx"] + discs["vy"])]


def as_passer(query: Query, route: Route) -> Passer:
    """Return a routed character as others see it: standing before it leaves, and after it has arrived."""
    times, path = route.times[:1], route.junctions[:1, :2]
    if len(route.moves):
        ends, tracks = _tracks(route.machine)
        steps = np.repeat(np.arange(len(route.moves)), [len(tracks[move]) for move in route.moves])
        points, shares = np.concatenate([tracks[move] for move in route.moves]).T
        places, frames = route.junctions[:, :2] @ [1, 1j], route.size * np.exp(1j * route.junctions[:-1, 2])
        bends = np.diff(places) - frames * ends[route.moves]
        points = np.r_[places[0], places[steps] + frames[steps] * points + ease(shares.real) * bends[steps]]
        times = np.r_[times, route.times[steps] + shares.real * np.diff(route.times)[steps]]
        if (crawls := np.array([each.abilities.max() & CRAWL for each in route.machine.moves]) > 0)[
            route.moves
        ].any():
            return _crawler(query, times, points, np.r_[False, crawls[route.moves[steps]]])
        moving = np.abs(np.diff(points)) > 1e-9
        needed = np.r_[True, moving[:-1] | moving[1:], True]
        times, path = times[needed], np.column_stack([points.real, points.imag])[needed]
    return Passer(query.name, times, path[:, None], np.full((len(path), 1), query.radius))


def _crawler(query: Query, times: Floats, points: Floats, crawls: Mask) -> Passer:
    """A crawling body lies ahead of its root. As much is kept free behind, for one that follows."""
    covered, lengths = np.r_[0, np.cumsum(np.abs(np.diff(points)))], _CRAWLER * query.radius
    places = np.interp(covered[:, None] + lengths, covered, points)
    radii = query.radius * ((lengths == 0) | maximum_filter1d(crawls, 3)[:, None])
    return Passer(query.name, times, np.stack([places.real, places.imag], axis=-1), radii)


@functools.lru_cache(8)
def _tracks(machine: Machine) -> tuple[Floats, list[Floats]]:
    """Return where the moves end, and for each a few points of the root's path with their shares of its time.

    Points are complex numbers.
    """
    ends, tracks = np.array([complex(*move.end[:2]) for move in machine.moves]), []
    for move, end in zip(machine.moves, ends, strict=True):
        inner = move.probes[(move.probes[:, 2] > 1e-9) & (move.probes[:, 2] < move.seconds - 1e-9)]
        # Probes that share a time lie beside the path.
        _, places, counts = np.unique(inner[:, 2], return_index=True, return_counts=True)
        inner = inner[places[counts == 1]]
        known, path = np.r_[0, inner[:, 2] / move.seconds, 1], np.r_[0, inner[:, :2] @ [1, 1j], end]
        for count in range(_FEWEST_SAMPLES, 4 * len(known)):
            shares = np.linspace(0, 1, count + 1)
            points = np.interp(shares, known, path)
            if np.abs(np.interp(known, shares, points) - path).max() < _TRACK_ERROR:
                break
        tracks.append(np.column_stack([points, shares])[1:])
    return ends, tracks
