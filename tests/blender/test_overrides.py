"""A Rigify human that is linked from another file."""

import bpy
import numpy as np
import pytest

from motionwright import InputError, check, get_setup, reach, set_setup
from motionwright.addon.demos.sets import add_boxes
from support.mutations import add_cubby
from support.rigify_human import saved_human
from support.scenes import empty_file, play, reopen, save, snapshot, span
from support.standard import assert_meets_standard, assert_palm_on

SCALE = 1.1  # the metarig is 1.98 m tall

pytestmark = pytest.mark.alternate


@pytest.fixture
def linked(tmp_path_factory):
    """The collection of the character, linked into a scene with a floor and a shelf."""
    path = saved_human(tmp_path_factory.getbasetemp(), "basic_human")
    empty_file()
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Hero"]
    [hero] = wanted.collections
    bpy.context.scene.collection.children.link(hero)
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    add_cubby(hero.objects["rig"].data.bones["DEF-upper_arm.L"].head_local, SCALE)
    return hero


def override(hero):
    scene = bpy.context.scene
    local = hero.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    if hero in scene.collection.children[:]:
        scene.collection.children.unlink(hero)
    return local.objects["rig"]


def test_motion_and_setup_of_an_override_survive_reopening(linked, tmp_path):
    """Properties need override flags to persist, and linked armature data forbids Edit mode."""
    rig = override(linked)
    assert rig.override_library
    assert rig.data.library or rig.data.override_library
    set_setup(rig, {"limits": {"elbow": [5, 140]}, "padding": {"forearm": 0.005}})
    setup, result = get_setup(rig), reach(rig, "Target", hand="left")
    played = play(rig, span(result.frames))

    reopen(save(tmp_path / "shot.blend"))
    rig = bpy.context.scene.objects["rig"]
    assert get_setup(rig) == setup
    assert setup["limits"] == {"elbow": [5, 140]}
    assert np.abs(play(rig, span(result.frames)) - played).max() < 1e-3
    assert_meets_standard(rig, result.frames, scale=SCALE, hand="DEF-hand.L")
    point = bpy.data.objects["Target"].matrix_world.translation
    assert_palm_on(rig, "DEF-hand.L", point, result.frames[1], SCALE)


def test_a_purely_linked_rig_is_refused_unchanged(linked):
    """It gets a clear message, and no attempt at Edit mode."""
    before = snapshot()
    with pytest.raises(InputError, match=r"rig.*linked.*library override"):
        reach("rig", "Target")
    with pytest.raises(InputError, match="library override"):
        set_setup("rig", {"padding": {"head": 0.01}})
    assert "library override" in check("rig")[0]
    assert snapshot() == before


def test_an_override_that_is_not_editable_is_refused_unchanged(linked):
    """Blender would drop its keys on reopening."""
    rig = override(linked)
    rig.override_library.is_system_override = True
    before = snapshot()
    with pytest.raises(InputError, match=r"rig.*[Ee]ditable"):
        reach(rig, "Target")
    assert snapshot() == before
