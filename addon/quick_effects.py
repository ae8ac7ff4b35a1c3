"""Object > Quick Effects > Spindrift Liquid."""

from typing import Any, ClassVar

import bmesh
import bpy
import numpy as np

from . import materials, members, result
from .shapes import rough_bounds


class SPINDRIFT_OT_quick_liquid(bpy.types.Operator):
    """Make the selected objects emit liquid, in a new domain that is ready to bake"""

    bl_idname = "spindrift.quick_liquid"
    bl_label = "Spindrift Liquid"
    bl_options: ClassVar[set[Any]] = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        selected = [
            obj for obj in context.selected_objects if not (members.shown_domain(obj) or result.playback_modifier(obj))
        ]
        if not context.selected_objects:
            selected = [_add_drop(context)]
        depsgraph = context.evaluated_depsgraph_get()
        bounds = {obj: points for obj in selected if len(points := rough_bounds(obj, depsgraph, 1.0))}
        emitters = [obj for obj in bounds if obj.spindrift.role in ("NONE", "EMITTER")]
        if not emitters:
            self.report({"ERROR"}, "Select an object that has faces and no other role, to turn into liquid")
            return {"CANCELLED"}
        for obj in emitters:
            if obj.spindrift.role == "NONE":
                obj.spindrift.role = "EMITTER"
                obj.spindrift.emitter.mode = "INFLOW" if _is_flat(bounds[obj]) else "FILL"

        others = [points for obj, points in bounds.items() if obj not in emitters]
        domain = _add_domain(context, *_room(np.concatenate([bounds[obj] for obj in emitters]), others))
        materials.allow_refraction(context.scene)
        for obj in context.selected_objects:
            obj.select_set(False)
        domain.select_set(True)
        context.view_layer.objects.active = domain
        return {"FINISHED"}


def _is_flat(points: np.ndarray) -> bool:
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spread[2] < 1e-4 * spread[0])


def _room(emitters: np.ndarray, others: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box in which the liquid can fall, spread and splash, and which holds the other objects."""
    size = np.ptp(emitters, axis=0).max()
    low = emitters.min(axis=0) - size * np.array([0.75, 0.5, 0.75])
    high = emitters.max(axis=0) + size * np.array([0.75, 0.5, 0.5])
    for points in others:
        margin = 0.05 * np.ptp(points, axis=0).max()
        low, high = np.minimum(low, points.min(axis=0) - margin), np.maximum(high, points.max(axis=0) + margin)
    return low, high


def _add_object(context: bpy.types.Context, name: str, shape: bmesh.types.BMesh, location: Any) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(obj.data)
    shape.free()
    obj.location = location
    context.collection.objects.link(obj)
    return obj


def _add_drop(context: bpy.types.Context) -> bpy.types.Object:
    shape = bmesh.new()
    bmesh.ops.create_icosphere(shape, subdivisions=3, radius=0.5 / members.metres_per_unit(context.scene))
    return _add_object(context, "Liquid Emitter", shape, context.scene.cursor.location)


def _add_domain(context: bpy.types.Context, low: np.ndarray, high: np.ndarray) -> bpy.types.Object:
    shape = bmesh.new()
    bmesh.ops.create_cube(shape, size=1.0)
    bmesh.ops.scale(shape, vec=(high - low).tolist(), verts=shape.verts)
    domain = _add_object(context, "Liquid Domain", shape, ((low + high) / 2).tolist())
    domain.spindrift.role = "DOMAIN"
    return domain


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(SPINDRIFT_OT_quick_liquid.bl_idname)
