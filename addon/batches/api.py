"""The script functions for batches."""
