"""The node group that makes an artist's own material look wet, by the collider's wet map."""

from typing import Any

import bpy

from ..common import compat
from ..common.nodes import Builder
from .foam import read

_NAME = "Spindrift Wet"
_INPUTS = {"Base Color": "NodeSocketColor", "Roughness": "NodeSocketFloat"}


def group() -> Any:
    """Water in the pores darkens and deepens a colour. The gloss is that of a film, which is the first to dry."""
    if tree := bpy.data.node_groups.get((_NAME, None)):
        return tree
    nodes = Builder(bpy.data.node_groups.new(_NAME, "ShaderNodeTree"))
    new_socket = nodes.tree.interface.new_socket
    for name, kind in _INPUTS.items():
        new_socket(name, socket_type=kind)
        new_socket(name, in_out="OUTPUT", socket_type=kind)
    new_socket("Wet", in_out="OUTPUT", socket_type="NodeSocketFloat")
    for name, value in {"Darkening": 0.6, "Wet Roughness": 0.08}.items():
        socket = new_socket(name, socket_type="NodeSocketFloat")
        socket.subtype, socket.default_value, socket.min_value, socket.max_value = "FACTOR", value, 0.0, 1.0
    inputs, is_back = nodes.add("NodeGroupInput").outputs, nodes.add("ShaderNodeNewGeometry").outputs["Backfacing"]
    wet = nodes.output("ShaderNodeMix", is_back, None, read(nodes, "wet"), read(nodes, "wet_back"))
    dark = nodes.math("MULTIPLY", nodes.ramp_of(wet, 0.03, 0.6), inputs["Darkening"])
    deeper = nodes.output("ShaderNodeGamma", inputs["Base Color"], nodes.math("MULTIPLY_ADD", dark, 0.7, 1.0))
    colour = nodes.vector("MULTIPLY", deeper, nodes.math("MULTIPLY_ADD", dark, -0.6, 1.0))
    glossy = nodes.math("MINIMUM", inputs["Roughness"], inputs["Wet Roughness"])
    roughness = nodes.output("ShaderNodeMix", nodes.ramp_of(wet, 0.4, 0.9), None, inputs["Roughness"], glossy)
    nodes.add("NodeGroupOutput", colour, roughness, wet)
    nodes.arrange()
    return nodes.tree


def dry_shaders(material: bpy.types.Material) -> list[Any]:
    """Its Principled BSDFs that the group does not feed yet."""
    shaders = [node for node in compat.shader_tree(material).nodes if node.type == "BSDF_PRINCIPLED"]
    return [node for node in shaders if not any(map(_is_from_group, node.inputs["Base Color"].links))]


def _is_from_group(link: Any) -> bool:
    return link.from_node.type == "GROUP" and link.from_node.node_tree == bpy.data.node_groups.get((_NAME, None))


def wet_shader(shader: Any) -> None:
    """Put the group between a Principled BSDF and what it has been given."""
    nodes, sockets = Builder(shader.id_data), {name: shader.inputs[name] for name in _INPUTS}
    given = {name: one.links[0].from_socket if one.links else one.default_value for name, one in sockets.items()}
    node = nodes.add(
        "ShaderNodeGroup", given, node_tree=group(), location=(shader.location.x - 200, shader.location.y + 220)
    )
    for name, socket in sockets.items():
        nodes.tree.links.new(node.outputs[name], socket)
