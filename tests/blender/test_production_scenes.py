"""Messy sets: the World holds what Blender would render, and reading it changes nothing."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree

from motionwright import InputError, reach
from motionwright.addon import obstacles
from motionwright.addon.demos.sets import add_boxes, add_object
from motionwright.addon.scene import holding_bone, is_part_of
from support.data import data_path
from support.scenes import NEAR, empty_file, go_to, save
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.alternate


def read(armature=None, **options):
    armature = armature or bpy.data.objects["Rig"]
    return obstacles.read_world(armature, bpy.context.evaluated_depsgraph_get(), **options)


def names(world):
    return {obstacle.name for obstacle in world.obstacles}


def centres(world):
    return world.tree.triangles[:, :9].reshape(-1, 3, 3).mean(1)


def rendered_centres():
    """Ask the renderer's own copy of the scene where its triangles are."""
    found = [np.empty((0, 3))]

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, depsgraph):
            for each in depsgraph.object_instances:
                if each.object.type == "MESH" and each.show_self:
                    triangles = each.object.data.loop_triangles
                    found.extend(each.matrix_world @ triangle.center for triangle in triangles)

    scene = bpy.context.scene
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"))
    bpy.utils.register_class(Witness)
    try:
        scene.render.engine, scene.render.resolution_percentage = "WITNESS", 1
        bpy.ops.render.render()
    finally:
        scene.render.engine = "BLENDER_WORKBENCH"
        bpy.utils.unregister_class(Witness)
    return np.vstack(found)


def switches():
    layer = bpy.context.view_layer
    return (
        [(obj.hide_viewport, obj.show_instancer_for_viewport) for obj in bpy.data.objects],
        [(obj.hide_get(), obj.select_get(), obj.mode) for obj in layer.objects],
        [each.show_viewport for obj in bpy.data.objects for each in obj.modifiers],
        [each.hide_viewport for each in (*bpy.data.collections, *layer.layer_collection.children)],
        [each.object.name for each in bpy.context.evaluated_depsgraph_get().object_instances],
    )


@pytest.fixture
def rig():
    empty_file()
    return add_object("Rig", bpy.data.armatures.new("Rig"))


def box(name="Box", location=(1, 2, 3)):
    obj = add_boxes(name, [((0, 0, 0), (0.3, 0.2, 0.1))])
    obj.location = location
    return obj


def collect(name, *objects, under=None):
    """Move objects to a new collection, which is in the scene only if it is put `under` something."""
    collection = bpy.data.collections.new(name)
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    if under:
        under.children.link(collection)
    return collection


def root():
    return bpy.context.scene.collection


def layer(name):
    bpy.context.view_layer.update()
    return bpy.context.view_layer.layer_collection.children[name]


def instance(name, collection, location=(4, 0, 1)):
    obj = add_object(name, None, location)
    obj.instance_type, obj.instance_collection, obj.rotation_euler = "COLLECTION", collection, (0.2, 0, 1)
    return obj


def scatter(source, realise=False, as_instance=False):
    """Put a copy of an object or a collection on each corner of a box, by Geometry Nodes."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for end in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=end, socket_type="NodeSocketGeometry")
    info = tree.nodes.new(f"GeometryNode{type(source).__name__}Info")
    info.inputs[0].default_value, info.inputs[1].default_value = source, as_instance
    kinds = ["NodeGroupInput", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"]
    kinds[2:2] = ["GeometryNodeRealizeInstances"] * realise
    nodes = [tree.nodes.new(kind) for kind in kinds]
    for index in range(1, len(nodes)):
        tree.links.new(nodes[index - 1].outputs[0], nodes[index].inputs[0])
    tree.links.new(info.outputs[-1], nodes[1].inputs["Instance"])
    obj = box("Scatter", (-3, 0, 0))
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    return obj


def modified():
    obj = box()
    obj.modifiers.new("Array", "ARRAY").count = 3
    return obj


def render_only_modifier():
    obj = modified()
    obj.modifiers[0].show_viewport = False
    return obj


def viewport_only_modifier():
    obj = modified()
    obj.modifiers[0].show_render = False
    return obj


def mirrored_child():
    obj = box()
    obj.parent = add_object("Parent", None, (0, 1, 0))
    obj.parent.scale, obj.rotation_euler.z = (-1, 2, 3), 0.7
    return obj


def constrained():
    obj = box()
    obj.constraints.new("COPY_LOCATION").target = add_object("Hook", None, (7, 7, 7))
    return obj


def non_manifold():
    mesh = bpy.data.meshes.new("Fins")
    points = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, 0, 2), (5, 5, 5)]
    mesh.from_pydata(points, [(5, 6)], [(0, 1, 2), (0, 1, 3), (1, 0, 4), (0, 1, 5)])
    return add_object("Fins", mesh)


def nested_instances():
    inner = collect("Inner", box(), under=root())
    inner.instance_offset, layer("Inner").exclude = (0.5, 0, 0), True
    outer = collect("Outer", modified())
    collect("Child", instance("Nested", inner), under=outer)
    return instance("Set", outer)


def instance_with_switched_members():
    inner = collect("Inner", box())
    boxes = [box(location=(x, 0, 0)) for x in range(4)]
    nested = instance("Nested", inner)
    outer = collect("Outer", *boxes[:2], nested, render_only_modifier(), instance("Shown", inner, (0, 9, 0)))
    boxes[0].hide_viewport = boxes[1].hide_render = nested.hide_render = True
    collect("Proxies", boxes[2], under=outer).hide_render = True
    collect("Details", boxes[3], under=outer).hide_viewport = True
    return instance("Set", outer)


def scattered():
    return scatter(box())


def scattered_and_realised():
    return scatter(box(), realise=True)


def scattered_from_a_hidden_source():
    source = box()
    source.hide_render = source.hide_viewport = True
    return scatter(source, as_instance=True)


def scattered_collection_in_an_instance():
    return instance("Set", collect("Outer", box(), scatter(collect("Stones", box(), modified()))))


def on_vertices():
    obj = box("Points")
    obj.instance_type, obj.show_instancer_for_render = "VERTS", False
    box().parent = obj
    return obj


def particles():
    obj = box("Emitter")
    settings = obj.modifiers.new("Stones", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type = "HAIR", 5, "OBJECT"
    settings.instance_object = box()
    return obj


def pipe():
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.data.bevel_depth = 0.1
    return bpy.context.object


def text():
    bpy.ops.object.text_add()
    return bpy.context.object


def metaball():
    bpy.ops.object.metaball_add()
    bpy.context.object.data.render_resolution = bpy.context.object.data.resolution
    return bpy.context.object


HIDING = {
    "shown": lambda obj: None,
    "hidden": lambda obj: obj.hide_set(True),
    "disabled": lambda obj: setattr(obj, "hide_viewport", True),
    "collection hidden": lambda obj: setattr(
        layer(collect("Off", obj, under=root()).name), "hide_viewport", True
    ),
    "collection disabled": lambda obj: setattr(collect("Off", obj, under=root()), "hide_viewport", True),
}
SETS = [
    modified, render_only_modifier, viewport_only_modifier, mirrored_child, constrained, non_manifold,
    nested_instances, instance_with_switched_members, scattered, scattered_and_realised,
    scattered_from_a_hidden_source, scattered_collection_in_an_instance, on_vertices, particles,
    pipe, text, metaball,
]  # fmt: skip


def assert_reads_as_rendered():
    bpy.context.view_layer.update()
    before = switches()
    found = centres(read())
    assert switches() == before
    expected = rendered_centres()
    assert len(found) == len(expected) > 0
    assert KDTree(found).query(expected)[0].max() < 1e-5
    assert KDTree(expected).query(found)[0].max() < 1e-5


@pytest.mark.parametrize("hiding", HIDING)
@pytest.mark.parametrize("build", SETS)
def test_the_world_is_what_a_render_shows(rig, build, hiding):
    HIDING[hiding](build())
    assert_reads_as_rendered()


def test_a_background_scene_counts(rig):
    background = bpy.data.scenes.new("Background")
    collect("Far", modified(), box(), under=background.collection)
    bpy.context.scene.background_set = background
    assert_reads_as_rendered()


def test_a_linked_set_with_disabled_members_counts(rig, tmp_path):
    instance_with_switched_members()
    path = save(tmp_path / "set.blend")
    empty_file()
    add_object("Rig", bpy.data.armatures.new("Rig"))
    with bpy.data.libraries.load(str(path), link=True) as (_, linked):
        linked.collections = ["Outer"]
    instance("Set", linked.collections[0])
    assert_reads_as_rendered()


def test_reading_hidden_objects_keeps_a_pose_that_is_not_keyed(character):
    bone = character.pose.bones["hand.R"]
    bone.keyframe_insert("scale")
    scattered().hide_viewport = True
    go_to(1)
    bone.scale.x = 2
    assert "Scatter" in names(read(character))
    assert bone.scale.x == 2


def test_a_mesh_in_edit_mode_counts(rig):
    instance("Copy", collect("Source", obj := box(), under=root()))
    add_object("Twin", obj.data)
    add_object("Disabled twin", obj.data, (0, 5, 0)).hide_viewport = True
    add_object("Row", obj.data, (5, 0, 0)).modifiers.new("Array", "ARRAY")
    scatter(obj)
    bpy.context.view_layer.objects.active = obj
    expected = centres(read())
    bpy.ops.object.mode_set(mode="EDIT")
    assert np.allclose(np.sort(centres(read()), axis=0), np.sort(expected, axis=0))
    bpy.ops.mesh.primitive_cube_add()
    assert sum(len(each.triangles) for each in read().obstacles if each.name == obj.name) == 24


def test_subdivision_counts_at_its_viewport_level(rig):
    box().modifiers.new("Smooth", "SUBSURF").show_viewport = False
    assert len(centres(read())) == 12


def test_a_thing_scaled_to_nothing_is_gone(rig):
    box().scale = (0, 0, 0)
    assert not names(read())


def test_a_mirrored_box_is_still_solid(rig):
    box(location=(0, 0, 0)).scale.x = -1
    assert read().encloser(np.array([-0.1, 0.1, 0.05]), np.ones(3)) == "Box"


def test_a_mesh_that_is_not_finite_is_named(rig):
    box("Sound")
    box("Broken").data.vertices[0].co.x = np.nan
    with pytest.raises(InputError, match="Broken"):
        read()


def test_to_plan_maps_all_triangles(rig):
    nested_instances()
    to_plan = np.array([[0, -2.0, 0, 1], [3, 0, 0, 2], [0, 0, 0.01, 3], [0, 0, 0, 1]])
    for plain, mapped in zip(read().obstacles, read(to_plan=to_plan).obstacles, strict=True):
        assert np.allclose(mapped.triangles, plain.triangles @ to_plan[:3, :3].T + to_plan[:3, 3])


@pytest.mark.parametrize(
    ("options", "boxes"),
    [
        ({}, {"Wall": 1, "Cup": 1, "Loose": 1, "Room": 2, "Spare": 1}),
        ({"include": "Near"}, {"Wall": 1, "Cup": 1}),
        ({"include": "Near", "exclude": "Small"}, {"Wall": 1}),
        ({"exclude": "Near"}, {"Loose": 1, "Room": 2, "Spare": 1}),
        ({"include": "Chair"}, {"Room": 1, "Spare": 1}),
        ({"exclude": "Chair"}, {"Wall": 1, "Cup": 1, "Loose": 1, "Room": 1}),
        ({"include": "Furniture"}, {"Room": 1}),
        ({"exclude": "Furniture"}, {"Wall": 1, "Cup": 1, "Loose": 1, "Room": 1, "Spare": 1}),
    ],
    ids=str,
)
def test_collections_choose_the_obstacles(rig, options, boxes):
    collect("Small", box("Cup"), under=collect("Near", box("Wall"), under=root()))
    box("Loose")
    chair, room = collect("Chair", box("Seat")), collect("Room", box("Door"))
    collect("Furniture", instance("Placed", chair), under=room)
    instance("Room", room)
    instance("Spare", chair)
    found = {}
    for name, triangles in read(**options).obstacles:
        found[name] = found.get(name, 0) + len(triangles) // 12
    assert found == boxes


def test_an_unknown_collection_is_refused_with_the_nearest(rig):
    collect("Props", under=root())
    with pytest.raises(InputError, match='Did you mean "Props"'):
        read(exclude="prop")


def test_the_world_is_reused_until_something_in_it_changes(rig):
    obj = box()
    scatter(obj).hide_viewport = True
    world = read()
    rig.location.x = 1
    assert read() is world
    for holder, name, value in (
        (obj, "location", (0, 0, 0)),
        (obj.data.vertices[0], "co", (-1, -1, -1)),
        (obj, "name", "Renamed"),
        (obj, "hide_render", True),
    ):
        setattr(holder, name, value)
        assert world is not (world := read())
        assert read() is world


def test_too_many_triangles_are_refused_before_any_is_read(rig, monkeypatch):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100)
    forest = bpy.context.object
    forest.name, forest.instance_type, forest.hide_viewport = "Forest", "VERTS", True
    tree = add_object("Tree", forest.data)
    tree.parent = forest
    collect("Far", forest, tree, under=root())
    box()
    assert names(read(exclude="Far")) == {"Box"}
    monkeypatch.delattr(obstacles, "local_vertices")
    with pytest.raises(InputError, match=r'limit of 30,000,000 triangles; "Forest"'):
        read()
    assert forest.hide_viewport


def hold(obj, kind, target, bone=""):
    constraint = obj.constraints.new(kind)
    link = constraint.targets.new() if kind == "ARMATURE" else constraint
    link.target, link.subtarget = target, bone
    return constraint


@pytest.mark.parametrize("kind", ["PARENT", "CHILD_OF", "COPY_TRANSFORMS", "COPY_LOCATION", "ARMATURE"])
def test_what_a_bone_holds_is_no_obstacle(character, kind):
    cup, spoon = box("Cup"), box("Spoon")
    spoon.parent = cup
    if kind == "PARENT":
        cup.parent, cup.parent_type, cup.parent_bone = character, "BONE", "hand.R"
    else:
        hold(cup, kind, character, "hand.R")
    assert names(read(character)) == {"Floor"}
    assert holding_bone(cup, character) == holding_bone(spoon, character) == "hand.R"
    assert holding_bone(bpy.data.objects["Floor"], character) == ""


def test_a_prop_is_held_only_while_its_constraint_acts(character):
    cup = box("Cup")
    for bone, influences in (("hand.L", (0, 1, 1)), ("hand.R", (0, 0, 1))):
        constraint = hold(cup, "CHILD_OF", character, bone)
        for frame, constraint.influence in enumerate(influences, 1):
            constraint.keyframe_insert("influence", frame=frame)
    for frame, bone in enumerate(("", "hand.L", "hand.R"), 1):
        go_to(frame)
        assert holding_bone(cup, character) == bone
        assert ("Cup" in names(read(character))) == (not bone)


@pytest.mark.parametrize(("kind", "field"), [("SURFACE_DEFORM", "target"), ("MESH_DEFORM", "object")])
def test_clothes_bound_to_the_skin_are_no_obstacle(character, kind, field):
    setattr(box("Coat").modifiers.new("Bind", kind), field, character.children[0])
    assert names(read(character)) == {"Floor"}


def test_a_cycle_of_constraints_ends(rig):
    first, second = box("First"), box("Second")
    hold(first, "CHILD_OF", second)
    hold(second, "CHILD_OF", first)
    assert not is_part_of(first, rig)


def test_another_character_is_an_obstacle_unless_it_copies_this_one(character):
    other, skin = add_object("Other", character.data, (1, 0, 0)), box("Other skin")
    skin.modifiers.new("Armature", "ARMATURE").object = other
    bpy.context.view_layer.update()
    hold(other.pose.bones["hand.L"], "COPY_LOCATION", character, "hand.R")  # they hold hands
    assert names(read(character)) == {"Floor", "Other skin"}
    for bone in other.pose.bones:
        hold(bone, "COPY_TRANSFORMS", character, bone.name)
    assert names(read(character)) == {"Floor"}


def test_bone_widgets_are_no_obstacles_even_in_an_instance(character):
    character.pose.bones["root"].custom_shape = widget = box("Widget")
    instance("Set", collect("Widgets", widget, under=root()))
    assert names(read(character)) == {"Floor"}


def test_a_small_thing_keeps_its_shape_far_from_the_origin(rig):
    box(location=(5000, -5000, 0))
    assert np.allclose(np.ptp(read().obstacles[0].triangles, axis=(0, 1)), (0.3, 0.2, 0.1), atol=1e-7)


def test_a_reach_on_terrain_7_km_from_the_origin(character):
    bpy.data.objects.remove(bpy.data.objects["Floor"])
    bpy.ops.wm.obj_import(filepath=str(data_path("scenes/undulating.obj")))
    triangles = np.concatenate([each.triangles for each in read(character).obstacles])
    assert len(triangles) == 5202
    character.location = spot = triangles[np.ptp(triangles[..., 2], axis=1).argmin()].mean(0)
    assert np.linalg.norm(spot) > 7000
    result = reach(character, tuple(spot + NEAR), hand="right")
    assert_palm_on(character, "hand.R", spot + NEAR, result.frames[1])


def test_a_reach_over_the_table_in_a_living_room(character):
    bpy.data.objects.remove(bpy.data.objects["Floor"])
    bpy.ops.import_scene.gltf(filepath=str(data_path("scenes/living_room.glb")))
    for obj in bpy.context.selected_objects:
        obj.location.z -= obj.parent is None  # the room's floor is at 1 m
    character.location, target = (-2, 0.95, 0), (-2.15, 0.25, 0.95)
    assert len(centres(read(character))) == 5086
    result = reach(character, target, hand="right")
    assert_meets_standard(character, result.frames, hand="hand.R")
    assert_palm_on(character, "hand.R", target, result.frames[1])
