"""The character's surface, as points that follow its joints by linear blending."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import apply, norm
from ..geometry.sampling import ranks_within
from .skeleton import Pose, Skeleton

# As fractions of the skin's size; for an adult about 4 mm and 4 cm.
_FINEST, _COARSEST = 0.002, 0.02


@dataclass(frozen=True, eq=False)
class Skin:
    """V points at rest, in world space."""

    points: Floats  # (V, 3)
    weights: csr_matrix  # (V, J) rows sum to 1
    owners: Ints  # (V,) the joint with most weight
    gear: Mask  # (V,) part of something worn or held, rather than of the body

    @staticmethod
    def from_posed(
        skeleton: Skeleton, pose: Pose, vertices: Floats, edges: Ints, weights: csr_matrix, gear: Mask
    ) -> "Skin":
        """Make a skin from a mesh as it is seen in a pose, evening out its density."""
        size = float(np.ptp(vertices, axis=0).max()) or 1.0
        # A low-poly limb has vertices only at its ends, and a board could pass between them.
        extra = (norm(vertices[edges[:, 0]] - vertices[edges[:, 1]]) / (_COARSEST * size)).astype(int)
        first, second = np.repeat(edges, extra, axis=0).T
        rank = ranks_within(extra)
        share = ((rank + 1) / np.repeat(extra + 1, extra))[:, None]
        vertices = np.vstack([vertices, (1 - share) * vertices[first] + share * vertices[second]])
        weights = vstack(
            [weights, weights[first].multiply(1 - share) + weights[second].multiply(share)]
        ).tocsr()
        gear = np.concatenate([gear, gear[first]])

        owners = _heaviest(weights)
        cells = ((vertices - vertices.min(0)) / (_FINEST * size)).astype(np.int64)
        kept = np.unique(cells @ [1, 2**10, 2**20] + (owners << 30), return_index=True)[1]
        weights = weights[kept]
        blended = (weights @ _transforms(skeleton, pose)).reshape(-1, 3, 4)
        linear = blended[..., :3]
        # Blending a half-turn twist collapses to no volume, which cannot be undone; go by the owner there.
        collapsed = np.abs(np.linalg.det(linear)) < 0.05
        blended[collapsed] = _transforms(skeleton, pose)[owners[kept][collapsed]].reshape(-1, 3, 4)
        points = np.linalg.solve(linear, (vertices[kept] - blended[..., 3])[..., None])[..., 0]
        return Skin(points, weights, owners[kept], gear[kept])

    @staticmethod
    def rigid(points: Floats, owners: Ints, joint_count: int) -> "Skin":
        """Make a skin whose points each follow one joint."""
        count = len(points)
        weights = csr_matrix((np.ones(count), owners, np.arange(count + 1)), shape=(count, joint_count))
        return Skin(points, weights, owners, np.zeros(count, bool))

    def subset(self, kept: Mask) -> "Skin":
        return Skin(self.points[kept], self.weights[kept], self.owners[kept], self.gear[kept])

    def joined(self, other: "Skin | None") -> "Skin":
        if other is None:
            return self
        return Skin(
            np.vstack([self.points, other.points]),
            vstack([self.weights, other.weights]).tocsr(),
            np.concatenate([self.owners, other.owners]),
            np.concatenate([self.gear, other.gear]),
        )

    def posed(self, skeleton: Skeleton, pose: Pose, chosen: Ints | None = None) -> Floats:
        """Return (..., V, 3) world positions of all points, or of the chosen ones."""
        weights, points = (
            (self.weights, self.points) if chosen is None else (self.weights[chosen], self.points[chosen])
        )
        used = np.flatnonzero(np.bincount(weights.indices, minlength=1)) if len(points) else np.zeros(1, int)
        transforms = np.moveaxis(_transforms(skeleton, pose, used), -2, 0)
        blended = weights[:, used] @ transforms.reshape(len(used), -1)
        blended = np.moveaxis(blended.reshape(len(points), *transforms.shape[1:-1], 3, 4), 0, -3)
        return apply(blended[..., :3], points) + blended[..., 3]

    def flesh(self, joints: Ints | list[int] | int) -> Floats:
        """Return the rest points that the given joints own, without gear."""
        return self.points[np.isin(self.owners, joints) & ~self.gear]


def _transforms(skeleton: Skeleton, pose: Pose, joints: Ints | slice = slice(None)) -> Floats:
    """Return (..., J, 12) flattened 3 x 4 matrices from rest space to posed space."""
    rotations = pose.rotations[..., joints, :, :]
    shifts = pose.positions[..., joints, :] - apply(rotations, skeleton.positions[joints])
    return np.concatenate([rotations, shifts[..., None]], axis=-1).reshape(*shifts.shape[:-1], 12)


def _heaviest(weights: csr_matrix) -> Ints:
    """Return each row's heaviest column. SciPy's own `argmax` loops over the rows in Python."""
    starts, counts = weights.indptr[:-1], np.diff(weights.indptr)
    is_peak = weights.data == np.repeat(np.maximum.reduceat(weights.data, starts), counts)
    return np.maximum.reduceat(np.where(is_peak, weights.indices, -1), starts).astype(np.int64)
