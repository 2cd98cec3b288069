import numpy as np
import pytest

from motionwright.planning_core.geometry.capsules import fit_capsules, nearest_on_segments
from support.figures import turn


def excess(points, starts, ends, radii):
    """Return how far each point is outside its nearest capsule."""
    points = points[:, None]
    return (np.linalg.norm(points - nearest_on_segments(points, starts, ends), axis=-1) - radii).min(1)


@pytest.mark.parametrize("most", [1, 4])
@pytest.mark.parametrize("count", [1, 2, 8, 400])
@pytest.mark.parametrize("size", [(1, 1, 1), (1, 0.2, 0.05), (1, 1, 0), (1, 0, 0), (0, 0, 0)], ids=str)
def test_capsules_enclose_their_points(rng, size, count, most):
    points = rng.uniform(-1, 1, (count, 3)) * size @ turn(20, 30, 40) + 50
    starts, ends, radii, cores = map(np.array, zip(*fit_capsules(points, most), strict=True))
    assert len(radii) <= most
    assert excess(points, starts, ends, radii).max() <= 0
    assert (cores <= radii).all()


@pytest.mark.parametrize("most", [1, 3])
def test_a_tube_gets_its_own_radius(most):
    angles, heights = np.meshgrid(np.arange(16) * np.pi / 8, np.linspace(0, 0.4, 20))
    tube = np.stack([0.05 * np.cos(angles), 0.05 * np.sin(angles), heights], -1).reshape(-1, 3)
    radius = max(capsule.radius for capsule in fit_capsules(tube @ turn(50, 10, 0), most))
    # Axes that end inside the tube need the root of two times its radius to cover the rims.
    assert radius < 0.05 * (1.02 if most == 1 else 1.45)


def test_several_capsules_fit_a_slab_more_thinly_than_one(rng):
    slab = rng.uniform(-1, 1, (2000, 3)) * (0.05, 0.04, 0.012)
    assert max(each.radius for each in fit_capsules(slab, 4)) < 0.75 * fit_capsules(slab, 1)[0].radius


def test_the_mannequins_capsules_cover_its_mesh(rig, body):
    capsules = body.capsules
    assert excess(rig.vertices, capsules.ends[:, 0], capsules.ends[:, 1], capsules.radii).max() < 0.003


@pytest.mark.parametrize(("bone", "most"), [("index.02.L", 0.013), ("hand.L", 0.035), ("forearm.R", 0.055)])
def test_the_mannequins_capsules_are_as_slim_as_its_limbs(rig, body, bone, most):
    assert body.capsules.radii[body.capsules.joints == rig[bone]].max() < most
