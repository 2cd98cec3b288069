"""State machines that balance a humanoid with nothing but its joints.

Their constants began as a person's figures, and were then fitted together by CMA-ES, on several rigs: to
ride out pushes, with a quiet trunk, little torque and a human knee. Change them with `tools/bench physics`.
"""
