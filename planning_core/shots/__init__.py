"""Shots: the verbs that only a task list needs, the order of its tasks, and the joins between them."""
