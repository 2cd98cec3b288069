"""A Model as a learner sees it: its feet and legs, and which hinges mirror which."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...body.skeleton import Pose
from ...geometry.capsules import nearest_on_segments
from ...geometry.rotations import basis, cross, norm, unit
from ...progress import Steps
from ..jointed import JointedBody, building_jointed
from ..model import Link, Model, Shape, links_below
from .records import Build

_LOWEST_HIP, _ANKLE = 0.1, 0.15  # heights above the ground
_BRACING, _JOINT_BALL = 1.5, 0.005
_MIRROR = np.array([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Animal:
    """L links, H hinges and F feet. At rest it stands on Z = 0 and faces +X, its root over the origin."""

    body: JointedBody
    model: Model
    feet: tuple[int, ...]  # the links that are meant to touch the ground
    has_legs: bool  # if so, a foot includes the links below it; if not, it hops or crawls

    @functools.cached_property
    def below(self) -> Mask:
        """(L, L) which links each one carries, itself included."""
        return links_below(self.model.links)

    @functools.cached_property
    def bearing(self) -> Mask:
        """(L,) the links that carry a foot."""
        return np.asarray(self.below[:, list(self.feet)].any(1))

    @property
    def owners(self) -> Ints:
        """(H,) each hinge's link."""
        return self.model.owners

    @functools.cached_property
    def carried(self) -> Mask:
        """(H, F) the feet that each hinge moves."""
        return self.below[self.owners][:, list(self.feet)]

    @functools.cached_property
    def twins(self) -> list[int]:
        """Each link's mirror image, or -1."""
        return _twins(self.body)

    @functools.cached_property
    def mirror(self) -> Floats:
        """(H, H) takes angles to those of the mirrored pose. A hinge without an image has only zeros."""
        axes = np.array([hinge.axis for hinge in self.model.hinges])
        likeness = -axes @ (_MIRROR * axes).T
        likeness *= np.array(self.twins)[self.owners] == self.owners[:, None]
        return np.sign(likeness) * (np.abs(likeness) > 0.85)

    @functools.cached_property
    def sides(self) -> Floats:
        """(H,) how much each hinge moves a foot along X: up to 1 on the left, and -1 on the right."""
        if not self.has_legs:
            return np.zeros(len(self.owners))
        soles, axes = self.soles[self.carried.argmax(1)], np.array([each.axis for each in self.model.hinges])
        shares = unit(cross(axes, soles - self.model.pivots[self.owners]))[:, 0] ** 2
        aside = soles[:, 1] - self.model.centre_of_mass(self.standing)[1]
        return shares * np.sign(aside.round(2)) * (self.carried.sum(1) == 1)

    @functools.cached_property
    def trunk(self) -> Floats:
        """(L,) shares by which the links say which way is up and ahead."""
        counts = self.below[:, list(self.feet)].sum(1)
        is_trunk = counts > 1 if self.has_legs else np.isin(np.arange(len(counts)), self.feet)
        masses = self.model.masses * is_trunk
        return masses / masses.sum()

    @functools.cached_property
    def soles(self) -> Floats:
        """(F, 3) the middle of what each foot stands on."""
        soles = []
        for foot in self.feet:
            points = _undersides(self.model, np.flatnonzero(self.below[foot]) if self.has_legs else [foot])
            soles.append(points[points[:, 2] < points[:, 2].min() + 0.01].mean(0))
        return np.array(soles)

    @functools.cached_property
    def belly(self) -> float:
        """The height of the trunk's lowest point."""
        links = [link for link in np.flatnonzero(self.trunk).tolist() if self.model.links[link].shapes]
        return float(_undersides(self.model, links)[:, 2].min()) if links else np.inf

    @functools.cached_property
    def nose(self) -> float:
        """How far it extends ahead of its centre of mass."""
        front = max(ends[:, 0].max() + radius for link in self.model.links for ends, radius in link.shapes)
        return float(front - self.model.centre_of_mass(self.standing)[0])

    @property
    def crawls(self) -> bool:
        """Whether it lies on several links, rather than standing on legs or on one base."""
        return not self.has_legs and len(self.feet) > 1

    @property
    def standing(self) -> Floats:
        """(7 + H,) its coordinates at rest."""
        return np.r_[self.model.pivots[0], 1, np.zeros(3 + len(self.owners))]

    @property
    def build(self) -> Build:
        links, hinges = self.model.links, self.model.hinges
        places = self.model.pivots[self.owners] - self.model.pivots[0]
        axes = np.hstack([places, [hinge.axis for hinge in hinges]]).round(4)
        return Build(tuple(each.name for each in hinges), tuple(links[foot].name for foot in self.feet), axes)


def building_animal(body: JointedBody, pose: Pose) -> Steps[Animal]:
    """Only the bones' lengths are taken from `pose`, so it is the same wherever and however it stands."""
    skeleton, top = body.skeleton, next(iter(body.parts))
    turn = basis(body.forward, body.left).T
    rotations, positions = pose.rotations.copy(), pose.positions.copy()
    for joint in np.flatnonzero(body.carriers >= 0):
        parent, rotations[joint] = skeleton.parents[joint], turn
        if parent >= 0 and body.carriers[parent] >= 0:
            offset = (pose.positions[joint] - pose.positions[parent]) @ pose.rotations[parent]
            positions[joint] = positions[parent] + turn @ offset
        else:
            positions[joint] = turn @ (skeleton.positions[joint] - skeleton.positions[top])
    carried = np.flatnonzero(body.carriers[body.skin.owners] >= 0)
    lowest = body.skin.posed(skeleton, Pose(rotations, positions), carried)[:, 2].min()
    positions[body.carriers >= 0, 2] -= lowest
    model, _, grounded = yield from building_jointed(body, Pose(rotations, positions))
    model = _with_joints_covered(body, model)
    legs = _feet_of_legs(model, grounded, _twins(body))
    if legs:
        model = replace(
            model,
            links=tuple(map(_braced, model.links, np.asarray(links_below(model.links)[:, legs].any(1)))),
        )
    return Animal(body, model, tuple(legs or np.flatnonzero(grounded).tolist()), bool(legs))


def _with_joints_covered(body: JointedBody, model: Model) -> Model:
    """Put a ball on each joint that lies at the surface, as at a claw's tip, to keep it out of the ground."""
    links, points = list(model.links), body.skin.posed(body.skeleton, model.neutral) / model.metre
    for joint in np.flatnonzero(model.riders > 0):
        place, link = model.neutral.positions[joint] / model.metre, links[model.riders[joint]]
        gaps = [norm(place - nearest_on_segments(place, *ends)) - radius for ends, radius in link.shapes]
        if (
            joint != link.joint
            and min(gaps, default=0) > -_JOINT_BALL
            and norm(points - place).min() < 4 * _JOINT_BALL
        ):
            links[model.riders[joint]] = link._replace(
                shapes=(*link.shapes, Shape(np.array([place, place]), _JOINT_BALL))
            )
    return replace(model, links=tuple(links))


def _braced(link: Link, bears: bool) -> Link:
    """A leg that sags when its twin is lifted leaves that no room to swing."""
    hinges = tuple(
        each._replace(
            strength=each.strength * _BRACING**0.5,
            stiffness=each.stiffness * _BRACING,
            damping=each.damping * _BRACING**0.5,
        )
        for each in link.hinges
    )
    return link._replace(hinges=hinges) if bears else link


def _feet_of_legs(model: Model, grounded: Mask, twins: list[int]) -> list[int]:
    """Return none unless at least two limbs come down to the ground beside the midline."""
    below, heights, feet = links_below(model.links), model.pivots[:, 2], []
    for tip in np.flatnonzero(grounded & ((below & grounded).sum(1) == 1)).tolist():
        foot = tip
        # Toes belong to the foot that they hang on.
        while (parent := model.links[foot].parent) > 0 and grounded[parent] and heights[parent] < _ANKLE:
            if twins[parent] == parent or twins[model.links[parent].parent] == model.links[parent].parent:
                break
            foot = parent
        if foot and heights[below[:, foot]].max() > _LOWEST_HIP and foot not in feet:
            feet.append(foot)
    feet = [foot for foot in feet if below[feet, foot].sum() == 1]
    return feet if sum(twins[foot] != foot for foot in feet) >= 2 else []


def _twins(body: JointedBody) -> list[int]:
    joints = list(body.parts)
    images = [joints.index(twin) if (twin := body.twins[joint]) in body.parts else -1 for joint in joints]
    return [0, *(image if images[image] == own else -1 for own, image in enumerate(images) if own)]


def _undersides(model: Model, links: Ints | list[int]) -> Floats:
    return np.vstack([ends - [0, 0, radius] for link in links for ends, radius in model.links[link].shapes])
