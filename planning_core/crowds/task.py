"""The Crowd task and its groups, as users give them. Imports nothing heavy."""

MOST_AGENTS, MOST_GROUPS, MOST_GOALS = 100_000, 64, 64
MOST_SAMPLES = 30_000_000  # agents times frames

# These words are stored in files, so they never change.
STEERING = (
    "seek", "flee", "arrive", "pursue", "evade", "offset_pursuit", "wander", "avoid", "follow_path",
    "follow_wall", "separation", "alignment", "cohesion",
)  # fmt: skip
BEHAVIOURS = (
    "walk", "stand",
    "wander", "flock", "follow_path", "follow_wall", "pursue", "escort", "flee", "graze", "steer",
    "dynamical",
    "home", "cover", "search", "queue", "shepherd",
    "school", "hunt",
)  # fmt: skip
