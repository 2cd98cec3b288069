"""Join Pieces into one Motion: corrected, timed, and checked with the skin."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Ints, Mask
from ..body import tracks as tr
from ..body.shell import Part
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..motion import pacing
from ..motion.burden import bearing_sides, keep_bearing
from ..motion.correction import Correction
from ..motion.departure import from_start, lead_in
from ..motion.easing import RATE, blurred
from ..motion.hull import Hull
from ..motion.motion import Contact, Motion, Phase, runs
from ..motion.verification import Intrusion, all_faults
from ..progress import Progress, Steps
from .passages import Piece, StuckError
from .site import Site

# Seconds by which a walk's last settling, and its first weight shift, overlap the motion beside it.
_INTO_A_STAND, _OUT_OF_A_STAND = 0.38, 0.25
_STILL_AT_FIRST = 0.25
_HANDS = ("hand", "finger")
_BEARING = {
    "stand": (),
    "walk": (),
    "climb": _HANDS,
    "swing": _HANDS,
    "crawl": (*_HANDS, "forearm", "shin", "thigh"),
}
_ROUNDS, _SLIP = 5, 0.0012
_POSES_AT_ONCE = 99


@dataclass
class Performance:
    """The Pieces as one set of Tracks.

    Attributes:
        owners: (N,) the piece that each sample belongs to.
        slowness: (N,) how many times its natural time each sample takes.
    """

    site: Site
    pieces: list[Piece]
    tempo: float  # of all but walking, whose speed is in its steps
    may_bear: bool = True  # whether arms that start raised with something in their hands may stay so

    def __post_init__(self) -> None:
        parts, owners = [self.pieces[0].tracks.values.copy()], [np.zeros(len(self.pieces[0].tracks), int)]
        for number, piece in enumerate(self.pieces[1:], 1):
            overlap = round(RATE * (_OUT_OF_A_STAND if piece.mode == "walk" else _INTO_A_STAND))
            overlap = overlap if "walk" in (piece.mode, self.pieces[number - 1].mode) else 1
            _overlay(Tracks(parts[-1][-overlap:], piece.tracks.limb_count), piece.tracks[:overlap])
            owners[-1][-overlap:] = number if piece.mode != "walk" else number - 1
            parts.append(piece.tracks.values[overlap:].copy())
            owners.append(np.full(len(parts[-1]), number))
        joined = Tracks(np.vstack(parts), len(self.site.puppet.limbs))
        self.tracks = lead_in(self.site.puppet, joined, _STILL_AT_FIRST)
        # Any other way of moving needs the hands.
        self._bearing = (
            bearing_sides(self.site.puppet)
            if self.may_bear and all(each.mode == "walk" for each in self.pieces)
            else []
        )
        keep_bearing(self.site.puppet, self.tracks, self._bearing)
        self._settled = len(self.tracks) - len(joined) + round(RATE * (_STILL_AT_FIRST + 0.1))
        self.owners = np.pad(np.concatenate(owners), (len(self.tracks) - len(joined), 0))
        tempos = np.array([self.tempo if piece.mode in ("climb", "crawl") else 1.0 for piece in self.pieces])
        self.slowness = blurred(1 / tempos[self.owners], 0.1)

    @property
    def seconds(self) -> float:
        return pacing.duration(self.slowness)

    def motion(
        self, hull: Hull, touching: set[int], fps: float, frames: int | None, progress: Progress
    ) -> Steps[Motion]:
        """Return the motion, over so many frames after its first, or else in its own time.

        The `touching` joints start in something, and have the lead-in to get out of it.

        Raises:
            StuckError: Some fault could not be corrected.
        """
        yield progress
        puppet = self.site.puppet
        correction, suspect = Correction(hull, self.tracks), np.ones(len(self.tracks), bool)
        correction.excuse(touching, self._settled - RATE // 6)
        yield from correction.run(progress)
        self.slowness = pacing.in_whole_frames(self.slowness, fps, frames)
        checked = self.slowness
        for remaining in reversed(range(_ROUNDS)):
            self._check_contacts(correction.tracks)
            sampled, poses = yield from self._calm(correction.tracks, fps, frames, progress)
            # With a set number of frames, slowing one place hurries all the others.
            retimed = self.slowness != checked
            suspect |= retimed.any() if frames else retimed
            found = yield from self._faults(sampled, poses, touching, suspect, fps, progress)
            checked = self.slowness
            if not found:
                return self._finished(sampled, poses, fps)
            if not remaining:
                break
            wrong = np.zeros(len(suspect), bool)
            for fault in found:
                correction.insist(fault.joint, fault.moments, fault.depth / puppet.scale)
                wrong[fault.moments] = True
            # A deep fault hides any lesser ones among the poses that were checked with it.
            suspect = maximum_filter1d(wrong, round(_POSES_AT_ONCE * 1.5 * RATE / min(fps, 24)))
            suspect |= yield from correction.run(progress, wrong)
            # A planted hand or foot cannot be corrected. It strays between frames if they are too far apart.
            if planted := [
                row for fault in found for row in fault.moments if correction.is_planted(fault.joint, row)
            ]:
                self.slowness = pacing.calmed(
                    self.slowness, np.array(planted), np.full(len(planted), 1.4), fps
                )
        cause = f'the {puppet.body.parts[found[0].joint]} hits "{found[0].obstacle}"'
        raise self._stuck(int(found[0].moments[0]), cause, "verify", found[0].obstacle)

    def _faults(
        self,
        sampled: pacing.Sampled,
        frames: Pose,
        touching: set[int],
        suspect: Mask,
        fps: float,
        progress: Progress,
    ) -> Steps[list[Intrusion]]:
        """Check the suspect parts of a motion as it will play. The faults' moments are rows of the Tracks."""
        body, per_frame, found = (
            self.site.puppet.body,
            pacing.checks_per_frame(fps),
            [],
        )
        yield Progress("Verifying", progress.fraction)
        poses = pacing.as_played(body.skeleton, frames, per_frame)
        moments = np.arange(len(poses.positions))
        rows = np.rint(
            np.interp(moments / per_frame, np.arange(len(sampled.sources)), sampled.sources)
        ).astype(int)
        early = rows < self._settled
        checked = moments[suspect[rows] & ~early]
        batches = [moments[early], *np.split(checked, range(_POSES_AT_ONCE, len(checked), _POSES_AT_ONCE))]
        for some in filter(len, batches):
            yield (verifying := Progress("Verifying", progress.fraction))
            world, pressed = self.site.scenery.world, self._pressed(rows[some])
            for fault in (yield from all_faults(body, world, poses[some], {}, pressed, verifying)):
                if not (
                    early[some[0]] and (fault.joint in touching or body.parts[fault.joint].kind == "foot")
                ):
                    found.append(fault._replace(moments=rows[some[fault.moments]]))
        return found

    def _pressed(self, rows: Ints) -> set[Part]:
        """Return the parts that bear weight in some of these samples."""
        kinds = {kind for owner in np.unique(self.owners[rows]) for kind in _BEARING[self.pieces[owner].mode]}
        return {Part(kind, side) for kind in ("foot", *kinds) for side in range(2)}

    def _stuck(self, row: int, cause: str, stage: str = "contacts", blocker: str | None = None) -> StuckError:
        feet = np.mean(
            [self.tracks.limb(leg)[row, tr.PLACE] for leg in range(len(self.site.puppet.legs))], axis=0
        )
        error = StuckError(np.append(self.tracks.trunk[row, :2], feet[2]), cause, stage, blocker)
        error.link = self.pieces[self.owners[row]].link
        return error

    def _check_contacts(self, tracks: Tracks) -> None:
        puppet = self.site.puppet
        for limb, short in zip(puppet.limbs, puppet.shortfalls(tracks), strict=True):
            if short.max() > _SLIP:
                raise self._stuck(
                    int(short.argmax()), f"the {puppet.body.parts[limb.end]} cannot keep its hold"
                )

    def _calm(
        self, tracks: Tracks, fps: float, frames: int | None, progress: Progress
    ) -> Steps[tuple[pacing.Sampled, Pose]]:
        for _ in range(8):
            yield progress
            sampled = pacing.sample(tracks, self.slowness, frames or max(round(self.seconds * fps), 2))
            gripping = dict.fromkeys(self._bearing, np.ones(len(sampled.tracks)))
            poses = from_start(self.site.puppet, self.site.puppet.poses(sampled.tracks), fps, gripping)
            yield progress
            excesses = pacing.snaps(self.site.puppet.body, poses, fps) / pacing.MOST_SNAP
            if excesses.max() <= 1:
                return sampled, poses
            self.slowness = pacing.calmed(self.slowness, sampled.sources, excesses, fps)
        raise self._stuck(round(sampled.sources[excesses.argmax()]), "a joint would snap")

    def _finished(self, sampled: pacing.Sampled, poses: Pose, fps: float) -> Motion:
        puppet, tracks = self.site.puppet, sampled.tracks
        owners, last = self.owners[np.rint(sampled.sources).astype(int)], len(tracks) - 1
        starts = [0, *np.flatnonzero(np.diff(owners)) + 1]
        phases = tuple(
            Phase(self.pieces[owners[first]].mode, int(first), int(end))
            for first, end in zip(starts, [*starts[1:], last], strict=True)
        )
        contacts = [
            Contact(puppet.body.parts[limb.end], first, end)
            for index, limb in enumerate(puppet.limbs)
            for first, end in runs(tracks.limb(index)[:, tr.FREE] < 1e-9)
        ]
        return Motion(fps, poses, phases, tuple(contacts), {}, last)


def _overlay(ending: Tracks, beginning: Tracks) -> None:
    """Add how one motion leaves a stand to how another comes to it, in place."""
    before = ending.copy()
    ending.values[:] += beginning.values - beginning.values[0]
    for limb in range(2, ending.limb_count):  # a hand is aimed by whichever motion holds it
        source: Floats = (beginning if beginning.limb(limb)[:, tr.HELD].any() else before).limb(limb)
        ending.limb(limb)[:, : tr.SWIVEL] = source[:, : tr.SWIVEL]
