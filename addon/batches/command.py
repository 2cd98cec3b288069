"""The command line inside the Blender program: `blender --command motionwright run JOB`."""

import sys
from typing import Any

import bpy

_handles: list[Any] = []


def _execute(arguments: list[str]) -> int:
    from ..cli import run

    try:
        return run(arguments)
    except SystemExit as request:  # after --help, or a slip in the arguments
        return int(request.code or 0)
    finally:
        sys.stdout.flush()


def register() -> None:
    utils: Any = bpy.utils  # its stub returns nothing
    _handles.append(utils.register_cli_command("motionwright", _execute))


def unregister() -> None:
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())
