"""Helpers for declaring and registering Blender classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy

from ..planning_core.errors import InputError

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


class SceneSettings(NamedTuple):
    """A property group on every scene. Blender stores only what was set, so one without `format` is 1."""

    name: str
    classes: Sequence[Any]  # the group itself comes last
    contents: str  # for messages, in the plural
    format: int

    def register(self) -> None:
        if not hasattr(bpy.types.Scene, self.name):
            register_classes(self.classes)
            setattr(bpy.types.Scene, self.name, props.PointerProperty(type=self.classes[-1]))

    def unregister(self) -> None:
        delattr(bpy.types.Scene, self.name)
        unregister_classes(self.classes)

    def of(self, scene: bpy.types.Scene) -> Any:
        self.register()  # scripts need not have enabled the add-on
        return getattr(scene, self.name)

    def readable(self, scene: bpy.types.Scene) -> Any:
        """Like `of`, but raises InputError if a later version has stored them."""
        if (stored := self.of(scene)).format != self.format:
            raise InputError(
                f"The scene's {self.contents} have format {stored.format}, not {self.format}. "
                "Update Motionwright."
            )
        return stored
