"""Plan a Traverse: a route, contacts along it, and a performance. Where one fails, go back and vary it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.creature import Creature
from ..body.skeleton import Pose
from ..errors import InputError, LateError
from ..fields import Target
from ..geometry.rotations import norm
from ..geometry.world import World
from ..motion import gait
from ..motion.footprints import Stand
from ..motion.hull import Hull
from ..motion.motion import Motion
from ..progress import Progress, Steps
from . import diagnosis
from .ending import final_yaw
from .marks import Mark
from .modes import Mover
from .multiped import Multiped
from .passages import Piece, StuckError
from .performance import Performance
from .programme import Programme, leap_piece
from .route import DeadEndError, Route, Router, Stop
from .site import Site
from .stops import furnished, locate, starting_stand, touching_at_first
from .task import MODES, Traverse

FARTHEST = 500.0  # an adult's metres, in straight lines from stop to stop
_ATTEMPTS = 10
_SQUEEZED, _STRETCHED = 0.93, 1.12  # how far time itself may be scaled to meet an arrival


def plan_traverse(
    body: Body | Creature,
    world: World,
    pose: Pose,
    task: Traverse,
    fps: float,
    seed: int = 0,
    take: int = 0,
    marks: Sequence[Mark] = (),
) -> Steps[Motion]:
    """Plan from a pose. The same arguments give the same motion, and each take has its own pace and steps.

    Raises:
        InputError: The goal is too far, or the speed is not one that this body walks at.
        PlanningError: No motion was found; it says where it got stuck, and why.
    """
    yield Progress("Checking the start", 0.0)
    points = check_distance(body, pose, (*task.waypoints, task.goal))
    if task.walk == "never" and isinstance(body, Creature):
        raise InputError('walk is "never", but an animal can only walk. Allow it.')
    world = furnished(body, world, pose, marks, points)
    journey = Journey(
        Site(body, world, pose, marks, {mode: getattr(task, mode) for mode in MODES}), fps, seed, take
    )
    stops = [
        *(locate(journey.site, each, "waypoint") for each in task.waypoints),
        locate(journey.site, task.goal, "goal"),
    ]
    return (yield from journey.plan(stops, final_yaw(task), task.speed, task.arrival))


def check_distance(body: Body | Creature, pose: Pose, targets: Sequence[Target]) -> Floats:
    """Return the (K, 3) start and targets. Raises InputError if they are too far apart."""
    points = np.array([pose.positions[min(body.parts)], *(each.position for each in targets)])
    if (distance := float(norm(np.diff(points, axis=0)).sum())) > FARTHEST * body.scale:
        raise InputError(
            f"The goal is {distance:.0f} m away, and the limit for this character is "
            f"{FARTHEST * body.scale:.0f} m. Plan the way in parts."
        )
    return points


class Journey:
    """From one starting pose. Lengths are an adult's metres."""

    def __init__(self, site: Site, fps: float, seed: int, take: int) -> None:
        self.site, self._fps, self._take, puppet = site, fps, take, site.puppet
        self._rng = np.random.default_rng([seed, take])
        self._touching = touching_at_first(site)
        self.start = starting_stand(site)
        if puppet.arms:
            self._usual, at_ease = gait.usual_speed(puppet.leg_length), site.carriage.standing(self.start)
        else:
            self._usual, at_ease = Multiped(puppet).usual_speed, Multiped(puppet).standing(np.zeros(3), 0.0)
        self._hull = Hull(puppet, site.scenery, at_ease)
        self._speeds = self._usual / gait.USUAL_SPEED * np.array([gait.SLOWEST, gait.FASTEST])

    def plan(
        self,
        stops: Sequence[Stop],
        heading: Stand | float | None,
        speed: float | None,
        arrival: float | None,
        finale: Piece | None = None,
    ) -> Steps[Motion]:
        """`speed` is in the World's metres a second, and `arrival` in seconds. A `finale` comes last."""
        site, scale = self.site, self.site.puppet.scale
        if speed is not None and not 0.995 * self._speeds[0] <= speed / scale <= 1.005 * self._speeds[1]:
            slowest, fastest = scale * self._speeds
            raise InputError(
                f"speed is {speed:g} m/s, but this character walks at {slowest:.2f} to {fastest:.2f} m/s."
            )
        speed = (
            self._usual * (self._rng.uniform(0.8, 1.2) if self._take else 1)
            if speed is None
            else speed / scale
        )
        router, failures = Router(site, self.start.place, stops), list[StuckError]()
        mover = Mover(site, self._hull, self._rng, speed, bool(self._take), fps=self._fps)
        for attempt in range(_ATTEMPTS):
            done = 1 - 0.95 * 0.6**attempt
            try:
                route = yield from router.route(Progress("Finding a route", done))
            except DeadEndError as error:
                if failures:
                    break
                raise diagnosis.dead_end(site, error) from None
            mover.progress = mover.progress._replace(fraction=done + 0.15 * (1 - done))
            try:
                return (
                    yield from self._perform(
                        mover, route, stops[-1], heading, arrival, finale, done + 0.3 * (1 - done)
                    )
                )
            except StuckError as error:
                failures.append(error)
                # A failure may be bad luck in the contacts. One that comes again and again is the route's.
                repeats = sum(map(error.is_like, failures))
                if repeats > 3:  # and there is no way round it
                    break
                if repeats <= 1 + bool(error.link and error.stage != "route"):
                    mover.troubles.append(error.point)
                elif error.link:
                    router.shunned_links.append(error.link)
                    mover.troubles.clear()
                else:
                    router.shunned_points.append(error.point)
        first = failures[0]
        ends = first.link.points if first.link else first.point[None]
        raise diagnosis.stuck(site, first, ends[norm(ends - self.start.place).argmin()], stops[-1])

    def lead_to(self, stand: Stand, leap: Motion) -> Steps[Motion]:
        """Walk to a stand, unless it is the start, and end with a leap that begins there."""
        stop, piece = Stop("take-off", stand.place), leap_piece(self.site, leap, stand, stand)
        if stand is not self.start:
            return (yield from self.plan([stop], stand, None, None, piece))
        programme, progress = Programme(self.site, [piece], 1.0), Progress("Verifying", 0.9)
        try:
            return (yield from programme.motion(self._hull, self._touching, self._fps, None, progress))
        except StuckError as error:
            raise diagnosis.stuck(self.site, error, stand.place, stop) from None

    def _perform(
        self,
        mover: Mover,
        route: Route,
        goal: Stop,
        heading: Stand | float | None,
        arrival: float | None,
        finale: Piece | None,
        done: float,
    ) -> Steps[Motion]:
        def rehearse(speed: float) -> Steps[Performance | Programme]:
            pieces = yield from replace(mover, speed=speed).follow(route, self.start, goal, heading)
            pieces += [finale] if finale else []
            tempo = float(np.clip(np.sqrt(speed / self._usual), 0.6, 1.2))
            return (Programme if any(each.leap for each in pieces) else Performance)(self.site, pieces, tempo)

        speed, progress = mover.speed, Progress("Correcting the posture", done)
        performance = yield from rehearse(speed)
        if arrival is None:
            return (yield from performance.motion(self._hull, self._touching, self._fps, None, progress))
        # The number of steps changes in jumps, so the time does not quite follow the speed.
        tried = [performance]
        for damping in (1.3, 1.3, 0.9, 0.6, 0.4):
            wanted = float(np.clip(speed * (tried[-1].seconds / arrival) ** damping, *self._speeds))
            if abs(tried[-1].seconds / arrival - 1) < 0.03 or abs(wanted / speed - 1) < 0.005:
                break
            tried.append((yield from rehearse(speed := wanted)))
        performance = min(
            tried, key=lambda each: (_SQUEEZED * each.seconds > arrival, abs(each.seconds - arrival))
        )
        frames, natural = max(round(arrival * self._fps), 1), performance.seconds * self._fps
        if frames < _SQUEEZED * natural:
            raise LateError("this way", math.ceil(natural), frames)
        moving = frames if frames < _STRETCHED * natural else round(natural)
        motion = yield from performance.motion(self._hull, self._touching, self._fps, moving, progress)
        return motion.delayed(frames - moving)
