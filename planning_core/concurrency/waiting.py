"""Get a motion that was planned for a still scene past the things that move: wait for them, or give way."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.vocabulary import SIDES
from ..errors import PlanningError
from ..geometry.rigid import sampled
from ..geometry.stage import Stage
from ..geometry.world import World
from ..manipulation.prop import Prop
from ..motion.motion import Motion
from ..progress import Progress, Steps
from ..retouching.clip import Clip, load_of
from ..retouching.figure import Figure
from ..retouching.mending import Mender
from ..retouching.scan import Collision, Scanner

LONGEST_WAIT, _WAIT_STEP, _WAITS_TRIED = 10.0, 0.125, 3  # seconds
_ROOM, _STEP = 0.03, 0.03  # an adult's metres


def clip_of(body: Body, motion: Motion, prop: Prop | None = None, placements: Floats | None = None) -> Clip:
    """Sample a motion, in which an object may have (F, 4, 4) placements."""
    clip = Clip.from_frames(body, motion.poses, motion.fps)
    if prop is None or placements is None:
        return clip
    frames = np.arange(len(clip)) / clip.rate
    loads = [
        load_of(
            prop,
            clip.poses,
            each.joint,
            sampled(placements, frames),
            (frames >= each.first) & (frames <= each.last),
            False,
        )
        for each in motion.attachments
    ]
    return replace(clip, loads=tuple(loads))


def plan_among_movers(
    plan: Callable[[World], Steps[Motion]],
    bodies: Mapping[str, Body],
    stage: Stage,
    prop: Prop | None,
    may_wait: bool,
    rng: np.random.Generator,
) -> Steps[Motion]:
    """Plan with and without the movers in place. The first of the `bodies` has the task."""
    failures, planned = list[PlanningError](), list[Motion]()
    movers = Stage(World(), stage.movers)

    def clips(motion: Motion) -> list[Clip]:
        placements = motion.props.get(prop.name) if prop else None
        return [
            clip_of(each, motion.partners.get(name, motion), prop, placements)
            for name, each in bodies.items()
        ]

    for world in _worlds(stage):
        try:
            planned.append(motion := (yield from plan(world)))
        except PlanningError as error:
            failures.append(error)
            continue
        for delay in _delays(clips(motion), movers, may_wait):
            yield Progress("Waiting for a clear way", 0.8)
            if not any(Scanner(each, movers, False).scan(each) for each in clips(motion.delayed(delay))):
                return motion.delayed(delay)
    for motion in planned if len(bodies) == 1 else ():
        try:
            return (yield from given_way(motion, clips(motion)[0], stage, rng))
        except PlanningError as error:
            failures.insert(0, error)
    if planned and len(bodies) > 1:
        hits = [hit for each in clips(planned[0]) for hit in Scanner(each, movers, False).scan(each)]
        failures[:0] = [_in_the_way(each) for each in hits[:1]]
    raise failures[0]


def _worlds(stage: Stage) -> Iterator[World]:
    """What has come to rest, such as a door, is planned round. What keeps moving is left to the timing."""
    end = max(each.times[-1] for each in stage.movers)
    settled = [each for each in stage.movers if not each.travel(np.array([end - 0.2, end]))[0] > 1e-4]
    if obstacles := stage.obstacles_at(end, settled):
        yield World([*stage.world.obstacles, *obstacles])
    yield stage.world
    yield World([*stage.world.obstacles, *stage.obstacles_at(0.0)])


def _delays(clips: list[Clip], movers: Stage, may_wait: bool) -> Iterator[int]:
    """Yield the first few waits, in frames, after which the capsules keep their distance, and then 0."""
    fps, found = clips[0].fps, list[int]()
    longest = min(max(each.times[-1] for each in movers.movers), LONGEST_WAIT) * may_wait
    outlines = []
    for clip in clips:
        figure, rows = Figure(clip), slice(None, None, clip.rate)
        limits = (
            (figure.radii + _ROOM * clip.body.scale) * figure.present(clip, rows) * (figure.kinds != "finger")
        )
        outlines.append((clip.times[rows], figure.ends(clip, rows), limits, _STEP * clip.body.scale))
    for delay in range(0, round(longest * fps) + 1, max(round(_WAIT_STEP * fps), 1)):
        if all(
            (movers.sweep(times + delay / fps, ends, limits, step).movers < 0).all()
            for times, ends, limits, step in outlines
        ):
            yield delay
            found.append(delay)
            if len(found) == _WAITS_TRIED:
                break
    if 0 not in found:
        yield 0


def given_way(motion: Motion, clip: Clip, stage: Stage, rng: np.random.Generator) -> Steps[Motion]:
    """Mend the collisions of a motion's Clip with the movers. Its hands keep to their contacts.

    Raises:
        PlanningError: One is left.
    """
    scanner, names = Scanner(clip, stage, False), {each.name for each in stage.movers}
    held, frames = np.zeros((len(clip), 2), bool), np.arange(len(clip)) / clip.rate
    for part, first, last in motion.contacts:
        held[:, part.side] |= (part.kind == "hand") & (frames >= first - 1) & (frames <= last + 1)
    for load in clip.loads:  # its keys are made already
        held[:, clip.body.parts[load.joint].side] |= load.held
    found = [each for each in scanner.scan(clip) if each.obstacle in names]
    mended = yield from Mender(scanner, rng, (False, True), held).mend(clip, found)
    if left := [each for each in mended.collisions if each.reason]:
        raise _in_the_way(left[0])
    poses = mended.clip.poses[:: clip.rate]
    traces = {side: clip.body.palm(poses, SIDES.index(side)) for side in motion.traces}
    return replace(motion, poses=poses, traces=traces)


def _in_the_way(collision: Collision) -> PlanningError:
    return PlanningError(
        f"The {collision}, which moves, and neither waiting nor giving way helps. Change its "
        "timing, or start on another frame.",
        "path",
        collision.obstacle,
        collision.point,
    )
