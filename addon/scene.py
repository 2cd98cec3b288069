"""Which meshes of a scene count, and which of them belong to a character."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix

CROWD_KEY = "motionwright_trails"
_HOLDS = {"CHILD_OF", "COPY_TRANSFORMS", "COPY_LOCATION"}
_BOUND_TO = {"ARMATURE": "object", "MESH_DEFORM": "object", "SURFACE_DEFORM": "target"}
_NO_INDEX = 2**31 - 1  # pads an instance's persistent_id

# The object in the scene, the instancers nested in it, and last the object that has the mesh.
Lineage = tuple[bpy.types.Object, ...]


class PlacedMesh(NamedTuple):
    """An evaluated mesh. It is valid until the scene is next evaluated."""

    owner: bpy.types.Object  # the object in the scene that puts it there
    is_instance: bool
    mesh: Any  # a Mesh
    to_world: Matrix


def is_crowd(obj: bpy.types.Object) -> bool:
    """Tell whether an object holds the trails of a baked crowd."""
    return obj.type == "MESH" and obj.get(CROWD_KEY) is not None


def is_skinned_to(obj: bpy.types.Object, armature: bpy.types.Object) -> bool:
    if obj.parent == armature and obj.parent_type == "ARMATURE":
        return True
    return any(
        isinstance(each, bpy.types.ArmatureModifier) and each.object == armature for each in obj.modifiers
    )


def is_part_of(obj: bpy.types.Object | None, armature: bpy.types.Object) -> bool:
    """Tell whether an object is the character or its skin, or is worn or held, however indirectly."""
    return obj is not None and (obj == armature or any(each == armature for each, _ in _all_carriers(obj)))


def carriers_of(obj: bpy.types.Object) -> set[bpy.types.Object]:
    """Return all that an object is part of, itself included."""
    return {obj, *(each for each, _ in _all_carriers(obj))}


def holding_bone(obj: bpy.types.Object, armature: bpy.types.Object) -> str:
    """Name the bone that carries an object by parenting or a constraint, or return "" if none does."""
    bones = armature.data.bones
    return next((bone for each, bone in _all_carriers(obj) if each == armature and bone in bones), "")


def _all_carriers(obj: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, str]]:
    waiting, seen = list(_carriers(obj))[::-1], {obj}
    while waiting:
        carrier, bone = waiting.pop()
        yield carrier, bone
        if carrier not in seen:  # constraints can form a cycle
            seen.add(carrier)
            waiting += list(_carriers(carrier))[::-1]


def _carriers(obj: Any) -> Iterator[tuple[bpy.types.Object, str]]:
    """Yield the objects that take this one along, each with its bone or "". The last word comes first."""
    yield from _holders(obj.constraints)
    if obj.parent:
        yield obj.parent, obj.parent_bone if obj.parent_type == "BONE" else ""
    for modifier in obj.modifiers:
        if modifier.type in _BOUND_TO and (target := getattr(modifier, _BOUND_TO[modifier.type])):
            yield target, ""
    if obj.pose:
        # A game skeleton that copies a control rig bone by bone is the same character.
        bones = obj.pose.bones
        leaders = [{each for each, _ in _holders(bone.constraints, "COPY_ROTATION")} for bone in bones]
        for leader in set().union(*leaders) - {obj}:
            if 2 * sum(leader in each for each in leaders) > len(bones):
                yield leader, ""


def _holders(constraints: Any, *also: str) -> Iterator[tuple[bpy.types.Object, str]]:
    for constraint in constraints[:][::-1]:
        if not constraint.enabled or constraint.influence == 0:
            continue
        if constraint.type == "ARMATURE":
            targets = sorted(constraint.targets, key=lambda each: -each.weight)
            yield from ((each.target, each.subtarget) for each in targets if each.target and each.weight)
        elif (constraint.type in _HOLDS or constraint.type in also) and constraint.target:
            yield constraint.target, constraint.subtarget


def rendered_meshes(
    depsgraph: bpy.types.Depsgraph, wanted: Callable[[Lineage], bool] = lambda lineage: True
) -> Iterator[PlacedMesh]:
    """Yield the meshes that a render would show, of those that are `wanted`.

    Curves, text and Geometry Nodes arrive as instances. Of a hidden object Blender offers only its own
    mesh, so read within `as_rendered` to get the rest.
    """
    widgets = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    rendered = dict.fromkeys(obj for obj in rendered_objects(depsgraph) if obj not in widgets)
    lineages, verdicts, seen = _Lineages(), dict[Lineage, bool](), set()
    # Cached, because a second to_mesh frees the first one's result.
    converted = functools.cache(lambda obj: obj.evaluated_get(depsgraph).to_mesh())

    def filled(mesh: Any, obj: bpy.types.Object) -> Any:
        """In Edit Mode a mesh may only wrap the one being edited, and have no arrays."""
        return converted(obj) if mesh.is_editmode and not len(mesh.polygons) else mesh

    for instance in depsgraph.object_instances:
        obj, lineage = instance.object, None
        if obj.type != "MESH":
            continue
        source = obj.original
        if is_instance := instance.is_instance:
            lineage = lineages.of(instance, source)
        elif _shows_itself(source):
            lineage = (source,)
            seen.add(source)
        if lineage is None:
            continue
        if lineage not in verdicts:
            verdicts[lineage] = lineage[0] in rendered and source not in widgets and wanted(lineage)
        if verdicts[lineage]:
            yield PlacedMesh(lineage[0], is_instance, filled(obj.data, source), instance.matrix_world.copy())
    # Animators hide walls to see past them. The walls are still in the shot.
    for obj in rendered:
        if obj not in seen and obj.type == "MESH" and _shows_itself(obj) and wanted((obj,)):
            mesh = filled(obj.evaluated_get(depsgraph).data, obj)
            yield PlacedMesh(obj, False, mesh, world_matrix(obj, depsgraph))


def _shows_itself(obj: bpy.types.Object) -> bool:
    """Tell whether an object is rendered in its own place, and not only as or through instances."""
    if not obj.show_instancer_for_render and (obj.is_instancer or len(obj.particle_systems)):
        return False
    return obj.parent is None or obj.parent.instance_type not in ("VERTS", "FACES")


class _Lineages:
    """Traces instances back through nested collections."""

    def __init__(self) -> None:
        self._members: dict[bpy.types.Collection, list[bpy.types.Object | None]] = {}

    def of(self, instance: bpy.types.DepsgraphObjectInstance, source: bpy.types.Object) -> Lineage | None:
        """Return None if an object or collection on the way is not rendered."""
        lineage = [instance.parent.original]
        if lineage[0].instance_type == "COLLECTION":
            # From the inside out, these are the places of the objects in their collections.
            places = [place for place in instance.persistent_id[:] if place != _NO_INDEX]
            while places and (collection := instanced_collection(lineage[-1])):
                members, place = self._rendered_members(collection), places.pop()
                if not 0 <= place < len(members):
                    break
                if (member := members[place]) is None:
                    return None
                lineage.append(member)
        return (*lineage, source)

    def _rendered_members(self, collection: bpy.types.Collection) -> list[bpy.types.Object | None]:
        if collection not in self._members:
            shown = {obj for each in rendered_collections(collection) for obj in each.objects}
            self._members[collection] = [
                obj if obj in shown and not obj.hide_render else None for obj in collection.all_objects
            ]
        return self._members[collection]


def instanced_collection(obj: bpy.types.Object) -> bpy.types.Collection | None:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def rendered_collections(collection: bpy.types.Collection) -> Iterator[bpy.types.Collection]:
    """Yield a collection and all below it, as far as they are enabled in renders."""
    if not collection.hide_render:
        yield collection
        for child in collection.children:
            yield from rendered_collections(child)


def rendered_layers(
    layer: bpy.types.LayerCollection, above: tuple[bpy.types.LayerCollection, ...] = ()
) -> Iterator[tuple[bpy.types.LayerCollection, ...]]:
    """Yield the path to each of a view layer's collections whose objects are rendered."""
    if not layer.collection.hide_render:
        if not layer.exclude:
            yield (*above, layer)
        for child in layer.children:
            yield from rendered_layers(child, (*above, layer))


def view_layers(depsgraph: bpy.types.Depsgraph) -> Iterator[bpy.types.ViewLayer]:
    """Yield the view layer, and those of the background scenes behind it."""
    yield depsgraph.view_layer
    scene = depsgraph.scene
    while scene := scene.background_set:
        yield next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def rendered_objects(depsgraph: bpy.types.Depsgraph) -> Iterator[bpy.types.Object]:
    """Yield the scene's objects that are enabled in renders, once for each collection that has them."""
    for view_layer in view_layers(depsgraph):
        for path in rendered_layers(view_layer.layer_collection):
            yield from (obj for obj in path[-1].collection.objects if not obj.hide_render)


def world_matrix(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Matrix:
    """Return where an object is, also if it is disabled in the viewport, where Blender does not place it."""
    evaluated = obj.evaluated_get(depsgraph)
    if evaluated.is_evaluated:
        return evaluated.matrix_world
    if obj.parent is None:
        return obj.matrix_basis
    return world_matrix(obj.parent, depsgraph) @ obj.matrix_parent_inverse @ obj.matrix_basis
