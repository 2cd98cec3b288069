"""Motion planning on NumPy arrays, in metres, seconds and radians, with +Z up. Knows nothing of Blender."""
