"""A leap's phases, and a sketch of it through key postures, which is the optimiser's guess and its style."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...motion.easing import ease, keyed
from ..spacetime.frames import Frames
from ..spacetime.problem import Constraint, Contact
from .athlete import CHANNELS
from .ballistics import Arc
from .setting import End, Setting

HIP, KNEE, ANKLE, TOES, SPINE, NECK, SHRUG, SWING = range(8)
# A posture is the CHANNELS and then these: the pitches of the pelvis and the foot, in the world.
PITCH, FOOT = len(CHANNELS), len(CHANNELS) + 1
_TOES_FLAT, _SHRUGGED = np.radians([38.0, 20.0])
_UNDER_THE_HANDS, _MOST_HOVER = 0.08, 0.012
_ABSORBING, _RISING = 0.2, 0.75  # seconds from the landing to the lowest, and from there to standing


class Style(NamedTuple):
    """How a leap is to be done. `care` rises from 0 when an attempt has hit something, or snapped."""

    softness: float  # of the landing, from 0 to 1
    clearance: float | None  # in an adult's metres
    care: int = 0

    def hover(self, step: float) -> float:
        """Return how far the body is shown above its place round the flight, since keys overshoot there."""
        return min((0.003 + 0.0015 * self.care) * max(24 * step, 1) ** 2, _MOST_HOVER)


@dataclass(frozen=True, eq=False)
class Script:
    """Times are samples, `step` of the model's seconds apart."""

    step: float
    guess: Floats  # (N, 7 + H)
    leave: int  # the last with the feet on the ground
    land: int  # the first
    hands: Contact | None = None  # the heel of the palm, and then points at the fingertips
    constraints: Sequence[Constraint] = ()

    @property
    def phases(self) -> list[tuple[str, int, int]]:
        marks = [self.hands.first, self.hands.last] if self.hands else []
        labels = ["anticipation", *["flight", "support"] * bool(marks), "flight", "landing"]
        bounds = [0, self.leave, *marks, self.land, len(self.guess) - 1]
        return [each for each in zip(labels, bounds, bounds[1:], strict=False) if each[2] > each[1]]


def gentlest(speed: float, step: float, style: Style) -> float:
    """Return how fast a hand or foot may arrive or leave, given that speed for 24 samples a second.

    Keys overshoot where it stops or starts at once, by a share of what it moves in a frame.
    """
    return speed * 0.88**style.care * min(1.0, 1 / np.sqrt(24 * step))


def posture(pitch: float = 0.0, foot: float = 0.0, **degrees: float) -> Floats:
    return np.radians([*(degrees.get(name, 0.0) for name in CHANNELS), pitch, foot])


class Sketch:
    """Collects key postures in the order of their times, which are the model's seconds."""

    def __init__(self, setting: Setting, step: float) -> None:
        self.setting, self.step, self.athlete = setting, step, setting.athlete
        self.keys = [(0.0, posture(foot=np.degrees(setting.start.pitch)))]
        # Short legs are quick, but the trunk and arms that go with them may not be short.
        self.beat = self.athlete.size**0.3
        self.leave = round(1.1 * self.beat / step)
        self._front = max(self.athlete.link("toes"), self.athlete.link("foot"))

    def frames(self, postures: Floats) -> Frames:
        """Pose (N, ...) postures with the pelvis on the origin."""
        channels = postures[:, :PITCH].copy()
        channels[:, ANKLE] = postures[:, FOOT] - postures[:, PITCH] + channels[:, HIP] - channels[:, KNEE]
        channels[:, SHRUG] = _SHRUGGED * ease(channels[:, SWING], 0.5, 3.0)
        places = np.zeros((len(postures), 3))
        places[:, 1] = self.setting.start.pelvis[1]
        return Frames(self.athlete.model, self.athlete.coordinates(places, postures[:, PITCH], channels))

    def centres(self, postures: Floats, link: int, point: Floats, place: Floats) -> Floats:
        """Return the (N, 2) centres of mass, ahead and up, when a link's neutral point is at a place."""
        frames = self.frames(postures)
        return (frames.centre_of_mass + place - frames.points(link, point)[:, 0])[:, ::2]

    def standing(self, postures: Floats, end: End) -> Floats:
        """Likewise with the toes on the ground."""
        return self.centres(postures, self._front, self.setting.sole[2], end.put(self.setting.sole[2]))

    def stand(self, time: float, end: End, ahead: float, key: Floats) -> None:
        """Add a key on the ground, leaning until the centre of mass is so far ahead in the Track."""
        key[TOES] = min(key[FOOT], _TOES_FLAT)
        key[FOOT] += end.pitch
        tried = np.tile(key, (31, 1))
        tried[:, PITCH] = 0.45 * (key[HIP] - 0.3 * key[KNEE]) + np.linspace(-0.9, 0.9, 31)
        key[PITCH] = np.interp(ahead, np.maximum.accumulate(self.standing(tried, end)[:, 0]), tried[:, PITCH])
        # What a hand carries, such as a sword, must not be swung through the ground.
        tried[:] = key
        tried[:, SWING] = np.linspace(key[SWING], 2.7, 31)
        frames, arm = self.frames(tried), self.athlete.arm
        lowest = np.hstack([frames.points(link, self.athlete.outlines[link])[..., 2] for link in arm]).min(1)
        lowest -= frames.points(self._front, self.setting.sole[2])[:, 0, 2]
        lowest = np.minimum.accumulate(lowest[::-1])[::-1]
        self.keys.append((time, tried[np.minimum(lowest, _UNDER_THE_HANDS).argmax()]))

    def wind_up(self, arc: Arc, effort: float, arms: float, hip: float = 0.0) -> None:
        """Swing the arms back, crouch, and extend until they are `arms` degrees up at the take-off."""
        start, leave, beat, size = self.setting.start, self.leave * self.step, self.beat, self.athlete.size
        crouch, bow, lead = 48 + 42 * effort, 50 + 52 * effort, float(arc.start[0])
        push = (0.27 + 0.08 * effort) * beat
        self.stand(
            0.36 * beat, start, 0.02 * size, posture(hip=8, knee=8, swing=8 + 30 * effort, elbow=12, spread=3)
        )
        key = posture(hip=bow, knee=0.92 * crouch, spine=10 + 12 * effort, swing=-28 - 30 * effort, spread=7)
        self.stand(leave - push, start, 0.05 * size + 0.2 * lead, key)
        key = posture(
            foot=14, hip=0.72 * bow, knee=0.9 * crouch, spine=10, swing=0.4 * arms, elbow=22, spread=9
        )
        self.stand(leave - 0.48 * push, start, 0.04 * size + 0.52 * lead, key)
        bent = 22 * float(ease(-self.setting.rise / size, 0, 0.8))
        key = posture(foot=58, hip=hip + bent, knee=8 + bent, spine=0.3 * hip, swing=arms, elbow=28, spread=7)
        self.stand(leave, start, lead, key)

    def come_down(self, land: int, arc: Arc, softness: float, arms: float) -> None:
        """Reach for the ground, give way, and stand up."""
        end, time, size = self.setting.end, land * self.step, self.athlete.size
        ahead, impact = np.array([arc.velocity[0], arc.impact]) / np.sqrt(size)
        hip, knee = 24 + 13 * ahead + 62 * arc.squat, 22 + 80 * arc.squat
        foot = 24 * float(ease(ahead, 3.0, 0.8))
        key = posture(
            foot=foot, hip=min(hip, 108), knee=knee, spine=6 + 20 * arc.squat, swing=arms, elbow=25, spread=12
        )
        self.stand(time, end, float(arc.end[0]), key)
        depth = float(np.clip((0.1 + 0.26 * softness) * np.hypot(impact, 0.8 * ahead) - 0.1, 0, 1))
        knee, hip = min(max(50 + 68 * depth, knee + 12), 122), min(max(45 + 68 * depth, hip + 10), 115)
        time += (_ABSORBING + 0.14 * depth) * self.beat
        key = posture(hip=hip, knee=knee, spine=10 + 18 * depth, swing=0.62 * hip, elbow=30, spread=11)
        self.stand(time, end, self.setting.distance - 0.01 * ahead * size, key)
        self.keys.append((time + (_RISING + 0.25 * depth) * self.beat, posture(foot=np.degrees(end.pitch))))

    def guess(self, land: int, hands: Contact | None = None) -> Floats:
        """Return (N, 7 + H) coordinates. The centre of mass is thrown from contact to contact."""
        times = self.step * np.arange(round(self.keys[-1][0] / self.step) + 1)
        postures = keyed(times, [*self.keys[:-1], (times[-1], self.keys[-1][1])])
        # The heel stays down for as long as the sketch means it to.
        ends = np.where(np.arange(len(times)) < land, self.setting.start.pitch, self.setting.end.pitch)
        postures[land:, FOOT] = ends[land:] + (postures[land, FOOT] - ends[land]) * ease(
            times[land:] - times[land], 0.11, 0
        )
        grounded = np.r_[: self.leave + 1, land : len(times)]
        postures[grounded, TOES] = np.clip(postures[grounded, FOOT] - ends[grounded], 0, _TOES_FLAT)
        centres = self.standing(postures, self.setting.start)
        centres[land:] = self.standing(postures[land:], self.setting.end)
        flights = [(self.leave, land)]
        if hands:
            held, flights = (
                slice(hands.first, hands.last + 1),
                [(self.leave, hands.first), (hands.last, land)],
            )
            centres[held] = self.centres(postures[held], hands.link, hands.points[0], hands.places[0])
        for first, last in flights:
            arc = Arc((last - first) * self.step, centres[first], centres[last], 0, 0, 0)
            centres[first : last + 1] = arc.at(times[: last - first + 1])
        frames = self.frames(postures)
        frames.coordinates[:, :3:2] = centres - frames.centre_of_mass[:, ::2]
        return frames.coordinates
