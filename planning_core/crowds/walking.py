"""Move the agents that are on the ground through one step.

Each pass reads only what the one before wrote, so the result does not depend on how rows are dealt to cores.
"""

from numba import prange

from ..arrays import Floats, Ints
from ..compiled import kernel, parallel_kernel
from .agents import STEP, Agents
from .buckets import Buckets, fill, no_buckets
from .contact import push_apart, take_back
from .floor import Floor
from .manners import STOUT, choose_velocity
from .situation import Situation
from .throng import HEIGHT, RADIUS, RANK, SPEED_X, SPEED_Y, WAY_X, WAY_Y, Throng, X, Y, Z, length, no_throng

_PACK, _CHOOSE, _FIRST_PUSH, _PUSH, _TAKE_BACK, _MOVE = range(6)
_PUSHES = 4
_SPRINT = 2.2  # times the fastest usual speed, which nobody exceeds
_PARTS = 64


class Walking:
    def __init__(self, situation: Situation, members: Ints, fewest_for_cores: int = 2000) -> None:
        self._fewest_for_cores = fewest_for_cores  # with fewer, waking the threads costs more than they save
        self._situation, self._members, agents = situation, members, situation.agents
        self._fastest = max(_SPRINT * float(agents.speeds[members].max()), 2.0)
        self._reach = float(agents.radii[members].max()) + 2 * STEP * self._fastest
        cell = max(float(agents.radii[members].mean()) / STOUT, 0.3)
        self._buckets, self._throng = (
            no_buckets(len(members), cell, flat=True),
            no_throng(len(members), len(agents.radii)),
        )

    def advance(self) -> None:
        situation, buckets, throng = self._situation, self._buckets, self._throng
        agents, floor, discs = situation.agents, situation.floor, situation.discs
        count = fill(buckets, agents.positions, agents.states, self._members)
        run = _on_all_cores if count >= self._fewest_for_cores else _on_one_core

        def sweep(work: int, read: int = 0) -> int:
            run(work, 0, count, read, self._fastest, self._reach, agents, buckets, throng, floor, discs)
            return 1 - read

        sweep(_PACK)
        sweep(_CHOOSE)
        read = sweep(_FIRST_PUSH)
        for _ in range(_PUSHES - 1):
            read = sweep(_PUSH, read)
        read = sweep(_TAKE_BACK, read)
        while throng.halts[:count].any():  # each round halts another, so this ends
            read = sweep(_TAKE_BACK, read)
        sweep(_MOVE, read)


@kernel
def _on_one_core(
    work: int, first: int, end: int, read: int, fastest: float, reach: float,
    agents: Agents, buckets: Buckets, throng: Throng, floor: Floor, discs: Floats,
) -> None:  # fmt: skip
    bodies, tries = throng.bodies, throng.tries
    for row in range(first, end):
        agent = buckets.order[row]
        if work in (_FIRST_PUSH, _PUSH):
            push_apart(
                throng, floor, discs, row, int(agents.nodes[agent]), read, fastest, work == _FIRST_PUSH
            )
        elif work == _TAKE_BACK:
            take_back(throng, row, int(agents.nodes[agent]), read)
        elif work == _CHOOSE:
            speed_x, speed_y = choose_velocity(agents, buckets, throng, floor, discs, row, reach)
            tries[0, row, 0], tries[0, row, 1] = (
                bodies[row, X] + STEP * speed_x,
                bodies[row, Y] + STEP * speed_y,
            )
        elif work == _PACK:
            wish = length(agents.wishes[agent, 0], agents.wishes[agent, 1]) + 1e-30
            bodies[row, WAY_X], bodies[row, WAY_Y] = (
                agents.wishes[agent, 0] / wish,
                agents.wishes[agent, 1] / wish,
            )
            bodies[row, X], bodies[row, Y] = agents.positions[agent, 0], agents.positions[agent, 1]
            bodies[row, SPEED_X], bodies[row, SPEED_Y] = (
                agents.velocities[agent, 0],
                agents.velocities[agent, 1],
            )
            bodies[row, Z], bodies[row, RANK] = agents.positions[agent, 2], agents.ranks[agent]
            bodies[row, RADIUS], bodies[row, HEIGHT] = agents.radii[agent], agents.heights[agent]
            throng.nodes[row] = agents.nodes[agent]
            if throng.driven[agent] > agents.ranks[agent]:  # those behind it then give way as to the other
                bodies[row, RANK] = throng.driven[agent]
                bodies[row, WAY_X], bodies[row, WAY_Y] = -bodies[row, WAY_X], -bodies[row, WAY_Y]
        else:
            for axis in range(2):
                agents.velocities[agent, axis] = (tries[read, row, axis] - bodies[row, X + axis]) / STEP
                agents.positions[agent, axis] = tries[read, row, axis]
            agents.nodes[agent] = throng.nodes[row]
            agents.positions[agent, 2] = floor.places[throng.nodes[row], 2]


@parallel_kernel
def _on_all_cores(
    work: int, first: int, end: int, read: int, fastest: float, reach: float,
    agents: Agents, buckets: Buckets, throng: Throng, floor: Floor, discs: Floats,
) -> None:  # fmt: skip
    for part in prange(_PARTS):
        low, high = (
            first + (end - first) * int(part) // _PARTS,
            first + (end - first) * (int(part) + 1) // _PARTS,
        )
        _on_one_core(work, low, high, read, fastest, reach, agents, buckets, throng, floor, discs)
