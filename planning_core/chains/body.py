"""The ChainBody: a chain's working point, and capsules round it and round the rest of its rig."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.body import ADULT_HEIGHT
from ..body.shell import FITTING, Capsules, Part, Shell
from ..body.skeleton import Pose, Skeleton
from ..body.skin import Skin
from ..errors import InputError
from ..geometry.capsules import fit_capsules
from ..geometry.rotations import apply, basis_along, inverse, norm, unit
from ..progress import Steps
from .chain import MOST_JOINTS, Chain
from .ranges import Ranges, joint_ranges

_ADULT_ARM = 0.75  # metres
TIP_ZONE = 0.09  # an adult's metres round the working point
_STAND_IN_RADIUS = 0.025  # of the chain's length
_CAPSULES_PER_JOINT, _BONE_POINTS = 3, 24


@dataclass(frozen=True, eq=False)
class ChainBody(Shell):
    """A rig of which one chain moves. Positions and directions are in world space at rest."""

    chain: Chain
    ranges: Ranges
    tip: Floats  # (3,) the working point, fixed to the last joint
    pointing: Floats  # (3,) the direction in which the chain ends
    at_tip: Mask  # (C,) the small capsules round the working point, which give way when it touches
    still: Capsules  # round the joints outside the chain, as far as the chain could meet them

    @property
    def tip_name(self) -> str:
        return self.skeleton.names[self.chain.joints[-1]]

    def working_point(self, pose: Pose) -> Floats:
        """Return (..., 3) positions of the working point."""
        return pose.carry(self.skeleton, self.chain.joints[-1], self.tip)


def build_chain_body(skeleton: Skeleton, skin: Skin | None, pose: Pose, chain: Chain) -> Steps[ChainBody]:
    """Fit capsules to the skin as it is in `pose`. Bones stand in for a skin that is missing.

    Raises:
        InputError: The chain cannot move, or is too long.
    """
    joints, last = list(chain.joints), chain.joints[-1]
    subject = f'The chain that ends at "{skeleton.names[last]}"'
    if len(joints) > MOST_JOINTS:
        raise InputError(f"{subject} has {len(joints)} bones. Set chain_length to at most {MOST_JOINTS}.")
    if (chain.locked | (chain.low == chain.high)).all():
        raise InputError(
            f"{subject} is locked on every axis. Unlock one under Bone > Inverse Kinematics, "
            "or raise chain_length."
        )
    carriers = skeleton.inherit({joint: joint for joint in joints}, -1)
    skin = _as_flesh(skin)
    covered = np.unique(carriers[skin.owners]) if skin else np.zeros(0, int)
    # A bare skeleton may still hold a tool.
    is_bare = np.isin(joints, covered).mean() < 0.5 and (-1 not in covered or len(covered) == 1)
    if skin is None or is_bare:
        skin = _stand_in_skin(skeleton, chain, skin).joined(skin)

    posed, riders = skin.posed(skeleton, pose), carriers[skin.owners]
    # Whatever rides on the chain keeps its own pose, so each point is taken back to rest with its carrier.
    holders = np.where(riders >= 0, riders, skin.owners)
    points = skeleton.positions[holders] + apply(
        inverse(pose.rotations[holders]), posed - pose.positions[holders]
    )
    flesh = (riders == last) & ~skin.gear
    tip, pointing = _find_tip(skeleton, chain, points[flesh if flesh.any() else riders == last])
    line = np.vstack([skeleton.positions[joints], tip])
    length = float(norm(np.diff(line, axis=0)).sum())
    if length == 0:
        raise InputError(f"{subject} has no length. Raise chain_length, or choose another bone.")
    scale = min(length / _ADULT_ARM, max(float(np.ptp(posed, axis=0).max()), length) / ADULT_HEIGHT)

    from_tip = norm(posed - pose.carry(skeleton, last, tip))
    capsules, at_tip = yield from _fit_chain(chain, line, points, riders, from_tip, scale)

    from_root = norm(posed - pose.positions[joints[0]])
    within = (riders < 0) & (from_root < 1.2 * max(length, from_root[riders >= 0].max()))
    others = [(joint, points[within & (skin.owners == joint)]) for joint in np.unique(skin.owners[within])]
    still = yield from _fit(others, _CAPSULES_PER_JOINT if len(others) < 60 else 1)
    parts = {joint: Part(f'bone "{skeleton.names[joint]}"') for joint in joints}
    ranges = joint_ranges(chain, line)
    return ChainBody(
        skeleton, skin, parts, carriers, capsules, scale, chain, ranges, tip, pointing, at_tip, still
    )


def _as_flesh(skin: Skin | None) -> Skin | None:
    """Where nothing is skinned, the meshes that are parented to bones are the body itself."""
    return replace(skin, gear=~skin.gear) if skin is not None and skin.gear.all() else skin


def _fit_chain(
    chain: Chain, line: Floats, points: Floats, riders: Ints, from_tip: Floats, scale: float
) -> Steps[tuple[Capsules, Mask]]:
    """Enclose the (V, 3) rest points that ride on the chain. Also tells which capsules are at its tip.

    `line` (N + 1, 3) runs through the joints to the working point, and `from_tip` (V,) is in metres.
    """
    shafts, ends = [], []
    for index, joint in enumerate(chain.joints):
        # The bone itself bridges the gaps between the points of a thin, coarse skin.
        bone = np.linspace(line[index], line[index + 1], _BONE_POINTS)
        own = np.vstack([points[riders == joint], bone])
        zone = np.concatenate([from_tip[riders == joint], norm(bone - line[-1])]) / (TIP_ZONE * scale)
        if joint in chain.joints[-2:]:
            ends.append((joint, own[zone < 1]))
            own = own[zone > 0.75]
        shafts.append((joint, own))
    shaft = yield from _fit(shafts, _CAPSULES_PER_JOINT)
    end = yield from _fit(ends, _CAPSULES_PER_JOINT)
    capsules = Capsules(*map(np.concatenate, zip(astuple(shaft), astuple(end), strict=True)))
    return capsules, np.arange(len(capsules.radii)) >= len(shaft.radii)


def _fit(groups: list[tuple[int, Floats]], most: int) -> Steps[Capsules]:
    """Enclose each joint's (V, 3) rest points in at most so many capsules."""
    rows = []
    for joint, points in (each for each in groups if len(each[1])):
        yield FITTING
        rows += [(joint, each) for each in fit_capsules(points, most)]
    return Capsules(
        np.array([joint for joint, _ in rows], np.int64),
        np.array([(each.start, each.end) for _, each in rows]).reshape(-1, 2, 3),
        np.array([each.radius for _, each in rows]),
        np.array([each.core_radius for _, each in rows]),
        np.zeros(len(rows), bool),
    )


def _find_tip(skeleton: Skeleton, chain: Chain, points: Floats) -> tuple[Floats, Floats]:
    """Return the working point and the direction in which it points, from the last bone's (V, 3) skin."""
    last = chain.joints[-1]
    head, tail = skeleton.positions[last], skeleton.tails[last]
    before = skeleton.positions[skeleton.parents[last]] if skeleton.parents[last] >= 0 else head
    if not len(points):  # a marker at the end of a limb
        return head, unit(head - before)
    length, along = norm(tail - head), unit(tail - head)
    heights = (points - tail) @ along
    far_end = points[heights > heights.max() - 0.05 * length]
    if abs(heights.max()) < 0.03 * length and norm(far_end.mean(0) - tail) < 0.2 * length:
        return tail, along
    if norm(points - head).max() < 0.25 * norm(head - before):  # a cap, which has no direction of its own
        head = before
    distances = norm(points - head)
    far_end = points[distances > 0.98 * distances.max()]
    middle = 0.5 * (far_end.min(0) + far_end.max(0))
    along = unit(middle - head)
    return middle + ((points - middle) @ along).max() * along, along


def _stand_in_skin(skeleton: Skeleton, chain: Chain, skin: Skin | None) -> Skin:
    """Wrap the bones that have no skin in thin tubes, from joint to joint. The chain ends in a point."""
    positions, last = skeleton.positions, chain.joints[-1]
    line = np.vstack([positions[list(chain.joints)], skeleton.tails[last]])
    radius = _STAND_IN_RADIUS * norm(np.diff(line, axis=0)).sum()
    counts = skeleton.deforms.copy()
    counts[list(chain.joints)] = True
    counts[[joint for joint in range(len(skeleton)) if last in skeleton.lineage(joint)[:-1]]] = False
    skinned: Ints = skin.owners if skin else np.zeros(0, int)
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    stations = np.linspace(0, 1, 12)[:, None, None]
    points, owners = [np.zeros((0, 3))], []
    for joint in np.setdiff1d(np.flatnonzero(counts), skinned):
        ends = [positions[child] for child in skeleton.children[joint] if counts[child]]
        for end in ends or [skeleton.tails[joint]]:
            span = end - positions[joint]
            frame = basis_along(span)
            ring = np.column_stack([np.cos(angles), np.sin(angles)]) @ frame[:, 1:].T
            centres = positions[joint] + stations * span
            radii = np.minimum(radius, 0.3 * norm(centres - line[-1]))[..., None]
            points.append((centres + radii * ring).reshape(-1, 3))
            owners += [joint] * len(points[-1])
    return Skin.rigid(np.vstack(points), np.array(owners, np.int64), len(skeleton))
