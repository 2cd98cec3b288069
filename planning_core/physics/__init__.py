"""Motion that obeys forces. Only the modules named `task` may be loaded before it is used."""
