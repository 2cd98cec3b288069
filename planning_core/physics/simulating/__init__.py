"""The task `simulate`: a controller, played in the scene."""
