"""How fast a creature can turn, speed up and climb. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from .agents import STEP, Agents

_TIGHTEST_TURN = 2.0  # radii, at the usual speed
_FASTEST_TURN = 3.5  # radians a second
_THRUST, _STRONGEST = 3.0, 20.0  # usual speeds a second; metres a second squared
_LAG = 0.25  # seconds
_GLIDING, _PIVOTING = 0.5, 0.3  # of its speed, what the sharpest turn leaves in the air and on foot
STEEPEST = 0.7  # rise over run
_HOVERING = 0.1  # of the usual speed, the climb that needs no run


def turn_rates(radii: Floats, speeds: Floats) -> Floats:
    """Return the radians a second by which creatures of some sizes and usual speeds can turn."""
    return np.minimum(
        np.minimum(speeds / (_TIGHTEST_TURN * radii), _STRONGEST / (speeds + 1e-9)), _FASTEST_TURN
    )


@kernel
def drive(agents: Agents, members: Ints, rates: Floats, headings: Floats, velocities: Floats) -> None:
    """Turn the `headings` of some agents towards their wishes, and give the velocities along those."""
    blend = 1 - math.exp(-STEP / _LAG)
    for row in range(len(members)):
        agent = members[row]
        wish_x, wish_y, wish_z = agents.wishes[agent, 0], agents.wishes[agent, 1], agents.wishes[agent, 2]
        usual = agents.speeds[agent] + 1e-9
        level = math.hypot(wish_x, wish_y)
        turn = (math.atan2(wish_y, wish_x) - headings[row] + math.pi) % (2 * math.pi) - math.pi
        turn *= min(level / (0.15 * usual), 1.0)  # a faint wish has no direction to speak of
        headings[row] += min(max(blend * turn, -STEP * rates[row]), STEP * rates[row])
        # It slows for a sharp turn. What is too steep it climbs in circles.
        wanted = level * max(math.cos(turn), _GLIDING if agents.nodes[agent] < 0 else _PIVOTING)
        if abs(wish_z) > STEEPEST * level:
            whole = math.hypot(level, wish_z) / math.hypot(1.0, STEEPEST)
            wanted = max(wanted, whole * min(abs(wish_z) / (level + 1e-9) - STEEPEST, 1.0))
        most = STEP * min(_THRUST * usual, _STRONGEST)
        speed, climb = (
            math.hypot(agents.velocities[agent, 0], agents.velocities[agent, 1]),
            agents.velocities[agent, 2],
        )
        # Being shoved aside gives it no speed ahead.
        ahead = agents.velocities[agent, 0] * math.cos(headings[row])
        speed = min(speed, 1.07 * max(ahead + agents.velocities[agent, 1] * math.sin(headings[row]), 0.0))
        speed += min(max(blend * (wanted - speed), -most), most)
        steepest = STEEPEST * speed + _HOVERING * usual
        climb += min(max(blend * (min(max(wish_z, -steepest), steepest) - climb), -0.5 * most), 0.5 * most)
        velocities[row, 0], velocities[row, 1] = (
            speed * math.cos(headings[row]),
            speed * math.sin(headings[row]),
        )
        velocities[row, 2] = min(max(climb, -steepest), steepest)
