"""The manipulation planner, judged from the joints of the Motion that it returns."""

import numpy as np
import pytest

from motionwright.planning_core.body.skeleton import Pose
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.rigid import all_placed, inverted, placed, rigid
from motionwright.planning_core.geometry.world import Obstacle
from motionwright.planning_core.manipulation.diagnosis import explain
from motionwright.planning_core.manipulation.itinerary import NoWayError
from motionwright.planning_core.manipulation.marks import GraspMark
from motionwright.planning_core.manipulation.performance import Performance
from motionwright.planning_core.manipulation.planner import make_worksite, plan_move
from motionwright.planning_core.manipulation.prop import Prop
from motionwright.planning_core.manipulation.task import Move, Pick, Place
from motionwright.planning_core.manipulation.workers import Character, FaultError, Station
from motionwright.planning_core.progress import finish
from support.errands import THINGS, block, table
from support.figures import box, room, turn
from support.trips import angle

TOP = 0.92
TABLE = Obstacle("Table", np.add(table(1.3, 0.7, TOP), (0, -0.66, 0)))


def at(x, y=-0.45, z=TOP, degrees=(0, 0, 0)):
    return rigid(turn(*degrees), np.array([x, y, z], float))


def target(placement):
    return Target('"Goal"', placement[:3, 3], placement[:3, :3])


HERE, THERE, UPSIDE_DOWN = at(-0.2), at(0.1), at(0.2, z=TOP + 0.2, degrees=(180, 0, 0))


@pytest.fixture(scope="module")
def move(rig):
    def plan(
        thing="can", start=HERE, goal=THERE, obstacles=(TABLE,), pose=None, marks=(), kind=Move, **fields
    ):
        task = Pick("Thing", **fields) if goal is None else kind("Thing", target(goal), **fields)
        prop = Prop("Thing", THINGS[thing] if isinstance(thing, str) else thing, start)
        characters = [Character("Ann", rig.body, pose or rig.pose())]
        motion = finish(plan_move(characters, room(*obstacles), prop, task, 24, grasp_marks=marks))
        path = motion.props["Thing"]
        assert np.allclose(path[0], start)
        assert goal is None or np.allclose(path[-1], goal, atol=1e-6)
        is_held = np.zeros(len(motion), bool)
        for _, joint, _, first, last in motion.attachments:
            hands = rigid(motion.poses.rotations[:, joint], motion.poses.positions[:, joint])
            assert (
                np.ptp((inverted(path) @ hands)[first : last + 1, :3] * [0.1, 0.1, 0.1, 1], axis=0).max()
                < 0.001
            )
            is_held[first : last + 1] = True
        assert np.abs(np.diff(path, axis=0))[~(is_held[1:] | is_held[:-1])].max(initial=0) < 1e-4
        return motion

    return plan


@pytest.fixture(scope="module")
def plain(move):
    return move()


def refusal(move, *arguments, **fields):
    with pytest.raises(PlanningError) as caught:
        move(*arguments, **fields)
    return caught.value


def test_a_light_thing_takes_one_hand_and_one_grasp_and_no_step(plain, rig):
    assert [phase.label for phase in plain.phases] == ["reach", "transfer", "release"]
    assert [each.joint for each in plain.attachments] == [rig["hand.R"]]
    assert not plain.travels
    assert plain.warnings == ()
    idle = plain.poses.positions[24:, rig["hand.L"]] - plain.poses.positions[24:, rig["upper_arm.L"]]
    assert angle(idle, np.array([0, 0, -1.0])).max() < 30, "the idle arm hangs"


@pytest.mark.parametrize(("x", "hand"), [(-0.35, "hand.R"), (0.35, "hand.L")])
def test_a_thing_to_one_side_is_taken_by_the_hand_on_that_side(move, rig, x, hand):
    motion = move(start=at(x), goal=at(-0.3 * x))
    assert [each.joint for each in motion.attachments] == [rig[hand]]


def test_the_hand_comes_and_goes_along_one_line_and_the_eyes_lead(plain, rig):
    _, joint, _, first, last = plain.attachments[0]
    wrists = placed(inverted(plain.props["Thing"]), plain.poses.positions[:, joint])
    coming, going = wrists[first - 4] - wrists[first], wrists[last + 8] - wrists[last]
    assert min(np.linalg.norm(coming), np.linalg.norm(going)) > 0.005
    assert angle(coming, going) < 8

    gaze = plain.poses.rotations[:, rig["head"]] @ [0, -1.0, 0]
    sight = angle(gaze, HERE[:3, 3] - plain.poses.positions[:, rig["head"]])
    distances = np.linalg.norm(wrists - wrists[first], axis=1)
    assert np.argmax(sight < 0.5 * (sight[0] + sight[first])) < np.argmax(distances < 0.5 * distances[0])


def test_no_single_grasp_turns_a_carton_over_so_it_changes_hands(move, rig):
    prop, task = Prop("Thing", THINGS["carton"], HERE), Move("Thing", target(UPSIDE_DOWN))
    site = finish(
        make_worksite([Character("Ann", rig.body, rig.pose())], room(TABLE), prop, task, HERE[None])
    )
    for arm in site.arms([0]):
        rows = np.arange(len(arm.grasps))
        ends = [
            arm.worker.rate(arm, [Station(each, site.homes, (0,))], rows, True).rows
            for each in (HERE, UPSIDE_DOWN)
        ]
        assert len(rows) >= 289
        assert min(map(len, ends)) > 20
        assert not len(np.intersect1d(*ends))

    motion = move("carton", goal=UPSIDE_DOWN)
    giver, taker = motion.attachments
    assert {giver.joint, taker.joint} == {rig["hand.L"], rig["hand.R"]}
    assert taker.first < giver.last, "it is held throughout"
    assert all_placed(motion.props["Thing"][taker.first], THINGS["carton"])[..., 2].min() > TOP + 0.03
    palms = [rig.body.palm(motion.poses[taker.first], side) for side in range(2)]
    assert np.linalg.norm(palms[0] - palms[1]) > 0.06
    for grip in motion.attachments:
        side, joints = rig.names[grip.joint][-1], motion.poses.positions[grip.first : grip.last]
        upper_arm = joints[:, rig[f"forearm.{side}"]] - joints[:, rig[f"upper_arm.{side}"]]
        assert np.abs(upper_arm[:, 0]).max() < 0.18, "an elbow sticks out to the side"


@pytest.mark.parametrize(("x", "hand"), [(-0.3, "hand.R"), (0.3, "hand.L")])
def test_a_thin_thing_is_picked_up_by_the_hand_on_its_side(move, rig, x, hand):
    (grip,) = move(block(0.08, 0.025, 0.006), at(x, -0.39), None).attachments
    assert grip.joint == rig[hand]


def test_one_hand_regrasps_by_setting_it_down(move, rig):
    motion = move("carton", goal=UPSIDE_DOWN, hand="right", step=False)
    assert {each.joint for each in motion.attachments} == {rig["hand.R"]}
    between = motion.props["Thing"][motion.attachments[0].last + 1]
    assert motion.attachments[0].last < motion.attachments[1].first
    assert all_placed(between, THINGS["carton"])[..., 2].min() == pytest.approx(TOP, abs=0.002)
    assert np.abs(between[2, :3]).max() > 0.9999, "it lies on a face"


def test_mass_against_strength_decides_how_many_hands(move):
    brick = block(0.3, 0.06, 0.1)
    assert len(move(brick, mass=1, step=False).attachments) == 1
    assert len(move(brick, mass=1, strength=0.7, step=False).attachments) == 2
    error = refusal(move, brick, mass=30)
    assert (error.stage, "too heavy" in str(error), "24 kg" in str(error)) == ("weight", True, True)
    assert refusal(move, brick, mass=15, hand="left").stage == "weight"


def test_the_body_stays_balanced_under_a_load(move, rig):
    motion, mass = move("crate", at(0, -0.52, 0), None, (), mass=22), 22
    joints, fractions, centres = map(np.array, zip(*rig.body.masses, strict=True))
    own = fractions @ motion.poses.carry(rig.skeleton, joints, centres) / fractions.sum()
    loads = placed(motion.props["Thing"], np.array([0, 0, 0.125]))
    lifted = loads[:, 2] > 0.13
    together = ((75 * own + mass * loads) / (75 + mass))[lifted]
    soles = rig.body.skin.posed(rig.skeleton, motion.poses[-1])
    soles = soles[soles[:, 2] < 0.01, :2]
    assert lifted.sum() > 20
    assert (together[:, :2] > soles.min(0) + 0.03).all()
    assert (together[:, :2] < soles.max(0) - 0.03).all()
    assert own[-1, 1] > own[0, 1] + 0.03, "it leans away from the load"


def test_options_keep_it_upright_through_a_via_pose_and_on_time(move):
    via = at(-0.05, -0.4, 1.25)
    motion = move(
        goal=at(0.1, degrees=(0, 0, 40)), via=(target(via),), upright=True, arrival=6.0, keep_hold=True
    )
    path = motion.props["Thing"]
    assert path[:, 2, 2].min() > 0.99999
    assert np.abs(path - via).max((1, 2)).min() < 0.002
    assert motion.arrival == 144
    assert np.allclose(path[144], path[-1], atol=1e-6)
    assert not np.allclose(path[138], path[-1], atol=1e-4)
    assert motion.attachments[0].last == len(motion) - 1
    assert refusal(move, arrival=0.5).stage == "timing"
    assert "kept upright" in str(refusal(move, "carton", goal=UPSIDE_DOWN, upright=True))


def test_a_pinned_grasp_is_taken_and_a_forbidden_one_is_not(move, rig):
    def height_of_the_grip(*marks):
        motion = move(block(0.04, 0.04, 0.45), marks=marks, step=False)
        side = rig.body.parts[motion.attachments[0].joint].side
        return rig.body.palm(motion.poses[motion.attachments[0].first], side)[2] - TOP

    assert height_of_the_grip(GraspMark("pinned", np.array([0, 0, 0.1]), 0.03, None)) < 0.17
    assert height_of_the_grip(GraspMark("forbidden", np.array([0, 0, 0.1]), 0.25, None)) > 0.31
    assert refusal(move, marks=[GraspMark("forbidden", np.zeros(3), 1, None)]).stage == "grasp"


def test_it_is_lifted_over_a_screen_and_out_of_the_table_that_it_is_sunk_in(move):
    screen = box("Screen", (-0.01, -0.9, TOP), (0.01, -0.15, TOP + 0.22))
    path = move(start=at(-0.25, z=TOP - 0.008), goal=at(0.25), obstacles=(TABLE, screen)).props["Thing"]
    points = all_placed(path, THINGS["can"]).reshape(-1, 3)
    assert (
        not ((points > screen.triangles.min((0, 1))) & (points < screen.triangles.max((0, 1)))).all(1).any()
    )
    assert points[:, 2].min() > TOP - 0.0081


def test_a_seated_character_stays_seated(move, rig):
    bends = {f"thigh.{side}": (-90, 0, 0) for side in "LR"} | {f"shin.{side}": (90, 0, 0) for side in "LR"}
    pose = rig.pose(bends, (0, 0, rig.head("shin.L")[2] - rig.head("thigh.L")[2]))
    seat = box("Seat", (-0.25, -0.25, 0), (0.25, 0.2, pose.positions[rig["thigh.L"], 2] - 0.105))
    desk = Obstacle("Desk", np.add(table(1.3, 0.7, 0.76), (0, -0.66, 0)))
    motion = move(start=at(-0.2, z=0.76), goal=at(0.1, z=0.76), obstacles=(seat, desk), pose=pose)
    assert (
        np.ptp(motion.poses.positions[:, [rig[name] for name in ("hips", "shin.L", "toe.R")]], axis=0).max()
        < 1e-6
    )


def test_a_failed_transit_makes_it_go_back_for_another_grasp(move, plain, monkeypatch):
    perform, hands = Performance.motion, []

    def fail_at_first(self, progress):
        clasp = self._schedule.clasps[0]
        hands.append(clasp.effector.grasps.hands(clasp.row))
        if len(hands) == 1:
            raise FaultError(
                "it is blocked", clasp.effector.worker, 60, clasp.effector.worker.end_of(clasp.effector)
            )
        return (yield from perform(self, progress))

    monkeypatch.setattr(Performance, "motion", fail_at_first)
    assert not np.allclose(move().poses.positions[40], plain.poses.positions[40], atol=0.005)
    assert len(hands) == 2


def test_failures_name_their_stage(move):
    error = refusal(move, goal=at(0.1, z=TOP - 0.02))
    assert (error.stage, error.blocker, "collides" in str(error)) == ("goal", "Table", True)
    assert (
        refusal(move, goal=at(3, 0, 0.4), obstacles=(TABLE, box("Block", (2, -1, 0), (3.9, 1, 1)))).stage
        == "goal"
    )
    assert refusal(move, start=at(-0.2, z=TOP - 0.06)).stage == "start"

    slot = [box("Slot", (x - 0.005, -0.6, TOP), (x + 0.005, -0.31, TOP + 0.3)) for x in (-0.238, -0.162)]
    slot += [box("Slot", (-0.24, y - 0.005, TOP), (-0.16, y + 0.005, TOP + 0.3)) for y in (-0.488, -0.412)]
    error = refusal(move, "cube", obstacles=(TABLE, *slot), step=False)
    assert (error.stage, error.blocker, "No grasp fits" in str(error)) == ("grasp", "Slot", True)

    with pytest.raises(InputError, match="does not hold"):
        move(kind=Place)


def test_a_failure_with_the_object_in_hand_does_not_ask_for_a_way_to_it(move, rig):
    picked = move(goal=None)
    prop = Prop("Thing", THINGS["can"], picked.props["Thing"][-1])
    ann, task = Character("Ann", rig.body, picked.poses[-1]), Place("Thing", target(THERE))
    site = finish(make_worksite([ann], room(TABLE), prop, task, np.array([prop.start, THERE])))
    start, goal = targets = [Station(each, (), ()) for each in (prop.start, THERE)]
    assert "cannot keep the hold" in str(explain(site, [NoWayError("grasp", start)], targets))
    assert 'no way to carry "Thing"' in str(explain(site, [NoWayError("route", goal)], targets))


def test_what_is_carried_askew_is_set_down_level(move, rig):
    carried = move(goal=at(-0.2, z=TOP + 0.1, degrees=(12, 0, 0)), keep_hold=True)
    prop = Prop("Thing", THINGS["can"], carried.props["Thing"][-1])
    ann = Character("Ann", rig.body, carried.poses[-1], holder=carried.attachments[-1].joint)
    motion = finish(plan_move([ann], room(TABLE), prop, Place("Thing", Target("Spot", THERE[:3, 3])), 24))
    assert motion.props["Thing"][-1] == pytest.approx(THERE, abs=1e-6)


def test_no_regrasp_is_named_where_there_is_nowhere_to_set_it_down(move):
    afloat = at(-0.15, z=1.15), at(-0.15, z=1.35, degrees=(0, 180, 0))
    lower = [GraspMark("forbidden", np.array([0, 0, 0.2]), 0.12, None)]
    posts = [box("Post", (-0.17, -0.47, 0), (-0.13, -0.43, 0.7))]
    error = refusal(
        move,
        "carton",
        *afloat,
        posts,
        marks=lower,
        hand="right",
        step=False,
        via=(target(at(-0.15, z=1.3, degrees=(180, 0, 0))),),
    )
    assert (error.stage, "no regrasp" in str(error)) == ("regrasp", True)


def test_a_goal_in_the_air_is_only_a_warning(move):
    (warning,) = move(goal=at(0.1, z=1.2)).warnings
    assert "unsupported" in warning


def test_a_set_that_is_moved_gives_the_same_motion(move, plain, rig):
    offset = np.array([0.7, 0.9, 0])
    start, goal = (rigid(each[:3, :3], each[:3, 3] + offset) for each in (HERE, THERE))
    pose = Pose(rig.pose().rotations, rig.pose().positions + offset)
    motion = move(start=start, goal=goal, obstacles=(Obstacle("Table", TABLE.triangles + offset),), pose=pose)
    assert np.allclose(motion.poses.positions - offset, plain.poses.positions, atol=0.002)
