import numpy as np
import pytest

from motionwright.planning_core.body.puppet import Puppet
from motionwright.planning_core.geometry.rigid import all_placed, level, placed, rigid
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.manipulation.fingers import Fingers
from motionwright.planning_core.manipulation.grasps import find_grasps
from motionwright.planning_core.manipulation.marks import GraspMark
from motionwright.planning_core.manipulation.prop import Prop
from motionwright.planning_core.manipulation.resting import resting_poses, stable_faces
from motionwright.planning_core.manipulation.sites import HANDLE, KINDS, PALM, PINCH, POWER
from motionwright.planning_core.manipulation.workers import present_grasp
from support.errands import THINGS, block
from support.figures import box, room


@pytest.fixture(scope="module")
def fingers(rig):
    return Fingers(Puppet(rig.body, rig.pose()), rig.body, 1)


def prop_of(triangles):
    return Prop("Thing", triangles, np.eye(4))


def grasps_of(fingers, triangles, *marks):
    return find_grasps(prop_of(triangles), [fingers.gripper], marks)[0]


@pytest.mark.parametrize(
    ("thing", "kinds"),
    [("mug", set(KINDS)), ("can", {"power", "pinch"}), ("cube", {"pinch"}), ("crate", {"two-handed"})],
)
def test_a_thing_gets_hundreds_of_grasps_of_the_kinds_that_suit_it(fingers, thing, kinds):
    grasps = grasps_of(fingers, THINGS[thing])
    found = {KINDS[kind] for kind in grasps.kinds}
    assert len(grasps) >= 200
    assert kinds <= found
    assert thing != "crate" or found == kinds


def test_a_handle_grasp_of_a_mug_is_on_its_handle(fingers):
    grasps = grasps_of(fingers, THINGS["mug"])
    assert grasps.contacts[grasps.kinds == HANDLE, 0].min() > 0.04


def test_winding_does_not_matter(fingers):
    flipped = THINGS["can"].copy()
    flipped[::2] = flipped[::2, ::-1]
    assert len(grasps_of(fingers, flipped)) == pytest.approx(len(grasps_of(fingers, THINGS["can"])), rel=0.2)


def test_fingers_close_on_a_can_without_entering_it(rig, fingers):
    prop, grasps = prop_of(THINGS["can"]), grasps_of(fingers, THINGS["can"])
    puppet, body = Puppet(rig.body, rig.pose()), rig.body
    digits = [np.flatnonzero(np.isin(body.skin.owners, finger)) for finger in body.hands[1].fingers]
    wraps = np.flatnonzero((grasps.kinds == POWER) & (np.abs(grasps.frames[:, 2, 1]) > 0.99))
    for row in wraps[np.argsort(np.abs(grasps.contacts[wraps, 2] - 0.065))[:3]]:
        shape, hand = grasps.gripper.shapes[grasps.shapes[row]], grasps.hands(row)
        pose = puppet.hand_poses(1, fingers.close(shape, POWER, [(prop.surface, hand)])[None], shape.opposed)[
            0
        ]
        gaps = []
        for digit in digits:
            x, y, z = all_placed(hand, body.skin.posed(body.skeleton, pose, digit)).T
            gaps.append(np.maximum(np.hypot(x, y) - 0.034, np.abs(z - 0.065) - 0.065).min())
        assert min(gaps) > -0.005
        assert sorted(gaps)[3] < 0.003, "at least four digits touch"


def test_marks_forbid_pin_and_add(fingers):
    top, plain = np.array([0, 0, 0.2]), grasps_of(fingers, THINGS["carton"])
    fewer = grasps_of(fingers, THINGS["carton"], GraspMark("forbidden", top, 0.1, None))
    assert 0 < len(fewer) < len(plain)
    assert np.linalg.norm(fewer.contacts - top, axis=1).min() > 0.1

    pinned = grasps_of(fingers, THINGS["carton"], GraspMark("pinned", top, 0.05, None))
    assert np.array_equal(pinned.pins == 0, np.linalg.norm(plain.contacts - top, axis=1) <= 0.05)

    axes = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
    more = grasps_of(fingers, THINGS["carton"], GraspMark("added", np.array([0, 0, 0.0777]), 0.01, axes))
    assert len(more) > len(plain)
    assert np.allclose(more.contacts[len(plain) :], [0, 0, 0.0777])
    assert (more.kinds[len(plain) :] != PALM).all()


def test_a_prop_knows_its_gap_its_way_out_and_its_support():
    prop, world = prop_of(THINGS["carton"]), World([box("Table", (-1, -1, -0.1), (0, 1, 0))])

    def at(x, z):
        return level(0.0, np.array([x, 0, z]))

    assert prop.fine.gaps(world, np.array([at(-0.5, 0.02), at(-0.5, 1)]), 0.1).distances == pytest.approx(
        [0.02, 0.1]
    )
    assert prop.way_out(world, at(-0.5, -0.008), 0.02) == pytest.approx([0, 0, 0.009], abs=0.002)
    assert prop.way_out(world, at(-0.5, -0.05), 0.02) is None
    assert [
        prop.is_supported(world, at(*each)) for each in ((-0.5, 0), (-0.01, 0), (0.02, 0), (-0.5, 0.05))
    ] == [True, True, False, False]


def test_a_box_is_set_down_on_each_face_and_a_pole_never_on_its_end():
    prop = prop_of(THINGS["brick"])
    poses = resting_poses(prop, room(), rigid(np.eye(3), np.zeros(3)), np.array([1.0, 0, 0]), may_tilt=True)
    assert {round(400 * placed(pose, prop.centre)[2]) * 5 for pose in poses} == {55, 85, 180}
    assert np.abs(stable_faces(prop_of(block(0.02, 0.02, 1)))[:, 2]).max() < 0.1


def test_a_hand_that_is_slightly_off_a_known_grasp_keeps_its_shape(fingers):
    prop, grasps = prop_of(THINGS["can"]), grasps_of(fingers, THINGS["can"])
    row = int(np.flatnonzero(grasps.kinds == PINCH)[0])
    hand = rigid(np.eye(3), np.array([0, 0, 0.005])) @ grasps.hands(row)
    found = present_grasp(prop, grasps, hand, lambda each: each.shapes[0] == grasps.shapes[row])
    assert (found.kinds[0], found.shapes[0]) == (PINCH, grasps.shapes[row])
    assert found.hands(0) == pytest.approx(hand)
    assert present_grasp(prop, grasps, hand, lambda _: False).kinds[0] == POWER


def test_a_hand_near_a_palm_grasp_is_not_taken_to_need_another(fingers):
    prop, grasps = prop_of(THINGS["crate"]), grasps_of(fingers, THINGS["crate"])
    hand = rigid(np.eye(3), np.array([0, 0, 0.005])) @ grasps.hands(0)
    assert present_grasp(prop, grasps, hand, lambda _: True).kinds[0] == POWER
