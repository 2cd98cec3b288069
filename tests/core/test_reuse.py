"""The dynamic roadmap, attractors and their stored form, and the preview's drafts."""

import json
from dataclasses import replace

import numpy as np
import pytest

from motionwright import InputError
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching.planner import plan_reach
from motionwright.planning_core.reaching.preview import Drafter
from motionwright.planning_core.reaching.recall import recall
from motionwright.planning_core.reaching.task import Reach
from motionwright.planning_core.search import roadmap as roadmaps
from motionwright.planning_core.search.attractors import corners, follow
from motionwright.planning_core.search.cells import Grid
from motionwright.planning_core.search.lessons import MOST_LESSONS, from_table, to_table
from motionwright.planning_core.search.roadmap import Roadmap
from motionwright.planning_core.search.rrt import Search
from support.figures import board, box, room, shelf

START, GOAL = np.array([[-1.2, 1.3, 0, 0, 0, 0], [1.2, 1.3, 0, 0, 0, 0]], float)
GRID = Grid(np.full(3, -1.28), 0.08)
WALL = board("Wall", (0.9, 0, 0.3), (0.4, 0, 0), (0, 0, 0.4))  # between those two
SPOT = np.array([-0.3, -0.6, 1.3])


def batches(rng):
    return (rng.uniform(-2.4, 2.4, (48, 6)) for _ in range(50))


def task_at(point, **fields):
    return Reach(Target("Spot", np.array(point, float)), **fields)


def test_only_what_a_moved_obstacle_touches_loses_its_verdict(chain):
    space = chain(World())
    roadmap = Roadmap(space, np.array([START, GOAL]), GRID)
    assert roadmap.find(GOAL[None], ()) is not None
    far = box("Far", (-1.0, 0, 0), (-0.9, 0.1, 0.1))
    assert roadmap.update(replace(space, world=World([far]))) == 0
    assert roadmap.update(replace(space, world=World([far, WALL]))) == 1  # the edge, but neither node
    assert roadmap.find(GOAL[None], ()) is None
    assert roadmap.update(replace(space, world=World([WALL]))) == 0
    assert roadmap.update(space) == 1
    assert roadmap.find(GOAL[None], ()) is not None


def test_a_gap_is_bridged_once_and_the_bridge_is_kept(chain, dense, rng):
    space = chain(World([WALL]))
    roadmap = Roadmap(space, START[None], GRID)
    for budget in (batches(rng), ()):
        path = roadmap.find(GOAL[None], budget)
        assert np.array_equal(path[[0, -1]], [START, GOAL])
        assert dense.clear(space, path)


def test_a_thicker_body_is_checked_afresh(chain):
    world = World([box("Lid", (0.5, -0.1, 0.55), (0.9, 0.1, 0.6))])
    roadmap = Roadmap(chain(world), np.array([START, GOAL]), GRID)
    assert roadmap.find(GOAL[None], ()) is not None
    roadmap.update(chain(world, radius=0.19, pairs=()))
    assert roadmap.find(GOAL[None], ()) is None


def test_paths_stay_clear_among_moving_boards_while_the_roadmap_overflows(chain, rng, monkeypatch):
    monkeypatch.setattr(roadmaps, "_MOST_ADDED", 12)
    space = chain(World())
    roadmap = Roadmap(space, np.vstack([START, rng.uniform(-2, 2, (80, 6))]), GRID)
    places, sizes = rng.uniform((0.2, -0.6, 0), (0.8, 0.6, 0.9), (4, 3)), []
    for tick in range(150):
        places[tick % 4] += rng.normal(0, 0.04, 3)
        boards = [board(str(row), at, (0.15, 0, 0), (0, 0, 0.15)) for row, at in enumerate(places)]
        space, goal = replace(space, world=World(boards)), GOAL + rng.normal(0, 0.2, 6)
        roadmap.update(space)
        if space.valid(np.array([START, goal])).all():
            path = roadmap.find(goal[None], batches(rng))
            assert np.array_equal(path[[0, -1]], [START, goal])
            assert space.passable(path)
            sizes.append(len(roadmap.nodes))
    assert len(sizes) > 50
    assert min(np.diff(sizes)) < 0


def test_attractors_are_a_paths_corners_and_lead_round_the_same_wall(chain, dense, rng):
    space = chain(World([WALL]))
    over = np.array([START, START * [1, 0, 1, 1, 1, 1], GOAL * [1, 0, 1, 1, 1, 1], GOAL])
    guide = corners(space, dense.points(over, 0.1), 12)
    assert np.allclose(guide, over)
    goals = GOAL[None] + 0.1
    path = follow(space, Search(space, START, goals), START, goals, [guide], rng)
    assert np.allclose(path, [*over[:3], goals[0]])
    # With the old corners blocked, samples round them still find a way.
    space = chain(World([WALL, box("Lamp", (-0.03, -0.03, 1.1), (0.03, 0.03, 1.3))]))
    path = follow(space, Search(space, START, goals), START, goals, [guide], rng)
    assert dense.clear(space, path)


@pytest.fixture(scope="module")
def shelved():
    return room(shelf())


@pytest.fixture(scope="module")
def learned(reach, shelved):
    return reach(SPOT, shelved, experience="learn")


def test_lessons_guide_a_similar_reach_only_when_asked(rig, body, shelved, learned):
    lessons, near = from_table(json.loads(json.dumps(to_table([learned.lesson]))), "It"), SPOT + 0.02

    def plan(experience, known):
        return finish(
            plan_reach(body, shelved, rig.pose(), task_at(near, experience=experience), 24, 5, 0, known)
        )

    off, empty, guided = plan("off", lessons), plan("use", ()), plan("use", lessons)
    assert np.array_equal(off.poses.positions, empty.poses.positions)
    assert not np.array_equal(off.poses.positions, guided.poses.positions)
    assert guided.lesson is None
    assert np.linalg.norm(guided.traces["right"][-1] - near) < 0.005
    assert np.linalg.norm(guided.poses.positions[-1] - learned.poses.positions[-1], axis=1).max() < 0.08
    whole = WholeBody(body, shelved, rig.pose())
    found = [
        len(recall(whole, *each, lessons))
        for each in (((1,), near), ((0,), near), ((1,), near * [1, 1, 0.4]))
    ]
    assert found == [1, 0, 0]


def test_only_the_latest_lessons_are_stored(learned):
    many = [learned.lesson._replace(target=np.full(3, number / 100)) for number in range(MOST_LESSONS + 5)]
    kept = from_table(to_table(many), "It")
    assert (len(kept), kept[0].target[0]) == (MOST_LESSONS, 0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2, which is newer"),
        ({"format": "one"}, 'needs a "format"'),
        ({"reaches": [3]}, 'reach 1 has no valid "hand"'),
        ({"hand": ["left"]}, '"hand"'),
        ({"target": [0, 0, float("nan")]}, '"target"'),
        ({"surroundings": "far"}, '"surroundings"'),
        ({"postures": [[0], [0, 1]]}, '"postures"'),
    ],
)
def test_damaged_lessons_are_refused_by_name(learned, change, message):
    table = to_table([learned.lesson])
    (table if change.keys() <= table.keys() else table["reaches"][0]).update(change)
    with pytest.raises(InputError, match=message):
        from_table(table, "It")


def test_drafts_follow_a_drag_come_near_the_plan_and_name_what_blocks_them(rig, body, shelved, learned):
    drafter = Drafter(body, shelved, rig.pose())
    finish(drafter.prepare(task_at(SPOT, hand="right")))
    for point in np.linspace(SPOT + np.array([0, 0.3, -0.1]), SPOT, 25):
        draft = drafter.draft(shelved, task_at(point, hand="right"))
    (trace,), planned = draft.traces, learned.traces["right"]
    assert np.linalg.norm(trace[[0, -1]] - planned[[0, -1]], axis=1).max() < 0.01
    assert np.linalg.norm(planned[:, None] - trace, axis=-1).min(1).max() < 0.08
    assert np.linalg.norm(draft.pose.positions - learned.poses.positions[-1], axis=1).max() < 0.05

    shut = room(shelf(), board("Door", (0, -0.41, 1), (0.6, 0, 0), (0, 0, 0.9)))
    draft = drafter.draft(shut, task_at(SPOT, hand="right"))
    assert (draft.traces, draft.trouble.stage) == ([], "posture")
    assert any(drafter.draft(shelved, task_at(SPOT, hand="right")).traces for _ in range(6))
    inside = room(box("Crate", (-0.3, -0.3, 0.9), (0.3, 0, 1.1)))
    assert drafter.draft(inside, task_at(SPOT, hand="right")).trouble.blocker == "Crate"
