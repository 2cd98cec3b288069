"""Where a humanoid's weight is, with and without a load. Lengths are an adult's metres."""

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..geometry.rotations import apply
from ..motion.hull import Hull, Links

ADULT_MASS = 75.0  # kilograms
FOLLOWS_HIPS = 0.8  # how far the centre of mass moves when the hips do, with the feet planted


def centres_of_mass(hull: Hull, links: Links) -> Floats:
    """Return the body's own (N, 3) centres."""
    puppet = hull.puppet
    assert isinstance(puppet.body, Body)
    joints, fractions, centres = zip(*puppet.body.masses, strict=True)
    offsets = np.array([puppet.from_joint(*each) for each in zip(joints, centres, strict=True)])
    rows = [hull.link_of[joint] for joint in joints]
    places = links.positions[:, rows] + apply(links.rotations[:, rows], offsets)
    return np.array(fractions) @ places / sum(fractions)
