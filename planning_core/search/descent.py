"""Descend a potential, and get out of its local minima by random walks and backtracking (Kalisiak)."""

from collections.abc import Callable, Sequence

import numpy as np

from ..progress import Progress, Steps
from .a_star import Node, Outcome

_WALKS_PER_MINIMUM, _LONGEST_WALK = 5, 4


def descend(
    start: Node,
    neighbours: Callable[[Node], Sequence[Node]],
    potential: Callable[[Node], float],
    is_goal: Callable[[Node], bool],
    rng: np.random.Generator,
    budget: int,
    progress: Progress,
) -> Steps[Outcome[Node]]:
    """Take at most `budget` random walks. The path has no loops, but may have detours."""

    def slide(path: list[Node]) -> list[Node]:
        while not is_goal(path[-1]):
            best = min(neighbours(path[-1]), key=potential, default=path[-1])
            if potential(best) >= potential(path[-1]):
                break
            path = _extended(path, best)
        return path

    path = lowest = slide([start])
    failures = 0
    for _ in range(budget):
        if is_goal(path[-1]):
            return Outcome(path, True)
        yield progress
        too_deep = failures >= _WALKS_PER_MINIMUM
        trial = path[: max(len(path) - int(rng.geometric(0.25)), 1)] if too_deep else path
        for _ in range(rng.integers(1, _LONGEST_WALK + 1)):
            if options := neighbours(trial[-1]):
                trial = _extended(trial, options[int(rng.integers(len(options)))])
        trial = slide(trial)
        if too_deep or is_goal(trial[-1]) or potential(trial[-1]) < potential(path[-1]):
            path, failures = trial, 0
        else:
            failures += 1
        lowest = min(lowest, path, key=lambda each: potential(each[-1]))
    return Outcome(path, True) if is_goal(path[-1]) else Outcome(lowest, False)


def _extended(path: list[Node], node: Node) -> list[Node]:
    return path[: path.index(node) + 1] if node in path else [*path, node]
