"""Put one of a sweep's characters in the place of the job's own."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError, suggest
from ...planning_core.geometry.rigid import inverted, level
from ...planning_core.geometry.rotations import apply, yaw_of
from .. import files
from ..api import add_mannequin
from ..job_file import Job
from ..lookup import find_character
from ..rig import read_rig
from ..scene import is_part_of
from ..units import metres_per_unit
from .placing import generator, shift
from .runs import scene_files
from .sweeps import Table


def cast(job: Job, changes: Table) -> Table:
    """Change the open scene, and return what the report says of it."""
    scene, character, role = bpy.context.scene, changes["character"], changes["replace"]
    idle = [find_character(scene, name) for name in changes["idle"]]
    present = [obj for obj in scene.objects if obj.type == "ARMATURE" and obj not in idle]
    old = None
    # The role need not be in the scene, if there is nobody whom a misspelt name could mean.
    if present and (role is not None or "armature" not in character):
        old = find_character(scene, role)
    if "armature" in character:
        new = find_character(scene, character["armature"])
        if old and new not in (old, *idle):
            raise InputError(
                f'"{new.name}" has a part of its own in the job, and cannot take "{role}"\'s too.'
            )
        drawn = {}
    elif "file" in character:
        new = _bring_in(scene_files(job, changes)[-1], character["name"])
        drawn = {"file": character["file"]}
    else:
        height = generator(int(job.seed), "height").uniform(*character["height"])
        new = add_mannequin(height=height / metres_per_unit(scene))
        drawn = {"height": height}
    if old and old != new:
        shift(new, _stand(old) @ inverted(_stand(new)))
    name = old.name if old else role
    leaving = [each for each in (old, *idle) if each and each != new]
    bpy.data.batch_remove([obj for obj in scene.objects if any(is_part_of(obj, each) for each in leaving)])
    if name and "armature" not in character:
        new.name = name
    bpy.context.view_layer.update()
    return {"name": new.name, **drawn}


def _stand(armature: bpy.types.Object) -> Floats:
    """Return the (4, 4) placement of the ground under a humanoid, turned as it faces, or else its origin."""
    try:
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get())
    except InputError:
        rig = None
    if rig is None or not hasattr(rig.body, "anatomy"):
        return level(armature.matrix_world.to_euler().z, np.array(armature.matrix_world.translation))
    # Rigs differ in where their origin is and which of their axes is forward.
    body, to_world = rig.body, np.linalg.inv(rig.to_plan)[:3, :3]
    place = rig.pose.positions[[leg.end for leg in body.anatomy.legs]].mean(0)
    place[2] = body.skin.posed(body.skeleton, rig.pose)[:, 2].min()
    left = apply(rig.pose.rotations[body.anatomy.pelvis], body.anatomy.left)
    return level(yaw_of(to_world @ left), to_world @ place)


def _bring_in(path: Path, name: str | None) -> bpy.types.Object:
    """Add an armature of a file, with all that is part of it and nothing else. It stands still."""
    scene, before = bpy.context.scene, set(bpy.data.objects)
    if path.suffix.lower() == ".blend":
        libraries: Any = bpy.data.libraries
        try:
            with files.quiet(), libraries.load(str(path)) as (theirs, ours):
                names = list(theirs.objects)
                ours.objects = list(names)
        except (OSError, ValueError) as error:
            raise InputError(f'The character "{path}" cannot be opened: {error}') from None
        added: dict[str, Any] = {each: obj for each, obj in zip(names, ours.objects, strict=True) if obj}
    else:
        # Names that the scene has would be changed on the way in.
        kept = {obj: obj.name for obj in before if not obj.library and obj.name == name}
        for obj in kept:
            obj.name += " (replaced)"
        files.import_model(path, keep_rate=True)
        added = {obj.name: obj for obj in bpy.data.objects if obj not in before}
        for obj, own in kept.items():
            if own in added:
                added[own].name += " (added)"
            obj.name = own
    armatures = {each: obj for each, obj in added.items() if obj.type == "ARMATURE"}
    skinned = {obj.find_armature() for obj in added.values()}
    likely = [each for each, obj in armatures.items() if obj in skinned] or list(armatures)
    if name not in armatures and (name is not None or len(likely) != 1):
        what = f'no armature "{name}"' if name else f"{len(likely) or 'no'} armatures"
        remedy = ' Write {file = "...", armature = "..."}.' * bool(armatures)
        raise InputError(f'The character "{path}" has {what}.{remedy}{suggest(name or "", armatures)}')
    armature = armatures[name or likely[0]]
    for obj in added.values():
        if is_part_of(obj, armature) or (obj.type == "EMPTY" and is_part_of(armature, obj)):
            if not obj.users_collection:
                scene.collection.objects.link(obj)
        else:  # it stays in the file only if it is needed, as a bone's widget is
            for collection in obj.users_collection:
                collection.objects.unlink(obj)
    scene.frame_set(scene.frame_start)
    if animation := armature.animation_data:
        animation.action = None
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
    return armature
