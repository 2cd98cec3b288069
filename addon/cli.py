"""The `motionwright` command."""

import argparse
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..planning_core.errors import InputError, PlanningError
from ..planning_core.progress import Progress, Result, Steps, finish
from .batches import summary
from .batches.api import USUAL_TIMEOUT, run_batch
from .job_file import read_job
from .repeatable import numpy_settings

OK, BAD_INPUT, NO_PLAN, INTERRUPTED = 0, 2, 3, 130


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every name
    os.environ.update(numpy_settings())
    code = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)  # bpy can hang while the interpreter shuts down


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    options = _parser().parse_args(arguments)
    try:
        if options.command == "batch":
            return _run_batch(**{key: value for key, value in vars(options).items() if key != "command"})
        if options.command == "run":
            _run_job(options.job)
        else:
            _run_demos(options.name, options.out)
    except (InputError, PlanningError) as error:
        print(f"motionwright: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else NO_PLAN
    except KeyboardInterrupt:
        return INTERRUPTED
    return OK


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="motionwright",
        description="Plan character motion around a Blender scene and bake it to keyframes.",
        epilog="Exit codes: 0 all planned, 2 bad input, 3 a task has no plan.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser(
        "demo", help="build a scene, plan, and save NAME.blend and a film strip NAME.png"
    )
    demo.add_argument("name", nargs="?", default="reach", metavar="NAME", help="default: reach")
    demo.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    job = commands.add_parser("run", help="run a job file, and write its output and a report")
    job.add_argument("job", type=Path, metavar="JOB", help="a TOML or JSON file")
    batch = commands.add_parser(
        "batch",
        help="run many jobs, or a job's sweep, each in a process of its own",
        description="Run many jobs, or a job's sweep. Those that are done and unchanged are not run again.",
        epilog="Exit codes: 0 all planned, 2 some input is bad, 3 a job had no plan, crashed or timed out.",
    )
    add = batch.add_argument
    add("jobs", nargs="+", metavar="JOB", help='a job file, a folder of them, or a pattern like "*/*.toml"')
    add("--seeds", help="run each job with so many seeds (20), or with these (3-7,12)")
    add("--workers", type=int, metavar="N", help="jobs at a time; default: one for each core")
    add(
        "--timeout",
        type=float,
        default=USUAL_TIMEOUT,
        metavar="SECONDS",
        help="for each job; default: %(default)g",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--summary", metavar="FILE", help="default: summary.json beside the first output")
    add("--again", action="store_true", help="also run the jobs that are done")
    add("--quiet", action="store_true", help="print no progress")
    return parser


def _with_bar(steps: Steps[Result]) -> Result:
    """Show a progress bar while steps run, if a terminal is watching."""
    if not importlib.util.find_spec("tqdm"):  # the Blender program has none
        return finish(steps)
    from tqdm import tqdm

    with tqdm(total=100, bar_format="{desc:<38} {bar} {elapsed}", leave=False, disable=None) as bar:

        def watch(progress: Progress) -> None:
            if (
                bar.n != (percent := round(100 * progress.fraction))
                or getattr(bar, "desc", "") != progress.stage
            ):
                bar.n = percent
                bar.set_description_str(progress.stage)

        return finish(steps, watch)


def _run_job(path: Path) -> None:
    job = read_job(path)  # a slip in it is reported before Blender has loaded

    import bpy

    from . import jobs

    try:
        report = _with_bar(jobs.run(path))
    finally:
        if bpy.app.autoexec_fail:
            skipped = bpy.app.autoexec_fail_message
            print(f"motionwright: The scene's own Python was not run: {skipped}.", file=sys.stderr)
    for number, task in enumerate(report["tasks"], 1):
        if not task["frames"]:
            print(f"{number}. {task['kind']}: muted")
            continue
        first, last = task["frames"]
        print(f"{number}. {task['kind']}: frames {first}-{last}, planned in {task['seconds']:.2f} s")
    print(f"Wrote {', '.join([str(job.output), *report.get('exports', [])])} and {job.report.name}")


def _run_batch(**options: Any) -> int:
    result = run_batch(**options)
    print(summary.in_words(result))
    if result["counts"]["bad_input"]:
        return BAD_INPUT
    return OK if result["counts"]["ok"] == len(result["jobs"]) else NO_PLAN


def _run_demos(name: str, folder: Path) -> None:
    from . import demos

    for path in _with_bar(demos.run(name, folder)):
        print(f"Wrote {path}")
