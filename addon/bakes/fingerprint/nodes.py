"""The part of a node tree that leads to its outputs, whatever the nodes are called and wherever they lie."""

from typing import Any

import bpy

from .reader import Reader


def describe(reader: Reader, tree: bpy.types.NodeTree) -> None:
    sources: dict[Any, list[Any]] = {}
    for link in sorted(tree.links, key=lambda link: link.multi_input_sort_id):
        if not link.is_muted:
            sources.setdefault(link.to_socket, []).append(link.from_socket)
    nodes = [node for node in tree.nodes if _is_end(node)]
    numbers = {node: number for number, node in enumerate(nodes)}
    # The list grows while it is read.
    for node in nodes:
        reader.add(reader.struct(node, "paired_output"))
        for socket in (socket for socket in node.inputs if socket.enabled):
            feeding = [source for linked in sources.get(socket, ()) for source in _before_reroutes(linked, sources)]
            for source in feeding:
                if numbers.setdefault(source.node, len(nodes)) == len(nodes):
                    nodes.append(source.node)
            links = [(numbers[source.node], source.identifier) for source in feeding]
            reader.add(links or reader.values(socket, "default_value"))
        if node.bl_idname in ("ShaderNodeValue", "ShaderNodeRGB"):
            reader.add(reader.values(node.outputs[0], "default_value"))
        elif node.bl_idname == "GeometryNodeInputActiveCamera":
            reader.add(reader.refer(reader.context.scene.camera))


def _is_end(node: bpy.types.Node) -> bool:
    """A zone's input acts on its output with no link between them."""
    is_output = node.bl_idname == "NodeGroupOutput" and node.is_active_output
    return bool(is_output or node.bl_idname == "TextureNodeOutput" or "paired_output" in node.bl_rna.properties)


def _before_reroutes(socket: Any, sources: dict[Any, list[Any]]) -> list[Any]:
    passed = set()
    while socket.node.type == "REROUTE":
        if socket in passed or socket.node.inputs[0] not in sources:
            return []
        passed.add(socket)
        socket = sources[socket.node.inputs[0]][0]
    return [socket]
