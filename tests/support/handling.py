"""Measure a baked move against the motion standard, from Blender's evaluated scene alone."""

from dataclasses import asdict
from itertools import combinations

import bpy
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree
from scipy.spatial.transform import Rotation

from motionwright.addon.demos.sets import add_marker, add_mesh, add_studio

from .scenes import go_to
from .standard import Meter, half_frames, meshes_of, solids_in

MOVE_LIMITS = {
    "skin_depth_mm": 5,
    "sole_depth_mm": 10,
    "grip_depth_mm": 10,  # skin in the prop
    "grip_gap_mm": 8,  # between the prop and a hand that holds it
    "prop_depth_mm": 5,
    "bone_crossings": 0,
    "quaternion_flips": 0,
    "touching_frames": 0,  # in which two characters' skins meet
    "skate_cm_s": 2,
    "stretch_mm": 1,
    "snap_deg_s2": 20_000,
    "drift_mm": 2,
    "unheld_travel_mm": 0.5,
    "prop_speed_m_s": 3.5,
    "end_error_mm": 5,
    "end_error_deg": 2,
}
STANDING_LIMITS = MOVE_LIMITS | {"skate_cm_s": 1, "snap_deg_s2": 8000}


def matrix_at(obj, frame):
    go_to(frame)
    return np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world, float)


def _moved(matrix, points):
    return (matrix[:3, :3] @ points.T + matrix[:3, 3:]).T  # stored by columns, as the skin is


def _trees(armature):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    for obj in (each.evaluated_get(depsgraph) for each in meshes_of(armature)):
        points = _moved(np.array(obj.matrix_world), np.array([each.co[:] for each in obj.data.vertices]))
        yield BVHTree.FromPolygons(points.tolist(), [each.vertices[:] for each in obj.data.polygons])


def _do_touch(first, second, skins):
    if (skins[0].min(0) > skins[1].max(0)).any() or (skins[1].min(0) > skins[0].max(0)).any():
        return False
    return any(a.overlap(b) for a in _trees(first) for b in _trees(second))


def measure_move(result, prop, goal=None, scale=1.0, ignore=()):
    """Return a figure for each of MOVE_LIMITS. `result` only says who took part, and when each hand held."""
    first, last = result.frames
    objects = bpy.context.scene.objects
    names = {grip["character"] for grip in result.grips} | (result.others.keys() - {prop.name})
    rigs, parts = [objects[name] for name in sorted(names)], {prop, *prop.children_recursive}
    movers = {*parts, *ignore, *(mesh for rig in rigs for mesh in meshes_of(rig))}

    start = matrix_at(prop, first)
    meters = [Meter(rig, scale, True, movers, parts) for rig in rigs]
    pieces, scenery = (
        list(solids_in(lambda obj: obj in parts, weld=True)),
        list(solids_in(lambda obj: obj not in movers)),
    )
    corners, links = np.vstack([each.points for each in pieces]), [meter.links for meter in meters]
    corners = corners[:: len(corners) // 400 + 1]
    times, moves, bones = half_frames(result.frames), [], []
    sunk, pressed, gaps, crossings, touching = [], [0.0], [0.0], 0, 0
    for time in times:
        moves.append(matrix_at(prop, time) @ np.linalg.inv(start))
        back, skins = np.linalg.inv(moves[-1]), [meter.sample(time) for meter in meters]
        bones.append({rig.name: back @ meter.matrices[-1] for rig, meter in zip(rigs, meters, strict=True)})
        sunk.append(max(solid.depths(_moved(moves[-1], corners)).max() for solid in scenery))
        for rig, skin, (children, parents) in zip(rigs, skins, links, strict=True):
            inside, heads = _moved(back, skin), bones[-1][rig.name][:, :3, 3]
            pressed += [piece.depths(inside).max() for piece in pieces]
            crossings += any(piece.pierced(heads[parents], heads[children]).any() for piece in pieces)
            for grip in result.grips:
                if grip["character"] == rig.name and time == sum(grip["frames"]) // 2:
                    near = (
                        np.linalg.norm(inside - heads[rig.pose.bones.find(grip["bone"])], axis=1)
                        < 0.25 * scale
                    )
                    gaps.append(
                        min(piece.tree.find_nearest(point)[3] for piece in pieces for point in inside[near])
                    )
        for (a, own), (b, other) in combinations(zip(rigs, skins, strict=True), 2) if time % 3 == 0 else ():
            touching += _do_touch(a, b, (own, other))

    each_rig = [asdict(meter.measures()) for meter in meters]
    figures = {key: max(each[key] for each in each_rig) for key in each_rig[0]}
    drifts, is_held = [0.0], np.zeros(len(times), bool)
    for grip in result.grips:
        rows, rig = (
            np.flatnonzero((times >= grip["frames"][0]) & (times <= grip["frames"][1])),
            objects[grip["character"]],
        )
        hands = np.array([bones[row][rig.name][rig.pose.bones.find(grip["bone"])] for row in rows])
        contact = min((piece.tree.find_nearest(hands[0, :3, 3]) for piece in pieces), key=lambda hit: hit[3])[
            0
        ]
        for point in (hands[0, :3, 3], np.array(contact)):
            drifts.append(
                np.linalg.norm((hands @ np.linalg.solve(hands[0], [*point, 1]))[:, :3] - point, axis=1).max()
            )
        is_held[rows] = True
    steps = np.linalg.norm(np.diff([_moved(move, corners) for move in moves], axis=0), axis=2).max(1)
    end, wanted = matrix_at(prop, last), matrix_at(goal or prop, last)
    turns = [
        Rotation.from_matrix(each[:3, :3] / np.linalg.norm(each[:3, :3], axis=0)) for each in (end, wanted)
    ]
    return figures | {
        "grip_depth_mm": 1000 * max(pressed) / scale,
        "grip_gap_mm": 1000 * max(gaps) / scale,
        "prop_depth_mm": 1000 * (max(sunk) - sunk[0]) / scale,
        "bone_crossings": figures["bone_crossings"] + crossings,
        "touching_frames": touching,
        "drift_mm": 1000 * max(drifts) / scale,
        "unheld_travel_mm": 1000 * steps[~(is_held[1:] | is_held[:-1])].sum() / scale,
        "prop_speed_m_s": 2 * steps.max() * bpy.context.scene.render.fps / scale,
        "end_error_mm": 1000 * np.linalg.norm((end - wanted)[:3, 3]) / scale,
        "end_error_deg": np.degrees((turns[0] * turns[1].inv()).magnitude()),
    }


def beyond_move_limits(result, figures):
    walks = any(label.startswith(("walk", "carry")) for label in result.phases)
    limits = MOVE_LIMITS if walks else STANDING_LIMITS
    return {name: float(figures[name]) for name, limit in limits.items() if not figures[name] <= limit}


def assert_moves(result, prop, goal=None, **options):
    excesses = beyond_move_limits(result, figures := measure_move(result, prop, goal, **options))
    assert not excesses, f"{excesses} of {figures}"


def add_triangles(name, triangles, matrix=None):
    points, faces = np.unique(np.reshape(triangles, (-1, 3)), axis=0, return_inverse=True)
    obj = add_mesh(name, points.tolist(), faces.reshape(-1, 3).tolist(), (0.6, 0.4, 0.25))
    if matrix is not None:
        obj.matrix_world = Matrix(matrix.tolist())
    return obj


def build_errand(errand, things):
    """Add an errand's objects to the scene, and return the fields of its move."""
    add_studio()
    for obstacle in errand.obstacles:
        add_triangles(*obstacle)
    add_marker("Goal", (0, 0, 0)).matrix_world = Matrix(errand.goal.tolist())
    return {
        "object": add_triangles(errand.thing.title(), things[errand.thing], errand.start).name,
        "goal": "Goal",
    }
