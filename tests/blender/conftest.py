import bpy
import pytest

import motionwright
from motionwright.addon.demos.sets import add_boxes
from support.scenes import empty_file, reopen, save


@pytest.fixture(scope="session", autouse=True)
def _remember_all_bodies():
    """Tests come back to the same rigs after more others than a user would."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("motionwright.addon.rig._bodies._size", 100)
        yield


@pytest.fixture(scope="session")
def stage_file(tmp_path_factory):
    """A saved scene of a mannequin on a floor."""
    empty_file()
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    motionwright.add_mannequin()
    return save(tmp_path_factory.mktemp("stage") / "stage.blend")


@pytest.fixture
def character(stage_file):
    """The mannequin, at the origin of a fresh copy of that scene."""
    reopen(stage_file)
    return bpy.data.objects["Mannequin"]


@pytest.fixture
def registered():
    motionwright.register()
    yield
    motionwright.unregister()


@pytest.fixture(scope="session")
def walk_file(stage_file, tmp_path_factory):
    reopen(stage_file)
    bpy.context.scene.frame_end = motionwright.traverse("Mannequin", (0, -3, 0)).frames[1]
    return save(tmp_path_factory.mktemp("walk") / "walk.blend")


@pytest.fixture
def walker(walk_file):
    """The mannequin, with a walk of 3 m towards -Y."""
    reopen(walk_file)
    return bpy.data.objects["Mannequin"]
