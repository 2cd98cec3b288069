"""How a pose is held up: on which feet, or on a seat, and where a lifted foot would come down."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import UP, apply, basis, inverse, reject, to_vectors, unit
from ..geometry.world import World
from .anatomy import OUTWARD
from .body import Body
from .skeleton import Pose

_SOLE = 0.035  # an adult's metres: skin this near a foot's lowest point bears weight


@dataclass(frozen=True, eq=False)
class Stance:
    """World-space facts about a pose's support."""

    standing: bool  # False when sitting, kneeling or lying: pelvis and legs then stay as they are
    heading: Floats  # (3, 3) takes the body at rest to the body upright, facing as its feet do
    landings: Floats  # (2, 2, 3) per foot, the turn and slide that set it down; zero if it is down
    support: Floats  # (H, 3) half planes a x + b y + c <= 0 round the soles, with unit (a, b)
    centre: Floats  # (2,) of the soles


def read_stance(body: Body, world: World, pose: Pose) -> Stance:
    """Find what carries a pose. A scene without a floor counts as having one under the lower foot."""
    anatomy, legs, scale = body.anatomy, body.anatomy.legs, body.scale
    ankles = np.array([pose.carry(body.skeleton, leg.end, leg.end_position) for leg in legs])
    hips, knees = pose.positions[[leg.upper for leg in legs]], pose.positions[[leg.lower for leg in legs]]
    landings = np.zeros((2, 2, 3))

    def rests(points: Floats, drop: float) -> Floats:
        return world.crossings(points, points - drop * scale * UP).triangles >= 0

    thigh = legs[0].lengths[0] / scale
    upright = (hips - ankles)[:, 2].min() > 0.1 * sum(legs[0].lengths)
    if not upright or rests(hips, min(0.15, 0.4 * thigh)).all() or rests(knees, min(0.1, 0.25 * thigh)).any():
        return Stance(False, pose.rotations[anatomy.pelvis], landings, np.zeros((0, 3)), hips.mean(0)[:2])

    feet = pose.rotations[[leg.end for leg in legs]]
    left = unit(reject(apply(feet, anatomy.left).sum(0), UP))
    heading = basis(left, UP) @ inverse(basis(anatomy.left, anatomy.up))
    skins = []
    for leg, ankle in zip(legs, ankles, strict=True):
        own = body.points_on(leg.end, gear=False)
        skins.append(np.vstack([ankle, body.skin.posed(body.skeleton, pose, own)]))
    lowest = np.array([skin[skin[:, 2].argmin()] for skin in skins])
    high = int(lowest[:, 2].argmax())
    ground = lowest[1 - high, 2]
    raised = lowest[:, 2] + _SOLE * scale
    if (
        lowest[high, 2] > raised[1 - high]
        and not rests(np.append(lowest[high, :2], raised[high]), 2 * _SOLE)[0]
    ):
        turn = heading @ inverse(feet[high])
        flat = apply(turn, skins[high] - ankles[high])
        ahead = 0.4 * reject(reject(ankles[high] - ankles[1 - high], left), UP)
        width = max(np.linalg.norm(hips[0] - hips[1]), 1.2 * np.ptp(flat @ left))
        ankle = ankles[1 - high] + ahead + OUTWARD[high] * width * left
        ankle[2] = ground - flat[:, 2].min()
        lifted = ankle + flat + 0.01 * scale * UP
        has_floor = rests(np.array([ankle, ankles[1 - high]]), (ankle[2] - ground) / scale + _SOLE)
        if has_floor[0] == has_floor[1] and (world.crossings(skins[high], lifted).triangles < 0).all():
            landings[high] = to_vectors(turn), ankle - ankles[high]
            skins[high] = ankle + flat

    # A foot on its toes can still come down on its heel, so the whole foot's outline counts.
    soles = np.vstack([skin[skin[:, 2] <= skin[0, 2] + 1e-9, :2] for skin in skins])
    directions = np.exp(2j * np.pi * np.arange(16) / 16) * complex(*left[:2])
    normals = np.column_stack([directions.real, directions.imag])
    middle = soles.mean(0) @ normals.T
    support = np.column_stack([normals, -np.maximum((soles @ normals.T).max(0), middle + 0.05 * scale)])
    centre = np.mean([0.5 * (skin.min(0) + skin.max(0))[:2] for skin in skins], axis=0)
    return Stance(True, heading, landings, support, centre)
