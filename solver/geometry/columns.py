"""Where parallel lines pierce a mesh, and from that, which points of a lattice are inside it."""

from dataclasses import dataclass

import numpy as np

# Meshes are often aligned with the lattice. This shift keeps lines off their edges and vertices.
_NUDGE = np.array([np.pi, np.e, np.sqrt(2)]) * 1e-7
_CANDIDATES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Piercings:
    column: np.ndarray
    """x * columns in y + y."""
    height: np.ndarray
    entering: np.ndarray
    """1 where a rising line meets the triangle's front, and -1 where it meets its back."""
    triangle: np.ndarray
    weights: np.ndarray
    """Of the triangle's three vertices."""


def pierce(vertices: np.ndarray, triangles: np.ndarray, columns: np.ndarray) -> Piercings:
    """Cross triangles with the lines along z through the whole x and y from 0 up to `columns`."""
    corners = (vertices + _NUDGE)[triangles]
    low = np.clip(np.ceil(corners[:, :, :2].min(axis=1)), 0, columns[:2]).astype(int)
    spans = np.clip(np.floor(corners[:, :, :2].max(axis=1)) + 1, 0, columns[:2]).astype(int) - low
    counts = spans[:, 0] * spans[:, 1]
    ends = np.cumsum(counts)
    total = int(counts.sum())
    parts = []
    for start in range(0, max(total, 1), _CANDIDATES_AT_ONCE):
        candidate = np.arange(start, min(start + _CANDIDATES_AT_ONCE, total))
        triangle = np.searchsorted(ends, candidate, side="right")
        line = low[triangle] + np.stack(np.divmod(candidate - (ends - counts)[triangle], spans[triangle, 1]), axis=1)
        x, y = (corners[triangle, :, axis] - line[:, axis, None] for axis in range(2))
        weights = np.roll(x, -1, 1) * np.roll(y, -2, 1) - np.roll(y, -1, 1) * np.roll(x, -2, 1)
        hit = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
        triangle, line, weights = triangle[hit], line[hit], weights[hit]
        entering = np.where(weights[:, 0] < 0, 1, -1)
        weights /= weights.sum(axis=1, keepdims=True)
        height = (weights * corners[triangle, :, 2]).sum(axis=1)
        parts.append((line[:, 0] * columns[1] + line[:, 1], height, entering, triangle, weights))
    return Piercings(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def first_above(piercings: Piercings, layers: int) -> np.ndarray:
    """The lowest layer of the lattice above each piercing; `layers` if there is none."""
    return np.clip(np.ceil(piercings.height), 0, layers).astype(int)


def inside(vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Which whole points below `shape` lie in any of the closed, outward shells."""
    piercings = pierce(vertices, triangles, shape)
    winding = np.zeros((shape[0] * shape[1], shape[2] + 1), np.int16)
    np.add.at(winding, (piercings.column, first_above(piercings, shape[2])), piercings.entering)
    return (np.cumsum(winding, axis=1, out=winding)[:, :-1] > 0).reshape(shape)


def near_surface(vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray, layers: int) -> np.ndarray:
    """The `layers` whole points nearest to the triangles on each line along the axis that they face most."""
    marked = np.zeros(shape, bool)
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    facing = np.abs(np.cross(b - a, c - a)).argmax(axis=1)
    for axis in range(3):
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        piercings = pierce(vertices[:, order], triangles[facing == axis], shape[order])
        x, y = np.divmod(piercings.column, shape[order[1]])
        for layer in range(layers):
            z = np.ceil(piercings.height - layers / 2).astype(int) + layer
            within = (z >= 0) & (z < shape[axis])
            marked.transpose(order)[x[within], y[within], z[within]] = True
    return marked
