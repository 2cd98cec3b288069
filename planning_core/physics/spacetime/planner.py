"""The task `optimize`: from key poses, contacts and constraints to a verified Motion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...body.shell import Shell
from ...body.skeleton import Pose
from ...errors import InputError, PlanningError, spell_length
from ...geometry.rotations import UP
from ...geometry.world import World
from ...motion.motion import Motion
from ...motion.verification import Intrusion, check_start
from ...progress import Progress, Steps, relayed
from . import schedule as sc
from .clearance import Clearance
from .clock import clock_for
from .diagnosis import diagnose, is_abrupt, is_good, is_lopsided, is_out_of_reach
from .frames import Frames
from .ground import Ground
from .hurdles import Hurdle, bar, boxed
from .performance import intrusions, lifted, on_frames, performed
from .performer import cast
from .problem import Problem, Solution
from .solver import solve
from .staging import staged, tolerance_for
from .storyboard import Key, Posed, Storyboard
from .symmetry import mirrored_freedom
from .task import Optimize

_ROUNDS, _MOST_HURDLES = 5, 12
_ITERATIONS, _MORE_ITERATIONS, _SMOOTHER = 50, 30, 4.0


class Brief(NamedTuple):
    """A task, with what was read for it."""

    task: Optimize
    poses: Sequence[Posed]  # in order, after the start
    start: int  # the scene's frame, for messages


def plan_optimize(body: Shell, world: World, pose: Pose, brief: Brief, fps: float) -> Steps[Motion]:
    """`body` is a humanoid's Body or a JointedBody.

    Raises:
        InputError: The request contradicts itself, or is too long.
        PlanningError: No motion obeys both it and physics, or none is clear of the scene.
    """
    task, masses = brief.task, {row.bone: row.mass for row in brief.task.masses}
    if len(masses) < len(task.masses):
        raise InputError("masses gives one bone twice. Keep one row for each.")
    resting = check_start(body, world, lifted(pose, body))
    performer = yield from relayed(
        cast(body, pose, task.mass, masses), lambda told: told._replace(fraction=0.02)
    )
    moments = [each.seconds for each in brief.poses] + [task.end_frame or 0]
    moments += [each for row in task.contacts for each in (row.first, row.last)]
    clock = clock_for(performer.model, fps, brief.start, moments)
    board = Storyboard(performer, Ground(world, performer), clock)
    keys = [board.first]
    for posed in brief.poses:
        yield Progress("Reading the key poses", 0.04)
        keys.append(board.keyed(posed, keys[-1]))
    motion = yield from _Search(board, keys, task, resting).run()
    return replace(motion, warnings=(*board.lost(brief.poses), *motion.warnings))


class _Search:
    """Tries one timing after another. Each is solved in rounds, until the skin is clear of the scene."""

    def __init__(self, board: Storyboard, keys: list[Key], task: Optimize, resting: dict[int, float]) -> None:
        self.board, self.keys, self.task, self.resting = board, keys, task, resting
        self.world, self.body, self.metre = board.ground.world, board.performer.body, board.model.metre
        self.goal, self.solves, self.is_gentle = None, 0, True
        if task.goal:
            last = next((key for key in reversed(keys) if key.supports), keys[-1])
            goal = Key(0, board.moved_to(last, task.goal), "exact", f"the goal {task.goal.name}")
            self.goal = board.settled(goal, keys[-1], last)
        places = [
            (self.goal or keys[-1]).coordinates[:3],
            *(row.at.position / self.metre for row in task.contacts if row.at),
        ]
        travel = places[-1] - keys[0].coordinates[:3]
        self.hurdles = [bar(each, self.world, self.metre, travel) for each in task.over]

    def run(self) -> Steps[Motion]:
        failures: list[tuple[sc.Schedule, Problem, Solution]] = []
        timings, tried = list(sc.TIMINGS), list[list[tuple[int, int]]]()
        while timings:
            schedule, known = self._schedule(timings[0]), len(self.hurdles)
            if (spans := [(each.first, each.last) for each in schedule.contacts]) not in tried:
                outcome = yield from self._attempt(schedule)
                if isinstance(outcome, Motion):
                    return outcome
                if len(self.hurdles) > known:  # it may need a longer flight now
                    failures, tried = [], []
                    continue
                if self.is_gentle and is_abrupt(*outcome):  # the wish for gentleness may be all that fails it
                    self.is_gentle = False
                    continue
                failures.append((schedule, *outcome))
                tried.append(spans)
                if is_out_of_reach(outcome[1]):
                    break
            del timings[0]
        names = [each.name for each in self.hurdles]
        raise (
            yield from relayed(
                diagnose(self.board, *failures[0], names), lambda told: told._replace(fraction=0.9)
            )
        )

    def _schedule(self, timing: sc.Timing) -> sc.Schedule:
        board, task, keys, clock = self.board, self.task, self.keys, self.board.clock
        end = max([keys[-1].sample, *(clock.sample(row.last) for row in task.contacts)])
        if task.end_frame is not None:
            end = clock.sample(task.end_frame)
        if self.goal and task.end_frame is None and not task.contacts:
            flight = timing.stretch * sc.flight_seconds(
                board, [keys[-1], self.goal], self.hurdles, task.friction
            )
            keys = sc.with_goal(board, keys, self.goal, flight)
        elif self.goal:
            if end <= keys[-1].sample:
                raise InputError("The goal must come after the last key pose. Give a later end_frame.")
            keys = [*keys, replace(self.goal, sample=end)]
        elif end > keys[-1].sample and not task.contacts:
            held = replace(keys[-1], sample=end, name="the last pose", kept=keys[-1].supports)
            keys = [*keys, held]
        clock.check(max(end, keys[-1].sample))
        if task.contacts:
            return sc.given(board, keys, task.contacts, end, task.friction)
        return sc.inferred(board, keys, self.hurdles, task.friction, timing)

    def _attempt(self, schedule: sc.Schedule) -> Steps[Motion | tuple[Problem, Solution]]:
        """Move both sides alike if that can be done, and otherwise freely."""
        bare, known = staged(self.board, schedule, self.task), len(self.hurdles)
        bare = bare if self.is_gentle else replace(bare, sharpest=np.inf)
        if bare.freedom is None and (ways := mirrored_freedom(bare.model, schedule)) is not None:
            outcome = yield from self._rounds(schedule, replace(bare, freedom=ways))
            if isinstance(outcome, Motion) or len(self.hurdles) > known or not is_lopsided(outcome[1]):
                return outcome
        return (yield from self._rounds(schedule, bare))

    def _rounds(self, schedule: sc.Schedule, bare: Problem) -> Steps[Motion | tuple[Problem, Solution]]:
        """Return the motion, or else what failed. An obstacle that it meets may become a new hurdle."""
        board = self.board
        clearance, guess = Clearance(board.ground, schedule, self.hurdles, bare.step), bare.guess
        for number in range(_ROUNDS):
            problem = replace(
                bare, guess=guess, constraints=[*bare.constraints, *clearance.constraints(guess)]
            )
            budget, tolerance = _MORE_ITERATIONS if number else _ITERATIONS, tolerance_for(problem)
            steps = solve(problem, budget, is_near=number > 0, tolerance=tolerance)
            solution = yield from relayed(steps, self._overall)
            self.solves += 1
            if not is_good(board, schedule, solution):
                return replace(problem, guess=bare.guess), solution
            guess = solution.coordinates
            progress = self._overall(Progress("Verifying", 0.0))
            frames = yield from relayed(on_frames(board, schedule, problem, solution), self._overall)
            found = yield from intrusions(board, schedule, frames, self.resting, progress)
            if not found and (number >= 2 or not clearance.own.overlaps(guess)):
                return performed(board, schedule, problem, solution, frames)
            if any(self._adopts(fault, schedule, solution) for fault in found):
                return problem, solution
            # Between frames, a sudden change makes the keys overshoot.
            if found and (number or all((fault.moments % 2).all() for fault in found)):
                clearance.widen({board.model.riders[fault.joint] for fault in found})
                bare = replace(bare, smoothness=_SMOOTHER * bare.smoothness)
        fault = max(found, key=lambda each: each.depth)
        frame = board.clock.start + fault.moments[0] // 2
        how = "through" if np.isinf(fault.depth) else f"{spell_length(fault.depth)} into"
        raise PlanningError(
            f"On frame {frame} the motion takes the {self.body.parts[fault.joint]} "
            f'{how} "{fault.obstacle}". Make room, or add a key pose that keeps clear of it.',
            "verify",
            fault.obstacle,
            fault.point,
        )

    def _overall(self, told: Progress) -> Progress:
        return told._replace(fraction=0.9 - 0.85 * 0.5 ** (self.solves + told.fraction))

    def _adopts(self, fault: Intrusion, schedule: sc.Schedule, solution: Solution) -> bool:
        """Make a hurdle of an obstacle, unless the key poses are within its box or it is just the ground."""
        model, probes = self.board.model, self.board.performer.probes
        if len(self.hurdles) >= _MOST_HURDLES or f'"{fault.obstacle}"' in [
            each.name for each in self.hurdles
        ]:
            return False
        hurdle: Hurdle = boxed(self.world, fault.obstacle, self.metre, False)
        poses = np.array([key.coordinates for key in schedule.keys if key.supports or key.match == "exact"])
        points = Frames(model, poses).points(probes.links, probes.centres)
        if hurdle.holds(points, 0.005).any() or hurdle.top < points[..., 2].min() + 0.01:
            return False
        sample = self.board.clock.sample(fault.moments[0] / 2 / self.board.clock.fps)
        centre = model.centre_of_mass(solution.coordinates[sample])
        is_low = hurdle.centre[2] - hurdle.halves[2] < centre[2] and hurdle.top < points[..., 2].max()
        is_on_the_way = (hurdle.aside(model.centre_of_mass(solution.coordinates)) < 0.1).any()
        if hurdle.centre[2] - hurdle.halves[2] > centre[2]:  # the way out of a roof is downwards
            hurdle = hurdle._replace(centre=hurdle.centre + UP, halves=hurdle.halves + UP)
        self.hurdles.append(hurdle._replace(is_over=bool(is_low and is_on_the_way)))
        return True
