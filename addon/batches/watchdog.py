"""Run as a script beside a worker, to end it when the batch dies, even by SIGKILL or while the worker hangs.

The arguments are the worker's process id and those of `sweep_up`. Standard input is a pipe from the batch,
which the system closes. This imports nothing of the package.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def sweep_up(folder: Path, prefix: str) -> None:
    """Remove the half-written files of one run."""
    with suppress(OSError):
        for path in folder.glob(f"{prefix}*"):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def end_group(leader: int) -> None:
    """End a worker and what it has started, such as an exporter."""
    with suppress(OSError):
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(leader)]
            subprocess.run(
                command, capture_output=True, check=False, creationflags=subprocess.CREATE_NO_WINDOW
            )
        else:
            os.killpg(leader, signal.SIGKILL)


def main(worker: str, desk: str, folder: str, prefix: str) -> None:
    sys.stdin.buffer.read()
    end_group(int(worker))
    time.sleep(0.2)  # Windows cannot remove its files until it is gone
    sweep_up(Path(folder), prefix)
    shutil.rmtree(desk, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
