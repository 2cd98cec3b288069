"""Store one of everything in docs/formats.md, for later releases to open. Run it with a Python that has bpy.

Samples are never written again: a release that changes a format adds a folder beside the others.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import bpy

import motionwright as mw
from motionwright.addon import setups
from motionwright.addon.demos.creature import add_inchworm
from motionwright.addon.demos.fixtures import add_door
from motionwright.addon.demos.lamp_model import add_lamp
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel

JOB = """format = 1
scene = "scene.blend"
output = "out.blend"
exports = ["npz"]

[[task]]
kind = "wait"
character = "Bob"
seconds = 0.2
"""


def add_bare_mannequin(name, x):
    armature = mw.add_mannequin(name, location=(x, 0, 0))
    bpy.data.batch_remove(armature.children)
    return armature


def store_characters():
    bob = add_bare_mannequin("Bob", 6)
    mw.set_setup(bob, {"limits": {"elbow": [5, 120]}})
    mw.reach(bob, (5.75, -0.4, 1.2), takes=2, experience="learn")
    add_boxes("Post", [((5.7, -0.45, 1.1), (5.8, -0.3, 1.3))])
    mw.correct(bob, mend=False, markers=True, end_frame=48)
    bpy.data.objects.remove(bpy.data.objects["Post"])
    mw.navigate(add_bare_mannequin("Cal", 9), (9, -1.5, 0), output="clips")
    mw.set_behaviours({"behaviours": {"jog": {"weight": 2}}})
    mw.optimize(add_lamp("Lamp", (12, 0, 0)), goal=(12, -0.5, 0))
    add_inchworm("Worm").location.x = 15
    mw.learn("Worm", trials=300, duration=2)


def store_marks():
    mw.set_hold((-6, 0, 2), "pendent")
    mw.set_region((-9, 0, 0), "duck")
    door = add_door("Door", (-12, 0, 0))
    mw.set_fixture(door, "door", travel=80, locked=True)
    mw.set_grasp(door, (-11.7, 0, 1), "forbidden")


def store_crowd():
    group = {
        "name": "Guests",
        "count": 3,
        "start": add_marker("Start", (0, 9, 0)),
        "goal": add_marker("End", (6, 9, 0)),
    }
    mw.set_groups([group | {"character": add_boxes("Guest", [((-0.2, 15, 0), (0.2, 15.4, 1.7))])}])
    mw.crowd(end_frame=12, output="instances", foreground=1)


def store_shot():
    mw.add_mannequin("Ann")
    add_boxes("Desk", [((-0.7, -0.8, 0), (-0.1, -0.3, 0.9))])
    add_boxes("Stand", [((0.1, -0.8, 0), (0.6, -0.3, 0.9))])
    add_vessel("Cup", (-0.25, -0.4, 0.9), [(0.034, 0), (0.036, 0.11)], (1, 0, 0))
    mw.set_actions([{"name": "ring", "effects": "Stand is rung", "tasks": [{"kind": "wait"}]}])
    mw.achieve("Cup is on Stand")


def store_settings(scene):
    sidebar = scene.motionwright
    sidebar.task, sidebar.move.hand, sidebar.move.object = "MOVE", "BOTH", scene.objects["Cup"]
    scene.motionwright_export.formats = {"BVH", "NPZ"}


def write(folder):
    folder.mkdir(parents=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    mw.register()
    add_boxes("Floor", [((-20, -20, -0.1), (20, 20, 0))])
    for store in (store_characters, store_marks, store_crowd, store_shot):
        store()
    store_settings(bpy.context.scene)
    with tempfile.TemporaryDirectory() as name:
        desk = Path(name)
        bpy.ops.wm.save_as_mainfile(filepath=str(desk / "scene.blend"), compress=True)
        (desk / "job.toml").write_text(JOB, encoding="utf-8")
        mw.run_batch(desk / "job.toml", workers=1, quiet=True)
        setups._preset_folder = lambda: desk
        setups.save_preset("preset", mw.get_setup("Bob"))
        for each in ("scene.blend", "job.toml", "out.json", "out.npz", "summary.json", "preset.json"):
            shutil.copy(desk / each, folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
    os._exit(0)  # bpy can hang while the interpreter shuts down
