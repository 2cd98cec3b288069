"""The batch demo: a kitchen, and a job that sweeps it over seeds, body heights and placements."""

from pathlib import Path

import bpy

from ...planning_core.errors import PlanningError
from .. import files
from ..api import add_mannequin
from ..batches.api import run_batch
from ..batches.summary import in_words
from .film_strip import Framing
from .move import table_boxes
from .sets import add_boxes, add_marker, add_studio, add_vessel

FRAMING = Framing((0, 0, 0), 7.0, (-70, 60), (260, 300), follows=True, pitch=20)
JOB = """\
# Run this with: motionwright batch batch.toml
scene = "batch.blend"
output = "batch/fetch.blend"
exports = ["npz"]
shot = true

[sweep]
seeds = 2
characters = [1.6, { height = [1.7, 1.95] }]

[[sweep.place]]
object = "Crate"
on = "Floor"
x = [-0.6, 0.6]
y = [-1.2, 1.2]
turn = [0, 90]

[[sweep.place]]
object = "Ann"
on = "Floor"
x = [-1.2, 1.2]
y = [-2.5, 2.5]
turn = [0, 360]
margin = 0.2

[[sweep.place]]
object = "Can"
on = "Counter"
x = [-2.3, -2.05]

[[sweep.place]]
object = "Spot"
like = "Can"
on = "Table"

[[task]]
character = "Ann"
kind = "pick"
object = "Can"

[[task]]
character = "Ann"
kind = "place"
object = "Can"
goal = "Spot"
"""


def play(folder: Path) -> tuple[list[Path], bpy.types.Object, list[int]]:
    """Write the scene and the job, run the batch, and open one of its outputs.

    Returns the files, and that output's character with the frames to show.
    """
    add_studio()
    add_boxes("Counter", [((-2.6, -1, 0), (-2, 1, 0.9))], (0.8, 0.78, 0.72))
    add_boxes("Table", table_boxes(2.2, 0, 0.7, 1.2, 0.75), (0.62, 0.42, 0.25))
    add_boxes("Crate", [((-0.3, -0.25, 0), (0.3, 0.25, 0.5))], (0.3, 0.33, 0.37))
    add_vessel("Can", (-2.15, 0, 0.9), [(0.034, 0), (0.034, 0.13)], (0.75, 0.08, 0.06))
    add_marker("Spot", (2.05, 0, 0.75))
    add_mannequin("Ann", location=(0, 2, 0))
    blend, job = folder / "batch.blend", folder / "batch.toml"
    files.save_scene(blend)
    with files.replacing(job) as scratch:
        scratch.write_text(JOB, encoding="utf-8")
    summary = run_batch(job)
    print(in_words(summary))
    if not (planned := [each for each in summary["jobs"] if each["status"] == "ok"]):
        raise PlanningError(summary["jobs"][0]["reason"])
    files.open_scene(Path(summary["path"]).parent / planned[0]["files"][0])
    last = bpy.context.scene.frame_end
    return [blend, job], bpy.data.objects["Ann"], [1 + (last - 1) * step // 7 for step in range(8)]
