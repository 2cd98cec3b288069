"""The weights that each steering behaviour starts from."""

from collections.abc import Mapping
from typing import NamedTuple

from ...errors import InputError, suggest
from ..groups import Group
from ..task import STEERING


class Preset(NamedTuple):
    weights: Mapping[str, float]  # one whose goal, path or threat is not given is left out
    needs: str | None = None  # the weight that is its point, and so is never left out
    polite: bool = False  # on the ground, as in `Agents.polite`
    wariness: float = 1.0  # times `senses.alarm_range`
    grazes: bool = False  # it wanders only now and then, and flocks only when alarmed


FLOCKING = {"separation": 1.5, "alignment": 2.0, "cohesion": 1.0, "avoid": 1.0}
_ALONE = {"separation": 1.0, "avoid": 1.0, "evade": 4.0}

PRESETS = {
    "wander": Preset({**_ALONE, "wander": 1.0}, polite=True),
    "flock": Preset(
        {**FLOCKING, "wander": 1.0, "evade": 8.0, "arrive": 2.0, "follow_path": 2.0, "pursue": 2.0}
    ),
    "follow_path": Preset({**_ALONE, "follow_path": 1.0, "arrive": 1.0}, "follow_path", polite=True),
    "follow_wall": Preset({**_ALONE, "follow_wall": 1.0}, polite=True),
    "pursue": Preset({**_ALONE, "pursue": 1.0}, "pursue"),
    "escort": Preset({**_ALONE, "offset_pursuit": 1.0, "separation": 0.5}, "offset_pursuit"),
    "flee": Preset({**_ALONE, "arrive": 1.0}, "evade", polite=True, wariness=3.0),
    "graze": Preset(
        {**FLOCKING, "wander": 1.0, "flee": 2.0, "alignment": 1.0, "cohesion": 2.0, "separation": 1.0},
        grazes=True,
    ),
    "steer": Preset({}, wariness=3.0),
    "school": Preset({**FLOCKING, "wander": 1.0, "evade": 10.0, "seek": 2.0, "follow_path": 1.0}),
    "hunt": Preset({**_ALONE, "wander": 1.0, "pursue": 1.0, "follow_path": 1.0}, "pursue"),
    # For those who fly, and for those who stand with weights of their own.
    "walk": Preset({"separation": 1.0, "avoid": 1.0, "arrive": 1.0}),
    "stand": Preset({"avoid": 1.0}, polite=True),
}  # fmt: skip

_NEEDS = {
    "seek": "goal", "arrive": "goal", "flee": "threat", "evade": "threat", "pursue": "target",
    "offset_pursuit": "target", "follow_path": "path",
}  # fmt: skip


def weights_of(group: Group, preset: Preset) -> dict[str, float]:
    """Return the weights above 0: the preset's, replaced by the group's own.

    Raises:
        InputError: One is unknown or negative, or lacks what it steers by.
    """
    given = {
        "goal": group.goals,
        "threat": group.threats,
        "target": group.target is not None,
        "path": group.path,
    }
    weights = {name: each for name, each in {**preset.weights, **group.steering}.items() if each != 0}
    for name, weight in list(weights.items()):
        if name not in STEERING:
            raise InputError(
                f'"{group.name}" has an unknown steering weight "{name}".{suggest(name, STEERING)}'
            )
        if not 0 < weight < float("inf"):
            raise InputError(f'The steering weight "{name}" of "{group.name}" must be a number from 0 up.')
        if name not in _NEEDS or given[_NEEDS[name]]:
            continue
        if name in group.steering or name == preset.needs:
            cause = f'weight "{name}"' if name in group.steering else f'behaviour "{group.behaviour}"'
            raise InputError(f'"{group.name}" has the {cause}, which needs a {_NEEDS[name]}. Give it one.')
        del weights[name]
    return weights
