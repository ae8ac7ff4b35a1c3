"""Evaluated objects as triangles, with everything that they instance."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..model.members import is_curve_guide
from .attributes import array
from .surfaces import is_recut


@dataclass(frozen=True, eq=False)
class Mesh:
    """One mesh as Blender holds it, which may be instanced many times."""

    vertices: np.ndarray
    triangles: np.ndarray
    corners: np.ndarray
    """The vertex at each face corner. Unlike the triangles, these stay the same while a mesh bends."""
    ids: np.ndarray | None
    velocity: np.ndarray | None
    """Its attributes of these names."""

    @cached_property
    def census(self) -> tuple[int, ...]:
        """Equal for meshes that have the same vertices, and as many triangles."""
        return len(self.vertices), len(self.triangles), 0 if self.ids is None else zlib.crc32(self.ids.data)

    @cached_property
    def layout(self) -> tuple[int, ...]:
        """Equal for meshes that have the same vertices in the same faces, wherever these are."""
        return *self.census, zlib.crc32(self.corners.data)


class Part(NamedTuple):
    """A mesh, and where it is among a shape's vertices and triangles."""

    mesh: Mesh
    vertices: slice
    triangles: slice


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: np.ndarray
    """n×3, in the object's space."""
    triangles: np.ndarray
    parts: dict[Hashable, Part]
    """The object's own mesh and its instances, under keys that last for as long as they live."""
    velocities: dict[Hashable, np.ndarray]
    """Of the parts that have that attribute, in the object's space."""
    sources: frozenset[int]
    """The session_uid of each other object that is instanced in the shape."""

    @cached_property
    def bounds(self) -> np.ndarray:
        return box_corners(self.vertices)

    def has_faces_of(self, other: "Shape") -> bool:
        return self.parts is other.parts or (
            list(self.parts) == list(other.parts)
            and all(part.mesh.layout == other.parts[key].mesh.layout for key, part in self.parts.items())
        )

    def following(self, earlier: "Shape") -> "Shape":
        """This shape as an earlier one's next state: cut into the same triangles, or that very one if nothing moved."""
        if not (self.has_faces_of(earlier) or self._is_recut(earlier)):
            return self
        noise = 1e-6 * np.abs(earlier.bounds).max(initial=0.0)
        if np.abs(self.vertices - earlier.vertices).max(initial=0.0) <= noise:
            return earlier
        return replace(self, triangles=earlier.triangles, parts=earlier.parts)

    def _is_recut(self, earlier: "Shape") -> bool:
        """Whether only the order of the faces or their diagonals differ, as a Triangulate modifier has it."""
        own, other = ([(key, part.mesh.census) for key, part in one.parts.items()] for one in (self, earlier))
        return own == other and is_recut(earlier.vertices, earlier.triangles, self.vertices, self.triangles)


def box_corners(points: np.ndarray) -> np.ndarray:
    """The eight corners of the bounding box, or none if there are no points."""
    if not len(points):
        return points
    return np.array(list(product(*zip(points.min(axis=0), points.max(axis=0), strict=True))))


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def world_matrix(evaluated: bpy.types.Object, metres_per_unit: float) -> np.ndarray:
    """From the object's space to the world, in metres."""
    return np.diag([metres_per_unit] * 3 + [1.0]) @ np.array(evaluated.matrix_world)


def may_instance(obj: bpy.types.Object) -> bool:
    """Curves, text and metaballs count, since Blender hands over their surface as an instanced mesh."""
    has_nodes = any(modifier.type == "NODES" for modifier in obj.modifiers)
    return bool(obj.type != "MESH" or obj.is_instancer or has_nodes or obj.particle_systems)


def _shows_own_mesh(obj: bpy.types.Object) -> bool:
    """An object that places instances or particles can be left out of the render itself."""
    places = obj.instance_type in ("VERTS", "FACES") or any(
        system.settings.render_type in ("OBJECT", "COLLECTION") for system in obj.particle_systems
    )
    return obj.type == "MESH" and (obj.show_instancer_for_render or not places)


def point_systems(obj: bpy.types.Object) -> list[bpy.types.ParticleSystem]:
    """Those whose particles an emitter gives fluid from, in place of its faces. The rest show objects, or are hair."""
    modifiers = (item for item in obj.modifiers if item.type == "PARTICLE_SYSTEM" and item.show_render)
    systems = (item.particle_system for item in modifiers if item.particle_system.settings.type == "EMITTER")
    return [system for system in systems if system.settings.render_type not in ("OBJECT", "COLLECTION")]


def held(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, kind: str) -> Iterator[tuple[Any, np.ndarray]]:
    """The data of one type that an object has or instances, with their matrices. Each is valid until the next."""
    if obj.type == kind:
        yield (evaluated := obj.evaluated_get(depsgraph)).data, np.array(evaluated.matrix_world)
    for instance in depsgraph.object_instances if may_instance(obj) else ():
        if instance.is_instance and instance.parent.original == obj and instance.object.type == kind:
            yield instance.object.data, np.array(instance.matrix_world)


def read_shape(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Shape:
    evaluated = obj.evaluated_get(depsgraph)
    placed: dict[Hashable, tuple[Mesh, np.ndarray | None]] = {}
    if is_curve_guide(obj):
        return _joined(placed, frozenset())
    if _shows_own_mesh(obj) and not (obj.spindrift.role == "EMITTER" and point_systems(obj)):
        placed["own"] = _read_mesh(evaluated), None
    sources = set()
    if may_instance(obj):
        to_local = np.linalg.pinv(np.array(evaluated.matrix_world))
        meshes: dict[int, Mesh] = {}
        seen: Counter[Hashable] = Counter()
        for instance in depsgraph.object_instances:
            if not instance.is_instance or instance.parent.original != obj:
                continue
            sources.add(source := instance.instance_object.original.session_uid)
            if instance.object.type == "MESH":
                data = instance.object.data.as_pointer()
                if data not in meshes:
                    meshes[data] = _read_mesh(instance.object)
                system = instance.particle_system
                key = source, system and system.name, instance.persistent_id[:]
                seen[key] += 1
                placed[key, seen[key]] = meshes[data], to_local @ np.array(instance.matrix_world)
    return _joined(placed, frozenset(sources - {obj.session_uid}))


def rough_bounds(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> np.ndarray:
    """Points in the world, in metres, whose hull holds the object. No mesh is read, so that a panel can afford it."""
    evaluated = obj.evaluated_get(depsgraph)
    has_own = _shows_own_mesh(obj) or obj.type == "POINTCLOUD" or is_curve_guide(obj)
    boxes = [(np.array(evaluated.bound_box), np.array(evaluated.matrix_world))] if has_own else []
    if may_instance(obj):
        boxes += [
            (np.array(instance.object.bound_box), np.array(instance.matrix_world))
            for instance in depsgraph.object_instances
            if instance.is_instance
            and instance.parent.original == obj
            and instance.object.type in ("MESH", "POINTCLOUD")
        ]
    points = [transformed(box, matrix) * metres_per_unit for box, matrix in boxes if np.ptp(box, axis=0).any()]
    return np.concatenate([np.empty((0, 3)), *points])


def _attribute(mesh: bpy.types.Mesh, name: str, kind: str) -> Any:
    found = mesh.attributes.get(name)
    return found.data if found and (found.domain, found.data_type) == ("POINT", kind) else None


def _read_mesh(evaluated: bpy.types.Object) -> Mesh:
    mesh = evaluated.to_mesh()
    try:
        ids, velocity = _attribute(mesh, "id", "INT"), _attribute(mesh, "velocity", "FLOAT_VECTOR")
        return Mesh(
            array(mesh.vertices, "co", 3, np.float32),
            array(mesh.loop_triangles, "vertices", 3, np.int32),
            array(mesh.loops, "vertex_index", 1, np.int32).ravel(),
            array(ids, "value", 1, np.int32).ravel() if ids else None,
            array(velocity, "vector", 3, np.float32) if velocity else None,
        )
    finally:
        evaluated.to_mesh_clear()


def _joined(placed: dict[Hashable, tuple[Mesh, np.ndarray | None]], sources: frozenset[int]) -> Shape:
    vertices, triangles = [np.empty((0, 3), np.float32)], [np.empty((0, 3), np.int32)]
    parts, velocities, points, faces = {}, {}, slice(0, 0), slice(0, 0)
    for key, (mesh, matrix) in placed.items():
        points = slice(points.stop, points.stop + len(mesh.vertices))
        faces = slice(faces.stop, faces.stop + len(mesh.triangles))
        parts[key] = Part(mesh, points, faces)
        mirrored = matrix is not None and np.linalg.det(matrix) < 0
        vertices.append(mesh.vertices if matrix is None else transformed(mesh.vertices, matrix).astype(np.float32))
        triangles.append((mesh.triangles[:, ::-1] if mirrored else mesh.triangles) + points.start)
        if mesh.velocity is not None:
            velocities[key] = mesh.velocity if matrix is None else mesh.velocity @ matrix[:3, :3].T
    return Shape(np.concatenate(vertices), np.concatenate(triangles), parts, velocities, sources)
