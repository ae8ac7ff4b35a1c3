"""Blender's force fields, gravity and the time scale, as a scene file has them."""

import math
from dataclasses import fields
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ...solver.scene import schema, settings
from ..common import animation
from ..model import members
from ..model.tables import keyed_table, keys_of, rounded
from .timeline import Timeline

# Blender keeps several of these under two names, so each type lists only those that its own panel shows.
_OWN_SETTINGS = {
    "WIND": ("strength", "flow", "noise"),
    "FORCE": ("strength", "flow", "noise"),
    "VORTEX": ("strength", "inflow", "noise"),
    "TURBULENCE": ("strength", "flow", "noise", "size", "use_global_coords"),
    "DRAG": ("linear_drag", "quadratic_drag"),
}
_SHARED_SETTINGS = (
    *("type", "shape", "seed", "apply_to_location", "falloff_type", "z_direction"),
    *("falloff_power", "use_min_distance", "distance_min", "use_max_distance", "distance_max"),
    *("radial_falloff", "use_radial_min", "radial_min", "use_radial_max", "radial_max"),
)
_SHAPES = ("POINT", "LINE", "PLANE")
_IGNORED = ("use_absorption", "use_2d_force")
_KEYED = {setting.name for setting in schema.keyable(settings.Force)}


def _label(obj: bpy.types.Object) -> str:
    return f"Force field '{obj.name}'"


def acting(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[bpy.types.Object]:
    return [obj for obj in members.force_fields(view_layer, domain) if not _obstacle(obj)]


def settings_used(obj: bpy.types.Object) -> tuple[str, ...]:
    return (*_SHARED_SETTINGS, *_OWN_SETTINGS[obj.field.type])


def _obstacle(obj: bpy.types.Object) -> str:
    if obj.field.type not in _OWN_SETTINGS:
        return f"{_label(obj)} does not act: only Wind, Force, Vortex, Turbulence and Drag do"
    if (inside := obj.spindrift.inside) and inside.spindrift.role != "REGION":
        return f"{_label(obj)} does not act: give '{inside.name}', to which it is limited, the role Region"
    if obj.field.shape not in _SHAPES:
        return f"{_label(obj)} does not act: its Shape must be Point, Line or Plane"
    return ""


def warnings(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[str]:
    found = []
    for obj in members.force_fields(view_layer, domain):
        field = obj.field
        if obstacle := _obstacle(obj):
            found.append(obstacle)
            continue
        ignored = (*_IGNORED, "use_gravity_falloff") if field.type == "FORCE" else _IGNORED
        for name in (field.bl_rna.properties[name].name for name in ignored if getattr(field, name)):
            found.append(f"{_label(obj)} acts without its setting {name}")
        if field.type == "DRAG" and min(field.linear_drag, field.quadratic_drag) < 0:
            found.append(f"{_label(obj)} has a negative drag, which counts as 0")
    return found


def read_force(evaluated: bpy.types.Object, metres_per_unit: float) -> dict[str, Any]:
    """Lengths follow the unit scale. Like gravity, strengths do not."""
    field, matrix = evaluated.field, evaluated.matrix_world
    own = {name.replace("inflow", "flow"): getattr(field, name) for name in _OWN_SETTINGS.get(field.type, ())}
    radial_unit = 1.0 if field.falloff_type == "CONE" else metres_per_unit
    table = {
        "type": field.type.lower(),
        "shape": field.shape.lower(),
        "position": list(matrix.translation * metres_per_unit),
        "rotation": [math.degrees(angle) for angle in _orientation(matrix).to_euler("XYZ")],
        "enabled": field.apply_to_location,
        "seed": field.seed,
        **own,
        "size": (own.get("size") or 1.0) * metres_per_unit,
        "falloff": field.falloff_type.lower(),
        "z_direction": field.z_direction.lower(),
        "power": field.falloff_power,
        "min_distance": field.distance_min * metres_per_unit if field.use_min_distance else 0.0,
        "max_distance": field.distance_max * metres_per_unit if field.use_max_distance else math.inf,
        "radial_power": field.radial_falloff,
        "radial_min": field.radial_min * radial_unit if field.use_radial_min else 0.0,
        "radial_max": field.radial_max * radial_unit if field.use_radial_max else math.inf,
        "inside": inside.name if (inside := evaluated.original.spindrift.inside) else "",
        "unit": metres_per_unit,
    }
    for setting in fields(settings.Force):
        if isinstance(value := table.get(setting.name), float):
            about: Any = schema.about(setting)
            table[setting.name] = rounded(min(max(value, about.minimum), about.maximum))
    return table


def _orientation(matrix: Matrix) -> Matrix:
    """The rotation that has the object's Z axis, even if the object is mirrored or sheared."""
    across, _, axis = matrix.to_3x3().col
    axis = axis.normalized() if axis.length else Vector((0, 0, 1))
    side = axis.cross(across)
    side = (side if side.length else axis.orthogonal()).normalized()
    return Matrix((side.cross(axis), side, axis)).transposed()


def gravity_curves(scene: bpy.types.Scene) -> list[bpy.types.FCurve]:
    return [curve for curve in animation.curves(scene) if curve.data_path in ("gravity", "use_gravity")]


class Surroundings:
    """The force fields, gravity, time scale and fluid settings of a domain, frame by frame."""

    def __init__(self, timeline: Timeline, domain: bpy.types.Object, force_fields: list[bpy.types.Object]) -> None:
        self._timeline, self._domain = timeline, domain
        self._forces: dict[bpy.types.Object, dict[int, dict[str, Any]]] = {obj: {} for obj in force_fields}
        self._world: dict[int, dict[str, Any]] = {}
        self._fluid: dict[str, dict[int, dict[str, Any]]] = {}

    def depends_on_time(self) -> bool:
        """Valid once the timeline has moved on."""
        timeline, objects = self._timeline, (self._domain, *self._forces)
        is_moving = any(obj.animation_data or obj.session_uid in timeline.updated for obj in objects)
        return is_moving or bool(gravity_curves(timeline.scene))

    def add(self, frame: int) -> None:
        depsgraph, scale = self._timeline.depsgraph, members.metres_per_unit(self._timeline.scene)
        domain = self._domain.evaluated_get(depsgraph)
        scene = depsgraph.scene_eval
        self._world[frame] = {
            "gravity": members.gravity(scene, domain),
            "time_scale": members.time_scale(scene, domain),
        }
        for name, table in members.fluid_tables(domain).items():
            self._fluid.setdefault(name, {})[frame] = table
        for obj, tables in self._forces.items():
            tables[frame] = read_force(obj.evaluated_get(depsgraph), scale)

    def close(self, regions: list[str], warnings: list[str]) -> dict[str, Any]:
        """The scene file's `force`, `keys`, and the fluid's tables. `regions` are those that reach the domain."""
        forces = []
        for obj, tables in self._forces.items():
            first = tables[min(tables)]
            if first["inside"] in ("", *regions):
                forces.append({"name": obj.name, **keyed_table(tables, settings.Force)})
            else:
                warnings.append(f"{_label(obj)} does not act: its region '{first['inside']}' is not in the domain")
            fixed = [name for name in first if name not in _KEYED]
            for name in (name for name in fixed if any(table.get(name) != first[name] for table in tables.values())):
                warnings.append(f"{_label(obj)} keeps the {name.replace('_', ' ')} that it has on the first frame")
        fluid = {name: keyed_table(tables, members.OF_KIND[name]) for name, tables in self._fluid.items()}
        return {"force": forces, "keys": keys_of(self._world), **fluid}
