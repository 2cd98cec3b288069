import bpy
import numpy as np
import pytest

from motionwright.addon.demos import creatures
from support.scenes import empty_file


@pytest.mark.parametrize(("kind", "length"), [("sheep", 1.1), ("dog", 1.2), ("fish", 0.3), ("shark", 2.2)])
def test_a_creature_has_its_size_and_loops_with_planted_diagonal_feet(kind, length):
    empty_file()
    armature = getattr(creatures, f"add_{kind}")("Pet", (1, 2, 3))
    (body,) = armature.children
    assert armature.location[:] == (1, 2, 3)
    assert body.dimensions.y == pytest.approx(length, rel=0.05)

    period = int(armature.animation_data.action.frame_range[1]) - 1
    skins = []
    for frame in range(1, 2 * period + 1):
        bpy.context.scene.frame_set(frame)
        skin = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        skins.append([vertex.co[:] for vertex in skin.vertices])
    skins = np.array(skins)
    assert skins[:period] == pytest.approx(skins[period:], abs=1e-5)
    assert 0 < np.linalg.norm(np.diff(skins, axis=0), axis=-1).max() < 0.12 * length

    if kind in ("sheep", "dog"):
        rest = np.array([vertex.co[:] for vertex in body.data.vertices])
        soles, diagonal = skins[:, rest[:, 2] == 0], np.prod(rest[rest[:, 2] == 0, :2], axis=1) > 0
        assert soles[..., 2].min() > -1e-4
        down = soles[..., 2] < 1e-4
        planted = down[1:] & down[:-1]
        assert (planted == (planted[:, :1] & (diagonal == diagonal[0])))[planted[:, 0]].all()
        speeds = np.diff(soles[..., 1], axis=0)[planted]
        assert planted.any(axis=0).all()
        assert speeds.min() > 0.04
        assert np.ptp(speeds) < 1e-4
