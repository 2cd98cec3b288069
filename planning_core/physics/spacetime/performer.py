"""The character as the task `optimize` sees it: a Model that can take its starting pose, and its skin."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints
from ...body.body import Body
from ...body.shell import Shell
from ...body.skeleton import Pose
from ...errors import InputError, suggest
from ...geometry.rotations import UP, apply, cross, inverse, norm, unit
from ...progress import Progress, Steps
from ..humanoid import build_humanoid
from ..jointed import JointedBody, building_jointed
from ..model import ROOT_COORDINATES, Model, Shape
from .constraints import Balls

# A jointed body is built as strong as crawling needs, and a leap takes several times that.
_LEAPING = 3.0
# Here toes stand on their skin, which begins ahead of their joint, so they need some of the ankle's strength.
_TOE_STRENGTH = 120.0
_PARALLEL = 0.02  # radians within which all hinges count as turning in one plane
_NO_HEEL = 0.05
_MOST_POINTS = 1500  # of skin on one link
_PROBE_GAP, _MOST_PROBES = 0.004, 40
_AROUND = unit(np.random.default_rng(0).normal(size=(400, 3)))


@dataclass(frozen=True, eq=False)
class Performer:
    """Points are in the Model's units and its neutral pose."""

    body: Shell
    model: Model
    start: Floats  # (7 + H,)
    skins: tuple[Floats, ...]  # (V, 3) of each link
    probes: Balls  # the few points of each link's skin that stand out farthest
    forward: Floats | None  # if all hinges turn in one upright plane, a level unit vector in it

    def link_of(self, bone: str) -> int:
        return _link_of(self.body, self.model, bone)

    def name(self, link: int) -> str:
        return f'"{self.body.skeleton.names[self.model.links[link].joint]}"'


def cast(body: Shell, pose: Pose, mass: float | None, masses: Mapping[str, float]) -> Steps[Performer]:
    """Take a humanoid's Body or a JointedBody. Masses are in kg, and `masses` by bone.

    Raises:
        InputError: The masses do not fit the rig or each other.
    """
    if isinstance(body, JointedBody):
        model, start, _ = yield from building_jointed(body, pose, mass, masses)
        model = with_hinges(model, strength=_LEAPING * np.array([each.strength for each in model.hinges]))
    else:
        assert isinstance(body, Body)
        model = _weighed(body, build_humanoid(body, pose, mass).model, mass, masses)
        start = model.coordinates(pose)
        strengths = [_TOE_STRENGTH if "toes" in each.name else each.strength for each in model.hinges]
        model = with_hinges(_fitted(model, pose, start), strength=np.array(strengths))
    yield Progress("Building the body", 0.05)
    turns, pivots = model.frames(start)
    posed, owners = body.skin.posed(body.skeleton, pose) / model.metre, model.riders[body.skin.owners]
    skins, probes = [], []
    for link in range(len(model.links)):
        points = (posed[owners == link] - pivots[link]) @ turns[link] + model.pivots[link]
        if isinstance(body, Body) and model.links[link].name.endswith("foot"):
            points = _with_heel(points, model.links[link].shapes)
        probes.append(_outermost(points))
        skins.append(np.vstack([probes[-1], points[:: 1 + len(points) // _MOST_POINTS]]))
    probes[0] = np.vstack([probes[0], model.pivots[0]])  # its bone may begin on the floor
    links: Ints = np.repeat(np.arange(len(probes)), [len(each) for each in probes])
    balls = Balls(links, np.vstack(probes), np.zeros(len(links)))
    return Performer(body, model, start, tuple(skins), balls, _plane(model, turns[0]))


def with_hinges(model: Model, **columns: Floats) -> Model:
    """Return a Model in which some fields of the hinges have other (H,) values."""
    rows = iter(zip(*columns.values(), strict=True))
    links = [
        link._replace(
            hinges=tuple(each._replace(**dict(zip(columns, next(rows), strict=True))) for each in link.hinges)
        )
        for link in model.links
    ]
    return replace(model, links=tuple(links))


def admitting(model: Model, coordinates: Floats) -> Model:
    """Widen the hinges' limits to take in (K, 7 + H) poses."""
    angles = coordinates[:, ROOT_COORDINATES:]
    low, high = model.limits
    return with_hinges(model, low=np.minimum(low, angles.min(0)), high=np.maximum(high, angles.max(0)))


def _link_of(body: Shell, model: Model, bone: str) -> int:
    names = body.skeleton.names
    if bone not in names or model.riders[names.index(bone)] < 0:
        own = [names[link.joint] for link in model.links]
        raise InputError(f'Bone "{bone}" is no part of the body.{suggest(bone, own)}')
    return int(model.riders[names.index(bone)])


def _weighed(body: Body, model: Model, mass: float | None, masses: Mapping[str, float]) -> Model:
    """Give some links other masses. With a total `mass`, the others share what is left."""
    given = np.zeros(len(model.links))
    for bone, weight in masses.items():
        given[_link_of(body, model, bone)] += weight / model.kilogram
    others, spare = model.masses * (given == 0), model.mass - given.sum()
    if mass is not None and given.any():
        if spare <= 0 or not others.any():
            raise InputError(
                f"The bones' masses add up to {sum(masses.values()):g} kg, but the total is {mass:g} kg. "
                "Change the total, or leave it out."
            )
        others *= spare / others.sum()
    links = [
        link._replace(mass=weight, inertia=link.inertia * weight / link.mass)
        for link, weight in zip(model.links, given + others, strict=True)
    ]
    return replace(model, links=tuple(links))


def _fitted(model: Model, pose: Pose, coordinates: Floats) -> Model:
    """Build into the neutral pose what no hinge can do, so that the coordinates give exactly this pose."""
    backs, places = (
        inverse(model.frames(coordinates)[0]),
        pose.positions[[each.joint for each in model.links]],
    )
    pivots = model.metre * model.pivots
    for index, link in enumerate(model.links[1:], 1):
        pivots[index] = pivots[link.parent] + backs[link.parent] @ (places[index] - places[link.parent])
    riders, carried = model.riders, model.riders >= 0
    positions = pivots[riders] + apply(backs[riders], pose.positions - places[riders])
    neutral = Pose(
        np.where(carried[:, None, None], backs[riders] @ pose.rotations, pose.rotations),
        np.where(carried[:, None], positions, pose.positions),
    )
    links = [
        link._replace(
            centre=link.centre + shift,
            shapes=tuple(each._replace(ends=each.ends + shift) for each in link.shapes),
        )
        for link, shift in zip(model.links, pivots / model.metre - model.pivots, strict=True)
    ]
    return replace(model, links=tuple(links), neutral=neutral)


def _with_heel(points: Floats, shapes: tuple[Shape, ...]) -> Floats:
    """A foot without skin is just a stick to its toes, so it gets the Model's sole to stand on."""
    sole = np.array([ends[0] - radius * UP for ends, radius in shapes if (ends[0] == ends[1]).all()])
    gaps = norm(sole[:, None] - points).min(1, initial=np.inf)
    return np.vstack([points, sole]) if gaps.max() > _NO_HEEL else points


def _outermost(points: Floats) -> Floats:
    """Choose few of (V, 3) points that reach nearly as far as all do, in every direction."""
    if not len(points):
        return points
    reaches = points @ _AROUND.T
    farthest, chosen = reaches.max(0), [int(points[:, 2].argmin())]
    while len(chosen) < _MOST_PROBES and (gaps := farthest - reaches[chosen].max(0)).max() > _PROBE_GAP:
        chosen.append(int(reaches[:, gaps.argmax()].argmax()))
    return points[chosen]


def _plane(model: Model, turn: Floats) -> Floats | None:
    axes = np.array([hinge.axis for hinge in model.hinges]) @ turn.T
    is_planar = norm(cross(axes, axes[0])).max() < _PARALLEL and abs(axes[0, 2]) < _PARALLEL
    return unit(cross(axes[0], UP)) if is_planar else None
