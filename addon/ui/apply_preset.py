"""The gallery of presets: giving a domain and its emitters a preset's settings and material, and saving them as one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar

import bpy
import numpy as np

from ...solver.errors import InputError, SpindriftError
from ...solver.scene.presets import TABLES, Preset
from ...solver.scene.thickness import thickness
from ..common import animation, thumbnails
from ..export import checks, left_out
from ..export.shapes import read_shape, rough_bounds, transformed, world_matrix
from ..model import members
from ..model.tables import exposed, read_table, rounded
from ..playback import result
from ..presets import gas, gas_materials
from .operators import DomainOperator, target

# They say when, where and which way an emitter gives, and not what. A preset sets them only if it names them.
_ARTISTS_OWN = {
    *("enabled", "weight", "velocity_space", "normal_speed", "spread", "velocity_grid", "checkpoints"),
    *(f"{name}_attribute" for name in ("color", "density", "temperature", "fuel")),
}
_COLUMNS = 5


def preset_property() -> Any:
    return bpy.props.EnumProperty(name="Preset", items=lambda _operator, _context: gas.items())


def emitter_width(emitters: list[bpy.types.Object], depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> float:
    """The thickness of the thickest emitter, in m. Points have the length of their box."""

    def width(obj: bpy.types.Object) -> float:
        shape, matrix = read_shape(obj, depsgraph), world_matrix(obj.evaluated_get(depsgraph), metres_per_unit)
        if len(shape.triangles):
            return thickness(transformed(shape.vertices, matrix), shape.triangles)
        points = rough_bounds(obj, depsgraph, metres_per_unit)
        return float(np.ptp(points, axis=0).max()) if len(points) else 0.0

    return max(map(width, emitters), default=0.0)


def apply(name: str, domain: bpy.types.Object, emitters: list[bpy.types.Object], width: float) -> None:
    """Nothing of an earlier preset remains. What is keyed or driven stays as it is."""
    preset, options = gas.presets()[name], domain.spindrift.domain
    options.solver = "GAS"
    for key, value in preset.timing(width).items():
        if not animation.is_animated(options, key):
            setattr(options, key, value)
    # Tracers that the artist has added stay.
    has_tracers = any("tracers" in one.tables for one in (preset, gas.presets()[gas.named(options.preset_label)]))
    for table in ("gas", "walls", "output", *["tracers"] * has_tracers):
        kept = {"velocity", "checkpoints"} if table == "output" else set()
        _assign(getattr(options, table), table, preset.values(table, width), kept)
    for obj in emitters:
        _assign(obj.spindrift.emitter, "emitter", preset.values("emitter", width), _ARTISTS_OWN)
    options.preset_label = preset.label
    result.assign_gas_material(domain, gas_materials.of_preset(name, width), width)


def _assign(group: Any, table: str, values: dict[str, Any], kept: Collection[str]) -> None:
    for setting in exposed(TABLES[table], "gas"):
        if (setting.name in values or setting.name not in kept) and not animation.is_animated(group, setting.name):
            value = values.get(setting.name, setting.default)
            setattr(group, setting.name, value.upper() if isinstance(value, str) else value)


def _emitters_and_width(context: bpy.types.Context, domain: bpy.types.Object) -> tuple[list[bpy.types.Object], float]:
    view_layer = context.view_layer
    view_layer.update()
    emitters = [obj for obj in members.members(view_layer, domain) if obj.spindrift.role == "EMITTER"]
    emitters = [obj for obj in emitters if domain in checks.domains_of(context.scene, view_layer, obj)]
    try:
        checks.require_emitter(domain, emitters)
        if not (width := emitter_width(emitters, view_layer.depsgraph, members.metres_per_unit(context.scene))):
            raise InputError(left_out.faceless(emitters[0]))
    except InputError as error:
        raise InputError(f"A preset takes its size from the emitters. {error}") from error
    return emitters, width


def _as_preset(context: bpy.types.Context, domain: bpy.types.Object, like: Preset, label: str) -> Preset:
    """With the settings of the domain, its first emitter and its material."""
    (emitters, width), options = _emitters_and_width(context, domain), domain.spindrift.domain
    groups = {name: getattr(options, name) for name in ("gas", "walls", "output", "tracers")}
    tables = {"look": like.values("look", width) | gas_materials.look_of(options.gas_material)}
    for name, group in (groups | {"emitter": emitters[0].spindrift.emitter}).items():
        values, defaults = read_table(group, TABLES[name], "gas"), vars(TABLES[name]())
        own = (key for key in values if key in ("velocity_space", "normal_speed", "spread") or key not in _ARTISTS_OWN)
        tables[name] = {
            key: np.vectorize(rounded)(values[key]).tolist() if isinstance(values[key], list) else values[key]
            for key in own
            if not np.array_equal(values[key], defaults[key])
        }
    scale, depsgraph = members.metres_per_unit(context.scene), context.view_layer.depsgraph
    box, inside = (np.vstack([rough_bounds(obj, depsgraph, scale) for obj in group]) for group in ([domain], emitters))
    room = np.array([inside.min(axis=0) - box.min(axis=0), box.max(axis=0) - inside.max(axis=0)]).clip(0) / width
    sizes = {"width": rounded(width), "room": room.round(2).tolist(), "resolution": options.resolution}
    return replace(like, label=label, description="", preroll=rounded(options.preroll), tables=tables, **sizes)


class SPINDRIFT_OT_preset(DomainOperator):
    """Set up the domain, its emitters and the material for a kind of gas, at the size of the emitters"""

    bl_idname = "spindrift.preset"
    bl_label = "Preset"
    __annotations__ = {"preset": preset_property()}

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return gas.presets()[properties.preset].description or str(cls.__doc__)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            apply(self.properties.preset, target(context), *_emitters_and_width(context, target(context)))
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class SPINDRIFT_OT_save_preset(DomainOperator):
    """Add this domain's gas, emitter and material settings to the presets of all your files"""

    bl_idname = "spindrift.save_preset"
    bl_label = "Save Preset"
    __annotations__ = {
        "name": bpy.props.StringProperty(name="Name", maxlen=64),
        "replace": bpy.props.BoolProperty(
            name="Replace", description="Overwrite your preset of this name", options={"SKIP_SAVE"}
        ),
    }

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        options, label = target(context).spindrift.domain, self.properties.name.strip()
        like = gas.named(options.preset_label)
        try:
            if not label or options.solver != "GAS":
                raise InputError("Only gas can be saved as a preset" if label else "The preset needs a name")
            preset = _as_preset(context, target(context), gas.presets()[like], label)
            path = gas.save(preset, like, replaces=self.properties.replace)
        except SpindriftError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        options.preset_label = label
        self.report({"INFO"}, f"Saved {path}")
        return {"FINISHED"}


class SPINDRIFT_PT_presets(bpy.types.Panel):
    bl_label = "Presets"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_options: ClassVar[set[Any]] = {"INSTANCED"}
    bl_ui_units_x = thumbnails.WIDTH * _COLUMNS

    def draw(self, _context: bpy.types.Context) -> None:
        presets = [(name, label, icon) for name, label, _description, icon, _number in gas.items()]
        thumbnails.draw_gallery(self.layout, _COLUMNS, SPINDRIFT_OT_preset.bl_idname, presets)
        self.layout.separator()
        row = self.layout.row()
        row.operator(SPINDRIFT_OT_save_preset.bl_idname, icon="ADD")
        row.operator("wm.path_open", text="Open Your Presets' Folder", icon="FILE_FOLDER").filepath = str(
            gas.own_folder()
        )


CLASSES = (SPINDRIFT_OT_preset, SPINDRIFT_OT_save_preset, SPINDRIFT_PT_presets)
