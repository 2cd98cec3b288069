"""Rotations, capsules, the triangle tree and the World."""
