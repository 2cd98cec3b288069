"""A batch over random furnished rooms: how many verify, whether a rerun is identical, and its memory."""

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from furnished_rooms import save_room

JOB = """\
# {description}
scene = "{name}.blend"
output = "../out/{name}.blend"
exports = ["npz"]
shot = true
task = [
    {{ kind = "go", goal = "Source" }},
    {{ kind = "pick", object = "Thing" }},
    {{ kind = "go", goal = "Destination" }},
    {{ kind = "place", object = "Thing", goal = "Goal" }},
]
"""
# The motion standard: metres of skin in an obstacle, cm/s of slip, and metres from the goal.
DEEPEST, MOST_SLIP, FARTHEST = 0.005, 2.0, 0.005


def make_job(folder, seed):
    """A room that is there already is kept, so that the batch can resume."""
    job = folder / "rooms" / f"room-{seed:04}.toml"
    if not job.exists():
        description, goal = save_room(seed, job.with_suffix(".blend"))
        np.save(job.with_suffix(".npy"), goal)
        job.write_text(JOB.format(description=description, name=job.stem), encoding="utf-8")
    return job


def run(jobs, summary, *flags):
    command = [sys.executable, "-P", "-m", "motionwright", "batch", *jobs, "--summary", summary, *flags]
    if (code := subprocess.run(command, check=False).returncode) not in (0, 3):
        sys.exit(code)
    return json.loads(summary.read_bytes())


def fault_of(entry, folder):
    """Say why a job does not count as verified, or nothing."""
    if entry["status"] != "ok":
        return f"{entry['status']}: {entry['reason']}"
    with np.load(folder / "out" / f"{entry['name']}.npz") as arrays:
        end = arrays["prop_positions"][-1, list(arrays["props"]).index("Thing")]
    miss = np.linalg.norm(end - np.load(folder / "rooms" / f"{entry['name']}.npy"))
    if entry["clearance"] is None or entry["clearance"] < -DEEPEST:
        return f"planned, with a clearance of {entry['clearance']} m"
    if entry["foot_slip"] is None or entry["foot_slip"] > MOST_SLIP:
        return f"planned, with a foot slip of {entry['foot_slip']} cm/s"
    return f"planned, but the thing ends {miss:.3f} m from its goal" if miss > FARTHEST else ""


def content_of(entry, folder):
    """Return what must be the same on a rerun: every bit of every array, or the reason for a failure."""
    if entry["status"] != "ok":
        return entry["reason"]
    with np.load(folder / "out" / f"{entry['name']}.npz") as arrays:
        return {key: (arrays[key].shape, hashlib.sha256(arrays[key].tobytes()).digest()) for key in arrays}


def measure(folder, options):
    jobs = [make_job(folder, seed) for seed in range(options.first, options.first + options.count)]
    workers = ("--workers", str(options.workers))
    summary = run(jobs, folder / "summary.json", *workers)
    entries = summary["jobs"]
    faults = {each["name"]: fault for each in entries if (fault := fault_of(each, folder))}
    planned = [each for each in entries if each["status"] == "ok"]
    peaks = [each["memory_mb"] for each in entries if each["memory_mb"]] or [0]
    tenth = max(1, len(peaks) // 10)
    figures = {
        "rooms": len(entries),
        "planned": len(planned),
        "verified": len(entries) - len(faults),
        "median_s": statistics.median([each["seconds"] for each in planned] or [0]),
        "least_clearance_m": min((each["clearance"] or 0 for each in planned), default=None),
        "most_foot_slip_cm_s": max((each["foot_slip"] or 0 for each in planned), default=None),
        "batch_mb": summary["memory_mb"],
        "first_jobs_mb": statistics.median(peaks[:tenth]),
        "last_jobs_mb": statistics.median(peaks[-tenth:]),
        "largest_job_mb": max(peaks),
    }
    if repeated := jobs[: options.rerun]:
        print(json.dumps(figures), flush=True)
        before = {each["name"]: content_of(each, folder) for each in entries}
        again = run(repeated, folder / "rerun.json", "--again", *workers)["jobs"]
        differing = [each["name"] for each in again if content_of(each, folder) != before[each["name"]]]
        figures |= {"rerun": len(again), "identical": len(again) - len(differing), "differing": differing}
    print(json.dumps({"benchmark": "rooms", **figures, "failures": faults}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--rerun", type=int, help="how many to run a second time; default: all")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep rooms and results in this folder, and resume there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.out or Path(scratch), options)


if __name__ == "__main__":
    main()
