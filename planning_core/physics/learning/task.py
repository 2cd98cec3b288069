"""The Learn task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import Target, declare

OBJECTIVES = ("speed", "efficiency", "follow")
MOST_GAITS, MOST_TRIALS = 4, 100_000


@dataclass(frozen=True)
class Learn:
    """Let any small armature teach itself to move."""

    objective: str = declare(
        "choice",
        "Objective",
        "What a gait is chosen for: going fast, going far on little work, or turning after a target",
        "speed",
        choices=OBJECTIVES,
        advanced=False,
    )
    target: Target | None = declare(
        "target",
        "Target",
        "What it goes after, which may move. Without it, straight ahead",
        None,
        advanced=False,
    )
    trials: int = declare(
        "count",
        "Trials",
        "How many it will have made in all, with this objective and seed. Those that are saved with the "
        "armature count, so raise it to learn more. 0 plays a saved gait",
        3000,
        bounds=(0, MOST_TRIALS),
        advanced=False,
    )
    duration: float | None = declare(
        "number",
        "Duration (s)",
        "How long the gait is played. Without it, until it is at a target that stands still, "
        "or else for about ten strides",
        None,
        bounds=(1, 600),
    )
    gait: int = declare(
        "count", "Gait", "Which of the gaits on offer is played. 1 is the best", 1, bounds=(1, MOST_GAITS)
    )
