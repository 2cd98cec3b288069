"""Seeing holds, and adding, forbidding and retyping them."""

import bpy
import numpy as np
import pytest

from motionwright import InputError, PlanningError, find_holds, set_hold, traverse
from motionwright.addon import overlay
from motionwright.addon.demos.sets import add_boxes
from support.scenes import reopen, save, select_only, snapshot

pytestmark = pytest.mark.alternate


@pytest.fixture(autouse=True)
def bars(character):
    """Two bars in the air, on a floor whose own edges are left out by `uses`."""
    return [
        add_boxes(name, [((-0.3, -1.02, z - 0.02), (0.3, -0.98, z + 0.02))])
        for name, z in (("Low", 1), ("High", 2))
    ]


def uses():
    """Return the use of each bar by its height."""
    return {
        round(hold["ends"][0][2], 1): hold["use"] for hold in find_holds("Mannequin") if hold["kind"] == "bar"
    }


def test_holds_are_given_in_the_world_whatever_the_characters_size_and_place(character):
    character.location, character.scale, character.rotation_euler.z = (2, 1, 0), (1.2, 1.2, 1.2), 1
    bpy.context.view_layer.update()
    before = snapshot()
    found = sorted(
        (hold for hold in find_holds(character) if hold["kind"] == "bar"), key=lambda hold: hold["ends"][0][2]
    )
    assert snapshot() == before
    ends = np.array([sorted(hold["ends"]) for hold in found])
    assert ends == pytest.approx(np.array([[(-0.3, -1, z), (0.3, -1, z)] for z in (1.02, 2.02)]), abs=0.05)


def test_marks_survive_saving_and_can_be_taken_back(tmp_path):
    set_hold("Low", "forbidden")
    set_hold((0, -1, 2), "pendent").empty_display_size = 0.4
    set_hold((0, 1, 1.5), "hybrid")
    reopen(save(tmp_path / "marked.blend"))
    assert uses() == {1: "forbidden", 1.5: "hybrid", 2: "pendent"}
    set_hold("Low", "automatic")
    assert uses()[1] == "hybrid"


def test_a_mark_moves_with_its_empty_and_is_off_when_that_is_not_rendered():
    marker = set_hold((0, -1, 2), "forbidden")
    marker.empty_display_size, marker.location.z = 0.4, 1
    assert uses() == {1: "forbidden", 2: "hybrid"}
    marker.hide_render = True
    assert uses() == {1: "hybrid", 2: "hybrid"}


def test_a_traverse_obeys_a_mark(character):
    add_boxes("Lawn", [((-10, 1, 0), (10, 3, 0.01))])
    set_hold("Lawn", "forbidden")
    with pytest.raises(PlanningError, match=r'"Lawn" is forbidden'):
        traverse(character, (0, 4, 0))


@pytest.mark.parametrize(
    ("where", "use", "cause"),
    [
        ("Low", "pendant", 'Did you mean "pendent"'),
        ((0, 0, 1), "sticky", "sticky"),
        ("Lwo", "hybrid", "Lwo"),
        ((0, np.nan, 1), "hybrid", "NaN"),
    ],
)
def test_a_wrong_mark_is_refused_and_adds_nothing(where, use, cause):
    before = snapshot()
    with pytest.raises(InputError, match=cause):
        set_hold(where, use)
    assert snapshot() == before
    assert not [obj.name for obj in bpy.data.objects if "motionwright_hold" in obj]


def test_the_first_format_is_read_and_a_later_one_is_refused(bars):
    bars[0]["motionwright_hold"] = {"format": 1, "use": "load_bearing"}
    assert uses()[1] == "load_bearing"
    bars[0]["motionwright_hold"]["format"] = 2
    with pytest.raises(InputError, match=r"Low.*Update Motionwright"):
        uses()


def test_the_operators_mark_holds_and_keep_the_overlay_current(bars, registered):
    def shown(use):
        return [round(z, 1) for z in overlay.drawing.holds.get(use, np.zeros((0, 2, 3)))[:, 0, 2] if z > 0.5]

    assert bpy.ops.motionwright.show_holds() == {"FINISHED"}
    assert sorted(shown("hybrid")) == [1, 2]
    assert len(overlay.drawing.surfaces) > 100

    select_only(bars[0])
    bpy.ops.motionwright.set_hold(use="FORBIDDEN")
    assert (shown("forbidden"), shown("hybrid")) == ([1], [2])

    bpy.context.scene.cursor.location = (0, 1, 1.5)
    bpy.ops.motionwright.add_hold(use="PENDENT")
    assert bpy.context.object.location[:] == (0, 1, 1.5)
    assert shown("pendent") == [1.5]

    bpy.ops.motionwright.hide_holds()
    assert (overlay.drawing.holds, overlay.drawing.surfaces) == ({}, None)
    assert uses() == {1: "forbidden", 1.5: "pendent", 2: "hybrid"}
