"""A table of the trunk's balanced postures, from upright to a deep squat, and which suit a hand.

Lengths are an adult's metres, in the frame of a stand: on the ground between the feet, with X ahead.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.rigid import all_placed, inverted, placed
from ..geometry.rotations import LEFT, UP, about, norm, to_vectors
from ..motion.easing import ease
from ..motion.hull import Hull
from .balance import FOLLOWS_HIPS, centres_of_mass

_SQUATS = np.array([0, 0.04, 0.13, 0.26, 0.42, 0.6, 0.8, 1.0])
_BOWS = np.array([-0.06, 0, 0.08, 0.17, 0.28, 0.42, 0.58, 0.76, 0.95, 1.15, 1.38, 1.62, 1.88])
TURNS = np.linspace(-1, 1, 9)
_DEEPEST = 0.58  # of the leg's length
_HIPS_BOW, _HIPS_TURN = 0.58, 0.35  # the rest is the spine's
_BULKY_PARTS = ("pelvis", "torso", "head", "thigh", "shin")


class Postures:
    """P postures for each of the T `TURNS`.

    Attributes:
        offsets: (T, P, TRUNK_CHANNELS) from standing at ease.
        costs: (T, P) their discomfort.
        walking_costs: (T, P) what is added to that in a walk.
        chests: (T, P, 3, 3).
        shoulders: (2, T, P, 3).
        ends, radii: (T, P, C, 2, 3) and (C,) capsules round all but the arms.
        upright: The index of no turn and no bow.
        walking: Postures in which it could walk.
    """

    def __init__(self, hull: Hull, at_ease: Tracks, frame: Floats, is_seated: bool) -> None:
        """`at_ease` is one sample, and `frame` the (4, 4) frame of its stand."""
        self._arms, puppet = hull.puppet.arms, hull.puppet
        grid = np.meshgrid(
            TURNS, _SQUATS[: 1 if is_seated else None], _BOWS[: 8 if is_seated else None], indexing="ij"
        )
        turns, squats, bows = (each.ravel() for each in grid)
        tracks, share = at_ease.repeated(len(bows)), float(not is_seated)
        trunk = tracks.trunk
        pitches, yaws = share * (_HIPS_BOW - 0.13 * squats) * bows, share * _HIPS_TURN * turns
        trunk[:, tr.YAW] += yaws
        trunk[:, tr.PITCH] += pitches
        # Part of a turn is about the spine itself, which in a bow brings one shoulder down.
        chests = (
            about(UP, 0.6 * turns - yaws)
            @ about(LEFT, bows)
            @ about(UP, 0.4 * turns * (1 + np.sin(bows) ** 2))
        )
        trunk[:, tr.SPINE] += to_vectors(about(LEFT, -pitches) @ chests)
        # The knees give a little as soon as the hips go back.
        drops = puppet.leg_length * (_DEEPEST * squats + 0.025 * bows.clip(0) ** 2 * (1 - squats))
        trunk[:, tr.HEIGHT] -= share * drops
        wanted = centres_of_mass(hull, hull.links_in(at_ease)) + np.outer(
            0.04 * ease(bows, 0, 0.5), frame[:3, 0]
        )
        for _ in range(0 if is_seated else 3):
            trunk[:, :2] += (wanted - centres_of_mass(hull, hull.links_in(tracks)))[:, :2] / FOLLOWS_HIPS

        def table(values: Floats) -> Floats:
            return values.reshape(len(TURNS), -1, *values.shape[1:])

        links, inside = hull.links_in(tracks), inverted(frame)
        offsets = trunk - at_ease.trunk
        offsets[:, tr.PLACE] = offsets[:, tr.PLACE] @ frame[:3, :3]
        self.offsets = table(offsets)
        self.chests = table(inside[:3, :3] @ links.rotations[:, hull.link_of[puppet.chest]])
        self.shoulders = np.array([table(all_placed(inside, each)) for each in puppet.roots(trunk)[2:]])
        kept = np.isin(hull.kinds, _BULKY_PARTS[: 3 if is_seated else None]) & (hull.radii > 0.035)
        ends = hull.placed(links, hull.ends[None])[:, kept]
        self.ends, self.radii = table(all_placed(inside, ends)), hull.radii[kept]
        # The first few centimetres of a squat bend the knees most.
        costs = 0.8 * np.abs(bows) + 0.35 * bows**2 + 2.4 * np.sqrt(squats) + 0.9 * turns**2
        # Nobody squats bolt upright, stoops far on straight legs, or folds the chest into the thighs.
        costs += 5 * np.maximum(0.75 * squats - bows, 0) ** 2 * (squats > 0)
        costs += (
            6 * np.maximum(bows - 0.75 - 1.2 * squats, 0) ** 2 + 9 * np.maximum(bows + squats - 2.5, 0) ** 2
        )
        self.costs, self.walking_costs = table(costs), table(25 * squats + 30 * bows**2 + 2 * turns**2)
        self.upright, self.walking = (len(TURNS) // 2, 1), (1, 3)

    def turns_for(self, wrists: Floats, side: int | None) -> Ints:
        """Return the indices of the `wanted_turns`."""
        return np.abs(self.wanted_turns(wrists, side)[:, None] - TURNS).argmin(1)

    def wanted_turns(self, wrists: Floats, side: int | None) -> Floats:
        """Return the turns for (N, 3) places of one wrist, or with no side for the middle of both."""
        outward = 0 if side is None else self._arms[side].outward
        bearings = np.arctan2(wrists[:, 1] - 0.1 * outward, np.maximum(wrists[:, 0], -0.1) + 0.15)
        # The shoulder goes forward with a long reach.
        stretch, low = ease(norm(wrists[:, :2]), 0.4, 0.8), ease(wrists[:, 2], 0.45, 0.15)
        return (0.55 + 0.3 * stretch) * bearings - outward * np.maximum(0.25 * stretch, 0.45 * low)

    def reach_costs(self, side: int, turn: int, hands: Floats) -> Floats:
        """Return (N, P) guesses at how hard it is for an arm to get to (N, 4, 4) hands."""
        bones, shoulders = self._arms[side].bones, self.shoulders[side, turn]

        def distances(points: Floats) -> Floats:
            squares = (points**2).sum(1)[:, None] + (shoulders**2).sum(1) - 2 * points @ shoulders.T
            return np.sqrt(squares.clip(0), dtype=np.float32) / np.float32(bones.length)

        spans = distances(hands[:, :3, 3])
        costs = 18 * np.maximum(spans - 0.84, 0) ** 2 + 14 * np.maximum(0.55 - spans, 0) ** 2
        costs += 900 * np.maximum(spans - 0.95, 0) ** 2
        # A straight wrist puts the elbow here, and the shoulder should be an upper arm away.
        elbows = placed(hands, np.array([-norm(bones.lower), 0, 0]))
        excess = distances(elbows) - np.float32(norm(bones.upper) / bones.length + 0.12)
        return costs + 9 * np.maximum(excess, 0) ** 2

    def in_frame(
        self, frame: Floats, turns: Ints | int, rows: Ints | slice | int, side: int
    ) -> tuple[Floats, Floats]:
        """Return the chests and one side's shoulders of some postures, at a stand."""
        return frame[:3, :3] @ self.chests[turns, rows], all_placed(frame, self.shoulders[side, turns, rows])
