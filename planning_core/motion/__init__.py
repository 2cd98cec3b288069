"""Motions, their timing and their verification."""
