"""From a goal to tasks: facts, actions, and the search over them."""
