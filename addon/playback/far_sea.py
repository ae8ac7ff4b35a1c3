"""The Geometry Nodes that carry a tank's surface on to the horizon, and ripple both alike. All lengths are in m.

Rings of vertices go out from the bake's outline, ever further apart. They take the height of the wake and of the waves
that the tank simulates. The shorter waves then move all vertices, as far as the mesh is fine enough to show them.
"""

import math
from typing import Any

from ..common.nodes import Builder

# In the viewport and in a render.
_RINGS = (90, 320)
# From the first ring to the last, their spacing grows by e to this power. The outermost hurry on to the horizon.
_GROWTH, _OUTER, _HURRY = 5.0, 0.88, 25.0
# In cells: how far the height and the foam that the tank has at a wall, or in shallows, reach into the far sea.
_WALL_REACH, _SURF_REACH = 16.0, 60.0
# The floor's depth, over the distance to the horizon.
_FLOOR = 0.02
# The vertices along a wave, between which it fades out of the mesh.
_TOO_FEW, _ENOUGH = 2.5, 5.0
# How far water moves towards a ripple's crest, which sharpens it. In a real wave that is 1.
_CHOP = 1.0


class _Rows:
    """A file's vertices as a table."""

    def __init__(self, nodes: Builder, mesh: Any) -> None:
        self._nodes, self._mesh = nodes, mesh
        self.count = nodes.add("GeometryNodeAttributeDomainSize", mesh).outputs["Point Count"]

    def _at(self, row: Any, value: Any, kind: str) -> Any:
        given = {"Value": value, "Index": row}
        return self._nodes.output("GeometryNodeSampleIndex", self._mesh, given, data_type=kind, clamp=True)

    def number(self, name: str, row: Any) -> Any:
        return self._at(row, self._nodes.attribute(name)[0], "FLOAT")

    def vector(self, row: Any, *names: str) -> Any:
        """The position, unless three attributes are named."""
        nodes = self._nodes
        parts = [nodes.attribute(name)[0] for name in names]
        return self._at(
            row, nodes.combine(*parts) if names else nodes.output("GeometryNodeInputPosition"), "FLOAT_VECTOR"
        )


def extend(nodes: Builder, inputs: Any) -> Any:
    """The "Mesh" is a tank's surface, or else has "Points" that only ride the ripples. It has its `velocity`. The other
    inputs are the files of their names."""
    table, tank = _Rows(nodes, inputs["Waves"]), inputs["Mesh"]
    cell, outline, wake = table.number("size", 0), _Rows(nodes, inputs["Outline"]), _Rows(nodes, inputs["Wake"])
    both = nodes.output("GeometryNodeJoinGeometry", _rings(nodes, outline, table, wake))
    nodes.tree.links.new(nodes.store(tank, "spacing", nodes.math("MULTIPLY", cell, 0.5)), both.node.inputs[0])
    seam = {"Selection": nodes.attribute("outline")[0], "Distance": nodes.math("MULTIPLY", cell, 0.1)}
    whole = nodes.output("GeometryNodeMergeByDistance", both, seam)
    ashore = nodes.output("GeometryNodeBlurAttribute", nodes.attribute("ashore")[0], {"Iterations": 4})
    whole = nodes.either(inputs["Points"], nodes.store(whole, "ashore", ashore), tank)
    whole = kept = _rippled(nodes, whole, inputs["Waves"])
    for name in ("outline", "far", "spacing"):
        whole = nodes.output("GeometryNodeRemoveAttribute", whole, {"Name": name})
    return nodes.either(inputs["Points"], whole, kept)


def _rings(nodes: Builder, outline: _Rows, waves: _Rows, wake: _Rows) -> Any:
    """The last two close the sea from below, so that a material's volume has an end."""
    middle, cell = waves.vector(0), waves.number("size", 0)
    count = nodes.either(nodes.output("GeometryNodeIsViewport"), _RINGS[1], _RINGS[0], "INT")
    sizes = {"Vertices": outline.count, "Side Segments": nodes.math("ADD", count, 2)}
    mesh, index = (
        nodes.output("GeometryNodeMeshCylinder", sizes, fill_type="NONE"),
        nodes.output("GeometryNodeInputIndex"),
    )
    ring = nodes.math("FLOOR", nodes.math("DIVIDE", nodes.math("ADD", index, 0.5), outline.count))
    row = nodes.math("SUBTRACT", index, nodes.math("MULTIPLY", ring, outline.count))
    start, share = outline.vector(row), nodes.math("MINIMUM", nodes.math("DIVIDE", ring, count), 1.0)

    grown = nodes.math("EXPONENT", nodes.math("MULTIPLY", share, _GROWTH))
    hurry = nodes.math("POWER", _HURRY, nodes.math("POWER", nodes.ramp_of(share, _OUTER, 1.0), 2))
    reach = nodes.math("MULTIPLY", cell, 0.5 * _RINGS[1] / _GROWTH)
    distance = nodes.product(nodes.math("SUBTRACT", grown, 1), hurry, reach)
    outwards = nodes.vector("NORMALIZE", nodes.vector("MULTIPLY", nodes.vector("SUBTRACT", start, middle), (1, 1, 0)))
    place = nodes.vector("MULTIPLY_ADD", outwards, distance, start)

    own = nodes.separate(_sampled(nodes, wake, place))
    excess = nodes.product(
        outline.number("excess", row), nodes.ramp_of(nodes.math("DIVIDE", distance, cell), _WALL_REACH, 0)
    )
    level = nodes.separate(middle)[2]
    is_far = nodes.math("GREATER_THAN", ring, 0.5)
    height = nodes.either(
        is_far, nodes.separate(start)[2], nodes.math("ADD", nodes.math("ADD", level, own[0]), excess), "FLOAT"
    )
    floor = nodes.math("MULTIPLY_ADD", reach, -_FLOOR * _HURRY * math.exp(_GROWTH), level)
    height = nodes.either(nodes.math("GREATER_THAN", ring, count), height, floor, "FLOAT")
    place = nodes.either(nodes.math("GREATER_THAN", ring, nodes.math("ADD", count, 1)), place, middle, "VECTOR")

    velocity = nodes.vector("MULTIPLY_ADD", own[1], (0, 0, 1), waves.vector(0, "vx", "vy", "vz"))
    velocity = nodes.either(is_far, outline.vector(row, "vx", "vy", "vz"), velocity, "VECTOR")
    mesh = nodes.store(mesh, "velocity", velocity, "FLOAT_VECTOR")
    spacing = nodes.product(grown, hurry, nodes.math("DIVIDE", nodes.math("MULTIPLY", reach, _GROWTH), count))
    surf = nodes.product(
        outline.number("foam", row), nodes.ramp_of(nodes.math("DIVIDE", distance, cell), _SURF_REACH, 0)
    )
    named = {
        "foam": nodes.math("MAXIMUM", own[2], surf),
        "spacing": spacing,
        "outline": nodes.math("SUBTRACT", 1, is_far),
    }
    openness = outline.number("openness", row)
    named |= {"far": nodes.math("MULTIPLY", is_far, openness), "ashore": nodes.math("SUBTRACT", 1, openness)}
    for name, value in named.items():
        mesh = nodes.store(mesh, name, value)
    x, y, _ = nodes.separate(place)
    return nodes.output("GeometryNodeSetPosition", mesh, {"Position": nodes.combine(x, y, height)})


def _sampled(nodes: Builder, wake: _Rows, place: Any) -> Any:
    """The wake's height, its rate of rise and its foam, between the samples of its grid."""
    last = nodes.math("SUBTRACT", wake.count, 1)
    columns = nodes.math("ADD", wake.number("column", last), 1)
    rows, first = nodes.math("DIVIDE", wake.count, columns), wake.vector(0)
    offset, lows, shares = nodes.vector("SUBTRACT", place, first), [], []
    for count, end in (
        (columns, nodes.math("SUBTRACT", columns, 1)),
        (rows, nodes.math("SUBTRACT", wake.count, columns)),
    ):
        side = nodes.vector("MULTIPLY", nodes.vector("SUBTRACT", wake.vector(end), first), (1, 1, 0))
        along = nodes.ramp_of(nodes.math("DIVIDE", nodes.dot(offset, side), nodes.dot(side, side)), 0, 1)
        along = nodes.math("MULTIPLY", along, nodes.math("SUBTRACT", count, 1.001))
        lows.append(nodes.math("FLOOR", along))
        shares.append(nodes.math("FRACT", along))
    corner = nodes.math("MULTIPLY_ADD", lows[1], columns, lows[0])

    def line(row: Any) -> Any:
        first, second = (wake.vector(one, "height", "vz", "foam") for one in (row, nodes.math("ADD", row, 1)))
        return nodes.mix(first, second, shares[0])

    return nodes.mix(line(corner), line(nodes.math("ADD", corner, columns)), shares[1])


def _rippled(nodes: Builder, mesh: Any, waves: Any) -> Any:
    """Move vertices by the waves that they lack. Those that the mesh is too coarse for add to its attribute `chop`,
    the mean square of their slope."""
    table = _Rows(nodes, waves)
    place = nodes.vector("SUBTRACT", nodes.output("GeometryNodeInputPosition"), table.vector(0))
    far, afloat = nodes.attribute("far")[0], nodes.math("SUBTRACT", 1, nodes.attribute("ashore")[0])
    spacing = nodes.math("MAXIMUM", nodes.attribute("spacing")[0], nodes.math("MULTIPLY", table.number("size", 0), 0.5))
    start, end = nodes.repeat(
        nodes.math("SUBTRACT", table.count, 1), Row="INT", Way="VECTOR", Speed="VECTOR", Chop="FLOAT"
    )
    row = nodes.math("ADD", start.outputs["Row"], 1)
    wave, height, simulated = table.vector(row), table.number("size", row), table.number("simulated", row)
    vector = nodes.vector("MULTIPLY", wave, (1, 1, 0))
    number = nodes.math("SQRT", nodes.dot(vector, vector))
    phase = nodes.math("ADD", nodes.dot(place, vector), nodes.separate(wave)[2])
    cosine, sine = nodes.math("COSINE", phase), nodes.math("SINE", phase)
    shown = nodes.ramp_of(nodes.math("DIVIDE", nodes.math("DIVIDE", 2 * math.pi, number), spacing), _TOO_FEW, _ENOUGH)
    share = nodes.math("MULTIPLY", shown, nodes.either(simulated, afloat, far, "FLOAT"))
    chop = nodes.math("DIVIDE", nodes.product(nodes.math("SUBTRACT", simulated, 1), height, _CHOP), number)
    swing = nodes.vector("MULTIPLY_ADD", vector, chop, nodes.combine(0, 0, height))
    moves = {"Way": (swing, sine, cosine), "Speed": (table.vector(row, "vx", "vy", "vz"), cosine, sine)}
    for name, (size, level, upright) in moves.items():
        moved = nodes.vector("MULTIPLY", size, nodes.combine(level, level, upright))
        nodes.tree.links.new(nodes.vector("MULTIPLY_ADD", moved, share, start.outputs[name]), end.inputs[name])
    slope = nodes.product(height, height, number, number, 0.5)
    lost = nodes.math("MULTIPLY_ADD", nodes.math("SUBTRACT", 1, shown), slope, start.outputs["Chop"])
    nodes.tree.links.new(lost, end.inputs["Chop"])
    nodes.tree.links.new(row, end.inputs["Row"])

    velocity = nodes.vector("ADD", nodes.attribute("velocity", "FLOAT_VECTOR")[0], end.outputs["Speed"])
    captured = nodes.capture(
        mesh, velocity=(velocity, "VECTOR"), way=(end.outputs["Way"], "VECTOR"), chop=(end.outputs["Chop"], "FLOAT")
    )
    mesh = nodes.store(
        nodes.store(captured[0], "velocity", captured["velocity"], "FLOAT_VECTOR"), "chop", captured["chop"]
    )
    return nodes.output("GeometryNodeSetPosition", mesh, {"Offset": captured["way"]})
