"""Hunger and fear choose what prey and predators do."""

import numpy as np
import pytest

from motionwright.planning_core.crowds.groups import Group, point
from motionwright.planning_core.crowds.simulation import record, set_up
from motionwright.planning_core.crowds.steering.drives import Intention
from motionwright.planning_core.progress import finish
from support.crowds import area, block, run, slab, world_of, worst_overlap
from support.flocks import FISH, depth_in, moving, order, pen, speeds, spread

pytestmark = pytest.mark.newest


def watch(groups, blocks, seconds, seed=0):
    """Returns Trails, and for each group its (steps, agents) intentions and hunger."""
    simulation = finish(set_up(groups, world_of(blocks), seed=seed))
    minds = [simulation.situation.shared["drives", group] for group in range(len(groups))]
    notes, step = [], simulation.step

    def noting():
        step()
        notes.append([(mind.intentions.copy(), mind.hunger.copy()) for mind in minds])

    simulation.step = noting
    trails = finish(record(simulation, round(24 * seconds) + 1, 24))
    return trails, [tuple(map(np.array, zip(*each, strict=True))) for each in zip(*notes, strict=True)]


def test_a_school_bursts_round_a_threat_and_regroups():
    start = area(0, 0, 1.5, 1.5, 0, 1)
    alone = watch([Group("Fish", 80, start, "school", **FISH)], [], 6)[0]
    middle = alone.positions[-1].mean(0)
    diver = moving([0, 3, 9], middle + np.outer([15, 15, -15], (0, 0, 1)))
    trails, [(intentions, _)] = watch([Group("Fish", 80, start, "school", threats=(diver,), **FISH)], [], 25)
    calm = spread(trails)[4 * 24]
    assert (intentions[:40] == Intention.SCHOOL).all()
    assert (intentions[50:70] == Intention.ESCAPE).mean(1).max() > 0.8
    assert speeds(trails)[5 * 24 : 8 * 24].mean(1).max() > 1.15 * speeds(trails)[24:96].mean()
    assert order(trails)[5 * 24 : 9 * 24].min() < 0.6
    assert (intentions[-1] == Intention.SCHOOL).all()
    assert spread(trails)[5 * 24 : 10 * 24].max() > 1.4 * calm
    assert spread(trails)[-1] < 1.25 * calm
    assert order(trails)[-5 * 24 :].max() > 0.9


def test_an_escape_lasts_beyond_the_distance_at_which_it_begins():
    threat = moving([0, 1, 2, 3, 4, 5], [(x, 0, 0) for x in (3.2, 3.2, 2, 3.2, 3.2, 12)])
    held = {"evade": 0, "wander": 0}  # so that only the threat moves
    fish = Group("Fish", 1, point(0, 0), "school", threats=(threat,), steering=held, **FISH)
    _, [(intentions, _)] = watch([fish], [], 9)
    expected = [Intention.SCHOOL, Intention.ESCAPE, Intention.ESCAPE, Intention.SCHOOL, Intention.WANDER]
    assert intentions[[5, 20, 38, 50, 88], 0].tolist() == expected


@pytest.mark.parametrize("flies", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["ground", "air"])
def test_the_hungry_go_to_eat_and_leave_when_they_are_full(flies):
    food = point(6, 0, 2 * flies)
    herd = Group("Herd", 8, point(0, 0, 2 * flies), "school", goals=(food,), **FISH | {"flies": flies})
    trails, [(intentions, hunger)] = watch([herd], [slab(20, 20)], 30)
    assert (intentions == Intention.EAT).any(0).all()
    assert np.linalg.norm(trails.positions - food.data, axis=-1).min(0).max() < 1.2
    assert hunger.min(0).max() < 0.06
    assert (intentions[-1] != Intention.EAT).all()
    assert np.linalg.norm(trails.positions[-1] - food.data, axis=-1).mean() > 2


def test_fear_outranks_hunger():
    food, lurker = point(5, 0, 0), point(5.5, 0, 0)
    fish = Group("Fish", 8, point(0, 0), "school", goals=(food,), threats=(lurker,), **FISH)
    trails, [(_, hunger)] = watch([fish], [], 15)
    assert np.linalg.norm(trails.positions - food.data, axis=-1).min() > 1.2
    assert (np.diff(hunger, axis=0) >= 0).all()


@pytest.mark.parametrize("flies", [pytest.param(False, marks=pytest.mark.slow), True], ids=["ground", "air"])
def test_a_hunter_catches_when_hungry_and_then_rests(flies):
    blocks = [*pen(8, 8, 5, lid=True), block(-3, -1, 2, 4, 0, 3)]
    prey = Group(
        "Prey", 30, area(0, 0, 2, 2, 2 * flies, flies), "school", threats=(1,), **FISH | {"flies": flies}
    )
    hunter = Group("Hunter", 1, point(5, 5, 2 * flies), "hunt", target=0, flies=flies, radius=0.35, speed=1.4)
    trails, [(fled, _), (intentions, hunger)] = watch([prey, hunter], blocks, 22)
    caught = trails.ends.argmin()
    frame, step = trails.ends[caught], int(hunger[:, 0].argmin())
    assert frame < trails.frames
    assert np.linalg.norm(trails.positions[frame, caught] - trails.positions[frame, -1]) < 1.1
    assert trails.arrivals[caught] == -1
    assert hunger[step, 0] == 0
    assert abs(step / 10 - frame / 24) < 0.2
    assert (intentions[:step] == Intention.CHASE).any()
    assert (intentions[step : step + 100] != Intention.CHASE).all()
    assert (fled == Intention.ESCAPE).any()
    assert (fled == Intention.AVOID).any()
    assert worst_overlap(trails) < 0.05
    assert not flies or depth_in(trails, blocks) < 0.05


@pytest.mark.parametrize(
    ("places", "schooling", "chosen"),
    [
        ([(6, 0, 0), (9, 0, 0)], [False, False], 0),
        ([(6, 0, 0), (8, 0, 0)], [True, False], 1),
        ([(-5, 0, 0), (9, 0, 0)], [False, False], 1),
    ],
    ids=["the nearer", "the stray", "the one ahead"],
)
def test_a_hunter_picks_the_cheapest_prey(places, schooling, chosen):
    groups = [
        Group("Prey", 2, point(5, 0), "school", **FISH),
        Group("Shark", 1, point(0, 0), "hunt", target=0, **FISH),
    ]
    situation = finish(set_up(groups, world_of([]))).situation
    school, hunt = situation.shared["drives", 0], situation.shared["drives", 1]
    situation.agents.positions[:], situation.agents.velocities[2] = [*places, (0, 0, 0)], (1, 0, 0)
    school.intentions = np.where(schooling, Intention.SCHOOL, Intention.WANDER)
    hunt.think()
    assert hunt.prey[0] == -1
    hunt.hunger[:] = 1
    hunt.think()
    assert hunt.prey[0] == chosen


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_nothing_is_touched_in_random_tanks(seed):
    random = np.random.default_rng(seed)
    radius = float(np.exp(random.uniform(np.log(0.02), np.log(0.3))))
    speed, size = radius * float(np.exp(random.uniform(np.log(4), np.log(60)))), 50 * radius
    blocks = pen(size, size, size, lid=True)
    for x, y in random.uniform(-size, 0.7 * size, (6, 2)):
        width, depth = random.choice([1e-3, 0.2 * size]), random.uniform(0.1, 0.5) * size
        blocks.append(block(x, x + width, y, y + depth, -0.1, random.uniform(0.3, 1.1) * size))
    inner, outer = (
        area(0, 0, *size * np.array([wide, wide, 0.5, high])) for wide, high in ((0.5, 0.3), (0.9, 0.4))
    )
    fish = Group("Fish", 80, inner, "school", threats=(1,), flies=True, radius=radius, speed=speed)
    sharks = Group("Sharks", 2, outer, "hunt", target=0, flies=True, radius=3 * radius, speed=1.5 * speed)
    trails = run([fish, sharks], blocks, 12, seed=seed, fps=30)
    assert max(worst_overlap(trails), depth_in(trails, blocks)) < 0.05
    assert (speeds(trails)[10:, trails.ends == trails.frames] < 0.1 * speed).mean() < 0.02
