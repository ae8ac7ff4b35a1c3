"""Evaluated objects as triangles, with everything that they instance."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import bpy
import numpy as np


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: np.ndarray
    """n×3, in the object's space."""
    triangles: np.ndarray
    corners: np.ndarray
    """The vertex at each face corner. Unlike the triangles, these stay the same while a mesh bends."""
    sources: frozenset[int] = field(default_factory=frozenset)
    """The session_uid of each other object that is instanced in the shape."""

    @cached_property
    def bounds(self) -> np.ndarray:
        """The eight corners of the bounding box, or none for an empty shape."""
        if not len(self.vertices):
            return self.vertices
        return np.array(list(product(*zip(self.vertices.min(axis=0), self.vertices.max(axis=0), strict=True))))

    def has_faces_of(self, other: "Shape") -> bool:
        same_counts = (len(self.vertices), len(self.triangles)) == (len(other.vertices), len(other.triangles))
        return same_counts and np.array_equal(self.corners, other.corners)

    def following(self, earlier: "Shape") -> "Shape":
        """This shape as an earlier one's next state: cut into the same triangles, or that very one if nothing moved."""
        if not self.has_faces_of(earlier):
            return self
        noise = 1e-6 * np.abs(earlier.bounds).max(initial=0.0)
        if np.abs(self.vertices - earlier.vertices).max(initial=0.0) <= noise:
            return earlier
        return replace(self, triangles=earlier.triangles, corners=earlier.corners)


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def world_matrix(evaluated: bpy.types.Object, metres_per_unit: float) -> np.ndarray:
    """From the object's space to the world, in metres."""
    return np.diag([metres_per_unit] * 3 + [1.0]) @ np.array(evaluated.matrix_world)


def may_instance(obj: bpy.types.Object) -> bool:
    """Curves, text and metaballs count, since Blender hands over their surface as an instanced mesh."""
    has_nodes = any(modifier.type == "NODES" for modifier in obj.modifiers)
    return bool(obj.type != "MESH" or obj.is_instancer or has_nodes or obj.particle_systems)


def read_shape(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Shape:
    evaluated = obj.evaluated_get(depsgraph)
    only_places = obj.instance_type in ("VERTS", "FACES") and not obj.show_instancer_for_render
    parts = [_read_mesh(evaluated)] if obj.type == "MESH" and not only_places else []
    sources = set()
    if may_instance(obj):
        to_local = np.linalg.pinv(np.array(evaluated.matrix_world))
        meshes: dict[int, Shape] = {}
        for instance in depsgraph.object_instances:
            if not instance.is_instance or instance.parent.original != obj:
                continue
            sources.add(instance.instance_object.original.session_uid)
            if instance.object.type == "MESH":
                key = instance.object.data.as_pointer()
                if key not in meshes:
                    meshes[key] = _read_mesh(instance.object)
                parts.append(_placed(meshes[key], to_local @ np.array(instance.matrix_world)))
    return _joined(parts, frozenset(sources - {obj.session_uid}))


def rough_bounds(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> np.ndarray:
    """Points in the world, in metres, whose hull holds the object. No mesh is read, so that a panel can afford it."""
    evaluated = obj.evaluated_get(depsgraph)
    boxes = [(np.array(evaluated.bound_box), np.array(evaluated.matrix_world))] if obj.type == "MESH" else []
    if may_instance(obj):
        boxes += [
            (np.array(instance.object.bound_box), np.array(instance.matrix_world))
            for instance in depsgraph.object_instances
            if instance.is_instance and instance.parent.original == obj and instance.object.type == "MESH"
        ]
    points = [transformed(box, matrix) * metres_per_unit for box, matrix in boxes if np.ptp(box, axis=0).any()]
    return np.concatenate([np.empty((0, 3)), *points])


def _array(items: Any, name: str, dtype: type, width: int) -> np.ndarray:
    values: np.ndarray = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def _read_mesh(evaluated: bpy.types.Object) -> Shape:
    mesh = evaluated.to_mesh()
    try:
        return Shape(
            _array(mesh.vertices, "co", np.float32, 3),
            _array(mesh.loop_triangles, "vertices", np.int32, 3),
            _array(mesh.loops, "vertex_index", np.int32, 1).ravel(),
        )
    finally:
        evaluated.to_mesh_clear()


def _placed(shape: Shape, matrix: np.ndarray) -> Shape:
    mirrored = np.linalg.det(matrix) < 0
    vertices = transformed(shape.vertices, matrix).astype(np.float32)
    return Shape(vertices, shape.triangles[:, ::-1] if mirrored else shape.triangles, shape.corners)


def _joined(parts: list[Shape], sources: frozenset[int]) -> Shape:
    parts = [Shape(np.empty((0, 3), np.float32), np.empty((0, 3), np.int32), np.empty(0, np.int32)), *parts]
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])]).tolist()
    return Shape(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.corners for part in parts]),
        sources,
    )
