"""What any armature's bones amount to: which are its body, which way it faces, and which are twins."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, Mask
from ..body.skeleton import Skeleton
from ..body.skin import Skin
from ..errors import InputError
from ..geometry.rotations import UP, basis_along, cross, norm, reject, unit

# Shares of the creature's size.
_STICK_RADIUS, _MIRRORED, ON_THE_GROUND = 0.025, 0.02, 0.04


class Outline:
    """A skeleton and its flesh at rest, in world space. Arrays have a row for each joint."""

    def __init__(self, skeleton: Skeleton, skin: Skin | None, axes: Floats, hinged: Floats) -> None:
        """What its shape leaves open is settled by its hinges' (N, 3) axes, and then by its own in `axes`."""
        self.skeleton, self.skin = skeleton, _flesh(skeleton, skin)
        points, owners, positions = self.skin.points, self.skin.owners, skeleton.positions
        self.size = _diameter(points)
        if not self.size > 1e-6:
            raise InputError("It has no size. Reset its scale.")
        self.counts = np.bincount(owners, minlength=len(skeleton))
        self.used = _with_ancestors(skeleton, np.asarray(self.skin.weights.sum(0)).ravel() > 0)
        self.top = self._top()
        # The far end of each bone, and of the longest way down from it, with the lengths of both.
        self.ends, self.lengths = positions.copy(), np.zeros(len(skeleton))
        self.tips, self.reaches = positions.copy(), np.zeros(len(skeleton))
        for joint in np.flatnonzero(self.used)[::-1]:
            if below := self.children(joint):
                ways = norm(positions[below] - positions[joint]) + self.reaches[below]
                child = below[ways.argmax()]
                self.ends[joint], self.tips[joint] = positions[child], self.tips[child]
                self.reaches[joint] = ways.max()
            elif self.counts[joint]:
                own = points[owners == joint]
                along = unit(own.mean(0) - positions[joint])
                self.reaches[joint] = ((own - positions[joint]) @ along).max()
                self.ends[joint] = self.tips[joint] = positions[joint] + self.reaches[joint] * along
        self.lengths = norm(self.ends - positions)
        self.left, self.twins = self._symmetry(np.vstack([hinged[:12], axes.T]))
        self.forward = self._facing(axes)
        self.left = cross(UP, self.forward)

    def children(self, joint: int) -> list[int]:
        return [child for child in self.skeleton.children[joint] if self.used[child]]

    def _top(self) -> int:
        """Return the joint that carries the body. Bones above it, which only place it, stay behind."""
        skeleton = self.skeleton
        roots = skeleton.inherit({int(each): int(each) for each in np.flatnonzero(skeleton.parents < 0)}, -1)
        top = int(np.bincount(roots, self.counts > 0).argmax())
        weighted = np.asarray(self.skin.weights.sum(0)).ravel() > 0
        while not weighted[top] and len(below := self.children(top)) == 1:
            top = below[0]
        while skeleton.attached[top] and skeleton.parents[top] >= 0:
            top = int(skeleton.parents[top])
        return top

    def _symmetry(self, likely: Floats) -> tuple[Floats, Ints]:
        """Return the normal of the upright plane that mirrors it best, and each joint's image or -1."""
        joints = np.flatnonzero(self.used & (self.skeleton.inherit({self.top: 1}, 0) > 0))
        # A bone is known by its joint, and by the middle of all the joints and ends that it carries.
        is_leaf = np.array([not self.children(joint) for joint in range(len(self.skeleton))])
        sums = np.column_stack([np.where(is_leaf[:, None], self.ends, self.skeleton.positions), self.used])
        for joint in joints[:0:-1]:
            sums[self.skeleton.parents[joint]] += sums[joint]
        bones = np.stack([self.skeleton.positions[joints], sums[joints, :3] / sums[joints, 3:]], axis=1)
        bones = (bones - bones.mean((0, 1))) / self.size
        tips = reject(bones[np.argsort(-self.reaches[joints], kind="stable")[:12], 1], UP)
        spans = (tips[:, None] - tips).reshape(-1, 3)
        normals = np.vstack([reject(likely, UP), spans, cross(spans, UP)])
        normals = unit(normals[norm(normals) > 0.1])
        tree = KDTree(bones.reshape(-1, 6))

        def matched(normal: Floats) -> tuple[Floats, Ints]:
            return tree.query((bones - 2 * (bones @ normal)[..., None] * normal).reshape(-1, 6))

        errors = np.array([matched(normal)[0].mean() for normal in normals])
        normal = normals[(errors < errors.min() + 0.004).argmax()]
        gaps, images = matched(normal)
        twins = np.full(len(self.skeleton), -1)
        twins[joints] = np.where(gaps < 2 * _MIRRORED, joints[images], -1)
        on_the_plane = joints[np.abs(bones @ normal).max(1) < _MIRRORED]
        twins[on_the_plane] = on_the_plane
        return normal, twins

    def _facing(self, axes: Floats) -> Floats:
        forward, joints = cross(self.left, UP), np.flatnonzero(self.used & (self.twins >= 0))
        joints = joints[self.twins[joints] == joints]
        ahead = (self.ends[joints] - self.skin.points.mean(0)) @ forward / self.size
        names = [self.skeleton.names[joint].lower() for joint in joints]
        named = np.sign(ahead) @ [("head" in name) - ("tail" in name) for name in names]
        # Without names: Blender's characters face -Y, and a head is carried higher than a tail.
        heights = self.ends[joints, 2] / self.size
        raised = ahead @ (heights - heights.mean()) if len(joints) else 0.0
        usual = forward @ axes @ [0.01, -0.3, 0.02]
        return forward if named + raised + usual >= 0 else -forward


def _diameter(points: Floats) -> float:
    far = points[norm(points - points.mean(0)).argmax()]
    return float(norm(points - far).max())


def _with_ancestors(skeleton: Skeleton, chosen: Mask) -> Mask:
    chosen = chosen.copy()
    for joint in reversed(range(len(skeleton))):
        if chosen[joint] and skeleton.parents[joint] >= 0:
            chosen[skeleton.parents[joint]] = True
    return chosen


def _flesh(skeleton: Skeleton, skin: Skin | None) -> Skin:
    """Meshes that hang on bones count as flesh. Where most bones have none, sticks stand in for it."""
    bones = skeleton.deforms.copy() if skeleton.deforms.any() else np.ones(len(skeleton), bool)
    if skin is not None:
        is_clothed = not skin.gear.all() or len(np.unique(skin.owners)) >= 0.5 * bones.sum()
        skin = replace(skin, gear=np.zeros(len(skin.gear), bool))
        if is_clothed:
            return skin
    for root in np.flatnonzero(skeleton.parents < 0):
        below, length = skeleton.children[root], norm(skeleton.tails[root] - skeleton.positions[root])
        is_apart = len(below) == 1 and norm(skeleton.positions[below[0]] - skeleton.tails[root]) > length / 2
        # A handle to move the rig by, or an IK target.
        if (is_apart or not below) and bones.sum() > 1:
            bones[root] = False
    if skin is not None:
        bones[skin.owners] = False
    return _sticks(skeleton, np.flatnonzero(bones)).joined(skin) if skin is None or bones.any() else skin


def _sticks(skeleton: Skeleton, joints: Ints) -> Skin:
    """Wrap bones in tubes, which are cut off level with the lowest bone so that it stands as it seems to."""
    starts, spans = skeleton.positions[joints], (skeleton.tails - skeleton.positions)[joints]
    ends = np.vstack([starts, starts + spans])
    frames = basis_along(spans)
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rings = np.column_stack([np.cos(angles), np.sin(angles)]) @ frames[..., 1:].swapaxes(1, 2)
    stations, widths = np.linspace(0, 1, 9)[:, None, None], np.r_[0.3, np.ones(7), 0.3][:, None, None]
    points = starts[:, None, None] + stations * spans[:, None, None]
    points = (points + _STICK_RADIUS * _diameter(ends) * widths * rings[:, None]).reshape(-1, 3)
    points[:, 2] = np.maximum(points[:, 2], ends[:, 2].min())
    return Skin.rigid(points, np.repeat(joints, len(points) // len(joints)), len(skeleton))
