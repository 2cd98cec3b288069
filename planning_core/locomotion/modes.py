"""The state machine of the five ways of moving. Walking is the hub, and each change passes through a stand.

change          precondition                                  effect
walk -> crawl   too low to duck; room to stand before it      kneel, and attach the hands
crawl -> walk   the feet have headroom                        release the hands, and rise
walk -> climb   a Ladder; a stand facing it                   attach both hands
climb -> climb  three limbs hold; the fourth reaches a hold   move the fourth
climb -> walk   both feet on the other stand                  release the hands
walk -> swing   MonkeyBars within a hop of a stand            attach both hands, release the feet
swing -> swing  one hand holds; the other reaches a bar       move that hand
swing -> walk   a stand within a drop of the last bar         release the hands, attach the feet
walk -> jump    a Gap; a stand at its edge, facing it         crouch, and release the feet
jump -> walk    room for both feet beyond it                  attach the feet, and rise
"""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import norm, yaw_of
from ..motion.footprints import Stand
from ..motion.gait import Gait, step_length
from ..motion.hull import Hull
from ..progress import Progress, Steps
from .climbing import climb
from .crawling import Crawl
from .footholds import find_stand
from .footsteps import plan_steps
from .gaps import Gap, jump_over
from .guides import guide_along
from .ladders import Ladder
from .lanes import Lane, smooth_lane
from .monkey_bars import MonkeyBars
from .multiped import Multiped
from .passages import Link, Piece, StuckError
from .route import Route, Stop
from .site import Site
from .swinging import swing
from .terrain import CRAWLING

_AT_THE_GOAL = 0.07  # how far the middle of the last stand may be from it
_PLACING = Progress("Placing hands and feet", 0.0)
_NEAR_TROUBLE = 0.8
_WORTH_GETTING_UP = 2.8  # metres between two low places


@dataclass
class Mover:
    """Turns a Route into Pieces. Near `troubles`, or everywhere if `is_playful`, each time in another way."""

    site: Site
    hull: Hull
    rng: np.random.Generator
    speed: float
    is_playful: bool
    troubles: list[Floats] = field(default_factory=list)  # places where an attempt got stuck
    progress: Progress = _PLACING
    fps: float = 24.0  # a jump is made for the scene's frames
    crossings: dict[tuple[Link, int], Piece] = field(default_factory=dict)  # kept from attempt to attempt

    def _varies(self, line: Floats) -> bool:
        """Tell whether to vary what is done along (K, 3) points."""
        return self.is_playful or any(norm(line - trouble).min() < _NEAR_TROUBLE for trouble in self.troubles)

    def follow(
        self, route: Route, start: Stand, goal: Stop, heading: Stand | float | None
    ) -> Steps[list[Piece]]:
        """Return the pieces in order. Each begins with the stand, and the heading, that the last ends in.

        For a humanoid, `heading` may be the very stand to end in.

        Raises:
            StuckError: A precondition fails somewhere.
        """
        terrain, pieces = route.terrain, list[Piece]()
        for ways, link in zip(route.stretches, [*route.links, None], strict=True):
            stand = pieces[-1].end if pieces else start
            crossing = (yield from self._cross(link, int(ways[-1][-1]))) if link else None
            end = (
                crossing.start.place
                if crossing
                else terrain.places[ways[-1][-1]]
                if goal.choose
                else goal.point
            )
            if goal.choose and heading is None and not crossing and norm((goal.point - end)[:2]) > 0.15:
                heading = float(yaw_of(goal.point - end))
            lane = smooth_lane(terrain, ways, self._middle(stand), end)
            if not self.site.puppet.arms:
                assert not isinstance(heading, Stand)
                return [Multiped(self.site.puppet).walk(self.site, lane, start, heading, self.speed)]
            done = 0.0
            for first, last, piece in self._crawls(lane):
                pieces += yield from self._walk(
                    lane.between(stand.place, done, first, piece.start.place), stand, piece.start
                )
                pieces.append(_turned(piece, pieces[-1].end if pieces else stand))
                done, stand = last, pieces[-1].end
            lane = lane.between(stand.place, done, lane.length, end) if done else lane
            pieces += yield from self._walk(lane, stand, crossing.start if crossing else heading)
            if crossing:
                pieces.append(_turned(crossing, pieces[-1].end if pieces else stand))
        return pieces

    def _middle(self, stand: Stand) -> Floats:
        if self.site.puppet.arms:
            return stand.place
        turn, pelvis = self.site.puppet.started_frame(self.site.puppet.pelvis)
        hips = pelvis - turn @ self.site.puppet.neutral[self.site.puppet.pelvis]
        below = self.site.scenery.ground(hips, 0.1, 2.0)
        return below.points if below.found else np.append(hips[:2], stand.place[2])

    def _cross(self, link: Link, entry: int) -> Steps[Piece]:
        forwards, varies = (
            link.places[0] == entry,
            self._varies(np.linspace(link.points[0], link.points[1], 40)),
        )
        if (link, entry) in self.crossings and not varies:
            return self.crossings[link, entry]
        try:
            if isinstance(link, MonkeyBars):
                piece = swing(self.site, link if forwards else link.backwards(), self.rng, varies)
            elif isinstance(link, Gap):
                piece = yield from jump_over(
                    self.site, link, self.rng, varies and not self.is_playful, self.fps, self.progress
                )
            else:
                assert isinstance(link, Ladder)
                piece = yield from climb(self.site, self.hull, link, self.rng, varies, self.progress)
                piece = piece if forwards else piece.backwards()
        except StuckError as error:
            error.link = link
            raise
        self.crossings[link, entry] = piece._replace(link=link)
        return self.crossings[link, entry]

    def _crawls(self, lane: Lane) -> list[tuple[float, float, Piece]]:
        """Return a crawl for each low part of a lane, with the distances at which it begins and ends."""
        low = lane.distances[lane.postures == CRAWLING]
        if not len(low):
            return []
        crawl, found = Crawl(self.site, lane), []
        for run in np.split(low, np.flatnonzero(np.diff(low) > _WORTH_GETTING_UP) + 1):
            # By choice a crawl may begin and end in the open. Otherwise the head needs room on its way down.
            early, late = (
                crawl.length * np.array([0.92, 0.75, 0.6, 1.1, 0.45]),
                np.array([0.3, 0.2, 0.45, 0.1, 0.6]),
            )
            firsts = np.r_[[0.0] * int(run[0] < 0.2), run[0] - early]
            lasts = np.r_[
                (lane.length - np.arange(0, 1.3, 0.3))[: 5 * int(run[-1] > lane.length - 0.2)], run[-1] + late
            ]
            (first, start), (last, end) = (self._first_stand(crawl, each) for each in (firsts, lasts))
            if last > first + 0.1:
                found.append((first, last, crawl.perform(first, last, start, end)))
        return found

    def _first_stand(self, crawl: Crawl, distances: Floats) -> tuple[float, Stand]:
        for distance in distances + self._varies(crawl.lane.places) * self.rng.uniform(-0.05, 0.1):
            if stand := crawl.stand_at(float(distance)):
                return float(distance), stand
        raise StuckError(crawl.lane.at(distances[-1]), "no room to kneel down or stand up")

    def _walk(self, lane: Lane, start: Stand, end: Stand | float | None) -> Steps[list[Piece]]:
        """Walk to a stand, or to the lane's end with a heading or with any. There may be nothing to do."""
        site = self.site
        if isinstance(end, Stand) and all(
            norm(a.place - b.place) + abs(np.sin(0.5 * (a.yaw - b.yaw))) < 1e-6
            for a, b in zip(start.prints, end.prints, strict=True)
        ):
            return []
        heading = end.heading if isinstance(end, Stand) else end
        step, varies = step_length(self.speed, site.puppet.leg_length), self._varies(lane.places)
        guide = guide_along(site, lane, start.heading, heading, step, may_sidestep=not varies)
        if not isinstance(end, Stand):
            for turn in (0.0,) if heading is not None else np.radians([0, 30, -30, 60, -60, 90, -90, 180]):
                end = find_stand(
                    site, lane.places[-1], guide.headings[-1] + turn, _AT_THE_GOAL, float(guide.crouches[-1])
                )
                if end and turn:
                    return (yield from self._walk(lane, start, end))
                if end:
                    break
            else:
                raise StuckError(lane.places[-1], "no room for both feet", "target")
        end = end.turned_to(guide.headings[-1])
        steps = yield from plan_steps(site, guide, start, end, self.rng, varies, self.progress)
        return [Piece("walk", Gait(site.carriage, self.speed).walk(start, steps, guide, end), start, end)]


def _turned(piece: Piece, before: Stand) -> Piece:
    """Add whole turns to a piece, so that its angles carry on from those of the stand before it."""
    start = piece.start.turned_to(before.heading)
    turns = start.heading - piece.start.heading
    return piece._replace(
        tracks=piece.tracks.turned(turns), start=start, end=piece.end.turned_to(piece.end.heading + turns)
    )
