"""The public test data, which is not part of the repository."""

import functools
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
import pytest

from motionwright import add_mannequin

from .scenes import empty_file, reopen, save
from .standard import skin_points


class Humanoid(NamedTuple):
    file: str
    pelvis: str
    upper_arm: str  # this and the following are on the left
    hand: str
    foot: str
    facing: int = -1  # along Y


HUMANOIDS = {
    "cesium_man": Humanoid(
        "cesium_man.glb",
        "Skeleton_torso_joint_1",
        "Skeleton_arm_joint_L__4_",
        "Skeleton_arm_joint_L__2_",
        "leg_joint_L_3",
    ),
    "knight": Humanoid("kaykit_knight.glb", "hips", "upperarm.l", "wrist.l", "foot.l"),
    "makehuman": Humanoid("makehuman_cmu_rig.blend", "Hips", "LeftArm", "LeftHand", "LeftFoot"),
    "quaternius": Humanoid(
        "quaternius_ual/AnimationLibrary_Godot_Standard.gltf",
        "DEF-hips",
        "DEF-upper_arm.L",
        "DEF-hand.L",
        "DEF-foot.L",
    ),
    "readyplayerme": Humanoid("readyplayerme_template.fbx", "Hips", "LeftArm", "LeftHand", "LeftFoot"),
    "rocketbox": Humanoid(
        "rocketbox_male_adult_17.fbx", "Bip01 Pelvis", "Bip01 L UpperArm", "Bip01 L Hand", "Bip01 L Foot"
    ),
    "unreal": Humanoid("unreal_named_male.glb", "pelvis", "upperarm_l", "hand_l", "foot_l"),
    "vrm": Humanoid("vrm_cryptovoxels.vrm", "Hips", "Left arm", "Left wrist", "Left ankle", facing=1),
}


def data_path(relative):
    """Return the path of a file of the data, or skip the test."""
    root = Path(
        os.environ.get("MOTIONWRIGHT_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data"
    )
    if not (path := root / relative).exists():
        pytest.skip(
            f"{relative} is not in {root}; set MOTIONWRIGHT_DATA to the folder of the public test data"
        )
    return path


def load_rig(file):
    """Open a file with only a rig, as the importer's default settings leave it, and return its armature."""
    reopen(_imported(data_path(f"rigs/{file}")))
    return next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory()


@functools.cache
def _imported(path):
    """Importing takes far longer than opening what it makes."""
    empty_file()
    if path.suffix == ".blend":
        with bpy.data.libraries.load(str(path)) as (source, appended):
            appended.objects = source.objects
        for obj in appended.objects:
            if obj.type == "ARMATURE" or obj.find_armature():
                bpy.context.scene.collection.objects.link(obj)
    elif path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path))
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
    bpy.context.scene.frame_set(1)
    return save(Path(_scratch().name) / f"{path.name}.blend")


def load_humanoid(name):
    return load_rig(HUMANOIDS[name].file)


def load_character(name):
    """Return the mannequin or one of HUMANOIDS, alone in a file, and its size against an adult's."""
    if name == "mannequin":
        empty_file()
    armature = add_mannequin() if name == "mannequin" else load_humanoid(name)
    return armature, float(np.ptp(skin_points(armature)[:, 2])) / 1.8


def load_things():
    """Return the triangles of the public bottle, brought down to 22 cm, and chair. Empties the file."""
    things = {}
    for name, file, size in (
        ("bottle", "kaykit_bottle.glb", 0.25),
        ("chair", "monobloc_chair/plastic_monobloc_chair_01_1k.gltf", 1),
    ):
        path = data_path(f"scenes/{file}")
        empty_file()
        bpy.ops.import_scene.gltf(filepath=str(path))
        (obj,) = (each for each in bpy.context.scene.objects if each.type == "MESH")
        points = size * np.array([obj.matrix_world @ each.co for each in obj.data.vertices])
        things[name] = points[[each.vertices[:] for each in obj.data.loop_triangles]]
    return things
