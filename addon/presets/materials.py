"""The materials of liquids and their point clouds, and the render settings without which water turns black."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy

from ...solver.scene import looks
from ..common import compat
from ..common.nodes import Builder
from .foam import Foam, read

Colour = tuple[float, float, float]

# A ray that runs out of bounces is black. Splashes in a glass take many, and reflection inside water counts as glossy.
_LEAST_BOUNCES = {"max_bounces": 24, "transmission_bounces": 24, "glossy_bounces": 12, "transparent_max_bounces": 32}
_WATER_IN_VIEWPORT = (0.2, 0.5, 0.8)
_LAVA_GLOW = ((0.0, (0.0, 0.0, 0.0)), (0.3, (0.05, 0.001, 0.0)), (0.6, (0.5, 0.02, 0.0)), (1.0, (1.0, 0.22, 0.0)))


@dataclass(frozen=True)
class _Clear:
    """A liquid that light passes through."""

    ior: float
    viewport: Colour
    tint: Colour
    """At each surface that light crosses."""
    shadow: Colour
    eevee: tuple[Colour, Colour]
    """Eevee sees only the nearest surface, so that one tints for all: seen from the front, and edge-on."""


_CLEAR = {
    "Water": _Clear(
        1.333, _WATER_IN_VIEWPORT, (0.82, 0.94, 1.0), (0.82, 0.91, 0.96), ((0.74, 0.89, 1.0), (0.2, 0.45, 0.68))
    ),
    "Oil": _Clear(
        1.47, (0.6, 0.55, 0.08), (0.88, 0.8, 0.22), (0.88, 0.82, 0.35), ((0.82, 0.74, 0.16), (0.4, 0.33, 0.02))
    ),
    "Honey": _Clear(
        1.5, (0.8, 0.35, 0.03), (0.95, 0.5, 0.05), (0.92, 0.6, 0.15), ((0.9, 0.42, 0.03), (0.45, 0.13, 0.0))
    ),
}


def existing(name: str) -> bpy.types.Material | None:
    return bpy.data.materials.get((f"Spindrift {name}", None))


def new(name: str, in_viewport: Colour) -> tuple[bpy.types.Material, Builder]:
    material = bpy.data.materials.new(f"Spindrift {name}")
    material.diffuse_color = (*in_viewport, 1.0)
    nodes = Builder(compat.shader_tree(material))
    nodes.tree.nodes.clear()
    return material, nodes


def _dye(nodes: Builder, otherwise: Colour) -> Any:
    """The liquid's colour. A missing attribute reads as zero, which the readers never store."""
    colour = nodes.add("ShaderNodeAttribute", attribute_name="Color").outputs
    return nodes.output(
        "ShaderNodeMixRGB", nodes.math("GREATER_THAN", read(nodes, "Color"), 0), (*otherwise, 1), colour["Color"]
    )


def water() -> bpy.types.Material:
    return clear("Water")


def clear(name: str) -> bpy.types.Material:
    if material := existing(name):
        return material
    look = _CLEAR[name]
    material, nodes = new(name, look.viewport)
    material.roughness = 0.15
    material.use_raytrace_refraction = material.use_transparent_shadow = True
    dye, foam = _dye(nodes, (1.0, 1.0, 1.0)), Foam(nodes, is_level=False)

    def dyed(tint: Any) -> Any:
        return nodes.output("ShaderNodeMixRGB", 1.0, tint, dye, blend_type="MULTIPLY")

    glass = {"Roughness": 0.03, "IOR": look.ior, "Transmission Weight": 1.0}
    surface = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": dyed((*look.tint, 1)), **glass})
    # Lamps cannot be found through a refracting surface, so without this all that is under water lies in shadow.
    # Diffuse rays pass as well, or they would bring the same light a second time, as fireflies.
    ray = nodes.add("ShaderNodeLightPath").outputs
    is_lighting = nodes.math("MAXIMUM", ray["Is Shadow Ray"], ray["Is Diffuse Ray"])
    shadow = nodes.output("ShaderNodeBsdfTransparent", dyed((*look.shadow, 1)))
    shader = nodes.output("ShaderNodeMixShader", is_lighting, foam.over(surface, look.shadow), shadow)
    nodes.add("ShaderNodeOutputMaterial", shader, target="CYCLES")
    edge_on = nodes.add("ShaderNodeLayerWeight").outputs["Facing"]
    tint = nodes.output("ShaderNodeMixRGB", edge_on, *((*colour, 1) for colour in look.eevee))
    tinted = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": dyed(tint), **glass})
    shader = nodes.output("ShaderNodeMixShader", is_lighting, foam.over(tinted, look.shadow), shadow)
    # Eevee would otherwise refract as through a ball the size of the whole liquid.
    nodes.add("ShaderNodeOutputMaterial", shader, {"Thickness": nodes.value("Thickness", 0.0)}, target="EEVEE")
    nodes.arrange()
    return material


def paint() -> bpy.types.Material:
    """As white as milk, unless the liquid has a colour."""
    if material := existing("Paint"):
        return material
    white = (0.9, 0.89, 0.84)
    material, nodes = new("Paint", white)
    glossy = {"Base Color": _dye(nodes, white), "Roughness": 0.1, "IOR": 1.35}
    nodes.add("ShaderNodeOutputMaterial", nodes.output("ShaderNodeBsdfPrincipled", glossy))
    nodes.arrange()
    return material


def lava(size: float) -> bpy.types.Material:
    """A new material, for a domain of this length in the scene's units. A crust grows as the lava ages."""
    material, nodes = new("Molten Lava", (0.9, 0.15, 0.02))
    position = nodes.add("ShaderNodeNewGeometry").outputs["Position"]
    plates = {"Vector": position, "Scale": nodes.math("DIVIDE", 1, nodes.value("Crust Size", size / 14))}
    mottling = nodes.output("ShaderNodeTexNoise", {**plates, "Detail": 5.0, "Roughness": 0.6, "Distortion": 0.8})
    # Where the noise crosses its mean it draws winding lines, which stay hot as cracks.
    off_crack = nodes.math("ABSOLUTE", nodes.math("SUBTRACT", mottling, 0.5))
    age = nodes.math("DIVIDE", read(nodes, "age"), nodes.value("Cooling Time", 1.5))
    cooled = nodes.math("MULTIPLY", nodes.math("ADD", age, 0.2), nodes.math("MULTIPLY_ADD", off_crack, 14.0, 0.15))
    glow = nodes.add("ShaderNodeValToRGB", nodes.math("POWER", 0.37, cooled))
    stops = glow.color_ramp.elements
    for place, colour in _LAVA_GLOW:
        (stops[-1] if place == 1 else stops.new(place) if place else stops[0]).color = (*colour, 1)
    rock = {"Base Color": (0.02, 0.017, 0.015, 1), "Roughness": 0.65, "Specular IOR Level": 0.25}
    emission = {"Emission Color": glow.outputs[0], "Emission Strength": nodes.value("Glow", 1.6)}
    nodes.add("ShaderNodeOutputMaterial", nodes.output("ShaderNodeBsdfPrincipled", {**rock, **emission}))
    nodes.arrange()
    return material


def _particles(nodes: Builder) -> Any:
    return nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": _dye(nodes, (0.08, 0.3, 0.8)), "Roughness": 0.35})


def _boundary(nodes: Builder) -> Any:
    return nodes.output("ShaderNodeBsdfDiffuse", (0.9, 0.4, 0.08, 1))


def _whitewater(nodes: Builder) -> Any:
    """Each point stands for many bubbles or drops, which scatter light both ways. Clear ones would only add noise."""
    white = (0.95, 0.97, 1.0, 1)
    front = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": white, "Roughness": 0.3, "IOR": 1.333})
    scattered = nodes.output("ShaderNodeMixShader", 0.25, front, nodes.output("ShaderNodeBsdfTranslucent", white))
    kind, opacity = read(nodes, "kind"), None
    for number, (name, value) in enumerate({"Spray": 0.7, "Foam": 1.0, "Bubble": 0.45}.items()):
        is_kind = nodes.math("COMPARE", kind, number, 0.5)
        opacity = nodes.math("MULTIPLY_ADD", is_kind, nodes.value(f"{name} Opacity", value), opacity or 0.0)
    # With full shadows thick foam would be grey, since few of its many bounces are traced.
    is_shadow = nodes.add("ShaderNodeLightPath").outputs["Is Shadow Ray"]
    opacity = nodes.math("MULTIPLY", opacity, nodes.math("MULTIPLY_ADD", is_shadow, -0.75, 1.0))
    return nodes.output("ShaderNodeMixShader", opacity, nodes.output("ShaderNodeBsdfTransparent"), scattered)


def _embers(nodes: Builder) -> Any:
    """They cool as their life runs out, some sooner than others."""
    life, chance = (read(nodes, name) for name in ("life", "random"))
    heat = nodes.math("MULTIPLY", life, nodes.math("MULTIPLY_ADD", chance, 0.5, 0.5))
    colour, glow = nodes.ramp(heat, looks.EMBER), nodes.value("Glow", looks.EMBER_GLOW)
    coal = {"Base Color": (0.02, 0.02, 0.02, 1), "Roughness": 1.0}
    return nodes.output("ShaderNodeBsdfPrincipled", {**coal, "Emission Color": colour, "Emission Strength": glow})


def _specks(dark: Colour, light: Colour, nodes: Builder) -> Any:
    colour = nodes.output("ShaderNodeMixRGB", read(nodes, "random"), (*dark, 1), (*light, 1))
    return nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": colour, "Roughness": 0.8})


TRACER_LOOKS = ("Embers", "Ash", "Dust", "Flotsam")
"""A .blend stores the place in this list."""
_CLOUDS: dict[str, tuple[Colour, Any]] = {
    "embers": ((1.0, 0.3, 0.02), _embers),
    "ash": ((0.2, 0.2, 0.2), partial(_specks, (0.02, 0.02, 0.02), (0.35, 0.34, 0.33))),
    "dust": ((0.7, 0.65, 0.55), partial(_specks, *looks.DUST)),
    "flotsam": ((0.2, 0.15, 0.04), partial(_specks, (0.08, 0.045, 0.015), (0.25, 0.28, 0.05))),
    "particles": (_WATER_IN_VIEWPORT, _particles),
    "whitewater": ((1.0, 1.0, 1.0), _whitewater),
    "boundary": ((0.9, 0.4, 0.08), _boundary),
}


def of_cloud(part: str) -> bpy.types.Material:
    if material := existing(part.title()):
        return material
    in_viewport, shader = _CLOUDS[part]
    material, nodes = new(part.title(), in_viewport)
    material.use_transparent_shadow = True
    nodes.add("ShaderNodeOutputMaterial", shader(nodes))
    nodes.arrange()
    return material


def mist() -> bpy.types.Material:
    if material := existing("Mist"):
        return material
    material, nodes = new("Mist", (1.0, 1.0, 1.0))
    density = nodes.math("MULTIPLY", read(nodes, "mist"), nodes.value("Thickness", 2.0))
    nodes.add("ShaderNodeOutputMaterial", None, nodes.output("ShaderNodeVolumeScatter", (1, 1, 1, 1), density, 0.2))
    nodes.arrange()
    return material


def allow_refraction(scene: bpy.types.Scene) -> None:
    """Let both renderers see through water. No setting is lowered."""
    scene.eevee.use_raytracing = True
    if cycles := getattr(scene, "cycles", None):
        for name, least in _LEAST_BOUNCES.items():
            setattr(cycles, name, max(getattr(cycles, name), least))
