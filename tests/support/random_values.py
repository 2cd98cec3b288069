"""Draw values for a task's fields from their declarations, so that a new field is tried by itself."""

import math
from dataclasses import MISSING

import bpy

from motionwright.planning_core.fields import fields_of

from .oddities import ODD_NAMES

WRONG_TYPES = [
    "",
    "Nothing",
    "1",
    True,
    1.5,
    -1,
    math.nan,
    10**30,
    [],
    [[]],
    [1, 2],
    {},
    {"a": 1},
    [{"a": 1}],
]
# The most that these allow is a valid order for minutes or hours of work.
_EFFORTS = {"count": 40, "trials": 250, "tune": 1, "takes": 3, "repeat": 3, "memory": 10, "duration": 4}
_EFFORTS |= {"foreground": 2}
_EXTREMES = [0, -1, 1e-300, 1e-6, 0.01, 30, 1e4, 9e8, math.inf, math.nan]
_USUAL_RANGES = {
    "speed": (0.7, 1.8),
    "angle": (-180, 180),
    "mass": (0.3, 80),
    "length": (0.1, 0.4),
    "seconds": (0, 1),
    "share": (0, 1),
}


def _point(rng):
    return [round(rng.uniform(*span), 2) for span in ((-1, 1), (-1.5, -0.3), (0, 1.2))]


def _object(rng):
    return rng.choice(sorted(bpy.context.scene.objects.keys()))


def _odd_place(rng):
    if rng.randrange(2):
        return _object(rng)
    stray = _point(rng)
    stray[rng.randrange(3)] = rng.choice((-0.05, -30, 1e3, 9e8, math.inf, math.nan))
    return rng.choice(([0, 0, 0], [0, 0, 1], [1e-9, 0, 0], stray, stray))


def _bone(rng):
    return rng.choice([bone.name for each in bpy.data.armatures for bone in each.bones] or ["Bone"])


def _row(field, rng, odd):
    columns = list(fields_of(field.row))
    given = [each for each in columns if each.default is MISSING or rng.random() < 0.3]
    row = {each.name: draw(each, rng) for each in given}
    return row | {each.name: draw(each, rng, odd) for each in rng.sample(columns, odd)}


def _bounded(field, rng, odd):
    low, high = field.bounds
    most = _EFFORTS.get(field.name, high)
    if odd:
        return rng.choice((low, low, most, most, low - 1, high + 1, low + 0.5))
    if field.kind == "number":
        return round(min(max((field.default or low) * rng.uniform(0.5, 2), low), most), 3)
    return rng.randint(low, most)


def _several(one):
    return lambda field, rng, odd: [one(field, rng, odd)] * rng.choice((1, 2) if odd else (1,))


def _place(field, rng, odd):
    return _odd_place(rng) if odd else _point(rng)


def _quantity(field, rng, odd):
    return rng.choice(_EXTREMES) if odd else round(rng.uniform(*_USUAL_RANGES[field.kind]), 2)


def _frame(field, rng, odd):
    if odd:
        return rng.choice((-1_000_000, -7, 0, 1, 2, 3, 20_000, 999_999, 1_000_001))
    return rng.randint(1, 20) if field.name in ("start_frame", "frame", "first") else rng.randint(40, 120)


def _any_object(field, rng, odd):
    return _object(rng)


def _clip(field, rng, odd):
    return rng.choice([*sorted(bpy.data.actions.keys()), "missing.bvh", "scene.blend", "."])


_BY_KIND = {
    **dict.fromkeys(_USUAL_RANGES, _quantity),
    **dict.fromkeys(("count", "number", "agent", "agents"), _bounded),
    **dict.fromkeys(("target", "other", "vector"), _place),
    **dict.fromkeys(("targets", "others"), _several(_place)),
    **dict.fromkeys(("object", "character", "curve", "crowd"), _any_object),
    **dict.fromkeys(("characters", "figures"), _several(_any_object)),
    **dict.fromkeys(("clip", "clips"), _clip),
    "frame": _frame,
    "rows": _several(_row),
    "choice": lambda field, rng, odd: rng.choice(field.choices),
    "flag": lambda field, rng, odd: not field.default,
    "bone": lambda field, rng, odd: _bone(rng),
    "text": lambda field, rng, odd: rng.choice(ODD_NAMES) if odd else "Name",
    "collection": lambda field, rng, odd: rng.choice(sorted(bpy.data.collections.keys())),
    "groups": lambda field, rng, odd: [{"count": 3, "start": _place(field, rng, odd)}],
    "hazards": lambda field, rng, odd: {_object(rng): rng.choice((0, 100, 101)) if odd else 2},
    "weights": lambda field, rng, odd: {rng.choice(field.choices): rng.choice((0, 1e-30, 100)) if odd else 2},
    "behaviours": lambda field, rng, odd: {
        rng.choice(("walk", "stop", "start")): {"weight": rng.choice(_EXTREMES)}
        if odd
        else {"enabled": False}
    },
}


def draw(field, rng, odd=False):
    """Return what a user might give, or with `odd` something at or past a bound, or of the wrong type."""
    if odd and rng.random() < 0.15:
        return rng.choice(WRONG_TYPES)
    return _BY_KIND[field.kind](field, rng, odd)
