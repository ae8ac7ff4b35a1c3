"""Triangles for the shapes of a scene file."""

import io
from pathlib import Path

import numpy as np

from ..errors import InputError
from .limits import MAX_TRIANGLES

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
    """Read an OBJ, PLY or STL file as it is: its units are metres and its Z is up."""
    import trimesh

    kind = path.suffix.lower().lstrip(".")
    if kind not in ("obj", "ply", "stl"):
        raise InputError(f"{path} is not an OBJ, PLY or STL file")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {_MAX_FILE_BYTES / 1e9:g} GB for a mesh file")
        # Only names and comments in an OBJ can be other than ASCII, and neither is used.
        content = path.read_text("utf-8-sig", "replace").encode() if kind == "obj" else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    try:
        mesh = trimesh.load_mesh(io.BytesIO(content), kind, process=False, skip_materials=True)
        vertices, triangles = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    except Exception as error:  # trimesh raises whatever a damaged file leads it to
        raise InputError(f"{path} is not a valid {kind.upper()} file") from error
    if not len(triangles) or vertices.shape[1:] != (3,):
        raise InputError(f"{path} holds no faces")
    return vertices, triangles
