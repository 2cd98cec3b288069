"""Seeded mazes, for navigation."""

import numpy as np

_WALL, _HEIGHT = 0.2, 2.2


def maze(seed, columns=3, rows=3, pitch=2.3):
    """Return the boxes of a perfect maze, and the middle of the cell that is farthest from the first.

    The first cell's middle is the origin, and the maze lies towards +X and -Y.
    """
    rng, depths, doors, trail = np.random.default_rng(seed), {(0, 0): 0}, set(), [(0, 0)]
    while trail:
        x, y = trail[-1]
        around = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
        if fresh := [
            cell for cell in around if 0 <= cell[0] < columns and 0 <= cell[1] < rows and cell not in depths
        ]:
            cell = fresh[rng.integers(len(fresh))]
            depths[cell] = len(trail)
            doors.add((x + cell[0], y + cell[1]))
            trail.append(cell)
        else:
            trail.pop()
    boxes = []
    for x, y in np.ndindex(2 * columns + 1, 2 * rows + 1):
        if (x + y) % 2 and (x - 1, y - 1) not in doors:
            middle = 0.5 * pitch * np.array([x - 1, 1 - y])
            half = 0.5 * (_WALL + pitch * np.array([x % 2, y % 2]))
            boxes.append(((*middle - half, 0.0), (*middle + half, _HEIGHT)))
    floor = ((-pitch, -pitch * rows, -0.2), (pitch * columns, pitch, 0.0))
    x, y = max(depths, key=depths.get)
    return [floor, *boxes], np.array([pitch * x, -pitch * y, 0.0])
