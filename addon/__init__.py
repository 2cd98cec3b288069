"""All that reads or writes Blender data. Importing this package loads nothing."""
