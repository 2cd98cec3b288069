"""What users say about grasps: add one, pin one, or forbid some. Loads nothing heavy."""

from typing import NamedTuple

from ..arrays import Floats

USES = ("added", "pinned", "forbidden")  # stored in files, so they never change


class GraspMark(NamedTuple):
    """Concerns the grasps inside a sphere, or with `axes` just one. It is in the prop's own frame."""

    use: str
    centre: Floats  # (3,) in the World's metres
    radius: float
    axes: Floats | None  # (3, 3) of a grasp's frame
    name: str = ""  # for messages
