"""Bulk geometry: points, faces, and those attributes and vertex groups that something asks for."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np

from ...export.attributes import LAYOUTS
from .reader import Reader, checksum

_ALWAYS = {
    *("position", ".corner_vert", ".edge_verts", "velocity", "id", "radius", "tilt", "cyclic"),
    *("crease_vert", "crease_edge", "bevel_weight_vert", "bevel_weight_edge", "handle_left", "handle_right"),
}
# Built-in attributes, and the modifiers and nodes that read them without naming them.
_READ_BY = {
    "sharp_face": {"EDGE_SPLIT", "GeometryNodeInputShadeSmooth"},
    "sharp_edge": {"EDGE_SPLIT", "GeometryNodeInputEdgeSmooth"},
    "material_index": {"GeometryNodeInputMaterialIndex", "GeometryNodeMaterialSelection"},
}
_VERTICES_A_STEP = 2000


def describe(reader: Reader, block: Any) -> Iterator[None]:
    """Yields between pieces of work."""
    if isinstance(block, bpy.types.Object) and block.type in ("MESH", "LATTICE"):
        yield from _weights(reader, block)
    elif isinstance(block, bpy.types.Mesh):
        with _as_edited(block) as mesh:
            reader.add(checksum(mesh.polygons, "loop_start", dtype=np.int32))
            # Vertices that may be keyed have been read with their curves.
            _attributes(reader, mesh, *["position"] * bool(block.animation_data))
        yield
    elif isinstance(block, bpy.types.Curves | bpy.types.PointCloud):
        reader.add(hasattr(block, "curves") and checksum(block.curve_offset_data, "value", dtype=np.int32))
        _attributes(reader, block)
        yield


@contextmanager
def _as_edited(mesh: bpy.types.Mesh) -> Iterator[bpy.types.Mesh]:
    """In Edit Mode a mesh's own arrays are old, and its attributes are empty."""
    if not mesh.is_editmode:
        yield mesh
        return
    with bpy.data.temp_data() as data:
        edited = bmesh.from_edit_mesh(mesh).copy()
        edited.to_mesh(copy := data.meshes.new("Edited"))
        edited.free()
        yield copy


def _attributes(reader: Reader, data: Any, *without: str) -> None:
    words = reader.context.words
    maps = {layer.name for layer in getattr(data, "uv_layers", ())} if "UV" in words else set()
    for attribute in sorted(data.attributes, key=lambda attribute: attribute.name):
        name, layout = attribute.name, LAYOUTS.get(attribute.data_type)
        is_read = name in _ALWAYS or name in words or name in maps or words & _READ_BY.get(name, set())
        if layout and is_read and name not in without:
            reader.add(name, attribute.domain, checksum(attribute.data, *layout))


def _weights(reader: Reader, obj: bpy.types.Object) -> Iterator[None]:
    """Blender has no way to read weights in bulk."""
    groups = {group.index: group.name for group in obj.vertex_groups if group.name in reader.context.words}
    if not groups:
        return
    weights, places = 0, {index: place for place, index in enumerate(groups)}
    if obj.type == "MESH" and obj.data.is_editmode:
        with _as_edited(obj.data) as mesh:
            weights = _add_weights(mesh.vertices, 0, len(mesh.vertices), places, weights)
    else:
        name = "vertices" if obj.type == "MESH" else "points"
        for start in range(0, len(getattr(obj.data, name)), _VERTICES_A_STEP):
            weights = _add_weights(getattr(obj.data, name), start, start + _VERTICES_A_STEP, places, weights)
            yield
    reader.add(list(groups.values()), weights)


def _add_weights(points: Any, start: int, stop: int, places: dict[int, int], so_far: int) -> int:
    entries = [
        (number, places[item.group], item.weight)
        for number, point in enumerate(points[start:stop], start)
        for item in point.groups
        if item.group in places
    ]
    return zlib.crc32(np.array(entries).tobytes(), so_far)
