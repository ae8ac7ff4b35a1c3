"""Where parallel lines pierce a mesh, and from that, which points of a lattice are inside it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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

    def blend(self, values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """The vertices' values at each piercing."""
        return np.einsum("nk,nkx->nx", self.weights, values[triangles[self.triangle]])


def pierce(vertices: np.ndarray, triangles: np.ndarray, columns: np.ndarray) -> Piercings:
    """Cross triangles with the lines along z through the whole x and y from 0 up to `columns`.

    Each triangle may have `columns` of its own. Lines are then numbered by the most that any has.
    """
    corners, stride = (vertices + _NUDGE)[triangles], columns[..., 1].max(initial=1)
    low = np.clip(np.ceil(corners[:, :, :2].min(axis=1)), 0, columns[..., :2]).astype(int)
    spans = np.clip(np.floor(corners[:, :, :2].max(axis=1)) + 1, 0, columns[..., :2]).astype(int) - low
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
        parts.append((line[:, 0] * stride + line[:, 1], height, entering, triangle, weights))
    return Piercings(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def stretches(piercings: Piercings, line: np.ndarray) -> np.ndarray:
    """Pairs (n×2) of successive piercings of a line between which it is in a closed shell, by line and height."""
    order = np.lexsort((piercings.height, line))
    line, entering = line[order], piercings.entering[order]
    depth = np.cumsum(entering)
    depth -= (depth - entering)[np.searchsorted(line, line)]
    within = np.flatnonzero((depth[:-1] > 0) & (line[:-1] == line[1:]))
    return np.column_stack([order[within], order[within + 1]])


def first_above(piercings: Piercings, layers: int) -> np.ndarray:
    """The lowest layer of the lattice above each piercing; `layers` if there is none."""
    return np.clip(np.ceil(piercings.height), 0, layers).astype(int)


def inside(vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Which whole points below `shape` lie in any of the closed, outward shells."""
    piercings = pierce(vertices, triangles, shape)
    winding = np.zeros((shape[0] * shape[1], shape[2] + 1), np.int16)
    np.add.at(winding, (piercings.column, first_above(piercings, shape[2])), piercings.entering)
    return (np.cumsum(winding, axis=1, out=winding)[:, :-1] > 0).reshape(shape)


def beside(
    vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray, layers: int
) -> Iterator[tuple[np.ndarray, Piercings]]:
    """The `layers` whole points nearest to the triangles on each line along the axis that they face most.

    They come in batches, each with the piercings that they are beside.
    """
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    facing = np.abs(np.cross(b - a, c - a)).argmax(axis=1)
    for axis in np.unique(facing):
        order, chosen = [(axis + 1) % 3, (axis + 2) % 3, axis], np.flatnonzero(facing == axis)
        found = pierce(vertices[:, order], triangles[chosen], shape[order])
        found = replace(found, triangle=chosen[found.triangle])
        for layer in range(layers):
            z = np.ceil(found.height - layers / 2).astype(int) + layer
            within = (z >= 0) & (z < shape[axis])
            points = np.column_stack([*np.divmod(found.column, shape[order[1]]), z])[:, np.argsort(order)]
            yield points[within], Piercings(*(part[within] for part in vars(found).values()))


def near_surface(vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray, layers: int) -> np.ndarray:
    """Which whole points below `shape` are `beside` the triangles."""
    marked = np.zeros(shape, bool)
    for points, _ in beside(vertices, triangles, shape, layers):
        marked[tuple(points.T)] = True
    return marked


def runs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each item of runs that are so long, its run and its place in that."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
