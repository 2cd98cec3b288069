"""Choose sub-goals along the coarse planner's way, and look up the legs to them."""

import numpy as np

from ..arrays import Floats
from ..compiled import kernel
from .lookup import DEEPEST, Tree, look_up
from .records import Records, Setting

NEAREST = 1.8  # that a sub-goal may be, for the standard figure
KEPT = 0.6  # the share of a leg that is taken before looking again
ANY, ONWARD = 0.0, -1.0  # in place of a sub-goal: the best; and the best, for leg after leg
# Of the tree's reach, at which sub-goals follow the goal itself.
_SHARES = np.array([0.0, 1.0, 0.7, 0.45, 0.25])
_STOPPING = 1.5  # what is left of the reach for coming to stand
_GOOD = 0.4  # the regret below which no nearer sub-goal is tried
_SHORT_SIGHT = 0.3  # the regret for each nearer sub-goal, whose troubles may be yet to come


@kernel
def find_leg(
    setting: Setting, tree: Tree, way: Floats, steps: Records, sub_goal: float, tolerance: float
) -> tuple[int, float, float, int]:
    """Write a leg as `look_up` does. With ONWARD, legs before it are settled for as long as that gets on.

    Returns the number of settled moves; and the leg's regret, its sub-goal and its number of moves.
    """
    size, settled = setting.trip[0].size, 0
    nearest, stopping = NEAREST * size, _STOPPING * size
    while True:
        at = steps[settled]
        reach, left = size * tree.roots[at.gait].reach, way[len(way) - 1, 2] - way[at.place, 2]
        least, chosen, count, written = tolerance, 0.0, 0, True
        handicap, before = 0.0, np.inf
        # The last round writes the best leg again, if later ones have spoilt it.
        for level in range(len(_SHARES) + 1):
            bound = least - handicap
            if level == len(_SHARES):
                metres, bound, wanted = chosen, least + 1e-6, count > 0 and not written
            elif level == 0:
                metres = sub_goal if sub_goal > 0 else np.inf
                wanted = sub_goal > 0 or left < max(reach - stopping, nearest + stopping)
            else:
                metres = min(max(_SHARES[level] * reach, nearest), left - stopping)
                wanted = nearest <= metres < before and (bound >= _GOOD or not count)
            if not wanted:
                continue
            regret, moves = look_up(setting, tree, way, steps[settled:], metres, bound)
            written = moves > 0
            if written and level < len(_SHARES):
                least, chosen, count = regret + handicap, metres, moves
            if level > 0:
                handicap, before = handicap + _SHORT_SIGHT, metres
            elif written or sub_goal > 0:
                break
        kept = settled + max(int(KEPT * count + 0.5), 1)
        goes_on = sub_goal == ONWARD and count > 0 and chosen < np.inf and kept + DEEPEST < len(steps)
        if not goes_on or steps[kept].place <= at.place:
            return settled, least, chosen, count
        settled = kept
