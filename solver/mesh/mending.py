"""Closing the holes and cracks of a mesh that is meant to be solid, as a scan is.

Patches that a crack has parted are first joined by a bridge, which makes the crack one more hole. Holes are then
closed by their shortest diagonals, which zips a crack up along the surface where a fan would cut across it.
"""

import heapq
import math

import numpy as np

from ..scene.polygons import proper
from .columns import runs
from .topology import FLATNESS, Shells, area_vectors, edge_numbers, edges, find_patches

# The widest crack between patches: in cells, or as a share of the largest patch's size if that is more.
_CRACK_CELLS = 1.5
_CRACK_SHARE = 0.03
# A mouth is over this share of the surface, and over this share as wide as the body. That of a cup or a pipe has 2/3.
_MOUTH_AREA = 0.02
_MOUTH_WIDTH = 0.6
# A base is level within this share of the body's height.
_BASE_UNEVENNESS = 0.1


def mended(vertices: np.ndarray, shells: Shells, up: np.ndarray) -> Shells:
    """Shells without caps, with those of their sheets made solid that lack only holes, cracks or a base.

    What has a mouth, as a cup, a pipe or a landscape does, stays a sheet. `up` is the object's own Z axis.
    """
    if not len(shells.sheets):
        return shells
    triangles = np.vstack([shells.sheets, _bridges(vertices, shells.sheets)])
    patch, triangles = find_patches(triangles, edge_numbers(triangles))
    rims, owner = _rims(triangles, patch)
    if not rims:
        return shells
    lids = [_closed(vertices, rim) for rim in rims]
    hole = np.repeat(np.arange(len(rims)), [len(lid) for lid in lids])
    whole, part = np.vstack([triangles, *lids]), np.concatenate([patch, owner[hole]])

    vectors = area_vectors(vertices, whole)
    areas, arms = np.linalg.norm(vectors, axis=1), vertices[whole[:, 0]] - vertices[triangles[part, 0]]
    area, volume = np.bincount(part, areas), np.bincount(part, np.einsum("ij,ij->i", vectors, arms) / 3)
    opening = np.bincount(hole, areas[len(triangles) :], len(rims))
    girth = np.array([np.linalg.norm(vertices[rim] - vertices[np.roll(rim, 1)], axis=1).sum() for rim in rims])
    # Twice an area over its girth is the radius of a disc, and thrice a volume over its area that of a ball.
    wide = 2 * opening * area[owner] > _MOUTH_WIDTH * 3 * np.abs(volume[owner]) * girth
    solid, heights = np.abs(volume) > 1e-9 * area**1.5, vertices @ up
    for number in np.flatnonzero(wide & (opening > _MOUTH_AREA * area[owner])):
        own = owner[number]
        solid[own] &= abs(volume[own]) > FLATNESS * area[own] ** 1.5 and _is_base(
            heights[rims[number]], heights[triangles[patch == own]]
        )

    kept = solid[part] & proper(whole)
    whole = np.vstack([shells.triangles, np.where(volume[part, None] < 0, whole[:, ::-1], whole)[kept]])
    shell = np.concatenate([shells.shell, shells.shell.max(initial=-1) + 1 + part[kept]])
    return Shells(whole, shell, len(whole), shells.sheets[~solid[patch[: len(shells.sheets)]]])


def _is_base(rim: np.ndarray, body: np.ndarray) -> bool:
    """Whether a body stands on a rim, by the heights of both."""
    height = np.ptp(body)
    return bool(rim.min() - body.min() <= 1e-3 * height and np.ptp(rim) < _BASE_UNEVENNESS * height)


def _bridges(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Two triangles across each crack of a spanning tree of the patches."""
    number = edge_numbers(triangles)
    patch, free = find_patches(triangles, number)[0], np.bincount(number)[number] == 1
    ends, owner = np.column_stack(edges(triangles))[free], np.repeat(patch, 3)[free]
    if len(np.unique(owner)) < 2:
        return triangles[:0]
    size = math.sqrt(np.bincount(patch, np.linalg.norm(area_vectors(vertices, triangles), axis=1)).max())
    one, other = _facing_edges(vertices[ends], owner, max(_CRACK_CELLS, _CRACK_SHARE * size))
    straight, crossed = (
        np.linalg.norm(vertices[ends[one]] - vertices[ends[other, ::way]], axis=2).sum(axis=1) for way in (1, -1)
    )
    leader = {own: own for own in owner.tolist()}

    def group_of(own: int) -> int:
        while leader[own] != own:
            leader[own] = leader[leader[own]]
            own = leader[own]
        return own

    bridges, used = [], set[int]()
    for pair in np.argsort(np.minimum(straight, crossed)):
        here, there = group_of(owner[one[pair]]), group_of(owner[other[pair]])
        if here != there and used.isdisjoint((one[pair], other[pair])):
            leader[here] = there
            used.update((one[pair], other[pair]))
            (a, b), (c, d) = ends[one[pair]], ends[other[pair], :: 1 if straight[pair] < crossed[pair] else -1]
            bridges += [(a, b, d), (a, d, c)]
    found = np.array(bridges, triangles.dtype).reshape(-1, 3)
    return found[proper(found)]


def _facing_edges(ends: np.ndarray, owner: np.ndarray, reach: float) -> np.ndarray:
    """Pairs (2×n) of edges of different patches that pass through one voxel, in any of three staggered grids."""
    counts = np.ceil(2 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / reach).astype(int).clip(1, 256)
    edge, step = runs(counts)
    share = (step + 0.5) / counts[edge]
    points = (ends[edge, 0] + share[:, None] * (ends[edge, 1] - ends[edge, 0])) / reach
    pairs = []
    for shift in np.arange(3) / 3:
        voxels = np.floor(points + shift)
        order = np.lexsort((owner[edge], *voxels.T))
        meet = (np.diff(voxels[order], axis=0) == 0).all(axis=1) & (np.diff(owner[edge[order]]) != 0)
        pairs.append([edge[order[:-1][meet]], edge[order[1:][meet]]])
    return np.unique(np.hstack(pairs), axis=1)


def _rims(triangles: np.ndarray, patch: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The vertices round each hole, in the order in which its lid must run, and each hole's patch."""
    first, second = edges(triangles)
    owner = np.repeat(patch, 3)
    _, one, edge = np.unique(owner * len(first) + edge_numbers(triangles), return_index=True, return_inverse=True)
    surplus = np.bincount(edge, np.sign(second - first)).astype(int)
    one, rising = np.repeat(one, np.abs(surplus)), np.repeat(surplus > 0, np.abs(surplus))
    low, high, owner = np.minimum(first, second)[one], np.maximum(first, second)[one], owner[one]
    tail, head = np.where(rising, high, low), np.where(rising, low, high)
    following = np.empty(len(one), int)
    following[np.lexsort((head, owner))] = np.lexsort((tail, owner))
    unvisited, rims = dict(enumerate(following.tolist())), []
    for start in range(len(one)):
        rim, step = [], start
        while step in unvisited:
            rim.append(step)
            step = unvisited.pop(step)
        if rim:
            rims.append(rim)
    return [tail[rim] for rim in rims], owner[[rim[0] for rim in rims]]


def _closed(vertices: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """Triangles that close a hole. The corner whose neighbours are nearest to each other is cut off first."""
    points, count = vertices[rim].tolist(), len(rim)
    before, after = ([(corner + way) % count for corner in range(count)] for way in (-1, 1))

    def ear(corner: int) -> tuple[float, int, int, int]:
        return math.dist(points[before[corner]], points[after[corner]]), before[corner], corner, after[corner]

    ears, lid = sorted(map(ear, range(count))), list[tuple[int, int, int]]()
    while len(lid) < count - 2:
        _, a, b, c = heapq.heappop(ears)
        if after[a] == b and after[b] == c:
            lid.append((a, b, c))
            after[a], before[c], after[b] = c, a, -1
            heapq.heappush(ears, ear(a))
            heapq.heappush(ears, ear(c))
    return rim[np.array(lid, int).reshape(-1, 3)]
