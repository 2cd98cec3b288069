"""The roadmap that groups share and write on. Lengths are an adult's metres."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from ...arrays import Floats, Ints, Mask
from ...errors import PlanningError
from ...geometry.lines import distances_along, interpolated
from ...geometry.rotations import norm
from ..floor import Floor, fitting, locate, walk_all
from ..hazards import safe_floor
from ..situation import Situation
from .survey import survey_roadmap

_BERTHS = (0.0, 0.15, 0.3, 0.5, 0.75, 1.1, 1.6)  # beyond a body's radius, at which edges are tried


class Roadmap:
    """V waypoints. The tables of edges are (V, D), and their rows are filled up with -1 or infinity.

    Attributes:
        nodes, places, clearances: Of the waypoints, on the Floor.
        owners: (K,) for each node of the Floor a near waypoint in sight, or -1.
        neighbours, lengths, berths: The edges, with the room that each leaves beside a body.
        parts: (V,) equal for waypoints between which there is a way.
        marks: What those who use it have left on it for each other, by their purpose.
    """

    def __init__(self, floor: Floor, radius: float) -> None:
        self.floor, self.radius = floor, radius
        self.nodes, pairs, self.owners = survey_roadmap(floor, radius, fitting(floor, radius))
        self.places, self.clearances = floor.places[self.nodes].astype(float), floor.clearances[self.nodes]
        starts, ends = np.vstack([pairs, pairs[:, ::-1]]).T
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
        columns = np.arange(len(starts)) - np.searchsorted(starts, starts)
        shape = len(self.nodes), columns.max(initial=0) + 1
        self.neighbours = np.full(shape, -1)
        self.lengths = np.full(shape, np.inf)
        self.berths = np.zeros(shape)
        self.neighbours[starts, columns] = ends
        self.lengths[starts, columns] = norm(self.places[starts] - self.places[ends]) + 1e-3
        for berth in _BERTHS:
            clear = self.sees(self.nodes[starts], self.places[starts], ends, radius + berth)
            self.berths[starts[clear], columns[clear]] = berth
        self._edges, self._firsts = self.neighbours >= 0, np.searchsorted(starts, np.arange(shape[0] + 1))
        self.parts = connected_components(self._graph(self.lengths), directed=False)[1]
        self.marks: dict[object, Any] = {}

    def _graph(self, costs: Floats) -> csr_matrix:
        edges, count = self._edges, len(self.nodes)
        indices = self.neighbours[edges].astype(np.int32), self._firsts.astype(np.int32)
        return csr_matrix((costs[edges], *indices), (count, count))

    def costs(self, berth: float) -> Floats:
        """Return the lengths of the edges as they feel to one who likes that much room."""
        return self.lengths * (1 + np.maximum(1 - self.berths / berth, 0.0) ** 2)

    def ways_to(self, goals: Ints, costs: Floats) -> tuple[Floats, Ints]:
        """Return from each waypoint the cost to the nearest of some, and the next on the way, or -1."""
        if not len(goals):
            return np.full(len(self.nodes), np.inf), np.full(len(self.nodes), -1)
        totals, onward, _ = dijkstra(
            self._graph(costs), indices=goals, return_predecessors=True, min_only=True
        )
        return totals, np.maximum(onward, -1)

    @staticmethod
    def route(onward: Ints, start: int) -> Ints:
        """Return the waypoints from one to the end of its way."""
        route = [start]
        while route[-1] >= 0:
            route.append(onward[route[-1]])
        return np.array(route[:-1], int)

    def trace(self, route: Ints, spacing: float) -> Ints:
        """Return nodes of the Floor along some waypoints, about that far apart."""
        places = self.places[route]
        stations = distances_along(places)
        samples = np.r_[np.arange(0, stations[-1], spacing), stations[-1]]
        points = interpolated(samples, stations, places)
        starts = route[np.searchsorted(stations, samples, "right") - 1]
        nodes = walk_all(self.floor, self.nodes[starts], self.places[starts], points)
        return nodes[nodes >= 0]

    def sees(self, nodes: Ints, positions: Floats, waypoints: Ints, radius: float) -> Mask:
        """Tell which bodies can go straight from (N, 3) positions on some nodes to their waypoints."""
        reached = walk_all(self.floor, nodes, positions, self.places[waypoints], radius)
        return reached == self.nodes[waypoints]

    def near(self, nodes: Ints) -> Ints:
        """Return the owners of some nodes, also of those that are a little too near to a wall, or -1."""
        owners = self.owners[nodes].astype(int)
        if (owners < 0).any():
            beside = locate(self.floor, self.floor.places[nodes[owners < 0]], self.radius, 3.0)
            owners[owners < 0] = np.where(beside >= 0, self.owners[beside], -1)
        return owners


def roadmap_for(situation: Situation, group: int, *others: int) -> Roadmap:
    """Return the roadmap that serves some groups. Those of like size and the same hazards share one."""
    radius = max(float(situation.agents.radii[situation.rows(each)].max()) for each in (group, *others))
    floor, shared = safe_floor(situation, group), situation.shared.setdefault("roadmaps", [])
    for roadmap in shared:
        if roadmap.floor is floor and math.isclose(roadmap.radius, radius, rel_tol=0.1):
            break
    else:
        if not fitting(floor, radius).any():
            own = situation.groups[group]
            raise PlanningError(
                f'"{own.name}" has no ground that is wide enough and clear of its hazards.',
                "start",
                point=own.start.centre() * situation.scenery.scale,
            )
        shared.append(roadmap := Roadmap(floor, radius))
    found: Roadmap = roadmap
    return found
