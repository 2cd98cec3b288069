"""What the physical tasks read from Blender and store in it. Each is loaded when it is first used."""
