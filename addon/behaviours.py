"""The behaviour library that is saved with a scene: its clips, and its state machine as last analysed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import bpy

from ..planning_core.errors import InputError, suggest
from ..planning_core.navigation.edits import ROLES, STRIDING, ClipEdit
from . import versions
from .clip_sources import (
    WEIGHTS,
    Changes,
    ClipSource,
    check_count,
    checked_behaviours,
    checked_clips,
    clip_names,
)
from .registration import SceneSettings, props

FORMAT = 1
_SECTIONS = ("format", "clips", "behaviours", "warnings")
_ENDS = ("source", "target")
_GAITS = [(gait, gait.title(), "") for gait in STRIDING]


def _outdate(clip: Any, _: bpy.types.Context) -> None:
    library_of(clip.id_data).is_analysed = False


class MotionwrightClip(bpy.types.PropertyGroup):
    file: props.StringProperty(
        name="File",
        description="A BVH file, or a folder of them",
        subtype="FILE_PATH",
        update=_outdate,
        options=versions.RELATIVE_PATH,
    )
    action: props.PointerProperty(name="Action", type=bpy.types.Action, update=_outdate)
    armature: props.PointerProperty(
        name="Played By",
        description="The armature that the action was made for. If empty, one that has its bones",
        type=bpy.types.Object,
        poll=lambda _, obj: obj.type == "ARMATURE",
        update=_outdate,
    )
    role: props.EnumProperty(
        name="Role",
        description="What the clip is taken for",
        items=[(role, role.title(), "") for role in ROLES],
        update=_outdate,
        options=set(),
    )
    mirror: props.BoolProperty(
        name="Mirror", description="Use its mirror image too", default=True, update=_outdate, options=set()
    )
    finding: props.StringProperty()


class MotionwrightBehaviour(bpy.types.PropertyGroup):
    enabled: props.BoolProperty(name="Enabled", description="Let routes use it", default=True, options=set())
    weight: props.FloatProperty(
        name="Weight",
        description="Its cost is multiplied by this, so routes avoid it above 1 and prefer it below",
        default=1,
        min=WEIGHTS[0],
        max=WEIGHTS[1],
        soft_max=10,
        options=set(),
    )
    source: props.EnumProperty(
        name="From", description="The gait that it follows", items=_GAITS, options=set()
    )
    target: props.EnumProperty(name="To", description="The gait that it ends in", items=_GAITS, options=set())
    proposed_source: props.StringProperty()
    proposed_target: props.StringProperty()
    kind: props.StringProperty()
    origin: props.StringProperty()
    seconds: props.FloatProperty()
    distance: props.FloatProperty()
    turn: props.FloatProperty()  # degrees


class MotionwrightLibrary(bpy.types.PropertyGroup):
    """`scene.motionwright_library`."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    clips: props.CollectionProperty(type=MotionwrightClip)
    active_clip: props.IntProperty(name="Clip", options=set())
    behaviours: props.CollectionProperty(type=MotionwrightBehaviour)
    active_behaviour: props.IntProperty(name="Behaviour", options=set())
    is_analysed: props.BoolProperty()


_STORED = SceneSettings(
    "motionwright_library",
    [MotionwrightClip, MotionwrightBehaviour, MotionwrightLibrary],
    "behaviours",
    FORMAT,
)
register, unregister, library_of = _STORED.register, _STORED.unregister, _STORED.of


def read_stored(scene: bpy.types.Scene) -> tuple[tuple[ClipSource, ...], Changes]:
    """Raises InputError if the library is from a later version, or has lost an action."""
    library = _STORED.readable(scene)
    changes = {each.name: change for each in library.behaviours if (change := _change(each))}
    return tuple(_source(clip, scene) for clip in library.clips), changes


def _source(clip: Any, scene: bpy.types.Scene) -> ClipSource:
    edit = ClipEdit(clip.role, clip.mirror)
    if clip.action:
        return ClipSource("", clip.action.name, clip.armature.name if clip.armature else "", edit)
    if not clip.file:
        raise InputError(f'The action of the clip "{clip.name}" is gone. Remove it in the Behaviours panel.')
    try:
        source, *_ = checked_clips({"file": bpy.path.abspath(clip.file, library=scene.library)})
    except InputError as error:
        raise InputError(f'{error} Find "{clip.name}" again in the Behaviours panel, or remove it.') from None
    return source._replace(edit=edit)


def _change(behaviour: Any) -> dict[str, Any]:
    usual = {"enabled": True, "weight": 1}
    usual |= {end: gait for end in _ENDS if (gait := getattr(behaviour, f"proposed_{end}")) in STRIDING}
    change = {
        key: getattr(behaviour, key) for key, value in usual.items() if getattr(behaviour, key) != value
    }
    return change | ({"weight": round(change["weight"], 4)} if "weight" in change else {})


def checked_library(table: Any) -> tuple[tuple[ClipSource, ...], Changes]:
    if not isinstance(table, Mapping):
        raise InputError('The library must be a table with "clips" and "behaviours".')
    if table.get("format", FORMAT) != FORMAT:
        raise InputError(f"The library has format {table['format']!r}, not {FORMAT}. Update Motionwright.")
    if unknown := [str(key) for key in table if key not in _SECTIONS]:
        raise InputError(f'The library has no "{unknown[0]}".{suggest(unknown[0], _SECTIONS[1:3])}')
    return checked_clips(table.get("clips", ())), checked_behaviours(table.get("behaviours", {}))


def add_clips(scene: bpy.types.Scene, sources: Sequence[ClipSource]) -> None:
    """Add those that the library does not have yet. Raises InputError if that makes too many."""
    library = library_of(scene)
    present = {(each.file, each.action, each.armature) for each in library.clips}
    entries: dict[tuple[str, Any, Any], ClipSource] = {
        (
            _stored_path(each.file),
            bpy.data.actions.get(each.action),
            bpy.data.objects.get(each.armature),
        ): each
        for each in sources
    }
    check_count(len(present | entries.keys()))
    for entry, source, name in zip(entries, entries.values(), clip_names(entries.values()), strict=True):
        if entry not in present:
            clip = library.clips.add()
            clip.name, (clip.file, clip.action, clip.armature), (clip.role, clip.mirror) = (
                name,
                entry,
                source.edit,
            )
    library.format, library.is_analysed, library.active_clip = FORMAT, False, max(len(library.clips) - 1, 0)


def _stored_path(path: str) -> str:
    """Keep a file that is below the .blend's folder relative to that, so that they can move together."""
    with suppress(ValueError):  # another drive
        if path and bpy.data.filepath and not (relative := bpy.path.relpath(path)).startswith("//.."):
            return str(relative)
    return path


def store(scene: bpy.types.Scene, sources: Sequence[ClipSource], described: Mapping[str, Any]) -> None:
    """Replace the library by some clips and their analysis."""
    library_of(scene).clips.clear()
    add_clips(scene, sources)
    store_analysis(scene, described)


def store_analysis(scene: bpy.types.Scene, described: Mapping[str, Any]) -> None:
    library = library_of(scene)
    for clip, found in zip(library.clips, described["clips"], strict=True):
        clip.name, clip.finding = found["name"], _finding(found)
    library.behaviours.clear()
    for name, found in described["behaviours"].items():
        behaviour = library.behaviours.add()
        behaviour.name, (behaviour.proposed_source, behaviour.proposed_target) = name, found["proposed"]
        fixed = {end for end in _ENDS if found[end] not in STRIDING}
        for key in found.keys() - {"proposed", *fixed}:
            setattr(behaviour, key, found[key])
    library.format, library.is_analysed = FORMAT, True


def _finding(clip: Mapping[str, Any]) -> str:
    place, count = " in place" * clip["in_place"], clip["behaviours"]
    found = (
        f"{clip['taken_for'].title()}{place}, {clip['seconds']:.1f} s, {count} behaviour{'s' * (count != 1)}."
    )
    return f"{found} {clip['remark']}".strip()
