"""One job, as different people and editors save it, and the scene files that it can name."""

import json
import shutil
import subprocess
import sys
import unicodedata

import bpy
import pytest

from motionwright import InputError, run_job
from motionwright.addon.demos.sets import add_object
from motionwright.addon.files import open_scene, save_scene
from motionwright.addon.job_file import read_job
from support.scenes import NEAR, empty_file, reopen, save
from support.standard import assert_palm_on

pytestmark = pytest.mark.alternate

TASK = {"kind": "reach", "target": "Café “true”", "hand": "right"}
TOML = """scene = "new/tést set.blend"  # Zoë's
output = "out/shot.blend"
seed = 3

[[task]]
kind = "reach"
target = "Café “true”"
hand = "right"
"""
TABLE = {"scene": "new/tést set.blend", "output": "out/shot.blend", "seed": 3, "tasks": [TASK]}
JSON = json.dumps(TABLE, indent=2, ensure_ascii=False)
REACH = {"kind": "reach", "target": NEAR, "hand": "right"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/tést set.blend").touch()
    return tmp_path


def write(folder, content, name="job.toml"):
    content = json.dumps(content) if isinstance(content, dict) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def assert_is_the_job(path):
    job = read_job(path)
    assert job.scene.samefile(path.parent / "new/tést set.blend")
    assert (job.output, job.seed, job.tasks) == (path.parent / "out/shot.blend", 3, [TASK])


@pytest.mark.parametrize("text", [TOML, JSON], ids=["toml", "json"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(folder, text, encoding):
    for end in ("\n", "\r\n", "\r"):
        assert_is_the_job(write(folder, text.replace("\n", end).encode(encoding)))


@pytest.mark.parametrize("text", [TOML, JSON], ids=["toml", "json"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("new/t", r"new\t"),
        ("new/t", r"new\\t"),
        ("new/t", r".\new\t"),
        ("new/t", r"NEW\T"),
        ("new/t", "//new/t"),
        ("out/shot", r"out\shot"),
        ("tést", r"t\u00e9st"),
        ("tést", unicodedata.normalize("NFD", "tést")),
        ("scene", "Scene"),
        ("kind", "KIND"),
        ("task", "Task"),
        ('"right"', "“right”"),
        (" 3", "\u00a03"),
    ],
)
def test_spellings(folder, text, old, new):
    assert_is_the_job(write(folder, text.replace(old, new)))


@pytest.mark.parametrize(
    "text",
    [
        TOML.replace("[[task]]", "[[tasks]]"),
        TOML.replace("[[task]]", "[task]"),
        TOML.replace('"new/tést set.blend"', r"'new\tést set.blend'"),
        TOML.replace('"new/tést set.blend"', '[\n  "new\\tést set.blend",  # the set\n]'),
        JSON.replace('"tasks"', '"task"'),
        json.dumps(TABLE | {"format": 1, "tasks": [TASK | {"start_frame": None}]}),
        "// Zoë's shot\n" + JSON.replace('"right"', '"right", /* or left */'),
        f"```toml\n{TOML}```\n",
    ],
    ids=["tasks", "one table", "literal path", "list of scenes", "task in JSON", "null", "comments", "fence"],
)
def test_layouts(folder, text):
    assert_is_the_job(write(folder, text))


def test_only_paths_keep_their_backslashes(folder):
    task = read_job(write(folder, TOML + 'character = "a \\"b\\"\\t"\nStart-Frame = 2\nfast = True')).tasks[0]
    assert task == TASK | {"character": 'a "b"\t', "start_frame": 2, "fast": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TOML.replace("output", "ouptut"), 'Did you mean "output"'),
        (JSON.replace("tasks", "taks"), 'Did you mean "task"'),
        (TOML + "Hand = 'left'", "twice"),
        (TOML + "[[tasks]]", "twice"),
        (JSON.replace('"seed": 3', '"seed": 3, "seed": 4'), "twice"),
        (JSON.replace("3,", "3"), "not valid JSON.*line 5"),
        ('{"a":' * 100_000, "not valid JSON"),
        (TOML.replace("out/shot", "NEW/Tést Set"), "the scene itself"),
        (TOML.replace("out/shot", r"a\u0000"), "needs output"),
        (TOML.replace("out/shot.blend", "out/shot.fbx"), "must end in .blend"),
        (r"{\rtf1\ansi scene}", "not plain text"),
        (b"BLENDER\0\0\0\0\x81", "not plain text"),
        ("\n", "is empty"),
        (b" " * 10_000_001, "larger than 10 MB"),
        (TOML + "[[task]]\n" * 10_000, "limit is 10000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_refusals_name_the_cause(folder, content, cause):
    with pytest.raises(InputError, match=cause):
        read_job(write(folder, content))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has drives")
@pytest.mark.parametrize("path", [r"C:\Users\me\shot", r"\\server\share\shot"])
def test_a_windows_drive_is_not_taken_for_a_folder(folder, path):
    with pytest.raises(InputError, match="Windows drive"):
        read_job(write(folder, TOML.replace("out/shot", path)))


def test_letter_case_is_not_guessed_between_two_files(folder):
    if (twin := folder / "new/Tést Set.blend").exists():
        pytest.skip("this disk ignores letter case")
    twin.touch()
    assert_is_the_job(write(folder, TOML))
    with pytest.raises(InputError, match="could be"):
        read_job(write(folder, TOML.replace("tést", "TÉST")))


def test_the_report_overwrites_only_a_report(stage_file, tmp_path):
    shutil.copy(stage_file, tmp_path / "舞台\u3000ящ.blend")
    task = {"Kind": "Reach", "Target": NEAR, "HAND": "Right"}
    job = write(tmp_path, {"scene": "舞台\u3000ЯЩ.blend", "output": "job.BLEND", "tasks": [task]}, "job.json")
    written = job.read_bytes()
    for _ in range(2):
        assert run_job(job) == json.loads((tmp_path / "job.report.json").read_text())
    assert job.read_bytes() == written
    assert {path.name for path in tmp_path.glob("*job*")} == {"job.json", "job.BLEND", "job.report.json"}
    write(tmp_path, {"notes": "mine"}, "job.report.json")
    with pytest.raises(InputError, match="would overwrite"):
        run_job(job)


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".vrm", ".fbx"])
def test_a_scene_from_another_program(character, tmp_path, suffix):
    scene = tmp_path / f"scene{suffix}"
    if suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(scene), add_leaf_bones=False, bake_anim=False)
    elif suffix == ".gltf":
        bpy.ops.export_scene.gltf(filepath=str(scene), export_format="GLTF_SEPARATE")
    else:
        bpy.ops.export_scene.gltf(filepath=str(scene.with_suffix(".glb")))
        scene.with_suffix(".glb").rename(scene)
    report = run_job(write(tmp_path, {"scene": scene.name, "output": "shot.blend", "task": REACH}))
    reopen(tmp_path / "shot.blend")
    assert_palm_on(bpy.data.objects["Mannequin"], "hand.R", NEAR, report["tasks"][0]["frames"][1])


def test_an_obj_set_joins_a_character_from_another_file(stage_file, tmp_path):
    write(tmp_path, "o Pane\nv -1 1.1 .2\nv 0 1.1 .2\nv 0 1.1 1\nf 1 2 3\n", "set.OBJ")
    run_job(write(tmp_path, {"scene": ["set.OBJ", str(stage_file)], "output": "shot.blend", "task": REACH}))
    reopen(tmp_path / "shot.blend")
    assert {"Pane", "Mannequin"} <= set(bpy.context.scene.objects.keys())


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".gltf", ".fbx", ".obj", ".max"])
def test_a_damaged_scene_is_refused_without_a_traceback(tmp_path, capfd, suffix):
    with pytest.raises(InputError, match="cannot be opened") as caught:
        open_scene(write(tmp_path, "{}", f"scene{suffix}"))
    assert "Traceback" not in str(caught.value) + "".join(capfd.readouterr())


def test_a_missing_scene_is_refused_with_the_nearest(folder):
    with pytest.raises(InputError, match=r'Did you mean "tést set\.blend"'):
        open_scene(folder / "new/test set.blend")


def test_the_output_never_replaces_a_linked_library(stage_file, tmp_path):
    library = shutil.copy(stage_file, tmp_path / "library.blend")
    empty_file()
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Floor"]
    with pytest.raises(InputError, match="library"):
        save_scene(library)


def test_a_scene_s_scripts_and_python_drivers_never_run(character, tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w').close() or 0"
    script = bpy.data.texts.new("startup.py")
    script.write(touch)
    script.use_module = True
    add_object("Driven", None).driver_add("location", 0).driver.expression = touch
    save(tmp_path / "scene.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"), use_scripts=True)
    empty_file()
    (tmp_path / "ran").unlink()  # it does run where it is trusted

    job = write(tmp_path, {"scene": "scene.blend", "output": "shot.blend", "task": REACH})
    preferences = bpy.context.preferences.filepaths
    preferences.use_scripts_auto_execute = True
    try:
        run_job(job)
    finally:
        empty_file()
        preferences.use_scripts_auto_execute = False
    command = [sys.executable, "-m", "motionwright", "run", str(job)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    assert "Python was not run" in done.stderr
    assert not (tmp_path / "ran").exists()
