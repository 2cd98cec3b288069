"""The Correct task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ..fields import declare


@dataclass(frozen=True)
class Correct:
    """Find where the animation collides, and move only the limb at fault."""

    mend: bool = declare(
        "flag", "Mend", "Change the animation. Without this the collisions are only listed", True
    )
    end_frame: float | None = declare(
        "frame", "End Frame", "The last frame that is looked at. Without it, the scene's", None
    )
    self_collisions: bool = declare(
        "flag", "Own Body", "Also find limbs and held objects that pass through the character itself", True
    )
    markers: bool = declare(
        "flag",
        "Markers",
        "Put a timeline marker on each collision that is left",
        False,
        advanced=False,
    )
