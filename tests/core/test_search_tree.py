import os

import numpy as np
import pytest

from motionwright.planning_core import kernel_cache
from motionwright.planning_core.navigation import tree_cache
from motionwright.planning_core.navigation.lookup import GOAL_CELL, UNIT
from motionwright.planning_core.navigation.machine import STAND
from motionwright.planning_core.navigation.tables import Tables
from motionwright.planning_core.navigation.tree import grow_tree
from motionwright.planning_core.progress import finish
from support.routes import toy_machine

pytestmark = pytest.mark.newest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(kernel_cache.ENVIRONMENT_VARIABLE, str(tmp_path))
    monkeypatch.setattr(tree_cache, "_recent", {})
    return tmp_path / "trees"


def fetch(agile=False, megabytes=1):
    """Return a tree as a new process would get it, and whether it had to be grown."""
    tree_cache._recent.clear()
    reports = []
    return finish(tree_cache.cached_tree(Tables(toy_machine(agile)), megabytes), reports.append), bool(
        reports
    )


@pytest.mark.parametrize("megabytes", [1, 2])
def test_a_tree_fills_its_budget_and_keeps_to_it(megabytes):
    assert 0.9 < finish(grow_tree(Tables(toy_machine()), megabytes)).nbytes / (1e6 * megabytes) <= 1


def test_nodes_are_where_their_moves_lead_and_where_the_goal_gridmap_has_them():
    machine = toy_machine()
    tree = finish(grow_tree(tables := Tables(machine), 1))
    for number in np.random.default_rng(0).integers(len(tree.nodes), size=200):
        moves, node = [], tree.nodes[number]
        while node["parent"] >= 0:
            moves.insert(0, machine.moves[tables.moves["number"][node["move"]]])
            node = tree.nodes[node["parent"]]
        place, yaw, gait = 0j, 0.0, moves[0].source
        for move in moves:
            assert move.source == gait
            place, yaw, gait = (
                place + np.exp(1j * yaw) * complex(*move.end[:2]),
                yaw + move.end[2],
                move.target,
            )
        node, root = tree.nodes[number], tree.roots[moves[0].source]
        assert abs(UNIT * complex(node["x"], node["y"]) - place) < UNIT
        assert node["cost"] == pytest.approx(sum(move.cost for move in moves))
        cell = np.searchsorted(tree.goals, number, "right") - 1 - root["offset"]
        standing, *square = np.unravel_index(cell, (2, 2 * root["half"], 2 * root["half"]))
        assert standing == (gait == STAND)
        middle = GOAL_CELL * (np.array(square) + 0.5 - root["half"])
        assert np.abs(middle - [place.real, place.imag]).max() <= GOAL_CELL / 2 + 1e-9


def test_a_tree_is_grown_once_for_each_machine_and_size(folder, monkeypatch):
    first, grown = fetch()
    assert grown
    assert finish(tree_cache.cached_tree(Tables(toy_machine(False)), 1)) is first
    second, grown = fetch()
    assert not grown
    assert all(np.array_equal(*pair) for pair in zip(first, second, strict=True))
    assert fetch(agile=True)[1]
    assert fetch(megabytes=2)[1]
    monkeypatch.setattr(tree_cache, "FORMAT", tree_cache.FORMAT + 1)
    assert fetch()[1]
    assert len(list(folder.iterdir())) == 4


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: data[:5000] + b"!!" + data[5002:]])
def test_a_damaged_tree_is_replaced(folder, damage):
    fetch()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert fetch()[1]
    assert not fetch()[1]


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.write_text("not a folder")
    assert len(fetch()[0].nodes) > 10_000


def test_the_trees_that_were_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(tree_cache, "_MOST_ON_DISK", 25)
    folder.mkdir()
    for time, name in enumerate(["notes.txt", "crashed.part", "a.tree", "b.tree", "c.tree"]):
        (folder / name).write_bytes(bytes(10))
        os.utime(folder / name, (time, time))
    fetch()
    assert {path.name for path in folder.iterdir() if path.stat().st_size == 10} == {
        "notes.txt",
        "b.tree",
        "c.tree",
    }
