"""Read the results of SciPy's graph searches."""

from ..arrays import Ints


def way_to(node: int, predecessors: Ints) -> list[int]:
    """Return the nodes from the search's source to this one. One that was not reached stands alone."""
    way = [int(node)]
    while predecessors[way[-1]] >= 0:
        way.append(int(predecessors[way[-1]]))
    return way[::-1]
