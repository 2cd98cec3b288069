"""State machines that balance a humanoid with nothing but its joints."""
