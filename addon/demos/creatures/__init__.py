"""Animals for the demos. Each is a skinned armature at real size that faces -Y and loops in place."""

from .swimmers import add_fish, add_shark
from .trotters import add_dog, add_sheep

__all__ = ["add_dog", "add_fish", "add_shark", "add_sheep"]
