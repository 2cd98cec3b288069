"""Captured clips with an obstacle in an arm's way, and a judge of corrections that calls no planner."""

from itertools import product

import bpy
import numpy as np
from mathutils import Matrix, Vector
from scipy.spatial.transform import Rotation

from motionwright.addon.demos.sets import add_boxes, add_mesh, add_vessel
from motionwright.addon.demos.time import key_steadily

from .data import data_path
from .scenes import empty_file, go_to, play, span
from .standard import skin_points, solids_in

KINDS = ("post", "box", "bar", "ball", "thrown ball")
_SECONDS, _CALM = 5, 0.5  # of a clip that is played, and at either end of that in which nothing is hit
_RADII = {
    "Arm": 0.042,
    "ForeArm": 0.034,
    "Hand": 0.024,
    "UpLeg": 0.07,
    "Leg": 0.05,
    "Foot": 0.03,
    "Head": 0.09,
    "Hips": 0.1,
    "Spine": 0.1,
    "Spine1": 0.1,
    "Neck": 0.045,
}
_ARM = ("Arm", "ForeArm", "Hand")


def clips():
    return sorted(path.stem for path in data_path("mocap").glob("*.bvh"))


def load_clip(name, fps=24):
    """Import a clip in metres and at its true speed, and return its armature."""
    empty_file()
    scene = bpy.context.scene
    scene.render.fps = fps
    scale = 0.0564 if name.startswith("cmu") else 0.01
    bpy.ops.import_anim.bvh(
        filepath=str(data_path(f"mocap/{name}.bvh")), global_scale=scale, use_fps_scale=True
    )
    armature = bpy.context.object
    scene.frame_start, scene.frame_end = 3, int(armature.animation_data.action.frame_range[1])
    return armature


def _kind(bone):
    return bone.name.removeprefix("Left").removeprefix("Right")


def _tubes(armature):
    """Return the bones that have flesh, each with the far end and the radius of that, in its own space."""
    tubes = []
    for bone in armature.data.bones:
        if radius := _RADII.get(_kind(bone)):
            end = max(
                (each.head_local for each in bone.children),
                key=lambda head: (head - bone.head_local).length,
                default=bone.tail_local,
            )
            if _kind(bone) in ("Hand", "Head"):
                way = bone.head_local - bone.parent.head_local
                end = bone.head_local + way.normalized() * (0.15 if _kind(bone) == "Hand" else 0.12)
            tubes.append((bone.name, np.array(bone.matrix_local.inverted() @ end), radius))
    return tubes


def add_skin(armature):
    """Wrap the skeleton in rigid tubes."""
    vertices, faces, owners = [], [], []
    for name, end, radius in _tubes(armature):
        turn = Vector(end if np.linalg.norm(end) > 1e-4 else (0, 1, 0)).to_track_quat("Z", "Y").to_matrix()
        for ring, step in product(range(7), range(10)):
            around = turn @ Vector((np.cos(step * np.pi / 5), np.sin(step * np.pi / 5), 0))
            if ring:
                here, following = len(vertices), len(vertices) + (step + 1) % 10 - step
                faces.append((here - 10, following - 10, following, here))
            vertices.append(
                armature.data.bones[name].matrix_local @ (Vector(end * ring / 6) + radius * around)
            )
            owners.append(name)
    skin = add_mesh("Skin", vertices, faces, (0.8, 0.7, 0.6))
    for name in set(owners):
        skin.vertex_groups.new(name=name).add(
            [index for index, each in enumerate(owners) if each == name], 1, "REPLACE"
        )
    skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = armature, armature


def _axes(armature, frames):
    """Return (F, tubes, 6, 3) points along the tubes."""
    tubes, matrices = _tubes(armature), play(armature, frames)
    own = matrices[:, [armature.pose.bones.find(name) for name, _, _ in tubes]]
    local = np.array([np.outer(np.linspace(0, 1, 6), end) for _, end, _ in tubes])
    return np.einsum("ftij,tpj->ftpi", own[..., :3, :3], local) + own[:, :, None, :3, 3]


def obstruct(seed):
    """Build a case and return its armature and a description, with the scene's range set.

    The obstacle is put on a forearm or a hand, at a random moment. A draw is repeated if it also meets the
    trunk, the head, a leg or a shoulder, or if it is met at either end of the range.
    """
    rng, name = np.random.default_rng(seed), clips()[seed % len(clips())]
    fps = (24, 30)[seed // 3 % 2]
    armature, scene = load_clip(name, fps), bpy.context.scene
    tubes, whole = _tubes(armature), (scene.frame_start, scene.frame_end)
    is_arm = np.array([_kind(armature.data.bones[each]) in _ARM for each, _, _ in tubes])
    is_shoulder = np.outer([each.endswith("tArm") for each, _, _ in tubes], np.arange(6) < 3)
    is_free, radii = is_arm[:, None] & ~is_shoulder, np.array([radius for _, _, radius in tubes])[:, None]
    lower = [index for index, (each, _, _) in enumerate(tubes) if each.endswith(("ForeArm", "Hand"))]
    for attempt in range(20_000):
        if attempt % 2000 == 0:
            first = int(rng.integers(whole[0], max(whole[1] - _SECONDS * fps, whole[0]) + 1))
            frames = np.arange(first, min(first + _SECONDS * fps, whole[1]) + 0.1, 0.25)
            points, calm = _axes(armature, frames), min(round(4 * _CALM * fps), len(frames) // 3)
        kind = KINDS[seed % len(KINDS)] if attempt < 1500 else KINDS[rng.integers(len(KINDS))]
        row = rng.integers(calm, len(frames) - calm)
        centre = points[row, rng.choice(lower), rng.integers(6)] + rng.normal(0, 0.03, 3)
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        size = rng.uniform(0.03, 0.1)
        half = {
            "post": (0.6 * size, 0.6 * size, 1.5),
            "box": rng.uniform(0.05, 0.16, 3),
            "bar": (0.4, 0.015, 0.015),
        }.get(kind, (size,) * 3)
        centre += turn[:, 0] * 0.35 * (kind == "bar")
        velocity = (
            (kind == "thrown ball")
            * rng.uniform(2, 8)
            * Rotation.random(random_state=rng).as_matrix()[0]
            * [1, 1, 0.3]
        )
        places = centre + np.outer(frames - frames[row], velocity) / fps
        local = (points - places[:, None, None]) @ turn
        outside = np.abs(local) - half
        gaps = (
            np.linalg.norm(local, axis=-1) - size
            if "ball" in kind
            else np.linalg.norm(outside.clip(0), axis=-1) + outside.max(-1).clip(max=0)
        )
        gaps -= radii
        if (
            gaps[:, ~is_free].min() > 0.04
            and min(gaps[:calm].min(), gaps[-calm:].min()) > 0.04
            and (gaps + radii)[row].min() < -0.005
        ):
            break
    else:
        raise AssertionError(f"No obstacle fits {name}")
    scene.frame_start, scene.frame_end = int(frames[0]), int(frames[-1])
    if "ball" in kind:
        angles = np.linspace(0.1, np.pi - 0.1, 9)
        obstacle = add_vessel(
            "Obstacle",
            (0, 0, 0),
            list(zip(size * np.sin(angles), -size * np.cos(angles), strict=True)),
            (1, 0, 0),
        )
    else:
        obstacle = add_boxes("Obstacle", [(-np.array(half), half)])
    obstacle.matrix_basis = Matrix.Translation(centre) @ Matrix(turn.tolist()).to_4x4()
    if kind == "thrown ball":
        key_steadily(obstacle, "location", {frames[0]: places[0], frames[-1]: places[-1]})
    if is_skinned := seed % 4 != 3:
        add_skin(armature)
    return armature, f"{name}, {kind}, {fps} fps, {'skinned' if is_skinned else 'bare'}"


def contact(armature, frames, obstacles, step=0.25):
    """Return the deepest skin in millimetres, and the number of samples with a bone through an obstacle."""
    bones = armature.pose.bones
    links = [
        (bone.parent, bone) for bone in bones if bone.parent and bone.parent.parent and bone.bone.use_deform
    ]
    depth, crossings, has_skin = 0.0, 0, any(obj.type == "MESH" for obj in armature.children)
    for frame in np.arange(frames[0], frames[1] + step / 2, step):
        go_to(frame)
        starts, ends = np.array(
            [[armature.matrix_world @ bone.head for bone in link] for link in links]
        ).swapaxes(0, 1)
        for solid in solids_in(obstacles.__contains__, within=(ends.min(0) - 0.5, ends.max(0) + 0.5)):
            if (solid.low - 0.5 < ends.max(0)).all() and (solid.high + 0.5 > ends.min(0)).all():
                crossings += bool(solid.pierced(starts, ends).any())
                depth = max(depth, solid.depths(skin_points(armature)).max() if has_skin else 0)
    return 1000 * depth, crossings


def snaps(armature, matrices):
    """Return each bone's largest angular acceleration against its parent, in degrees per second squared."""
    bones, render = armature.pose.bones, bpy.context.scene.render
    parents = [bones.find(bone.parent.name) if bone.parent else index for index, bone in enumerate(bones)]
    axes = matrices[..., :3, :3] / np.linalg.norm(matrices[..., :3, :3], axis=2, keepdims=True)
    local = axes[:, parents].swapaxes(2, 3) @ axes
    spins = Rotation.from_matrix((local[:-1].swapaxes(2, 3) @ local[1:]).reshape(-1, 3, 3)).as_rotvec(
        degrees=True
    )
    return np.linalg.norm(np.diff(spins.reshape(-1, len(bones), 3), axis=0), axis=2).max(0) * render.fps**2


def judge(armature, before, result):
    """Compare a correction with the (F, J, 4, 4) matrices that the range had before it."""
    frames, after = np.array(span(result.frames)), play(armature, span(result.frames))
    is_inside = np.any(
        [frames < 0, *((frames > first) & (frames < last) for first, last in result.phases.values())], axis=0
    )
    is_inside[[0, -1]] |= is_inside[[1, -2]]
    shifts = 1000 * np.linalg.norm((after - before)[..., :3, 3], axis=-1)
    depth, crossings = contact(armature, result.frames, [bpy.data.objects["Obstacle"]])
    allowed = np.maximum(1.1 * snaps(armature, before), 20_000)
    return {
        "skin_depth_mm": depth,
        "bone_crossings": crossings,
        "outside_mm": float(shifts[~is_inside].max(initial=0)),
        "snap_over_limit": float((snaps(armature, after) / allowed).max()),
        "largest_change_cm": float(shifts.max() / 10),
    }


def faults(figures):
    limits = {"skin_depth_mm": 5, "bone_crossings": 0, "outside_mm": 0.05, "snap_over_limit": 1}
    return {name: round(figures[name], 2) for name, limit in limits.items() if figures[name] > limit}
