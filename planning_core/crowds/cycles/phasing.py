"""Choose the pose that each agent shows on each frame, and how it is set off from its trail."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...arrays import Floats, Ints
from ...geometry.rotations import wrapped, yaw_of
from ...motion.easing import GRAVITY, ease
from ...progress import Steps
from ..trails import Trails
from .repertoire import Repertoire
from .stepping import MATCHING, step_along

_STAIRS, _TURNING, _TILTING = 0.2, 0.2, 0.15  # seconds over which each is smoothed
_PIVOT = 0.78  # of a person's height: the shoulders
_SAMPLE = 200  # agents
_STEEPEST, _MOST_BANK = 1.2, 0.7
_IDLE_BEAT, _FASTEST_BEAT = 0.4, 3.0  # of the usual rate


class Phases(NamedTuple):
    """For F frames and N agents."""

    poses: Ints  # (F, N)
    offsets: Floats  # (F, N, 3) from the trail
    tilts: Floats  # (F, N, 3) roll, pitch, and a yaw from the trail's heading


def choose_phases(trails: Trails, agents: Ints, repertoire: Repertoire) -> Steps[Phases]:
    """An agent's result does not depend on the others."""
    positions, headings = trails.positions[:, agents].astype(float), trails.headings[:, agents].astype(float)
    fps, sizes = trails.fps, trails.sizes[agents]
    # Multiples of irrational numbers spread evenly, and need no state.
    chances = np.outer(agents + 1, [0.6180339887, 0.4142135624]) % 1
    offsets, tilts = np.zeros((2, *positions.shape))
    if not repertoire.flies:
        offsets[..., 2] = _smoothed(positions[..., 2], _STAIRS, fps) - positions[..., 2]
    way = (positions + offsets - positions[0]) / sizes[:, None]
    velocities = _rates(way, fps)
    if repertoire.manner != "beats":
        tilts[..., 2] = _towards_travel(velocities, headings, repertoire.speed, fps)
    yaws, level = headings + tilts[..., 2], way[..., 0] + 1j * way[..., 1]
    if repertoire.manner == "steps":
        slopes = velocities[..., 2] / np.maximum(np.abs(_rates(level, fps)), 0.2 * repertoire.speed)
        poses, shifts, turns, jolts = yield from step_along(level, slopes, yaws, repertoire, fps, chances)
        tilts[..., 2] += turns
        # Tipping the body over its feet makes up for the jolts.
        tilts[..., 0], tilts[..., 1] = np.array([jolts.imag, -jolts.real]) / (_PIVOT * repertoire.height)
    elif repertoire.manner == "strides":
        poses, shifts = _stride_along(level, yaws, repertoire, fps, chances[:, 0])
    else:
        poses, shifts = _beat_along(velocities, repertoire, fps, chances), np.zeros(level.shape)
    yield MATCHING
    if repertoire.manner != "steps":
        tilts[..., :2] = leaning(velocities, yaws, repertoire.speed, repertoire.flies, fps)
    offsets[..., 0], offsets[..., 1] = sizes * shifts.real, sizes * shifts.imag
    return Phases(poses.astype(np.int32), offsets.astype(np.float32), tilts.astype(np.float32))


def clip_usage(trails: Trails, agents: Ints, repertoire: Repertoire) -> Steps[Floats]:
    """Estimate the share of the time for which each clip is seen."""
    agents = agents[:: len(agents) // _SAMPLE + 1]
    phases = yield from choose_phases(trails, agents, repertoire)
    poses = phases.poses[np.arange(trails.frames)[:, None] < trails.ends[agents]]
    clips = np.searchsorted([each.first for each in repertoire.clips], poses, "right") - 1
    return np.bincount(clips, minlength=len(repertoire.clips)) / max(len(clips), 1)


def typical_speeds(trails: Trails, agents: Ints) -> tuple[float, float]:
    """Return the usual speed of those who move, and about the greatest, for a size of 1."""
    agents = agents[:: len(agents) // (10 * _SAMPLE) + 1]
    moves = np.linalg.norm(np.diff(trails.positions[:, agents, :2], axis=0), axis=-1) / trails.sizes[agents]
    speeds = trails.fps * moves[moves > 0.1 * moves.max(initial=0)]
    return (float(np.median(speeds)), float(np.quantile(speeds, 0.999))) if len(speeds) else (0.0, 0.0)


def _smoothed(values: Floats, seconds: float, fps: float) -> Floats:
    return gaussian_filter1d(values, seconds * fps, axis=0, mode="nearest")


def _rates(values: Floats, fps: float) -> Floats:
    return np.gradient(values, axis=0) * fps if len(values) > 1 else 0 * values


def _towards_travel(velocities: Floats, headings: Floats, speed: float, fps: float) -> Floats:
    """Return the turns that let legs go the way that the body does, unless that is slow or backwards."""
    aside = wrapped(yaw_of(velocities) - headings)
    weights = ease(np.hypot(velocities[..., 0], velocities[..., 1]) / speed, 0.1, 0.3)
    return _smoothed(headings + aside * weights * ease(np.abs(aside), 2.2, 1.4), _TURNING, fps) - headings


def leaning(velocities: Floats, yaws: Floats, usual: float, flies: bool, fps: float) -> Floats:
    """Return (F, N, 2) roll and pitch: along the trail's slope, and in flight into its turns."""
    level = np.hypot(velocities[..., 0], velocities[..., 1])
    pitches = -np.arctan2(velocities[..., 2], np.hypot(level, 0.15 * usual)).clip(-_STEEPEST, _STEEPEST)
    # What is slow would by physics alone bank too little to be seen.
    pull = level * _rates(yaws, fps) / min(GRAVITY, 4 * usual)
    rolls = -_MOST_BANK * np.tanh(pull / _MOST_BANK) * flies
    return _smoothed(np.stack([rolls, pitches], axis=-1), _TILTING, fps)


def _beat_along(velocities: Floats, repertoire: Repertoire, fps: float, chances: Floats) -> Ints:
    (clip,), paces = repertoire.clips, np.linalg.norm(velocities, axis=-1) / repertoire.speed
    idle = _IDLE_BEAT * repertoire.flies
    rates = np.minimum(idle + (1 - idle) * paces, _FASTEST_BEAT) * (0.92 + 0.16 * chances[:, 1])
    # Beyond this a beat would seem to stand still, or to run backwards.
    advances = np.minimum(rates / (clip.seconds * fps), 0.3)
    return (clip.poses * (chances[:, 0] + np.cumsum(advances, axis=0))).astype(int) % clip.poses


def _stride_along(
    way: Floats, yaws: Floats, repertoire: Repertoire, fps: float, phases: Floats
) -> tuple[Ints, Floats]:
    """Return poses, and the shifts that keep their feet planted. Places are complex numbers."""
    firsts, counts, seconds, strides = np.array([each[:4] for each in repertoire.clips]).T
    facings = np.exp(1j * yaws)
    moves = np.diff(way, axis=0, prepend=way[:1]) / facings
    # Legs also step when the body turns or is pushed aside, though they cannot stay planted then.
    other = np.abs(moves.imag) + 0.6 * repertoire.radius * np.abs(np.diff(yaws, axis=0, prepend=yaws[:1]))
    covered = np.copysign(np.hypot(moves.real, other), _smoothed(moves.real + other, _TURNING, fps))
    paces = _smoothed(np.abs(covered), _TURNING, fps) * fps * seconds[-1] / strides[-1]
    wanted = np.interp(paces**0.6, strides / strides[-1], np.arange(len(strides)))
    clips, poses, shifts = np.rint(wanted[0]).astype(int), np.zeros(way.shape, int), np.zeros_like(way)
    for frame in range(len(way)):
        gaps = wanted[frame] - clips
        clips = clips + np.sign(gaps).astype(int) * (np.abs(gaps) > 0.65)
        phases = (phases + covered[frame] / np.maximum(strides[clips], strides[1])) % 1
        rows = (phases * counts[clips]) // 1 % counts[clips]
        poses[frame] = firsts[clips] + rows
        shifts[frame] = ((rows + 0.5) / counts[clips] - phases) * strides[clips] * facings[frame]
    return poses, shifts
