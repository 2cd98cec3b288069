"""Carry out one run in a process of its own, and see to it that nothing of it is left. Needs no Blender.

They talk through files in a temporary folder, the desk: `order` for the worker, and from it `stage`,
`started` once its kernels are ready, `outcome`, and `log` with all that it prints.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...planning_core import kernel_cache
from ...planning_core.errors import InputError
from ..job_file import Job, make_job
from ..repeatable import numpy_settings
from . import receipts
from .receipts import BAD_INPUT, CRASHED, TIMED_OUT, outcome
from .sweeps import Table
from .watchdog import end_group, sweep_up

POLL_SECONDS = 0.05
PREPARING = "Loading, and compiling on first use"
_LONGEST_START_SECONDS = 3600  # for loading Blender and compiling, or waiting for the one who does
_LOG_BYTES = 100_000
# The same on every machine and for any number of workers, so that results are too.
_SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8:backslashreplace"} | dict.fromkeys(
    ("MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class News(NamedTuple):
    """What a batch hears at one time."""

    ended: list[tuple[int, Table]]  # the numbers of runs, with their outcomes
    doing: str


def run_locally(orders: Iterable[tuple[int, Table]], workers: int) -> Generator[News, None, None]:
    """Carry out numbered orders, so many at a time. Closing this ends those that are under way."""
    waiting, running = deque(orders), dict[int, Generator[str, None, Table]]()
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                number, order = waiting.popleft()
                running[number] = attempt(order)
            ended, stages = [], []
            for number, steps in list(running.items()):
                try:
                    stages.append(next(steps))
                except StopIteration as end:
                    ended.append((number, end.value))
                    del running[number]
            yield News(ended, "; ".join(dict.fromkeys(stages[:3])))
            time.sleep(0 if ended else POLL_SECONDS)
    finally:
        for steps in running.values():
            steps.close()


def attempt(order: Table) -> Generator[str, None, Table]:
    """Yield the worker's stage, without waiting, until there is an outcome. Closing this ends the worker.

    An order has the job file's `path`, the `table` and `changes` of a Run, and a `timeout` in seconds.
    """
    try:
        if not os.path.exists(path := order["path"]):  # noqa: PTH110
            raise InputError(
                f'The worker cannot see "{path}". All machines need the files at the same paths.'
            )
        job = make_job(Path(path), order["table"])
        # From here on the run is not done, whatever files there are.
        job.report.unlink(missing_ok=True)
        _log_of(job).unlink(missing_ok=True)
        with ExitStack() as stack:
            desk = Path(stack.enter_context(tempfile.TemporaryDirectory(None, "motionwright-", None, True)))
            return (yield from _watch(job, order, desk))
    except InputError as error:
        return outcome(BAD_INPUT, str(error))
    except OSError as error:
        return outcome(BAD_INPUT, f'"{error.filename}" cannot be used: {error.strerror}.')


def _watch(job: Job, order: Table, desk: Path) -> Generator[str, None, Table]:
    with ExitStack() as stack:
        worker = _start(job, order, desk, stack)
        began, limit, has_started = time.monotonic(), _LONGEST_START_SECONDS, False
        while (code := worker.poll()) is None:
            if not has_started and (has_started := (desk / "started").exists()):
                began, limit = time.monotonic(), order["timeout"]
            if time.monotonic() - began > limit:
                break
            yield _read(desk / "stage") or "Starting"
    with suppress(OSError, ValueError):
        return dict(json.loads((desk / "outcome").read_bytes()))
    stage, log = _read(desk / "stage") or "Starting", _read(desk / "log")
    if code is None:
        status, reason = (
            TIMED_OUT,
            f'It was stopped after {limit:g} s, at "{stage}". Allow a longer time-out.',
        )
    else:
        status, reason = CRASHED, f'Its process ended at "{stage}": {_cause(code, log)}.'
    ending = outcome(status, reason, seconds=round(time.monotonic() - began, 3))
    with suppress(InputError, OSError):  # the summary has it all the same
        receipts.sign(job, receipts.bare_report(job, reason), ending)
        if status == CRASHED and log:
            _log_of(job).write_text(log, encoding="utf-8")
            ending["reason"] += f" See {_log_of(job).name}."
    return ending


def _start(job: Job, order: Table, desk: Path, stack: ExitStack) -> "subprocess.Popen[bytes]":
    litter = job.output.parent, receipts.scratch_prefix(job.output)
    sweep_up(*litter)
    stack.callback(sweep_up, *litter)
    own = {"package": __name__.rsplit(".", 3)[0], "sys_path": [each for each in map(str, sys.path) if each]}
    (desk / "order").write_text(json.dumps(order | own, default=str), encoding="utf-8")
    folders = {kernel_cache.ENVIRONMENT_VARIABLE: str(kernel_cache.root().absolute())}
    folders |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(desk))  # Blender's own litter goes with the desk
    log = stack.enter_context((desk / "log").open("wb"))

    def spawn(command: list[Any]) -> "subprocess.Popen[bytes]":
        # Out of reach of Ctrl-C, which would look like a crash. A session of its own would escape `nice`.
        process = subprocess.Popen(
            list(map(str, command)),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | _SETTINGS | numpy_settings() | folders,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    worker = spawn([*worker_command(), desk])
    spawn([sys.executable, "-I", "-S", Path(__file__).with_name("watchdog.py"), worker.pid, desk, *litter])
    stack.callback(end_group, worker.pid)  # before its watchdog goes
    with suppress(OSError):  # it has ended already
        worker.stdin.write(b"!")
    return worker


def worker_command() -> list[Any]:
    """Inside the Blender program there is no bpy for a plain Python to import."""
    script = Path(__file__).with_name("worker.py")
    if (bpy := sys.modules.get("bpy")) and bpy.app.binary_path:
        return [bpy.app.binary_path, "--background", "--disable-autoexec", "--python", script, "--"]
    return [sys.executable, "-P", script]


def _log_of(job: Job) -> Path:
    return job.output.with_suffix(".crash.log")


def _read(path: Path) -> str:
    """Return the end of a file that may not be there yet."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LOG_BYTES))
        return file.read().decode(errors="replace")
    return ""


def _cause(code: int, log: str) -> str:
    if code < 0:
        with suppress(ValueError):
            name = signal.Signals(-code).name
            return f"signal {name}" + ", perhaps for lack of memory" * (name == "SIGKILL")
    if code == 1 and "Traceback" in log:
        return log.strip().splitlines()[-1][:300].rstrip(".")
    return f"exit code {code:#x}" if code > 0xFFFF else f"exit code {code}"
