"""A setup holds the user's corrections to a character. It is saved with the rig, and as a preset file."""

import json
import math
from pathlib import Path
from typing import Any

import bpy

from ..planning_core.body.vocabulary import LIMITS, PADDED_PARTS, ROLES
from ..planning_core.errors import InputError, suggest
from .registration import register_text

FORMAT = 1
_PROPERTY = "motionwright_setup"
_SECTIONS = {"bones": ROLES, "controls": ROLES, "limits": tuple(LIMITS), "padding": PADDED_PARTS}

Setup = dict[str, Any]


def register() -> None:
    register_text(_PROPERTY)


def unregister() -> None:
    delattr(bpy.types.Object, _PROPERTY)


def read_setup(armature: bpy.types.Object) -> Setup:
    register()  # scripts need not have enabled the add-on
    return _parse(getattr(armature, _PROPERTY) or "{}", f'The setup of "{armature.name}"')


def write_setup(armature: bpy.types.Object, setup: Any) -> None:
    register()
    setattr(armature, _PROPERTY, json.dumps(checked(setup, "The setup")))


def checked(setup: Any, subject: str) -> Setup:
    """Return a setup with all its sections, or raise InputError."""
    if not isinstance(setup, dict):
        raise InputError(f"{subject} must be a table with the sections {', '.join(_SECTIONS)}.")
    if setup.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{subject} has format {setup['format']!r}, which is not {FORMAT}. Update Motionwright."
        )
    for section, entries in setup.items():
        if section == "format":
            continue
        if section not in _SECTIONS or not isinstance(entries, dict):
            raise InputError(f'{subject} has no table "{section}".{suggest(str(section), _SECTIONS)}')
        for name, value in entries.items():
            if name not in _SECTIONS[section]:
                raise InputError(
                    f'{subject} has an unknown "{name}".{suggest(str(name), _SECTIONS[section])}'
                )
            if problem := _problem(section, value):
                raise InputError(f"{subject}: {name} must be {problem}, not {value!r}.")
    return {"format": FORMAT} | {section: dict(setup.get(section, {})) for section in _SECTIONS}


def _problem(section: str, value: Any) -> str:
    def is_number(each: Any) -> bool:
        return isinstance(each, int | float) and math.isfinite(each)

    if section == "limits":
        is_pair = isinstance(value, list | tuple) and len(value) == 2 and all(map(is_number, value))
        return "" if is_pair and -180 <= value[0] <= value[1] <= 180 else "[low, high] within 180 degrees"
    if section == "padding":
        return "" if is_number(value) else "a number of metres"
    return "" if isinstance(value, str) else "a bone's name"


def _parse(text: str | bytes, subject: str) -> Setup:
    try:
        return checked(json.loads(text), subject)
    except ValueError as error:
        raise InputError(f"{subject} is damaged ({error}). Reset it in the Character panel.") from None


def _preset_folder() -> Path:
    return Path(bpy.utils.user_resource("SCRIPTS", path="presets/motionwright"))


def preset_names() -> list[str]:
    return sorted(path.stem for path in _preset_folder().glob("*.json"))


def _preset_path(name: str) -> Path:
    if not name.strip(" .") or not name.isprintable() or set(name) & set('/\\:*?"<>|'):
        raise InputError(f'"{name}" cannot be the name of a preset. Leave out / \\ : * ? " < > and |.')
    return _preset_folder() / f"{name}.json"


def save_preset(name: str, setup: Setup) -> None:
    path = _preset_path(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(setup, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f'The preset "{path}" cannot be written: {error.strerror}.') from None


def load_preset(name: str) -> Setup:
    try:
        return _parse(_preset_path(name).read_bytes(), f'The preset "{name}"')
    except OSError:
        raise InputError(f'There is no preset "{name}".{suggest(name, preset_names())}') from None
