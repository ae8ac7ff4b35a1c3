"""Sea water, which has depth and colour, and ripples too small for any mesh."""

from typing import Any

import bpy

from ..common.nodes import Builder
from .foam import Foam, read
from .materials import existing, new

# In 1/m, for red, green and blue: what clear coastal water absorbs.
_ABSORBED = (0.6, 0.13, 0.11)
# What comes back up from deep water, and from bubbles under the surface.
_BODY, _CLOUD = (0.003, 0.022, 0.036), (0.13, 0.36, 0.38)
# The ripples' sizes in m, how fast they change in 1/s, and their slopes.
_RIPPLES = ((0.22, 2.6, 0.3), (1.1, 1.0, 0.32))
# In m: of the waves that the far mesh is too coarse for.
_CHOP_SIZE = 5.0


def _slopes(nodes: Builder, size: float, pace: float) -> Any:
    x, y, _ = nodes.separate(
        nodes.vector("DIVIDE", nodes.add("ShaderNodeNewGeometry").outputs["Position"], read(nodes, "metre"))
    )
    place = nodes.combine(
        *(nodes.math("DIVIDE", part, size) for part in (x, y)), nodes.math("MULTIPLY", read(nodes, "time"), pace)
    )
    noise = nodes.add("ShaderNodeTexNoise", {"Vector": place, "Scale": 1.0, "Detail": 1.0}).outputs["Color"]
    return nodes.vector("MULTIPLY_ADD", noise, (1, 1, 0), (-0.5, -0.5, 0))


def _normal(nodes: Builder) -> Any:
    """Tilted directly, since a Bump node fades with distance and would leave a mirror at the horizon."""
    normal, strength = nodes.add("ShaderNodeNewGeometry").outputs["Normal"], nodes.value("Ripples", 1.0)
    chop = nodes.math("MULTIPLY", nodes.math("SQRT", read(nodes, "chop")), 5.0)
    normal = nodes.vector("MULTIPLY_ADD", _slopes(nodes, _CHOP_SIZE, 0.5), chop, normal)
    for size, pace, slope in _RIPPLES:
        normal = nodes.vector(
            "MULTIPLY_ADD", _slopes(nodes, size, pace), nodes.math("MULTIPLY", strength, slope), normal
        )
    return nodes.vector("NORMALIZE", normal)


def sea(metres_per_unit: float) -> bpy.types.Material:
    if material := existing("Sea"):
        return material
    material, nodes = new("Sea", (0.02, 0.12, 0.18))
    material.roughness, material.use_transparent_shadow = 0.15, True
    foam, normal = Foam(nodes, is_level=True), _normal(nodes)
    colour = nodes.output("ShaderNodeRGB", label="Deep Colour")
    colour.default_value = (*_BODY, 1)
    surface = {"Roughness": 0.06, "IOR": 1.333, "Normal": normal}
    glass = nodes.output(
        "ShaderNodeBsdfPrincipled", {"Base Color": (1, 1, 1, 1), "Transmission Weight": 1.0, **surface}
    )
    # A scattering volume would only be noisier. Over a bed that shows, this is too faint to matter.
    facing = nodes.math("SUBTRACT", 1, nodes.output("ShaderNodeFresnel", 1.333, normal))
    body = nodes.output("ShaderNodeBsdfDiffuse", nodes.vector("MULTIPLY", colour, facing))
    ray = nodes.add("ShaderNodeLightPath").outputs
    is_lighting = nodes.math("MAXIMUM", ray["Is Shadow Ray"], ray["Is Diffuse Ray"])
    clear = nodes.output("ShaderNodeBsdfTransparent")
    shader = nodes.output(
        "ShaderNodeMixShader", is_lighting, foam.over(nodes.output("ShaderNodeAddShader", glass, body), _CLOUD), clear
    )
    density = nodes.math("MULTIPLY", nodes.value("Murkiness", 1.0), metres_per_unit)
    volume = nodes.output("ShaderNodeVolumeAbsorption", (*(1 - part for part in _ABSORBED), 1), density)
    nodes.add("ShaderNodeOutputMaterial", shader, volume, target="CYCLES")

    # Eevee cannot look into water. There it is opaque, except where it lies close over the ground.
    opaque = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": colour, **surface})
    shallow = nodes.output("ShaderNodeMixShader", nodes.math("MULTIPLY", read(nodes, "ashore"), 0.6), opaque, clear)
    nodes.add(
        "ShaderNodeOutputMaterial",
        nodes.output("ShaderNodeMixShader", is_lighting, foam.over(shallow, _CLOUD), clear),
        target="EEVEE",
    )
    nodes.arrange()
    return material
