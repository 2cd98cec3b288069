import numpy as np
import pytest

from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.geometry.world import Obstacle
from support.figures import board, box, room

CRATE = box("Crate", (-0.4, -0.7, 1.0), (0, -0.35, 1.4))
FAILURES = {
    "board through the body": (
        [board("Board", (0, 0, 1.1), (1, 0, 0), (0, 1, 0))],
        (0, -0.4, 1.3),
        "start",
        "Board",
    ),
    "hand in a wall": ([box("Wall", (0.5, -1, 0), (0.9, 1, 2))], (0, -0.4, 1.3), "start", "Wall"),
    "feet deep in a step": ([box("Step", (-1, -1, 0), (1, 1, 0.2))], (0, -0.4, 1.3), "start", "Step"),
    "buried": ([CRATE], (-0.2, -0.5, 1.2), "target", "Crate"),
    "far away": ([], (0, -10, 1), "target", None),
    "too high": ([], (0, -0.2, 2.25), "posture", None),
    "behind a wall": ([box("Wall", (-3, -0.45, 0), (3, -0.35, 3))], (0, -0.6, 1.2), "posture", "Wall"),
    "just behind a pane": (
        [board("Pane", (0, -0.35, 1.5), (3, 0, 0), (0, 0, 1.5))],
        (0, -0.45, 1.2),
        "posture",
        "Pane",
    ),
    "open only at the back": (
        [Obstacle("Crate", np.delete(CRATE.triangles, [4, 5], 0))],
        (-0.2, -0.45, 1.2),
        "posture",
        "Crate",
    ),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_names_its_stage_and_blocker(reach, case):
    obstacles, target, stage, blocker = FAILURES[case]
    with pytest.raises(PlanningError, match=f'"{blocker}"' if blocker else "out of reach") as caught:
        reach(target, room(*obstacles), hand="right")
    error = caught.value
    assert (error.stage, error.blocker) == (stage, blocker)
    assert np.isfinite(error.point).all()
    if stage == "posture":
        assert 0.005 < error.closest < 0.5


def test_a_point_has_no_rotation_to_match(reach):
    with pytest.raises(InputError, match="Spot is a point"):
        reach((0, -0.4, 1.2), orient=True)
