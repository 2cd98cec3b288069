"""Reach, pick and place while the character, its target or the obstacles move."""
