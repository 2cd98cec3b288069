"""Spacetime constraints, and the task `optimize`."""
