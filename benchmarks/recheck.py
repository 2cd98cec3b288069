"""An independent check of shelf benchmark paths: its own kinematics from the URDF, and FCL."""

import xml.etree.ElementTree as ElementTree
from itertools import combinations, pairwise

import fcl
import numpy as np
from scipy.spatial.transform import Rotation
from shelf_problem import Problem, numbers

RESOLUTION = 0.005  # radians, Euclidean


class Rechecker:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.robot = problem, ElementTree.fromstring(problem.urdf)
        self.capsules, self.offsets = {}, {}
        for link in self.robot.iter("link"):
            if (capsule := link.find(".//capsule")) is not None:
                shape = fcl.Capsule(float(capsule.attrib["radius"]), float(capsule.attrib["length"]))
                self.capsules[link.attrib["name"]] = fcl.CollisionObject(shape)
                self.offsets[link.attrib["name"]] = numbers(link.find(".//origin"), "xyz")
        if problem.scene == "mesh":
            corners, model = problem.triangles().reshape(-1, 3), fcl.BVHModel()
            model.beginModel(len(corners), len(corners) // 3)
            model.addSubModel(corners, np.arange(len(corners)).reshape(-1, 3))
            model.endModel()
            obstacles = [fcl.CollisionObject(model)]
        else:
            obstacles = [
                fcl.CollisionObject(fcl.Box(*2 * half), fcl.Transform(centre))
                for centre, half in problem.boxes
            ]
        skipped = [set(entry.attrib.values()) for entry in ElementTree.fromstring(problem.srdf)]
        self.pairs = [(capsule, obstacle) for capsule in self.capsules.values() for obstacle in obstacles]
        self.pairs += [
            (self.capsules[a], self.capsules[b])
            for a, b in combinations(self.capsules, 2)
            if not any({a, b} <= entry for entry in skipped)
        ]

    def is_clear(self, path: np.ndarray) -> bool:
        qs = np.vstack(
            [np.linspace(a, b, 2 + int(np.linalg.norm(b - a) / RESOLUTION)) for a, b in pairwise(path)]
        )
        frames = {"base": (Rotation.identity(len(qs)), np.zeros((len(qs), 3)))}
        for joint in self.robot.iter("joint"):
            rotation, position = frames[joint.findall("parent")[0].attrib["link"]]
            position = position + rotation.apply(numbers(joint.find("origin"), "xyz"))
            if joint.get("type") == "revolute":
                angles = qs[:, self.problem.joints.index(joint.get("name"))]
                low, high = (numbers(joint.find("limit"), end) for end in ("lower", "upper"))
                if (angles < low - 1e-9).any() or (angles > high + 1e-9).any():
                    return False
                rotation = rotation * Rotation.from_rotvec(
                    np.outer(angles, numbers(joint.find("axis"), "xyz"))
                )
            frames[joint.findall("child")[0].attrib["link"]] = rotation, position
        placed = [
            (
                self.capsules[name],
                frames[name][0].as_matrix(),
                frames[name][1] + frames[name][0].apply(offset),
            )
            for name, offset in self.offsets.items()
        ]
        request = fcl.CollisionRequest()
        for state in range(len(qs)):
            for capsule, rotations, positions in placed:
                capsule.setTransform(fcl.Transform(rotations[state], positions[state]))
            if any(fcl.collide(a, b, request, fcl.CollisionResult()) for a, b in self.pairs):
                return False
        return True
