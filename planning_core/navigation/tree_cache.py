"""Keep trees in memory and on disk. A cache that is damaged or cannot be written only costs time."""

import contextlib
import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from .. import kernel_cache
from ..progress import Steps
from .lookup import NODE, ROOT, Tree
from .tables import Tables
from .tree import MEGABYTE, grow_tree, tree_of

FORMAT = 1  # rises with any change to how trees are grown or laid out
_MOST_IN_MEMORY, _MOST_ON_DISK = 100 * MEGABYTE, 200 * MEGABYTE  # besides the newest
_recent: dict[str, Tree] = {}


def cached_tree(tables: Tables, megabytes: int) -> Steps[Tree]:
    key = f"{tables.machine.digest}-{megabytes}mb-v{FORMAT}"
    path = kernel_cache.root() / "trees" / f"{key}.tree"
    tree = _recent.pop(key, None) or _load(path, key)
    if tree is None:
        tree = yield from grow_tree(tables, megabytes)
        with contextlib.suppress(OSError):
            _save(path, key, tree)
            _prune(path)
    while sum(each.nbytes for each in _recent.values()) > _MOST_IN_MEMORY:
        del _recent[next(iter(_recent))]
    _recent[key] = tree
    return tree


def _load(path: Path, key: str) -> Tree | None:
    """The archive's checksums catch damage, which kernels would not survive."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.read("key") != key.encode():
                return None
            roots, nodes, goals = (
                np.frombuffer(archive.read(name), dtype).copy()
                for name, dtype in (("roots", ROOT), ("nodes", NODE), ("goals", np.int32))
            )
        tree = tree_of(roots, nodes, goals)
    except Exception:  # noqa: BLE001  A damaged archive raises errors of many kinds.
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return tree


def _save(path: Path, key: str, tree: Tree) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("key", key)
            for part in ("roots", "nodes", "goals"):
                archive.writestr(part, getattr(tree, part).tobytes())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _prune(newest: Path) -> None:
    """Remove the trees that were used longest ago, and what a crash has left."""
    others = [
        path for path in newest.parent.iterdir() if path != newest and path.suffix in (newest.suffix, ".part")
    ]
    total = 0
    for path in sorted(others, key=lambda path: -path.stat().st_mtime):
        total += path.stat().st_size
        if total > _MOST_ON_DISK:
            path.unlink(missing_ok=True)
