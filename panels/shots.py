"""Panels for shots."""

SHOT_PANELS: list[type] = []
