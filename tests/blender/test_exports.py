"""Exports are imported again, and compared with what Blender played."""

import json

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import motionwright
from motionwright import InputError, PlanningError, export
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.exports import converting, worker
from support.data import HUMANOIDS, load_humanoid
from support.rigify_human import saved_human
from support.round_trips import errors_after_import, positions
from support.scenes import NEAR, empty_file, go_to, key_turns, reopen, save, select_only, snapshot

FRAMES = (3, 8, 9, 14)
SPAN = FRAMES[0], FRAMES[-1]
MODELS = ("glb", "fbx", "bvh")


@pytest.fixture
def in_process(monkeypatch):
    """Spare the start of a second Blender. The export then ruins the open file."""

    def run(folder, _):
        reopen(folder / "scene.blend")
        worker.carry_out(folder, "motionwright")
        yield from ()

    monkeypatch.setattr(converting, "_run_worker", run)


def assert_round_trips(files, played, characters, props=(), bones=20):
    names = iter(characters)
    for path in files:
        errors = errors_after_import(
            path, played, FRAMES, props, path.suffix == ".bvh" and next(names), SPAN[0]
        )
        assert len(errors) >= bones, path
        # No format bends a bone as Rigify's Bendy Bones do.
        assert not {
            key: each for key, each in errors.items() if each > (5e-3 if key[1] == "skin" else 1e-4)
        }, path
        assert path.suffix == ".bvh" or {(each, "skin") for each in characters} <= errors.keys()


def travel(obj):
    obj.rotation_mode = "XYZ"
    for frame in SPAN:
        obj.keyframe_insert("location", frame=frame)
        obj.keyframe_insert("rotation_euler", frame=frame)
        obj.location.x += 0.7
        obj.rotation_euler.z += 2


def hand_over(character):
    """Stack two strips, and pass a cup from one character's hand to another's on frame 9."""
    other = motionwright.add_mannequin(name="Bö/b", location=(1, 0, 0))
    arm, hand = (
        next(each.name for each in character.pose.bones if part in each.name.lower())
        for part in ("upper", "hand")
    )
    for turns, blend in (({1: 0, 14: 100}, "REPLACE"), ({1: 0, 9: -30}, "COMBINE")):
        key_turns(character, arm, turns)
        animation = character.animation_data
        animation.nla_tracks.new().strips.new("Wave", 2, animation.action).blend_type = blend
        animation.action = None
    other.scale.x = -1
    travel(other)
    cup = add_boxes("Cup", [((0.3, 0.2, 1), (0.4, 0.25, 1.2))])
    for holder, influences in ((character, (1, 0)), (other, (0, 1))):
        tie = cup.constraints.new("CHILD_OF")
        tie.target, tie.subtarget = holder, hand
        for frame, tie.influence in zip((8, 9), influences, strict=True):
            tie.keyframe_insert("influence", frame=frame)


def test_strips_and_a_hand_over_survive_every_format_and_the_scene_is_untouched(character, tmp_path):
    hand_over(character)
    played, scene = positions(FRAMES, ["Cup"]), bpy.context.scene
    select_only(character)
    bpy.ops.object.mode_set(mode="POSE")
    go_to(5.5)
    character.pose.bones[0].location.z = 0.0

    def state():
        return snapshot(), scene.render.engine, scene.render.filepath, scene.camera, bpy.data.filepath

    before = state()
    files = export(tmp_path / "take #1.glb", "GLTF, .fbx bvh npz", frames=SPAN)["files"]
    assert state() == before
    assert [each.name[7:] for each in files] == [".glb", ".fbx", ".Bö_b.bvh", ".Mannequin.bvh", ".npz"]
    assert sorted(tmp_path.iterdir()) == sorted(files)

    with np.load(files[-1]) as arrays:
        rows = np.array(FRAMES) - SPAN[0]
        assert arrays["props"].tolist() == ["Cup"]
        assert np.allclose(arrays["prop_positions"][rows, 0], played["Cup", ""][:, 0], atol=1e-5)
        assert arrays["prop_held"][rows, 0].any(2).tolist() == [[False, True]] * 2 + [[True, False]] * 2
    content = files[0].read_bytes()
    assert len(json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])["animations"]) == 1
    assert_round_trips(files[:-1], played, ["Bö/b", "Mannequin"], ["Cup"])


@pytest.mark.once
def test_a_linked_rigify_character_is_its_deform_bones(tmp_path_factory, tmp_path, in_process):
    empty_file()
    with bpy.data.libraries.load(
        str(saved_human(tmp_path_factory.getbasetemp(), "basic_human")), link=True
    ) as (_, linked):
        linked.collections = ["Hero"]
    scene = bpy.context.scene
    scene.unit_settings.scale_length = 0.5
    scene.collection.children.link(linked.collections[0])
    rig = (
        linked.collections[0]
        .override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
        .objects["rig"]
    )
    scene.collection.children.unlink(linked.collections[0])
    for name, way in (("torso", (0, 0.1, -0.2)), ("hand_ik.L", (-0.2, -0.3, 0.1))):
        for frame, rig.pose.bones[name].location in zip(SPAN, [(0, 0, 0), way], strict=True):
            rig.pose.bones[name].keyframe_insert("location", frame=frame)
    played = positions(FRAMES)
    assert_round_trips(export(tmp_path / "hero", MODELS, frames=SPAN)["files"], played, ["rig"])
    assert all(name.startswith("DEF-") for name in bpy.data.armatures[0].bones.keys())  # noqa: SIM118


@pytest.mark.slow
@pytest.mark.parametrize("name", HUMANOIDS)
def test_public_rigs_survive(name, tmp_path, in_process):
    rig = load_humanoid(name)
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 24, 1
    rig.pose.bones[HUMANOIDS[name].upper_arm].rotation_mode = "QUATERNION"
    key_turns(rig, HUMANOIDS[name].upper_arm, {3: 0, 14: 70})
    travel(rig)
    played, character = positions(FRAMES), rig.name
    *files, npz = export(tmp_path / name, [*MODELS, "npz"], frames=SPAN)["files"]
    with np.load(npz) as arrays:
        assert arrays["c0_joint_names"][arrays["c0_standard_joints"][16]] == HUMANOIDS[name].upper_arm
    assert_round_trips(files, played, [character], bones=15)


@pytest.mark.alternate
def test_the_video_has_every_frame_and_the_character_in_its_middle(character, tmp_path):
    travel(character)
    (path,) = export(tmp_path / "preview {1}.MP4", frames=(7, 9))["files"]
    clip = bpy.data.movieclips.load(str(path))
    assert (clip.frame_duration, clip.size[:], clip.fps) == (3, (480, 360), 24)
    image = bpy.data.images.load(str(path))
    pixels = np.reshape(image.pixels[:], (360, 480, 4))[..., :3]
    assert pixels[100:260, 200:280].std((0, 1)).max() > 0.03


def rotations(quaternions):
    return Rotation.from_quat(quaternions[..., [1, 2, 3, 0]].reshape(-1, 4))


@pytest.mark.once
def test_the_arrays_of_a_walk_agree_with_blender_and_with_each_other(walker, tmp_path):
    played = positions(FRAMES)
    first, again = (dict(np.load(export(tmp_path / name)["files"][0])) for name in ("a.npz", "b.npz"))
    assert all(np.array_equal(first[key], again[key]) for key in first)
    own = {key[3:]: value for key, value in first.items() if key.startswith("c0_")}
    for joint, (name, parent) in enumerate(zip(own["joint_names"], own["parents"], strict=True)):
        assert np.allclose(
            own["positions"][np.array(FRAMES) - 1, joint], played["Mannequin", name], atol=1e-5
        )
        above = rotations(own["rotations"][:, parent]) if parent >= 0 else Rotation.identity()
        places = above.apply(own["local_positions"][:, joint]) + (parent >= 0) * own["positions"][:, parent]
        assert np.allclose(places, own["positions"][:, joint], atol=1e-5)
        turns = (
            above * rotations(own["local_rotations"][:, joint]) * rotations(own["rotations"][:, joint]).inv()
        )
        assert turns.magnitude().max() < 1e-5
    rest = dict(
        zip(first["standard_joint_names"], own["rest_positions"][own["standard_joints"]], strict=True)
    )
    assert own["standard_joints"].min() >= 0
    assert np.all(
        np.diff([rest[name][2] for name in ("left_ankle", "left_knee", "pelvis", "spine3", "head")]) > 0
    )
    assert rest["left_wrist"][0] > 0 > rest["right_wrist"][0]
    assert np.allclose(own["root_translation"][-1, :2], (0, -3), atol=0.1)
    feet = own["contacts"][:, :2]
    assert feet.any(1).all()
    assert 0.55 < feet.mean() < 0.85
    assert not own["contacts"][:, 2:].any()
    toes = own["positions"][:, own["standard_joints"][10:12]]
    assert np.median(np.linalg.norm(np.diff(toes, axis=0), axis=2)[feet[1:] & feet[:-1]]) < 1e-3
    assert "walk" in own["phase"]


def run(folder, stage_file, **more):
    task = {"kind": "reach", "target": NEAR}
    (folder / "job.json").write_text(
        json.dumps({"scene": str(stage_file), "output": "out.blend", "task": task} | more)
    )
    return motionwright.run_job(folder / "job.json")


@pytest.mark.once
def test_a_job_reports_its_figures_and_labels_its_frames(character, tmp_path):
    add_boxes("Wall", [((-2, 0.5, 0), (2, 0.6, 2))])
    report = run(tmp_path, save(tmp_path / "scene.blend"), Export="NPZ; bvh")
    (task,) = report["tasks"]
    assert report["exports"] == ["out.bvh", "out.npz"]
    assert 0.2 < report["clearance"] == task["clearance"] < 0.5
    assert report["foot_slip"] == task["foot_slip"] < 1
    with np.load(tmp_path / "out.npz") as arrays:
        assert arrays["frames"][[0, -1]].tolist() == task["frames"]
        assert set(arrays["c0_kind"]) == {"reach"}
        assert arrays["c0_phase"][0] == "reach"
        alone = np.load(export(tmp_path / "alone.npz", frames=task["frames"])["files"][0])
        assert all(np.array_equal(arrays[key], alone[key]) for key in ("c0_contacts", "c0_rotations"))


@pytest.mark.once
def test_a_job_that_fails_leaves_only_its_report(stage_file, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r'"gbl".*glb'):
        run(tmp_path, stage_file, exports=["gbl"])
    with pytest.raises(InputError, match="motionwright batch"):
        run(tmp_path, stage_file, sweep={"seed": [1, 2]})
    with pytest.raises(InputError, match="would overwrite"):
        run(tmp_path, "OUT.glb", exports=["glb"])
    with pytest.raises(PlanningError):
        run(tmp_path, stage_file, exports=["npz"], task={"kind": "reach", "target": (0, -9, 9)})
    monkeypatch.setattr(converting.sys, "executable", str(tmp_path / "no python"))
    monkeypatch.setattr("motionwright.addon.exports.measuring.find_touches", None)
    with pytest.raises(InputError, match="cannot be written"):
        run(tmp_path, stage_file, exports=["bvh", "glb"])
    assert sorted(each.name for each in tmp_path.iterdir()) == ["job.json", "out.json"]
    (task,) = json.loads((tmp_path / "out.json").read_text())["tasks"]
    assert (task["status"], task["clearance"]) == ("ok", None)
    assert "Measuring failed" in task["unmeasured"]["clearance"]


@pytest.mark.once
def test_a_job_does_not_overwrite_a_clip_that_it_reads(stage_file, tmp_path):
    (tmp_path / "out.bvh").write_text("captured")
    with pytest.raises(InputError, match="would overwrite"):
        run(
            tmp_path,
            stage_file,
            exports="bvh",
            task={"kind": "navigate", "goal": (0, -3, 0), "clips": ["out.bvh"]},
        )
    assert (tmp_path / "out.bvh").read_text() == "captured"


@pytest.mark.once
def test_bad_requests_and_errors_change_nothing(character, tmp_path):
    (tmp_path / "folder.npz").mkdir()
    (tmp_path / "old.bvh").write_text("kept")
    go_to(40)
    for frame, character.location.x in ((1, 0), (4, float("nan")), (5, 0)):
        character.keyframe_insert("location", frame=frame)
    before = repr(snapshot())
    for name, more, message in [
        ("a.obj", {}, "must end in"),
        ("a", {"formats": []}, "No format"),
        ("folder.npz", {}, "is a folder"),
        ("a.bvh", {"characters": "Floor"}, "not an armature"),
        ("old.bvh/a.bvh", {}, "cannot be written"),
        ("old.bvh", {"frames": (1, 9)}, "NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            export(tmp_path / name, **more)
    assert repr(snapshot()) == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["folder.npz", "old.bvh"]
    assert (tmp_path / "old.bvh").read_text() == "kept"


@pytest.mark.once
def test_the_operators_use_the_panel_and_a_shot_gives_the_labels(character, registered, tmp_path):
    motionwright.set_tasks([{"character": "Mannequin", "kind": "reach", "target": NEAR, "name": "Point"}])
    bpy.context.scene.frame_end = motionwright.plan_shot().frames[1]
    settings = bpy.context.scene.motionwright_export
    settings.path, settings.formats = str(tmp_path / "shot"), {"NPZ"}
    assert bpy.ops.motionwright.export() == bpy.ops.motionwright.measure() == {"FINISHED"}
    bpy.ops.motionwright.export(filepath=str(tmp_path / "other.bvh"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["other.bvh", "shot.npz"]
    with np.load(tmp_path / "shot.npz") as arrays:
        assert (arrays["c0_task"][3], arrays["c0_kind"][3]) == ("Point", "reach")


@pytest.mark.once
@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_set_is_exported_as_it_is_rendered(kind, tmp_path, in_process):
    empty_file()
    scene = bpy.context.scene
    names = ("Row", "Ghost", "Unseen", "Blob", "Part")
    row, ghost, unseen, blob, part = (add_boxes(name, [((0, 0, 0), (1, 1, 1))]) for name in names)
    row.modifiers.new("Array", "ARRAY").count = 3
    ghost.hide_render = unseen.hide_viewport = True
    blob.shape_key_add()
    for point in (key := blob.shape_key_add()).data:
        point.co.z += 1
    for frame, key.value in zip(SPAN, (0, 1), strict=True):
        key.keyframe_insert("value", frame=frame)
    scene.collection.objects.link(cart := bpy.data.objects.new("Cart", None))
    cart.instance_type, cart.instance_collection = "COLLECTION", bpy.data.collections.new("Parts")
    part.users_collection[0].objects.unlink(part)
    cart.instance_collection.objects.link(part)
    part.location.z = 5
    travel(cart)
    (path,) = export(tmp_path / f"set.{kind}", frames=SPAN)["files"]
    errors_after_import(path, {}, ())
    assert {obj.name for obj in bpy.context.scene.objects} == {"Row", "Unseen", "Blob", "Cart", "Cart Part"}
    ends = {name: each[0] for (name, _), each in positions(SPAN[1:], ["Row", "Blob", "Cart Part"]).items()}
    assert np.allclose([ends["Row"][2], ends["Blob"][2]], [(3, 1, 1), (1, 1, 2)], atol=1e-4)
    assert np.allclose(ends["Cart Part"][0], (0.7, 0, 5), atol=1e-4)
