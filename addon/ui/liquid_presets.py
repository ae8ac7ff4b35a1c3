"""The Preset of a liquid domain, or of an emitter with its own liquid: real liquids, each with its material."""

from typing import Any, ClassVar

import bpy

from ...solver.scene.liquid_presets import FOLDER, LiquidPreset, liquid_presets
from ...solver.scene.settings import Liquid
from ...solver.scene.substance import Substance
from ..common import animation, thumbnails
from ..export import checks
from ..model import members
from ..model.tables import exposed
from ..playback import result
from ..presets import liquid_materials
from .operators import DomainOperator, target

_COLUMNS = 7


def _assign(group: Any, preset: LiquidPreset, names: set[str]) -> None:
    """Nothing of an earlier preset remains. What is keyed or driven stays as it is."""
    for name in names:
        if not animation.is_animated(group, name):
            setattr(group, name, preset.liquid.get(name, getattr(Liquid, name)))


def _choose_solver(domain: bpy.types.Object, names: set[str]) -> None:
    """Switches to FLIP unless the domain's solver has all of these settings."""
    if names - {one.name for one in exposed(Liquid, *members.kinds(domain))} or members.fluid(domain) != "liquid":
        domain.spindrift.domain.solver = "FLIP"


def _material(preset: LiquidPreset, domain: bpy.types.Object) -> bpy.types.Material:
    options, metres = domain.spindrift.domain, members.metres_per_unit(bpy.context.scene)
    for name in preset.outputs:
        setattr(options.output, name, True)
    length = max(domain.dimensions) or 1 / metres
    return liquid_materials.of_preset(preset, length, options.liquid.real_size or length * metres)


def apply(name: str, domain: bpy.types.Object) -> None:
    preset, options = liquid_presets()[name.lower()], domain.spindrift.domain
    _choose_solver(domain, set(preset.liquid))
    earlier = (one.liquid for one in liquid_presets().values() if one.label == options.liquid_label)
    names = {*(one.name for one in exposed(Substance)), "surface_tension", *preset.liquid, *next(earlier, ())}
    _assign(options.liquid, preset, names)
    options.liquid_label = preset.label
    result.assign_liquid_material(domain, _material(preset, domain))


def apply_to_emitter(name: str, emitter: bpy.types.Object, domain: bpy.types.Object) -> None:
    preset, own = liquid_presets()[name.lower()], emitter.spindrift.emitter
    own.use_liquid, own.liquid_label = True, preset.label
    names = {one.name for one in exposed(Substance)}
    _choose_solver(domain, names & set(preset.liquid))
    _assign(own.liquid, preset, names)
    own.liquid_material = _material(preset, domain)


def _preset_property() -> Any:
    items = [(name.upper(), preset.label, preset.description) for name, preset in liquid_presets().items()]
    return bpy.props.EnumProperty(name="Preset", items=items)


class SPINDRIFT_OT_liquid_preset(DomainOperator):
    """Give the liquid the settings and the material of a real one"""

    bl_idname = "spindrift.liquid_preset"
    bl_label = "Preset"
    bl_options: ClassVar[set[Any]] = {"UNDO"}
    __annotations__ = {"preset": _preset_property()}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        context.view_layer.update()
        apply(self.properties.preset, target(context))
        return {"FINISHED"}


class SPINDRIFT_OT_emitter_preset(bpy.types.Operator):
    """Give the emitter a liquid of its own, with the settings and the material of a real one"""

    bl_idname = "spindrift.emitter_preset"
    bl_label = "Preset"
    bl_options: ClassVar[set[Any]] = {"UNDO"}
    __annotations__ = {"preset": _preset_property()}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The active object is not an emitter")
        return bool(context.object and context.object.spindrift.role == "EMITTER")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        context.view_layer.update()
        around = checks.domains_of(context.scene, context.view_layer, context.object)
        if not (domains := [domain for domain in around if members.fluid(domain) == "liquid"]):
            self.report({"ERROR"}, "Put a liquid domain round the emitter first: the material is made for its size")
            return {"CANCELLED"}
        apply_to_emitter(self.properties.preset, context.object, domains[0])
        return {"FINISHED"}


class SPINDRIFT_PT_liquids(bpy.types.Panel):
    bl_label = "Liquids"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_options: ClassVar[set[Any]] = {"INSTANCED"}
    bl_ui_units_x = thumbnails.WIDTH * _COLUMNS

    def draw(self, context: bpy.types.Context) -> None:
        is_emitter = context.object and context.object.spindrift.role == "EMITTER"
        operator = SPINDRIFT_OT_emitter_preset if is_emitter else SPINDRIFT_OT_liquid_preset
        presets = [
            (name.upper(), preset.label, thumbnails.icon(FOLDER / f"{name}.png"))
            for name, preset in liquid_presets().items()
        ]
        thumbnails.draw_gallery(self.layout, _COLUMNS, operator.bl_idname, presets)


CLASSES = (SPINDRIFT_OT_liquid_preset, SPINDRIFT_OT_emitter_preset, SPINDRIFT_PT_liquids)
