"""Shot demos: Ann fetches a cup for Bob while thirty people pass, and the two greet each other."""

from typing import Any

import bpy
from mathutils import Quaternion, Vector

from ..api import add_mannequin, crowd, wait
from ..shots.api import plan_shot, set_tasks
from ..shots.result import ShotResult
from .crowd import add_area, add_extra
from .film_strip import Demo, Framing
from .sets import add_boxes, add_marker, add_studio, add_vessel, aim_camera, painted

_RISER, _TREAD, _STAIRS_AT = 0.16, 0.3, -4.6
_WOOD, _STONE = (0.62, 0.42, 0.25), (0.5, 0.47, 0.42)
_EXTRAS = 30
_BOW = {"spine": 0.18, "chest": 0.15, "neck": 0.12, "head": 0.15, "upper_arm": 0.35}  # radians


def build_set() -> None:
    """Add all but Ann, who is to stand at the origin."""
    add_studio()
    steps = [((-2, -8.0, 0), (2, _STAIRS_AT - _TREAD * step, _RISER * (step + 1))) for step in range(3)]
    add_boxes(
        "Platform",
        [
            ((x + 0.001 * n, y + 0.001 * n, z), (a - 0.001 * n, b, c))
            for n, ((x, y, z), (a, b, c)) in enumerate(steps)
        ],
        _STONE,
    )
    top = 3 * _RISER
    add_boxes("Counter", [((-0.8, -7.2, top), (0.8, -6.6, top + 0.92))], _WOOD)
    add_vessel("Cup", (-0.1, -6.72, top + 0.92), [(0.028, 0), (0.036, 0.03), (0.038, 0.11)], (0.8, 0.1, 0.06))
    add_marker("Foot of the Stairs", (0, _STAIRS_AT + 0.9, 0))
    add_marker("Top of the Stairs", (0, _STAIRS_AT - 1.0, top))
    add_marker("Hall", (0.6, -1.8, 0))
    bob = add_mannequin("Bob", 1.85, (1.4, 0.2, 0))
    bob.children[0].material_slots[0].material = painted("Bob", (0.1, 0.3, 0.7))
    aim_camera(bpy.context.scene.camera, Vector((0, -4.5, 1)), 70, 16, 18)


def tasks(ann: str) -> list[dict[str, Any]]:
    return [
        {"character": ann, "name": "Cross the hall", "kind": "go", "goal": "Foot of the Stairs"},
        {"character": ann, "name": "Climb the steps", "kind": "go", "goal": "Top of the Stairs"},
        {"character": ann, "name": "Lift the cup", "kind": "pick", "object": "Cup", "arrival": 240},
        {"character": ann, "name": "Carry it back", "kind": "go", "goal": "Hall"},
        {"character": ann, "name": "Hand it over", "kind": "give", "object": "Cup", "to": "Bob"},
        {"character": "Bob", "name": "Watch Ann", "kind": "look", "target": ann, "hold": 6},
        {"character": "Bob", "name": "Wait for the cup", "kind": "wait", "until": "Hand it over"},
    ]


def add_extras() -> None:
    extra = add_extra("Extra", (0.45, 0.5, 0.45))
    groups: list[dict[str, Any]] = [
        {
            "name": name,
            "character": extra,
            "count": _EXTRAS // 2,
            "start": add_area(f"{name} Start", bearing, 17, (11, 1.4)),
            "goal": add_area(f"{name} Goal", 180 - bearing, 26, (2, 1.5)),
        }
        for name, bearing in (("Eastbound", 190), ("Westbound", -10))
    ]
    for group in groups:
        for area in (group["start"], group["goal"]):
            area.location.y, area.rotation_euler.z = -2.4, 0
    crowd(groups=groups)


def perform() -> ShotResult:
    build_set()
    set_tasks(tasks(add_mannequin("Ann", 1.72).name))
    result = plan_shot()
    add_extras()
    return result


def play() -> tuple[bpy.types.Object, list[int]]:
    frames = {each["name"]: each["frames"] for each in perform().tasks}
    middles = [sum(frames[name]) // 2 for name in ("Cross the hall", "Climb the steps")]
    back, (_, end) = frames["Carry it back"], frames["Hand it over"]
    return bpy.data.objects["Ann"], [
        *middles,
        205,
        240,
        (2 * back[0] + back[1]) // 3,
        back[1] - 30,
        end - 40,
        end,
    ]


def _bow(character: Any) -> str:
    """Key a bow from standing at ease, as an animator would, and return the name of its action."""
    scene, bones = bpy.context.scene, character.pose.bones
    scene.frame_set(wait(character).frames[1])
    bpy.data.actions.remove(character.animation_data.action)
    at_ease = {bone.name: bone.rotation_quaternion.copy() for bone in bones}
    for frame, share in ((1, 0), (16, 1), (22, 1), (42, 0)):
        for bone in bones:
            bend = share * _BOW.get(bone.name.partition(".")[0], 0)
            bone.rotation_quaternion = at_ease[bone.name] @ Quaternion((1, 0, 0), bend)
            for channel in ("location", "rotation_quaternion"):
                bone.keyframe_insert(channel, frame=frame)
    scene.frame_set(1)
    action, character.animation_data.action = character.animation_data.action, None
    action.name, action.use_fake_user = "Bow", True
    return str(action.name)


def play_greeting() -> tuple[bpy.types.Object, list[int]]:
    add_studio()
    ann, bob = add_mannequin("Ann", 1.72), add_mannequin("Bob", 1.85, (0, -4.6, 0))
    bob.rotation_euler.z, clip = 2.0, _bow(ann)
    set_tasks(
        [
            {"character": ann, "name": "Walk up", "kind": "go", "goal": (0, -3, 0), "heading": 0},
            {"character": ann, "name": "Bow", "kind": "play", "clip": clip},
            {"character": bob, "kind": "look", "target": ann, "hold": 2},
            {"character": bob, "kind": "go", "goal": (0, -4.6, 0), "heading": 180},
            {"character": bob, "kind": "wait", "until": "Bow"},
            {"character": bob, "name": "Bow back", "kind": "play", "clip": clip},
        ]
    )
    phases = {each["name"]: each["phases"] for each in plan_shot().tasks}
    return ann, [40, 70, 100, *(sum(phases[name]["play"]) // 2 for name in ("Bow", "Bow back"))]


DEMOS: dict[str, Demo] = {
    "shot": (play, Framing((0, 0, 0), 9, (70, -30), (260, 300), follows=True)),
    "greeting": (play_greeting, Framing((0, -3, 0.9), 11, (90, 140), (380, 260))),
}
