"""Put a plan to the motion planners step by step, and find another way where one fails."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

from ...errors import InputError, MotionwrightError, PlanningError
from ...progress import Progress, Steps, relayed
from .domain import Domain, Needs, Step
from .facts import ASIDE, FREE, PLACING, Fact
from .search import Move, find_plan
from .situation import Situation, located

MOST_FAILURES, _MOST_SUSPECTS = 16, 3
_VARIANTS = {"go": 3, "place": 3}  # all others have two
_FINAL = ("weight", "start", "locked", "room")  # stages at which another seed or spot changes nothing


class Attempt(NamedTuple):
    step: Step
    needs: Needs
    variant: int = 0  # each has another seed, and another spot if it has any
    swaps_hands: bool = False  # a pick that is done with the other hand than before


class Performer(Protocol):
    """The motion planners. They keep the attempts that succeed, one after another."""

    def perform(self, attempt: Attempt) -> Steps[None]:
        """Raises a MotionwrightError, and changes nothing, if it cannot be done."""

    def retreat(self, count: int) -> None:
        """Keep only so many attempts."""

    def suspects(self, step: Step, error: MotionwrightError) -> list[Fact]:
        """Return facts that might let a step succeed which has just failed, the likeliest first."""


def check_goal(goal: Sequence[Fact], situation: Situation) -> None:
    """Raises InputError if a goal makes no sense, whatever is done."""
    role = situation.role
    for fact in goal:
        relation, subject, other, _ = fact
        if fact.is_own:
            continue
        if subject == other:
            problem = "it names one object twice"
        elif relation in ("open", "closed", "locked") and role(subject) != "fixture":
            problem = (
                f'"{subject}" is not known to be a door or a drawer. Set it in the Doors and Drawers panel'
            )
        elif relation == "holds" and role(subject) != "character":
            problem = f'"{subject}" is no character. Say that "{other}" is in it, or on it'
        elif relation == "holds" and role(other) in ("character", "place", "fixture"):
            problem = f'"{other}" is nothing that can be picked up. Name a loose mesh'
        elif relation in ("on", "in") and role(other) == "character":
            problem = f'"{other}" is a character. Say that it holds "{subject}", or use "at"'
        elif relation in PLACING and role(subject) == "place":
            problem = f'"{subject}" has no faces that are rendered. Name a mesh or a character'
        else:
            continue
        raise InputError(f"The goal says that {fact}, but {problem}.")
    for first, second in combinations(goal, 2):
        relations, are_so = {first.relation, second.relation}, first.is_so and second.is_so
        is_alike = are_so and first.subject == second.subject and relations == {"open", "closed"}
        is_twice = are_so and located(first) == located(second) != "" and "in" not in relations
        is_twice &= "at" not in relations or "holds" in relations
        is_loop = are_so and relations <= {"on", "in"} and first.names == second.names[::-1]
        is_given = {first, second} <= situation.facts
        if first == second.opposite or is_alike or ((is_twice or is_loop) and not is_given):
            raise InputError(f"It cannot be true both that {first} and that {second}. Drop one of them.")
    for name, count in Counter(
        each.subject for each in goal if each.relation == "holds" and each.is_so
    ).items():
        if count > 2:
            raise InputError(f'The goal has "{name}" hold {count} things in two hands. Drop one of them.')


class Pursuit:
    """Attributes:
    notes: What was tried and given up, in sentences.
    """

    def __init__(self, domain: Domain, performer: Performer) -> None:
        self._domain, self._performer, self._lessons = domain, performer, domain.lessons
        self.notes, self._done = list[str](), list[Attempt]()
        self._variants, self._swapped = Counter[Step](), set[Step]()
        self._suspected: dict[Step, list[Fact]] = {}
        # What has failed is not planned again, if a way is given up and an earlier one comes back.
        self._failures: dict[tuple[Attempt, ...], tuple[MotionwrightError, list[Fact]]] = {}

    def run(self) -> Steps[list[Attempt]]:
        """Return the attempts that the Performer has kept.

        Raises:
            PlanningError: No way was found. Its stage and blocker are those of the first failure.
            InputError: All that was tried was refused as bad input.
        """
        while True:
            plan = [
                Attempt(step, needs, self._variants[step], step in self._swapped)
                for step, needs in (yield from self._plan())
            ]
            if (failed := (yield from self._try(plan))) is None:
                return plan
            if len(self._failures) >= MOST_FAILURES:
                raise self._defeat(f"The goal was given up after {MOST_FAILURES} failed attempts.")
            self._learn(failed, *self._failures[failed])

    def _plan(self) -> Steps[list[Move]]:
        while True:
            try:
                return (yield from find_plan(self._domain))
            except PlanningError as error:
                if self._lessons.needs:  # it was only a guess
                    self.notes.append(f"Gave up seeing to it that {self._lessons.needs.pop()[1]}.")
                elif self._failures:
                    raise self._defeat(str(error)) from None
                elif self._domain.situation.passages and self._lessons.minds_doors:
                    return (yield from self._despite_doors(error))
                else:
                    raise

    def _despite_doors(self, error: PlanningError) -> Steps[list[Move]]:
        """The floor plan knows no ladders and no windows, so the planners have the last word, once."""
        self._lessons.minds_doors = False
        try:
            moves = yield from find_plan(self._domain)
        except PlanningError:
            raise error from None
        if (yield from self._try([Attempt(*each) for each in moves])):
            raise error
        return moves

    def _try(self, plan: list[Attempt]) -> Steps[tuple[Attempt, ...] | None]:
        """Return the attempts up to one that fails, if one does."""
        for row, attempt in enumerate(plan):
            if (tried := tuple(plan[: row + 1])) in self._failures:
                return tried
            if self._done[row : row + 1] == [attempt]:
                continue
            self._retreat(row)

            def within(progress: Progress, row: int = row) -> Progress:
                return Progress(progress.stage, (row + 0.5) / len(plan))

            try:
                yield from relayed(self._performer.perform(attempt), within)
            except MotionwrightError as error:
                self._failures[tried] = error, self._performer.suspects(attempt.step, error)
                return tried
            self._done.append(attempt)
        self._retreat(len(plan))
        return None

    def _retreat(self, count: int) -> None:
        if count < len(self._done):
            del self._done[count:]
            self._performer.retreat(count)

    def _learn(self, tried: tuple[Attempt, ...], error: MotionwrightError, suspects: list[Fact]) -> None:
        """Clear away what may be in the way; else vary the step, and then the grip; else do without it."""
        step, stage = tried[-1].step, getattr(error, "stage", "start")
        trouble = f'"{step.who}" could not {self._domain.describe(step)}'
        known = self._suspected.setdefault(step, [])
        settled = {
            each.subject for each in (*known, *tried[-1].needs) if each.relation in (ASIDE, "open", "closed")
        }
        suspects = [each for each in suspects if each not in known and each.subject not in settled]
        held = [each.other for each in tried[-1].needs if each.relation == "holds" and each.is_so]
        picks = [each.step for each in tried[:-1] if each.step.action == "pick" and each.step.args[0] in held]
        if suspects and len(known) < _MOST_SUSPECTS:
            known.append(fact := suspects[0])
            # What blocks a hand blocks anybody's, but a way depends on where one starts.
            is_personal = stage == "route" or fact.relation == FREE
            self._lessons.needs.append((step if is_personal else step._replace(who=""), fact))
            self._variants[step] = 0
            blocks = f'"{fact.subject}" seemed to be in the way, so it was tried again with that moved'
            remedy = blocks if fact.relation == ASIDE else f"It was tried again once {fact}"
        elif stage not in _FINAL and self._variants[step] + 1 < _VARIANTS.get(step.action, 2):
            self._variants[step] += 1
            remedy = f"It was tried again with another {'spot' if step.action in _VARIANTS else 'seed'}"
        elif stage in ("grasp", "regrasp", "verify") and picks and picks[-1] not in self._swapped:
            self._swapped.add(picks[-1])
            remedy = "It was tried again with the other hand"
        else:
            self._lessons.bans[step], remedy = f"{trouble}: {error}", "That was given up"
        self.notes.append(f"{trouble}: {_cause(error)} {remedy}.")

    def _defeat(self, message: str) -> MotionwrightError:
        failures, bans = list(self._failures.values()), self._lessons.bans.values()
        if str(failures[0][0]) not in message:
            message += f" At first: {failures[0][0]}"
        others = [_cause(each) for each in bans if each not in message]
        message += "".join(f" Also, {each}" for each in others[:3])
        for error, suspects in failures:
            if isinstance(error, PlanningError):
                likeliest = [each.subject for each in suspects if each.relation != FREE]
                blocker = likeliest[0] if likeliest else error.blocker
                return PlanningError(message, error.stage, blocker, error.point, error.closest)
        return InputError(message)


def _cause(error: object) -> str:
    """Return an error's first sentence, since its remedy is no longer the user's to apply."""
    return str(error).partition(". ")[0].rstrip(".") + "."
