"""Task lists that are saved with a scene, and planned together."""
