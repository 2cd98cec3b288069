"""What each hand and foot can take hold of on a Ladder."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import UP, norm
from ..motion.footprints import Footprint, Stand
from ..motion.grips import Grip, foot_grip
from .footholds import track_widths
from .handholds import Grasp, Palm
from .holds import Hold
from .ladders import Ladder
from .marks import FEET, HANDS
from .site import Site


class Option(NamedTuple):
    """Something that one limb can hold. A hand's first option is to hold nothing."""

    grip: Grip | None
    advance: float  # metres along the climb
    cost: float = 0.0
    grasp: Grasp | None = None  # of a hand that can pull; a flat palm can only push


class Options:
    """The holds between two stands that face a Ladder. Lists are in the order of their advance."""

    def __init__(self, site: Site, ladder: Ladder, low: Stand, high: Stand) -> None:
        self.site, self.face, self.stands = site, ladder.face, (low, high)
        self.floor, self.top = float(low.place[2]), float(high.place[2])
        middle, reach = self.face.at(0.5 * (self.floor + self.top) + 1), 0.7 * (self.top - self.floor) + 1.6
        self._holds = [hold for hold in ladder.holds if norm(hold.nearest(middle) - middle) < reach]
        # The way off is round a rail, or over the sill: the upper floor, or a rung just above it.
        offset = high.place - self.face.at(self.top)
        self.aside = float(offset @ self.face.left) * bool(
            abs(offset @ self.face.left) > self.face.half_width
        )
        self.beyond = max(float(offset @ self.face.forward), 0.0)
        is_through = self.beyond > 0 and not self.aside
        self.sill = max(self.top, is_through * (self.face.foot[2] + self.face.height - self.top) + self.top)
        self.palms = Palm(site, 0), Palm(site, 1)

    def _advance(self, point: Floats) -> float:
        beyond = (point - self.face.at(min(point[2], self.top))) @ self.face.forward
        return float(point[2] + 0.5 * max(beyond, 0))

    def _rungs(self, use: int, aside: float, inset: float) -> Iterator[tuple[Hold, Floats]]:
        """Yield the level holds of the face, each with its point nearest to a limb's lane."""
        face = self.face
        for hold in self._holds:
            if (
                hold.use & use
                and hold.is_level
                and abs(hold.axis @ face.left) > 0.9
                and hold.outward @ face.forward < 0.5
            ):
                lane = face.at(hold.middle[2]) + aside * face.left
                offset = (point := hold.nearest(lane, inset)) - lane
                on_its_side = (offset @ face.left + aside) * np.sign(aside) > 0.5 * inset
                if abs(offset @ face.left) < 0.35 and abs(offset @ face.forward) < 0.4 and on_its_side:
                    yield hold, point

    def for_foot(self, leg: int) -> list[Option]:
        """The first and the last are the two stands."""
        foot, face, (low, high) = self.site.puppet.legs[leg].foot, self.face, self.stands
        edges = np.array(
            [
                [(x, side * foot.half_width, 0.03) for x in (foot.heel + 0.02, foot.toe - 0.015)]
                for side in (-0.55, 0.55)
            ]
        )
        options = []
        for hold, point in self._rungs(
            FEET, (1 - 2 * leg) * (track_widths(self.site)[0] - 0.01), foot.half_width
        ):
            if not self.floor + 0.1 < point[2] < self.sill + 0.2:
                continue
            # On the ball if there is room behind the rung, or else on the toes.
            for beyond, cost in ((foot.toe - foot.ball + 0.012, 0.0), (0.05, 0.2), (0.02, 0.5)):
                place = point + hold.top * UP - (foot.toe - beyond) * face.forward
                ends = place + edges @ [face.forward, face.left, UP]
                if self.site.scenery.clear(ends[:, 0], ends[:, 1], 0.024).all():
                    away = 0.035 * UP - (beyond + hold.radius + 0.03) * face.forward
                    grip = foot_grip(foot, Footprint(place, low.heading, np.zeros(3)), away)
                    options.append(Option(grip, self._advance(place), cost))
                    break
        options.sort(key=lambda option: option.advance)
        back = (
            self.beyond + foot.toe + 0.05
            if self.aside and self.beyond
            else 0.3 * self.beyond * (self.sill < self.top + 0.1)
        )
        first = foot_grip(foot, low.prints[leg], 0.05 * UP)
        last = foot_grip(foot, high.prints[leg], (self.sill - self.top + 0.07) * UP - back * face.forward)
        end = max([self._advance(high.place), *(option.advance for option in options)]) + 0.1
        return [Option(first, self.floor), *options, Option(last, end)]

    def for_hand(self, side: int) -> list[Option]:
        palm, lane = self.palms[side], float(self.site.puppet.arms[side].root[1])
        rungs = list(self._rungs(HANDS, 0.95 * lane, palm.half_width + 0.015))
        highest = max((point[2] for _, point in rungs), default=self.top)
        grasps = [
            next(
                filter(
                    None,
                    (
                        self.overhand(side, hold, point - inward * lane * self.face.left, rise)
                        for inward in (0, 0.2)
                        for rise in (0.6, 1.2)
                    ),
                ),
                None,
            )
            for hold, point in rungs
            if self.floor + 0.45 < point[2] < self.top + 2.0
        ]
        options = [
            Option(each.grip, self._advance(each.centre), 0.0, each)
            for each in [*grasps, *self._rails(side, highest)]
            if each
        ]
        return [
            Option(None, self.floor + 0.8),
            *sorted([*options, *self._on_top(side, lane)], key=lambda option: option.advance),
        ]

    def overhand(self, side: int, hold: Hold, point: Floats, rise: float) -> Grasp | None:
        """Take a level hold from above, with the fingers pointing so many radians above the level."""
        palm, forward = self.palms[side], self.face.forward
        grasp = palm.on_hold(
            hold,
            hold.nearest(point),
            np.cos(rise) * forward + np.sin(rise) * UP,
            np.cos(rise) * UP - np.sin(rise) * forward,
            self.stands[0].heading,
        )
        if grasp is None:
            return None
        clear = (palm.length - palm.knuckle) * np.cos(rise) + 0.02
        return grasp._replace(
            grip=grasp.grip._replace(
                away=grasp.grip.away - clear * forward + (1 - 2 * side) * 0.025 * self.face.left
            )
        )

    def _rails(self, side: int, lowest: float) -> Iterator[Grasp]:
        """Yield grasps on the bars at either side, above the last rung."""
        face, outward, palm = self.face, (1 - 2 * side) * self.face.left, self.palms[side]
        for hold in self._holds:
            if not hold.use & HANDS or hold.outward.any() or abs(hold.axis @ face.left) > 0.3:
                continue
            for point in hold.points(max(round(hold.length / 0.15), 1)):
                offset, fingers = (
                    point - face.at(min(point[2], self.top)),
                    face.forward if abs(hold.axis[2]) > 0.5 else -UP,
                )
                is_beside = 0.12 < offset @ outward < 0.55 and -0.35 < offset @ face.forward < 0.75
                if (
                    is_beside
                    and lowest + 0.12 < point[2] < self.sill + 1.3
                    and (grasp := palm.on_hold(hold, point, fingers, outward, self.stands[0].heading))
                ):
                    yield grasp._replace(
                        grip=grasp.grip._replace(
                            away=grasp.grip.away - (palm.length - palm.knuckle + 0.04) * face.forward
                        )
                    )

    def _on_top(self, side: int, lane: float) -> Iterator[Option]:
        """Yield flat palms on the ground of the upper stand."""
        face, palm = self.face, self.palms[side]
        aside = (self.stands[1].place - face.at(self.top)) @ face.left
        for reach in (0.12, 0.28, 0.45, 0.6):
            for width in (1.25, 0.9):
                hit = self.site.scenery.ground(
                    face.at(self.top) + reach * face.forward + (aside + width * lane) * face.left, 0.15, 0.15
                )
                if self.site.bears(hit) and palm.fits(
                    grip := palm.on_ground(hit.points, hit.normals, self.stands[0].heading, 0.08 * UP)
                ):
                    yield Option(grip, self._advance(hit.points), 0.2)
                    break
