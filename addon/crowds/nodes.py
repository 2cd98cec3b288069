"""Write Geometry Nodes trees as expressions, with only such nodes as Blender 4.2 to 5.3 share."""

from typing import Any

import bpy

_ROW = 12  # nodes in a column of the editor


class Tree:
    """A modifier's node group. Wherever a socket is taken, a plain value will do."""

    def __init__(self, name: str) -> None:
        group: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
        self.group, group.is_modifier = group, True
        for way in ("INPUT", "OUTPUT"):
            self.group.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
        self.source = self.add("NodeGroupInput").outputs[0]

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Add a node. An input is given by its identifier, or by its place among those that are in use."""
        column, row = divmod(len(self.group.nodes), _ROW)
        node = self.group.nodes.new(kind)
        node.location = 220 * column, -220 * row
        for name, value in settings.items():
            setattr(node, name, value)
        sockets = [each for each in node.inputs if each.enabled]
        for key, value in (inputs or {}).items():
            named = (each for each in sockets if each.identifier == key)
            self.feed(sockets[key] if isinstance(key, int) else next(named), value)
        return node

    def out(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Add a node, and return its first output."""
        return next(each for each in self.add(kind, inputs, **settings).outputs if each.enabled)

    def feed(self, socket: Any, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            self.group.links.new(value, socket)
        else:
            socket.default_value = value

    def math(self, operation: str, *values: Any) -> Any:
        return self.out("ShaderNodeMath", dict(enumerate(values)), operation=operation)

    def vectors(self, operation: str, *values: Any) -> Any:
        return self.out("ShaderNodeVectorMath", dict(enumerate(values)), operation=operation)

    def attribute(self, name: str, kind: str) -> Any:
        return self.out("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)

    def sample(self, geometry: Any, name: str, kind: str, index: Any, domain: str = "POINT") -> Any:
        """Read an attribute of another geometry."""
        inputs = {
            "Geometry": geometry,
            "Value": self.attribute(name, kind),
            "Index": index,
        }
        return self.out("GeometryNodeSampleIndex", inputs, data_type=kind, domain=domain)

    def geometry_of(self, obj: bpy.types.Object) -> Any:
        node = self.add("GeometryNodeObjectInfo", {"Object": obj})
        return next(each for each in node.outputs if each.type == "GEOMETRY")

    def joined(self, geometries: list[Any]) -> Any:
        node = self.add("GeometryNodeJoinGeometry")
        for each in geometries:
            self.feed(node.inputs[0], each)
        return node.outputs[0]

    def instance(self, geometry: Any) -> Any:
        return self.out("GeometryNodeGeometryToInstance", {0: geometry})

    def finish(self, geometry: Any, obj: bpy.types.Object, name: str) -> None:
        """Make a geometry the result, and give an object the tree as a modifier."""
        self.add("NodeGroupOutput", {0: geometry})
        modifier: Any = obj.modifiers.new(name, "NODES")
        modifier.node_group = self.group
