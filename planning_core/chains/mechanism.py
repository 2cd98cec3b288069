"""A ChainBody in a starting pose and a World, as a configuration space of three angles a joint."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..body.clearance import Margins
from ..body.collision import RADIUS, make_collider
from ..body.linkage import WORLD, Drive, LinkageBuilder, forward_kinematics
from ..body.self_collision import axis_distances
from ..body.skeleton import Pose
from ..body.space import Space
from ..geometry.capsules import nearest_on_segments
from ..geometry.lines import distances_along, interpolated
from ..geometry.rotations import apply, basis, inner, inverse, norm, swing_twist
from ..geometry.world import World
from ..motion.verification import Intrusion
from .body import ChainBody
from .ranges import X, Y, Z, limits_around

# In an adult's metres.
_ROOM_FROM_WORLD, _ROOM_FROM_SELF, _LEAST_ROOM = 0.035, 0.012, 0.002
_RESTING, _FOOT = 0.03, 0.14  # from a surface; and from the working point, of what may stand on one
_BLUNTEST = 0.5  # the most radius for a capsule's distance from a working point that touches something
_SQUEEZE = 0.6  # of their starting distance, for parts whose flesh already meets
_FLESH_GIVES, _RIGID_GIVES = 0.6, 0.2  # of the way from a capsule's enclosing radius to its typical one
# A first bone merges with the body as far as so many radii of the two, or this share of the chain's length.
_ROOTED, _STUB = 1.5, 0.12


class Mechanism:
    """The chain turns within its limits; the rest of the rig stays still and is in its way.

    Attributes:
        start: (3 N,) the configuration of the starting pose, which is always valid in `space`: whatever
            rests on the world or on the body there is allowed to.
        free: the coordinates that are not locked.
        length: of the chain stretched out, from its first joint to the working point.
    """

    def __init__(self, body: ChainBody, world: World, pose: Pose) -> None:
        self.body, self.world, self.pose = body, world, pose
        skeleton, joints, axes = body.skeleton, list(body.chain.joints), body.ranges.axes
        turns = pose.local_rotations(skeleton)[joints]
        start, twists = swing_twist(inverse(axes) @ turns @ axes, np.eye(3)[Y])
        start[:, Y] = twists
        self.start = start.ravel()

        builder, links = LinkageBuilder(), dict[int, int]()
        link = ground = builder.add(WORLD, pose.positions[joints[0]])
        for index, joint in enumerate(joints):
            own, origin = pose.rotations[joint], pose.positions[joint]
            unturned = own @ inverse(turns[index]) @ axes[index]
            link = builder.add(link, origin, [Drive(3 * index + axis, unturned[:, axis]) for axis in (X, Z)])
            link = links[joint] = builder.add(link, origin, [Drive(3 * index + Y, own @ axes[index, :, Y])])
        self.linkage, self._origins = builder.build(self.start), np.array(builder.origins)
        self._links: Ints = skeleton.inherit(links, ground)
        self._tip_link, self._tip = link, body.working_point(pose) - self._origins[link]
        self.root = pose.positions[joints[0]]
        line = np.vstack([pose.positions[joints], body.working_point(pose)])
        self.length = float(norm(np.diff(line, axis=0)).sum())
        # As they are at the start: where the chain points, and the last bone's axes, made right-handed.
        last, own = body.chain.axes[-1], pose.rotations[joints[-1]]
        self.pointing = own @ body.pointing
        self.tip_axes = own @ basis(last[:, Y], last[:, Z])[:, [2, 0, 1]]

        limits = limits_around(body.ranges, body.chain.locked, start)
        self.free: Ints = np.flatnonzero(limits.high > limits.low)
        middles = body.capsule_ends(pose).mean(1)
        self._foot = body.at_tip | (norm(middles - line[-1]) < _FOOT * body.scale)
        still = body.still
        self._owners = np.concatenate([body.capsules.joints, still.joints])
        still_ends = np.stack([pose.carry(skeleton, still.joints, still.ends[:, end]) for end in (0, 1)], 1)
        ends, carriers = np.concatenate([body.capsule_ends(pose), still_ends]), self._links[self._owners]
        radii = np.concatenate([body.capsules.radii, np.zeros(len(still.radii))])
        collider = make_collider(
            self.linkage,
            start.size,
            carriers,
            ends - self._origins[carriers, None],
            radii,
            *self._pairs(ends),
        )
        self.space = self.admitting(Space(collider, world, limits, body.ranges.weights.ravel()), self.start)

    def _pairs(self, ends: Floats) -> tuple[Ints, Floats]:
        """Return (P, 2) capsules to keep apart and their (P,) distances, from (C, 2, 3) starting ends."""
        body, owners = self.body, self._owners
        radii = np.concatenate([body.capsules.radii, body.still.radii])
        cores = np.concatenate([body.capsules.core_radii, body.still.core_radii])
        sizes = radii + (_FLESH_GIVES if body.chain.organic.any() else _RIGID_GIVES) * (cores - radii)
        # Neighbours meet at their joint in every pose, and only the joint's limits keep them apart.
        fleshed = body.skeleton.inherit({joint: joint for joint in owners.tolist()}, -1)
        # For each joint, its nearest ancestor with capsules. The added entries answer for -1.
        ancestors = np.append(np.append(fleshed, -1)[body.skeleton.parents], -1)
        above = ancestors[owners]
        links = self._links[owners]
        pairs = np.argwhere((links[:, None] > links) & (above[:, None] != owners))
        apart, wanted = axis_distances(*ends[pairs.T]), sizes[pairs].sum(1)
        # Flesh that meets already, or has only one bone between, such as a head and its chest, is squeezed.
        own, other = pairs.T
        gives = (apart < wanted) | (body.chain.organic.any() & (ancestors[above[own]] == owners[other]))
        distances = np.minimum(wanted, np.where(gives, _SQUEEZE * apart, apart - 0.006 * body.scale))
        # Where the chain grows out of the body, the skin is one sheet that folds as it turns.
        rooted = np.maximum(_ROOTED * radii[pairs].sum(1), _STUB * self.length)
        distances[(owners[own] == body.chain.joints[0]) & (norm(ends[own] - self.root).max(1) < rooted)] = 0
        return pairs[distances > 0], distances[distances > 0]

    def admitting(self, space: Space, q: Floats) -> Space:
        """Return a space whose capsules are thinned until they clear the world in a configuration."""
        capsules, gaps = space.collider.capsules.copy(), self.clearances(q)
        room = np.maximum(gaps - 1.5 * _LEAST_ROOM * self.body.scale, 0.5 * gaps)
        own = capsules[: len(gaps), RADIUS]
        own[:] = np.where(gaps > 1e-6 * self.body.scale, np.minimum(own, room), 0)
        return replace(space, collider=space.collider._replace(capsules=capsules))

    def for_touching(self) -> Space:
        """Return the space for goals on a surface, in which no capsule bulges round the working point."""
        body, capsules = self.body, self.space.collider.capsules.copy()
        ends, tip = body.capsule_ends(self.pose), body.working_point(self.pose)
        behind = norm(tip - nearest_on_segments(tip, ends[:, 0], ends[:, 1]))
        own = capsules[: len(ends), RADIUS]
        own[:] = np.where(body.at_tip, 0, np.minimum(own, _BLUNTEST * behind))
        return replace(self.space, collider=self.space.collider._replace(capsules=capsules))

    def clearances(self, q: Floats) -> Floats:
        """Return the distance from the axis of each of the chain's capsules to the world, if it is near.

        It is 0 for a capsule of the tip that has sunk wholly under a surface, and must come out through it.
        """
        body = self.body
        ends = body.capsule_ends(self.poses(q))
        gaps = self.world.nearest(ends[:, 0], ends[:, 1], body.capsules.radii + 0.1 * body.scale).distances
        feet = ends[self._foot].mean(1)
        gaps[self._foot] *= self.world.crossings(feet, np.tile(self._ankle(q), (len(feet), 1))).triangles < 0
        return gaps

    def lift_direction(self, q: Floats) -> Floats:
        """Return the (3,) normal of the surface that the tip rests on, or zero if it rests on none."""
        ends = self.body.capsule_ends(self.poses(q))[self._foot]
        hits = self.world.nearest(ends[:, 0], ends[:, 1], _RESTING * self.body.scale)
        if hits.triangles[nearest := hits.distances.argmin()] < 0:
            return np.zeros(3)
        normal = self.world.normals(hits.triangles[nearest])
        return normal * np.sign(normal @ (self._ankle(q) - hits.points[nearest]))

    def sunk_tip(self) -> Intrusion | None:
        """Return how deep the skin round the working point starts behind a surface, if it does.

        A tip can be under a floor together with its joint, which hides it from `intrusions`.
        """
        body = self.body
        points = body.skin.posed(
            body.skeleton, self.pose, np.flatnonzero(body.carriers[body.skin.owners] >= 0)
        )
        tip = body.working_point(self.pose)
        points = np.vstack([tip, points[norm(points - tip) < _FOOT * body.scale]])
        hits = self.world.crossings(points, np.tile(self._ankle(self.start), (len(points), 1)))
        if not len(behind := np.flatnonzero(hits.triangles >= 0)):
            return None
        depths = np.abs(
            inner(points[behind] - hits.points[behind], self.world.normals(hits.triangles[behind]))
        )
        worst = behind[depths.argmax()]
        obstacle = self.world.owner(hits.triangles[worst])
        return Intrusion(
            float(depths.max()), body.chain.joints[-1], obstacle, hits.points[worst], np.zeros(1, int)
        )

    def _ankle(self, q: Floats) -> Floats:
        """Return a point up the chain from its tip, which is outside whatever the tip presses into."""
        pose = self.poses(q)
        line = np.vstack([self.body.working_point(pose), pose.positions[list(self.body.chain.joints[::-1])]])
        return interpolated(min(2 * _FOOT * self.body.scale, 0.5 * self.length), distances_along(line), line)

    def margins(self, space: Space, soft_weight: float, hard_weight: float) -> Margins:
        """Return the room to leave. Weights are per metre of an adult."""
        scale, collider, radii = self.body.scale, space.collider, self.body.capsules.radii
        soft = np.full(len(collider.capsules) + len(collider.pairs), _ROOM_FROM_SELF * scale)
        # What had to be thinned to touch something wants its full size back elsewhere.
        soft[: len(radii)] = _ROOM_FROM_WORLD * scale + radii - collider.capsules[: len(radii), RADIUS]
        hard = np.full(len(soft), _LEAST_ROOM * scale)
        return Margins(soft * bool(soft_weight), hard, soft_weight / scale, hard_weight / scale)

    def tips(self, qs: Floats) -> tuple[Floats, Floats]:
        """Return (..., 3) working points, and the last bone's (..., 3, 3) turns from the start."""
        frames = forward_kinematics(self.linkage, qs, [self._tip_link])
        turns = frames.rotations[..., 0, :, :]
        return frames.positions[..., 0, :] + turns @ self._tip, turns

    def poses(self, qs: Floats) -> Pose:
        """Return the poses of (..., 3 N) configurations."""
        frames = forward_kinematics(self.linkage, qs)
        turns = frames.rotations[..., self._links, :, :]
        offsets = apply(turns, self.pose.positions - self._origins[self._links])
        return Pose(turns @ self.pose.rotations, frames.positions[..., self._links, :] + offsets)

    def explain(self, q: Floats, verdict: int) -> tuple[str, str | None, Floats]:
        """Put a check's verdict into words. Also returns the obstacle's name, if any, and the place."""
        ends, names = self.body.capsule_ends(self.poses(q)), self.body.skeleton.names
        if verdict >= len(self._owners):
            first, second = self.space.collider.pairs[verdict - len(self._owners)]
            cause = f'{self.body.name_capsule(first)} hits bone "{names[self._owners[second]]}"'
            return cause, None, ends[first].mean(0)
        hit = self.world.nearest(ends[verdict, 0], ends[verdict, 1], np.inf)
        blocker = self.world.owner(hit.triangles[0])
        return f'{self.body.name_capsule(verdict)} hits "{blocker}"', blocker, hit.points[0]
