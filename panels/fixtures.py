"""Panels for fixtures."""

FIXTURE_PANELS: list[type] = []
