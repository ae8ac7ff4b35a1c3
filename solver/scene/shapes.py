"""Triangles for the shapes of a scene file."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .limits import check_triangles
from .mesh_files import READERS, ply_properties, read_file
from .polygons import triangulate

Mesh = tuple[np.ndarray, np.ndarray]
"""Vertices (n×3) and triangles (m×3)."""

_SPHERE_SEGMENTS = 16
_KEYS = {"vertices", "triangles", "weight"}


def box_mesh(size: np.ndarray) -> Mesh:
    """A box around the origin. With no thickness it is one sheet, whose normal points along the thin axis."""
    sides = [(axis, sign) for axis in range(3) for sign in (1, -1)]
    if not size.all():
        sides = [(int(np.argmin(size)), 1)]
    vertices, triangles = _cube_sides(sides, 1)
    return vertices * size / 2, triangles


def sphere_mesh(radius: float) -> Mesh:
    vertices, triangles = _cube_sides([(axis, sign) for axis in range(3) for sign in (1, -1)], _SPHERE_SEGMENTS)
    vertices = np.tan(vertices * np.pi / 4)
    return radius * vertices / np.linalg.norm(vertices, axis=1, keepdims=True), triangles


def _cube_sides(sides: list[tuple[int, int]], segments: int) -> Mesh:
    steps = np.linspace(-1, 1, segments + 1)
    u, v = (part.ravel() for part in np.meshgrid(steps, steps, indexing="ij"))
    corner = np.arange(len(u)).reshape(segments + 1, -1)[:-1, :-1].reshape(-1, 1)
    row = segments + 1
    square = np.vstack([corner + np.array([0, row, row + 1]), corner + np.array([0, row + 1, 1])])
    vertices = [np.roll(np.stack([np.full_like(u, sign), sign * u, v], 1), axis, 1) for axis, sign in sides]
    return np.vstack(vertices), np.vstack([square + side * len(u) for side in range(len(sides))])


def read_mesh_file(path: Path, weight: str = "") -> Mesh:
    """Read a file as it is: its units are metres and its Z is up. Points and lines are left out.

    If a `weight` is named, the vertices have it as a fourth column.
    """
    kind = path.suffix.upper().lstrip(".")
    if kind not in READERS:
        raise InputError(f"{path} is not an OBJ, PLY or STL file")
    vertices, corners, counts = read_file(path, kind, READERS[kind])
    if weight:
        found = read_file(path, kind, ply_properties) if kind == "PLY" else {}
        if weight not in found:
            raise InputError(f"The vertices of {path} have no '{weight}'. A weight is a property of a PLY file")
        vertices = np.column_stack([vertices, found[weight] / (255 if found[weight].dtype == np.uint8 else 1)])
    return _from_faces(str(path), vertices, corners, counts)


def mesh_from_arrays(name: str, given: Any) -> Mesh:
    """From a pair of vertices (n×3) and faces (m×3 or wider), or a table with the `_KEYS`."""
    if isinstance(given, dict) and (unknown := given.keys() - _KEYS):
        raise InputError(f"{name} has the key {min(unknown)!r}. It takes 'vertices', 'triangles' and 'weight'")
    try:
        pair = (given["vertices"], given["triangles"]) if isinstance(given, dict) else given
        vertices, faces = map(np.asarray, pair)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} should be the name of a file, or a pair of arrays: vertices and triangles") from error
    if vertices.ndim != 2 or vertices.shape[1] != 3 or vertices.dtype.kind not in "fiu":
        raise InputError(f"{name}: the vertices should be n×3 numbers, not {vertices.shape} of {vertices.dtype}")
    if faces.ndim != 2 or faces.shape[1] < 3 or faces.dtype.kind not in "iu":
        raise InputError(f"{name}: the triangles should be m×3 integers, not {faces.shape} of {faces.dtype}")
    if isinstance(given, dict) and "weight" in given:
        if (weight := np.asarray(given["weight"])).shape != (len(vertices),) or weight.dtype.kind not in "fiub":
            raise InputError(f"{name}: the weight should be a number for each vertex")
        vertices = np.column_stack([vertices, weight])
    check_triangles(name, len(faces) * (faces.shape[1] - 2))
    return _from_faces(name, vertices, faces.ravel().astype(np.int64), np.full(len(faces), faces.shape[1]))


def _from_faces(name: str, vertices: np.ndarray, corners: np.ndarray, counts: np.ndarray) -> Mesh:
    if corners.size and not 0 <= corners.min() <= corners.max() < len(vertices):
        raise InputError(f"{name} has faces that name vertices which do not exist")
    if not np.isfinite(vertices[corners]).all():
        what = "position or weight" if vertices.shape[1] > 3 else "position"
        raise InputError(f"{name} has vertices whose {what} is not a number")
    triangles = triangulate(vertices[:, :3].astype(float), corners, counts)
    if not len(triangles):
        raise InputError(f"{name} holds no faces")
    is_used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    return vertices[is_used].astype(float), (np.cumsum(is_used) - 1)[triangles]
