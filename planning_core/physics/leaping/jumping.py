"""A standing jump: whether it is within the body's power, and its Script."""

import math

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, norm
from ...locomotion.passages import StuckError
from ...locomotion.site import Site
from ...motion.easing import ease
from ...motion.footprints import Stand
from ...motion.motion import Motion
from ...progress import Progress, Steps
from ..spacetime.frames import Frames
from ..spacetime.problem import Constraint
from .ballistics import DEEPEST, Arc, easiest_arc, size_of
from .leap import leap
from .script import PITCH, Script, Sketch, Style, posture
from .setting import Setting

_USUAL_ROOM = 0.05  # under the soles, over what lies between
_MORE_TIME = 0.025  # seconds
_STOOPED = 0.7  # of the head's height above the centre of mass
_SLACK = 1.02  # of vigour, since stands are a little off the places that were rated


def jump(site: Site, start: Stand, end: Stand, style: Style, fps: float, progress: Progress) -> Steps[Motion]:
    """Jump from one stand to another straight ahead of it.

    Raises:
        StuckError: The body cannot.
    """
    size, line = size_of(site.puppet), end.place - start.place
    distance, rise = float(norm(line[:2])), float(line[2])
    if rise < -DEEPEST * size - 0.005:
        raise StuckError(end.place, f"the drop is {site.spell(-rise)}", "route")
    if easiest_arc(size, distance, rise).vigour > _SLACK:
        step = f" and {site.spell(abs(rise))} {'up' if rise > 0 else 'down'}" * (abs(rise) > 0.03)
        raise StuckError(end.place, f"it is {site.spell(distance)} away{step}", "route")
    yield progress
    setting = Setting(site, start, end)
    if (arc := jump_arc(setting, style)).vigour > _SLACK:
        lane = setting.lanes[0]
        peak = lane.highest(0, distance)
        if jump_arc(setting, style._replace(clearance=None)).vigour <= _SLACK:
            cause = f"the soles cannot rise {site.spell(summit(setting, style))} on the way"
            raise StuckError(setting.track.to_world(peak), cause, "route")
        name = lane.name_at(peak)
        raise StuckError(setting.track.to_world(peak), f'"{name}" is too high to clear', "route", name)
    ahead, up = arc.at(np.linspace(0, arc.seconds, 30)).T
    if (room := (roofs := setting.lanes[1].ceiling(ahead)) - up).min() < _STOOPED * _head_height(setting):
        point = np.array([ahead[room.argmin()], 0, roofs[room.argmin()]])
        name = setting.lanes[1].name_at(point)
        raise StuckError(
            setting.track.to_world(point), f'there is no room to get under "{name}"', "route", name
        )
    return (yield from leap(setting, jump_script, style, fps, progress))


def _head_height(setting: Setting) -> float:
    """Return how far the top of the standing body is above its centre of mass."""
    return float(setting.site.carriage.heights[0] - setting.athlete.centre_height)


def summit(setting: Setting, style: Style) -> float:
    """Return the height that the soles are to reach."""
    return float(setting.lanes[0].highest(0, setting.distance)[2]) + (style.clearance or _USUAL_ROOM)


def jump_arc(setting: Setting, style: Style, step: float = 0.0) -> Arc:
    lane, size = setting.lanes[0], setting.athlete.size

    def roof(distances: Floats) -> Floats:
        return setting.lanes[1].ceiling(distances) - _head_height(setting)

    return easiest_arc(size, setting.distance, setting.rise, lane.floor, summit(setting, style), step, roof)


def jump_script(setting: Setting, style: Style, step: float) -> Script:
    sketch, athlete, arc = Sketch(setting, step), setting.athlete, jump_arc(setting, style, step)
    # What hits or snaps is helped by more time in the air.
    arc = arc._replace(seconds=arc.seconds + step * math.ceil(_MORE_TIME * style.care / step - 1e-9))
    land, effort = sketch.leave + round(arc.seconds / step), float(ease(arc.vigour, 0.25, 1.05))
    arms = 55 + 80 * effort
    sketch.wind_up(arc, effort, arms)
    leaving = len(sketch.keys)
    sketch.come_down(land, arc, style.softness, 30 + 22 * effort)

    # Even over nothing, the heels come up behind and the knees in front, so that the feet can overtake.
    tuck = max(arc.tuck, 0.1 + 0.65 * float(ease(arc.velocity[0] / np.sqrt(athlete.size), 0.3, 2.8)))
    (time, before), (_, after) = sketch.keys[leaving - 1 : leaving + 1]
    tucked = posture(
        hip=22 + 92 * tuck, knee=32 + 96 * tuck, spine=26 * tuck, swing=0.62 * arms, elbow=32, spread=12
    )
    tucked[PITCH] = 0.5 * (before[PITCH] + after[PITCH]) - 0.1 * tuck
    tucked[-1] = tucked[PITCH] - tucked[0] + tucked[1] + np.radians(12 - 18 * tuck)
    sketch.keys.insert(leaving, (time + 0.55 * arc.seconds, tucked))
    guess = sketch.guess(land)

    feet = [link for link in map(athlete.link, ("foot", "toes")) if link >= 0]
    links = np.repeat(feet, [len(athlete.outlines[link]) for link in feet])
    points, wanted = np.vstack([athlete.outlines[link] for link in feet]), []
    if style.clearance:
        top = int(
            Frames(athlete.model, guess).points(links, points)[sketch.leave : land, :, 2].min(1).argmax()
        )
        wanted.append(
            Constraint(
                "clearance",
                [sketch.leave + top],
                lambda frames: frames.points(links, points) @ UP,
                summit(setting, style),
            )
        )
    return Script(step, guess, sketch.leave, land, None, wanted)
