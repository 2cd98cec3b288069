"""Crowds: many agents that decide where to go, and keep clear of the scene and of each other."""
