"""For each task, a scene as it is just before the click. They are the demos' own, where there is one."""

import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import bmesh
import bpy

import motionwright as mw
from motionwright.addon import api, launch
from motionwright.addon.demos import (
    creature,
    crowd,
    fetch_key,
    fixtures,
    lamp,
    leaps,
    move,
    navigate,
    physics,
    reach,
    shot,
    time,
    traverse,
)
from motionwright.addon.demos.sets import add_studio
from motionwright.addon.goals import achieving
from motionwright.addon.shots import directing

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.rigify_human import saved_human


def _dense_reach() -> None:
    """100,000 triangles go where they cost most: on the shelf and the things that the hand passes."""
    character = reach.build_set()
    levels = {"Shelf": 4, "Books": 4, "Bottle": 3, "Jar": 3, "Cup": 3, "Vase": 3, "Pot": 3, "Crate": 5}
    for name, level in levels.items():
        modifier = (obj := bpy.data.objects[name]).modifiers.new("Dense", "SUBSURF")
        modifier.subdivision_type, modifier.levels = "SIMPLE", level
        obj.data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        obj.modifiers.clear()
    mw.reach(character, "Target")


def _rigify() -> bpy.types.Object:
    """Open a file with a Rigify human on a floor."""
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.open_mainfile(filepath=str(saved_human(Path(folder))))
    add_studio()
    return bpy.data.objects["rig"]


def _pick_and_place() -> None:
    fields, character = move.build_set("pick-place"), mw.add_mannequin()
    mw.place(character, **fields, start_frame=mw.pick(character, fields["object"]).frames[1])


def _go() -> None:
    shot.build_set()
    mw.go(mw.add_mannequin(), "Foot of the Stairs")


def _play() -> None:
    add_studio()
    mw.play(character := mw.add_mannequin(), shot._bow(character))


def _reroute() -> None:
    shot.build_set()
    bpy.context.scene.frame_end = 500
    shot.add_extras()
    mw.reroute("Crowd", 0, "Hall", start_frame=1)


def _learn() -> None:
    """The demo's 1,500 trials take as much longer."""
    add_studio()
    mw.learn(creature.add_beetle(), objective="follow", target=(2.2, -2.6, 0), trials=300)


# Each script is run up to its first task of the kind that the case's first word names.
CASES: dict[str, Callable[[], Any]] = {
    "reach": reach.play,
    "reach-dense": _dense_reach,
    "reach-rigify": lambda: mw.reach(_rigify(), (0.3, -0.45, 0.4)),
    "traverse": partial(traverse.play, "stairs"),
    "traverse-rigify": lambda: mw.traverse(_rigify(), (0, -3, 0)),
    "move": partial(move.play, "regrasp"),
    "pick": _pick_and_place,
    "place": _pick_and_place,
    "give": fixtures.DEMOS["give"][0],
    "open": fixtures.DEMOS["drawer"][0],
    "close": fixtures.DEMOS["drawer"][0],
    "unlock": fixtures.DEMOS["door"][0],
    "correct": partial(time.perform, "dodge"),
    "navigate": navigate.perform_course,
    "go": _go,
    "wait": lambda: mw.wait(reach.build_set()),
    "look": lambda: mw.look(reach.build_set(), "Vase"),
    "play": _play,
    "shot": shot.perform,
    "goal": fetch_key.DEMOS["blocked-cup"][0],
    "simulate": physics.walk,
    "jump": leaps.play_jump,
    "vault": leaps.play_vault,
    "optimize": lamp.play,
    "learn": _learn,
    "crowd": crowd.perform,
    "reroute": _reroute,
}
_CROWDS = "crowd", "reroute"


class _ClickedError(Exception):
    """Ends a script."""


def save(case: str, tenfold: bool, scene: Path) -> None:
    """Save a case's scene, and beside it a pickle of the function and arguments that its operator calls."""
    kind = case.partition("-")[0]
    module, name = {"shot": (directing, "plan"), "goal": (achieving, "achieve")}.get(
        kind, (api, "launch_crowd" if kind in _CROWDS else "launch")
    )
    function, calls = getattr(module, name), []

    def intercept(*arguments: Any) -> Any:
        if module is api and arguments[0].kind != kind:
            return function(*arguments)
        calls.append((function, arguments))
        raise _ClickedError

    for _ in launch.prepare(responsive=True, kind="go" if module is not api else kind):
        pass  # so that the kernels are on disk
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 1  # as in the demos
    with (
        mock.patch.object(crowd, "_PEOPLE", crowd._PEOPLE * (10 if tenfold else 1)),
        mock.patch.object(shot, "_EXTRAS", shot._EXTRAS * (10 if tenfold else 1)),
        mock.patch.object(module, name, intercept),
        suppress(_ClickedError),
    ):
        CASES[case]()
    for mesh in bpy.data.meshes if tenfold and kind not in _CROWDS else ():
        _multiply_by_ten(mesh)
    scene.with_suffix(".pickle").write_bytes(pickle.dumps(calls[0]))
    bpy.ops.wm.save_as_mainfile(filepath=str(scene))


def _multiply_by_ten(mesh: bpy.types.Mesh) -> None:
    """Cut each triangle into nine, and one in eighteen of those into three. The shape stays."""
    pieces = bmesh.new()
    pieces.from_mesh(mesh)
    bmesh.ops.triangulate(pieces, faces=pieces.faces)
    bmesh.ops.subdivide_edges(pieces, edges=pieces.edges, cuts=2, use_grid_fill=True)
    bmesh.ops.poke(pieces, faces=pieces.faces[:][::18])
    pieces.to_mesh(mesh)
    pieces.free()
