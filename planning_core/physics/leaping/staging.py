"""From a Script to a spacetime Problem: contacts, room, limits, and wishes for style."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import FORWARD, LEFT, UP, about
from ...motion.carriage import STANDING_KNEE
from ...motion.easing import ease
from ..model import ROOT_COORDINATES
from ..spacetime.frames import Frames
from ..spacetime.problem import Constraint, Contact, Problem, freedom
from .athlete import CHANNELS, FASTEST_TURNS
from .lane import Lane
from .script import KNEE, SPINE, Script, Style, gentlest
from .setting import Setting

# The channels that the optimiser moves, and the effort that a radian's departure from the sketch costs.
_STYLE = {
    "hip": 3.0,
    "knee": 3.0,
    "ankle": 0.5,
    "toes": 1.0,
    "spine": 8.0,
    "neck": 0.0,
    "swing": 3.0,
    "elbow": 3.0,
}
_ON_THE_HANDS = {"elbow": 8.0, "spread": 6.0, "pronation": 2.0, "wrist": 1.0, "deviation": 2.0}
_GAZE, _AT_EASE, _EXTENDED, _REACHING = 6.0, 60.0, 4.0, 2.5
_HEEL_OFF, _TOE_OFF, _HEEL_ON = 0.3, 0.045, 0.11  # seconds before the take-off, or after the landing
_PEEL = 0.08  # seconds on the fingers alone
_FRICTION, _SMOOTHNESS = 1.0, 2e-5
_GENTLENESS = 0.03, 1.0  # the effort of a body's weight on one point, at the ends of softness
_ROOM, _ROUND_A_HAND, _NEAR = 0.025, 0.05, 0.45
_PARTING = 0.55  # metres a second by which a hand or foot at least leaves its contact, or nears it
FEET, OBSTACLE, CEILING = "feet", "obstacle", "ceiling"


def stage(setting: Setting, script: Script, style: Style) -> Problem:
    athlete, step = setting.athlete, script.step
    wishes = _STYLE | (_ON_THE_HANDS if script.hands else {})
    moving = [at for at, name in enumerate(CHANNELS) if name in wishes and athlete.gearing[at].any()]
    every, sketched = np.arange(len(script.guess)), athlete.channels(script.guess)[:, moving]
    reading = np.linalg.pinv(athlete.gearing)[:, moving]
    weights = np.sqrt([wishes[CHANNELS[at]] for at in moving])
    # Standing costs next to nothing, so only this keeps a leap from beginning and ending abruptly.
    seconds = step * np.minimum(every, every[::-1])
    weights = weights + np.sqrt(_AT_EASE) * ease(seconds, 0.3, 0.0)[:, None] * (weights > 0)
    # Least effort would leave the ground and meet it again with bent legs, which looks half-hearted.
    weights[script.leave] *= _EXTENDED
    weights[script.land] *= _REACHING
    ways = freedom(athlete.model, [np.flatnonzero(athlete.gearing[at]).tolist() for at in moving], FORWARD)
    constraints = [
        *_standing(setting, len(every) - 1),
        *_feet(setting, script, style),
        *_hands(script, style),
        *_room(setting, script, style),
        *script.constraints,
        Constraint("style", every, lambda frames: weights * (frames.angles @ reading - sketched), 0, 0, 1.0),
        Constraint(
            "the speed of its joints",
            every[1:],
            lambda frames: frames.angles @ reading / FASTEST_TURNS[moving],
            -1 / np.sqrt(athlete.size),
            1 / np.sqrt(athlete.size),
            is_rate=True,
        ),
        *_gaze(setting, script),
    ]
    smoothness = _SMOOTHNESS * 2.0**style.care
    gentleness = float(np.exp(np.interp(style.softness, [0, 1], np.log(_GENTLENESS))))
    return Problem(
        athlete.model,
        step,
        script.guess,
        _contacts(setting, script),
        constraints,
        ways,
        smoothness=smoothness,
        gentleness=gentleness,
    )


def _heel_times(script: Script) -> tuple[int, int]:
    """Return the last sample with the heels down, and the first with them down again."""
    before, after = max(round(_HEEL_OFF / script.step), 2), max(round(_HEEL_ON / script.step), 1)
    return script.leave - before, script.land + after


def _peeling(script: Script, hands: Contact) -> int:
    """Return the sample after which the palms have lifted, and only the fingers still push."""
    return max(hands.last - round(_PEEL / script.step), hands.first + 1)


def _hands(script: Script, style: Style) -> Iterator[Constraint]:
    if not (hands := script.hands):
        return

    def heights(frames: Frames) -> Floats:
        return frames.points(hands.link, hands.points) @ hands.normal

    lifted, gentle = np.arange(_peeling(script, hands), hands.last) + 1, gentlest(1.6, script.step, style)
    yield Constraint(
        hands.name, lifted, lambda frames: heights(frames)[..., :1], hands.places[0] @ hands.normal
    )
    yield Constraint(hands.name, [hands.first], heights, -gentle, is_rate=True)
    yield Constraint(
        hands.name, [hands.last + 1], lambda frames: heights(frames)[..., 1:], 0, gentle, is_rate=True
    )


def _contacts(setting: Setting, script: Script) -> list[Contact]:
    athlete, (off, on), last = setting.athlete, _heel_times(script), len(script.guess) - 1
    foot, toes = athlete.link("foot"), athlete.link("toes")
    parts = [(foot, 0, off, on), (max(foot, toes), 2, script.leave, script.land)]
    if toes >= 0:
        parts.append((toes, 1, script.leave - round(_TOE_OFF / script.step), script.land))
    contacts = []
    if hands := script.hands:
        contacts += [
            hands._replace(points=hands.points[:1], places=hands.places[:1], last=_peeling(script, hands)),
            hands._replace(points=hands.points[1:], places=hands.places[1:]),
        ]
    for link, row, until, since in parts:
        point = setting.sole[row : row + 1]
        for end, first, final in ((setting.start, 0, until), (setting.end, since, last)):
            normal = about(LEFT, end.pitch) @ UP
            contacts.append(Contact(FEET, link, point, end.put(point), first, final, normal, _FRICTION))
    return contacts


def _standing(setting: Setting, last: int) -> Iterator[Constraint]:
    """Begin and end at ease. The legs follow from the feet."""
    gearing = setting.athlete.gearing[SPINE:]
    columns = [0, 2, 5, *ROOT_COORDINATES + gearing.argmax(1)[gearing.any(1)]]
    for sample, end in ((0, setting.start), (last, setting.end)):
        wanted = np.r_[end.pelvis[::2], np.zeros(len(columns) - 2)]
        yield Constraint(
            "standing", [sample], lambda frames: frames.coordinates[..., columns], wanted, wanted
        )


def _feet(setting: Setting, script: Script, style: Style) -> Iterator[Constraint]:
    athlete, (off, on), leave, land = setting.athlete, _heel_times(script), script.leave, script.land
    foot, front = athlete.link("foot"), max(athlete.link("foot"), athlete.link("toes"))

    def points(frames: Frames) -> Floats:
        return frames.points(np.array([foot, front, front]), setting.sole)

    def heights(normal: Floats, frames: Frames) -> Floats:
        return points(frames)[..., :2, :] @ normal

    for end, samples in ((setting.start, np.arange(off + 1, leave + 1)), (setting.end, np.arange(land, on))):
        normal = about(LEFT, end.pitch) @ UP
        yield Constraint(FEET, samples, partial(heights, normal), end.place @ normal)
    for sample, speed in ((leave + 1, 1.8), (land, 2.0 - style.softness)):
        limits = gentlest(speed, script.step, style) * np.array([0.7, 1.0])
        yield Constraint(
            FEET, [sample], lambda frames: points(frames)[..., 2, ::2], -limits, limits, is_rate=True
        )
    if setting.unevenness > 0.002:  # the leg that reaches farther must not lock straight
        bones = athlete.puppet.legs[0].bones
        bends = np.radians(np.arange(70.0, 0, -1))
        every, knee = np.arange(len(script.guess)), int(athlete.gearing[KNEE].argmax())
        away = script.step * np.maximum(leave - every, every - land)
        in_hand = setting.unevenness * (0.9 + (1.6 + 0.5 * style.care) * ease(away, 0.6, 0.3))
        least = np.interp(bones.span(STANDING_KNEE) - in_hand, bones.span(bends), bends) - STANDING_KNEE
        yield Constraint(FEET, every[2:-2], lambda frames: frames.angles[..., knee, None], least[2:-2, None])


def _room(setting: Setting, script: Script, style: Style) -> Iterator[Constraint]:
    """Keep each link's outline between floor and ceiling, in the samples in which the sketch is near them."""
    athlete, every = setting.athlete, np.arange(len(script.guess))
    sketch, most = Frames(athlete.model, script.guess), _ROOM * (1 + 0.6 * style.care)
    quick = every[_heel_times(script)[0] : script.land + 1]
    for link, outline in enumerate(athlete.outlines):
        name, lane = athlete.model.links[link].name, setting.lane_of(link)
        # A hand's fingers curl, and it swings wide of the line from sample to sample.
        room = np.full(len(every), most + _ROUND_A_HAND * (name == "hand"))
        away = np.full(len(every), np.inf)  # samples from its contact
        if name in ("foot", "toes"):
            away = np.minimum(every - script.leave, script.land - every)
        elif script.hands and name in ("forearm", "hand"):
            away = np.maximum(script.hands.first - every, every - script.hands.last)
        room = np.where(away > 0, np.minimum(_PARTING * script.step * away, room), np.nan)
        if name in ("foot", "toes"):
            # Where the ground tilts aside, the lane's floor is that of the higher foot.
            sunk = np.minimum(_above(lane, link, outline)(sketch)[[0, -1]].min(1), 0)
            room += np.where(2 * every < script.leave + script.land, *sunk) * ease(
                script.step * away, 0.2, 0.05
            )
        for label, measure in ((OBSTACLE, _above), (CEILING, _below)):
            found = measure(lane, link, outline)(sketch)
            gaps = measure(lane, link, outline[found.min(0) < _NEAR])
            # What the body stands beside anyway is no nearer for the leap.
            wanted = np.minimum(room, np.where(every < script.leave, found[0].min(), found[-1].min()) - 0.005)
            wanted = room if name in ("foot", "toes") else wanted
            samples: Ints = np.flatnonzero((found.min(1) < _NEAR) & np.isfinite(wanted))
            yield Constraint(label, samples, gaps, wanted[samples, None])
        if lane.has_steps and (near := _above(lane, link, outline)(sketch)[quick].min(0) < 0.6 * _NEAR).any():
            least = 0.7 * np.minimum(room[quick], room[np.minimum(quick + 1, quick[-1])])
            yield Constraint(
                OBSTACLE,
                quick,
                _above(lane, link, outline[near], True),
                np.nan_to_num(least, nan=-1)[:, None],
            )


def _above(lane: Lane, link: int, outline: Floats, is_halfway: bool = False) -> Callable[[Frames], Floats]:
    """A foot moves by its own length in a frame, and would cut a corner halfway to the next sample.

    The slopes of that measure take neighbours to change alike, which in a smooth motion they nearly do.
    """

    def gaps(frames: Frames) -> Floats:
        points = frames.points(link, outline)
        if is_halfway:
            points[..., :-1, :, :] += 0.5 * np.diff(points, axis=-3)
        return points[..., 2] - lane.floor(points[..., 0])

    return gaps


def _below(lane: Lane, link: int, outline: Floats) -> Callable[[Frames], Floats]:
    def gaps(frames: Frames) -> Floats:
        points = frames.points(link, outline)
        return lane.ceiling(points[..., 0]) - points[..., 2]

    return gaps


def _gaze(setting: Setting, script: Script) -> Iterator[Constraint]:
    """Look where the hands and then the feet will land, and at last ahead. The eyes do part of that."""
    if (head := setting.athlete.link("head")) < 0:
        return
    every, sketch = np.arange(len(script.guess)), Frames(setting.athlete.model, script.guess)
    times, spots = script.step * every, np.tile(setting.end.place + 0.5 * FORWARD, (len(every), 1))
    if script.hands:
        pressed = ease(times, script.step * script.hands.last, script.step * script.hands.first)
        spots += np.outer(pressed, script.hands.places[0] + 0.3 * FORWARD - spots[0])
    lines = spots - sketch.pivots[:, head]
    down = np.clip(0.62 * np.arctan2(-lines[:, 2], lines[:, 0]), -0.2, 0.55)
    down *= ease(times, 0, 0.45) * ease(times, times[-1] - 0.1, script.step * script.land + 0.1)

    def pitches(frames: Frames) -> Floats:
        return np.arctan2(frames.turns[..., head, 0, 2:], frames.turns[..., head, 0, :1])

    yield Constraint("gaze", every, pitches, down[:, None], down[:, None], _GAZE)
