"""A toy state machine, grounds for it, and a check of routes that shares no code with the searches."""

import functools

import numpy as np

from motionwright.planning_core.navigation.ground import Ground, Passer
from motionwright.planning_core.navigation.machine import (
    BLOCKED,
    CRAWL,
    DUCK,
    JUMP,
    NARROW,
    STAIRS,
    STAND,
    Machine,
    Move,
)
from motionwright.planning_core.navigation.route import Query
from motionwright.planning_core.navigation.routing import Router

WALKING, DUCKING, CRAWLING = 1, 2, 3
CELL = 0.1


def arc(name, gaits, length, seconds, cost, degrees=0, able=NARROW):
    shares = np.linspace(0, 1, int(max(length / 0.1, seconds / 0.2)) + 2)
    turns = np.radians(degrees) * shares
    chords = length * shares * np.sinc(turns / (2 * np.pi))
    probes = np.column_stack([chords * np.cos(turns / 2), chords * np.sin(turns / 2), seconds * shares])
    abilities = np.where((shares > 0.1) & (shares < 0.9), able, able & ~JUMP)
    end = np.r_[probes[-1, :2], turns[-1]]
    cost += 0.15 * abs(turns[-1])
    return Move(f"{name} {degrees}", *gaits, seconds, cost, end, probes, abilities, not able & JUMP)


@functools.cache
def toy_machine(agile=True):
    """It walks, and if it is agile it also jumps, ducks and crawls."""
    still, short = (STAND, STAND), NARROW | STAIRS
    moves = [arc("wait", still, 0, 0.5, 0.3, able=short), arc("step", still, 0.35, 1.0, 1.2, able=short)]
    moves += [arc("turn", still, 0, 1.0, 0.9, turn, short) for turn in (45, -45, 90, -90, 180)]
    for turn in (0, 45, -45):
        moves.append(arc("start", (STAND, WALKING), 1.0, 1.3, 1.5, turn, short))
        moves.append(arc("stop", (WALKING, STAND), 1.0, 1.3, 1.5, turn, short))
    for turn in (0, 15, -15, 30, -30, 60, -60, 90, -90):
        moves.append(arc("walk", (WALKING, WALKING), 1.3, 1.1, 1.3, turn, NARROW * (abs(turn) <= 30)))
    moves += [arc("short", (WALKING, WALKING), 0.65, 1.0, 0.9, turn, short) for turn in (0, 30, -30)]
    if not agile:
        return Machine(("stand", "walk"), tuple(moves))
    moves += [arc("jump", still, length, 1.6, 3 + length, able=NARROW | JUMP) for length in (1.1, 1.7)]
    moves += [arc("stoop", gaits, 1.1, 1.1, 1.6) for gaits in ((WALKING, DUCKING), (DUCKING, WALKING))]
    moves += [arc("kneel", gaits, 0.4, 2.0, 2.5) for gaits in ((STAND, CRAWLING), (CRAWLING, STAND))]
    for turn in (0, 20, -20):
        moves.append(arc("duck", (DUCKING, DUCKING), 0.9, 1.1, 1.5, turn, NARROW | DUCK))
        moves.append(arc("crawl", (CRAWLING, CRAWLING), 0.5, 1.2, 1.6, turn, NARROW | DUCK | CRAWL))
    return Machine(("stand", "walk", "duck", "crawl"), tuple(moves))


def toy_router(search="tree", agile=True):
    return Router(toy_machine(agile), search, 4 if agile else 1)


def query_for(ground, start, goal, **fields):
    return Query("Ann", ground, np.array(start, float), np.array(goal, float), **fields)


def ground_of(needs):
    return Ground(np.zeros(2), CELL, needs, np.zeros(needs.shape), np.zeros(needs.shape))


def floor(width, depth, *boxes):
    """Boxes are (left, right, low, high) in metres, and then their needs unless they are blocked."""
    needs = np.zeros((round(width / CELL), round(depth / CELL)), np.uint8)
    for box in boxes:
        left, right, low, high = (round(side / CELL) for side in box[:4])
        needs[left:right, low:high] = box[4] if len(box) > 4 else BLOCKED
    return ground_of(needs)


def ball(name, radius, *keys):
    """Keys are (time, x, y)."""
    keys = np.array(keys, float)
    return Passer(name, keys[:, 0], keys[:, None, 1:], np.full((len(keys), 1), radius))


def kinds(route):
    return [route.move(step).name.split()[0] for step in range(len(route.moves))]


def probes_of(route, step):
    """Return (K, 3) x, y and time."""
    move = route.move(step)
    shares = move.probes[:, 2] / move.seconds
    points = route.bent(step, move.probes * [1, 1, 0], shares)
    points[:, 2] = route.times[step] + shares * (route.times[step + 1] - route.times[step])
    return points


def positions(route, times):
    """Return where a route of the toy machine is at some times."""
    start = [[*route.junctions[0, :2], route.times[0]]]
    known = np.vstack([start, *(probes_of(route, step) for step in range(len(route.moves)))])
    return np.column_stack([np.interp(times, known[:, 2], known[:, axis]) for axis in (0, 1)])


def check_route(query, route):
    """Assert what every route must be."""
    assert np.allclose(route.junctions[0], query.start)
    assert np.allclose(route.junctions[-1, :2], query.goal, atol=1e-6)
    if query.heading is not None:
        assert np.cos(route.junctions[-1, 2] - query.heading) > 1 - 1e-9
    assert route.times[0] == query.departure
    assert query.arrival is None or abs(route.times[-1] - query.arrival) < 1e-6
    gait, bent = STAND, 0
    for step in range(len(route.moves)):
        move, bend = route.move(step), route.bend(step)
        assert move.source == gait
        gait = move.target
        assert np.hypot(*bend[:2]) <= move.bends * query.size * (0.12 * np.hypot(*move.end[:2]) + 0.03) + 1e-6
        assert abs(bend[2]) <= move.bends * np.radians(20) + 1e-6
        bent += np.abs(bend).max() > 1e-9
        retiming = (route.times[step + 1] - route.times[step]) / (move.seconds * query.slowness)
        assert 0.9 - 1e-6 <= retiming <= 1.15 + 1e-6 or (retiming > 0 and not move.end.any())
        needs = query.ground.needs_at(probes_of(route, step))
        assert not (needs & ~move.abilities).any(), f"{move.name} at {route.junctions[step]}"
    assert gait == STAND
    assert bent <= 10  # five at the goal, and as many at a refuge
