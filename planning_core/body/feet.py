"""A foot's sole, and how the ankle travels as the foot rolls over its heel or its toes without slipping."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.lines import interpolated
from ..geometry.rotations import LEFT, UP, about, apply, inverse, yaw_of
from .limb_search import Limb
from .skeleton import Skeleton
from .skin import Skin

PITCHES = np.radians(np.arange(-40.0, 101.0, 2.0))  # positive with the heel up
_TOES_FLAT, _TOES_MOST = np.radians(42.0), np.radians(58.0)
_GIVE = 0.002  # an adult's metres by which a bending sole may press into the ground


@dataclass(frozen=True, eq=False)
class Foot:
    """In an adult's metres, in the foot's own frame: X towards the toes, Z up.

    The origin is the point of the sole that the body stands over.
    """

    yaw: float  # of that frame in the rig's rest pose
    ankle: Floats  # (3,)
    heel: float  # X of the sole's ends, and of where the toes bend
    ball: float
    toe: float
    half_width: float
    ankles: Floats  # (len(PITCHES), 3) where the ankle is at each pitch
    toe_bends: Floats  # (len(PITCHES),)
    skin: Floats  # (V, 3)

    @property
    def length(self) -> float:
        return self.toe - self.heel

    def roll(self, pitches: Floats | float) -> tuple[Floats, Floats]:
        """Return the (..., 3) ankle and the (...) bend of the toes of a planted foot."""
        ankles = interpolated(pitches, PITCHES, self.ankles)
        return ankles, np.asarray(np.interp(pitches, PITCHES, self.toe_bends))

    def underside(self, frames: Floats, toe_bends: Floats) -> Floats:
        """Return (N, K, 3) points along both edges of the sole, from the ankle, given (N, 3, 3) frames."""
        along, edge = np.tile(np.linspace(self.heel, self.toe, 9), 2), 0.75 * self.half_width
        points = np.column_stack([along - self.ball, np.repeat([-edge, edge], 9), 0 * along])
        bent = apply(about(LEFT, -toe_bends[:, None] * (along > self.ball)), points)
        return (bent + np.array([self.ball, 0, 0]) - self.ankle) @ inverse(frames)


def find_toe(skeleton: Skeleton, skin: Skin, leg: Limb, forward: Floats, up: Floats) -> int:
    """Return the one joint that carries the front of a foot, or -1."""
    if leg.end == leg.lower:
        return -1
    flesh = skin.flesh(skeleton.below(leg.end))
    if len(flesh) < 4:
        return -1
    ahead, floor = (flesh - leg.end_position) @ forward, (flesh @ up).min()
    for joint in skeleton.children[leg.end]:
        own = skin.flesh(skeleton.below(joint))
        place = skeleton.positions[joint]
        is_low = place @ up - floor < 0.7 * (leg.end_position @ up - floor)
        is_ahead = 0.3 < (place - leg.end_position) @ forward / max(ahead.max(), 1e-30) < 0.92
        if (
            is_low
            and is_ahead
            and len(own)
            and ((own - leg.end_position) @ forward).max() > 0.97 * ahead.max()
        ):
            return joint
    return -1


def describe_foot(points: Floats, toe_weights: Floats, toe: Floats | None, straighten: bool) -> Foot:
    """Measure (V, 3) skin points, given from the ankle along the body's axes, as is the `toe` joint."""
    floor, size = points[:, 2].min(), np.ptp(points, axis=0).max()
    rim = points[points[:, 2] <= floor + 0.6 * min(-floor, 0.4 * size)]
    yaw = 0.0
    if straighten and rim[:, 0].max() > 0.5 * np.ptp(rim[:, 1]):
        front = rim[rim[:, 0] >= 0.6 * rim[:, 0].max()]
        yaw = float(yaw_of(front.min(0) + front.max(0)))
    points, rim = points @ about(UP, yaw), rim @ about(UP, yaw)
    (heel, right, _), (tip, left, _) = rim.min(0), rim.max(0)
    origin = np.array([heel + 0.42 * (tip - heel), 0.5 * (left + right), floor])
    hinge = np.zeros(3) if toe is None else toe @ about(UP, yaw)

    rising = np.maximum(PITCHES, 0)
    spare = _TOES_MOST - _TOES_FLAT
    bends = np.minimum(rising, _TOES_FLAT) + spare * np.tanh(np.maximum(rising - _TOES_FLAT, 0) / spare)
    bends *= toe is not None
    turned = hinge + apply(about(LEFT, -bends)[:, None], points - hinge)
    shapes = apply(about(LEFT, PITCHES)[:, None], points + toe_weights[:, None] * (turned - points))
    ankles, flat = np.tile(-origin, (len(PITCHES), 1)), int(np.abs(PITCHES).argmin())
    for step in (1, -1):
        for index in range(flat + step, len(PITCHES) if step > 0 else -1, step):
            before, after = shapes[index - step], shapes[index]
            on_the_toes = step > 0 and toe is not None and (toe_weights > 0.9).any()
            heights = before[:, 2] + after[:, 2] + on_the_toes * (toe_weights <= 0.9)
            ankles[index] = ankles[index - step] + (before - after)[heights.argmin()]
            ankles[index, 2] = max(ankles[index, 2], -after[:, 2].min() - _GIVE)
    ball = hinge[0] if toe is not None else heel + 0.73 * (tip - heel)
    heel, ball, tip = (float(each - origin[0]) for each in (heel, ball, tip))
    return Foot(yaw, -origin, heel, ball, tip, float(0.5 * (left - right)), ankles, bends, points - origin)
