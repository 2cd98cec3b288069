"""Mend the collisions of a Clip, each in a window of time and with as few limbs as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Mask
from ..body.shell import Part
from ..progress import Progress, Steps
from .clip import Clip
from .figure import HIPS, TRUNK
from .scan import Collision, Scanner
from .window import LEAD, Attempt, Window

# The trunk goes first, since it carries the arms.
_ORDER = [HIPS, TRUNK, *(Part(kind, side) for kind in ("leg", "arm") for side in range(2))]
_LEAST_LEAD, _CALM_LEAD, _STANCE = 0.1, 0.3, 0.15  # seconds
BUILD = "It lasts throughout, so it is taken for the character's build or pose. Change that by hand."


class Mended(NamedTuple):
    clip: Clip
    collisions: list[Collision]  # all that were found; those that are left have a reason
    windows: list[tuple[Part, int, int]]  # a limb, and the first and last row in which it is changed


@dataclass
class Mender:
    scanner: Scanner
    rng: np.random.Generator
    open_ends: tuple[
        bool, bool
    ]  # whether the first and the last row may change, as where nothing plays beyond
    held: Mask | None = None  # (T, 2) hands that have to stay where they are

    def mend(self, clip: Clip, found: Sequence[Collision]) -> Steps[Mended]:
        """Take collisions that the Scanner finds in the Clip."""
        left, windows, refused = list(found), [], list[Collision]()
        for limb in _ORDER:
            waiting = _grouped([each for each in left if each.limb == limb], 2 * clip.rows(LEAD))
            while waiting:
                group = [each for each in waiting.pop(0) if each in left]
                reasons = [self._hopeless(clip, each, refused) for each in group]
                refused += [
                    replace(each, reason=reason)
                    for each, reason in zip(group, reasons, strict=True)
                    if reason
                ]
                if not (group := [each for each, reason in zip(group, reasons, strict=True) if not reason]):
                    continue
                progress = Progress("Mending", 0.9 - 0.6 * (len(left) - len(refused)) / len(found))
                outcome = yield from self._mend_group(clip, group, left, progress)
                if not isinstance(outcome, str):
                    clip, left, window = outcome
                    windows.append((limb, window.first, window.last))
                elif len(group) > 1:
                    waiting[:0] = [[each] for each in group]
                else:
                    refused.append(replace(group[0], reason=outcome))
        reasons_of = {(each.limb, each.obstacle, each.first): each.reason for each in refused}
        told = [
            replace(each, reason=reasons_of[each.limb, each.obstacle, each.first]) if each in left else each
            for each in found
        ]
        return Mended(clip, told, windows)

    def _hopeless(self, clip: Clip, collision: Collision, refused: Sequence[Collision]) -> str:
        """Say why a collision is not even tried, if so."""
        limb, figure = collision.limb, self.scanner.figure
        if limb == HIPS:
            return "Only limbs are mended, and this takes the hips. Move the character or the obstacle."
        if (
            collision.is_own
            and max(_gaps(clip, [collision])) < _LEAST_LEAD
            and not collision.part.startswith('"')
        ):
            return BUILD
        for other in (each for each in refused if each.limb in (HIPS, TRUNK) and not each.is_own):
            if (
                other.obstacle == collision.obstacle
                and other.overlaps(collision)
                and other.depth > 0.05 * clip.body.scale
            ):
                return "The whole body goes through it. Move the character or the obstacle."
        if any(
            gap < _LEAST_LEAD and not is_open
            for gap, is_open in zip(_gaps(clip, [collision]), self.open_ends, strict=True)
        ):
            return "It is at the edge of the range, which leaves no time to ease in or out. Widen the range."
        if not collision.is_own and "foot" in figure.kinds[list(collision.segments)]:
            planted = self.scanner.planted[collision.first : collision.last + 1, limb.side]
            if planted.all() or planted.sum() > _STANCE * clip.hertz:
                return "The foot is planted there, and stays so. Move the obstacle or the step."
        if limb == TRUNK and not (clip.body.anatomy.spine or clip.body.anatomy.neck):
            return "The rig has no spine or neck to bend."
        return ""

    def _attempts(self, clip: Clip, group: Sequence[Collision]) -> Iterator[Attempt]:
        """Yield ever more freedom. The Clip's ends stay if they can, since they may be a cycle's seam."""
        limb, (before, after) = group[0].limb, _gaps(clip, group)
        slowness = 1.3 if limb == TRUNK else 1.0
        yield Attempt(
            [limb],
            slowness,
            (self.open_ends[0] and before < _CALM_LEAD, self.open_ends[1] and after < _CALM_LEAD),
        )
        yield Attempt([limb], 1.6 * slowness, self.open_ends)
        if limb.kind == "arm" and clip.body.anatomy.spine:
            yield Attempt([Part("torso"), limb], 1.4, self.open_ends)
        if limb == TRUNK:
            yield Attempt([limb, Part("arm", 0), Part("arm", 1)], 1.6, self.open_ends)

    def _mend_group(
        self, clip: Clip, group: list[Collision], known: list[Collision], progress: Progress
    ) -> Steps[tuple[Clip, list[Collision], Window] | str]:
        """Return the changed Clip, the collisions that it still has and the window, or else the reason."""
        held, reasons = np.zeros((len(clip), 2), bool) if self.held is None else self.held, []
        for attempt in self._attempts(clip, group):
            window = Window(self.scanner, clip, group, known, attempt, held)
            outcome = yield from window.solve(self.rng, progress)
            if isinstance(outcome, str):
                reasons.append(outcome)
                continue
            changed, now = outcome
            # Other limbs that were carried along may have been carried clear.
            gone = [
                each
                for each in known
                if window.first <= each.first <= each.last <= window.last
                and window.moved[list(each.segments)].all()
                and not any(each.is_like(other, clip.rate) for other in now)
            ]
            return changed, [each for each in known if each not in (*group, *gone)], window
        return reasons[-1]


def _gaps(clip: Clip, collisions: Sequence[Collision]) -> tuple[float, float]:
    """Return the seconds of the Clip before and after some collisions."""
    first, last = min(each.first for each in collisions), max(each.last for each in collisions)
    return first / clip.hertz, (len(clip) - 1 - last) / clip.hertz


def _grouped(collisions: list[Collision], gap: int) -> list[list[Collision]]:
    """Collisions whose windows would overlap are mended together."""
    groups: list[list[Collision]] = []
    for each in collisions:
        if not groups or each.first > max(other.last for other in groups[-1]) + gap:
            groups.append([])
        groups[-1].append(each)
    return groups
