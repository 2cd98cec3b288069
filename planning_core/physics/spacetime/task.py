"""The Optimize task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import Target, declare

MOST_POSES, MOST_STRENGTH = 40, 100


@dataclass(frozen=True)
class KeyPose:
    frame: float = declare("frame", "Frame", "The frame on which the armature is keyed in this pose")
    match: str = declare(
        "choice",
        "Match",
        "Exact passes through the pose, and loose only leans towards it. "
        "Auto is exact, but leaves it to physics where a pose in the air is, and how it is turned",
        "auto",
        choices=("auto", "exact", "loose"),
    )


@dataclass(frozen=True)
class ContactInterval:
    bone: str = declare("bone", "Bone", "The bone that rests on the ground")
    first: float = declare("frame", "First", "The frame on which it touches down")
    last: float = declare("frame", "Last", "The frame from which it lifts")
    at: Target | None = declare(
        "target", "At", "Where it rests. Without it, where it does in the nearest key pose", None
    )


@dataclass(frozen=True)
class BoneMass:
    bone: str = declare("bone", "Bone", "A bone of the body")
    mass: float = declare("mass", "Mass (kg)", "With the small bones that ride on it")


@dataclass(frozen=True)
class Optimize:
    """Find the motion through key poses that obeys physics at the least effort."""

    goal: Target | None = declare(
        "target",
        "Goal",
        "Where it lands and ends. Without it, the armature's keys after the start are the key poses",
        None,
        advanced=False,
    )
    over: tuple[Target, ...] = declare(
        "targets",
        "Over",
        "Bars to clear: meshes, or points at a bar's height",
        (),
        bounds=(0, 8),
        advanced=False,
    )
    strength: float = declare(
        "number",
        "Strength",
        "Of all muscles, against the usual",
        1.0,
        bounds=(0.01, MOST_STRENGTH),
        advanced=False,
    )
    landing_speed: float | None = declare(
        "speed", "Landing (m/s)", "The fastest that anything may come down on the ground", None
    )
    end_frame: float | None = declare(
        "frame", "End Frame", "Without it the last key pose or contact, or as long as the goal needs", None
    )
    poses: tuple[KeyPose, ...] = declare(
        "rows", "Key Poses", "Use the poses on just these frames", (), bounds=(0, MOST_POSES), row=KeyPose
    )
    contacts: tuple[ContactInterval, ...] = declare(
        "rows",
        "Contacts",
        "When each bone is on the ground. Without any, that follows from the key poses",
        (),
        bounds=(0, 64),
        row=ContactInterval,
    )
    mass: float | None = declare("mass", "Mass (kg)", "Without it, by the character's size", None)
    masses: tuple[BoneMass, ...] = declare(
        "rows", "Bone Masses", "The other bones share the rest of the mass", (), bounds=(0, 64), row=BoneMass
    )
    friction: float = declare("number", "Friction", "Of the ground. Ice has 0.1", 1.0, bounds=(0.01, 10))
