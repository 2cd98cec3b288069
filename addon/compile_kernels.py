"""Run as a script, with a package, its module that warms up, and a marker file to write afterwards."""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def main(package: str, warming: str, marker: str) -> None:
    # Cached kernels name their module, so the package must have the name here that it has in Blender.
    parts = package.split(".")
    for depth in range(1, len(parts) + 1):
        module = sys.modules[".".join(parts[:depth])] = ModuleType(".".join(parts[:depth]))
        module.__path__ = [str(Path(__file__).parents[1])] if depth == len(parts) else []
    for _ in importlib.import_module(f".{warming}", package).warm_up():
        pass
    Path(marker).parent.mkdir(parents=True, exist_ok=True)
    Path(marker).touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
