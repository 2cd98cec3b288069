"""Build limbs from joints that the user has named, in place of those that were found."""

import numpy as np

from ..errors import InputError
from ..geometry.rotations import norm
from .limb_search import Limb, Outline, Pair
from .vocabulary import SIDES


def corrected_pair(
    outline: Outline, found: tuple[Limb, Limb] | None, kinds: tuple[str, ...], roles: dict[str, int]
) -> Pair:
    """Return a left and a right limb. `found` fills in the roles that are not named.

    Raises:
        InputError: A role is missing, or the named joints do not form limbs.
    """
    skeleton, triples = outline.skeleton, []
    for side, limb in zip(SIDES, found or (None, None), strict=True):
        names = [f"{side}_{kind}" for kind in kinds]
        fallbacks = (limb.upper, limb.lower, limb.end) if limb else (-1, -1, -1)
        triple = [roles.get(name, joint) for name, joint in zip(names, fallbacks, strict=True)]
        if -1 in triple:
            raise InputError(
                f"its {names[triple.index(-1)]} was not found. Choose it in the Character panel."
            )
        for index in (0, 1):
            above, below = triple[index : index + 2]
            if above not in skeleton.lineage(below)[: None if index else -1]:
                raise InputError(
                    f'its {names[index + 1]} "{skeleton.names[below]}" does not hang on its {names[index]} '
                    f'"{skeleton.names[above]}". Correct them in the Character panel.'
                )
        triples.append(triple)
    lines = [skeleton.lineage(triple[0]) for triple in triples]
    shared = sum(joint in lines[1] for joint in lines[0])
    if not shared or shared == min(map(len, lines)):
        raise InputError(
            f"its left and right {kinds[0]} do not branch from one bone. Correct them in the Character panel."
        )

    limbs = []
    for (upper, lower, end), line in zip(triples, lines, strict=True):
        tip = outline.tips[outline.chain(end)[-1]]
        joint = skeleton.positions[end] if end != lower else 0.3 * skeleton.positions[lower] + 0.7 * tip
        first, second = norm(np.diff([skeleton.positions[upper], skeleton.positions[lower], joint], axis=0))
        if not min(first, second):
            raise InputError(
                f'"{skeleton.names[lower]}" lies on a neighbouring joint, so it cannot bend a limb.'
            )
        limbs.append(
            Limb(tuple(line[shared:-1]), upper, lower, end, joint, tip, (float(first), float(second)))
        )
    return Pair(0.0, lines[0][shared - 1], (limbs[0], limbs[1]))
