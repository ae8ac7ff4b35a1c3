"""The water material, and the render settings without which it turns black."""

import bpy

from . import compat
from .nodes import Builder

_WATER = "Spindrift Water"
# A ray that runs out of bounces is black. Splashes in a glass take many, and reflection inside water counts as glossy.
_LEAST_BOUNCES = {"max_bounces": 24, "transmission_bounces": 24, "glossy_bounces": 12, "transparent_max_bounces": 32}


def water() -> bpy.types.Material:
    if material := bpy.data.materials.get((_WATER, None)):
        return material
    material = bpy.data.materials.new(_WATER)
    material.diffuse_color, material.roughness = (0.2, 0.5, 0.8, 1.0), 0.15
    material.use_raytrace_refraction = material.use_transparent_shadow = True
    nodes = Builder(compat.shader_tree(material))
    nodes.tree.nodes.clear()
    water = {"Roughness": 0.03, "IOR": 1.333, "Transmission Weight": 1.0}
    surface = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": (0.82, 0.94, 1.0, 1.0), **water})
    # Lamps cannot be found through a refracting surface, so without this all that is under water lies in shadow.
    # Diffuse rays pass as well, or they would bring the same light a second time, as fireflies.
    ray = nodes.add("ShaderNodeLightPath").outputs
    is_lighting = nodes.math("MAXIMUM", ray["Is Shadow Ray"], ray["Is Diffuse Ray"])
    shadow = nodes.output("ShaderNodeBsdfTransparent", (0.82, 0.91, 0.96, 1.0))
    shader = nodes.output("ShaderNodeMixShader", is_lighting, surface, shadow)
    nodes.add("ShaderNodeOutputMaterial", shader, target="CYCLES")
    # Eevee sees only the nearest surface, so that one tints for all, and most where it is seen edge-on.
    edge_on = nodes.add("ShaderNodeLayerWeight").outputs["Facing"]
    tint = nodes.output("ShaderNodeMixRGB", edge_on, (0.74, 0.89, 1.0, 1.0), (0.2, 0.45, 0.68, 1.0))
    tinted = nodes.output("ShaderNodeBsdfPrincipled", {"Base Color": tint, **water})
    shader = nodes.output("ShaderNodeMixShader", is_lighting, tinted, shadow)
    # Eevee would otherwise refract as through a ball the size of the whole liquid.
    thickness = nodes.add("ShaderNodeValue", label="Thickness").outputs[0]
    thickness.default_value = 0.0
    nodes.add("ShaderNodeOutputMaterial", shader, {"Thickness": thickness}, target="EEVEE")
    nodes.arrange()
    return material


def allow_refraction(scene: bpy.types.Scene) -> None:
    """Let both renderers see through water. No setting is lowered."""
    scene.eevee.use_raytracing = True
    if cycles := getattr(scene, "cycles", None):
        for name, least in _LEAST_BOUNCES.items():
            setattr(cycles, name, max(getattr(cycles, name), least))
