"""Let people follow their trails step by step. Level places and moves are complex numbers.

A body goes exactly as far as its clips take it, so its feet stay planted. It thereby strays a little from its
trail, which the choice and pace of the next steps make good. Only what would stray too far is slid.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...arrays import Floats, Ints
from ...progress import Progress, Steps
from .repertoire import STANDING, WALKING, Clip, Repertoire

_ASTRAY = 0.4  # of its radius
_CATCHING_UP, _STEERING, _RIGHTING = 0.6, 0.25, 0.1  # seconds
_SLOWEST, _FASTEST = 0.55, 1.7  # of a step's own rate
# What makes one take a step: of the usual speed, and radians a second.
_STARTS, _STOPS, _TURNS = 0.085, 0.045, 0.5
_MOST_STEER = 0.2
_FRAMES_AT_ONCE = 50
MATCHING = Progress("Matching clips to trails", 0.0)


class _Chooser:
    """Knows the clips as columns, and what each agent is about to do."""

    def __init__(self, way: Floats, slopes: Floats, yaws: Floats, repertoire: Repertoire, fps: float) -> None:
        columns = dict(zip(Clip._fields, np.array(repertoire.clips).T, strict=True))
        self.firsts, self.counts, self.sources, self.targets = (
            columns[name].astype(int) for name in ("first", "poses", "source", "target")
        )
        self.seconds, self.begins, self.ends, self._rises = (
            columns[name] for name in ("seconds", "begins", "ends", "rise")
        )
        self.steps, self._speed = columns["ahead"] + 1j * columns["left"], repertoire.speed
        self.is_step = (self.sources != STANDING) & (self.targets != STANDING)
        self._way, self._slopes, self._yaws, self._fps = way, slopes, yaws, fps
        usual = np.where(self.is_step, self.seconds, np.median(self.seconds[self.is_step]))
        self._frames = np.maximum(np.rint(usual * fps).astype(int), 1)  # that each clip looks ahead
        self._reluctance = 0.1 * (self.sources != self.targets) + 0.05 * (self.steps.real < 0)

    def _coming(self, frame: int, agents: Ints, gaps: Floats, frames: Ints) -> tuple[Floats, Floats]:
        """Return (N, K) velocities in the bodies' frames, and rates of turn, over the next (K,) frames."""
        ends = np.minimum(frame + frames, len(self._way) - 1)
        begins, rows = np.maximum(ends - frames, 0), agents[:, None]
        turns, moves = (
            (each[ends, rows] - each[begins, rows]) * frames / np.maximum(ends - begins, 1)
            for each in (self._yaws, self._way)
        )
        moves = (moves + gaps[:, None]) * np.exp(-1j * (self._yaws[frame, rows] + 0.5 * turns))
        return moves * self._fps / frames, turns * self._fps / frames

    def next_clips(self, frame: int, agents: Ints, gaits: Ints, gaps: Floats) -> Ints:
        """Choose among the clips that begin in some gaits, for bodies that lag their trails by gaps."""
        wanted, turns = (each[:, 0] for each in self._coming(frame, agents, gaps, self._frames[:1]))
        least = self._speed * np.where(gaits == STANDING, _STARTS, _STOPS)
        moves, clips = (np.abs(wanted) > least) | (np.abs(turns) > _TURNS), np.zeros(len(agents), int)
        rows = np.flatnonzero(moves | (gaits != STANDING))
        wanted = self._coming(frame, agents[rows], gaps[rows], self._frames)[0]
        costs = np.abs(wanted - self.steps / self.seconds) / self._speed + self._reluctance
        slopes = self._slopes[np.minimum(frame + self._frames // 2, len(self._way) - 1), agents[rows, None]]
        misfits = np.abs(slopes * self.steps.real - self._rises) / (np.abs(self.steps) + 0.2 * self._speed)
        costs += 1.5 * misfits + np.abs(slopes) * (self._rises == 0)  # or tiny steps would win on any slope
        costs += 1e3 * (self.sources != gaits[rows, None]) + 1e2 * (
            (self.targets == STANDING) == moves[rows, None]
        )
        clips[rows] = costs.argmin(1)
        return clips


class Stepping(NamedTuple):
    """All are (F, N). Jolts come of there being few poses, and of clips that differ where they join."""

    poses: Ints
    shifts: Floats  # from the places
    turns: Floats  # from the yaws
    jolts: Floats  # how far the shoulders are off a smooth path, in the body's frame


def step_along(
    way: Floats, slopes: Floats, yaws: Floats, repertoire: Repertoire, fps: float, chances: Floats
) -> Steps[Stepping]:
    """Follow (F, N) places, with their slopes and yaws. `chances` are (N, 2) numbers between 0 and 1."""
    chooser, (frames, count) = _Chooser(way, slopes, yaws, repertoire, fps), way.shape
    steps, seconds, is_step = chooser.steps, chooser.seconds, chooser.is_step
    gaps, (steers, leans) = np.zeros(count, complex), np.zeros((2, count))
    clips = chooser.next_clips(0, np.arange(count), np.full(count, WALKING), gaps)
    clips[~is_step[clips]] = 0
    sides, shares = (a.copy() for a in np.divmod(2 * chances[:, 0], 1))
    poses, (turns, leaning) = np.zeros(way.shape, int), np.zeros((2, *way.shape))
    strays, jolts = np.zeros_like(way), np.zeros_like(way)
    facing, limit, track = np.exp(1j * yaws[0]), _ASTRAY * repertoire.radius, 0.35 * repertoire.radius
    for frame in range(frames):
        if frame % _FRAMES_AT_ONCE == 0:
            yield MATCHING
        step, move = steps[clips], way[frame] - way[max(frame - 1, 0)]
        pace = np.abs(step) / seconds[clips] / repertoire.speed
        aim = ((gaps / facing).imag / (3 * repertoire.radius)).clip(-_MOST_STEER, _MOST_STEER)
        steers += (aim * np.sign(step.real) - steers) * np.minimum(pace / (_STEERING * fps), 1)
        before, facing = facing, np.exp(1j * (yaws[frame] + steers))
        # The body turns about the foot that is down.
        is_later = shares > 0.5
        foot = is_step[clips] * ((is_later - shares) * step + 1j * track * np.where(is_later == sides, 1, -1))

        own = 1 / (seconds[clips] * fps)
        needed = ((move + gaps / max(_CATCHING_UP * fps, 1)) / facing * step.conj()).real
        rates = (needed / (np.abs(step) ** 2 + 1e-12) / own).clip(_SLOWEST, np.maximum(_FASTEST, 3 * pace))
        # The rhythm of tiny steps matters more than their length.
        rates = 1 + (rates - 1) * np.minimum(pace / 0.2, 1) + (clips == 0) * 0.5 * (chances[:, 1] - 0.5)
        advances = np.minimum(rates * own, 0.95) * (frame > 0)
        gaps += move + (facing - before) * foot - facing * step * advances
        shares += advances

        due = np.flatnonzero((shares >= 1) | (clips == 0))
        old = clips[due]
        new = clips[due] = chooser.next_clips(frame, due, chooser.targets[old], gaps[due])
        spare = np.where(
            old == 0, (new == 0) * shares[due] % 1, (shares[due] - 1) * seconds[old] / seconds[new]
        )
        spare = np.minimum(spare, 0.999)
        gaps[due] += facing[due] * (steps[old] * (shares[due] - 1) - steps[new] * spare)
        shares[due], sides[due] = spare, (sides[due] + is_step[old]) % 2
        leans[due] += chooser.begins[new] - chooser.ends[old]
        gaps *= limit / np.maximum(np.abs(gaps), limit)

        counts = chooser.counts[clips]
        rows = (shares * counts).astype(int)
        poses[frame] = chooser.firsts[clips] + rows + (clips > 0) * sides * counts
        snaps = ((rows + 0.5) / counts - shares) * steps[clips]
        strays[frame], jolts[frame], leaning[frame], turns[frame] = -gaps, snaps, leans, steers
    facings = np.exp(1j * (yaws + turns))
    shifts = strays + facings * jolts
    for values, axes in ((strays, facings), (leaning, 1)):
        jolts += (values - gaussian_filter1d(values, _RIGHTING * fps, axis=0, mode="nearest")) / axes
    return Stepping(poses, shifts, turns, jolts)
