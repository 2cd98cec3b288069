"""Looping clips that the instances of a crowd share, and which pose each agent shows on each frame."""
