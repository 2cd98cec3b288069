"""How a rig is built: which bones are the body, and which ones the animator moves to pose it."""
