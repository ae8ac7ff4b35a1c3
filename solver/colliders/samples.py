"""Even samples of the colliders, from which SPH makes its boundary particles. No kernels."""

from dataclasses import dataclass

import numpy as np

from ..mesh import columns
from ..mesh.topology import area_vectors
from .obstacle import Obstacle

# In cells, across the lines along which triangles are pierced. On a slope samples are up to √3 further apart, and
# once that nears half a cell the wall is so bumpy that liquid boils on it.
_SPACING = 0.21
_MOST_STRETCH = 1.25
_LONGEST_TRAVEL = 32.0


@dataclass(frozen=True)
class Sampling:
    """Points that belong to an obstacle's triangles, and so move with it."""

    obstacle: Obstacle
    triangle: np.ndarray
    weights: np.ndarray
    edges: np.ndarray
    """The lengths of the triangles' edges when they were sampled."""
    whole: bool
    """Whether no part was left out for being far from the window."""


def _edge_lengths(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vertices[triangles] - vertices[np.roll(triangles, 1, axis=1)], axis=2)


def _still_fits(sampling: Sampling, obstacle: Obstacle) -> bool:
    before, body = sampling.obstacle, obstacle.body
    if body.shells is not before.body.shells or not np.array_equal(obstacle.signs, before.signs):
        return False
    if body.unchanged_from(before.body):
        return True
    now, then = _edge_lengths(body.at(0.5), obstacle.rows[:, :3]), sampling.edges
    return sampling.whole and bool((now < _MOST_STRETCH * then + 0.1).all())


def sample_obstacle(
    obstacle: Obstacle, window: np.ndarray | None, previous: Sampling | None, spacing: float = _SPACING
) -> Sampling:
    """Sample what can be between two corners (2×3) during the frame, unless the samples of the frame before will do.

    Each triangle is pierced by a bundle of lines along the axis that it faces most, so the spacing does not depend on
    the size of the triangles.
    """
    if previous is not None and _still_fits(previous, obstacle):
        return previous
    vertices, triangles = obstacle.body.at(0.5), obstacle.rows[:, :3]
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    if window is not None:
        travel = min(np.abs(obstacle.body.at(1.0) - obstacle.body.at(0.0)).max() + 2, _LONGEST_TRAVEL)
        low, high = np.maximum(low, window[0] - travel), np.minimum(high, window[1] + travel)
    lines = np.maximum(np.rint((high - low) / spacing), 1).astype(int)
    local = (vertices - low) / np.maximum(high - low, 1e-3) * lines - 0.5
    facing = np.abs(area_vectors(vertices, triangles)).argmax(axis=1)
    found, weights = [], []
    for axis in range(3):
        order, chosen = [(axis + 1) % 3, (axis + 2) % 3, axis], np.flatnonzero(facing == axis)
        piercings = columns.pierce(local[:, order], triangles[chosen], lines[order])
        near = np.abs(piercings.height - lines[axis] / 2) < lines[axis] / 2 + 1
        found.append(chosen[piercings.triangle[near]])
        weights.append(piercings.weights[near])
    whole = bool((low <= vertices.min(axis=0)).all() and (high >= vertices.max(axis=0)).all())
    return Sampling(obstacle, np.concatenate(found), np.vstack(weights), _edge_lengths(vertices, triangles), whole)
