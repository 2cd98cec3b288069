"""Shares the tests out between the two processes of `tools/run test`."""

import gc
import hashlib
import os
from itertools import chain, pairwise
from pathlib import Path

import pytest

from motionwright.addon.repeatable import numpy_settings

os.environ.update(numpy_settings())

_SHARED = {"once": 4, "alternate": 2}  # by marker: one test in so many goes to the small share

gc.set_threshold(50_000)  # Numba leaves a large heap, and walking it took 4% of the time


def pytest_addoption(parser):
    parser.addoption(
        "--share", choices=("small", "large"), help=f"run this share of the tests marked {[*_SHARED]}"
    )
    parser.addoption("--claims", type=Path, help="an empty folder, in which both shares note what they run")


def pytest_configure(config):
    if config.getoption("--claims") and hasattr(os, "sched_setaffinity"):
        # Blender counts the cores as it loads. Its idle workers would spin on the other share's.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {sorted(cores)[-(config.getoption("--share") == "large")]})
        try:
            import bpy  # noqa: F401
        finally:
            os.sched_setaffinity(0, cores)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not (share := config.getoption("--share")):
        return
    others = {
        item
        for marker, one_in in _SHARED.items()
        for number, item in enumerate((each for each in items if _marker(each) == marker), 1)
        if (number % one_in == 0) != (share == "small")
    }
    unwanted = {"slow", "newest"} if share == "small" else {"slow"}
    kept = [item for item in items if item not in others and _marker(item) not in unwanted]
    if share == "large":
        core = Path(__file__).with_name("core")
        kept = [item for item in kept if not item.path.is_relative_to(core) or _marker(item) == "newest"]
    if config.getoption("--claims"):
        # Either can run those marked `once`, so they come last, and the first to finish helps the other.
        late = {item.path for item in items if _marker(item) == "once"}
        kept.sort(key=lambda item: item.path in late)
        kept += [item for item in reversed(items) if item in others and _marker(item) == "once"]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


def _marker(item):
    return next((name for name in ("slow", "newest", *_SHARED) if item.get_closest_marker(name)), None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    """Run only those of the tests marked `once` that the other share has not taken."""
    if not (claims := session.config.getoption("--claims")) or session.testsfailed:
        return None
    if session.config.getoption("--collect-only"):
        return None

    def claim(item):
        try:
            (claims / hashlib.sha256(item.nodeid.encode()).hexdigest()).mkdir()
        except FileExistsError:
            return False
        return True

    mine = (item for item in session.items if _marker(item) != "once" or claim(item))
    for item, following in pairwise(chain(mine, [None])):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        if reason := session.shouldfail or session.shouldstop:
            raise session.Failed(reason)
    return True
