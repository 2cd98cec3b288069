"""The order in which a shot's tasks are planned."""

import pytest

from motionwright.planning_core.errors import InputError
from motionwright.planning_core.shots.agenda import Agenda, Item


def item(name, kind="go", *others, **fields):
    character = name.split()[0]
    return Item(name, kind, character, (character, *others), **fields)


def starts(*items):
    """Every task takes 10 frames, but a wait for another 1."""
    agenda, found = Agenda(items, 1), {}
    while turn := agenda.next():
        found[turn.name] = agenda.start_of(turn)
        agenda.finish(turn, found[turn.name] + (1 if turn.until else 10))
    return list(found.items())


def test_lists_run_side_by_side_in_the_order_of_their_starts():
    found = starts(item("Ann 1"), item("Ann 2"), item("Bob 1", start=5), item("Bob 2"))
    assert found == [("Ann 1", 1), ("Bob 1", 5), ("Ann 2", 11), ("Bob 2", 15)]


def test_a_wait_ends_after_its_task_and_its_pause():
    found = starts(item("Ann 1"), item("Ann 2"), item("Bob 1", "wait", until="Ann 2", pause=3), item("Bob 2"))
    assert dict(found)["Bob 2"] == 24


def test_a_place_waits_for_the_object_to_be_handed_over():
    found = starts(
        item("Bob places", "place", "Cup", thing="Cup"),
        item("Ann picks", "pick", "Cup", thing="Cup"),
        item("Ann gives", "give", "Bob", "Cup", thing="Cup", to="Bob"),
    )
    assert found == [("Ann picks", 1), ("Ann gives", 11), ("Bob places", 21)]


def test_nobody_picks_what_another_has_yet_to_put_down():
    found = starts(
        item("Ann picks", "pick", "Cup", thing="Cup"),
        item("Ann walks"),
        item("Ann places", "place", "Cup", thing="Cup"),
        item("Bob picks", "pick", "Cup", thing="Cup"),
    )
    assert found[-1] == ("Bob picks", 31)


def test_a_look_is_planned_after_what_it_sees():
    found = starts(
        item("Bob looks", "look", watches="Ann", span=15), item("Ann 1"), item("Ann 2"), item("Ann 3")
    )
    assert [name for name, _ in found] == ["Ann 1", "Ann 2", "Bob looks", "Ann 3"]


def test_a_wait_for_a_later_task_of_the_same_list_is_refused():
    with pytest.raises(InputError, match='"Ann 1" would wait for ever'):
        starts(item("Ann 1", "wait", until="Ann 2"), item("Ann 2"))
