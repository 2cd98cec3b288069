"""How a humanoid carries its trunk and arms over its feet, standing and walking."""

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.body import ARM_PARTS
from ..body.puppet import Puppet
from ..body.tracks import Tracks
from ..geometry.rotations import facing
from .easing import RATE, ease
from .footprints import Stand

STANDING_KNEE = np.radians(8.0)
# Of a full crouch: radians, and shares of the leg's length.
_CROUCH_PITCH, _CROUCH_BEND, _CROUCH_NOD, _CROUCH_DROP, _CROUCH_BACK = 0.72, 0.6, -0.6, 0.27, 0.15
_SETTLING = 0.45  # seconds
_SKIN_SAMPLES, _BAND = 3000, 0.06
_IDLE_SWING, _IDLE_ELBOW, _IDLE_SWIVEL = np.radians([-3.0, 17.0, 12.0])


class Carriage:
    """The standing body, measured on its skin.

    Attributes:
        spread: The angle by which hanging arms clear the hips.
        half_width, half_depth: Of the body at ease.
        crouches, heights: A table of how tall the body is.
    """

    def __init__(self, puppet: Puppet) -> None:
        self.puppet, body = puppet, puppet.body
        self.hip_height = float(puppet.legs[0].bones.span(STANDING_KNEE) + puppet.legs[0].foot.ankle[2])
        self.crouches, spreads = np.linspace(0, 1, 11), np.radians(np.linspace(4, 40, 19))
        chosen = np.flatnonzero(body.carriers[body.skin.owners] >= 0)
        chosen = chosen[:: len(chosen) // _SKIN_SAMPLES + 1]
        kinds = np.array([body.parts[joint].kind for joint in body.carriers[body.skin.owners[chosen]]])
        flesh, arms = ~body.skin.gear[chosen], np.isin(kinds, ARM_PARTS)

        def skins(crouches: Floats, spreads: Floats | float) -> Floats:
            poses = puppet.poses(self._trial(crouches, spreads))
            return body.skin.posed(body.skeleton, poses, chosen) / puppet.scale

        points = skins(0 * spreads, spreads)
        hands, hips = points[:, flesh & np.isin(kinds, ARM_PARTS[1:])], points[0, flesh & ~arms]
        levels = np.floor(hips[:, 2] / _BAND).astype(int).clip(0)
        widths = np.zeros(levels.max() + 1)
        np.maximum.at(widths, levels, np.abs(hips[:, 1]))
        beside = widths[np.floor(hands[..., 2] / _BAND).astype(int).clip(0, levels.max())]
        room = np.quantile(np.abs(hands[..., 1]) - beside, 0.02, axis=1)
        self.spread = float(spreads[np.argmax(room > 0.003) if (room > 0.003).any() else room.argmax()])
        points = skins(self.crouches, self.spread)
        self.half_width = float(np.abs(points[0, flesh, 1]).max())
        self.half_depth = 0.5 * float(np.ptp(points[0, ~arms & (kinds != "foot"), 0]))
        self.heights = points[:, ~arms, 2].max(1)

    def _trial(self, crouches: Floats, spreads: Floats | float) -> Tracks:
        tracks = self.puppet.blank(len(crouches))
        for index, leg in enumerate(self.puppet.legs):
            tracks.limb(index)[:, tr.PLACE] = leg.foot.ankle + np.array([0, leg.root[1], 0])
        self.stoop(tracks, crouches)
        tracks.trunk[:, tr.HEIGHT] = self.hip_height - self.drop(crouches)
        self.hang_arms(tracks, np.zeros((2, len(crouches))), spreads)
        return tracks

    def drop(self, crouches: Floats) -> Floats:
        return _CROUCH_DROP * self.puppet.leg_length * crouches**1.3

    def stoop(self, tracks: Tracks, crouches: Floats) -> None:
        """Add a crouch's bow to the trunk, with the hips set back to keep the balance."""
        trunk = tracks.trunk
        trunk[:, tr.PITCH] += _CROUCH_PITCH * crouches
        trunk[:, tr.BEND] += _CROUCH_BEND * crouches
        trunk[:, tr.NOD] += _CROUCH_NOD * crouches**2
        trunk[:, tr.PLACE] -= (_CROUCH_BACK * self.puppet.leg_length * crouches)[:, None] * facing(
            trunk[:, tr.YAW]
        )
        for index in range(len(self.puppet.legs)):
            tracks.limb(index)[:, tr.SWIVEL] += 0.1 * crouches

    def hang_arms(self, tracks: Tracks, swings: Floats, spreads: Floats | float | None = None) -> None:
        """Let the arms follow gravity from the trunk as it is, swung forwards by (2, N) angles."""
        bow = tracks.trunk[:, tr.PITCH] + tracks.trunk[:, tr.BEND]
        spreads = self.spread if spreads is None else spreads
        for arm, swing in zip(self.puppet.arms, swings, strict=True):
            channels = tracks.limb(len(self.puppet.legs) + arm.side)
            elbow = (
                _IDLE_ELBOW + 0.3 * swing + 0.55 * np.logaddexp(0, 12 * swing - 1) / 12 + 0.55 * np.abs(bow)
            )
            rest = arm.at_rest(_IDLE_SWING + swing + 0.55 * bow, elbow, spreads + 0.1 * ease(bow))
            channels[:, tr.REST], channels[:, tr.SWIVEL] = rest, _IDLE_SWIVEL
            channels[channels[:, tr.HELD] == 0, tr.FREE] = 1.0

    def standing(self, stand: Stand) -> Tracks:
        """Return one sample of standing at ease."""
        tracks, crouch = self.puppet.blank(1), np.array([stand.crouch])
        for index, (leg, footprint) in enumerate(zip(self.puppet.legs, stand.prints, strict=True)):
            footprint.plant(tracks.limb(index), leg.foot, np.zeros(1))
        tracks.trunk[:, tr.PLACE], tracks.trunk[:, tr.YAW] = stand.place, stand.heading
        self.stoop(tracks, crouch)
        crouched = stand.place[2] + self.hip_height - self.drop(crouch)
        tracks.trunk[:, tr.HEIGHT] = np.minimum(
            self.puppet.highest_trunk(tracks, STANDING_KNEE).min(), crouched
        )
        self.hang_arms(tracks, np.zeros((2, 1)))
        return tracks

    def settle(self, tracks: Tracks, start: Stand, end: Stand) -> None:
        """Make a motion begin and end exactly as `standing` does, so that motions can be joined."""
        seconds = np.arange(len(tracks)) / RATE
        for stand, row, away in ((start, 0, seconds), (end, -1, seconds[::-1])):
            offsets = Tracks(self.standing(stand).values - tracks.values[row], tracks.limb_count)
            for limb in range(
                tracks.limb_count
            ):  # where a free hand or a raised knee is aimed is of no account
                offsets.limb(limb)[:, tr.KNEE if limb < 2 else slice(tr.SWIVEL)] = 0
            tracks.values[:] += ease(away, _SETTLING, 0)[:, None] * offsets.values
            for channels in (tracks.trunk, *(tracks.limb(arm)[:, tr.REST] for arm in (2, 3))):  # and at rest
                channels[:] += ease(away, 0.6 * _SETTLING, 0)[:, None] * (channels[row] - channels)
