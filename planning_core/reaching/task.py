"""The Reach task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ..errors import InputError
from ..fields import Target, concurrency, declare


@dataclass(frozen=True)
class Reach:
    """Put a palm on a target, around whatever is in the way."""

    target: Target = declare(
        "target",
        "Target",
        "Where the palm ends: an object's origin, a point, or the surface of a rendered mesh",
        advanced=False,
    )
    hand: str = declare(
        "choice",
        "Hand",
        "Which hand reaches. Auto takes the one that gets there more easily",
        "auto",
        choices=("auto", "left", "right", "both"),
        advanced=False,
    )
    left_target: Target | None = declare(
        "target",
        "Left Target",
        "With both hands, the left hand's own target. Without it the hands take the target between them",
        None,
        advanced=False,
        needs=(("hand", "both"),),
    )
    orient: bool = declare(
        "flag",
        "Match Rotation",
        "Turn the hand with the target object: fingers along its +Y, palm facing its -Z",
        False,
    )
    arrival: float | None = declare(
        "frame",
        "Arrival Frame",
        "The frame on which the palm arrives. Without it the reach takes its natural time",
        None,
    )
    hold: float = declare("seconds", "Hold", "Seconds to stay on the target", 0.0)
    go_back: bool = declare("flag", "Return", "Take the hand back afterwards", False)
    step: bool = declare(
        "flag", "Step Closer", "Walk up to a target that is out of reach with both feet planted", True
    )
    relax: bool = declare(
        "flag", "Relax", "Let an idle arm hang from a T- or A-pose, and straight fingers curl", True
    )
    look: bool = declare("flag", "Look at Target", "Turn the head to the target before the hand moves", True)
    concurrent: str = concurrency()
    experience: str = declare(
        "choice",
        "Experience",
        "Use lets the reaches that the character has learned guide this one. Learn also adds it to them",
        "off",
        choices=("off", "use", "learn"),
    )
    bone: str | None = declare(
        "bone",
        "Bone",
        "Reach with the chain that ends in this bone, on any rig, instead of with a hand",
        None,
    )
    chain_length: int = declare(
        "count",
        "Chain Length",
        "How many bones of that chain move. With 0, all up to where it leaves the body",
        0,
        bounds=(0, 64),
    )

    def __post_init__(self) -> None:
        for target in (self.target, self.left_target):
            if self.orient and target and target.rotation is None:
                raise InputError(
                    f"orient needs a target with a rotation, and {target.name} is a point. Use an object."
                )
