"""The materials of gas: one for each preset, and one for the images of a flat domain."""

from collections.abc import Callable
from typing import Any

import bpy
from mathutils import Color

from ..common import compat
from ..common.nodes import Builder
from .gas import PRESETS

Stops = dict[float, tuple[float, float, float]]

# Brightness is part of each ramp, so that cool gas fades to nothing and not to grey.
# A flame is brightest at its skin, where the fuel runs out, and that is what draws its tongues.
_FLAME: Stops = {
    0.15: (0, 0, 0),
    0.3: (0.2, 0.01, 0),
    0.48: (0.8, 0.17, 0.001),
    0.62: (1, 0.45, 0.01),
    0.75: (0.25, 0.09, 0.001),
    1.0: (0.02, 0.007, 0),
}
_PAPER = "Paper"
_EMBERS: Stops = {0.3: (0, 0, 0), 0.45: (0.05, 0.003, 0), 0.7: (0.4, 0.055, 0), 1.0: (1, 0.36, 0.01)}


class _Gas(Builder):
    """Amounts are for a path as long as the emitter is wide, so that a look holds at any size."""

    def __init__(self, tree: Any, width: float) -> None:
        super().__init__(tree)
        self._width = self.add("ShaderNodeValue", label="Emitter Width (m)").outputs[0]
        self._width.default_value = width

    def grid(self, name: str, output: str = "Fac") -> Any:
        return self.add("ShaderNodeAttribute", attribute_name=name, label=name.title()).outputs[output]

    def amount(self, label: str, value: float, factor: Any = None) -> Any:
        per_metre = self.output("ShaderNodeMath", value, self._width, operation="DIVIDE", label=label)
        return per_metre if factor is None else self.math("MULTIPLY", per_metre, factor)

    def mottled(self, value: Any, lumps: float, least: float, most: float) -> Any:
        """A value times a factor that varies more finely than the grid. `lumps` counts across the emitter."""
        factor = self.output("ShaderNodeMapRange", self._noise(lumps), 0.35, 0.65, least, most)
        return self.math("MULTIPLY", value, factor)

    def veined(self, value: Any, lumps: float, least: float, most: float) -> Any:
        """A value times a factor that is greatest in the thin veins between lumps."""
        distance = self.math("ABSOLUTE", self.math("SUBTRACT", self._noise(lumps), 0.5))
        return self.math("MULTIPLY", value, self.output("ShaderNodeMapRange", distance, 0.0, 0.06, most, least))

    def crusted(self, heat: Any, plates: float) -> Any:
        """Heat that shows in the cracks between plates. They are wider where it is hot, until no plate is left."""
        place = self.add("ShaderNodeTexCoord").outputs["Object"]
        bend = self.add("ShaderNodeTexNoise", place, {"Scale": self.amount("Bends", 2.0)}).outputs["Color"]
        bent = self.output(
            "ShaderNodeVectorMath", bend, self.math("MULTIPLY", self._width, 0.4), place, operation="MULTIPLY_ADD"
        )
        to_edge = self.output(
            "ShaderNodeTexVoronoi", bent, {"Scale": self.amount("Plates", plates)}, feature="DISTANCE_TO_EDGE"
        )
        crack = self.math("MULTIPLY_ADD", self.math("POWER", heat, 4.0), 0.7, 0.05)
        return self.math("MULTIPLY", heat, self.output("ShaderNodeMapRange", to_edge, 0.0, crack, 1.15, 0.45))

    def _noise(self, lumps: float) -> Any:
        place = self.add("ShaderNodeTexCoord").outputs["Object"]
        return self.output("ShaderNodeTexNoise", place, {"Scale": self.amount("Lumps", lumps), "Roughness": 0.65})

    def veil(self, level: float, elsewhere: float) -> Any:
        """A factor that is 1 where the density is at this level. That is a thin sheet, which shows every fold."""
        faint = (elsewhere,) * 3
        node = self.ramp(self.grid("density"), {0.65 * level: faint, level: (1, 1, 1), 1.35 * level: faint})
        node.node.label = "Veil"
        return node

    def ramp(self, value: Any, stops: Stops) -> Any:
        node = self.add("ShaderNodeValToRGB", value)
        elements = node.color_ramp.elements
        for _ in range(len(stops) - len(elements)):
            elements.new(1.0)
        for number, (position, colour) in enumerate(stops.items()):
            elements[number].position, elements[number].color = position, (*colour, 1.0)
        return node.outputs[0]


def _grey(value: float) -> tuple[float, float, float, float]:
    return value, value, value, 1.0


def _burning(nodes: _Gas, albedo: float, thickness: float, factor: Any = None) -> dict[str, Any]:
    return {
        "Color": _grey(albedo),
        "Density": nodes.amount("Thickness", thickness, factor),
        "Emission Color": nodes.ramp(nodes.grid("flame"), _FLAME),
        "Emission Strength": nodes.amount("Glow", 6.0),
    }


def _explosion(nodes: _Gas) -> dict[str, Any]:
    return {
        "Color": _grey(0.2),
        "Density": nodes.amount("Thickness", 14.0),
        "Emission Color": nodes.ramp(nodes.mottled(nodes.grid("temperature"), 2.5, 0.45, 1.15), _EMBERS),
        "Emission Strength": nodes.amount("Glow", 14.0),
    }


def _ink(nodes: _Gas) -> dict[str, Any]:
    """Dye tints what lies behind it. It also scatters a little, or it would vanish against the dark."""
    return {
        "Color": _grey(0.05),
        "Absorption Color": nodes.grid("color", "Color"),
        "Density": nodes.amount("Thickness", 55.0),
    }


def _lava(nodes: _Gas) -> dict[str, Any]:
    """A sharp rise in density makes a surface, which glows as much as it absorbs, and most in its cracks."""
    density = nodes.grid("density")
    solid = nodes.output("ShaderNodeMapRange", density, 0.15, 0.3)
    heat = nodes.crusted(nodes.mottled(nodes.math("DIVIDE", nodes.grid("temperature"), density), 1.2, 0.75, 1.05), 3.0)
    return {
        "Color": _grey(0.12),
        "Density Attribute": "",
        "Density": nodes.amount("Thickness", 40.0, solid),
        "Emission Color": nodes.ramp(heat, _EMBERS),
        "Emission Strength": nodes.amount("Glow", 60.0, solid),
    }


def _nebula(nodes: _Gas) -> dict[str, Any]:
    # A bake whose emitters are all white has no colours, which would read as black.
    is_missing = nodes.math("LESS_THAN", nodes.grid("color"), 1e-6)
    sheets = nodes.math("MULTIPLY", nodes.grid("density"), nodes.veil(0.2, 0.06))
    return {
        "Color": _grey(0.0),
        "Density": nodes.amount("Thickness", 0.4),
        "Emission Color": nodes.output("ShaderNodeVectorMath", nodes.grid("color", "Color"), is_missing),
        "Emission Strength": nodes.amount("Glow", 25.0, nodes.veined(sheets, 0.9, 0.03, 1.0)),
    }


_LOOKS: dict[str, Callable[[_Gas], dict[str, Any]]] = {
    "SMOKE": lambda nodes: _burning(nodes, albedo=0.9, thickness=18.0, factor=nodes.veil(0.25, 0.05)),
    "CAMPFIRE": lambda nodes: _burning(nodes, albedo=0.25, thickness=4.0),
    "EXPLOSION": _explosion,
    "INK": _ink,
    "LAVA": _lava,
    "NEBULA": _nebula,
}


def _new(name: str) -> bpy.types.Material:
    material = bpy.data.materials.new(f"Spindrift {name}")
    compat.shader_tree(material).nodes.clear()
    return material


def of_preset(preset: str, width: float) -> bpy.types.Material:
    """A new material, for gas from an emitter of this width in m."""
    material = _new(PRESETS[preset].label)
    nodes = _Gas(material.node_tree, width)
    shader = nodes.output("ShaderNodeVolumePrincipled", {"Color Attribute": "color", **_LOOKS[preset](nodes)})
    nodes.add("ShaderNodeOutputMaterial", {"Volume": shader})
    nodes.arrange()
    return material


def canvas(image: bpy.types.Image, *, on_paper: bool) -> bpy.types.Material:
    """Shows an image in its own colours, whatever the light."""
    material = _new("Canvas")
    material.surface_render_method = "BLENDED"
    nodes = Builder(material.node_tree)
    texture = nodes.add("ShaderNodeTexImage", image=image, extension="EXTEND")
    behind = (
        nodes.output("ShaderNodeEmission", name=_PAPER, label=_PAPER)
        if on_paper
        else nodes.output("ShaderNodeBsdfTransparent")
    )
    colour, alpha = texture.outputs
    paint = nodes.output("ShaderNodeEmission", colour)
    nodes.add("ShaderNodeOutputMaterial", nodes.output("ShaderNodeMixShader", alpha, behind, paint))
    nodes.arrange()
    material.node_tree.nodes.active = texture
    return material


def set_paper(material: bpy.types.Material | None, srgb: tuple[float, float, float]) -> None:
    if material and material.node_tree and (paper := material.node_tree.nodes.get(_PAPER)):
        paper.inputs["Color"].default_value = (*Color(srgb).from_srgb_to_scene_linear()[:], 1.0)


def allow_images(window_manager: bpy.types.WindowManager) -> None:
    """Solid view shows an image only with its colour set to Texture, where other objects still show their material."""
    for area in (area for window in window_manager.windows for area in window.screen.areas):
        if area.type == "VIEW_3D" and area.spaces.active.shading.color_type == "MATERIAL":
            area.spaces.active.shading.color_type = "TEXTURE"


def allow_volumes(scene: bpy.types.Scene) -> None:
    """Without these, smoke is dull in Cycles, and flat and blocky in Eevee. No setting is lowered."""
    eevee = scene.eevee
    eevee.use_volumetric_shadows = True
    eevee.volumetric_samples = max(eevee.volumetric_samples, 128)
    if int(eevee.volumetric_tile_size) > 4:
        eevee.volumetric_tile_size = "4"
    if cycles := getattr(scene, "cycles", None):
        cycles.volume_bounces = max(cycles.volume_bounces, 2)
