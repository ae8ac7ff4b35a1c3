"""Blender's attributes and vertex groups as arrays."""

from typing import Any

import bpy
import numpy as np

LAYOUTS = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
    "INT32_2D": ("value", 2, np.int32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
    "FLOAT4X4": ("value", 16, np.float32),
}
"""For each type: the property that holds it, and its numbers."""


def array(items: Any, name: str, width: int = 1, dtype: Any = np.float32) -> np.ndarray:
    values: np.ndarray = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def values_of(data: Any, name: str) -> np.ndarray | None:
    """An attribute's numbers, or the first three of each vector or colour."""
    found = data.attributes.get(name)
    if not found or found.data_type not in LAYOUTS:
        return None
    values = array(found.data, *LAYOUTS[found.data_type])
    return values[:, :3] if values.shape[1] >= 3 else values[:, 0]


def weights_of(evaluated: bpy.types.Object, name: str) -> np.ndarray | None:
    """For each vertex of a mesh object. An attribute of its faces, corners or edges is averaged."""
    mesh = evaluated.data
    count, values = len(mesh.vertices), values_of(mesh, name)
    if values is not None:
        values, domain = values.reshape(len(values), -1).mean(axis=1), mesh.attributes[name].domain
        owners = np.arange(count) if domain == "POINT" else array(mesh.loops, "vertex_index", 1, np.int32).ravel()
        if domain == "FACE":
            values = values.repeat(array(mesh.polygons, "loop_total", 1, np.int32).ravel())
        elif domain == "EDGE":
            owners, values = array(mesh.edges, "vertices", 2, np.int32).ravel(), values.repeat(2)
        return np.bincount(owners, values, count) / np.maximum(np.bincount(owners, minlength=count), 1)
    if group := evaluated.vertex_groups.get(name):
        # Blender has no way to read these in bulk.
        index = group.index
        return np.array([sum(item.weight for item in vertex.groups if item.group == index) for vertex in mesh.vertices])
    return None
