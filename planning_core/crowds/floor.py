"""All ground that can be stood on, on any number of storeys. Lengths are an adult's metres.

A node is one floor in one square cell. An agent gets from node to node only along links, so whatever pushes
it, it cannot pass a wall or fall off an edge.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined, kernel

EAST, WEST, NORTH, SOUTH = range(4)  # +X, -X, +Y, -Y
FAR = 6.0  # walls that are farther away are not known
SQUEEZE = 0.1  # cells. A body fits wherever a node's centre lacks no more than this of its radius.


class Floor(NamedTuple):
    """K nodes. Arrays only, so that kernels can take it whole."""

    grid: Floats  # (3,) X and Y of the lowest corner of cell (0, 0), and the side of a cell
    firsts: Ints  # (X, Y + 1) int32. The nodes of a cell are from its entry up to the next along Y.
    places: Floats  # (K, 3) float32, the cell's centre on that floor
    links: Ints  # (K, 4) int32, the node to the EAST, WEST, NORTH and SOUTH, or -1
    walls: Floats  # (K, 2) float32, the nearest point of a wall or an edge
    clearances: Floats  # (K,) float32, the distance to that, at most FAR


def fitting(floor: Floor, radius: float) -> Ints:
    """Tell on which nodes a body of some radius can be."""
    return floor.clearances >= radius - SQUEEZE * floor.grid[2]


@inlined
def walk(floor: Floor, node: int, x: float, y: float, to_x: float, to_y: float, least: float) -> int:
    """Follow a straight line from a point of a node, and return the node at its end.

    Returns -1 if the line leaves the ground, or enters a node with less than the `least` clearance.
    """
    cell, grid_x, grid_y = floor.grid[2], floor.grid[0], floor.grid[1]
    column, line = int((floor.places[node, 0] - grid_x) / cell), int((floor.places[node, 1] - grid_y) / cell)
    last_column, last_line = math.floor((to_x - grid_x) / cell), math.floor((to_y - grid_y) / cell)
    east, north = last_column > column, last_line > line
    while column != last_column or line != last_line:
        across = column != last_column
        if across and line != last_line:
            to_side, to_end = grid_x + (column + east) * cell - x, grid_y + (line + north) * cell - y
            across = abs(to_side * (to_y - y)) < abs(to_end * (to_x - x))
        if across:
            way, column = (EAST, column + 1) if east else (WEST, column - 1)
        else:
            way, line = (NORTH, line + 1) if north else (SOUTH, line - 1)
        node = int(floor.links[node, way])
        if node < 0 or floor.clearances[node] < least:
            return -1
    return node


@inlined
def room(floor: Floor, node: int, x: float, y: float) -> tuple[float, float, float]:
    """Return the distance from a point of a node to the nearest wall or edge, and the way away from that."""
    if floor.clearances[node] >= FAR:
        return FAR, 0.0, 0.0
    away_x, away_y = x - floor.walls[node, 0], y - floor.walls[node, 1]
    for way in range(4):
        other = floor.links[node, way]
        if other >= 0 and floor.clearances[other] < FAR:
            dx, dy = x - floor.walls[other, 0], y - floor.walls[other, 1]
            if dx * dx + dy * dy < away_x * away_x + away_y * away_y:
                away_x, away_y = dx, dy
    distance = math.sqrt(away_x * away_x + away_y * away_y) + 1e-9
    return distance, away_x / distance, away_y / distance


@inlined
def rise_to(floor: Floor, x: float, y: float, z: float, most: float) -> float:
    """Return by how much the floor at a point differs from a height, or 0 if none is that near to it."""
    column, line = int((x - floor.grid[0]) / floor.grid[2]), int((y - floor.grid[1]) / floor.grid[2])
    if 0 <= column < floor.firsts.shape[0] and 0 <= line < floor.firsts.shape[1] - 1:
        for node in range(floor.firsts[column, line], floor.firsts[column, line + 1]):
            if abs(floor.places[node, 2] - z) < most:
                return abs(floor.places[node, 2] - z)
    return 0.0


@kernel
def _locate(floor: Floor, points: Floats, least: float, reach: float, nodes: Ints) -> None:
    cell, width, depth = floor.grid[2], floor.firsts.shape[0], floor.firsts.shape[1] - 1
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        column, line = math.floor((x - floor.grid[0]) / cell), math.floor((y - floor.grid[1]) / cell)
        best, nodes[row] = math.inf, -1
        for ring in range(int(reach / cell) + 1):
            if (ring - 1) * cell > best:
                break
            for i in range(max(column - ring, 0), min(column + ring + 1, width)):
                for j in range(line - ring, line + ring + 1, 1 if abs(i - column) == ring else 2 * ring):
                    if not 0 <= j < depth:
                        continue
                    for node in range(floor.firsts[i, j], floor.firsts[i, j + 1]):
                        # A marker usually floats above its floor, and is seldom sunk into it.
                        above = z - floor.places[node, 2]
                        miss = math.hypot(floor.places[node, 0] - x, floor.places[node, 1] - y)
                        miss += 0.3 * above if above > 0 else max(-0.3 * above, -4 * above - 1.2)
                        if miss < best and floor.clearances[node] >= least:
                            best, nodes[row] = miss, node


def locate(floor: Floor, points: Floats, radius: float = 0.0, reach: float = 0.0) -> Ints:
    """Return for (N, 3) points the node at or below each, or else the nearest within reach, or -1.

    Only nodes count on which a body of that radius fits.
    """
    points = np.array(points, float).reshape(-1, 3)
    nodes = np.empty(len(points), np.int32)
    _locate(floor, points, float(radius - SQUEEZE * floor.grid[2]), float(reach), nodes)
    return nodes


@kernel
def _walk_all(floor: Floor, nodes: Ints, starts: Floats, ends: Floats, least: float, found: Ints) -> None:
    for row in range(len(nodes)):
        x, y = starts[row, 0], starts[row, 1]
        found[row] = walk(floor, int(nodes[row]), x, y, ends[row, 0], ends[row, 1], least)


def walk_all(floor: Floor, nodes: Ints, starts: Floats, ends: Floats, radius: float = 0.0) -> Ints:
    """Do `walk` for (N,) nodes and (N, 2 or 3) points, for a body of some radius."""
    found = np.empty(len(nodes), np.int32)
    starts, ends = (np.array(each, float, order="C") for each in (starts, ends))
    _walk_all(floor, np.array(nodes, np.int32), starts, ends, float(radius - SQUEEZE * floor.grid[2]), found)
    return found
