"""Holds are found from the geometry alone, and marks overrule what is found."""

import numpy as np
import pytest

from motionwright.addon.course import Course
from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.locomotion.holds import find_holds
from motionwright.planning_core.locomotion.marks import USES, Mark
from motionwright.planning_core.locomotion.site import Site
from motionwright.planning_core.locomotion.terrain import Region
from support.courses import world_of
from support.figures import box, room, turn

LEVELS = [0.3, 0.6, 0.9, 1.2]
RUNGS = [
    box(f"Rung {row}", (-0.25, -1.02, z - 0.015), (0.25, -0.98, z + 0.015)) for row, z in enumerate(LEVELS)
]


def on(obstacle, use):
    return Mark(USES[use], obstacle, np.zeros(3), 0.0, np.array([1.0, 0, 0]))


def round_about(centre, radius, use):
    return Mark(USES[use], None, np.array(centre, float), radius, np.array([1.0, 0, 0]))


@pytest.fixture
def holds(rig):
    """Return those within 3 m of the mannequin, from the lowest to the highest."""

    def found(world, *marks):
        site = Site(rig.body, world, rig.pose(), marks, {})
        return sorted(find_holds(site, Region(np.zeros((2, 3)), 3.0)), key=lambda hold: hold.middle[2])

    return found


def test_a_bare_floor_has_no_holds(holds):
    assert holds(room()) == []


@pytest.mark.parametrize("yaw", [0, 37])
def test_each_box_rung_is_one_bar(holds, yaw):
    found = holds(room(*(Obstacle(name, triangles @ turn(0, 0, yaw).T) for name, triangles in RUNGS)))
    assert len(found) == len(LEVELS)
    for hold, level in zip(found, LEVELS, strict=True):
        assert hold.middle == pytest.approx(turn(0, 0, yaw) @ (0, -1, level), abs=0.02)
        assert hold.middle[2] + hold.top == pytest.approx(level + 0.015, abs=0.003)
        assert abs(hold.axis @ turn(0, 0, yaw)[:, 0]) > 0.999
        assert 0.4 < hold.length < 0.52
        assert (hold.use, hold.outward.any()) == (USES["hybrid"], False)


def test_round_rungs_take_hands_and_feet_and_upright_rails_only_hands(holds):
    course = Course().ladder(1.5, spacing=0.3, width=0.56).walkway(1)
    bars = [hold for hold in holds(world_of(course)) if not hold.outward.any()]
    rungs, rails = ([hold for hold in bars if hold.is_level == level] for level in (True, False))
    assert [hold.middle[2] + hold.top for hold in rungs] == pytest.approx(
        [0.3, 0.6, 0.9, 1.2, 1.5], abs=0.003
    )
    assert [hold.radius for hold in rungs] == pytest.approx([0.016] * 5, abs=0.003)
    assert {hold.use for hold in rungs} == {USES["hybrid"]}
    assert {round(hold.middle[0], 2) for hold in rails} == {-0.28, 0.28}
    assert {hold.use for hold in rails} == {USES["pendent"]}


def test_the_top_edges_of_a_block_are_ledges_that_face_the_drop(holds):
    found = holds(room(box("Block", (-0.5, -2, 0), (0.5, -1, 1.4))))
    assert sorted(hold.outward.round().tolist() for hold in found) == [
        [-1, 0, 0],
        [0, -1, 0],
        [0, 1, 0],
        [1, 0, 0],
    ]
    for hold in found:
        assert hold.middle == pytest.approx((0, -1.5, 1.4) + 0.5 * hold.outward, abs=0.03)


def test_an_edge_with_no_room_above_it_is_no_ledge(holds):
    blocks = box("Block", (-0.5, -2, 0), (0.5, -1, 1.4)), box("Lid", (-0.5, -2, 1.41), (0.5, -1, 2))
    assert [hold.middle[2] + hold.top for hold in holds(room(*blocks))] == pytest.approx([2] * 4)


@pytest.mark.parametrize("use", ["forbidden", "pendent", "load_bearing"])
@pytest.mark.parametrize("by", ["obstacle", "sphere"])
def test_a_mark_changes_only_its_own_holds(holds, by, use):
    mark = on("Rung 1", use) if by == "obstacle" else round_about((0, -1, 0.6), 0.27, use)
    assert [hold.use for hold in holds(room(*RUNGS), mark)] == [
        USES[each] for each in ("hybrid", use, "hybrid", "hybrid")
    ]


def test_a_sphere_with_nothing_in_it_adds_a_hold(holds):
    (hold,) = holds(room(), round_about((0, -1, 2), 0.2, "pendent"))
    assert hold.ends == pytest.approx(np.array([(-0.2, -1, 2), (0.2, -1, 2)]), abs=1e-3)
    assert hold.use == USES["pendent"]


def test_forbidden_ground_is_walked_round(traverse):
    world = room(box("Rug", (-0.8, -2.4, 0), (0.8, -1, 0.01)))
    trip = traverse((0, -3.4, 0), world, marks=[on("Rug", "forbidden")])
    trip.assert_arrives()
    for side in "LR":
        x, y, _ = trip.joint(f"foot.{side}")[:-1][trip.planted("foot", side)].T
        assert not ((np.abs(x) < 0.8) & (np.abs(y + 1.7) < 0.7)).any()


def test_a_ladder_with_forbidden_rungs_is_no_way_up(traverse):
    course = Course().walkway(0.5).ladder(2.7).walkway(1.5)
    with pytest.raises(PlanningError, match="No route"):
        traverse(course.goal, world_of(course), marks=[on("Rung", "forbidden")])


def test_an_added_foothold_bridges_a_gap(traverse):
    world = World([box("Near", (-1, -1, -1), (1, 1, 0)), box("Far", (-1, -4, -1), (1, -2.3, 0))])
    with pytest.raises(PlanningError, match="gap of"):
        traverse((0, -3, 0), world, jump="never")
    trip = traverse((0, -3, 0), world, marks=[round_about((0, -1.65, 0), 0.2, "load_bearing")])
    trip.assert_arrives()
    ankles = np.vstack([trip.joint("foot.L"), trip.joint("foot.R")])
    assert (np.linalg.norm(ankles - (0, -1.65, 0.08), axis=1) < 0.2).sum() >= 6
