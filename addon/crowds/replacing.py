"""Take an earlier bake out of the file, once the new one is complete."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from . import records
from .figures import take_templates
from .instances import is_crowd, remove_crowd

_KINDS = ("collections", "objects", "meshes", "armatures", "actions", "node_groups", "materials")


@contextmanager
def taking_names() -> Iterator[None]:
    """Let what is made inside drop the number that Blender gave it, if its namesake is gone by the end."""
    before = {kind: {each.session_uid: each.name for each in getattr(bpy.data, kind)} for kind in _KINDS}
    yield
    for kind, known in before.items():
        blocks = list(getattr(bpy.data, kind))
        freed = set(known.values()) - {each.name for each in blocks}
        for block in (each for each in blocks if each.session_uid not in known):
            if (plain := re.sub(r"\.\d{3,}", "", block.name)) in freed:
                block.name = plain
                freed.remove(plain)


def new_collection(name: str, earlier: bpy.types.Collection | None, undo: ExitStack) -> bpy.types.Collection:
    """Make a crowd's collection, which takes over the name of the one before it."""
    if earlier:
        undo.callback(setattr, earlier, "name", name := earlier.name)
        earlier.name = f"{name} (earlier)"
    undo.callback(bpy.data.collections.remove, collection := bpy.data.collections.new(name))
    return collection


def link_in_place(collection: bpy.types.Collection, earlier: bpy.types.Collection | None) -> None:
    """Put a crowd where the one before it is."""
    top = bpy.context.scene.collection
    parents = [each for each in top.children_recursive if earlier in each.children.values()]
    parent = next((each for each in parents if not each.library and not each.override_library), top)
    parent.children.link(collection)


def remove_objects(objects: Sequence[Any]) -> None:
    """Remove copies of characters, with those of their actions that nothing else uses."""
    actions = {obj.animation_data.action for obj in objects if obj.animation_data} - {None}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([each for each in actions if each.users == each.use_fake_user])


def remove_bake(crowd: Any, heir: Any) -> None:
    """Whatever the user has put into a crowd's collection goes to the `heir`."""
    parts = records.parts_of(crowd)
    for obj in set(crowd.objects) - set(parts):
        heir.objects.link(obj)
    for child in crowd.children:
        heir.children.link(child)
    if not (points := [obj for obj in parts if is_crowd(obj)]):  # which would take the mannequin along
        mannequin = take_templates(crowd)
        bpy.data.batch_remove([*mannequin, *(obj.data for obj in mannequin)])
    remove_objects([obj for obj in parts if obj not in points])
    for obj in points:
        remove_crowd(obj)
    heir.color_tag = crowd.color_tag
    bpy.data.collections.remove(crowd)
