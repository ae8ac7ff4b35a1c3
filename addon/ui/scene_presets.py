"""Object > Quick Effects > Spindrift Scene: whole scenes for SPH, ready to bake."""

import math
from typing import Any, ClassVar

import bmesh
import bpy
import numpy as np

from ...solver.scene.liquid_presets import liquid_presets
from ..common import animation
from ..model import members
from ..playback import result
from ..presets import liquid_materials
from ..presets.example_scenes import SCENES
from .quick_effects import add_domain, add_object

_ITEMS = (
    ("DROPLET_CROWN", "Droplet Crown", "A drop of milk hits a film and throws up a crown, in slow motion"),
    ("DRIPPING_TAP", "Dripping Tap", "Water gathers under a tap and drips, in slow motion"),
    ("BREAKING_WAVE", "Breaking Wave", "A piston makes a wave, which plunges on a reef"),
)
_PLACEMENT = ("name", "box", "sphere", "rotation", "keys")


def build(context: bpy.types.Context, name: str) -> bpy.types.Object:
    """Add a scene at the 3D cursor, and return its domain."""
    scene, label = SCENES[name], next(item[1] for item in _ITEMS if item[0] == name)
    scale, cursor = 1 / members.metres_per_unit(context.scene), np.array(context.scene.cursor.location)
    for role in members.TABLES:
        for table in scene.get(role.lower(), ()):
            obj = _add_shape(context, table, cursor, scale)
            obj.spindrift.role = role
            _assign(members.role_settings(obj), {key: table[key] for key in table if key not in _PLACEMENT})

    table = dict(scene["domain"])
    corners = (cursor + np.multiply(table.pop(corner), scale) for corner in ("min", "max"))
    domain = add_domain(context, f"{label} Domain", *corners)
    options = domain.spindrift.domain
    _assign(options, table | {group: scene.get(group, {}) for group in ("liquid", "sph", "output")})
    options.frame_start, options.frame_end = scene["frames"]
    # Each frame shows the same moment at any frame rate.
    options.time_scale *= members.frame_rate(context.scene) / scene["fps"]
    liquid = liquid_presets()["paint" if name == "DROPLET_CROWN" else "water"]
    metres = float(np.subtract(scene["domain"]["max"], scene["domain"]["min"]).max())
    result.assign_liquid_material(domain, liquid_materials.of_preset(liquid, metres * scale, metres))
    return domain


def _assign(group: Any, table: dict[str, Any]) -> None:
    for name, value in table.items():
        if isinstance(value, dict):
            _assign(getattr(group, name), value)
        else:
            setattr(group, name, value.upper() if isinstance(value, str) else value)


def _add_shape(context: bpy.types.Context, table: dict[str, Any], origin: np.ndarray, scale: float) -> bpy.types.Object:
    shape = bmesh.new()
    if sphere := table.get("sphere"):
        middle = np.array(sphere["center"])
        bmesh.ops.create_icosphere(shape, subdivisions=4, radius=sphere["radius"] * scale)
    else:
        low, high = np.array([table["box"]["min"], table["box"]["max"]])
        middle = (low + high) / 2
        bmesh.ops.create_cube(shape, size=scale)
        bmesh.ops.scale(shape, vec=(high - low).tolist(), verts=shape.verts)
        # A box with no thickness becomes one face.
        bmesh.ops.remove_doubles(shape, verts=shape.verts, dist=1e-4 * scale * (high - low).max())
    obj = add_object(context, table["name"], shape, (origin + middle * scale).tolist())
    obj.rotation_euler = [math.radians(angle) for angle in table.get("rotation", (0, 0, 0))]
    for key in table.get("keys", ()):
        obj.location = (origin + (middle + key["position"]) * scale).tolist()
        obj.keyframe_insert("location", frame=key["frame"])
    for point in (point for curve in animation.curves(obj) for point in curve.keyframe_points):
        point.interpolation = "LINEAR"
    return obj


class SPINDRIFT_OT_quick_scene(bpy.types.Operator):
    """Add a whole scene at the 3D cursor, at its real size and ready to bake"""

    bl_idname = "spindrift.quick_scene"
    bl_label = "Spindrift Scene"
    bl_options: ClassVar[set[Any]] = {"REGISTER", "UNDO"}
    __annotations__ = {"preset": bpy.props.EnumProperty(name="Preset", items=_ITEMS)}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain = build(context, self.properties.preset)
        for obj in context.selected_objects:
            obj.select_set(False)
        domain.select_set(True)
        context.view_layer.objects.active = domain
        # Some are a few centimetres wide, and would go unnoticed.
        if view := context.region_data:
            context.view_layer.update()
            view.view_location, view.view_distance = domain.location, 1.5 * domain.dimensions.length
        return {"FINISHED"}


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator_menu_enum(SPINDRIFT_OT_quick_scene.bl_idname, "preset")
