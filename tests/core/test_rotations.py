import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from motionwright.planning_core.geometry import rotations as ro


@pytest.mark.parametrize("angle", [0, 1e-9, 0.3, 2, np.pi - 1e-7])
def test_conversions_agree_with_scipy(rng, angle):
    vectors = angle * ro.unit(np.vstack([np.eye(3), rng.normal(size=(97, 3))]))
    expected = Rotation.from_rotvec(vectors)
    assert_allclose(ro.to_quaternions(expected.as_matrix()), expected.as_quat(canonical=True), atol=1e-12)
    assert_allclose(ro.to_vectors(expected.as_matrix()), vectors, atol=1e-12)
    assert_allclose(ro.from_quaternions(expected.as_quat()), ro.from_vectors(vectors), atol=1e-12)


def test_half_turns_round_trip_with_leading_axes(rng):
    matrices = ro.from_vectors(np.pi * ro.unit(rng.normal(size=(4, 5, 3))))
    assert matrices.shape == (4, 5, 3, 3)
    assert_allclose(ro.from_vectors(ro.to_vectors(matrices)), matrices, atol=1e-12)


def test_swing_after_twist_rebuilds_the_rotation(rng):
    matrices, axes = Rotation.random(200, rng).as_matrix(), ro.unit(rng.normal(size=(200, 3)))
    swing, twist = ro.swing_twist(matrices, axes)
    rebuilt = Rotation.from_rotvec(swing) * Rotation.from_rotvec(twist[:, None] * axes)
    assert_allclose(rebuilt.as_matrix(), matrices, atol=1e-9)
    assert_allclose(ro.inner(swing, axes), 0, atol=1e-9)


def test_swing_between_is_the_shortest_turn(rng):
    for a, b in ro.unit(rng.normal(size=(20, 2, 3))):
        assert_allclose(ro.swing_between(a, b), Rotation.align_vectors(b, a)[0].as_rotvec(), atol=1e-9)


def test_signed_angle_recovers_a_turn(rng):
    axes, starts, angles = ro.unit(rng.normal(size=(50, 3))), rng.normal(size=(50, 3)), rng.uniform(-3, 3, 50)
    turned = Rotation.from_rotvec(angles[:, None] * axes).apply(starts)
    assert_allclose(ro.signed_angle(starts, turned, axes), angles)


def test_basis_is_a_rotation_that_begins_with_its_first_vector(rng):
    first, second = rng.normal(size=(2, 50, 3))
    frames = ro.basis(first, second)
    assert_allclose(Rotation.from_matrix(frames).as_matrix(), frames, atol=1e-12)
    assert_allclose(frames[..., 0], ro.unit(first))
    assert (ro.inner(frames[..., 1], second) > 0).all()
