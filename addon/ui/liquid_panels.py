"""The closed sub-panels for heat, drinks and wet maps, and for an emitter's own liquid."""

from typing import Any, ClassVar

import bpy

from ...solver.scene.liquids import OF_DRINKS, OF_HEAT
from ...solver.scene.settings import Liquid
from ...solver.scene.substance import OwnLiquid
from ..model import members
from ..model.tables import exposed
from ..playback import wet_maps
from ..presets import wet
from . import idle
from .panels import DomainPanel, Panel


class _OfRole(Panel):
    """Of an object with a role, while a domain has one of these solvers."""

    bl_parent_id = "SPINDRIFT_PT_object"
    bl_options: ClassVar[set[Any]] = {"DEFAULT_CLOSED"}
    role: ClassVar[str]
    solvers: ClassVar[tuple[str, ...]] = ("FLIP", "SPH")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.object.spindrift.role != cls.role:
            return False
        return any(
            one.spindrift.domain.solver in cls.solvers for one in members.with_role(context.view_layer, "DOMAIN")
        )


class SPINDRIFT_PT_own_liquid(_OfRole):
    bl_label = "Own Liquid"
    role = "EMITTER"

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.object.spindrift.emitter, "use_liquid", text="")

    def draw(self, context: bpy.types.Context) -> None:
        emitter, self.layout.use_property_split = context.object.spindrift.emitter, True
        self.layout.popover("SPINDRIFT_PT_liquids", text=emitter.liquid_label or "Preset")
        column = self.layout.column()
        column.active = emitter.use_liquid
        if not emitter.liquid.mixes:
            column.prop(emitter, "liquid_material")
        domains = members.with_role(context.view_layer, "DOMAIN")
        for setting in exposed(OwnLiquid, *{kind for domain in domains for kind in members.kinds(domain)}):
            column.prop(emitter.liquid, setting.name)


class SPINDRIFT_PT_collider(_OfRole):
    bl_label = "Coats and Heat"
    role, solvers = "COLLIDER", ("FLIP",)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        for name in ("wetted", "temperature", "heat_contact"):
            self.layout.prop(context.object.spindrift.collider, name)


class SPINDRIFT_OT_darken_wet(bpy.types.Operator):
    """Put the node group Spindrift Wet into the object's materials, so that they are dark and glossy where it is wet"""

    bl_idname = "spindrift.darken_wet"
    bl_label = "Darken Material"
    bl_options: ClassVar[set[Any]] = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The active object is not a mesh, a curve or a text of this file")
        return bool(context.object and wet_maps.can_show(context.object))

    def execute(self, context: bpy.types.Context) -> set[Any]:
        obj = context.object
        if not any(slot.material for slot in obj.material_slots):
            obj.active_material = bpy.data.materials.new(obj.name)
        own = {slot.material for slot in obj.material_slots if slot.material and not slot.material.library}
        if not (shaders := [shader for material in own for shader in wet.dry_shaders(material)]):
            self.report({"WARNING"}, "No Principled BSDF is left to darken. Add the group Spindrift Wet by hand")
        wet.group().use_fake_user = not shaders
        for shader in shaders:
            wet.wet_shader(shader)
        return {"FINISHED"}


class SPINDRIFT_PT_wet_map(_OfRole):
    bl_label = "Wet Map"
    role = "COLLIDER"

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.object.spindrift.collider, "wet_map", text="")

    def draw(self, context: bpy.types.Context) -> None:
        collider, self.layout.use_property_split = context.object.spindrift.collider, True
        self.layout.active = collider.wet_map
        self.layout.prop(collider, "drying_time")
        self.layout.operator("spindrift.darken_wet", icon="MATERIAL")


class SPINDRIFT_PT_heat(DomainPanel):
    bl_label = "Heat"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and domain.spindrift.domain.solver == "FLIP"

    def draw_options(self, layout: Any, options: Any) -> None:
        for name in OF_HEAT:
            layout.prop(options.liquid, name)


class SPINDRIFT_PT_drink(DomainPanel):
    bl_label = "Fizz and Head"
    fluids = ("liquid",)

    def draw_options(self, layout: Any, options: Any) -> None:
        unused = idle.of_liquid(options.id_data, None)
        for setting in exposed(Liquid, *members.kinds(options.id_data)):
            if setting.name in OF_DRINKS and setting.name not in unused:
                layout.prop(options.liquid, setting.name)


CLASSES = (
    SPINDRIFT_PT_own_liquid,
    SPINDRIFT_PT_collider,
    SPINDRIFT_OT_darken_wet,
    SPINDRIFT_PT_wet_map,
    SPINDRIFT_PT_heat,
    SPINDRIFT_PT_drink,
)
