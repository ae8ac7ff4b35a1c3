"""Lattices of points within the cells, on which emitters and outflows are laid out. Liquid's has two to a cell.

A point's key is its number in the order of the grid's cells, x fastest. The work follows the pieces of a mesh, not the
space between them.
"""

import numpy as np

from . import columns
from .bodies import Body
from .topology import Shells

NUDGE = np.array([1.13, 1.47, 1.91]) * 1e-3
"""In cells. Walls often lie exactly on the grid's planes, and this moves them off. Fills move with them, so that one
with its container's own shape stays inside."""


def shape_of(extent: np.ndarray, per_cell: np.ndarray | int = 2) -> np.ndarray:
    return np.ceil(per_cell * extent - 0.5).astype(np.int64)


def keys_of(points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    x, y, z = points.T.astype(np.int64)
    return x + shape[0] * (y + shape[1] * z)


def points_of(keys: np.ndarray, shape: np.ndarray) -> np.ndarray:
    row = keys // shape[0]
    z = row // shape[1]
    return np.array([keys - row * shape[0], row - z * shape[1], z], np.int32).T


def within(points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.all((points >= 0) & (points < shape), axis=1)


def merged(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of several lists of keys and values, each with the first value that it has."""
    keys, first = np.unique(np.concatenate([keys for keys, _ in parts]), return_index=True)
    return keys, np.vstack([values for _, values in parts]).take(first, axis=0)


def covered(body: Body, phase: float, window: np.ndarray, sheet_layers: int) -> np.ndarray:
    """The points (n×3) of liquid's lattice that a body covers, from one cell up to another (2×3)."""
    vertices, shape = 2 * (body.at(phase) - window[0]) - 0.5, np.maximum(shape_of(window[1] - window[0]), 1)
    keys, _values = cover(body.shells, vertices, vertices[:, :0], shape, sheet_layers)
    return points_of(keys, shape) + 2 * window[0].astype(np.int32)


def cover(
    shells: Shells,
    vertices: np.ndarray,
    values: np.ndarray,
    shape: np.ndarray,
    sheet_layers: int,
    *,
    surface: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the whole points below `shape` that a mesh, or its surface, covers; and there the values
    that its vertices have. A sheet is `sheet_layers` thick.

    A piece that slips between the points is taken as a sheet, and one that is still too small gets the nearest.
    """
    if not len(vertices):
        return np.empty(0, np.int64), values
    piece, (low, high) = shells.piece, shells.boxes(vertices)
    tiny = (high - low).max(axis=1) < 1
    closed = shells.triangles[: 0 if surface else None]
    keys, inner, counts = _inside(vertices, closed, values, shape)
    found = np.bincount(piece[closed[:, 0]], counts, len(tiny)) > 0
    parts, real = [(keys, inner)], shells.triangles[: shells.real]
    thin = np.vstack([real[~found[piece[real[:, 0]]]], shells.sheets])
    thin = thin[~tiny[piece[thin[:, 0]]]]
    for points, piercings in columns.beside(vertices, thin, shape, sheet_layers):
        parts.append((keys_of(points, shape), piercings.blend(values, thin)))
        found[piece[thin[piercings.triangle, 0]]] = True
    if not found.all():
        lost = np.flatnonzero(~found[piece])
        points = np.rint(np.where(tiny[piece[lost], None], (low + high)[piece[lost]] / 2, vertices[lost]))
        parts.append((keys_of(points[within(points, shape)], shape), values[lost[within(points, shape)]]))
    return merged(parts) if len(parts) > 1 else parts[0]


def _inside(
    vertices: np.ndarray, triangles: np.ndarray, values: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys and values of the points in closed shells, and for each triangle its share in its shell's count of them.

    Values change linearly along x from wall to wall, which is exact for the velocity of a rigid or stretching piece.
    """
    # Swapping x and z mirrors the mesh, so its triangles are turned too.
    triangles = triangles[:, ::-1]
    piercings = columns.pierce(vertices[:, ::-1], triangles, shape[::-1])
    above = columns.first_above(piercings, shape[0])
    enter, leave = columns.stretches(piercings, piercings.column).T
    run, step = columns.runs(above[leave] - above[enter])
    keys = (piercings.column * shape[0] + above)[enter][run] + step
    inner = np.empty((len(keys), 0))
    if values.shape[1]:
        at_wall, height = piercings.blend(values, triangles), piercings.height
        slope = (at_wall[leave] - at_wall[enter]) / np.maximum(height[leave] - height[enter], 1e-9)[:, None]
        first = at_wall[enter] + (above - height)[enter, None] * slope
        first, slope = (part.astype(np.float32).take(run, axis=0) for part in (first, slope))
        inner = first + step.astype(np.float32)[:, None] * slope
    return keys, inner, np.bincount(piercings.triangle, -piercings.entering * above, len(triangles))
