"""Captured clips drive public rigs."""

import pytest

from motionwright import navigate
from support.data import load_character
from support.mazes import add_maze, clips_of
from support.standard import assert_travels_to

pytestmark = pytest.mark.newest


@pytest.mark.parametrize(
    ("source", "name", "seed"),
    [
        ("cmu", "quaternius", 1),
        pytest.param("cmu", "rocketbox", 2, marks=pytest.mark.slow),
        pytest.param("cmu", "readyplayerme", 3, marks=pytest.mark.slow),
        ("accad", "rocketbox", 1),
        pytest.param("accad", "quaternius", 2, marks=pytest.mark.slow),
        pytest.param("accad", "readyplayerme", 4, marks=pytest.mark.slow),
    ],
)
def test_captured_clips_drive_a_rig_through_a_maze(source, name, seed):
    character, scale = load_character(name)
    goal = add_maze(character, scale, seed)
    result = navigate(character, tuple(goal), clips=clips_of(source))
    assert not result.warnings
    assert_travels_to(character, result.frames, goal, scale)
