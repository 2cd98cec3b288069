"""Bodies, poses and scenery for tests that run without Blender."""

import functools
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial.transform import Rotation

from motionwright.addon.mannequin.figure import build_figure
from motionwright.planning_core.body.body import build_body
from motionwright.planning_core.body.skeleton import Pose, Skeleton
from motionwright.planning_core.body.skin import Skin
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.progress import finish


def turn(*degrees):
    """Return the matrix of a rotation vector in degrees."""
    return Rotation.from_rotvec(degrees, degrees=True).as_matrix()


@dataclass(frozen=True, eq=False)
class Rig:
    """A skinned skeleton. Each edit returns a changed copy."""

    names: tuple
    parents: np.ndarray
    heads: np.ndarray
    tails: np.ndarray
    vertices: np.ndarray
    edges: np.ndarray
    weights: np.ndarray

    def __getitem__(self, name):
        return self.names.index(name)

    def head(self, name):
        return self.heads[self[name]]

    @functools.cached_property
    def skeleton(self):
        count = len(self.names)
        return Skeleton(
            self.names, self.parents, self.heads, self.tails, np.ones(count, bool), np.zeros(count, bool)
        )

    @functools.cached_property
    def skin(self):
        rest, gear = self.skeleton.rest_pose(), np.zeros(len(self.vertices), bool)
        return Skin.from_posed(self.skeleton, rest, self.vertices, self.edges, csr_matrix(self.weights), gear)

    @functools.cached_property
    def body(self):
        return finish(build_body(self.skeleton, self.skin))

    def pose(self, turns=None, shift=(0, 0, 0)):
        """Turn named bones against their parents, by rotation vectors in degrees about the rest axes."""
        rotations, positions = np.tile(np.eye(3), (len(self.names), 1, 1)), self.heads + shift
        for joint, parent in enumerate(self.parents):
            if turns and self.names[joint] in turns:
                rotations[joint] = turn(*turns[self.names[joint]])
            if parent >= 0:
                offset = self.heads[joint] - self.heads[parent]
                rotations[joint] = rotations[parent] @ rotations[joint]
                positions[joint] = positions[parent] + rotations[parent] @ offset
        return Pose(rotations, positions)

    def warped(self, function):
        """Move joints and skin by a function of (N, 3) points."""
        return replace(self, **{key: function(getattr(self, key)) for key in ("heads", "tails", "vertices")})

    def resting_in(self, turns):
        """Make a pose the rest pose."""
        pose = self.pose(turns)
        shifts = pose.positions - np.einsum("jab,jb->ja", pose.rotations, self.heads)
        blended = (self.weights @ pose.rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        vertices = np.einsum("vab,vb->va", blended, self.vertices) + self.weights @ shifts
        tails = np.einsum("jab,jb->ja", pose.rotations, self.tails) + shifts
        return replace(self, heads=pose.positions, tails=tails, vertices=vertices)

    def renamed(self, function):
        return replace(self, names=tuple(map(function, self.names)))

    def nameless(self):
        return self.renamed(lambda name: f"Bone.{self[name]:03}")

    def with_bone(self, name, parent, head, tail, adopts=(), takes_from=None):
        """Add a bone, which may adopt others, and take the skin of a bone that lies beyond its head."""
        parents = np.append(self.parents, self[parent] if parent else -1)
        parents[[self[child] for child in adopts]] = len(self.names)
        weights = np.column_stack([self.weights, np.zeros(len(self.weights))])
        if takes_from:
            beyond = (self.vertices - head) @ np.subtract(tail, head) > 0
            weights[beyond, -1], weights[beyond, self[takes_from]] = weights[beyond, self[takes_from]], 0
        heads, tails = np.vstack([self.heads, head]), np.vstack([self.tails, tail])
        grown = Rig((*self.names, name), parents, heads, tails, self.vertices, self.edges, weights)
        return grown._keeping(sorted(range(len(parents)), key=lambda j: len(grown.skeleton.lineage(j))))

    def with_flesh(self, name, points):
        """Add loose skin points that follow one bone."""
        weights = np.tile(np.eye(len(self.names))[self[name]], (len(points), 1))
        return replace(
            self, vertices=np.vstack([self.vertices, points]), weights=np.vstack([self.weights, weights])
        )

    def without(self, *prefixes):
        """Dissolve the bones whose names begin so: their children and skin go to their parents."""
        parents, weights = self.parents.copy(), self.weights.copy()
        gone = [joint for joint, name in enumerate(self.names) if name.startswith(prefixes)]
        for joint in reversed(gone):
            weights[:, parents[joint]] += weights[:, joint]
            parents[parents == joint] = parents[joint]
        kept = [joint for joint in range(len(parents)) if joint not in gone]
        return replace(self, parents=parents, weights=weights)._keeping(kept)

    def _keeping(self, order):
        parents = np.array([order.index(parent) if parent >= 0 else -1 for parent in self.parents[order]])
        names, weights = tuple(self.names[joint] for joint in order), self.weights[:, order]
        return Rig(names, parents, self.heads[order], self.tails[order], self.vertices, self.edges, weights)


@functools.cache
def mannequin():
    """Return the built-in figure: 1.8 m tall, in an A-pose, facing -Y with its left at +X."""
    figure = build_figure()
    sides = np.stack([figure.faces, np.roll(figure.faces, 1, axis=1)], axis=-1).reshape(-1, 2)
    edges = np.unique(np.sort(sides), axis=0)
    return Rig(
        figure.bone_names, figure.parents, figure.heads, figure.tails, figure.vertices, edges, figure.weights
    )


FINGERS = ("thumb", "index", "middle", "ring", "pinky")
T_POSE = {"upper_arm.L": (0, -45, 0), "upper_arm.R": (0, 45, 0)}
ARMS_DOWN = {"upper_arm.L": (0, 36, 0), "upper_arm.R": (0, -36, 0)}


def box(name, low, high):
    corners = np.array(list(product(*zip(low, high, strict=True))), float)
    quads = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return Obstacle(name, corners[quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)])


def board(name, centre, u, v):
    """Return a parallelogram of no thickness, with half sides u and v."""
    corners = np.array(centre, float) + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ np.array([u, v])
    return Obstacle(name, corners[[[0, 1, 2], [0, 2, 3]]])


def room(*obstacles, floor=0.0):
    return World([box("Floor", (-4, -4, floor - 0.2), (4, 4, floor)), *obstacles])


def shelf():
    """Return cubbies 36 cm wide and 32 cm high, 42 cm in front of the mannequin."""
    heights, walls = np.arange(0.19, 1.8, 0.32), (-0.54, -0.18, 0.18, 0.54)
    parts = [box("", (-0.54, -0.77, z - 0.01), (0.54, -0.421, z + 0.01)) for z in heights]
    parts += [box("", (x - 0.01, -0.769, 0.19), (x + 0.01, -0.42, 1.79)) for x in walls]
    parts.append(box("", (-0.539, -0.785, 0.191), (0.539, -0.765, 1.789)))
    return Obstacle("Shelf", np.concatenate([part.triangles for part in parts]))
