"""Play some demos, and write each as an animated WebP that loops at its true speed."""

import argparse
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from motionwright.addon import demos
from motionwright.addon.demos.film_strip import middle_of, render_tile
from motionwright.addon.demos.sets import aim_camera

FOLDER = Path(__file__).parents[1] / "docs" / "images"
SIZE = 264, 220  # pixels, so that three fit side by side
QUALITY = 78
FRAMES_APART = 2
STEADY_SECONDS = 0.7  # over which a camera that follows is smoothed


class View(NamedTuple):
    """Angles are in degrees as for `aim_camera`, and lengths in metres."""

    bearing: float
    pitch: float
    distance: float
    focus: tuple[float, float, float] | None = None  # or else it follows the character
    seconds: tuple[float, float] = (0, np.inf)  # the part that is shown


VIEWS = {
    "reach-tour": View(-115, 10, 3.9, (0, -0.25, 0.98), (3, np.inf)),
    "regrasp": View(-28, 14, 2.3, (0, -0.3, 1.27)),
    "give": View(-78, 12, 5.0, (0.1, -1.3, 0.9)),
    "monkey-bars": View(-72, 10, 5.2),
    "vault": View(-78, 8, 4.4),
    "shepherd": View(-15, 32, 15, (4.2, 1, 0), (34, 41)),
}


def light_plainly(scene: bpy.types.Scene) -> None:
    """Workbench has no noise, which would flicker and make the files large."""
    scene.render.engine, scene.display.render_aa, scene.render.dither_intensity = (
        "BLENDER_WORKBENCH",
        "FXAA",
        0,
    )
    shading = scene.display.shading
    shading.light, shading.studio_light, shading.color_type = "STUDIO", "paint.sl", "MATERIAL"
    shading.show_shadows, shading.shadow_intensity = True, 0.45
    shading.show_object_outline, shading.object_outline_color = True, (0.12, 0.12, 0.14)
    scene.display.light_direction = 0.35, 0.3, 0.89
    scene.world.color, scene.view_settings.exposure = (0.5, 0.55, 0.66), 0.55
    if floor := bpy.data.materials.get("Floor"):  # the studio's lights only graze it
        floor.diffuse_color[:3] = 1.4 * np.array(floor.diffuse_color[:3])


def film(character: bpy.types.Object, view: View) -> list[Image.Image]:
    scene, fps = bpy.context.scene, bpy.context.scene.render.fps
    light_plainly(scene)
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.resolution_percentage, scene.camera.data.lens = 100, 50
    first, last = np.clip(1 + fps * np.array(view.seconds), 1, scene.frame_end).astype(int).tolist()
    frames, pictures = range(first, last + 1, FRAMES_APART), []
    foci = np.array([view.focus or middle_of(character, frame) for frame in frames], float)
    foci = gaussian_filter1d(foci, STEADY_SECONDS * fps / FRAMES_APART, axis=0, mode="nearest")
    for frame, focus in zip(frames, foci, strict=True):
        scene.frame_set(frame)
        aim_camera(scene.camera, Vector(focus), view.bearing, view.distance, view.pitch)
        colours = np.rint(255 * render_tile()[::-1, :, :3]).astype(np.uint8)
        pictures.append(Image.fromarray(colours))
    return pictures


def save(pictures: list[Image.Image], path: Path, fps: float) -> None:
    # Durations are whole milliseconds, and must not add up their rounding.
    durations = np.diff(np.rint(1000 * np.arange(len(pictures) + 1) / fps)).astype(int).tolist()
    pictures[0].save(
        path, save_all=True, append_images=pictures[1:], duration=durations, loop=0, quality=QUALITY, method=4
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/gallery", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DEMO", help=f"by default all of: {', '.join(VIEWS)}")
    names = parser.parse_args().names or list(VIEWS)
    if unknown := [name for name in names if name not in VIEWS]:
        parser.error(f'"{unknown[0]}" is not in the gallery, which has: {", ".join(VIEWS)}')
    for name in names:
        character, _ = demos.play(name)
        path = FOLDER / f"{name}.webp"
        save(film(character, VIEWS[name]), path, bpy.context.scene.render.fps / FRAMES_APART)
        print(f"Wrote {path} ({path.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
