"""What is saved with a scene for exports."""

from typing import Any

import bpy

from ..registration import SceneSettings, props
from ..versions import RELATIVE_PATH

FORMAT = 1
# Files store these numbers, so they never change.
_FORMATS = (
    ("GLB", "glTF", "The whole scene as one clip, in a .glb", 1),
    ("FBX", "FBX", "The whole scene as one clip", 2),
    ("BVH", "BVH", "The joints of each character, in a file of its own", 4),
    ("MP4", "Video", "A small preview, from the scene's camera or one that follows the action", 8),
    ("NPZ", "NumPy", "Joints, contacts, props and action labels on each frame, in an .npz", 16),
)


def formats_property() -> Any:
    return props.EnumProperty(
        name="Formats",
        description="Shift-click to choose several",
        items=_FORMATS,
        default={"GLB"},
        options={"ENUM_FLAG"},
    )


class MotionwrightExport(bpy.types.PropertyGroup):
    """Blender stores only what was set, so settings without `format` are format 1."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    path: props.StringProperty(
        name="Path",
        description="The folder and name of the files. Each format adds its suffix",
        default="//export/shot",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
    )
    formats: formats_property()


_STORED = SceneSettings("motionwright_export", [MotionwrightExport], "export settings", FORMAT)
register, unregister, settings_of = _STORED.register, _STORED.unregister, _STORED.of
