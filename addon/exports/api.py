"""The script functions for exports."""
