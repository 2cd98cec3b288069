"""Connect a posture to goal postures with a smooth, clear curve."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats
from ..body import coordinates as co
from ..body.jacobian import Residuals
from ..body.linkage import forward_kinematics
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..geometry.rotations import UP, apply, cross, inverse, reject, unit
from ..progress import Progress, Steps
from ..search.attractors import follow
from ..search.rrt import Search
from ..search.shortcut import shorten
from ..search.smoothing import Connection, smooth

_SAMPLES_PER_SLICE = 48
_DISTANT_SHARE = 0.4
_WITHDRAWAL = 0.45  # an adult's metres
_ALTERNATIVES = 3  # searches whose shortened paths compete, since the first may go the long way round
GROUPS = [co.TRUNK, np.concatenate([co.HEAD, co.RELAX, co.FLATTEN, [co.SETTLE]]), *co.ARMS]
GROUPS += [
    block[part]
    for block in co.ARMS
    for part in (slice(co.PRONATE, None), slice(co.RAISE), [co.ROLL], [co.ELBOW])
]
PATH_WEIGHTS = 70, 400  # of the soft and the hard margin
_STRAIGHT_HAND, _STEADY_MASS = 2.2, 6.0  # weights per adult's metre, against a radian at the shoulder


def sample_postures(
    whole: WholeBody,
    sides: tuple[int, ...],
    start: Floats,
    goals: Floats,
    rng: np.random.Generator,
    wildness: float,
) -> Floats:
    """Draw balanced postures of two kinds (Kallmann and others, 2003), around the way from start to goals.

    Regular ones have random arms on a nearly quiet trunk. Distant ones have a nearly straight arm on a
    trunk that bends and crouches, with the clavicle following the arm. `wildness` from 0 to 1 lets the
    trunk and the idle arm stray ever farther.
    """
    count, limits = _SAMPLES_PER_SLICE, whole.space.limits
    qs = start + rng.random((count, 1)) * (goals[rng.integers(len(goals), size=count)] - start)
    anything = rng.uniform(limits.low, limits.high, (count, co.COUNT))
    distant = rng.random((count, 1)) < _DISTANT_SHARE
    pull = np.zeros((count, co.COUNT))
    pull[:, :4] = np.where(distant, 0.25 + 0.75 * wildness, 0.05 + 0.15 * wildness) * rng.random((count, 4))
    pull[:, co.HEAD] = wildness
    for side, block in enumerate(co.ARMS):
        pull[:, block[co.RAISE :]] = 1 if side in sides else 0.7 * wildness * rng.random((count, 1))
    qs += pull * (anything - qs)
    for block in co.ARMS[list(sides)]:
        rows = distant[:, 0]
        qs[rows, block[co.ELBOW]] *= 0.4
        qs[rows, block[co.SHRUG]] = 0.24 * np.maximum(qs[rows, block[co.RAISE]], 0)
        qs[rows, block[co.PROTRACT]] = 0.2 * qs[rows, block[co.SWEEP]]
    over = forward_kinematics(whole.linkage, goals[0], [0]).mass_centres[:2]
    return whole.balanced(limits.clip(qs), 0.5 * (over + whole.mass_centre[:2]))


def withdrawn_postures(
    whole: WholeBody, sides: tuple[int, ...], start: Floats, ends: Floats, rng: np.random.Generator
) -> Floats:
    """Draw postures in which the hands have backed straight out from (N, n) end postures, without turning.

    That is how a hand leaves a tight place, and random joint angles hardly ever find it.
    """
    count, scale = len(ends), whole.body.scale
    share = rng.random((count, 1))
    qs = ends + share * rng.random((count, 1)) * (start - ends)
    for side in sides:
        arm, block = whole.arms[side], co.ARMS[side]
        there = forward_kinematics(whole.linkage, ends, [arm.upper_link, arm.elbow_link, arm.hand_link])
        shoulders, elbows, wrists = there.positions.transpose(1, 0, 2)
        hand_axes = there.rotations[:, 2] @ arm.hand_axes
        options = np.stack(
            [elbows - wrists, reject(shoulders - wrists, UP), -hand_axes[..., 0], -hand_axes[..., 1]], axis=1
        )
        directions = unit(np.einsum("no,noi->ni", rng.dirichlet([0.6, 0.6, 0.6, 0.3], count), unit(options)))
        palms = (
            wrists
            + apply(there.rotations[:, 2], arm.palm - arm.wrist)
            + _WITHDRAWAL * scale * share * directions
        )
        here = forward_kinematics(whole.linkage, qs, [arm.girdle_link, arm.upper_link])
        to_girdle = inverse(here.rotations[:, 0])
        pointing = cross(
            unit(wrists - shoulders), apply(there.rotations[:, 0], arm.hinge)
        ) + 0.3 * share * rng.normal(size=(count, 3))
        offsets = apply(to_girdle, palms - here.positions[:, 1])
        qs[:, block[co.RAISE :]] = arm.solve_oriented(
            offsets, apply(to_girdle, pointing), to_girdle @ hand_axes
        )
        qs[:, co.FLATTEN[side]] += share[:, 0] * rng.random(count) * qs[:, co.RELAX[side]]
    return whole.space.limits.clip(qs)


def sample_batches(
    whole: WholeBody, sides: tuple[int, ...], start: Floats, goals: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield (N, n) samples for one search without end: withdrawn postures and ever wilder ones, in turn."""
    for number in itertools.count(1):
        if number % 2:
            ends = goals[rng.integers(len(goals), size=_SAMPLES_PER_SLICE)]
            # The start may be in a tight place too.
            inwards = number % 6 != 5
            pair = (start, ends) if inwards else (ends, np.tile(start, (len(ends), 1)))
            yield withdrawn_postures(whole, sides, *pair, rng)
        else:
            yield sample_postures(whole, sides, start, goals, rng, min(number / 40, 1.0))


def landmarks_of(whole: WholeBody, sides: tuple[int, ...]) -> Residuals:
    """Return the weighted places that should move straight: the hands, and the centre of mass."""
    arms = [whole.arms[side] for side in sides]
    palms = np.array([arm.palm - arm.wrist for arm in arms])

    def landmarks(qs: Floats) -> Floats:
        frames = forward_kinematics(whole.linkage, qs, [arm.hand_link for arm in arms])
        hands = (frames.positions + 0.5 * apply(frames.rotations, palms)).reshape(*qs.shape[:-1], -1)
        return (
            np.concatenate([_STRAIGHT_HAND * hands, _STEADY_MASS * frames.mass_centres[..., :2]], axis=-1)
            / whole.body.scale
        )

    return landmarks


def connect(
    whole: WholeBody,
    space: Space,
    sides: tuple[int, ...],
    start: Floats,
    goals: Floats,
    rng: np.random.Generator,
    slices: int,
    progress: Progress,
    guides: Sequence[Floats] = (),
) -> Steps[Connection]:
    """Search for at most `slices` batches of samples. `goals` is (G, n), the preferred first.

    A path like one of the (K, n) `guides` is taken without a look at others, which keeps their style.
    """
    paths = [np.array([start, goals[0]])]
    search = Search(space, start, goals)
    if space.passable(paths[0]):
        pass
    elif (guided := follow(space, search, start, goals, guides, rng)) is not None:
        paths = [shorten(space, guided, GROUPS[:4], rng, tries=6)]
    else:
        paths, batches = [], sample_batches(whole, sides, start, goals, rng)
        for budget in range(slices):
            yield progress
            path = search.grow(next(batches))
            if path is not None:
                paths.append(shorten(space, path, GROUPS[:4], rng, tries=6))
                search, batches = Search(space, start, goals), sample_batches(whole, sides, start, goals, rng)
            if len(paths) == _ALTERNATIVES or (paths and budget > 8):
                break
        paths.sort(key=lambda path: space.distances_along(path)[-1])

    landmarks, margins = landmarks_of(whole, sides), whole.margins(space.collider, *PATH_WEIGHTS)
    free = np.setdiff1d(np.flatnonzero(space.limits.high > space.limits.low), co.RELAX)
    for path in paths:
        shortened = shorten(space, path, GROUPS, rng, tries=16)
        curve = yield from smooth(space, margins, shortened, free, landmarks, progress)
        if curve is not None:
            return Connection(curve, path)
    return Connection(None, search.reached())
