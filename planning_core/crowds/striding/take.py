"""An agent's Tracks as they will be keyed, and the checks of that."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...arrays import Floats, Ints, Mask
from ...body import tracks as tr
from ...body.puppet import Puppet
from ...body.tracks import Tracks
from ...geometry.rotations import norm
from ...geometry.world import Nearest, World
from ...motion import pacing
from ...motion.easing import RATE
from ...motion.verification import Intrusion, all_faults
from ...navigation.polish import as_keyed
from ...progress import Progress, Steps
from .way import MARGIN

_POSES_AT_ONCE = 130
_STANDARD_FPS, _FINE_ENOUGH = 24, 90  # beyond the latter, nothing strays between keys


class Shrunk(World):
    """A World as it is to one who is `size` times as large. Only distances can be asked of it."""

    def __init__(self, world: World, size: float) -> None:
        vars(self).update(vars(world))
        self._size = size

    def nearest(self, starts: Floats, ends: Floats, limits: Floats | float) -> Nearest:
        found = super().nearest(self._size * starts, self._size * ends, self._size * np.asarray(limits))
        return Nearest(found.distances / self._size, found.triangles, found.points / self._size)


@dataclass(eq=False)
class Take:
    """Attributes, once it has been shown some Tracks along a Way:

    rows: (P,) the samples of the Tracks at which there are keys.
    poses: Those P, in the World.
    found: What the last check found. Its moments are samples.
    """

    puppet: Puppet
    world: World
    frames: int
    fps: float
    per_frame: int  # keys

    def show(self, tracks: Tracks) -> None:
        rate, self.tracks = self.fps * self.per_frame, tracks
        self.rows = RATE * (MARGIN + np.arange((self.frames - 1) * self.per_frame + 1) / rate)
        values, moves = np.tile(tracks.values[0], (len(self.rows), 1)), np.ptp(tracks.values, axis=0) > 0
        values[:, moves] = PchipInterpolator(np.arange(len(tracks)), tracks.values[:, moves])(self.rows)
        sampled = Tracks(values, tracks.limb_count)
        is_person = bool(self.puppet.arms)
        self.poses = (
            as_keyed(self.puppet, sampled, rate, False, True) if is_person else self.puppet.poses(sampled)
        )
        self._sampled, self._snaps = sampled, np.zeros(0)

    def frame_of(self, row: float) -> int:
        return round((row / RATE - MARGIN) * self.fps)

    def snaps(self) -> Floats:
        """Return for each pose the largest angular acceleration of a joint. It runs on beyond its ends."""
        if not len(self._snaps):
            rate, self._snaps = self.fps * self.per_frame, np.zeros(len(self.rows))
            step = max(round(rate / _STANDARD_FPS), 1)
            if (last := (len(self.rows) - 1) // step * step) > step:
                self._snaps[step:last] = pacing.snaps(self.puppet.body, self.poses, rate)[step:last]
        return self._snaps

    def slips(self) -> Floats:
        """Return for each pose how far a planted foot is from its print, because its leg is too short."""
        slips, roots = np.zeros(len(self.rows)), self.puppet.roots(self._sampled.trunk)
        for index, leg in enumerate(self.puppet.legs):
            channels = self._sampled.limb(index)
            short = norm(channels[:, tr.PLACE] - roots[index]) - leg.bones.length
            slips = np.maximum(slips, short * (channels[:, tr.FREE] == 0))
        return slips

    def check(self, progress: Progress, only: Mask | None = None) -> Steps[None]:
        """Check the skin on and between keys, in all samples or `only` some."""
        body, halves = (
            self.puppet.body,
            2 if self.fps * self.per_frame < _FINE_ENOUGH and self.frames > 1 else 1,
        )
        poses = pacing.as_played(body.skeleton, self.poses, halves)
        rows = np.linspace(self.rows[0], self.rows[-1], len(poses.positions)).round().astype(int)
        moments, found = np.flatnonzero(np.ones(len(rows)) if only is None else only[rows]), []
        feet = {body.parts[leg.end] for leg in self.puppet.legs}
        for first in range(0, len(moments), _POSES_AT_ONCE):
            yield progress
            some = moments[first : first + _POSES_AT_ONCE]
            for fault in (yield from all_faults(body, self.world, poses[some], {}, feet, progress)):
                found.append(fault._replace(moments=rows[some[fault.moments]]))
        self.found: list[Intrusion] = found

    def stumbles(self) -> Ints:
        """Return the samples in which a foot was found in something."""
        parts = self.puppet.body.parts
        rows = [each.moments for each in self.found if parts[each.joint].kind == "foot"]
        return np.concatenate([np.zeros(0, int), *rows])
