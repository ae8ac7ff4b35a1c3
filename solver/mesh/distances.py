"""The signed distance from a body's surface, on a lattice round it. It is negative inside. All in grid space."""

from dataclasses import dataclass

import numpy as np

from . import columns, lattice
from .bodies import Body
from .topology import area_vectors

_FINEST, _MOST_POINTS = 0.5, 400_000
BAND = 8
"""In steps of the lattice: how far outside the distance is known. The lattice reaches as far."""
# In cells. A sheet counts as this thick.
_SHEET = 3.0


@dataclass(frozen=True)
class Distances:
    """Of the body as it is in the middle of a frame."""

    origin: np.ndarray
    spacing: float
    values: np.ndarray
    """As [x, y, z], in cells."""
    inside: np.ndarray
    paces: np.ndarray
    """The lattice's points that the body covers (n×3), and its velocity there in cells a frame."""


def distances_of(body: Body, extent: np.ndarray) -> Distances | None:
    """None if nothing of the body is in the domain."""
    if not len(body.kept):
        return None
    vertices = body.at(0.5)
    low, high = np.maximum(vertices.min(axis=0), -2.0), np.minimum(vertices.max(axis=0), extent + 2)
    if (low > high).any():
        return None
    spacing = _FINEST
    while (shape := np.ceil((high - low + _SHEET) / spacing).astype(np.int64) + 2 * BAND).prod() > _MOST_POINTS:
        spacing *= 1.05
    origin = (low + high - spacing * (shape - 1)) / 2
    layers, paces = max(round(_SHEET / spacing), 1), body.at(1.0) - body.at(0.0)
    keys, paces = lattice.cover(body.shells, (vertices - origin) / spacing, paces, shape, layers)
    if not len(keys):
        return None
    inside, covered = lattice.points_of(keys, shape), np.zeros(shape, bool)
    covered[tuple(inside.T)] = True
    steps = np.where(covered, 0.5 - _distance_to(~covered, shape.min() // 2), _distance_to(covered, BAND) - 0.5)
    steps = blurred(steps)
    steps += _correction(steps, covered, (vertices - origin) / spacing, body.shells.triangles)
    return Distances(origin, spacing, spacing * steps, inside, paces)


def _correction(steps: np.ndarray, covered: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The points only tell the surface to within half a step. Those beside it get their distance from its triangles."""
    normals = np.abs(area_vectors(vertices, triangles))
    errors, known = np.zeros((2, *steps.shape), np.float32)
    for points, piercings in columns.beside(vertices, triangles, np.array(steps.shape), 2):
        own, at = normals[piercings.triangle], tuple(points.T)
        along = np.abs(points[np.arange(len(own)), own.argmax(axis=1)] - piercings.height)
        exact = np.where(covered[at], -1, 1) * along * own.max(axis=1) / np.linalg.norm(own, axis=1)
        # A face within the body, as where two parts overlap, is no part of its surface.
        is_outer = np.abs(steps[at]) < 0.8
        errors[at], known[at] = is_outer * (exact - steps[at]), is_outer
    return blurred(errors) / np.maximum(blurred(known), 0.1)


def _distance_to(marked: np.ndarray, reach: int) -> np.ndarray:
    """Euclidean, and at most the reach. Its square separates by axis: d²(x) = min over k of d²(x + k) + k²."""
    squares = np.where(marked, 0, reach**2).astype(np.int32)
    for axis in range(3):
        before = np.moveaxis(squares, axis, 0).copy()
        after = before.copy()
        for step in range(1, min(reach, len(before))):
            np.minimum(after[step:], before[:-step] + step**2, out=after[step:])
            np.minimum(after[:-step], before[step:] + step**2, out=after[:-step])
        squares = np.moveaxis(after, 0, axis)
    return np.sqrt(squares, dtype=np.float32)


def blurred(values: np.ndarray) -> np.ndarray:
    """By weights of 1, 2 and 1 along each of three axes."""
    for axis in range(3):
        own = np.moveaxis(values, axis, 0)
        padded = np.concatenate([own[:1], own, own[-1:]])
        values = np.moveaxis((padded[:-2] + 2 * own + padded[2:]) / 4, 0, axis)
    return values
