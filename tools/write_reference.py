"""Write docs/reference.md from the tasks' declarations. Run it with a Python that has Motionwright."""

import json
import os
from dataclasses import MISSING
from pathlib import Path

from motionwright.addon.options import CrowdOptions, NavigateOptions, Options
from motionwright.addon.request import LONGEST_SECONDS, TASKS
from motionwright.planning_core.crowds.task import Crowd, GroupTask, Reroute
from motionwright.planning_core.fields import Field, fields_of

PATH = Path(__file__).parents[1] / "docs" / "reference.md"
HEAD = """# Task fields

<!-- Written by tools/write_reference.py from the declarations. Edit those, not this page. -->

The same fields serve the sidebar, the operators, [scripts](scripting.md) and [job files](jobs.md).
Every task but `crowd` and `reroute` also takes `character`: an armature, or a mesh skinned to one.
It can be left out if the scene has one armature.
"""
VALUES = {
    "target": "object, or [x, y, z]",
    "targets": "collection, or list of objects and points",
    "clips": "path, action, table, or a list of those",
    "behaviours": "table",
    "object": "object",
    "characters": "character, list of them, or collection",
    "mass": "kilograms",
    "speed": "metres per second",
    "angle": "degrees",
    "flag": "true or false",
    "seconds": f"0 to {LONGEST_SECONDS}",
    "frame": "frame number",
    "bone": "bone name",
    "collection": "collection name",
    "character": "character",
    "clip": "action, path or table",
    "rows": "list of tables",
    "text": "text",
    "groups": "list of tables",
    "figures": "object, list of them, or collection",
    "other": "group's name, object, or [x, y, z]",
    "others": "group's name, object, point, collection, or a list of those",
    "curve": "curve object",
    "vector": "[ahead, left, up]",
    "hazards": "table of object names and numbers",
    "share": "0 to 1",
    "length": "metres",
    "crowd": "name, collection or object",
    "agent": "number or object",
    "agents": "count, or list of agents' numbers",
}
NOTES = {
    "`crowd`": "It also takes `keys`, for its armatures, `include` and `exclude`.",
    "A crowd's group": "[Crowds](crowds.md#behaviours) lists which behaviour has which fields.",
    "`reroute`": "These are all of its fields. Keys and obstacles are as when the crowd was baked.",
}


def row(field: Field) -> str:
    values = VALUES.get(field.kind) or ", ".join(field.choices) or "{} to {}".format(*field.bounds)
    default = (
        "required"
        if field.default is MISSING
        else ""
        if field.default in (None, ())
        else json.dumps(field.default)
    )
    needs = "".join(f'. Needs `{name} = "{choice}"`' for name, choice in field.needs)
    return f"| `{field.name}` | {field.label} | {values} | {default} | {field.description}{needs}. |"


def page() -> str:
    sections = [HEAD]
    for title, declaration in (
        *((f"`{kind}`", task) for kind, task in TASKS.items()),
        ("Every task", Options),
        ("`crowd`", Crowd),
        ("A crowd's group", GroupTask),
        ("`reroute`", Reroute),
    ):
        if title == "`place`":
            sections.append("## `place`\n\nThe same as `move`, for an object that is already held.\n")
            continue
        table = ["| Field | In the sidebar | Values | Default | Meaning |", "|---|---|---|---|---|"]
        fields = list(fields_of(declaration))
        own = {"`navigate`": NavigateOptions, "`crowd`": CrowdOptions}.get(title, Options)
        fields += [each for each in fields_of(own) if each not in fields_of(Options)]
        note = [NOTES[title], ""] if title in NOTES else []
        sections.append("\n".join([f"## {title}", "", *note, *table, *map(row, fields), ""]))
        for field in (each for each in fields if each.row):
            heading = f"Each table of `{field.name}`:"
            sections.append("\n".join([heading, "", *table, *map(row, fields_of(field.row)), ""]))
    return "\n".join(sections)


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
    os._exit(0)  # bpy can hang while the interpreter shuts down
