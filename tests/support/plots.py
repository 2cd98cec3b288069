"""Small, sound scenes for every kind of task. A plot builds one round "Hero", and returns a job's table."""

import math

import bpy

from motionwright import add_mannequin, add_robot_arm, set_fixture
from motionwright.addon.demos.creature import add_beetle, add_inchworm
from motionwright.addon.demos.creatures.trotters import add_dog
from motionwright.addon.demos.fixtures import add_door, add_drawer, add_key
from motionwright.addon.demos.lamp_model import add_lamp
from motionwright.addon.demos.sets import add_boxes, add_marker, add_object
from motionwright.planning_core.crowds.task import PRESETS

from .scenes import key_turns


def _task(kind, **fields):
    return {"kind": kind, "character": "Hero", **fields}


def _job(*tasks, **top):
    return top | {"task": list(tasks)}


def add_block(name, base, size):
    """Add a box whose origin is the middle of its underside."""
    x, y, z = size
    block = add_boxes(name, [((-x / 2, -y / 2, 0), (x / 2, y / 2, z))])
    block.location = base
    return block


def _goal(rng, near=1.0, far=2.0, spread=0.8, name="Goal"):
    angle, distance = rng.uniform(-spread, spread), rng.uniform(near, far)
    return add_marker(name, (distance * math.sin(angle), -distance * math.cos(angle), 0)).name


def _target(rng):
    return add_marker("Target", (rng.uniform(-0.4, 0.4), rng.uniform(-0.5, -0.3), rng.uniform(1, 1.6))).name


def _path(rng):
    curve = bpy.data.curves.new("Path", "CURVE")
    (spline := curve.splines.new("POLY")).points.add(2)
    for step, point in enumerate(spline.points):
        point.co = rng.uniform(-0.3, 0.3), -0.5 - step, 0, 1
    return add_object("Path", curve).name


def _laid_table(rng):
    add_mannequin("Hero")
    add_block("Table", (0, -0.6, 0), (1.2, 0.5, 0.9))
    add_block("Cup", (rng.uniform(-0.3, -0.15), -0.42, 0.9), (0.05, 0.05, rng.uniform(0.1, 0.2)))


def _spot(rng):
    return add_marker("Spot", (rng.uniform(-0.05, 0.1), -0.45, 0.9)).name


def reach(rng):
    _laid_table(rng)
    return _job(_task("reach", target=rng.choice((_target(rng), "Target", "Cup"))))


def robot(rng):
    add_robot_arm("Hero")
    target = add_marker("Target", (rng.uniform(-0.4, 0.4), -0.5, rng.uniform(0.3, 0.7)))
    return _job(_task("reach", target=target.name))


def traverse(rng):
    add_mannequin("Hero")
    if rng.random() < 0.3:
        add_block("Step", (0, -1.6, 0), (3, 2, 0.15))
        return _job(_task("traverse", goal=add_marker("Goal", (0, -1.3, 0.15)).name))
    return _job(_task("traverse", goal=_goal(rng)))


def animal(rng):
    add_dog("Hero").animation_data_clear()
    return _job(_task(rng.choice(("traverse", "go")), goal=_goal(rng)))


def move(rng):
    _laid_table(rng)
    return _job(_task("move", object="Cup", goal=_spot(rng)))


def pick(rng):
    _laid_table(rng)
    return _job(_task("pick", object="Cup"))


def place(rng):
    return _job(*pick(rng)["task"], _task("place", object="Cup", goal=_spot(rng)))


def give(rng):
    _laid_table(rng)
    add_mannequin("Guest", location=(-1.1, 0.2, 0)).rotation_euler.z = math.pi / 2
    return _job(_task("give", object="Cup", to="Guest"))


def correct(rng):
    hero = add_mannequin("Hero")
    key_turns(hero, "upper_arm.R", {1: 0, 15: rng.choice((-70, 70)), 30: 0})
    bpy.context.scene.frame_set(10)
    add_block("Lamp", hero.pose.bones["hand.R"].center, (0.05, 0.05, 0.05))
    bpy.context.scene.frame_set(1)
    return _job(_task("correct"))


def navigate(rng):
    add_mannequin("Hero")
    if rng.random() < 0.2:
        add_mannequin("Guest", location=(2, 0, 0))
        group = {"group": ["Guest"], "goals": [add_marker("Other Goal", (3, -3, 0)).name]}
        return _job(_task("navigate", goal=_goal(rng, 2.5, 3.5, 0.2), **group))
    return _job(_task("navigate", goal=_goal(rng, 2.5, 3.5)))


def go(rng):
    add_mannequin("Hero")
    return _job(_task("go", goal=_goal(rng, 1, 3)))


def simulate(rng):
    add_mannequin("Hero")
    way = rng.choice(({"goal": _goal(rng)}, {"path": _path(rng)}, {"gait": "stand"}, {"gait": "limp"}, {}))
    return _job(_task("simulate", end_frame=40, **way))


def optimize(rng):
    add_lamp("Hero")
    return _job(_task("optimize", goal=_goal(rng, 0.3, 0.6, 0)))


def jump(rng):
    add_mannequin("Hero")
    return _job(_task("jump", goal=_goal(rng, 0.7, 1.2, 0)))


def vault(rng):
    add_mannequin("Hero")
    return _job(_task("vault", over=add_block("Box", (0, -1, 0), (1.5, 0.4, rng.uniform(0.7, 0.9))).name))


def learn(rng):
    rng.choice((add_beetle, add_inchworm))("Hero")
    return _job(_task("learn", trials=1, duration=2))


def wait(rng):
    add_mannequin("Hero")
    return _job(_task("wait"))


def look(rng):
    add_mannequin("Hero")
    return _job(_task("look", target=_target(rng)))


def play(rng):
    hero = add_mannequin("Hero")
    key_turns(hero, "forearm.R", {1: 0, 12: rng.uniform(20, 60), 24: 0})
    action, hero.animation_data.action = hero.animation_data.action, None
    action.name, action.use_fake_user = "Wave", True
    return _job(_task("play", clip="Wave"))


def drawer(rng):
    add_mannequin("Hero")
    add_drawer(location=(0, -0.8, 0), yaw=180)
    return _job(*(_task(kind, object="Drawer") for kind in ("open", "close")[: rng.randint(1, 2)]))


def door(rng):
    add_mannequin("Hero")
    leaf = add_door(location=(0, -1, 0), yaw=180, wall=0.5)
    if rng.randrange(2):
        return _job(_task("open", object="Door"))
    add_block("Table", (-0.6, -0.3, 0), (0.4, 0.4, 0.9))
    set_fixture(leaf, "door", locked=True, key=add_key(location=(-0.46, -0.2, 0.9)))
    return _job(_task("pick", object="Key"), _task("unlock", object="Door"))


def crowd(rng, behaviour=None):
    add_mannequin("Hero", location=(4, 0, 0))
    add_marker("Start", (0, 0, 0)).empty_display_type = "CIRCLE"
    bpy.data.objects["Start"].empty_display_size = 2
    behaviour = behaviour or rng.choice(sorted(PRESETS))
    places = {"goal": _goal(rng, 3, 4), "path": _path(rng), "target": "Others", "threat": "Others"}
    needs = ["goal"] if behaviour == "walk" else PRESETS[behaviour].needs.split()
    group = {"behaviour": behaviour, "count": 6, "start": "Start"} | {name: places[name] for name in needs}
    group |= {"steering": {"wander": 1}} if behaviour == "steer" else {}
    others = [{"name": "Others", "behaviour": "graze", "count": 3, "start": [-3, 0, 0]}]
    groups = [group, *others * ("Others" in group.values())]
    output = rng.choice(("points", "points", "instances", "armatures"))
    group["count"] = 1 if output == "armatures" else 6
    return _job(_task("crowd", groups=groups, output=output))


def reroute(rng):
    table, goal = crowd(rng, "walk"), _goal(rng, 2, 3, 3, "Kiosk")
    return _job(*table["task"], {"kind": "reroute", "crowd": "Crowd", "agent": 0, "goal": goal})


def shot(rng):
    _laid_table(rng)
    tasks = [_task("look", target="Cup", hold=0.2), _task("reach", target=_target(rng)), _task("wait")]
    tasks.append(_task("traverse", goal=add_marker("Goal", (1, 0.3, 0)).name))
    return _job(*rng.sample(tasks, 2), shot=True)


def goal(rng):
    _laid_table(rng)
    add_marker("Corner", (1.2, 0.5, 0))
    add_block("Tray", (0.1, -0.5, 0.9), (0.25, 0.25, 0.01))
    wishes = (
        "Hero holds the cup",
        "Hero is at the corner",
        "the cup is on the tray",
        "the cup is on the table",
    )
    return {"goal": rng.choice((*wishes, "the table is in the cup", "Hero is outside"))}


# How many in a hundred jobs have each plot. The quick ones have more.
SHARES = {
    reach: 12, robot: 6, traverse: 8, animal: 3, move: 3, pick: 4, place: 1, give: 1, correct: 7, navigate: 5,
    go: 2, simulate: 7, optimize: 3, jump: 2, vault: 1, learn: 2, wait: 3, look: 4, play: 4, drawer: 2,
    door: 1, crowd: 10, reroute: 3, shot: 3, goal: 3,
}  # fmt: skip
