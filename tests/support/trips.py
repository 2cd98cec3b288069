"""Read a planned Motion of the mannequin from its joints and skin, as an onlooker would."""

import functools

import numpy as np

_TOUCH = 0.015  # metres: skin this near to a surface is on it
_STILL = 0.003  # metres a frame
_BONES = {"foot": ("foot", "toe"), "hand": ("hand", "thumb", "index", "middle", "ring", "pinky")}
_BONES["knee"] = ("shin", "thigh")
LIMBS = [(kind, side) for kind in ("foot", "hand") for side in "LR"]


def angle(first, second):
    """Return the degrees between (..., 3) vectors."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(-1)))


def runs(flags):
    """Return the first index of each run of true flags, and the one after its last."""
    return np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2)


class Trip:
    """A motion in its world. Arrays have a row for each frame."""

    def __init__(self, rig, world, motion, goal):
        self.rig, self.world, self.motion, self.goal = rig, world, motion, np.array(goal, float)
        self.modes = [phase.label for phase in motion.phases]
        self.frames = len(motion) - 1

    def joint(self, name):
        return self.motion.poses.positions[:, self.rig[name]]

    def direction(self, name, at_rest):
        return self.motion.poses.rotations[:, self.rig[name]] @ np.array(at_rest, float)

    def bend(self, *names):
        """Return the degrees by which the middle one of three joints is not straight."""
        first, middle, last = map(self.joint, names)
        return angle(middle - first, last - middle)

    def heading(self, name="hips"):
        """Return the degrees about Z from -Y in which a bone faces."""
        left = self.direction(name, (1, 0, 0))
        return np.degrees(np.unwrap(np.arctan2(left[:, 1], left[:, 0])))

    def during(self, mode):
        phase = next(phase for phase in self.motion.phases if phase.label == mode)
        return slice(phase.first, phase.last)

    def _posed(self, vertices, frames=slice(None)):
        poses, rig = self.motion.poses[frames], self.rig
        shifts = poses.positions - np.einsum("fjab,jb->fja", poses.rotations, rig.heads)
        matrices = np.concatenate([poses.rotations, shifts[..., None]], axis=-1).swapaxes(2, 3)
        points = rig.vertices[vertices]
        weighted = rig.weights[vertices, :, None] * np.c_[points, np.ones(len(points))][:, None]
        columns = matrices.transpose(1, 2, 0, 3).reshape(4 * len(rig.names), -1)
        return (weighted.reshape(len(points), -1) @ columns).reshape(len(points), -1, 3).swapaxes(0, 1)

    @functools.cached_property
    def skin(self):
        return self._posed(slice(None))

    def skin_of(self, kind, side):
        owned = np.array([name.startswith(_BONES[kind]) and name.endswith(side) for name in self.rig.names])
        return self._posed(owned[self.rig.weights.argmax(1)])

    def slips(self, kind, side):
        """Return how far a part's stillest skin on a surface moves to the next frame: infinity in the air."""
        skin = self.skin_of(kind, side)
        steps = np.linalg.norm(np.diff(skin, axis=0), axis=2)
        frames, points = np.nonzero(steps < steps.min(1, keepdims=True) + _STILL)
        ends = skin[frames, points]
        on = self.world.nearest(ends, ends, _TOUCH).triangles >= 0
        slips = np.full(self.frames, np.inf)
        np.minimum.at(slips, frames[on], steps[frames, points][on])
        return slips

    def planted(self, kind, side):
        return self.slips(kind, side) < _STILL

    def assert_arrives(self):
        """It ends upright on the goal, and no bone has passed through anything on the way."""
        ankles = (self.joint("foot.L")[-1] + self.joint("foot.R")[-1]) / 2
        assert np.linalg.norm((ankles - self.goal)[:2]) <= 0.1, f"it ends at {ankles}"
        heights = self._posed(slice(None), [-1])[0, :, 2] - self.goal[2]
        assert abs(heights.min()) <= 0.01, f"it ends at {ankles}"
        assert heights.max() > 1.75, "it does not stand upright"
        positions = self.motion.poses.positions
        assert np.abs(positions[0] - self.rig.heads).max() < 1e-6, "the start pose jumps"
        joints = np.flatnonzero(self.rig.parents > self.rig["root"])
        bones = (positions[:, each].reshape(-1, 3) for each in (self.rig.parents[joints], joints))
        crossed = np.flatnonzero(self.world.crossings(*bones).triangles >= 0)
        assert not len(crossed), f"a bone crosses a surface in frames {np.unique(crossed // len(joints))}"
