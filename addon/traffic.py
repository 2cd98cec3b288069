"""Play the scene, and turn all that moves into Passers for a route to avoid."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import ceil
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import norm, transform
from ..planning_core.geometry.scenery import Scenery
from ..planning_core.geometry.world import Obstacle, World
from ..planning_core.navigation.ground import Passer
from ..planning_core.navigation.passers import STILL, Coverer
from ..planning_core.progress import Progress, Steps
from .bystanders import find_bystanders
from .crowds.passing import crowd_passers
from .options import Options
from .recording import NOTHING, Mesh, Onlooker, Record, Recorder
from .rig import Rig
from .timeline import without

_RATE, _HALVINGS = 8, 3  # samples a second, and how often the time between two may be halved
_CROWD = 30  # more characters than this take Blender so long to pose that they get half the samples
_FAST, _ASTRAY = 0.12, 0.02  # an adult's metres from one sample to the next, and from a straight line
_FOLLOWING = Progress("Following what moves", 0.2)
_EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])


def read_traffic(
    rig: Rig | Onlooker,
    left_out: Sequence[str],
    options: Options,
    world: World,
    start: int,
    seconds: float,
    fps: float,
) -> Steps[tuple[World, list[Passer]]]:
    """Return a World without what moves in some seconds from a frame, and Passers for that.

    The given World is the scene on that frame. Objects that are `left_out` never count, nor do their parts,
    except that the points of a baked crowd give a Passer for its instances.
    """
    recorder = _Watcher(rig, options, start, left_out, world)
    scale, passers = recorder.scale, crowd_passers(left_out, options, start, seconds, fps)
    if not recorder.records and not recorder.bystanders:
        return world, passers
    step = max(round(fps / _RATE * (2 if len(recorder.bystanders) > _CROWD else 1)), 1)
    frames = start + step * np.arange(max(ceil(seconds * fps / step), 1) + 1.0)
    yield from recorder.record(frames, _EVERYWHERE)
    records = {name: each for name, each in recorder.records.items() if _moves(each, frames, scale)}
    yield from _refine(recorder, list(records.values()), frames, scale)
    tracks = np.array(sorted(recorder.joints))
    people = [
        (bystander, joints)
        for bystander in recorder.bystanders
        if np.ptp(joints := recorder.joints_of(bystander.name, frames), axis=0).max() > STILL * scale
    ]
    meshes = {
        name: [each.meshes.get(frame, NOTHING) for frame in tracks.tolist()]
        for name, each in records.items()
        if each.deforms
    }
    standing = [part for name, own in meshes.items() for part in _split_off_standing(name, own, scale)]
    world = yield from without(
        world, {*records, *(part for bystander, _ in people for part in bystander.parts)}, standing
    )
    feet = rig.body.skin.posed(rig.body.skeleton, rig.pose)[:, 2].min() if isinstance(rig, Rig) else rig.feet
    coverer = Coverer(Scenery(world, scale), float(feet))
    for bystander, joints in people:
        yield _FOLLOWING
        passers += coverer.person(bystander.name, (frames - start) / fps, joints, bystander.skin)
    for name, record in records.items():
        yield _FOLLOWING
        if record.deforms:
            passers += coverer.changing(name, (tracks - start) / fps, meshes[name])
        else:
            passers += _rigid(coverer, name, record, start, fps)
    yield _FOLLOWING
    return world, passers


class _Watcher(Recorder):
    """Follows other characters by their bones, and spares Blender the work of posing their skin."""

    def __init__(
        self, rig: Rig | Onlooker, options: Options, start: int, left_out: Sequence[str], world: World
    ) -> None:
        super().__init__(rig, options, start, (), (), left_out)
        self.bystanders = find_bystanders(bpy.context.scene, self.records, world) if self.records else []
        self._heads: dict[str, dict[float, Floats]] = {each.name: {} for each in self.bystanders}
        for part in {part for each in self.bystanders for part in each.parts}:
            del self.records[part]

    def joints_of(self, name: str, frames: Floats) -> Floats:
        joints = np.array([self._heads[name][frame] for frame in frames.tolist()])
        if not np.isfinite(joints).all():
            frame = frames[np.isfinite(joints).all((1, 2)).argmin()]
            raise InputError(f'"{name}" has a pose that is NaN or infinite on frame {frame:g}. Reset it.')
        return joints

    @contextmanager
    def _shown(self, depsgraph: bpy.types.Depsgraph, objects: Collection[Any]) -> Iterator[None]:
        named = dict(bpy.context.scene.objects.items())
        if gone := [
            name for each in self.bystanders for name in (each.name, *each.parts) if name not in named
        ]:
            raise InputError(f'"{gone[0]}" was deleted while it was being planned. Plan again.')
        self._armatures = [named[each.name] for each in self.bystanders]
        # Blender poses a hidden armature only for the sake of its skin.
        spared = [each for each in self.bystanders if named[each.name].visible_get()]
        hidden = [each for each in self.bystanders if not named[each.name].visible_get()]
        needed = {*objects, *(named[part] for each in hidden for part in each.parts)}
        with super()._shown(depsgraph, needed), ExitStack() as undo:
            undo.callback(self._armatures.clear)
            _hide([named[part] for each in spared for part in each.parts], undo)
            yield

    def _look(
        self,
        frame: float,
        armature: bpy.types.Object,
        objects: dict[Any, Record],
        places: Floats,
        whole: bool,
    ) -> None:
        super()._look(frame, armature, objects, places, whole)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for bystander, obj in zip(self.bystanders, self._armatures, strict=True) if whole else ():
            self._heads[bystander.name][frame] = bystander.joints(obj, depsgraph, self._rig.to_plan)


def _hide(objects: list[bpy.types.Object], undo: ExitStack) -> None:
    """Keep Blender from evaluating some objects. It also deselects them, which is undone too."""
    objects = [obj for obj in objects if not obj.hide_viewport and obj.mode == "OBJECT"]
    for layer in bpy.context.scene.view_layers:
        for obj in set(objects).intersection(layer.objects.selected):
            undo.callback(obj.select_set, True, view_layer=layer)
    undo.callback(bpy.context.view_layer.update)
    for obj in objects:
        undo.callback(setattr, obj, "hide_viewport", False)
        obj.hide_viewport = True


def _marks(record: Record, frames: Floats) -> Floats:
    """Return (F, K, 3) points that tell how an object moves. NaN where it is no longer the same mesh."""
    if not record.deforms:
        return record.corners(frames)
    points, triangles = max(record.meshes.values(), key=lambda mesh: len(mesh[0]), default=NOTHING)
    stride = len(points) // 200 + 1
    unknown = np.full((max(len(points[::stride]), 1), 3), np.nan)
    meshes = (record.meshes.get(frame, NOTHING) for frame in frames.tolist())
    return np.array(
        [mesh[0][::stride] if mesh[1] is triangles and len(points) else unknown for mesh in meshes]
    )


def _moves(record: Record, frames: Floats, scale: float) -> bool:
    if all(mesh is NOTHING for mesh in record.meshes.values()):
        return False
    if len(set(record.shown.values())) > 1:
        return True
    if not record.deforms:
        return bool(np.ptp(record.corners(frames), axis=0).max() > STILL * scale)
    (first, triangles), *others = record.meshes.values()
    return any(own is not triangles or np.abs(points - first).max() > STILL * scale for points, own in others)


def _refine(recorder: Recorder, records: list[Record], frames: Floats, scale: float) -> Steps[None]:
    """Look between the samples wherever something fast does not go straight from one to the next."""
    is_fast = [norm(np.diff(_marks(each, frames), axis=0)).max(1) > _FAST * scale for each in records]
    records = [record for record, fast in zip(records, is_fast, strict=True) if fast.any()]
    if not records:
        return
    starts, ends = frames[:-1][np.any(is_fast, axis=0)], frames[1:][np.any(is_fast, axis=0)]
    for _ in range(_HALVINGS):
        middles = (starts + ends) / 2
        yield from recorder.record(middles, _EVERYWHERE, whole=any(each.deforms for each in records))
        bends = [
            norm(_marks(each, middles) - (_marks(each, starts) + _marks(each, ends)) / 2) for each in records
        ]
        if not (wild := (np.hstack(bends) > _ASTRAY * scale).any(1)).any():
            return
        starts, ends = np.sort(np.r_[starts[wild], middles[wild]]), np.sort(np.r_[middles[wild], ends[wild]])


def _split_off_standing(name: str, meshes: list[Mesh], scale: float) -> list[Obstacle]:
    """Take out of a mesh's samples the triangles that never move, such as the house round a rigged door."""
    first, triangles = meshes[0]
    if any(own is not triangles for _, own in meshes):
        return []
    is_still = np.ones(len(first), bool)
    for points, _ in meshes:
        is_still &= norm(points - first) <= STILL * scale
    stands = is_still[triangles].all(1)
    moving = triangles[~stands]
    meshes[:] = [(points, moving) for points, _ in meshes]
    return [Obstacle(name, first[triangles[stands]])]


def _rigid(coverer: Coverer, name: str, record: Record, start: int, fps: float) -> list[Passer]:
    ((seen, (points, triangles)),) = record.meshes.items()
    frames = sorted(record.matrices)
    return coverer.rigid(
        name,
        (np.array(frames) - start) / fps,
        transform(np.linalg.inv(record.matrices[seen]), points)[triangles],
        np.array([record.matrices[frame] for frame in frames]),
        np.array([record.shown[frame] for frame in frames]),
    )
