"""One step of a dynamical agent's heading, speed and weights. Lengths are an adult's metres."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from . import agents as ag
from .agents import STEP, UNDER_WAY, Agents
from .buckets import Buckets, gather
from .competition import compete, stakes
from .floor import Floor, room
from .manners import is_in_the_way
from .repellers import SIGHT, Pair, add_disc, add_walls, free_way, repulsion, time_to_contact

# The columns of the state. AIM is the attractor's bearing, REACH the way left to it, and WARINESS the
# strength of walls and hazards.
HEADING, SPEED, SEEKING, AVOIDING, AIM, REACH, PACE, WARINESS, NOISE = range(9)
_STRENGTH, _SHARE = 7, 8  # columns after those of a disc
_SUBSTEPS, _GAIN, _MOST_TURN = 5, 3.0, 2.6  # radians a second
CONTACT, _SAFETY = 1.0, 0.06  # the seconds to contact that it keeps; the gap at which it has stopped
_SPEEDING, _BRAKING, CREEP = 1.6, 3.5, 0.3  # metres a second squared; metres a second
_BRUSHING = 0.3  # seconds
_BERTH = 0.3  # for each unit of a hazard's strength
_THING_BERTH, _PERSON_BERTH, _JOSTLE = 1.0, 0.3, 0.8  # the last is the most push, where the attractor has 1
_LEAD = 0.5  # seconds by which a thing is taken to be farther on, so that agents pass behind it
_ONE_THING = 1.2  # discs that are nearer than this share their strength


def typed(discs: Floats, strength: float) -> Floats:
    """Give discs a strength, and shares by which those that cover one thing together count as one."""
    radii, apart = discs[:, ag.DISC_RADIUS], cdist(discs[:, :2], discs[:, :2])
    shares = radii / (np.exp(-((apart / _ONE_THING) ** 2)) @ radii + 1e-9)
    return np.column_stack([discs, np.full(len(discs), strength), shares])


@subroutine
def _add_things(
    table: Floats, count: int, discs: Floats, moving: bool, agents: Agents, agent: int, meant: Pair,
    reach: float, wariness: float,
) -> tuple[int, float]:  # fmt: skip
    """Add the discs that move, or those that do not. Returns the new count, and the speed that they allow."""
    x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
    seconds = math.inf
    for disc in range(len(discs)):
        its = discs[disc]
        velocity = its[ag.DISC_SPEED_X], its[ag.DISC_SPEED_Y]
        if (math.hypot(*velocity) > CREEP) != moving or not is_in_the_way(
            discs, disc, z, agents.heights[agent]
        ):
            continue
        offset, both = (its[ag.DISC_X] - x, its[ag.DISC_Y] - y), agents.radii[agent] + its[ag.DISC_RADIUS]
        seconds = min(
            seconds, time_to_contact(offset, velocity, meant, both + (_BERTH if moving else _SAFETY))
        )
        strength = its[_STRENGTH] * wariness
        both += _BERTH * max(strength - 1, 0.0)
        offset = offset[0] + _LEAD * velocity[0], offset[1] + _LEAD * velocity[1]
        strength = its[_SHARE] * (2.0 if moving else min(strength, 1.5))
        count = add_disc(table, count, offset, velocity, meant, both, strength, _THING_BERTH, reach)
    return count, (math.hypot(*meant) + 1e-9) * seconds / CONTACT


@kernel
def steer(
    agents: Agents, floor: Floor, buckets: Buckets, discs: Floats, members: Ints, state: Floats,
    competes: bool, found: Ints, table: Floats,
) -> None:  # fmt: skip
    """Set the wishes of some agents. `discs` are `typed`; `found` and `table` are room to work in."""
    for row in range(len(members)):
        agent, own = members[row], state[row]
        if agents.states[agent] != UNDER_WAY:
            own[SPEED] = agents.wishes[agent, 0] = agents.wishes[agent, 1] = 0.0
            continue
        x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
        node, radius, heading, pace = int(agents.nodes[agent]), agents.radii[agent], own[HEADING], own[PACE]
        meant, reach = (pace * math.cos(heading), pace * math.sin(heading)), min(own[REACH], SIGHT)
        speed = (free_way(floor, node, x, y, heading, radius, pace * CONTACT + 1) + 0.2) / CONTACT
        count = add_walls(table, floor, node, x, y, radius, reach, own[WARINESS])
        count, allowed = _add_things(table, count, discs, False, agents, agent, meant, reach, own[WARINESS])
        things, speed = count, min(speed, allowed)
        count, allowed = _add_things(table, count, discs, True, agents, agent, meant, reach, 1.0)
        speed, near, sight = min(speed, allowed), len(found), 2 * SIGHT
        while near == len(found):  # in a throng, only the nearest matter
            sight *= 0.6
            near = gather(buckets, agents.positions, x, y, z, sight, found)
        for index in range(near):
            other = found[index]
            rise = agents.positions[other, 2] - z
            if other == agent or rise >= agents.heights[agent] or -rise >= agents.heights[other]:
                continue
            offset = agents.positions[other, 0] - x, agents.positions[other, 1] - y
            velocity = agents.velocities[other, 0], agents.velocities[other, 1]
            both = radius + agents.radii[other] + _SAFETY
            count = add_disc(table, count, offset, velocity, meant, both, 1.0, _PERSON_BERTH, reach)
            allowed = pace * time_to_contact(offset, velocity, meant, both) / CONTACT
            speed = min(speed, max(allowed, CREEP if agents.ranks[agent] > agents.ranks[other] else 0.0))
        for _ in range(_SUBSTEPS):
            push, slope, window, nearness = repulsion(table, 0, things, heading)
            if competes:
                relevances, suppressions = stakes(
                    heading - own[AIM], push, slope, window * own[WARINESS], nearness
                )
                own[SEEKING], own[AVOIDING] = compete(own[SEEKING], own[AVOIDING], relevances, suppressions)
            if own[WARINESS] < 1:  # it knows that there is a way
                push = _JOSTLE * own[SEEKING] * math.tanh(push / _JOSTLE)
            # What moves goes by, so however much there is, it is no reason to give up the goal.
            jostle = _JOSTLE * math.tanh(repulsion(table, things, count, heading)[0] / _JOSTLE)
            turn = _GAIN * (own[AVOIDING] * push + own[SEEKING] * (jostle - math.sin(heading - own[AIM])))
            turn = _MOST_TURN * math.tanh(turn / _MOST_TURN)
            heading += STEP / _SUBSTEPS * turn
        own[HEADING] = heading = heading + own[NOISE]
        speed = min(speed, pace * (1 - 0.7 * (turn / _MOST_TURN) ** 2))
        own[SPEED] += min(max(speed - own[SPEED], -STEP * _BRAKING), STEP * _SPEEDING)
        wish_x, wish_y = own[SPEED] * math.cos(heading), own[SPEED] * math.sin(heading)
        # A corner can slip between two rays, so it never closes in on a wall faster than the gap allows.
        wall, out_x, out_y = room(floor, node, x, y)
        excess = max(-(wish_x * out_x + wish_y * out_y) - (wall - radius - _SAFETY) / _BRUSHING, 0.0)
        agents.wishes[agent, 0], agents.wishes[agent, 1] = wish_x + excess * out_x, wish_y + excess * out_y
