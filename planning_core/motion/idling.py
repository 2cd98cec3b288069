"""The small movements of somebody who only stands."""

import numpy as np

from ..arrays import Floats

_BREATH, _SWAY, _GLANCE = 3.9, 7.3, 5.1  # seconds for each, which never fall into step


def idle_waves(times: Floats, seed: int) -> Floats:
    """Return (3, N) waves from -1 to 1 at some seconds: of breath, of the weight's side, and of the gaze."""
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 3)
    return np.sin(2 * np.pi * times / np.c_[[_BREATH, _SWAY, _GLANCE]] + np.c_[phases])
