"""Search for the steps that make a goal true.

It goes forwards through states, but tries only the steps that are found by going backwards from the goal
(McDermott's regression graphs). So objects that have no bearing on the goal are never looked at.
"""

import heapq
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ...errors import PlanningError
from ...progress import Progress, Steps
from .domain import Domain, Needs, Step
from .facts import Fact
from .situation import State

BUDGET = 60_000  # of steps that are looked at
_GREED = 2.0


class Move(NamedTuple):
    step: Step
    needs: Needs  # the preconditions by which it is done


class _Outlook:
    """All that would lead from a state to the goal, if no step undid what another needs.

    Attributes:
        plans: For each false fact that can be made true, the cheapest steps for that, with their cost.
        moves: Those that can be made at once.
    """

    def __init__(self, domain: Domain, state: State, goal: Sequence[Fact]) -> None:
        self.unmet = [each for each in goal if not state.is_true(each)]
        self.options: dict[Fact, list[tuple[Step, list[Fact]]]] = {}
        self.plans: dict[Fact, tuple[float, frozenset[Step]]] = {}
        moves, waiting, self.size = dict[Step, Move](), list(self.unmet), 1
        for fact in waiting:
            if fact in self.options:
                continue
            self.options[fact] = []
            for step in domain.achievers(fact, state):
                for needs in domain.ways(step, state):
                    waiting += (lacking := [each for each in needs if not state.is_true(each)])
                    self.options[fact].append((step, lacking))
                    self.size += 1
                    if not lacking:
                        moves.setdefault(step, Move(step, needs))
        self.moves, is_settled = list(moves.values()), False
        while not is_settled:
            is_settled = True
            for fact, options in reversed(self.options.items()):
                for step, lacking in options:
                    if (steps := self.steps_for(lacking)) is not None:
                        cost = round(sum(map(domain.effort, steps | {step})), 6)
                        if fact not in self.plans or cost < self.plans[fact][0]:
                            self.plans[fact], is_settled = (cost, steps | {step}), False

    def steps_for(self, facts: Sequence[Fact]) -> frozenset[Step] | None:
        if all(each in self.plans for each in facts):
            return frozenset[Step]().union(*(self.plans[each][1] for each in facts))
        return None


def find_plan(domain: Domain) -> Steps[list[Move]]:
    """The same Domain gives the same plan.

    Raises:
        PlanningError: There is none, or none within the budget. Its stage is "goal".
    """
    order, spent = count(), 0
    queue: list[tuple[float, int, float, State, tuple[Move, ...], _Outlook | None]] = []
    queue.append((0.0, next(order), 0.0, domain.start, (), None))
    seen, best = set[object](), list(domain.goal)
    while queue and spent < BUDGET:
        hoped, _, cost, state, moves, outlook = heapq.heappop(queue)
        if outlook is None:
            if state.key in seen:
                continue
            seen.add(state.key)
            yield Progress("Choosing actions", spent / BUDGET)
            outlook = _Outlook(domain, state, domain.goal)
            spent, best = spent + outlook.size, min(best, outlook.unmet, key=len)
        if not outlook.unmet:
            return _without_detours(domain, list(moves))
        if (steps := outlook.steps_for(outlook.unmet)) is None:
            if not moves:
                raise _hopeless(domain, outlook)
            continue
        left = sum(map(domain.effort, steps))
        # A state is judged only when its turn comes, and may then have to wait longer.
        if (rank := round(cost + _GREED * left, 6)) > hoped and moves:
            heapq.heappush(queue, (rank, next(order), cost, state, moves, outlook))
            continue
        for move in outlook.moves:
            total, gain = cost + domain.cost(move.step, state), domain.effort(move.step)
            # What another character could do just as well is no worse for not being among the steps.
            helps = any(each[::2] == move.step[::2] for each in steps)
            rank = round(total + _GREED * (left - gain * helps), 6)
            heapq.heappush(
                queue, (rank, next(order), total, domain.after(*move, state), (*moves, move), None)
            )
    why = (
        "No order of actions was found within the search's limit" if queue else "There is no order of actions"
    )
    raise PlanningError(
        f"{why} that ends with all of the goal true. At best, it stays false that {best[0]}. "
        "Drop a part of the goal, or state it as several goals in turn.",
        "goal",
    )


def _replayed(domain: Domain, steps: Sequence[Step]) -> list[Move] | None:
    """Return those of some steps that can be done in turn, if they reach the goal."""
    state, moves = domain.start, []
    for step in steps:
        needs = next((each for each in domain.ways(step, state) if all(map(state.is_true, each))), None)
        if needs is not None and not all(map(state.is_true, domain.effects(step))):
            moves.append(Move(step, needs))
            state = domain.after(step, needs, state)
    return moves if all(map(state.is_true, domain.goal)) else None


def _without_detours(domain: Domain, moves: list[Move]) -> list[Move]:
    """A greedy search may do something early that it then has to do again."""
    row = 0
    while row < len(moves):
        shorter = _replayed(domain, [each.step for each in (*moves[:row], *moves[row + 1 :])])
        moves, row = (moves, row + 1) if shorter is None else (shorter, row)
    return moves


def _hopeless(domain: Domain, outlook: _Outlook) -> PlanningError:
    """Follow what is lacking down to a fact that nothing makes true, or that comes round again."""
    chain = [next(each for each in outlook.unmet if each not in outlook.plans)]
    while options := outlook.options[chain[-1]]:
        stuck = [[each for each in lacking if each not in outlook.plans] for _, lacking in options]
        bans = [each for each in domain.achievers(chain[-1], domain.start) if each in domain.lessons.bans]
        if bans or stuck[0][0] in chain:
            break
        chain.append(stuck[0][0])
    last = chain[-1]
    steps = domain.achievers(last, domain.start)
    if reasons := [domain.lessons.bans[each] for each in steps if each in domain.lessons.bans]:
        ending = f"But {reasons[0]}"
    elif options:
        ending = (
            f"But that needs first that {stuck[0][0]}. Change the scene so that one of them can come first."
        )
    else:
        ending = _why_not(domain, last, bool(steps))
    needs = "".join(f", which needs that {each}" for each in chain[1:])
    blocker = next((each.subject for each in chain if each.relation in ("open", "locked")), None)
    return PlanningError(f"There is no way to make it true that {chain[0]}{needs}. {ending}", "goal", blocker)


def _why_not(domain: Domain, fact: Fact, has_steps: bool) -> str:
    if fact.relation == "locked" and has_steps:
        return f'But there is no key for "{fact.subject}". Give it one in the Doors and Drawers panel.'
    name = fact.other if fact.relation == "holds" else fact.subject
    if not fact.is_own and domain.situation.role(name) == "fixed":
        return f'But "{name}" cannot be moved: it is too large, or linked. Change the scene.'
    return "No action has that effect. Declare one that has, or change the scene."
