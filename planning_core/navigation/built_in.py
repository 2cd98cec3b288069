"""The built-in clips: a standard figure is walked by the gait generator, and captured like any other."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats
from ..body.anatomy import OUTWARD
from ..body.body import build_body
from ..body.puppet import Puppet
from ..body.skeleton import Skeleton
from ..body.skin import Skin
from ..geometry.rotations import facing
from ..motion.carriage import Carriage
from ..motion.easing import RATE
from ..motion.footprints import Footprint, Guide, Relief, Stand, Step
from ..motion.gait import USUAL_SPEED, Gait, step_length
from ..progress import Progress, Steps, finish
from . import athletics
from . import reel as rl
from .capture import Capture, capture
from .cuts import Cut, cut_up
from .machine import STANDARD_LEG
from .recording import Recording

ORIGIN = "built in"
STANDING_WIDTH, TOE_OUT = 0.102, np.radians(5.0)  # of each foot from the middle
LEVEL = Relief(np.zeros(3), np.zeros((3, 2)), np.zeros((2, 3)))
_WALKING_WIDTH, _STEPS = 0.073, 9
# Name, parent and place, for a figure that faces +X. A name that ends in a dot is on both sides.
_JOINTS = (
    ("hips", "", (0, 0, 0.98)), ("spine", "hips", (0, 0, 1.1)), ("chest", "spine", (0, 0, 1.28)),
    ("neck", "chest", (0, 0, 1.5)), ("head", "neck", (0, 0, 1.62)),
    ("thigh.", "hips", (0, rl.HALF_HIPS, 0.93)), ("shin.", "thigh.", (0.005, rl.HALF_HIPS, 0.505)),
    ("foot.", "shin.", (0, rl.HALF_HIPS, 0.08)), ("toe.", "foot.", (0.135, rl.HALF_HIPS, 0.02)),
    ("upper_arm.", "chest", (0, 0.19, 1.45)), ("forearm.", "upper_arm.", (-0.005, 0.49, 1.45)),
    ("hand.", "forearm.", (0, 0.755, 1.45)),
)  # fmt: skip
_TIPS = {"head": (0, 0, 0.17), "toe.": (0.07, 0, 0), "hand.": (0, 0.17, 0)}
_made: list[Cut] = []


def _standard_figure() -> Puppet:
    """Its skin is a small box at each joint and tip, and a sole."""
    rows = [
        (
            name + side,
            parent + side * parent.endswith("."),
            np.multiply([place, _TIPS.get(name, (0, 0, 0.01))], flip),
        )
        for name, parent, place in _JOINTS
        for side, flip in (
            (("L", (1, 1, 1)), ("R", (1, -1, 1))) if name.endswith(".") else (("", (1, 1, 1)),)
        )
    ]
    names, flags = tuple(row[0] for row in rows), np.ones(len(rows), bool)
    places, tips = np.array([row[2] for row in rows]).swapaxes(0, 1)
    parents = np.array([names.index(row[1]) if row[1] else -1 for row in rows])
    skeleton = Skeleton(names, parents, places, places + tips, flags, ~flags)
    cube = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    points = np.stack([places, places + tips], axis=1)[:, :, None] + 0.04 * cube
    for side in "LR":
        foot = names.index(f"foot.{side}")
        points[foot, 1] = places[foot] + (0.04, 0, -0.07) + cube * (0.19, 0.08, 0.02)
    points[0, 1] = places[0] + cube * (0.2, 0.33, 0.25)
    skin = Skin.rigid(points.reshape(-1, 3), np.repeat(np.arange(len(rows)), 16), len(rows))
    return Puppet(finish(build_body(skeleton, skin)), skeleton.rest_pose())


def print_beside(side: int, place: Floats, heading: float, width: float) -> Footprint:
    outward = OUTWARD[side]
    return Footprint(
        place + outward * width * facing(heading + np.pi / 2), heading + outward * TOE_OUT, np.zeros(3)
    )


def _walked(carriage: Carriage, way: Sequence[tuple[float, float]], first: int, speed: float) -> Floats:
    """Step to each (distance along X, heading) in turn, and bring the other foot up. Returns the Reel."""
    places, headings = (
        np.outer([0, *(each[0] for each in way)], facing(0.0)),
        np.array([0, *(each[1] for each in way)]),
    )
    steps = []
    for number in range(len(way) + 1):
        station, side = min(number + 1, len(way)), (first + number) % 2
        width = STANDING_WIDTH if station == len(way) or headings[station] else _WALKING_WIDTH
        steps.append(
            Step(side, print_beside(side, places[station], headings[station], width), station, LEVEL)
        )
    start, end = (
        Stand(
            tuple(print_beside(side, places[row], headings[row], STANDING_WIDTH) for side in range(2)),
            headings[row],
        )
        for row in (0, -1)
    )
    guide = Guide(np.arange(len(places), dtype=float), places, headings, 0 * headings, 0 * headings)
    puppet, tracks = carriage.puppet, Gait(carriage, speed).walk(start, steps, guide, end)
    return capture(Recording(ORIGIN, puppet.body.skeleton, puppet.poses(tracks), RATE)).reel


def _idle(standing: Floats) -> Floats:
    """Breathe, shift the weight and look about."""
    times = np.arange(8 * RATE + 1) / RATE
    reel, sway = np.tile(standing, (len(times), 1)), np.sin(2 * np.pi * times / 8)
    reel[:, rl.HIPS][:, 1] += 0.022 * sway
    reel[:, rl.PELVIS][:, 0] += 0.025 * sway
    reel[:, rl.SPINE][:, :2] += np.column_stack([-0.04 * sway, 0.012 * np.sin(2 * np.pi * times / 4)])
    reel[:, rl.HEAD][:, 2] += 0.2 * np.tanh(2 * np.sin(2 * np.pi * times / 5.3))
    return reel


def built_in_cuts(progress: Progress) -> Steps[Sequence[Cut]]:
    """The first is the idle, which begins in the pose in which everybody stands. They are made just once."""
    if not _made:
        cuts = []
        for cut in _cuts():
            cuts.append(cut)
            yield progress
        _made[:] = cuts
    return tuple(_made)


def _cuts() -> Iterator[Cut]:
    carriage, step = Carriage(_standard_figure()), step_length(USUAL_SPEED, STANDARD_LEG)
    lengths = step * np.r_[0.8, np.ones(_STEPS - 2), 0.8]
    walk = _walked(carriage, [(distance, 0.0) for distance in np.cumsum(lengths)], 0, USUAL_SPEED)
    standing = walk[0].copy()
    standing[rl.DRIVE] = 0
    standing = 0.5 * (standing + rl.mirrored(standing[None])[0])
    clip = Capture(ORIGIN, walk, np.zeros(len(walk)), False)
    yield Cut("idle", "stand", _idle(standing), ORIGIN)
    yield from cut_up(clip)
    yield from cut_up(clip, mirror=True)
    for degrees, count in ((45, 1), (90, 2), (180, 3)):
        turn = _walked(
            carriage, [(0.0, np.radians(degrees) * (each + 1) / count) for each in range(count)], 0, 1.1
        )
        yield Cut("pivot", "stand", turn, ORIGIN)
        yield Cut("pivot", "stand", rl.mirrored(turn), ORIGIN, True)
    for length in (0.22, 0.5, -0.3):
        yield Cut("step", "stand", _walked(carriage, [(length, 0.0)], 1, 1.0), ORIGIN)
    yield Cut("stride", "jog", athletics.jog(), ORIGIN)
    yield Cut("jump", "stand", athletics.jump(standing), ORIGIN)
