"""What all characters with one body share: each behaviour, calmed and checked once."""

import functools
from collections.abc import Hashable

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle, World
from ..locomotion.passages import StuckError
from ..locomotion.site import Site
from ..motion.easing import RATE
from ..motion.hull import Hull
from ..progress import finish
from . import polish
from .actor import Actor
from .journey import Passage
from .polish import Span

_FLOOR = 1e3 * np.array([[(-1, -1, 0), (2, -1, 0), (-1, 2, 0)]])
_TEMPOS = 30  # that are told apart, for each factor of e


class UnfitError(Exception):
    """A body cannot play the named behaviour anywhere."""


class Troupe:
    """Attributes:
    departures: Ways to leave a starting pose, each with the (J, 3) joints that it leaves, from the root.
    """

    def __init__(self, site: Site, actor: Actor, fps: float) -> None:
        self.site, self.actor, self.fps = site, actor, fps
        self.hull = Hull(site.puppet, site.scenery, site.carriage.standing(actor.stand))
        self.departures: dict[Hashable, tuple[Floats, Passage]] = {}
        self._floor = Scenery(World([Obstacle("the floor", site.puppet.scale * _FLOOR)]), site.puppet.scale)
        self._spans: dict[tuple[str, int, int], tuple[Span, dict[int, Pose]]] = {}
        self._sound: dict[str, bool] = {}
        self.slowness = functools.cache(self._slowness)

    def span(self, name: str, repeats: int, seconds: float) -> tuple[Span, dict[int, Pose]]:
        """Return a Stock that takes so long, or longer if it must, and where its poses are kept.

        Raises:
            UnfitError: A joint would snap, however slow it is.
        """
        tracks = self.actor.stock(name, repeats).tracks
        slowness = seconds * RATE / (len(tracks) - 1)
        # One that is calm stays so when it is a little slower.
        tempo = int(np.floor(_TEMPOS * np.log(slowness / self.actor.slowness) + 0.01))
        if (key := (name, repeats, tempo)) not in self._spans:
            usual = self.actor.slowness * np.exp(tempo / _TEMPOS)
            try:
                calm = polish.calmed(self.site.puppet, Span(tracks, np.full(len(tracks), usual)), self.fps)
            except StuckError:
                raise UnfitError(name) from None
            self._spans[key] = calm._replace(slowness=calm.slowness / usual), {}
        span, poses = self._spans[key]
        return span._replace(slowness=span.slowness * slowness), poses

    def _slowness(self, pace: str) -> float:
        """Return its times over the library's. A stride that would snap slows everything down."""
        usual = self.actor.slowness
        if pace not in self.actor.library.behaviours:
            return usual
        tracks = self.actor.stock(pace).tracks
        _, excesses = polish.excesses(self.site.puppet, Span(tracks, np.full(len(tracks), usual)), self.fps)
        return usual * float(np.clip(excesses.max() / 0.9, 1, 2)) ** 0.6

    def is_sound(self, name: str, repeats: int, seconds: float) -> bool:
        """Tell whether a behaviour keeps out of a bare floor. A sword or a long coat may not."""
        if name not in self._sound:
            span = self.span(name, repeats, seconds)[0]
            crawls = np.zeros(len(span.tracks), bool)
            faults = finish(polish.skin_faults(self.site.puppet, self._floor, span, self.fps, crawls, set()))
            self._sound[name] = not faults
        return self._sound[name]
