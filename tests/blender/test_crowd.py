"""A crowd by script, operator, sidebar and job file."""

import json

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, PlanningError
from motionwright.addon import obstacles
from motionwright.addon.crowds.checking import make_crowd_request
from motionwright.addon.crowds.instances import read_trails
from motionwright.addon.crowds.places import read_places
from motionwright.addon.demos.sets import add_boxes, add_marker, add_object
from motionwright.addon.launch import launch_crowd
from motionwright.planning_core.progress import finish
from support.scenes import empty_file, go_to, keys, reopen, save, select_only, snapshot

pytestmark = pytest.mark.newest

WALKERS = {"name": "Walkers", "count": 8, "start": "West", "goal": "East", "character": "Pawn"}


def add_area(name, location, half_width, shape="CUBE"):
    area = add_marker(name, location)
    area.empty_display_type, area.empty_display_size = shape, half_width
    return area


def add_curve(name, points, cyclic=False):
    spline = (curve := bpy.data.curves.new(name, "CURVE")).splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", [value for point in points for value in (*point, 1)])
    spline.use_cyclic_u, curve.dimensions = cyclic, "3D"
    return add_object(name, curve)


def slide(obj, places):
    for frame, obj.location in places.items():
        obj.keyframe_insert("location", frame=frame)


def build_square(unit=1.0):
    """A floor, an area at either end, and a hidden box that serves as a cheap character."""
    empty_file()
    bpy.context.scene.unit_settings.scale_length, bpy.context.scene.frame_end = unit, 300
    add_boxes("Floor", [(np.array((-9, -6, -0.1)) / unit, np.array((9, 6, 0)) / unit)])
    add_boxes(
        "Pawn", [(np.array((-0.25, -0.25, 0)) / unit, np.array((0.25, 0.25, 1.8)) / unit)]
    ).hide_render = True
    add_area("West", (-4 / unit, 0, 0), 1.5 / unit)
    add_area("East", (4 / unit, 0, 0), 1.5 / unit)


@pytest.fixture
def square():
    build_square()


def positions(name="Crowd"):
    return read_trails(bpy.data.objects[points_name(name)])[0].positions.copy()


def points_name(crowd):
    return next(
        obj.name for obj in bpy.data.collections[crowd].objects if obj["motionwright_agent"]["agent"] == -1
    )


def gaps(first, second):
    """The distances seen from above between all of two (F, N, 3) sets of positions, frame by frame."""
    return np.linalg.norm(first[:, :, None, :2] - second[:, None, :, :2], axis=-1)


def everything():
    kinds = ("node_groups", "curves", "scenes")
    return snapshot(), [sorted(getattr(bpy.data, kind).keys()) for kind in kinds]


def test_every_way_in_gives_the_same_crowd_and_the_same_reroute(square, registered, tmp_path):
    add_marker("Corner", (0, 4, 0))
    groups = [
        WALKERS | {"speed": 1.1, "variety": 0.7},
        {"name": "Others", "count": 3, "start": [0.1, -4.3, 0], "goal": [[0.3, 4.1, 0]], "character": "Pawn"},
    ]
    scene = save(tmp_path / "scene.blend")
    motionwright.crowd(groups, output="points", end_frame=200, seed=5)
    baked = positions()
    motionwright.reroute("Crowd", 2, "Corner", start_frame=30)
    rerouted = positions()
    assert not np.array_equal(baked, rerouted)

    reopen(scene)
    bpy.ops.motionwright.crowd(groups=json.dumps(groups), output="POINTS", end_frame=200, seed=5)
    assert np.array_equal(positions(), baked)
    bpy.ops.motionwright.reroute(crowd="Crowd", agent=2, goal_location=(0, 4, 0), start_frame=30)
    assert np.array_equal(positions(), rerouted)

    reopen(scene)
    motionwright.set_groups(groups)
    sidebar = bpy.context.scene.motionwright.crowd
    sidebar.use_end_frame, sidebar.end_frame, sidebar.seed = True, 200, 5
    reopen(save(tmp_path / "sidebar.blend"))
    bpy.ops.motionwright.crowd("INVOKE_DEFAULT", output="POINTS")
    assert np.array_equal(positions(), baked)
    go_to(30)
    bpy.context.scene.cursor.location = baked[29, 2] + (0.05, 0, 1.5)
    bpy.ops.motionwright.pick_agent(by="CURSOR")
    bpy.context.scene.motionwright.reroute.goal = bpy.data.objects["Corner"]
    bpy.ops.motionwright.reroute("INVOKE_DEFAULT")
    assert np.array_equal(positions(), rerouted)

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\nseed = 5\n'
        '[[task]]\nkind = "crowd"\ncharacter = "Pawn"\noutput = "points"\nend_frame = 200\n'
        '[[task.groups]]\nname = "Walkers"\nCount = 8\n'
        'start = "West"\ngoal = "East"\nspeed = 1.1\nvariety = 0.7\n'
        '[[task.groups]]\nname = "Others"\nbehavior = "Walk"\ncount = 3\n'
        "start = [0.1, -4.3, 0]\ngoal = [0.3, 4.1, 0]\n"
        '[[task]]\nkind = "reroute"\ncrowd = "Crowd"\nagent = 2\ngoal = "Corner"\nstart_frame = 30\n'
    )
    report = motionwright.run_job(job)
    reopen(tmp_path / "out.blend")
    assert np.array_equal(positions(), rerouted)
    assert report == json.loads((tmp_path / "out.json").read_text())
    entry = report["tasks"][0]
    assert (entry["status"], entry["frames"], entry["collection"]) == ("ok", [1, 200], "Crowd")
    assert (entry["points"], entry["armatures"]) == (points_name("Crowd"), {})
    assert [(name, each["agents"]) for name, each in entry["groups"].items()] == [
        ("Walkers", [0, 7]),
        ("Others", [8, 10]),
    ]


def test_the_result_counts_arrivals_and_warns_of_those_still_under_way(square):
    groups = [WALKERS, {"count": 2, "start": (0, 5, 0), "behaviour": "stand", "character": "Pawn"}]
    result = motionwright.crowd(groups, output="points", start_frame=11, end_frame=330)
    assert result.groups == {
        "Walkers": {"agents": range(8), "arrived": 8},
        "Group 2": {"agents": range(8, 10), "arrived": None},
    }
    assert (result.frames, result.warnings, bpy.context.scene.frame_end) == ((11, 330), (), 330)
    assert np.abs(positions()[-1, :8] - (4, 0, 0)).max() < 2.2
    (warning,) = motionwright.crowd(groups, output="points", end_frame=24).warnings
    assert 'by frame 24: 8 of 8 in "Walkers"' in warning


def test_the_first_press_in_the_sidebar_works(registered):
    empty_file()
    add_boxes("Cube", [((-1, -1, -1), (1, 1, 1))])  # and no floor, as in a new file
    for _ in range(2):
        bpy.ops.motionwright.add_group()
    bpy.context.scene.frame_end = 720
    assert bpy.ops.motionwright.crowd("INVOKE_DEFAULT", output="POINTS") == {"FINISHED"}
    goals = np.repeat([bpy.data.objects[f"Group {number} Goal"].location for number in (1, 2)], 20, axis=0)
    assert np.linalg.norm(positions()[-1] - goals, axis=1).max() < 4
    bpy.ops.motionwright.remove_group()
    assert [each["name"] for each in motionwright.get_groups()] == ["Group 1"]


def test_the_scenes_groups_are_read_as_they_were_set_and_follow_a_new_name(square, tmp_path):
    path, objects = add_curve("Way", [(0, 0, 0), (1, 0, 0)]), bpy.data.objects
    usual = {"count": 20, "variety": 0.5, "start": objects["West"], "leaves": False}
    groups = [
        {"name": "Prey", "behaviour": "graze", "threat": ["Wolf", objects["East"], [1, 2, 0]], "flies": True},
        {"name": "Wolf", "behaviour": "escort", "target": "Prey", "offset": [-1.1, 0.5, 0], "flies": False}
        | {"path": path, "steering": {"follow_path": 0.3, "cohesion": 0}, "radius": 0.4},
        {"name": "Wary", "behaviour": "dynamical", "goal": [objects["East"]], "hazards": {"Pawn": 2.5}}
        | {"character": [objects["Pawn"], objects["Floor"]], "speed": 0.9, "leaves": True},
    ]
    groups = [usual | each for each in groups]
    motionwright.set_groups(groups)
    assert motionwright.get_groups() == groups
    with pytest.raises(InputError):
        motionwright.set_groups([*groups, {"count": 0}])
    assert motionwright.get_groups() == groups
    reopen(save(tmp_path / "scene.blend"))
    bpy.context.scene.motionwright_groups.groups["Wolf"].name = "Dog"
    assert motionwright.get_groups()[0]["threat"][0] == "Dog"
    bpy.context.scene.motionwright_groups.format = 2
    with pytest.raises(InputError, match="format 2"):
        motionwright.crowd()


BAD_GROUPS = [
    ({"cuont": 3}, 'no field "cuont". Did you mean "count"'),
    ({"count": 0}, "count must be a whole number from 1"),
    ({"start": None}, "start is missing"),
    ({"start": "Wets"}, 'Did you mean "West"'),
    ({"goal": [0, float("nan"), 0]}, "finite"),
    ({"goal": [(0, 0, 0)] * 65}, "more than 64 goals"),
    ({"behaviour": "walks"}, 'Did you mean "walk"'),
    ({"behaviour": "home", "goal": None}, '"home" needs a goal'),
    ({"behaviour": "hunt", "goal": None}, '"hunt" needs a target'),
    ({"behaviour": "hunt", "goal": None, "target": "Walkers"}, "its own target"),
    ({"behaviour": "shepherd", "target": "Pawn"}, "must be a group"),
    ({"behaviour": "follow_path", "goal": None, "path": "East"}, "is no curve"),
    ({"behaviour": "flock", "steering": {"coheson": 1}}, 'Did you mean "cohesion"'),
    ({"behaviour": "flock", "steering": {"evade": 1}}, '"evade" needs a threat'),
    ({"behaviour": "steer", "goal": None}, "needs steering weights"),
    ({"behaviour": "dynamical", "hazards": {"Pawn": -1}}, "from 0 to 100"),
    ({"flies": True}, "only for the ground"),
    ({"threat": "Pawn"}, "no use for threat"),
    ({"variety": 2}, "from 0 to 1"),
    ({"radius": 0}, "radius must be a number"),
    ({"character": "East"}, "no faces"),
    ({"name": ""}, "must be text"),
    ({"name": "Cafe\u0301 guests", "behaviour": "flock", "threat": "Caf\xe9\xa0guests"}, "its own target"),
]
BAD_TASKS = [
    ({"groups": []}, "no groups"),
    ({"groups": "people"}, "list of tables"),
    ({"groups": [WALKERS] * 2}, 'Two groups are called "Walkers"'),
    ({"groups": [{"start": "West"}] * 65}, "more than 64 groups"),
    ({"groups": [{"start": "West", "count": 60_000}] * 2}, "limit is 100,000"),
    ({"groups": [{"start": "West", "count": 100_000}], "end_frame": 301}, "agents times frames"),
    ({"groups": [{"start": "West", "count": 201}], "output": "armatures"}, "past the limit of 200"),
    ({"name": "x" * 41}, "longer than 40 bytes"),
    ({"end_frame": 1}, "must come after its start"),
    ({"end_frame": 15_000}, "600 seconds"),
    ({"foreground": [8]}, "agents are 0 to 7"),
    ({"exclude": "Props"}, 'no collection "Props"'),
]


def test_bad_input_is_named_and_changes_nothing(square):
    before = everything()
    for fields, message in [*(({"groups": [WALKERS | each]}, text) for each, text in BAD_GROUPS), *BAD_TASKS]:
        with pytest.raises(InputError, match=message):
            motionwright.crowd(**{"groups": [WALKERS]} | fields)
    assert everything() == before


def test_a_crowd_is_replaced_only_after_success(square):
    groups, fields = [WALKERS | {"count": 3}], {"foreground": [1], "end_frame": 30}
    motionwright.crowd(groups, **fields)
    bpy.data.collections["Crowd"].objects.link(bpy.data.objects.new("Mine", None))
    before, baked = everything(), positions()

    with pytest.raises(PlanningError, match="has room for") as caught:
        motionwright.crowd([WALKERS | {"count": 500, "character": None}], **fields)
    assert caught.value.stage == "start"
    assert everything() == before

    request = make_crowd_request(bpy.context.scene, "crowd", {"groups": groups, "seed": 1} | fields)
    stages = [each.stage for each in launch_crowd(request)]
    assert everything()[0]["objects"] == before[0]["objects"], "the new bake takes the names of the old"
    assert everything()[1] == before[1]
    assert not np.array_equal(positions(), baked)
    assert "Mine" in bpy.data.collections["Crowd"].objects

    before, baked = everything(), positions()
    for stop in {stages.index(stage) for stage in stages} | {len(stages) - 1}:
        steps = launch_crowd(request)
        for _ in range(stop + 1):
            next(steps)
        steps.close()
        assert everything() == before, stages[stop]
    assert np.array_equal(positions(), baked)


def test_places_are_read_from_empties_meshes_curves_and_animation(square):
    circle = add_area("Circle", (1, 2, 0), 3, "CIRCLE")
    circle.rotation_euler.x = np.pi / 2
    ring = add_curve("Ring", [(0, 0, 0), (2, 0, 0), (2, 2, 0)], cyclic=True)
    ring.data.bevel_depth, ring.location = 0.3, (0, 0, 1)
    slide(mover := add_marker("Mover", (0, 0, 0)), {1: (0, 0, 0), 25: (3, 0, 0)})
    mover.hide_viewport, before = True, everything()
    places = finish(read_places(["West", "Circle", "Ring", "Floor", "Mover", (1, 2, 3)], range(1, 49), 24))
    assert [each.shape for each in places.values()] == ["box", "ball", "line", "surface", "point", "point"]
    assert np.ptp(places["Circle"].corners, axis=0) == pytest.approx((6, 6, 0), abs=1e-5)
    assert places["Ring"].data.tolist() == [[0, 0, 1], [2, 0, 1], [2, 2, 1], [0, 0, 1]]
    assert places["Mover"].centre(1.0) == pytest.approx((3, 0, 0), abs=1e-5)
    assert [each.moves for each in places.values()] == [False] * 4 + [True, False]
    assert everything() == before
    assert mover.hide_viewport


def test_a_scene_in_centimetres_gives_the_same_crowd():
    outcomes = []
    for unit in (1.0, 0.01):
        build_square(unit)
        add_boxes("Pillar", [(np.array((-0.52, -1.03, 0)) / unit, np.array((0.52, 1.03, 2)) / unit)])
        groups = [
            WALKERS
            | {"count": 1, "start": (-4.03 / unit, 0.33 / unit, 0), "goal": (4.03 / unit, 0.03 / unit, 0)}
        ]
        (pawn,) = motionwright.crowd(groups, output="armatures").armatures.values()
        go_to(300)
        outcomes.append((positions(), unit * np.array(pawn.matrix_world.translation)))
    (metres, end), (centimetres, same_end) = outcomes
    assert np.abs(metres - centimetres).max() < 0.25
    assert end == pytest.approx((4, 0, 0), abs=0.3)
    assert same_end == pytest.approx((4, 0, 0), abs=0.3)


def test_agents_make_way_for_a_hero_and_can_follow_one(walker):
    """The hero walks from the origin to (0, -3, 0), right through where they stand."""
    add_boxes("Pawn", [((-0.25, -0.25, 0), (0.25, 0.25, 1.8))]).hide_render = True
    groups = [{"count": 6, "start": (0, -2, 0), "behaviour": "stand", "character": "Pawn"}]
    before = keys(walker.animation_data.action)
    first, last = motionwright.crowd(groups, output="points").frames
    hips = []
    for frame in range(first, last + 1):
        go_to(frame)
        hips.append([walker.matrix_world @ walker.pose.bones["thigh.L"].parent.head])
    assert gaps(np.array(hips), positions()[:1].repeat(len(hips), 0)).min() < 0.3
    assert gaps(np.array(hips), positions()).min() > 0.5
    assert keys(walker.animation_data.action) == before
    place = finish(read_places([walker.name], range(first, last + 1), 24))[walker.name]
    assert place.centre(1e3) == pytest.approx((0, -3, 0), abs=0.15)


def test_an_obstacle_counts_where_its_keys_put_it(square):
    gate = add_boxes("Gate", [(np.array((-0.1, -6, 0)), np.array((0.1, 6, 2)))])
    slide(gate, {400: (0, 0, 0), 420: (0, 0, 3)})  # which leaves it open, until the frame changes
    with pytest.raises(PlanningError, match="no way"):
        motionwright.crowd([WALKERS], output="points")
    assert gate.location.z == 3


def test_another_crowd_is_avoided_by_its_trails_and_not_read_as_triangles(square, monkeypatch):
    standing = {"count": 5, "start": (0, 0, 0), "behaviour": "stand", "character": "Pawn"}
    motionwright.crowd([standing], name="Extras", output="instances")
    extras = positions("Extras")
    monkeypatch.setattr(obstacles, "MOST_TRIANGLES", 12)  # the floor's
    motionwright.crowd([WALKERS], output="points")
    assert gaps(extras, positions()).min() > 0.45
    assert np.array_equal(positions("Extras"), extras)

    bpy.data.collections["Crowd"].hide_render = True
    hero = motionwright.add_mannequin(location=(0, 3, 0))
    first, last = motionwright.navigate(hero, (0, -3, 0)).frames
    for frame in range(first, last + 1, 3):
        go_to(frame)
        hips = np.array(hero.matrix_world @ hero.pose.bones["thigh.L"].parent.head)
        assert np.linalg.norm(extras[0, :, :2] - hips[:2], axis=1).min() > 0.4


def test_the_foreground_is_nearest_the_camera_and_one_of_it_can_be_rerouted(square, registered):
    bpy.context.scene.camera = camera = add_object("Camera", bpy.data.cameras.new("Camera"), (-12, 0, 1))
    camera.rotation_euler = (np.pi / 2, 0, -np.pi / 2)
    result = motionwright.crowd([WALKERS | {"count": 5, "character": None}], foreground=2, end_frame=110)
    baked = positions()
    assert set(result.armatures) == set(np.linalg.norm(baked[0] - (-12, 0, 1), axis=1).argsort()[:2])
    assert sorted(
        obj.name for obj in bpy.context.scene.objects if obj.type == "ARMATURE" and not obj.hide_render
    ) == sorted(obj.name for obj in result.armatures.values())
    assert not bpy.context.selected_objects
    (agent, armature), (_, other) = result.armatures.items()
    names, kept = sorted(bpy.data.objects.keys()), keys(other.animation_data.action)
    select_only(armature.children[0])
    bpy.ops.motionwright.pick_agent(by="SELECTION")
    assert bpy.context.scene.motionwright.reroute.agent == agent

    goal = (*(baked[19, agent, :2] + (0.5, 2.5 * np.sign(baked[19, agent, 1]))).tolist(), 0)
    armature = motionwright.reroute(result, armature, goal, start_frame=20).armatures[agent]
    assert np.array_equal(np.delete(positions(), agent, 1), np.delete(baked, agent, 1))
    assert np.array_equal(positions()[:20], baked[:20])
    assert (sorted(bpy.data.objects.keys()), keys(other.animation_data.action)) == (names, kept)
    go_to(110)
    hips = armature.matrix_world @ armature.pose.bones["thigh.L"].parent.head
    assert hips[:2] == pytest.approx(goal[:2], abs=0.3)


def test_a_reroute_that_fails_changes_nothing(square):
    motionwright.crowd([WALKERS], output="points", end_frame=60)
    add_boxes("Island", [((20, 20, -0.1), (23, 23, 0))])
    before, baked = everything(), positions()
    for arguments, fields, message in [
        (("Crwod", 0, "West"), {}, 'Did you mean "Crowd"'),
        (("Crowd", 8, "West"), {}, "agents are 0 to 7"),
        (("Crowd", "Floor", "West"), {}, "is no agent"),
        (("Crowd", None, "West"), {}, "agent is missing"),
        (("Crowd", 0, "West"), {"start_frame": 60}, "earlier frame"),
    ]:
        with pytest.raises(InputError, match=message):
            motionwright.reroute(*arguments, **fields)
    with pytest.raises(PlanningError):
        motionwright.reroute("Crowd", 0, "Island")
    assert everything() == before
    assert np.array_equal(positions(), baked)
