"""Import the planners a piece at a time, since all at once they would hold up a window for over a second."""

import gc
import importlib
import sys
from collections.abc import Iterable
from contextlib import closing

from ..planning_core.progress import Progress, Steps

# Every planner needs these. Each comes after those that it would import itself.
LIBRARIES = (
    "scipy.sparse",
    "importlib.metadata",
    "llvmlite.binding",
    "numba",
    "scipy.linalg",
    "scipy.special",
    "scipy.spatial",
    "scipy.optimize",
    "scipy.interpolate",
    "scipy.ndimage",
)


def load(modules: Iterable[str]) -> Steps[None]:
    """Import modules, one a step."""

    def one_by_one() -> Steps[None]:
        for module in modules:
            if module not in sys.modules:
                yield Progress("Loading", 0.0)
                importlib.import_module(module)

    return uncollected(one_by_one())


def uncollected(steps: Steps[None]) -> Steps[None]:
    """Pause the garbage collector within each step. Loading sets it off often, with nothing to free."""
    with closing(steps):
        while True:
            was_enabled = gc.isenabled()
            gc.disable()
            try:
                progress = next(steps, None)
            finally:
                if was_enabled:
                    gc.enable()
            if progress is None:
                return
            yield progress
