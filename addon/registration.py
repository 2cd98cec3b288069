"""Helpers for declaring and registering Blender classes."""

from collections.abc import Sequence
from typing import Any

import bpy

# Blender's type stubs say that these functions return nothing.
props: Any = bpy.props


def register_classes(classes: Sequence[Any]) -> None:
    for each in classes:
        bpy.utils.register_class(each)


def unregister_classes(classes: Sequence[Any]) -> None:
    for each in reversed(classes):
        bpy.utils.unregister_class(each)


def register_text(name: str) -> None:
    """Give all objects a hidden string. Unlike a custom property, it can be set on a library override."""
    if not hasattr(bpy.types.Object, name):
        setattr(
            bpy.types.Object, name, props.StringProperty(options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"})
        )
