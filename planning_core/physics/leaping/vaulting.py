"""The Script of a squat vault: off both feet, onto both hands, and tucked through between the arms."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...body import tracks as tr
from ...body.puppet_limbs import end_rotations
from ...geometry.rotations import UP, norm, reject, unit
from ...locomotion.handholds import Palm
from ...locomotion.passages import StuckError
from ...motion.easing import GRAVITY
from ..spacetime.problem import Contact
from .ballistics import Arc
from .script import FOOT, HIP, KNEE, PITCH, Script, Sketch, Style, posture
from .setting import Setting

_TURNED_OUT, _FOREARM_LEAN = np.radians([12.0, 20.0])  # of the fingers, and of a forearm from upright
_BESIDE_THE_LEGS, _FROM_THE_EDGE = 0.1, 0.17  # of the middle of a palm
_DIVE, _SUPPORT = 0.13, 0.3  # seconds at least before the hands come down, and then on them
_OVER_THE_SHOULDERS, _ON_THE_TOP = 0.3, 0.25  # the least room, and the tallest thing that may be cleared too
_LEAST_LIFT = 0.003  # of a palm, which keys press in as it comes down and as it peels off
_PALM_FRICTION, _UNDER_A_BONE = 1.5, 0.007


class Box(NamedTuple):
    """What is vaulted, along the Track."""

    name: str
    near: float
    far: float
    height: float

    @property
    def palms(self) -> float:
        """Near the far edge, so that the feet have little left to clear once the hands have let go."""
        return max(self.far - _FROM_THE_EDGE, 0.5 * (self.near + self.far))


def vault_script(box: Box, setting: Setting, style: Style, step: float) -> Script:
    """Raises StuckError if there is plainly no room."""
    _check_room(setting, box)
    sketch, athlete = Sketch(setting, step), setting.athlete
    hand, size, beat = athlete.link("hand"), athlete.size, sketch.beat
    points, places, normal = _palm(setting, box)

    def on_the_hands(
        pitch: float, spine: float, hip: float, knee: float, arm: float
    ) -> tuple[Floats, Floats]:
        """The `arm` points so many degrees ahead of straight down."""
        key = posture(
            pitch, hip=hip, knee=knee, spine=spine, swing=pitch + spine + arm, spread=9, pronation=75,
            wrist=82 - arm,
        )  # fmt: skip
        key[FOOT] = key[PITCH] - key[HIP] + key[KNEE] + np.radians(25 - 0.35 * knee)
        return key, sketch.centres(key[None], hand, points[0], places[0])[0]

    (touching, low), (through, _), (pushing, high) = (
        on_the_hands(*each) for each in ((76, 12, 62, 42, 24), (92, 20, 92, 98, 6), (74, 30, 114, 122, -10))
    )
    support = max(round(_SUPPORT * beat / step), 2)
    speed = float(high[0] - low[0]) / (support * step)
    leaving = np.array([min(0.09 + 0.16 * speed, 0.5) * size, 0.0])
    # Over a low box the body is already bowed as it leaves.
    bow = float(np.interp(box.height / size, [0.6, 1.1], [55, 28]))
    sketch.wind_up(Arc(step, leaving, low, 0, 0, 0), 0.85, 100, bow)
    ahead, up = low - sketch.standing(sketch.keys[-1][1][None], setting.start)[0]
    first = sketch.leave + max(round(max(ahead / speed, up / 2.0, _DIVE + 0.02 * style.care) / step), 1)
    last = first + support
    sketch.keys += [
        (step * first, touching),
        (step * (first + 0.55 * support), through),
        (step * last, pushing),
    ]

    landing = np.array(
        [setting.distance - 0.1 * speed * size, setting.rise + athlete.centre_height - 0.12 * size]
    )
    falling = (1.1 + np.sqrt(1.21 + 2 * GRAVITY * max(high[1] - landing[1], 0.05))) / GRAVITY
    land = last + max(round((falling + 0.04 * style.care) / step), 2)
    sketch.come_down(land, Arc(step * (land - last), high, landing, 1, 0.3, 0), style.softness, 25)
    after = 0.35 * pushing + 0.65 * sketch.keys[-3][1]
    after[PITCH] = 0.45
    after[[HIP, KNEE]], after[FOOT] = pushing[[HIP, KNEE]] - [0.0, 0.1], 0.3
    sketch.keys.insert(-3, (step * (last + 0.42 * (land - last)), after))

    # The whole body is shown a little higher, and the hands only by what care adds to that.
    contact = Contact(
        "hands",
        hand,
        points,
        places - style._replace(care=0).hover(step) * UP,
        first,
        last,
        normal,
        _PALM_FRICTION,
    )
    return Script(step, sketch.guess(land, contact), sketch.leave, land, contact)


def _check_room(setting: Setting, box: Box) -> None:
    lane, over = setting.lanes[0], np.linspace(box.near, box.far, 20)
    roofs, peak = lane.ceiling(over), lane.highest(0, setting.distance)
    if roofs.min() - box.height < setting.site.puppet.arms[0].bones.length + _OVER_THE_SHOULDERS:
        point, way = np.array([over[roofs.argmin()], 0, roofs.min()]), "under"
    elif peak[2] > box.height + _ON_THE_TOP:
        point, way = peak, "past"
    else:
        return
    name = lane.name_at(point)
    raise StuckError(setting.track.to_world(point), f'there is no room to get {way} "{name}"', "route", name)


def _palm(setting: Setting, box: Box) -> tuple[Floats, Floats, Floats]:
    """Return three points under the left hand in the neutral pose, where they lie on the box, and its normal.

    Raises:
        StuckError: Its top is not level there for both hands.
    """
    site, athlete, track, arm = setting.site, setting.athlete, setting.track, setting.site.puppet.arms[0]
    aside = max(float(arm.root[1]) + 0.05, setting.lanes[0].half_width + _BESIDE_THE_LEGS)
    spots = track.to_world(np.array([(box.palms, way * aside, box.height) for way in (1, -1)]))
    hits = site.scenery.ground(spots, 0.1, 0.15)
    if not hits.found.all() or np.ptp(hits.points[:, 2]) > 0.01 or hits.normals[:, 2].min() < 0.9:
        raise StuckError(spots.mean(0), f'"{box.name}" has no level top for both hands', "target", box.name)
    normal = unit(hits.normals.sum(0) @ track.turn * [1, 0, 1])
    spot = np.array([box.palms, aside, hits.points[:, 2].max() - track.origin[2]])
    palm = Palm(site, 0)
    grip = palm.on_ground(spot, normal, float(_TURNED_OUT), UP)
    frame, wrist = end_rotations(grip.channels[None])[0], athlete.model.pivots[athlete.link("hand")]
    depth = float((spot - grip.place) @ normal)
    # Some thumbs have a joint right under the skin, and a bone must not touch.
    joints = site.puppet.hand_poses(0, np.zeros((1, tr.FINGER_JOINTS))).positions[
        0, [arm.end, *site.puppet.fingers[0]], 2
    ]
    lift = max(depth + _UNDER_A_BONE - float(joints.min()) / site.puppet.scale, _LEAST_LIFT)
    # Nor must a cuff, or the round end of a forearm.
    cuff = athlete.skin_of(athlete.link("forearm"))
    cuff = cuff[cuff[:, 1] > 0] - wrist
    along = unit(wrist - athlete.places[arm.lower])
    reaches = cuff @ along * np.cos(_FOREARM_LEAN) + norm(reject(cuff, along)) * np.sin(_FOREARM_LEAN)
    lift = max(lift, float(reaches.max(initial=0)) + depth)
    own = np.array([(0, 0, depth), *((palm.length, way * palm.half_width, depth) for way in (1, -1))])
    hanging = athlete.model.neutral.rotations[arm.end] @ site.puppet.axes @ arm.hand_axes
    return wrist + own @ hanging.T, grip.place + lift * normal + own @ frame.T, normal
