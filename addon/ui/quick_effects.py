"""Object > Quick Effects > Spindrift Liquid, Smoke, Fire and Ink."""

from typing import Any, ClassVar

import bmesh
import bpy
import numpy as np

from ...solver.scene import settings
from ..common import animation
from ..export.attributes import array
from ..export.clouds import read_cloud
from ..export.shapes import box_corners, point_systems, rough_bounds
from ..export.timeline import Timeline
from ..model import members
from ..playback import result
from ..presets import gas, materials
from . import apply_preset

# The most by which a preset's resolution is raised.
_FINEST = 2.5

Bounds = dict[bpy.types.Object, np.ndarray]


class _QuickEffect(bpy.types.Operator):
    bl_options: ClassVar[set[Any]] = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        selected = [obj for obj in context.selected_objects if not (members.shown_domain(obj) or result.tree_of(obj))]
        if not context.selected_objects:
            selected = [self.add_emitter(context)]
        depsgraph = context.evaluated_depsgraph_get()
        bounds = {obj: points for obj in selected if len(points := rough_bounds(obj, depsgraph, 1.0))}
        emitters = {obj: points for obj, points in bounds.items() if obj.spindrift.role in ("NONE", "EMITTER")}
        if not emitters:
            self.report(
                {"ERROR"}, "Select an object that has faces or points, and no other role, to turn into an emitter"
            )
            return {"CANCELLED"}
        domain = self.build(context, emitters, [points for obj, points in bounds.items() if obj not in emitters])
        enclose_ways(context, domain, emitters)
        select_only(context, domain)
        return {"FINISHED"}

    def add_emitter(self, context: bpy.types.Context) -> bpy.types.Object:
        raise NotImplementedError

    def build(self, context: bpy.types.Context, emitters: Bounds, others: list[np.ndarray]) -> bpy.types.Object:
        """Set up the emitters, and return a new domain that also holds the other objects."""
        raise NotImplementedError


class SPINDRIFT_OT_quick_liquid(_QuickEffect):
    """Make the selected objects emit liquid, in a new domain that is ready to bake"""

    bl_idname = "spindrift.quick_liquid"
    bl_label = "Spindrift Liquid"

    def add_emitter(self, context: bpy.types.Context) -> bpy.types.Object:
        return add_ball(context, "Liquid Emitter", 1.0)

    def build(self, context: bpy.types.Context, emitters: Bounds, others: list[np.ndarray]) -> bpy.types.Object:
        for obj, points in emitters.items():
            if obj.spindrift.role == "NONE":
                obj.spindrift.role = "EMITTER"
                obj.spindrift.emitter.mode = "INFLOW" if _is_flat(points) and not point_systems(obj) else "FILL"
        materials.allow_refraction(context.scene)
        size = np.ptp(np.concatenate(list(emitters.values())), axis=0).max()
        below, above = size * np.array([(0.75, 0.5, 0.75), (0.75, 0.5, 0.5)])
        return add_domain(context, "Liquid Domain", *_room(emitters, below, above, others))


class SPINDRIFT_OT_quick_gas(_QuickEffect):
    """Make the selected objects emit smoke, fire or ink, in a new domain that is ready to bake"""

    bl_idname = "spindrift.quick_gas"
    bl_label = "Spindrift Gas"
    __annotations__ = {"preset": apply_preset.preset_property()}

    def add_emitter(self, context: bpy.types.Context) -> bpy.types.Object:
        preset = gas.presets()[self.properties.preset]
        return add_ball(context, f"{preset.label} Emitter", preset.width, preset.height)

    def build(self, context: bpy.types.Context, emitters: Bounds, others: list[np.ndarray]) -> bpy.types.Object:
        for obj in emitters:
            obj.spindrift.role = "EMITTER"
        width, scale = (
            apply_preset.emitter_width(list(emitters), context.evaluated_depsgraph_get(), 1.0),
            members.metres_per_unit(context.scene),
        )
        length = max(float(np.ptp(points, axis=0).max()) for points in emitters.values())
        preset = gas.presets()[name := gas.suited(self.properties.preset, width * scale, length * scale)]
        below, above = preset.margins(
            width, [np.array(obj.matrix_world.to_quaternion().to_matrix()) for obj in emitters]
        )
        domain = add_domain(context, f"{preset.label} Domain", *_room(emitters, below, above, others))
        # A long emitter gets cells as fine as a ball of its thickness would.
        usual, needed = (below + above + width).max(), np.ptp(_room(emitters, below, above, []), axis=0).max()
        domain.spindrift.domain.resolution = round(preset.resolution * np.clip(needed / usual, 1, _FINEST))
        apply_preset.apply(name, domain, list(emitters), width * scale)
        return domain


def select_only(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    for other in context.selected_objects:
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj


def set_cell_size(domain: bpy.types.Object, metres: float, longest: float) -> None:
    domain.spindrift.domain.cell_size = max(metres, 1.001 * longest / settings.MAX_RESOLUTION)


def enclose_ways(context: bpy.types.Context, domain: bpy.types.Object, bounds: Bounds) -> None:
    """Grow a new domain, at the same cell size, until the objects have the same room on all frames as on this one."""
    scene, moving = context.scene, [obj for obj in bounds if animation.may_move(obj)]
    if not moving:
        return
    timeline, now, seen = Timeline(scene, context.view_layer), np.vstack(list(bounds.values())), []
    try:
        for frame in range(scene.frame_start, scene.frame_end + 1):
            timeline.go_to(frame)
            seen += [rough_bounds(obj, timeline.depsgraph, 1.0) for obj in moving]
            clouds = (read_cloud(obj, timeline.depsgraph)["position"] for obj in moving if point_systems(obj))
            seen += [box_corners(places / members.metres_per_unit(scene)) for places in clouds]
            if frame > scene.frame_start and timeline.updated.isdisjoint(obj.session_uid for obj in moving):
                break
    finally:
        timeline.go_back()
    way = np.vstack([now, *seen])
    below, above = now.min(axis=0) - way.min(axis=0), way.max(axis=0) - now.max(axis=0)
    corners = array(domain.data.vertices, "co", 3)
    size, scale = np.ptp(corners, axis=0), members.metres_per_unit(scene)
    if (below + above).max() > 0.01 * size.max():
        if domain.spindrift.domain.solver == "GAS":
            # What is carried has no floor under it but the ground, and embers would lie on the box's.
            below[2] = max(below[2], domain.location.z - size[2] / 2)
        domain.data.vertices.foreach_set("co", (corners * (1 + (below + above) / size)).astype(np.float32).ravel())
        domain.data.update()
        domain.location = np.add(domain.location, (above - below) / 2)
        cell_size = domain.spindrift.domain.cell_size or size.max() * scale / domain.spindrift.domain.resolution
        set_cell_size(domain, cell_size, (size + below + above).max() * scale)


def _is_flat(points: np.ndarray) -> bool:
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spread[2] < 1e-4 * spread[0])


def _room(
    emitters: Bounds, below: np.ndarray, above: np.ndarray, others: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box that has this much space around the emitters, and which holds the other objects."""
    corners = np.concatenate(list(emitters.values()))
    low, high = corners.min(axis=0) - below, corners.max(axis=0) + above
    for points in others:
        margin = 0.05 * np.ptp(points, axis=0).max()
        low, high = np.minimum(low, points.min(axis=0) - margin), np.maximum(high, points.max(axis=0) + margin)
    return low, high


def add_object(context: bpy.types.Context, name: str, shape: bmesh.types.BMesh, location: Any) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(obj.data)
    shape.free()
    obj.location = location
    context.collection.objects.link(obj)
    return obj


def add_ball(context: bpy.types.Context, name: str, width: float, height: float = 1.0) -> bpy.types.Object:
    """`height` is a share of the width."""
    shape = bmesh.new()
    bmesh.ops.create_icosphere(shape, subdivisions=3, radius=width / 2 / members.metres_per_unit(context.scene))
    bmesh.ops.scale(shape, vec=(1.0, 1.0, height), verts=shape.verts)
    return add_object(context, name, shape, context.scene.cursor.location)


def add_domain(context: bpy.types.Context, name: str, low: np.ndarray, high: np.ndarray) -> bpy.types.Object:
    shape = bmesh.new()
    bmesh.ops.create_cube(shape, size=1.0)
    bmesh.ops.scale(shape, vec=(high - low).tolist(), verts=shape.verts)
    domain = add_object(context, name, shape, ((low + high) / 2).tolist())
    domain.spindrift.role = "DOMAIN"
    return domain


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(SPINDRIFT_OT_quick_liquid.bl_idname)
    for label, preset in (("Smoke", "SMOKE"), ("Fire", "CAMPFIRE"), ("Ink", "INK")):
        menu.layout.operator(SPINDRIFT_OT_quick_gas.bl_idname, text=f"Spindrift {label}").preset = preset
    menu.layout.operator_menu_enum(SPINDRIFT_OT_quick_gas.bl_idname, "preset", text="Spindrift Gas Presets")


CLASSES = (SPINDRIFT_OT_quick_liquid, SPINDRIFT_OT_quick_gas)
