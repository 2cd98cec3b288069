"""A Body in a starting pose and a World, as a configuration space (see `coordinates`)."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import UP, angle_between, apply, cross, inverse, norm, reject, to_vectors, unit
from ..geometry.world import World
from . import coordinates as co
from .anatomy import OUTWARD
from .arm import Arm
from .body import Body
from .clearance import Margins
from .collision import RADIUS, UNBALANCED, Collider, make_collider
from .linkage import WORLD, Drive, LinkageBuilder, forward_kinematics
from .self_collision import axis_distances, self_collision_pairs
from .skeleton import Pose
from .space import Space
from .stance import read_stance

_PELVIS_SHARE = np.array([0.52, 0.12, 0.3])  # of bend, lean and twist; the spine takes the rest
_KNEE_SPLAY = 0.17
_STEP_ARCH = 1.1  # radians of a circle
# In an adult's metres.
_ROOM_FROM_WORLD, _ROOM_FROM_SELF, _LEAST_ROOM = 0.035, 0.012, 0.003


class WholeBody:
    """Feet pinned, centre of mass over them, and all else free within human limits.

    Attributes:
        start: (n,) the configuration of the starting pose, which is always valid: whatever rests on the
            world or on the body there is allowed to.
        axes: (3, 3) columns left, forward and up of the stance.
    """

    def __init__(self, body: Body, world: World, pose: Pose) -> None:
        self.body, self.pose = body, pose
        self.stance = read_stance(body, world, pose)
        self.start = np.zeros(co.COUNT)
        self.arms = Arm(body, pose, 0), Arm(body, pose, 1)
        anatomy = body.anatomy
        self._rest_axes = np.column_stack([anatomy.left, anatomy.forward, anatomy.up])
        self.axes = self.stance.heading @ self._rest_axes
        self._turns = to_vectors(pose.local_rotations(body.skeleton))
        self._builder, links = LinkageBuilder(), dict[int, int]()

        ground = self._builder.add(WORLD, pose.positions[anatomy.pelvis])
        chest = self._add_spine(self._add_legs(links) if self.stance.standing else ground, links)
        self._add_neck(chest, links)
        for arm in self.arms:
            arm.add_links(self._builder, chest, links)
            self.start[co.ARMS[arm.side]] = arm.start
        for arm in self.arms:
            arm.add_fingers(self._builder, links)
        self._links: Ints = body.skeleton.inherit(links, ground)
        self._origins = np.array(self._builder.origins)
        masses = [
            (self._links[joint], mass, pose.carry(body.skeleton, joint, at))
            for joint, mass, at in body.masses
        ]
        self.linkage = self._builder.build(self.start, masses)
        self.mass_centre = forward_kinematics(self.linkage, self.start, [0]).mass_centres
        space = Space(
            self._make_collider(),
            world,
            co.limits_around(self.start, self._locked(), body.corrections.limits),
            co.WEIGHTS,
        )
        self.space = self.reshaped(space, space.collider.capsules)

    def _add_legs(self, links: dict[int, int]) -> int:
        body, pose, builder = self.body, self.pose, self._builder
        legs = body.anatomy.legs
        feet = [
            self._add_foot(pose.carry(body.skeleton, leg.end, leg.end_position), *landing)
            for leg, landing in zip(legs, self.stance.landings, strict=True)
        ]
        hips = pose.positions[[leg.upper for leg in legs]].mean(0)
        slides = [Drive(co.SHIFT[0], np.zeros(3), body.scale * self.axes[:, 1])]
        slides.append(Drive(co.SHIFT[1], np.zeros(3), body.scale * self.axes[:, 0]))
        shares = _PELVIS_SHARE if body.anatomy.spine else np.ones(3)
        turn = to_vectors(pose.rotations[body.anatomy.pelvis] @ inverse(self.stance.heading))
        self.start[co.TORSO] = self._torso_axes(self.stance.heading) @ turn
        drives = list(map(Drive, co.TORSO, shares[:, None] * self._torso_axes(self.stance.heading)))
        pelvis = links[body.anatomy.pelvis] = builder.add(builder.add(WORLD, hips, slides), hips, drives)
        bends = []
        for leg, foot, outward in zip(legs, feet, OUTWARD, strict=True):
            hip, knee, ankle = pose.positions[leg.upper], pose.positions[leg.lower], builder.origins[foot]
            axis = apply(pose.rotations[leg.upper], body.corrections.hinges.get(leg.lower, body.anatomy.left))
            if angle_between(knee - hip, ankle - knee) > np.radians(25):
                axis = unit(cross(knee - hip, ankle - knee))
            links[leg.end] = foot
            thigh, shin, bend = builder.add_leg(
                pelvis, foot, hip, knee, axis, -outward * _KNEE_SPLAY, co.KNEE
            )
            links[leg.upper], links[leg.lower] = thigh, shin
            bends.append(abs(bend))
        self.start[co.KNEE] = min(bends)
        return pelvis

    def _add_foot(self, ankle: Floats, turn: Floats, slide: Floats) -> int:
        """Pin a foot, or let a lifted one step down along an arch, so that its toes clear the floor."""
        if not slide.any():
            return self._builder.add(WORLD, ankle)
        stride = reject(slide, UP)
        arch = _STEP_ARCH * unit(cross(UP, stride))
        pivot = ankle + 0.5 * stride - 0.5 * norm(stride) / np.tan(0.5 * _STEP_ARCH) * UP
        link = self._builder.add(WORLD, pivot, [Drive(co.SETTLE, arch, slide - stride)])
        link = self._builder.add(link, ankle, [Drive(co.SETTLE, -arch)])
        return self._builder.add(link, ankle, [Drive(co.SETTLE, turn)])

    def _torso_axes(self, rotation: Floats) -> Floats:
        """Return the axes of bend, lean and twist as rows, under a joint with this rotation."""
        left, forward, up = (rotation @ self._rest_axes).T
        return np.array([left, -forward, up])

    def _add_spine(self, link: int, links: dict[int, int]) -> int:
        spine, skeleton = self.body.anatomy.spine, self.body.skeleton
        # Without the hips' help, the same coordinate bends the torso less.
        shares = (1 - _PELVIS_SHARE) / max(len(spine), 1)
        for joint in spine:
            axes = self._torso_axes(self.pose.rotations[skeleton.parents[joint]])
            self.start[co.TORSO] += self._torso_axes(np.eye(3)) @ self._turns[joint]
            drives = list(map(Drive, co.TORSO, shares[:, None] * axes))
            link = links[joint] = self._builder.add(link, self.pose.positions[joint], drives)
        return link

    def _add_neck(self, link: int, links: dict[int, int]) -> None:
        neck, pose = self.body.anatomy.neck, self.pose
        for joint in neck:
            share = 1.0 if len(neck) == 1 else 0.6 if joint == neck[-1] else 0.4 / (len(neck) - 1)
            axes = self._torso_axes(pose.rotations[self.body.skeleton.parents[joint]])[[2, 0]]
            self.start[co.HEAD] += self._torso_axes(np.eye(3))[[2, 0]] @ self._turns[joint]
            link = links[joint] = self._builder.add(
                link, pose.positions[joint], list(map(Drive, co.HEAD, share * axes))
            )
        head = (self.body.anatomy.pelvis, *self.body.anatomy.spine, *neck)[-1]
        self.head_link = link
        self.head_axes = pose.rotations[head] @ self._rest_axes
        self.eyes = (
            pose.positions[head]
            + self.body.scale * self.head_axes @ [0, 0.05, 0.08]
            - self._builder.origins[link]
        )

    def _locked(self) -> list[int]:
        locked = [] if self.stance.standing else [co.KNEE, *co.SHIFT]
        locked += [] if self.stance.landings.any() else [co.SETTLE]
        locked += [] if self.body.anatomy.neck else list(co.HEAD)
        for arm, block in zip(self.arms, co.ARMS, strict=True):
            locked += [] if arm.limb.lead else [block[co.SHRUG], block[co.PROTRACT]]
            locked += [block[co.FLEX], block[co.DEVIATE]] if arm.limb.end == arm.limb.lower else []
            locked += [] if self.body.hands[arm.side].fingers else [co.RELAX[arm.side], co.FLATTEN[arm.side]]
        return locked

    def _make_collider(self) -> Collider:
        body = self.body
        links = self._links[body.capsules.joints]
        local = body.capsule_ends(self.pose) - self._origins[links, None]
        radii = np.where(self.of_kind("foot") | (links == 0), 0, body.capsules.radii)
        support = self.stance.support.copy()
        support[:, 2] = np.minimum(support[:, 2], -support[:, :2] @ self.mass_centre[:2] - 0.02 * body.scale)
        return make_collider(
            self.linkage, co.COUNT, links, local, radii, *self_collision_pairs(body, self.pose), support
        )

    def of_kind(self, *kinds: str, side: int | None = None) -> Mask:
        """Tell which capsules belong to parts of these kinds, on one side if it is given."""
        parts = (self.body.parts[joint] for joint in self.body.capsules.joints)
        return np.array([part.kind in kinds and side in (None, part.side) for part in parts])

    def margins(self, collider: Collider, soft_weight: float, hard_weight: float) -> Margins:
        """Return the room that a person leaves. Weights are per metre of an adult."""
        scale, pairs = self.body.scale, len(collider.pairs)
        # What had to be shrunk to rest on something at the start wants its full size back elsewhere.
        shrunk = self.body.capsules.radii - collider.capsules[:, RADIUS]
        soft = np.where(self.of_kind("shin"), _LEAST_ROOM * scale, _ROOM_FROM_WORLD * scale + shrunk)
        soft[self.of_kind("finger")] *= 0.7  # there are many, and together they would outweigh the rest
        soft = np.concatenate([soft, np.full(pairs, _ROOM_FROM_SELF * scale)]) * bool(soft_weight)
        return Margins(
            soft, np.full(len(soft), _LEAST_ROOM * scale), soft_weight / scale, hard_weight / scale
        )

    @staticmethod
    def restricted(space: Space, subject: Mask, absent: Mask) -> Space:
        """Return a space that checks only the `subject` capsules, and not against the `absent` ones."""
        collider = space.collider
        capsules = collider.capsules.copy()
        capsules[~subject, RADIUS] = 0
        kept = subject[collider.pairs].any(1) & ~absent[collider.pairs].any(1)
        pairs, distances = collider.pairs[kept], collider.pair_distances[kept]
        return replace(
            space, collider=collider._replace(capsules=capsules, pairs=pairs, pair_distances=distances)
        )

    def reshaped(self, space: Space, capsules: Floats) -> Space:
        """Return a space with other (C, 8) capsules, less whatever would make the start invalid."""
        collider, scale = space.collider, self.body.scale
        ends = capsules[:, :6].reshape(-1, 2, 3) + self._origins[collider.capsule_links, None]
        distances = space.world.nearest(ends[:, 0], ends[:, 1], capsules[:, RADIUS] + 0.1 * scale).distances
        # A shin tilts about its ankle, so it needs more allowance against the floor than it uses at first.
        room = distances - scale * np.where(self.of_kind("shin"), 0.03, 0.002)
        radii = np.clip(room, 0, capsules[:, RADIUS])
        half_lengths = 0.5 * norm(ends[:, 1] - ends[:, 0])
        apart = axis_distances(*ends[collider.pairs.T]) - 0.006 * scale
        collider = collider._replace(
            capsules=np.column_stack([capsules[:, :6], radii, half_lengths]),
            pairs=collider.pairs[apart > 0],
            pair_distances=np.minimum(collider.pair_distances, apart)[apart > 0],
        )
        return replace(space, collider=collider)

    def balanced(self, qs: Floats, over: Floats) -> Floats:
        """Shift the pelvis of (N, n) configurations so that the centre of mass is over a (2,) point."""
        qs = qs.copy()
        for _ in range(2 * self.stance.standing):
            error = over - forward_kinematics(self.linkage, qs, [0]).mass_centres[:, :2]
            # The legs follow the pelvis only part of the way.
            qs[:, co.SHIFT] += error @ self.axes[:2, [1, 0]] / (0.85 * self.body.scale)
        return self.space.limits.clip(qs)

    def poses(self, qs: Floats) -> Pose:
        """Return the poses of (..., n) configurations."""
        frames = forward_kinematics(self.linkage, qs)
        turns = frames.rotations[..., self._links, :, :]
        offsets = apply(turns, self.pose.positions - self._origins[self._links])
        return Pose(turns @ self.pose.rotations, frames.positions[..., self._links, :] + offsets)

    def explain(self, space: Space, q: Floats, verdict: int) -> tuple[str, str | None, Floats]:
        """Put a check's verdict into words. Also returns the obstacle's name, if any, and the place."""
        pose, count = self.poses(q), len(self.body.capsules.radii)
        if verdict == UNBALANCED:
            return "the body loses its balance", None, pose.positions[self.body.anatomy.pelvis]
        ends = self.body.capsule_ends(pose)
        if verdict >= count:
            first, second = space.collider.pairs[verdict - count]
            return (
                f"{self.body.name_capsule(first)} hits the {self.body.name_capsule(second)}",
                None,
                ends[first].mean(0),
            )
        hit = space.world.nearest(ends[verdict, 0], ends[verdict, 1], np.inf)
        blocker = space.world.owner(hit.triangles[0])
        return f'{self.body.name_capsule(verdict)} hits "{blocker}"', blocker, hit.points[0]
