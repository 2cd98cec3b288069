"""Agents baked as keyed copies, judged from what Blender plays."""

from contextlib import ExitStack
from dataclasses import replace

import bpy
import numpy as np
import pytest

from motionwright.addon.crowds.figures import read_figure
from motionwright.addon.demos.creatures import add_dog, add_fish
from support.crowd_walks import simulated
from support.data import HUMANOIDS, load_character
from support.rigify_human import saved_human
from support.scenes import empty_file, go_to, play, reopen, snapshot
from support.standard import beyond_limits, meshes_of, skin_points
from support.walkers import add_world, bake, judged, put_away

pytestmark = pytest.mark.newest


def cast(character, scene, frames, **fields):
    """Return a character's Figure, and the Trails and the World of a scene for its size."""
    figure = read_figure(character)
    put_away(character)
    return figure, *simulated(scene, frames, scale=figure.scale or 1.0, radius=figure.radius, **fields)


def assert_walks(character, scene, frames, agent=0, first=1, **fields):
    figure, trails, world = cast(character, scene, frames, **fields)
    add_world(world)
    (walker,), warnings = bake(figure, trails, world, [agent])
    figures = judged(walker, figure, trails, agent, (first, min(frames, trails.ends[agent])))
    if not figure.scale:  # the limit is a person's, and a short pendulum is quicker
        figures["snap_deg_s2"] *= figure.rig.body.scale
    assert not warnings
    assert not beyond_limits(figures), figures
    assert figures["astray_cm"] < (4 if figure.scale else 15)


@pytest.mark.parametrize(
    ("scene", "agent", "first"), [("doorway", 3, 60), ("stairs", 0, 70), ("running", 0, 1)]
)
def test_the_mannequin_meets_the_standard(scene, agent, first):
    assert_walks(load_character("mannequin")[0], scene, first + 55, agent, first)


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["doorway", "stairs", "ramp"])
@pytest.mark.parametrize("name", sorted(HUMANOIDS.keys() - {"knight"}))
def test_public_rigs_meet_the_standard(name, scene):
    assert_walks(load_character(name)[0], scene, 160)


@pytest.mark.slow
def test_rigify_is_keyed_on_its_controls(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp()))
    assert_walks(bpy.data.objects["rig"], "open_ground", 40)


def test_a_dog_plants_its_paws():
    empty_file()
    assert_walks(add_dog("Dog"), "open_ground", 50, speed=0.9)


def test_a_copy_has_its_size_and_leaves_and_all_can_be_taken_back():
    character = load_character("mannequin")[0]
    bpy.context.scene.unit_settings.scale_length = 0.5
    character.location, character.rotation_euler, character.scale = (7, 3, 1), (0, 0, 1), (2, 2, 2)
    figure, trails, world = cast(character, "open_ground", 30)
    trails.sizes[0], trails.ends[0] = 0.8, 20
    bake(figure, trails, world, [])
    before = snapshot()
    with ExitStack() as undo:
        (walker,), _ = bake(figure, trails, world, [0], undo, start=101)
        go_to(120)
        skin = 0.5 * skin_points(walker)
        assert np.ptp(skin[:, 2]) == pytest.approx(0.8 * 1.8, abs=0.07)
        assert np.abs(skin.mean(0) - trails.positions[19, 0])[:2].max() < 0.15
        go_to(121)
        assert not meshes_of(walker)
        assert walker.hide_viewport
        go_to(1)
        assert meshes_of(walker)
    assert snapshot() == before


def test_an_unevenly_scaled_character_is_evened_out_with_a_warning():
    character = load_character("mannequin")[0]
    character.scale.x = 1.2
    figure, trails, world = cast(character, "open_ground", 20)
    walkers, warnings = bake(figure, trails, world, [0, 1])
    assert ["unevenly" in each for each in warnings] == [True]
    assert judged(walkers[1], figure, trails, 1)["astray_cm"] < 4


def test_an_agent_that_cannot_get_clear_is_named():
    figure, trails, world = cast(load_character("mannequin")[0], "doorway", 12)
    trails.positions[:, 0] = 0, 3, 0
    _, warnings = bake(figure, trails, world, [0])
    assert warnings[0].startswith('"Agent 0" misses the motion standard: the ')


def test_a_swimmer_points_along_its_trail_banks_and_loops_its_action():
    empty_file()
    fish = add_fish("Fish")
    figure, trails, world = cast(fish, "open_ground", 150)
    angles = np.arange(150) / 24
    spiral = np.column_stack([np.sin(angles), -np.cos(angles), 0.5 * angles])
    trails = replace(trails, positions=spiral[:, None].repeat(12, 1), headings=angles[:, None].repeat(12, 1))
    swimmers, _ = bake(figure, trails, world, [0, 1], flies=[True, True])
    go_to(100)
    axes, skin = np.array(swimmers[0].matrix_world.to_3x3().normalized()), skin_points(swimmers[0])
    along = spiral[100] - spiral[98]
    assert -axes[:, 1] @ along / np.linalg.norm(along) > 0.99
    assert axes[:2, 2] @ -spiral[99, :2] > 0.05
    assert np.linalg.norm(skin.mean(0) - spiral[99]) < figure.radius
    tails = [np.linalg.inv((bones := play(each, range(140, 150)))[:, 0]) @ bones[:, -1] for each in swimmers]
    assert np.ptp(tails[0], axis=0).max() > 0.05
    assert np.abs(tails[0] - tails[1]).max() > 0.02
