"""Find the chains of a skeleton that could be limbs, and rate each as an arm and as a leg.

Ratings are log-likelihoods from proportions and branching. Names only add a bonus, so meaningless
names do no harm, and extra joints (clavicles, twist bones, hip offsets) are skipped over.
"""

import math
import re
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.rotations import angle_between, norm
from .skeleton import Skeleton
from .skin import Skin

_LONGEST_CHAIN = 12
_NAME_BONUS = 2.0
_LEAF_TO_PARENT = 0.8  # about right for a forearm, a hand, a toe and a fingertip


class Proportions(NamedTuple):
    """Expected ratios for one kind of limb, each as (typical value, spread), and its joints' usual names."""

    lower_to_upper: tuple[float, float]  # spreads of these two are logarithmic
    end_to_lower: tuple[float, float]
    lead_to_upper: tuple[float, float]  # the lead is what precedes the limb, such as a clavicle
    names: tuple[str, str, str]


ARM = Proportions(
    (0.92, 0.22),
    (0.7, 0.5),
    (0.35, 0.5),
    (r"up.*arm|shldr|(left|right).?arm$", "fore|lo.*arm|elbow", "hand$|hand[._ ]|wrist"),
)
LEG = Proportions(
    (1.0, 0.28), (0.55, 0.7), (0.0, 0.4), ("thigh|up.*leg", "shin|calf|knee|lo.*leg", "foot|ankle")
)


@dataclass(frozen=True, eq=False)
class Limb:
    """Two segments and an end. Where a rig has no hand or foot bone, `end` is `lower`."""

    lead: tuple[int, ...]  # joints between the trunk and the limb
    upper: int
    lower: int
    end: int
    end_position: Floats  # of the wrist or ankle, at rest
    tip: Floats  # the far end of the hand or foot, at rest
    lengths: tuple[float, float]

    @property
    def first(self) -> int:
        """The joint by which it hangs on the trunk."""
        return self.lead[0] if self.lead else self.upper


class Pair(NamedTuple):
    """Two matching limbs that branch from one joint (-1 if each is a root)."""

    score: float
    branch: int
    limbs: tuple[Limb, Limb]


class Outline:
    """The part of a skeleton that carries the body, with how far each joint's subtree extends."""

    def __init__(self, skeleton: Skeleton, skin: Skin | None) -> None:
        self.skeleton = skeleton
        self.tips = skeleton.tails.copy()
        self.solid: Mask = skeleton.deforms if skeleton.deforms.any() else np.ones(len(skeleton), bool)
        self.spans = np.zeros((len(skeleton), 3))  # of each joint's own skin
        if skin is not None:
            self.solid = np.asarray(skin.weights[~skin.gear].max(axis=0).todense()).ravel() > 0.2
            self.tips = skeleton.positions.copy()
            for joint in np.unique(skin.owners[~skin.gear]):
                flesh = skin.flesh(joint)
                self.tips[joint] = flesh[norm(flesh - skeleton.positions[joint]).argmax()]
                self.spans[joint] = np.ptp(flesh, axis=0)
        self.used = self.solid.copy()
        self.extent = np.where(self.solid, norm(self.tips - skeleton.positions), 0.0)
        self.next = np.full(len(skeleton), -1)  # the child on the longest way down
        for joint in reversed(range(len(skeleton))):
            if below := self.children(joint):
                ways = norm(skeleton.positions[below] - skeleton.positions[joint]) + self.extent[below]
                self.used[joint], self.next[joint], self.extent[joint] = (
                    True,
                    below[ways.argmax()],
                    ways.max(),
                )

    def children(self, joint: int) -> list[int]:
        below = self.skeleton.children[joint] if joint >= 0 else np.flatnonzero(self.skeleton.parents < 0)
        return [int(child) for child in below if self.used[child]]

    def chain(self, joint: int) -> list[int]:
        """Follow the longest way down from a joint."""
        chain = [joint]
        while self.next[chain[-1]] >= 0:
            chain.append(int(self.next[chain[-1]]))
        return chain

    def limb_pairs(self, kind: Proportions) -> list[Pair]:
        """Return all pairs of sibling chains that could be a left and a right limb, best first."""
        pairs = []
        shortest = 0.12 * self.extent.max()
        for branch in range(-1, len(self.skeleton)):
            starts = [child for child in self.children(branch) if self.extent[child] > shortest]
            if len(starts) < 2:
                continue
            rated = [found for start in starts if (found := self._best_limb(self.chain(start), kind))]
            for (score, limb), (other_score, other) in combinations(rated, 2):
                mismatch = float(np.abs(np.log(np.divide(limb.lengths, other.lengths))).sum())
                if mismatch < 0.4 and norm(limb.end_position - other.end_position) > 0.02 * sum(limb.lengths):
                    pairs.append(Pair(0.5 * (score + other_score) - 20 * mismatch, branch, (limb, other)))
        return sorted(pairs, key=lambda pair: -pair.score)

    def _best_limb(self, chain: list[int], kind: Proportions) -> tuple[float, Limb] | None:
        if len(chain) < 2:
            return None
        tip = self.tips[chain[-1]]
        chain = chain[:_LONGEST_CHAIN]
        points = np.vstack([self.skeleton.positions[chain], tip])
        steps = np.diff(points, axis=0)
        travelled = np.concatenate([[0], np.cumsum(norm(steps))])
        i, j, k = np.array(list(combinations(range(len(points)), 3))).T
        tiny = 1e-4 * travelled[-1]
        upper, lower = norm(points[j] - points[i]) + tiny, norm(points[k] - points[j]) + tiny
        endless = k == len(chain)

        # A joint inside a segment must lie on its line, as a twist bone does.
        detour = (travelled[k] - travelled[i]) / (upper + lower) - 1
        score = 3 * np.log(upper + lower) - 150 * detour - 0.4 * (k - i - 2)
        score -= _surprise(
            np.log(lower / upper / np.where(endless, 1.3, kind.lower_to_upper[0])) / kind.lower_to_upper[1]
        )
        end_ratio = (travelled[-1] - travelled[k] + tiny) / lower
        score -= np.where(
            endless, 6.0, _surprise(np.log(end_ratio / kind.end_to_lower[0]) / kind.end_to_lower[1])
        )
        score -= _surprise((travelled[i] / upper - kind.lead_to_upper[0]) / kind.lead_to_upper[1])
        if kind is ARM:
            score += 3 * np.array([len(self.skeleton.children[joint]) >= 3 for joint in chain] + [False])[k]
        else:
            score += 2 * (angle_between(points[k] - points[j], tip - points[k]) > math.radians(35))
        names = [self.skeleton.names[joint].lower() for joint in chain] + [""]
        for pattern, chosen in zip(kind.names, (i, j, k), strict=True):
            named = [bool(re.search(pattern, name)) and not re.search("twist|roll", name) for name in names]
            score += _NAME_BONUS * np.array(named)[chosen]

        best = int(score.argmax())
        i, j, k = i[best], j[best], k[best]
        end_position = points[k]
        if endless[best]:  # the hand or foot is then the far part of the lower segment's skin
            end_position = points[j] + (tip - points[j]) * min(
                1.0, kind.lower_to_upper[0] * upper[best] / lower[best]
            )
        lengths = float(upper[best]), float(norm(end_position - points[j]) + tiny)
        end = chain[j if endless[best] else k]
        return float(score[best]), Limb(tuple(chain[:i]), chain[i], chain[j], end, end_position, tip, lengths)


def plausible_tails(skeleton: Skeleton) -> Floats:
    """Return tails that can stand in for the ends of a body without skin.

    Importers make tails up. How far the inner bones' tails are from their children shows how far the
    leaves' can be believed: in full, in direction only, or not at all.
    """
    positions, bones = skeleton.positions, skeleton.tails - skeleton.positions
    links = [
        (joint, below[0])
        for joint, below in enumerate(skeleton.children)
        if len(below) == 1 and skeleton.deforms[joint] and norm(positions[below[0]] - positions[joint]) > 0
    ]
    if not links:
        return skeleton.tails
    inner, children = np.array(links).T
    steps = positions[children] - positions[inner]
    aligned = angle_between(bones[inner], steps) < math.radians(10)
    if np.average(aligned, weights=norm(steps)) < 0.7:
        onwards = positions - positions[skeleton.parents]
        return positions + _LEAF_TO_PARENT * onwards * (skeleton.parents >= 0)[:, None]
    excess = float(np.median(norm(bones[inner]) / norm(steps)))
    return skeleton.tails if 0.5 < excess < 2 else positions + bones / excess


def _surprise(deviations: Floats) -> Floats:
    """Square small deviations, but let a cartoon's extreme ones grow only linearly."""
    size = np.abs(deviations)
    return np.where(size < 2, size**2, 4 * size - 4)
