import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from motionwright.planning_core.motion.keyframing import fit_keys, thin_keys
from motionwright.planning_core.motion.timing import minimum_jerk


@pytest.mark.parametrize("seed", range(12))
def test_a_fit_keeps_its_tolerance_and_holds_exactly(seed):
    rng = np.random.default_rng(seed)
    moving = int(rng.integers(2, 60))
    way = minimum_jerk(np.arange(moving + 11) / moving)[:, None]
    samples = np.sin(way * rng.uniform(-4, 4, 3))
    tolerance = 10 ** rng.uniform(-5, -2)
    keys = fit_keys(samples, tolerance, [moving], moving_ends=False)
    curve = CubicHermiteSpline(*keys)
    assert np.linalg.norm(curve(np.arange(len(samples))) - samples, axis=1).max() <= tolerance
    assert np.abs(curve(np.linspace(moving, moving + 10, 41)) - samples[-1]).max() < 1e-12


def test_a_rate_limits_the_number_of_keys():
    samples = np.sin(9 * minimum_jerk(np.linspace(0, 1, 40)))[:, None]
    assert len(fit_keys(samples, 1e-6, [], False, rate=0.25).frames) == 10


def test_a_constant_takes_one_key():
    assert fit_keys(np.ones((30, 4)), 1e-3, [12], False).frames.tolist() == [0]


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-4])
def test_thinned_keys_keep_their_tolerance_and_their_stops(rng, tolerance):
    samples = np.sin(np.outer(np.arange(600), rng.uniform(0.02, 0.1, 3)))
    keys = thin_keys(samples, tolerance, [77, 301])
    assert np.linalg.norm(CubicHermiteSpline(*keys)(np.arange(600)) - samples, axis=1).max() <= tolerance
    assert {0, 77, 301, 599} <= set(keys.frames.tolist())
    assert len(keys.frames) < 300


def test_thinned_keys_do_not_quiver_where_the_samples_hold_still():
    samples = np.interp(np.arange(61), [0, 20, 40, 60], [0, 1, 1, 3])[:, None]
    curve = CubicHermiteSpline(*thin_keys(samples, 1e-3, []))
    assert np.abs(curve(np.linspace(20, 40, 81)) - 1).max() < 1e-12


def test_thinning_keeps_one_key_of_a_constant_and_all_without_a_tolerance(rng):
    assert thin_keys(np.ones((30, 4)), 1e-3, [12]).frames.tolist() == [0]
    assert thin_keys(rng.random((30, 4)), 0, []).frames.tolist() == list(range(30))
