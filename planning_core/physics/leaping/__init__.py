"""A humanoid's jump and vault, by spacetime constraints."""
