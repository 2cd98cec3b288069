"""Walk the agents that share a body along their trails, and hold the result against the motion standard."""

import copy
import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats, Ints, Mask
from ...body.body import Body
from ...body.creature import Creature
from ...body.skeleton import Pose
from ...geometry.rotations import facing
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ...locomotion.multiped import Multiped
from ...locomotion.site import Site
from ...motion.correction import Correction
from ...motion.easing import RATE, blurred
from ...motion.hull import Hull
from ...progress import Progress, Steps
from ..trails import Trails
from .creatures import trot
from .legs import move_legs, swings_of
from .posture import carry
from .steps import Stepper, at_origin
from .style import Style, style_of
from .take import Shrunk, Take
from .way import Way, frames_of, stepping_headings, way_of

_PLANS, _CALMINGS, _CORRECTIONS = 4, 3, 3
_MENDABLE = 0.1  # the share of faulty frames beyond which other steps would be no better
_MOST_SNAP, _MOST_SKATE = np.radians(19_500), 0.015  # a second squared; metres a second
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
        self._site, self._world = Site(body, world, _with_flat_feet(body, pose), (), {}), world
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
        frames, fps = frames_of(trails, agent), trails.fps
        take = Take(puppet, Shrunk(self._world, size), frames, fps, math.ceil(_FEWEST_POSES / fps))
        if self._multiped:
            way = way._replace(places=way.places + self._ahead * facing(way.headings))
            tracks, strides_a_second = trot(site, self._multiped, way, style)
            take.per_frame = math.ceil(_POSES_A_STRIDE * strides_a_second / fps)
            take.show(tracks)
            yield from take.check(progress)
        else:
            take = yield from self._best_steps(take, site, way, style, progress)
        yield from self._clear(take, site.scenery, progress)
        return Walk(take.poses, take.per_frame, self._fault(take))

    def _best_steps(self, blank: Take, site: Site, way: Way, style: Style, progress: Progress) -> Steps[Take]:
        """Plan the steps anew round each place where a joint snaps or a foot hits something."""
        headings = stepping_headings(way)
        stepper, tries = Stepper(site, way, headings, style), []
        for _ in range(_PLANS):
            yield progress
            take, footwork = copy.copy(blank), (yield from stepper.plan(progress))
            yield progress
            swings, caution = swings_of(site, footwork), np.zeros(len(headings))
            # There is no time to slow down where a joint would snap, so the legs take more care there.
            for _ in range(_CALMINGS):
                yield progress
                tracks = site.puppet.blank(len(headings))
                knees = yield from move_legs(site, tracks, way, footwork, swings, caution, progress)
                yield progress
                carry(site, tracks, way, headings, footwork, knees, style)
                yield progress
                take.show(tracks)
                yield progress
                if not len(snapping := self._snapping(take)):
                    break
                caution += blurred(1.0 * _near(len(caution), snapping, 0.3), 0.1)
            yield progress
            yield from take.check(progress)
            if len(take.stumbles()) and take.per_frame == 1:  # a foot may only be straying between keys
                take.per_frame = blank.per_frame = 2
                take.show(tracks)
                yield from take.check(progress)
            wrong = np.r_[self._snapping(take), take.stumbles()]
            tries.append((len(wrong), take))
            if not 0 < len(wrong) <= _MENDABLE * take.frames:
                break
            stepper.shun(wrong)
        return min(tries, key=lambda each: each[0])[1]

    def _snapping(self, take: Take) -> Ints:
        return take.rows[take.snaps() > self._most_snap].round().astype(int)

    def _clear(self, take: Take, scenery: Scenery, progress: Progress) -> Steps[None]:
        """Bend the posture out of obstacles."""
        if not take.found:
            return
        correction = Correction(self._hull_in(scenery), take.tracks, stride=2)
        correction.keep_path()
        for _ in range(_CORRECTIONS):
            for fault in take.found:
                correction.insist(fault.joint, fault.moments, fault.depth / take.puppet.scale)
            wrong = _near(len(take.tracks), np.concatenate([each.moments for each in take.found]), 0)
            changed = yield from correction.run(progress, wrong)
            take.show(correction.tracks)
            yield from take.check(progress, changed)
            if not take.found:
                break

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

    def _fault(self, take: Take) -> Fault | None:
        if take.found:
            worst = max(take.found, key=lambda each: each.depth)
            cause = f'the {take.puppet.body.parts[worst.joint]} hits "{worst.obstacle}"'
            return Fault(cause, take.frame_of(worst.moments[0]))
        if (snaps := take.snaps()).max() > self._most_snap:
            return Fault("a joint snaps", take.frame_of(take.rows[snaps.argmax()]))
        slips = take.slips()
        if np.abs(np.diff(slips)).sum() > _MOST_SKATE * take.frames / take.fps:
            return Fault("a foot slips", take.frame_of(take.rows[slips.argmax()]))
        return None


def _with_flat_feet(body: Body | Creature, pose: Pose) -> Pose:
    """Soles are measured at rest, so a bone within a foot must not keep the bend that it is posed with."""
    skeleton, rotations, positions = body.skeleton, pose.rotations.copy(), pose.positions.copy()
    for leg in body.anatomy.legs if isinstance(body, Body) else body.legs:
        within = skeleton.below(leg.end)
        rotations[within] = pose.rotations[leg.end]
        positions[within] = pose.carry(skeleton, leg.end, skeleton.positions[within])
    return Pose(rotations, positions)


def _near(count: int, rows: Ints, seconds: float) -> Mask:
    flags = np.zeros(count, bool)
    flags[rows] = True
    return maximum_filter1d(flags, 2 * round(seconds * RATE) + 1)
