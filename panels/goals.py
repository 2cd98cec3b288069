"""Panels for goals."""

GOAL_PANELS: list[type] = []
