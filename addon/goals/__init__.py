"""Goals: read the facts of a scene, and write the tasks that make a goal true."""
