"""The materials of the liquid presets. Light is absorbed and scattered by the metre, so thin parts are paler."""

import math
from typing import Any

import bpy

from ...solver.scene.liquid_presets import LiquidLook, LiquidPreset
from ..common.nodes import Builder
from . import materials
from .foam import Foam, read

# In m. In a longer domain a liquid has the colours that it would have in this one, and is not just black.
_LONGEST = 0.3
_SIZE = "spindrift_size"
_HEAD = (0.95, 0.91, 0.8)
_LAVA_GLOW = {0.0: (0.0, 0.0, 0.0), 0.3: (0.05, 0.001, 0.0), 0.6: (0.5, 0.02, 0.0), 1.0: (1.0, 0.22, 0.0)}


def of_preset(preset: LiquidPreset, length: float, metres: float) -> bpy.types.Material:
    """For a domain of that length in Blender's units, which stands for so many metres."""
    look = preset.look
    if look.kind == "water":
        return materials.water()
    name = "Molten Lava" if look.kind == "lava" else preset.label
    size = length if look.kind in ("lava", "grains") else length / min(metres, _LONGEST)
    if (material := materials.existing(name)) and math.isclose(material.get(_SIZE, size), size, rel_tol=0.2):
        return material
    material, nodes = materials.new(name, (0.9, 0.15, 0.02) if look.kind == "lava" else look.color)
    material[_SIZE] = size
    if look.kind == "clear":
        material.use_raytrace_refraction = material.use_transparent_shadow = True
        _clear(nodes, look, size)
    else:
        inputs = {"opaque": _opaque, "metal": _metal, "grains": _grains, "lava": _lava}[look.kind](nodes, look, size)
        nodes.add("ShaderNodeOutputMaterial", _principled(nodes, inputs))
    nodes.arrange()
    return material


def _principled(nodes: Builder, inputs: dict[str, Any]) -> Any:
    """A random walk would lose its light in a sheet, and where the surface reaches into a wall."""
    return nodes.output("ShaderNodeBsdfPrincipled", inputs, subsurface_method="BURLEY")


def head() -> bpy.types.Material:
    """Fine foam. Light spreads far in it, and a few larger bubbles show as dimples."""
    if material := materials.existing("Head"):
        return material
    material, nodes = materials.new("Head", _HEAD)
    size = nodes.math(
        "MULTIPLY", nodes.value("Bubble Size", 0.8), nodes.product(read(nodes, "cell"), read(nodes, "metre"))
    )
    place, height = nodes.vector("DIVIDE", nodes.add("ShaderNodeNewGeometry").outputs["Position"], size), 0.0
    for scale, radius in ((1.0, 0.55), (0.37, 0.22)):
        distance = nodes.output("ShaderNodeTexVoronoi", {"Vector": place, "Scale": scale})
        height = nodes.math("MAXIMUM", nodes.ramp_of(distance, radius, 0.6 * radius), height)
    colour = nodes.ramp(height, {0.0: _HEAD, 1.0: (0.8, 0.68, 0.45)})
    bump = nodes.output("ShaderNodeBump", {"Height": height, "Distance": size, "Strength": 0.15}, invert=True)
    inputs = {"Base Color": colour, "Roughness": 0.35, "Specular IOR Level": 0.25, "Normal": bump}
    inputs |= {"Subsurface Weight": 1.0, "Subsurface Radius": (4.0, 3.4, 2.2), "Subsurface Scale": size}
    nodes.add("ShaderNodeOutputMaterial", _principled(nodes, inputs))
    nodes.arrange()
    return material


def _clear(nodes: Builder, look: LiquidLook, metre: float) -> None:
    per_depth = nodes.math("DIVIDE", 1, nodes.value("Colour Depth", look.depth * metre))
    # The node absorbs its density times what its colour lacks.
    strongest = -math.log(min(look.color))
    absorbed = [1 + math.log(part) / strongest for part in look.color]
    volume = nodes.output("ShaderNodeVolumeAbsorption", (*absorbed, 1), nodes.math("MULTIPLY", per_depth, strongest))
    if look.haze:
        density = nodes.math("MULTIPLY", per_depth, nodes.value("Haze", look.haze))
        scattered = nodes.output("ShaderNodeVolumeScatter", (1, 1, 1, 1), density, 0.5)
        volume = nodes.output("ShaderNodeAddShader", volume, scattered)
    dye, foam = materials.dye(nodes, (1.0, 1.0, 1.0)), Foam(nodes, is_level=False)
    glass = {"Roughness": look.roughness, "IOR": look.ior, "Transmission Weight": 1.0}
    surface = foam.over(nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": dye, **glass}), look.color)
    nodes.add("ShaderNodeOutputMaterial", materials.lit_through(nodes, surface, dye), volume, target="CYCLES")
    # Eevee sees only the nearest surface, so that one tints for all.
    tint = nodes.output("ShaderNodeMixRGB", 1.0, (*look.color, 1), dye, blend_type="MULTIPLY")
    surface = foam.over(nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": tint, **glass}), look.color)
    thin = {"Thickness": nodes.value("Thickness", 0.0)}
    nodes.add("ShaderNodeOutputMaterial", materials.lit_through(nodes, surface, tint), thin, target="EEVEE")


def _opaque(nodes: Builder, look: LiquidLook, metre: float) -> dict[str, Any]:
    inputs = {"Base Color": materials.dye(nodes, look.color), "Roughness": look.roughness, "IOR": look.ior}
    if look.depth:
        radius = [max(part / max(look.color), 0.1) for part in look.color]
        inputs |= {"Subsurface Weight": 1.0, "Subsurface Radius": radius, "Subsurface Scale": look.depth * metre}
    return inputs


def _metal(nodes: Builder, look: LiquidLook, _size: float) -> dict[str, Any]:
    return {"Base Color": materials.dye(nodes, look.color), "Roughness": look.roughness, "Metallic": 1.0}


def _carried(nodes: Builder) -> Any:
    """The texture coordinates that move with the liquid. A bake without them has only the position."""
    rest = nodes.combine(*(read(nodes, f"rest_{axis}") for axis in "xyz"))
    has_rest = nodes.math("GREATER_THAN", nodes.dot(rest, rest), 0)
    return nodes.mix(nodes.add("ShaderNodeNewGeometry").outputs["Position"], rest, has_rest)


def _grains(nodes: Builder, look: LiquidLook, length: float) -> dict[str, Any]:
    scale = nodes.math("DIVIDE", 1, nodes.value("Grain Size", length / 350))
    grain = nodes.output("ShaderNodeTexNoise", {"Vector": _carried(nodes), "Scale": scale, "Detail": 2.0})
    shade = nodes.math("MULTIPLY_ADD", grain, 2.0, 0.0)
    bump = nodes.output("ShaderNodeBump", {"Height": grain, "Distance": length / 500, "Strength": 0.7})
    colour = nodes.vector("MULTIPLY", materials.dye(nodes, look.color), shade)
    return {"Base Color": colour, "Roughness": look.roughness, "Normal": bump}


def _lava(nodes: Builder, _look: LiquidLook, length: float) -> dict[str, Any]:
    """A crust grows as the lava ages."""
    plates = {"Vector": _carried(nodes), "Scale": nodes.math("DIVIDE", 1, nodes.value("Crust Size", length / 14))}
    mottling = nodes.output("ShaderNodeTexNoise", {**plates, "Detail": 5.0, "Roughness": 0.6, "Distortion": 0.8})
    # Where the noise crosses its mean it draws winding lines, which stay hot as cracks.
    off_crack = nodes.math("ABSOLUTE", nodes.math("SUBTRACT", mottling, 0.5))
    age = nodes.math("DIVIDE", read(nodes, "age"), nodes.value("Cooling Time", 1.5))
    cooled = nodes.math("MULTIPLY", nodes.math("ADD", age, 0.2), nodes.math("MULTIPLY_ADD", off_crack, 14.0, 0.15))
    glow = nodes.ramp(nodes.math("POWER", 0.37, cooled), _LAVA_GLOW)
    rock = {"Base Color": (0.02, 0.017, 0.015, 1), "Roughness": 0.65, "Specular IOR Level": 0.25}
    return rock | {"Emission Color": glow, "Emission Strength": nodes.value("Glow", 1.6)}
