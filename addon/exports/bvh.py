"""Write one character's motion as BVH, in metres with Y up.

Blender's own exporter works in the armature's space, and so loses a walk that is keyed on the object.
"""

import re
import warnings
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rotations import apply, inverse, norm, to_quaternions
from .formats import distinct
from .sampling import Joints

_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_SLIDES = 5e-5  # metres, beyond which a joint gets position channels


def write_bvh(path: Path, joints: Joints, rest: Floats, fps: float) -> None:
    """`rest` has the (J, 4, 4) placements in which all angles are zero."""
    world, names, parents = joints.world(), list(joints.names), joints.parents
    turns = _Y_UP @ world[..., :3, :3] @ inverse(rest[:, :3, :3]) @ _Y_UP.T
    places, homes, axes = world[..., :3, 3] @ _Y_UP.T, rest[:, :3, 3] @ _Y_UP.T, rest[:, :3, 1] @ _Y_UP.T
    names = distinct([*(re.sub(r"[\s{}]", "_", name) for name in names), "Root"])
    if (parents < 0).sum() > 1:  # readers take only one root
        turns = np.concatenate([turns, np.broadcast_to(np.eye(3), (len(turns), 1, 3, 3))], axis=1)
        places, homes = np.pad(places, ((0, 0), (0, 1), (0, 0))), np.pad(homes, ((0, 1), (0, 0)))
        parents = np.r_[np.where(parents < 0, len(parents), parents), -1]
    lines, columns = ["HIERARCHY"], list[Floats]()
    waiting: list[tuple[int | None, int]] = [(int(parents.argmin()), 0)]
    while waiting:
        joint, depth = waiting.pop()
        indent = "\t" * depth
        if joint is None:
            lines.append(f"{indent}}}")
            continue
        # Readers differ on whether a root's offset is added to its position, so it is zero.
        offset, place, turn = np.zeros(3), places[:, joint], turns[:, joint]
        if (parent := parents[joint]) >= 0:
            back = inverse(turns[:, parent])
            offset, place, turn = (
                homes[joint] - homes[parent],
                apply(back, place - places[:, parent]),
                back @ turn,
            )
        slides = parent < 0 or norm(place - offset).max() > _SLIDES
        channels = (
            f"{3 + 3 * slides} {'Xposition Yposition Zposition ' * bool(slides)}Zrotation Xrotation Yrotation"
        )
        columns += [place, _angles(turn)] if slides else [_angles(turn)]
        lines += [f"{indent}{'ROOT' if parent < 0 else 'JOINT'} {names[joint]}", f"{indent}{{"]
        lines += [f"{indent}\tOFFSET {_numbers(offset)}", f"{indent}\tCHANNELS {channels}"]
        children = np.flatnonzero(parents == joint).tolist()
        if not children:
            tip = axes[joint] * max(0.5 * float(norm(offset)), 0.01)
            lines += [f"{indent}\t{each}" for each in ("End Site", "{", f"\tOFFSET {_numbers(tip)}", "}")]
        waiting += [(None, depth), *((child, depth + 1) for child in reversed(children))]
    lines += [
        "MOTION",
        f"Frames: {len(world)}",
        f"Frame Time: {1 / fps:.8f}",
        *map(_numbers, np.hstack(columns)),
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def _angles(turns: Floats) -> Floats:
    """Return (F, 3) degrees that do not jump from one frame to the next."""
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock any of the equal answers will do
        angles = Rotation.from_quat(to_quaternions(turns)).as_euler("ZXY", degrees=True)
    twins = angles * [1, -1, 1] + 180
    # Past a right angle about X, the other set of angles for the same turn is the nearer one.
    steps = [np.abs((each[1:] - angles[:-1] + 180) % 360 - 180).sum(1) for each in (angles, twins)]
    is_twin = np.r_[0, np.cumsum(steps[1] < steps[0])] % 2 == 1
    return np.unwrap(np.where(is_twin[:, None], twins, angles), period=360, axis=0)


def _numbers(values: Floats) -> str:
    return " ".join(f"{each:.6f}" for each in values.tolist())
