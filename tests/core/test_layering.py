"""Imports point one way: panels, operators -> addon -> planner families -> search, motion -> body."""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORE_LAYERS = {"geometry": 1, "body": 2, "motion": 3, "search": 3, "shots": 5, "warm_up": 5}
FAMILY = 4
BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras", "blf"}


@cache
def imports(folder):
    """Return pairs of importing module and imported name, also from inside functions."""
    found = []
    for path in sorted((ROOT / folder).rglob("*.py")):
        parts = ("motionwright", *path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found += [(".".join(parts), alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                found += [(".".join(parts), f"{base}.{alias.name}") for alias in node.names]
    return found


def layer(name):
    _, top, inner, *_ = [*name.split("."), "", ""]
    if top == "planning_core":
        return CORE_LAYERS.get(inner, FAMILY if (ROOT / top / inner).is_dir() else 0)
    return {"addon": 6, "operators": 7, "panels": 7}.get(top, 8)


def test_the_core_never_imports_blender():
    found = imports("planning_core")
    assert found
    assert [pair for pair in found if pair[1].split(".")[0] in BLENDER] == []


@pytest.mark.parametrize("folder", ["planning_core", "addon", "operators", "panels"])
def test_no_module_imports_from_a_higher_layer(folder):
    own = [pair for pair in imports(folder) if pair[1].split(".")[0] == "motionwright"]
    assert own
    assert [(module, name) for module, name in own if layer(name) > layer(module)] == []
