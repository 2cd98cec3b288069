"""What is saved with a scene for exports."""

from typing import Any

import bpy

from ..registration import props, register_classes, unregister_classes
from ..versions import RELATIVE_PATH

_PROPERTY = "motionwright_export"
# Files store these numbers, so they never change.
_FORMATS = (
    ("GLB", "glTF", "The whole scene as one clip, in a .glb", 1),
    ("FBX", "FBX", "The whole scene as one clip", 2),
    ("BVH", "BVH", "The joints of each character, in a file of its own", 4),
    ("MP4", "Video", "A small preview, from the scene's camera or one that follows the action", 8),
    ("NPZ", "NumPy", "Joints, contacts, props and action labels on each frame, in an .npz", 16),
)


def formats_property() -> Any:
    return props.EnumProperty(name="Formats", items=_FORMATS, default={"GLB"}, options={"ENUM_FLAG"})


class MotionwrightExport(bpy.types.PropertyGroup):
    """Blender stores only what was set, so settings without `format` are format 1."""

    format: props.IntProperty(default=1, options={"HIDDEN"})
    path: props.StringProperty(
        name="Path",
        description="The folder and name of the files. Each format adds its suffix",
        default="//export/shot",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
    )
    formats: formats_property()


def settings_of(scene: bpy.types.Scene) -> Any:
    return getattr(scene, _PROPERTY)


def register() -> None:
    register_classes([MotionwrightExport])
    setattr(bpy.types.Scene, _PROPERTY, props.PointerProperty(type=MotionwrightExport))


def unregister() -> None:
    delattr(bpy.types.Scene, _PROPERTY)
    unregister_classes([MotionwrightExport])
