"""Cover what moves with discs, for as long as it is at the height of a body. Lengths are the World's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.body import ADULT_HEIGHT
from ..geometry.rotations import UP, norm
from ..geometry.scenery import Scenery
from .discs import HEAD, WAYS, Discs, deforming_discs, rigid_discs
from .ground import Ground, Passer

# In an adult's metres.
STILL = 0.002  # what moves no farther stands
PERSON = 0.45  # the radius of one
_SOLE = 0.03  # what is lower is not in the way
_SHAFT = 0.6  # a hollow that holds no body
_MOST_FLOORS = 6


@dataclass(frozen=True, eq=False)
class Coverer:
    """Makes the Passers that one character sees.

    Attributes:
        scenery: What stands still, at the character's scale.
        feet: The height of the ground that is assumed where the scenery has none.
    """

    scenery: Scenery
    feet: float

    def rigid(
        self, name: str, times: Floats, triangles: Floats, matrices: Floats, shown: Mask
    ) -> list[Passer]:
        """Cover (N, 3, 3) triangles that (T, 4, 4) affine maps place."""
        world, scale = self.scenery.world, self.scenery.scale
        centre, half = world.tree.boxes[0].reshape(2, 3)
        if not world.obstacles:
            centre, half = self.feet * UP, np.array([np.inf, np.inf, 0])
        box = np.array([centre - half, centre + half + HEAD * scale * UP])
        discs = rigid_discs(triangles, matrices, shown, scale, box)
        return self._passers(name, times, discs) if discs else []

    def changing(self, name: str, times: Floats, meshes: Sequence[tuple[Floats, Ints]]) -> list[Passer]:
        """Cover (V, 3) vertices and (N, 3) triangles at each time, anew whenever those are another array."""
        passers = []
        for _, run in groupby(range(len(times)), lambda row: id(meshes[row][1])):
            rows = np.array(list(run))
            if not len(triangles := meshes[rows[0]][1]):
                continue
            # It is there from the sample before to the one after, since when it changed is not known.
            first, end = max(rows[0] - 1, 0), min(rows[-1] + 2, len(times))
            vertices = [meshes[row][0] for row in np.arange(first, end).clip(rows[0], rows[-1])]
            discs = deforming_discs(vertices, triangles, rows - first, self.scenery.scale)
            passers += self._passers(name, times[first:end], discs)
        return passers

    def person(self, name: str, times: Floats, joints: Floats, skin: Floats) -> list[Passer]:
        """Cover a character, from (T, J, 3) joints with the hips first, and its (V, 3) skin at the start."""
        hips, size = joints[:, :1, :2], float(np.ptp(skin[:, 2])) / ADULT_HEIGHT
        reach = norm(joints[..., :2] - hips).max(1, keepdims=True)
        flesh = max(float(norm(skin[:, :2] - hips[0]).max() - reach[0, 0]), 0.08 * size)
        levels = np.column_stack([joints[..., 2].min(1), joints[..., 2].max(1)])
        levels += np.array([skin[:, 2].min(), skin[:, 2].max()]) - levels[0]
        return self._passers(
            name, times, Discs(hips, np.maximum(reach + flesh, PERSON * size), levels[:, None])
        )

    def _passers(self, name: str, times: Floats, discs: Discs) -> list[Passer]:
        """Keep the samples at which something changes, and the discs that are ever in the way."""
        changes = np.any(
            [np.abs(np.diff(each, axis=0)).reshape(len(times) - 1, -1).max(1) > 1e-6 for each in discs], 0
        )
        kept = np.r_[True, changes] | np.r_[changes, False]
        centres, radii, levels = (each[kept] for each in discs)
        # What falls through the height of a body between two samples has been in the way.
        ahead = np.r_[1 : len(levels), -1]
        passes = np.abs(levels[ahead, :, 0] - levels[..., 0]) > HEAD * self.scenery.scale
        levels[..., 0] = np.where(passes, np.minimum(levels[..., 0], levels[ahead, :, 0]), levels[..., 0])
        levels[..., 1] = np.where(passes, np.maximum(levels[..., 1], levels[ahead, :, 1]), levels[..., 1])
        floors = self._floors(centres, levels)
        passer = Passer(name, times[kept], centres, radii, levels)
        return _in_the_way(passer, floors, floors, self.scenery.scale)

    def _floors(self, centres: Floats, levels: Floats) -> Floats:
        """Return the (T, M) height of the floor that each disc stands on, or is above."""
        scenery, scale = self.scenery, self.scenery.scale
        tops = np.minimum(levels[..., 1] / scale, levels[..., 0] / scale + HEAD)
        starts = np.column_stack([centres.reshape(-1, 2) / scale, tops.ravel() + _SOLE])
        floors, rows = np.full(len(starts), self.feet), np.arange(len(starts))
        for _ in range(_MOST_FLOORS):
            hits = scenery.ground(starts, 0.0, 1e3)
            rows, points = rows[hits.found], hits.points[hits.found]
            # A gate that is drawn into a wall, or into the ground, is above a surface that nobody stands on.
            sideways = np.column_stack([_SHAFT * WAYS[::2], np.zeros(8)])
            middles = points[:, None] + 2 * _SOLE * UP
            widths = norm(scenery.cast(middles, middles + sideways).points - middles)
            hollow = (widths[:, :4] + widths[:, 4:] < _SHAFT).any(1)
            hollow |= scenery.cast(points + 0.1 * _SOLE * UP, points + _SHAFT * UP).found
            floors[rows[~hollow]] = scale * points[~hollow, 2]
            rows, starts = rows[hollow], points[hollow] - 0.1 * _SOLE * UP
        return floors.reshape(levels.shape[:2])


def on_ground(passers: Sequence[Passer], ground: Ground, scale: float) -> list[Passer]:
    """Leave out what passes on other floors than those of a Ground."""
    kept = []
    for passer in passers:
        if passer.levels is None:
            kept.append(passer)
            continue
        rims = (passer.radii[..., None, None] + PERSON * scale) * np.vstack([np.zeros(2), WAYS[::4]])
        heights = ground.heights[ground.cells(passer.centres[:, :, None] + rims)]
        kept += _in_the_way(passer, heights.min(-1), heights.max(-1), scale)
    return kept


def _in_the_way(passer: Passer, lowest: Floats, highest: Floats, scale: float) -> list[Passer]:
    """Keep the discs that a body meets on ground between two (T, M) heights. Return no Passer without any."""
    name, times, centres, radii, levels = passer
    assert levels is not None
    radii = radii * ((levels[..., 1] > lowest + _SOLE * scale) & (levels[..., 0] < highest + HEAD * scale))
    used = radii.any(0)
    return [Passer(name, times, centres[:, used], radii[:, used], levels[:, used])] if used.any() else []
