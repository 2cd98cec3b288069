"""What people and robot arms have in common, as far as moving a prop goes. Lengths are the World's metres."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.shell import Shell
from ..body.skeleton import Pose
from ..geometry.rigid import all_placed, inverted, shifted
from ..geometry.rotations import norm
from ..geometry.world import World
from ..motion.footprints import Stand
from ..progress import Progress, Steps
from .grasps import GraspSet
from .prop import Prop
from .sites import PALM, POWER

_SAME_GRASP, _NEAR_GRASPS = 0.06, 8  # in radians, or quarters of a gripper's length; how many are tried

Fits = Callable[[GraspSet], bool]

_HAND_ROOM, _LEAST_HAND_ROOM, _LOW = 0.1, 0.018, 0.22  # of the gripper's length


class Character(NamedTuple):
    """A rig as the planner is given it."""

    name: str
    body: Any  # a Body or a ChainBody
    pose: Pose
    holder: int | None = None  # the joint to which the prop is attached, if it is


@dataclass(eq=False)
class Footing:
    """Where a worker is. A robot has just one, with no stand."""

    frame: Floats  # (4, 4) on the ground, with X ahead
    stand: Stand | None = None
    memory: dict[Any, Floats] = field(default_factory=dict)  # of what has been rated from here

    @property
    def place(self) -> Floats:
        return self.frame[:3, 3]


class Station(NamedTuple):
    """A placement of the prop on its way."""

    placement: Floats
    footings: tuple[Footing, ...]  # for each worker
    crew: tuple[int, ...]  # the workers that may hold it here
    is_key: bool = True  # whether grasps may change
    rests: bool = False
    weight: float = 1.0  # how much comfort counts here
    erect: float = 0.0  # how much it matters that the trunk is upright: 1 where a walk begins or ends

    def crew_until(self, other: "Station") -> tuple[int, ...]:
        """Return the workers that may hold it both here and there."""
        return tuple(number for number in self.crew if number in other.crew)


@dataclass(eq=False)
class Effector:
    """One arm of a worker."""

    worker: "Worker"
    side: int
    name: str
    grasps: GraspSet
    strength: float  # kilograms
    present: int = -1  # the grasp that it has at the start

    def __post_init__(self) -> None:
        self.banned = np.zeros(len(self.grasps), bool)

    def like(self, row: int, likeness: float) -> Mask:
        """Tell which grasps are within about so many radians of one."""
        changes = (self.grasps.frames - self.grasps.frames[row])[:, :3] * [
            1,
            1,
            1,
            5 / self.grasps.gripper.length,
        ]
        return norm(changes.reshape(len(changes), -1)) <= likeness

    def ban(self, row: int, likeness: float = 0.75) -> None:
        self.banned |= self.like(row, likeness)
        if self.present >= 0:
            self.banned[self.present] = False

    def crowding(self, world: World, rows: Ints, placement: Floats, back: Floats | float = 0.0) -> Floats:
        """Return the cost of how near the gripper is to the world, which is infinite if it touches."""
        size, prop = self.grasps.gripper.length, self.worker.prop
        gaps = self.grasps.gaps(world, rows, placement, _HAND_ROOM * size, back) / size
        is_clear = gaps > _LEAST_HAND_ROOM
        if np.ptp(prop.corners @ placement[2, :3]) < _LOW * size:  # then the fingertips must all but touch
            close = np.flatnonzero(~is_clear & (gaps > -3 * _LEAST_HAND_ROOM))
            is_clear[close] = ~self.grasps.grazes(
                world, rows[close], placement, np.broadcast_to(back, len(rows))[close]
            )
        # The shape of a grasp that it was given is a guess, so only its palm must be clear.
        is_clear |= (rows == self.present) & ((gaps > -3 * _LEAST_HAND_ROOM) | (placement is prop.start))
        return np.where(is_clear, 1.2 * (1 - gaps.clip(0) / _HAND_ROOM) ** 2, np.inf)

    def has_access(self, world: World, rows: Ints, placement: Floats) -> Mask:
        """Tell which grasps the gripper can come to and leave along their approach."""
        clear = np.ones(len(rows), bool)
        for share in (1.2, 0.6):
            clear[clear] = np.isfinite(
                self.crowding(world, rows[clear], placement, share * self.grasps.leads[rows[clear]])
            )
        return clear

    def take_present(self, prop: Prop, hand: Floats, fits: Fits | None = None) -> None:
        """Add the grasp in which a gripper at a (4, 4) frame holds the prop now."""
        self.present = len(self.grasps)
        self.grasps = self.grasps.joined(present_grasp(prop, self.grasps, inverted(prop.start) @ hand, fits))
        self.__post_init__()


def present_grasp(prop: Prop, grasps: GraspSet, hand: Floats, fits: Fits | None = None) -> GraspSet:
    """Return the one grasp of a gripper that is at a (4, 4) frame in the prop's.

    After a pick it is one of the set, or near some, since the set is found again from another pose. The
    shape of a near one is taken if it `fits`.
    """
    gripper = grasps.gripper

    def shaped(shape: int, kind: int, lead: float) -> GraspSet:
        frame = hand @ inverted(gripper.shapes[shape].hand)
        return GraspSet(
            gripper, *(np.array([each]) for each in (kind, frame[:3, 3], frame, shape, lead, 0.0, -1))
        )

    if len(grasps):
        misses = np.abs(grasps.hands(np.arange(len(grasps))) - hand)
        misses = (misses[:, :3] * [1, 1, 1, 4 / gripper.length]).max((1, 2))
        for row in np.argsort(misses)[:_NEAR_GRASPS]:
            like = shaped(int(grasps.shapes[row]), int(grasps.kinds[row]), float(grasps.leads[row]))
            # A flat palm fits nearly anywhere, but holds nothing by itself.
            if misses[row] < _SAME_GRASP or (fits and grasps.kinds[row] != PALM and fits(like)):
                return like
    return shaped(_roomiest(prop, grasps, hand), POWER, 0.5 * gripper.length)


def _roomiest(prop: Prop, grasps: GraspSet, hand: Floats) -> int:
    """Return the shape that comes off the prop most easily, from a gripper's frame in the prop's."""
    gaps, size = [], grasps.gripper.length
    for shape in grasps.gripper.shapes:
        frame = hand @ inverted(shape.hand)
        ends = all_placed(shifted(frame, -np.outer([0, 0.15, 0.3], size * frame[:3, 0])), shape.ends).reshape(
            -1, 2, 3
        )
        near = prop.surface.nearest(ends[:, 0], ends[:, 1], np.tile(shape.radii, 3) + 0.02 * size)
        gaps.append((near.distances - np.tile(shape.radii, 3)).sum())
    return int(np.argmax(gaps))


class Ratings(NamedTuple):
    """O assignments of a grasp to one arm, at S stations."""

    rows: Ints  # (O,) of its GraspSet
    costs: Floats  # (O, S) infinite where it cannot be kept
    postures: Floats | None = None  # (O, S, n) a robot's configurations


class Bulk(NamedTuple):
    """Capsules that a prop has to keep out of."""

    ends: Floats  # (..., C, 2, 3)
    radii: Floats  # (C,)


class Worker(ABC):
    """Attributes:
    home: Where it starts.
    span: How far it reaches.
    resting: The depths at which some joints' skin may stay in the world.
    touching: The joints that start in contact with something.
    """

    body: Shell
    effectors: list[Effector]
    home: Footing
    span: float
    can_walk = False

    def __init__(self, character: Character, number: int, world: World, prop: Prop) -> None:
        self.name, self.body, self.pose, self.holder = character
        self.number, self.world, self.prop = number, world, prop
        self.resting: dict[int, float] = {}
        self.touching: set[int] = set()

    @abstractmethod
    def rate(self, effector: Effector, stations: Sequence[Station], rows: Ints, keeps: bool) -> Ratings:
        """Rate grasps along a way. With `keeps`, those that fail anywhere may be dropped."""

    def rating(
        self, effector: Effector, stations: Sequence[Station], rows: Ints, keeps: bool, progress: Progress
    ) -> Steps[Ratings]:
        """Do `rate` in steps."""
        yield progress
        return self.rate(effector, stations, rows, keeps)

    @abstractmethod
    def bulk(self, footing: Footing, placement: Floats | None) -> Bulk:
        """Return the body without its working arms, as it handles the prop there, or else at ease."""

    @abstractmethod
    def focus(self, footing: Footing) -> Floats:
        """Return the (3,) place where it works most easily."""

    @abstractmethod
    def hold_on(self, is_attached: bool) -> None:
        """Take the arms that start on the prop as holding it, if it is held at all."""

    @abstractmethod
    def end_of(self, effector: Effector) -> int:
        """Return the joint that carries what an arm holds."""

    def misfit(self, effector: Effector, row: int) -> float:
        """Rate a grasp with all of the skin, which is too slow for more than the chosen few."""
        return 0.0

    def pair_costs(self, effector: Effector, rows: Ints, other: int, station: Station) -> Floats:
        """Return what grasps cost beyond their own rating, if its other arm has the grasp `other`."""
        return np.zeros(len(rows))

    def touches(self, joints: Sequence[int], is_holder: bool) -> bool:
        """Tell whether the skin that rides on some joints starts on the prop, or near it if that is attached.

        An attachment alone is no hold: a prop that was put down stays a child of the hand.
        """
        body, gap = self.body, (0.05 if is_holder else 0.008) * self.body.scale
        chosen = body.points_on(*joints, gear=False)
        points = all_placed(inverted(self.prop.start), body.skin.posed(body.skeleton, self.pose, chosen))
        points = points[norm(points - self.prop.centre) < self.prop.radius + 2 * gap]
        return bool((self.prop.surface.nearest(points, points, gap).triangles >= 0).any())


class FaultError(Exception):
    """A plan cannot be performed, because of what happens to a worker in a sample of its Schedule."""

    stage = "verify"
    station: Station
    point: Floats

    def __init__(
        self, cause: str, worker: Worker, sample: int, joint: int | None = None, blocker: str | None = None
    ) -> None:
        super().__init__(cause)
        self.worker, self.sample, self.joint, self.blocker = worker, sample, joint, blocker
