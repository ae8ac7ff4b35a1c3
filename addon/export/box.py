"""The box that a domain object stands for."""

import math
from dataclasses import dataclass
from itertools import permutations

import bpy
import numpy as np
from mathutils import Matrix

from ...solver.errors import InputError
from ..model.members import fluid, label
from .shapes import read_shape, transformed, world_matrix

_SQUARE_ENOUGH = 1e-3


@dataclass(frozen=True, eq=False)
class Box:
    """In world space and metres."""

    centre: np.ndarray
    size: np.ndarray
    axes: np.ndarray
    """A rotation, whose columns are the directions of the sides."""

    def as_table(self) -> dict[str, list[float]]:
        return {
            "min": (self.centre - self.size / 2).tolist(),
            "max": (self.centre + self.size / 2).tolist(),
            "rotation": [math.degrees(angle) for angle in Matrix(self.axes.tolist()).to_euler("XYZ")],
        }

    def overlap(self, points: np.ndarray) -> np.ndarray:
        """The sides of the part of the points' bounding box that is inside. One is negative if they miss."""
        local = (points - self.centre) @ self.axes
        low, high = local.min(axis=0, initial=np.inf), local.max(axis=0, initial=-np.inf)
        return np.minimum(high, self.size / 2) - np.maximum(low, -self.size / 2)

    def touches(self, points: np.ndarray, margin: float = 0.0) -> bool:
        return bool(np.all(self.overlap(points) >= -margin - 1e-5 * self.size.max()))

    def matches(self, other: "Box") -> bool:
        shift = np.abs([self.centre - other.centre, self.size - other.size]).max() / self.size.max()
        return bool(max(shift, np.abs(self.axes - other.axes).max()) < 1e-4)


def domain_box(domain: bpy.types.Object, depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> Box:
    shape = read_shape(domain, depsgraph)
    if not len(shape.vertices):
        raise InputError(f"{label(domain)} has no geometry. Use a cube as the domain")
    matrix = world_matrix(domain.evaluated_get(depsgraph), metres_per_unit)
    points = transformed(shape.vertices, matrix)
    sides = matrix[:3, :3] * np.ptp(shape.bounds, axis=0)
    lengths = np.linalg.norm(sides, axis=0)
    flat = ~(lengths > 1e-6 * lengths.max())
    if flat.any() and fluid(domain) != "gas":
        raise InputError(f"{label(domain)} is flat. Give it some size along all three axes, or use the Gas solver")
    if flat.sum() > 1:
        raise InputError(f"{label(domain)} has no area. Use a cube or a plane as the domain")
    for axis in np.flatnonzero(flat):
        sides[:, axis] = np.cross(sides[:, axis - 2], sides[:, axis - 1])
    object_axes = sides / np.maximum(np.linalg.norm(sides, axis=0), 1e-300)
    corners = _extruded(points) if len(points) == 4 and fluid(domain) == "gas" else points
    axes = _axes_of_cuboid(corners, object_axes) if len(corners) == 8 else None
    if axes is None:
        axes = object_axes
    if not _is_square(axes):
        raise InputError(f"{label(domain)} is sheared. Apply its parent's scale, or clear its rotation")
    if np.linalg.det(axes) < 0:
        axes[:, np.argmin(axes.diagonal())] *= -1
    low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
    return Box(np.linalg.solve(axes.T, (low + high) / 2), high - low, axes)


def _extruded(points: np.ndarray) -> np.ndarray:
    """The corners of a box that has these four as one side, if they are a rectangle."""
    _, spread, directions = np.linalg.svd(points - points.mean(axis=0))
    return np.concatenate([points, points + spread[0] * directions[2]])


def _is_square(axes: np.ndarray) -> bool:
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() < _SQUARE_ENOUGH)


def _axes_of_cuboid(points: np.ndarray, object_axes: np.ndarray) -> np.ndarray | None:
    """The edge directions of a box that was turned in Edit Mode or had its rotation applied, nearest the object's."""
    spokes = points[1:] - points[0]
    lengths = np.linalg.norm(spokes, axis=1)
    if not lengths.all():
        return None
    directions, diagonal = spokes / lengths[:, None], spokes[lengths.argmax()]
    triples = np.array(list(permutations(range(7), 3)))
    spans_box = np.abs(spokes[triples].sum(axis=1) - diagonal).max(axis=1) < _SQUARE_ENOUGH * lengths.max()
    candidates = [axes for triple in triples[spans_box] if _is_square(axes := directions[triple].T)]
    if not candidates:
        return None
    axes = max(candidates, key=lambda axes: np.abs((axes * object_axes).sum(axis=0)).sum())
    return axes * np.where((axes * object_axes).sum(axis=0) < 0, -1, 1)
