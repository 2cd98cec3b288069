"""The weights that each steering behaviour starts from."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...errors import InputError, suggest
from ..groups import Group
from ..task import STEERING, STEERS_BY


class Preset(NamedTuple):
    weights: Mapping[str, float]  # one whose goal, path or threat is not given is left out
    needs: str | None = None  # the weight that is its point, and so is never left out
    polite: bool = False  # on the ground, as in `Agents.polite`
    wariness: float = 1.0  # times `senses.alarm_range`
    grazes: bool = False  # it wanders only now and then, and flocks only when alarmed


FLOCKING = {"separation": 1.5, "alignment": 3.0, "cohesion": 0.9, "avoid": 1.0}
_ALONE = {"separation": 1.0, "avoid": 1.0, "evade": 4.0}

PRESETS = {
    "wander": Preset({**_ALONE, "wander": 1.0}, polite=True),
    "flock": Preset(
        {**FLOCKING, "wander": 1.0, "evade": 10.0, "arrive": 3.0, "follow_path": 3.0, "pursue": 3.0}
    ),
    "follow_path": Preset({**_ALONE, "follow_path": 1.0, "arrive": 1.0}, "follow_path", polite=True),
    "follow_wall": Preset({**_ALONE, "follow_wall": 1.0, "avoid": 0.4}, polite=True),
    "pursue": Preset({**_ALONE, "pursue": 1.0}, "pursue"),
    "escort": Preset({**_ALONE, "offset_pursuit": 1.0, "separation": 0.5}, "offset_pursuit"),
    "flee": Preset({**_ALONE, "arrive": 1.0}, "evade", polite=True, wariness=3.0),
    "graze": Preset(
        {**FLOCKING, "wander": 1.0, "flee": 2.0, "alignment": 0.6, "cohesion": 1.5, "separation": 1.0},
        grazes=True,
    ),
    "steer": Preset({}, wariness=3.0),
    "school": Preset({**FLOCKING, "wander": 1.0, "evade": 12.0, "seek": 2.0, "follow_path": 2.0}),
    "hunt": Preset({**_ALONE, "wander": 1.0, "pursue": 1.0, "follow_path": 1.0}, "pursue"),
    # For those who fly, and for those who stand with weights of their own.
    "walk": Preset({"separation": 1.0, "avoid": 1.0, "arrive": 1.0}),
    "stand": Preset({"avoid": 1.0}, polite=True),
}  # fmt: skip

_ALIKE = {"seek": "arrive", "flee": "evade", "pursue": "offset_pursuit"}
_ALIKE |= {second: first for first, second in _ALIKE.items()}


def weights_of(group: Group, preset: Preset, changes: Mapping[str, float]) -> dict[str, float]:
    """Return a preset's weights above 0, with some changes. One also replaces the rule that is like it.

    Raises:
        InputError: One is unknown or negative, or lacks what it steers by.
    """
    given = {"goal": group.goals, "threat": group.threats, "path": group.path}
    has = {field: bool(value) for field, value in given.items()} | {"target": group.target is not None}
    kept = {name: weight for name, weight in preset.weights.items() if not changes.get(_ALIKE.get(name, ""))}
    weights = {name: weight for name, weight in {**kept, **changes}.items() if weight != 0}
    for name, weight in list(weights.items()):
        if name not in STEERING:
            raise InputError(f'"{group.name}" has an unknown weight "{name}".{suggest(name, STEERING)}')
        if not 0 < weight < math.inf:
            raise InputError(f'The weight "{name}" of "{group.name}" must be a number from 0 up.')
        if name not in STEERS_BY or has[STEERS_BY[name]]:
            continue
        if name in changes or name == preset.needs:
            cause = f'weight "{name}"' if name in changes else f'behaviour "{group.behaviour}"'
            raise InputError(f'"{group.name}" has the {cause}, which needs a {STEERS_BY[name]}. Give it one.')
        del weights[name]
    return weights
