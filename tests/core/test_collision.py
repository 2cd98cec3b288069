import fcl
import numba
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.collision import (
    CLEAR,
    RADIUS,
    UNBALANCED,
    check_pack,
    check_path,
    check_states,
)
from motionwright.planning_core.body.linkage import forward_kinematics
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.simd import WIDTH, as_packs
from support.figures import board, room, shelf

THIN = {
    "board": board("Board", (0, -0.6, 1.1), (0.5, 0, 0), (0, 0.25, 0)),
    "wire": Obstacle("Wire", np.array([[(-2, -0.35, 1.0), (2, -0.35, 1.0), (2, -0.35, 1.0001)]])),
}


def fcl_mesh(world):
    corners = np.concatenate([each.triangles for each in world.obstacles]).reshape(-1, 3)
    model = fcl.BVHModel()
    model.beginModel(len(corners), len(corners) // 3)
    model.addSubModel(corners, np.arange(len(corners)).reshape(-1, 3))
    model.endModel()
    return fcl.CollisionObject(model)


def fcl_capsule(start, end, radius):
    span = end - start + 1e-12
    turn = Rotation.align_vectors(span, [0, 0, 1])[0].as_matrix()
    shape = fcl.Capsule(radius, np.linalg.norm(span))
    return fcl.CollisionObject(shape, fcl.Transform(turn, 0.5 * (start + end)))


def fcl_hits(space, mesh, q, growth):
    """Return the verdicts that FCL would allow, with all capsules grown a little."""
    collider = space.collider
    frames = forward_kinematics(collider.linkage, q, collider.capsule_links)
    local, radii = collider.capsules[:, :6].reshape(-1, 2, 3), collider.capsules[:, RADIUS]
    ends = np.einsum("cij,cej->cei", frames.rotations, local) + frames.positions[:, None]
    shapes = [fcl_capsule(*ends[index], radius + growth) for index, radius in enumerate(radii)]
    touching = [(shape, mesh) for shape in shapes] + [(shapes[a], shapes[b]) for a, b in collider.pairs]
    return {index for index, pair in enumerate(touching) if fcl.collide(*pair)}


def postures(whole, rng, count):
    limits = whole.space.limits
    qs = whole.start + rng.uniform(0, 1, (count, 1)) * (
        rng.uniform(limits.low, limits.high, (count, co.COUNT)) - whole.start
    )
    return whole.balanced(limits.clip(qs), whole.stance.centre)


def test_state_verdicts_agree_with_fcl(chain, rng):
    soup = rng.uniform((-1, -1, 0.4), 1, (60, 1, 3)) + rng.normal(0, 0.08, (60, 3, 3))
    space = chain(World([Obstacle("Soup", soup)]), 0.05)
    qs, mesh = rng.uniform(-2.4, 2.4, (250, 6)), fcl_mesh(space.world)
    verdicts = check_states(space.collider, space.world.tree, qs)
    for q, verdict in zip(qs, verdicts, strict=True):
        if verdict == CLEAR:
            assert not fcl_hits(space, mesh, q, -1e-4)
        else:
            assert verdict in fcl_hits(space, mesh, q, 1e-4)
    assert np.histogram(verdicts, [CLEAR, 0, 6, 9])[0].min() >= 5  # clear, world and self all occurred


@numba.njit(_nrt=False)
def pack_verdict(collider, tree, columns, suspect):
    return check_pack(collider, tree, as_packs(columns), suspect, False)


def test_a_pack_of_states_is_judged_as_they_are_one_by_one(rig, chain, rng):
    whole = WholeBody(rig.body, room(shelf()), rig.pose())
    near = whole.start + 0.4 * (postures(whole, rng, 1200) - whole.start)
    wide = rng.uniform(-1, 1, (1200, 6)) * (7, 2, 2, 7, 2, 1) * (rng.random((1200, 6)) < 0.8)  # and no turn
    for space, qs in ((whole.space, near), (chain(World([THIN["wire"], shelf()])), wide)):
        collider, tree, seen = space.collider, space.world.tree, set()
        for pack in qs.reshape(-1, WIDTH, qs.shape[1]):
            alone = set(check_states(collider, tree, pack)) - {CLEAR}
            verdict = pack_verdict(collider, tree, pack.T.copy(), rng.integers(len(collider.capsules)))
            assert (verdict == CLEAR) == (not alone)
            seen.add(verdict)
        assert CLEAR in seen
        assert len(seen) > 3


def test_whole_body_verdicts_on_the_world_agree_with_fcl(rig, rng):
    whole = WholeBody(rig.body, room(shelf()), rig.pose())
    space, qs = whole.space, postures(whole, rng, 30)
    mesh, radii = fcl_mesh(space.world), space.collider.capsules[:, RADIUS]
    verdicts = check_states(space.collider, space.world.tree, qs)
    hits = (verdicts >= 0) & (verdicts < len(radii))
    for ends, hit in zip(rig.body.capsule_ends(whole.poses(qs)), hits, strict=True):
        assert hit == any(fcl.collide(fcl_capsule(*ends[c], radii[c]), mesh) for c in np.flatnonzero(radii))
    assert 3 < hits.sum() < 27


def judge_edges(space, qs, dense):
    """Return (edges, 2): whether each edge between valid neighbours is proved clear, and looks clear."""
    qs = qs[space.valid(qs)]
    edges = [qs[index : index + 2] for index in range(len(qs) - 1)]
    return np.array([(space.passable(edge), dense.clear(space, edge)) for edge in edges]).T


@pytest.mark.parametrize("radius", [0.002, 0.03])
@pytest.mark.parametrize("kind", THIN)
def test_a_chain_never_tunnels(chain, rng, dense, kind, radius):
    world = World([Obstacle(kind, THIN[kind].triangles - (0, 0, 0.6))])
    proved, clear = judge_edges(chain(world, radius), rng.uniform(-2.4, 2.4, (400, 6)), dense)
    assert not (proved & ~clear).any()
    assert (~clear).sum() > 20
    assert proved.sum() > 0.85 * clear.sum()


@pytest.mark.parametrize("kind", THIN)
def test_the_whole_body_never_tunnels(rig, rng, dense, kind):
    whole = WholeBody(rig.body, room(THIN[kind]), rig.pose())
    proved, clear = judge_edges(whole.space, postures(whole, rng, 300), dense)
    assert not (proved & ~clear).any()
    assert (~clear).sum() > 10
    assert proved.sum() > 0.85 * clear.sum() > 10


def test_a_blocked_path_says_where_it_is_blocked(chain):
    space = chain(World([board("Board", (0, 0.9, 0.2), (0, 0.3, 0), (0, 0, 0.3))]), 0.001)
    path = np.zeros((4, 6))
    path[:, 0], path[:, 1] = np.pi / 2 * np.array([-0.5, 0, 0.5, 1.5]), np.pi / 2
    verdict, place = check_path(space.collider, space.world.tree, path)
    assert 0 <= verdict < 6
    assert place == pytest.approx(2.5, abs=0.01)


def test_leaning_beyond_the_feet_is_unbalanced(whole):
    q = whole.start.copy()
    q[co.SHIFT[0]] = -0.3
    assert check_states(whole.space.collider, whole.space.world.tree, q[None])[0] == UNBALANCED
