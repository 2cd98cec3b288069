"""Panels for exports."""

EXPORT_PANELS: list[type] = []
