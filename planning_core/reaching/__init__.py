"""The reach planner."""
