"""Scenery as MuJoCo sees it, judged against the World's own triangles."""

import itertools
from dataclasses import replace

import bpy
import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from motionwright.planning_core.errors import InputError
from motionwright.planning_core.geometry.scenery import Scenery
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.physics import engine, pieces
from motionwright.planning_core.physics.humanoid import build_humanoid
from motionwright.planning_core.physics.model import Link, Model, Shape
from motionwright.planning_core.physics.scenery import add_scenery
from support.data import data_path
from support.scenes import empty_file

RADIUS, STEP, SPEED = 0.012, 0.004, 6.0
UP, HALF_BOX = np.array([0, 0, 1.0]), np.array([4, 4, 2.5])


def sheet(cells, size, height=lambda x, y: 0 * x, turn=0.0):
    x, y = np.meshgrid(*[np.linspace(-size, size, cells + 1)] * 2, indexing="ij")
    points = Rotation.from_euler("z", turn).apply(np.stack([x, y, height(x, y)], -1).reshape(-1, 3))
    points = points.reshape(*x.shape, 3)
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.concatenate([np.stack(each, -2).reshape(-1, 3, 3) for each in ((a, b, c), (a, c, d))])


def box(low, high):
    """Its faces are wound at random."""
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))), float)
    return corners[ConvexHull(corners).simplices]


def stairs():
    left = np.array([(0.3 * (i // 2) - 1.5, -2, 0.17 * ((i + 1) // 2)) for i in range(21)])
    right = left + np.array([0, 4, 0])
    halves = (left[:-1], left[1:], right[1:]), (left[:-1], right[1:], right[:-1])
    return np.concatenate([np.stack(each, 1) for each in halves])


def hills(x, y):
    return 0.2 * np.sin(1.3 * x) * np.cos(0.9 * y)


def holed():
    cells = sheet(12, 1.5)
    return cells[np.abs(cells.mean(1)).max(1) > 0.5]


FLOOR = sheet(1, 5000)
SCENES = {
    "small floor": lambda: [sheet(1, 2)],
    "slope": lambda: [sheet(1, 3, lambda x, y: 0.3 * x + 0.1 * y)],
    "boxes": lambda: [FLOOR, *(box((i - 1.5, -1, 0), (i - 0.7, 1, 0.01 + 0.4 * i)) for i in range(3))],
    "stairs": lambda: [FLOOR, stairs()],
    "room": lambda: [box((-2, -2, 0), (2, 2, 2.4))],
    "hole": lambda: [FLOOR - UP, holed()],
    "fins on doubled faces": lambda: [np.r_[sheet(4, 2), sheet(4, 2)[:9], sheet(4, 2)[..., [2, 0, 1]]]],
    "terrain": lambda: [sheet(12, 1.6, hills)],
    "dense terrain": lambda: [sheet(80, 1.6, hills)],
}


def world_of(meshes):
    return World(Obstacle(f"Mesh {number}", mesh) for number, mesh in enumerate(meshes))


@pytest.fixture(scope="module")
def humanoid(rig):
    return build_humanoid(rig.body, rig.pose()).model


@pytest.fixture(scope="module")
def ball(humanoid):
    """One of a sole's balls, too heavy to turn."""
    joint = humanoid.links[0].joint
    centre = humanoid.neutral.positions[joint]
    shape = Shape(np.array([centre, centre]), RADIUS)
    link = Link("ball", -1, joint, (), 1.0, centre, np.eye(3), (shape,))
    return Model((link,), humanoid.neutral, humanoid.riders, 1.0, 1.0)


def build(model, world, centre=UP):
    spec = engine.describe(model, STEP)
    names = add_scenery(spec, world, model, centre - HALF_BOX, centre + HALF_BOX)
    return spec.compile(), names


def throw(compiled, start, velocity, steps=40):
    """Return a ball's (steps + 1, 3) path, and its MjData."""
    data = mujoco.MjData(compiled)
    data.qpos[:3], data.qvel[:3] = start, velocity
    path = [start]
    for _ in range(steps):
        mujoco.mj_step(compiled, data)
        path.append(data.qpos[:3].copy())
    return np.array(path), data


def check_drops(ball, world, centre, spread, rng):
    """Balls that fall fast on random places stay above them, and come to lie on the true surface."""
    compiled, _ = build(ball, world, centre)
    scenery = Scenery(world, 1.0)
    hits = scenery.ground(centre + rng.uniform(-spread, spread, (30, 3)) * [1, 1, 0], 1.0, 2.4)
    starts = hits.points + rng.uniform(0.05, 0.08, (30, 1)) * UP
    starts = starts[hits.found & (hits.normals[:, 2] > 0.85) & scenery.clear(starts, starts, 2 * RADIUS)]
    gaps = []
    for start in starts:
        path, data = throw(compiled, start, -SPEED * UP, 120)
        assert (world.crossings(path[:-1], path[1:]).triangles >= 0).sum() % 2 == 0, f"through, from {start}"
        if np.abs(data.qvel[:3]).max() < 0.05:
            gaps.append(world.nearest(path[-1], path[-1], 1.0).distances[0] - RADIUS)
    assert len(gaps) >= 12
    assert np.abs(gaps).max() < 0.002


@pytest.mark.parametrize("name", SCENES)
def test_falling_balls_come_to_lie_on_the_surface(ball, rng, name):
    check_drops(ball, world_of(SCENES[name]()), UP, 1.4, rng)


@pytest.mark.parametrize(
    ("file", "centre", "spread"),
    [
        ("dungeon.obj", (19, 4, 11), 3),
        ("undulating.obj", (5081, -5074, None), 3),
        ("living_room.glb", (0, -2, 1), 3),
        ("monobloc_chair/plastic_monobloc_chair_01_1k.gltf", (0, -0.05, 0), 0.15),
    ],
    ids=["dungeon", "undulating", "living room", "chair"],
)
def test_and_on_public_scenes(ball, rng, file, centre, spread):
    path = data_path(f"scenes/{file}")
    empty_file()
    (bpy.ops.wm.obj_import if path.suffix == ".obj" else bpy.ops.import_scene.gltf)(filepath=str(path))
    bpy.context.view_layer.update()
    meshes = []
    for obj in (each for each in bpy.context.scene.objects if each.type == "MESH"):
        points = np.array([obj.matrix_world @ each.co for each in obj.data.vertices])
        meshes.append(points[[each.vertices[:] for each in obj.data.loop_triangles]])
    world = world_of(meshes)
    if centre[2] is None:
        centre = Scenery(world, 1.0).ground(np.array([*centre[:2], 0.0]), 50, 50).points + UP
    check_drops(ball, world, np.array(centre, float), spread, rng)


@pytest.mark.parametrize(
    "mesh",
    [FLOOR, sheet(40, 10, turn=0.3), sheet(1, 30, lambda x, y: 0.2 * x), box((-9, -9, -0.1), (9, 9, 0))],
    ids=["huge", "divided", "sloping", "slab"],
)
def test_a_wide_floor_is_the_engine_s_own_plane(ball, mesh):
    compiled, names = build(ball, world_of([mesh]))
    assert names == ["Mesh 0"]
    assert compiled.geom_type[-1] == mujoco.mjtGeom.mjGEOM_PLANE
    assert not compiled.opt.enableflags
    assert throw(compiled, 0.1 * UP, 0 * UP, 100)[0][-1, 2] == pytest.approx(RADIUS, abs=1e-3)


def test_a_ball_slides_over_coplanar_triangles_as_over_one(ball):
    compiled, names = build(ball, world_of([sheet(20, 2, turn=0.3)]))
    assert len(names) == 1
    compiled.geom_condim[:] = 1
    path, data = throw(compiled, np.array([-1, 0, RADIUS]), [2, 0.3, 0], 200)
    assert data.qvel[:3] == pytest.approx([2, 0.3, 0], abs=1e-3)
    assert np.ptp(path[:, 2]) < 2e-4


@pytest.mark.parametrize("flip", [1, -1])
def test_a_room_keeps_things_in_and_out_however_it_is_wound(ball, rng, flip):
    compiled, _ = build(ball, world_of([box((-1, -1, 0), (1, 1, 2))[:, ::flip]]))
    for way, side in itertools.product([*np.eye(3), *-np.eye(3)[:2]], (1, -1)):
        start = UP + (1 - side * rng.uniform(0.1, 0.13)) * way
        gaps = side * (1 - (throw(compiled, start, side * SPEED * way, 20)[0] - UP) @ way)
        assert 0 < gaps.min() < RADIUS + 0.045, (way, side)


def test_a_humanoid_that_falls_down_stairs_is_caught_in_none_of_them(humanoid, rng):
    world = world_of([humanoid.metre * FLOOR, humanoid.metre * stairs()])
    compiled, names = build(humanoid, world)
    for place in rng.uniform(-1, 1, 4):
        data = mujoco.MjData(compiled)
        data.qpos[:3], data.qvel[:3] = (place, 0, 2.3 + 0.57 * place), (3 * place, 0, -SPEED)
        paths = []
        for _ in range(250):
            mujoco.mj_step(compiled, data)
            paths.append(humanoid.metre * data.geom_xpos[: -len(names)])
        crossed = world.crossings(np.array(paths[:-1]), np.reshape(paths[1:], (-1, 3))).triangles >= 0
        assert not (crossed.reshape(249, -1).sum(0) % 2).any()
        assert not engine.has_diverged(data)


def test_geoms_are_named_in_order_and_in_the_model_s_units(ball):
    crates = [box((x, -0.2, 0), (x + 0.4, 0.2, 0.1 * x + 0.5)) for x in (-1, 0, 1, 30)]
    spec, world = engine.describe(ball, STEP), world_of([FLOOR, *crates])
    names = add_scenery(spec, world, replace(ball, metre=0.5), -HALF_BOX, HALF_BOX)
    compiled = spec.compile()
    assert sorted(names) == ["Mesh 0", "Mesh 1", "Mesh 2", "Mesh 3"]
    for x, name, top in ((-1.6, "Mesh 1", 0.8), (2.4, "Mesh 3", 1.2), (1.4, "Mesh 0", 0.0)):
        path, data = throw(compiled, np.array([x, 0, top + 0.02]), 0 * UP)
        assert path[-1, 2] == pytest.approx(top + RADIUS, abs=1e-3)
        assert names[data.contact.geom.max() - compiled.ngeom] == name


def test_slivers_specks_and_nothing_at_all_compile_quietly(ball, rng, capfd):
    assert build(ball, World())[1] == build(ball, world_of([FLOOR + 50 * UP]))[1] == []
    specks = rng.normal(size=(100, 3, 3)) * 10 ** rng.uniform(-7, 1, (100, 1, 1))
    slivers = rng.normal(size=(100, 3, 3))
    slivers[:, 2] = slivers[:, :2].mean(1) + rng.normal(size=(100, 3)) * 10 ** rng.uniform(-12, -2, (100, 1))
    assert build(ball, world_of([specks, slivers]))[1]
    assert not capfd.readouterr().err


def test_dense_terrain_is_simplified_and_too_much_is_refused_by_name(ball, rng, monkeypatch):
    terrain = sheet(60, 0.6, hills)
    assert len(build(ball, world_of([terrain]))[1]) < len(terrain) / 20
    for limit in ("MOST_PIECES", "MOST_TRIANGLES"):
        monkeypatch.setattr(pieces, limit, 50)
        with pytest.raises(InputError, match=r'"Mesh 1" is too detailed.*more than 50 .*Decimate'):
            build(ball, world_of([FLOOR, rng.normal(size=(100, 3, 3))]))
