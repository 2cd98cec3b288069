"""Where compiled code is kept. Imports nothing heavy, so that the add-on can ask before it loads Numba."""

import functools
import hashlib
import os
import sys
from pathlib import Path

ENVIRONMENT_VARIABLE = "MOTIONWRIGHT_CACHE"

# Blender gives an extension a folder of its own, which it removes with the extension.
host_folder: Path | None = None


def root() -> Path:
    """Return the folder that holds the caches of all versions."""
    if chosen := os.environ.get(ENVIRONMENT_VARIABLE):
        return Path(chosen)
    if host_folder:
        return host_folder
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or default) / "motionwright"


@functools.cache
def _fingerprint() -> str:
    # Numba does not notice a changed callee in another file, and its cache files name their module.
    digest = hashlib.sha256(f"{__name__} {sys.version_info[:2]}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"compiled import" in source or path.name == "compiled.py":
            digest.update(source)
    return digest.hexdigest()[:16]


def folder() -> Path:
    """Return the cache folder for exactly these sources under this package name."""
    return root() / _fingerprint()
