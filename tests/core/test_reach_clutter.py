"""Targets that are known to be reachable, since each is the palm of a sampled valid pose."""

from itertools import islice

import numpy as np
import pytest

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import World
from support.figures import box, room, shelf

CUPBOARD = [box("Board", (-0.5, -0.6, z - 0.01), (0.5, -0.24, z + 0.01)) for z in (1.72, 2.1)]
# Obstacles, and the corners of the region in which targets lie.
SETTINGS = {
    "shelf": ([shelf()], (-0.54, -0.77, 0.19), (0.54, -0.48, 1.79)),
    "under a table": (
        [box("Table", (-0.7, -1.2, 0.72), (0.7, -0.42, 0.76))],
        (-0.6, -1.2, 0),
        (0.6, -0.48, 0.72),
    ),
    "overhead": (CUPBOARD, (-0.5, -0.6, 1.72), (0.5, -0.28, 2.1)),
}


def reachable_targets(whole, low, high, rng):
    limits = whole.space.limits
    for side in [0, 1] * 50:
        qs = np.tile(whole.start, (1000, 1))
        drawn = [*co.TRUNK[:4], *co.ARMS[side], *co.ARMS[1 - side, co.RAISE : co.PRONATE]]
        qs[:, drawn] = rng.uniform(limits.low[drawn], limits.high[drawn], (len(qs), len(drawn)))
        qs[:, co.RELAX] = 1
        qs = whole.balanced(limits.clip(qs), whole.stance.centre)
        palms = whole.body.palm(whole.poses(qs[whole.space.valid(qs)]), side)
        yield from ((side, palm) for palm in palms[((palms > low) & (palms < high)).all(1)][:1])


def depth_in_boxes(points, world):
    """Return how deep any point is in a world made only of upright boxes."""
    corners = np.concatenate([each.triangles for each in world.obstacles]).reshape(-1, 36, 3)
    return max(np.minimum(points - each.min(0), each.max(0) - points).min(-1).max() for each in corners)


@pytest.mark.parametrize("setting", SETTINGS)
def test_reachable_targets_are_reached_with_the_skin_clear(reach, rig, body, rng, setting):
    obstacles, low, high = SETTINGS[setting]
    world = room(*obstacles)
    targets = list(islice(reachable_targets(WholeBody(body, world, rig.pose()), low, high, rng), 4))
    assert len(targets) == 4
    for side, target in targets:
        poses = reach(target, world, hand=("left", "right")[side]).poses
        assert np.linalg.norm(body.palm(poses[-1], side) - target) < 0.005
        skin = body.skin.posed(body.skeleton, poses, np.arange(0, len(body.skin.points), 5))
        assert depth_in_boxes(skin, world) < 0.005


def test_a_large_floor_can_be_the_target(reach):
    world = World([box("Ground", (-4, -4, -0.2), (4, 4, 0))])
    assert reach(Target("Ground", np.zeros(3), None, "Ground"), world).traces["right"][-1, 2] < 0.012
