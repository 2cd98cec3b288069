"""What is saved with a scene for goals: the sidebar's goal, the user's actions, and which tasks are whose.

Loads nothing heavy.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy

from ...planning_core.errors import InputError, suggest
from ...planning_core.shots.goals.actions import Action, as_tables, read_actions
from ...planning_core.shots.goals.facts import Fact
from ...planning_core.shots.goals.grammar import Grammar
from ..job_text import parse_table
from ..registration import SceneSettings, props
from ..shots import lists
from ..shots.job_files import pairs
from ..spelling import kind_of, plain_keys

FORMAT = 1
SPOT = "motionwright_spot"  # marks the Empties that goals add, where things are put down
_TEXT = "Motionwright Actions.toml"
_TEMPLATE = f"""format = {FORMAT}

# Remove the number signs, and put in the names of your own objects.
# [[action]]
# name = "switch on"
# parameters = ["lamp"]
# preconditions = "?lamp is not lit"
# effects = "?lamp is lit"
# tasks = [{{ kind = "reach", target = "Switch", go_back = true }}]
"""


class MotionwrightGoal(bpy.types.PropertyGroup):
    """`scene.motionwright_goal`."""

    format: props.IntProperty(default=FORMAT, options={"HIDDEN"})
    text: props.StringProperty(
        name="Goal",
        description='How things are to end, such as "the cup is on the table and Ann is outside"',
        options=set(),
    )
    seed: props.IntProperty(
        name="Seed", description="The same seed gives the same motion", min=0, options=set()
    )
    actions: props.PointerProperty(
        name="Actions", description="A text in TOML that declares actions of your own", type=bpy.types.Text
    )
    written: props.StringProperty(options={"HIDDEN"})  # JSON: a list of what `Written` has


_STORED = SceneSettings("motionwright_goal", [MotionwrightGoal], "goals", FORMAT)
register, unregister, settings_of = _STORED.register, _STORED.unregister, _STORED.readable


@dataclass
class Written:
    """The tasks that a goal has written, by uid, each with the users' own facts that it brings about."""

    goal: frozenset[Fact]
    tasks: dict[str, list[Fact]] = field(default_factory=dict)


def read_written(scene: bpy.types.Scene) -> list[Written]:
    """Tasks that the user has since removed are left out."""
    uids = {each.uid for each in lists.entries(scene)}
    try:
        found = [
            Written(
                frozenset(Fact(*each) for each in row["goal"]),
                {uid: [Fact(*each) for each in own] for uid, own in row["tasks"].items() if uid in uids},
            )
            for row in json.loads(settings_of(scene).written or "[]")
        ]
    except (ValueError, TypeError, LookupError, AttributeError):
        return []  # the tasks are then simply the user's
    return [each for each in found if each.tasks]


def store_written(scene: bpy.types.Scene, written: Sequence[Written]) -> None:
    settings = settings_of(scene)
    settings.format = FORMAT
    settings.written = json.dumps([{"goal": sorted(each.goal), "tasks": each.tasks} for each in written])


def read_tables(scene: bpy.types.Scene) -> list[dict[str, Any]]:
    """Return the actions that are saved with a scene, as yet unchecked."""
    text = settings_of(scene).actions
    if text is None or not text.as_string().strip():
        return []
    name = f'The text "{text.name}"'
    table = plain_keys(name, parse_table(text.as_string(), name), {"actions": "action"})
    if str(version := table.get("format", FORMAT)) not in (f"{FORMAT}", f"{FORMAT}.0"):
        raise InputError(f"{name} has format {version!r}, not {FORMAT}. Update Motionwright.")
    # The keys of a job are passed over, so that a job file can be loaded for its actions.
    if "action" not in table and (others := [key for key in table if key != "format"]):
        raise InputError(f'{name} has "{others[0]}", but no action. Begin each with a line [[action]].')
    return as_tables(table.get("action"), "actions", 10_000)


def store_tables(scene: bpy.types.Scene, tables: Any) -> None:
    """Raises InputError, and changes nothing, if an action is wrong."""
    checked(scene, tables := as_tables(tables, "actions", 10_000))
    blocks = [f"format = {FORMAT}", *("\n".join(["[[action]]", *pairs(each)]) for each in tables)]
    parse_table(text := "\n\n".join(blocks) + "\n", "An action")  # such as a number that TOML lacks
    own_text(scene).from_string(text)


def own_text(scene: bpy.types.Scene) -> bpy.types.Text:
    """Return the scene's text of actions. One that a file or another scene owns is not written to."""
    settings = settings_of(scene)
    text = settings.actions
    is_shared = any(_STORED.of(each).actions == text for each in bpy.data.scenes if each != scene)
    if text is None or text.library or text.filepath or is_shared:
        settings.actions, settings.format = bpy.data.texts.new(_TEXT), FORMAT
        settings.actions.from_string(_TEMPLATE)
    return settings.actions


def declared(scene: bpy.types.Scene, more: Any = None) -> tuple[list[Action], Grammar]:
    """Return some actions, and those of the scene whose names they do not take."""
    given = as_tables(more, "actions", 10_000)
    names = {str(each.get("name")).strip().casefold() for each in given}
    saved = [each for each in read_tables(scene) if str(each.get("name")).strip().casefold() not in names]
    return checked(scene, [*given, *saved])


def checked(scene: bpy.types.Scene, tables: Sequence[Any]) -> tuple[list[Action], Grammar]:
    """The values of a task's fields can be checked only once its parameters have theirs."""
    actions, grammar = read_actions(tables, [each.name for each in scene.objects if each.get(SPOT) is None])
    for action in actions:
        for number, task in enumerate(action.tasks, 1):
            where, kind = f'Task {number} of the action "{action.name}"', kind_of(task)
            if kind not in lists.KINDS:
                raise InputError(f'{where} cannot be of the kind "{kind}".{suggest(kind, lists.KINDS)}')
            fields = ["kind", "character", "name", *(each.name for each in lists.fields_in_list(kind))]
            if unknown := [key for key in task if key not in fields]:
                raise InputError(f'{where} has no field "{unknown[0]}".{suggest(unknown[0], fields)}')
    return actions, grammar
