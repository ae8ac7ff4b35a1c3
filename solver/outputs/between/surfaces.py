"""Liquid between two frames.

The nearer frame's mesh is shown, with each vertex moved part of the way to the other's surface. Halfway, where one mesh
gives way to the other, the two therefore lie on each other. Drops that only one frame has grow or shrink.

Where liquid enters or leaves, as at a nozzle, the surface stays in place although it has a velocity. It is held there,
and the mesh behind it stretches.
"""

from dataclasses import replace

import numpy as np
import quadrants as qd

from ...grid import boxes
from ...mesh.columns import runs
from ...mesh.normals import sums
from ...runtime import kernels
from ...runtime.kernels import Int2, Int2s, Ints, Vec2, Vec2s, Vec3, Vec3s, either, func, kernel, uploaded, zeros
from ...scene.frames import Points
from ...scene.pieces import area_vectors, pieces_of

# In cells: how far the other surface is looked for.
_REACH = 1.5
# A piece with more vertices than this, and than that share of all, is no drop.
_DROP, _DROP_SHARE = 200, 0.02


def moved(points: Points, seconds: float | np.ndarray, speed: float = 1.0) -> Points:
    """Along their velocities, which are then multiplied by the `speed`."""
    positions = points.positions + np.asarray(seconds, np.float32).reshape(-1, 1) * points.velocities
    return replace(points, positions=positions, velocities=np.float32(speed) * points.velocities)


def freedom(surface: Points, other: Points, seconds: float, cell_size: float) -> np.ndarray:
    """The share of its velocity by which each vertex moves towards the `other` frame, so many `seconds` away."""
    assert surface.triangles is not None and other.triangles is not None
    free, reach = np.ones(len(surface.positions), np.float32), _REACH * cell_size
    if not (len(surface.triangles) and len(other.triangles)):
        return free
    normals, travel = _normals(surface), abs(seconds) * np.linalg.norm(surface.velocities, axis=1)
    through = abs(seconds) * np.abs(np.einsum("ij,ij->i", surface.velocities, normals))
    if not len(tried := np.flatnonzero(through > 0.5 * np.maximum(reach, travel))):
        return free
    # It is held if the other frame has the same surface in the same place, and none where the velocity leads.
    gaps, stays = _gaps(surface.positions[tried], normals[tried], other.positions, _normals(other), reach)
    later = moved(other, -seconds / 2)
    _, goes = _gaps(
        moved(surface, seconds / 2).positions[tried], normals[tried], later.positions, _normals(later), reach
    )
    is_held = np.zeros(len(free), bool)
    is_held[tried] = stays & ~goes & (np.abs(gaps) < 0.25 * through[tried])
    held = np.unique(surface.triangles[is_held[surface.triangles].all(axis=1)])
    return _ramp(surface, held, travel) if len(held) else free


def _ramp(surface: Points, front: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """From 0 at these vertices to 1, which it reaches at the distance along the mesh that their `spans` give."""
    assert surface.triangles is not None
    start, end = surface.triangles.ravel(), surface.triangles[:, [1, 2, 0]].ravel()
    order, ramp, spans = np.argsort(start), np.ones(len(spans)), spans.copy()
    end, firsts, ramp[front] = end[order], np.searchsorted(start[order], np.arange(len(ramp) + 1)), 0
    while len(front):
        which, place = runs(firsts[front + 1] - firsts[front])
        near, far = front[which], end[firsts[front[which]] + place]
        offered = ramp[near] + np.linalg.norm(surface.positions[far] - surface.positions[near], axis=1) / spans[near]
        near, far, offered = (array[offered < ramp[far] - 1e-3] for array in (near, far, offered))
        np.minimum.at(ramp, far, offered)
        spans[far], front = spans[near], np.unique(far)
    return ramp


def joined(one: Points, other: Points) -> Points:
    triangles = None
    if one.triangles is not None and other.triangles is not None:
        triangles = np.vstack([one.triangles, other.triangles + len(one.positions)])
    absent = np.zeros(len(other.positions), np.float32)
    named = {name: np.append(own, other.attributes.get(name, absent)) for name, own in one.attributes.items()}
    return Points(
        np.vstack([one.positions, other.positions]), np.vstack([one.velocities, other.velocities]), triangles, named
    )


def morphed(first: Points, second: Points, share: float, cell_size: float) -> Points:
    """From one surface to another, both of which have been moved to the same moment."""
    near, far, share = (first, second, share) if share < 0.5 else (second, first, 1 - share)
    assert near.triangles is not None and far.triangles is not None
    if not share or not (len(near.triangles) and len(far.triangles)):
        return near
    normals, far_normals = _normals(near), _normals(far)
    gaps, is_found = _gaps(near.positions, normals, far.positions, far_normals, _REACH * cell_size)
    _, far_is_found = _gaps(far.positions, far_normals, near.positions, normals, _REACH * cell_size)
    near, _ = _with_lone_drops_scaled(
        replace(near, positions=near.positions + share * gaps[:, None] * normals), is_found, 1 - share
    )
    far, is_lone = _with_lone_drops_scaled(far, far_is_found, share)
    assert far.triangles is not None
    triangles = (is_lone.cumsum() - 1)[far.triangles[is_lone[far.triangles[:, 0]]]]
    named = {name: values[is_lone] for name, values in far.attributes.items()}
    return joined(near, Points(far.positions[is_lone], far.velocities[is_lone], triangles, named))


def _normals(surface: Points) -> np.ndarray:
    assert surface.triangles is not None
    vectors = area_vectors(surface.positions, surface.triangles)
    total = sums(surface.triangles.ravel(), vectors.repeat(3, axis=0), len(surface.positions))
    return total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-30)


def _with_lone_drops_scaled(surface: Points, is_found: np.ndarray, volume: float) -> tuple[Points, np.ndarray]:
    """To that share of their volume. Also returns which vertices are theirs."""
    assert surface.triangles is not None
    piece = pieces_of(len(is_found), surface.triangles)
    sizes = np.bincount(piece)
    is_lone = ((np.bincount(piece, is_found) < 0.3 * sizes) & (sizes < max(_DROP, _DROP_SHARE * len(piece))))[piece]
    centres = (sums(piece, surface.positions, len(sizes)) / sizes[:, None])[piece]
    scaled = centres + np.cbrt(volume) * (surface.positions - centres)
    return replace(surface, positions=np.where(is_lone[:, None], scaled, surface.positions)), is_lone


def _gaps(
    places: np.ndarray, normals: np.ndarray, others: np.ndarray, their_normals: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far along its normal each vertex is from another surface, and whether that is within reach."""
    low = np.minimum(places.min(axis=0), others.min(axis=0)) - reach
    places, others = (places - low) / reach, (others - low) / reach
    cells = others.astype(int)
    across = cells.max(axis=0) + 1
    order = np.argsort(boxes.keys_of(cells, across))
    rows = uploaded(Int2, np.column_stack([cells[:, 0], cells[:, 1:] @ [1, across[1]]])[order])
    arrays = (uploaded(Vec3, part) for part in (places, normals, others[order], their_normals[order]))
    starts = np.searchsorted((cells[:, 1:] @ [1, across[1]])[order], np.arange(across[1] * across[2] + 1))
    _find_gaps(*arrays, rows, uploaded(qd.i32, starts), across[1:], len(places), found := zeros(Vec2, len(places)))
    gaps, weights = kernels.read(found, len(places)).T
    return reach * gaps, weights > 0.05


@func
def _first_from(cells: Int2s, begin: int, end: int, x: int) -> int:
    low, high = begin, end
    while low < high:
        middle = (low + high) >> 1
        if cells[middle].x < x:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _find_gaps(
    places: Vec3s,
    normals: Vec3s,
    others: Vec3s,
    their_normals: Vec3s,
    cells: Int2s,
    starts: Ints,
    across: Int2,
    count: int,
    found: Vec2s,
) -> None:
    """In units of the reach. The `others` are sorted by their `cells`, and `starts` is over the rows of those.

    Only vertices count that face the same way, so that a sheet's two sides stay apart. The mean of both normals
    makes the gap zero between two meshes of one curved surface.
    """
    for i in range(count):
        point, normal, total = places[i], normals[i], Vec2(0.0)
        cell = qd.cast(point, qd.i32)
        for row in range(9):
            y, z = cell.y + row % 3 - 1, cell.z + row // 3 - 1
            if not either(qd.min(y, z) < 0, either(y >= across.x, z >= across.y)):
                begin, end = starts[y + across.x * z], starts[y + across.x * z + 1]
                for other in range(
                    _first_from(cells, begin, end, cell.x - 1), _first_from(cells, begin, end, cell.x + 2)
                ):
                    offset, theirs = others[other] - point, their_normals[other]
                    gap = 0.5 * offset.dot(normal + theirs)
                    aside = qd.max(1.0 - 3.0 * (offset.norm_sqr() - gap * gap), 0.0)
                    weight = (aside * qd.max(1.0 - offset.norm_sqr(), 0.0) * qd.max(normal.dot(theirs), 0.0)) ** 2
                    total += weight * Vec2(gap, 1.0)
        found[i] = Vec2(total.x / (total.y + 0.02), total.y)
