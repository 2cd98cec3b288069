"""The shelf benchmark's files, read into Motionwright's types."""

import json
import os
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from motionwright.planning_core.body.collision import make_collider
from motionwright.planning_core.body.linkage import WORLD, Drive, LinkageBuilder
from motionwright.planning_core.body.space import Limits, Space
from motionwright.planning_core.geometry.world import Obstacle, World

DATA = Path(os.environ.get("MOTIONWRIGHT_DATA", Path(__file__).parents[2] / "shared" / "data"))
FOLDER = DATA / "shelf_benchmark"


def numbers(element: ElementTree.Element | None, attribute: str) -> np.ndarray:
    assert element is not None
    return np.array(element.attrib[attribute].split(), float)


@dataclass
class Problem:
    """One of the four cases: 7 or 22 joints, and a shelf of "boxes" or one "mesh"."""

    joint_count: int
    scene: str

    def __post_init__(self) -> None:
        stored = json.loads((FOLDER / "problems.json").read_text())
        body = stored["bodies"][str(self.joint_count)]
        self.boxes = [(np.array(box["centre"]), np.array(box["half_size"])) for box in stored["boxes"]]
        self.resolution = stored["edge_resolution_rad"]
        self.joints, self.start, self.goals = body["joints"], np.array(body["start"]), np.array(body["goals"])
        self.urdf = (FOLDER / f"body{self.joint_count}.urdf").read_text()
        self.srdf = (FOLDER / f"body{self.joint_count}.srdf").read_text()
        self.mesh_path = FOLDER / "shelf.stl"

    def fixed_links(self) -> list[str]:
        fixed = ["base"]
        for joint in ElementTree.fromstring(self.urdf).iter("joint"):
            if joint.get("type") == "fixed" and joint.findall("parent")[0].get("link") in fixed:
                fixed.append(joint.findall("child")[0].attrib["link"])
        return fixed[1:]

    def triangles(self) -> np.ndarray:
        if self.scene == "mesh":
            record = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
            return np.fromfile(self.mesh_path, record, offset=84)["corners"].astype(float)
        cube = np.array(list(product((-1.0, 1.0), repeat=3)))
        faces = cube[ConvexHull(cube).simplices]
        return np.concatenate([centre + half * faces for centre, half in self.boxes])

    def space(self) -> Space:
        robot, builder = ElementTree.fromstring(self.urdf), LinkageBuilder()
        carriers, origins = {"base": builder.add(WORLD, np.zeros(3))}, {"base": np.zeros(3)}
        low, high = np.empty(self.joint_count), np.empty(self.joint_count)
        for joint in robot.iter("joint"):
            parent, child = (joint.findall(role)[0].attrib["link"] for role in ("parent", "child"))
            origins[child] = origins[parent] + numbers(joint.find("origin"), "xyz")
            carriers[child] = carriers[parent]
            if joint.get("type") == "revolute":
                index = self.joints.index(joint.get("name"))
                (low[index],), (high[index],) = (
                    numbers(joint.find("limit"), end) for end in ("lower", "upper")
                )
                drive = Drive(index, numbers(joint.find("axis"), "xyz"))
                carriers[child] = builder.add(carriers[parent], origins[child], [drive])

        names, ends, radii = [], [], []
        for link in robot.iter("link"):
            if (capsule := link.find(".//capsule")) is not None:
                name = link.attrib["name"]
                centre = (
                    origins[name] + numbers(link.find(".//origin"), "xyz") - builder.origins[carriers[name]]
                )
                half = np.array([0, 0, 0.5]) * numbers(capsule, "length")
                names.append(name)
                ends.append([centre - half, centre + half])
                radii.append(float(capsule.attrib["radius"]))
        skipped = [{entry.get("link1"), entry.get("link2")} for entry in ElementTree.fromstring(self.srdf)]
        pairs = np.array(
            [(a, b) for a, b in combinations(range(len(names)), 2) if {names[a], names[b]} not in skipped]
        )
        # Like the peer, we do not check what is fixed against the shelf.
        moves = ~np.isin(names, self.fixed_links())
        collider = make_collider(
            builder.build(np.zeros(self.joint_count)),
            self.joint_count,
            np.array([carriers[name] for name in names]),
            np.array(ends),
            np.array(radii) * moves,
            pairs,
            np.array(radii)[pairs].sum(1),
        )
        world = World([Obstacle("Shelf", self.triangles())])
        return Space(collider, world, Limits(low, high), np.ones(self.joint_count))
