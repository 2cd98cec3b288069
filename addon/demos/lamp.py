"""The demos of spacetime constraints."""

from .film_strip import Demo

DEMOS: dict[str, Demo] = {}
