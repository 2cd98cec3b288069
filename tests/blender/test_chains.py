"""Any bone chain reaches: the robot arm, a spider's leg and a fox's neck, judged by what Blender plays."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

import motionwright
from motionwright.addon.demos import robot_arm as demo
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.rig import read_rig
from motionwright.planning_core.chains.mechanism import Mechanism
from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.geometry.world import World
from support.data import load_rig
from support.scenes import empty_file, go_to, play, span
from support.standard import assert_meets_standard, measure, skin_points

pytestmark = pytest.mark.alternate

AXES = ["Turret", "Upper Arm", "Elbow", "Forearm", "Wrist", "Tool"]


@pytest.fixture
def arm():
    empty_file()
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    return motionwright.add_robot_arm()


def tool_tip(arm, frame):
    go_to(frame)
    return np.array(arm.matrix_world @ arm.pose.bones["Tool"].tail)


def chain_names(armature, bone, chain_length=0):
    body = read_rig(armature, bpy.context.evaluated_depsgraph_get(), bone, chain_length).body
    return [body.skeleton.names[joint] for joint in body.chain.joints]


def moved_bones(armature, frames):
    travel = np.ptp(play(armature, span(frames)), axis=0).max((1, 2))
    return {bone.name for bone, change in zip(armature.pose.bones, travel, strict=True) if change > 1e-3}


def assert_within_limits(arm, frames):
    for frame in np.arange(frames[0], frames[1] + 0.25, 0.5):
        go_to(frame)
        for bone in arm.pose.bones:
            for axis, angle in zip("xyz", bone.rotation_euler, strict=True):
                low, high = getattr(bone, f"ik_min_{axis}"), getattr(bone, f"ik_max_{axis}")
                if getattr(bone, f"lock_ik_{axis}"):
                    low = high = 0
                assert low - 0.005 <= angle <= high + 0.005, (bone.name, axis, frame)


def test_the_robot_arm_has_six_limited_axes_and_closed_skin(arm):
    for name in AXES:
        bone = arm.pose.bones[name]
        (axis,) = (axis for axis in "xyz" if not getattr(bone, f"lock_ik_{axis}"))
        assert getattr(bone, f"use_ik_limit_{axis}")
    assert sum(arm.pose.bones[name].length for name in AXES[1:]) == pytest.approx(1.2, abs=0.01)
    mesh = arm.children[0].data
    assert (np.bincount([loop.edge_index for loop in mesh.loops]) == 2).all()
    assert skin_points(arm)[:, 2].min() == pytest.approx(0, abs=1e-6)
    assert chain_names(arm, None) == AXES


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (2, 2, 2)])
def test_the_robot_arm_reaches_with_no_bone_named(arm, scale):
    arm.scale, arm.rotation_euler.z, arm.location.x = scale, 0.4, 0.1
    target = add_marker("Target", abs(scale[0]) * Vector((0.6, -0.4, 0.3)))
    target.rotation_euler = (-1.2, 0.3, 2.8)
    result = motionwright.reach(arm, "Target", orient=True)
    assert tool_tip(arm, result.frames[1]) == pytest.approx(np.array(target.location), abs=0.003)
    tool = np.array(arm.matrix_world @ arm.pose.bones["Tool"].matrix)[:3, 1:3] / abs(scale[0])
    assert tool == pytest.approx(np.array(target.matrix_world)[:3, 1:3], abs=0.02)
    assert_within_limits(arm, result.frames)
    assert_meets_standard(arm, result.frames)


def test_a_limit_that_the_user_narrows_is_obeyed(arm):
    turret = arm.pose.bones["Turret"]
    turret.ik_min_y, turret.ik_max_y = math.radians(-10), math.radians(80)
    with pytest.raises(PlanningError, match="within the limits"):
        motionwright.reach(arm, (-0.7, -0.6, 0.3))
    assert_within_limits(arm, motionwright.reach(arm, (0.7, -0.6, 0.3)).frames)


def test_limits_mean_what_they_mean_to_blenders_own_solver(arm):
    """Wherever Blender's IK gets a ball joint when pulled far beyond its limits, the planner's edge is."""
    bone = arm.pose.bones["Tool"]
    bone.lock_ik_x = bone.lock_ik_z = False
    bone.use_ik_limit_x = bone.use_ik_limit_z = True
    bone.ik_min_x, bone.ik_max_x, bone.ik_min_z, bone.ik_max_z = np.radians([-15, 50, -35, 20]).tolist()
    frame, rest = bone.matrix.copy(), read_rig(arm, bpy.context.evaluated_depsgraph_get(), "Tool", 1)
    limits = Mechanism(rest.body, World(), rest.pose).space.limits
    constraint = bone.constraints.new("IK")
    constraint.target, constraint.chain_count = add_marker("Pull", (0, 0, 0)), 1
    for angle in np.arange(0.3, 6.2, 0.7):
        constraint.target.location = frame @ Vector((math.cos(angle), 0.2, math.sin(angle)))
        bpy.context.view_layer.update()
        swing, _ = (frame.inverted() @ bone.matrix).to_quaternion().to_swing_twist("Y")
        assert limits.swing_use(np.array(swing.to_exponential_map())) == pytest.approx(1, abs=0.01)


def test_an_ik_constraint_gives_the_chain_its_length(arm):
    constraint = arm.pose.bones["Tool"].constraints.new("IK")
    constraint.chain_count, constraint.enabled = 3, False
    assert chain_names(arm, "Tool") == AXES[-3:]
    assert chain_names(arm, "Tool", 4) == AXES[-4:]


def test_the_demo_swings_over_the_screen_into_the_rack():
    empty_file()
    arm, moments = demo.play()
    assert tool_tip(arm, moments[1]) == pytest.approx(np.array(bpy.data.objects["Pick"].location), abs=0.003)
    assert tool_tip(arm, moments[-1]) == pytest.approx(
        np.array(bpy.data.objects["Place"].location), abs=0.003
    )
    assert_within_limits(arm, (1, moments[-1]))
    assert_meets_standard(arm, (1, moments[-1]))


def test_a_spiders_leg_steps_onto_a_box():
    spider = load_rig("spider.glb")
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    add_boxes("Box", [((1.15, -0.55, 0), (1.45, -0.3, 0.2))])
    result = motionwright.reach(spider, (1.3, -0.45, 0.2), bone="leg_b_tip_l")
    assert moved_bones(spider, result.frames) <= set(chain_names(spider, "leg_b_tip_l"))
    go_to(result.frames[1])
    assert (
        np.linalg.norm(skin_points(spider) - (1.3, -0.45, 0.2), axis=1).min() < 0.008
    )  # the tip is 8 mm wide
    assert_meets_standard(spider, result.frames)


def test_a_fox_noses_a_post():
    fox = load_rig("fox.glb")
    assert chain_names(fox, "b_Head_05") == ["b_Neck_04", "b_Head_05"]
    low, high = np.array([16, -66, 0]), np.array([28, -54, 44])
    add_boxes("Post", [(low, high)])
    result = motionwright.reach(fox, "Post", bone="b_Head_05")
    assert moved_bones(fox, result.frames) == {"b_Neck_04", "b_Head_05"}
    go_to(result.frames[1])
    skin = skin_points(fox)
    assert np.linalg.norm(skin - np.clip(skin, low, high), axis=1).min() < 0.3
    found = measure(fox, result.frames, scale=79 / 1.8)
    assert found.skin_depth_mm <= 5, found
    assert found.stretch_mm <= 1, found
    assert found.snap_deg_s2 <= 8000, found


def test_a_chain_takes_over_from_its_ik_constraint():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    arm = motionwright.add_robot_arm()
    last = arm.pose.bones[-1]
    last.constraints.new("IK").target = add_marker("Handle", (0.4, -0.5, 0.7))
    before = play(arm, [1, 5, 10])
    result = motionwright.reach(arm, (-0.4, -0.6, 0.5), start_frame=10)
    assert np.abs(play(arm, [1, 5, 10]) - before).max() < 0.002
    go_to(result.frames[1])
    assert last.tail[:] == pytest.approx((-0.4, -0.6, 0.5), abs=0.005)
    assert_meets_standard(arm, (1, result.frames[1]))
