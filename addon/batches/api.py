"""The script function for batches."""

import functools
import math
import os
import sys
import time
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ...planning_core.errors import InputError
from . import cluster, machine, receipts
from .processes import PREPARING, News, run_locally
from .receipts import BAD_INPUT, PENDING, outcome
from .runs import Run, identity, list_runs, scene_files
from .summary import choose_path, entry, line, summarise
from .sweeps import Table, read_seeds
from .watchdog import sweep_up

USUAL_TIMEOUT = 1800.0
_QUIET_SECONDS, _SAVING_SECONDS = 15, 5

Pattern = str | os.PathLike[str]


def run_batch(
    jobs: Pattern | Iterable[Pattern],
    *,
    seeds: int | str | Iterable[int] | None = None,
    workers: int | None = None,
    timeout: float = USUAL_TIMEOUT,
    scheduler: str | None = None,
    summary: Pattern | None = None,
    again: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Run job files, each in a process of its own, and return the summary. The open scene is left alone.

    Args:
        jobs: Job files, folders of them, or patterns such as "jobs/**/*.toml".
        seeds: Run each job with so many seeds, or with these, whatever its sweep says.
        workers: How many run at a time. Without it, one for each core.
        timeout: Seconds for each job, not counting the loading of Blender and compiling.
        scheduler: The address of a Dask scheduler, whose workers then run the jobs.
        summary: The file to write. Without it, summary.json beside the first output.
        again: Also run those that are done.
        quiet: Print no progress.

    Raises:
        InputError: The batch as a whole is at fault. A job that fails is only listed in the summary.
    """
    began = time.monotonic()
    patterns = list(jobs) if isinstance(jobs, Iterable) and not isinstance(jobs, str) else [jobs]
    _check([*patterns, summary or ""], workers, timeout, scheduler)
    if seeds is not None:
        seeds = list(seeds) if isinstance(seeds, Iterable) and not isinstance(seeds, str | range) else seeds
        read_seeds(seeds)
    runs = list_runs(patterns, seeds)
    if len(runs) == 1 and runs[0].fault and not summary:
        raise InputError(runs[0].fault)
    path = choose_path(runs, Path(summary) if summary else None)
    if "bpy" in sys.modules:
        from ..launch import choose_cache_folder

        choose_cache_folder()
    with ExitStack() as stack:
        if not stack.enter_context(machine.locked(identity(path), wait=False)):
            raise InputError(f'Another batch is writing "{path}". Wait for it, or name another --summary.')
        client = None if scheduler is None else stack.enter_context(cluster.connected(scheduler))
        entries, orders = _take_stock(runs, path.parent, timeout, again)
        sweep_up(path.parent, prefix := receipts.scratch_prefix(path))

        def save() -> Table:
            receipts.write_json(path, content := summarise(entries, path, time.monotonic() - began), prefix)
            return content

        save()
        news = (
            cluster.run_on(client, orders)
            if client
            else run_locally(orders, workers or machine.usual_workers())
        )
        try:
            with closing(news):
                for _ in _follow(news, runs, entries, path.parent, quiet):
                    save()
        finally:
            content = save()
    return content


def _check(paths: list[Any], workers: Any, timeout: Any, scheduler: Any) -> None:
    for each in paths:
        if not isinstance(each, str | os.PathLike) or "\0" in str(each):
            raise InputError(f"Jobs and the summary must be paths, not {each!r:.60}.")
    if workers is not None and (type(workers) is not int or not 1 <= workers <= 1024):
        raise InputError(f"workers must be a whole number from 1 to 1024, not {workers!r}.")
    if workers is not None and scheduler is not None:
        raise InputError(
            "With a scheduler, its workers' threads say how many run at a time. Leave workers out."
        )
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= math.inf:
        raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")


def _take_stock(
    runs: list[Run], folder: Path, timeout: float, again: bool
) -> tuple[list[Table], list[tuple[int, Table]]]:
    """Return the summary's entries so far, and numbered orders for the runs that are not done."""
    entries, orders, digest = [], [], functools.cache(receipts.digest)
    for number, run in enumerate(runs):
        if not run.job:
            entries.append(entry(run, outcome(BAD_INPUT, run.fault), folder))
            continue
        mark, scenes = receipts.fingerprint(run.table, run.changes), scene_files(run.job, run.changes)
        earlier = None if again else receipts.earlier_outcome(run.job, mark, scenes, digest)
        entries.append(entry(run, earlier or outcome(PENDING), folder, resumed=bool(earlier)))
        if not earlier:
            order = {"path": str(run.path), "table": run.table, "changes": run.changes}
            orders.append((number, order | {"mark": mark, "timeout": timeout}))
    return entries, orders


def _follow(
    news: Iterable[News], runs: list[Run], entries: list[Table], folder: Path, quiet: bool
) -> Generator[None, None, None]:
    """Enter outcomes, and print progress in whole lines, which suit a log too. Yield when a save is due."""
    total, first = len(entries), sum(each["status"] != PENDING for each in entries)
    done, began = first, time.monotonic()
    spoken, saved, done_when_saved = began, began, done

    def say(text: str) -> None:
        nonlocal spoken
        spoken = time.monotonic()
        if not quiet:
            print(f"[{done:>{len(str(total))}}/{total}] {text}", file=sys.stderr, flush=True)

    say(f"{total - done} to run")
    for ended, doing in news:
        if doing == PREPARING and done == first:  # that says nothing of the time left
            began = time.monotonic()
        for number, ending in ended:
            entries[number], done = entry(runs[number], ending, folder), done + 1
            minutes = (time.monotonic() - began) / (done - first) * (total - done) / 60
            say(line(entries[number]) + f" (about {minutes:.0f} min left)" * (minutes >= 1))
        if time.monotonic() - spoken > _QUIET_SECONDS:
            say(doing)
        # The larger the summary, the more rarely it is written.
        if done > done_when_saved and time.monotonic() - saved > max(_SAVING_SECONDS, total / 1000):
            saved, done_when_saved = time.monotonic(), done
            yield
