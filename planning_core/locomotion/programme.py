"""Join Pieces of which some are leaps. Only what lies between those is corrected and timed."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ..body.shell import Part
from ..body.tracks import Tracks
from ..geometry.rotations import norm
from ..motion.departure import FADE, from_start
from ..motion.easing import RATE
from ..motion.footprints import Stand
from ..motion.hull import Hull
from ..motion.motion import Motion, Phase
from ..motion.verification import faults
from ..progress import Progress, Steps
from .passages import Piece, StuckError
from .performance import Performance
from .site import Site

_SETTLING = 0.7  # seconds from another pose to standing at ease
_AT_EASE, _FEET_AT_EASE = 0.03, 0.002  # how far a joint may be from that, and a leap still begin at once
_EASING = 0.4  # of a leap's first phase, in which such a difference fades


def leap_piece(site: Site, leap: Motion, start: Stand, end: Stand) -> Piece:
    ends = np.vstack([site.carriage.standing(each).values for each in (start, end)])
    return Piece("jump", Tracks(ends, len(site.puppet.limbs)), start, end, leap=leap)


@dataclass
class Programme:
    """It serves as a Performance does. A leap keeps its frames, or it would no longer obey gravity."""

    site: Site
    pieces: list[Piece]
    tempo: float

    def __post_init__(self) -> None:
        pieces, first = list(self.pieces), self.pieces[0]
        if first.leap and not self._starts_at_ease(first.leap):
            pieces.insert(
                0, Piece("stand", first.tracks.repeated(round(_SETTLING * RATE)), first.start, first.start)
            )
        self._acts = [list(act) for _, act in groupby(pieces, lambda each: each.leap)]
        # How long each act takes does not depend on the small differences between where it starts and this.
        self._seconds, site = [], self.site
        for act in self._acts:
            if leap := act[0].leap:
                self._seconds.append((len(leap) - 1) / leap.fps)
                site = self.site.resumed(leap.poses[-1])
            else:
                self._seconds.append(Performance(site, act, self.tempo, False).seconds)

    def _starts_at_ease(self, leap: Motion) -> bool:
        puppet = self.site.puppet
        offsets = norm(leap.poses.positions[0] - puppet.start.positions) / puppet.scale
        feet = [joint for leg in puppet.legs for joint in (leg.end, leg.toe) if joint >= 0]
        return bool(offsets[list(puppet.body.parts)].max() < _AT_EASE and offsets[feet].max() < _FEET_AT_EASE)

    @property
    def seconds(self) -> float:
        return sum(self._seconds)

    def motion(
        self, hull: Hull, touching: set[int], fps: float, frames: int | None, progress: Progress
    ) -> Steps[Motion]:
        """Return the motion, over so many frames after its first, or else in its own time.

        Raises:
            StuckError: Some fault could not be corrected.
        """
        site, motions = self.site, list[Motion]()
        for act, share in zip(self._acts, self._shares(fps, frames), strict=True):
            if act[0].leap:
                motions.append((yield from _eased_in(site, act[0], touching, progress)))
            else:
                performance = Performance(site, act, self.tempo, False)
                motions.append((yield from performance.motion(hull, touching, fps, share, progress)))
            site, touching = self.site.resumed(motions[-1].poses[-1]), set()
        whole = motions[0]
        for motion in motions[1:]:
            whole = whole.then(motion)
        if jumps := [each.leap.figures for each in self.pieces if each.leap and each.link]:
            return replace(whole, figures={"jumps": jumps})
        return whole

    def _shares(self, fps: float, frames: int | None) -> list[int | None]:
        """Share some frames among the acts, of which the leaps cannot give or take any."""
        if frames is None:
            return [None] * len(self._acts)
        natural, is_leap = fps * np.array(self._seconds), np.array([bool(act[0].leap) for act in self._acts])
        ends = np.cumsum(natural * ~is_leap)
        ends *= (frames - round(natural[is_leap].sum())) / max(ends[-1], 1)
        return [max(int(each), 2) for each in np.diff(np.rint(ends), prepend=0)]


def _eased_in(site: Site, piece: Piece, touching: set[int], progress: Progress) -> Steps[Motion]:
    """Begin a leap in the site's very pose. On a route it is one phase, like any other way of moving."""
    leap, puppet = piece.leap, site.puppet
    assert leap
    count = max(round(_EASING * leap.phases[0].last), 2)
    poses = from_start(puppet, leap.poses, count / FADE)
    yield progress
    feet = {Part("foot", side) for side in range(2)}
    for fault in faults(puppet.body, site.scenery.world, poses[1 : count + 1], {}, feet):
        if fault.joint not in touching:
            cause = f'the {puppet.body.parts[fault.joint]} hits "{fault.obstacle}"'
            error = StuckError(piece.start.place, cause, "verify", fault.obstacle)
            error.link = piece.link
            raise error
    phases = (Phase(piece.mode, 0, len(leap) - 1),) if piece.link else leap.phases
    return replace(leap, poses=poses, phases=phases)
