"""Triangles for the shapes of a scene file."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from .limits import MAX_TRIANGLES
from .mesh_files import READERS
from .polygons import triangulate

Mesh = tuple[np.ndarray, np.ndarray]
"""Vertices (n×3) and triangles (m×3)."""

_MAX_FILE_BYTES = 250 * MAX_TRIANGLES
_SPHERE_SEGMENTS = 16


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


def read_mesh_file(path: Path) -> Mesh:
    """Read a file as it is: its units are metres and its Z is up. Points and lines are left out."""
    kind = path.suffix.upper().lstrip(".")
    if kind not in READERS:
        raise InputError(f"{path} is not an OBJ, PLY or STL file")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {_MAX_FILE_BYTES / 1e9:g} GB for a mesh file")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    try:
        vertices, corners, counts = READERS[kind](content)
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {path} as {kind}: {error}") from error
    if corners.size and not 0 <= corners.min() <= corners.max() < len(vertices):
        raise InputError(f"{path} has faces that name vertices which do not exist")
    if not np.isfinite(vertices[corners]).all():
        raise InputError(f"{path} has vertices whose position is not a number")
    triangles = triangulate(vertices.astype(float), corners, counts)
    if not len(triangles):
        raise InputError(f"{path} holds no faces")
    is_used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    return vertices[is_used].astype(float), (np.cumsum(is_used) - 1)[triangles]
