import numpy as np
import pytest

from motionwright.planning_core.motion.timing import minimum_jerk, natural_duration


def test_minimum_jerk_starts_and_ends_at_rest_and_peaks_midway():
    speeds = np.diff(minimum_jerk(np.linspace(0, 1, 1002))) * 1001
    assert (speeds.argmax(), speeds.max()) == (500, pytest.approx(1.875, abs=1e-4))
    assert 0 < speeds.min() <= max(speeds[0], speeds[-1]) < 1e-4
    assert speeds == pytest.approx(speeds[::-1], abs=1e-9)


def test_minimum_jerk_is_flat_outside_its_duration():
    assert minimum_jerk(np.array([-1, 0, 1, 2])).tolist() == [0, 0, 1, 1]


def test_longer_movements_take_longer_but_are_faster():
    assert natural_duration(0.3, 0) < natural_duration(0.6, 0) < 2 * natural_duration(0.3, 0)
    assert natural_duration(0.6, 0) < natural_duration(0.6, 0.3)
