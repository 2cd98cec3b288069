"""Carry out runs on Dask distributed. Each worker thread starts a process, just as a local batch does."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from ...planning_core.errors import InputError
from .processes import POLL_SECONDS, News, attempt
from .receipts import CRASHED, outcome
from .sweeps import Table

_CONNECT_SECONDS = 10
_MOST_SUBMITTED = 2000  # at a time, so that the scheduler's memory does not grow with the batch


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client. Raises InputError if Dask is not installed, or no scheduler answers."""
    if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"The scheduler must be an address such as tcp://HOST:8786, not {address!r}.")
    try:
        import distributed
    except ImportError:
        raise InputError(
            'A scheduler needs Dask distributed. Install it with: pip install "motionwright[dask]"'
        ) from None
    try:
        client = distributed.Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{address}": {str(error).rstrip(".")}. '
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    try:
        yield client
    finally:
        log = logging.getLogger("distributed.client")  # it has tracebacks for a scheduler that has gone
        was_disabled, log.disabled = log.disabled, True
        client.close()
        log.disabled = was_disabled


def run_on(client: Any, orders: Iterable[tuple[int, Table]]) -> Generator[News, None, None]:
    """Carry out numbered orders. The scheduler gives those of a lost worker to another."""
    waiting, futures, batch = deque(orders), dict[int, Any](), uuid.uuid4().hex
    while waiting or futures:
        if client.status != "running" or any(each.status == "cancelled" for each in futures.values()):
            raise InputError(
                "The scheduler has gone, or has cancelled the batch. Run the batch again to resume it."
            )
        while waiting and len(futures) < _MOST_SUBMITTED:
            number, order = waiting.popleft()
            key = f"motionwright-{batch}-{number}"
            futures[number] = client.submit(_carry_out, order, key=key, priority=-number)
        ended = []
        for number in [number for number, each in futures.items() if each.status in ("finished", "error")]:
            try:
                ended.append((number, futures[number].result(timeout=1)))
            except TimeoutError:  # it was lost with its worker, and is being done again
                continue
            except Exception as error:  # noqa: BLE001 (whatever a worker raised costs only this run)
                if futures[number].status != "error":
                    continue
                ended.append((number, outcome(CRASHED, f"Dask gave up: {type(error).__name__}: {error}")))
            del futures[number]
        yield News(ended, "Waiting for the scheduler's workers")
        time.sleep(POLL_SECONDS)


def _carry_out(order: Table) -> Table:
    from distributed import Reschedule, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(attempt(order)) as steps:
        # Dask cannot stop a thread: it only marks the task of a batch that has gone, or a closing worker.
        while task.state != "cancelled" and worker.status.name not in ("closing", "closed"):
            try:
                next(steps)
            except StopIteration as end:
                return dict(end.value)
            time.sleep(POLL_SECONDS)
    raise Reschedule
