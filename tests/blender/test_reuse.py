"""Experience and the live preview, as a user meets them."""

import json

import bpy
import numpy as np
import pytest

import motionwright
from motionwright.addon import ghost, overlay, preview
from motionwright.addon.demos.sets import add_boxes, add_marker
from support.scenes import reopen, save, snapshot

SPOT = (-0.25, -0.45, 1.25)


def settle():
    while preview.step():
        pass
    return ghost.sight


@pytest.mark.alternate
def test_a_job_learns_and_the_file_keeps_it_until_it_is_cleared(character, registered, tmp_path):
    save(tmp_path / "scene.blend")
    task = f'[[task]]\nkind = "reach"\ntarget = {list(SPOT)}\nexperience = "learn"\nstart_frame = 1\n'
    (tmp_path / "job.toml").write_text(f'scene = "scene.blend"\noutput = "out.blend"\n{task}{task}')
    motionwright.run_job(tmp_path / "job.toml")
    reopen(tmp_path / "out.blend")
    table = motionwright.get_experience("Mannequin")
    assert (table["format"], [each["hand"] for each in table["reaches"]]) == (1, ["right"])

    for text, message in ((json.dumps(table | {"format": 9}), "format 9"), ("{", "damaged")):
        bpy.data.objects["Mannequin"].motionwright_experience = text
        before = snapshot()
        with pytest.raises(motionwright.InputError, match=f'experience of "Mannequin" .*{message}'):
            motionwright.reach("Mannequin", SPOT, experience="learn")
        assert (snapshot(), bpy.data.objects["Mannequin"].motionwright_experience) == (before, text)
    assert bpy.ops.motionwright.clear_experience() == {"FINISHED"}
    assert motionwright.get_experience("Mannequin")["reaches"] == []


@pytest.mark.alternate
def test_the_preview_follows_writes_nothing_and_ends_as_planned(character, registered, stage_file):
    add_marker("Target", SPOT)
    add_boxes("Crate", [((0.9, -0.55, 1.1), (1.2, -0.3, 1.4))])
    target, crate = bpy.data.objects["Target"], bpy.data.objects["Crate"]
    settings = bpy.context.scene.motionwright
    bpy.ops.motionwright.preview()
    assert "target is missing" in settle().message
    settings.reach.target, settings.reach.hand = target, "RIGHT"
    before = snapshot()
    assert settle().message == "As planned"
    assert (snapshot(), character.motionwright_experience) == (before, "")

    crate.location.x -= 1.3
    preview.step()
    assert ghost.sight.failed
    assert 'inside "Crate"' in ghost.sight.message
    crate.location.x += 1.3
    target.location.z += 0.02
    preview.step()
    assert ghost.sight.message == "Draft"
    assert np.allclose(ghost.sight.paths[0][-1], target.location, atol=0.01)

    (shown,) = settle().paths
    motionwright.reach(character, target, hand="right")
    assert np.allclose(shown[1:], overlay.drawing.paths[0][:, 1])
    reopen(stage_file)
    assert (preview.is_on(), ghost.sight.message) == (False, "")
