"""Reading takes steps. Between them the file is as the user left it, and may be changed."""

from dataclasses import astuple

import bpy
import numpy as np
import pytest

from motionwright import InputError
from motionwright.addon import obstacles, rig, surface
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.launch import launch
from motionwright.addon.meshes import Memo
from motionwright.addon.options import Options
from motionwright.addon.recording import Recorder
from motionwright.addon.request import make_request
from motionwright.addon.slicing import READING, in_steps, now_or_later
from motionwright.planning_core.progress import finish
from support.scenes import go_to, key_turns, snapshot

pytestmark = pytest.mark.alternate


def forget(monkeypatch):
    for module, name in ((rig, "_bodies"), (surface, "_weights"), (obstacles, "_worlds")):
        monkeypatch.setattr(module, name, Memo(4))


@pytest.fixture
def reading(character, monkeypatch):
    """The steps of a wait from another frame, at the first in which weights are read."""
    forget(monkeypatch)
    monkeypatch.setattr(surface, "_WEIGHTS_AT_ONCE", 2000)
    key_turns(character, "head", {1: 0, 30: 10})
    go_to(7)
    character.pose.bones["head"].rotation_quaternion = (0.99, 0, 0.1, 0)
    steps = launch(make_request(bpy.context.scene, "wait", "Mannequin", {"start_frame": 20}))
    next(each for each in steps if each == READING)
    next(steps)
    return steps


def read(character):
    return rig.read_rig(character, bpy.context.evaluated_depsgraph_get())


def test_a_character_read_in_steps_is_the_same(character, monkeypatch):
    forget(monkeypatch)
    at_once, steps = read(character).body, []
    forget(monkeypatch)
    monkeypatch.setattr(surface, "_WEIGHTS_AT_ONCE", 2000)
    sliced = finish(in_steps(lambda: read(character)), steps.append).body
    assert len(steps) > len(sliced.parts)
    assert all(map(np.array_equal, astuple(sliced.capsules), astuple(at_once.capsules)))
    assert (sliced.skin.weights != at_once.skin.weights).nnz == 0
    assert list(in_steps(lambda: read(character))) == [], "it is remembered"


def test_the_file_is_untouched_between_the_steps(reading):
    before = snapshot()
    assert bpy.context.scene.frame_current == 7
    for _ in range(12):
        assert next(reading) == READING
        assert snapshot() == before
    reading.close()
    assert snapshot() == before


def test_a_character_that_is_deleted_meanwhile_is_named(character, reading):
    bpy.data.batch_remove([character, *character.children])
    with pytest.raises(InputError, match="Mannequin"):
        finish(reading)


def test_a_pose_that_is_changed_meanwhile_is_the_one_that_counts(character, reading):
    for _ in range(20):
        next(reading)
    character.location.x = 1
    assert finish(reading).frames[0] == 20  # a plan for the old place would be refused


def test_a_reader_whose_input_never_settles_still_ends():
    memo, calls = Memo(1), []

    def work():
        yield READING
        return len(calls)

    def unsettled():
        calls.append(None)
        return now_or_later(memo.steps([len(calls)], work))

    assert finish(in_steps(unsettled)) == len(calls) > 1


@pytest.mark.parametrize("present", [1, 20])
def test_what_is_carried_is_decided_on_the_start_frame(character, present):
    add_boxes("Cup", [((0.3, 0, 1), (0.4, 0.1, 1.1))])
    hold = bpy.data.objects["Cup"].constraints.new("CHILD_OF")
    hold.target, hold.subtarget = character, "hand.R"
    for frame, influence in ((9, 0), (10, 1)):
        hold.influence = influence
        hold.keyframe_insert("influence", frame=frame)
    go_to(present)
    followed = [list(Recorder(read(character), Options(), start, (), ()).records) for start in (9, 10)]
    assert followed == [["Cup"], []]
