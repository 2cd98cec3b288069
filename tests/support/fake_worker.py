"""Stands in for a batch's worker, without Blender. Its first task's kind says how it behaves."""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from motionwright.addon.batches import receipts
from motionwright.addon.batches.runs import scene_files
from motionwright.addon.job_file import make_job

COMMAND = [sys.executable, "-P", __file__]


def main(desk):
    if not os.read(0, 1):
        return
    order = json.loads((desk / "order").read_bytes())
    job = make_job(Path(order["path"]), order["table"])
    kind = job.tasks[0]["kind"]
    time.sleep(job.tasks[0].get("compiling", 0))
    job.output.parent.mkdir(exist_ok=True)
    half = job.output.with_name(receipts.scratch_prefix(job.output) + "half.blend")
    half.write_text(str(job.seed))
    (desk / "stage").write_text("Searching")
    (desk / "started").touch()
    if kind == "segfault":
        print("last words", flush=True)
        ctypes.memset(0, 0, 1)
    if kind == "raise":
        raise ValueError("a bug")
    if kind == "hang" and not (job.path.parent / "go").exists():
        exporter = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
        (job.path.parent / "pid").write_text(str(exporter.pid))
        exporter.wait()
    ending = receipts.outcome("no_plan", "No way.", stage="route")
    if kind != "no plan":
        half.replace(job.output)
        ending = receipts.outcome("ok", files=[job.output.name], seconds=0.0, clearance=0.01)
    inputs = receipts.digests(job, scene_files(job, order["changes"]))
    receipts.sign(job, receipts.bare_report(job, ""), ending, order["mark"], inputs)
    (desk / "outcome").write_text(json.dumps(ending))


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
