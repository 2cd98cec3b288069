"""Correct the posture over time: out of obstacles, and within each limb's reach. Contacts cannot move.

The correction is a smooth spline added to the trunk's channels and to those of free limbs. It is found by
damped Gauss-Newton steps on the shortfalls, plus a discomfort that grows with the correction itself.
"""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded
from scipy.ndimage import label, maximum_filter1d

from ..arrays import Floats, Ints, Mask
from ..body import tracks as tr
from ..body.body import LEG_PARTS
from ..body.tracks import Tracks
from ..geometry.rotations import apply, inner, inverse
from ..progress import Progress, Steps
from .easing import RATE, ease
from .hull import Hull, Links, Misses, MoreMisses

_KNOT_SAMPLES, _CONTEXT_SECONDS, _STIFF_SECONDS = 7, 0.6, 0.11
_PART, _OVERLAP = 4 * RATE, RATE
_NEGLIGIBLE = 0.45  # a weighted shortfall
_MOST_ROUNDS, _LONGEST_STEP, _NUDGE = 14, 1.5, 1e-5
# For each channel, the change that is as uncomfortable as a weighted shortfall of 1.
_TRUNK = {0: 0.05, 1: 0.04, 2: 0.05, tr.YAW: 0.15, tr.ROLL: 0.08, tr.PITCH: 0.15}
_SPINE = {tr.LEAN: 0.12, tr.BEND: 0.2, tr.TWIST: 0.3, tr.NOD: 0.35}
_TAIL = {tr.DROOP: 0.5, tr.WAG: 0.5}
_LIMB = {tr.SWIVEL: 0.45, tr.NUDGE.start: 0.1, tr.NUDGE.start + 1: 0.1, tr.NUDGE.start + 2: 0.1}
_SAMPLES_AT_ONCE, _SHARING = 600, 4


class Correction:
    """Holds Tracks at RATE, and how much room each capsule wants in each sample."""

    def __init__(
        self,
        hull: Hull,
        tracks: Tracks,
        more: MoreMisses | None = None,
        is_seated: bool = False,
        stride: int = 1,
    ) -> None:
        """If it `is_seated`, hips and legs are left alone. A `stride` of 2 checks every other sample."""
        self._stride = stride
        self.hull, self.tracks, self._planned, self._more = hull, tracks.copy(), tracks, more
        self._room = hull.wanted_room(tracks)
        self._weights = np.ones_like(self._room)
        trunk = _TRUNK | _SPINE | ({} if hull.puppet.arms else _TAIL)
        limbs = range(tracks.limb_count)
        self._trunk_count = len(trunk)
        self._columns = np.array([*trunk, *(tr.limb_column(limb, each) for limb in limbs for each in _LIMB)])
        self._ease = np.array([*trunk.values(), *(each for _ in limbs for each in _LIMB.values())])
        self._gains = np.ones((len(tracks), len(self._columns)))
        for limb in limbs:
            first = len(trunk) + limb * len(_LIMB) + 1
            self._gains[:, first : first + 3] = tracks.limb(limb)[:, tr.FREE, None]
        self._gains *= ease(np.arange(len(tracks)), 0, 0.3 * RATE)[:, None]
        if is_seated:
            self._gains[:, : len(_TRUNK)] = self._gains[:, len(trunk) : len(trunk) + 2 * len(_LIMB)] = 0
            self._room[:, np.isin(hull.kinds, ("pelvis", *LEG_PARTS))] = 0
        self._offsets = np.zeros_like(self._gains)

    def excuse(self, joints: Collection[int], samples: int) -> None:
        """Ask no room for some joints in the first samples."""
        self._room[:samples, np.isin(self.hull.joints, list(joints))] = 0

    def keep_path(self) -> None:
        """Let the hips rise and sink, but not leave their path over the ground."""
        self._gains[:, :2] = 0

    def insist(self, joint: int, samples: Ints, depth: float) -> None:
        """Ask for more room where a joint's skin got into something, although its capsules were clear."""
        near = np.zeros(len(self.tracks))
        near[samples] = 1
        rows = np.flatnonzero(maximum_filter1d(near, 7))
        place = np.ix_(rows, np.flatnonzero((self.hull.joints == joint) & (self.hull.radii > 0)))
        self._room[place] += min(depth, 0.008) + 0.002
        self._weights[place] = np.minimum(2 * self._weights[place], 8)

    def is_planted(self, joint: int, sample: int) -> bool:
        """Tell whether a joint belongs to a hand or foot that is in contact, or nearly, in a sample."""
        capsule = int(np.argmax(self.hull.joints == joint))
        is_end = self.hull.kinds[capsule] in ("foot", "hand", "finger")
        return bool(is_end and self.tracks.limb(self.hull.limbs[capsule])[sample, tr.FREE] < 0.3)

    def run(self, progress: Progress, only: Mask | None = None) -> Steps[Mask]:
        """Correct wherever it is needed, or near the samples in `only`. Returns which samples changed."""
        wrong = np.zeros(len(self.tracks), bool) if only is None else only
        for first in range(0, len(wrong) if only is None else 0, _SAMPLES_AT_ONCE):
            rows = slice(first, first + _SAMPLES_AT_ONCE)
            misses = self._misses(self.tracks[rows], self.hull.shapes(self.tracks[rows]), rows)[1]
            wrong[first + misses.samples[np.abs(misses.values) > _NEGLIGIBLE * np.sqrt(self._stride)]] = True
            yield progress
        windows, count = label(maximum_filter1d(wrong, 2 * round(_CONTEXT_SECONDS * RATE) + 1))
        for number in range(1, count + 1):
            first, last = np.flatnonzero(windows == number)[[0, -1]]
            # In overlapping parts, so that a hard place does not make all the rest take its many rounds.
            count = max(round((last - first) / _PART), 1)
            for begin, end in pairwise(np.linspace(first, last + 1, count + 1).astype(int).tolist()):
                yield from self._correct(slice(begin, min(end + _OVERLAP, last + 1)), progress)
        changed: Mask = windows > 0
        return changed

    def _misses(self, tracks: Tracks, shapes: Floats, rows: slice) -> tuple[Links, Misses]:
        """The links are those of the samples that are looked at."""
        some = slice(None, None, self._stride)
        tracks, samples = tracks[some], np.arange(len(self._room))[rows][some]
        links, room, weights = self.hull.links_in(tracks), self._room[samples], self._weights[samples]
        misses = self.hull.misses(tracks, links, shapes[some], room, weights, self._more, samples)
        gain = np.sqrt(self._stride)
        return links, misses._replace(
            samples=self._stride * misses.samples, values=gain * misses.values, pulls=gain * misses.pulls
        )

    def _with(self, offsets: Floats, rows: slice) -> Tracks:
        tracks = self._planned[rows].copy()
        tracks.values[:, self._columns] += self._gains[rows] * offsets
        return tracks

    def _correct(self, rows: slice, progress: Progress) -> Steps[None]:
        count = rows.stop - rows.start
        spans = max(count // _KNOT_SAMPLES, 6)
        knots = np.arange(-3, spans + 4) * (count - 1 + 1e-6) / spans
        # The window's ends stay as they are, except the end of the whole motion.
        kept = slice(3, None if rows.stop == len(self.tracks) else -3)
        basis = BSpline.design_matrix(np.arange(count), knots, 3).tocsc()[:, kept]
        second = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (count - 2, count)) * (_STIFF_SECONDS * RATE) ** 2
        metric = sparse.identity(count) + second.T @ second
        # Bending is measured on the samples, which couples each knot to three more on either side.
        comfort = [(basis.T @ metric @ basis).diagonal(band) for band in range(4)]
        shapes = self.hull.shapes(self.tracks[rows])

        def attempt(offsets: Floats) -> tuple[float, Tracks, Links, Misses]:
            tracks, scaled = self._with(offsets, rows), offsets / self._ease
            links, misses = self._misses(tracks, shapes, rows)
            return (
                float(misses.values @ misses.values + (scaled * (metric @ scaled)).sum()),
                tracks,
                links,
                misses,
            )

        offsets = self._offsets[rows]
        cost, tracks, links, misses = attempt(offsets)
        for _ in range(_MOST_ROUNDS):
            yield progress
            slopes = self._slopes(tracks, links, misses) * self._gains[rows][misses.samples] * self._ease
            push = -(metric @ offsets) / self._ease
            np.add.at(push, misses.samples, slopes * misses.values[:, None])
            step = basis @ _solve(basis, comfort, misses.samples, slopes, basis.T @ push)
            step *= self._ease / max(np.abs(step).max() / _LONGEST_STEP, 1)
            for share in (1.0, 0.4, 0.12, 0.03):
                if (trial := attempt(offsets + share * step))[0] < cost:
                    break
            else:
                break
            gain, offsets = 1 - trial[0] / cost, offsets + share * step
            cost, tracks, links, misses = trial
            if gain < 0.025 * share or np.abs(misses.values).max(initial=0) < _NEGLIGIBLE * np.sqrt(
                self._stride
            ):
                break
        self._offsets[rows], self.tracks.values[rows] = offsets, tracks.values

    def _slopes(self, tracks: Tracks, links: Links, misses: Misses) -> Floats:
        """Return (R, channels) rates at which the shortfalls shrink, by finite differences."""
        slopes = np.zeros((len(misses.samples), len(self._columns)))
        if not len(slopes):
            return slopes
        # Neighbouring samples share their slopes. No limb moves another, so one trial serves them all.
        nearest = np.minimum(
            (misses.samples + 1) // _SHARING * _SHARING, (len(tracks) - 1) // self._stride * self._stride
        )
        samples, rows = np.unique(nearest, return_inverse=True)
        count = self._trunk_count + len(_LIMB)
        trials = np.tile(tracks.values[samples], (count, 1, 1))
        for channel in range(count):
            columns = self._columns[
                channel :: len(_LIMB) if channel >= self._trunk_count else len(self._columns)
            ]
            trials[channel][:, columns] += _NUDGE
        moved = self.hull.links_in(Tracks(trials.reshape(-1, trials.shape[2]), tracks.limb_count))
        turns, shifts = (
            (after.reshape(count, len(samples), *after.shape[1:]) - before[samples // self._stride]) / _NUDGE
            for after, before in zip(moved, links, strict=True)
        )
        at, every = (misses.samples[:, None] // self._stride, misses.links), np.arange(len(slopes))
        local = apply(inverse(links.rotations[at]), misses.points - links.positions[at])
        for end in range(2):
            own = misses.links[:, end]
            rates = inner(
                shifts[:, rows, own] + apply(turns[:, rows, own], local[:, end]), misses.pulls[:, end]
            )
            slopes[:, : self._trunk_count] += rates[: self._trunk_count].T
            for channel in range(self._trunk_count, count):
                slopes[every, channel + len(_LIMB) * self.hull.link_limbs[own].clip(0)] += rates[channel]
        return slopes


def _solve(
    basis: sparse.csc_matrix, comfort: list[Floats], samples: Ints, slopes: Floats, push: Floats
) -> Floats:
    """Solve the normal equations for (knots, channels) coefficients. They are banded in blocks.

    `basis` is (N, knots), and `comfort` holds the four diagonals of the discomfort's matrix.
    """
    knots, width = push.shape
    by_sample = sparse.csr_matrix(
        (np.ones(len(samples)), (samples, np.arange(len(samples)))), (basis.shape[0], len(samples))
    )
    curvatures = by_sample @ (slopes[:, :, None] * slopes[:, None]).reshape(len(slopes), width * width)
    bands = np.zeros((4 * width, knots, width))
    row, column = np.divmod(np.arange(width * width), width)
    for band in range(min(4, knots)):
        blocks = basis[:, band:].multiply(basis[:, : knots - band]).T @ curvatures
        blocks[:, row == column] += comfort[band][:, None]
        kept = band * width + row >= column
        bands[(band * width + row - column)[kept], : knots - band, column[kept]] = blocks[:, kept].T
    return solveh_banded(bands.reshape(4 * width, -1), push.ravel(), lower=True).reshape(knots, width)
