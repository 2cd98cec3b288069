"""Job files, their reports and the exit codes of `motionwright run`."""

import json
import shutil
import subprocess
import sys

import bpy
import pytest

from motionwright import InputError, PlanningError, add_mannequin, run_job
from support.scenes import NEAR, reopen, save
from support.standard import assert_meets_standard, assert_palm_on, assert_travels_to

pytestmark = pytest.mark.alternate

HEAD = 'scene = "scene.blend"\noutput = "out/shot.blend"\n'
FAR, LEFT = (0, -5, 1), (0.25, -0.4, 1.4)


def task(target=NEAR, character="Mannequin"):
    return (
        f'[[task]]\nkind = "reach"\ncharacter = "{character}"\ntarget = {json.dumps(target)}\nstep = false\n'
    )


@pytest.fixture
def job(stage_file, tmp_path):
    shutil.copy(stage_file, tmp_path / "scene.blend")
    return tmp_path / "job.toml"


def report_of(job):
    return json.loads((job.parent / "out/shot.json").read_text())


def test_tasks_follow_one_another_in_one_action(job):
    job.write_text(HEAD + task() + task(LEFT))
    report = run_job(job)
    assert report == report_of(job)
    assert report["format"] == 1
    first, second = report["tasks"]
    for entry in (first, second):
        assert (entry["kind"], entry["status"], entry["reason"]) == ("reach", "ok", "")
        assert entry["seconds"] >= 0
    assert (first["frames"][0], second["frames"][0]) == (1, first["frames"][1])

    reopen(job.parent / "out/shot.blend")
    character = bpy.data.objects["Mannequin"]
    assert bpy.data.actions.keys() == [first["action"]] == [second["action"]]
    assert_meets_standard(character, (1, second["frames"][1]))
    assert_palm_on(character, "hand.R", NEAR, first["frames"][1])
    assert_palm_on(character, "hand.L", LEFT, second["frames"][1])


def test_a_reach_follows_a_traverse_from_where_it_ended(job):
    cup = (-0.25, -1.9, 1.2)
    job.write_text(HEAD + '[[task]]\nkind = "traverse"\ngoal = [0, -1.5, 0]\nheading = 0\n' + task(cup))
    walk, reach = run_job(job)["tasks"]
    assert (walk["kind"], walk["status"], reach["status"]) == ("traverse", "ok", "ok")
    assert (walk["frames"][0], reach["frames"][0]) == (1, walk["frames"][1])

    reopen(job.parent / "out/shot.blend")
    character = bpy.data.objects["Mannequin"]
    assert_travels_to(character, (1, reach["frames"][1]), (0, -1.5, 0))
    assert_palm_on(character, "hand.R", cup, reach["frames"][1])


def test_two_characters_get_a_motion_each(job, character):
    add_mannequin("Other", location=(3, 0, 0))
    save(job.parent / "scene.blend")
    job.write_text(HEAD + task() + task(beside := (3.25, -0.4, 1.2), "Other"))
    first, second = run_job(job)["tasks"]
    reopen(job.parent / "out/shot.blend")
    assert_palm_on(bpy.data.objects["Mannequin"], "hand.R", NEAR, first["frames"][1])
    assert_palm_on(bpy.data.objects["Other"], "hand.L", beside, second["frames"][1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_job_saved_on_windows_is_read(job, encoding):
    job.write_bytes((HEAD + task()).replace("\n", "\r\n").encode(encoding))
    assert run_job(job)["tasks"][0]["status"] == "ok"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scene = ", "not valid TOML"),
        (HEAD, "no tasks"),
        (HEAD + "sede = 1\n" + task(), 'Did you mean "seed"'),
        (HEAD + "format = 2\n" + task(), "format 2"),
        (HEAD.replace("scene.blend", "missing.blend") + task(), "missing.blend.*does not exist"),
        (HEAD.replace("scene.blend", "job.toml") + task(), "cannot be opened"),
        (HEAD.replace("out/shot", "scene") + task(), "the scene itself"),
        (HEAD + task().replace("reach", "raech"), 'Did you mean "reach"'),
        (HEAD + task() + task("Mug"), "Task 2.*Mug"),
    ],
    ids=["syntax", "no tasks", "key", "format", "no scene", "not a scene", "overwrite", "kind", "target"],
)
def test_a_bad_job_names_the_cause_and_writes_no_scene(job, text, cause):
    job.write_text(text)
    with pytest.raises(InputError, match=cause):
        run_job(job)
    assert [path.name for path in job.parent.rglob("*.blend*")] == ["scene.blend"]


def test_the_report_of_a_failure_says_which_task_failed_and_why(job):
    job.write_text(HEAD + task() + task(FAR) + task())
    with pytest.raises(PlanningError, match="Task 2"):
        run_job(job)
    tasks = report_of(job)["tasks"]
    assert [entry["status"] for entry in tasks] == ["ok", "failed", "failed"]
    assert "out of reach" in tasks[1]["reason"]
    assert tasks[1]["closest"] > 2
    assert tasks[2]["reason"] == "Not tried"


@pytest.mark.parametrize(
    ("target", "code", "message"), [(NEAR, 0, "frames 1-"), ("Mug", 2, "Mug"), (FAR, 3, "out of reach")]
)
def test_the_command_exits_with_its_code_and_leaves_the_scene_alone(job, stage_file, target, code, message):
    job.write_text(HEAD + task(target))
    command = [sys.executable, "-m", "motionwright", "run", str(job)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == code, done.stderr
    assert message in (done.stderr if code else done.stdout)
    assert "Traceback" not in done.stdout + done.stderr
    written = sorted(path.name for path in (job.parent / "out").iterdir())
    assert written == (["shot.json"] if code else ["shot.blend", "shot.json"])
    assert (job.parent / "scene.blend").read_bytes() == stage_file.read_bytes()
