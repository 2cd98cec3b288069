"""Demos."""

from .film_strip import Demo

DEMOS: dict[str, Demo] = {}
