"""What the traverse benchmarks share: taking a course in Blender, and judging it as the tests do."""

import motionwright
from motionwright.addon.course import Course
from motionwright.addon.demos.traverse import build_set
from support.data import load_character
from support.standard import beyond_limits, measure_travel


def judged_run(name: str, course: Course) -> dict:
    """Plan for the named character, and return the standard's figures with a `failure` that may be empty."""
    character, scale = load_character(name)
    build_set(course)
    try:
        result = motionwright.traverse(character, "Goal")
    except motionwright.MotionwrightError as error:
        return {"solved": False, "failure": str(error)}
    figures = measure_travel(character, result.frames, course.goal, scale)
    return {
        "solved": True,
        "failure": ", ".join(f"{key} is {value:.1f}" for key, value in beyond_limits(figures).items()),
        "modes": sorted({label.split()[0] for label in result.phases}),
        "frames": result.frames[1] - result.frames[0],
        "seconds": round(result.seconds, 1),
        **{key: round(value, 2) for key, value in figures.items()},
    }
