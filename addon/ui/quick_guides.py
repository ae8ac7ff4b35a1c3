"""Object > Quick Effects > Spindrift Along Curve and Into Shape: whole rigs round the active object."""

from typing import Any, ClassVar

import bmesh
import bpy
import numpy as np

from ...solver.errors import InputError
from ..export.lines import read_lines
from ..export.shapes import read_shape, rough_bounds, transformed, world_matrix
from ..model import members
from ..playback import result
from ..presets import gas_materials, materials
from .quick_effects import add_ball, add_domain, add_object, enclose_ways, select_only, set_cell_size

_FLUIDS = (("LIQUID", "Liquid", ""), ("SMOKE", "Smoke", ""))
# A tube's radius, as a share of the diagonal of its curve's box; and the cells along that radius.
_RADIUS, _CELLS_IN_RADIUS = 0.035, 4.5
_SECONDS_ALONG = 1.5
# The cells through a shape's typical thickness, and the most along it.
_CELLS_THROUGH, _MOST_CELLS = 7, 170


class _QuickGuide(bpy.types.Operator):
    bl_options: ClassVar[set[Any]] = {"REGISTER", "UNDO"}
    open_sides: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        depsgraph = context.evaluated_depsgraph_get()
        try:
            guide = self.choose(
                [obj for obj in context.selected_objects if obj.spindrift.role in ("NONE", "GUIDE")], context
            )
            others = [
                obj for obj in context.selected_objects if obj != guide and obj.spindrift.role in ("NONE", "COLLIDER")
            ]
            bounds = {obj: points for obj in others if len(points := rough_bounds(obj, depsgraph, 1.0))}
            corners, cell_size, width = self.build(context, guide)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for obj in bounds:
            obj.spindrift.role = "COLLIDER"
        corners = np.vstack([corners, *bounds.values()])
        domain = add_domain(context, f"{guide.name} Domain", corners.min(axis=0), corners.max(axis=0))
        scale = members.metres_per_unit(context.scene)
        set_cell_size(domain, cell_size * scale, np.ptp(corners, axis=0).max() * scale)
        if self.properties.fluid == "SMOKE":
            domain.spindrift.domain.solver = "GAS"
            result.assign_gas_material(domain, gas_materials.of_preset("SMOKE", width * scale), width * scale)
        else:
            materials.allow_refraction(context.scene)
        for side in self.open_sides:
            setattr(domain.spindrift.domain.walls, side, "OPEN")
        enclose_ways(context, domain, {guide: rough_bounds(guide, context.evaluated_depsgraph_get(), 1.0)})
        select_only(context, domain)
        return {"FINISHED"}

    def choose(self, selected: list[bpy.types.Object], context: bpy.types.Context) -> bpy.types.Object:
        raise NotImplementedError

    def build(self, context: bpy.types.Context, guide: bpy.types.Object) -> tuple[np.ndarray, float, float]:
        """Set up the guide and an emitter. Returns, in the scene's units, points that the domain must hold, the size of
        its cells, and the fluid's width."""
        raise NotImplementedError


class SPINDRIFT_OT_quick_curve(_QuickGuide):
    """Carry liquid or smoke along the selected curve. Other selected objects become colliders"""

    bl_idname = "spindrift.quick_curve"
    bl_label = "Spindrift Along Curve"
    # Or what is let go would splash against nothing.
    open_sides = ("x_min", "x_max", "y_min", "y_max", "z_max")
    __annotations__ = {"fluid": bpy.props.EnumProperty(name="Fluid", items=_FLUIDS)}

    def choose(self, selected: list[bpy.types.Object], context: bpy.types.Context) -> bpy.types.Object:
        if not (curves := [obj for obj in selected if obj.type in members.CURVE_TYPES]):
            raise InputError("Select a curve for the fluid to follow")
        return context.object if context.object in curves else curves[0]

    def build(self, context: bpy.types.Context, guide: bpy.types.Object) -> tuple[np.ndarray, float, float]:
        scale, lines = members.metres_per_unit(context.scene), read_lines(guide, context.evaluated_depsgraph_get())
        numbers, points = lines["numbers"], lines["points"] / scale
        steps = np.diff(points, axis=0) * (np.diff(numbers) == 0)[:, None]
        lengths = np.linalg.norm(steps, axis=1)
        if not lengths.any():
            raise InputError(f"The curve '{guide.name}' has no length")
        radius = _RADIUS * float(np.linalg.norm(np.ptp(points, axis=0)))
        speed = float(np.bincount(numbers[1:], lengths).max()) * scale / _SECONDS_ALONG
        guide.spindrift.role, settings = "GUIDE", guide.spindrift.guide
        settings.type, settings.radius, settings.speed = "CURVE", radius * scale, speed
        moving = np.flatnonzero(lengths)
        for first in moving[np.diff(numbers[moving], prepend=-1) != 0]:
            ball = add_ball(context, f"{guide.name} Emitter", 1.5 * radius * max(lines["radii"][first], 0.3) * scale)
            ball.location, ball.spindrift.role = points[first], "EMITTER"
            # A curve's child would be moved along its path.
            tie = ball.constraints.new("CHILD_OF")
            tie.target, tie.inverse_matrix, tie.set_inverse_pending = guide, guide.matrix_world.inverted_safe(), False
            emitter = ball.spindrift.emitter
            emitter.mode, emitter.velocity_space, emitter.temperature = "INFLOW", "LOCAL", 0.0
            emitter.velocity = speed * steps[first] / lengths[first]
        margin = np.array([10, 10, 2]) * radius * max(lines["radii"].max(), 1)
        return np.vstack([points - margin, points + margin.max()]), radius / _CELLS_IN_RADIUS, 4 * radius


class SPINDRIFT_OT_quick_shape(_QuickGuide):
    """Draw a puddle or a cloud up into the active mesh or text. Other selected objects become colliders"""

    bl_idname = "spindrift.quick_shape"
    bl_label = "Spindrift Into Shape"
    __annotations__ = {"fluid": bpy.props.EnumProperty(name="Fluid", items=_FLUIDS)}

    def choose(self, selected: list[bpy.types.Object], context: bpy.types.Context) -> bpy.types.Object:
        if not selected:
            raise InputError("Select a mesh or a text for the fluid to fill")
        return context.object if context.object in selected else selected[0]

    def build(self, context: bpy.types.Context, guide: bpy.types.Object) -> tuple[np.ndarray, float, float]:
        depsgraph = context.evaluated_depsgraph_get()
        shape = read_shape(guide, depsgraph)
        points = transformed(shape.vertices, world_matrix(guide.evaluated_get(depsgraph), 1.0))
        a, b, c = (points - points.sum(axis=0) / max(len(points), 1))[shape.triangles].transpose(1, 0, 2)
        volume, area = abs(np.vdot(a, np.cross(b, c))) / 6, np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        if not volume > 1e-4 * area**1.5:
            raise InputError(f"'{guide.name}' holds no volume. Close it, or give a text some Extrude")
        guide.spindrift.role, guide.spindrift.guide.type = "GUIDE", "SHAPE"
        low, high, thickness = points.min(axis=0), points.max(axis=0), 4 * volume / area
        width = float((high - low).max())
        cell_size = max(thickness / _CELLS_THROUGH, width / _MOST_CELLS)
        # In whole layers of particles, so that the puddle has the shape's own volume.
        depth = cell_size / 2 * max(round(2 * volume / (np.pi * (0.45 * width) ** 2) / cell_size), 3)
        radius, floor = float(np.sqrt(volume / depth / np.pi)), low[2] - 0.25 * width
        disc = bmesh.new()
        bmesh.ops.create_cone(disc, cap_ends=True, segments=64, radius1=radius, radius2=radius, depth=depth)
        middle = np.append((low + high)[:2] / 2, floor + depth / 2)
        puddle = add_object(context, f"{guide.name} Puddle", disc, middle)
        puddle.spindrift.role, puddle.spindrift.emitter.temperature = "EMITTER", 0.0
        reach = np.append(np.maximum((high - low)[:2] / 2, radius) + width, 0)
        corners = [[*(middle - reach)[:2], floor], [*(middle + reach)[:2], high[2] + width]]
        return np.array(corners), cell_size, 2 * thickness


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    for operator in CLASSES:
        menu.layout.operator(operator.bl_idname)


CLASSES = (SPINDRIFT_OT_quick_curve, SPINDRIFT_OT_quick_shape)
