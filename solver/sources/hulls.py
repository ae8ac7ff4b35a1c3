"""Keeping a fill out of the floating hulls that it surrounds. No kernels.

An artist puts a boat at its water line, in a box of water. What the boat's walls cut off from the rest of that fill is
left out, so the boat starts dry, unless the fill reaches over its side or through a hole.
"""

import numpy as np

from ..colliders.obstacle import Obstacle
from ..mesh import columns, lattice
from .emission import Sites


def outside_hulls(sites: Sites, obstacles: list[Obstacle], extent: np.ndarray, *, floating_only: bool = True) -> Sites:
    hulls = [
        obstacle.body for obstacle in obstacles if obstacle.density or not (floating_only or obstacle.rows[:, 4].all())
    ]
    if not hulls or not len(sites.keys):
        return sites
    points, kept = lattice.points_of(sites.keys, lattice.shape_of(extent)), np.ones(len(sites.keys), bool)
    first, last = points.min(axis=0), points.max(axis=0)
    for hull in hulls:
        vertices = 2 * (hull.at(0.0) + lattice.NUDGE) - 0.5
        low, high = np.floor(vertices.min(axis=0)).astype(int), np.ceil(vertices.max(axis=0)).astype(int)
        near = np.flatnonzero(np.all((points >= low) & (points <= high), axis=1))
        # A fill that lies mostly there is the hull's own load.
        if 0 < 2 * len(near) < len(points):
            is_outer = np.any((points[near] == low) | (points[near] == high), axis=1)
            low, high = np.maximum(low, first), np.minimum(high, last)
            kept[near] &= _reached(points[near] - low, is_outer, vertices - low, hull.surface, high - low + 1)
    return Sites(sites.keys[kept], sites.velocity[kept])


def _reached(
    points: np.ndarray, starts: np.ndarray, vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray
) -> np.ndarray:
    """Which points a way leads to from the `starts`, over points and through no triangle."""
    filled, runs = np.zeros(shape, bool), []
    filled[tuple(points.T)] = True
    for axis in range(3):
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        begins = np.pad(~filled.transpose(order).reshape(-1, shape[axis]), ((0, 0), (1, 0)), constant_values=True)
        piercings = columns.pierce(vertices[:, order], triangles, shape[order])
        begins[piercings.column, columns.first_above(piercings, shape[axis])] = True
        numbers = np.cumsum(begins[:, :-1], dtype=np.int32).reshape(shape[order])
        runs.append(numbers[tuple(points[:, order].T)])
    reached, before = starts, -1
    while reached.sum() > before:
        before = reached.sum()
        for run in runs:
            reached = (np.bincount(run, reached) > 0)[run]
    return reached
