"""The key poses of a request, as coordinates that stand properly on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...body.skeleton import Pose
from ...errors import PlanningError, spell_length
from ...fields import Target
from ...geometry.rotations import UP, cross, inverse, nearest_rotations, norm, reject, to_vectors, unit
from .clock import Clock
from .frames import Frames, difference, moved
from .ground import HOVERS, SUNK, Ground, Support
from .performer import Performer

# A link that is posed within this of where it stood has not moved, and a point within this stays as a pivot.
_SAME_PLACE, _SAME_PIVOT, _SAME_GROUND = 0.03, 0.015, 0.002
_OFF_PLANE, _OFF_PLANE_TURN = 0.05, np.radians(5)
_ABOVE_GOAL, _BELOW_GOAL = 0.3, 2.0  # where its ground is looked for
_AS_LOW = 0.02  # as the lowest link, to count as standing too
_LOST = np.radians(5)


class Posed(NamedTuple):
    """A pose that the animator has keyed."""

    seconds: float  # after the start
    match: str  # as in a KeyPose
    pose: Pose


@dataclass(frozen=True, eq=False)
class Key:
    sample: int
    coordinates: Floats
    match: str  # as in a KeyPose; "shape" for just the hinges, or "guess" for a pose that binds nothing
    name: str  # for messages
    supports: dict[int, Support] = field(default_factory=dict)  # by link
    # What has stayed on the ground since the key before. Such a Support is that key's own if all of it has.
    kept: dict[int, Support] = field(default_factory=dict)


class Storyboard:
    """Makes Keys."""

    def __init__(self, performer: Performer, ground: Ground, clock: Clock) -> None:
        self.performer, self.model, self.ground, self.clock = performer, performer.model, ground, clock
        self.first = Key(
            0, performer.start, "exact", "the starting pose", self._supports(performer.start, True)
        )

    def keyed(self, posed: Posed, before: Key) -> Key:
        sample = self.clock.sample(posed.seconds)
        name = f"the key pose on frame {self.clock.frame(sample)}"
        return self.settled(Key(sample, self.model.coordinates(posed.pose), posed.match, name), before)

    def lost(self, poses: Sequence[Posed]) -> list[str]:
        """Warn of what the key poses do that no hinge can."""
        skeleton, warnings = self.performer.body.skeleton, []
        for seconds, _, pose in poses:
            own = self.model.poses(self.model.coordinates(pose))
            errors = norm(to_vectors(pose.local_rotations(skeleton) @ inverse(own.local_rotations(skeleton))))
            errors *= (self.model.riders >= 0) & (np.arange(len(errors)) != self.model.links[0].joint)
            if errors.max() > _LOST:
                frame, bone = self.clock.frame(self.clock.sample(seconds)), skeleton.names[errors.argmax()]
                warnings.append(
                    f'On frame {frame}, "{bone}" is keyed {np.degrees(errors.max()):.0f}° in a way that the '
                    "physical body does not turn. That is left out."
                )
        return warnings[:3]

    def moved_to(self, key: Key, place: Target, link: int | None = None) -> Floats:
        """Return a pose set down on the ground at a place, by one link or by all that it stands on.

        Raises:
            PlanningError: There is no ground.
        """
        probes, frames = self.performer.probes, Frames(self.model, key.coordinates)
        soles = [each for owner, each in key.supports.items() if link in (None, owner)]
        points = frames.points(probes.links, probes.centres)
        points = points if link is None or link not in probes.links else points[probes.links == link]
        sole = np.vstack([each.places for each in soles]) if soles else points[points[:, 2].argmin()][None]
        middle, spot = 0.5 * (sole.min(0) + sole.max(0)), place.position / self.model.metre
        if own := [each.triangles for each in self.ground.world.obstacles if each.name == place.obstacle]:
            corners = own[0].reshape(-1, 3) / self.model.metre
            spot = np.r_[0.5 * (corners.min(0) + corners.max(0))[:2], corners[:, 2].max()]
        height, normal = self.ground.under(spot + _ABOVE_GOAL * UP)
        if not height > spot[2] - _BELOW_GOAL:
            message = f"There is no ground under {place.name} to land on. Move it onto a surface."
            raise PlanningError(message, "target", point=place.position)
        stood = soles[0].normal if soles else UP
        change = np.zeros(len(key.coordinates) - 1)
        change[3:6] = cross(stood, normal) / np.sinc(np.arccos(min(stood @ normal, 1)) / np.pi)
        turned = moved(key.coordinates, change)
        carried = Frames(self.model, turned).turns[0] @ frames.turns[0].T
        middle[2] = sole[:, 2].mean()
        hovers = middle[2] - self.ground.under(sole + SUNK * UP)[0].mean() if soles else 0
        turned[:3] = np.r_[spot[:2], height + hovers] + carried @ (turned[:3] - middle)
        return turned

    def settled(self, key: Key, before: Key, like: Key | None = None) -> Key:
        """Find what a pose rests on, and move it by the little that makes that exact.

        If it is a moved copy of the pose `like`, on ground of the same shape, it rests as that does.
        """
        coordinates = self._in_plane(key)
        frames, supports, kept = Frames(self.model, coordinates), self._supports(coordinates), {}
        if like and like.supports:
            supports = self._carried(like, frames) or supports
        for link in supports.keys() & before.supports.keys():
            old = before.supports[link]
            now = frames.points(link, old.points)
            is_flat = np.ptp((now - old.places) @ old.normal) < _SAME_PIVOT
            if norm(now - old.places).max() < _SAME_PLACE and is_flat:
                supports[link] = kept[link] = old
            elif (stay := norm(now - old.places) < _SAME_PIVOT).any():
                kept[link], new = Support(old.points[stay], old.places[stay], old.normal), supports[link]
                supports[link] = new._replace(places=self._pivoted(frames, link, kept[link], new))
        if supports:
            points = [frames.points(link, each.points) for link, each in supports.items()]
            turn, shift = _fit(np.vstack(points), np.vstack([each.places for each in supports.values()]))
            change = np.zeros(len(coordinates) - 1)
            change[:3], change[3:6] = turn @ coordinates[:3] + shift - coordinates[:3], to_vectors(turn)
            coordinates = moved(coordinates, change)
        return replace(key, coordinates=coordinates, supports=dict(sorted(supports.items())), kept=kept)

    def _supports(self, coordinates: Floats, as_it_is: bool = False) -> dict[int, Support]:
        probes = self.performer.probes
        points = Frames(self.model, coordinates).points(probes.links, probes.centres)
        gaps = points[:, 2] - self.ground.under(points + SUNK * UP)[0]
        near = np.unique(probes.links[gaps < min(max(gaps.min(), 0) + _AS_LOW, HOVERS)]).tolist()
        found = {link: self.ground.support(coordinates, link, as_it_is) for link in near}
        return {link: each for link, each in found.items() if each}

    def _carried(self, key: Key, frames: Frames) -> dict[int, Support] | None:
        supports = {}
        for link, (points, old, _) in key.supports.items():
            places = frames.points(link, points)
            (was, _), (now, normals) = (self.ground.under(each + SUNK * UP) for each in (old, places))
            if not np.abs(places[:, 2] - now - (old[:, 2] - was)).max() < _SAME_GROUND:
                return None
            supports[link] = Support(points, places, unit(normals.mean(0)))
        return supports

    def _pivoted(self, frames: Frames, link: int, kept: Support, new: Support) -> Floats:
        """Return places for a new Support that agree with the points that the link has turned on."""
        points = frames.points(link, np.vstack([kept.points, new.points]))
        weights = np.r_[np.full(len(kept.points), 1e6), np.ones(len(new.points))]
        turn, shift = _fit(points, np.vstack([kept.places, new.places]), weights)
        return points[len(kept.points) :] @ turn.T + shift

    def _in_plane(self, key: Key) -> Floats:
        """Raises PlanningError if the body can move only in a plane, and the pose is well out of that."""
        if (forward := self.performer.forward) is None:
            return key.coordinates
        left, change = cross(UP, forward), difference(self.performer.start, key.coordinates)
        aside, twist = float(change[:3] @ left), reject(change[3:6], left)
        if abs(aside) > _OFF_PLANE or norm(twist) > _OFF_PLANE_TURN:
            how = (
                f"{spell_length(abs(aside) * self.model.metre)} to one side of"
                if abs(aside) > _OFF_PLANE
                else "turned out of"
            )
            raise PlanningError(
                f"All its joints bend in one plane, and {key.name} is {how} that. Turn the character to face "
                "that way, or unlock another axis of a bone under Bone > Inverse Kinematics.",
                "target",
                point=self.model.metre * key.coordinates[:3],
            )
        change[:3] -= aside * left
        change[3:6] -= twist
        return moved(self.performer.start, change)


def _fit(points: Floats, places: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the turn, and then the shift, that take (P, 3) points nearest to places (Kabsch)."""
    # A cloud of almost no weight keeps unturned what one or two points leave open.
    weights, cloud = np.ones(len(points)) if weights is None else weights, np.vstack([np.eye(3), -np.eye(3)])
    points, places = (np.vstack([each, each.mean(0) + cloud]) for each in (points, places))
    weights = np.r_[weights, np.full(len(cloud), 1e-7)]
    middle, aim = weights @ points / weights.sum(), weights @ places / weights.sum()
    turn = nearest_rotations((weights * (places - aim).T) @ (points - middle))
    return turn, aim - turn @ middle
