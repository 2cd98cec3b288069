"""Make the viewport's scene match a render's for a moment, since only the viewport's can be read."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from .scene import instanced_collection, is_crowd, rendered_collections, rendered_layers, view_layers

# These refine a surface without moving it much, and are off in the viewport because they are slow.
_DETAIL = {"SUBSURF", "MULTIRES"}
# Switching any modifier on an object with one of these would discard its simulation.
SIMULATIONS = {"CLOTH", "COLLISION", "DYNAMIC_PAINT", "FLUID", "PARTICLE_SYSTEM", "SOFT_BODY"}


@contextmanager
def as_rendered(depsgraph: bpy.types.Depsgraph, wanted: Callable[[bpy.types.Object], bool]) -> Iterator[None]:
    """Show the wanted objects as a render does, and put every switch back afterwards."""
    switches = _Switches()
    for view_layer in view_layers(depsgraph):
        for path in rendered_layers(view_layer.layer_collection):
            switches.add_layer(path, view_layer, wanted)
    if not switches.values and not switches.hidden:
        yield
        return
    with ExitStack() as undo:
        undo.callback(depsgraph.update)
        for (holder, name), value in switches.values.items():
            undo.callback(setattr, holder, name, not value)
            setattr(holder, name, value)
        for obj, view_layer in switches.hidden:
            undo.callback(obj.hide_set, True, view_layer=view_layer)
            obj.hide_set(False, view_layer=view_layer)
        depsgraph.update()
        yield


class _Switches:
    """Collects the switches in which viewport and render differ."""

    def __init__(self) -> None:
        self.values: dict[tuple[Any, str], bool] = {}
        self.hidden: set[tuple[bpy.types.Object, bpy.types.ViewLayer]] = set()
        self._instanced: set[bpy.types.Collection] = set()

    def add_layer(
        self,
        path: tuple[bpy.types.LayerCollection, ...],
        view_layer: bpy.types.ViewLayer,
        wanted: Callable[[bpy.types.Object], bool],
    ) -> None:
        closed = [each for layer in path for each in (layer, layer.collection) if each.hide_viewport]
        for obj in path[-1].collection.objects:
            if is_crowd(obj) and not obj.library:  # to pass over its many instances would be slow
                for modifier in obj.modifiers:
                    self._set(modifier, "show_viewport", False)
            # Each switch costs Blender a pass over the scene, so none is spent on what reads well without.
            if obj.hide_render or _is_plain(obj) or not wanted(obj):
                continue
            self._add_object(obj)
            for each in closed:
                self._set(each, "hide_viewport", False)
            if obj.hide_get(view_layer=view_layer) and not _is_one_mesh(obj):
                self.hidden.add((obj, view_layer))

    def _add_object(self, obj: bpy.types.Object) -> None:
        self._set(obj, "hide_viewport", False)
        if obj.show_instancer_for_render:
            self._set(obj, "show_instancer_for_viewport", True)
        if not any(modifier.type in SIMULATIONS for modifier in obj.modifiers):
            for modifier in obj.modifiers:
                if modifier.type not in _DETAIL:
                    self._set(modifier, "show_viewport", modifier.show_render)
        if (instanced := instanced_collection(obj)) and instanced not in self._instanced:
            self._instanced.add(instanced)
            for collection in rendered_collections(instanced):
                self._set(collection, "hide_viewport", False)
                for member in collection.objects:
                    if not member.hide_render and _has_surface(member):
                        self._add_object(member)

    def _set(self, holder: Any, name: str, value: bool) -> None:
        if getattr(holder, name) != value:
            self.values[holder, name] = value


def _has_surface(obj: bpy.types.Object) -> bool:
    return (
        obj.type in ("MESH", "CURVE", "SURFACE", "FONT", "META") or obj.is_instancer or len(obj.modifiers) > 0
    )


def _is_one_mesh(obj: bpy.types.Object) -> bool:
    return (
        obj.type == "MESH"
        and not obj.is_instancer
        and not any(modifier.type in ("NODES", "PARTICLE_SYSTEM") for modifier in obj.modifiers)
    )


def _is_plain(obj: Any) -> bool:
    """Tell whether an object's surface, if it has one, is known without Blender evaluating it."""
    if obj.type != "MESH":
        return not _has_surface(obj)
    if len(obj.modifiers) or obj.is_instancer or obj.data.shape_keys or obj.data.is_editmode:
        return False
    while obj:
        if obj.animation_data or len(obj.constraints) or obj.rigid_body or obj.parent_type != "OBJECT":
            return False
        obj = obj.parent
    return True
