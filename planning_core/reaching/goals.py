"""Find comfortable, clear postures that put the palms on their aims.

Posture control proposes trunks, analytic IK searches each arm's swivel on them, and damped Jacobian IK
then settles the most promising into the least discomfort that clearance allows.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.anatomy import OUTWARD
from ..body.arm import Arm
from ..body.body import ARM_PARTS
from ..body.clearance import clearance_penalty
from ..body.jacobian import damped_least_squares
from ..body.linkage import forward_kinematics
from ..body.space import Space
from ..geometry.rotations import UP, apply, basis, from_vectors, inverse, norm, reject, unit
from ..progress import Progress, Steps
from .aims import Aim
from .comfort import Comfort

_TRUNKS_TRIED, _TRUNKS_KEPT, _REFINED = 300, 16, 5
# Away from the natural swivel, alternately in and out, as far as a shoulder goes.
_SWIVELS = np.radians([0, 16, -16, 34, -34, 55, 80, 105])
_HAND_VARIANTS = 4
_HABIT = 1.5  # discomfort per unit of distance from a learned posture
_AS_GOOD = 0.6  # goals within this much discomfort of the best are searched for together
_PALM_TOLERANCE, _ANGLE_TOLERANCE = 0.0008, np.radians(1)  # an adult's metres; radians


class Goals(NamedTuple):
    """Refined postures, the least awkward first."""

    qs: Floats  # (N, n)
    costs: Floats  # (N,)
    misses: Floats  # (N,) metres from the aim
    valid: Floats  # (N,) on the aim, clear and balanced
    options: Ints  # (N, aims) which of each aim's places is meant

    def best(self, round_number: int) -> Floats:
        """Return the valid postures that are about as good as the first. Later rounds are less choosy."""
        return self.qs[self.valid & (self.costs <= self.costs[self.valid][0] + _AS_GOOD * 3**round_number)]


def find_goals(
    comfort: Comfort,
    space: Space,
    rng: np.random.Generator,
    variety: float,
    progress: Progress,
    habits: Sequence[Floats] = (),
) -> Steps[Goals]:
    """Make one round of tries. With `variety` 0 they stay near the natural; with 1 they try anything.

    `habits` are (n,) end postures of similar reaches. They are tried too, and goals near the first win.
    """
    whole = comfort.whole
    qs, options = _propose_trunks(comfort, space, rng, variety)
    yield progress
    qs = yield from fit_arms(comfort, space, qs, options, rng, variety, progress)

    extra = sum(
        (aim.costs[chosen] for aim, chosen in zip(comfort.aims, options.T, strict=True)), np.zeros(len(qs))
    )
    costs = (comfort.residuals(qs[:, None], options, 15) ** 2).sum((1, 2)) * (1 - 0.8 * variety)
    best = np.argsort(costs + extra + _overlap(comfort, space, qs))[:_REFINED]
    qs, options, extra = qs[best], options[best], extra[best]
    if habits:  # each aims at the place that the best proposal has chosen
        rows = np.r_[np.arange(len(qs)), np.zeros(len(habits), int)]
        qs, options, extra = qs[rows], options[rows], extra[rows]
        qs[len(best) :, comfort.free] = np.array(habits)[:, comfort.free]
    # Stiff penalties make slow progress, so they come last, when little is left to do.
    for insistence, iterations in ((40, 12), (200, 5), (1500, 5)):
        margins = comfort.margins(space, min(2.5 * insistence, 900))
        residuals = partial(comfort.residuals, options=options, insistence=insistence)
        qs, costs = damped_least_squares(space, margins, residuals, qs, comfort.free, iterations)
        yield progress
    misses, angles = comfort.errors(qs, options)
    tolerance = _PALM_TOLERANCE * whole.body.scale * (4 if all(aim.roams for aim in comfort.aims) else 1)
    valid = (misses < tolerance) & (angles < _ANGLE_TOLERANCE) & space.valid(qs)
    # Pressing on a hard margin is no discomfort, so postures are ranked without it.
    costs = (comfort.residuals(qs[:, None], options, 0) ** 2).sum((1, 2)) + extra
    costs += clearance_penalty(space.collider, space.world.tree, comfort.margins(space, 0), qs).costs
    if habits:
        strangeness = _HABIT * norm((qs - habits[0]) * space.weights)
        costs += strangeness - strangeness.min()
    order = np.argsort(costs)
    return Goals(qs[order], costs[order], misses[order], valid[order], options[order])


def fit_arms(
    comfort: Comfort,
    space: Space,
    qs: Floats,
    options: Ints,
    rng: np.random.Generator,
    variety: float,
    progress: Progress,
) -> Steps[Floats]:
    """Give each of (N, n) trunks the arms that reach its (N, aims) options with least strain and overlap."""
    whole = comfort.whole
    pending = [whole.of_kind(*ARM_PARTS, side=side) for side in range(2)]
    proposals: list[tuple[Arm, Callable[..., tuple[Floats, Floats]]]] = [
        (whole.arms[aim.side], partial(_reaching_arms, aim=aim, chosen=chosen))
        for aim, chosen in zip(comfort.aims, options.T, strict=True)
    ]
    proposals += [
        (arm, _idle_arms) for arm in whole.arms if all(arm.side != aim.side for aim in comfort.aims)
    ]
    for arm, propose in proposals:
        own, pending[arm.side] = pending[arm.side], np.zeros_like(pending[0])
        candidates, awkwardness = propose(comfort, arm, qs, rng, variety)
        limited = space.limits.clip(candidates)
        awkwardness = awkwardness + 20 * ((limited - candidates) ** 2).sum(-1)
        overlap = _overlap(comfort, whole.restricted(space, own, pending[1 - arm.side]), limited)
        qs = limited[np.arange(len(qs)), (awkwardness + overlap).argmin(1)]
        yield progress
    return qs


def closest_approach(comfort: Comfort, space: Space, goals: Goals) -> tuple[Floats, float]:
    """Where no goal is valid, return the clear posture that gets nearest, and its miss in metres."""
    ways = np.linspace(comfort.whole.start, goals.qs, 32, axis=1)
    clear = space.valid(ways.reshape(-1, co.COUNT)).reshape(len(ways), -1).cumprod(1).sum(1)
    qs = ways[np.arange(len(ways)), clear - 1]
    for insistence in (10, 20, 40):
        residuals = partial(comfort.residuals, options=goals.options, insistence=insistence)
        pressed = damped_least_squares(space, comfort.margins(space, 400), residuals, qs, comfort.free, 14)[0]
        qs = np.where(space.valid(pressed)[:, None], pressed, qs)
    misses = comfort.errors(qs, goals.options)[0]
    return qs[misses.argmin()], float(misses.min())


def _overlap(comfort: Comfort, space: Space, qs: Floats) -> Floats:
    """Return a cost for how far (..., n) configurations are inside things."""
    margins = comfort.whole.margins(space.collider, 0, 60)
    return clearance_penalty(
        space.collider, space.world.tree, margins, qs.reshape(-1, co.COUNT)
    ).costs.reshape(qs.shape[:-1])


def _propose_trunks(
    comfort: Comfort, space: Space, rng: np.random.Generator, variety: float
) -> tuple[Floats, Ints]:
    """Blend from home towards key postures for the aims' direction; keep those that get in range."""
    whole, count = comfort.whole, _TRUNKS_TRIED
    options = np.zeros((count, len(comfort.aims)), int)
    if not comfort.aims:
        return whole.balanced(comfort.home[None], comfort.over), options[:1]
    for column, aim in enumerate(comfort.aims):
        options[:, column] = rng.integers(len(aim.positions), size=count)
    middle = np.mean([aim.positions[0] - whole.arms[aim.side].shoulder for aim in comfort.aims], axis=0)
    left, forward, up = middle @ whole.axes / whole.body.scale
    bearing = np.arctan2(left, forward)
    leading = np.mean([OUTWARD[aim.side] for aim in comfort.aims])
    key = [
        1.8 * max(np.cos(bearing), 0.3 * (up < -0.5) - 0.1),
        0.55 * np.sin(bearing),
        0.6 * bearing - 0.7 * leading,
        2.5,
    ]
    amounts = np.linspace(0, 1, count)[:, None] ** 1.5 * rng.uniform(0, 1.3, (count, 4))
    qs = np.tile(comfort.home, (count, 1))
    qs[:, :4] += (
        amounts * key + rng.normal(size=(count, 4)) * (0.3 * amounts.max(1, keepdims=True) + 0.2) * variety
    )
    for aim in comfort.aims:
        block = co.ARMS[aim.side]
        qs[:, block[co.SHRUG]] = np.clip(0.8 * up, 0, 0.5) * rng.uniform(0.5, 1, count)
        qs[:, block[co.PROTRACT]] = 0.4 * amounts[:, 0] * np.cos(bearing)
    qs = whole.balanced(space.limits.clip(qs), comfort.over)

    costs = (((qs - comfort.home) * comfort.effort)[:, :4] ** 2).sum(1) * (1 - 0.9 * variety)
    for aim, chosen in zip(comfort.aims, options.T, strict=True):
        arm = whole.arms[aim.side]
        shoulders = forward_kinematics(whole.linkage, qs, [arm.upper_link]).positions[:, 0]
        stretch = norm(aim.positions[chosen] - shoulders) / arm.reach
        costs += (25 * (stretch - np.clip(stretch, 0.4, 0.95))) ** 2 + aim.costs[chosen]
    arms = whole.of_kind(*ARM_PARTS)
    likeliest = np.argsort(costs)[: count // 2]
    overlap = _overlap(comfort, whole.restricted(space, ~arms, arms), qs[likeliest])
    ranked = likeliest[np.argsort(costs[likeliest] + overlap)]
    # The cheapest are much alike, so the later ones are taken ever more sparsely.
    kept = ranked[np.unique(np.geomspace(1, count // 5, 2 * _TRUNKS_KEPT).astype(int))[-_TRUNKS_KEPT:] - 1]
    kept[:3] = ranked[:3]
    return qs[kept], options[kept]


def _reaching_arms(
    comfort: Comfort, arm: Arm, qs: Floats, rng: np.random.Generator, variety: float, aim: Aim, chosen: Ints
) -> tuple[Floats, Floats]:
    """Return (N, M, n) ways to put a palm on its aim from N trunks, and how awkward each is."""
    block = co.ARMS[arm.side]
    frames = forward_kinematics(
        comfort.whole.linkage, qs[:, None], [arm.chest_link, arm.girdle_link, arm.upper_link]
    )
    chests, to_girdle = frames.rotations[:, :, 0], inverse(frames.rotations[:, :, 1])
    offsets = aim.positions[chosen, None] - frames.positions[:, :, 2]
    shape = len(qs), len(_SWIVELS) * _HAND_VARIANTS
    away = np.tile(_SWIVELS, _HAND_VARIANTS) + 0.2 * variety * rng.normal(size=shape)
    spread = np.repeat(np.linspace(0, 1, _HAND_VARIANTS), len(_SWIVELS))[:, None] * rng.uniform(
        -1, 1, (*shape, 3)
    )
    elbows = arm.elbow_directions(chests, unit(offsets), comfort.swivel(arm, chests, offsets) + away)
    local = apply(to_girdle, offsets), apply(to_girdle, elbows)

    wrists = comfort.home[block[co.PRONATE :]] + spread * [2.0, 1.1, 0.45]
    wrists = np.clip(
        wrists,
        *(
            bound[block[co.PRONATE :]]
            for bound in (comfort.whole.space.limits.low, comfort.whole.space.limits.high)
        ),
    )
    solutions = arm.solve(*local, wrists)
    if aim.frame is not None:
        solutions = arm.solve_oriented(*local, to_girdle @ aim.frame)
    elif aim.normals is not None:
        normals = aim.normals[chosen, None]
        fingers = unit(reject(unit(offsets) - 0.5 * elbows + 0.2 * UP, normals))
        fingers = apply(from_vectors(1.5 * spread[..., :1] * normals), fingers)
        facing = arm.solve_oriented(*local, to_girdle @ basis(fingers, normals))
        solutions = np.where((rng.random((*shape, 1)) < 0.5) | bool(aim.standoff), facing, solutions)
    candidates = np.repeat(qs[:, None], shape[1], axis=1)
    candidates[..., block[co.RAISE :]] = solutions
    if aim.normals is not None and co.FLATTEN[arm.side] in comfort.free:
        candidates[..., co.FLATTEN[arm.side]] = 1
    strain = (((candidates - comfort.home) * comfort.effort)[..., block] ** 2).sum(-1)
    return candidates, (strain + away**2) * (1 - 0.7 * variety)


def let_hang(comfort: Comfort, arm: Arm, qs: Floats) -> Floats:
    """Return (N, n) configurations with an arm that follows gravity."""
    block, qs = co.ARMS[arm.side], qs.copy()
    girdles = forward_kinematics(comfort.whole.linkage, qs, [arm.girdle_link]).rotations[:, 0]
    down, back = (apply(inverse(girdles), direction) for direction in comfort.hang(arm, qs))
    offsets = arm.reach * (0.97 - 0.08 * qs[:, co.KNEE, None]) * unit(down - 0.12 * back)
    qs[:, block[co.RAISE :]] = arm.solve(offsets, back, comfort.home[block[co.PRONATE :]])
    return qs


def _idle_arms(
    comfort: Comfort, arm: Arm, qs: Floats, rng: np.random.Generator, variety: float
) -> tuple[Floats, Floats]:
    """Return (N, M, n) ways to keep an idle arm out of the way, the first as it likes, and their costs."""
    block, count = co.ARMS[arm.side], 12
    candidates = np.repeat(
        (let_hang(comfort, arm, qs) if arm in comfort.hanging else qs)[:, None], count, axis=1
    )
    changes = rng.normal(size=(len(qs), count, 4)) * np.linspace(0, 0.5 + 0.5 * variety, count)[:, None]
    candidates[..., block[co.RAISE : co.PRONATE]] += changes
    return candidates, (changes**2).sum(-1)
