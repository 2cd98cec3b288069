"""How seeded random jobs end, with degenerate meshes, rigs and values among them. Needs Linux.

One worker runs job after job, and is started anew when it dies. Verdicts are added to a file as they come,
and seeds that are in it are not run again.
"""

import argparse
import faulthandler
import json
import math
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

_CLOCK_OVER_PROCESSOR = 10  # for a job that hangs without working
_ENDINGS = {0: "planned", 2: "bad_input", 3: "no_plan"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seeds", type=int, nargs="+", help="run just these, anew, and keep their files")
    parser.add_argument("--out", type=Path, default=Path("out/jobs"), help="for verdicts and faulty jobs")
    parser.add_argument("--seconds", type=int, default=120, help="of processor time for a job")
    parser.add_argument("--gigabytes", type=float, default=4, help="of memory for the worker")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.out = options.out.absolute()
    options.out.mkdir(parents=True, exist_ok=True)
    seeds = options.seeds or range(options.first, options.first + options.count)
    if options.worker:
        work(options, seeds)
        return 0
    for seed in options.seeds or ():
        _note(options, {"seed": seed, "waits": True})
    while _waiting(options, seeds):
        _watch_a_worker(options, seeds)
    figures = _figures([_verdicts(options)[seed] for seed in seeds])
    print(json.dumps({"benchmark": "jobs", **figures}))
    return bool(figures["faults"])


def _note(options: argparse.Namespace, verdict: dict[str, Any]) -> None:
    with (options.out / "verdicts.jsonl").open("a") as file:
        print(json.dumps(verdict), file=file)


def _verdicts(options: argparse.Namespace) -> dict[int, dict[str, Any]]:
    """Return the last line about each seed."""
    path = options.out / "verdicts.jsonl"
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {each["seed"]: each for each in lines}


def _waiting(options: argparse.Namespace, seeds: Any) -> list[int]:
    verdicts = _verdicts(options)
    return [seed for seed in seeds if "faults" not in verdicts.get(seed, ())]


def _watch_a_worker(options: argparse.Namespace, seeds: Any) -> None:
    launcher, log = Path(__file__).parents[1] / "tools/launch.py", options.out / "worker.log"
    with log.open("w") as errors:
        command = [sys.executable, "-P", launcher, __file__, *sys.argv[1:], "--worker"]
        with subprocess.Popen(command, stderr=errors) as worker:
            code = worker.wait()
    if not (waiting := _waiting(options, seeds)):
        return
    begun = _verdicts(options).get(waiting[0], {})
    if begun.get("worker") != worker.pid:
        sys.exit(f"The worker failed before seed {waiting[0]}:\n{log.read_text()[-3000:]}")
    is_late = -code in (signal.SIGXCPU, signal.SIGALRM)
    fault = "out of time" if is_late else f"the worker ended with code {code}"
    ending = {"code": code, "message": log.read_text()[-4000:], "seconds": options.seconds * is_late}
    _conclude(options, begun | ending | {"faults": [fault]})


def _conclude(options: argparse.Namespace, verdict: dict[str, Any]) -> None:
    _note(options, verdict)
    ending = "; ".join(verdict["faults"]).upper() or _ENDINGS[verdict["code"]]
    print(
        f"{verdict['seed']} {verdict['plot']} {verdict['odd']}: {ending}, {verdict['seconds']} s", flush=True
    )
    if not (verdict["faults"] or options.seeds):
        shutil.rmtree(options.out / str(verdict["seed"]))


def work(options: argparse.Namespace, seeds: Any) -> None:
    import bpy  # noqa: F401

    from motionwright.addon.batches.machine import peak_megabytes
    from motionwright.addon.files import quiet
    from motionwright.addon.launch import prepare
    from motionwright.planning_core.progress import finish
    from support.random_jobs import plot_of, write_job
    from support.verdicts import judge

    faulthandler.enable()
    for each in (signal.SIGXCPU, signal.SIGALRM):
        faulthandler.register(each, all_threads=False, chain=True)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, int(options.gigabytes * 2**30))
    for seed in _waiting(options, seeds):
        shutil.rmtree(folder := options.out / str(seed), ignore_errors=True)
        folder.mkdir()
        begun = {"seed": seed, "plot": plot_of(seed).__name__, "odd": [], "worker": os.getpid()}
        _note(options, begun)
        with quiet():
            table, begun["odd"] = write_job(seed, folder)
            _note(options, begun)
            # Compiling on first use is no part of a job's time.
            for task in table.get("task", [{"kind": "go"}]):
                finish(prepare(False, task["kind"]))
            _limit(resource.RLIMIT_CPU, math.ceil(time.process_time()) + options.seconds)
            signal.alarm(_CLOCK_OVER_PROCESSOR * options.seconds)
            verdict = judge(folder, table)
            signal.alarm(0)
            _limit(resource.RLIMIT_CPU, resource.getrlimit(resource.RLIMIT_CPU)[1])
        _conclude(options, begun | verdict | {"megabytes": peak_megabytes()})


def _limit(what: int, most: int) -> None:
    resource.setrlimit(what, (most, resource.getrlimit(what)[1]))


def _figures(verdicts: list[dict[str, Any]]) -> dict[str, Any]:
    def endings(some: Any) -> Counter[str]:
        return Counter("faulty" if each["faults"] else _ENDINGS[each["code"]] for each in some)

    seconds = [each["seconds"] for each in verdicts]
    return {
        "jobs": len(verdicts),
        "plain": endings(each for each in verdicts if not each["odd"]),
        "odd": endings(each for each in verdicts if each["odd"]),
        "median_s": statistics.median(seconds),
        "worst_s": max(seconds),
        "total_s": round(sum(seconds)),
        "peak_mb": max(each.get("megabytes", 0) for each in verdicts),
        "faults": {each["seed"]: each["faults"] for each in verdicts if each["faults"]},
    }


if __name__ == "__main__":
    sys.exit(main())
