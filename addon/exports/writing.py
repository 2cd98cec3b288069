"""Write some formats from the open scene: all of them, or none."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from .. import files
from ..rig import Rig
from ..scene import is_crowd, is_skinned_to
from . import cast
from .arrays import write_arrays
from .bvh import write_bvh
from .contacts import Contacts
from .converting import CONVERTED, convert
from .labels import Entry, shot_entries
from .paths import checked_paths, stem_and_formats
from .playing import frame_rate, moving_objects, read_frames
from .sampling import Sampler
from .touches import find_touches
from .watching import Watcher


class Written(NamedTuple):
    files: list[Path]
    warnings: list[str]


def export(path: Any, formats: Any = None, frames: Any = None, characters: Any = None) -> Steps[Written]:
    """Check what a script or an operator asks for, and write it."""
    stem, kinds = stem_and_formats(path, formats)
    listed = characters if isinstance(characters, list | tuple | set) else [characters]
    chosen = None if characters is None else list(dict.fromkeys(map(cast.find_armature, listed)))
    with ExitStack() as commit:
        return (yield from Export(stem, kinds, read_frames(frames), chosen).write(commit))


class Export:
    """Checked when it is made. What its `sampler` and `contacts` have been given is not played again."""

    def __init__(
        self,
        stem: Path,
        kinds: Sequence[str],
        frames: range,
        characters: Sequence[bpy.types.Object] | None = None,
        inputs: Collection[Path] = (),
    ) -> None:
        if editing := next(
            (obj for obj in bpy.context.scene.objects if obj.mode == "EDIT" and obj.pose), None
        ):
            raise InputError(f'"{editing.name}" is in Edit Mode. Switch to Object or Pose Mode.')
        if frames[0] < 0 and (converted := [kind for kind in kinds if kind in CONVERTED]):
            raise InputError(
                f"The {converted[0]} cannot begin on frame {frames[0]}. Begin on frame 0 or later."
            )
        self._frames, self._moving = frames, moving_objects()
        armatures, has_models = cast.shown_armatures(self._moving), "glb" in kinds or "fbx" in kinds
        self._characters = cast.main_characters(armatures) if characters is None else characters
        self._paths = checked_paths(stem, kinds, self._characters, inputs)
        self._warnings = _left_out(self._moving, armatures) if has_models else []
        skeletons = dict.fromkeys([*self._characters, *(armatures if has_models else ())])
        self.sampler = Sampler(frames, skeletons, [obj for obj in self._moving if obj.type != "ARMATURE"])
        self.contacts = {each: Contacts(frames) for each in self._characters if "npz" in kinds}

    def write(self, commit: ExitStack, entries: Sequence[Entry] | None = None) -> Steps[Written]:
        """Write scratch files, which take their names when `commit` closes without an error."""
        scratch = {
            kind: [commit.enter_context(files.replacing(each)) for each in own]
            for kind, own in self._paths.items()
        }
        rigs: dict[bpy.types.Object, Rig | None] = dict.fromkeys(self._characters)
        for armature in self._characters if "bvh" in scratch or "npz" in scratch else ():
            try:
                rigs[armature] = rig = cast.read_any_rig(armature, self._frames[0])
            except InputError as error:
                self._warnings += [f"The npz has no contacts or standard joints for this rig: {error}"] * (
                    "npz" in scratch
                )
                continue
            for frames in self.contacts[armature].unseen() if self.contacts else ():
                watcher = Watcher(armature, rig, frames, self._moving)
                for span in watcher.spans:
                    spell = yield from watcher.watch(span, self.sampler)
                    self.contacts[armature].add(spell, find_touches(spell.flesh, spell.solids))
        samples = yield from self.sampler.finish()
        for path, armature in zip(scratch.get("bvh", ()), self._characters, strict=False):
            write_bvh(
                path, samples.joints[armature], samples.joints[armature].at_rest(rigs[armature]), frame_rate()
            )
        if "npz" in scratch:
            write_arrays(
                scratch["npz"][0],
                samples,
                rigs,
                self.contacts,
                shot_entries() if entries is None else entries,
            )
        if wanted := {kind: scratch[kind][0] for kind in CONVERTED if kind in scratch}:
            yield from convert(wanted, samples, self._characters)
        return Written(list(chain(*self._paths.values())), self._warnings)


def _left_out(moving: dict[bpy.types.Object, bool], armatures: Sequence[bpy.types.Object]) -> list[str]:
    """Warn of what glTF and FBX cannot show."""
    warnings = [
        f'The crowd "{obj.name}" is left out of glTF and FBX. Bake it as armatures to include it.'
        for obj in bpy.context.scene.objects
        if is_crowd(obj) and not obj.hide_render
    ]
    frozen = [
        obj.name
        for obj, deforms in moving.items()
        if deforms
        and obj.type != "ARMATURE"
        and not obj.hide_render
        and (obj.is_instancer or len(obj.modifiers))
        and not any(is_skinned_to(obj, each) for each in armatures)
    ]
    if frozen:
        more = f" and {len(frozen) - 1} more" * (len(frozen) > 1)
        warnings.append(f'In glTF and FBX, "{frozen[0]}"{more} will keep the shape of the first frame.')
    return warnings
