"""Batched direction and rotation arithmetic. Leading axes broadcast; rotations are (..., 3, 3) matrices."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..arrays import Floats

FORWARD, LEFT, UP = np.eye(3)  # of a body that has a yaw of 0


def norm(vectors: Floats) -> Floats:
    return np.sqrt(inner(vectors, vectors))


def inner(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def cross(a: ArrayLike, b: ArrayLike) -> Floats:
    """As NumPy's, which spends longer on its axes than on a few hundred products."""
    a, b = np.asarray(a), np.asarray(b)
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    x = ay * bz - az * by
    result = np.empty((*x.shape, 3))
    result[..., 0], result[..., 1], result[..., 2] = x, az * bx - ax * bz, ax * by - ay * bx
    return result


def unit(vectors: Floats) -> Floats:
    """Scale to length 1; a zero vector stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-30)[..., None]


def reject(vectors: Floats, axis: Floats) -> Floats:
    """Remove the part along a unit axis."""
    return vectors - inner(vectors, axis)[..., None] * axis


def apply(rotations: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", rotations, vectors)


def transform(matrix: Floats, points: Floats) -> Floats:
    """Apply one (4, 4) affine matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def inverse(rotations: Floats) -> Floats:
    return np.swapaxes(rotations, -1, -2)


def angle_between(a: Floats, b: Floats) -> Floats:
    return np.arctan2(norm(cross(a, b)), inner(a, b))


def signed_angle(a: Floats, b: Floats, axis: Floats) -> Floats:
    """Return the turn about a unit axis that takes a towards b."""
    a, b = reject(a, axis), reject(b, axis)
    return np.arctan2(inner(cross(a, b), axis), inner(a, b))


def swing_between(a: Floats, b: Floats) -> Floats:
    """Return the rotation vector of the shortest turn from direction a to direction b."""
    return unit(cross(a, b)) * angle_between(a, b)[..., None]


def basis(first: Floats, second: Floats) -> Floats:
    """Return the right-handed frame whose columns are `first`, `second` made square to it, and a third."""
    x = unit(first)
    y = unit(reject(second, x))
    return np.stack(np.broadcast_arrays(x, y, cross(x, y)), axis=-1)


def basis_along(directions: Floats) -> Floats:
    """Return a frame whose first column is given, where it does not matter how the others are turned."""
    return basis(directions, np.eye(3)[np.abs(directions).argmin(-1)])


def nearest_rotations(matrices: Floats) -> Floats:
    """Take scale and shear out of (..., 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def from_vectors(rotation_vectors: Floats) -> Floats:
    flat = np.array(rotation_vectors, float).reshape(-1, 3)
    return Rotation.from_rotvec(flat).as_matrix().reshape(*np.shape(rotation_vectors), 3)


def about(axis: Floats, angles: Floats | float) -> Floats:
    """Return turns by (...) angles about one unit axis."""
    x, y, z = axis
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    factors = np.ones((*np.shape(angles), 3))
    factors[..., 1], factors[..., 2] = np.sin(angles), 1 - np.cos(angles)
    return (factors @ np.array([np.eye(3), skew, skew @ skew]).reshape(3, 9)).reshape(*np.shape(angles), 3, 3)


def facing(yaws: Floats | float) -> Floats:
    """Return level unit vectors at (...) angles from +X."""
    return np.stack([np.cos(yaws), np.sin(yaws), np.zeros_like(yaws, float)], axis=-1)


def yaw_of(vectors: Floats) -> Floats:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def yaw_of_turn(rotation: Floats) -> float:
    """Return the turn about the vertical that is nearest to a (3, 3) rotation."""
    return float(np.arctan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1]))


def wrapped(angles: Floats | float) -> Floats:
    """Return the same angles, between -pi and pi."""
    return (np.asarray(angles) + np.pi) % (2 * np.pi) - np.pi


def from_quaternions(quaternions: Floats) -> Floats:
    flat = np.array(quaternions, float).reshape(-1, 4)
    return Rotation.from_quat(flat).as_matrix().reshape(*quaternions.shape[:-1], 3, 3)


def to_quaternions(rotations: Floats) -> Floats:
    """Return x, y, z, w with w >= 0.

    SciPy's `from_matrix` checks each matrix for orthogonality, which costs ten times the conversion.
    """
    m = rotations
    trace = np.trace(m, axis1=-2, axis2=-1)
    skew = m[..., [2, 0, 1], [1, 2, 0]] - m[..., [1, 2, 0], [2, 0, 1]]
    if (trace > 1.1).all():  # then w is the largest, as in the small turns from frame to frame
        quaternions = np.empty((*m.shape[:-2], 4))
        quaternions[..., :3], quaternions[..., 3] = skew, 1 + trace
        return unit(quaternions)
    products = np.empty((*m.shape[:-2], 4, 4))  # four times the outer product of the quaternion
    products[..., :3, :3] = m + inverse(m) + (1 - trace)[..., None, None] * np.eye(3)
    products[..., :3, 3] = products[..., 3, :3] = skew
    products[..., 3, 3] = 1 + trace
    best = np.diagonal(products, axis1=-2, axis2=-1).argmax(-1)
    quaternions = unit(np.take_along_axis(products, best[..., None, None], axis=-2)[..., 0, :])
    return np.where(quaternions[..., 3:] < 0, -quaternions, quaternions)


def without_flips(quaternions: Floats) -> Floats:
    """Give (F, ..., 4) quaternions the signs that keep each near the one before. The first keeps its own."""
    signs = np.cumprod(np.where(inner(quaternions[1:], quaternions[:-1]) < 0, -1, 1), axis=0)
    return np.concatenate([quaternions[:1], signs[..., None].astype(quaternions.dtype) * quaternions[1:]])


def to_vectors(rotations: Floats) -> Floats:
    quaternions = to_quaternions(rotations)
    axes = quaternions[..., :3]
    return unit(axes) * 2 * np.arctan2(norm(axes), quaternions[..., 3])[..., None]


def mixed(first: Floats, second: Floats, shares: Floats) -> Floats:
    """Go from (F, ..., 3, 3) rotations to others by the shortest way, by (F,) shares."""
    ways = to_vectors(second @ inverse(first))
    return from_vectors(shares.reshape(-1, *[1] * (ways.ndim - 1)) * ways) @ first


def unwrapped(turns: Floats, from_first: bool = False) -> Floats:
    """Let (N, 3) rotation vectors grow past half a turn rather than jump.

    Of the two ways to do that it takes the one that stays smaller, or else the one that keeps the first.
    """
    others = turns - 2 * np.pi * unit(turns)
    jumps = norm(turns[1:] - turns[:-1]) > norm(others[1:] - turns[:-1])
    is_other = np.cumsum(np.r_[0, jumps]) % 2 == 1
    if not from_first and norm(others[is_other]).max(initial=0) > norm(others[~is_other]).max(initial=0):
        is_other = ~is_other
    return np.where(is_other[:, None], others, turns)


def swing_twist(rotations: Floats, axis: Floats) -> tuple[Floats, Floats]:
    """Split into a twist angle about a unit axis, followed by a swing (a rotation vector square to it)."""
    quaternions = to_quaternions(rotations)
    twist = 2 * np.arctan2(inner(quaternions[..., :3], axis), quaternions[..., 3])
    return swing_between(axis, apply(rotations, axis)), twist
