"""A* over the state machine. It is the baseline and the fallback, and with no goal it grows the tree."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..compiled import kernel, subroutine
from ..progress import Progress, Steps
from .landing import LANDING_RADIUS, land
from .machine import STAND
from .probing import TRAFFIC, bucket, obstacle_to
from .records import STEP, Record, Records, Setting, advance, as_int, frame_of, layout

HEADINGS = 24
LAND, PASS, GROW = range(3)  # stand at the goal; come near a point; or go everywhere, ignoring the ground
_SLICE = 20_000  # expansions between reports of progress
_TAIL = 16  # moves that a landing sees
_HINDRANCE = 2.0  # the side of the squares in which waiting is allowed, for the standard figure
_NO_FIELD = np.zeros((0, 0))

# One node is kept for each gait, heading and square of side `grain`. `greed` weighs the estimate.
_STATE = layout(
    f8="x y radius grain greed least nearness", i8="mode count waiting expanded best nearest column row"
)
_ENTRY = layout(f4="priority", i4="node")
_SLOT = layout(i8="key", i4="node", f4="priority")


class Aim(NamedTuple):
    mode: int
    point: Floats  # (2,)
    radius: float = 0.0  # within which it is passed
    greed: float = 1.0
    field: Floats = _NO_FIELD  # cells to go from each of the Ground's, with a border. Else the straight line.
    corner: tuple[int, ...] = (0, 0)  # the Ground's cell at which the field begins
    patient: bool = False  # whether to wait anywhere, and not only near what hinders


class _Memory(NamedTuple):
    state: Records
    nodes: Records  # their `place` is in the heap, or -1 once they are expanded
    heap: Records
    slots: Records  # a hash table of states; key 0 is free
    tail: Records
    hindered: Mask  # a hash of the squares near which traffic was in the way


@subroutine
def _rise(heap: Records, nodes: Records, place: int, priority: float, node: int) -> None:
    while place > 0 and heap[(place - 1) >> 1].priority > priority:
        above = heap[(place - 1) >> 1]
        heap[place].priority, heap[place].node = above.priority, above.node
        nodes[above.node].place = place
        place = (place - 1) >> 1
    heap[place].priority, heap[place].node = priority, node
    nodes[node].place = place


@subroutine
def _drop_first(heap: Records, nodes: Records, left: int) -> None:
    place = 0
    for _ in range(64):
        below = 2 * place + 1
        if below >= left:
            break
        below += heap[below + 1].priority < heap[below].priority
        heap[place].priority, heap[place].node = heap[below].priority, heap[below].node
        nodes[heap[place].node].place = place
        place = below
    _rise(heap, nodes, place, np.float64(heap[left].priority), as_int(heap[left].node))


@subroutine
def _estimate(trip: Record, state: Record, field: Floats, x: float, y: float) -> float:
    """Return the metres that are left."""
    straight = math.sqrt((x - state.x) ** 2 + (y - state.y) ** 2)
    if len(field) == 0:
        return straight
    u = int((x - trip.left) * trip.density + 1) - state.column
    v = int((y - trip.low) * trip.density + 1) - state.row
    if u < 0 or v < 0 or u >= field.shape[0] or v >= field.shape[1]:
        return np.inf
    return max(straight, field[u, v] / trip.density)


@subroutine
def _land_node(setting: Setting, nodes: Records, node: int, tail: Records, bound: float) -> float:
    """Copy the last junctions up to a node, and land them. Returns the cost."""
    count, first = 0, node
    while count < _TAIL and nodes[first].parent >= 0:
        count, first = count + 1, nodes[first].parent
    for index in range(count, -1, -1):
        tail[index] = nodes[node]
        node = nodes[node].parent
    return land(setting, tail[: count + 1], bound)


@subroutine
def _hindrance(trip: Record, at: Record, offset: int, count: int) -> int:
    """Return the hash of one of the nine squares round a junction. Its own is the fifth."""
    side = _HINDRANCE * trip.size
    column, row = int(np.floor(at.x / side)) + offset // 3, int(np.floor(at.y / side)) + offset % 3
    return bucket(column, row, column, count)


@kernel
def expand(setting: Setting, memory: _Memory, field: Floats, until: int) -> bool:
    """Go on until so many nodes are expanded, or memory is short. Tells whether the search is over."""
    trip, moves, state, child = setting.trip[0], setting.moves, memory.state[0], memory.tail[_TAIL + 1]
    nodes, heap, slots = memory.nodes, memory.heap, memory.slots
    mask, root, weight = len(slots) - 1, nodes[0], state.greed * trip.rate
    while state.waiting > 0 and heap[0].priority < state.least:
        if state.expanded >= until or state.count + len(moves) > len(nodes):
            return False
        number = as_int(heap[0].node)
        at = nodes[number]
        state.waiting -= 1
        state.expanded += 1
        _drop_first(heap, nodes, state.waiting)
        at.place = -1
        distance = math.sqrt((at.x - state.x) ** 2 + (at.y - state.y) ** 2)
        if distance < state.nearness:
            state.nearness, state.nearest = distance, number
        if state.mode == PASS and distance < state.radius:
            state.best = number
            return True
        if state.mode == LAND and at.gait == STAND and distance < LANDING_RADIUS * trip.size:
            cost = _land_node(setting, nodes, number, memory.tail, state.least)
            if cost < state.least:
                state.least, state.best = cost, number
        # Every wait multiplies the states, so waits are made and told apart only near what hinders.
        hindered = at.time < trip.free_from and distance < LANDING_RADIUS * trip.size
        frame, busy, near = frame_of(trip, at), trip.busy, False
        if busy:
            near = memory.hindered[_hindrance(trip, at, as_int(4), len(memory.hindered))]
        for index in range(setting.firsts[at.gait], setting.firsts[at.gait + 1]):
            move = moves[index]
            if move.waits and not ((near or hindered) and at.time < trip.calm_from):
                continue
            advance(trip, move, at, frame, child)
            # The tree must keep ways with a jump, although walking gets to the same places for less.
            waits = (at.waits + move.waits) * (near or hindered)
            jumped = state.mode == GROW and (at.jumped > 0 or move.jumps)
            column = int((child.x - root.x) / state.grain + 32768.5)
            row = int((child.y - root.y) / state.grain + 32768.5)
            heading = (
                int((child.yaw - root.yaw) * (HEADINGS / (2 * math.pi)) + (1000 * HEADINGS + 0.5)) % HEADINGS
            )
            square = (((waits * 2 + jumped) * 64 + child.gait) << 32) + (column << 16) + row
            key = square * HEADINGS + heading
            # The headings of a square lie side by side, to spare the processor's cache.
            slot = (((square * 0x2545F4914F6CDD1D) >> 32) + heading) & mask
            while slots[slot].key != 0 and slots[slot].key != key:
                slot = (slot + HEADINGS + 1) & mask
            known = slots[slot].key != 0
            priority = child.cost + weight * _estimate(trip, state, field, child.x, child.y)
            if priority >= (slots[slot].priority if known else state.least):
                continue
            node = as_int(slots[slot].node) if known else state.count
            place = as_int(nodes[node].place) if known else state.waiting
            if place < 0:
                continue
            obstacle = obstacle_to(setting, move, at, frame, trip.slowness) if state.mode != GROW else 0
            if obstacle:
                hindered |= obstacle == TRAFFIC
                continue
            child.parent, child.move, child.waits, child.jumped = number, index, waits, jumped
            nodes[node], slots[slot].priority = child, priority
            if not known:
                slots[slot].key, slots[slot].node = key, node
                state.count += 1
                state.waiting += 1
            _rise(heap, nodes, place, priority, node)
        for offset in range(9 * hindered):
            memory.hindered[_hindrance(trip, at, offset, len(memory.hindered))] = True
    if state.best >= 0:
        _land_node(setting, nodes, state.best, memory.tail, np.inf)
    return True


@kernel
def rehash(old: Records, slots: Records) -> None:
    for entry in old:
        if entry.key != 0:
            slot = (((entry.key // HEADINGS * 0x2545F4914F6CDD1D) >> 32) + entry.key % HEADINGS) & (
                len(slots) - 1
            )
            while slots[slot].key != 0:
                slot = (slot + HEADINGS + 1) & (len(slots) - 1)
            slots[slot] = entry


class Search:
    """From one junction. `grain` is in the World's metres."""

    def __init__(self, setting: Setting, start: Record, aim: Aim, grain: float, room: int = 1 << 13) -> None:
        self._setting, self._field = setting, aim.field
        self._memory = memory = _allocate(
            np.zeros(1, _STATE), np.full(1 << 13, aim.patient), room + len(setting.moves)
        )
        memory.state[0] = (
            *aim.point,
            aim.radius,
            grain,
            aim.greed,
            np.inf,
            np.inf,
            aim.mode,
            1,
            1,
            0,
            -1,
            0,
            *aim.corner,
        )
        memory.nodes[0], memory.heap[0] = start, (0.0, 0)
        root = memory.nodes[0]
        root["parent"], root["waits"], root["jumped"] = -1, 0, 0

    @property
    def nodes(self) -> Records:
        return self._memory.nodes[: self._memory.state[0]["count"]]

    @property
    def expanded(self) -> int:
        return int(self._memory.state[0]["expanded"])

    @property
    def nearest(self) -> Record:
        """The junction that came nearest to the aim."""
        return self._memory.nodes[self._memory.state[0]["nearest"]]

    def run(self, budget: int, progress: Progress, settle: bool = True) -> Steps[Records | None]:
        """Expand up to `budget` nodes in all. Returns the junctions of the way, from the start's on.

        If it may `settle`, the best way so far will do when the budget is spent.
        """
        while not expand(self._setting, self._memory, self._field, min(self.expanded + _SLICE, budget)):
            if self.expanded >= budget:
                if self._memory.state[0]["best"] < 0 or not settle:
                    return None
                self._memory.state[0]["waiting"] = 0
            elif len(self.nodes) + len(self._setting.moves) > len(self._memory.nodes):
                self._enlarge()
            yield progress
        state, nodes = self._memory.state[0], self._memory.nodes
        if state["best"] < 0:
            return None
        chain, parents = [int(state["best"])], nodes["parent"]
        while chain[-1] > 0:
            chain.append(int(parents[chain[-1]]))
        steps = nodes[chain[::-1]]
        if state["mode"] == LAND:
            bent = min(len(steps), _TAIL + 1)
            steps[-bent:] = self._memory.tail[:bent]
        return steps

    def _enlarge(self) -> None:
        old = self._memory
        self._memory = new = _allocate(old.state, old.hindered, 2 * len(old.nodes))
        for source, target in ((old.nodes, new.nodes), (old.heap, new.heap)):
            target.view(np.uint8)[: source.nbytes] = source.view(np.uint8)
        rehash(old.slots, new.slots)


def _allocate(state: Records, hindered: Mask, room: int) -> _Memory:
    slots: Ints = np.zeros(1 << int(1.5 * room).bit_length(), _SLOT)
    return _Memory(
        state, np.empty(room, STEP), np.empty(room, _ENTRY), slots, np.zeros(_TAIL + 2, STEP), hindered
    )
