"""Random obstacle courses, and their triangles as a World."""

import numpy as np

from motionwright.addon.course import Course
from motionwright.planning_core.geometry.world import Obstacle, World


def world_of(course, *extra):
    return World([*(Obstacle(solid.name, solid.triangles()) for solid in course.solids), *extra])


def _stairs(course, rng):
    riser = rng.uniform(0.12, 0.22) * (-1 if rng.random() < 0.4 and course.goal[2] > 0.5 else 1)
    course.stairs(int(rng.integers(3, 8)), riser, rng.uniform(0.25, 0.34))


def _ladder(course, rng):
    height = rng.uniform(1.5, 3.0) * (-1 if rng.random() < 0.5 and course.goal[2] > 1.5 else 1)
    course.ladder(height, rng.uniform(0.24, 0.36), rng.uniform(0.48, 0.65), rng.choice([0.0, 0.9, 1.1]))


def _duct(course, rng):
    course.duct(rng.uniform(0.8, 2.5), rng.uniform(0.72, 1.1), rng.uniform(0.7, 1.1))


def _monkey_bars(course, rng):
    course.monkey_bars(rng.uniform(1.5, 3.0), rng.uniform(0.3, 0.55), rng.uniform(2.05, 2.45))


def _stones(course, rng):
    offsets = [(rng.uniform(-0.2, 0.2), rng.uniform(-0.08, 0.08)) for _ in range(rng.integers(2, 6))]
    course.stones(offsets, rng.uniform(0.5, 0.75), rng.uniform(0.16, 0.24))


FEATURES = {
    "stairs": _stairs,
    "ladder": _ladder,
    "duct": _duct,
    "monkey bars": _monkey_bars,
    "stones": _stones,
    "beam": lambda course, rng: course.beam(rng.uniform(1.3, 1.75)),
    "gap": lambda course, rng: course.gap(rng.uniform(0.2, 0.6)),
    "squeeze": lambda course, rng: course.squeeze(rng.uniform(0.38, 0.6), rng.uniform(0.1, 0.8)),
    "hurdle": lambda course, rng: course.hurdle(rng.uniform(0.12, 0.4), rng.uniform(0.03, 0.25)),
}


def random_course(seed, count=4):
    """Return a course of so many different features with turns between, and the features' names."""
    rng = np.random.default_rng(seed)
    course, heading = Course(rng.uniform(1.2, 1.8)), 0.0
    names = [str(name) for name in rng.choice(list(FEATURES), count, replace=False)]
    for name in names:
        # It never turns by more than a right angle from where it began, so it cannot cross itself.
        turn = rng.uniform(max(-90, -90 - heading), min(90, 90 - heading)) * (rng.random() < 0.6)
        course.walkway(rng.uniform(0.9, 1.5)).turn(turn).walkway(rng.uniform(1.3, 2.0))
        heading += turn
        FEATURES[name](course, rng)
    return course.walkway(2.4), names
