"""Writing node trees as expressions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from graphlib import TopologicalSorter
from typing import Any

import bpy


class Builder:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Add a node. Inputs are values or sockets, in order; None skips one, and a dictionary gives some by name."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for position, given in enumerate(inputs):
            for key, value in (given if isinstance(given, dict) else {position: given}).items():
                if isinstance(value, bpy.types.NodeSocket):
                    self.tree.links.new(value, node.inputs[key])
                elif value is not None:
                    node.inputs[key].default_value = value
        return node

    def output(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Add a node, and return its first output."""
        return self.add(kind, *inputs, **settings).outputs[0]

    def math(self, operation: str, *inputs: Any) -> Any:
        return self.output("ShaderNodeMath", *inputs, operation=operation)

    def product(self, first: Any, *others: Any) -> Any:
        return reduce(partial(self.math, "MULTIPLY"), others, first)

    def ramp_of(self, value: Any, low: float, high: float) -> Any:
        """From 0 at `low` to 1 at `high`, and no further."""
        scale = 1 / (high - low)
        return self.output("ShaderNodeMath", value, scale, -low * scale, operation="MULTIPLY_ADD", use_clamp=True)

    def vector(self, operation: str, *inputs: Any) -> Any:
        return self.output("ShaderNodeVectorMath", *inputs, operation=operation)

    def dot(self, one: Any, other: Any) -> Any:
        return self.add("ShaderNodeVectorMath", one, other, operation="DOT_PRODUCT").outputs["Value"]

    def mix(self, one: Any, other: Any, share: Any) -> Any:
        """Of two vectors."""
        return self.vector("MULTIPLY_ADD", self.vector("SUBTRACT", other, one), share, one)

    def combine(self, *parts: Any) -> Any:
        return self.output("ShaderNodeCombineXYZ", *parts)

    def separate(self, vector: Any) -> Any:
        return self.add("ShaderNodeSeparateXYZ", vector).outputs

    def value(self, label: str, value: float) -> Any:
        """A number for the artist to change."""
        socket = self.output("ShaderNodeValue", label=label)
        socket.default_value = value
        return socket

    def either(self, condition: Any, otherwise: Any, then: Any = None, kind: str = "GEOMETRY") -> Any:
        """In Geometry Nodes, as are the next four. Only the side that is chosen is evaluated."""
        return self.output("GeometryNodeSwitch", condition, otherwise, then, input_type=kind)

    def attribute(self, name: str, kind: str = "FLOAT") -> Any:
        return self.add("GeometryNodeInputNamedAttribute", name, data_type=kind).outputs

    def store(self, geometry: Any, name: str, value: Any, kind: str = "FLOAT") -> Any:
        return self.output("GeometryNodeStoreNamedAttribute", geometry, {"Name": name, "Value": value}, data_type=kind)

    def capture(self, geometry: Any, **fields: tuple[Any, str]) -> Any:
        """Evaluate fields of these kinds together. Returns the outputs, of which the first is the geometry."""
        node = self.add("GeometryNodeCaptureAttribute", geometry)
        for name, (field, kind) in fields.items():
            node.capture_items.new(kind, name)
            self.tree.links.new(field, node.inputs[name])
        return node.outputs

    def repeat(self, count: Any, **kinds: str) -> tuple[Any, Any]:
        """The two ends of a zone that carries values of these kinds."""
        start, end = self.add("GeometryNodeRepeatInput", count), self.add("GeometryNodeRepeatOutput")
        start.pair_with_output(end)
        end.repeat_items.clear()
        for name, kind in kinds.items():
            end.repeat_items.new(kind, name)
        return start, end

    def ramp(self, value: Any, stops: Mapping[float, Sequence[float]]) -> Any:
        node = self.add("ShaderNodeValToRGB", value)
        elements = node.color_ramp.elements
        for _ in range(len(stops) - len(elements)):
            elements.new(1.0)
        for number, (position, colour) in enumerate(stops.items()):
            elements[number].position, elements[number].color = position, (*colour, 1.0)
        return node.outputs[0]

    def arrange(self) -> None:
        """Put each node in a column left of those that it feeds."""
        fed: dict[Any, list[Any]] = {node: [] for node in self.tree.nodes}
        for link in self.tree.links:
            fed[link.from_node].append(link.to_node)
        columns: dict[Any, int] = {}
        rows: Counter[int] = Counter()
        for node in TopologicalSorter(fed).static_order():
            column = columns[node] = max((columns[end] for end in fed[node]), default=-1) + 1
            node.location = (-220 * column - node.width, -220 * rows[column])
            node.select = False
            rows[column] += 1
