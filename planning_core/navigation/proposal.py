"""Propose a state machine: the best cuts of the user's clips, and built-in ones for what they lack."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..motion.easing import RATE
from . import reel as rl
from . import variants
from .built_in import ORIGIN
from .cuts import Cut
from .machine import CRAWL, DUCK, NARROW, STAIRS

_SHORT_STRIDE, _DUCKED_STRIDE, _CROUCH = 0.6, 0.9, 0.45  # metres, metres, and a share of the deepest
_FASTEST_JOG = 3.5  # metres a second. A sprint is shortened towards it, or joints would snap.
_USUAL_SPEEDS = {"walk": 1.25, "jog": 2.8, "duck": 0.8}
_BENDS = {"walk": (12, 30, 55, 90), "short": (30, 70), "jog": (12, 30, 50), "duck": (30, 60)}  # degrees
_JUMPS = 1.25, 1.7
_CRAWLED, _CRAWL_SECONDS = 0.45, 1.15  # of a stride
WAIT = RATE // 2  # samples
_ALIKE = np.radians(12.0)


class Behaviour(NamedTuple):
    name: str
    kind: str  # "walk", "jog", "turn", "start", "stop", "wait", "step", "duck", "jump" or "crawl"
    source: str
    target: str
    reel: Floats  # not yet joined to the cycles of its gaits. Of a crawl, only the root counts.
    origin: str
    abilities: int = NARROW
    effort: float = 0.0  # what it costs besides its length and time, in metres of walking

    @property
    def label(self) -> str:
        """What a phase that it is part of is called. Starts, stops and turns count as their gait."""
        words = self.kind, self.target, self.source
        return next((each for each in words if each in ("wait", "jump", "duck", "crawl", "jog")), "walk")


class Proposal:
    """Attributes:
    cycles: For each gait, the loop that all behaviours leave and arrive in.
    idle: What plays during a wait.
    """

    def __init__(self, cuts: Sequence[Cut], built_in: Sequence[Cut]) -> None:
        self._own, self._built_in = cuts, built_in
        standing = built_in[0].reel[:1]
        self.idle = max(self._cuts("idle", "stand"), key=lambda cut: len(cut.reel))
        walk, jog = self._cycle("walk"), self._cycle("jog")
        jog = jog._replace(reel=variants.shortened(jog.reel, min(_FASTEST_JOG / jog.speed, 1) ** 0.6))
        self._short = min(_SHORT_STRIDE / walk.end[0], 1.0)
        ducking = variants.ducked(
            variants.shortened(walk.reel, min(_DUCKED_STRIDE / walk.end[0], 1.0)), _CROUCH
        )
        self._loops = {
            "walk": walk,
            "short": walk._replace(reel=variants.shortened(walk.reel, self._short)),
            "jog": jog,
            "duck": self._cycle("duck") if self._cuts("stride", "duck") else walk._replace(reel=ducking),
        }
        self.cycles = {"stand": standing[[0, 0]], "crawl": standing[[0, 0]]}
        self.cycles |= {gait: loop.reel for gait, loop in self._loops.items()}

    def _cuts(self, kind: str, gait: str, fits: Callable[[Cut], bool] = lambda _: True) -> list[Cut]:
        own, built_in = (
            [cut for cut in cuts if (cut.kind, cut.gait) == (kind, gait)]
            for cuts in (self._own, self._built_in)
        )
        own = list(filter(fits, own))
        return [cut for cut in own if cut.is_chosen] or own or built_in

    def _cycle(self, gait: str) -> Cut:
        """Take the stride that loops best, at about the gait's usual speed."""
        best = min(
            self._cuts("stride", gait),
            key=lambda cut: variants.seam(cut.reel) + 3 * abs(np.log(cut.speed / _USUAL_SPEEDS[gait])),
        )
        return best._replace(reel=variants.cycle(best.reel))

    def behaviours(self) -> list[Behaviour]:
        found = [
            *self._strides(),
            *self._changes(),
            *self._starts_and_stops(),
            *self._standing(),
            *self._crawls(),
        ]
        return list({each.name: each for each in found}.values())

    def _strides(self) -> Iterator[Behaviour]:
        for gait, loop in self._loops.items():
            abilities = {"walk": NARROW, "short": NARROW | STAIRS, "jog": 0, "duck": NARROW | DUCK}[gait]
            plain = Behaviour(
                gait, gait.replace("short", "walk"), gait, gait, loop.reel, loop.origin, abilities
            )
            yield plain
            for each in _bends(plain, _BENDS[gait]):
                is_sharp = gait == "walk" and abs(rl.path_of(each.reel)[-1, 2]) > 1.2
                yield each._replace(
                    kind="duck" if gait == "duck" else "turn", abilities=abilities * (not is_sharp)
                )
            taken: list[float] = []
            for cut in sorted(self._cuts("turn", gait), key=lambda cut: (len(cut.reel), cut.mirror)):
                turn = float(cut.end[2])
                if all(abs(turn - other) > _ALIKE for other in taken) and len(taken) < 8:
                    taken.append(turn)
                    yield plain._replace(
                        name=f"{gait} {_spell(turn)}, captured", kind="turn", reel=cut.reel, origin=cut.origin
                    )
            for cut in self._cuts("duck", gait)[:1]:
                yield plain._replace(
                    name=f"{gait} under", kind="duck", reel=cut.reel, origin=cut.origin, effort=0.5
                )

    def _changes(self) -> Iterator[Behaviour]:
        for gait, kind in (("short", "walk"), ("jog", "jog"), ("duck", "duck")):
            for source, target in (("walk", gait), (gait, "walk")):
                reel = variants.change(self.cycles[source], self.cycles[target])
                abilities = NARROW * (gait != "jog")
                yield Behaviour(
                    f"{source} to {target}",
                    kind,
                    source,
                    target,
                    reel,
                    self._loops[gait].origin,
                    abilities,
                    0.15,
                )

    def _starts_and_stops(self) -> Iterator[Behaviour]:
        for kind in ("start", "stop"):
            cuts = sorted(self._cuts(kind, "walk", self._joins_the_walk), key=lambda cut: cut.end[0])
            # The shortest, and one with a step more, so that the last stride need not be bent far.
            cuts = [cuts[0], *[cut for cut in cuts if 0.3 < cut.end[0] - cuts[0].end[0] < 1][:1]]

            def behaviour(name: str, gait: str, reel: Floats, cut: Cut, kind: str = kind) -> Behaviour:
                gaits = ("stand", gait) if kind == "start" else (gait, "stand")
                abilities = NARROW | {"short": STAIRS, "duck": DUCK}.get(gait, 0)
                return Behaviour(name, kind, *gaits, reel, cut.origin, abilities, 0.3)

            for name, cut in zip((kind, f"long {kind}"), cuts, strict=False):
                yield (plain := behaviour(name, "walk", cut.reel, cut))
                yield from _bends(plain, (30, 65) if name == kind else ())
            short = variants.shortened(cuts[0].reel, self._short)
            yield behaviour(f"short {kind}", "short", short, cuts[0])
            yield behaviour(f"ducked {kind}", "duck", short, cuts[0])._replace(effort=1.5)

    def _joins_the_walk(self, cut: Cut) -> bool:
        return bool(0.7 < cut.reel[[0, -1], rl.SPEED].max() / self._loops["walk"].speed < 1.3)

    def _standing(self) -> Iterator[Behaviour]:
        def behaviour(name: str, kind: str, reel: Floats, origin: str, effort: float) -> Behaviour:
            return Behaviour(
                name,
                kind,
                "stand",
                "stand",
                reel,
                origin,
                NARROW | (STAIRS | DUCK) * (kind != "jump"),
                effort,
            )

        yield behaviour("wait", "wait", self.cycles["stand"][np.zeros(WAIT + 1, int)], self.idle.origin, 0.0)
        for cut in self._cuts("pivot", "stand"):
            yield behaviour(
                f"pivot {_spell(np.pi / 4 * round(cut.end[2] * 4 / np.pi))}", "turn", cut.reel, ORIGIN, 0.3
            )
        for name, cut in zip(("small step", "step", "step back"), self._cuts("step", "stand"), strict=True):
            yield behaviour(name, "step", cut.reel, ORIGIN, 0.5)
        jump = max(self._cuts("jump", "stand"), key=lambda cut: cut.end[0])
        for name, length in zip(("jump", "long jump"), _JUMPS, strict=True):
            yield behaviour(name, "jump", variants.leap(jump.reel, length), jump.origin, 1.0 + length)

    def _crawls(self) -> Iterator[Behaviour]:
        """A crawl is made for each body where it happens. A clip gives only its pace."""
        clip = max(self._cuts("crawl", "crawl"), key=lambda cut: len(cut.reel), default=None)
        seconds = float(np.clip(_CRAWLED / clip.speed, 0.9, 1.6)) if clip else _CRAWL_SECONDS

        def behaviour(name: str, source: str, target: str, time: float, length: float) -> Behaviour:
            reel = self.cycles["stand"][np.zeros(round(time * RATE) + 1, int)]
            reel[:, rl.SPEED] = length / rl.seconds(reel)
            abilities = NARROW | DUCK | CRAWL
            return Behaviour(
                name, "crawl", source, target, reel, clip.origin if clip else ORIGIN, abilities, 0.6
            )

        yield behaviour("kneel", "stand", "crawl", 1.5 + 0.8 * seconds, 0.0)
        yield behaviour("get up", "crawl", "stand", 1.5 + 0.8 * seconds, 0.0)
        yield (plain := behaviour("crawl", "crawl", "crawl", seconds, _CRAWLED))
        yield from _bends(plain, (20,))


def _bends(plain: Behaviour, angles: Sequence[float]) -> Iterator[Behaviour]:
    for turn in (way * np.radians(degrees) for degrees in angles for way in (1, -1)):
        # A bent stride is a little less natural than a captured turn.
        effort = plain.effort + 0.02 + 0.16 * turn**2
        yield plain._replace(
            name=f"{plain.name} {_spell(turn)}", reel=variants.bent(plain.reel, turn), effort=effort
        )


def _spell(turn: float) -> str:
    return f"{'left' if turn > 0 else 'right'} {abs(np.degrees(turn)):.0f}"
