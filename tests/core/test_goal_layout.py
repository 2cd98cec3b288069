"""What rests on what, rooms, free spots and what is in the way, from made-up geometry."""

from itertools import islice, product

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from motionwright.planning_core.errors import InputError
from motionwright.planning_core.geometry.rigid import rigid
from motionwright.planning_core.geometry.rotations import about
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.manipulation.prop import Prop
from motionwright.planning_core.shots.goals import hindrances
from motionwright.planning_core.shots.goals.facts import ASIDE, INSIDE, OUTSIDE, Fact
from motionwright.planning_core.shots.goals.layout import Item, Layout
from motionwright.planning_core.shots.goals.rooms import Doorway
from motionwright.planning_core.shots.goals.spots import Wish, resting_spots, standing_spots

FLOOR = {"Floor": [((-12, -12, -0.1), (12, 12, 0))]}
FRONT = [((-3, -2.05, 0), (-0.45, -1.95, 2.4)), ((0.45, -2.05, 0), (3, -1.95, 2.4))]
WALLS = [*FRONT, ((-3.1, -2, 0), (-3, 2, 2.4)), ((3, -2, 0), (3.1, 2, 2.4)), ((-3, 2, 0), (3, 2.1, 2.4))]
DOOR = {"Door": [((-0.44, -2.02, 0.01), (0.44, -1.98, 2))]}
TABLE = {"Table": [((1, 0, 0.8), (2, 0.8, 0.85)), ((1.4, 0.3, 0), (1.6, 0.5, 0.8))]}
CUBBY = [
    ((-2, 1, 0), (-1.6, 1.4, 1)), ((-2, 1, 1.3), (-1.6, 1.4, 1.32)), ((-2, 1.4, 0), (-1.6, 1.42, 1.3)),
    ((-2.02, 1, 0), (-2, 1.4, 1.3)), ((-1.6, 1, 0), (-1.58, 1.4, 1.3)),
]  # fmt: skip


def triangles(boxes):
    corners = [np.array(list(product(*zip(*each, strict=True))), float) for each in boxes]
    return np.vstack([each[ConvexHull(each).simplices] for each in corners])


def block(x, y, z, half=0.04, height=0.1):
    return [((x - half, y - half, z), (x + half, y + half, z + height))]


def layout_of(solids, ann=(0, 0, 0), scale=1.0):
    solids, ann = FLOOR | solids, np.array(ann, float)
    items = {name: Item("plain", np.zeros(3)) for name in solids} | {"Ann": Item("character", ann)}
    doors = {"Door": Doorway(np.array([0, -2.0, 0]), np.array([0, 1.0, 0]), 0.44)} if "Door" in solids else {}
    items |= {name: Item("fixture", np.array([0, -2.0, 1])) for name in doors}
    world = World(Obstacle(name, scale * triangles(each)) for name, each in solids.items())
    layout = Layout(world, scale, items, doors)
    layout.interests.append(ann)
    return layout


@pytest.mark.parametrize("scale", [1.0, 0.4])
def test_things_rest_on_and_in_each_other(scale):
    things = {
        "Cubby": CUBBY,
        "Cup": block(-1.8, 1.3, 1),
        "Paper": block(1.5, 0.4, 0.85, 0.15, 0.0005),
        "Pen": block(1.5, 0.4, 0.8505, 0.02, 0.008),
        "Sunk": block(1.2, 0.2, 0.845),
        "Afloat": block(1.8, 0.2, 1.0),
        "Under": block(1.2, 0.2, 0),
    }
    found = layout_of(TABLE | things, scale=scale).facts([*things, "Table"], [])
    assert sorted(map(str, found)) == [
        "Cubby is on Floor", "Cup is in Cubby", "Cup is on Cubby", "Paper is on Table", "Pen is on Paper",
        "Sunk is on Table", "Table is on Floor", "Under is on Floor",
    ]  # fmt: skip


def test_a_door_divides_rooms_and_a_shelf_belongs_to_its_side_of_the_wall():
    plan = layout_of({"Walls": WALLS} | DOOR | TABLE).floor_plan
    inner, outer = plan.sides["Door"]
    assert inner != outer
    places = [(0, 0, 0), (1.5, 0.4, 0.85), (2, -1.9, 1.2), (2, -2.1, 1.2), (0, 4, 0)]
    assert [plan.room_at(np.array(each, float)) for each in places] == [inner] * 3 + [outer] * 2


@pytest.mark.parametrize(("ann", "is_outside"), [((0, 0, 0), False), ((0, -4, 0), True), ((1, 4, 0), True)])
def test_outside_is_what_no_walls_enclose(ann, is_outside):
    found = layout_of({"Walls": WALLS} | DOOR, ann).facts(["Ann"], [OUTSIDE, INSIDE])
    assert (Fact("in", "Ann", OUTSIDE) in found, Fact("in", "Ann", INSIDE) in found) == (
        is_outside,
        not is_outside,
    )


@pytest.mark.parametrize("side", [1, -1])
def test_with_one_wall_outside_is_beyond_its_door(side):
    layout = layout_of({"Wall": FRONT} | DOOR, (0, -2 + 2 * side, 0))
    spot = next(standing_spots(layout, Wish(Fact("in", "Ann", OUTSIDE), "Ann")))
    assert 1 < -side * (spot[1] + 2) < 3
    with pytest.raises(InputError, match='Add an Empty named "Outside"'):
        layout_of({"Wall": FRONT}).exit(OUTSIDE)


def spots_for(layout, fact, count, **more):
    prop = Prop(
        "Cup", triangles(block(0, 0, 0)), rigid(about(np.array([1.0, 0, 0]), 0.3), np.array([0.3, 0, 1]))
    )
    return np.array(list(islice(resting_spots(layout, Wish(fact, "Ann", **more), prop, np.eye(3)), count)))


def test_spots_on_a_table_are_level_free_and_apart():
    spots = spots_for(
        layout_of(TABLE | {"Tray": [((0.99, 0, 0.85), (1.5, 0.8, 0.87))]}), Fact("on", "Cup", "Table"), 3
    )
    x, y, z = spots[:, :3, 3].T
    assert spots[:, 2, 2] == pytest.approx([1] * 3)
    assert ((x > 1.54) & (x < 1.96) & (y > 0.04) & (y < 0.76) & (z > 0.85) & (z < 0.854)).all()
    assert np.hypot(np.diff(x), np.diff(y)).min() > 0.14


def test_a_full_table_has_no_spot():
    full = {"Tray": [((1.02, 0.02, 0.85), (1.98, 0.78, 0.87))]}
    assert not len(spots_for(layout_of(TABLE | full), Fact("on", "Cup", "Table"), 1))


def test_things_go_aside_at_a_handy_height_unless_that_is_forbidden():
    layout, fact = layout_of(TABLE), Fact(ASIDE, "Cup")
    assert spots_for(layout, fact, 1)[0, 2, 3] > 0.8
    assert spots_for(layout, fact, 1, shunned=[Fact("on", "Cup", "Table")])[0, 2, 3] < 0.1
    assert (
        np.linalg.norm(spots_for(layout, fact, 1, kept_clear=np.array([[1, 0, 0, 1.5]]))[0, :2, 3] - [1, 0])
        > 1.5
    )


def test_the_box_in_front_is_suspected_and_not_the_jar_beside_or_on_top():
    things = {
        "Cup": block(-1.8, 1.3, 1),
        "Box": block(-1.8, 1.1, 1, 0.08, 0.25),
        "Jar": block(-1.8, 1.3, 1.32),
    }
    layout = layout_of({"Cubby": CUBBY, "Tin": block(-1.68, 1.35, 1, 0.02)} | things)
    assert hindrances.shields(layout, layout.middle("Cup"), {"Cup", "Cubby"}) == ["Box"]


def test_only_what_cannot_be_walked_round_is_on_the_way():
    crates = {"Crate": block(0, -1.6, 0, 0.35, 0.8), "Stool": block(0, 0, 0, 0.2, 0.5)}
    layout = layout_of({"Walls": WALLS} | DOOR | crates, (0, 1.2, 0))
    assert hindrances.on_the_way(layout, "Ann", np.array([0, -4.0, 0]))[1] == ["Crate"]
