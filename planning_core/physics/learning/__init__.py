"""Sensor-actuator networks, and the task `learn`."""
