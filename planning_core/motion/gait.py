"""The gait generator: from footprints to a human walk. It needs no World.

Timing follows the walk ratio (step length over step rate, about 0.35 m s) and the usual gait diagram: each
foot is down for about 60% of a stride, and the other one strikes at 50%. The foot's roll and the knee's give
are fitted to captured walks; `tools/bench gait` compares them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.lines import interpolated
from ..geometry.rotations import facing, inner, norm, wrapped, yaw_of
from .carriage import STANDING_KNEE, Carriage
from .easing import GRAVITY, RATE, balanced_over, beneath, blurred, clock, ease, keyed
from .foot_swing import fly
from .footprints import Footprint, Guide, Stand, Step

USUAL_SPEED = 1.2  # an adult's metres per second, as are the next two
SLOWEST, FASTEST = 0.3, 2.0
LEAD_IN, LEAD_OUT = 0.45, 0.6  # seconds of weight shift before the first step, and after the last
ADULT_LEG, _WALK_RATIO = 0.85, 0.335
_HIPS_AHEAD = 0.028
_BOB, _BOB_ON_STAIRS = 0.045, 0.12  # seconds in which the hips' path bends
_CLIMBING = 0.02, 0.1  # metres a second up or down, at which the one gives way to the other
HEEL_STRIKE, TOE_OFF, TOE_STRIKE, LOADED_KNEE = np.radians([20.0, 65.0, 20.0, 22.0])


def step_length(speed: float, leg_length: float) -> float:
    """Return the length of a step at a speed. Both are in an adult's metres."""
    return float(
        np.sqrt(_WALK_RATIO * speed * leg_length / ADULT_LEG * min(leg_length / ADULT_LEG, 1) ** 0.3)
    )


def usual_speed(leg_length: float) -> float:
    """Short legs are slower, so that their cadence stays within reason."""
    return USUAL_SPEED * float(min(leg_length / ADULT_LEG, 1.2) ** 0.85)


class _Stride(NamedTuple):
    """A Step with its times in seconds, and its shape."""

    step: Step
    lift: float
    land: float
    beat: float  # from the landing before
    ahead: float  # of the other foot on landing, in ordinary steps
    rise: float  # above the other foot, in leg lengths


@dataclass
class Gait:
    """One walk from a stand to a stand."""

    carriage: Carriage
    speed: float

    def walk(self, start: Stand, steps: Sequence[Step], guide: Guide, end: Stand) -> Tracks:
        """Return the walk at RATE. It begins and ends exactly as `Carriage.standing` does."""
        strides = self._time(start, steps)
        times = clock(strides[-1].land + LEAD_OUT)
        tracks = self.carriage.puppet.blank(len(times))
        knees = [self._move_leg(tracks, times, leg, start.prints[leg], strides) for leg in range(2)]
        progress = keyed(times, self.passing(start, steps, guide))
        self._carry(tracks, times, start, strides, guide.at(blurred(progress, 0.1)), np.array(knees))

        self.carriage.settle(tracks, start, end)
        return tracks

    def passing(self, start: Stand, steps: Sequence[Step], guide: Guide) -> list[tuple[float, float]]:
        """Return the seconds at which the body passes some of the guide's stations, with those."""
        strides, stations = self._time(start, steps), [guide.stations[0], *(each.station for each in steps)]
        passing = [(each.land, 0.5 * (stations[k] + stations[k + 1])) for k, each in enumerate(strides)]
        return [(0.1, stations[0]), *passing[:-1], (strides[-1].land + 0.2, stations[-1])]

    def _time(self, start: Stand, steps: Sequence[Step]) -> list[_Stride]:
        leg_length = self.carriage.puppet.leg_length
        usual = step_length(self.speed, leg_length)
        prints, strides, landed = list(start.prints), list[_Stride](), 0.0
        for step in steps:
            own, other = prints[step.leg], prints[1 - step.leg]
            offset = step.to.place - other.place
            ahead, rise = float(offset @ facing(other.yaw)) / usual, float(offset[2]) / leg_length
            stretch = float(norm(step.to.place - own.place)) / (2 * usual)
            hurdle = step.relief.heights.max() - max(own.place[2], step.to.place[2])
            effort = 0.55 * max(abs(rise), abs(step.to.place[2] - own.place[2]) / leg_length / 2)
            effort += 1.6 * max(hurdle / leg_length, 0) + 0.5 * max(stretch - 1.1, 0)
            beat = max(usual / self.speed * min(0.85 + 0.3 * stretch, 1), 0.42) * (1 + effort)
            shared = beat * np.interp(
                self.speed / usual_speed(leg_length), [0.3, 1, 1.6], [0.26, 0.195, 0.17]
            )
            lift = landed + shared if strides else LEAD_IN
            landed = lift + beat - shared
            lift, landed = (round(time * RATE) / RATE for time in (lift, landed))
            strides.append(_Stride(step, lift, landed, beat, ahead, rise))
            prints[step.leg] = step.to
        return strides

    def _move_leg(
        self, tracks: Tracks, times: Floats, leg: int, first: Footprint, strides: list[_Stride]
    ) -> Floats:
        """Roll and swing one foot. Returns the least bend of its knee over time."""
        foot, channels = self.carriage.puppet.legs[leg].foot, tracks.limb(leg)
        pitches, knees, flat = [(0.0, 0.0)], [(0.0, STANDING_KNEE)], 0.0
        own = [(index, stride) for index, stride in enumerate(strides) if stride.step.leg == leg]
        for index, (_, lift, land, beat, ahead, rise) in own:
            # The heel rises as far as the step of the other foot has taken the body ahead, or down.
            before = strides[index - 1] if index else None
            push = np.clip(before.ahead if before else 0.0, 0, 1.15)
            sink = np.clip(-4 * before.rise, 0, 1) if before and before.ahead > 0 else 0.0
            climb = np.clip(3 * before.rise, 0, 1) if before and before.ahead > 0 else 0.0
            toe_off = TOE_OFF * max(0.2 + 0.8 * push, 0.75 * sink, 0.62 * climb)
            if before and before.step.leg != leg:
                early = 0.33 + 0.27 * max(sink, 0.6 * climb) + max(push - 1, 0)
                pitches += [(max(before.land - 0.7 * before.beat, flat), 0.0), (before.land, early * toe_off)]
            else:
                pitches.append((max(lift - 0.2, flat), 0.0))
            swing, down = land - lift, np.clip(-6 * rise - 0.2, 0, 1)
            strike = -HEEL_STRIKE * np.clip(ahead, 0, 1) * (1 - np.clip(5 * abs(rise), 0, 1))
            strike += TOE_STRIKE * (down + 0.6 * np.clip(-3 * ahead, 0, 1) * (1 - down))
            flat = land + 0.24 * beat
            pitches += [(lift, toe_off), (lift + 0.07 * swing, 1.2 * toe_off)]
            pitches += [
                (lift + 0.52 * swing, 0.2 * toe_off + 0.3 * strike),
                (land - 0.05 * swing, 1.1 * strike),
            ]
            pitches += [(land, strike), (flat, 0.0)]
            loaded = STANDING_KNEE + (LOADED_KNEE - STANDING_KNEE) * np.clip(ahead, 0, 1)
            knees += [
                (land, STANDING_KNEE),
                (land + 0.27 * beat, loaded),
                (land + 0.75 * beat, STANDING_KNEE),
            ]
        angles = keyed(times, pitches)
        lifts, lands = ([round(getattr(each, name) * RATE) for _, each in own] for name in ("lift", "land"))
        prints = [first, *(stride.step.to for _, stride in own)]
        for footprint, begin, end in zip(prints, [0, *lands], [*lifts, len(times)], strict=True):
            footprint.plant(channels[begin : end + 1], foot, angles[begin : end + 1])
        for (_, stride), lift, land in zip(own, lifts, lands, strict=True):
            rows = slice(lift - 1, land + 2)
            fly(channels[rows], foot, angles[rows], stride.step.relief)
        return keyed(times, knees)

    def _pressure(self, times: Floats, start: Stand, strides: list[_Stride]) -> tuple[Floats, Floats]:
        """Return the (N, 3) centre of pressure, and the side that bears the weight: 1 left, -1 right."""
        feet, prints = [leg.foot for leg in self.carriage.puppet.legs], list(start.prints)
        keys, before = [(0.0, *start.place, 0.0), (0.08, *start.place, 0.0)], 0.0
        for stride in strides:
            leg = 1 - stride.step.leg
            place, forward = prints[leg].place, facing(prints[leg].yaw)
            # The hips are a little ahead of the centre of mass, the more so the longer the steps.
            heel = place + (_HIPS_AHEAD + 0.5 * feet[leg].heel) * np.clip(before, 0, 1) * forward
            ball = place + (_HIPS_AHEAD + feet[leg].ball) * np.clip(stride.ahead, 0, 1) * forward
            keys += [(stride.lift, *heel, 1 - 2 * leg), (stride.land, *ball, 1 - 2 * leg)]
            prints[stride.step.leg], before = stride.step.to, stride.ahead
        keys.append((strides[-1].land + 0.3, *np.mean([each.place for each in prints], axis=0), 0.0))
        table = np.array(keys)
        columns = interpolated(times, table[:, 0], table[:, 1:])
        return columns[:, :3], columns[:, 3]

    def _carry(
        self, tracks: Tracks, times: Floats, start: Stand, strides: list[_Stride], guide: Guide, knees: Floats
    ) -> None:
        carriage, trunk, leg_length = self.carriage, tracks.trunk, self.carriage.puppet.leg_length
        pressure, load = self._pressure(times, start, strides)
        trunk[:, :2] = balanced_over(pressure[:, :2], carriage.hip_height)
        ground = blurred(pressure[:, 2], 0.2)
        care = np.array([min(abs(each.rise) * 5 + 3 * max(each.ahead - 1.1, 0), 1) for each in strides])
        care = blurred(np.interp(times + 0.5, [each.land for each in strides], care), 0.3)
        split, pace = turn_trunk(tracks, leg_length, guide, ground, load, care)
        carriage.stoop(tracks, guide.crouches)

        highest = carriage.puppet.highest_trunk(tracks, knees).min(0)
        crouched = (
            ground + carriage.hip_height - carriage.drop(guide.crouches) + 0.3 * ease(guide.crouches, 0.1, 0)
        )
        trunk[:, tr.HEIGHT] = _hip_heights(np.minimum(highest, crouched), ground)
        vigour = (0.45 + 0.55 * pace) * (1 - 0.75 * guide.tucks) * (1 - 0.5 * guide.crouches)
        swing = 0.3 * vigour * blurred(split, 0.05)
        carriage.hang_arms(
            tracks, np.array([-swing, swing]) - 0.05 * pace, carriage.spread + 0.03 * pace * (1 - guide.tucks)
        )


def _hip_heights(ceiling: Floats, ground: Floats) -> Floats:
    """Return (N,) heights close under those that the legs allow, over a smooth ground.

    On stairs that ceiling leaps by a riser as a foot lifts or reaches down. Hips that followed it would drop
    faster than anything falls, so there the bearing knee gives early, and straightens late.
    """
    on_the_level, on_stairs = beneath(ceiling, _BOB), ground + beneath(ceiling - ground, _BOB_ON_STAIRS)
    climbing = blurred(np.abs(np.gradient(ground)) * RATE, 0.2)
    return on_the_level + ease(climbing, *_CLIMBING) * (on_stairs - on_the_level)


def turn_trunk(
    tracks: Tracks, leg_length: float, guide: Guide, ground: Floats, load: Floats, care: Floats
) -> tuple[Floats, Floats]:
    """Turn the hips, spine and head of Tracks at RATE, whose feet and level path are set.

    `ground` is a smooth height, `load` the side that bears the weight (1 left, -1 right), and `care` how
    closely it watches its feet. Returns how far the left foot leads, in ordinary steps, and the speed against
    the usual one. All are (N,).
    """
    trunk, times = tracks.trunk, np.arange(len(tracks)) / RATE
    headings = blurred(guide.headings, 0.12)
    forward, left = facing(headings), facing(headings + np.pi / 2)
    feet = [tracks.limb(leg) for leg in range(2)]
    split = inner(feet[0][:, tr.PLACE] - feet[1][:, tr.PLACE], forward) / leg_length
    split = np.tanh(blurred(split, 0.07) / 0.9) / 0.62
    velocity = np.gradient(blurred(np.column_stack([trunk[:, :2], ground]), 0.25), axis=0) * RATE
    thrust = np.gradient(velocity, axis=0) * RATE / GRAVITY
    pace = np.clip(norm(velocity) / usual_speed(leg_length), 0, 1.6)
    climbing = np.clip(velocity[:, 2] / 0.3, -1, 1)

    # The hips go with the legs and the shoulders against them. The head leads a turn, and stays level.
    sway = blurred(load, 0.06) + 0.07 * RATE * np.gradient(blurred(load, 0.12))  # peaks as the foot lifts
    feet_yaw = blurred(0.5 * (feet[0][:, tr.YAW] + feet[1][:, tr.YAW]), 0.12)
    trunk[:, tr.YAW] = 0.5 * (headings + feet_yaw) - 0.1 * split
    trunk[:, tr.ROLL] = 0.045 * sway * np.minimum(pace + 0.3, 1) - 0.5 * inner(thrust, left)
    trunk[:, tr.PITCH] = 0.025 * pace + 0.45 * inner(thrust, forward) + 0.11 * np.maximum(climbing, 0)
    soon, later = (np.interp(times + lead, times, headings) for lead in (0.12, 0.45))
    later = headings + (later - headings) * ease(times, 0, 0.45)
    trunk[:, tr.TWIST] = np.clip(soon - trunk[:, tr.YAW], -0.5, 0.5) + 0.05 * split
    trunk[:, tr.LEAN] = -0.055 * sway * np.minimum(pace + 0.3, 1)
    trunk[:, tr.BEND] = 0.02 * pace + 0.05 * np.abs(climbing)
    aside = np.sin(wrapped(yaw_of(velocity) - headings)) * ease(norm(velocity[:, :2]), 0.05, 0.3)
    looking = later + 0.9 * blurred(aside * ease(guide.tucks, 0.3, 1), 0.2)
    trunk[:, tr.LOOK] = np.clip(looking - trunk[:, tr.YAW] - trunk[:, tr.TWIST], -1.0, 1.0)
    trunk[:, tr.NOD] = -0.6 * (trunk[:, tr.PITCH] + trunk[:, tr.BEND]) + 0.04 * pace + 0.25 * care
    return split, pace
