"""A character's performed route: as one Motion, or as stretches in place that ride on a root curve."""

import functools
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.puppet import Puppet
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..geometry.rotations import UP, about, apply, facing
from ..motion.departure import FADE
from ..motion.easing import RATE
from ..motion.motion import Contact, Motion, Phase, runs
from . import footing
from .polish import Span, as_keyed, is_flying

_SAMPLES_IN_FLIGHT = 4  # how much finer a Stretch that flies is sampled
_LONGEST_STRETCH = 3.5  # seconds, or else one curve would not follow the root


class Stretch(NamedTuple):
    """In the World's metres. A pose is turned about Z by its root's yaw, and then moved to its place."""

    label: str
    start: float  # seconds
    seconds: float
    poses: Pose  # N at even times, ends included. Stretches that play the same have the same object.
    roots: Floats  # (N, 4) x, y, z and yaw, along one cubic


class Passage(NamedTuple):
    """Some behaviours of a route, in an adult's metres."""

    span: Span  # if it is `shared`, from a root at the origin
    kinds: list[str]  # K
    rows: Ints  # (K + 1,) of the Span, at which they begin and end
    junctions: Floats  # (K + 1, 4) the root there
    speeds: Floats  # (K + 1,) of the root
    shared: dict[int, Pose] | None = None  # keeps its Stretches' poses, for all who play it

    @property
    def times(self) -> Floats:
        """Of each row."""
        return np.r_[0, np.cumsum(self.span.slowness[1:])] / RATE

    @property
    def tracks(self) -> Tracks:
        return (
            self.span.tracks if self.shared is None else footing.placed(self.span.tracks, self.junctions[0])
        )


@dataclass(frozen=True, eq=False)
class Journey:
    puppet: Puppet
    passages: list[Passage]
    fps: float
    frames: int  # its length, with the starting pose
    warnings: tuple[str, ...] = ()

    @functools.cached_property
    def _clocks(self) -> list[Floats]:
        """For each Passage the seconds of its rows, scaled so that the last is on the last frame."""
        starts = np.cumsum([0, *(each.span.seconds for each in self.passages)])
        scale = (self.frames - 1) / self.fps / starts[-1]
        return [scale * (start + each.times) for start, each in zip(starts, self.passages, strict=False)]

    @functools.cached_property
    def phases(self) -> tuple[Phase, ...]:
        """Starts, stops and turns count as the gait round them."""
        steps = [
            (kind, round(clock[first] * self.fps), round(clock[last] * self.fps))
            for each, clock in zip(self.passages, self._clocks, strict=True)
            for kind, (first, last) in zip(each.kinds, pairwise(each.rows), strict=True)
        ]
        groups = ((label, list(own)) for label, own in groupby(steps, lambda step: step[0]))
        return tuple(Phase(label, own[0][1], own[-1][2]) for label, own in groups)

    @property
    def path(self) -> Floats:
        """(K, 3) on the ground, in the World's metres."""
        return self.puppet.scale * np.vstack(
            [
                np.column_stack(
                    [
                        each.tracks.trunk[::6, :2],
                        np.interp(np.arange(0, len(each.span.tracks), 6), each.rows, each.junctions[:, 2]),
                    ]
                )
                for each in self.passages
            ]
        )

    def outline(self) -> tuple[Floats, Floats, Floats]:
        """Return (T,) seconds, (T, 6, 3) places of hips, head, feet and hands, and their (6,) radii."""
        puppet, values = self.puppet, np.vstack([each.tracks.values[::3] for each in self.passages])
        frames = puppet.frames(Tracks(values, len(puppet.limbs)))[0]
        head = max(puppet.trunk_frames(values[:1]), key=lambda joint: puppet.neutral[joint, 2])
        joints = [puppet.pelvis, head, *(limb.end for limb in puppet.limbs)]
        points = np.stack([frames[joint].positions for joint in joints], axis=1)
        times = np.concatenate([clock[::3] for clock in self._clocks])
        return times, puppet.scale * points, puppet.scale * np.array([0.2, 0.2, 0.15, 0.15, 0.1, 0.1])

    @functools.cached_property
    def motion(self) -> Motion:
        puppet, times = self.puppet, np.arange(self.frames) / self.fps
        owners = np.searchsorted([clock[0] for clock in self._clocks], times, "right") - 1
        values = [
            PchipInterpolator(clock, each.tracks.values)(times[owners == number])
            for number, (each, clock) in enumerate(zip(self.passages, self._clocks, strict=True))
        ]
        tracks = Tracks(np.vstack(values), len(puppet.limbs))
        contacts = [
            Contact(puppet.body.parts[limb.end], first, last)
            for index, limb in enumerate(puppet.limbs)
            for first, last in runs(tracks.limb(index)[:, tr.FREE] < 1e-9)
        ]
        poses = as_keyed(puppet, tracks, self.fps, True, True)
        return Motion(
            self.fps, poses, self.phases, tuple(contacts), {}, self.frames - 1, warnings=self.warnings
        )

    @functools.cached_property
    def stretches(self) -> list[Stretch]:
        local, root = copy(self.puppet), self.passages[0].junctions[0]
        turn, start = about(UP, -root[3]), self.puppet.start
        local.start = Pose(turn @ start.rotations, apply(turn, start.positions - local.scale * root[:3]))
        return [
            stretch
            for each, clock in zip(self.passages, self._clocks, strict=True)
            for stretch in self._stretches(local, each, clock)
        ]

    def _stretches(self, local: Puppet, passage: Passage, clock: Floats) -> Iterator[Stretch]:
        moments, cuts = clock[passage.rows], [0]
        for index in range(1, len(moments) - 1):
            if moments[index] > FADE + 0.1 and moments[index + 1] - moments[cuts[-1]] > _LONGEST_STRETCH:
                cuts.append(index)
        for first, last in pairwise([*cuts, len(moments) - 1]):
            (start, end), count = moments[[first, last]], passage.rows[last] - passage.rows[first]
            flies = is_flying(passage.span.tracks[passage.rows[first] : passage.rows[last]]).any()
            ends = passage.junctions[[first, last]]
            shares = np.linspace(0, 1, count * (_SAMPLES_IN_FLIGHT if flies else 1) + 1)
            slopes = np.pad(
                facing(ends[:, 3]) * passage.speeds[[first, last], None] * count / RATE, ((0, 0), (0, 1))
            )
            roots = CubicHermiteSpline([0, 1], ends, slopes)(shares)
            kept = {} if passage.shared is None else passage.shared
            if first not in kept:
                values = PchipInterpolator(clock, passage.tracks.values)(start + shares * (end - start))
                tracks = footing.unplaced(Tracks(values, len(local.limbs)), roots)
                rate = (len(shares) - 1) / (end - start)
                kept[first] = as_keyed(local, tracks, rate, start == 0, False)
            roots[:, :3] *= local.scale
            yield Stretch(passage.kinds[first], float(start), float(end - start), kept[first], roots)
