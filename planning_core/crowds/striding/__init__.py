"""Turn the trail of one agent into steps on the simulation's clock."""
