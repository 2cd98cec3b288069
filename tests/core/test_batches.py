"""A batch's own logic, with a worker that only pretends to plan."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from motionwright import InputError, run_batch
from motionwright.addon import cli
from motionwright.addon.batches import cluster, machine, processes
from motionwright.addon.batches.runs import list_runs
from motionwright.addon.batches.sweeps import read_seeds
from support import fake_worker
from support.waiting import is_gone, until


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "worker_command", lambda: fake_worker.COMMAND)
    monkeypatch.setenv("MOTIONWRIGHT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "jobs [é]").mkdir()
    (folder / "scene.blend").write_text("one")
    monkeypatch.chdir(folder)
    return folder


def job(name, kind="fine", task=(), **more):
    table = {"scene": "scene.blend", "output": f"out/{name}.blend", "task": [{"kind": kind, **dict(task)}]}
    Path(f"{name}.json").write_text(json.dumps(table | more))
    return f"{name}.json"


def by_name(key, summary=None):
    summary = summary or json.loads(Path("out/summary.json").read_bytes())
    return {each["name"]: each[key] for each in summary["jobs"]}


def redone(*arguments, **options):
    resumed = by_name("resumed", run_batch(*arguments, **options))
    return {name for name in resumed if not resumed[name]}


def test_a_crash_or_a_time_out_costs_only_its_job(capsys):
    for kind in ("fine", "hang", "no plan", "raise", "segfault"):
        job(kind, kind)
    job("slow start", task={"compiling": 2.2})
    assert cli.run(["batch", ".", "--timeout", "2", "--workers", "6"]) == 3
    assert by_name("status") == {
        "fine": "ok",
        "hang": "timed_out",
        "no plan": "no_plan",
        "raise": "crashed",
        "segfault": "crashed",
        "slow start": "ok",
    }
    reasons, printed = by_name("reason"), capsys.readouterr()
    assert '2 s, at "Searching"' in reasons["hang"]
    assert "ValueError: a bug" in reasons["raise"]
    assert "last words" in Path("out/segfault.crash.log").read_text()
    assert json.loads(Path("out/hang.json").read_bytes())["error"] == reasons["hang"]
    assert {each.stem for each in Path("out").glob("*.blend")} == {"fine", "slow start"}
    assert "2 ok, 1 no plan, 2 crashed, 1 timed out" in printed.out
    assert "1 no plan (route)" in printed.out
    assert "[6/6]" in printed.err
    Path("go").touch()
    assert redone("*.json") == {"hang", "raise", "segfault"}


def test_only_what_has_changed_is_redone(folder, monkeypatch):
    job("a"), job("b")
    assert cli.run(["batch", "*.json"]) == 0
    Path("a.json").write_text("// A comment\n" + Path("a.json").read_text())
    monkeypatch.chdir(shutil.copytree(folder, folder.with_name("moved")))
    assert redone("**/*.json") == set()  # which finds reports and the summary too
    assert by_name("clearance") == {"a": 0.01, "b": 0.01}
    job("a", seed=4)
    assert redone(".") == {"a"}
    Path("out/b.blend").write_text("")
    assert redone(".") == {"b"}
    Path("scene.blend").write_text("two")
    assert redone(["a.json", "./a.json"]) == {"a"}
    assert redone("a.json", again=True) == {"a"}


def test_a_killed_batch_leaves_nothing_behind_and_resumes():
    job("a"), job("b", "hang"), job("c")
    script = (
        "import sys; from motionwright.addon import cli; from motionwright.addon.batches import processes;"
        f"processes.worker_command = lambda: {fake_worker.COMMAND!r};"
        "assert cli.run(['batch', 'a.json']) == 0 and not {'bpy', 'numpy'} & set(sys.modules);"
        "cli.run(['batch', '.', '--workers', '1'])"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as batch:
        try:
            until(lambda: Path("pid").exists() or batch.poll() is not None)
            children = psutil.Process(batch.pid).children(recursive=True)
            with pytest.raises(InputError, match="Another batch"):
                run_batch(".")
        finally:
            batch.kill()
    assert int(until(Path("pid").read_text)) in [each.pid for each in children]
    until(lambda: all(map(is_gone, children)), 20)
    assert {each.name for each in Path("out").iterdir()} == {"a.blend", "a.json", "summary.json"}
    assert by_name("status") == {"a": "ok", "b": "pending", "c": "pending"}
    Path("go").touch()
    assert redone(".") == {"b", "c"}
    assert set(by_name("status").values()) == {"ok"}


def test_a_bad_job_file_costs_only_itself():
    job("good")
    Path("bad.toml").write_text("scene = ")
    Path("pyproject.toml").write_text("[project]")
    assert cli.run(["batch", "."]) == 2
    assert by_name("status") == {"bad.toml": "bad_input", "good": "ok"}


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ({"output": "OUT/A.blend"}, {}, "both write"),
        ({"scene": "out/a.blend"}, {}, "reads .* which .* writes"),
        ({}, {"summary": "a.json"}, "would overwrite"),
        ({}, {"summary": "out/a.json"}, "would overwrite"),
        ({}, {"jobs": "nothing*"}, "matches nothing"),
        ({}, {"jobs": 3}, "must be paths"),
        ({}, {"workers": 0}, "workers must be"),
        ({}, {"timeout": float("nan")}, "timeout must be"),
        ({}, {"seeds": "7-3"}, "rising spans"),
        ({}, {"seeds": 10**9}, "the limit"),
        ({}, {"scheduler": " "}, "must be an address"),
    ],
)
def test_a_bad_batch_is_refused_before_anything_is_written(other, options, message):
    with pytest.raises(InputError, match=message):
        run_batch(**{"jobs": [job("a"), job("b", **other)]} | options)
    assert not Path("out").exists()


def test_a_missing_dask_or_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_batch(job("a"), scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match=r"motionwright\[dask\]"):
            run_batch(job("a"), scheduler=address)


def test_a_lock_has_one_holder():
    with machine.locked("kernels", wait=True) as first, machine.locked("kernels", wait=False) as second:
        assert (first, second) == (True, False)
    with machine.locked("kernels", wait=False) as later:
        assert later


@pytest.mark.parametrize(
    ("given", "seeds"), [(3, [5, 6, 7]), ("2", [5, 6]), ([9, 2, 9], [9, 2]), ("1-3, 8", [1, 2, 3, 8])]
)
def test_seeds(given, seeds):
    assert read_seeds(given, 5) == seeds


def test_a_sweep_makes_a_job_for_each_character_and_seed():
    Path("Hero.FBX").touch()
    sweep = {"Seeds": [3, 12], "characters": ["Ben", "hero.fbx", 1.6, {"height": [1.5, 2]}]}
    path = job("a", task={"character": "Ann"}, sweep=sweep | {"place": {"object": "Ann", "x": [1, 0]}})
    runs = list_runs([path])
    labels = ("Ben", "Hero", "1.6m", "1.5-2m")
    assert [run.name for run in runs] == [
        f"a-{label}-{seed}" for label in labels for seed in ("0003", "0012")
    ]
    assert [run.job.seed for run in runs] == [3, 12] * 4
    assert [run.job.tasks[0]["character"] for run in runs[::2]] == ["Ben", "Ann", "Ann", "Ann"]
    assert runs[0].changes["place"] == [{"object": "Ben", "x": [0, 1]}]
    assert [run.job.seed for run in list_runs([path], "7-7")] == [7] * 4


def test_the_other_armatures_leave_unless_they_have_a_part():
    sweep = {"characters": ["Ann", "Ben", "Cy"]}
    runs = list_runs([job("a", "give", {"to": "Cy"}, sweep=sweep)])
    assert [run.job.tasks[0]["character"] for run in runs] == sweep["characters"]
    assert runs[0].changes["idle"] == ["Ann", "Ben"]
    goal = "Ann is by the Annex"
    runs = list_runs([job("b", goal=goal, sweep=sweep | {"replace": "Ann"})])
    assert runs[1].job.goal == "Ben is by the Annex"
    assert "add replace" in list_runs([job("c", goal=goal, sweep=sweep)])[0].fault


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (3, "must be a table"),
        ({"seed": 3}, 'Did you mean "seeds"'),
        ({"seeds": [1.5]}, "whole number"),
        ({"seeds": True}, "count above 0"),
        ({"characters": []}, "is empty"),
        ({"characters": [-1]}, "height in metres"),
        ({"characters": ["lost.glb"]}, "existing file"),
        ({"place": [{"object": "Cup"}]}, "a range of x"),
        ({"place": [{"object": "Cup", "x": [0, 1, 2]}]}, r"range \[least, most\]"),
        ({"place": [{"object": "Cup", "on": []}]}, "must be a name"),
        ({"place": [{"object": "Cup", "x": 0, "margin": -1}]}, "margin must be"),
        ({"place": [{"object": "Cup", "x": 0}] * 2}, "twice"),
    ],
)
def test_a_bad_sweep_names_its_fault(sweep, message):
    with pytest.raises(InputError, match=message):
        run_batch(job("a", sweep=sweep))
