"""Run `-m MODULE ARGS` or `SCRIPT ARGS` as Python would, but leave before the interpreter's teardown.

There bpy can hang, or print after the program's last line.
"""

import atexit
import os
import runpy
import sys
from pathlib import Path


def main() -> None:
    status = 1
    atexit.register(lambda: os._exit(status))  # registered first, so it runs after every other handler
    try:
        if sys.argv[1] == "-m":
            del sys.argv[:2]
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            del sys.argv[0]
            sys.path.insert(0, str(Path(sys.argv[0]).parent))
            runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            status = request.code or 0
        raise


if __name__ == "__main__":
    main()
