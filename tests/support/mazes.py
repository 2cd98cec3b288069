"""Seeded mazes and courses, and the public clips, for navigation."""

import numpy as np

from motionwright.addon.course import Course
from motionwright.addon.demos.sets import add_boxes, add_mesh

from .data import data_path
from .standard import skin_points

_WALL, _HEIGHT = 0.2, 2.2


def maze(seed, side=3, pitch=2.3):
    """Return the boxes of a perfect maze, and the middle of the cell that is farthest from the first.

    The first cell's middle is the origin, and the maze lies towards +X and -Y.
    """
    rng, depths, doors, trail = np.random.default_rng(seed), {(0, 0): 0}, set(), [(0, 0)]
    while trail:
        x, y = trail[-1]
        around = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
        if fresh := [
            cell for cell in around if 0 <= cell[0] < side and 0 <= cell[1] < side and cell not in depths
        ]:
            cell = fresh[rng.integers(len(fresh))]
            depths[cell] = len(trail)
            doors.add((x + cell[0], y + cell[1]))
            trail.append(cell)
        else:
            trail.pop()
    boxes = []
    for x, y in np.ndindex(2 * side + 1, 2 * side + 1):
        if (x + y) % 2 and (x - 1, y - 1) not in doors:
            middle = 0.5 * pitch * np.array([x - 1, 1 - y])
            half = 0.5 * (_WALL + pitch * np.array([x % 2, y % 2]))
            boxes.append(((*middle - half, 0.0), (*middle + half, _HEIGHT)))
    floor = ((-pitch, -pitch * side, -0.2), (pitch * side, pitch, 0.0))
    x, y = max(depths, key=depths.get)
    return [floor, *boxes], np.array([pitch * x, -pitch * y, 0.0])


_FEATURES = {
    "stairs": lambda course, rng: course.stairs(
        rng.integers(1, 9), rng.uniform(0.12, 0.2), rng.uniform(0.26, 0.36)
    ),
    "stairs down": lambda course, rng: course.stairs(
        rng.integers(1, 9), -rng.uniform(0.12, 0.2), rng.uniform(0.26, 0.36)
    ),
    "gap": lambda course, rng: course.gap(rng.uniform(0.2, 0.7)),
    "hurdle": lambda course, rng: course.hurdle(rng.uniform(0.12, 0.32), rng.uniform(0.03, 0.25)),
    "beam": lambda course, rng: course.beam(rng.uniform(1.45, 1.75)),
    "duct": lambda course, rng: course.duct(rng.uniform(0.5, 2.5), rng.uniform(0.85, 1.1), 1.1),
    "door": lambda course, rng: course.squeeze(rng.uniform(0.85, 1.0), 0.2),
}


def _origin(character):
    return np.array([0, 0, skin_points(character)[:, 2].min()])


def add_maze(character, scale, seed, side=3, pitch=2.3):
    """Build a maze to a character's size round it, and return the goal."""
    (boxes, goal), origin = maze(seed, side, pitch), _origin(character)
    for box in boxes:
        add_boxes("Maze", [(origin + scale * np.array(box)).tolist()])
    return origin + scale * goal


def add_random_course(character, scale, seed):
    """Likewise for three features with turns between. Also returns their names."""
    rng, origin = np.random.default_rng(seed), _origin(character)
    course, heading, names = Course(rng.uniform(1.5, 2.2)), 0.0, rng.choice(list(_FEATURES), 3, replace=False)
    for name in names:
        turn = rng.uniform(max(-90, -90 - heading), min(90, 90 - heading)) * (rng.random() < 0.6)
        course.walkway(rng.uniform(2.0, 2.6)).turn(turn).walkway(rng.uniform(2.0, 2.6))
        heading += turn
        _FEATURES[name](course, rng)
    for name, vertices, faces in course.walkway(3.5).solids:
        add_mesh(name, (origin + scale * vertices).tolist(), faces, (0.5, 0.5, 0.5))
    return " + ".join(names), origin + scale * np.array(course.goal)


def clips_of(source):
    """Return the paths of the public clips whose names begin so, or None for "built in"."""
    return None if source == "built in" else sorted(map(str, data_path("mocap").glob(f"{source}*.bvh")))
