"""Search for the steps that make a goal true.

It goes forwards through states, but tries only the steps that are found by going backwards from the goal
(McDermott's regression graphs). So objects that have no bearing on the goal are never looked at.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ...errors import PlanningError
from ...progress import Progress, Steps
from .domain import Domain, Needs, Step
from .facts import FREE, Fact
from .situation import State

BUDGET, _POLISH = 60_000, 1500  # steps that are looked at: in all, and for a cheaper plan than the first
_GREED = 3.0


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
            # Hands mostly come free on the way, and counting that would make each pick look like a setback.
            return frozenset[Step]().union(*(self.plans[each][1] for each in facts if each.relation != FREE))
        return None


def find_plan(domain: Domain) -> Steps[list[Move]]:
    """The same Domain gives the same plan.

    Raises:
        PlanningError: There is none, or none within the budget. Its stage is "goal".
    """
    order, spent, budget = count(), 0, BUDGET
    queue: list[tuple[float, int, float, State, tuple[Move, ...], _Outlook | None]] = []
    queue.append((0.0, next(order), 0.0, domain.start, (), None))
    seen, nearest = dict[object, float](), list(domain.goal)
    best, least = None, math.inf
    while queue and spent < budget:
        hoped, _, cost, state, moves, outlook = heapq.heappop(queue)
        if outlook is None:
            state = domain.after(*moves[-1], state) if moves else state
            # Until there is a plan, no state is worth a second look.
            if cost >= min(least, seen.get(state.key, math.inf)) or (best is None and state.key in seen):
                continue
            seen[state.key] = cost
            yield Progress("Choosing actions", spent / budget)
            outlook = _Outlook(domain, state, domain.goal)
            spent, nearest = spent + outlook.size, min(nearest, outlook.unmet, key=len)
        if not outlook.unmet and cost < least:
            best, least, budget = list(moves), cost, min(budget, spent + _POLISH)
        if (steps := outlook.steps_for(outlook.unmet)) is None and not moves:
            raise _hopeless(domain, outlook)
        if steps is None or cost + (left := sum(map(domain.effort, steps))) >= least:
            continue
        # A state is judged only when its turn comes, and may then have to wait longer.
        if (rank := round(cost + _GREED * left, 6)) > hoped and moves:
            heapq.heappush(queue, (rank, next(order), cost, state, moves, outlook))
            continue
        # What another character could do just as well is no worse for not being among the steps.
        deeds = {(each.action, each.args): domain.effort(each) for each in sorted(steps)}
        is_all_walking = all(each.action == "go" for each in steps)
        for move in outlook.moves:
            step, total = move.step, round(cost + domain.cost(move.step, state), 6)
            # A walk to where one is to end would be undone by whatever else is left to do.
            is_early = step.action == "go" and not is_all_walking and domain.effects(step)[0] in domain.goal
            gain = 0.0 if is_early else deeds.get((step.action, step.args), 0.0)
            entry = total, state, (*moves, move), None
            heapq.heappush(queue, (round(total + _GREED * (left - gain), 6), next(order), *entry))
    if best is not None:
        return _without_detours(domain, best)
    why = (
        "No order of actions was found within the search's limit" if queue else "There is no order of actions"
    )
    raise PlanningError(
        f"{why} that ends with all of the goal true. At best, it stays false that {nearest[0]}. "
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
    for action in domain.actions.values():
        if any((each.relation, each.is_so) == (fact.relation, fact.is_so) for each in action.effects):
            needs = "".join(f", such that {each}" for each in action.preconditions[:1])
            return f'But the action "{action.name}" has no objects for its parameters{needs}. Check those.'
    return "No action has that effect. Declare one that has, or change the scene."
