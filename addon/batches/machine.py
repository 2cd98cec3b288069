"""What a batch asks of the operating system: cores, memory and locks."""

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from ...planning_core import kernel_cache

_BYTES_FOR_A_JOB = 1.5e9


def usual_workers() -> int:
    """One for each core, as far as the memory goes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if sys.platform == "win32":
        return min(cores, 8)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(cores, int(memory / _BYTES_FOR_A_JOB)))


def peak_megabytes() -> float | None:
    """Return the most memory that this process has held, where the system tells."""
    if sys.platform == "win32":
        return None
    with suppress(OSError, IndexError):  # on Linux, getrusage starts from the parent's figure
        return round(int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) / 1024, 1)
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 1024), 1)


@contextmanager
def locked(name: str, wait: bool) -> Iterator[bool]:
    """Yield whether no other process holds the name. A lock ends with its process, however that ends."""
    path = kernel_cache.root() / "locks" / hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    with ExitStack() as stack:
        is_ours = True  # where there can be no locks, work goes on without
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("ab"))
            while not (is_ours := _take(file)) and wait:
                time.sleep(0.1)
        yield is_ours


def _take(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            return False
        raise
    return True
