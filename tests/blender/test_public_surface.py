"""Scripts, job files and saved scenes rely on all in public_surface.txt: add to it, but never change it."""

import argparse
import dataclasses
import inspect
import re
from pathlib import Path

import bpy
import pytest

import motionwright
from motionwright.addon import cli
from motionwright.addon.batches.sweeps import vary
from motionwright.addon.job_file import make_job
from motionwright.addon.request import EVERY_TASK, all_fields
from motionwright.planning_core.crowds.task import GroupTask
from motionwright.planning_core.fields import fields_of

PINNED = Path(__file__).with_name("public_surface.txt")
DOCS = Path(__file__).parents[2] / "docs"
FOR_PANELS = "add_row", "group_row", "pick_agent", "remove_row"
BLENDERS_OWN = "rna_type", "filter_glob", "check_existing"


def spelled(name):
    thing = getattr(motionwright, name)
    if dataclasses.is_dataclass(thing):
        return f"class {name}: {' '.join(each.name for each in dataclasses.fields(thing))}"
    if inspect.isclass(thing):
        own = [each for each in dir(thing("")) if each[0] != "_" and not hasattr(Exception, each)]
        return f"error {name}({thing.__base__.__name__}): {' '.join(own)}"
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
    return f"def {name}{inspect.Signature(bare)}"


def field_lines(owner, fields):
    """Blender stores a choice by its position, so their order counts."""
    yield f"fields {owner}: " + " ".join(
        f"{each.name}:{'|'.join(each.choices) or each.kind}" for each in fields
    )
    for each in fields:
        if each.row:
            yield from field_lines(f"{owner}.{each.name}", list(fields_of(each.row)))


def operators():
    """Return the arguments of each public one."""
    return {
        name: [
            each
            for each in getattr(bpy.ops.motionwright, name).get_rna_type().properties
            if each.identifier not in BLENDERS_OWN
        ]
        for name in dir(bpy.ops.motionwright)
        if name not in FOR_PANELS
    }


def commands():
    (action,) = (each for each in cli._parser()._actions if isinstance(each, argparse._SubParsersAction))
    return {
        name: [(*each.option_strings, each.metavar)[0] for each in parser._actions[1:]]
        for name, parser in action.choices.items()
    }


def job_keys():
    """Return the keys of each table of a job, as the refusal of an unknown one lists them."""
    path, wrong, found = Path("job.toml"), {"?": 0}, {}
    for name, table in {
        "job": wrong,
        "sweep": {"sweep": wrong},
        "sweep.characters": {"sweep": {"characters": [wrong]}},
        "sweep.place": {"sweep": {"place": [wrong]}},
    }.items():
        with pytest.raises(motionwright.InputError, match="Choose from") as refusal:
            list(vary(path, table)) if "sweep" in table else make_job(path, table)
        found[name] = re.findall(r'"(\w+)"', str(refusal.value))
    return found


def surface():
    yield from map(spelled, motionwright.__all__)
    for kind in sorted(EVERY_TASK):
        yield from field_lines(kind, list(all_fields(kind)))
    yield from field_lines("crowd.groups", list(fields_of(GroupTask)))
    for name, arguments in operators().items():
        words = []
        for each in arguments:
            items = [] if name in EVERY_TASK else getattr(each, "enum_items", ())
            words.append(
                ":".join(filter(None, [each.identifier, "|".join(item.identifier for item in items)]))
            )
        yield f"operator {name}({', '.join(words)})"
    yield from (f"command {name} {' '.join(words)}" for name, words in commands().items())
    yield from (f"keys {name}: {' '.join(keys)}" for name, keys in job_keys().items())


def test_the_public_surface_is_the_pinned_one(registered, tmp_path):
    (now := tmp_path / PINNED.name).write_text("\n".join(surface()) + "\n", encoding="utf-8")
    lines, pinned = (each.read_text(encoding="utf-8").splitlines() for each in (now, PINNED))
    assert lines == pinned, f"If this only adds to the surface, copy {now} over {PINNED}"


def in_code(*pages):
    """Return the words that pages set as code."""
    text = "".join((DOCS / page).read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_the_manual_names_all_of_it(registered):
    scripting = in_code("scripting.md")
    for name in motionwright.__all__:
        assert getattr(motionwright, name).__doc__, name
        if name not in EVERY_TASK:  # whose fields are in the reference
            words = set(
                re.findall(r"\w+", re.sub(r"=[^,]*|\(Exception\)", "", spelled(name).partition(" ")[2]))
            )
            assert words <= in_code("scripting.md", "batches.md", "exports.md", "doors.md"), name
    assert set(motionwright.__all__) <= scripting
    for name, arguments in operators().items():
        if name not in EVERY_TASK:
            assert {name, *(each.identifier for each in arguments)} <= scripting
    for listing in (commands(), job_keys()):
        for name, words in listing.items():
            assert {each.lstrip("-") for each in words} <= in_code("jobs.md", "batches.md"), name
