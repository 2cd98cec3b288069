"""Read a crowd's groups from the scene, and bake its agents as points, instances or armatures."""
