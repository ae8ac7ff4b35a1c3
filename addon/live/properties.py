"""`domain.live`: the settings of live mode, and the brush that follows from them."""

import math
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty

from ...solver.apps.live.brushes import LOOKS, Brush
from ...solver.scene import limits, settings
from ...solver.scene.presets import Preset
from ..model import members
from ..model.tables import exposed
from ..playback import result
from ..presets import gas

LOOK_ITEMS = [(name, look.label, look.description, number) for number, (name, look) in enumerate(LOOKS.items())]


def preset_of(domain: bpy.types.Object) -> Preset:
    return gas.presets()[gas.named(domain.spindrift.domain.preset_label)]


def is_canvas(table: dict[str, Any]) -> bool:
    """For a domain's table in a scene file."""
    size = np.subtract(table["max"], table["min"]).tolist()
    return table["solver"] == "gas" and limits.flat_axis(size, limits.resolution_of(table)) is not None


def brush_of(domain: bpy.types.Object, table: dict[str, Any]) -> Brush:
    options, length = domain.spindrift.domain, float(np.subtract(table["max"], table["min"]).max())
    # What falls through the domain sets the pace of all that happens in it.
    natural_speed = math.sqrt(settings.STANDARD_GRAVITY / length) * table["time_scale"]
    if is_canvas(table):
        brush = LOOKS[options.live.look].brush
    elif table["solver"] == "gas":
        preset = preset_of(domain)
        width = options.gas_width / length or 1 / (1 + preset.room[0][2] + preset.room[1][2])
        dye: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in preset.tables.get("emitter", {}).items()
            if name in vars(Brush(radius=0, speed=0))
        }
        dye = {"temperature": 1.0, **dye, "density": dye.get("density") or 1.0}
        brush = Brush(radius=min(max(0.4 * width, 0.04), 0.1), speed=0.6 * natural_speed, **dye)
    else:
        brush = Brush(radius=0.1, speed=0.9 * natural_speed)
    if options.live.use_own_color and table["solver"] == "gas":
        brush = replace(brush, color=tuple(options.live.color), hue_range=0.0)
    return replace(brush, radius=brush.radius * options.live.radius, speed=brush.speed * options.live.strength)


def _look_chosen(live: Any, context: bpy.types.Context) -> None:
    """A look is also a way to move, which a bake must share."""
    domain = live.id_data
    length = max(domain.dimensions) * members.metres_per_unit(context.scene)
    values = LOOKS[live.look].gas_table(length)
    for setting in exposed(settings.Gas):
        value = values.get(setting.name, setting.default)
        if isinstance(value, float):
            setattr(domain.spindrift.domain.gas, setting.name, value)
    for wall in exposed(settings.Walls):
        if getattr(domain.spindrift.domain.walls, wall.name) in ("AUTO", "OPEN"):
            setattr(domain.spindrift.domain.walls, wall.name, "CLOSED")
    domain.spindrift.domain.preset_label = ""
    result.lay_paper(domain)


def _particle_view_switched(live: Any, context: bpy.types.Context) -> None:
    for obj in shown_objects(live.id_data, context.view_layer):
        obj.hide_set(live.show_baked)
    live.id_data.update_tag(refresh={"OBJECT"})


def shown_objects(domain: bpy.types.Object, view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    """Those that show the domain's bake."""
    return [obj for obj in view_layer.objects if obj and result.domain_of(obj) == domain]


def _factor(label: str, description: str) -> Any:
    return FloatProperty(name=label, description=description, default=1, min=0.05, max=10, soft_max=4, options=set())


class SpindriftLive(bpy.types.PropertyGroup):
    __annotations__ = {
        "use_auto_resolution": BoolProperty(
            name="Auto Resolution",
            description="Pick the preview's resolution such that it keeps up with the scene's frame rate",
            default=True,
            options=set(),
        ),
        "resolution": IntProperty(
            name="Preview Resolution",
            description="Cells along the longest side in live mode. A change restarts the fluid",
            default=32,
            min=8,
            max=2048,
            soft_max=512,
            options=set(),
        ),
        "radius": _factor("Radius", "The brush's size, relative to the preset's"),
        "strength": _factor("Strength", "The highest speed that the brush gives, relative to the preset's"),
        "use_own_color": BoolProperty(
            name="Own Colour", description="Paint one colour of your choice, and not the preset's", options=set()
        ),
        "color": FloatVectorProperty(
            name="Colour",
            description="The dye that the brush adds",
            subtype="COLOR",
            default=(0.8, 0.02, 0.05),
            min=0,
            max=1,
            options=set(),
        ),
        "look": EnumProperty(
            name="Look",
            description="The canvas's colours and brush. Choosing one also sets the Gas settings, and closes the Walls",
            items=LOOK_ITEMS,
            update=_look_chosen,
            options=set(),
        ),
        "use_auto_splats": BoolProperty(
            name="Automatic Splats", description="Left alone, the canvas paints by itself", default=True, options=set()
        ),
        "show_baked": BoolProperty(
            name="Live View for Bake",
            description="Draw the baked particles as live mode does, in place of the result. Renders are not affected",
            update=_particle_view_switched,
            options=set(),
        ),
        "strokes": StringProperty(options={"HIDDEN"}),
        "recorded_frames": IntProperty(options={"HIDDEN"}),
    }
