"""A Linkage turns a configuration (a vector of joint coordinates) into link frames and capsules.

Every link's frame is aligned with the world at the reference configuration, so axes and points are
given in world coordinates at that configuration, and a link's rotation is its change from there.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined, kernel, subroutine
from ..geometry import rotations
from ..geometry.vectors import (
    Quaternion,
    Vector,
    along,
    clamp,
    compose,
    dot,
    length,
    load,
    minus,
    plus,
    rotate,
    store,
    times,
    turn_between,
    turn_by,
)

WORLD = -1
SOLVED = -2  # in place of a parent: leg IK places this link

# Columns of Linkage.wiring and Linkage.links.
PARENT, DRIVES, COORDINATE = 0, 1, 2
OFFSET, BASE_TURN, AFTER, TURN, SLIDE, MASS_CENTRE, MASS = 0, 3, 6, 10, 19, 28, 31
# Columns of Linkage.leg_links and Linkage.legs.
PELVIS, THIGH, SHIN, FOOT, KNEE_COORDINATE = range(5)
HIP, UPPER, LOWER, KNEE_AXIS, SQUARED_MEAN, SQUARED_SWING, START_BEND, SPLAY = 0, 3, 6, 9, 12, 13, 14, 15


class Linkage(NamedTuple):
    """Arrays only, so that kernels can take it whole. LinkageBuilder makes one."""

    wiring: Ints  # (L, 5) parent, number of drives and their coordinates; parents come first
    links: Floats  # (L, 32)
    leg_links: Ints  # (legs, 5)
    legs: Floats  # (legs, 16)


class Drive(NamedTuple):
    """What one unit of a coordinate adds to a link's rotation vector and to its position."""

    coordinate: int
    turn: Floats
    slide: Floats = np.zeros(3)


class LinkageBuilder:
    """Collects links, parents first."""

    def __init__(self) -> None:
        self.origins: list[Floats] = []
        self._wiring: list[Ints] = []
        self._links: list[Floats] = []
        self._leg_links: list[tuple[int, ...]] = []
        self._legs: list[Floats] = []

    def add(
        self, parent: int, origin: Floats, drives: Sequence[Drive] = (), zero: Floats | None = None
    ) -> int:
        """Add a link that turns about `origin` by the sum of up to three drives; return its index.

        `zero` is the rotation vector when all its coordinates are 0.
        """
        wiring, link = np.zeros(5, np.int64), np.zeros(32)
        wiring[:2] = parent, len(drives)
        link[OFFSET : OFFSET + 3] = origin - self.origins[parent] if parent >= 0 else origin
        link[BASE_TURN : BASE_TURN + 3] = 0 if zero is None else zero
        for slot, drive in enumerate(drives):
            wiring[COORDINATE + slot] = drive.coordinate
            link[TURN + 3 * slot : TURN + 3 * slot + 3] = drive.turn
            link[SLIDE + 3 * slot : SLIDE + 3 * slot + 3] = drive.slide
        self.origins.append(np.asarray(origin, float))
        self._wiring.append(wiring)
        self._links.append(link)
        return len(self._links) - 1

    def add_leg(
        self, pelvis: int, foot: int, hip: Floats, knee: Floats, axis: Floats, splay: float, coordinate: int
    ) -> tuple[int, int, float]:
        """Join pelvis and foot by IK. Returns the thigh's and shin's links and the knee's present bend.

        The pelvis rides as high as it can while every knee is bent by at least `coordinate`. The knee
        bends about `axis`, and swings out by `splay` radians per radian of bend.
        """
        thigh, shin = self.add(SOLVED, hip), self.add(SOLVED, knee)
        upper, lower = knee - hip, self.origins[foot] - knee
        mean, swing, bend = hinge_geometry(upper, lower, axis)
        self._leg_links.append((pelvis, thigh, shin, foot, coordinate))
        self._legs.append(
            np.hstack([hip - self.origins[pelvis], upper, lower, axis, mean, swing, bend, splay])
        )
        return thigh, shin, float(bend)

    def build(self, reference: Floats, masses: Sequence[tuple[int, float, Floats]] = ()) -> Linkage:
        """Finish, given the reference configuration and any (link, mass fraction, position) entries."""
        wiring, links = np.array(self._wiring), np.array(self._links)
        values = reference[wiring[:, COORDINATE:]]
        turns = links[:, BASE_TURN:AFTER] + np.einsum(
            "ld,ldi->li", values, links[:, TURN:SLIDE].reshape(-1, 3, 3)
        )
        links[:, AFTER:TURN] = rotations.to_quaternions(rotations.from_vectors(-turns))
        links[:, :BASE_TURN] -= np.einsum("ld,ldi->li", values, links[:, SLIDE:MASS_CENTRE].reshape(-1, 3, 3))
        for link, mass, position in masses:
            links[link, MASS_CENTRE:MASS] += mass * (position - self.origins[link])
            links[link, MASS] += mass
        links[:, MASS_CENTRE:MASS] /= np.maximum(links[:, MASS:], 1e-12)
        leg_links = np.array(self._leg_links, np.int64).reshape(-1, 5)
        return Linkage(wiring, links, leg_links, np.array(self._legs).reshape(-1, 16))


def hinge_geometry(upper: Floats, lower: Floats, axis: Floats) -> tuple[Floats, Floats, Floats]:
    """Describe two segments joined by a hinge, as |upper + lower|² = mean + swing cos(bend).

    Returns mean, swing and the present bend, which is 0 at full extension. The axis need not be square
    to the segments.
    """
    inner, reject = rotations.inner, rotations.reject
    mean = inner(upper, upper) + inner(lower, lower) + 2 * inner(upper, axis) * inner(lower, axis)
    swing = 2 * rotations.norm(reject(upper, axis)) * rotations.norm(reject(lower, axis))
    return mean, swing, rotations.signed_angle(upper, lower, axis)


@subroutine
def rotation_of(frames: Floats, link: int) -> Quaternion:
    return frames[link, 0], frames[link, 1], frames[link, 2], frames[link, 3]


@inlined
def carried(frames: Floats, link: int, local: Vector) -> Vector:
    """Return the world position of a point fixed to a link."""
    return plus(load(frames, link, 4), rotate(rotation_of(frames, link), local))


@inlined
def _set_frame(frames: Floats, link: int, rotation: Quaternion, position: Vector) -> None:
    frames[link, 0], frames[link, 1], frames[link, 2], frames[link, 3] = rotation
    frames[link, 4], frames[link, 5], frames[link, 6] = position


@subroutine
def _stand(leg_links: Ints, legs: Floats, q: Floats, frames: Floats) -> None:
    """Set the pelvis's height from the knee coordinate, then solve each leg onto its foot."""
    pelvis = leg_links[0, PELVIS]
    rise = math.inf
    for leg in range(len(legs)):
        x, y, z = minus(carried(frames, pelvis, load(legs, leg, HIP)), load(frames, leg_links[leg, FOOT], 4))
        span = legs[leg, SQUARED_MEAN] + legs[leg, SQUARED_SWING] * math.cos(
            q[leg_links[leg, KNEE_COORDINATE]]
        )
        rise = min(rise, math.sqrt(max(span - x * x - y * y, 0.0)) - z)
    frames[pelvis, 6] += rise
    for leg in range(len(legs)):
        foot, start_bend = leg_links[leg, FOOT], legs[leg, START_BEND]
        hip = carried(frames, pelvis, load(legs, leg, HIP))
        to_ankle = minus(load(frames, foot, 4), hip)
        cosine = (dot(to_ankle, to_ankle) - legs[leg, SQUARED_MEAN]) / legs[leg, SQUARED_SWING]
        bend = math.acos(clamp(cosine, -1.0, 1.0))
        if start_bend < 0.0:  # a knee that starts bent backwards passes through straight instead of jumping
            bend += 2.0 * start_bend * math.exp(min((bend + start_bend) / start_bend, 0.0))
        axis, upper = load(legs, leg, KNEE_AXIS), load(legs, leg, UPPER)
        knee_turn = turn_by(times(axis, bend - start_bend))
        # The foot's rotation keeps the knee over the toes; the pelvis's heading drags it a little.
        heading = math.atan2(frames[pelvis, 2], frames[pelvis, 3])
        base = compose(turn_by((0.0, 0.0, 0.6 * heading)), rotation_of(frames, foot))
        bent = rotate(base, plus(upper, rotate(knee_turn, load(legs, leg, LOWER))))
        thigh = compose(turn_between(bent, to_ankle), base)
        splay = legs[leg, SPLAY] * (bend - start_bend) / length(to_ankle)
        thigh = compose(turn_by(times(to_ankle, splay)), thigh)
        _set_frame(frames, leg_links[leg, THIGH], thigh, hip)
        _set_frame(frames, leg_links[leg, SHIN], compose(thigh, knee_turn), plus(hip, rotate(thigh, upper)))


@subroutine
def place_links(linkage: Linkage, q: Floats, frames: Floats, first: int, end: int) -> None:
    """Fill rows first..end of (L, 7) frames, each a quaternion and a position, from the rows before."""
    wiring, links, leg_links, legs = linkage
    for link in range(first, end):
        parent = wiring[link, PARENT]
        if parent == SOLVED:
            continue
        turn, position = load(links, link, BASE_TURN), load(links, link, OFFSET)
        for slot in range(wiring[link, DRIVES]):
            value = q[wiring[link, COORDINATE + slot]]
            turn = along(turn, load(links, link, TURN + 3 * slot), value)
            position = along(position, load(links, link, SLIDE + 3 * slot), value)
        after = links[link, AFTER], links[link, AFTER + 1], links[link, AFTER + 2], links[link, AFTER + 3]
        rotation = compose(turn_by(turn), after)
        if parent != WORLD:
            rotation, position = (
                compose(rotation_of(frames, parent), rotation),
                carried(frames, parent, position),
            )
        _set_frame(frames, link, rotation, position)
        if len(legs) and link == leg_links[0, PELVIS]:
            _stand(leg_links, legs, q, frames)


@subroutine
def mass_centre(links: Floats, frames: Floats) -> Vector:
    centre = (0.0, 0.0, 0.0)
    for link in range(len(links)):
        if links[link, MASS]:
            centre = along(centre, carried(frames, link, load(links, link, MASS_CENTRE)), links[link, MASS])
    return centre


@kernel
def _place_all(
    linkage: Linkage, qs: Floats, chosen: Ints, scratch: Floats, frames: Floats, centres: Floats
) -> None:
    for index in range(len(qs)):
        place_links(linkage, qs[index], scratch, 0, len(scratch))
        store(centres, index, 0, mass_centre(linkage.links, scratch))
        for slot in range(len(chosen)):
            for column in range(7):
                frames[index, slot, column] = scratch[chosen[slot], column]


class Frames(NamedTuple):
    """Where some links are in a batch of configurations."""

    rotations: Floats  # (..., links, 3, 3), from the reference configuration
    positions: Floats  # (..., links, 3)
    mass_centres: Floats  # (..., 3)


def forward_kinematics(linkage: Linkage, qs: Floats, links: Sequence[int] | Ints | None = None) -> Frames:
    """Place the given links, or all, for (..., n) configurations."""
    chosen = np.arange(len(linkage.links)) if links is None else np.array(links, np.int64)
    # Later links, such as fingers, cannot move earlier ones.
    matter = (linkage.links[:, MASS] > 0) | (linkage.wiring[:, PARENT] == SOLVED)
    count = max(chosen.max(), np.flatnonzero(matter).max(initial=0)) + 1
    linkage = linkage._replace(wiring=linkage.wiring[:count], links=linkage.links[:count])
    flat = np.ascontiguousarray(qs, float).reshape(-1, qs.shape[-1])
    frames, centres = np.empty((len(flat), len(chosen), 7)), np.empty((len(flat), 3))
    _place_all(linkage, flat, chosen, np.empty((len(linkage.links), 7)), frames, centres)
    frames = frames.reshape(*qs.shape[:-1], len(chosen), 7)
    return Frames(
        rotations.from_quaternions(frames[..., :4]), frames[..., 4:], centres.reshape(*qs.shape[:-1], 3)
    )
