"""The materials of gas: that of a look, a few that no look describes, and one for the images of a flat domain."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import bpy
from mathutils import Color

from ...solver.scene import looks
from ...solver.scene.looks import Look, Stops
from ...solver.scene.schema import about
from ..common import compat
from ..common.nodes import Builder
from .gas import presets

_PAPER = "Paper"
_EMBERS: Stops = {0.3: (0, 0, 0), 0.45: (0.05, 0.003, 0), 0.7: (0.4, 0.055, 0), 1.0: (1, 0.36, 0.01)}
_LOOK = {setting.name: about(setting).label for setting in fields(Look)}
# In units of √(size / g): for how long a pattern goes with the gas before it is renewed.
_CARRIED = 0.7


class _Gas(Builder):
    """Amounts are for a path as long as the look's size, so that it holds at any size."""

    def __init__(self, tree: Any, look: Look) -> None:
        super().__init__(tree)
        self.look = look
        self._width = self.setting("size")

    def setting(self, name: str) -> Any:
        """A node with one of the look's values, under its name, by which `look_of` finds it."""
        value = getattr(self.look, name)
        socket = self.output("ShaderNodeRGB" if name == "color" else "ShaderNodeValue", name=name, label=_LOOK[name])
        socket.default_value = (*value, 1.0) if name == "color" else value
        return socket

    def scaled(self, colour: Any, factor: Any) -> Any:
        return self.output("ShaderNodeVectorMath", colour, {"Scale": factor}, operation="SCALE")

    def vectors(self, operation: str, *inputs: Any) -> Any:
        return self.output("ShaderNodeVectorMath", *inputs, operation=operation)

    def grid(self, name: str, output: str = "Fac") -> Any:
        return self.add("ShaderNodeAttribute", attribute_name=name, label=name.title()).outputs[output]

    def amount(self, label: str, value: Any, factor: Any = None) -> Any:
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
        """It moves with the gas: two patterns are carried along the velocity, and each is renewed while the other
        shows (Neyret 2003)."""
        place, scale = self.add("ShaderNodeTexCoord").outputs["Object"], self.amount("Lumps", lumps)
        clock, period = self.output("ShaderNodeValue", label="Seconds"), _CARRIED * (self.look.size / 9.81) ** 0.5
        render = bpy.context.scene.render
        clock.driver_add("default_value").driver.expression = f"frame * {render.fps_base / render.fps:.7f}"
        total, velocity = 0.0, self.grid("velocity", "Vector")
        for offset in (0.0, 0.5):
            phase = self.math("SUBTRACT", self.math("FRACT", self.math("MULTIPLY_ADD", clock, 1 / period, offset)), 0.5)
            before = self.vectors("SUBTRACT", place, self.scaled(velocity, self.math("MULTIPLY", phase, period)))
            noise = self.output(
                "ShaderNodeTexNoise",
                self.vectors("ADD", before, (7 * offset * self.look.size,) * 3),
                {"Scale": scale, "Roughness": 0.65},
            )
            # The squares of the weights add up to 1, so the contrast does not pulse.
            weight = self.math("COSINE", self.math("MULTIPLY", phase, math.pi))
            total = self.math("MULTIPLY_ADD", self.math("SUBTRACT", noise, 0.5), weight, total)
        return self.math("ADD", total, 0.5)

    def grained(self) -> Any:
        """A factor that varies more finely than the grid, by the value of the node "Grain"."""
        grain = self.output("ShaderNodeValue", name="Grain", label="Grain")
        grain.default_value = 0.0
        uneven = self.output("ShaderNodeMapRange", self._noise(6.0), 0.35, 0.65, -1.0, 1.0)
        return self.math("ADD", self.math("MULTIPLY", uneven, grain), 1.0)

    def veil(self, level: Any) -> Any:
        """A factor that is 1 where the density is at this level. That is a thin sheet, which shows every fold."""
        return self.ramp(self.math("DIVIDE", self.grid("density"), self.math("MULTIPLY", level, 2.0)), looks.VEIL)


def _grey(value: float) -> tuple[float, float, float, float]:
    return value, value, value, 1.0


def _of_look(nodes: _Gas, *, burns: bool) -> dict[str, Any]:
    """As pictures/marching.py draws it."""
    look, grain = nodes.look, nodes.grained()
    factor = nodes.math("MULTIPLY", grain, nodes.veil(nodes.setting("veil"))) if look.veil else grain
    if look.edge:
        share = nodes.math(
            "MINIMUM",
            nodes.math("DIVIDE", nodes.grid("density"), nodes.math("MAXIMUM", nodes.setting("edge"), 1e-9)),
            1.0,
        )
        factor = nodes.math("MULTIPLY", factor, nodes.math("MULTIPLY", share, share))
    inputs = {"Color": nodes.setting("color"), "Density": nodes.amount("Thickness", nodes.setting("thickness"), factor)}
    if not burns:
        return inputs
    flame, density = nodes.grid("flame"), nodes.grid("density")
    heat = nodes.math("MULTIPLY", nodes.grid("temperature"), nodes.setting("heat"))
    heat = nodes.math("MULTIPLY", heat, nodes.ramp(flame, looks.HEAT))
    warmth = nodes.math("SQRT", nodes.output("ShaderNodeClamp", nodes.grid("temperature"), 0.05, 1.0))
    life = flame if look.blue else nodes.math("DIVIDE", flame, warmth)
    shines = nodes.scaled(nodes.ramp(life, looks.FLAME), nodes.setting("glow"))
    blue = (0.0, 0.0, 0.0)
    if look.blue:
        clean, fuel = nodes.ramp(flame, looks.CLEAN), nodes.math("MULTIPLY", flame, nodes.grid("temperature"))
        shines = nodes.scaled(shines, nodes.math("MULTIPLY", clean, nodes.ramp(fuel, looks.SOOTY)))
        strength = nodes.math("MULTIPLY", nodes.math("SUBTRACT", 1.0, clean), nodes.setting("blue"))
        blue = nodes.scaled(nodes.ramp(fuel, looks.BLUE), strength)
    shines = nodes.vectors("ADD", shines, nodes.math("MULTIPLY", density, nodes.setting("embers")))
    light = nodes.vectors("MULTIPLY_ADD", shines, nodes.ramp(heat, looks.FIRE), blue)
    if look.inner_glow:
        in_folds = nodes.math("MULTIPLY", density, nodes.math("EXPONENT", nodes.math("MULTIPLY", density, -1.0)))
        inner = nodes.math(
            "MULTIPLY", nodes.math("MULTIPLY", nodes.grid("scatter"), nodes.setting("inner_glow")), in_folds
        )
        light = nodes.vectors("MULTIPLY_ADD", looks.INNER_GLOW, inner, light)
    return inputs | {"Emission Color": light, "Emission Strength": nodes.amount("Per Metre", grain)}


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
    sheets = nodes.math("MULTIPLY", nodes.grid("density"), nodes.veil(0.2))
    return {
        "Color": _grey(0.0),
        "Density": nodes.amount("Thickness", 0.4),
        "Emission Color": nodes.output("ShaderNodeVectorMath", nodes.grid("color", "Color"), is_missing),
        "Emission Strength": nodes.amount("Glow", 25.0, nodes.veined(sheets, 0.9, 0.03, 1.0)),
    }


_SPECIAL: dict[str, Callable[[_Gas], dict[str, Any]]] = {"ink": _ink, "lava": _lava, "nebula": _nebula}


def _new(name: str) -> bpy.types.Material:
    material = bpy.data.materials.new(f"Spindrift {name}")
    compat.shader_tree(material).nodes.clear()
    return material


def look_of(material: bpy.types.Material | None) -> dict[str, Any]:
    """The values of a material's nodes that are settings of a look, as the artist has left them."""
    nodes = material.node_tree.nodes if material and material.node_tree else {}
    found = {name: nodes[name].outputs[0].default_value for name in _LOOK if name in nodes}
    return {
        name: [round(part, 4) for part in value[:3]] if name == "color" else float(f"{value:.5g}")
        for name, value in found.items()
    }


def of_preset(name: str, width: float) -> bpy.types.Material:
    """A new material, for gas from an emitter of this width in m. That of Smoke serves any bake, so it shows flames."""
    preset = presets()[name]
    material, burns = _new(preset.label), name == "SMOKE" or bool(preset.values("emitter", width).get("fuel"))
    nodes = _Gas(material.node_tree, replace(Look(size=width), **preset.values("look", width)))
    inputs = _SPECIAL[preset.material](nodes) if preset.material in _SPECIAL else _of_look(nodes, burns=burns)
    shader = nodes.output("ShaderNodeVolumePrincipled", {"Color Attribute": "color", **inputs})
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
