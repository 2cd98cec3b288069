"""Paths through a configuration space: search, shortening and smoothing."""
