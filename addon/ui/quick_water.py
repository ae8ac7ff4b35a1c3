"""What the Quick Effects for open water share."""

import math
from typing import Any, ClassVar

import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.scene.motion import euler_matrix
from ..common import compat
from ..export.shapes import read_shape, rough_bounds, transformed, world_matrix
from ..model import members
from ..playback import result
from ..presets import sea_material
from .quick_effects import add_domain, select_only

# In cells: about how far the far sea goes.
_HORIZON = 130_000


class QuickWater(bpy.types.Operator):
    bl_options: ClassVar[set[Any]] = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        metre, depsgraph = 1 / members.metres_per_unit(context.scene), context.evaluated_depsgraph_get()
        free = [obj for obj in context.selected_objects if obj.spindrift.role in ("NONE", "COLLIDER")]
        selected = [obj for obj in free if not result.tree_of(obj) and len(rough_bounds(obj, depsgraph, 1.0))]
        try:
            if context.selected_objects and not selected:
                raise InputError("Select the mesh itself, which must have no other role, or select nothing")
            subject = context.object if context.object in selected else next(iter(selected), None)
            domain = self.build(context, subject or self.add_subject(context, metre), metre)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for obj in selected:
            if obj.parent is None or obj.parent != domain.spindrift.domain.follow:
                obj.spindrift.role = "COLLIDER"
        select_only(context, domain)
        return {"FINISHED"}

    def add_subject(self, context: bpy.types.Context, metre: float) -> bpy.types.Object:
        """`metre` is the scene's units in one."""
        raise NotImplementedError

    def build(self, context: bpy.types.Context, subject: Any, metre: float, /) -> bpy.types.Object:
        """Set up the subject, and return a new domain."""
        raise NotImplementedError


def world_mesh(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> tuple[np.ndarray, np.ndarray]:
    shape = read_shape(obj, depsgraph)
    if not len(shape.triangles):
        raise InputError(f"'{obj.name}' has no faces")
    return transformed(shape.vertices, world_matrix(obj.evaluated_get(depsgraph), 1.0)), shape.triangles


def add_mesh(
    context: bpy.types.Context, name: str, vertices: np.ndarray, faces: np.ndarray, colour: tuple[float, ...]
) -> bpy.types.Object:
    obj, material = bpy.data.objects.new(name, bpy.data.meshes.new(name)), bpy.data.materials.new(name)
    obj.data.from_pydata(vertices.tolist(), [], faces.tolist())
    obj.data.shade_smooth()
    obj.data.set_sharp_from_angle(angle=math.radians(35))
    shader = next(node for node in compat.shader_tree(material).nodes if node.type == "BSDF_PRINCIPLED")
    material.diffuse_color = shader.inputs["Base Color"].default_value = (*colour, 1)
    shader.inputs["Roughness"].default_value = 0.75
    obj.data.materials.append(material)
    obj.location = context.scene.cursor.location
    context.collection.objects.link(obj)
    context.view_layer.update()
    return obj


def add_tank(
    context: bpy.types.Context, name: str, origin: np.ndarray, angle: float, corners: np.ndarray, cell_size: float
) -> bpy.types.Object:
    """A domain with whitewater and a calm sea, whose level is at the origin. Its `corners` are from there, along axes
    that are turned by the angle in degrees. Lengths are in the scene's units."""
    scale, half = members.metres_per_unit(context.scene), np.ptp(corners, axis=0) / 2
    domain = add_domain(context, name, -half, half)
    domain.location = origin + euler_matrix((0, 0, angle)) @ corners.mean(axis=0)
    domain.rotation_euler.z, options = math.radians(angle), domain.spindrift.domain
    options.resolution = round(2 * half.max() / cell_size)
    options.use_sea, options.sea.level, options.liquid.whitewater = True, origin[2] * scale, 1.0
    result.assign_liquid_material(domain, sea_material.sea(scale))
    if (camera := context.scene.camera) and camera.type == "CAMERA" and not camera.data.library:
        camera.data.clip_end = max(camera.data.clip_end, _HORIZON * cell_size)
    return domain
