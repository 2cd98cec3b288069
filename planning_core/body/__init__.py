"""Characters: anatomy, skin, kinematics, collision and inverse kinematics."""
