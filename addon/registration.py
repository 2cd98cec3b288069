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
