"""The search for actions, with made-up motion planners."""

import pytest

from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.progress import Progress, finish
from motionwright.planning_core.shots.goals import search
from motionwright.planning_core.shots.goals.actions import read_actions
from motionwright.planning_core.shots.goals.domain import Domain
from motionwright.planning_core.shots.goals.facts import ASIDE, Fact
from motionwright.planning_core.shots.goals.pursuit import MOST_FAILURES, Pursuit, check_goal
from motionwright.planning_core.shots.goals.situation import Situation, Thing

HOUSE = {
    "Ann": Thing("character", (0, 0, 0), 0),
    **{name: Thing("movable", (1, row, 1), 0) for row, name in enumerate(("Cup", "Box", "Key", "Tray"))},
    **{name: Thing("fixed", (3, row, 0), 0) for row, name in enumerate(("Table", "Shelf", "Lamp", "Switch"))},
    "Drawer": Thing("fixture", (1, 2, 1), 0),
    "Door": Thing("fixture", (0, -3, 1), 0),
    "Outside": Thing("place", (0, -5, 0), 1),
}
USUAL = (
    "Cup, Box and Tray are on Shelf, Key is in Drawer and on Drawer, Drawer is shut, Door is shut and locked"
)
BOB = {"Bob": Thing("character", (9, 9, 0), 0)}
LOCKED_IN = {"facts": "Door is shut and locked", "more": {"Key": Thing("movable", (0, -6, 0), 1)}}
ESCAPE = ["open Drawer", "pick Key", "unlock Door", "open Door", "go in Outside"]


def domain_of(goal, facts=USUAL, more=None, actions=(), passages=None):
    things = HOUSE | (more or {})
    declared, grammar = read_actions(actions, things)
    cast = tuple(name for name, each in things.items() if each.role == "character")
    given = frozenset(grammar.read(facts, invents=True))
    situation = Situation(things, given, cast, {"Door": ("Key",)}, passages or {"Door": (0, 1)})
    check_goal(wanted := grammar.read(goal), situation)
    return Domain(situation, wanted, declared)


def spelt(moves):
    return [
        " ".join(filter(None, [who * (who != "Ann"), action, *args])).replace(ASIDE, "aside")
        for action, who, args in (each.step for each in moves)
    ]


def plan(*args, **options):
    return spelt(finish(search.find_plan(domain_of(*args, **options))))


class Planners:
    """`judge` takes an attempt and the steps before it, and returns an error or None."""

    def __init__(self, judge):
        self.judge, self.done, self.asked = judge, [], []

    def perform(self, attempt):
        yield Progress("", 0)
        self.asked += spelt([attempt])
        if error := self.judge(attempt, spelt(self.done)):
            raise error
        self.done.append(attempt)

    def retreat(self, count):
        del self.done[count:]

    def suspects(self, step, error):
        return [Fact(ASIDE, each) for each in (getattr(error, "blocker", None) or "").split()]


def pursue(judge, *args, **options):
    pursuit = Pursuit(domain_of(*args, **options), planners := Planners(judge))
    assert finish(pursuit.run()) == planners.done
    return planners, pursuit.notes


def test_a_key_is_fetched_from_a_drawer_for_a_locked_door():
    assert plan("Ann is outside") == ESCAPE


def test_what_is_true_needs_nothing():
    assert plan("the cup is on the shelf and the door is locked") == []


@pytest.mark.parametrize(
    "goal", ["Ann is outside and the cup is on the table", "the cup is on the table and Ann is outside"]
)
def test_leaving_comes_last_in_whatever_order_it_is_said(goal):
    steps = plan(goal)
    assert sorted(steps) == sorted([*ESCAPE, "pick Cup", "place Cup on Table"])
    assert steps[-1] == "go in Outside"


def test_what_had_to_be_opened_is_shut_again():
    steps = plan("Ann is outside, the drawer is closed and the door is closed")
    assert steps.index("pick Key") < steps.index("close Drawer") < steps.index("go in Outside")
    assert steps[-2:] == ["close Door", "go in Outside"]


def test_an_open_way_round_is_preferred_to_a_locked_door():
    more = {name: Thing("fixture", (5, 0, 1), 0) for name in ("Back", "Gate")}
    passages = {"Door": (0, 1), "Back": (0, 2), "Gate": (2, 1)}
    steps = plan("Ann is outside", f"{USUAL}, Back is open, Gate is shut", more, passages=passages)
    assert steps == ["open Gate", "go in Outside"]


def test_a_stack_is_taken_apart_and_built_from_below():
    facts = "Tray is on Shelf, Box is on Tray, Cup is on Shelf"
    steps = plan("Cup is on Box and Box is on Table and Tray is on Table", facts)
    assert len(steps) == 6
    assert steps.index("place Box on Table") < min(steps.index("pick Tray"), steps.index("place Cup on Box"))


def test_full_hands_are_emptied_and_things_handed_over():
    facts = "Ann holds Cup and Box, Door is shut"
    assert plan("the door is open and Ann has the cup", facts) == ["place Box aside", "open Door"]
    assert plan("Bob has the cup", facts, BOB) == ["give Cup Bob"]


SWITCH_ON = {
    "name": "switch on",
    "parameters": ["lamp", "switch"],
    "preconditions": "?switch controls ?lamp",
    "effects": "?lamp is lit",
    "tasks": [{"kind": "reach", "target": "?switch"}],
}


def test_users_actions_chain_with_each_other_and_with_the_built_in_ones():
    read = {"name": "read", "preconditions": "Lamp is lit and ?who holds Box", "effects": "?who is informed"}
    facts, far = f"{USUAL}, Switch controls Lamp", {"Switch": Thing("fixed", (0, -6, 1), 1)}
    steps = plan("Ann is informed", facts, far, [read, SWITCH_ON])
    assert sorted(steps) == sorted([*ESCAPE[:-1], "switch on Lamp Switch", "pick Box", "read"])
    assert steps[-1] == "read"


@pytest.mark.parametrize(
    ("goal", "options", "reason"),
    [
        ("Ann is outside", LOCKED_IN, "Ann holds Key. But that needs first that Door is open"),
        ("the table is on the shelf", {}, '"Table" cannot be moved'),
        ("the drawer is locked", {}, "No action has that effect"),
        ("the drawer is open", {"facts": "Drawer is locked"}, 'no key for "Drawer"'),
        ("the lamp is lit", {"actions": [SWITCH_ON]}, '"switch on" has no objects for its parameters'),
        ("Ann is outside and the door is locked", {}, "no order of actions"),
    ],
)  # fmt: skip
def test_a_hopeless_goal_gets_a_reason(goal, options, reason):
    with pytest.raises(PlanningError, match=reason) as caught:
        plan(goal, **options)
    assert caught.value.stage == "goal"


@pytest.mark.parametrize(
    "goal",
    [
        "the door is open and closed",
        "the cup is on the table and the cup is on the shelf",
        "Ann has the cup and the cup is on the table",
        "the cup is on the box and the box is on the cup",
        "Ann has the cup, the box and the key",
        "the table is open",
        "the table holds the cup",
        "the cup is on the cup",
    ],
)
def test_nonsense_is_bad_input(goal):
    with pytest.raises(InputError):
        domain_of(goal)


def test_bystanders_cost_the_search_nothing():
    def states(count):
        more = {f"Jar {n}": Thing("movable", (n % 30, n // 30, 1), 0) for n in range(count)}
        more |= {f"Extra {n}": Thing("character", (20, n, 0), 0) for n in range(count // 4)}
        goal = ", ".join(f"Jar {n} is on the table" for n in range(12)) + " and Ann is outside"
        seen = []
        return spelt(finish(search.find_plan(domain_of(goal, USUAL, more)), seen.append)), len(seen)

    (steps, few), (same, many) = states(12), states(800)
    assert (steps, few) == (same, many)
    assert len(steps) == 24 + len(ESCAPE)
    assert many < 150


def test_the_search_is_bounded(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 10)
    with pytest.raises(PlanningError, match="within the search's limit"):
        plan("Ann is outside")


def test_the_box_that_blocks_the_cup_is_moved():
    def judge(attempt, before):
        if attempt.step.args == ("Cup",) and "place Box aside" not in before:
            return PlanningError("No room. Make some.", "grasp", "Box")
        return None

    planners, notes = pursue(judge, "the drawer is open and the cup is on the table")
    assert [each for each in spelt(planners.done) if each != "open Drawer"] == [
        "pick Box", "place Box aside", "pick Cup", "place Cup on Table"
    ]  # fmt: skip
    assert len(notes) == 1
    assert notes[0].startswith('"Ann" could not pick up "Cup": No room. "Box" seemed to be in the way')


def test_a_suspect_that_cannot_be_moved_is_left_for_the_next():
    def judge(attempt, before):
        if attempt.step.args == ("Tray",):
            return PlanningError("Too heavy.", "weight")
        is_blocked = attempt.step.args == ("Cup",) and "place Box aside" not in before
        return PlanningError("No room.", "grasp", "Tray Box") if is_blocked else None

    planners, _ = pursue(judge, "Ann has the cup")
    assert planners.asked == ["pick Cup", "pick Tray", "pick Box", "place Box aside", "pick Cup"]


def test_another_character_fetches_what_one_cannot_reach():
    def judge(attempt, _):
        return PlanningError("Too high.", "grasp") if attempt.step[:2] == ("pick", "Ann") else None

    assert spelt(pursue(judge, "Ann has the cup", more=BOB)[0].done) == ["Bob pick Cup", "Bob give Cup Ann"]


def test_other_spots_and_then_the_other_hand_are_tried():
    planners = None

    def judge(attempt, _):
        is_awkward = attempt.step.action == "place" and not planners.done[0].swaps_hands
        return PlanningError("No grasp lasts.", "regrasp") if is_awkward else None

    planners = Planners(judge)
    finish(Pursuit(domain_of("the cup is on the table"), planners).run())
    assert planners.asked == ["pick Cup", *["place Cup on Table"] * 3, "pick Cup", "place Cup on Table"]


def test_a_way_that_the_floor_plan_lacks_gets_one_try():
    assert spelt(pursue(lambda *_: None, "Ann is outside", **LOCKED_IN)[0].done) == ["go in Outside"]
    with pytest.raises(PlanningError, match="Ann holds Key") as caught:
        pursue(lambda *_: PlanningError("No way.", "route"), "Ann is outside", **LOCKED_IN)
    assert caught.value.blocker == "Door"


def test_giving_up_is_bounded_and_tells_the_first_cause():
    more = {f"Jar{n}": Thing("movable", (n, 0, 1), 0) for n in range(100)} | BOB
    planners = Planners(lambda *_: PlanningError("No room.", "grasp", f"Jar{len(planners.asked)}"))
    with pytest.raises(PlanningError, match="No room") as caught:
        finish(Pursuit(domain_of("Ann has the cup", more=more), planners).run())
    assert (caught.value.stage, caught.value.blocker) == ("grasp", "Jar1")
    assert len(planners.asked) <= MOST_FAILURES
