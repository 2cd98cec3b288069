"""A humanoid whose two sides move alike, as a Model of one side with the mass and strength of both."""

from math import radians
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from ...arrays import Floats, Ints
from ...body.body import Body
from ...body.puppet import Puppet
from ...body.skeleton import Pose
from ...geometry.lines import distances_along, interpolated
from ...geometry.rotations import FORWARD, LEFT, cross, norm, reject, unit
from ...motion.pacing import MOST_SNAP
from ..humanoid import ADULT_MASS
from ..model import ROOT_COORDINATES, Hinge, Link, Model
from .ballistics import size_of

# What a posture is made of. Each turns one hinge on either side, or all those of the spine or the neck.
# Limits are degrees from standing at ease, strengths N m for one side, and speeds radians a second.
_CHANNELS = {
    "hip": (-25, 122, 300, 14), "knee": (-3, 134, 320, 17), "ankle": (-36, 52, 260, 16),
    "toes": (-3, 55, 45, 14), "spine": (-15, 50, 500, 6), "neck": (-55, 35, 50, 6),
    "shrug": (-5, 35, 100, 6), "swing": (-62, 165, 90, 17), "spread": (-5, 50, 80, 8),
    "elbow": (-12, 115, 70, 14), "pronation": (-20, 110, 20, 12), "wrist": (-25, 95, 25, 12),
    "deviation": (-35, 35, 20, 8),
}  # fmt: skip
CHANNELS = tuple(_CHANNELS)
FASTEST_TURNS = np.array([row[3] for row in _CHANNELS.values()], float)
_GAUGED = ("hip", "knee", "ankle", "toes", "swing", "wrist")  # those that can turn fast enough to snap
# A small body is quick. Below this scale its snap is judged as if it were filmed at this scale.
SMALL = 0.7
_ROTOR = 0.01  # kg m²
_MIRROR = np.array([1, -1, 1])
_SPACING, _SOLE_SPACING = 0.08, 0.05  # of the points of an outline
_HOVER, _STEEPEST_FOOT = 0.002, np.radians(55.0)


class _Piece(NamedTuple):
    name: str
    joint: int
    turns: tuple[tuple[str, Floats, float], ...]  # each hinge's channel, its axis, and its share in that


class Athlete:
    """Its neutral pose is standing at ease on the origin, facing +X. Lengths are an adult's metres.

    Its masses are the Body's own points, so that what the optimiser conserves is conserved in the poses.

    Attributes:
        model: The trunk and the left limbs, and then the gauges.
        whole: With the right limbs too, which come last. It is for posing alone.
        gearing: (channels, H) the hinges' angles for each of CHANNELS.
        outlines: For each link but the gauges, (K, 3) points round its skin as it is seen from the side.
        arm: Its links, from the upper arm on.
        centre_height: Of its centre of mass.
        size: The length of its legs, against an adult's.
    """

    def __init__(self, puppet: Puppet, standing: Pose, opened: Pose) -> None:
        """`opened` is `standing` with flat hands."""
        assert isinstance(puppet.body, Body)
        self.puppet, self.body, self._standing = puppet, puppet.body, standing
        self.size, self.places = size_of(puppet), standing.positions / puppet.scale
        trunk, left = self._trunk(), self._limbs(0)
        pieces = [*trunk, *left, *self._limbs(1)]
        self._names, own = [piece.name for piece in pieces], len(trunk) + len(left)
        riders = self.body.skeleton.inherit({piece.joint: at for at, piece in enumerate(pieces)}, -1)
        # A right part that the left side lacks goes with the one that carries it.
        twins = list(range(own))
        for piece in pieces[own:]:
            above = twins[riders[self.body.skeleton.parents[piece.joint]]]
            twins.append(at if (at := self._names.index(piece.name)) < own else above)
        self._folded = np.where(riders >= 0, np.array(twins)[riders], -1)
        links = tuple(self._link(piece, at, riders, at >= len(trunk)) for at, piece in enumerate(pieces))
        kilogram = puppet.scale**3
        self.whole = Model(links, standing, riders, puppet.scale, kilogram)
        turns = [turn for piece in pieces for turn in piece.turns]
        self._gearing = np.array([[share * (name == each) for name, _, share in turns] for each in CHANNELS])
        gauges = _gauges(pieces[0].joint, 0.96 * MOST_SNAP * float(np.clip(puppet.scale, SMALL, 1)))
        self.model = Model((*links[:own], *gauges), standing, self._folded, puppet.scale, kilogram)
        gauged = np.array([[each == name for name in _GAUGED] for each in CHANNELS]) * self._gearing.max(
            1, keepdims=True
        ).astype(bool)
        self.gearing = np.hstack([self._gearing[:, : len(self.model.hinges) - len(_GAUGED)], gauged])
        self._skin = self.body.skin.posed(self.body.skeleton, opened) / puppet.scale
        self.centre_height = sum(link.mass * link.centre[2] for link in links[:own]) / self.model.mass
        self.arm = range(self._names.index("upper arm"), own)
        self.outlines = [self._outline(link) for link in range(own)]

    def link(self, name: str) -> int:
        """Return the index of one of the model's links, or -1."""
        return self._names.index(name) if name in self._names[: len(self.outlines)] else -1

    def _trunk(self) -> list[_Piece]:
        anatomy, skeleton = self.body.anatomy, self.body.skeleton
        # In some rigs the legs hang on the first joint of the spine.
        carrying = {joint for leg in self.puppet.legs for joint in skeleton.lineage(leg.upper)}
        pieces = [_Piece("pelvis", anatomy.pelvis, ())]
        for channel, top, chain in (("spine", "chest", anatomy.spine), ("neck", "head", anatomy.neck)):
            joints = [joint for joint in chain if joint not in carrying]
            pieces += [
                _Piece(top if joint == joints[-1] else channel, joint, ((channel, LEFT, 1 / len(joints)),))
                for joint in joints
            ]
        return pieces

    def _limbs(self, side: int) -> list[_Piece]:
        leg, arm, places = self.puppet.legs[side], self.puppet.arms[side], self.places
        pieces = [
            _Piece("thigh", leg.upper, (("hip", -LEFT, 1),)),
            _Piece("shin", leg.lower, (("knee", LEFT, 1),)),
            _Piece("foot", leg.end, (("ankle", LEFT, 1),)),
        ]
        if leg.toe >= 0:
            pieces.append(_Piece("toes", leg.toe, (("toes", -LEFT, 1),)))
        outward = arm.outward * FORWARD
        # Spread after it is swung, an arm keeps its distance from the body all the way round.
        shoulder: tuple[tuple[str, Floats, float], ...] = (("swing", -LEFT, 1), ("spread", outward, 1))
        if arm.clavicle >= 0:
            pieces.append(_Piece("shoulder", arm.clavicle, (("shrug", outward, 1),)))
            shoulder = (("shrug", -outward, 1), *shoulder)
        turns = self._standing.rotations @ self.puppet.axes
        pieces.append(_Piece("upper arm", arm.upper, shoulder))
        pieces.append(_Piece("forearm", arm.lower, (("elbow", turns[arm.upper] @ arm.bones.hinge, 1),)))
        if arm.end != arm.lower:
            along = unit(places[arm.end] - places[arm.lower])
            back = unit(reject(turns[arm.end] @ arm.hand_axes[:, 2], along))
            wrist = (
                ("pronation", arm.outward * along, 1),
                ("wrist", cross(along, back), 1),
                ("deviation", arm.outward * back, 1),
            )
            pieces.append(_Piece("hand", arm.end, wrist))
        return pieces

    def _link(self, piece: _Piece, index: int, riders: Ints, is_limb: bool) -> Link:
        body, pivot = self.body, self.places[piece.joint]
        lumps = [(1e-6, pivot)]
        for joint, share, centre in body.masses:
            if self._folded[joint] == index:
                place = self._standing.carry(body.skeleton, joint, centre) / body.scale
                lumps.append((share * ADULT_MASS, place * _MIRROR if riders[joint] != index else place))
        masses, points = map(np.array, zip(*lumps, strict=True))
        centre = masses @ points / masses.sum()
        spread = (masses * (points - centre).T) @ (points - centre)
        hinges = tuple(
            Hinge(
                name,
                axis,
                share * radians(low),
                share * radians(high),
                (1 + is_limb) * strength,
                0,
                0,
                _ROTOR,
            )
            for name, axis, share in piece.turns
            for low, high, strength, _ in [_CHANNELS[name]]
        )
        parent = int(riders[body.skeleton.parents[piece.joint]]) if index else -1
        inertia = np.trace(spread) * np.eye(3) - spread
        return Link(piece.name, parent, piece.joint, hinges, float(masses.sum()), centre, inertia, ())

    def skin_of(self, *links: int) -> Floats:
        """Return the (V, 3) skin that rides on some links, on both sides."""
        return self._skin[np.isin(self._folded[self.body.skin.owners], [each for each in links if each >= 0])]

    def _outline(self, link: int) -> Floats:
        pivot, skin = self.model.pivots[link], self.skin_of(link)
        if len(skin) < 4:
            return pivot[None]
        if self._names[link] == "hand":  # it turns out of the plane
            skin[:, 1] = np.abs(skin[:, 1])
            return skin[np.unique((skin @ (np.indices((3, 3, 3)).reshape(3, -1) - 1)).argmax(0))]
        corners = skin[ConvexHull(skin[:, ::2], qhull_options="QJ").vertices][:, ::2]
        ring = np.vstack([corners, corners[:1]])
        along = distances_along(ring)
        spacing = _SOLE_SPACING if self._names[link] in ("foot", "toes") else _SPACING
        stations = np.linspace(0, along[-1], min(int(along[-1] / spacing) + 3, 24), endpoint=False)
        ways = np.pi / 4 * np.arange(8)
        extremes = corners[np.unique((corners @ [np.cos(ways), np.sin(ways)]).argmax(0))]
        even = interpolated(stations, along, ring)
        even = even[norm(even[:, None] - extremes).min(1) > 0.5 * spacing]
        return np.insert(np.vstack([extremes, even]), 1, pivot[1], axis=1)

    def sole(self) -> Floats:
        """Return the (3, 3) points of the ground under the heel, the ball, and the tip that it leaves by."""
        foot, toes = self.link("foot"), self.link("toes")
        skin, shape = self.skin_of(foot, toes), self.puppet.legs[0].foot
        # About this point a rounded tip turns without digging in, even where keys overshoot as it leaves.
        reach = skin[:, 0] - (skin[:, 2] * np.cos(_STEEPEST_FOOT) - _HOVER) / np.sin(_STEEPEST_FOOT)
        tip = max(float(reach.max(initial=0)), shape.ball + 0.01)
        ball = min(float(self.model.pivots[toes, 0]) - 0.02, tip - 0.03) if toes >= 0 else tip
        return np.outer([shape.heel + 0.02, ball, tip], FORWARD) + self.model.pivots[foot, 1] * LEFT

    def coordinates(self, places: Floats, pitches: Floats, channels: Floats) -> Floats:
        """Return the model's (N, 7 + H) for (N, 3) places of the pelvis, (N,) pitches, and channels."""
        turns = np.column_stack([np.cos(0.5 * pitches), np.outer(np.sin(0.5 * pitches), LEFT)])
        return np.hstack([places, turns, channels @ self.gearing])

    def channels(self, coordinates: Floats) -> Floats:
        """Return the (..., channels) of the model's coordinates. One that the rig lacks is 0."""
        return coordinates[..., ROOT_COORDINATES:] @ np.linalg.pinv(self.gearing)

    def mirrored(self, coordinates: Floats) -> Floats:
        """Return the whole body's coordinates for the model's."""
        return np.hstack([coordinates[:, :ROOT_COORDINATES], self.channels(coordinates) @ self._gearing])


def _gauges(joint: int, most: float) -> list[Link]:
    """Return links without mass, whose hinges turn with _GAUGED and limit their angular acceleration.

    All that such a hinge has to turn is a unit rotor, so its strength is that limit.
    """
    hinges = tuple(Hinge("gauge", axis, -np.inf, np.inf, most, 0, 0, 1.0) for axis in np.eye(3))
    return [Link("gauge", 0, joint, hinges, 0.0, np.zeros(3), np.zeros((3, 3)), ())] * (len(_GAUGED) // 3)
