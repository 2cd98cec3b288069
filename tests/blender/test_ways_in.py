"""Script, operator, sidebar and job file are one behaviour."""

import threading

import bpy
import pytest

import motionwright
from motionwright.addon.demos.sets import add_marker
from support.scenes import NEAR, keys, reopen, save, select_only, snapshot
from support.standard import assert_palm_on


def current_keys():
    return keys(bpy.data.objects["Mannequin"].animation_data.action)


def last_frame(character):
    return int(character.animation_data.action.frame_range[1])


def test_every_way_in_gives_the_same_keys(character, registered, tmp_path):
    add_marker("Cup", NEAR)
    scene = save(tmp_path / "scene.blend")
    expected = keys(motionwright.reach("Mannequin", "Cup", hand="left", hold=0.25, arrival=45, seed=5).action)

    reopen(scene)
    bpy.ops.motionwright.reach(
        character="Mannequin", target="Cup", hand="LEFT", hold=0.25, arrival=45, seed=5
    )
    assert current_keys() == expected

    reopen(scene)
    settings = bpy.context.scene.motionwright
    settings.reach.seed, sidebar = 5, settings.reach
    sidebar.target, sidebar.hand, sidebar.hold = bpy.data.objects["Cup"], "LEFT", 0.25
    sidebar.use_arrival, sidebar.arrival = True, 45
    bpy.ops.motionwright.reach("INVOKE_DEFAULT")
    assert current_keys() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\nseed = 5\n[[task]]\nkind = "reach"\n'
        'character = "Mannequin"\ntarget = "Cup"\nhand = "left"\nhold = 0.25\narrival = 45\n'
    )
    motionwright.run_job(job)
    reopen(tmp_path / "out.blend")
    assert current_keys() == expected


@pytest.mark.once
def test_every_way_in_gives_the_same_traverse(character, registered, tmp_path):
    add_marker("Door", (0, -2, 0))
    bpy.context.scene.collection.children.link(way := bpy.data.collections.new("Way"))
    way.objects.link(add_marker("Corner", (1, -1, 0)))
    scene = save(tmp_path / "scene.blend")
    fields = {"waypoints": "Way", "speed": 1.25, "heading": 90, "seed": 5}
    expected = keys(motionwright.traverse("Mannequin", "Door", crawl="never", **fields).action)

    reopen(scene)
    bpy.ops.motionwright.traverse(character="Mannequin", goal="Door", crawl="NEVER", **fields)
    assert current_keys() == expected

    reopen(scene)
    sidebar = bpy.context.scene.motionwright.traverse
    sidebar.goal, sidebar.waypoints = bpy.data.objects["Door"], bpy.data.collections["Way"]
    sidebar.use_speed, sidebar.speed, sidebar.use_heading, sidebar.heading = True, 1.25, True, 90
    sidebar.crawl, sidebar.seed = "NEVER", 5
    bpy.ops.motionwright.traverse("INVOKE_DEFAULT")
    assert current_keys() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\nseed = 5\n[[task]]\nkind = "traverse"\n'
        'goal = "Door"\nwaypoints = ["Corner"]\nspeed = 1.25\nheading = 90\ncrawl = "never"\n'
    )
    motionwright.run_job(job)
    reopen(tmp_path / "out.blend")
    assert current_keys() == expected


def test_a_script_needs_no_selection_and_starts_no_thread(character, monkeypatch):
    started = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread.name))
    select_only()
    assert_palm_on(character, "hand.R", NEAR, motionwright.reach("Mannequin Body", NEAR).frames[1])
    assert not started
    assert not bpy.context.selected_objects


def test_the_operator_takes_character_and_target_from_the_selection(character, registered):
    other = motionwright.add_mannequin("Other", location=(3, 0, 0))
    select_only(add_marker("Cup", NEAR), character.children[0])
    assert bpy.ops.motionwright.reach() == {"FINISHED"}
    assert other.animation_data is None
    assert_palm_on(character, "hand.R", NEAR, last_frame(character))


def test_the_sidebar_outranks_the_selection_and_arguments_outrank_the_sidebar(character, registered):
    other = motionwright.add_mannequin("Other", location=(3, 0, 0))
    settings = bpy.context.scene.motionwright
    settings.character, settings.reach.target, settings.reach.hand = (
        character,
        add_marker("Cup", NEAR),
        "RIGHT",
    )
    select_only(add_marker("Decoy", (3, -0.4, 1.2)), other)
    bpy.ops.motionwright.reach(hand="LEFT")
    assert other.animation_data is None
    assert_palm_on(character, "hand.L", NEAR, last_frame(character))


def test_the_operator_works_in_pose_mode(character, registered):
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.motionwright.reach(target_location=NEAR)
    assert character.mode == "POSE"
    assert_palm_on(character, "hand.R", NEAR, last_frame(character))


def test_the_operator_reports_an_error_and_changes_nothing(character, registered):
    before = snapshot()
    with pytest.raises(RuntimeError, match="target is missing") as caught:
        bpy.ops.motionwright.reach()
    assert "Traceback" not in str(caught.value)
    assert snapshot() == before


def test_add_target_puts_the_sidebars_target_at_the_cursor(character, registered):
    bpy.context.scene.cursor.location = NEAR
    bpy.ops.motionwright.add_target()
    assert bpy.context.scene.motionwright.reach.target.location[:] == pytest.approx(NEAR)


def test_a_target_added_to_a_new_character_can_be_reached_as_it_is(character, registered):
    character.rotation_euler.z = 2
    bpy.context.view_layer.update()
    bpy.ops.motionwright.add_target()
    ahead = character.matrix_world.inverted() @ bpy.context.scene.motionwright.reach.target.location
    assert ahead.y < -0.3
    assert ahead.z > 1
    assert bpy.ops.motionwright.reach() == {"FINISHED"}


def test_registering_can_be_repeated_and_leaves_nothing_behind():
    for _ in range(2):
        motionwright.register()
        assert "reach" in dir(bpy.ops.motionwright)
        assert bpy.context.scene.motionwright.reach.hand == "AUTO"
        motionwright.unregister()
        assert not hasattr(bpy.context.scene, "motionwright")
        assert not [name for name in dir(bpy.types) if name.startswith("MOTIONWRIGHT_")]


def test_sidebar_settings_survive_saving(character, registered, tmp_path):
    settings = bpy.context.scene.motionwright
    settings.character, settings.reach.seed = character, 9
    settings.reach.target, settings.reach.hand, settings.reach.hold = add_marker("Cup", NEAR), "BOTH", 1.5
    reopen(save(tmp_path / "scene.blend"))
    settings = bpy.context.scene.motionwright
    assert (settings.character.name, settings.reach.seed) == ("Mannequin", 9)
    assert (settings.reach.target.name, settings.reach.hand, settings.reach.hold) == ("Cup", "BOTH", 1.5)
