"""What a creature has learned, and its stored form. Imports nothing heavy, since the sidebar lists it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from .task import MOST_GAITS, MOST_TRIALS, OBJECTIVES

FORMAT = 1
MOST_STUDIES = 8
HIDDEN = 4
# A network's inputs are a constant, its hidden nodes, and two beats that tell whether alternate nodes agree.
# Then come its sensors: pitch, roll, the eye, and each foot's touch.
NODES, BEATS, RHYTHM = slice(1, 5), slice(5, 7), slice(1, 7)
PITCH, ROLL, EYE, TOUCH = range(7, 11)
MEASURES = ("speed", "cost", "slip", "stride")
_MOVED, _TURNED = 0.03, 0.2  # an adult's metres and radians, by which a rig may differ and stay the same


class Network(NamedTuple):
    """A sensor-actuator network for H hinges and I inputs."""

    alternates: bool  # whether left and right take turns, rather than moving together
    delay: float  # of the hidden nodes, in the Model's seconds
    steering: float  # how much the eye shortens the strides on its side
    weights: Floats  # (HIDDEN + H, I) into the hidden nodes, and then into the actuators


class Gait(NamedTuple):
    network: Network
    score: float  # not above 0 if it falls or goes nowhere
    measures: dict[str, float]  # MEASURES, in the Model's units


class Line(NamedTuple):
    """The descendants of one random network."""

    best: Gait
    latest: Network
    rounds: int


class Study(NamedTuple):
    """All that one run of learning has come to. It is enough to go on from."""

    objective: str
    seed: int
    trials: int = 0
    finds: tuple[Gait, ...] = ()  # the best random networks, until lines are begun from them
    lines: tuple[Line, ...] = ()

    @property
    def gaits(self) -> list[Gait]:
        """Those that are on offer, the best first."""
        return sorted((line.best for line in self.lines if line.best.score > 0), key=lambda each: -each.score)


@dataclass(frozen=True, eq=False)
class Build:
    """What a body must be like for a network to fit it, as it faces +X at an adult's size."""

    hinges: tuple[str, ...]
    feet: tuple[str, ...]
    axes: Floats  # (H, 6) each hinge's place and direction

    def difference(self, now: "Build") -> str:
        """Say how a body differs from this one, or return an empty string."""
        for kind, old, new in (("hinge", self.hinges, now.hinges), ("foot", self.feet, now.feet)):
            if lost := [name for name in old if name not in new]:
                return f'it no longer has the {kind} "{lost[0]}"'
            if old != new:
                return (
                    f'the {kind} "{next(b for a, b in zip((*old, ""), new, strict=False) if a != b)}" is new'
                )
        changes = np.linalg.norm((self.axes - now.axes).reshape(-1, 2, 3), axis=2) / [_MOVED, _TURNED]
        return f'the hinge "{self.hinges[changes.max(1).argmax()]}" has moved' if changes.max() > 1 else ""


class Learned(NamedTuple):
    build: Build
    metre: float  # the World's metres in one of the Model's, when it last learned
    studies: tuple[Study, ...]  # the oldest first

    def with_study(self, study: Study) -> "Learned":
        others = [each for each in self.studies if each[:2] != study[:2]]
        return self._replace(studies=(*others, study)[-MOST_STUDIES:])


def to_table(learned: Learned) -> dict[str, Any]:
    """Return plain data, fit for JSON."""

    def network(own: Network) -> dict[str, Any]:
        return own._asdict() | {"weights": own.weights.tolist()}

    def gait(own: Gait) -> dict[str, Any]:
        return {"score": own.score, **own.measures, "network": network(own.network)}

    def study(own: Study) -> dict[str, Any]:
        lines = [
            {"best": gait(best), "latest": network(last), "rounds": count} for best, last, count in own.lines
        ]
        return own._asdict() | {"finds": list(map(gait, own.finds)), "lines": lines}

    build = learned.build
    return {
        "format": FORMAT,
        "hinges": list(build.hinges),
        "feet": list(build.feet),
        "axes": build.axes.tolist(),
        "metre": learned.metre,
        "studies": list(map(study, learned.studies)),
    }


def from_table(table: Any, subject: str) -> Learned:
    """Undo `to_table`. Messages begin with the `subject`, a plural.

    Raises:
        InputError: It is damaged, or of a newer format.
    """
    version = table.get("format") if isinstance(table, Mapping) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{subject} are of format {version}, and this is {FORMAT}. Update Motionwright.")
    try:
        if version != FORMAT:
            raise ValueError(f'it is no table with a "format" of {FORMAT}')
        hinges, feet = (tuple(map(str, _listed(table, key, 1000))) for key in ("hinges", "feet"))
        shape = HIDDEN + len(hinges), TOUCH + len(feet)
        studies = tuple(_study(each, shape) for each in _listed(table, "studies", MOST_STUDIES))
        build = Build(hinges, feet, _array(table, "axes", (len(hinges), 6)))
        return Learned(build, _number(table, "metre", 1e-9, 1e12), studies)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(subject, error) from None


def damaged(subject: str, error: Exception) -> InputError:
    reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return InputError(f"{subject} are damaged: {reason[:80]}. Forget them, and learn again.")


def _study(table: Mapping[str, Any], shape: tuple[int, int]) -> Study:
    def network(own: Mapping[str, Any]) -> Network:
        delay, steering = _number(own, "delay", 0.01, 10), _number(own, "steering")
        return Network(bool(own["alternates"]), delay, steering, _array(own, "weights", shape))

    def gait(own: Mapping[str, Any]) -> Gait:
        return Gait(
            network(own["network"]), _number(own, "score"), {key: _number(own, key) for key in MEASURES}
        )

    if table["objective"] not in OBJECTIVES:
        raise ValueError(f"there is no objective {table['objective']!r}")
    lines = tuple(
        Line(gait(each["best"]), network(each["latest"]), int(_number(each, "rounds", 0)))
        for each in _listed(table, "lines", MOST_GAITS)
    )
    seed, trials = int(_number(table, "seed", 0, 2**31)), int(_number(table, "trials", 0, 2 * MOST_TRIALS))
    return Study(table["objective"], seed, trials, tuple(map(gait, _listed(table, "finds", 100))), lines)


def _listed(table: Mapping[str, Any], key: str, most: int) -> list[Any]:
    if not isinstance(table[key], list | tuple) or len(table[key]) > most:
        raise ValueError(f'"{key}" is no list of at most {most}')
    return list(table[key])


def _number(table: Mapping[str, Any], key: str, low: float = -1e6, high: float = 1e6) -> float:
    if not (math.isfinite(value := float(table[key])) and low <= value <= high):
        raise ValueError(f'"{key}" is out of range')
    return value


def _array(table: Mapping[str, Any], key: str, shape: tuple[int, int]) -> Floats:
    values = np.array(table[key], float)
    if values.shape != shape or not (np.abs(values) < 1e6).all():
        raise ValueError(f'"{key}" is no {shape[0]} by {shape[1]} table of numbers')
    return values
