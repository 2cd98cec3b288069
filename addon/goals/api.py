"""The script functions for goals."""
