"""What users say about a behaviour library and about places. Loads nothing heavy."""

from typing import NamedTuple

from ..arrays import Floats

# These words are stored in files, so they never change.
ROLES = ("auto", "walk", "jog", "duck", "crawl", "jump", "idle", "unused")
GAITS = ("stand", "walk", "jog", "duck", "crawl")
STRIDING = ("walk", "jog", "duck")  # a behaviour's ends can be moved from one of these gaits to another
PASSAGES = ("jump", "duck", "crawl", "forbidden")


class ClipEdit(NamedTuple):
    role: str = "auto"  # what the clip is taken for
    mirror: bool = True  # whether its mirror image is used too


class BehaviourEdit(NamedTuple):
    enabled: bool = True
    weight: float = 1.0  # times its cost, from 0.1 to 100
    source: str | None = None  # the gait that it follows, if not the proposed one
    target: str | None = None


class Region(NamedTuple):
    """A box that admits only one of PASSAGES."""

    passage: str
    placement: Floats  # (4, 4) takes the cube from -1 to 1 to the World
