"""Follow an obstacle that moves without deforming."""

import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rigid import all_placed, inverted, unscaled
from ...planning_core.geometry.world import Obstacle
from .solids import Flesh, Solid, box_gaps, box_of

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


class Mover:
    """Its mesh is read again only when its size changes."""

    def __init__(self) -> None:
        self._placements: list[Floats] = []
        self._shapes: list[tuple[Floats, list[int]]] = []  # local triangles, and their frames
        self._stretch = np.zeros((3, 3))

    def add(self, matrix: Floats | None) -> bool:
        """Note the next frame, or None if it is not shown there. Returns whether its shape is wanted."""
        self._placements.append(np.eye(4) if matrix is None else unscaled(matrix))
        if matrix is None:
            return False
        stretch = self._placements[-1][:3, :3].T @ matrix[:3, :3]
        if is_new := bool(np.abs(stretch - self._stretch).max() > 1e-3 * np.abs(stretch).max()):
            self._stretch = stretch
            self._shapes.append((np.zeros((0, 3, 3)), []))
        self._shapes[-1][1].append(len(self._placements) - 1)
        return is_new

    def set_shape(self, triangles: Floats) -> None:
        self._shapes[-1] = all_placed(inverted(self._placements[-1]), triangles), self._shapes[-1][1]

    def solids(self, name: str, group: str, flesh: Flesh) -> list[Solid]:
        placements, found = np.array(self._placements), []
        for triangles, rows in (each for each in self._shapes if len(each[0])):
            corners = box_of(triangles.reshape(-1, 3))[_CORNERS, np.arange(3)]
            gaps = box_gaps(box_of(all_placed(placements[rows], corners)), flesh.boxes[rows])
            found.append(Solid([Obstacle(name, triangles)], np.array(rows), gaps, placements, group))
        return found
