"""Render a small preview of the scene's range. This changes the scene, so it runs only in the worker."""

import math
import shutil
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...planning_core.arrays import Floats
from ..scene import carriers_of

_LONGER_SIDE = 480  # pixels
_LENS, _SENSOR = 40.0, 36.0
_PITCHES = (20, 40, 65)  # degrees; the steeper ones see over walls
_BEARINGS = (30, -30, 75, -75, 120, -120, 180, 0)
_GLIMPSES = 6
_STEADY_SECONDS = 1.0


def render_video(path: Path, followed: Floats, folder: Path) -> None:
    """Without a camera in the scene, one is made that keeps some (F, K, 3) points in view."""
    scene = bpy.context.scene
    render: Any = scene.render
    if not bpy.app.build_options.codec_ffmpeg:
        raise RuntimeError("This Blender was built without FFmpeg.")
    if scene.camera is None or scene.camera.type != "CAMERA":
        render.pixel_aspect_x = render.pixel_aspect_y = 1
        render.resolution_x, render.resolution_y = 400, 300
        _add_camera(scene, followed)
    size = np.array(
        [render.resolution_x * render.pixel_aspect_x, render.resolution_y * render.pixel_aspect_y]
    )
    # H.264 takes only even sizes.
    render.resolution_x, render.resolution_y = (
        max(2 * round(each), 4) for each in size * _LONGER_SIDE / size.max() / 2
    )
    render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
    render.engine, scene.display.render_aa = (
        "BLENDER_WORKBENCH",
        "OFF",
    )  # smoothing more than doubles the time
    render.use_border = render.use_compositing = render.use_sequencer = render.use_multiview = False
    render.film_transparent = render.use_stamp = render.use_freestyle = render.use_motion_blur = False
    render.use_simplify, render.simplify_subdivision_render, render.dither_intensity = True, 0, 0
    shading: Any = scene.display.shading
    shading.light, shading.color_type = "STUDIO", "MATERIAL"
    shading.show_shadows = shading.show_cavity = shading.show_xray = shading.use_dof = False
    scene.world = bpy.data.worlds.new("Preview")
    scene.world.color = (0.6, 0.65, 0.7)
    view: Any = scene.view_settings
    view.view_transform, view.exposure, view.gamma = "Standard", 0, 1
    for layer in scene.view_layers:
        layer.use = layer == bpy.context.view_layer
    if hasattr(render.image_settings, "media_type"):  # from Blender 5.0 on
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format, render.image_settings.color_mode = "FFMPEG", "RGB"
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.audio_codec = "MPEG4", "H264", "NONE"
    render.ffmpeg.constant_rate_factor, render.ffmpeg.ffmpeg_preset = "MEDIUM", "REALTIME"
    # Blender would read # and { } in the user's path as patterns.
    render.filepath, render.use_file_extension, render.use_overwrite = (
        str(folder / "preview.mp4"),
        False,
        True,
    )
    bpy.ops.render.render(animation=True, scene=scene.name)
    shutil.move(folder / "preview.mp4", path)


def _add_camera(scene: bpy.types.Scene, followed: Floats) -> None:
    frames = range(scene.frame_start, scene.frame_end + 1)
    if not followed.size:
        corners = [
            obj.matrix_world @ Vector(each)
            for obj in scene.objects
            if not obj.hide_render
            for each in obj.bound_box
        ]
        followed = np.broadcast_to(np.array(corners or [Vector()]), (len(frames), max(len(corners), 1), 3))
    half = round(_STEADY_SECONDS * scene.render.fps / scene.render.fps_base)
    weights = np.hanning(2 * half + 3)

    def steadied(values: Floats) -> Floats:
        return np.convolve(np.pad(values, half + 1, "edge"), weights / weights.sum(), "valid")

    middles = np.stack([steadied(each) for each in ((followed.min(1) + followed.max(1)) / 2).T], axis=1)
    radii = np.linalg.norm(followed - middles[:, None], axis=2).max(1)
    widest = np.lib.stride_tricks.sliding_window_view(np.pad(radii, half + 1, "edge"), len(weights)).max(1)
    distances = 1.3 * np.maximum(steadied(widest), 0.05) / math.sin(math.atan(0.75 * _SENSOR / 2 / _LENS))
    back = _clearest(scene, followed, middles, distances)
    scene.camera = camera = bpy.data.objects.new("Preview", bpy.data.cameras.new("Preview"))
    scene.collection.objects.link(camera)
    camera.data.lens, camera.data.sensor_width = _LENS, _SENSOR
    camera.data.clip_end, camera.rotation_euler = (
        100 * distances.max(),
        back.to_track_quat("Z", "Y").to_euler(),
    )
    for frame, middle, distance in zip(frames, middles, distances, strict=True):
        # What is much nearer than the action, such as a ceiling, is cut away.
        camera.location, camera.data.clip_start = Vector(middle) + float(distance) * back, 0.6 * distance
        camera.keyframe_insert("location", frame=frame)
        camera.data.keyframe_insert("clip_start", frame=frame)


def _clearest(scene: bpy.types.Scene, followed: Floats, middles: Floats, distances: Floats) -> Vector:
    """Return the direction towards the camera from which the least is hidden."""
    angles = [(math.radians(pitch), math.radians(bearing)) for pitch in _PITCHES for bearing in _BEARINGS]
    backs = [Vector((math.sin(b) * math.cos(p), -math.cos(b) * math.cos(p), math.sin(p))) for p, b in angles]
    hidden = np.zeros(len(backs))
    for row in np.linspace(0, len(middles) - 1, _GLIMPSES).astype(int).tolist():
        scene.frame_set(scene.frame_start + row)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for number, back in enumerate(backs):
            for point in followed[row, :: followed.shape[1] // 5 + 1]:
                reach = 0.4 * float(distances[row])
                is_hit, *_, obj, _ = scene.ray_cast(
                    depsgraph, Vector(point) + reach * back, -back, distance=reach
                )
                hidden[number] += is_hit and not any(each.type == "ARMATURE" for each in carriers_of(obj))
    return backs[int(hidden.argmin())]
