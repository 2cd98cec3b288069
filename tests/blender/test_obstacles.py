"""What a render shows is an obstacle, and nothing else is."""

import bpy
import numpy as np
import pytest

from motionwright import PlanningError, reach
from motionwright.addon.demos.sets import add_boxes, add_object
from support.scenes import NEAR, go_to
from support.standard import assert_meets_standard, assert_palm_on, skin_points

pytestmark = pytest.mark.alternate

ASIDE = 3


@pytest.fixture
def crate(character):
    """A box that buries the point NEAR."""
    crate = add_boxes("Crate", [((-0.1,) * 3, (0.1,) * 3)])
    crate.location = NEAR
    return crate


def move_to_collection(obj, in_scene=True):
    collection = bpy.data.collections.new("Props")
    bpy.context.scene.collection.objects.unlink(obj)
    collection.objects.link(obj)
    if in_scene:
        bpy.context.scene.collection.children.link(collection)
    return collection


def plain(crate):
    pass


def mirrored(crate):
    crate.scale.x = -1


def hidden_in_the_viewport(crate):
    crate.hide_set(True)


def disabled_in_the_viewport(crate):
    crate.hide_viewport = True


def in_a_collection_disabled_in_the_viewport(crate):
    move_to_collection(crate).hide_viewport = True


def made_by_a_modifier(crate):
    crate.location.x -= ASIDE
    crate.modifiers.new("Array", "ARRAY").relative_offset_displace = (ASIDE / 0.2, 0, 0)


def instanced_by_a_collection(crate):
    crate.location = (ASIDE, 0, 0)
    crate.name = "Source"
    instancer = add_object("Crate", None, np.subtract(NEAR, (0, ASIDE, 0)))
    instancer.rotation_euler.z = np.pi / 2
    instancer.instance_type, instancer.instance_collection = "COLLECTION", move_to_collection(crate, False)


def instanced_by_geometry_nodes(crate):
    tree = bpy.data.node_groups.new("Instance", "GeometryNodeTree")
    for end in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=end, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeGeometryToInstance", "NodeGroupOutput")
    source, instance, output = (tree.nodes.new(kind) for kind in kinds)
    tree.links.new(source.outputs[0], instance.inputs[0])
    tree.links.new(instance.outputs[0], output.inputs[0])
    crate.modifiers.new("Nodes", "NODES").node_group = tree


def not_rendered(crate):
    crate.hide_render = True


def in_a_collection_that_is_not_rendered(crate):
    move_to_collection(crate).hide_render = True


def in_an_excluded_collection(crate):
    move_to_collection(crate)
    bpy.context.view_layer.layer_collection.children["Props"].exclude = True


def a_bone_widget(crate):
    bpy.data.objects["Mannequin"].pose.bones["root"].custom_shape = crate


def removed_by_a_modifier(crate):
    crate.modifiers.new("Mask", "MASK").vertex_group = crate.vertex_groups.new().name


@pytest.mark.parametrize(
    "change",
    [
        plain,
        mirrored,
        hidden_in_the_viewport,
        disabled_in_the_viewport,
        in_a_collection_disabled_in_the_viewport,
        made_by_a_modifier,
        instanced_by_a_collection,
        instanced_by_geometry_nodes,
    ],
)
def test_a_rendered_mesh_is_in_the_way(character, crate, change):
    change(crate)
    with pytest.raises(PlanningError, match="Crate") as caught:
        reach(character, NEAR)
    assert caught.value.blocker == "Crate"


@pytest.mark.parametrize(
    "change",
    [
        not_rendered,
        in_a_collection_that_is_not_rendered,
        in_an_excluded_collection,
        a_bone_widget,
        removed_by_a_modifier,
    ],
)
def test_a_mesh_that_no_render_shows_is_not_in_the_way(character, crate, change):
    change(crate)
    assert_palm_on(character, "hand.R", NEAR, reach(character, NEAR).frames[1])


def test_an_obstacle_moved_between_plans_is_seen_where_it_is(character, crate):
    crate.location.x += ASIDE
    reach(character, NEAR)
    crate.location = NEAR
    with pytest.raises(PlanningError, match="Crate"):
        reach(character, NEAR)


def test_the_hand_goes_round_a_sheet_without_thickness(character):
    mesh = bpy.data.meshes.new("Sheet")
    mesh.from_pydata([(-0.8, -0.2, 1.1), (0, -0.2, 1.1), (0, -0.8, 1.1), (-0.8, -0.8, 1.1)], [], [range(4)])
    add_object("Sheet", mesh)
    assert_meets_standard(character, reach(character, NEAR, hand="right").frames, hand="hand.R")


def test_a_mesh_target_is_touched_on_its_surface(character, crate):
    crate.location.y -= 0.1
    result = reach(character, crate, hand="right")
    assert_meets_standard(character, result.frames, hand="hand.R", gripping=True)
    go_to(result.frames[1])
    assert np.abs(np.subtract(result.palms["right"], crate.location)).max() == pytest.approx(0.1, abs=0.015)
    assert np.abs(skin_points(character) - np.array(crate.location)).max(1).min() < 0.105


def test_soles_a_little_in_the_floor_are_no_collision(character):
    character.location.z = -0.008
    assert_meets_standard(character, reach(character, NEAR).frames)
