"""The way that each vertex of a surface goes towards the next frame, or the one before. All in grid space.

Where liquid enters or leaves, as at a nozzle, the surface stays in place although it has a velocity. It is held there,
and the mesh behind it stretches.
"""

import numpy as np

from ...mesh.columns import runs
from ...mesh.normals import sums
from .gaps import REACH, Target

_EVENINGS = 4


def evened(ways: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Smooth along the mesh. The velocity's noise would wrinkle the frames between."""
    corners = triangles.ravel()
    counts = np.maximum(np.bincount(corners, minlength=len(ways)), 1)[:, None]
    for _ in range(_EVENINGS):
        means = sum(ways.take(own, axis=0) for own in triangles.T) / np.float32(3)
        ways = (sums(corners, means.repeat(3, axis=0), len(counts)) / counts).astype(np.float32)
    return ways


def freedom(
    surface: Target, triangles: np.ndarray, ways: np.ndarray, other: Target, other_halfway: Target
) -> np.ndarray:
    """The share of its way that each vertex goes towards the `other` frame."""
    travel, through = np.linalg.norm(ways, axis=1), np.abs(np.einsum("ij,ij->i", ways, surface.normals))
    tried = np.flatnonzero(through > 0.5 * np.maximum(REACH, travel))
    # It is held if the other frame has the same surface in the same place, and none where the velocity leads.
    staying = other.gaps_from(surface.positions[tried], surface.normals[tried])
    going = other_halfway.gaps_from(surface.positions[tried] + ways[tried] / 2, surface.normals[tried])
    is_held = np.zeros(len(ways), bool)
    is_held[tried] = staying.is_found & ~going.is_found & (np.abs(staying.lengths) < 0.25 * through[tried])
    held = np.unique(triangles[is_held[triangles].all(axis=1)])
    return _ramp(surface.positions, triangles, held, travel) if len(held) else np.ones(len(ways))


def _ramp(positions: np.ndarray, triangles: np.ndarray, front: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """From 0 at these vertices to 1, which it reaches at the distance along the mesh that their `spans` give."""
    start, end = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    order, ramp, spans = np.argsort(start), np.ones(len(spans)), spans.copy()
    end, firsts, ramp[front] = end[order], np.searchsorted(start[order], np.arange(len(ramp) + 1)), 0
    while len(front):
        which, place = runs(firsts[front + 1] - firsts[front])
        near, far = front[which], end[firsts[front[which]] + place]
        offered = ramp[near] + np.linalg.norm(positions[far] - positions[near], axis=1) / spans[near]
        near, far, offered = (array[offered < ramp[far] - 1e-3] for array in (near, far, offered))
        np.minimum.at(ramp, far, offered)
        spans[far], front = spans[near], np.unique(far)
    return ramp
