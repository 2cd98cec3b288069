"""How networks are drawn and changed at random, so that the two sides of a body stay mirror images.

A change is a sum of ways, each of which ties one input to a pattern of hinges. No way prefers a direction,
so nothing here says how to walk. The sizes just make equal steps matter about equally.
"""

from itertools import zip_longest

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import cross, norm
from .animal import Animal
from .records import BEATS, EYE, HIDDEN, NODES, PITCH, ROLL, TOUCH, Network

_USUAL_CYCLE, _CYCLES = 0.75, (0.44, 1.6)  # the Model's seconds
_SHORTEST_CYCLE = 0.36  # the World's, below which frames no longer show a gait
_DELAY_SIZE, _STEERING_SIZE, _HOLD_SIZE = 0.2, 0.3, 0.3
_FOOT_SIZES = 0.22, 0.08, 0.07  # along X, Y and Z, in leg lengths
_MOST_ANGLE, _FOLD_SIZE, _TRUNK_SIZE, _LEGLESS_SIZE = 0.45, 0.15, 0.06, 0.22  # radians
_BIAS, _TOUCH, _PITCH, _ROLL, _EYE = 0.6, 0.15, 1.2, 3.0, 0.6  # against the hidden nodes' weights
_TAIL_SIZE, _LOW = 0.25, 0.2
_BEAT, _BENDING = 0.3, 3.0
# What else than the rhythm can move a foot along X, Y and Z. Fewer ways are searched sooner.
_HEEDED = ("beats", "touch"), ("roll", "eye"), ("beats", "pitch", "roll")
_ALIKE, _QUARTERS = 0.35, 0.5 * np.pi * np.array([0, 1, -1, 0])
_LONGEST_LEG = 0.65  # a longer one takes no longer steps to begin with
_CLEARANCE, _TRACK = 0.09, 0.25  # under a belly, and half the track against the height
_USUAL_STEERING, _STEERINGS = 0.6, (0.3, 2.0)
_DIGITS = 4


class Wiring:
    def __init__(self, animal: Animal) -> None:
        self._animal = animal
        self._ways = [_ways(animal, alternates) for alternates in (False, True)]
        self._loops = [_loops(animal, alternates) for alternates in (False, True)]
        self._stance = _stance(animal)
        least = float(np.clip(_SHORTEST_CYCLE / animal.model.second, _CYCLES[0], _USUAL_CYCLE))
        self._delays = least / (2 * HIDDEN), _CYCLES[1] / (2 * HIDDEN)

    def size(self, network: Network) -> int:
        """Return how many numbers a change of a network takes."""
        return 2 + len(self._ways[network.alternates])

    def random(self, rng: np.random.Generator) -> Network:
        """Each hidden node excites the next and the last inhibits the first, so left alone they oscillate."""
        weights = np.zeros(self._ways[0].shape[1:])
        weights[:HIDDEN, NODES] = np.eye(HIDDEN, k=-1) - np.eye(HIDDEN, k=HIDDEN - 1)
        alternates = bool(rng.random() < (0.8 if self._animal.has_legs else 0.3))
        blank = Network(alternates, _USUAL_CYCLE / (2 * HIDDEN), _USUAL_STEERING, weights)
        weights[HIDDEN:, 0] = self._stance
        # Each pair of feet goes round in a loop, at any phase and in either sense. In some, all are alike.
        loops = self._loops[alternates]
        sizes = rng.uniform(0.4, 1.4, (len(loops), 2)) * rng.choice([-1, 1], (len(loops), 2))
        for ways, (stride, lift) in zip(
            loops, sizes[[0] * len(loops)] if rng.random() < _ALIKE else sizes, strict=True
        ):
            phase = rng.uniform(0, 2 * np.pi)
            weights += np.tensordot(
                np.outer([stride, lift], [1, 1]).ravel() * np.cos(phase - _QUARTERS), ways, 1
            )
        # Without legs, some have a wave that runs along the body, of any length and in either direction.
        if is_wave := not self._animal.has_legs and rng.random() < _ALIKE:
            weights[HIDDEN:] += _wave(self._animal, rng, alternates)
        spread = rng.uniform(0.1, 0.45) if loops or is_wave else rng.uniform(0.4, 1.2)
        change = rng.normal(size=self.size(blank))
        change[1:] *= spread
        return self.changed(blank, change)

    def changed(self, network: Network, change: Floats) -> Network:
        """Numbers are rounded, so that a stored network is exactly the one that was tried."""
        delay = np.clip(network.delay * np.exp(_DELAY_SIZE * change[0]), *self._delays)
        steering = np.clip(network.steering + _STEERING_SIZE * change[1], *_STEERINGS)
        weights = network.weights + np.tensordot(change[2:], self._ways[network.alternates], 1)
        return Network(
            network.alternates,
            round(float(delay), _DIGITS),
            round(float(steering), _DIGITS),
            weights.round(_DIGITS),
        )


def _wave(animal: Animal, rng: np.random.Generator, alternates: bool) -> Floats:
    """Return (H, I) weights for the hinges that bend sideways if it `alternates`, and else for the others."""
    phases = 2 * np.pi * rng.uniform(-1, 1) * animal.model.pivots[animal.owners, 0]
    sizes = rng.uniform(0.3, 0.9) * ((np.diag(animal.mirror) < 0) == alternates)
    return (sizes * np.array([np.cos(phases), np.sin(phases)])).T @ _waves(animal)


def _stance(animal: Animal) -> Floats:
    """Return (H,) angles to start from, which lift a low belly and widen a narrow track."""
    angles, centre = np.zeros(len(animal.owners)), animal.model.centre_of_mass(animal.standing)
    aside = animal.soles[:, 1] - centre[1]
    widening, raising = max(_TRACK * centre[2] - np.abs(aside).max(), 0), max(_CLEARANCE - animal.belly, 0)
    for foot in range(len(animal.feet)) if animal.has_legs else ():
        for axis, way in ((1, widening * np.sign(aside[foot].round(2))), (2, -raising)):
            pattern = _leg_patterns(animal, foot)[axis]
            if reach := _moves(animal, foot)[axis] @ pattern:
                angles += pattern * np.clip(way / reach, -1.5, 1.5)
    return angles


def _ways(animal: Animal, alternates: bool) -> Floats:
    """Return (W, HIDDEN + H, I) changes of the weights."""
    inputs, rows = np.eye(TOUCH + len(animal.feet)), np.eye(HIDDEN + len(animal.owners))
    waves, ways = _waves(animal), []
    sources = {
        "rhythm": [*waves, _BIAS * inputs[0]],
        "beats": list(_BEAT * inputs[BEATS]),
        "pitch": [_PITCH * inputs[PITCH]],
        "roll": [_ROLL * inputs[ROLL]],
        "eye": [_EYE * inputs[EYE]],
        "bending": [_BENDING * inputs[EYE]],
    }
    for pattern, foot, heeded in _patterns(animal):
        sources["touch"] = [_TOUCH * inputs[TOUCH + foot]]
        own = pattern @ rows[HIDDEN:]
        ways += [np.outer(own, source) for name in ("rhythm", *heeded) for source in sources[name]]
    ways += [_TAIL_SIZE * np.outer(rows[HIDDEN + hinge], inputs[0]) for hinge in _trailing(animal)]
    for foot in _one_side(animal)[:2]:
        ways += [_HOLD_SIZE * np.outer(row, inputs[TOUCH + foot]) for row in rows[:HIDDEN:2]]
    own = np.array(ways)
    both = _with_images(animal, own, alternates)
    # On the midline a way is either its own image, or cancelled by it.
    sizes = np.abs(both).max((1, 2)) / np.abs(own).max((1, 2))
    return both[sizes > 0.1] / sizes[sizes > 0.1, None, None]


def _loops(animal: Animal, alternates: bool) -> list[Floats]:
    """For each pair of legs, return the four ways that move its feet along X and Z, by cosine and sine."""
    loops = []
    for foot in _one_side(animal) if animal.has_legs else ():
        along, _, up, *folds = _leg_patterns(animal, foot)
        up = up if up.any() or not folds else 2 * folds[0]  # a straight leg shortens only by folding
        own = [
            np.outer(np.r_[np.zeros(HIDDEN), each], wave) for each in (along, up) for wave in _waves(animal)
        ]
        is_single = animal.twins[animal.feet[foot]] == animal.feet[foot]
        loops.append(np.array(own) if is_single else _with_images(animal, np.array(own), alternates))
    return loops


def _waves(animal: Animal) -> Floats:
    """Return (2, I) weights by which the ring's square waves add up to a cosine and a sine."""
    waves, phases = np.zeros((2, TOUCH + len(animal.feet))), np.pi * (np.arange(HIDDEN) + 0.5) / HIDDEN
    waves[:, NODES] = np.sin(0.5 * np.pi / HIDDEN) * np.array([np.cos(phases), np.sin(phases)])
    return waves


def _with_images(animal: Animal, ways: Floats, alternates: bool) -> Floats:
    """Add to each way what it is on the other side of the body."""
    rows, inputs, sign = np.eye(ways.shape[1]), np.eye(ways.shape[2]), -1 if alternates else 1
    rows[:HIDDEN] *= sign
    rows[HIDDEN:, HIDDEN:] = animal.mirror
    inputs[NODES] *= sign
    inputs[[ROLL, EYE]] *= -1
    inputs[TOUCH:, TOUCH:] = np.array(animal.twins)[list(animal.feet)][:, None] == animal.feet
    return ways + rows @ ways @ inputs


def _trailing(animal: Animal) -> list[int]:
    """Return the hinges at the roots of tails and the like that hang low, and so must be held up."""
    links, is_idle = animal.model.links, ~animal.bearing
    lows = np.array(
        [min((ends[:, 2].min() - radius for ends, radius in link.shapes), default=np.inf) for link in links]
    )
    return [
        hinge
        for hinge, link in enumerate(animal.owners)
        if animal.has_legs
        and is_idle[link]
        and not is_idle[links[link].parent]
        and links[link].parent not in animal.feet
        if lows[animal.below[link]].min() < _LOW
    ]


def _one_side(animal: Animal) -> list[int]:
    """Return the feet that are not the image of an earlier one."""
    return [index for index, foot in enumerate(animal.feet) if animal.twins[foot] not in animal.feet[:index]]


def _patterns(animal: Animal) -> list[tuple[Floats, int, tuple[str, ...]]]:
    """Return (H,) angles that change together, each with its nearest foot and the inputs that it heeds.

    On legs, a head and a tail have none, and just hang on their springs.
    """
    single, counts = np.eye(len(animal.owners)), animal.carried.sum(1)
    is_image = np.tril(animal.mirror, -1).any(1)
    if not animal.has_legs:
        nearest = np.abs(animal.owners[:, None] - np.array(animal.feet)).argmin(1)
        return [
            (_LEGLESS_SIZE * single[hinge], int(nearest[hinge]), ("pitch", "eye", "touch"))
            for hinge in np.flatnonzero(~is_image)
        ]
    patterns: list[tuple[Floats, int, tuple[str, ...]]] = [
        (_TRUNK_SIZE * single[hinge], 0, ("bending",)) for hinge in np.flatnonzero((counts > 1) & ~is_image)
    ]
    for foot in _one_side(animal):
        patterns += [
            (angles, foot, heeded or ())
            for angles, heeded in zip_longest(_leg_patterns(animal, foot), _HEEDED)
            if angles.any()
        ]
    return patterns


def _moves(animal: Animal, foot: int) -> Floats:
    """Return (3, H) how a foot's sole would move for a radian of each hinge above it."""
    axes = np.array([hinge.axis for hinge in animal.model.hinges])
    return cross(axes, animal.soles[foot] - animal.model.pivots[animal.owners]).T


def _leg_patterns(animal: Animal, foot: int) -> list[Floats]:
    """Return (H,) angles that move a foot along X, Y and Z, or else zeros, and then any that fold its leg."""
    is_own = animal.carried[:, foot] & (animal.carried.sum(1) == 1)
    line = np.vstack([animal.model.pivots[animal.owners[is_own]], animal.soles[foot]])
    moves = is_own * _moves(animal, foot) / min(norm(np.diff(line, axis=0)).sum(), _LONGEST_LEG)
    solved = moves.T @ np.linalg.inv(moves @ moves.T + 0.003 * np.eye(3))
    patterns = [
        (reached > 0.15) * size * angles / max(1, size * np.abs(angles).max() / _MOST_ANGLE)
        for size, angles, reached in zip(_FOOT_SIZES, solved.T, np.diag(moves @ solved), strict=True)
    ]
    idle = np.diag(is_own) - solved @ moves
    while norm(fold := idle[norm(idle).argmax()]) > 0.3:
        patterns.append(_FOLD_SIZE * fold / np.abs(fold).max())
        idle = idle - np.outer(idle @ fold, fold) / (fold @ fold)
    return patterns
