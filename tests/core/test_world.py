import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from motionwright.planning_core.errors import InputError
from motionwright.planning_core.geometry.capsules import nearest_on_segments
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.progress import finish
from support.figures import board, box


def brute_force(triangles, start, end):
    """Find the least-norm point in the hull of each triangle's differences from the segment."""

    def distance(triangle):
        points = np.vstack([triangle - start, triangle - end]).T
        weights = nnls(np.vstack([points, np.ones(6)]), np.array([0, 0, 0, 1.0]))[0]
        return np.linalg.norm(points @ weights / weights.sum())

    return min(map(distance, triangles))


def soup(rng, kind):
    triangles = rng.uniform(-1, 1, (50, 1, 3)) + rng.normal(0, 0.15, (50, 3, 3))
    if kind == "points":
        triangles[:, 1:] = triangles[:, :1]
    elif kind == "lines":
        triangles = (256 * triangles).round() / 256  # so that their area is exactly zero
        triangles[::2, 2] = triangles[::2, 1]
        triangles[1::2, 2] = triangles[1::2, :2].mean(1)
    elif kind == "flat":
        triangles[..., 2] = 0
    elif kind == "duplicates":
        triangles[:] = triangles[0]
    return triangles


@pytest.mark.parametrize("offset", [0, 7000])
@pytest.mark.parametrize("kind", ["plain", "points", "lines", "flat", "duplicates"])
def test_nearest_agrees_with_brute_force(rng, kind, offset):
    triangles, starts = soup(rng, kind), rng.uniform(-1, 1, (60, 3))
    ends = starts + rng.normal(0, 0.4, (60, 3)) * rng.integers(2, size=(60, 3))  # also points and axes
    found = World([Obstacle("Soup", triangles + offset)]).nearest(starts + offset, ends + offset, np.inf)
    expected = [brute_force(triangles, *segment) for segment in zip(starts, ends, strict=True)]
    assert_allclose(found.distances, expected, atol=1e-7)
    points = found.points - offset
    assert_allclose(
        np.linalg.norm(points - nearest_on_segments(points, starts, ends), axis=1), expected, atol=1e-7
    )


def test_nothing_is_found_beyond_the_limit():
    world, points = World([board("Board", (0, 0, 0), (1, 0, 0), (0, 1, 0))]), np.array([[0, 0, 0.5]] * 2)
    found = world.nearest(points, points, np.array([0.4, 0.6]))
    assert_allclose(found.distances, [0.4, 0.5])
    assert (found.triangles >= 0).tolist() == [False, True]


@pytest.mark.parametrize("limit", [1.0, 1e6])
@pytest.mark.parametrize("obstacles", [[], [Obstacle("Empty", np.empty((0, 3, 3)))]])
def test_an_empty_world_is_far_from_everything(obstacles, limit):
    found = World(obstacles).nearest(np.zeros(3), np.ones(3), limit)
    assert (found.distances[0], found.triangles[0]) == (limit, -1)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_broken_mesh_is_refused_by_name(value):
    with pytest.raises(InputError, match="Broken"):
        World([box("Fine", (0, 0, 0), (1, 1, 1)), box("Broken", (0, 0, 0), (1, value, 1))])


def test_the_nearest_triangle_names_its_obstacle(rng):
    places = rng.permutation(20)
    world = World([box(str(x), (x, 0, 0), (x + 0.5, 1, 1)) for x in places])
    points = np.array([(x + 0.2, 0.5, 1.1) for x in places])
    assert [int(world.owner(row)) for row in world.nearest(points, points, 1.0).triangles] == list(places)


@pytest.mark.parametrize("winding", [1, -1])
def test_only_a_closed_obstacle_between_two_points_encloses(winding):
    crate = Obstacle("Crate", box("", (1, 1, 1), (2, 2, 2)).triangles[:, ::winding])
    walls, inside, outside = box("Room", (-5, -5, -5), (5, 5, 5)), np.array([1.5, 1.4, 1.3]), np.zeros(3)
    assert World([walls, crate]).encloser(inside, outside) == "Crate"
    assert World([walls, crate]).encloser(2 * inside, outside) is None
    assert World([walls, Obstacle("Open", crate.triangles[:-2])]).encloser(inside, outside) is None


def test_triangles_with_a_repeated_corner_are_found():
    rng = np.random.default_rng(4)
    for p, q in rng.normal(size=(300, 2, 3)):
        for corners in ([p, q, q], [p, 0.3 * p + 0.7 * q, q]):
            assert World([Obstacle("", np.array([corners]))]).nearest(q, q, 0.05).distances[0] < 1e-9


def test_an_empty_world_has_nothing_at_any_distance():
    assert World().nearest(np.zeros(3), np.ones(3), np.inf).triangles[0] == -1


def test_a_large_world_is_made_in_steps_and_a_small_one_in_none():
    rng, steps = np.random.default_rng(0), []
    triangles = 10 * rng.random((150_000, 1, 3)) + 0.05 * rng.random((150_000, 3, 3))
    world = finish(World.in_steps([Obstacle("Dust", triangles)]), steps.append)
    middles = triangles[::50].mean(1)
    assert len(steps) > 1
    assert world.nearest(middles, middles, 1.0).distances.max() < 1e-6
    assert list(World.in_steps([Obstacle("Dust", triangles[:5000])])) == []
