import numpy as np
import pytest

from motionwright.planning_core.geometry.scenery import Scenery
from motionwright.planning_core.geometry.world import Obstacle, World
from support.figures import board, box, room


def first_fraction(triangles, start, end):
    """Solve for the meeting with every triangle's plane."""
    sides = triangles[:, 1:] - triangles[:, :1]
    systems = np.concatenate([sides, np.broadcast_to(start - end, (len(sides), 1, 3))], axis=1).swapaxes(1, 2)
    u, v, along = np.linalg.solve(systems, (start - triangles[:, 0])[..., None])[..., 0].T
    return along[(u >= 0) & (v >= 0) & (u + v <= 1) & (along >= 0) & (along <= 1)].min(initial=np.inf)


@pytest.mark.parametrize("scale", [1.0, 40.0])
def test_rays_end_where_brute_force_says(rng, scale):
    triangles = rng.uniform(-1, 1, (300, 1, 3)) + rng.normal(0, 0.12, (300, 3, 3))
    starts, ends = rng.uniform(-1.2, 1.2, (2, 400, 3))
    ends[:100, :2] = starts[:100, :2]  # upright rays divide by zero in a careless box test
    hits = Scenery(World([Obstacle("Soup", scale * triangles)]), scale).cast(starts, ends)
    fractions = np.array([first_fraction(triangles, *ray) for ray in zip(starts, ends, strict=True)])
    assert 100 < np.isfinite(fractions).sum() < 350
    assert np.array_equal(hits.found, np.isfinite(fractions))
    assert np.abs(hits.points - starts - np.minimum(fractions, 1)[:, None] * (ends - starts)).max() < 1e-9
    assert ((hits.normals * (ends - starts)).sum(1)[hits.found] < 0).all()


def test_no_ray_slips_through_the_seam_of_two_triangles():
    scenery = Scenery(World([board("Pane", (0, 0, 0), (1, 0, 0), (0, 1, 0))]), 1.0)
    assert scenery.ground(np.outer(np.linspace(-1, 1, 201), (1, 1, 0)), 1.0, 1.0).found.all()


def test_the_ground_is_the_highest_surface_in_range():
    scenery = Scenery(room(box("Table", (-1, -1, 0.7), (1, 1, 0.75))), 1.0)
    hits = scenery.ground(np.array([(0, 0, 1), (0, 0, 0.3), (2, 0, 0.3), (2, 0, 1.5)]), 0.1, 1.0)
    assert hits.found.tolist() == [True, True, True, False]
    assert hits.points[:3, 2] == pytest.approx([0.75, 0, 0])


def test_an_empty_world_stops_no_ray():
    assert not Scenery(World(), 1.0).cast(np.zeros((2, 3)), np.ones((2, 3))).found.any()
