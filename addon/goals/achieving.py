"""Write and plan the tasks that make a goal true, or else leave all as it was."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import bpy

from ...planning_core.errors import InputError, PlanningError
from ...planning_core.progress import Steps
from ...planning_core.shots.goals.actions import Action
from ...planning_core.shots.goals.domain import Domain, Step
from ...planning_core.shots.goals.facts import INSIDE, OUTSIDE, Fact
from ...planning_core.shots.goals.grammar import EXAMPLE, Grammar
from ...planning_core.shots.goals.pursuit import Pursuit, check_goal
from ..launch import prepare
from ..lookup import armature_of, find_character
from ..request import whole_number
from ..shots import cues, directing, lists
from ..shots.result import ShotResult
from ..slicing import in_steps
from . import stored
from .drafting import Draft

if TYPE_CHECKING:
    from .reading import Reader, Reading

_ROUNDS = 3  # in which what a plan has undone without knowing is made good


def achieve(goal: Any, actions: Any, seed: Any, responsive: bool = False) -> Steps[ShotResult]:
    """`actions` are tables, beside those saved with the scene. Closing this early changes nothing."""
    began, scene = time.perf_counter(), bpy.context.scene
    seed = whole_number("seed", seed, 0, 2**31 - 1)
    declared, grammar = stored.declared(scene, actions)
    facts = _read_goal(goal, grammar)
    if not any(each.type == "ARMATURE" for each in scene.objects):
        find_character(scene, None)
    written = stored.read_written(scene)
    earlier = next(
        (each for each in written if each.goal == frozenset(facts)), stored.Written(frozenset(facts))
    )
    cues.verdicts(
        scene, cues.read_cues(scene)
    )  # it keeps unkeyed changes, which a change of frame would undo
    yield from prepare(responsive)
    from .checkpoint import Checkpoint  # these load the kernels
    from .reading import Reader, last_frame

    end, checkpoint = scene.frame_end, Checkpoint(scene)
    with ExitStack() as undo:
        undo.callback(checkpoint.release)
        undo.callback(checkpoint.restore)
        undo.callback(setattr, settings := stored.settings_of(scene), "written", settings.written)
        draft = Draft(list(earlier.tasks), undo)
        # A checkpoint removes the new tasks, which have to be gone before the old ones get their names back.
        undo.callback(draft.keep, 0)
        asked = [*facts, *(each for action in declared for each in (*action.preconditions, *action.effects))]
        own = stored.Written(
            earlier.goal, {u: e for u, e in earlier.tasks.items() if u not in draft.replaced}
        )
        written = [*(each for each in written if each is not earlier), own]
        reader = yield from in_steps(lambda: Reader(asked, grammar.relations))
        run = _Run(reader, facts, declared, draft, responsive)
        yield from run.pursue(seed, written)
        undo.pop_all()
    draft.finish()
    checkpoint.release()
    scene.frame_end = max(end, last_frame(scene))
    tasks = [each | {"replanned": each["name"] in run.planned} for each in cues.describe(scene)]
    frames = [frame for each in tasks for frame in each["frames"] or ()] or [scene.frame_start]
    warnings = [
        f'"{each["name"]}": {text}' for each in tasks if each["replanned"] for text in each["warnings"]
    ]
    warnings += ["The goal is true already, so no task was written."] * (not draft.uids)
    return ShotResult(
        tasks=tuple(tasks),
        frames=(min(frames), max(frames)),
        warnings=tuple(dict.fromkeys([*run.notes, *warnings])),
        seconds=time.perf_counter() - began,
    )


def _read_goal(goal: Any, grammar: Grammar) -> list[Fact]:
    try:
        facts = grammar.read(goal)
    except InputError as error:
        raise InputError(f"The goal: {error}") from None
    if not facts:
        raise InputError(f"The goal is empty. Say how things are to end, as in {EXAMPLE}.")

    def meant(name: str) -> str:
        """A character's skin stands for the character."""
        armature = armature_of(bpy.context.scene.objects.get(name)) if name.isprintable() else None
        return armature.name if armature else name

    return [each._replace(subject=meant(each.subject), other=meant(each.other)) for each in facts]


class _Run:
    def __init__(
        self, reader: "Reader", goal: list[Fact], actions: Sequence[Action], draft: Draft, responsive: bool
    ) -> None:
        self._reader, self._goal, self._actions = reader, goal, actions
        self._draft, self._responsive = draft, responsive
        self.notes, self.planned = list[str](), set[str]()

    def pursue(self, seed: int, written: list[stored.Written]) -> Steps[None]:
        """The last of what is `written` is this goal's, and gets its tasks."""
        from .performing import Performer
        from .reading import last_frame

        inferred = list[Fact]()
        yield from self._settle()
        for _ in range(_ROUNDS):
            domain = yield from self._reader.look(last_frame(bpy.context.scene), self._domain)
            performer = Performer(self._reader, domain, self._draft, seed, self._responsive)
            pursuit = Pursuit(domain, performer)
            steps = [each.step for each in (yield from pursuit.run())]
            self.notes, self.planned = self.notes + pursuit.notes, self.planned | performer.planned
            written[-1].tasks |= {
                uid: performer.effects.get(uid, [])
                for uid in self._draft.uids
                if uid not in written[-1].tasks
            }
            stored.store_written(bpy.context.scene, written)
            # An action without tasks leaves nothing in the scene to tell its effects by.
            taskless = [
                each
                for each in steps
                if each.action in domain.actions and not domain.actions[each.action].tasks
            ]
            inferred += [fact for each in taskless for fact in domain.effects(each) if fact.is_own]
            if not (yield from self._unmet(inferred)):
                break
        self._draft.resume_later()
        yield from self._settle()
        if unmet := (yield from self._unmet(inferred)):
            raise PlanningError(
                f"The tasks could be planned, but in the end it is not so that {unmet[0]}. "
                "Make more room, or state that as a goal of its own.",
                "verify",
            )

    def _settle(self) -> Steps[None]:
        if lists.entries(bpy.context.scene):
            result = yield from directing.plan(self._responsive)
            self.planned |= {each["name"] for each in result.tasks if each["replanned"]}
            self.notes += result.warnings

    def _domain(self, reading: "Reading") -> Domain:
        situation, layout = reading.situation(), reading.layout
        check_goal(self._goal, situation)
        domain = Domain(situation, self._goal, self._actions)
        for fact in (each for each in self._goal if each.other in (OUTSIDE, INSIDE) and each.is_so):
            # Where a wall could be walked round, it is still the door that leads out.
            if (door := layout.exit(fact.other)[0]) not in situation.passages:
                step = Step("go", fact.subject, ("in", fact.other))
                domain.lessons.needs.append((step, Fact("open", door)))
        return domain

    def _unmet(self, inferred: list[Fact]) -> Steps[list[Fact]]:
        from .reading import last_frame

        frame = last_frame(bpy.context.scene, self._draft.uids or None)
        names = {name for each in self._goal for name in each.names}
        facts = yield from self._reader.look(frame, lambda reading: reading.facts(names))
        return [each for each in self._goal if (each.plain in facts) != each.is_so and each not in inferred]
