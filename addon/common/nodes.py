"""Writing node trees as expressions."""

from collections import Counter
from collections.abc import Mapping, Sequence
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

    def ramp(self, value: Any, stops: Mapping[float, Sequence[float]]) -> Any:
        node = self.add("ShaderNodeValToRGB", value)
        elements = node.color_ramp.elements
        for _ in range(len(stops) - len(elements)):
            elements.new(1.0)
        for number, (position, colour) in enumerate(stops.items()):
            elements[number].position, elements[number].color = position, (*colour, 1.0)
        return node.outputs[0]

    def arrange(self) -> None:
        """Put each node in a column left of those that it feeds. They must have been added in order of flow."""
        columns: dict[Any, int] = {}
        rows: Counter[int] = Counter()
        links = [(link.from_node, link.to_node) for link in self.tree.links]
        for node in reversed(list(self.tree.nodes)):
            fed = [columns[end] for start, end in links if start == node]
            column = columns[node] = max(fed, default=-1) + 1
            node.location = (-220 * column - node.width, -220 * rows[column])
            node.select = False
            rows[column] += 1
