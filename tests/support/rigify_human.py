"""A generated Rigify human with a skin of boxes round its deform bones."""

import functools
import os
import subprocess
import sys
from itertools import product

import bpy
from mathutils import Vector

RADII = {"spine": 0.07, "thigh": 0.06, "shin": 0.045, "upper_arm": 0.04, "forearm": 0.03, "shoulder": 0.03}
RADII |= {"hand": 0.013, "palm": 0.012, "f_": 0.008, "thumb": 0.009, "foot": 0.016, "toe": 0.016}
FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def generate(path, metarig):
    """Save a file with the rig "rig" and its "Skin" in the collection "Hero"."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    source = bpy.context.object
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(source)

    vertices, faces, names = [], [], []
    for bone in rig.data.bones:
        radius = next((size for part, size in RADII.items() if bone.name.startswith(f"DEF-{part}")), None)
        if radius:
            faces += [[len(vertices) + corner for corner in face] for face in FACES]
            corners = product((-radius, radius), (0, bone.length), (-radius, radius))
            vertices += [bone.matrix_local @ Vector(corner) for corner in corners]
            names.append(bone.name)
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(vertices, [], faces)
    skin = bpy.data.objects.new("Skin", mesh)
    for index, name in enumerate(names):
        skin.vertex_groups.new(name=name).add(range(8 * index, 8 * index + 8), 1, "REPLACE")
    skin.parent = rig
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    hero = bpy.data.collections.new("Hero")
    bpy.context.scene.collection.children.link(hero)
    for collection in rig.users_collection:
        collection.objects.unlink(rig)
    for obj in (rig, skin):
        hero.objects.link(obj)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


@functools.cache
def saved_human(folder, metarig="human"):
    """Return the path of such a file. Rigify runs in a child process, since bpy cannot exit after it."""
    path = folder / f"rigify_{metarig}.blend"
    subprocess.run([sys.executable, "-P", __file__, path, metarig], check=True, timeout=200)
    return path


if __name__ == "__main__":
    generate(*sys.argv[1:])
    os._exit(0)
