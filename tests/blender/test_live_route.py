"""The route that follows a drag."""

import bpy
import numpy as np
import pytest

from motionwright import set_region
from motionwright.addon import ghost, preview
from motionwright.addon.demos.sets import add_boxes, add_marker
from support.scenes import snapshot

pytestmark = pytest.mark.newest


def settle():
    while preview.step():
        pass
    return ghost.sight


def points():
    sight = settle()
    assert not sight.failed, sight.message
    return np.concatenate(list(sight.route.values())).reshape(-1, 3)


def distance(point):
    return np.linalg.norm(points() - point, axis=1).min()


def test_the_route_follows_its_goal_obstacles_regions_and_keys_and_writes_nothing(character, registered):
    settings, crate = bpy.context.scene.motionwright, add_boxes("Crate", [((-1, -1, 0), (1, 1, 1))])
    settings.task, crate.location = "NAVIGATE", (5, 5, 0)
    bpy.ops.motionwright.preview()
    assert settle().failed
    settings.navigate.goal = goal = add_marker("Goal", (2, -6, 0))
    assert distance(goal.location) < 0.05
    goal.location = 0, -8, 0
    assert distance(goal.location) < 0.05
    crate.location = 0, -4, 0
    assert distance(crate.location) > 1.2
    crate.location = goal.location
    assert settle().failed
    assert '"Crate"' in ghost.sight.message
    crate.location = 5, 5, 0
    set_region((0, -4, 1), "duck").scale.x = 10
    assert "duck" in settle().route

    for frame, x in ((1, 3), (12, 0)):
        crate.location = x, -4, 0
        crate.keyframe_insert("location", frame=frame)
    crate.location.x = 3
    bpy.context.view_layer.update()
    before = snapshot()
    assert distance((0, -4, 0)) > 1.2
    assert snapshot() == before
    bpy.ops.motionwright.preview()
    assert not ghost.sight.route
