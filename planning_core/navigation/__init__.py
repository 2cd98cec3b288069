"""Routes made of clips, found in a precomputed search tree."""
