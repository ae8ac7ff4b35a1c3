"""The materials of liquids and their point clouds, and the render settings without which water turns black."""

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
# Water's tint at each surface that light crosses, and that of its shadow.
_TINT, _SHADOW = (0.82, 0.94, 1.0), (0.82, 0.91, 0.96)
# Eevee sees only the nearest surface, so that one tints for all: seen from the front, and edge-on.
_EEVEE_TINTS = (0.74, 0.89, 1.0), (0.2, 0.45, 0.68)


def existing(name: str) -> bpy.types.Material | None:
    return bpy.data.materials.get((f"Spindrift {name}", None))


def new(name: str, in_viewport: Colour) -> tuple[bpy.types.Material, Builder]:
    material = bpy.data.materials.new(f"Spindrift {name}")
    material.diffuse_color = (*in_viewport, 1.0)
    nodes = Builder(compat.shader_tree(material))
    nodes.tree.nodes.clear()
    return material, nodes


def dye(nodes: Builder, otherwise: Colour) -> Any:
    """The liquid's colour. A missing attribute reads as zero, which the readers never store."""
    colour = nodes.add("ShaderNodeAttribute", attribute_name="Color").outputs
    return nodes.output(
        "ShaderNodeMixRGB", nodes.math("GREATER_THAN", read(nodes, "Color"), 0), (*otherwise, 1), colour["Color"]
    )


def lit_through(nodes: Builder, surface: Any, shadow: Any) -> Any:
    """Lamps cannot be found through a refracting surface, so without this all that is under it lies in shadow. Diffuse
    rays pass as well, or they would bring the same light a second time, as fireflies."""
    ray = nodes.add("ShaderNodeLightPath").outputs
    is_lighting = nodes.math("MAXIMUM", ray["Is Shadow Ray"], ray["Is Diffuse Ray"])
    return nodes.output("ShaderNodeMixShader", is_lighting, surface, nodes.output("ShaderNodeBsdfTransparent", shadow))


def water() -> bpy.types.Material:
    if material := existing("Water"):
        return material
    material, nodes = new("Water", _WATER_IN_VIEWPORT)
    material.roughness = 0.15
    material.use_raytrace_refraction = material.use_transparent_shadow = True
    colour, foam = dye(nodes, (1.0, 1.0, 1.0)), Foam(nodes, is_level=False)

    def dyed(tint: Any) -> Any:
        return nodes.output("ShaderNodeMixRGB", 1.0, tint, colour, blend_type="MULTIPLY")

    def shader(tint: Any) -> Any:
        glass = {"Base Color": dyed(tint), "Roughness": 0.03, "IOR": 1.333, "Transmission Weight": 1.0}
        surface = foam.over(nodes.output("ShaderNodeBsdfPrincipled", glass), _SHADOW)
        return lit_through(nodes, surface, dyed((*_SHADOW, 1)))

    nodes.add("ShaderNodeOutputMaterial", shader((*_TINT, 1)), target="CYCLES")
    edge_on = nodes.add("ShaderNodeLayerWeight").outputs["Facing"]
    tint = nodes.output("ShaderNodeMixRGB", edge_on, *((*one, 1) for one in _EEVEE_TINTS))
    # Eevee would otherwise refract as through a ball the size of the whole liquid.
    nodes.add("ShaderNodeOutputMaterial", shader(tint), {"Thickness": nodes.value("Thickness", 0.0)}, target="EEVEE")
    nodes.arrange()
    return material


def _particles(nodes: Builder) -> Any:
    return nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": dye(nodes, (0.08, 0.3, 0.8)), "Roughness": 0.35})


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
    clear, is_fizz = nodes.output("ShaderNodeBsdfTransparent"), nodes.math("GREATER_THAN", kind, 2.5)
    # A bubble under water is a mirror but for its middle, and throws no shadow to speak of.
    rim = nodes.ramp_of(nodes.add("ShaderNodeLayerWeight").outputs["Facing"], -0.15, 0.3)
    mirror = nodes.output("ShaderNodeMixShader", 0.4, nodes.output("ShaderNodeBsdfGlossy", white, 0.2), scattered)
    bubble = nodes.output("ShaderNodeMixShader", nodes.math("SUBTRACT", rim, is_shadow), clear, mirror)
    return nodes.output(
        "ShaderNodeMixShader", is_fizz, nodes.output("ShaderNodeMixShader", opacity, clear, scattered), bubble
    )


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
