"""Any armature becomes links on hinges."""

import bpy
import numpy as np
import pytest

from motionwright import InputError
from motionwright.addon.demos.creature import add_beetle, add_inchworm
from motionwright.addon.physics.jointed_rig import read_jointed_rig
from motionwright.planning_core.physics.jointed import building_jointed
from motionwright.planning_core.physics.jointed_solids import capsules_in, solid_round
from motionwright.planning_core.physics.learning.animal import building_animal
from motionwright.planning_core.progress import finish
from support.scenes import empty_file

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def _empty():
    empty_file()


def animal_of(armature):
    rig = read_jointed_rig(armature)
    return finish(building_animal(rig.body, rig.pose))


def test_locks_and_limits_give_the_hinges_and_the_start_is_the_pose():
    worm = add_inchworm()
    worm.pose.bones["Chest"].rotation_quaternion = (1, 0.2, 0.05, 0)
    rig = read_jointed_rig(worm)
    model, start, _ = finish(building_jointed(rig.body, rig.pose))
    assert [hinge.name for hinge in model.hinges] == ["Rump X", "Chest X", "Head X"]
    assert model.hinges[0][2:4] == pytest.approx((-1.3, 1.3))
    assert start[8] == pytest.approx(2 * np.arctan(0.2), abs=1e-3)
    assert np.allclose(model.poses(start).positions, rig.pose.positions)
    assert np.allclose(model.poses(start).rotations, rig.pose.rotations)


def test_masses_go_by_volume_unless_they_are_given():
    rig = read_jointed_rig(add_inchworm())
    model = finish(building_jointed(rig.body, rig.pose, 10, {"Head": 4})).model
    assert [model.kilogram * link.mass for link in model.links] == pytest.approx([2, 2, 2, 4], rel=0.02)
    with pytest.raises(InputError, match="add up to 4 kg"):
        finish(building_jointed(rig.body, rig.pose, 3, {"Head": 4}))
    with pytest.raises(InputError, match='Did you mean "Head"'):
        finish(building_jointed(rig.body, rig.pose, None, {"Haed": 4}))


def test_a_body_is_the_same_however_it_is_placed_or_posed():
    beetle = add_beetle()
    usual = animal_of(beetle)
    assert usual.has_legs
    assert len(usual.feet) == 6
    assert np.array_equal(usual.mirror @ usual.mirror, np.eye(len(usual.mirror)))
    beetle.rotation_euler, beetle.scale, beetle.location = (0.2, 0, 2), (3, 3, 3), (5, 6, 7)
    beetle.pose.bones["Hind Thigh.L"].rotation_quaternion = (1, 0.3, 0.1, 0.2)
    assert usual.build.difference(animal_of(beetle).build) == ""


def test_a_bare_armature_gets_sticks_for_limbs():
    beetle = add_beetle()
    bpy.data.objects.remove(beetle.children[0])
    assert len(animal_of(beetle).feet) == 6


@pytest.mark.parametrize("top", [(0.3, 0.04), (0.0, 1.0)], ids=["disc", "spike"])
def test_capsules_reach_as_far_as_the_skin(top):
    ring = np.column_stack([np.cos(angles := np.arange(32) * np.pi / 16), np.sin(angles), np.zeros(32)])
    points = np.vstack([(top[0] or 0.02) * ring, top[0] * ring + np.array([0, 0, top[1]])])
    shapes = capsules_in(solid_round(points))
    for way in ((0, 0, -1), (0.2, 0, -0.98), (0.1, -0.1, -0.99), (0, 0, 1)):
        reach = max((ends @ way).max() + radius for ends, radius in shapes)
        assert reach == pytest.approx((points @ way).max(), abs=0.005)
