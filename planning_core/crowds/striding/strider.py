"""Walk the agents that share a body along their trails, and hold the result against the motion standard."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats, Ints, Mask
from ...body.body import Body
from ...body.creature import Creature
from ...body.skeleton import Pose
from ...body.tracks import Tracks
from ...geometry.rotations import facing
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ...locomotion.multiped import Multiped
from ...locomotion.site import Site
from ...motion.correction import Correction
from ...motion.easing import RATE, blurred
from ...motion.hull import Hull
from ...motion.verification import Intrusion
from ...progress import Progress, Steps
from ..trails import Trails
from .creatures import trot
from .legs import move_legs, swings_of
from .posture import carry
from .steps import at_origin, plan_steps
from .style import Style, style_of
from .take import Shrunk, Take
from .way import Way, frames_of, stepping_headings, way_of

_CALMINGS, _CORRECTIONS = 4, 3
_MOST_SNAP = np.radians(19_500)
_FEWEST_POSES, _POSES_A_STRIDE = 20, 16  # with fewer, a planted foot strays between keys


class Fault(NamedTuple):
    cause: str
    frame: int  # counted from 0


class Walk(NamedTuple):
    """An agent's motion, for a body of the usual size in a World that is shrunk by the agent's."""

    poses: Pose
    per_frame: int  # how many poses there are to a frame
    fault: Fault | None  # how it misses the motion standard, if it does


class Strider:
    """What the agents of one character have in common."""

    def __init__(self, body: Body | Creature, pose: Pose, world: World, middle: Floats) -> None:
        """`middle` is the point of the pose that keeps over the trail."""
        self._site, self._world = Site(body, world, pose, (), {}), world
        puppet = self._site.puppet
        self._multiped = None if isinstance(body, Body) else Multiped(puppet)
        hips = pose.positions[[leg.upper for leg in puppet.legs]].mean(0)
        self._ahead = (hips - middle) @ pose.rotations[puppet.pelvis] @ puppet.axes[:, 0] / puppet.scale
        # The standard is a person's. The joints of a small animal are quicker, as a short pendulum is.
        self._most_snap = _MOST_SNAP / (min(body.scale, 1) if self._multiped else 1)
        self._hull: Hull | None = None

    def walk(self, trails: Trails, agent: int, start: Pose, progress: Progress) -> Steps[Walk]:
        """Return poses from the first frame to the agent's last.

        `start` is the character's pose, moved to wherever the joints are to stay that take no part.
        """
        site, size = copy.copy(self._site), float(trails.sizes[agent])
        site.puppet = puppet = copy.copy(site.puppet)
        site.scenery, puppet.start = Scenery(self._world, puppet.scale * size), start
        way, style = way_of(trails, agent, site.scenery), style_of(agent)
        yield progress
        if self._multiped:
            way = way._replace(places=way.places + self._ahead * facing(way.headings))
            tracks, cycles_a_second = trot(site, self._multiped, way, style)
            per_frame = math.ceil(_POSES_A_STRIDE * cycles_a_second / trails.fps)
        else:
            per_frame = math.ceil(_FEWEST_POSES / trails.fps)
        take = Take(puppet, Shrunk(self._world, size), frames_of(trails, agent), trails.fps, per_frame)
        if self._multiped:
            take.show(tracks)
        else:
            yield from self._calm(take, _person(site, way, style), len(way.places), progress)
        found = yield from self._clear(take, site.scenery, progress)
        self.debug = take, way, found
        return Walk(take.poses, take.per_frame, self._fault(take, found))

    def _calm(
        self, take: Take, shape: Callable[[Floats], Tracks], count: int, progress: Progress
    ) -> Steps[None]:
        """There is no time to slow down where a joint would snap, so the legs take more care there."""
        caution = np.zeros(count)
        for _ in range(_CALMINGS):
            yield progress
            take.show(shape(caution))
            if not len(rows := take.rows[take.snaps() > self._most_snap]):
                break
            caution += blurred(1.0 * _near(count, rows, 0.3), 0.1)

    def _clear(self, take: Take, scenery: Scenery, progress: Progress) -> Steps[list[Intrusion]]:
        """Bend the posture out of obstacles, and return what is left in them."""
        found, correction = (yield from take.faults(None, progress)), None
        for _ in range(_CORRECTIONS):
            if not found:
                break
            correction = correction or Correction(self._hull_in(scenery), take.tracks, stride=2)
            for fault in found:
                correction.insist(fault.joint, fault.moments, fault.depth / take.puppet.scale)
            wrong = _near(len(take.tracks), np.concatenate([each.moments for each in found]), 0)
            changed = yield from correction.run(progress, wrong)
            take.show(correction.tracks)
            found = yield from take.faults(changed, progress)
        return found

    def _hull_in(self, scenery: Scenery) -> Hull:
        if self._hull is None:
            site, origin = self._site, np.zeros(3)
            at_ease = (
                self._multiped.standing(origin, 0.0)
                if self._multiped
                else site.carriage.standing(at_origin(site))
            )
            self._hull = Hull(site.puppet, scenery, at_ease)
        hull = copy.copy(self._hull)
        hull.scenery = scenery
        return hull

    def _fault(self, take: Take, found: list[Intrusion]) -> Fault | None:
        if found:
            worst = max(found, key=lambda each: each.depth)
            cause = f'the {take.puppet.body.parts[worst.joint]} hits "{worst.obstacle}"'
            return Fault(cause, take.frame_of(worst.moments[0]))
        if (snaps := take.snaps()).max() > self._most_snap:
            return Fault("a joint snaps", take.frame_of(take.rows[snaps.argmax()]))
        return None


def _person(site: Site, way: Way, style: Style) -> Callable[[Floats], Tracks]:
    """Plan the steps, and return what makes Tracks of them with some (N,) caution."""
    headings = stepping_headings(way)
    footwork = plan_steps(site, way, headings, style)
    swings = swings_of(site, footwork)

    def shape(caution: Floats) -> Tracks:
        tracks = site.puppet.blank(len(headings))
        carry(
            site,
            tracks,
            way,
            headings,
            footwork,
            move_legs(site, tracks, way, footwork, swings, caution),
            style,
        )
        return tracks

    return shape


def _near(count: int, rows: Floats | Ints, seconds: float) -> Mask:
    flags = np.zeros(count, bool)
    flags[np.rint(rows).astype(int)] = True
    return maximum_filter1d(flags, 2 * round(seconds * RATE) + 1)
