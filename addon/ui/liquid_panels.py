"""The closed sub-panels for heat, and for an emitter's own liquid."""

from typing import Any, ClassVar

import bpy

from ...solver.scene.liquids import OF_HEAT
from ...solver.scene.substance import OwnLiquid
from ..model import members
from ..model.tables import exposed
from .panels import DomainPanel, Panel


class _ForFlip(Panel):
    """Of an object with a role, while a domain has the FLIP solver."""

    bl_parent_id = "SPINDRIFT_PT_object"
    bl_options: ClassVar[set[Any]] = {"DEFAULT_CLOSED"}
    role: ClassVar[str]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.object.spindrift.role != cls.role:
            return False
        return any(one.spindrift.domain.solver == "FLIP" for one in members.with_role(context.view_layer, "DOMAIN"))


class SPINDRIFT_PT_own_liquid(_ForFlip):
    bl_label = "Own Liquid"
    role = "EMITTER"

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.object.spindrift.emitter, "use_liquid", text="")

    def draw(self, context: bpy.types.Context) -> None:
        emitter, self.layout.use_property_split = context.object.spindrift.emitter, True
        self.layout.operator_menu_enum("spindrift.emitter_preset", "preset", text=emitter.liquid_label or "Preset")
        column = self.layout.column()
        column.active = emitter.use_liquid
        if not emitter.liquid.mixes:
            column.prop(emitter, "liquid_material")
        for setting in exposed(OwnLiquid):
            column.prop(emitter.liquid, setting.name)


class SPINDRIFT_PT_collider(_ForFlip):
    bl_label = "Coats and Heat"
    role = "COLLIDER"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        for name in ("wetted", "temperature", "heat_contact"):
            self.layout.prop(context.object.spindrift.collider, name)


class SPINDRIFT_PT_heat(DomainPanel):
    bl_label = "Heat"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and domain.spindrift.domain.solver == "FLIP"

    def draw_options(self, layout: Any, options: Any) -> None:
        for name in OF_HEAT:
            layout.prop(options.liquid, name)


CLASSES = (SPINDRIFT_PT_own_liquid, SPINDRIFT_PT_collider, SPINDRIFT_PT_heat)
