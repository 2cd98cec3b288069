"""The script functions for shots."""

from .result import ShotResult

__all__ = ["ShotResult"]
