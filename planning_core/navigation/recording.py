"""A clip as it comes: any humanoid skeleton, in any units, at any rate."""

from typing import NamedTuple

from ..body.anatomy import Anatomy
from ..body.skeleton import Pose, Skeleton

MOST_CLIPS, LONGEST_CLIP = 200, 300.0  # seconds


class Recording(NamedTuple):
    name: str
    skeleton: Skeleton
    poses: Pose  # F of them, with Z up
    fps: float
    anatomy: Anatomy | None = None  # if it is known already
