"""Outputs besides the .blend, and what is measured of the motion for a report."""
