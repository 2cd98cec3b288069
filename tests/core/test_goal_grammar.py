"""Goals and users' actions in plain words."""

import re

import pytest

from motionwright.planning_core.errors import InputError
from motionwright.planning_core.shots.goals.actions import read_actions
from motionwright.planning_core.shots.goals.facts import OUTSIDE, Fact
from motionwright.planning_core.shots.goals.grammar import Grammar

NAMES = [
    "Ann", "Bob", "Cup", "Cup.001", "Key", "Door", "SM_Table.003", "Table Lamp", "Salt and Pepper", "Garden",
    "CoffeePot", "Ann's Bag", "Box.001", "Box.002", "Open", "Café", "Switch", "The End", 'say "hi", ok',
    "杯子",
]  # fmt: skip
TABLE, LAMP = "SM_Table.003", "Table Lamp"
ON_TABLE, OUT = Fact("on", "Cup", TABLE), Fact("in", "Ann", OUTSIDE)


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("the cup is on the table and Ann is outside", [ON_TABLE, OUT]),
        ("THE CUP IS ON THE TABLE, ann is outside.", [ON_TABLE, OUT]),
        ("cup on table; Ann outside", [ON_TABLE, OUT]),
        ("\ufeffThe cup should be on top of the table.\r\nAnn is outdoors!", [ON_TABLE, OUT]),
        (["the cup stands on the table", "Ann is outside"], [ON_TABLE, OUT]),
        ("Cup.001 is on the table.", [Fact("on", "Cup.001", TABLE)]),
        ("box 2 is in box.001", [Fact("in", "Box.002", "Box.001")]),
        ("Ann isn't in the garden", [Fact("in", "Ann", "Garden", False)]),
        ("Ann is outside the garden", [Fact("in", "Ann", "Garden", False)]),
        ("Ann is garden", [Fact("in", "Ann", "Garden")]),
        ("Ann and Bob are outside", [OUT, Fact("in", "Bob", OUTSIDE)]),
        ("Ann has the cup and the key", [Fact("holds", "Ann", "Cup"), Fact("holds", "Ann", "Key")]),
        ("Ann is outside and does not hold the key", [OUT, Fact("holds", "Ann", "Key", False)]),
        ("the door is unlocked and shut", [Fact("locked", "Door", "", False), Fact("closed", "Door")]),
        ("the door is no longer closed", [Fact("open", "Door")]),
        ("the key is in Bob's hand", [Fact("holds", "Bob", "Key")]),
        ("the key is held by Bob", [Fact("holds", "Bob", "Key")]),
        ("Bob is carrying the coffee pot", [Fact("holds", "Bob", "CoffeePot")]),
        ("salt and pepper is in Ann's bag", [Fact("in", "Salt and Pepper", "Ann's Bag")]),
        ("\u201cOpen\u201d is next to 'The End'", [Fact("at", "Open", "The End")]),
        ("Ann is at the cafe\u0301", [Fact("at", "Ann", "Café")]),
        ("杯子 is on the table", [Fact("on", "杯子", TABLE)]),
    ],
)
def test_a_goal_is_understood(text, facts):
    assert Grammar(NAMES).read(text) == facts


@pytest.mark.parametrize("name", NAMES)
def test_a_fact_reads_back_from_its_own_words(name):
    grammar = Grammar(NAMES, [("is lit", False), ("switches", True)])
    for fact in (
        Fact("on", name, "Key"),
        Fact("holds", "Bob", name),
        Fact("is lit", name),
        Fact("switches", name, "Key"),
    ):
        assert grammar.read(str(fact)) == [fact]
        assert grammar.read(str(fact.opposite)) == [fact.opposite]


def test_an_object_named_outside_is_what_outside_means():
    assert Grammar([*NAMES, "outside"]).read("Ann is Outside") == [Fact("in", "Ann", "outside")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann is outside and the cupp is on the table", 'no object "cupp" in the scene. Did you mean "Cup"'),
        ("the box is on the table", 'could be any of "Box.001", "Box.002"'),
        ("the door is closd", 'Did you mean "closed"'),
        ("the lamp is lit", "declare an action"),
        ("put the cup on the table", "Say how things are to end"),
        ("open the door", "Say how things are to end"),
        ("Ann", "Say how things are to end"),
        ("Ann is", '"Ann is" was not understood'),
        ("the cup is on", "was not understood"),
        ("Ann is outside or Bob is outside", "was not understood"),
        ("cup " * 2000, "the limit is"),
        (7, "must be text"),
    ],
)
def test_what_is_not_understood_is_quoted(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Grammar(NAMES).read(text)


def test_effects_add_words_that_goals_can_use():
    table = {
        "Name": "switch on",
        "parameters": ["lamp", "switch"],
        "preconditions": "?switch controls ?lamp and ?lamp is not switched on",
        "effect": ["?lamp is switched on", "?who has worked"],
    }
    (action,), grammar = read_actions([table], NAMES)
    assert action.preconditions == (
        Fact("controls", "?switch", "?lamp"),
        Fact("is switched on", "?lamp", "", False),
    )
    assert grammar.read("the lamp is switched on and Ann has worked") == [
        Fact("is switched on", LAMP),
        Fact("has worked", "Ann"),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "Pick"}, "A built-in action has that name"),
        ({"name": 3}, "It needs a name"),
        ({"effects": ""}, "It has no effects"),
        ({"efects": "x"}, 'Did you mean "effects"'),
        ({"effects": "?lamb is lit"}, 'There is no parameter "?lamb". Did you mean "?lamp"'),
        ({"effects": "?lamp is lit and ?lamp is not lit"}, "and the opposite"),
        ({"preconditions": "?who holds the kye"}, 'Did you mean "Key"'),
        ({"tasks": [{"kind": "reach", "target": "?switch"}]}, 'There is no parameter "?switch"'),
        ({"tasks": [{"kind": "reach", "target": object()}]}, "Use only text, numbers and lists"),
        ({"tasks": "reach"}, "must be a list of tables"),
        ({"parameters": {"lamp": ["Lantern"]}}, 'There is no object "Lantern"'),
        ({"cost": float("nan")}, "cost must be a number"),
    ],
)
def test_a_wrong_action_is_named(change, message):
    table = {"name": "light", "parameters": ["lamp"], "effects": "?lamp is lit"} | change
    with pytest.raises(InputError, match=f"^Action 1.*{re.escape(message)}"):
        read_actions([table], NAMES)
