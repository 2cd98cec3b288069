"""The names by which users correct a Body. They are stored in files, so they never change."""

from dataclasses import dataclass, field

from ..arrays import Floats

SIDES = ("left", "right")
ARM_ROLES, LEG_ROLES = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
ROLES = (
    "pelvis",
    "head",
    *(f"{side}_{role}" for roles in (ARM_ROLES, LEG_ROLES) for side in SIDES for role in roles),
)

# Degrees, in the order of `coordinates`. Joint ranges follow the AAOS tables.
TRUNK_LIMITS = {"torso_bend": (-20, 110), "torso_lean": (-32, 32), "torso_twist": (-65, 65), "knee": (1, 140)}
ARM_LIMITS = {
    "shoulder_shrug": (-8, 32),
    "shoulder_forward": (-16, 24),
    "arm_raise": (-118, 118),
    "arm_sweep": (-105, 105),
    "arm_roll": (-105, 105),
    "elbow": (3, 148),
    "forearm_twist": (-85, 95),
    "wrist_bend": (-72, 72),
    "wrist_side": (-30, 30),
}
HEAD_LIMITS = {"head_turn": (-70, 70), "head_nod": (-50, 50)}
LIMITS = TRUNK_LIMITS | ARM_LIMITS | HEAD_LIMITS

PADDED_PARTS = (
    "head",
    "neck",
    "torso",
    "pelvis",
    "shoulder",
    "upper_arm",
    "forearm",
    "hand",
    "finger",
    "thigh",
    "shin",
)


@dataclass(frozen=True)
class Corrections:
    """What is known about a humanoid beyond its shape."""

    roles: dict[str, int] = field(default_factory=dict)  # joints, by ROLES
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)  # degrees, by LIMITS
    padding: dict[str, float] = field(default_factory=dict)  # metres added to radii, by PADDED_PARTS
    # Elbows and knees that the rig's own IK bends, about this rest axis only.
    hinges: dict[int, Floats] = field(default_factory=dict)
