"""The Preset menu: giving a domain and its emitters a preset's settings and material."""

from collections.abc import Collection
from typing import Any, ClassVar

import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.scene import settings
from ..common import animation
from ..export import checks, left_out
from ..export.shapes import rough_bounds
from ..model import members
from ..model.tables import exposed
from ..playback import result
from ..presets import gas_materials
from ..presets.gas import PRESETS, scaled
from .operators import DomainOperator, target

PRESET_ITEMS = [(name, preset.label, preset.description) for name, preset in PRESETS.items()]
# They say when, where and which way an emitter gives, and not what.
_ARTISTS_OWN = {
    *("enabled", "weight", "velocity_space", "normal_speed", "spread"),
    *(f"{name}_attribute" for name in ("color", "density", "temperature", "fuel")),
}


def emitter_width(emitters: list[bpy.types.Object], depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> float:
    """The longest side of the largest emitter, in m."""
    bounds = [rough_bounds(obj, depsgraph, metres_per_unit) for obj in emitters]
    return max((float(np.ptp(points, axis=0).max()) for points in bounds if len(points)), default=0.0)


def apply(name: str, domain: bpy.types.Object, emitters: list[bpy.types.Object], width: float) -> None:
    """Nothing of an earlier preset remains. What is keyed or driven stays as it is."""
    preset, options = PRESETS[name], domain.spindrift.domain
    options.solver = "GAS"
    if not animation.is_animated(options, "time_scale"):
        options.time_scale = preset.time_scale(width)
    _assign(options.gas, settings.Gas, scaled(preset.gas, settings.Gas, width))
    _assign(options.walls, settings.Walls, preset.walls)
    kept = {"velocity": options.output.velocity, "checkpoints": options.output.checkpoints}
    _assign(options.output, settings.Output, {**kept, **preset.output})
    for obj in emitters:
        _assign(obj.spindrift.emitter, settings.Emitter, scaled(preset.emitter, settings.Emitter, width), _ARTISTS_OWN)
    options.preset_label = preset.label
    result.assign_gas_material(domain, gas_materials.of_preset(name, width), width)


def _assign(group: Any, table: Any, values: dict[str, Any], kept: Collection[str] = ()) -> None:
    for setting in exposed(table, "gas"):
        if setting.name not in kept and not animation.is_animated(group, setting.name):
            value = values.get(setting.name, setting.default)
            setattr(group, setting.name, value.upper() if isinstance(value, str) else value)


class SPINDRIFT_OT_preset(DomainOperator):
    """Set up the domain, its emitters and the material for a kind of gas, at the size of the emitters"""

    bl_idname = "spindrift.preset"
    bl_label = "Preset"
    bl_options: ClassVar[set[Any]] = {"UNDO"}
    __annotations__ = {"preset": bpy.props.EnumProperty(name="Preset", items=PRESET_ITEMS)}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain, view_layer, scale = target(context), context.view_layer, members.metres_per_unit(context.scene)
        view_layer.update()
        emitters = [obj for obj in members.members(view_layer, domain) if obj.spindrift.role == "EMITTER"]
        emitters = [obj for obj in emitters if domain in checks.domains_of(context.scene, view_layer, obj)]
        try:
            checks.require_emitter(domain, emitters)
            if not (width := emitter_width(emitters, view_layer.depsgraph, scale)):
                raise InputError(left_out.faceless(emitters[0]))
        except InputError as error:
            self.report({"ERROR"}, f"A preset takes its size from the emitters. {error}")
            return {"CANCELLED"}
        apply(self.properties.preset, domain, emitters, width)
        return {"FINISHED"}
