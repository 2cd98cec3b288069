"""Run as a script by Python or Blender, with a folder that holds an order as the last argument."""

import faulthandler
import importlib
import importlib.util
import json
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType


def main(desk: Path) -> None:
    faulthandler.enable()
    if not os.read(0, 1):  # the batch died before there was a watchdog
        return
    order = json.loads((desk / "order").read_bytes())
    sys.path += [each for each in order["sys_path"] if each not in sys.path]
    import bpy  # noqa: F401 (an extension's parent packages come with it)

    _load(order["package"])
    importlib.import_module(".addon.batches.working", order["package"]).work(order, desk)


def _load(package: str) -> None:
    """Import this very copy, under the name that it has in the batch, which cached kernels go by."""
    if package not in sys.modules:
        parts = package.split(".")
        for parent in (".".join(parts[:depth]) for depth in range(1, len(parts))):
            sys.modules.setdefault(parent, ModuleType(parent))
        spec = importlib.util.spec_from_file_location(package, Path(__file__).parents[2] / "__init__.py")
        sys.modules[package] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[package])


if __name__ == "__main__":
    code = 0
    try:
        main(Path(sys.argv[-1]))
    except BaseException:  # noqa: BLE001 (it goes to the log)
        traceback.print_exc()
        code = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)  # bpy can hang while the interpreter shuts down
