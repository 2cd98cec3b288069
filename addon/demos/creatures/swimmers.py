"""A fish and a shark, which swim on the spot. Their origins are in their middles."""

from collections.abc import Sequence

import bpy
import numpy as np

from .model import Model, Y, Z, ball, blade, tube

_BACK, _BELLY, _FIN, _EYE = range(4)
_EYES = ("Fish Eyes", (0.005, 0.005, 0.008, 1), 0.2)
_SPINE = ("Head", "Spine 1", "Spine 2", "Spine 3", "Spine 4", "Tail")


def add_fish(name: str = "Fish", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a blue and silver fish 30 cm long, with yellow fins, and return its armature."""
    model = Model(
        [
            ("Fish Back", (0.04, 0.27, 0.6, 1), 0.35),
            ("Fish Belly", (0.8, 0.85, 0.88, 1), 0.3),
            ("Fish Fins", (0.95, 0.66, 0.04, 1), 0.5),
            _EYES,
        ]
    )
    rows = [(-0.15, 0, 0.003, 0.004), (-0.125, 0.002, 0.013, 0.023), (-0.06, 0.002, 0.021, 0.043)]
    body = tube([*rows, (0.02, 0, 0.015, 0.032), (0.09, 0, 0.004, 0.008), (0.105, 0, 0.002, 0.008)], 12, 2)
    model.skin(_SPINE, lambda x, y, z: np.where(z > 0.001, _BACK, _BELLY), body)
    fins = [
        blade((0, -0.03, 0.03), (0, 0, 0.066), Y, 0.005, (0.1, 0.06, 0.008)),
        blade((0, 0.025, -0.02), (0, 0.05, -0.048), Y, 0.004, (0.055, 0.03, 0.005)),
    ]
    model.skin(_SPINE, _FIN, *fins)
    for side in (1, -1):
        lobe = blade((0, 0.102, 0), (0, 0.148, side * 0.048), Y, 0.005, (0.03, 0.03, 0.02, 0.004))
        model.skin(["Tail"], _FIN, lobe)
        flipper = blade(
            (side * 0.016, -0.08, -0.01), (side * 0.045, -0.05, -0.025), Y, 0.003, (0.016, 0.022, 0.004)
        )
        model.skin(["Head"], _FIN, flipper)
        model.skin(["Head"], _EYE, ball((side * 0.0095, -0.123, 0.008), 0.0055))
    return _finish(model, name, location, 0.3, 12)


def add_shark(name: str = "Shark", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a grey shark 2.2 m long, and return its armature."""
    grey = ("Shark Back", (0.15, 0.19, 0.24, 1), 0.5)
    model = Model([grey, ("Shark Belly", (0.85, 0.86, 0.86, 1), 0.5), grey, _EYES])
    rows = [
        (-1.1, 0.02, 0.012, 0.008),
        (-0.95, 0.01, 0.1, 0.07),
        (-0.65, 0, 0.17, 0.17),
        (-0.3, 0, 0.185, 0.2),
    ]
    rows += [(0.25, 0.01, 0.11, 0.125), (0.66, 0.02, 0.04, 0.04), (0.78, 0.03, 0.015, 0.035)]
    body = tube(rows, 12, 2)
    model.skin(_SPINE, lambda x, y, z: np.where(z > 0.02 - 0.5 * abs(x), _BACK, _BELLY), body)
    fins = [
        blade((0, -0.27, 0.16), (0, -0.06, 0.47), Y, 0.055, (0.38, 0.25, 0.15, 0.015)),
        blade((0, 0.42, 0.08), (0, 0.51, 0.18), Y, 0.02, (0.13, 0.07, 0.01)),
        blade((0, 0.45, -0.04), (0, 0.54, -0.14), Y, 0.02, (0.12, 0.06, 0.01)),
    ]
    model.skin(_SPINE, _FIN, *fins)
    for y, z in ((1.09, 0.42), (0.96, -0.25)):
        model.skin(["Tail"], _FIN, blade((0, 0.75, 0.02), (0, y, z), Y, 0.04, (0.2, 0.19, 0.12, 0.015)))
    for side in (1, -1):
        root, tip = (side * 0.13, -0.52, -0.08), (side * 0.54, -0.26, -0.25)
        model.skin(_SPINE[1:2], _FIN, blade(root, tip, Y, 0.04, (0.26, 0.21, 0.14, 0.015)))
        root, tip = (side * 0.06, 0.15, -0.09), (side * 0.17, 0.27, -0.18)
        model.skin(_SPINE, _FIN, blade(root, tip, Y, 0.02, (0.14, 0.08, 0.01)))
        model.skin(["Head"], _EYE, ball((side * 0.095, -0.92, 0.035), 0.017))
    return _finish(model, name, location, 2.2, 30)


def _finish(
    model: Model, name: str, location: Sequence[float], length: float, frames: int
) -> bpy.types.Object:
    """Give a body a spine, down which a wave runs and grows, and add it to the scene."""
    stations = np.linspace(-0.5, 0.5, len(_SPINE) + 1)
    joints = [length * station * Y for station in stations]
    # The head hangs from the second bone, so that the body swings about its shoulders and not its nose.
    model.chain(_SPINE[1:], joints[1:], None, Z)
    model.chain(_SPINE[:1], joints[1::-1], _SPINE[1], Z)
    phases = np.linspace(0, 2 * np.pi, 2 * frames + 1)
    headings = [(0.05 + 0.6 * (s + 0.5) ** 2) * np.sin(phases - 5 * s) for s in stations[:-1]]
    bends = [headings[0] - headings[1], headings[1], *np.diff(headings[1:], axis=0)]
    return model.add(name, location, dict(zip(_SPINE, bends, strict=True)), np.zeros_like(phases))
