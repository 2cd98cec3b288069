import numpy as np
import pytest
from numpy.testing import assert_allclose

from motionwright.planning_core.body.anatomy import map_anatomy
from motionwright.planning_core.body.body import build_body
from motionwright.planning_core.body.skeleton import Skeleton
from motionwright.planning_core.errors import InputError
from motionwright.planning_core.progress import finish
from support.figures import ARMS_DOWN, FINGERS, T_POSE, turn

ARM, LEG = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
# A pattern for sided names, the words for the sides, and the names of clavicle, arm and leg.
CONVENTIONS = {
    "Mixamo": ("mixamorig:{0}{1}", "Left Right", "Shoulder Arm ForeArm Hand UpLeg Leg Foot"),
    "Daz": ("{0}{1}", "l r", "Collar ShldrBend ForearmBend Hand ThighBend Shin Foot"),
    "VRoid": ("J_Bip_{0}_{1}", "L R", "Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot"),
    "Epic": ("{1}_{0}", "l r", "clavicle upperarm lowerarm hand thigh calf foot"),
    "swapped sides": ("{1}.{0}", "R L", "shoulder upper_arm forearm hand thigh shin foot"),
}


def with_twist_bones(rig, in_chain):
    for side in "LR":
        for bone, child in (ARM[:2], ARM[1:], LEG[:2], LEG[1:]):
            above, below = f"{bone}.{side}", f"{child}.{side}"
            middle, adopts = 0.5 * (rig.head(above) + rig.head(below)), [below] * in_chain
            rig = rig.with_bone(f"{bone}_twist.{side}", above, middle, rig.head(below), adopts, above)
    return rig


def with_ik_helpers(rig, parent):
    for side in "LR":
        for bone in ("hand", "foot", "shin", "forearm"):
            head = rig.head(f"{bone}.{side}") + np.array([0, {"shin": -0.5, "forearm": 0.5}.get(bone, 0), 0])
            rig = rig.with_bone(f"ik_{bone}.{side}", parent, head, head + np.array([0, 0.1, 0]))
    return rig


def with_tail(rig):
    parent, step = "hips", np.array([0, 0.15, -0.05])
    for index in range(6):
        head = rig.head("hips") + (index + 0.5) * step
        rig = rig.with_bone(f"tail{index}", parent, head, head + step)
        parent = f"tail{index}"
        rig = rig.with_flesh(parent, head + 0.5 * step + 0.04 * np.vstack([np.eye(3), -np.eye(3)]))
    return rig


def stretched(rig, heights, width=1.0):
    """Move hips, neck and crown to other heights."""
    return rig.warped(
        lambda p: np.column_stack([width * p[:, :2], np.interp(p[:, 2], (0, 0.9, 1.52, 1.8), (0, *heights))])
    )


MUTATIONS = {
    "unchanged": lambda rig: rig,
    "twist bones in the chain": lambda rig: with_twist_bones(rig, True),
    "twist bones beside the chain": lambda rig: with_twist_bones(rig, False),
    "IK helpers": lambda rig: with_ik_helpers(rig, "root"),
    "several roots": lambda rig: with_ik_helpers(rig.without("root"), None),
    "tail": with_tail,
    "no fingers": lambda rig: rig.without(*FINGERS),
    "no fingers or toes": lambda rig: rig.without("toe", *FINGERS),
    "no hands": lambda rig: rig.without("hand", *FINGERS),
    "no clavicles": lambda rig: rig.without("shoulder"),
    "no neck": lambda rig: rig.without("neck"),
    "no spine": lambda rig: rig.without("spine", "chest"),
    "T-pose": lambda rig: rig.resting_in(T_POSE),
    "arms down": lambda rig: rig.resting_in(ARMS_DOWN),
    "short legs": lambda rig: stretched(rig, (0.35, 0.97, 1.25)),
    "stilts": lambda rig: stretched(rig, (1.8, 2.3, 2.5), 0.8),
    "ape": lambda rig: stretched(rig, (0.55, 1.4, 1.6), 1.8),
}


def assert_mapped(anatomy, rig):
    for side, arm, leg in zip("LR", anatomy.arms, anatomy.legs, strict=True):
        for limb, bones in ((arm, ARM), (leg, LEG)):
            expected = [name for bone in bones if (name := f"{bone}.{side}") in rig.names]
            assert [rig.names[j] for j in dict.fromkeys((limb.upper, limb.lower, limb.end))] == expected
    assert rig.names[anatomy.pelvis] == "hips"
    assert rig.names[anatomy.neck[-1]] == "head"
    assert [rig.names[j] for j in anatomy.spine] == [n for n in rig.names if n.startswith(("spine", "chest"))]


@pytest.mark.parametrize("skinned", [True, False], ids=["skin", "no skin"])
@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_humanoid_is_mapped_with_and_without_names(rig, mutation, skinned):
    rig = MUTATIONS[mutation](rig)
    for skeleton in (rig.skeleton, rig.nameless().skeleton):
        assert_mapped(map_anatomy(skeleton, rig.skin if skinned else None), rig)


def test_a_named_head_is_found_however_big(rig):
    rig = stretched(rig, (0.35, 0.8, 1.4))
    assert_mapped(map_anatomy(rig.skeleton, rig.skin), rig)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_naming_conventions_do_not_change_the_mapping(rig, convention):
    pattern, sides, words = CONVENTIONS[convention]
    names = {
        f"{bone}.{side}": pattern.format(their_side, word)
        for side, their_side in zip("LR", sides.split(), strict=True)
        for bone, word in zip(("shoulder", *ARM, *LEG), words.split(), strict=True)
    }
    assert_mapped(map_anatomy(rig.renamed(lambda name: names.get(name, name)).skeleton, rig.skin), rig)


@pytest.mark.parametrize(
    ("scale", "degrees"), [(0.01, (0, 0, 90)), (100, (0, 0, 180)), (0.5, (0, 0, -37)), (1, (-90, 0, 0))]
)
def test_any_size_and_facing_is_recognised(rig, scale, degrees):
    body = rig.warped(lambda points: scale * points @ turn(*degrees).T + (5, -7, 2)).nameless().body
    assert_mapped(body.anatomy, rig)
    assert_allclose(body.anatomy.forward, turn(*degrees) @ (0, -1, 0), atol=0.03)
    assert body.scale == pytest.approx(scale, rel=0.02)


def test_a_rig_without_skin_gets_a_body_of_its_size(rig):
    body = finish(build_body(rig.skeleton))
    assert body.scale == pytest.approx(1, abs=0.06)
    assert sum(mass for _, mass, _ in body.masses) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_a_single_chain_is_refused(count):
    points = np.column_stack([np.sin(np.arange(count + 1)), np.arange(count + 1), np.zeros(count + 1)])
    flags = np.ones(count, bool)
    snake = Skeleton(
        tuple(map(str, range(count))), np.arange(count) - 1, points[:-1], points[1:], flags, ~flags
    )
    with pytest.raises(InputError, match="no matching pair of arms and of legs"):
        finish(build_body(snake))


def test_a_rig_without_legs_is_refused(rig):
    rig = rig.without(*LEG, "toe")
    with pytest.raises(InputError, match="no matching pair of arms and of legs"):
        finish(build_body(rig.skeleton, rig.skin))
