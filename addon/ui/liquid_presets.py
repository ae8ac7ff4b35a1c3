"""The Preset menu of a liquid domain: real liquids, each with its material."""

from dataclasses import dataclass
from typing import Any, ClassVar

import bpy

from ..model import members
from ..playback import result
from ..presets import materials
from .operators import DomainOperator, target


@dataclass(frozen=True)
class Substance:
    """In the units of the settings."""

    label: str
    description: str
    viscosity: float
    surface_tension: float
    density: float


SUBSTANCES = {
    "WATER": Substance("Water", "Thin and clear", 0.001, 0.072, 1000.0),
    "OIL": Substance("Oil", "Olive oil: pours smoothly, and hardly splashes", 0.08, 0.032, 910.0),
    "PAINT": Substance("Paint", "Opaque, in the colours of its emitters", 0.5, 0.035, 1200.0),
    "HONEY": Substance("Honey", "Thick: a thin stream coils and heaps up", 10.0, 0.05, 1420.0),
    "LAVA": Substance("Lava", "Molten basalt, which creeps, glows and grows a crust", 1000.0, 0.4, 2600.0),
}


def apply(name: str, domain: bpy.types.Object) -> None:
    substance, options = SUBSTANCES[name], domain.spindrift.domain
    if members.fluid(domain) != "liquid":
        options.solver = "FLIP"
    for setting in ("viscosity", "surface_tension", "density"):
        setattr(options.liquid, setting, getattr(substance, setting))
    options.liquid_label = substance.label
    if name == "LAVA":
        options.output.age = True
        material = materials.lava(max(domain.dimensions) or 1.0)
    else:
        material = materials.paint() if name == "PAINT" else materials.clear(substance.label)
    result.assign_liquid_material(domain, material)


class SPINDRIFT_OT_liquid_preset(DomainOperator):
    """Give the liquid the viscosity, surface tension, density and material of a real one"""

    bl_idname = "spindrift.liquid_preset"
    bl_label = "Preset"
    bl_options: ClassVar[set[Any]] = {"UNDO"}
    __annotations__ = {
        "preset": bpy.props.EnumProperty(
            name="Preset", items=[(name, item.label, item.description) for name, item in SUBSTANCES.items()]
        )
    }

    def execute(self, context: bpy.types.Context) -> set[Any]:
        context.view_layer.update()
        apply(self.properties.preset, target(context))
        return {"FINISHED"}
