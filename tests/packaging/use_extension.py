"""Install the zip given as the argument, enable it and plan a reach, as a user of Blender would.

Run with `python -I -S use_extension.py ZIP SITE_PACKAGES`, and BLENDER_USER_RESOURCES set to an empty folder.
"""

import gc
import importlib.util
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

BUNDLED = {"llvmlite", "mujoco", "numba", "scipy"}
NOT_IN_BLENDER = BUNDLED | {"fcl", "motionwright", "tqdm"}
MODULE = "bl_ext.user_default.motionwright"
BALL_OVER_A_FLOOR = """
<mujoco><worldbody>
  <geom type="plane" size="0 0 1"/>
  <body pos="0 0 0.5"><freejoint/><geom size="0.1"/></body>
</worldbody></mujoco>
"""


class BlenderOnly:
    """Wraps the finder of site-packages, to hide what a stock Blender does not have."""

    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, target=None):
        return None if name in NOT_IN_BLENDER else self.finder.find_spec(name, target)


def expose_blender(site_packages):
    sys.path.append(site_packages)
    PathFinder.find_spec("bpy")  # creates the folder's finder
    sys.path_importer_cache[site_packages] = BlenderOnly(sys.path_importer_cache[site_packages])
    import bpy  # noqa: F401

    visible = [name for name in NOT_IN_BLENDER if importlib.util.find_spec(name)]
    assert not visible, f"{visible} can be imported before the extension is installed"


def install(archive):
    import addon_utils
    import bpy

    result = bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    assert result == {"FINISHED"}
    assert addon_utils.check(MODULE) == (True, True), "the extension is not enabled"
    assert not BUNDLED & set(sys.modules), f"enabling imported {BUNDLED & set(sys.modules)}"


def reach():
    import bpy

    scene = bpy.context.scene
    bpy.data.batch_remove(list(scene.objects))  # the default cube would bury the character
    assert bpy.ops.motionwright.add_mannequin() == {"FINISHED"}
    target = bpy.data.objects.new("Target", None)
    target.location = (-0.2, -0.45, 1.2)
    scene.collection.objects.link(target)
    bpy.context.view_layer.update()

    assert bpy.ops.motionwright.reach(character="Mannequin", target="Target") == {"FINISHED"}

    rig = bpy.data.objects["Mannequin"]
    scene.frame_set(int(rig.animation_data.action.frame_range[1]))
    miss = (rig.matrix_world @ rig.pose.bones["hand.R"].head - target.location).length
    assert miss < 0.12, f"the wrist ends {miss:.3f} m from the target"


def check_physics_loads_only_on_use():
    assert "mujoco" not in sys.modules, "reaching imported mujoco"
    import mujoco

    model = mujoco.MjModel.from_xml_string(BALL_OVER_A_FLOOR)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    assert abs(data.qpos[2] - 0.1) < 0.002, f"the ball ends at a height of {data.qpos[2]:.3f} m"


def check_policy():
    import addon_utils

    addon_utils._extensions_warnings_get._is_first = True  # Blender remembers its last answer
    warnings = addon_utils._extensions_warnings_get()
    assert not warnings, f"policy warnings: {warnings}"


def check_libraries_are_bundled():
    profile = Path(os.environ["BLENDER_USER_RESOURCES"]).resolve()
    assert "numba" in sys.modules, "planning did not use Numba"
    for name in sorted(BUNDLED):
        origin = Path(importlib.import_module(name).__file__).resolve()
        assert origin.is_relative_to(profile), f"{name} came from {origin}"
    assert not Path(sys.modules["numpy"].__file__).resolve().is_relative_to(profile)


if __name__ == "__main__":
    gc.set_threshold(50_000)  # compiling is quicker
    expose_blender(sys.argv[2])
    install(sys.argv[1])
    check_policy()
    reach()
    check_physics_loads_only_on_use()
    check_policy()
    check_libraries_are_bundled()
