"""What a survey makes of a scene, and which of the things that move in it are in the way."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from motionwright.addon.course import BOX_FACES, Course, Solid
from motionwright.planning_core.errors import InputError
from motionwright.planning_core.geometry.rigid import level
from motionwright.planning_core.geometry.rotations import transform
from motionwright.planning_core.geometry.scenery import Scenery
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.navigation import spans, sweeps
from motionwright.planning_core.navigation.edits import Region
from motionwright.planning_core.navigation.ground import Stature
from motionwright.planning_core.navigation.machine import BLOCKED, CRAWL, DUCK, JUMP, NARROW, STAIRS
from motionwright.planning_core.navigation.passers import Coverer, on_ground
from motionwright.planning_core.navigation.survey import Survey
from motionwright.planning_core.progress import finish
from support.courses import world_of

pytestmark = pytest.mark.newest

ADULT = Stature(1.0, 0.31, 1.85, 1.35, 0.8, 0.29, 0.45, 0.95)
START, GOAL = (-3, 0, 0), (3, 0, 0)


def box(low, high, name="Box"):
    return Obstacle(
        name, Solid(name, np.array(list(product(*zip(low, high, strict=True))), float), BOX_FACES).triangles()
    )


def quad(*corners):
    return Obstacle("Plane", np.array(corners, float)[[[0, 1, 2], [0, 2, 3]]])


def region(passage, middle, half):
    placement = np.diag([*half, 1.0])
    placement[:3, 3] = middle
    return Region(passage, placement)


FLOOR = quad((-4, -2, 0), (4, -2, 0), (4, 2, 0), (-4, 2, 0))


def survey(obstacles, start=START, goal=GOAL, regions=(), stature=ADULT):
    return finish(Survey(World(obstacles), stature, regions).ground(np.array([start]), np.array([goal]), 9))


def at(ground, x, y=0):
    return int(ground.needs_at(np.array([x, y], float)))


def passes(ground, abilities=0, start=START, goal=GOAL):
    labels = ndimage.label(ground.needs & ~np.uint8(abilities | NARROW) == 0)[0]
    first, last = labels[ground.cells(np.array([start, goal], float))]
    return first == last != 0


def demands(obstacles, start=START, goal=GOAL, **more):
    """Return the least that gets from the start to the goal."""
    ground = survey(obstacles, start, goal, **more)
    return next((bit for bit in (0, STAIRS, DUCK, CRAWL, JUMP) if passes(ground, bit, start, goal)), BLOCKED)


def across(low, high, depth):
    return [FLOOR, box((0, -2, low), (depth, 2, high))]


def gap(width, rise=0.0):
    return [box((-4, -2, -1), (0, 2, 0)), box((width, -2, -1), (4, 2, rise))]


def door(width):
    sides = ((-2, -width / 2), (width / 2, 2))
    return [FLOOR, box((0, -2, 2), (0.2, 2, 2.5)), *(box((0, a, 0), (0.2, b, 2.5)) for a, b in sides)]


def ramp(degrees):
    top = 2 * np.tan(np.radians(degrees))
    return [FLOOR, quad((0, -2, 0), (2, -2, top), (2, 2, top), (0, 2, 0)), box((2, -2, 0), (4, 2, top))]


CORRIDOR = box((-4, 0.45, -1), (4, 2, 2.5)), box((-4, -2, -1), (4, -0.45, 2.5))
SCENES = {
    "door": (door(0.8), 0),
    "slit": (door(0.58), BLOCKED),
    "plane": ([FLOOR, quad((0, -2, 0), (0, 2, 0), (0, 2, 1), (0, -2, 1))], BLOCKED),
    "threshold": (across(0, 0.1, 0.1), 0),
    "kerb": (across(0, 0.15, 4), 0),
    "fence": (across(0, 0.4, 0.02), JUMP),
    "log": (across(0, 0.25, 0.2), JUMP),
    "low rail": (across(0.38, 0.4, 0.02), JUMP),
    "rail": (across(0.6, 0.62, 0.02), BLOCKED),
    "high rail": (across(1, 1.02, 0.02), CRAWL),
    "beam": (across(1.5, 1.7, 0.2), DUCK),
    "platform": (across(0, 0.4, 1.5), BLOCKED),
    "fence under a ceiling": ([*across(0, 0.4, 0.02), box((-2, -2, 1.9), (2, 2, 2))], BLOCKED),
    "crack": (gap(0.03), 0),
    "gap": (gap(0.9), JUMP),
    "narrow gap": (gap(0.15), JUMP),
    "gap in a corridor": ([*CORRIDOR, *gap(0.7)], JUMP),
    "fence in a corridor": ([*CORRIDOR, *across(0, 0.35, 0.05)], JUMP),
    "chasm": (gap(1.25), BLOCKED),
    "uneven gap": (gap(0.8, -0.5), BLOCKED),
    "gentle ramp": (ramp(18), 0),
    "steep ramp": (ramp(35), STAIRS),
    "cliff": (ramp(45), BLOCKED),
    "stairs": ([FLOOR, *(box((0.28 * n, -2, 0), (4, 2, 0.18 * n + 0.18)) for n in range(6))], STAIRS),
    "stairs in a duct": (
        [
            FLOOR,
            box((-1, -2, 1.2), (1, 2, 2)),
            *(box((0.3 * n, -2, 0), (4, 2, 0.1 * n + 0.1)) for n in range(2)),
        ],
        BLOCKED,
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_asks_the_same_however_it_is_turned_placed_mirrored_and_scaled(name):
    obstacles, expected = SCENES[name]
    goal = Scenery(World(obstacles), 1.0).ground(np.array([GOAL]), 3, 1).points[0]
    for yaw, shift, scale in ((0, 0, 1), (0.4, 7000.03, 1), (np.pi / 4, 0.07, 0.3), (2.1, 0.01, -2)):
        place = level(yaw, np.full(3, shift)) @ np.diag([scale, abs(scale), abs(scale), 1])
        placed = [
            Obstacle(each.name, transform(place, each.triangles.reshape(-1, 3)).reshape(-1, 3, 3))
            for each in obstacles
        ]
        stature = Stature(*(abs(scale) * np.array(ADULT)))
        assert (
            demands(placed, *transform(place, np.array([START, goal], float)), stature=stature) == expected
        ), yaw


def test_a_course_needs_every_ability():
    course = Course().turn(30).stairs(5).walkway(1.5).duct(1.5).walkway(1.5).beam().walkway(1.5)
    course.gap(0.6).walkway(1.5).hurdle().walkway(2)
    ground, every = survey(world_of(course).obstacles, (0, 0, 0), course.goal), STAIRS | CRAWL | DUCK | JUMP
    assert passes(ground, every, (0, 0, 0), course.goal)
    assert not any(passes(ground, every ^ bit, (0, 0, 0), course.goal) for bit in (STAIRS, CRAWL, DUCK, JUMP))
    assert ground.heights[ground.cells(np.array(course.goal))] == pytest.approx(course.goal[2], abs=1e-5)


def test_obstacles_and_drops_are_grown_and_plain_ground_keeps_off_them():
    pole, shed = box((-1.01, -0.01, 0), (-0.99, 0.01, 2), "Pole"), box((1, -1, 0), (3, 1, 3), "Shed")
    ground = survey([FLOOR, pole, shed, box((-3.5, 1, 0), (-3.4, 1.1, 0.003))])
    assert [at(ground, -1, y) for y in (0, 0.25, 0.42, 0.65, 1.7, 1.9)] == [
        BLOCKED,
        BLOCKED,
        NARROW,
        0,
        NARROW,
        BLOCKED,
    ]
    assert at(ground, 2) == BLOCKED
    points = np.random.default_rng(0).uniform((-3.9, -1.9), (0.9, 1.9), (2000, 2))
    rooms = [
        np.linalg.norm(points - points.clip(*each), axis=1)
        for each in ([(-1.01, -0.01), (-0.99, 0.01)], [(1, -1), (3, 1)], [(-3.5, 1), (-3.4, 1.1)])
    ]
    room = np.min([*rooms, 4 + points[:, 0], 2 - np.abs(points[:, 1])], axis=0)
    plain = ground.plain[ground.cells(points)]
    assert (plain <= room).all()
    assert (plain > room - 0.45).all()
    surveyor = Survey(World([FLOOR, pole, shed]), ADULT)
    assert [surveyor.blocker(np.array([x, 0, 0])) for x in (-1.2, 2, -3)] == ["Pole", "Shed", None]


def test_of_two_floors_the_one_with_the_goal_is_kept():
    treads = [box((0.3 * n - 2, 0.5, 0.2 * n + 0.15), (0.3 * n - 1.7, 2, 0.2 * n + 0.2)) for n in range(12)]
    scene = [FLOOR, *treads, box((1.6, -2, 2.3), (4, 2, 2.4)), box((-4, -2, 5), (4, 2, 5.1))]
    surveyor = Survey(World(scene), ADULT)
    for start, goal in [
        (START, GOAL),
        (START, (3, 0, 2.4)),
        ((0.8, -1.2, 0), (3, -1, 2.4)),
        ((3, 0, 2.4), START),
    ]:
        ground = finish(surveyor.ground(np.array([start]), np.array([goal]), 9))
        assert ground.heights[ground.cells(np.array([start, goal]))] == pytest.approx([start[2], goal[2]])
        assert passes(ground, STAIRS, start, goal)


def test_regions_override_what_is_detected_but_open_no_wall():
    strip = (0.5, 0, 1), (1, 2.5, 1.2)
    for passage, bit in (("duck", DUCK), ("crawl", CRAWL), ("jump", JUMP), ("forbidden", BLOCKED)):
        assert demands([FLOOR], regions=[region(passage, *strip)]) == bit
        assert demands(across(0, 1, 0.1), regions=[region(passage, *strip)]) == BLOCKED
    assert demands(across(1.5, 1.7, 0.2), regions=[region("crawl", *strip)]) == CRAWL
    assert demands(gap(1.45), regions=[region("jump", *strip)]) == JUMP
    assert demands(gap(0.5), regions=[region("duck", *strip)]) == BLOCKED
    assert demands([FLOOR], regions=[region("forbidden", (0, 0, 4), (1, 3, 1))]) == 0
    lawn = survey([FLOOR], regions=[region("forbidden", (0, 0, 0), (1, 1, 0.005))])
    assert [at(lawn, x) for x in (1.2, 1.42, 1.7)] == [BLOCKED, NARROW, 0]


def test_an_update_gives_what_a_new_survey_gives_and_leaves_earlier_grounds_alone():
    yard = [box((-15, -6, -1), (15, 6, 0)), box((5, -6, 0), (5.1, -0.6, 2)), box((5, 0.6, 0), (5.1, 6, 2))]
    ends = np.array([(-14.0, 0, 0)]), np.array([(14.0, 0, 0)])
    surveyor = Survey(World(yard), ADULT)
    first = finish(surveyor.ground(*ends, 9))
    for x, regions in ((-8, []), (4.6, []), (-3, [region("duck", (9, 2, 1), (1, 1, 1))]), (-3, [])):
        world = World([*yard, box((x, -0.5, 0), (x + 1, 0.5, 1), "Crate")])
        surveyor.update(world, regions)
        ground, new = (finish(each.ground(*ends, 9)) for each in (surveyor, Survey(world, ADULT, regions)))
        assert np.array_equal(ground.needs, new.needs)
        assert np.allclose(ground.plain, new.plain)
        assert (at(ground, 12) == BLOCKED) == (x == 4.6)
    assert at(first, -2.5) == 0
    assert finish(surveyor.ground(ends[0], ends[1] - 1 * np.eye(3)[0], 9)) is ground


def test_no_scene_compiles_a_kernel_again():
    survey(
        across(0, 0.4, 0.02),
        regions=[region("jump", (2, 0, 0), (1, 1, 1))],
        stature=Stature(1, 1, 2, 1, 1, 1, 1, 1),
    )
    survey([])
    kernels = [
        each for module in (spans, sweeps) for each in vars(module).values() if hasattr(each, "signatures")
    ]
    assert {len(kernel.signatures) for kernel in kernels} == {1}


def test_too_large_an_area_is_refused_and_an_empty_one_is_blocked():
    plane = quad((-1e4, -1e4, 0), (1e4, -1e4, 0), (1e4, 1e4, 0), (-1e4, 1e4, 0))
    with pytest.raises(InputError, match=r"250 x 250 m.*several parts"):
        survey([plane], goal=(400, 400, 0))
    assert (survey([]).needs == BLOCKED).all()
    assert (survey([FLOOR], start=(0, 0, 5)).needs == BLOCKED).all()


def driving(obstacle, *standing):
    matrices = np.array([level(0.3, np.array([x, 0, 0])) for x in (-2.0, 0.0, 2.0)])
    coverer = Coverer(Scenery(World([FLOOR, *standing]), 1.0), 0.0)
    return coverer.rigid("Mover", np.arange(3.0), obstacle.triangles, matrices, np.ones(3, bool)), matrices[1]


def test_discs_cover_a_car_closely_and_leave_the_room_under_a_roof():
    (car,), place = driving(box((-2.2, -0.9, 0.2), (2.2, 0.9, 1.5)))
    points = np.random.default_rng(0).uniform((-3, -2, 0), (3, 2, 0), (5000, 3))
    outside = np.linalg.norm(points - points.clip((-2.2, -0.9, 0), (2.2, 0.9, 0)), axis=1)
    gaps = np.linalg.norm(transform(place, points)[:, None, :2] - car.centres[1], axis=-1) - car.radii[1]
    assert (gaps.min(1)[outside == 0] < 0).all()
    assert (gaps.min(1)[outside > 0.3] > 0).all()
    parts = box((-0.05, -0.05, 0), (0.05, 0.05, 2.5)), box((-2, -2, 2.5), (2, 2, 2.6))
    (parasol,), _ = driving(Obstacle("", np.vstack([each.triangles for each in parts])))
    assert (np.linalg.norm(parasol.centres[1], axis=1) + parasol.radii[1])[parasol.radii[1] > 0].max() < 1.2


def test_a_sky_that_moves_is_not_in_the_way():
    assert driving(box((-500, -500, -500), (500, 500, 500)))[0] == []


def test_what_moves_upstairs_is_in_the_way_only_there():
    scene = [FLOOR, box((-4, -2, 2.8), (4, 2, 3))]
    passers, _ = driving(box((-0.3, -0.3, 3), (0.3, 0.3, 4)), scene[1])
    assert on_ground(passers, survey(scene, (0, 0, 3), (1, 0, 3)), 1.0)
    assert not on_ground(passers, survey(scene), 1.0)
