"""A hand's palm and fingers: where they are at rest, and how they lie when flat and when relaxed."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import (
    angle_between,
    apply,
    cross,
    from_vectors,
    norm,
    reject,
    signed_angle,
    swing_between,
    to_vectors,
    unit,
)
from .limb_search import Limb
from .skeleton import Pose, Skeleton
from .skin import Skin

# Bend of the knuckle and the next two joints. A resting hand curls more towards the little finger.
_FLAT = np.radians([-2.0, 2.0, 2.0])
_RELAXED_INDEX = np.radians([12.0, 22.0, 12.0])
_RELAXED_LITTLE = np.radians([24.0, 36.0, 18.0])
_RELAXED_THUMB = np.radians([0.0, 10.0, 14.0])
_MOST_THUMB_TWIST = np.radians(50.0)


@dataclass(frozen=True, eq=False)
class Hand:
    """Vectors are in world space at rest. Shapes map a joint to its rotation vector against its parent."""

    direction: Floats  # from the wrist towards the fingers
    normal: Floats  # out of the palm
    palm: Floats  # the middle of the palm, on the skin
    length: float  # from the wrist to the fingertips
    fingers: tuple[tuple[int, ...], ...]  # joints that bend, from the knuckle outwards; the thumb is last
    flat: dict[int, Floats]
    relaxed: dict[int, Floats]
    curl_axes: dict[int, Floats]  # a positive turn closes the finger
    opposition: Floats | None  # the turn that brings the flat thumb in front of the palm, if there is a thumb


def describe_hand(skeleton: Skeleton, skin: Skin, arm: Limb, outward: int, neutral_normal: Floats) -> Hand:
    """Describe the hand of an arm. `neutral_normal` is where its palm would face with no forearm twist."""
    wrist = arm.end_position
    forearm = unit(wrist - skeleton.positions[arm.lower])
    flesh = skin.flesh(skeleton.below(arm.end))
    flesh = flesh[(flesh - wrist) @ forearm > 0] if arm.end == arm.lower else flesh
    if len(flesh) < 4:
        flesh = wrist + np.outer(np.linspace(0.02, 0.3, 4) * arm.lengths[1], forearm)
    length = float(norm(flesh - wrist).max())
    direction = unit(0.5 * (flesh.mean(0) + flesh[norm(flesh - wrist).argmax()]) - wrist)
    chains = _finger_chains(skeleton, skin, arm) if arm.end != arm.lower else []
    thumb = _thumb(skeleton, chains, wrist, direction)
    fingers = []
    for chain in chains:
        # A first joint close to the wrist lies inside the palm, and does not curl.
        in_palm = norm(skeleton.positions[chain[0]] - wrist) < (0.35 if len(chain) > 3 else 0.22) * length
        if chain is not thumb and len(chain) > in_palm:
            fingers.append(chain[int(in_palm) :][:3])
    knuckles = skeleton.positions[[finger[0] for finger in fingers]]
    reach = 0.5 * length
    if fingers:
        direction, reach = (
            unit(knuckles.mean(0) - wrist),
            max(float(norm(knuckles.mean(0) - wrist)), 0.45 * length),
        )

    normal = unit(reject(neutral_normal, direction))
    thumb_side = cross(normal, direction) * outward
    if thumb:
        thumb_side = reject(_tip(skeleton, skin, thumb[-1]) - wrist, direction)
    if len(fingers) > 1:
        across = np.linalg.svd(reject(knuckles - knuckles.mean(0), direction))[2][0]
        thumb_side = across * np.sign(across @ thumb_side or 1)
        normal = unit(cross(direction, thumb_side)) * outward
    else:
        normal = _thin_axis(reject(flesh - flesh.mean(0), direction), direction, normal)
    fingers.sort(key=lambda finger: -float(skeleton.positions[finger[0]] @ thumb_side))

    flat: dict[int, Floats] = {}
    relaxed: dict[int, Floats] = {}
    curl_axes: dict[int, Floats] = {}
    for index, finger in enumerate(fingers):
        share = index / (len(fingers) - 1) if len(fingers) > 1 else 0.3
        bones = _bones(skeleton, skin, finger)
        axis = unit(cross(reject(bones[0], normal), normal))
        bends = signed_angle(np.vstack([cross(normal, axis), bones[:-1]]), bones, axis)
        curl = (1 - share) * _RELAXED_INDEX + share * _RELAXED_LITTLE
        for place, joint in enumerate(finger):
            flat[joint], relaxed[joint] = (axis * (shape[place] - bends[place]) for shape in (_FLAT, curl))
        curl_axes |= dict.fromkeys(finger, axis)
        # Hands are modelled with spread fingers, which nobody holds at rest.
        relaxed[finger[0]] += 0.5 * normal * signed_angle(bones[0], direction, normal)
    opposition = None
    if thumb:
        thumb = thumb[:3]
        whole = _bones(skeleton, skin, thumb).sum(0)
        lift = unit(cross(whole, normal))
        curl_axis = unit(cross(whole, unit(normal - unit(thumb_side))))
        for place, joint in enumerate(thumb):
            flat[joint], relaxed[joint] = np.zeros(3), curl_axis * _RELAXED_THUMB[place]
        curl_axes |= dict.fromkeys(thumb, curl_axis)
        flat[thumb[0]] = lift * min(float(angle_between(whole, normal)) - np.radians(97), 0.0)
        splay = signed_angle(whole, direction, normal)
        relaxed[thumb[0]] = 0.4 * flat[thumb[0]] + normal * np.sign(splay) * max(
            abs(splay) - np.radians(25), 0.0
        )
        if fingers:
            across = skeleton.positions[[finger[0] for finger in fingers[:2]]].mean(0)
            aside = reject(reject(across - skeleton.positions[thumb[0]], direction), normal) / norm(whole)
            aim = unit(0.6 * direction + 0.8 * normal + aside / np.maximum(2.5 * norm(aside), 1))
            opposition = _opposition(from_vectors(flat[thumb[0]]), whole, curl_axis, aim, direction)
        fingers.append(thumb)

    centre = wrist + 0.62 * reach * direction
    sideways = norm(reject(flesh - centre, normal))
    under = flesh[sideways <= max(0.07 * length, 1.3 * np.sort(sideways)[3])]
    palm = centre + normal * ((under - centre) @ normal).max()
    return Hand(
        direction, normal, palm, length, tuple(map(tuple, fingers)), flat, relaxed, curl_axes, opposition
    )


def _opposition(flat: Floats, thumb: Floats, curl_axis: Floats, aim: Floats, fingers: Floats) -> Floats:
    """Swing a thumb to its aim, and twist it so that it curls towards the fingers."""
    swing = from_vectors(swing_between(flat @ thumb, aim))
    twist = signed_angle(swing @ flat @ cross(curl_axis, thumb), fingers, aim)
    return to_vectors(from_vectors(aim * np.clip(twist, -_MOST_THUMB_TWIST, _MOST_THUMB_TWIST)) @ swing)


def _finger_chains(skeleton: Skeleton, skin: Skin, arm: Limb) -> list[list[int]]:
    """Return the unbranched runs of joints that end the arm."""
    skinned = set(np.unique(skin.owners[~skin.gear]).tolist())

    def runs(joint: int) -> list[list[int]]:
        below = [run for child in skeleton.children[joint] for run in runs(child)]
        if len(below) == 1 and joint != arm.end:
            return [[joint, *below[0]]]
        return below or ([[joint]] if joint != arm.end else [])

    chains = []
    for run in runs(arm.end):
        if skinned.intersection(run):  # what follows the last skinned joint is an end marker
            chains.append(run[: max(place for place, joint in enumerate(run) if joint in skinned) + 1])
        elif len(run) > 2:
            chains.append(run[:4])
    # A lone run is the hand itself, below a separate wrist bone, unless it has joints enough to curl.
    return chains if len(chains) > 1 or (chains and len(chains[0]) > 2) else []


def _thumb(skeleton: Skeleton, chains: list[list[int]], wrist: Floats, direction: Floats) -> list[int]:
    if len(chains) < 2:
        return []
    if named := [chain for chain in chains if "thumb" in skeleton.names[chain[-1]].lower()]:
        return max(named, key=len)
    ends = skeleton.positions[[chain[-1] for chain in chains]] - wrist
    lengths = ends @ direction
    shortest = int(lengths.argmin())
    return chains[shortest] if lengths[shortest] < 0.85 * np.median(np.delete(lengths, shortest)) else []


def _tip(skeleton: Skeleton, skin: Skin, joint: int) -> Floats:
    """Return a point that the joint's bone runs towards."""
    flesh, children = skin.flesh(joint), skeleton.children[joint]
    if children:
        return skeleton.positions[children[0]]
    if not len(flesh):
        return skeleton.tails[joint]
    distances = norm(flesh - skeleton.positions[joint])
    return flesh[distances >= 0.7 * distances.max()].mean(0)


def _bones(skeleton: Skeleton, skin: Skin, finger: list[int]) -> Floats:
    """Return (n, 3) vectors along a finger's bones."""
    children = skeleton.children[finger[-1]]
    tip = _tip(skeleton, skin, finger[-1])
    bones = np.diff(np.vstack([skeleton.positions[finger], tip]), axis=0)
    if len(bones) > 1 and children and angle_between(bones[-1], bones[-2]) > np.radians(60):
        bones[-1] = bones[-2]  # an importer's end marker, pointing anywhere
    return bones


def _thin_axis(offsets: Floats, direction: Floats, guess: Floats) -> Floats:
    """Return the direction in which a mitten is thinnest, or the guess where it is round."""
    plane = np.array([guess, cross(direction, guess)])
    flat = offsets @ plane.T
    variances, axes = np.linalg.eigh(flat.T @ flat)
    if variances[0] > 0.5 * variances[1]:
        return guess
    return axes[:, 0] @ plane * np.sign(axes[0, 0] or 1)


def heel_height(skeleton: Skeleton, skin: Skin, arm: Limb, hand: Hand) -> float:
    """Return how far the flat hand's skin stands out beyond the middle of its palm, in metres."""
    rotations, positions = np.tile(np.eye(3), (len(skeleton), 1, 1)), skeleton.positions.copy()
    below = skeleton.below(arm.end)
    for joint in below[1:]:
        parent = skeleton.parents[joint]
        offset = skeleton.positions[joint] - skeleton.positions[parent]
        positions[joint] = positions[parent] + apply(rotations[parent], offset)
        rotations[joint] = rotations[parent] @ from_vectors(hand.flat.get(joint, np.zeros(3)))
    chosen = np.flatnonzero(np.isin(skin.owners, below) & ~skin.gear)
    flesh = skin.posed(skeleton, Pose(rotations, positions), chosen)
    flesh = flesh[(flesh - arm.end_position) @ hand.direction > 0]
    return float(((flesh - hand.palm) @ hand.normal).max(initial=0.0))
