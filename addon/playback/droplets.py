"""In a render each point of spray is a puff of droplets, which drift apart. As one ball it would look like a bead."""

from typing import Any

from ..common.nodes import Builder

_DROPLETS = 10
# How fast they part in m/s, and over how many seconds of their way they are strewn.
_PARTING, _TRAIL = 0.3, 0.03
# The least and the greatest radius, over the point's. Most are small.
_SMALLEST, _LARGEST = 0.15, 0.6


def atomised(nodes: Builder, points: Any, metre: Any) -> Any:
    """Of a cloud of whitewater. A point's radius stays the same until it fades, and so chooses its droplets."""
    is_spray = nodes.math("LESS_THAN", nodes.attribute("kind")[0], 0.5)
    count = nodes.math("MULTIPLY_ADD", is_spray, _DROPLETS - 1, 1)
    copies = nodes.add("GeometryNodeDuplicateElements", points, {"Amount": count}).outputs
    radius = nodes.output("GeometryNodeInputRadius")
    seed = nodes.combine(radius, copies["Duplicate Index"], 0.0)
    chance = nodes.add("ShaderNodeTexWhiteNoise", seed).outputs
    size, lag, pace = nodes.separate(nodes.add("ShaderNodeTexWhiteNoise", chance["Color"]).outputs["Color"])
    reach = nodes.product(nodes.math("ADD", nodes.attribute("age")[0], 0.1), pace, metre, _PARTING)
    aside = nodes.vector(
        "MULTIPLY", nodes.vector("NORMALIZE", nodes.vector("SUBTRACT", chance["Color"], (0.5,) * 3)), reach
    )
    behind = nodes.math("MULTIPLY", lag, -_TRAIL)
    offset = nodes.vector("MULTIPLY_ADD", nodes.attribute("velocity", "FLOAT_VECTOR")[0], behind, aside)
    strewn = nodes.output("GeometryNodeSetPosition", copies[0], is_spray, {"Offset": offset})
    share = nodes.math("MULTIPLY_ADD", nodes.math("POWER", size, 3), _LARGEST - _SMALLEST, _SMALLEST)
    return nodes.output("GeometryNodeSetPointRadius", strewn, is_spray, nodes.math("MULTIPLY", radius, share))
