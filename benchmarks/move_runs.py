"""What the move benchmarks share: planning in Blender, and judging the result as the tests do."""

import bpy

import motionwright
from support.handling import beyond_move_limits, measure_move


def judged_move(character: bpy.types.Object, scale: float, fields: dict) -> dict:
    """Return the standard's figures, with a `failure` that may be empty."""
    try:
        result = motionwright.move(character, **fields)
    except motionwright.MotionwrightError as error:
        return {"solved": False, "failure": str(error)}
    objects = bpy.context.scene.objects
    figures = measure_move(result, objects[fields["object"]], objects[fields["goal"]], scale)
    return {
        "solved": True,
        "failure": ", ".join(
            f"{key} is {value:.1f}" for key, value in beyond_move_limits(result, figures).items()
        ),
        "grips": len(result.grips),
        "frames": result.frames[1] - result.frames[0],
        "seconds": round(result.seconds, 1),
        **{key: round(float(value), 2) for key, value in figures.items()},
    }
