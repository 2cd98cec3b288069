"""Draft a reach within a screen's frame, again and again, while its target or the obstacles move.

Each draft starts from the one before. The end posture follows the planner's own measure of comfort, and the
roadmap lends both other postures to try and the way to them. A draft is clear, but not smoothed or timed.
"""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.body import Body
from ..body.collision import CLEAR, RADIUS, check_path, check_states
from ..body.jacobian import damped_least_squares
from ..body.skeleton import Pose
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..errors import PlanningError
from ..geometry.rotations import norm
from ..geometry.world import World
from ..motion.verification import check_start
from ..progress import Progress, Steps, finish
from ..search.attractors import refit
from ..search.lessons import HANDS, Lesson
from ..search.roadmap import Roadmap
from ..search.shortcut import resample, shorten
from ..search.smoothing import relax
from .aims import aims_for, hand_choices
from .comfort import Comfort
from .diagnosis import refuse_out_of_range
from .goals import fit_arms
from .paths import GROUPS, PATH_WEIGHTS, landmarks_of, sample_batches
from .planner import space_for_touching
from .repertoire import build_roadmap, palms_of
from .task import Reach

_PALM_TOLERANCE, _ANGLE_TOLERANCE = 0.01, np.radians(4)  # an adult's metres; radians
_INSISTENCE, _HARD_MARGIN = 100, 400
_ITERATIONS, _ITERATIONS_WHEN_LOST = 2, 4
_CHALLENGERS, _NEAR_NODES = 2, 12
_CHALLENGE_EVERY = 5  # drafts, while the posture is valid
_RIVAL_AT = 3  # in which of those drafts the path is challenged
_LOYALTY = 0.5  # discomfort by which a challenger must win, so that the ghost does not flicker
_TRACE_POINTS = 40


class Draft(NamedTuple):
    """What can be shown of a reach."""

    pose: Pose | None  # at the end, or the best try if there is `trouble`
    traces: list[Floats]  # the (F, 3) path of each palm
    trouble: PlanningError | None = None


class Drafter:
    """Drafts reaches of one body from one pose."""

    def __init__(self, body: Body, world: World, pose: Pose) -> None:
        self._whole, self._rng = WholeBody(body, world, pose), np.random.default_rng(0)
        checked = self._whole.space.collider.capsules[:, RADIUS] > 0
        self._full_radii = np.where(checked, body.capsules.radii, 0)
        self._roadmaps: dict[tuple[int, ...], Roadmap] = {}
        self._checked_radii = np.zeros(0)  # with which the start was last found to be free
        self._likeliest: tuple[int, ...] = ()  # the hands that the target's place suggests
        self._sides: tuple[int, ...] = ()
        self._postures = np.zeros((0, co.COUNT))  # the one that is shown, and then its challengers
        self._path: Floats | None = None
        self._drafts = 0

    def suits(self, body: Body, pose: Pose) -> bool:
        return body is self._whole.body and all(
            np.array_equal(getattr(pose, name), getattr(self._whole.pose, name))
            for name in ("rotations", "positions")
        )

    def prepare(self, task: Reach) -> Steps[None]:
        """Build the roadmaps that a task's choice of hands needs, unless they are there."""
        for sides in hand_choices(self._whole, task):
            if sides not in self._roadmaps:
                self._roadmaps[sides] = yield from build_roadmap(self._whole, task, sides)

    def adopt(self, lesson: Lesson) -> None:
        """Let the next drafts start from a reach that the planner has made from the same pose."""
        self._sides, self._postures, self._path = HANDS[lesson.hand], lesson.postures[-1:], lesson.postures

    def draft(self, world: World, task: Reach) -> Draft:
        """Follow a task that has been prepared. The work is bounded, so a way that exists may be missed."""
        whole, self._drafts = self._whole, self._drafts + 1
        choices = hand_choices(whole, task)
        if choices[0] != self._likeliest or self._sides not in choices:
            self._likeliest = self._sides = choices[0]
            self._postures, self._path = self._postures[:0], None
        try:
            self._enter(world)
            # With the same seed each time, the places on a mesh move with it.
            aims = aims_for(whole, task, self._sides, np.random.default_rng(0))
            refuse_out_of_range(whole, task, [aims])
        except PlanningError as error:
            if error.stage == "target" and error.closest and task.step and whole.stance.standing:
                error.args = ("The target is out of reach from here. Hold it still to see any steps.",)
            return Draft(None, [], error)
        space = space_for_touching(whole, aims) if any(aim.standoff for aim in aims) else whole.space
        self._roadmaps[self._sides].update(space)
        goals = self._follow(Comfort(whole, task, aims), space)
        path = self._connect(space, goals) if len(goals) else None
        pose = whole.poses(self._postures[0])
        if path is None:
            return Draft(pose, [], self._explain(space, task, bool(len(goals))))
        return Draft(pose, list(self._traces(space, path)))

    def _enter(self, world: World) -> None:
        """Put the body into a changed world. Raises PlanningError if that has something inside it."""
        whole = self._whole
        if world is not whole.space.world:
            capsules = whole.space.collider.capsules.copy()
            capsules[:, RADIUS] = self._full_radii
            whole.space = whole.reshaped(replace(whole.space, world=world), capsules)
        # Capsules shrink where something comes near, and only then need the skin be looked at.
        radii = whole.space.collider.capsules[:, RADIUS]
        if not np.array_equal(radii, self._checked_radii):
            check_start(whole.body, world, whole.pose)
            self._checked_radii = radii

    def _follow(self, comfort: Comfort, space: Space) -> Floats:
        """Move the postures a few steps towards the aims. Returns the valid ones, the one to show first."""
        qs = self._postures.copy()
        qs[:, co.SETTLE] = comfort.home[co.SETTLE]
        is_lost = self._path is None
        iterations = _ITERATIONS_WHEN_LOST if is_lost else _ITERATIONS
        if not len(qs) or self._drafts % (2 if is_lost else _CHALLENGE_EVERY) == 0:
            qs, iterations = np.vstack([qs[:1], self._challengers(comfort, space)]), _ITERATIONS
        options = self._options(comfort, qs)
        residuals = partial(comfort.residuals, options=options, insistence=_INSISTENCE)
        margins = comfort.margins(space, _HARD_MARGIN)
        qs, costs = damped_least_squares(space, margins, residuals, qs, comfort.free, iterations)
        misses, angles = comfort.errors(qs, options)
        valid = (misses < _PALM_TOLERANCE * self._whole.body.scale) & (angles < _ANGLE_TOLERANCE)
        valid &= space.valid(qs)
        costs[0] -= _LOYALTY
        order = np.lexsort((costs, ~valid))
        self._postures = qs[order]
        return self._postures[: valid.sum()]

    def _challengers(self, comfort: Comfort, space: Space) -> Floats:
        """Take the trunks of some nodes whose palms are near the aims, and find arms for them."""
        nodes = self._roadmaps[self._sides].nodes
        places = np.array([aim.positions[0] for aim in comfort.aims])
        near = np.argsort(norm(palms_of(self._whole, self._sides, nodes) - places).sum(1))[:_NEAR_NODES]
        qs = np.tile(comfort.home, (_CHALLENGERS, 1))
        qs[:, comfort.free] = nodes[self._rng.choice(near, _CHALLENGERS)][:, comfort.free]
        variety = 0.0 if self._path is not None else 0.5
        options = np.zeros((len(qs), len(comfort.aims)), int)
        return finish(fit_arms(comfort, space, qs, options, self._rng, variety, Progress("", 0)))

    def _options(self, comfort: Comfort, qs: Floats) -> Ints:
        """Choose for each posture and aim a good place that the palm is already near to."""
        palms, scale = palms_of(self._whole, self._sides, qs), self._whole.body.scale
        return np.column_stack(
            [
                (aim.costs + 30 * norm(aim.positions - palm[:, None]) / scale).argmin(1)
                for aim, palm in zip(comfort.aims, palms.swapaxes(0, 1), strict=True)
            ]
        )

    def _connect(self, space: Space, goals: Floats) -> Floats | None:
        """Return a clear polyline to a goal: the last one bent to it, or else one from the roadmap."""
        whole, sides, start, last = self._whole, self._sides, self._whole.start, self._path
        tries = (
            [] if last is None else [refit(space, last, start, goals[0]), np.vstack([last[:-1], goals[0]])]
        )
        path = next((each for each in tries if space.passable(each[::-1])), None)
        if path is None:
            path = self._search(space, goals, batches=1)
        elif self._drafts % _CHALLENGE_EVERY == _RIVAL_AT:
            # A path that is bent on and on ends up wound round whatever has passed by.
            rival = self._search(space, goals[:1], batches=0)
            if rival is not None and self._hand_length(space, rival) < self._hand_length(space, path):
                path = rival
        elif self._drafts % _CHALLENGE_EVERY:  # only drafts with no other work have the time
            free = np.r_[co.TRUNK, co.ARMS[list(sides)].ravel()]
            free = free[space.limits.high[free] > space.limits.low[free]]
            margins = whole.margins(space.collider, *PATH_WEIGHTS)
            path = relax(space, margins, path, free, landmarks_of(whole, sides))
        if path is not None and not np.allclose(path[-1], goals[0]):
            self._postures = path[-1:]
        self._path = path
        return path

    def _search(self, space: Space, goals: Floats, batches: int) -> Floats | None:
        whole, start = self._whole, self._whole.start
        if space.passable(np.array([goals[0], start])):
            return np.array([start, goals[0]])
        samples = islice(sample_batches(whole, self._sides, start, goals, self._rng), batches)
        found = self._roadmaps[self._sides].find(goals, samples)
        return None if found is None else shorten(space, found, GROUPS[:1], self._rng, tries=3)

    def _traces(self, space: Space, path: Floats) -> Floats:
        """Return the (sides, F, 3) paths of the palms."""
        distances = space.distances_along(path)
        qs = resample(path, distances, np.linspace(0, distances[-1], _TRACE_POINTS))
        return palms_of(self._whole, self._sides, qs).swapaxes(0, 1)

    def _hand_length(self, space: Space, path: Floats) -> float:
        return float(norm(np.diff(self._traces(space, path), axis=1)).sum())

    def _explain(self, space: Space, task: Reach, has_goal: bool) -> PlanningError:
        whole, q, tree = self._whole, self._postures[0], space.world.tree
        self._path = None
        if has_goal:
            verdict, fraction = check_path(space.collider, tree, np.array([q, whole.start]))
            q, stage, message = q + fraction * (whole.start - q), "path", "No path to the target"
        else:
            verdict = int(check_states(space.collider, tree, q[None])[0])
            stage, message = "posture", "No posture reaches the target from here"
        if verdict == CLEAR:
            return PlanningError(f"{message}.", stage, point=task.target.position)
        cause, blocker, point = whole.explain(space, q, verdict)
        return PlanningError(f"{message}: {cause}.", stage, blocker, point)
