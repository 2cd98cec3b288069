"""From a planned Motion to keys that Blender is seen to play."""
