"""A Machine, packed for kernels, with what follows from its moves."""

import functools

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist

from ..arrays import Floats, Mask
from ..errors import InputError
from ..motion.easing import ease
from .machine import BLOCKED, JUMP, NARROW, STAND, Machine, Move
from .records import MOVE, PROBE, Records

SPREAD, LAG = 0.3, 0.4  # the metres and seconds to each side of the middle of a group of probes, at most
_LARGEST_GROUP = 7
_GIVE_SHARE, _GIVE = 0.12, 0.03  # a move's end may be bent by this share of its length, and so many metres
_USUAL_CROSSING = 2.0  # metres, over which the cost of changing the gait is spread
_USUAL_SPEED = 0.8  # a move usually costs its length, or else its time at this speed
_CHEAPEST, _DEAREST = 0.65, 2.5  # against that
_NARROW_PRICE, _HIGHEST_PRICE = 1.1, 10.0


class Tables:
    """Moves are numbered by their place in `moves`, whose field `number` leads back to the Machine."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        # The wait is the last of its gait, since a search first has to see whether the others are hindered.
        order = np.lexsort(
            np.array([(_waits(move), move.source) for move in machine.moves]).reshape(-1, 2).T
        ).tolist()
        usable = _usable_gaits(machine)
        order = [
            each
            for each in order
            if usable[machine.moves[each].source] and usable[machine.moves[each].target]
        ]
        moves = [machine.moves[number] for number in order]
        if not any(map(_waits, moves)) or not any(move.end[:2].any() for move in moves):
            raise InputError(
                "The behaviours need a wait, and a way to set off and to stop. Enable more of them."
            )
        sources = np.array([move.source for move in moves])
        self.firsts = np.searchsorted(sources, np.arange(len(machine.gaits) + 1))
        self.moves = _pack_moves(moves, order)
        self.probes = np.concatenate(list(map(_pack_probes, moves, self.moves["give"])))
        costs, lengths = self.moves["cost"], np.hypot(self.moves["x"], self.moves["y"])
        self.wait = int(self.moves["waits"].argmax())
        self.standable = int(np.bitwise_and.reduce(moves[self.wait].abilities))
        rates = costs / np.maximum(lengths, 1e-9)
        self.rate = float(rates.min())  # the least cost of a metre
        self.cruise = int(self.moves["target"][rates.argmin()])  # the gait in which that is paid

        self.speed = float((lengths / self.moves["seconds"])[rates.argmin()])

        losses = costs - self.rate * self.moves["x"]
        graph = np.full((len(machine.gaits),) * 2, np.inf)
        np.minimum.at(graph, (sources, self.moves["target"]), losses + 1e-6)
        between, before = shortest_path(graph, return_predecessors=True)
        # What it costs to get going from each gait, beyond the way that is made meanwhile.
        self.overheads = np.ascontiguousarray(between[:, self.cruise])
        changes = between[self.cruise, sources] + self.overheads[self.moves["target"]]
        self.prices = _prices(moves, (rates + changes / _USUAL_CROSSING) / self.rate)
        self.stops: list[list[int]] = []  # for each gait, the moves by which it comes to stand
        for gait in range(len(machine.gaits)):
            chain, target = [], STAND
            while (source := before[gait, target]) >= 0:
                joins = (sources == source) & (self.moves["target"] == target)
                chain.append(int(np.where(joins, losses + np.abs(self.moves["yaw"]), np.inf).argmin()))
                target = source
            self.stops.append(chain[::-1])

    @functools.cached_property
    def tempered(self) -> "Tables":
        """The same moves at costs near their usual ones. Extreme weights would exhaust a bounded search."""
        moves = []
        for move in self.machine.moves:
            usual = max(np.hypot(*move.end[:2]), _USUAL_SPEED * move.seconds)
            moves.append(move._replace(cost=float(np.clip(move.cost, _CHEAPEST * usual, _DEAREST * usual))))
        return Tables(Machine(self.machine.gaits, tuple(moves)))


def _usable_gaits(machine: Machine) -> Mask:
    """Tell which gaits can be got into from standing, and out of again."""
    graph = np.zeros((len(machine.gaits),) * 2)
    for move in machine.moves:
        graph[move.source, move.target] = 1
    parts = connected_components(graph, connection="strong")[1]
    return parts == parts[STAND]


def _waits(move: Move) -> bool:
    return move.source == move.target == STAND and bool(np.abs(move.end).max() < 1e-6)


def _pack_moves(moves: list[Move], numbers: list[int]) -> Records:
    packed = np.zeros(len(moves), MOVE)
    packed["x"], packed["y"], packed["yaw"] = np.array([move.end for move in moves]).T
    for field in ("seconds", "cost", "target"):
        packed[field] = [getattr(move, field) for move in moves]
    packed["number"] = numbers
    packed["last"] = np.cumsum([len(move.probes) for move in moves])
    packed["first"][1:] = packed["last"][:-1]
    packed["waits"] = [_waits(move) for move in moves]
    packed["jumps"] = [(move.abilities & JUMP).any() for move in moves]
    bends = np.array([move.bends for move in moves]) & ~packed["waits"]
    packed["give"] = bends * (_GIVE + _GIVE_SHARE * np.hypot(packed["x"], packed["y"]))
    return packed


def _pack_probes(move: Move, give: float) -> Records:
    order = np.argsort(-move.probes[:, 2], kind="stable")  # the far end is the likeliest to be blocked
    packed, points, seconds = np.zeros(len(order), PROBE), move.probes[order, :2], move.probes[order, 2]
    times, places = np.unique(seconds, return_inverse=True)
    times = np.r_[0.0, times, move.seconds]
    packed["x"], packed["y"] = points.T
    packed["since"], packed["until"] = times[places], times[places + 2]
    packed["eased"] = eased = ease(seconds / move.seconds)
    packed["lacks"] = ~move.abilities[order].astype(np.uint8) | BLOCKED
    spans = cdist(points, points) + give * np.abs(eased - eased[:, None])
    first = 0
    while first < len(packed):
        for count in range(min(_LARGEST_GROUP, len(packed) - first), 0, -1):
            spread = spans[first + count // 2, first : first + count].max()
            if spread <= SPREAD and packed["until"][first] - packed["since"][first + count - 1] <= 2 * LAG:
                break
        packed["group"][first], packed["middle"][first], packed["spread"][first] = count, count // 2, spread
        first += count
    return packed


def _prices(moves: list[Move], rates: Floats) -> Floats:
    """Return the cost of crossing each value of `Ground.needs` against open ground, or 0 if nothing can."""
    needs, prices = np.arange(256), np.full(256, np.inf)
    for move, rate in zip(moves, rates, strict=True):
        if rate < 1e6:
            able = ((needs[:, None] & ~np.unique(move.abilities).astype(int)) == 0).any(1)
            prices[able] = np.minimum(prices[able], round(min(rate, _HIGHEST_PRICE), 3))
    prices[needs & NARROW > 0] *= _NARROW_PRICE
    return np.where(np.isfinite(prices) & (needs < BLOCKED), prices, 0).astype(np.float32)
