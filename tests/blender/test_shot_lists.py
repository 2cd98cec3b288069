"""Task lists as data: saved with the file, edited by operators, and taken to job files and back."""

import json

import bpy
import pytest

import motionwright as mw
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.shots import lists
from support.scenes import NEAR, reopen, save, select_only

ODD = "Tür \"1\"\\ 'x'"
TASKS = [
    {"character": "Mannequin", "kind": "go", "name": ODD, "goal": ODD, "heading": 30.5, "means": "contacts"},
    {"character": "Mannequin", "kind": "wait", "name": "Wait", "seconds": 0.1, "until": "Look", "mute": True},
    {"character": "Other", "kind": "look", "name": "Look", "target": [0.1, -2.0, 1.5], "start_frame": 7},
    {
        "character": "Other",
        "kind": "traverse",
        "name": "Round",
        "goal": ODD,
        "waypoints": [[1.0, 0.0, 0.0], ODD],
    },
    {"character": "Other", "kind": "give", "name": "Give", "object": "Box", "to": "Mannequin", "lock": True},
]


@pytest.fixture
def cast(character):
    mw.add_mannequin("Other", location=(2, 0, 0))
    add_marker(ODD, (0, -1, 0))
    add_boxes("Box", [((4, 0, 0), (4.1, 0.1, 0.1))])
    mw.set_tasks(TASKS)


def test_lists_are_saved_with_the_file_and_follow_new_names(cast, tmp_path):
    reopen(save(tmp_path / "lists.blend"))
    assert mw.get_tasks() == TASKS
    bpy.data.objects["Box"].name = "Crate"
    lists.shot_of(bpy.context.scene).tasks["Look"].name = "Round"
    tasks = mw.get_tasks()
    assert (tasks[4]["object"], tasks[2]["name"], tasks[1]["until"]) == ("Crate", "Round 2", "Round 2")


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_lists_go_to_a_job_file_and_back(cast, tmp_path, suffix):
    with pytest.raises(mw.InputError, match="must end in"):
        mw.export_job(tmp_path / "lists.blend")
    mw.export_job(path := tmp_path / "jobs" / f"lists.{suffix}")
    mw.set_tasks([])
    assert mw.import_job(path) == []
    assert mw.get_tasks() == TASKS


def test_a_job_in_sequence_keeps_its_order_as_lists(cast, tmp_path):
    tasks = [
        {"kind": "reach", "character": "Mannequin", "target": NEAR, "output": "insert"},
        {"kind": "correct", "character": "Mannequin"},
        {"kind": "go", "character": "Other", "goal": ODD},
    ]
    (path := tmp_path / "job.json").write_text(
        json.dumps({"scene": "a.blend", "output": "b.blend", "tasks": tasks})
    )
    assert mw.import_job(path) == ["Task 2 was left out: a task list has no correct."]
    first, wait, _ = mw.get_tasks()
    assert (wait["character"], wait["until"]) == ("Other", first["name"])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"kind": "crowd"}, "cannot have"),
        ({"kind": "goo"}, 'mean "go"'),
        ({"name": "Look"}, "named"),
        ({"name": "a\nb"}, "one line"),
        ({"mute": "yes"}, "true or false"),
        ({"output": "action"}, "no output"),
        ({"goal": "Nowhere"}, "not in the scene"),
    ],
)
def test_a_wrong_table_changes_nothing(cast, wrong, message):
    with pytest.raises(mw.InputError, match=f"Task 6: .*{message}"):
        mw.set_tasks([*TASKS, {"character": "Other", "kind": "go", "goal": ODD} | wrong])
    assert mw.get_tasks() == TASKS


def test_waits_that_cannot_end_are_refused_before_planning(cast):
    waits = [
        {"character": "Mannequin", "kind": "wait", "name": "A", "until": "B"},
        {"character": "Other", "kind": "wait", "name": "B", "until": "A"},
    ]
    for tasks, message in ((waits, "for ever"), (waits[:1], 'no task "B"'), ([], "no tasks")):
        mw.set_tasks(tasks)
        with pytest.raises(mw.InputError, match=message):
            mw.plan_shot()
    assert not bpy.data.actions


def test_a_later_format_is_refused(cast):
    lists.shot_of(bpy.context.scene).format = 2
    with pytest.raises(mw.InputError, match="format 2"):
        mw.plan_shot()


def test_a_place_is_added_for_what_was_picked_with_the_selection_as_its_goal(character, registered):
    for kind, name in (("PICK", "Mug"), ("PLACE", "Desk"), ("PLACE", "Book")):
        select_only(add_marker(name, NEAR))
        bpy.ops.motionwright.add_task(kind=kind)
    _, place, unrelated = (each.place for each in lists.entries(bpy.context.scene))
    assert (place.object.name, place.goal.name) == ("Mug", "Desk")
    assert (unrelated.object.name, unrelated.goal) == ("Book", None)


def test_operators_edit_and_plan_the_list(character, registered):
    ops = bpy.ops.motionwright
    select_only(add_marker("Knob", NEAR))
    ops.add_task(kind="REACH")
    bpy.context.scene.motionwright.task = "WAIT"
    settings = bpy.context.scene.motionwright.wait
    settings.use_seconds, settings.seconds = True, 0.5
    ops.list_task()
    ops.move_task(direction="UP")
    assert [(each["name"], each.get("seconds")) for each in mw.get_tasks()] == [
        ("Wait", 0.5),
        ("Reach Knob", None),
    ]
    assert ops.plan_shot() == {"FINISHED"}
    assert [each["frames"][0] for each in mw.check_shot()] == [1, 13]
    ops.remove_task()
    assert [track.name for track in character.animation_data.nla_tracks] == ["Shot Start", "Reach Knob"]


def test_a_job_plans_its_tasks_side_by_side_and_reports_each(cast, tmp_path):
    save(tmp_path / "scene.blend")
    tasks = [
        {"kind": "reach", "character": "Mannequin", "target": NEAR, "name": "Point"},
        {"kind": "wait", "character": "Other", "until": "Point"},
        {"kind": "go", "character": "Other", "goal": ODD, "mute": True},
    ]
    job = {"scene": "scene.blend", "output": "out.blend", "shot": True, "tasks": tasks}
    (path := tmp_path / "job.json").write_text(json.dumps(job))
    reach, wait, muted = mw.run_job(path)["tasks"]
    assert (reach["frames"][0], wait["frames"][0], wait["status"], muted["muted"]) == (1, 1, "ok", True)
    assert wait["frames"][1] >= reach["frames"][1]
    tasks[2] = {"kind": "reach", "character": "Other", "target": (2, 0, 9), "step": False}
    path.write_text(json.dumps(job))
    with pytest.raises(mw.PlanningError, match=r"^Task 3: "):
        mw.run_job(path)
    report = json.loads((tmp_path / "out.json").read_text())
    assert [each["status"] for each in report["tasks"]] == ["ok", "ok", "failed"]
    assert report["tasks"][2]["stage"]
