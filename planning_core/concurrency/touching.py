"""A Reach on top of a Clip, to a target that may move."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats, Ints
from ..body.anatomy import LEFT, RIGHT
from ..body.arm import has_posed_fingers
from ..body.whole_body import WholeBody
from ..errors import PlanningError
from ..fields import Target
from ..geometry.rigid import all_placed, placed, rigid, shifted
from ..geometry.rotations import basis, from_vectors, norm, to_vectors
from ..geometry.sampling import spread_out
from ..geometry.stage import Track
from ..motion.motion import Phase
from ..progress import Progress, Steps
from ..reaching.aims import Aim, aims_for
from ..reaching.task import Reach
from ..retouching.clip import Clip
from .gesture import Gesture, Meeting, Performer
from .postures import Reacher
from .setting import Setting, never_in_reach, varied

_MATCHED, _APPROACH = 0.06, 0.14  # seconds for which the palm keeps up, and in which it comes onto a surface
_LEAD, _NEAR = 0.04, 0.5  # an adult's metres
_SIDES: dict[str, list[tuple[int, ...]]] = {
    "left": [(LEFT,)],
    "right": [(RIGHT,)],
    "both": [(LEFT, RIGHT)],
    "auto": [(RIGHT,), (LEFT,)],
}
_ROLLS, _PLACES, _ATTEMPTS = 8, 8, 6


def plan_touch(
    setting: Setting, task: Reach, rng: np.random.Generator, returns: bool
) -> Steps[tuple[Gesture, list[Phase], tuple[int, ...]]]:
    """Return the gesture, its phases in rows, and the sides that reach. Unless it `returns` it stays out."""
    clip = setting.clip
    sides = _SIDES[task.hand]
    reachers = {side: Reacher(clip, side) for each in sides for side in each}
    rows = setting.moments(task.arrival, _MATCHED + _APPROACH, task.hold + _MATCHED + _APPROACH)
    choices, costs, features = [], [], []
    for rank, some in enumerate(sides):
        yield Progress("Choosing the moment", 0.25)
        points = nearest_points(setting, task.target, rows, reachers[some[0]].shoulders[rows])
        moments, waits = setting.chances(reachers[some[0]], rows, points)
        if len(moments):
            options = [
                _Options(setting, task, reachers[aim.side], aim, moments)
                for aim in _aims(setting, task, some, int(moments[0]), rng)
            ]
            ranks = np.stack(
                [
                    np.argsort(each.costs, axis=1)[:, : min(len(each.hands) for each in options)]
                    for each in options
                ],
                -1,
            )
            for index, moment in enumerate(moments.tolist()):
                for chosen in ranks[index, :4]:
                    choices.append((moment, list(zip(options, chosen.tolist(), strict=True))))
                    costs.append(
                        waits[index]
                        + 0.15 * rank
                        + sum(each.costs[index, own] for each, own in choices[-1][1])
                    )
                    features.append(
                        [3.0 * moment / clip.hertz, 2.0 * rank, *0.4 * options[0].hands[chosen[0], :3, 0]]
                    )
    failure = never_in_reach(f"The target {task.target.name}", list(reachers.values()), rows, points)
    for attempt, index in enumerate(varied(np.array(costs), np.array(features), _ATTEMPTS)):
        moment, chosen = choices[index]
        meetings = [each.meeting(moment, own, returns) for each, own in chosen]
        progress = Progress("Finding a path", 0.3 + 0.1 * attempt)
        performer = Performer(clip, setting.stage, meetings, rng, progress, setting.earliest)
        try:
            gesture = yield from performer.perform(
                partial(_opened, clip, task, [each.aim for each, _ in chosen])
            )
        except PlanningError as error:
            failure = failure if attempt else error
            continue
        released = moment + (clip.rows(task.hold) if task.hold else 0)
        phases = [Phase("reach", gesture.first, moment), Phase("hold", moment, released)]
        phases.append(Phase("return" if returns else "follow through", released, gesture.last))
        return (
            gesture,
            [each for each in phases if each.last > each.first],
            tuple(each.aim.side for each, _ in chosen),
        )
    if failure.stage != "target":
        failure.args = (f"No reach to {task.target.name} was found. {failure} Make room, or slow it down.",)
    raise failure


def nearest_points(setting: Setting, target: Target, rows: Ints, viewers: Floats) -> Floats:
    """Return where a target is in some rows. Of a mesh, that is a point near each of (N, 3) viewers."""
    points, moves = target.position[None], setting.moves(setting.track_of(target), rows)
    if target.obstacle and len(rows):
        shapes = (*setting.stage.world.obstacles, *setting.stage.obstacles_at(0.0))
        triangles = np.concatenate(
            [points[None, [0] * 3], *(each.triangles for each in shapes if each.name == target.obstacle)]
        )
        triangles = triangles[len(triangles) > 1 :: len(triangles) // 2000 + 1]
        shares = np.random.default_rng(0).dirichlet(np.ones(3), 2000 // len(triangles) + 1)
        points = (shares @ triangles).reshape(-1, 3)
        points = points[spread_out(points, 150)]
    places = all_placed(moves, points)
    return places[np.arange(len(rows)), norm(places - viewers[:, None]).argmin(1)]


def frozen(setting: Setting, target: Target, row: int) -> Target:
    """Return a target as it is in a row."""
    move = setting.moves(setting.track_of(target), row)
    turned = None if target.rotation is None else move[:3, :3] @ target.rotation
    return replace(target, position=placed(move, target.position), rotation=turned)


def _aims(
    setting: Setting, task: Reach, sides: tuple[int, ...], row: int, rng: np.random.Generator
) -> list[Aim]:
    clip, shoulder = (
        setting.clip,
        setting.clip.poses.positions[row, setting.clip.body.anatomy.arms[sides[0]].upper],
    )
    world = setting.stage.around(row / clip.hertz, shoulder, 3 * _NEAR * clip.body.scale)
    target, left = (
        frozen(setting, task.target, row),
        task.left_target and frozen(setting, task.left_target, row),
    )
    if target.obstacle not in {each.name for each in world.obstacles}:
        target = replace(target, obstacle=None)
    return aims_for(
        WholeBody(clip.body, world, clip.poses[row]),
        replace(task, target=target, left_target=left),
        sides,
        rng,
    )


class _Options:
    """K placements of one hand on its aim, as they are at the first of M moments.

    Attributes:
        costs: (M, K)
    """

    def __init__(self, setting: Setting, task: Reach, reacher: Reacher, aim: Aim, moments: Ints) -> None:
        self._setting, self._task, self._reacher, self.aim, self._since = (
            setting,
            task,
            reacher,
            aim,
            int(moments[0]),
        )
        own = (
            task.left_target if aim.side == LEFT and task.hand == "both" and task.left_target else task.target
        )
        self._track: Track | None = setting.track_of(own)
        places = np.arange(len(aim.positions))[:: len(aim.positions) // _PLACES + 1]
        self._oriented = (
            aim.frame is not None or bool(aim.standoff) or (task.hand == "both" and aim.normals is not None)
        )
        turns = np.broadcast_to(np.eye(3) if aim.frame is None else aim.frame, (len(places), 3, 3))
        if aim.frame is None and self._oriented and aim.normals is not None:
            places, angles = (
                np.repeat(places, _ROLLS),
                np.tile(np.arange(_ROLLS) * 2 * np.pi / _ROLLS, len(places)),
            )
            normals = aim.normals[places]
            turns = (
                from_vectors(angles[:, None] * normals)
                @ basis(normals, np.array([0.3, 0.5, 0.8]))[..., [2, 0, 1]]
            )
        self.hands, self.costs = rigid(turns, aim.positions[places]), aim.costs[places]
        for offset in self._span()[[0, -1]]:
            rows = np.minimum(moments + offset, len(setting.clip) - 1)
            hands = setting.moves(self._track, rows, self._since)[:, None] @ self.hands
            costs = reacher.solve(np.repeat(rows, len(places)), hands.reshape(-1, 4, 4), self._oriented)[1]
            self.costs = self.costs + 0.5 * costs.reshape(len(moments), -1)

    def _span(self) -> Ints:
        """Return the rows of a meeting, counted from its moment."""
        clip = self._setting.clip
        lead = clip.rows(_APPROACH if self.aim.standoff else _MATCHED) + clip.rate * bool(self.aim.standoff)
        return np.arange(-lead, lead + 1 + (clip.rows(self._task.hold) if self._task.hold else 0))

    def meeting(self, moment: int, option: int, returns: bool) -> Meeting:
        clip, span = self._setting.clip, self._span()
        hands = self._setting.moves(self._track, moment + span, self._since) @ self.hands[option]
        if self.aim.standoff:  # it comes onto the surface, and off it, along its normal
            lead = -span[0]
            off = np.maximum(np.maximum(-span, span - span[-1] + lead) - clip.rate / 2, 0) / lead
            hands = shifted(hands, -_LEAD * clip.body.scale * off[:, None] ** 2 * hands[:, :3, 1])
        sight = placed(
            self._setting.moves(self._track, np.arange(len(clip)), self._since), self.hands[option, :3, 3]
        )
        return Meeting(
            self._reacher,
            moment + span,
            moment,
            hands,
            "all" if self.aim.frame is not None else "facing" if self._oriented else "place",
            sight if self._task.look else None,
            self._reacher.limb.original if returns else None,
        )


def _opened(clip: Clip, task: Reach, aims: list[Aim], shares: dict[int, Floats]) -> Clip:
    """Let the fingers relax as the hand sets out, or lie flat if it is to press on something."""
    turns, local = {}, to_vectors(clip.poses.local_rotations(clip.body.skeleton))
    for aim in aims:
        hand, share = clip.body.hands[aim.side], shares[aim.side][:, None]
        if task.relax and not has_posed_fingers(clip.body, clip.poses[int(share.argmax())], aim.side):
            flatness = 1.0 if aim.standoff else 0.4
            for joint, relaxed in hand.relaxed.items():
                wanted = relaxed + flatness * (hand.flat[joint] - relaxed)
                turns[joint] = from_vectors(local[:, joint] + share * (wanted - local[:, joint]))
    return clip.with_turns(turns, np.max(list(shares.values()), axis=0) > 0)
