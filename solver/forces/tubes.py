"""A curve guide in grid space: its lines as evenly spaced nodes. No kernels."""

import math

import numpy as np

from ..scene.frames import Lines
from ..scene.motion import transform
from ..scene.object_settings import Guide
from ..scene.space import Space

# A node's rows, each a vector and a number: its place at the frame's start, and the tube's radius; the tangent, and the
# share of the speed; the direction in which the tube is wide, and its twist in radians a cell; the curvature, and the
# share of the grip; and its pace in cells a frame, and 1 if a segment leads on from it.
PLACE, TANGENT, WIDE, BEND, PACE, ROWS = range(6)
CHUNK = 16
"""Segments in a sphere, by which a kernel skips those that are far."""
_MOST_NODES = 2048


def length_of(lines: Lines) -> float:
    """That of the longest, in m."""
    steps = np.linalg.norm(np.diff(lines.points, axis=0), axis=1) * (np.diff(lines.numbers) == 0)
    return float(np.bincount(lines.numbers[1:].astype(int), steps, 1).max())


def nodes_of(start: Lines, end: Lines, guide: Guide, space: Space) -> np.ndarray:
    """Nodes × ROWS × 4."""
    points = transform(space.to_grid, start.points)
    paces = transform(space.to_grid, end.points) - points if np.array_equal(start.numbers, end.numbers) else 0 * points
    rows = np.column_stack([points, paces, start.radii * guide.radius / space.cell_size, start.tilts])
    lines = np.split(rows, np.flatnonzero(np.diff(start.numbers)) + 1)
    arcs = [np.append(0, np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1).cumsum()) for line in lines]
    spacing = max(guide.radius / space.cell_size / 2, 0.5, sum(arc[-1] for arc in arcs) / _MOST_NODES)
    up = space.vectors_to_grid(start.up)
    found = [
        _line(line, arc, spacing, up, guide.release) for line, arc in zip(lines, arcs, strict=True) if arc[-1] > 1e-3
    ]
    return np.concatenate([np.empty((0, ROWS, 4)), *found])


def spheres_of(nodes: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Round each CHUNK of segments, through the whole frame: the centre and the radius."""
    members = np.minimum(np.arange(0, len(nodes), CHUNK)[:, None] + np.arange(CHUNK + 1), len(nodes) - 1)
    middles = (nodes[:, PLACE, :3] + nodes[:, PACE, :3] / 2)[members]
    centres, own = middles.mean(axis=1), reach + np.linalg.norm(nodes[:, PACE, :3], axis=1) / 2
    return np.column_stack([centres, (np.linalg.norm(middles - centres[:, None], axis=2) + own[members]).max(axis=1)])


def _line(rows: np.ndarray, arc: np.ndarray, spacing: float, up: np.ndarray, releases: bool) -> np.ndarray:
    along = np.linspace(0, arc[-1], max(math.ceil(arc[-1] / spacing), 2) + 1)
    places, paces, radii, tilts = np.split(
        np.column_stack([np.interp(along, arc, part) for part in rows.T]), [3, 6, 7], 1
    )
    is_closed = np.linalg.norm(places[0] - places[-1]) < 1e-3

    def slope(values: np.ndarray) -> np.ndarray:
        found = np.gradient(values, along, axis=0)
        if is_closed:
            found[[0, -1]] = found[[0, -1]].mean(axis=0)
        return found

    tangents = _unit(slope(places))
    wide = _transported(tangents, up)
    wide = np.cos(tilts) * wide + np.sin(tilts) * np.cross(tangents, wide)
    radii = np.maximum(radii, 0.5)
    left = np.ones(radii.shape) if is_closed else np.minimum((arc[-1] - along[:, None]) / (2 * radii[-1]), 1)
    leads_on = (along < arc[-1])[:, None]
    parts = (places, radii), (tangents, left ** (not releases)), (wide, slope(tilts)), (slope(tangents), left**releases)
    return np.stack([np.hstack(pair) for pair in (*parts, (paces, leads_on))], axis=1)


def _transported(tangents: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Directions across a line that twist as little as they can, of which the first is nearest to `up`."""
    first = tangents[0]
    is_along = np.linalg.norm(np.cross(first, up)) < 1e-3 * np.linalg.norm(up)
    latest, found = np.eye(3)[np.abs(first).argmin()] if is_along else up, []
    for tangent in tangents:
        latest = latest - (latest @ tangent) * tangent
        latest = latest / max(math.hypot(*latest), 1e-30)
        found.append(latest)
    return np.array(found)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
