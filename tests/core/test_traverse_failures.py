"""Where there is no route, the failure says where it got stuck and why, and has the furthest pose."""

import re

import numpy as np
import pytest

from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.locomotion.planner import plan_traverse
from motionwright.planning_core.locomotion.task import Traverse
from motionwright.planning_core.progress import finish
from support.figures import box

PATH, BANK = box("Path", (-1, -6, -1), (1, 1, 0)), box("Bank", (-1, -2, -1), (1, 1, 0))
# In each, the trouble begins at y = -2.
FAILURES = {
    "gap": (
        [BANK, box("Far", (-1, -7, -1), (1, -4.4, 0))],
        0,
        r"gap of ([\d.]+) m.*no hold within reach",
        2.4,
        None,
    ),
    "cliff": ([BANK, box("Cliff", (-1, -6, -1), (1, -2, 3))], 3, r'"Cliff" rises ([\d.]+) m', 3, "Cliff"),
    "drop": ([BANK, box("Beach", (-1, -6, -5), (1, -2, -4))], -4, r"drop of ([\d.]+) m", 4, None),
    "roof": ([PATH, box("Roof", (-1.5, -3, 0.4), (1.5, -2, 3))], 0, r'"Roof" leaves (\d+) cm', 40, "Roof"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_dead_end_is_measured_and_placed(traverse, rig, case):
    obstacles, height, words, size, blocker = FAILURES[case]
    with pytest.raises(PlanningError, match=words) as caught:
        traverse(goal := (0, -5.2, height), World(obstacles))
    error = caught.value
    assert (error.stage, error.blocker) == ("route", blocker)
    assert float(re.search(words, str(error))[1]) == pytest.approx(size, rel=0.03)
    place = np.array(re.search(r" at \((.*?)\)", str(error))[1].split(","), float)
    assert place == pytest.approx(error.point, abs=0.051)
    assert abs(place[0]) < 0.3
    assert -(3 if case == "roof" else 2.1) < place[1] < -1.9

    ankles = error.pose.positions[[rig["foot.L"], rig["foot.R"]]].mean(0)
    assert -2 < ankles[1] < -1.4
    assert ankles[2] == pytest.approx(rig.head("foot.L")[2], abs=0.01)
    assert error.closest == pytest.approx(np.linalg.norm(ankles - goal), abs=0.15)


def test_a_slit_too_narrow_names_its_wall(traverse):
    walls = box("Wall", (-2, -2.3, 0), (-0.08, -2, 3)), box("Wall", (0.08, -2.3, 0), (2, -2, 3))
    with pytest.raises(PlanningError, match=r'"Wall".*too narrow'):
        traverse((0, -4, 0), World([PATH, *walls]))


def test_a_goal_inside_something_names_it(traverse):
    with pytest.raises(PlanningError, match=r'inside "Safe"'):
        traverse((0, -4, 0), World([PATH, box("Safe", (-0.9, -5, -0.05), (0.9, -3, 2.5))]))


def test_a_goal_too_far_is_refused_with_the_limit(traverse):
    with pytest.raises(InputError, match=r"900 m away.*limit"):
        traverse((0, -900, 0))


def test_a_character_that_is_upside_down_is_refused_before_any_search(rig):
    pose, task = rig.pose({"root": (0, 180, 0)}), Traverse(Target("Goal", np.array([0.0, -3, 0])))
    with pytest.raises(PlanningError, match="upside down") as caught:
        finish(plan_traverse(rig.body, World(), pose, task, 24))
    assert caught.value.stage == "start"
