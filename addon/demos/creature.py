"""The demos of self-taught creatures."""

from .film_strip import Demo

DEMOS: dict[str, Demo] = {}
