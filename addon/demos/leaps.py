"""The demos of jump and vault."""

from .film_strip import Demo

DEMOS: dict[str, Demo] = {}
