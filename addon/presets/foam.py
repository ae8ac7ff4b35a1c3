"""Foam on a liquid's surface, from the attributes `foam` and `bubbles`.

Thick foam is a blanket with small holes. As it thins, round holes of three sizes grow until only threads are left
between them, and those fade. Each size is a Voronoi pattern, whose edges are the threads.
"""

from typing import Any

import bpy

from ..common.nodes import Builder

# In seconds. The pattern goes with the liquid for that long, and two of them fade into each other.
_PERIOD = 1.6
# The holes' sizes over the largest, and the cover at which they have closed.
_HOLES = ((1.0, 0.95), (0.34, 1.1), (0.115, 1.35))
# The largest holes, in m and at most in cells.
_SIZE, _MOST_CELLS = 1.1, 12.0
_SHEET = (0.5, 0.58, 0.58)


def read(nodes: Builder, name: str) -> Any:
    """A number of the geometry. That output's name differs between versions."""
    return nodes.add("ShaderNodeAttribute", attribute_name=name).outputs[2]


def _lace(dimensions: str) -> bpy.types.NodeTree:
    """From a place and the cover to how white it is."""
    if tree := bpy.data.node_groups.get((name := f"Spindrift Lace {dimensions}", None)):
        return tree
    nodes = Builder(bpy.data.node_groups.new(name, "ShaderNodeTree"))
    nodes.tree.interface.new_socket("White", in_out="OUTPUT", socket_type="NodeSocketFloat")
    nodes.tree.interface.new_socket("Place", socket_type="NodeSocketVector")
    nodes.tree.interface.new_socket("Cover", socket_type="NodeSocketFloat")
    place, cover = nodes.add("NodeGroupInput").outputs[:2]
    lumps = {"Vector": place, "Scale": 1.1, "Detail": 4.0, "Roughness": 0.56}
    noise = nodes.add("ShaderNodeTexNoise", lumps, noise_dimensions=dimensions).outputs
    bent, white = nodes.vector("MULTIPLY_ADD", noise["Color"], (0.6, 0.6, 0.6), place), 1.0
    own = nodes.math("MULTIPLY", cover, nodes.math("MULTIPLY_ADD", noise[0], 2.7, -0.48))
    for size, closed in _HOLES:
        cells = {"Vector": bent, "Scale": 1 / size}
        centre = nodes.output("ShaderNodeTexVoronoi", cells, voronoi_dimensions=dimensions)
        thread = nodes.output("ShaderNodeTexVoronoi", cells, voronoi_dimensions=dimensions, feature="DISTANCE_TO_EDGE")
        # From 0 on a thread to 1 in the middle of a hole, with round corners.
        depth = nodes.math("DIVIDE", thread, nodes.math("MULTIPLY_ADD", centre, 0.8, nodes.math("ADD", thread, 1e-3)))
        width = nodes.math("MULTIPLY_ADD", nodes.math("POWER", nodes.ramp_of(own, 0.0, closed), 1.4), 1.15, 0.22)
        kept = nodes.ramp_of(nodes.math("DIVIDE", depth, width), 1.0, 0.25)
        white = nodes.math(
            "MULTIPLY", white, nodes.math("MAXIMUM", kept, nodes.math("MULTIPLY_ADD", own, 0.3, 0.35 * (1 - size)))
        )
    grain = nodes.output(
        "ShaderNodeTexNoise", {"Vector": place, "Scale": 30.0, "Detail": 1.0}, noise_dimensions=dimensions
    )
    white = nodes.math("MULTIPLY", white, nodes.math("MULTIPLY_ADD", grain, 1.2, 0.45))
    nodes.add("NodeGroupOutput", nodes.product(nodes.ramp_of(white, 0.08, 0.75), nodes.ramp_of(own, 0.02, 0.25)))
    nodes.arrange()
    return nodes.tree


def _carried(nodes: Builder, cover: Any, dimensions: str) -> Any:
    size = nodes.math(
        "MINIMUM", nodes.value("Lace Size", _SIZE), nodes.math("MULTIPLY", read(nodes, "cell"), _MOST_CELLS)
    )
    size = nodes.math("MULTIPLY", size, read(nodes, "metre"))
    position = nodes.add("ShaderNodeNewGeometry").outputs["Position"]
    velocity = nodes.add("ShaderNodeAttribute", attribute_name="drift").outputs["Vector"]
    total = 0.0
    for lag in (0.0, 0.5):
        phase = nodes.math(
            "SUBTRACT", nodes.math("FRACT", nodes.math("MULTIPLY_ADD", read(nodes, "time"), 1 / _PERIOD, lag)), 0.5
        )
        weight = nodes.ramp_of(nodes.math("ABSOLUTE", phase), 0.4, 0.1)
        place = nodes.vector("MULTIPLY_ADD", velocity, nodes.math("MULTIPLY", phase, -_PERIOD), position)
        place = nodes.vector("ADD", nodes.vector("DIVIDE", place, size), (17 * lag, 5 * lag, 0))
        white = nodes.output("ShaderNodeGroup", place, cover, node_tree=_lace(dimensions))
        total = nodes.math("MULTIPLY_ADD", white, weight, total)
    return total


class Foam:
    def __init__(self, nodes: Builder, *, is_level: bool) -> None:
        """A surface that `is_level` gets a flat pattern, which renders faster."""
        self._nodes = nodes
        cover = nodes.math("MULTIPLY", read(nodes, "foam"), nodes.value("Foam Amount", 1.0))
        self._white = _carried(nodes, cover, "2D" if is_level else "3D")
        self._has_foam = nodes.math("GREATER_THAN", cover, 0.01)
        cloud = nodes.math("MULTIPLY_ADD", cover, 0.45, nodes.math("MULTIPLY", read(nodes, "bubbles"), 0.6))
        self._cloud = nodes.math("MINIMUM", nodes.math("MULTIPLY", cloud, nodes.value("Bubble Cloud", 1.0)), 0.85)
        self._colour = nodes.ramp(self._white, {0.0: (0.5, 0.68, 0.7), 1.0: (0.88, 0.9, 0.9)})

    def over(self, water: Any, cloud: tuple[float, float, float]) -> Any:
        """A shader for the water with its foam. Bubbles give it the colour `cloud`."""
        nodes = self._nodes
        # An upright surface is mostly a sheet, with too little water to tint it.
        upwards = nodes.separate(nodes.add("ShaderNodeNewGeometry").outputs["Normal"])[2]
        colour = nodes.ramp(nodes.math("ABSOLUTE", upwards), {0.35: _SHEET, 0.75: cloud})
        clouded = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": colour, "Roughness": 0.15, "IOR": 1.333})
        white = nodes.output("ShaderNodeBsdfDiffuse", self._colour)
        water = nodes.output("ShaderNodeMixShader", self._cloud, water, clouded)
        foamy = nodes.output("ShaderNodeMixShader", self._white, water, white)
        # Cycles skips the side of a mix that has no share, and with that the pattern.
        whole = nodes.output("ShaderNodeMixShader", self._has_foam, water, foamy)
        is_spray = nodes.math(
            "GREATER_THAN", nodes.math("MULTIPLY", read(nodes, "torn"), nodes.value("Hide Torn Drops", 1.0)), 0.4
        )
        return nodes.output("ShaderNodeMixShader", is_spray, whole, nodes.output("ShaderNodeBsdfTransparent"))
