"""Read a BVH file, without adding anything to a scene."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose, Skeleton
from ..errors import InputError
from ..geometry.rotations import about, apply
from .recording import LONGEST_CLIP, Recording

LARGEST_BYTES, _MOST_JOINTS = 200_000_000, 1000
_MOST_RATE = 120  # frames a second that are kept
_FROM_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


class _Joint(NamedTuple):
    name: str
    parent: int
    offset: Floats
    channels: list[str]
    tip: Floats  # its End Site, if it has one


def read_bvh(path: Path) -> Recording:
    """Take Y as up, as the format does. The analysis rights a clip that has another axis.

    Raises:
        InputError: It cannot be read, is no BVH, or is too long.
    """
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            raise InputError(f'The clip "{path}" is not a file of at most {LARGEST_BYTES // 10**6} MB.')
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f'The clip "{path}" cannot be read: {error.strerror}.') from None
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    try:
        return _parse(path.stem, text)
    except ValueError as error:
        raise InputError(f'The clip "{path}" cannot be read as BVH: {error}.') from None


def _parse(name: str, text: str) -> Recording:
    motion = re.search(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", text, re.IGNORECASE)
    if not motion or not text.lstrip().upper().startswith("HIERARCHY"):
        raise ValueError("it needs a HIERARCHY, and a MOTION with Frames and Frame Time")
    joints, step = _hierarchy(text[: motion.start()]), float(_numbers([motion[2]])[0])
    width, count = sum(len(joint.channels) for joint in joints), int(motion[1])
    if not 1e-4 <= step <= 1 or not width:
        raise ValueError("it has no channels, or a Frame Time outside 0.0001 to 1 second")
    if count * step > LONGEST_CLIP:
        raise ValueError(f"it lasts {count * step:.0f} s, and the limit is {LONGEST_CLIP:.0f} s. Split it")
    values = _numbers(text[motion.end() :].split())
    # Some exporters count one frame too many.
    if len(values) % width or len(values) < max(count - 1, 1) * width:
        raise ValueError(f"it has {len(values)} values for {count} frames of {width} channels")
    stride = max(int(1 / (step * _MOST_RATE) + 0.01), 1)
    table = values.reshape(-1, width)[: max(count, 1) : stride]
    return Recording(name, _skeleton(joints), _poses(joints, table), 1 / (step * stride))


def _numbers(words: list[str]) -> Floats:
    try:
        values = np.array(words, float)
    except ValueError:
        values = np.array([word.replace(",", ".") for word in words], float)
    if not (np.abs(values) < 1e12).all():
        raise ValueError("it has numbers that are NaN or infinite")
    return values


def _hierarchy(text: str) -> list[_Joint]:
    joints, open_joints = list[_Joint](), list[int]()  # -1 stands for an End Site
    for word, rest in _statements(text):
        if word in ("ROOT", "JOINT"):
            if len(joints) == _MOST_JOINTS:
                raise ValueError(f"it has more than {_MOST_JOINTS} joints")
            joints.append(_Joint(rest, open_joints[-1] if open_joints else -1, np.zeros(3), [], np.zeros(3)))
            open_joints.append(len(joints) - 1)
        elif not open_joints or (open_joints[-1] < 0 and word not in ("OFFSET", "}")):
            raise ValueError(f"{word} stands outside a joint")
        elif word == "END":
            open_joints.append(-1)
        elif word == "}":
            open_joints.pop()
        elif word == "OFFSET":
            if len(offset := _numbers(rest.split())) != 3:
                raise ValueError(f'an OFFSET of "{joints[-1].name}" does not have three numbers')
            (joints[open_joints[-2]].tip if open_joints[-1] < 0 else joints[open_joints[-1]].offset)[:] = (
                offset
            )
        else:
            channels = rest.lower().split()[1:]
            if wrong := [
                each for each in channels if not re.fullmatch("[xyz](position|rotation|scale)", each)
            ]:
                raise ValueError(f'there is no channel "{wrong[0]}"')
            joints[open_joints[-1]].channels.extend(channels)
    if open_joints or not joints:
        raise ValueError("its hierarchy is empty, or not closed")
    return joints


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Yield each keyword with what follows it. A joint's name runs to its brace, and may be a keyword."""
    pattern = r"\b(ROOT|JOINT)\s+([^{]*)\{|\b(End)\s+Site[^{]*\{|(\})|\b(OFFSET|CHANNELS)\b"
    pattern += r"((?:\s+(?:[-+.,\d]\S*|[xyz]\w+))*)"
    for found in re.finditer(pattern, text, re.IGNORECASE):
        word, *rest = (each for each in found.groups() if each is not None)
        yield word.upper(), "".join(rest).strip()


def _skeleton(joints: list[_Joint]) -> Skeleton:
    places = np.zeros((len(joints), 3))
    for index, joint in enumerate(joints):
        places[index] = joint.offset + (places[joint.parent] if joint.parent >= 0 else 0)
    tails, parents = places + [joint.tip for joint in joints], np.array([joint.parent for joint in joints])
    for index in np.flatnonzero(parents >= 0)[::-1]:
        tails[parents[index]] = places[index]
    flags = np.ones(len(joints), bool)
    names = tuple(joint.name for joint in joints)
    return Skeleton(names, parents, places @ _FROM_Y_UP.T, tails @ _FROM_Y_UP.T, flags, ~flags)


def _poses(joints: list[_Joint], table: Floats) -> Pose:
    rotations, positions = np.zeros((len(table), len(joints), 3, 3)), np.zeros((len(table), len(joints), 3))
    columns = iter(table.T)
    for index, joint in enumerate(joints):
        turn, offset = np.eye(3), np.tile(joint.offset, (len(table), 1))
        for channel in joint.channels:
            axis, values = "xyz".index(channel[0]), next(columns)
            if channel.endswith("position"):
                offset[:, axis] = values
            elif channel.endswith("rotation"):
                turn = turn @ about(np.eye(3)[axis], np.radians(values))
        if joint.parent >= 0:
            above = rotations[:, joint.parent]
            turn, offset = above @ turn, positions[:, joint.parent] + apply(above, offset)
        rotations[:, index], positions[:, index] = turn, offset
    return Pose(_FROM_Y_UP @ rotations @ _FROM_Y_UP.T, positions @ _FROM_Y_UP.T)
