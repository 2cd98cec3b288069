"""A Puppet's capsules, and how far they are from where they should be in some Tracks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.body import Body
from ..body.puppet import Puppet
from ..body.puppet_limbs import Leg
from ..body.self_collision import axis_distances, nearest_between, self_collision_pairs
from ..body.tracks import Tracks
from ..geometry.capsules import nearest_on_segments
from ..geometry.rigid import inverted, placed
from ..geometry.rotations import UP, about, apply, inner, inverse, norm, unit
from ..geometry.scenery import Scenery
from .easing import ease

# The room that a person leaves, in an adult's metres.
_ROOM = {"head": 0.025, "foot": 0.002, "shin": 0.004, "hand": 0.008, "finger": 0.006}
_USUAL_ROOM = 0.012
# Misses that are equally bad.
_OF_CLEARANCE, _OF_SELF, _OF_REACH, _OF_A_KNEE = 0.008, 0.015, 0.0007, 0.002
_STRAIGHTEST, _MOST_BENT = np.radians(5.0), np.radians(143.0)


class Links(NamedTuple):
    """The frames of a Hull's links in N samples: the driven joints, and then each limb's target."""

    rotations: Floats  # (N, links, 3, 3)
    positions: Floats  # (N, links, 3)


class Misses(NamedTuple):
    """R weighted shortfalls. Each shrinks as two points, each fixed to a link, move along their pulls."""

    samples: Ints  # (R,)
    values: Floats  # (R,)
    links: Ints  # (R, 2)
    points: Floats  # (R, 2, 3) in the world
    pulls: Floats  # (R, 2, 3)


# Gives more misses from tracks, links, placed capsules, their room and weights, and the samples' numbers.
MoreMisses = Callable[[Tracks, Links, Floats, Floats, Floats, Ints], list[Misses]]


class Hull:
    """Lengths are an adult's metres.

    Attributes:
        joints: (C,) for each capsule, the joint whose skin it stands for.
        ends: (C, 2, 3) in the frame of its link.
        limbs, link_limbs: The limb of each capsule and of each link; -1 on the trunk.
    """

    def __init__(self, puppet: Puppet, scenery: Scenery, at_ease: Tracks) -> None:
        self.puppet, self.scenery, body = puppet, scenery, puppet.body
        self.link_of = {joint: link for link, joint in enumerate(puppet.frames(at_ease)[0])}
        collars = {arm.clavicle: len(puppet.legs) + arm.side for arm in puppet.arms if arm.clavicle >= 0}
        limb_of = body.skeleton.inherit(
            collars | {limb.upper: at for at, limb in enumerate(puppet.limbs)}, -1
        )
        self.link_limbs = np.r_[limb_of[list(self.link_of)], np.arange(len(puppet.limbs))]

        capsules = body.capsules
        rows = [
            (joint, joint, puppet.from_joint(joint, ends), radius / puppet.scale)
            for joint, ends, radius in zip(capsules.joints, capsules.ends, capsules.radii, strict=True)
        ]
        fitted = len(rows)
        rows += [(leg.end, *each) for leg in puppet.legs if leg.end != leg.lower for each in _shoe(leg)]
        self.joints, carriers, self.ends, self.radii = map(np.array, zip(*rows, strict=True))
        self.kinds = np.array([body.parts[joint].kind for joint in self.joints])
        self.limbs = limb_of[self.joints]
        self._gear = np.r_[capsules.gear, np.zeros(len(rows) - fitted, bool)]
        self._fingers = np.flatnonzero(self.kinds == "finger")
        carriers[self._fingers] = [puppet.limbs[limb].end for limb in self.limbs[self._fingers]]
        self.links = np.array([self.link_of[joint] for joint in carriers])
        self._shorten_lower_segments()
        self.radii[:fitted][self.kinds[:fitted] == "foot"] = 0  # they bulge below the sole
        self._is_end = np.isin(self.kinds, ("foot", "hand", "finger"))
        self._pair_up(at_ease)

    def _shorten_lower_segments(self) -> None:
        """The cap of a shin or forearm would reach beyond a planted sole or palm."""
        for limb in self.puppet.limbs:
            along, length = unit(limb.bones.lower), norm(limb.bones.lower)
            for capsule in np.flatnonzero((self.joints == limb.lower) & ~self._gear):
                beyond = self.ends[capsule] @ along + 1.4 * self.radii[capsule] - length
                self.ends[capsule] -= np.maximum(beyond, 0)[:, None] * along

    def _pair_up(self, at_ease: Tracks) -> None:
        body = self.puppet.body
        self._pairs, self._apart = np.zeros((0, 2), int), np.zeros(0)
        if not isinstance(body, Body):
            return
        pairs, apart = self_collision_pairs(body, body.skeleton.rest_pose())
        kept = ~np.isin(self.kinds[pairs], ("finger", "upper arm", "foot")).any(1) & ~self._gear[pairs].any(1)
        low = np.isin(self.kinds, ("shin", "foot")) & (self.radii > 0)
        legs = np.argwhere(np.outer(low & (self.limbs == 0), low & (self.limbs == 1)))
        self._pairs = np.vstack([pairs[kept], legs])
        ends = self.placed(self.links_in(at_ease), self.shapes(at_ease))[0]
        standing = axis_distances(*ends[self._pairs.T]) - 0.03
        self._apart = np.minimum(np.r_[apart[kept] / body.scale, 0.85 * self.radii[legs].sum(1)], standing)

    def links_in(self, tracks: Tracks) -> Links:
        frames, targets = self.puppet.frames(tracks)
        rotations = [frames[joint].rotations for joint in self.link_of]
        rotations += len(targets) * [np.broadcast_to(np.eye(3), rotations[0].shape)]
        positions = [*(frames[joint].positions for joint in self.link_of), *targets]
        return Links(np.stack(rotations, axis=1), np.stack(positions, axis=1))

    def shapes(self, tracks: Tracks) -> Floats:
        """Return (N, C, 2, 3) capsule ends in their links' frames, with the fingers as they are curled."""
        shapes, puppet, fingers = np.tile(self.ends, (len(tracks), 1, 1, 1)), self.puppet, self._fingers
        if len(fingers):
            # The fingers keep one shape for most of a motion.
            curls = [tracks.limb(len(puppet.legs) + side)[:, [tr.CURL, tr.OPPOSE]] for side in range(2)]
            states = np.hstack([*curls, tracks.fingers(0), tracks.fingers(1)])
            is_new = np.r_[True, np.diff(states, axis=0).any(1)]
            poses = puppet.poses(tracks[np.flatnonzero(is_new)])
            hands = [puppet.limbs[limb].end for limb in self.limbs[fingers]]
            offsets = puppet.body.capsule_ends(poses)[:, fingers] - poses.positions[:, hands, None]
            shapes[:, fingers] = (offsets @ poses.rotations[:, hands] @ puppet.axes / puppet.scale)[
                np.cumsum(is_new) - 1
            ]
        return shapes

    def placed(self, links: Links, shapes: Floats) -> Floats:
        return links.positions[:, self.links, None] + shapes @ inverse(links.rotations[:, self.links])

    def wanted_room(self, tracks: Tracks) -> Floats:
        """Return the (N, C) distances that the capsules' axes should keep. A part in contact wants none."""
        room = np.where(self.radii > 0, self.radii + [_ROOM.get(kind, _USUAL_ROOM) for kind in self.kinds], 0)
        room = np.tile(room, (len(tracks), 1))
        for index in range(tracks.limb_count):
            channels, own = tracks.limb(index), (self.limbs == index) & ~self._gear
            room[:, own & self._is_end] *= ease(channels[:, tr.FREE, None], 0.1, 1)
            room[:, own & ~self._is_end] *= 1 - 0.5 * ease(channels[:, tr.KNEEL, None], 0, 0.3)
        return room

    def misses(
        self,
        tracks: Tracks,
        links: Links,
        shapes: Floats,
        room: Floats,
        weights: Floats,
        more: MoreMisses | None = None,
        samples: Ints | None = None,
    ) -> Misses:
        """`room` and `weights` have one value for each sample and capsule. `samples` are for `more`."""
        ends = self.placed(links, shapes)
        found = [self.collisions(links, ends, room, weights, self.scenery), self._self_collisions(ends)]
        if more and samples is not None:
            found += more(tracks, links, ends, room, weights, samples)
        for index, limb in enumerate(self.puppet.limbs):
            root, target = self.link_of[limb.upper], len(self.link_of) + index
            lines = links.positions[:, target] - links.positions[:, root]
            spans = norm(lines)
            excess = spans - np.clip(spans, limb.bones.span(_MOST_BENT), limb.bones.span(_STRAIGHTEST))
            rows = np.flatnonzero(excess)
            weight = 1 / (_OF_REACH + 0.004 * tracks.limb(index)[rows, tr.FREE])
            weight[excess[rows] < 0] = -1 / _OF_CLEARANCE
            points = links.positions[rows][:, [root, target]]
            found.append(
                opposed_misses(rows, weight * excess[rows], (root, target), points, weight, unit(lines[rows]))
            )
            rows = np.flatnonzero(tracks.limb(index)[:, tr.KNEEL] > 0.5)
            knee, channels = self.link_of[limb.lower], tracks.limb(index)[rows]
            weight = ease(channels[:, tr.KNEEL], 0.5, 1) / (_OF_A_KNEE + 0.01 * channels[:, tr.FREE])
            height = channels[:, tr.KNEE][:, 2] - links.positions[rows, knee, 2]
            found.append(single_misses(rows, weight * height, knee, links.positions[rows, knee], weight, UP))
        return Misses(*map(np.concatenate, zip(*found, strict=True)))

    def collisions(
        self,
        links: Links,
        ends: Floats,
        room: Floats,
        weights: Floats,
        scenery: Scenery,
        placements: Floats | None = None,
    ) -> Misses:
        """Keep off some scenery, which moves if it has (N, 4, 4) placements."""
        inside = ends if placements is None else placed(inverted(placements)[:, None, None], ends)
        near = scenery.nearest(inside[..., 0, :], inside[..., 1, :], room)
        rows, capsules = np.nonzero(near.triangles >= 0)
        frames = np.tile(np.eye(4), (len(rows), 1, 1)) if placements is None else placements[rows]
        ends, distances = ends[rows, capsules], near.distances[rows, capsules]
        surface = placed(frames, near.points[rows, capsules])
        points = nearest_on_segments(surface, ends[:, 0], ends[:, 1])
        away = unit(points - surface)
        # An axis that pierces a surface goes back to the side that the rest of the body is on.
        if len(pierced := np.flatnonzero(distances < 1e-6)):
            roots = np.array([*(self.link_of[limb.upper] for limb in self.puppet.limbs), 0])
            inside = links.positions[rows[pierced], roots[self.limbs[capsules[pierced]]]]
            normals = scenery.world.normals(near.triangles[rows[pierced], capsules[pierced]])
            normals = apply(frames[pierced, :3, :3], normals)
            away[pierced] = normals * np.sign(inner(inside - surface[pierced], normals))[:, None]
            heights = inner(ends[pierced] - surface[pierced, None], away[pierced, None])
            distances[pierced] = np.maximum(heights.min(1), -0.02)
        weight = weights[rows, capsules] / _OF_CLEARANCE * np.where(self.kinds[capsules] == "finger", 0.5, 1)
        return single_misses(
            rows, weight * (room[rows, capsules] - distances), self.links[capsules], points, weight, away
        )

    def _self_collisions(self, ends: Floats) -> Misses:
        first, second = self._pairs.T
        middles, halves = ends.mean(2), 0.5 * norm(ends[0, :, 1] - ends[0, :, 0])
        near = norm(middles[:, first] - middles[:, second]) < self._apart + halves[first] + halves[second]
        rows, pairs = np.nonzero(near)
        points = np.stack(nearest_between(ends[rows, first[pairs]], ends[rows, second[pairs]]), axis=1)
        lines = points[:, 0] - points[:, 1]
        hit = np.flatnonzero(norm(lines) < self._apart[pairs])
        values = (self._apart[pairs[hit]] - norm(lines[hit])) / _OF_SELF
        links = self.links[self._pairs[pairs[hit]]]
        return opposed_misses(
            rows[hit], values, links, points[hit], np.full(len(hit), 1 / _OF_SELF), unit(lines[hit])
        )


def opposed_misses(
    rows: Ints, values: Floats, links: Ints | tuple[int, int], points: Floats, weights: Floats, ways: Floats
) -> Misses:
    pulls = weights[:, None] * ways
    return Misses(
        rows, values, np.broadcast_to(links, (len(rows), 2)), points, np.stack([pulls, -pulls], axis=1)
    )


def single_misses(
    rows: Ints, values: Floats, links: Ints | int, points: Floats, weights: Floats, ways: Floats
) -> Misses:
    both = np.repeat(np.broadcast_to(links, len(rows))[:, None], 2, axis=1)
    misses = opposed_misses(rows, values, both, np.stack([points, points], axis=1), weights, ways)
    misses.pulls[:, 1] = 0
    return misses


def _shoe(leg: Leg) -> list[tuple[int, Floats, float]]:
    """Return capsules that lie on the sole, each with the joint that carries it and its radius."""
    foot = leg.foot
    radius = min(0.018, 0.45 * foot.half_width)
    rows = [(leg.end, np.array([foot.ankle, [foot.ball - radius, 0, 2 * radius]]), 1.6 * radius)]
    for y in np.array([-1, 1]) * (foot.half_width - radius):
        heel, ball, toe = ([x, y, radius] for x in (foot.heel + radius, foot.ball, foot.toe - radius))
        rows += [(leg.end, np.array([heel, ball]), radius)]
        rows += [(leg.toe if leg.toe >= 0 else leg.end, np.array([ball, toe]), radius)]
    turn = about(UP, foot.yaw)
    return [
        (joint, apply(turn, ends - foot.ankle) - (joint == leg.toe) * leg.toe_offset, radius)
        for joint, ends, radius in rows
    ]
