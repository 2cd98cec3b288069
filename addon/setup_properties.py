"""Properties through which the Character panel edits the chosen character's setup. They store nothing."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import bpy

from ..planning_core.body.vocabulary import LIMITS, PADDED_PARTS, ROLES
from ..planning_core.errors import InputError
from . import overlay
from .properties import chosen_character, refresh_capsules
from .registration import props
from .setups import read_setup, write_setup


def label(name: str) -> str:
    return name.replace("_", " ").title()


def corrections(section: str) -> dict[str, Any]:
    """Return one section of the chosen character's setup; empty if there is none that can be read."""
    with suppress(InputError):
        if character := chosen_character(bpy.context):
            return dict(read_setup(character)[section])
    return {}


def _found_bone(role: str) -> str:
    character = chosen_character(bpy.context)
    return (
        overlay.drawing.roles.get(role, "")
        if character and character.name == overlay.drawing.character
        else ""
    )


def _access(
    section: str, name: str, shown: Callable[[Any], Any], stored: Callable[[Any], Any]
) -> dict[str, Any]:
    """Return a property's callbacks. In storage, None stands for no correction."""

    def get(_: Any) -> Any:
        return shown(corrections(section).get(name))

    def put(_: Any, value: Any) -> None:
        with suppress(InputError):  # a damaged setup is reported by Check, and replaced only by Reset
            if character := chosen_character(bpy.context):
                setup = read_setup(character)
                setup[section][name] = stored(value)
                setup[section] = {key: entry for key, entry in setup[section].items() if entry}
                write_setup(character, setup)

    def update(_: Any, context: Any) -> None:
        refresh_capsules(context.scene.motionwright, context)

    return {"get": get, "set": put, "update": update, "options": set()}


def _bone_property(role: str) -> Any:
    access = _access("bones", role, lambda name: name or _found_bone(role), str)
    return props.StringProperty(
        name=label(role), description="The bone at this joint. Clear it to have it found again", **access
    )


def _control_property(role: str) -> Any:
    description = "The bone to key in order to move this part, if constraints drive it and it is not found"
    return props.StringProperty(
        name=label(role), description=description, **_access("controls", role, lambda name: name or "", str)
    )


def _limit_property(name: str) -> Any:
    def stored(radians: Any) -> list[float] | None:
        degrees = sorted(round(math.degrees(each), 2) for each in radians)
        return None if degrees == list(LIMITS[name]) else degrees

    access = _access(
        "limits", name, lambda degrees: [math.radians(each) for each in degrees or LIMITS[name]], stored
    )
    return props.FloatVectorProperty(
        name=label(name),
        description="The least and the greatest angle",
        size=2,
        unit="ROTATION",
        min=-math.pi,
        max=math.pi,
        precision=0,
        step=100,
        **access,
    )


def _padding_property(part: str) -> Any:
    access = _access(
        "padding", part, lambda metres: 100 * (metres or 0.0), lambda centimetres: round(centimetres / 100, 6)
    )
    description = "Centimetres added to the radius of this part's capsules. Below zero they shrink"
    return props.FloatProperty(
        name=label(part),
        description=description,
        min=-1000,
        max=1000,
        soft_min=-5,
        soft_max=10,
        step=10,
        **access,
    )


_PROPERTIES = {f"bones_{role}": _bone_property(role) for role in ROLES}
_PROPERTIES |= {f"controls_{role}": _control_property(role) for role in ROLES}
_PROPERTIES |= {f"limits_{name}": _limit_property(name) for name in LIMITS}
_PROPERTIES |= {f"padding_{part}": _padding_property(part) for part in PADDED_PARTS}
_Editor: Any = type("MotionwrightSetupEditor", (bpy.types.PropertyGroup,), {"__annotations__": _PROPERTIES})


def register() -> None:
    bpy.utils.register_class(_Editor)
    # On the scene, because edits there make an undo step.
    bpy.types.Scene.motionwright_editor = props.PointerProperty(type=_Editor)  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.Scene.motionwright_editor  # type: ignore[attr-defined]
    bpy.utils.unregister_class(_Editor)
